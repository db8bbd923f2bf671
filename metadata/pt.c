#include "metadata/pt.h"

#include "base/map.h"
#include "base/text.h"

/* The masks only repeat where the architecture puts each setting, so they are not read. */
enum word {
	PMU_TYPE,
	TIME_SHIFT,
	TIME_MULT,
	TIME_ZERO,
	TIME_VALID,
	TSC_MASK,
	NORETCOMP_MASK,
	SWITCHES,
	SNAPSHOT,
	PER_CPU,
	MTC_MASK, /* old files end before this, or at some later word */
	MTC_PERIOD_MASK,
	TSC_NUMERATOR,
	TSC_DENOMINATOR,
	CYC_MASK,
	TSC_BUS_RATIO,
	FILTER_LENGTH,
	WORD_COUNT,
};

/* The text is the kernel's: "filter START/SIZE[@PATH]", with spaces or commas between them. */
static void parse_filter(struct hwt_pt_metadata *pt, struct hwt_cursor text)
{
	while (hwt_cursor_left(&text) && pt->range_count < HWT_PT_MOST_RANGES) {
		struct hwt_pt_range *range = &pt->ranges[pt->range_count];

		if (!hwt_text_take(&text, "filter ")) {
			hwt_cursor_skip(&text, 1);
			continue;
		}
		if (!hwt_text_take_number(&text, 0, &range->start) || !hwt_text_take(&text, "/") ||
		    !hwt_text_take_number(&text, 0, &range->size))
			continue;
		if (hwt_text_take(&text, "@")) {
			struct hwt_cursor rest = text, word = hwt_text_word(&rest);
			struct hwt_cursor path = hwt_text_until(&word, ',');

			range->path_hash = hwt_hash_bytes(path.at, hwt_cursor_left(&path));
		}
		pt->range_count++;
	}
}

bool hwt_pt_filters_out(const struct hwt_pt_metadata *pt, const char *path, uint64_t offset)
{
	uint64_t path_hash = path ? hwt_hash_bytes(path, strlen(path)) : 0;

	for (unsigned i = 0; i < pt->range_count; i++) {
		if (pt->ranges[i].path_hash == path_hash &&
		    offset - pt->ranges[i].start < pt->ranges[i].size)
			return false;
	}
	return pt->range_count;
}

enum hwt_status hwt_pt_metadata_parse(struct hwt_pt_metadata *pt, struct hwt_cursor words,
				      struct hwt_error *err)
{
	uint64_t word[WORD_COUNT];

	if (hwt_cursor_left(&words) / 8 < MTC_MASK)
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"the Intel PT settings (AUXTRACE_INFO) are cut short: %zu bytes",
				hwt_cursor_left(&words));
	for (size_t i = 0; i < WORD_COUNT; i++)
		word[i] = hwt_cursor_u64(&words);

	*pt = (struct hwt_pt_metadata){
		.pmu_type = (uint32_t)word[PMU_TYPE],
		.conv = { .valid = word[TIME_VALID] && word[TIME_MULT],
			  .shift = word[TIME_SHIFT],
			  .mult = word[TIME_MULT],
			  .zero = word[TIME_ZERO] },
		.switches = word[SWITCHES],
		.snapshot = word[SNAPSHOT],
		.per_cpu = word[PER_CPU],
		.tsc_numerator = (uint32_t)word[TSC_NUMERATOR],
		.tsc_denominator = (uint32_t)word[TSC_DENOMINATOR],
		.tsc_bus_ratio = (uint32_t)word[TSC_BUS_RATIO],
	};
	parse_filter(pt, hwt_cursor_split(&words, word[FILTER_LENGTH]));
	return HWT_OK;
}

void hwt_pt_metadata_encode(const struct hwt_pt_metadata *pt, struct hwt_buffer *body)
{
	const uint64_t word[WORD_COUNT] = {
		[PMU_TYPE] = pt->pmu_type,
		[TIME_SHIFT] = pt->conv.shift,
		[TIME_MULT] = pt->conv.mult,
		[TIME_ZERO] = pt->conv.zero,
		[TIME_VALID] = pt->conv.valid,
		[TSC_MASK] = HWT_PT_CONFIG_TSC,
		[NORETCOMP_MASK] = HWT_PT_CONFIG_NORETCOMP,
		[SWITCHES] = pt->switches,
		[SNAPSHOT] = pt->snapshot,
		[PER_CPU] = pt->per_cpu,
		[MTC_MASK] = HWT_PT_CONFIG_MTC,
		[MTC_PERIOD_MASK] = HWT_PT_CONFIG_MTC_PERIOD,
		[TSC_NUMERATOR] = pt->tsc_numerator,
		[TSC_DENOMINATOR] = pt->tsc_denominator,
		[CYC_MASK] = HWT_PT_CONFIG_CYC,
		[TSC_BUS_RATIO] = pt->tsc_bus_ratio,
		[FILTER_LENGTH] = pt->filter ? strlen(pt->filter) : 0,
	};

	hwt_buffer_put(body, word, sizeof(word));
	if (word[FILTER_LENGTH])
		hwt_buffer_put(body, pt->filter, word[FILTER_LENGTH] + 1);
	hwt_buffer_align(body, 8);
	hwt_buffer_u64(body, pt->has_event_trace);
}
