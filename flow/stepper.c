#include "flow/stepper.h"

#include "flow/indexing.h"
#include "flow/sideband_queue.h"

struct unpacked_event {
	struct hwt_flow_event event;
	uint64_t instructions_before; /* in its span */
};

/*
 * The flow is a row of spans, with a group of side-band events before and after each, which may be
 * empty. The stepper holds one span or one group, and stands between two of its events. While it
 * holds a span, the merge stands just before that span.
 */
struct hwt_stepper {
	struct hwt_seekable_merge merge;
	struct hwt_sideband_queue sideband;
	uint64_t samples;

	enum {
		HOLDS_GROUP,
		HOLDS_SPAN,
		AT_GROUP_START, /* which has not been listed yet */
		AT_GROUP_END,
	} state;
	HWT_VEC(const struct hwt_sideband_event *) group;
	HWT_VEC(struct unpacked_event) events; /* their origins point into `bytes` */
	struct hwt_buffer bytes;
	struct hwt_span_ref span;
	uint64_t instructions_before; /* the span, in its segment; UINT64_MAX until needed */
	size_t next;		      /* in `group` or `events` */

	const struct unpacked_event *returned; /* NULL unless that was an event of the span */
	struct hwt_origin sideband_origin;
	struct hwt_stream sideband_stream;
};

enum hwt_status hwt_stepper_create(struct hwt_flow *flow, const struct hwt_selection *selection,
				   const struct hwt_sink_ops *writer_ops, bool wants_absences,
				   struct hwt_stepper **handle, struct hwt_error *err)
{
	struct hwt_stepper *stepper = *handle =
		aligned_alloc(_Alignof(struct hwt_stepper), sizeof(*stepper));

	if (!stepper)
		return hwt_no_memory(err);
	*stepper = (struct hwt_stepper){ .merge.cache = { .flow = flow,
							  .selection = selection,
							  .ops = *writer_ops,
							  .spill.lock = PTHREAD_MUTEX_INITIALIZER },
					 .state = AT_GROUP_START };
	HWT_TRY(hwt_sideband_queue_init(&stepper->sideband, flow->recording, selection, false,
					wants_absences, err));
	hwt_vec_each(keyed, &stepper->sideband.list)
		stepper->samples += keyed->event.kind == HWT_SIDEBAND_SAMPLE;
	return hwt_seekable_merge_init(&stepper->merge, err);
}

void hwt_stepper_destroy(struct hwt_stepper *stepper)
{
	if (!stepper)
		return;
	hwt_seekable_merge_fini(&stepper->merge);
	hwt_sideband_queue_fini(&stepper->sideband);
	hwt_vec_fini(&stepper->group);
	hwt_vec_fini(&stepper->events);
	hwt_buffer_fini(&stepper->bytes);
	free(stepper);
}

/* ---- Stepping ---- */

/* Lists the side-band events that a forward pass returns where the merge stands. */
static enum hwt_status list_group(struct hwt_stepper *stepper, struct hwt_error *err)
{
	struct hwt_sideband_queue *queue = &stepper->sideband;
	struct hwt_adjacent_span behind, ahead;

	HWT_TRY(hwt_seekable_merge_peek(&stepper->merge, HWT_BACKWARD, &behind, err));
	HWT_TRY(hwt_seekable_merge_peek(&stepper->merge, HWT_FORWARD, &ahead, err));
	hwt_sideband_queue_start(queue, 0);
	if (behind.exists)
		hwt_sideband_queue_seek(queue, behind.times.stamp);
	stepper->group.count = 0;
	for (const struct hwt_sideband_event *event;
	     (event = ahead.exists ? hwt_sideband_queue_take(queue, ahead.times.stamp)
				   : hwt_sideband_queue_take_remaining(queue));)
		HWT_TRY(hwt_vec_add(&stepper->group, event, err));
	stepper->next = stepper->state == AT_GROUP_END ? stepper->group.count : 0;
	stepper->state = HOLDS_GROUP;
	return HWT_OK;
}

/* Reads a span's events into `events`, and stands before the first. */
static enum hwt_status unpack_span(struct hwt_stepper *stepper, struct hwt_span_ref ref,
				   struct hwt_error *err)
{
	struct unpacked_event unpacked = { .instructions_before = 0 };
	struct hwt_event_reader reader = { .next = NULL };
	struct hwt_cached_span span;

