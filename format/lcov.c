/* Coverage as an lcov tracefile, which genhtml reads. */
#include "base/text.h"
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

/* lcov tells functions apart by name, and GCC gives no linkage name to a local one of C++. */
static size_t namesakes_before(const struct entries *list,
			       const struct hwt_coverage_entry *function)
{
	const char *name = function->function->symbol->mangled;
	size_t count = 0;

	if (hwt_starts_with(name, "_Z"))
		return 0;
	for (const struct hwt_coverage_entry *other = list->next; other < function; other++)
		count += strcmp(other->function->symbol->mangled, name) == 0;
	return count;
}

static void put_named(struct hwt_buffer *out, const char *tag, uint64_t number,
		      const struct entries *list, const struct hwt_coverage_entry *function)
{
	size_t namesakes = namesakes_before(list, function);

	hwt_buffer_printf(out, "%s:%" PRIu64 ",", tag, number);
	hwt_put_name_without(out, function->function->symbol->mangled, ",");
	if (namesakes)
		hwt_buffer_printf(out, "#%zu", namesakes + 1);
	hwt_buffer_u8(out, '\n');
}

static void put_functions(struct entries list, struct hwt_buffer *out)
{
	size_t hit = 0;

	for (const struct hwt_coverage_entry *function = list.next; function < list.end; function++)
		put_named(out, "FN", function->line, &list, function);
	for (const struct hwt_coverage_entry *function = list.next; function < list.end;
	     function++) {
		put_named(out, "FNDA", function->times, &list, function);
		hit += function->times > 0;
	}
	hwt_buffer_printf(out, "FNF:%td\nFNH:%zu\n", list.end - list.next, hit);
}

/* The entries of one line, if there are any. It steps past them, and past those of earlier lines.
 */
static struct entries take_line(struct entries *list, unsigned line)
{
	while (list->next < list->end && list->next->line < line)
		list->next++;

	const struct hwt_coverage_entry *first = list->next;
	while (list->next < list->end && list->next->line == line)
		list->next++;
	return (struct entries){ first, list->next };
}

static uint64_t sum(struct entries list)
{
	uint64_t times = 0;

	for (; list.next < list.end; list.next++)
		times += list.next->times;
	return times;
}

/*
 * To lcov, each conditional instruction is a block. Its branch 0 falls through, and 1 is taken.
 * Returns how many of those were followed.
 */
static size_t put_branches_of_line(struct entries list, bool is_reached, struct hwt_buffer *out)
{
	size_t hit = 0;

	for (const struct hwt_coverage_entry *branch = list.next; branch < list.end; branch++) {
		const uint64_t outcomes[] = { branch->times - branch->taken, branch->taken };

		for (size_t outcome = 0; outcome < HWT_COUNT(outcomes); outcome++) {
			hwt_buffer_printf(out, "BRDA:%u,%td,%zu,", branch->line, branch - list.next,
					  outcome);
			hwt_buffer_printf(out,
					  branch->times || is_reached ? "%" PRIu64 "\n" : "-\n",
					  outcomes[outcome]);
			hit += outcomes[outcome] > 0;
		}
	}
	return hit;
}

/* genhtml 2 stops unless a line and its branches agree on whether it was reached. */
static void put_branches(struct entries list, struct entries lines, struct hwt_buffer *out)
{
	size_t found = 0, hit = 0;

	while (list.next < list.end) {
		struct entries line = take_line(&lines, list.next->line);
		struct entries branches = take_line(&list, list.next->line);

		if (line.next == line.end || (sum(branches) && !sum(line)))
			continue;
		found += 2 * (size_t)(branches.end - branches.next);
		hit += put_branches_of_line(branches, sum(line) && !sum(branches), out);
	}
	hwt_buffer_printf(out, "BRF:%zu\nBRH:%zu\n", found, hit);
}

static void put_lines(struct entries list, struct hwt_buffer *out)
{
	size_t found = 0, hit = 0;

	for (; list.next < list.end; found++) {
		unsigned line = list.next->line;
		uint64_t times = sum(take_line(&list, line));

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

		struct entries branches = take_kind(&file, HWT_COVERAGE_BRANCH);
		put_branches(branches, file, out);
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
