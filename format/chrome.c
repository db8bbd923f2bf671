/* Chrome's Trace Event format: JSON, with times in microseconds. */
#include "format/exports.h"
#include "format/timeline.h"
#include "format/words.h"

/* Idle tasks and unknown threads have no ID of their own, so they get one above any that is real.
 */
static uint64_t tid_of(const struct hwt_track *track)
{
	return track->tid > 0 ? (uint64_t)track->tid : HWT_BIT(30) + track->number;
}

static uint8_t *spell_fraction(uint8_t *to, uint32_t thousandths)
{
	uint32_t hundreds = thousandths / 100, tens = thousandths / 10;
	uint32_t text = '.' | ('0' + hundreds) << 8 | ('0' + tens - 10 * hundreds) << 16 |
			('0' + thousandths - 10 * tens) << 24;

	return mempcpy(to, &text, sizeof(text));
}

/* All of an event up to the whole microseconds of its time. */
static void open_event(struct hwt_buffer *out, char phase, const struct hwt_track *track,
		       uint64_t time)
{
	hwt_buffer_printf(out, "{\"ph\":\"%c\",\"pid\":%d,\"tid\":%" PRIu64 ",\"ts\":%" PRIu64,
			  phase, track->pid > 0 ? track->pid : 0, tid_of(track), time / 1000);
}

static void open_named(struct hwt_buffer *out, char phase, const struct hwt_track *track,
		       uint64_t time, const char *name)
{
	open_event(out, phase, track, time);
	hwt_buffer_printf(out, ".%03u,\"name\":", (unsigned)(time % 1000));
	hwt_buffer_json(out, name);
}

#define SPELL(to, literal) mempcpy(to, literal, sizeof(literal) - 1)

static void open_slice(struct hwt_timeline_state *state, const struct hwt_slice *slice,
		       struct hwt_buffer *out)
{
	const uint64_t shared = 10000; /* the microseconds up to their last digit */
	uint64_t duration = slice->end - slice->start;
	uint32_t rest = (uint32_t)(slice->start % shared);
	struct hwt_buffer *opening = &state->opening;

	if (slice->track->number != state->opening_track ||
	    slice->start / shared != state->opening_time) {
		state->opening_track = slice->track->number;
		state->opening_time = slice->start / shared;
		opening->size = 0;
		open_event(opening, 'X', slice->track, slice->start);
		opening->size -= !opening->failed;
		out->failed |= opening->failed;
	}
	hwt_buffer_put(out, opening->bytes, opening->size);

	uint8_t *to = hwt_buffer_room(out, 64);
	if (!to)
		return;
	*to++ = (uint8_t)('0' + rest / 1000);
	to = SPELL(spell_fraction(to, rest % 1000), ",\"dur\":");
	to = hwt_spell_decimal(to, duration / 1000);
	to = SPELL(spell_fraction(to, duration % 1000), ",\"name\":");
	out->size = (size_t)(to - out->bytes);
}

static void start(struct hwt_buffer *out)
{
	hwt_buffer_text(out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n");
}

static void name(struct hwt_timeline_state *state, uint64_t number, const char *text,
		 struct hwt_buffer *out)
{
	(void)out;
	if (number == 1)
		state->spellings.failed |= !hwt_vec_push(&state->ends, 0);
	hwt_buffer_json(&state->spellings, text);
	state->spellings.failed |= !hwt_vec_push(&state->ends, state->spellings.size);
}

static void put_label(const struct hwt_track *track, const char *what, struct hwt_buffer *out)
{
	open_named(out, 'M', track, 0, what);
	hwt_buffer_text(out, ",\"args\":{\"name\":");
	hwt_buffer_json(out, track->name);
	hwt_buffer_text(out, "}},\n");
}

static void track(const struct hwt_track *track, struct hwt_buffer *out)
{
	put_label(track, "thread_name", out);
	if (track->pid > 0 && track->tid == track->pid)
		put_label(track, "process_name", out);
}

static void slice(struct hwt_timeline_state *state, const struct hwt_slice *slice,
		  struct hwt_buffer *out)
{
	const size_t *end = &state->ends.items[slice->name];
	const struct hwt_cost *cost = slice->cost;

	open_slice(state, slice, out);
	hwt_buffer_put(out, state->spellings.bytes + end[-1], end[0] - end[-1]);
	if (cost)
		hwt_buffer_printf(out,
				  ",\"args\":{\"running_ns\":%" PRIu64
				  ",\"switched_out_ns\":%" PRIu64 ",\"untraced_ns\":%" PRIu64 "%s}",
				  cost->running, cost->switched_out, cost->untraced,
				  slice->is_cut ? ",\"cut\":true" : "");
	else if (slice->is_cut)
		hwt_buffer_text(out, ",\"args\":{\"cut\":true}");
	hwt_buffer_text(out, "},\n");
}

static void mark(const struct hwt_track *track, uint64_t time, const char *text,
		 struct hwt_buffer *out)
{
	open_named(out, 'i', track, time, text);
	hwt_buffer_text(out, ",\"s\":\"t\"},\n");
}

static void finish(const char *remark, uint64_t first_time, struct hwt_buffer *out)
{
	open_named(out, 'i', &(struct hwt_track){ .number = 0 }, first_time, remark);
	hwt_buffer_text(out, ",\"s\":\"g\"}\n]}\n");
}

const struct hwt_timeline_format hwt_chrome_format = { start, name, track, slice, mark, finish };

enum hwt_status hwt_export_chrome(const struct hwt_export_data *data, struct hwt_output *out,
				  struct hwt_error *err)
{
	return hwt_write_timeline(data->flow, &hwt_chrome_format, data->options.min_duration, out,
				  err);
}
