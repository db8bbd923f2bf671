#include "session/option_text.h"

#include <ctype.h>

const char *const hwt_raw_choices[] = { "intel_pt", "cs_etm", NULL };
const char *const hwt_engine_choices[] = { "fast", "reference", "auto", NULL };
const char *const hwt_sort_choices[] = { "time", "instructions", "cycles", NULL };

/* Seconds with up to nine decimals. `*time` is left alone if there are no digits. */
static const char *take_seconds(const char *text, uint64_t *time)
{
	uint64_t unit = 1000000000;
	char *end;

	if (!isdigit((unsigned char)*text))
		return text;
	*time = hwt_min(strtoull(text, &end, 10), UINT64_MAX / unit - 1) * unit;
	if (*end != '.')
		return end;
	for (end++; isdigit((unsigned char)*end) && unit > 1; end++)
		*time += (uint64_t)(*end - '0') * (unit /= 10);
	return end;
}

/* Any digits after a time's ninth decimal are the number of an instruction. */
static const char *take_instruction(const char *text, uint64_t *number, unsigned *count)
{
	char *end;

	if (!isdigit((unsigned char)*text))
		return text;
	*number = strtoull(text, &end, 10);
	++*count;
	return end;
}

bool hwt_parse_time_range(struct hwt_selection *selection, const char *text)
{
	struct hwt_instruction_range *range = &selection->instructions;
	unsigned numbers = 0;

	selection->by_time = true;
	selection->from = 0;
	selection->until = UINT64_MAX;

	const char *rest =
		take_instruction(take_seconds(text, &selection->from), &range->first, &numbers);
	if (*rest == ',')
		rest = take_instruction(take_seconds(rest + 1, &selection->until), &range->last,
					&numbers);
	selection->by_instructions = numbers;
	return *text && !*rest && selection->from <= selection->until &&
	       (!numbers || (numbers == 2 && range->first <= range->last));
}

enum hwt_status hwt_parse_selection(struct hwt_session_options *options,
				    const struct hwt_selection_text *text, struct hwt_error *err)
{
	struct hwt_selection *selection = &options->selection;
	struct hwt_call_id id;

	if (text->cpus)
		HWT_TRY(hwt_idset_parse(&selection->cpus, text->cpus, "CPUs", err));
	if (text->pids)
		HWT_TRY(hwt_idset_parse(&selection->pids, text->pids, "processes", err));
	if (text->tids)
		HWT_TRY(hwt_idset_parse(&selection->tids, text->tids, "threads", err));
	if (text->time && !hwt_parse_time_range(selection, text->time))
		return hwt_fail(err, HWT_ERR_USAGE,
				"'%s' is not a range of time in seconds, such as 12.5,12.75",
				text->time);
	if (!text->call)
		return HWT_OK;
	if (!hwt_call_id_parse(text->call, &id))
		return hwt_fail(err, HWT_ERR_USAGE,
				"'%s' is not the ID of a call, such as 15855:605069:9f3a",
				text->call);
	return hwt_vec_add(&options->calls, id, err);
}
