#include "perfdata/swap.h"

/* The cursors here are over the caller's own copy of a record, so what they take may be changed. */
static uint8_t *take_bytes(struct hwt_cursor *c, size_t size)
{
	return hwt_cursor_skip(c, size) ? (uint8_t *)c->at - size : NULL;
}

static void swap_field(struct hwt_cursor *c, size_t size)
{
	uint8_t *field = take_bytes(c, size);

	for (size_t i = 0; field && i < size / 2; i++) {
		uint8_t first = field[i];

		field[i] = field[size - 1 - i];
		field[size - 1 - i] = first;
	}
}

static void swap_words(struct hwt_cursor c)
{
	while (hwt_cursor_left(&c) >= 8)
		swap_field(&c, 8);
}

/*
 * Swaps fields as `layout` describes them: a digit is an integer of that many bytes, '.' is eight
 * bytes to leave alone, and '*' is 64-bit words up to the end.
 */
static void swap_fields(struct hwt_cursor c, const char *layout)
{
	for (; layout && *layout && !c.overrun; layout++) {
		if (*layout == '*')
			swap_words(c);
		else if (*layout == '.')
			hwt_cursor_skip(&c, 8);
		else
			swap_field(&c, (size_t)(*layout - '0'));
	}
}

static uint8_t reverse_bits(uint8_t byte)
{
	uint8_t reversed = 0;

	for (unsigned bit = 0; bit < 8; bit++)
		reversed |= (byte >> bit & 1) << (7 - bit);
	return reversed;
}

void hwt_swap_attr(struct hwt_attr_bytes *attr)
{
	/* Big-endian compilers lay bit fields out from the top of each byte. */
	uint8_t *flags = &attr->short_form[offsetof(struct perf_event_attr, read_format) + 8];

	swap_fields(hwt_cursor_over(attr, sizeof(*attr)), "448888.4488884484224488");
	for (size_t i = 0; i < 8; i++)
		flags[i] = reverse_bits(flags[i]);
}

/*
 * Corrects the field `pair`, two 32-bit integers that were swapped as one word. `before` has the
 * fields that may precede it.
 */
static void fix_pair(struct hwt_cursor words, uint64_t fields, uint64_t pair, uint64_t before)
{
	hwt_cursor_skip(&words, 8 * (uint64_t)__builtin_popcountll(fields & before));
	if (fields & pair) {
		swap_fields(words, "8");
		swap_fields(words, "44");
	}
}

/* Of an entry's bit fields, four flags and a count of cycles are in use here. */
static void fix_branch_flags(struct hwt_cursor branches)
{
	for (uint8_t *word; hwt_cursor_skip(&branches, 16) && (word = take_bytes(&branches, 8));) {
		uint64_t flags;

		memcpy(&flags, word, sizeof(flags));
		flags = (reverse_bits(flags >> 56) & 15) | hwt_field(flags, 44, 16) << 4;
		memcpy(word, &flags, sizeof(flags));
	}
}

/* All of `body` has been swapped as words. */
static void fix_sample(struct hwt_cursor body, const struct hwt_perf_event *event)
{
	const uint64_t before_task = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP;
	const uint64_t before_cpu = before_task | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
				    PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID;
	uint64_t fields = event->attr.sample_type;
	struct hwt_record sample;

	fix_pair(body, fields, PERF_SAMPLE_TID, before_task);
	fix_pair(body, fields, PERF_SAMPLE_CPU, before_cpu);
	if (fields & PERF_SAMPLE_RAW) {
		hwt_sample_parse(&sample, body, event); /* correct only up to the raw data */

		struct hwt_cursor raw = { .at = sample.body.callchain.end, .end = body.end };
		swap_fields(raw, "8");
		swap_fields(raw, "4");
	}
	if (hwt_sample_parse(&sample, body, event)) {
		fix_branch_flags(sample.body.branches);
		swap_words(sample.body.aux);
	}
}

static const char *layout_of(uint32_t type, uint16_t misc)
{
	// clang-format off
	static const char *const layouts[] = {
		[PERF_RECORD_MMAP] = "44888",      [PERF_RECORD_LOST] = "88",
		[PERF_RECORD_COMM] = "44",         [PERF_RECORD_EXIT] = "44448",
		[PERF_RECORD_FORK] = "44448",      [PERF_RECORD_MMAP2] = "44888448844",
		[PERF_RECORD_AUX] = "888",         [PERF_RECORD_ITRACE_START] = "44",
		[PERF_RECORD_THROTTLE] = "888",    [PERF_RECORD_UNTHROTTLE] = "888",
		[PERF_RECORD_READ] = "44*",        [PERF_RECORD_NAMESPACES] = "44*",
		[PERF_RECORD_LOST_SAMPLES] = "8",  [PERF_RECORD_SWITCH_CPU_WIDE] = "44",
		[PERF_RECORD_KSYMBOL] = "8422",    [PERF_RECORD_BPF_EVENT] = "224",
		[PERF_RECORD_CGROUP] = "8",        [HWT_RECORD_TEXT_POKE] = "822",
		[HWT_RECORD_HW_ID] = "8",          [HWT_RECORD_TRACING_DATA] = "4",
		[HWT_RECORD_BUILD_ID] = "4",       [HWT_RECORD_ID_INDEX] = "*",
		[HWT_RECORD_AUXTRACE_INFO] = "44*", [HWT_RECORD_AUXTRACE] = "8884444",
		[HWT_RECORD_EVENT_UPDATE] = "88",  [HWT_RECORD_TIME_CONV] = "88888",
		[HWT_RECORD_FEATURE] = "8",        [HWT_RECORD_COMPRESSED2] = "8",
	};
	// clang-format on

	if (type == PERF_RECORD_MMAP2 && (misc & HWT_MISC_MMAP_BUILD_ID))
		return "44888...44";
	return type < HWT_COUNT(layouts) ? layouts[type] : NULL;
}

/* Which event a record is from, and so how long its trailer is, shows only once that is swapped. */
static void swap_trailer(const struct hwt_perf_file *perf, uint32_t type, struct hwt_cursor *body)
{
	struct hwt_cursor words = *body;

	hwt_cursor_skip(&words, hwt_cursor_left(&words) % 8);
	swap_words(words);

	const struct hwt_perf_event *event = hwt_perf_event_of(perf, type, words);
	uint64_t fields = event ? hwt_perf_event_trailer(event) & HWT_TRAILER_FIELDS : 0;
	struct hwt_cursor trailer = hwt_cursor_split_tail(&words, hwt_trailer_size(fields));

	swap_words(words);
	fix_pair(trailer, fields, PERF_SAMPLE_TID, 0);
	fix_pair(trailer, fields, PERF_SAMPLE_CPU,
		 ~(uint64_t)(PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER));
	body->end = trailer.at;
}

void hwt_swap_record(const struct hwt_perf_file *perf, struct hwt_buffer *record)
{
	struct hwt_cursor whole = hwt_cursor_of(record), body;
	struct hwt_record header;

	swap_fields(whole, "422");
	hwt_record_split(&whole, &header, &body);
	if (header.type == PERF_RECORD_SAMPLE) {
		swap_words(body);

		const struct hwt_perf_event *event = hwt_perf_event_of(perf, header.type, body);
		if (event)
			fix_sample(body, event);
		return;
	}
	if (hwt_record_has_trailer(header.type))
		swap_trailer(perf, header.type, &body);
	swap_fields(body, layout_of(header.type, header.misc));
}
