#include "flow/cursor.h"

#include "flow/encoding.h"
#include "flow/pass.h"
#include "flow/stepper.h"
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

	struct hwt_stepper *stepper; /* a seekable cursor has this in place of a pass */
	uint64_t stepped_serial;     /* of the origin that it last gave */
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

static void format_transfers(void *context, const struct hwt_origin *origin,
			     const struct hwt_transfer_batch *batch, struct hwt_buffer *out)
{
	union sink *sink = context;

	sink->formatter->transfers(sink->state, origin, batch, out);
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
							.transfers = format_transfers,
							.gap = format_gap,
							.keeps_empty_spans = true };
	const struct hwt_formatter *formatter = options->formatter;

	cursor->formatter = formatter;
	cursor->ops = formatter ? formatting
				: hwt_event_writer_ops(options->wants_runs, options->hw_events);
	cursor->ops.wants_context = options->wants_context;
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

static enum hwt_status make_stepper(struct hwt_flow_cursor *cursor, struct hwt_flow *flow,
				    const struct hwt_flow_cursor_options *options,
				    struct hwt_error *err)
{
	if (options->wants_context || options->formatter || flow->options.per_thread)
		return hwt_fail(err, HWT_ERR_USAGE,
				"those options do not go with a seekable cursor");
	cursor->ops = hwt_event_writer_ops(options->wants_runs, options->hw_events);
	return hwt_stepper_create(
		flow, options->selection ? options->selection : &flow->options.selection,
		&cursor->ops, options->wants_absences, &cursor->stepper, err);
}

enum hwt_status hwt_flow_cursor_create(struct hwt_flow *flow,
				       const struct hwt_flow_cursor_options *options,
				       struct hwt_flow_cursor **handle, struct hwt_error *err)
{
	struct hwt_flow_cursor *cursor = *handle = calloc(1, sizeof(*cursor));

	if (!cursor)
		return hwt_no_memory(err);
	if (options->is_seekable)
		return make_stepper(cursor, flow, options, err);
	HWT_TRY(make_sinks(cursor, flow->options.jobs, options, err));

	const struct hwt_pass_options pass = { .ops = &cursor->ops,
					       .states = cursor->sinks,
					       .state_size = sizeof(*cursor->sinks),
					       .selection = options->selection,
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
	hwt_stepper_destroy(cursor->stepper);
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

static enum hwt_status step(struct hwt_flow_cursor *cursor, enum hwt_direction direction,
			    struct hwt_flow_event *event, struct hwt_error *err)
{
	HWT_TRY(hwt_stepper_step(cursor->stepper, direction, event, err));
	if (event->kind == HWT_FLOW_END) {
		event->thread = HWT_NO_THREAD;
	} else if (event->kind == HWT_FLOW_SIDEBAND) {
		cursor->item.origin = *event->origin;
		cursor->item.origin.serial = ++cursor->serial;
		event->origin = &cursor->item.origin;
		event->thread = hwt_threads_find_sideband(&cursor->threads, event->origin);
	} else {
		/* All were decoded by one worker, so equal serial numbers mean equal origins. */
		if (!cursor->thread || event->origin->serial != cursor->stepped_serial)
			HWT_TRY(set_origin(cursor, event->origin, err));
		cursor->stepped_serial = event->origin->serial;
		event->origin = &cursor->thread->origin;
		event->thread = cursor->thread->number;
	}
	return HWT_OK;
}

enum hwt_status hwt_flow_cursor_next(struct hwt_flow_cursor *cursor, struct hwt_flow_event *event,
				     struct hwt_error *err)
{
	struct hwt_event_reader *reader = &cursor->reader;

	for (;;) {
		while (hwt_unlikely(reader->next == reader->end)) {
			if (cursor->stepper)
				return step(cursor, HWT_FORWARD, event, err);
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

enum hwt_status hwt_flow_cursor_prev(struct hwt_flow_cursor *cursor, struct hwt_flow_event *event,
				     struct hwt_error *err)
{
	return step(cursor, HWT_BACKWARD, event, err);
}

enum hwt_status hwt_flow_cursor_seek(struct hwt_flow_cursor *cursor, struct hwt_position position,
				     struct hwt_error *err)
{
	return hwt_stepper_seek(cursor->stepper, position, err);
}

enum hwt_status hwt_flow_cursor_seek_time(struct hwt_flow_cursor *cursor, uint64_t time,
					  struct hwt_error *err)
{
	return hwt_stepper_seek_time(cursor->stepper, time, err);
}

void hwt_flow_cursor_seek_end(struct hwt_flow_cursor *cursor)
{
	hwt_stepper_seek_end(cursor->stepper);
}

enum hwt_status hwt_flow_cursor_position(struct hwt_flow_cursor *cursor,
					 struct hwt_position *position, struct hwt_error *err)
{
	return hwt_stepper_position(cursor->stepper, position, err);
}

const struct hwt_totals *hwt_flow_cursor_segment_start(const struct hwt_flow_cursor *cursor)
{
	return hwt_stepper_segment_start(cursor->stepper);
}
