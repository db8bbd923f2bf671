#include "analysis/diff/changes.h"

#include "analysis/diff/call_path.h"

/* A function of one side. */
struct entry {
	const struct hwt_function_count *count;
	enum hwt_side side;
	const char *signature;
	const char *file;   /* its name, or "" if the other side has none such */
	const char *source; /* likewise without its folder; "" if it is not known */
	uint64_t place;	    /* its code address if both sides have its build; else 0 */
};

struct pairing {
	HWT_VEC(struct entry) entries;
	struct hwt_map names, builds; /* as sets, by hash and side */
};

static void pairing_fini(struct pairing *p)
{
	hwt_vec_fini(&p->entries);
	hwt_map_fini(&p->names);
	hwt_map_fini(&p->builds);
}

static uint64_t name_of_file(const struct hwt_function *function)
{
	const char *name = basename(hwt_function_file(function));

	return hwt_hash_bytes(name, strlen(name));
}

/* The offsets of the kernel and of generated code are addresses, which last for only one run. */
static uint64_t build_of(const struct hwt_function *function)
{
	const struct hwt_image *whole = hwt_whole_image(function->image);

	return whole && whole->kind == HWT_IMAGE_FILE ? hwt_code_base(whole) : (uintptr_t)whole;
}

static enum hwt_status note_files(struct pairing *p, const struct hwt_profile *profile,
				  enum hwt_side side, struct hwt_error *err)
{
	hwt_vec_each(count, &profile->functions) {
		if (!hwt_map_put(&p->names, name_of_file(count->function), side, p) ||
		    !hwt_map_put(&p->builds, build_of(count->function), side, p))
			return hwt_no_memory(err);
	}
	return HWT_OK;
}

static struct entry entry_of(const struct pairing *p, const struct hwt_function_count *count,
			     enum hwt_side side)
{
	const struct hwt_function *function = count->function;
	struct entry entry = { count, side, hwt_function_signature(function), "", "", 0 };

	if (hwt_map_get(&p->names, name_of_file(function), !side))
		entry.file = basename(hwt_function_file(function));
	if (function->source_file)
		entry.source = basename(function->source_file);
	if (hwt_map_get(&p->builds, build_of(function), !side))
		entry.place = build_of(function) + (function->symbol ? function->symbol->start : 0);
	return entry;
}

static int by_signature(const struct entry *x, const struct entry *y)
{
	int order = strcmp(x->signature, y->signature);

	return order ? order : strcmp(x->file, y->file);
}

/* The order among namesakes. */
static int by_origin(const struct entry *x, const struct entry *y)
{
	int order = strcmp(x->source, y->source);

	return order ? order : hwt_compare(x->place, y->place);
}

static int in_order(const void *a, const void *b)
{
	const struct entry *x = a, *y = b;
	int order = by_signature(x, y);

	if (!order)
		order = by_origin(x, y);
	if (!order)
		order = hwt_compare(x->side, y->side);
	return order ? order : hwt_compare(x->count->function->id, y->count->function->id);
}

/* A function that has its signature to itself may have moved to another source file. */
static bool are_one_function(const struct entry *first, const struct entry *end)
{
	const struct entry *last = end - 1;

	return !by_origin(first, last) ||
	       (last == first + 1 && first->side != last->side && !first->place && !last->place);
}

/* Adds the rows of the entries with one signature. Any that nothing tells apart share a row. */
static enum hwt_status add_rows(const struct entry *first, const struct entry *end,
				struct hwt_function_changes *changes, struct hwt_error *err)
{
	const struct hwt_function_change empty = { .has_namesake = !are_one_function(first, end) };

	for (const struct entry *entry = first; entry < end; entry++) {
		if (entry == first || (empty.has_namesake && by_origin(entry - 1, entry)))
			HWT_TRY(hwt_vec_add(changes, empty, err));

		struct hwt_function_change *row = &changes->items[changes->count - 1];
		if (!row->function || entry->side == HWT_AFTER)
			row->function = entry->count->function;
		row->instructions[entry->side] += entry->count->instructions;
	}
	return HWT_OK;
}

static int by_size(const void *a, const void *b)
{
	const struct hwt_function_change *x = a, *y = b;

	if (hwt_change_size(x) != hwt_change_size(y))
		return hwt_compare(hwt_change_size(y), hwt_change_size(x));
	if (x->instructions[HWT_AFTER] != y->instructions[HWT_AFTER])
		return hwt_compare(y->instructions[HWT_AFTER], x->instructions[HWT_AFTER]);

	int order =
		strcmp(hwt_function_signature(x->function), hwt_function_signature(y->function));
	return order ? order : hwt_compare(x->function->id, y->function->id);
}

enum hwt_status hwt_compare_profiles(const struct hwt_profile *const profiles[HWT_SIDES],
				     struct hwt_function_changes *changes, struct hwt_error *err)
{
	struct pairing p HWT_CLEANUP(pairing_fini) = { 0 };

	hwt_each_side(side)
		HWT_TRY(note_files(&p, profiles[side], side, err));
	hwt_each_side(side) {
		hwt_vec_each(count, &profiles[side]->functions) {
			if (count->instructions)
				HWT_TRY(hwt_vec_add(&p.entries, entry_of(&p, count, side), err));
		}
	}
	hwt_vec_sort(&p.entries, in_order);
	for (size_t first = 0, end = 0; first < p.entries.count; first = end) {
		const struct entry *entries = p.entries.items;

		while (end < p.entries.count && !by_signature(&entries[first], &entries[end]))
			end++;
		HWT_TRY(add_rows(&entries[first], &entries[end], changes, err));
	}
	hwt_vec_sort(changes, by_size);
	return HWT_OK;
}