	HWT_TRY(hwt_segment_cache_span(&stepper->merge.cache, ref.segment, ref.number, &span, err));
	stepper->bytes.size = stepper->events.count = stepper->next = 0;
	hwt_buffer_put(&stepper->bytes, span.bytes.at, hwt_cursor_left(&span.bytes));
	HWT_TRY(hwt_buffer_check(&stepper->bytes, err));
	hwt_event_reader_start(&reader, hwt_cursor_of(&stepper->bytes));
	while (reader.next < reader.end) {
		const struct hwt_origin *origin = hwt_event_read(&reader, &unpacked.event);

		if (origin) {
			unpacked.event.origin = origin;
			continue;
		}
		HWT_TRY(hwt_vec_add(&stepper->events, unpacked, err));
		if (unpacked.event.kind == HWT_FLOW_RUN)
			unpacked.instructions_before += unpacked.event.run.insns;
	}
	stepper->span = ref;
	stepper->instructions_before = UINT64_MAX;
	return HWT_OK;
}

/* Moves from a group into the span beside it, if there is one. */
static enum hwt_status enter_span(struct hwt_stepper *stepper, enum hwt_direction direction,
				  struct hwt_error *err)
{
	struct hwt_adjacent_span span;

	HWT_TRY(hwt_seekable_merge_peek(&stepper->merge, direction, &span, err));
	if (!span.exists)
		return HWT_OK;
	HWT_TRY(unpack_span(stepper, span.ref, err));
	if (direction == HWT_BACKWARD) {
		hwt_seekable_merge_step(&stepper->merge, direction, span.ref);
		stepper->next = stepper->events.count;
	}
	stepper->state = HOLDS_SPAN;
	return HWT_OK;
}

static void leave_span(struct hwt_stepper *stepper, enum hwt_direction direction)
{
	if (direction == HWT_FORWARD)
		hwt_seekable_merge_step(&stepper->merge, direction, stepper->span);
	stepper->state = direction == HWT_FORWARD ? AT_GROUP_START : AT_GROUP_END;
}

static bool holds_more(const struct hwt_stepper *stepper, enum hwt_direction direction)
{
	size_t count = stepper->state == HOLDS_SPAN ? stepper->events.count : stepper->group.count;

	return stepper->next != (direction == HWT_FORWARD ? count : 0);
}

static struct hwt_flow_event take_held(struct hwt_stepper *stepper, enum hwt_direction direction)
{
	size_t index = direction == HWT_FORWARD ? stepper->next++ : --stepper->next;

	if (stepper->state == HOLDS_SPAN) {
		stepper->returned = &stepper->events.items[index];
		return stepper->returned->event;
	}
	stepper->sideband_origin =
		hwt_sideband_origin(stepper->merge.cache.flow->recording,
				    stepper->group.items[index], &stepper->sideband_stream);
	return (struct hwt_flow_event){ .kind = HWT_FLOW_SIDEBAND,
					.origin = &stepper->sideband_origin,
					.sideband = stepper->group.items[index] };
}

static enum hwt_status summarize(struct hwt_stepper *stepper, struct hwt_error *err)
{
	HWT_TRY(hwt_segment_cache_summarize(&stepper->merge.cache, err));
	stepper->merge.cache.flow->summary.samples = stepper->samples;
	return HWT_OK;
}

enum hwt_status hwt_stepper_step(struct hwt_stepper *stepper, enum hwt_direction direction,
				 struct hwt_flow_event *event, struct hwt_error *err)
{
	stepper->returned = NULL;
	if (stepper->state == HOLDS_SPAN && !holds_more(stepper, direction))
		leave_span(stepper, direction);
	if (stepper->state == AT_GROUP_START || stepper->state == AT_GROUP_END)
		HWT_TRY(list_group(stepper, err));
	if (!holds_more(stepper, direction))
		HWT_TRY(enter_span(stepper, direction, err));
	if (holds_more(stepper, direction)) {
		*event = take_held(stepper, direction);
		return HWT_OK;
	}
	*event = (struct hwt_flow_event){ .kind = HWT_FLOW_END };
	return direction == HWT_FORWARD ? summarize(stepper, err) : HWT_OK;
}

const struct hwt_totals *hwt_stepper_segment_start(const struct hwt_stepper *stepper)
{
	const struct hwt_segment_cache *cache = &stepper->merge.cache;

	if (!stepper->returned || stepper->returned != stepper->events.items ||
	    stepper->span.number ||
	    hwt_plan_starts_stream(&cache->flow->plan, stepper->span.segment))
		return NULL;
	return &cache->infos.items[stepper->span.segment].result->totals;
}

/* ---- Positions ---- */

/* How many of the segment's instructions, selected or not, come before an event of the span. */
static enum hwt_status offset_of(struct hwt_stepper *stepper, const struct unpacked_event *unpacked,
				 uint64_t *offset, struct hwt_error *err)
{
	if (stepper->instructions_before == UINT64_MAX)
		HWT_TRY(hwt_segment_cache_instructions(&stepper->merge.cache, stepper->span.segment,
						       stepper->span.number,
						       &stepper->instructions_before, err));
	*offset = stepper->instructions_before + unpacked->instructions_before +
		  unpacked->event.origin->skipped;
	return HWT_OK;
}

