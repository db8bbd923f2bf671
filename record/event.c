#include "record/event.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static enum hwt_status add_term(struct hwt_event_spec *event, char *text, struct hwt_error *err)
{
	struct hwt_term term = { .name = strsep(&text, "="), .value = 1 };
	char *end;

	if (*term.name == '@') {
		event->sink = term.name + 1;
		return HWT_OK;
	}
	if (text) {
		errno = 0;
		term.value = strtoull(text, &end, 0);
		if (!isdigit((unsigned char)*text) || *end || errno)
			return hwt_fail(err, HWT_ERR_USAGE, "the term %s takes a number, not '%s'",
					term.name, text);
	}
	return hwt_vec_add(&event->terms, term, err);
}

static enum hwt_status set_modifiers(struct hwt_event_spec *event, const char *letters,
				     const char *text, struct hwt_error *err)
{
	if (letters[strspn(letters, "uk")])
		return hwt_fail(
			err, HWT_ERR_USAGE,
			"the event %s ends in '%s'; give one event, ending in u, k or nothing",
			text, letters);
	event->user = strchr(letters, 'u');
	event->kernel = strchr(letters, 'k');
	return HWT_OK;
}

enum hwt_status hwt_event_parse(struct hwt_event_spec *event, const char *text,
				struct hwt_error *err)
{
	char *rest = event->storage = strdup(text);

	if (!rest)
		return hwt_no_memory(err);
	if (!strchr(rest, '/')) {
		event->pmu = strsep(&rest, ":");
		return set_modifiers(event, rest ? rest : "", text, err);
	}
	event->pmu = strsep(&rest, "/");

	char *terms = strsep(&rest, "/");
	if (!rest)
		return hwt_fail(err, HWT_ERR_USAGE, "the event %s lacks its closing /", text);
	for (char *term; (term = strsep(&terms, ","));) {
		if (*term)
			HWT_TRY(add_term(event, term, err));
	}
	return set_modifiers(event, rest, text, err);
}

void hwt_event_fini(struct hwt_event_spec *event)
{
	hwt_vec_fini(&event->terms);
	free(event->storage);
	event->storage = NULL;
}

bool hwt_pmu_exists(const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/bus/event_source/devices/%s/type", name);
	return access(path, F_OK) == 0;
}
