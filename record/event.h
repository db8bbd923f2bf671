/*
 * Events as the user spells them, in perf's syntax: name/term,term=value,@sink/modifiers
 * or name:modifiers, with commas between events and braces around a group. A tracepoint's
 * name is subsystem:event.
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
	const char *text;		/* the whole event, as typed */
	const char *name;		/* of a PMU, of an event, or of a tracepoint's subsystem */
	const char *tracepoint;		/* NULL unless it is one */
	const char *sink;		/* NULL if none is named */
	HWT_VEC(struct hwt_term) terms; /* those that take numbers */
	const char *function, *file;	/* of a probe; each may be NULL */
	uint32_t aux_action;		/* one of enum hwt_aux_action, or 0 */
	bool user, kernel;		/* the modifiers that were given */
	unsigned precision;
	size_t leader;	    /* its group's first event, which may be itself */
	const char *filter; /* from --filter; may be NULL */
};

/* A zeroed one is empty. */
struct hwt_event_list {
	HWT_VEC(struct hwt_event_spec) specs;
	struct hwt_arena strings;
};

/* Adds the events of one -e. As in perf, one with an aux-action joins the trace event's group. */
enum hwt_status hwt_events_parse(struct hwt_event_list *list, const char *text,
				 struct hwt_error *err);

/* Makes the trace run only from each entry of FUNCTION[@FILE] to its return. */
enum hwt_status hwt_events_only_in(struct hwt_event_list *list, const char *function,
				   struct hwt_error *err);
void hwt_events_fini(struct hwt_event_list *list);

/* HWT_PROTOCOL_NONE unless it is a trace event. */
enum hwt_protocol hwt_event_protocol(const struct hwt_event_spec *event);

/* Whether it is of the uprobe or kprobe PMU. */
bool hwt_event_is_probe(const struct hwt_event_spec *event);

/* The trace event, of which there is one at most; or NULL. */
struct hwt_event_spec *hwt_events_trace(const struct hwt_event_list *list);
