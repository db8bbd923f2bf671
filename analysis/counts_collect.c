/* The sink that counts ranges and branches. */
#include "analysis/counts.h"
#include "base/causes.h"

/* What one worker counted in one image. Both maps lead to a number of times. */
struct sheet {
	struct hwt_map ranges;	 /* by offset, and size with mode */
	struct hwt_map branches; /* by both offsets */
};

struct tally {
	struct hwt_map sheets;
	struct hwt_arena arena;
};

#define MODE_BITS 3

static bool add(struct tally *tally, const struct hwt_image *image, bool is_range, uint64_t a,
		uint64_t b, uint64_t times)
{
	struct sheet *sheet =
		hwt_map_obtain(&tally->sheets, (uintptr_t)image, 0, &tally->arena, sizeof(*sheet));
	uint64_t *count = sheet ? hwt_map_obtain(is_range ? &sheet->ranges : &sheet->branches, a, b,
						 &tally->arena, sizeof(*count))
				: NULL;

	if (count)
		*count += times;
	return count;
}

static bool count_range(void *tally, const struct hwt_range *range, uint64_t times)
{
	return add(tally, range->start.image, true, range->start.offset,
		   range->size << MODE_BITS | range->mode, times);
}

static bool count_branch(void *tally, const struct hwt_branch *branch, uint64_t times)
{
	const struct hwt_location *from = &branch->from, *to = &branch->to;

	if (hwt_whole_image(from->image) == hwt_whole_image(to->image))
		return !from->image ||
		       add(tally, from->image, false, from->offset, to->offset, times);
	return (!from->image || add(tally, from->image, false, from->offset, HWT_OUTSIDE, times)) &&
	       (!to->image || add(tally, to->image, false, HWT_OUTSIDE, to->offset, times));
}

/* The file that an image's counts belong to. */
struct home {
	struct hwt_binary *binary;
	struct hwt_found_file vmlinux; /* if it is the kernel, whose offsets are addresses */
	uint64_t shift;
};

static void home_fini(struct home *home)
{
	hwt_found_file_fini(&home->vmlinux);
}

/* Leaves `binary` NULL for code that has no file to compile. */
static enum hwt_status find_home(struct hwt_counts *counts, struct hwt_image *image,
				 struct home *home, struct hwt_error *err)
{
	struct hwt_images *store = image->store;
	struct hwt_binary like = { .path = image->path, .build_id = image->build_id };
	const struct hwt_elf *elf = &image->found.elf;

	if (hwt_image_load(image) != HWT_IMAGE_LOADED)
		return HWT_OK;
	if (image == store->vmlinux) {
		hwt_search_find_vmlinux(&store->search, store->kernel.release, &image->build_id,
					&home->vmlinux);
		elf = &home->vmlinux.elf;
		like.path = hwt_bundle_find(store->search.options.bundle, HWT_BUNDLED_CODE,
					    image->path, &image->build_id)
				    ? image->path
				    : home->vmlinux.path;
		home->shift = elf->handle ? hwt_kernel_shift(&store->kernel, elf) : 0;
	}
	if (!elf->handle || !like.path ||
	    (image->kind != HWT_IMAGE_FILE && image != store->vmlinux)) {
		if (image == store->vmlinux)
			hwt_note_for(
				store->notes, HWT_NOTE_NOTICE, HWT_CAUSE_COUNTS_WITHOUT_VMLINUX,
				"the counts of %s are left out: they need the kernel's ELF file",
				image->path);
		else
			hwt_note(store->notes, HWT_NOTE_NOTICE,
				 "the counts of %s are left out: it is no program or library",
				 image->path);
		return HWT_OK;
	}
	if (elf->build_id.size)
		like.build_id = elf->build_id;
	like.fingerprint = image->fingerprint;
	home->binary = hwt_counts_binary(counts, &like);
	return home->binary ? HWT_OK : hwt_no_memory(err);
}

