/* Perfetto's own format: a Trace message, whose few fields are simple enough to write directly. */
#include "format/exports.h"
#include "format/protobuf.h"
#include "format/timeline.h"

/* Field numbers, from Perfetto's perfetto_trace.proto. */
// clang-format off
enum { TRACE_PACKET = 1 };
enum { PACKET_TIME = 8, PACKET_SEQUENCE = 10, PACKET_EVENT = 11, PACKET_INTERNED = 12,
       PACKET_FLAGS = 13, PACKET_TRACK = 60 };
enum { EVENT_ANNOTATION = 4, EVENT_TYPE = 9, EVENT_NAME_NUMBER = 10, EVENT_TRACK = 11, EVENT_NAME = 23 };
enum { ANNOTATION_UINT = 3, ANNOTATION_NAME = 10 };
enum { INTERNED_EVENT_NAME = 2, NAME_NUMBER = 1, NAME_TEXT = 2 };
enum { TRACK_UUID = 1, TRACK_NAME = 2, TRACK_PROCESS = 3, TRACK_THREAD = 4 };
enum { PROCESS_PID = 1, PROCESS_NAME = 6, THREAD_PID = 1, THREAD_TID = 2, THREAD_NAME = 5 };

enum { STATE_CLEARED = 1, NEEDS_STATE = 2 };
enum { SLICE_BEGIN = 1, SLICE_END = 2, INSTANT = 3 };
// clang-format on

#define PROCESS_TRACKS HWT_BIT(40)
#define REMARK_TRACK HWT_BIT(41)

static size_t open_packet(struct hwt_buffer *out)
{
	size_t packet = hwt_pb_open(out, TRACE_PACKET);

	hwt_pb_number(out, PACKET_SEQUENCE, 1);
	return packet;
}

static void start(struct hwt_buffer *out)
{
	size_t packet = open_packet(out);

	hwt_pb_number(out, PACKET_FLAGS, STATE_CLEARED);
	hwt_pb_close(out, packet);
}

static void name(struct hwt_timeline_state *state, uint64_t number, const char *text,
		 struct hwt_buffer *out)
{
	size_t packet = open_packet(out), interned = hwt_pb_open(out, PACKET_INTERNED);
	size_t entry = hwt_pb_open(out, INTERNED_EVENT_NAME);

	(void)state;
	hwt_pb_number(out, NAME_NUMBER, number);
	hwt_pb_text(out, NAME_TEXT, text);
	hwt_pb_close(out, entry);
	hwt_pb_close(out, interned);
	hwt_pb_close(out, packet);
}

static void describe(const struct hwt_track *track, unsigned kind, struct hwt_buffer *out)
{
	size_t packet = open_packet(out), descriptor = hwt_pb_open(out, PACKET_TRACK);

	hwt_pb_number(out, TRACK_UUID,
		      track->number + (kind == TRACK_PROCESS ? PROCESS_TRACKS : 0));
	if (kind == TRACK_NAME) {
		hwt_pb_text(out, TRACK_NAME, track->name);
	} else {
		size_t task = hwt_pb_open(out, kind);

		hwt_pb_number(out, PROCESS_PID,
			      (uint64_t)(track->pid > 0 ? track->pid : track->tid));
		if (kind == TRACK_THREAD)
			hwt_pb_number(out, THREAD_TID, (uint64_t)track->tid);
		hwt_pb_text(out, kind == TRACK_THREAD ? THREAD_NAME : PROCESS_NAME, track->name);
		hwt_pb_close(out, task);
	}
	hwt_pb_close(out, descriptor);
	hwt_pb_close(out, packet);
}

static void track(const struct hwt_track *track, struct hwt_buffer *out)
{
	if (track->pid > 0 && track->tid == track->pid)
		describe(track, TRACK_PROCESS, out);
	describe(track, track->tid > 0 ? TRACK_THREAD : TRACK_NAME, out);
}

struct open_event {
	size_t packet, event;
};

