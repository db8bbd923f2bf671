/*
 * Writes counts by calling context for a binary with pseudo-probes. There llvm-profgen wants each
 * context as addresses, which its unsymbolized profile cannot hold: it crashes on one that has
 * contexts. So each count becomes a weighted sample, as `perf script` prints it for --perfscript:
 *
 *	600                                            how often
 *		1                                      the stack after the range's branch,
 *		11a9                                   innermost first
 *	 0x1184/0x1130/P/-/-/0 0x1180/0x1180/P/-/-/0   that branch, and one to the range's start
 */
#include "analysis/pgo/contexts.h"
#include "format/compilers.h"

struct writer {
	const struct hwt_binary *binary;
	struct hwt_addressing how;
	struct hwt_buffer *out;

	/* The offset of an instruction that is no branch. A branch from it counts for nothing. */
	uint64_t plain;
};

bool hwt_has_pseudo_probes(const struct hwt_elf *elf)
{
	GElf_Shdr ignored;

	return hwt_elf_find_section(elf, ".pseudo_probe", &ignored);
}

/* Where the call there returns to. HWT_OUTSIDE if it is no call. */
static uint64_t return_offset(const struct writer *w, uint64_t site, enum hwt_mode mode)
{
	struct hwt_cursor code = hwt_image_code(w->binary->image, site);
	struct hwt_insn insn;
	bool is_call = hwt_insn_next(&code, mode, &insn) &&
		       (insn.exit == HWT_EXIT_CALL || insn.exit == HWT_EXIT_INDIRECT_CALL);

	return is_call ? site + insn.size : HWT_OUTSIDE;
}

static void put_frame(const struct writer *w, uint64_t offset)
{
	hwt_buffer_printf(w->out, "\t%" PRIx64 "\n", hwt_profile_address(&w->how, offset));
}

static void put_branch(const struct writer *w, uint64_t from, uint64_t to)
{
	hwt_buffer_printf(w->out, " 0x%" PRIx64 "/0x%" PRIx64 "/P/-/-/0",
			  hwt_profile_address(&w->how, from), hwt_profile_address(&w->how, to));
}

/*
 * llvm-profgen drops a sample whose innermost frame is in a prologue or an epilogue, and otherwise
 * puts the branch's target in its place. So that frame is given as being in another file.
 *
 * It takes no frame for a tail call, but infers those from the branches.
 */
static void put_sample(const struct writer *w, const struct hwt_context_count *count)
{
	bool returns = hwt_binary_flags_at(w->binary, count->last) & HWT_BRANCH_RETURN;
	uint64_t target = returns || count->target == HWT_NO_BRANCH ? HWT_OUTSIDE : count->target;

	hwt_buffer_printf(w->out, "%" PRIu64 "\n", count->times);
	put_frame(w, HWT_OUTSIDE);
	for (size_t i = count->context->depth + 1; i--;) {
		uint64_t site = i == count->context->depth ? count->last : count->context->sites[i];
		uint64_t back = return_offset(w, site, count->mode);

		if (back != HWT_OUTSIDE && returns && target == HWT_OUTSIDE)
			target = back;
		else if (back != HWT_OUTSIDE)
			put_frame(w, back);
	}
	put_branch(w, count->last, target);
	put_branch(w, w->plain, count->first);
	hwt_buffer_text(w->out, "\n");
}

/* The comment is what llvm-profgen quotes if it is given this as an unsymbolized profile. */
static void put_header(const struct hwt_export_data *data, struct hwt_buffer *out)
{
	const struct hwt_found_file *file = &data->binary->image->found;
	GElf_Phdr text = hwt_llvm_text_segment(&file->elf);

	hwt_buffer_printf(out, "# This %sprofile is for llvm-profgen --perfscript\n",
			  data->is_emulated ? "emulated " : "");
	hwt_buffer_printf(out,
			  "PERF_RECORD_MMAP2 1/1: [0x%" PRIx64 "(0x%" PRIx64 ") @ 0x%" PRIx64
			  " 00:00 0 0]: r-xp /",
			  text.p_vaddr, text.p_memsz, text.p_offset);
	hwt_buffer_name(out, basename(file->path ?: data->binary->path));
	hwt_buffer_text(out, "\n");
}

enum hwt_status hwt_export_llvm_samples(const struct hwt_export_data *data,
					struct hwt_output *output, struct hwt_error *err)
{
	struct writer w = { data->binary,
			    { &data->binary->image->found.elf, 0, HWT_LLVM_OUTSIDE },
			    &output->pending,
			    HWT_OUTSIDE };

	put_header(data, w.out);
	hwt_vec_each(item, &data->contexts->counts) {
		const struct hwt_context_count *count = *item;

		if (count->first == HWT_OUTSIDE)
			continue;
		if (!hwt_binary_flags_at(w.binary, count->first))
			w.plain = count->first;
		put_sample(&w, count);
		HWT_TRY(hwt_output_spill(output, err));
	}
	return HWT_OK;
}