static bool to_file_offset(const struct home *home, uint64_t *offset)
{
	return !home->vmlinux.elf.handle || *offset == HWT_OUTSIDE ||
	       hwt_elf_offset_of(&home->vmlinux.elf, *offset - home->shift, offset);
}

static enum hwt_status keep(const struct home *home, struct hwt_count_list *list,
			    struct hwt_count count, struct hwt_error *err)
{
	return to_file_offset(home, &count.from) && to_file_offset(home, &count.to)
		       ? hwt_vec_add(list, count, err)
		       : HWT_OK;
}

static uint64_t last_instruction(struct hwt_image *image, uint64_t start, uint64_t size,
				 enum hwt_mode mode)
{
	struct hwt_cursor code = hwt_image_code_range(image, start, size);
	uint64_t last = 0;

	if (mode >= HWT_MODE_A64 && mode != HWT_MODE_T32)
		return start + size - 4;
	for (struct hwt_insn insn; hwt_insn_next(&code, mode, &insn) && last + insn.size < size;)
		last += insn.size;
	return start + last;
}

static enum hwt_status add_sheet(struct hwt_counts *counts, struct hwt_image *image,
				 const struct sheet *sheet, struct hwt_error *err)
{
	struct home home HWT_CLEANUP(home_fini) = { 0 };

	HWT_TRY(find_home(counts, image->whole, &home, err));
	if (!home.binary)
		return HWT_OK;
	hwt_map_each(entry, &sheet->ranges) {
		enum hwt_mode mode = hwt_field(entry->key[1], 0, MODE_BITS);
		struct hwt_count range = { entry->key[0],
					   last_instruction(image, entry->key[0],
							    entry->key[1] >> MODE_BITS, mode),
					   *(uint64_t *)entry->value };

		home.binary->mode = hwt_max(home.binary->mode, mode);
		HWT_TRY(keep(&home, &home.binary->ranges, range, err));
	}
	hwt_map_each(entry, &sheet->branches)
		HWT_TRY(keep(&home, &home.binary->branches,
			     (struct hwt_count){ entry->key[0], entry->key[1],
						 *(uint64_t *)entry->value },
			     err));
	return HWT_OK;
}

static enum hwt_status collect(struct hwt_counts *counts, struct hwt_flow *flow,
			       struct tally *tallies, struct hwt_error *err)
{
	static const struct hwt_sink_ops ops = { .count_branch = count_branch,
						 .count_range = count_range };
	struct hwt_sink sink = { .ops = &ops, .states = tallies, .state_size = sizeof(*tallies) };
	const struct hwt_recording *recording = flow->recording;

	HWT_TRY(hwt_flow_run(flow, &sink, err));
	for (unsigned i = 0; i <= flow->options.jobs; i++) {
		hwt_map_each(entry, &tallies[i].sheets) // NOLINTNEXTLINE(performance-no-int-to-ptr)
			HWT_TRY(add_sheet(counts, (struct hwt_image *)(uintptr_t)entry->key[0],
					  entry->value, err));
	}
	counts->protocol = recording->metadata.protocol;
	counts->gaps += flow->summary.gaps;
	counts->is_emulated |= !!recording->emulator;
	counts->is_partial |= recording->pauses || flow->summary.totals.unsynced_bytes;
	return HWT_OK;
}

enum hwt_status hwt_counts_collect(struct hwt_counts *counts, struct hwt_flow *flow,
				   struct hwt_error *err)
{
	struct tally *tallies = calloc(flow->options.jobs + 1, sizeof(*tallies));

	if (!tallies)
		return hwt_no_memory(err);

	enum hwt_status status = collect(counts, flow, tallies, err);
	for (unsigned i = 0; i <= flow->options.jobs; i++) {
		hwt_map_each(entry, &tallies[i].sheets) {
			hwt_map_fini(&((struct sheet *)entry->value)->ranges);
			hwt_map_fini(&((struct sheet *)entry->value)->branches);
		}
		hwt_map_fini(&tallies[i].sheets);
		hwt_arena_fini(&tallies[i].arena);
	}
	free(tallies);
	return status;
}
