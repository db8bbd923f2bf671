#include "sideband/guest.h"

#include "base/limits.h"

#define PAGE_SIZE 4096
#define LONGEST_OVERHANG 2 /* of a Thumb instruction into the next page */
#define MOST_FILES_IN_PAGE 4

void hwt_guest_fini(struct hwt_guest *guest)
{
	hwt_space_fini(&guest->space);
	hwt_vec_fini(&guest->files);
	hwt_vec_fini(&guest->pages);
	hwt_vec_fini(&guest->bytes);
	hwt_arena_fini(&guest->arena);
}

/* ---- Records ---- */

/* Damaged data is left out, and trace that needs it then has a gap. */
static enum hwt_status add_code(struct hwt_guest *guest, const struct hwt_record *record,
				struct hwt_error *err)
{
	size_t size = hwt_cursor_left(&record->data);
	const void *copy = size ? hwt_arena_copy(&guest->arena, record->data.at, size) : "";

	if (!copy)
		return hwt_no_memory(err);
	for (struct hwt_cursor data = hwt_cursor_over(copy, size); hwt_cursor_left(&data);) {
		struct hwt_guest_bytes bytes = { .version = (uint32_t)record->value,
						 .offset = hwt_cursor_u16(&data) };

		bytes.code = hwt_cursor_split(&data, hwt_cursor_u16(&data));
		if (data.overrun ||
		    bytes.offset + hwt_cursor_left(&bytes.code) > PAGE_SIZE + LONGEST_OVERHANG)
			break;
		HWT_TRY(hwt_vec_add(&guest->bytes, bytes, err));
	}
	return HWT_OK;
}

static enum hwt_status add_page(struct hwt_guest *guest, const struct hwt_record *record,
				struct hwt_error *err)
{
	struct hwt_cursor data = record->data;
	struct hwt_guest_page page = { .address = record->value - record->value % PAGE_SIZE };

	page.version = hwt_cursor_u32(&data);
	page.generation = hwt_cursor_u32(&data);
	page.linux_offset = hwt_cursor_u64(&data);
	HWT_TRY(hwt_check_limit(guest->pages.count + 1, HWT_MOST_GUEST_PAGES,
				"versions of the guest's pages", err));
	return data.overrun ? HWT_OK : hwt_vec_add(&guest->pages, page, err);
}

static enum hwt_status add_file(struct hwt_guest *guest, struct hwt_mapping mapping,
				struct hwt_error *err)
{
	HWT_TRY(hwt_check_limit(guest->files.count + 1, HWT_MOST_GUEST_SEGMENTS,
				"segments of files that name the guest's code", err));
	return mapping.image ? hwt_vec_add(&guest->files, mapping, err) : hwt_no_memory(err);
}

static enum hwt_status add_recorded_file(struct hwt_guest *guest, struct hwt_images *images,
					 const struct hwt_record *record, struct hwt_error *err)
{
	struct hwt_cursor data = record->data;
	struct hwt_mapping mapping = { .start = record->value };
	struct hwt_build_id id = { 0 };

	mapping.end = mapping.start + hwt_min(hwt_cursor_u64(&data), ~mapping.start);
	mapping.offset = hwt_cursor_u64(&data);
	id.size = (uint8_t)hwt_min(hwt_cursor_left(&data), sizeof(id.bytes));
	hwt_cursor_read(&data, id.bytes, id.size);
	mapping.image = hwt_images_add_file(images, record->text, &id);
	return add_file(guest, mapping, err);
}

enum hwt_status hwt_guest_add_record(struct hwt_guest *guest, struct hwt_images *images,
				     const struct hwt_record *record, struct hwt_error *err)
{
	switch (record->type) {
	case HWT_RECORD_GUEST:
		guest->is_present = true;
		return HWT_OK;
	case HWT_RECORD_GUEST_CODE:
		return add_code(guest, record, err);
	case HWT_RECORD_GUEST_PAGE:
		return add_page(guest, record, err);
	case HWT_RECORD_GUEST_FILE:
		return add_recorded_file(guest, images, record, err);
	default:
		return HWT_OK;
	}
}

/* ---- Versions ---- */

static int by_version_then_offset(const void *a, const void *b)
{
	const struct hwt_guest_bytes *x = a, *y = b;

	return x->version != y->version ? hwt_compare(x->version, y->version)
					: hwt_compare(x->offset, y->offset);
}

/* Joins the blocks of each version that overlap or touch. */
static enum hwt_status join_bytes(struct hwt_guest *guest, struct hwt_error *err)
{
	struct hwt_guest_bytes *all = guest->bytes.items;
	uint8_t page[PAGE_SIZE + LONGEST_OVERHANG];
	size_t kept = 0;

