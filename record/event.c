#include "record/event.h"

#include "base/text.h"

#define MOST_PRECISION 3

struct parser {
	struct hwt_event_list *list;
	const char *whole, *at;
	struct hwt_error *err;
};

static bool take(struct parser *p, char wanted)
{
	bool is_there = *p->at == wanted;

	p->at += is_there;
	return is_there;
}

static const char *copy_from(struct parser *p, const char *start)
{
	return hwt_arena_printf(&p->list->strings, "%.*s", (int)(p->at - start), start);
}

/* NULL if memory ran out. */
static const char *take_until(struct parser *p, const char *stops)
{
	const char *start = p->at += strspn(p->at, " ");

	p->at += strcspn(p->at, stops);
	return copy_from(p, start);
}

static enum hwt_status parse_term(struct parser *p, struct hwt_event_spec *event)
{
	struct hwt_term term = { .name = take_until(p, "=,/"), .value = 1 };

	term.has_value = take(p, '=');

	const char *value = take_until(p, ",/");
	if (!term.name || !value)
		return hwt_no_memory(p->err);
	if (term.has_value && !hwt_text_is_number(hwt_text_of(value), 0, &term.value))
		return hwt_fail(p->err, HWT_ERR_USAGE, "the term %s takes a number, not '%s'",
				term.name, value);
	if (*term.name == '@')
		event->sink = term.name + 1;
	else if (*term.name)
		return hwt_vec_add(&event->terms, term, p->err);
	return HWT_OK;
}

/* They apply to the events from `first` on. */
static enum hwt_status parse_modifiers(struct parser *p, size_t first)
{
	for (; *p->at && *p->at != ',' && *p->at != '}'; p->at++) {
		if (!strchr("ukp", *p->at))
			return hwt_fail(p->err, HWT_ERR_USAGE,
					"the event %s has the modifier '%c'; there are u (user), k "
					"(kernel) and p (precise)",
					p->whole, *p->at);
		for (size_t i = first; i < p->list->specs.count; i++) {
			struct hwt_event_spec *event = &p->list->specs.items[i];

			event->user |= *p->at == 'u';
			event->kernel |= *p->at == 'k';
			event->precision += *p->at == 'p' && event->precision < MOST_PRECISION;
		}
	}
	return HWT_OK;
}

static enum hwt_status parse_event(struct parser *p, size_t leader)
{
	const char *start = p->at;
	struct hwt_event_spec blank = { .name = take_until(p, "/:,{}"), .leader = leader };
	size_t index = p->list->specs.count;

	if (!blank.name || !hwt_vec_push(&p->list->specs, blank))
		return hwt_no_memory(p->err);
	if (!*blank.name)
		return hwt_fail(p->err, HWT_ERR_USAGE, "an event's name is missing in '%s'",
				p->whole);

	struct hwt_event_spec *event = &p->list->specs.items[index];
	if (take(p, '/')) {
		do
			HWT_TRY(parse_term(p, event));
		while (take(p, ','));
		if (!take(p, '/'))
			return hwt_fail(p->err, HWT_ERR_USAGE, "the event %s lacks its closing /",
					p->whole);
	}
	take(p, ':');
	HWT_TRY(parse_modifiers(p, index));
	if (hwt_event_protocol(event) && hwt_events_trace(p->list) != event)
		return hwt_fail(p->err, HWT_ERR_USAGE, "a recording can have only one trace event");
	event->text = copy_from(p, start);
	return event->text ? HWT_OK : hwt_no_memory(p->err);
}

static enum hwt_status parse_group(struct parser *p)
{
	size_t leader = p->list->specs.count;

	if (!take(p, '{'))
		return parse_event(p, leader);
	do
		HWT_TRY(parse_event(p, leader));
	while (take(p, ','));
	if (!take(p, '}'))
		return hwt_fail(p->err, HWT_ERR_USAGE, "the group in %s lacks its closing }",
				p->whole);
	take(p, ':');
	return parse_modifiers(p, leader);
}

enum hwt_status hwt_events_parse(struct hwt_event_list *list, const char *text,
				 struct hwt_error *err)
{
	struct parser p = { list, text, text, err };

	do
		HWT_TRY(parse_group(&p));
	while (take(&p, ','));
	return *p.at ? hwt_fail(err, HWT_ERR_USAGE, "%s has a } with no { before it", text)
		     : HWT_OK;
}

void hwt_events_fini(struct hwt_event_list *list)
{
	hwt_vec_each(event, &list->specs)
		hwt_vec_fini(&event->terms);
	hwt_vec_fini(&list->specs);
	hwt_arena_fini(&list->strings);
}

enum hwt_protocol hwt_event_protocol(const struct hwt_event_spec *event)
{
	if (strcmp(event->name, hwt_protocol_name(HWT_PROTOCOL_INTEL_PT)) == 0)
		return HWT_PROTOCOL_INTEL_PT;
	return strcmp(event->name, hwt_protocol_name(HWT_PROTOCOL_CS_ETM)) == 0
		       ? HWT_PROTOCOL_CS_ETM
		       : HWT_PROTOCOL_NONE;
}

struct hwt_event_spec *hwt_events_trace(const struct hwt_event_list *list)
{
	hwt_vec_each(event, &list->specs) {
		if (hwt_event_protocol(event))
			return event;
	}
	return NULL;
}
