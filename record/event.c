#include "record/event.h"

#include "base/causes.h"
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

/* Quotes let a value hold slashes and commas. */
static enum hwt_status take_value(struct parser *p, const char **value)
{
	bool is_quoted = take(p, '\'');

	*value = take_until(p, is_quoted ? "'" : ",/");
	if (is_quoted && !take(p, '\''))
		return hwt_fail(p->err, HWT_ERR_USAGE, "the event %s lacks a closing '", p->whole);
	return *value ? HWT_OK : hwt_no_memory(p->err);
}

static enum hwt_status set_aux_action(struct parser *p, struct hwt_event_spec *event,
				      const char *value)
{
	bool is_trace = hwt_event_protocol(event);

	event->aux_action = strcmp(value, "start-paused") == 0 ? HWT_AUX_START_PAUSED
			    : strcmp(value, "pause") == 0      ? HWT_AUX_PAUSE
			    : strcmp(value, "resume") == 0     ? HWT_AUX_RESUME
							       : 0;
	if (!event->aux_action)
		return hwt_fail(p->err, HWT_ERR_USAGE,
				"aux-action takes start-paused, pause or resume, not '%s'", value);
	if (is_trace != (event->aux_action == HWT_AUX_START_PAUSED))
		return hwt_fail(p->err, HWT_ERR_USAGE, "aux-action=%s is for %s", value,
				is_trace ? "the other events, not for the trace event itself"
					 : "the trace event: intel_pt or cs_etm");
	return HWT_OK;
}

static enum hwt_status parse_term(struct parser *p, struct hwt_event_spec *event)
{
	struct hwt_term term = { .name = take_until(p, "=,/"), .value = 1 };
	const char *value;

	term.has_value = take(p, '=');
	if (!term.name)
		return hwt_no_memory(p->err);
	HWT_TRY(take_value(p, &value));
	if (strcmp(term.name, "aux-action") == 0)
		return set_aux_action(p, event, value);

	bool is_file = strcmp(term.name, "file") == 0;
	if (hwt_event_is_probe(event) && (is_file || strcmp(term.name, "function") == 0)) {
		*(is_file ? &event->file : &event->function) = value;
		if (!*value)
			return hwt_fail(
				p->err, HWT_ERR_USAGE,
				"the term %s needs a name; put one that has a / in quotes, as "
				"in file='/bin/ls'",
				term.name);
		return HWT_OK;
	}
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

/* After a colon, a word that cannot be modifiers names a tracepoint. */
static bool is_at_tracepoint(const struct parser *p)
{
	size_t length = *p->at == ':' ? strcspn(p->at + 1, "/:,{}") : 0;

	return length && (strspn(p->at + 1, "ukp") < length || p->at[1 + length] == '/' ||
			  p->at[1 + length] == ':');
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
	if (!hwt_event_protocol(event) && is_at_tracepoint(p) && take(p, ':') &&
	    !(event->tracepoint = take_until(p, "/:,{}")))
		return hwt_no_memory(p->err);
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

/* Puts the events up to `last` into the trace event's group, unless one has a group already. */
static enum hwt_status regroup(struct hwt_event_list *list, struct hwt_event_spec *last,
			       struct hwt_error *err)
{
	struct hwt_event_spec *all = list->specs.items, *trace = hwt_events_trace(list);
	bool is_possible = trace && trace < last && &all[trace->leader] == trace;

	for (struct hwt_event_spec *event = trace; is_possible && event <= last; event++) {
		bool is_alone =
			&all[event->leader] == event &&
			(event == hwt_vec_last(&list->specs) || event[1].leader != event->leader);

		is_possible = is_alone || event->leader == trace->leader;
		event->leader = trace->leader;
	}
	if (!is_possible)
		return hwt_fail(
			err, HWT_ERR_USAGE,
			"%s has an aux-action, so it must follow the trace event, which must "
			"lead its group, with no other group between them",
			last->text);
	return HWT_OK;
}

enum hwt_status hwt_events_parse(struct hwt_event_list *list, const char *text,
				 struct hwt_error *err)
{
	struct parser p = { list, text, text, err };
	size_t first = list->specs.count;

	do
		HWT_TRY(parse_group(&p));
	while (take(&p, ','));
	if (*p.at)
		return hwt_fail(err, HWT_ERR_USAGE, "%s has a } with no { before it", text);
	for (size_t i = first; i < list->specs.count; i++) {
		if (list->specs.items[i].aux_action & (HWT_AUX_PAUSE | HWT_AUX_RESUME))
			HWT_TRY(regroup(list, &list->specs.items[i], err));
	}
	return HWT_OK;
}

enum hwt_status hwt_events_only_in(struct hwt_event_list *list, const char *function,
				   struct hwt_error *err)
{
	struct hwt_event_spec *trace = hwt_events_trace(list);
	struct hwt_cursor file = hwt_text_of(function);
	struct hwt_cursor name = hwt_text_trim(hwt_text_until(&file, '@'));
	bool has_file = strchr(function, '@');

	file = hwt_text_trim(file);
	if (!hwt_cursor_left(&name) || (has_file && !hwt_cursor_left(&file)))
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_ONLY_IN_SYNTAX,
				    "the function to trace is named as FUNCTION or FUNCTION@FILE");
	if (!trace || &list->specs.items[trace->leader] != trace)
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_ONLY_IN_WITHOUT_TRACE,
				    "tracing only inside a function needs intel_pt or cs_etm, as "
				    "the first event of its group");
	trace->aux_action = HWT_AUX_START_PAUSED;

	bool is_in_kernel = !has_file && (trace->kernel || !trace->user);
	struct hwt_event_spec entry = {
		.name = is_in_kernel ? "kprobe" : "uprobe",
		.function = hwt_arena_printf(&list->strings, "%.*s", HWT_TEXT_ARGUMENTS(name)),
		.file = has_file ? hwt_arena_printf(&list->strings, "%.*s", HWT_TEXT_ARGUMENTS(file))
				 : NULL,
		.aux_action = HWT_AUX_RESUME,
		.user = !is_in_kernel,
		.leader = trace->leader,
	}, exit = entry;

	entry.text = entry.function;
	exit.text = hwt_arena_printf(&list->strings, "%.*s%%return", HWT_TEXT_ARGUMENTS(name));
	exit.aux_action = HWT_AUX_PAUSE;
	if (!entry.text || !exit.text || (has_file && !entry.file) ||
	    !hwt_vec_push(&list->specs, entry) || !hwt_vec_push(&list->specs, exit))
		return hwt_no_memory(err);
	return hwt_vec_add(&list->specs.items[list->specs.count - 1].terms,
			   ((struct hwt_term){ .name = "retprobe", .value = 1 }), err);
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

bool hwt_event_is_probe(const struct hwt_event_spec *event)
{
	return !event->tracepoint &&
	       (strcmp(event->name, "uprobe") == 0 || strcmp(event->name, "kprobe") == 0);
}

struct hwt_event_spec *hwt_events_trace(const struct hwt_event_list *list)
{
	hwt_vec_each(event, &list->specs) {
		if (hwt_event_protocol(event))
			return event;
	}
	return NULL;
}
