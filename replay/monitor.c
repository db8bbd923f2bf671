#include "replay/monitor.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "replay/messages.h"

struct request {
	struct hwt_process *process;
	struct hwt_replay_thread *thread;
	struct hwt_cursor argument;
	struct hwt_replay_position *found;
};

static enum hwt_status find_instruction(const struct request *r, struct hwt_error *err)
{
	const struct hwt_surveyed_thread *trace = r->thread->trace;
	uint64_t number;

	if (!hwt_text_is_number(r->argument, 10, &number) || number < trace->first ||
	    number >= trace->end)
		return hwt_fail(err, HWT_ERR_USAGE,
				"thread %u has the instructions %" PRIu64 " to %" PRIu64
				", not '%.*s'",
				r->thread->id, trace->first, trace->end - 1,
				HWT_TEXT_ARGUMENTS(r->argument));
	*r->found = (struct hwt_replay_position){ r->thread, number, false };
	return HWT_OK;
}

static bool parse_seconds(struct hwt_cursor text, uint64_t *time)
{
	uint64_t fraction = 0;

	if (!hwt_text_is_number(hwt_text_until(&text, '.'), 10, time) ||
	    hwt_cursor_left(&text) > 9 ||
	    (hwt_cursor_left(&text) && !hwt_text_is_number(text, 10, &fraction)))
		return false;
	for (size_t digits = hwt_cursor_left(&text); digits < 9; digits++)
		fraction *= 10;
	return !__builtin_mul_overflow(*time, HWT_NS_PER_SECOND, time) &&
	       !__builtin_add_overflow(*time, fraction, time);
}

static enum hwt_status find_time(const struct request *r, struct hwt_error *err)
{
	const struct hwt_surveyed_thread *trace = r->thread->trace;
	struct hwt_surveyed_instruction first, last;
	uint64_t time;

	HWT_TRY(hwt_process_look(r->process,
				 (struct hwt_replay_position){ r->thread, trace->first, false },
				 &first, err));
	HWT_TRY(hwt_process_look(r->process,
				 (struct hwt_replay_position){ r->thread, trace->end, false },
				 &last, err));
	if (!last.time)
		return hwt_fail(err, HWT_ERR_USAGE, "the trace has no times");
	if (!parse_seconds(r->argument, &time) || time < first.time || time > last.time)
		return hwt_fail(err, HWT_ERR_USAGE,
				"thread %u has the times " HWT_SECONDS " to " HWT_SECONDS
				", not '%.*s'",
				r->thread->id, HWT_SECONDS_OF(first.time),
				HWT_SECONDS_OF(last.time), HWT_TEXT_ARGUMENTS(r->argument));
	*r->found = (struct hwt_replay_position){ .thread = r->thread };
	HWT_TRY(hwt_scan_for_time(r->process->flow, trace, time, &r->found->instruction, err));
	r->found->instruction = hwt_max(r->found->instruction, trace->first);
	return HWT_OK;
}

static enum hwt_status find_call(const struct request *r, struct hwt_error *err)
{
	struct hwt_call_id_text text;
	struct hwt_call_id id;

	snprintf(text.text, sizeof(text.text), "%.*s", HWT_TEXT_ARGUMENTS(r->argument));
	if (!hwt_call_id_parse(text.text, &id))
		return hwt_fail(err, HWT_ERR_USAGE,
				"a call's ID looks like 15855:605069:9f3a, not '%s'", text.text);
	return hwt_process_find_call(r->process, &id, r->found, err);
}

static enum hwt_status find_start(const struct request *r, struct hwt_error *err)
{
	(void)err;
	*r->found = (struct hwt_replay_position){ r->thread, r->thread->trace->first, false };
	return HWT_OK;
}

static enum hwt_status find_end(const struct request *r, struct hwt_error *err)
{
	(void)err;
	*r->found = (struct hwt_replay_position){ r->thread, r->thread->trace->end - 1, false };
	return HWT_OK;
}

static enum hwt_status find_crash(const struct request *r, struct hwt_error *err)
{
	*r->found = r->process->crash_position;
	return r->found->thread ? HWT_OK
				: hwt_fail(err, HWT_ERR_USAGE,
					   "no thread of this process is known to have crashed");
}

// clang-format off
static const struct destination {
	const char *name, *argument, *help;
	enum hwt_status (*find)(const struct request *r, struct hwt_error *err);
} destinations[] = {
	{ "time",        "SECONDS", "the thread's first instruction at that time or later", find_time },
	{ "call",        "ID",      "the first instruction of that call",                   find_call },
	{ "instruction", "NUMBER",  "that instruction of the thread",                       find_instruction },
	{ "start",       "",        "the thread's first instruction",                       find_start },
	{ "end",         "",        "its last",                                             find_end },
	{ "crash",       "",        "the instruction that failed",                          find_crash },
};
// clang-format on

static void put_help(struct hwt_buffer *out)
{
	hwt_buffer_printf(out, "monitor %-25s %s\n", "position",
			  "the thread, the number of its instruction, the CPU and the time");
	for (const struct destination *d = destinations; d < destinations + HWT_COUNT(destinations);
	     d++)
		hwt_buffer_printf(out, "monitor goto %s %-*s %s\n", d->name,
				  19 - (int)strlen(d->name), d->argument, d->help);
}

static const struct destination *take_destination(struct hwt_cursor *command)
{
	struct hwt_cursor name = hwt_text_word(command);

	*command = hwt_text_trim(*command);
	for (const struct destination *d = destinations; d < destinations + HWT_COUNT(destinations);
	     d++) {
		if (hwt_text_is(name, d->name) && !*d->argument == !hwt_cursor_left(command))
			return d;
	}
	return NULL;
}

enum hwt_status hwt_monitor_run(struct hwt_process *process, struct hwt_replay_thread *thread,
				struct hwt_cursor command, struct hwt_replay_position *destination,
				struct hwt_buffer *out, struct hwt_error *err)
{
	struct hwt_cursor rest = command = hwt_text_trim(command);
	const struct destination *kind =
		hwt_text_is(hwt_text_word(&rest), "goto") ? take_destination(&rest) : NULL;
	struct hwt_replay_position found;

	if (hwt_text_is(command, "position"))
		return hwt_describe_position(out, process, hwt_position_of(thread), err);
	if (!kind) {
		put_help(out);
		if (!hwt_cursor_left(&command) || hwt_text_is(command, "help"))
			return HWT_OK;
		return hwt_fail(err, HWT_ERR_USAGE, "'%.*s' is none of these commands",
				HWT_TEXT_ARGUMENTS(command));
	}
	HWT_TRY(kind->find(&(struct request){ process, thread, rest, &found }, err));
	HWT_TRY(hwt_describe_position(out, process, found, err));
	hwt_buffer_text(out, "The next `stepi` goes there.\n");
	*destination = found;
	return HWT_OK;
}
