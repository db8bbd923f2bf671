/*
 * Coverage as an lcov tracefile. genhtml 2 refuses one in which a function or a branch disagrees
 * with its lines on whether they ran. Those are left out; the lines never are.
 */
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

/* The entries of one line, if any. It steps past them, and past those of earlier lines. */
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

/* Removes the entries from that line on, and returns them. */
static struct entries take_tail(struct entries *list, unsigned line)
{
	const struct hwt_coverage_entry *end = list->end;

	while (list->end > list->next && list->end[-1].line >= line)
		list->end--;
	return (struct entries){ list->end, end };
}

/*
 * The format that lcov 1 reads has no last line for a function. So lcov 2 takes it to reach up to
 * the next, which makes the rest of a function part of a lambda in it. Those that start on one line
 * count as one. This copies the ones that pass to the end of `room`.
 */
static struct entries choose_functions(struct entries all, struct entries lines,
				       struct hwt_coverage_entry *room)
{
	struct hwt_coverage_entry *end = room + (all.end - all.next), *kept = end;

	for (bool has_line_that_ran = false; all.next < all.end;) {
		struct entries group = take_tail(&all, all.end[-1].line);

		has_line_that_ran |= sum(take_tail(&lines, group.next->line)) > 0;
		if (has_line_that_ran != (sum(group) > 0))
			continue;
		while (group.end > group.next)
			*--kept = *--group.end;
		has_line_that_ran = false;
	}
	return (struct entries){ kept, end };
}

static void put_functions(struct entries all, struct entries lines, struct hwt_buffer *out)
{
	struct hwt_coverage_entry *room = calloc((size_t)(all.end - all.next) + 1, sizeof(*room));
	size_t hit = 0;

	out->failed |= !room;
	if (!room)
		return;

	struct entries list = choose_functions(all, lines, room);
	for (const struct hwt_coverage_entry *function = list.next; function < list.end; function++)
		put_named(out, "FN", function->line, &list, function);
	for (const struct hwt_coverage_entry *function = list.next; function < list.end;
	     function++) {
		put_named(out, "FNDA", function->times, &list, function);
		hit += function->times > 0;
	}
	hwt_buffer_printf(out, "FNF:%td\nFNH:%zu\n", list.end - list.next, hit);
	free(room);
}

/*
 * To lcov, each conditional instruction is a block. Its branch 0 falls through, and 1 is taken.
 * Returns how many of those were followed.
 */
static size_t put_branches_of_line(struct entries list, struct hwt_buffer *out)
{
	size_t hit = 0;

	for (const struct hwt_coverage_entry *branch = list.next; branch < list.end; branch++) {
		const uint64_t outcomes[] = { branch->times - branch->taken, branch->taken };

		for (size_t outcome = 0; outcome < HWT_COUNT(outcomes); outcome++) {
			hwt_buffer_printf(out, "BRDA:%u,%td,%zu,", branch->line, branch - list.next,
					  outcome);
			hwt_buffer_printf(out, branch->times ? "%" PRIu64 "\n" : "-\n",
					  outcomes[outcome]);
			hit += outcomes[outcome] > 0;
		}
	}
	return hit;
}

static void put_branches(struct entries list, struct entries lines, struct hwt_buffer *out)
{
	size_t found = 0, hit = 0;

	while (list.next < list.end) {
		struct entries line = take_line(&lines, list.next->line);
		struct entries branches = take_line(&list, list.next->line);

		if (line.next == line.end || !sum(branches) != !sum(line))
			continue;
		found += 2 * (size_t)(branches.end - branches.next);
		hit += put_branches_of_line(branches, out);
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

static void put_file(const struct hwt_covered_file *file, bool is_emulated, struct hwt_buffer *out)
{
	struct entries lines = { file->entries.items, file->entries.items + file->entries.count };
	struct entries functions = take_kind(&lines, HWT_COVERAGE_FUNCTION);
	struct entries branches = take_kind(&lines, HWT_COVERAGE_BRANCH);

	hwt_buffer_printf(out, "TN:%s\nSF:", is_emulated ? "emulated" : "");
	hwt_buffer_name(out, file->path);
	hwt_buffer_u8(out, '\n');
	put_functions(functions, lines, out);
	put_branches(branches, lines, out);
	put_lines(lines, out);
	hwt_buffer_text(out, "end_of_record\n");
}

enum hwt_status hwt_export_lcov(const struct hwt_export_data *data, struct hwt_output *out,
				struct hwt_error *err)
{
	hwt_vec_each(file, &data->coverage->list) {
		put_file(*file, data->is_emulated, &out->pending);
		HWT_TRY(hwt_output_spill(out, err));
	}
	return HWT_OK;
}
