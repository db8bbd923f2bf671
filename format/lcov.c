/* Coverage as an lcov tracefile, which genhtml reads. */
#include "format/exports.h"
#include "format/words.h"

/* What is left of one source file's findings. */
struct part {
	const struct hwt_finding *next, *end;
};

static struct part take_kind(struct part *file, enum hwt_finding_kind kind)
{
	const struct hwt_finding *first = file->next;

	while (file->next < file->end && file->next->kind == kind)
		file->next++;
	return (struct part){ first, file->next };
}

static void put_named(struct hwt_buffer *out, const char *tag, uint64_t number,
		      const struct hwt_finding *function)
{
	hwt_buffer_printf(out, "%s:%" PRIu64 ",", tag, number);
	hwt_put_name_without(out, function->function->symbol->mangled, ",");
	hwt_buffer_u8(out, '\n');
}

static void put_functions(struct part part, struct hwt_buffer *out)
{
	size_t hit = 0;

	for (const struct hwt_finding *function = part.next; function < part.end; function++)
		put_named(out, "FN", function->line, function);
	for (const struct hwt_finding *function = part.next; function < part.end; function++) {
		put_named(out, "FNDA", function->times, function);
		hit += function->times > 0;
	}
	hwt_buffer_printf(out, "FNF:%td\nFNH:%zu\n", part.end - part.next, hit);
}

/* Each conditional instruction is a block, whose branch 0 falls through and whose branch 1 is
 * taken. */
static void put_branches(struct part part, struct hwt_buffer *out)
{
	size_t hit = 0, block = 0;

	for (const struct hwt_finding *branch = part.next; branch < part.end; branch++) {
		const uint64_t ways[] = { branch->times - branch->taken, branch->taken };

		block = branch > part.next && branch[-1].line == branch->line ? block + 1 : 0;
		for (size_t way = 0; way < HWT_COUNT(ways); way++) {
			hwt_buffer_printf(out, "BRDA:%u,%zu,%zu,", branch->line, block, way);
			hwt_buffer_printf(out, branch->times ? "%" PRIu64 "\n" : "-\n", ways[way]);
			hit += ways[way] > 0;
		}
	}
	hwt_buffer_printf(out, "BRF:%td\nBRH:%zu\n", 2 * (part.end - part.next), hit);
}

static void put_lines(struct part part, struct hwt_buffer *out)
{
	size_t found = 0, hit = 0;

	for (; part.next < part.end; found++) {
		unsigned line = part.next->line;
		uint64_t times = 0;

		for (; part.next < part.end && part.next->line == line; part.next++)
			times += part.next->times;
		hwt_buffer_printf(out, "DA:%u,%" PRIu64 "\n", line, times);
		hit += times > 0;
	}
	hwt_buffer_printf(out, "LF:%zu\nLH:%zu\n", found, hit);
}

static void put_files(const struct hwt_coverage *coverage, bool is_emulated, struct hwt_buffer *out)
{
	const struct hwt_finding *all = coverage->findings.items;

	for (size_t first = 0, end = 0; first < coverage->findings.count; first = end) {
		while (end < coverage->findings.count &&
		       strcmp(all[end].file, all[first].file) == 0)
			end++;

		struct part file = { &all[first], &all[end] };
		hwt_buffer_printf(out, "TN:%s\nSF:", is_emulated ? "emulated" : "");
		hwt_buffer_name(out, all[first].file);
		hwt_buffer_u8(out, '\n');
		put_functions(take_kind(&file, HWT_FOUND_FUNCTION), out);
		put_branches(take_kind(&file, HWT_FOUND_BRANCH), out);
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
