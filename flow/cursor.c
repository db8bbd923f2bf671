#include "flow/cursor.h"

#include "flow/encoding.h"
#include "flow/pass.h"
#include "flow/threads.h"

/* A worker's sink. */
union sink {
	struct hwt_event_writer writer;
	struct {
		const struct hwt_formatter *formatter;
		void *state;
	};
};

struct hwt_flow_cursor {
	struct hwt_event_reader reader;
	struct hwt_thread *thread; /* of the events being read */
	uint64_t serial;
	struct hwt_threads threads;

	const struct hwt_formatter *formatter;
	struct hwt_sink_ops ops;
	union sink *sinks;
	struct hwt_pass *pass;
	struct hwt_pass_item item;
};

static void format_branches(void *context, const struct hwt_origin *origin,
			    const struct hwt_branch *branches, size_t count, struct hwt_buffer *out)
{
	union sink *sink = context;

	sink->formatter->branches(sink->state, origin, branches, count, out);
}

static void format_branch(void *context, const struct hwt_origin *origin,
			  const struct hwt_branch *branch, struct hwt_buffer *out)
{
	format_branches(context, origin, branch, 1, out);
}

static void format_gap(void *context, const struct hwt_origin *origin, const struct hwt_gap *gap,
		       struct hwt_buffer *out)
{
	union sink *sink = context;

	sink->formatter->gap(sink->state, origin, gap, out);
}

static enum hwt_status make_sinks(struct hwt_flow_cursor *cursor, unsigned count,
				  const struct hwt_flow_cursor_options *options,
				  struct hwt_error *err)
{
	static const struct hwt_sink_ops formatting = { .branch = format_branch,
							.branches = format_branches,
							.gap = format_gap,
							.keeps_empty_spans = true };
	const struct hwt_formatter *formatter = options->formatter;

	cursor->formatter = formatter;
	cursor->ops = formatter ? formatting
				: hwt_event_writer_ops(options->wants_runs, options->hw_events);
	cursor->sinks = aligned_alloc(_Alignof(union sink), count * sizeof(union sink));
	if (!cursor->sinks)
		return hwt_no_memory(err);
	memset(cursor->sinks, 0, count * sizeof(union sink));
	for (unsigned i = 0; formatter && i < count; i++) {
		cursor->sinks[i].formatter = formatter;
		cursor->sinks[i].state = (char *)formatter->states + i * formatter->state_size;
	}
	return HWT_OK;
}

enum hwt_status hwt_flow_cursor_create(struct hwt_flow *flow,
				       const struct hwt_flow_cursor_options *options,
				       struct hwt_flow_cursor **handle, struct hwt_error *err)
{
	struct hwt_flow_cursor *cursor = *handle = calloc(1, sizeof(*cursor));

	if (!cursor)
		return hwt_no_memory(err);
	HWT_TRY(make_sinks(cursor, flow->options.jobs, options, err));

	const struct hwt_pass_options pass = { .ops = &cursor->ops,
					       .states = cursor->sinks,
					       .state_size = sizeof(*cursor->sinks),
					       .wants_sideband_events = true,
					       .wants_absences = options->wants_absences,
					       .has_large_output = true };
	return hwt_pass_create(flow, &pass, &cursor->pass, err);
}

void hwt_flow_cursor_destroy(struct hwt_flow_cursor **handle)
{
	struct hwt_flow_cursor *cursor = *handle;

	if (!cursor)
		return;
	hwt_pass_destroy(&cursor->pass);
	hwt_threads_fini(&cursor->threads);
	free(cursor->sinks);
	free(cursor);
	*handle = NULL;
}

static enum hwt_status set_origin(struct hwt_flow_cursor *cursor, const struct hwt_origin *origin,
				  struct hwt_error *err)
{
	const struct hwt_origin *last = cursor->thread ? &cursor->thread->origin : NULL;

	if (!last || last->stream != origin->stream || last->task.tid != origin->task.tid ||
	    last->task.pid != origin->task.pid)
		cursor->thread = hwt_threads_obtain(&cursor->threads, origin);
	if (!cursor->thread)
		return hwt_no_memory(err);
	cursor->thread->origin = *origin;
	cursor->thread->origin.serial = ++cursor->serial; /* each worker kept its own count */
	return HWT_OK;
}

/* The pass's item, which is not encoded events. */
static struct hwt_flow_event event_of_item(struct hwt_flow_cursor *cursor)
{
	struct hwt_pass_item *item = &cursor->item;

	if (item->kind == HWT_PASS_END)
		return (struct hwt_flow_event){ .kind = HWT_FLOW_END, .thread = HWT_NO_THREAD };
	if (item->kind == HWT_PASS_OUTPUT)
		return (struct hwt_flow_event){ .kind = HWT_FLOW_TEXT,
						.thread = HWT_NO_THREAD,
						.text = item->output };
	item->origin.serial = ++cursor->serial;
	return (struct hwt_flow_event){ .kind = HWT_FLOW_SIDEBAND,
					.origin = &item->origin,
					.thread = hwt_threads_find_sideband(&cursor->threads,
									    &item->origin),
					.sideband = item->sideband_event };
}

enum hwt_status hwt_flow_cursor_next(struct hwt_flow_cursor *cursor, struct hwt_flow_event *event,
				     struct hwt_error *err)
{
	struct hwt_event_reader *reader = &cursor->reader;

	for (;;) {
		while (hwt_unlikely(reader->next == reader->end)) {
			HWT_TRY(hwt_pass_next(cursor->pass, &cursor->item, err));
			if (cursor->item.kind != HWT_PASS_OUTPUT || cursor->formatter) {
				*event = event_of_item(cursor);
				return HWT_OK;
			}
			hwt_event_reader_start(reader, cursor->item.output);
		}

		const struct hwt_origin *origin = hwt_event_read(reader, event);
		if (hwt_likely(!origin))
			break;
		HWT_TRY(set_origin(cursor, origin, err));
	}
	event->origin = &cursor->thread->origin;
	event->thread = cursor->thread->number;
	return HWT_OK;
}

const struct hwt_origin *hwt_flow_cursor_thread(const struct hwt_flow_cursor *cursor, size_t thread)
{
	return &cursor->threads.list.items[thread]->origin;
}
