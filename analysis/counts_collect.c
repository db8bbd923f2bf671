/* The aggregator that counts ranges and branches, and assigns them to binaries. */
#include "analysis/counts.h"
#include "base/causes.h"
#include "flow/aggregator.h"

/* What one worker counted in one image. Both maps lead to a number of times. */
struct image_counts {
	struct hwt_image *image;
	struct hwt_map ranges;	 /* by offset, and size with mode */
	struct hwt_map branches; /* by both offsets */
};

struct worker {
	struct hwt_map images;
	struct hwt_arena arena;
};

#define MODE_BITS 4

static bool add(struct worker *worker, struct hwt_image *image, bool is_range, uint64_t a,
		uint64_t b, uint64_t times)
{
	struct image_counts *counted = hwt_map_obtain(&worker->images, (uintptr_t)image, 0,
						      &worker->arena, sizeof(*counted));
	uint64_t *count = counted ? hwt_map_obtain(is_range ? &counted->ranges : &counted->branches,
						   a, b, &worker->arena, sizeof(*count))
				  : NULL;

	if (counted)
		counted->image = image;
	if (count)
		*count += times;
	return count;
}

static bool count_range(void *worker, const struct hwt_range *range, uint64_t times)
{
	return add(worker, range->start.image, true, range->start.offset,
		   range->size << MODE_BITS | range->mode, times);
}

static bool count_branch(void *worker, const struct hwt_branch *branch, uint64_t times)
{
	const struct hwt_location *from = &branch->from, *to = &branch->to;

	if (hwt_whole_image(from->image) == hwt_whole_image(to->image))
		return !from->image ||
		       add(worker, from->image, false, from->offset, to->offset, times);
	return (!from->image ||
		add(worker, from->image, false, from->offset, HWT_OUTSIDE, times)) &&
	       (!to->image || add(worker, to->image, false, HWT_OUTSIDE, to->offset, times));
}

/* The binary that an image's counts belong to. */
struct target {
	struct hwt_binary *binary;
	const struct hwt_elf *vmlinux; /* if it is a kernel, whose offsets are addresses */
	uint64_t shift;
	struct hwt_found_file host_kernel;
};

static void target_fini(struct target *target)
{
	hwt_found_file_fini(&target->host_kernel);
}

/* The host's kernel may have been decoded from live code, for which no file was needed. */
static const struct hwt_found_file *find_vmlinux(const struct hwt_image *image,
						 struct target *target)
{
	struct hwt_images *store = image->store;

	if (image->is_of_guest)
		return &image->found;
	hwt_search_find_vmlinux(&store->search, store->kernel.release, &image->build_id,
				&target->host_kernel);
	return &target->host_kernel;
}

static void note_left_out(const struct hwt_image *image)
{
	if (hwt_image_is_vmlinux(image))
		hwt_note_for(image->store->notes, HWT_NOTE_NOTICE,
			     image->is_of_guest ? HWT_CAUSE_COUNTS_WITHOUT_GUEST_VMLINUX
						: HWT_CAUSE_COUNTS_WITHOUT_VMLINUX,
			     "the counts of %s are left out: they need the kernel's ELF file",
			     image->path);
	else
		hwt_note(image->store->notes, HWT_NOTE_NOTICE,
			 "the counts of %s are left out: it is no program or library", image->path);
}

/* Leaves `binary` NULL for code that has no file to compile. */
static enum hwt_status find_target(struct hwt_counts *counts, struct hwt_image *image,
				   struct target *target, struct hwt_error *err)
{
	struct hwt_binary like = { .path = image->path, .build_id = image->build_id };
	const struct hwt_elf *elf = &image->found.elf;

	if (hwt_image_load(image) != HWT_IMAGE_LOADED)
		return HWT_OK;
	if (hwt_image_is_vmlinux(image)) {
		const struct hwt_found_file *file = find_vmlinux(image, target);

		elf = target->vmlinux = &file->elf;
		if (!hwt_bundle_find(image->store->search.options.bundle, HWT_BUNDLED_CODE,
				     image->path, &image->build_id))
			like.path = file->path;
		target->shift = elf->handle ? hwt_kernel_shift(hwt_image_kernel(image), elf) : 0;
	}
	if (!elf->handle || !like.path || (image->kind != HWT_IMAGE_FILE && !target->vmlinux)) {
		note_left_out(image);
		return HWT_OK;
	}
	if (elf->build_id.size)
		like.build_id = elf->build_id;
	like.fingerprint = image->fingerprint;
	target->binary = hwt_counts_binary_of_recording(counts, &like);
	return target->binary ? HWT_OK : hwt_no_memory(err);
}

static bool to_file_offset(const struct target *target, uint64_t *offset)
{
	return !target->vmlinux || *offset == HWT_OUTSIDE ||
	       hwt_elf_offset_of(target->vmlinux, *offset - target->shift, offset);
}

static enum hwt_status keep(const struct target *target, struct hwt_count_list *list,
			    struct hwt_count count, struct hwt_error *err)
{
	return to_file_offset(target, &count.from) && to_file_offset(target, &count.to)
		       ? hwt_vec_add(list, count, err)
		       : HWT_OK;
}

