/*
 * Writes counts as profiles for AutoFDO, llvm-profgen and BOLT. The three formats are much alike,
 * but each counts addresses from a different base.
 */
#include "format/exports.h"

/* How a format writes an address. */
struct addressing {
	const struct hwt_elf *elf; /* NULL for file offsets */
	uint64_t base, outside;
};

static uint64_t address_of(const struct addressing *how, uint64_t offset)
{
	uint64_t address = offset;

	if (offset == HWT_OUTSIDE || (how->elf && !hwt_elf_address_of(how->elf, offset, &address)))
		return how->outside;
	return address - how->base;
}

static void put_section(const struct hwt_count_list *list, const struct addressing *how,
			const char *dash, struct hwt_buffer *out)
{
	hwt_buffer_printf(out, "%zu\n", list->count);
	hwt_vec_each(count, list)
		hwt_buffer_printf(out, "%" PRIx64 "%s%" PRIx64 ":%" PRIu64 "\n",
				  address_of(how, count->from), dash, address_of(how, count->to),
				  count->times);
}

enum hwt_status hwt_export_autofdo(const struct hwt_export_data *data, struct hwt_output *output,
				   struct hwt_error *err)
{
	const struct hwt_binary *binary = data->binary;
	struct hwt_buffer *out = &output->pending;
	const struct addressing by_offset = { .elf = NULL };

	put_section(&binary->ranges, &by_offset, "-", out);
	hwt_buffer_text(out, "0\n"); /* single addresses */
	put_section(&binary->branches, &by_offset, "->", out);
	hwt_buffer_printf(out, "// build_id: 0x%s\n// ", hwt_build_id_hex(&binary->build_id).text);
	hwt_buffer_name(out, binary->path);
	hwt_buffer_text(out, data->is_emulated ? "\n// emulated\n" : "\n");
	return hwt_output_spill(output, err);
}

/* The address of the first loadable segment that has these flags. */
static uint64_t first_segment(const struct hwt_elf *elf, unsigned flags)
{
	GElf_Phdr load;

	for (size_t index = 0; hwt_elf_next_segment(elf, PT_LOAD, &index, &load);) {
		if ((load.p_flags & flags) == flags)
			return load.p_vaddr;
	}
	return 0;
}

/* Neither this format nor the next can hold a comment. To llvm-profgen, address 1 is any other
 * file. */
enum hwt_status hwt_export_llvm(const struct hwt_export_data *data, struct hwt_output *output,
				struct hwt_error *err)
{
	const struct hwt_binary *binary = data->binary;
	struct hwt_buffer *out = &output->pending;
	const struct hwt_elf *elf = &binary->image->found.elf;
	uint64_t base = first_segment(elf, PF_X) & ~hwt_mask(12);
	const struct addressing how = { elf, base, 1 - base };

	put_section(&binary->ranges, &how, "-", out);
	put_section(&binary->branches, &how, "->", out);
	return hwt_output_spill(output, err);
}

enum hwt_status hwt_export_bolt(const struct hwt_export_data *data, struct hwt_output *output,
				struct hwt_error *err)
{
	const struct hwt_binary *binary = data->binary;
	struct hwt_buffer *out = &output->pending;
	const struct addressing how = { .elf = &binary->image->found.elf };

	hwt_vec_each(range, &binary->ranges)
		hwt_buffer_printf(out, "F %" PRIx64 " %" PRIx64 " %" PRIu64 "\n",
				  address_of(&how, range->from), address_of(&how, range->to),
				  range->times);
	hwt_vec_each(branch, &binary->branches)
		hwt_buffer_printf(out, "B %s%" PRIx64 " %s%" PRIx64 " %" PRIu64 " 0\n",
				  branch->from == HWT_OUTSIDE ? "X:" : "",
				  address_of(&how, branch->from),
				  branch->to == HWT_OUTSIDE ? "X:" : "",
				  address_of(&how, branch->to), branch->times);
	return hwt_output_spill(output, err);
}
