#include "analysis/samples/itrace.h"

#include "base/causes.h"
#include "base/text.h"
#include "decoders/events.h"

#define DEFAULT_PERIOD 100000
#define DEFAULT_STACK_DEPTH 16
#define DEFAULT_BRANCH_COUNT 64
#define LONGEST_LIST 1024

static enum hwt_status take_period(struct hwt_itrace *itrace, struct hwt_cursor *text,
				   struct hwt_error *err)
{
	static const struct {
		const char *name;
		enum hwt_period_unit unit;
		uint64_t factor;
	} units[] = {
		{ "i", HWT_PERIOD_INSTRUCTIONS, 1 },	   { "t", HWT_PERIOD_TICKS, 1 },
		{ "ms", HWT_PERIOD_NANOSECONDS, 1000000 }, { "us", HWT_PERIOD_NANOSECONDS, 1000 },
		{ "ns", HWT_PERIOD_NANOSECONDS, 1 },	   { "", HWT_PERIOD_DEFAULT, 1 },
	};
	size_t i = 0;

	if (!itrace->unit) {
		itrace->period = DEFAULT_PERIOD;
		itrace->unit = HWT_PERIOD_DEFAULT;
	}
	if (!hwt_text_take_number(text, 10, &itrace->period))
		return HWT_OK;
	while (!hwt_text_take(text, units[i].name))
		i++;
	itrace->unit = units[i].unit;
	if (__builtin_mul_overflow(itrace->period, units[i].factor, &itrace->period))
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_PERIOD_TOO_LONG,
				    "the period of the samples is too long");
	return HWT_OK;
}

static enum hwt_status take_length(char letter, struct hwt_cursor *text, unsigned usual,
				   unsigned *length, struct hwt_error *err)
{
	uint64_t number = usual;

	hwt_text_take_number(text, 10, &number);
	if (!number || number > LONGEST_LIST)
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_LETTER_NUMBER,
				    "the letter %c takes a number from 1 to %d", letter,
				    LONGEST_LIST);
	*length = (unsigned)number;
	return HWT_OK;
}

static enum hwt_status take_letter(struct hwt_itrace *itrace, struct hwt_cursor *text,
				   struct hwt_error *err)
{
	char letter = (char)hwt_cursor_u8(text);

	switch (letter) {
	case 'i':
	case 'y':
		*(letter == 'i' ? &itrace->samples_instructions : &itrace->samples_cycles) = true;
		return take_period(itrace, text, err);
	case 'g':
		return take_length(letter, text, DEFAULT_STACK_DEPTH, &itrace->stack_depth, err);
	case 'l':
		return take_length(letter, text, DEFAULT_BRANCH_COUNT, &itrace->branch_count, err);
	case 'G':
		return take_length(letter, text, DEFAULT_STACK_DEPTH, &itrace->added_stack_depth,
				   err);
	case 'L':
		return take_length(letter, text, DEFAULT_BRANCH_COUNT, &itrace->added_branch_count,
				   err);
	case 's':
		if (!hwt_text_take_number(text, 10, &itrace->skip))
			return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_SKIP_WITHOUT_NUMBER,
					    "the letter s needs the number of samples to skip");
		break;
	case 'b':
		itrace->kinds |= HWT_BRANCH;
		break;
	case 'c':
		itrace->kinds |= HWT_BRANCH_CALL | HWT_BRANCH_ASYNC | HWT_BRANCH_END;
		break;
	case 'r':
		itrace->kinds |= HWT_BRANCH_RETURN | HWT_BRANCH_BEGIN;
		break;
	case 'x':
	case 'w':
	case 'p':
		itrace->hw_events |= letter == 'x'   ? HWT_HW_EVENTS_TX
				     : letter == 'w' ? HWT_HW_EVENTS_PTWRITE
						     : HWT_HW_EVENTS_POWER;
		break;
	case 'e':
		itrace->gaps = true;
		break;
	case 'Z':
		itrace->timeless = true;
		break;
	case ',':
	case ' ':
		break;
	default:
		return hwt_fail_for(
			err, HWT_ERR_USAGE, HWT_CAUSE_NO_SUCH_LETTER,
			"no kind of sample has the letter '%c'. There are i (instructions), y "
			"(cycles), b "
			"(branches), c (calls), r (returns), x (transactions), w (ptwrite), p "
			"(power), e (gaps), g (call stacks), l (last branches), G and L (the same "
			"for recorded samples), s (skip) and Z (timeless)",
			letter);
	}
	return HWT_OK;
}

enum hwt_status hwt_itrace_parse(struct hwt_itrace *itrace, const char *letters,
				 struct hwt_error *err)
{
	*itrace = (struct hwt_itrace){ .kinds = 0 };
	for (struct hwt_cursor text = hwt_text_of(letters); hwt_cursor_left(&text);)
		HWT_TRY(take_letter(itrace, &text, err));
	if ((itrace->stack_depth || itrace->branch_count) && !itrace->unit &&
	    !(itrace->hw_events & HWT_HW_EVENTS_TX))
		return hwt_fail_for(
			err, HWT_ERR_USAGE, HWT_CAUSE_LISTS_WITHOUT_SAMPLES,
			"the letters g and l add to the samples of i or x, as in i1000ig");
	if (hwt_itrace_needs_flow(itrace) || itrace->hw_events || itrace->gaps)
		return HWT_OK;
	if (!itrace->timeless && !itrace->skip)
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_NO_LETTERS,
				    "choosing samples takes at least one of the letters i, b, c, "
				    "r, x, w, p and e");
	itrace->kinds = HWT_BRANCH;
	itrace->gaps = true;
	return HWT_OK;
}