static uint64_t last_instruction(struct hwt_image *image, uint64_t start, uint64_t size,
				 enum hwt_mode mode)
{
	struct hwt_cursor code = hwt_image_code_range(image, start, size);
	uint64_t last = 0;

	if (mode >= HWT_MODE_A64 && !hwt_mode_is_t32(mode))
		return start + size - 4;
	for (struct hwt_insn insn; hwt_insn_next(&code, mode, &insn) && last + insn.size < size;)
		last += insn.size;
	return start + last;
}

static struct hwt_count range_of(struct hwt_image *image, const struct hwt_map_entry *entry)
{
	uint64_t start = entry->key[0], size = entry->key[1] >> MODE_BITS;
	enum hwt_mode mode = hwt_field(entry->key[1], 0, MODE_BITS);

	return (struct hwt_count){ start, last_instruction(image, start, size, mode),
				   *(uint64_t *)entry->value, mode };
}

static struct hwt_count branch_of(const struct hwt_map_entry *entry)
{
	return (struct hwt_count){ entry->key[0], entry->key[1],
				   .times = *(uint64_t *)entry->value };
}

static enum hwt_status add_to_target(const struct target *target,
				     const struct image_counts *counted, struct hwt_error *err)
{
	struct hwt_binary *binary = target->binary;

	hwt_map_each(entry, &counted->ranges) {
		struct hwt_count range = range_of(counted->image, entry);

		binary->mode = hwt_max(binary->mode, range.mode);
		HWT_TRY(keep(target, &binary->ranges, range, err));
	}
	hwt_map_each(entry, &counted->branches)
		HWT_TRY(keep(target, &binary->branches, branch_of(entry), err));
	return HWT_OK;
}

static enum hwt_status add_image(struct hwt_counts *counts, const struct image_counts *counted,
				 struct hwt_error *err)
{
	struct target target HWT_CLEANUP(target_fini) = { 0 };

	HWT_TRY(find_target(counts, counted->image->whole, &target, err));
	return target.binary ? add_to_target(&target, counted, err) : HWT_OK;
}

static enum hwt_status merge(void *context, const void *state, struct hwt_error *err)
{
	hwt_map_each(entry, &((const struct worker *)state)->images)
		HWT_TRY(add_image(context, entry->value, err));
	return HWT_OK;
}

/* A patch to the kernel belongs to the code around it. Generated code exists only in pieces. */
static struct hwt_binary *binary_of_image(struct hwt_counts *counts, struct hwt_image *piece)
{
	struct hwt_image *image = piece->whole->kind == HWT_IMAGE_ANONYMOUS ? piece : piece->whole;
	struct hwt_binary *binary =
		hwt_map_obtain(&counts->by_key, image->index, 0, &counts->arena, sizeof(*binary));

	if (!binary || binary->image)
		return binary;
	*binary = (struct hwt_binary){ .path = image->path, .image = image };
	return hwt_vec_push(&counts->binaries, binary) ? binary : NULL;
}

static enum hwt_status merge_by_image(void *context, const void *state, struct hwt_error *err)
{
	hwt_map_each(entry, &((const struct worker *)state)->images) {
		const struct image_counts *counted = entry->value;
		const struct target target = { .binary = binary_of_image(context, counted->image) };

		HWT_TRY(target.binary ? add_to_target(&target, counted, err) : hwt_no_memory(err));
	}
	return HWT_OK;
}

static void worker_fini(void *state)
{
	struct worker *worker = state;

	hwt_map_each(entry, &worker->images) {
		hwt_map_fini(&((struct image_counts *)entry->value)->ranges);
		hwt_map_fini(&((struct image_counts *)entry->value)->branches);
	}
	hwt_map_fini(&worker->images);
	hwt_arena_fini(&worker->arena);
}

static enum hwt_status collect(struct hwt_counts *counts, struct hwt_flow *flow, bool is_by_image,
			       struct hwt_error *err)
{
	const struct hwt_count_ops ops = { .state_size = sizeof(struct worker),
					   .merge = is_by_image ? merge_by_image : merge,
					   .state_fini = worker_fini,
					   .range = count_range,
					   .branch = count_branch };
	const struct hwt_recording *recording = flow->recording;

	HWT_TRY(hwt_aggregate_one(
		flow, (struct hwt_aggregator){ counts, .counts = &ops, .is_of_shard = true }, err));
	counts->protocol = recording->metadata.protocol;
	counts->gaps += flow->summary.gaps;
	counts->is_emulated |= !!recording->emulator;
	counts->is_partial |= recording->pauses || flow->summary.totals.unsynced_bytes;
	return HWT_OK;
}

enum hwt_status hwt_counts_collect(struct hwt_counts *counts, struct hwt_flow *flow,
				   struct hwt_error *err)
{
	return collect(counts, flow, false, err);
}

enum hwt_status hwt_counts_collect_by_image(struct hwt_counts *counts, struct hwt_flow *flow,
					    struct hwt_error *err)
{
	HWT_TRY(collect(counts, flow, true, err));
	hwt_counts_complete(counts);
	return HWT_OK;
}