	hwt_vec_sort(&guest->bytes, by_version_then_offset);
	for (size_t next = 0; next < guest->bytes.count;) {
		struct hwt_guest_bytes joined = all[next];
		size_t end = joined.offset;

		for (; next < guest->bytes.count && all[next].version == joined.version &&
		       all[next].offset <= end;
		     next++) {
			size_t size = hwt_cursor_left(&all[next].code);

			hwt_cursor_read(&all[next].code, page + all[next].offset, size);
			end = hwt_max(end, all[next].offset + size);
		}
		if (end == joined.offset)
			continue;

		size_t size = end - joined.offset;
		const void *copy = hwt_arena_copy(&guest->arena, page + joined.offset, size);
		if (!copy)
			return hwt_no_memory(err);
		joined.code = hwt_cursor_over(copy, size);
		all[kept++] = joined;
	}
	guest->bytes.count = kept;
	return HWT_OK;
}

/* One version of a page. */
struct version {
	uint64_t address;
	struct {
		const struct hwt_guest_bytes *items;
		size_t count;
	} bytes;

	/* The first is all of the page, and each later one covers those before it. */
	struct hwt_mapping parts[1 + MOST_FILES_IN_PAGE];
	size_t part_count;
};

static void find_bytes(const struct hwt_guest *guest, uint32_t number, struct version *version)
{
	size_t first = number ? hwt_vec_rank(&guest->bytes, version, number - 1) : 0;

	version->bytes.count = hwt_vec_rank(&guest->bytes, version, number) - first;
	version->bytes.items = version->bytes.count ? &guest->bytes.items[first] : NULL;
}

/*
 * Cuts `bytes` down to a part of the page, plus the end of an instruction that starts in that part.
 */
static struct hwt_memory_region region_in(const struct version *version,
					  const struct hwt_guest_bytes *bytes,
					  const struct hwt_mapping *part)
{
	uint64_t first = part->start - version->address, from = hwt_max(bytes->offset, first);
	uint64_t until = hwt_max(part->end - version->address + LONGEST_OVERHANG, from);
	struct hwt_cursor code = bytes->code;

	hwt_cursor_skip(&code, hwt_min(from - bytes->offset, hwt_cursor_left(&code)));
	return (struct hwt_memory_region){
		part->offset + (from - first),
		hwt_cursor_split(&code, hwt_min(until - from, hwt_cursor_left(&code))),
	};
}

/* ---- Names ---- */

/* The fraction of the executed bytes that the file has too. Patched code still scores high. */
static double similarity(const struct version *version, const struct hwt_mapping *part)
{
	size_t all = 0, same = 0;

	hwt_vec_each(bytes, &version->bytes) {
		struct hwt_memory_region ran = region_in(version, bytes, part);
		struct hwt_cursor file = hwt_image_code(part->image, ran.start);

		for (; hwt_cursor_left(&ran.code); all++)
			same += hwt_cursor_u8(&ran.code) == hwt_cursor_u8(&file) && !file.overrun;
	}
	return all ? (double)same / (double)all : 0;
}

/*
 * Several programs may use the same addresses, so a file names a page only if most of the bytes
 * match. Where several files do, the best match wins.
 */
static void choose_files(const struct hwt_guest *guest, struct version *version)
{
	const struct hwt_mapping *page = version->parts;
	double scores[HWT_COUNT(version->parts)] = { 0 };

	hwt_vec_each(file, &guest->files) {
		struct hwt_mapping part = { hwt_max(file->start, page->start),
					    hwt_min(file->end, page->end), 0, file->image };

		part.offset = file->offset + (part.start - file->start);

		double score = part.start < part.end ? similarity(version, &part) : 0;
		size_t index = version->part_count;
		if (score <= 0.5 || index == HWT_COUNT(version->parts))
			continue;
		for (version->part_count++; scores[index - 1] > score; index--) {
			version->parts[index] = version->parts[index - 1];
			scores[index] = scores[index - 1];
		}
		version->parts[index] = part;
		scores[index] = score;
	}
}

/* Loads the guest kernel's symbols, if there are any. Its code is in the recording already. */
static void load_kernel(struct hwt_images *images)
{
	static const struct hwt_build_id no_id;
	const struct hwt_search_options *options = &images->search.options;
	bool has_names =
		options->vmlinux || options->kallsyms || images->kernel.kallsyms.size ||
		hwt_bundle_find(options->bundle, HWT_BUNDLED_CODE, HWT_KERNEL_NAME, &no_id);

	images->kernel.release = NULL; /* that is the host's */
	if (!images->vmlinux && has_names &&
	    (images->vmlinux = hwt_images_add_file(images, HWT_KERNEL_NAME, &no_id)))
		images->vmlinux->kind = HWT_IMAGE_KERNEL;
	if (images->vmlinux && hwt_image_load(images->vmlinux) == HWT_IMAGE_MISSING)
		images->vmlinux->state = HWT_IMAGE_LOADED;
}

