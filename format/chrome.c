/* Chrome's Trace Event format: JSON, with one event to a line and times in microseconds. */
#include "base/json.h"
#include "format/exports.h"
#include "format/timeline.h"

/* Idle tasks and unknown threads have no ID of their own, so they get one above all real IDs. */
static uint64_t tid_of(const struct hwt_track *track)
{
	return track->tid > 0 ? (uint64_t)track->tid : HWT_BIT(30) + track->number;
}

static struct hwt_json open_event(const char *phase, const struct hwt_track *track, uint64_t time,
				  struct hwt_buffer *out)
{
	struct hwt_json json = { .out = out };

	hwt_json_open_object(&json, NULL);
	hwt_json_string(&json, "ph", phase);
	hwt_json_int(&json, "pid", track->pid > 0 ? track->pid : 0);
	hwt_json_uint(&json, "tid", tid_of(track));
	hwt_json_thousandths(&json, "ts", time);
	return json;
}

/* Each event brings the comma that follows it, because finish() always adds one more event. */
HWT_INLINE void close_event(struct hwt_buffer *out)
{
	hwt_buffer_text(out, "},\n");
}

/*
 * Does as open_event(). Most slices start within 10 us of the one before, so this copies that
 * one's text and rewrites only the last four digits of its time.
 */
static void open_slice(struct hwt_timeline_state *state, const struct hwt_slice *slice,
		       struct hwt_buffer *out)
{
	uint64_t high_digits = slice->start / 10000;
	uint32_t low_digits = (uint32_t)(slice->start % 10000);
	struct hwt_buffer *opening = &state->opening;

	if (slice->track->number != state->opening_track || high_digits != state->opening_time) {
		state->opening_track = slice->track->number;
		state->opening_time = high_digits;
		opening->size = 0;
		open_event("X", slice->track, slice->start, opening);
		out->failed |= opening->failed;
	}

	uint8_t *to = hwt_buffer_room(out, opening->size);
	if (out->failed)
		return;
	out->size += opening->size;
	to = (uint8_t *)mempcpy(to, opening->bytes, opening->size) - strlen("0.000");
	*to = (uint8_t)('0' + low_digits / 1000);
	hwt_json_put_fraction(to + 1, low_digits % 1000);
}

static void start(struct hwt_buffer *out)
{
	struct hwt_json json = { .out = out };

	hwt_json_open_object(&json, NULL);
	hwt_json_string(&json, "displayTimeUnit", "ns");
	hwt_json_open_array(&json, "traceEvents");
	hwt_buffer_u8(out, '\n');
}

static void name(struct hwt_timeline_state *state, uint64_t number, const char *text,
		 struct hwt_buffer *out)
{
	(void)out;
	if (number == 1)
		state->spellings.failed |= !hwt_vec_push(&state->ends, 0);
	hwt_json_quote(&state->spellings, text);
	state->spellings.failed |= !hwt_vec_push(&state->ends, state->spellings.size);
}

static void put_label(const struct hwt_track *track, const char *what, struct hwt_buffer *out)
{
	struct hwt_json json = open_event("M", track, 0, out);

	hwt_json_string(&json, "name", what);
	hwt_json_open_object(&json, "args");
	hwt_json_string(&json, "name", track->name);
	hwt_json_close_object(&json);
	close_event(out);
}

static void track(const struct hwt_track *track, struct hwt_buffer *out)
{
	put_label(track, "thread_name", out);
	if (track->pid > 0 && track->tid == track->pid)
		put_label(track, "process_name", out);
}

static HWT_COLD void put_arguments(const struct hwt_slice *slice, struct hwt_buffer *out)
{
	struct hwt_json json = hwt_json_resume(out);

	hwt_json_open_object(&json, "args");
	if (slice->cost) {
		hwt_json_uint(&json, "running_ns", slice->cost->running);
		hwt_json_uint(&json, "switched_out_ns", slice->cost->switched_out);
		hwt_json_uint(&json, "untraced_ns", slice->cost->untraced);
	}
	if (slice->is_cut)
		hwt_json_bool(&json, "cut", true);
	hwt_json_close_object(&json);
}

static void slice(struct hwt_timeline_state *state, const struct hwt_slice *slice,
		  struct hwt_buffer *out)
{
	const size_t *end = &state->ends.items[slice->name];
	struct hwt_json json = hwt_json_resume(out);

	open_slice(state, slice, out);
	hwt_json_thousandths(&json, "dur", slice->end - slice->start);
	hwt_json_raw(&json, "name", state->spellings.bytes + end[-1], end[0] - end[-1]);
	if (slice->cost || slice->is_cut)
		put_arguments(slice, out);
	close_event(out);
}

/* `scope` is "t" for one thread, or "g" for all. */
static struct hwt_json open_instant(const struct hwt_track *track, uint64_t time, const char *text,
				    const char *scope, struct hwt_buffer *out)
{
	struct hwt_json json = open_event("i", track, time, out);

	hwt_json_string(&json, "name", text);
	hwt_json_string(&json, "s", scope);
	return json;
}

/* The payload is a string, because a viewer's numbers have only 53 bits. */
static void mark(const struct hwt_track *track, uint64_t time, const char *text,
		 const uint64_t *payload, struct hwt_buffer *out)
{
	struct hwt_json json = open_instant(track, time, text, "t", out);

	if (payload) {
		hwt_json_open_object(&json, "args");
		hwt_json_hex(&json, "payload", *payload);
		hwt_json_close_object(&json);
	}
	close_event(out);
}

static void finish(const char *remark, uint64_t first_time, struct hwt_buffer *out)
{
	struct hwt_json json =
		open_instant(&(struct hwt_track){ .number = 0 }, first_time, remark, "g", out);

	hwt_json_close_object(&json);
	hwt_json_new_line(&json, 0);
	hwt_json_close_array(&json);
	hwt_json_close_object(&json);
	hwt_buffer_u8(out, '\n');
}

const struct hwt_timeline_format hwt_chrome_format = { start, name, track, slice, mark, finish };

enum hwt_status hwt_export_chrome(const struct hwt_export_data *data, struct hwt_output *out,
				  struct hwt_error *err)
{
	return hwt_write_timeline(data->flow, &hwt_chrome_format, data->options.min_duration, out,
				  err);
}
