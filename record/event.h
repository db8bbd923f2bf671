/*
 * Events as the user spells them, in perf's syntax: name/term,term=value,@sink/modifiers or
 * name:modifiers, with commas between events and braces around a group.
 */
#pragma once

#include "base/arena.h"
#include "metadata/metadata.h"

struct hwt_term {
	const char *name;
	uint64_t value; /* 1 if none is given */
	bool has_value;
};

struct hwt_event_spec {
	const char *text; /* all of it, as typed */
	const char *name; /* of a PMU or of an event */
	const char *sink; /* NULL if none is named */
	HWT_VEC(struct hwt_term) terms;
	bool user, kernel; /* the modifiers that were given */
	unsigned precision;
	size_t leader;	    /* its group's first event, which may be itself */
	const char *filter; /* from --filter; may be NULL */
};

/* A zeroed one is empty. */
struct hwt_event_list {
	HWT_VEC(struct hwt_event_spec) specs;
	struct hwt_arena strings;
};

/* Adds the events of one -e. */
enum hwt_status hwt_events_parse(struct hwt_event_list *list, const char *text,
				 struct hwt_error *err);
void hwt_events_fini(struct hwt_event_list *list);

/* HWT_PROTOCOL_NONE unless it is a trace event. */
enum hwt_protocol hwt_event_protocol(const struct hwt_event_spec *event);

/* The trace event, of which there is one at most; or NULL. */
struct hwt_event_spec *hwt_events_trace(const struct hwt_event_list *list);