static struct open_event open_event(struct hwt_buffer *out, unsigned type, uint64_t track,
				    uint64_t time)
{
	struct open_event open = { .packet = open_packet(out) };

	hwt_pb_number(out, PACKET_TIME, time);
	if (type == SLICE_BEGIN)
		hwt_pb_number(out, PACKET_FLAGS, NEEDS_STATE);
	open.event = hwt_pb_open(out, PACKET_EVENT);
	hwt_pb_number(out, EVENT_TYPE, type);
	hwt_pb_number(out, EVENT_TRACK, track);
	return open;
}

static void close_event(struct hwt_buffer *out, struct open_event open)
{
	hwt_pb_close(out, open.event);
	hwt_pb_close(out, open.packet);
}

static void annotate(struct hwt_buffer *out, const char *key, uint64_t value)
{
	size_t annotation = hwt_pb_open(out, EVENT_ANNOTATION);

	hwt_pb_text(out, ANNOTATION_NAME, key);
	hwt_pb_number(out, ANNOTATION_UINT, value);
	hwt_pb_close(out, annotation);
}

/* For the two commonest packets, which are short enough for their lengths to be one byte each. */
HWT_INLINE uint8_t *spell_event(uint8_t *packet, unsigned type, uint64_t track, uint64_t time,
				uint64_t name)
{
	uint8_t *to = hwt_pb_spell_number(hwt_pb_spell_number(packet + 2, PACKET_SEQUENCE, 1),
					  PACKET_TIME, time);

	if (name)
		to = hwt_pb_spell_number(to, PACKET_FLAGS, NEEDS_STATE);

	uint8_t *event = to;
	to = hwt_pb_spell_number(hwt_pb_spell_number(event + 2, EVENT_TYPE, type), EVENT_TRACK,
				 track);
	if (name)
		to = hwt_pb_spell_number(to, EVENT_NAME_NUMBER, name);
	event[0] = PACKET_EVENT << 3 | HWT_PB_HAS_LENGTH;
	event[1] = (uint8_t)(to - event - 2);
	packet[0] = TRACE_PACKET << 3 | HWT_PB_HAS_LENGTH;
	packet[1] = (uint8_t)(to - packet - 2);
	return to;
}

static void begin_with_details(const struct hwt_slice *slice, struct hwt_buffer *out)
{
	struct open_event begin = open_event(out, SLICE_BEGIN, slice->track->number, slice->start);

	hwt_pb_number(out, EVENT_NAME_NUMBER, slice->name);
	if (slice->cost) {
		annotate(out, "running_ns", slice->cost->running);
		annotate(out, "switched_out_ns", slice->cost->switched_out);
		annotate(out, "untraced_ns", slice->cost->untraced);
	}
	if (slice->is_cut)
		annotate(out, "cut", 1);
	close_event(out, begin);
}

/* Perfetto sorts a file's packets by time, so a slice may be begun once it has ended. */
static void slice(struct hwt_timeline_state *state, const struct hwt_slice *slice,
		  struct hwt_buffer *out)
{
	bool has_details = slice->cost || slice->is_cut;

	(void)state;
	if (has_details)
		begin_with_details(slice, out);

	uint8_t *to = hwt_buffer_room(out, 128);
	if (!to)
		return;
	if (!has_details)
		to = spell_event(to, SLICE_BEGIN, slice->track->number, slice->start, slice->name);
	out->size = (size_t)(spell_event(to, SLICE_END, slice->track->number, slice->end, 0) -
			     out->bytes);
}

static void mark(const struct hwt_track *track, uint64_t time, const char *text,
		 const uint64_t *payload, struct hwt_buffer *out)
{
	struct open_event instant = open_event(out, INSTANT, track->number, time);

	hwt_pb_text(out, EVENT_NAME, text);
	if (payload)
		annotate(out, "payload", *payload);
	close_event(out, instant);
}

static void finish(const char *remark, uint64_t first_time, struct hwt_buffer *out)
{
	const struct hwt_track remarks = { .number = REMARK_TRACK, .name = "hwtrace" };

	track(&remarks, out);
	mark(&remarks, first_time, remark, NULL, out);
}

const struct hwt_timeline_format hwt_perfetto_format = { start, name, track, slice, mark, finish };

enum hwt_status hwt_export_perfetto(const struct hwt_export_data *data, struct hwt_output *out,
				    struct hwt_error *err)
{
	return hwt_write_timeline(data->flow, &hwt_perfetto_format, data->options.min_duration, out,
				  err);
}
