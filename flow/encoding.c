#include "flow/encoding.h"

static const struct hwt_encoding_state initial_state = { .mode = HWT_MODE_X86_64 };

/* ---- Writing ---- */

HWT_INLINE void put(struct hwt_buffer *out, enum hwt_record_tag tag, const void *body, size_t size)
{
	uint8_t *room = hwt_buffer_room(out, sizeof(uint64_t) + size);

	if (room) {
		memcpy(room, &(uint64_t){ tag }, sizeof(uint64_t));
		memcpy(room + sizeof(uint64_t), body, size);
		out->size += sizeof(uint64_t) + size;
	}
}

/* The origin's serial number changes wherever output may be split, so each part starts with one. */
HWT_INLINE void write_whole(struct hwt_event_writer *writer, const struct hwt_origin *origin,
			    enum hwt_record_tag tag, const void *body, size_t size,
			    struct hwt_buffer *out)
{
	if (origin->serial != writer->serial) {
		put(out, HWT_TAG_ORIGIN, origin, sizeof(*origin));
		writer->state = initial_state;
	}
	writer->serial = origin->serial;
	put(out, tag, body, size);
}

void hwt_event_write_record(struct hwt_event_writer *writer, const struct hwt_origin *origin,
			    enum hwt_record_tag tag, const void *body, size_t size,
			    struct hwt_buffer *out)
{
	write_whole(writer, origin, tag, body, size, out);
}

HWT_INLINE bool is_in_same_mapping(const struct hwt_location *a, const struct hwt_location *b)
{
	return a->image == b->image && a->address - a->offset == b->address - b->offset;
}

static bool fits_32_bits(uint64_t distance)
{
	return (int64_t)distance == (int32_t)distance;
}

static void write_run(void *sink, const struct hwt_origin *origin, const struct hwt_run *run,
		      struct hwt_buffer *out)
{
	struct hwt_event_writer *writer = sink;
	struct hwt_encoding_state *state = &writer->state;

	if (hwt_likely(origin->serial == writer->serial &&
		       is_in_same_mapping(&state->at, &run->start) &&
		       run->start.address == state->at.address && run->mode == state->mode &&
		       run->insns < HWT_BIT(24) && fits_32_bits(run->size))) {
		hwt_buffer_u64(out, HWT_TAG_NEAR_RUN | run->insns << 8 | run->size << 32);
	} else {
		write_whole(writer, origin, HWT_TAG_RUN, run, sizeof(*run), out);
		*state = (struct hwt_encoding_state){ run->start, run->mode };
	}
	hwt_encoding_advance(state, run->size);
}

static void write_branch(void *sink, const struct hwt_origin *origin,
			 const struct hwt_branch *branch, struct hwt_buffer *out)
{
	struct hwt_event_writer *writer = sink;
	struct hwt_encoding_state *state = &writer->state;
	uint64_t back = state->at.address - branch->from.address;
	uint64_t distance = branch->to.address - state->at.address;

	if (hwt_likely(origin->serial == writer->serial &&
		       is_in_same_mapping(&state->at, &branch->from) &&
		       is_in_same_mapping(&state->at, &branch->to) && back < HWT_BIT(8) &&
		       fits_32_bits(distance))) {
		hwt_buffer_u64(out, HWT_TAG_NEAR_BRANCH | back << 8 |
					    (uint64_t)branch->flags << 16 | distance << 32);
		hwt_encoding_advance(state, distance);
	} else {
		write_whole(writer, origin, HWT_TAG_BRANCH, branch, sizeof(*branch), out);
		state->at = branch->to;
	}
}

static void write_gap(void *writer, const struct hwt_origin *origin, const struct hwt_gap *gap,
		      struct hwt_buffer *out)
{
	write_whole(writer, origin, HWT_TAG_GAP, gap, sizeof(*gap), out);
}

static void write_hw_event(void *writer, const struct hwt_origin *origin,
			   const struct hwt_hw_event *hw_event, struct hwt_buffer *out)
{
	write_whole(writer, origin, HWT_TAG_HW_EVENT, hw_event, sizeof(*hw_event), out);
}

void hwt_event_write(struct hwt_event_writer *writer, const struct hwt_flow_event *event,
		     struct hwt_buffer *out)
{
	if (event->kind == HWT_FLOW_RUN)
		write_run(writer, event->origin, &event->run, out);
	else if (event->kind == HWT_FLOW_BRANCH)
		write_branch(writer, event->origin, &event->branch, out);
	else if (event->kind == HWT_FLOW_GAP)
		write_gap(writer, event->origin, &event->gap, out);
	else
		write_hw_event(writer, event->origin, &event->hw_event, out);
}

struct hwt_sink_ops hwt_event_writer_ops(bool writes_runs, unsigned hw_events)
{
	return (struct hwt_sink_ops){ .branch = write_branch,
				      .gap = write_gap,
				      .run = writes_runs ? write_run : NULL,
				      .hw_event = write_hw_event,
				      .hw_events = hw_events };
}

#define DEFINE_DROPPER(name, type)                                                       \
	static void name(void *sink, const struct hwt_origin *origin, const type *event, \
			 struct hwt_buffer *out)                                         \
	{                                                                                \
		(void)sink, (void)origin, (void)event, (void)out;                        \
	}

DEFINE_DROPPER(drop_run, struct hwt_run)
DEFINE_DROPPER(drop_branch, struct hwt_branch)
DEFINE_DROPPER(drop_gap, struct hwt_gap)
DEFINE_DROPPER(drop_hw_event, struct hwt_hw_event)

struct hwt_sink_ops hwt_event_dropper_ops(const struct hwt_sink_ops *writer)
{
	return (struct hwt_sink_ops){ .branch = drop_branch,
				      .gap = drop_gap,
				      .run = writer->run ? drop_run : NULL,
				      .hw_event = drop_hw_event,
				      .hw_events = writer->hw_events,
				      .keeps_empty_spans = true };
}

/* ---- Reading ---- */

static const void *take(struct hwt_event_reader *reader, size_t size)
{
	const void *body = reader->next;

	reader->next += size / sizeof(*reader->next);
	return body;
}

const struct hwt_origin *hwt_event_read_whole(struct hwt_event_reader *reader,
					      enum hwt_record_tag tag, struct hwt_flow_event *event)
{
	switch (tag) {
	case HWT_TAG_ORIGIN:
		reader->state = initial_state;
		return take(reader, sizeof(struct hwt_origin));
	case HWT_TAG_RUN:
		event->kind = HWT_FLOW_RUN;
		event->run = *(const struct hwt_run *)take(reader, sizeof(event->run));
		reader->state = (struct hwt_encoding_state){ event->run.start, event->run.mode };
		hwt_encoding_advance(&reader->state, event->run.size);
		return NULL;
	case HWT_TAG_BRANCH:
		event->kind = HWT_FLOW_BRANCH;
		event->branch = *(const struct hwt_branch *)take(reader, sizeof(event->branch));
		reader->state.at = event->branch.to;
		return NULL;
	case HWT_TAG_GAP:
		event->kind = HWT_FLOW_GAP;
		event->gap = *(const struct hwt_gap *)take(reader, sizeof(event->gap));
		return NULL;
	default:
		event->kind = HWT_FLOW_HW_EVENT;
		event->hw_event =
			*(const struct hwt_hw_event *)take(reader, sizeof(event->hw_event));
		return NULL;
	}
}