static enum hwt_status fit_period(struct hwt_itrace *itrace, struct hwt_recording *recording,
				  struct hwt_error *err)
{
	const struct hwt_timebase *timebase = &recording->metadata.timebase;

	if (itrace->unit == HWT_PERIOD_DEFAULT && itrace->period && !timebase->conv.valid)
		hwt_note(&recording->notes, HWT_NOTE_NOTICE,
			 "the trace has no times in nanoseconds, so the period is %" PRIu64
			 " instructions",
			 itrace->period);
	if (itrace->unit == HWT_PERIOD_DEFAULT)
		itrace->unit =
			timebase->conv.valid ? HWT_PERIOD_NANOSECONDS : HWT_PERIOD_INSTRUCTIONS;
	if (!itrace->period || itrace->unit == HWT_PERIOD_INSTRUCTIONS) {
		itrace->unit = HWT_PERIOD_INSTRUCTIONS;
		itrace->period = hwt_max(itrace->period, 1);
		return HWT_OK;
	}
	if (!timebase->trace_has_ticks ||
	    (itrace->unit == HWT_PERIOD_NANOSECONDS && !timebase->conv.valid))
		return hwt_fail_for(err, HWT_ERR_UNSUPPORTED, HWT_CAUSE_PERIOD_WITHOUT_TIME,
				    "the trace has no %s; give the period in instructions",
				    timebase->trace_has_ticks ? "times in nanoseconds"
							      : "timestamps");
	if (itrace->unit == HWT_PERIOD_TICKS && timebase->conv.valid) {
		struct hwt_time_conv rate = { .mult = timebase->conv.mult,
					      .shift = timebase->conv.shift };

		itrace->period = hwt_max(hwt_ticks_to_ns(&rate, itrace->period), 1);
	}
	return HWT_OK;
}

static enum hwt_status cannot_add(enum hwt_cause_kind cause, const char *why, struct hwt_error *err)
{
	return hwt_fail_for(err, HWT_ERR_UNSUPPORTED, cause,
			    "the letters G and L add to recorded samples from the trace, but %s",
			    why);
}

static enum hwt_status check_samples(const struct hwt_recording *recording, struct hwt_error *err)
{
	const struct hwt_timebase *timebase = &recording->metadata.timebase;

	if (!recording->metadata.protocol)
		return cannot_add(HWT_CAUSE_ADDING_WITHOUT_TRACE, "there is no trace", err);
	if (!recording->samples)
		return cannot_add(HWT_CAUSE_ADDING_WITHOUT_SAMPLES, "there are none", err);
	if (!timebase->records_have_time)
		return cannot_add(HWT_CAUSE_ADDING_WITHOUT_TIMES,
				  "they have no times to place them by", err);
	if (!timebase->trace_has_ticks)
		return cannot_add(HWT_CAUSE_ADDING_WITHOUT_TIMESTAMPS,
				  "the trace has no timestamps to place them by", err);
	if (!timebase->conv.valid)
		return cannot_add(HWT_CAUSE_ADDING_ACROSS_CLOCKS,
				  "the trace's timestamps are not on the samples' clock", err);
	return HWT_OK;
}

enum hwt_status hwt_itrace_check_cycles(struct hwt_recording *recording, const char *what,
					struct hwt_error *err)
{
	if (!hwt_metadata_has_cycles(&recording->metadata))
		return hwt_fail(err, HWT_ERR_USAGE, "%s cannot be made from %s: " HWT_NO_CYCLES,
				what, recording->input.path);
	if (recording->emulator)
		hwt_note(&recording->notes, HWT_NOTE_NOTICE,
			 "these cycles are the emulator's own, and not those of any CPU");
	return HWT_OK;
}

enum hwt_status hwt_itrace_fit(struct hwt_itrace *itrace, struct hwt_recording *recording,
			       struct hwt_error *err)
{
	if (itrace->samples_cycles)
		HWT_TRY(hwt_itrace_check_cycles(recording, "a sample of cycles", err));
	if (hwt_itrace_adds_to_samples(itrace))
		HWT_TRY(check_samples(recording, err));
	if (recording->metadata.protocol == HWT_PROTOCOL_CS_ETM &&
	    (itrace->hw_events & HWT_HW_EVENTS_POWER))
		hwt_note_for(&recording->notes, HWT_NOTE_NOTICE, HWT_CAUSE_NO_POWER_EVENTS,
			     "CoreSight trace has no power events");
	return itrace->unit && recording->metadata.protocol ? fit_period(itrace, recording, err)
							    : HWT_OK;
}
