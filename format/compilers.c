/* Writes counts as profiles for AutoFDO, llvm-profgen and BOLT. */
#include "format/compilers.h"

uint64_t hwt_profile_address(const struct hwt_addressing *how, uint64_t offset)
{
	uint64_t address = offset;

	if (offset == HWT_OUTSIDE || (how->elf && !hwt_elf_address_of(how->elf, offset, &address)))
		return how->outside;
	return address - how->base;
}

void hwt_profile_put_counts(const struct hwt_count_list *list, const struct hwt_addressing *how,
			    const char *dash, struct hwt_buffer *out)
{
	hwt_buffer_printf(out, "%zu\n", list->count);
	hwt_vec_each(count, list)
		hwt_buffer_printf(out, "%" PRIx64 "%s%" PRIx64 ":%" PRIu64 "\n",
				  hwt_profile_address(how, count->from), dash,
				  hwt_profile_address(how, count->to), count->times);
}

/* ---- AutoFDO: file offsets ---- */

/* It adds the address of the first segment to each offset. */
bool hwt_suits_old_autofdo(const struct hwt_elf *elf)
{
	GElf_Phdr first, load;

	if (!hwt_elf_next_segment(elf, PT_LOAD, &(size_t){ 0 }, &first))
		return true;
	for (size_t index = 0; hwt_elf_next_segment(elf, PT_LOAD, &index, &load);) {
		if ((load.p_flags & PF_X) && load.p_vaddr - load.p_offset != first.p_vaddr)
			return false;
	}
	return true;
}

enum hwt_status hwt_export_autofdo(const struct hwt_export_data *data, struct hwt_output *output,
				   struct hwt_error *err)
{
	const struct hwt_binary *binary = data->binary;
	struct hwt_buffer *out = &output->pending;
	const struct hwt_addressing by_offset = { .elf = NULL };

	hwt_profile_put_counts(&binary->ranges, &by_offset, "-", out);
	hwt_buffer_text(out, "0\n"); /* single addresses */
	hwt_profile_put_counts(&binary->branches, &by_offset, "->", out);
	hwt_buffer_printf(out, "// build_id: 0x%s\n// ", hwt_build_id_hex(&binary->build_id).text);
	hwt_buffer_name(out, binary->path);
	hwt_buffer_text(out, data->is_emulated ? "\n// emulated\n" : "\n");
	return hwt_output_spill(output, err);
}

/* ---- llvm-profgen: from the first executable segment ---- */

GElf_Phdr hwt_llvm_text_segment(const struct hwt_elf *elf)
{
	GElf_Phdr load;

	for (size_t index = 0; hwt_elf_next_segment(elf, PT_LOAD, &index, &load);) {
		if (load.p_flags & PF_X) {
			load.p_memsz += load.p_vaddr & hwt_mask(12);
			load.p_vaddr &= ~hwt_mask(12);
			load.p_offset &= ~hwt_mask(12);
			return load;
		}
	}
	return (GElf_Phdr){ 0 };
}

struct hwt_addressing hwt_llvm_addressing(const struct hwt_elf *elf)
{
	uint64_t base = hwt_llvm_text_segment(elf).p_vaddr;

	return (struct hwt_addressing){ elf, base, HWT_LLVM_OUTSIDE - base };
}

/* Neither this format nor the next can hold a comment. */
enum hwt_status hwt_export_llvm(const struct hwt_export_data *data, struct hwt_output *output,
				struct hwt_error *err)
{
	const struct hwt_binary *binary = data->binary;
	const struct hwt_addressing how = hwt_llvm_addressing(&binary->image->found.elf);

	hwt_profile_put_counts(&binary->ranges, &how, "-", &output->pending);
	hwt_profile_put_counts(&binary->branches, &how, "->", &output->pending);
	return hwt_output_spill(output, err);
}

/* ---- BOLT: as linked, even in a PIE or a library ---- */

enum hwt_status hwt_export_bolt(const struct hwt_export_data *data, struct hwt_output *output,
				struct hwt_error *err)
{
	const struct hwt_binary *binary = data->binary;
	struct hwt_buffer *out = &output->pending;
	const struct hwt_addressing how = { .elf = &binary->image->found.elf };

	hwt_vec_each(range, &binary->ranges)
		hwt_buffer_printf(out, "F %" PRIx64 " %" PRIx64 " %" PRIu64 "\n",
				  hwt_profile_address(&how, range->from),
				  hwt_profile_address(&how, range->to), range->times);
	hwt_vec_each(branch, &binary->branches)
		hwt_buffer_printf(out, "B %s%" PRIx64 " %s%" PRIx64 " %" PRIu64 " 0\n",
				  branch->from == HWT_OUTSIDE ? "X:" : "",
				  hwt_profile_address(&how, branch->from),
				  branch->to == HWT_OUTSIDE ? "X:" : "",
				  hwt_profile_address(&how, branch->to), branch->times);
	return hwt_output_spill(output, err);
}
