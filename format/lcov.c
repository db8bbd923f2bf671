/* Coverage as an lcov tracefile, which genhtml reads. */
#include "format/exports.h"
#include "format/names.h"

/* Some of one source file's entries. */
struct entries {
	const struct hwt_coverage_entry *next, *end;
};

static struct entries take_kind(struct entries *file, enum hwt_coverage_kind kind)
{
	const struct hwt_coverage_entry *first = file->next;

	while (file->next < file->end && file->next->kind == kind)
		file->next++;
	return (struct entries){ first, file->next };
}

static void put_named(struct hwt_buffer *out, const char *tag, uint64_t number,
		      const struct hwt_coverage_entry *function)
{
	hwt_buffer_printf(out, "%s:%" PRIu64 ",", tag, number);
	hwt_put_name_without(out, function->function->symbol->mangled, ",");
	hwt_buffer_u8(out, '\n');
}

static void put_functions(struct entries list, struct hwt_buffer *out)
{
	size_t hit = 0;

	for (const struct hwt_coverage_entry *function = list.next; function < list.end; function++)
		put_named(out, "FN", function->line, function);
	for (const struct hwt_coverage_entry *function = list.next; function < list.end;
	     function++) {
		put_named(out, "FNDA", function->times, function);
		hit += function->times > 0;
	}
	hwt_buffer_printf(out, "FNF:%td\nFNH:%zu\n", list.end - list.next, hit);
}

/* To lcov, each conditional instruction is a block. Its branch 0 falls through, and 1 is taken. */
static void put_branches(struct entries list, struct hwt_buffer *out)
{
	size_t hit = 0, block = 0;

	for (const struct hwt_coverage_entry *branch = list.next; branch < list.end; branch++) {
		const uint64_t outcomes[] = { branch->times - branch->taken, branch->taken };

		block = branch > list.next && branch[-1].line == branch->line ? block + 1 : 0;
		for (size_t outcome = 0; outcome < HWT_COUNT(outcomes); outcome++) {
			hwt_buffer_printf(out, "BRDA:%u,%zu,%zu,", branch->line, block, outcome);
			hwt_buffer_printf(out, branch->times ? "%" PRIu64 "\n" : "-\n",
					  outcomes[outcome]);
			hit += outcomes[outcome] > 0;
		}
	}
	hwt_buffer_printf(out, "BRF:%td\nBRH:%zu\n", 2 * (list.end - list.next), hit);
}

static void put_lines(struct entries list, struct hwt_buffer *out)
{
	size_t found = 0, hit = 0;

	for (; list.next < list.end; found++) {
		unsigned line = list.next->line;
		uint64_t times = 0;

		for (; list.next < list.end && list.next->line == line; list.next++)
			times += list.next->times;
		hwt_buffer_printf(out, "DA:%u,%" PRIu64 "\n", line, times);
		hit += times > 0;
	}
	hwt_buffer_printf(out, "LF:%zu\nLH:%zu\n", found, hit);
}

static void put_files(const struct hwt_coverage *coverage, bool is_emulated, struct hwt_buffer *out)
{
	const struct hwt_coverage_entry *all = coverage->entries.items;

	for (size_t first = 0, end = 0; first < coverage->entries.count; first = end) {
		while (end < coverage->entries.count && strcmp(all[end].file, all[first].file) == 0)
			end++;

		struct entries file = { &all[first], &all[end] };
		hwt_buffer_printf(out, "TN:%s\nSF:", is_emulated ? "emulated" : "");
		hwt_buffer_name(out, all[first].file);
		hwt_buffer_u8(out, '\n');
		put_functions(take_kind(&file, HWT_COVERAGE_FUNCTION), out);
		put_branches(take_kind(&file, HWT_COVERAGE_BRANCH), out);
		put_lines(file, out);
		hwt_buffer_text(out, "end_of_record\n");
	}
}

enum hwt_status hwt_export_lcov(const struct hwt_export_data *data, struct hwt_output *out,
				struct hwt_error *err)
{
	put_files(data->coverage, data->is_emulated, &out->pending);
	return hwt_output_spill(out, err);
}