/* The mapping for the parts of a page that no file names: the kernel, or anonymous code. */
static struct hwt_mapping whole_page(const struct hwt_guest *guest, struct hwt_images *images,
				     const struct hwt_guest_page *page,
				     const struct version *version)
{
	struct hwt_mapping mapping = { page->address,
				       page->address + hwt_min(PAGE_SIZE, ~page->address),
				       page->address, images->vmlinux };
	uint64_t first = page->address + (version->bytes.count ? version->bytes.items->offset : 0);

	if (guest->runs_linux && page->linux_offset != UINT64_MAX)
		mapping.offset = images->kernel.reference_address + page->linux_offset;
	else if (!(guest->runs_linux && page->address >= HWT_BIT(63)) &&
		 !(images->vmlinux &&
		   hwt_symbols_find(hwt_image_symbols(images->vmlinux), first, NULL)))
		mapping.image = hwt_images_add_anonymous(images, HWT_NONE);
	return mapping;
}

/* ---- All together ---- */

struct builder {
	struct hwt_guest *guest;
	struct hwt_images *images;
	struct hwt_map versions, named_by;
	struct hwt_arena arena;
};

static void builder_fini(struct builder *b)
{
	hwt_map_fini(&b->versions);
	hwt_map_fini(&b->named_by);
	hwt_arena_fini(&b->arena);
}

/* Replaces the part's image with a piece of it that has the bytes that ran. */
static enum hwt_status make_piece(struct builder *b, const struct version *version,
				  struct hwt_mapping *part, struct hwt_error *err)
{
	if (!part->image || !hwt_map_put(&b->named_by, (uintptr_t)part->image, 0, b) ||
	    !(part->image =
		      hwt_images_add_piece(part->image, part->offset, hwt_cursor_over(NULL, 0))))
		return hwt_no_memory(err);
	hwt_vec_each(bytes, &version->bytes) {
		struct hwt_memory_region region = region_in(version, bytes, part);

		HWT_TRY(hwt_memory_add(&part->image->memory, region.start, region.code, err));
	}
	return HWT_OK;
}

static enum hwt_status map_page(struct builder *b, const struct hwt_guest_page *page,
				struct hwt_error *err)
{
	struct version *version =
		hwt_map_obtain(&b->versions, page->version, 0, &b->arena, sizeof(*version));

	if (!version)
		return hwt_no_memory(err);
	if (!version->part_count) {
		version->address = page->address;
		find_bytes(b->guest, page->version, version);
		version->parts[version->part_count++] =
			whole_page(b->guest, b->images, page, version);
		choose_files(b->guest, version);
		for (size_t i = 0; i < version->part_count; i++)
			HWT_TRY(make_piece(b, version, &version->parts[i], err));
	}
	for (size_t i = 0; i < version->part_count; i++)
		HWT_TRY(hwt_space_add(&b->guest->space, version->parts[i], page->generation, err));
	return HWT_OK;
}

static void note_unused_files(const struct builder *b, size_t first_given)
{
	for (size_t i = 0; i < b->guest->files.count; i++) {
		struct hwt_image *image = b->guest->files.items[i].image;

		if (hwt_image_load(image) != HWT_IMAGE_LOADED)
			hwt_note(b->images->notes, HWT_NOTE_NOTICE,
				 "%s is missing or has changed, so its code has no names",
				 image->path);
		else if (i >= first_given && !hwt_map_get(&b->named_by, (uintptr_t)image, 0))
			hwt_note(
				b->images->notes, HWT_NOTE_NOTICE,
				"%s names nothing: other code ran at its addresses, or none. If it "
				"was moved, give FILE@ADDRESS",
				image->path);
	}
}

static int by_generation(const void *a, const void *b)
{
	const struct hwt_guest_page *x = a, *y = b;

	return x->generation != y->generation ? hwt_compare(x->generation, y->generation)
					      : hwt_compare(x->version, y->version);
}

enum hwt_status hwt_guest_complete(struct hwt_guest *guest, struct hwt_images *images,
				   const struct hwt_space *given, struct hwt_error *err)
{
	struct builder b HWT_CLEANUP(builder_fini) = { .guest = guest, .images = images };
	size_t first_given = guest->files.count;

	if (!guest->is_present)
		return HWT_OK;
	guest->runs_linux = images->vmlinux;
	load_kernel(images);
	hwt_vec_each(node, &given->mappings)
		HWT_TRY(add_file(guest, node->mapping, err));
	HWT_TRY(join_bytes(guest, err));
	hwt_vec_sort(&guest->pages, by_generation);
	hwt_vec_each(page, &guest->pages)
		HWT_TRY(map_page(&b, page, err));
	hwt_space_seal(&guest->space);
	note_unused_files(&b, first_given);
	return HWT_OK;
}
