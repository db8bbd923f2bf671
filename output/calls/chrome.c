/* Chrome's Trace Event format: JSON, with times in microseconds. */
#include "output/calls/timeline.h"
#include "output/words.h"

/* Idle tasks and unknown threads have no ID of their own, so they get one above any that is real.
 */
static uint64_t tid_of(const struct hwt_track *track)
{
	return track->tid > 0 ? (uint64_t)track->tid : HWT_BIT(30) + track->number;
}

static uint8_t *spell_time(uint8_t *to, uint64_t time)
{
	unsigned part = (unsigned)(time % 1000);

	to = hwt_spell_decimal(to, time / 1000);
	*to++ = '.';
	*to++ = (uint8_t)('0' + part / 100);
	*to++ = (uint8_t)('0' + part / 10 % 10);
	*to++ = (uint8_t)('0' + part % 10);
	return to;
}

#define SPELL(to, literal) mempcpy(to, literal, sizeof(literal) - 1)

/* All of an event up to its name. */
static void open_event(struct hwt_buffer *out, char phase, const struct hwt_track *track,
		       uint64_t start, uint64_t end)
{
	uint8_t *to = hwt_buffer_room(out, 160);

	if (!to)
		return;
	to = SPELL(to, "{\"ph\":\"");
	*to++ = (uint8_t)phase;
	to = hwt_spell_decimal(SPELL(to, "\",\"pid\":"), track->pid > 0 ? (uint64_t)track->pid : 0);
	to = hwt_spell_decimal(SPELL(to, ",\"tid\":"), tid_of(track));
	to = spell_time(SPELL(to, ",\"ts\":"), start);
	if (phase == 'X')
		to = spell_time(SPELL(to, ",\"dur\":"), end - start);
	to = SPELL(to, ",\"name\":");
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
	open_event(out, 'M', track, 0, 0);
	hwt_buffer_printf(out, "\"%s\",\"args\":{\"name\":", what);
	hwt_buffer_json(out, track->name);
	hwt_buffer_text(out, "}},\n");
}

static void track(const struct hwt_track *track, struct hwt_buffer *out)
{
	put_label(track, "thread_name", out);
	if (track->pid > 0 && track->tid == track->pid)
		put_label(track, "process_name", out);
}

static void slice(const struct hwt_timeline_state *state, const struct hwt_slice *slice,
		  struct hwt_buffer *out)
{
	const size_t *end = &state->ends.items[slice->name];
	const struct hwt_cost *cost = slice->cost;

	open_event(out, 'X', slice->track, slice->start, slice->end);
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
	open_event(out, 'i', track, time, 0);
	hwt_buffer_json(out, text);
	hwt_buffer_text(out, ",\"s\":\"t\"},\n");
}

static void finish(const char *remark, uint64_t first_time, struct hwt_buffer *out)
{
	open_event(out, 'i', &(struct hwt_track){ .number = 0 }, first_time, 0);
	hwt_buffer_json(out, remark);
	hwt_buffer_text(out, ",\"s\":\"g\"}\n]}\n");
}

const struct hwt_timeline_format hwt_chrome_format = { start, name, track, slice, mark, finish };