enum hwt_status hwt_stepper_position(struct hwt_stepper *stepper, struct hwt_position *position,
				     struct hwt_error *err)
{
	struct hwt_index *index;
	uint64_t offset;

	if (!stepper->returned || !stepper->merge.cache.ops.run)
		return hwt_fail(err, HWT_ERR_USAGE,
				"only an event of the trace has a position, and only among runs");
	HWT_TRY(hwt_flow_index(stepper->merge.cache.flow, &index, err));
	HWT_TRY(offset_of(stepper, stepper->returned, &offset, err));

	const struct hwt_flow_event *event = &stepper->returned->event;
	bool looks_ahead = event->kind == HWT_FLOW_RUN || (event->kind == HWT_FLOW_BRANCH &&
							   event->branch.flags & HWT_BRANCH_BEGIN);
	*position = hwt_flow_position_near(stepper->merge.cache.flow, event->origin,
					   stepper->span.segment, offset, looks_ahead);
	if (position->thread == HWT_NO_THREAD)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"the event has no position: none of its thread's instructions "
				"there could be decoded");
	return HWT_OK;
}

/* ---- Seeking ---- */

/* Unpacks the segment's last span that starts at or before `wanted`, or else its first. */
static enum hwt_status unpack_span_at(struct hwt_stepper *stepper, size_t segment, size_t count,
				      uint64_t wanted, struct hwt_error *err)
{
	struct hwt_span_ref low = { segment, 0 };

	for (size_t half; (half = count / 2); count -= half) {
		struct hwt_span_ref middle = { segment, low.number + half };
		uint64_t offset;

		HWT_TRY(unpack_span(stepper, middle, err));
		HWT_TRY(offset_of(stepper, stepper->events.items, &offset, err));
		if (offset <= wanted)
			low = middle;
	}
	return unpack_span(stepper, low, err);
}

/* Stands before the run that has the segment's instruction `wanted`, if that is selected. */
static enum hwt_status find_run(struct hwt_stepper *stepper, size_t segment, uint64_t wanted,
				bool *is_found, struct hwt_error *err)
{
	size_t span_count;

	HWT_TRY(hwt_segment_cache_count(&stepper->merge.cache, segment, &span_count, err));
	if (!span_count)
		return HWT_OK;
	HWT_TRY(unpack_span_at(stepper, segment, span_count, wanted, err));
	for (uint64_t offset; stepper->next < stepper->events.count; stepper->next++) {
		const struct unpacked_event *unpacked = &stepper->events.items[stepper->next];

		HWT_TRY(offset_of(stepper, unpacked, &offset, err));
		*is_found = unpacked->event.kind == HWT_FLOW_RUN &&
			    wanted - offset < unpacked->event.run.insns;
		if (*is_found)
			break;
	}
	return HWT_OK;
}

static void seek_edge(struct hwt_stepper *stepper, enum hwt_direction direction)
{
	hwt_seekable_merge_seek_edge(&stepper->merge, direction);
	stepper->state = direction == HWT_FORWARD ? AT_GROUP_END : AT_GROUP_START;
	stepper->returned = NULL;
}

enum hwt_status hwt_stepper_seek(struct hwt_stepper *stepper, struct hwt_position position,
				 struct hwt_error *err)
{
	struct hwt_index *index;
	struct hwt_index_slice slice;
	bool is_found = false;

	seek_edge(stepper, HWT_BACKWARD);
	if (!stepper->merge.cache.ops.run)
		return hwt_fail(err, HWT_ERR_USAGE, "only a run of instructions has a position");
	HWT_TRY(hwt_flow_index(stepper->merge.cache.flow, &index, err));
	if (!hwt_index_locate(index, position, &slice))
		return hwt_no_such_position(position, err);
	HWT_TRY(find_run(stepper, slice.segment, slice.segment_offset, &is_found, err));
	if (!is_found)
		return hwt_fail(err, HWT_ERR_USAGE,
				"instruction %" PRIu64 " of that thread is outside the selection",
				position.instruction);
	HWT_TRY(hwt_seekable_merge_seek(&stepper->merge, stepper->span, err));
	stepper->state = HOLDS_SPAN;
	return HWT_OK;
}

enum hwt_status hwt_stepper_seek_time(struct hwt_stepper *stepper, uint64_t time,
				      struct hwt_error *err)
{
	seek_edge(stepper, HWT_BACKWARD);
	HWT_TRY(hwt_seekable_merge_seek_time(&stepper->merge, time, err));
	HWT_TRY(list_group(stepper, err));
	while (stepper->next < stepper->group.count &&
	       stepper->group.items[stepper->next]->time < time)
		stepper->next++;
	return HWT_OK;
}

void hwt_stepper_seek_end(struct hwt_stepper *stepper)
{
	seek_edge(stepper, HWT_FORWARD);
}
