#include "analysis/counts.h"

#include "base/causes.h"
#include "base/combine.h"
#include "symbols/symbolizer.h"

#define MOST_NAMED 8

static bool may_be_one_build(const struct hwt_binary *a, const struct hwt_binary *b)
{
	if (a->build_id.size || b->build_id.size)
		return hwt_build_id_equal(&a->build_id, &b->build_id);
	return strcmp(a->path, b->path) == 0 &&
	       hwt_fingerprints_agree(&a->fingerprint, &b->fingerprint);
}

struct hwt_binary *hwt_counts_binary(struct hwt_counts *counts, const struct hwt_binary *like)
{
	const struct hwt_build_id *id = &like->build_id;
	uint64_t hash = id->size ? hwt_hash_bytes(id->bytes, sizeof(id->bytes))
				 : hwt_hash_bytes(like->path, strlen(like->path));
	struct hwt_binary *binary;
	uint64_t probe = 0;

	for (; (binary = hwt_map_get(&counts->by_key, hash, probe)); probe++) {
		if (may_be_one_build(binary, like))
			return binary;
	}
	binary = hwt_map_obtain(&counts->by_key, hash, probe, &counts->arena, sizeof(*binary));
	if (!binary)
		return NULL;
	*binary = (struct hwt_binary){ .path = hwt_arena_string(&counts->arena, like->path),
				       .build_id = *id,
				       .mode = like->mode,
				       .fingerprint = like->fingerprint,
				       .recorded_at = like->recorded_at };
	return binary->path && hwt_vec_push(&counts->binaries, binary) ? binary : NULL;
}

struct hwt_binary *hwt_counts_binary_of_recording(struct hwt_counts *counts,
						  const struct hwt_binary *like)
{
	struct hwt_binary *binary = hwt_counts_binary(counts, like);

	if (!binary || strcmp(binary->path, like->path) <= 0)
		return binary;

	const char *path = hwt_arena_string(&counts->arena, like->path);
	if (path)
		binary->path = path;
	return path ? binary : NULL;
}

static int by_offsets(const void *a, const void *b)
{
	const struct hwt_count *x = a, *y = b;

	return x->from != y->from ? hwt_compare(x->from, y->from) : hwt_compare(x->to, y->to);
}

static void add_repeat(struct hwt_count *count, const struct hwt_count *repeat)
{
	count->times += hwt_min(repeat->times, ~count->times);
	count->mode = hwt_max(count->mode, repeat->mode);
}

static void sort_and_combine(struct hwt_count_list *list)
{
	if (list->sorted < list->count)
		hwt_vec_sort_and_combine(list, by_offsets, add_repeat);
	list->sorted = list->count;
}

/* Sorting only once a list has doubled keeps the merge of many inputs both quick and small. */
static enum hwt_status append(struct hwt_count_list *list, const struct hwt_count_list *more,
			      struct hwt_error *err)
{
	hwt_vec_each(count, more)
		HWT_TRY(hwt_vec_add(list, *count, err));
	if (list->count > 2 * list->sorted)
		sort_and_combine(list);
	return HWT_OK;
}

void hwt_counts_merge_totals(struct hwt_counts *counts, const struct hwt_counts *more)
{
	counts->protocol = counts->protocol ? counts->protocol : more->protocol;
	counts->gaps += more->gaps;
	counts->pauses += more->pauses;
	counts->is_emulated |= more->is_emulated;
	counts->is_partial |= more->is_partial;
	counts->is_selection |= more->is_selection;
	counts->has_aux_action |= more->has_aux_action;
}

enum hwt_status hwt_counts_merge(struct hwt_counts *counts, const struct hwt_counts *more,
				 struct hwt_error *err)
{
	bool joins_shards = counts->sources.incomplete && more->sources.incomplete;

	hwt_vec_each(source, &more->sources.list)
		HWT_TRY(hwt_counts_sources_add(&counts->sources, source, err));
	hwt_vec_each(from, &more->binaries) {
		struct hwt_binary *binary = joins_shards
						    ? hwt_counts_binary_of_recording(counts, *from)
						    : hwt_counts_binary(counts, *from);

		if (!binary)
			return hwt_no_memory(err);
		binary->mode = hwt_max(binary->mode, (*from)->mode);
		binary->lacks_modes |= (*from)->lacks_modes;
		HWT_TRY(append(&binary->ranges, &(*from)->ranges, err));
		HWT_TRY(append(&binary->branches, &(*from)->branches, err));
	}
	hwt_counts_merge_totals(counts, more);
	return HWT_OK;
}

static int by_path(const void *a, const void *b)
{
	const struct hwt_binary *x = *(struct hwt_binary *const *)a,
				*y = *(struct hwt_binary *const *)b;
	int order = strcmp(x->path, y->path);

	if (!order)
		order = memcmp(x->build_id.bytes, y->build_id.bytes, sizeof(x->build_id.bytes));

	/* Code that has no file can share both. */
	return order || !x->image || !y->image ? order
					       : hwt_compare(x->image->index, y->image->index);
}

void hwt_counts_complete(struct hwt_counts *counts)
{
	hwt_counts_sources_complete(&counts->sources);
	hwt_vec_sort(&counts->binaries, by_path);
	hwt_vec_each(binary, &counts->binaries) {
		sort_and_combine(&(*binary)->ranges);
		sort_and_combine(&(*binary)->branches);
	}
}

bool hwt_binary_find(struct hwt_binary *binary, struct hwt_images *images)
{
	struct hwt_image *image =
		hwt_images_add_build(images, binary->path, &binary->build_id, binary->fingerprint);

	if (image)
		image->recorded_at = binary->recorded_at;
	if (image && hwt_image_load(image) == HWT_IMAGE_LOADED)
		binary->image = image;
	return binary->image;
}

bool hwt_binary_open(struct hwt_binary *binary, struct hwt_images *images)
{
	if (!hwt_binary_find(binary, images))
		hwt_note_for(
			images->notes, *binary->path == '[' ? HWT_NOTE_DETAIL : HWT_NOTE_WARNING,
			HWT_CAUSE_COUNTED_FILE_MISSING,
			"%s (build ID %s) is left out, since its file is not found", binary->path,
			binary->build_id.size ? hwt_build_id_hex(&binary->build_id).text
					      : "unknown");
	return binary->image;
}

static enum hwt_status explain_absence(const struct hwt_counts *counts, const char *path,
				       const struct hwt_build_id *id, struct hwt_error *err)
{
	struct hwt_buffer others HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	hwt_vec_each(binary, &counts->binaries) {
		bool has_the_name = strcmp(basename((*binary)->path), basename(path)) == 0;

		if (has_the_name && !(*binary)->build_id.size)
			return hwt_fail(err, HWT_ERR_CORRUPT,
					"the profile would be empty: %s is another build than the "
					"%s that ran",
					path, (*binary)->path);
		if (has_the_name)
			return hwt_fail(err, HWT_ERR_CORRUPT,
					"the profile would be empty: %s has build ID %s, but the "
					"%s that ran had %s",
					path, id->size ? hwt_build_id_hex(id).text : "none",
					(*binary)->path,
					hwt_build_id_hex(&(*binary)->build_id).text);
		if (binary < counts->binaries.items + MOST_NAMED)
			hwt_buffer_item(&others, (*binary)->path);
	}
	return hwt_fail(
		err, HWT_ERR_CORRUPT,
		"the profile would be empty: no code of %s ran in the trace, which has only %s%s",
		path, hwt_buffer_string(&others),
		counts->binaries.count > MOST_NAMED ? " and more" : "");
}

static void binary_fini(struct hwt_binary *binary)
{
	hwt_vec_fini(&binary->ranges);
	hwt_vec_fini(&binary->branches);
}

enum hwt_status hwt_counts_keep_only(struct hwt_counts *counts, const char *path,
				     struct hwt_error *err)
{
	struct hwt_elf elf HWT_CLEANUP(hwt_elf_close) = { 0 };
	struct hwt_binary *chosen = NULL;

	HWT_TRY(hwt_elf_open(&elf, path, err));
	hwt_vec_each(binary, &counts->binaries) {
		if (!chosen &&
		    ((*binary)->build_id.size
			     ? hwt_build_id_equal(&(*binary)->build_id, &elf.build_id)
			     : strcmp(basename((*binary)->path), basename(path)) == 0 &&
				       hwt_fingerprint_matches(&(*binary)->fingerprint, &elf)))
			chosen = *binary;
	}
	if (!chosen && !counts->sources.incomplete)
		return explain_absence(counts, path, &elf.build_id, err);
	hwt_vec_each(binary, &counts->binaries) {
		if (*binary != chosen)
			binary_fini(*binary);
	}
	counts->binaries.count = 0;
	return chosen ? hwt_vec_add(&counts->binaries, chosen, err) : HWT_OK;
}

void hwt_counts_fini(struct hwt_counts *counts)
{
	hwt_vec_each(binary, &counts->binaries)
		binary_fini(*binary);
	hwt_vec_fini(&counts->binaries);
	hwt_counts_sources_fini(&counts->sources);
	hwt_map_fini(&counts->by_key);
	hwt_arena_fini(&counts->arena);
}

/* The last range to start at or before `offset`, unless only the next is in the same function. */
static const struct hwt_count *nearest_range(const struct hwt_count_list *ranges, size_t rank,
					     const struct hwt_symbol *function)
{
	const struct hwt_count *after = &ranges->items[rank];

	if (!rank)
		return after;
	return function && rank < ranges->count && after[-1].to < function->start &&
			       after->from < function->end
		       ? after
		       : after - 1;
}

enum hwt_mode hwt_binary_mode_at(const struct hwt_binary *binary, uint64_t offset)
{
	const struct hwt_count_list *ranges = &binary->ranges;
	size_t rank = hwt_vec_rank(ranges, from, offset);

	if (!ranges->count)
		return binary->mode;
	if (rank && offset <= ranges->items[rank - 1].to && !binary->lacks_modes)
		return ranges->items[rank - 1].mode;

	const struct hwt_symbol *function = hwt_symbolize(binary->image, offset).function->symbol;
	enum hwt_mode nearby = nearest_range(ranges, rank, function)->mode;
	bool is_other =
		function && (hwt_mode_is_a32(nearby) ? function->is_t32
						     : hwt_mode_is_t32(nearby) && function->is_a32);

	return is_other ? hwt_mode_exchanged(nearby) : nearby;
}

unsigned hwt_binary_flags_at(const struct hwt_binary *binary, uint64_t offset)
{
	struct hwt_cursor code = hwt_image_code(binary->image, offset);
	struct hwt_insn insn;

	if (!hwt_cursor_left(&code))
		return 0;
	return hwt_insn_next(&code, hwt_binary_mode_at(binary, offset), &insn) ? insn.flags : 0;
}
