#include "record/emulate/system/code.h"

#include "base/limits.h"

/* How many old versions of a page are checked for a match before a new one is made. */
#define MOST_VERSIONS_TRIED 8
#define BYTES_PER_RECORD HWT_KIB(32)
#define NEVER_REPLACED UINT32_MAX

/* No block starts at an odd address. */
#define NO_ADDRESS 1

struct hwt_system_page {
	uint64_t address;
	struct hwt_system_version *newest; /* the one installed last */
};

struct hwt_system_install {
	const struct hwt_system_version *version;
	uint32_t generation;
};

/* The versions of one page that came from one page of QEMU's memory. */
struct version_list {
	struct hwt_system_version *latest;
};

static struct hwt_system_version no_version;

void hwt_guest_code_fini(struct hwt_guest_code *code)
{
	hwt_vec_each(version, &code->all_versions)
		hwt_vec_fini(&(*version)->blocks);
	hwt_vec_fini(&code->all_versions);
	hwt_vec_fini(&code->unsaved_versions);
	hwt_vec_fini(&code->unsaved_installs);
	hwt_vec_fini(&code->recent);
	hwt_map_fini(&code->blocks);
	hwt_map_fini(&code->pages);
	hwt_map_fini(&code->versions);
	hwt_arena_fini(&code->arena);
}

/* ---- Blocks ---- */

void hwt_guest_code_define(struct hwt_guest_code *code, uint32_t number,
			   const struct hwt_buffer *translation)
{
	struct hwt_system_block *block = hwt_arena_alloc(&code->arena, sizeof(*block));
	const void *copy = hwt_arena_copy(&code->arena, translation->bytes, translation->size);
	bool fits = block && copy;

	/* Numbers are handed out before their messages are queued, so they may be out of order. */
	while (fits && code->recent.count <= number)
		fits = hwt_vec_push(&code->recent, NULL);
	code->is_out_of_memory |= !fits;
	if (!fits)
		return;
	*block = (struct hwt_system_block){ .start = NO_ADDRESS, .translation = copy };
	code->recent.items[number] = block;
}

/*
 * The kernel runs at its physical address, and then at its virtual one. Code that runs from its
 * memory at any other address was put there after that part of it had been freed.
 */
static uint64_t offset_in_linux(struct hwt_system_linux *kernel, uint64_t host, uint64_t address)
{
	uint64_t offset = host - kernel->host;

	for (unsigned i = 0; offset < kernel->size && i < HWT_COUNT(kernel->bases); i++) {
		if (i == kernel->base_count)
			kernel->bases[kernel->base_count++] = address - offset;
		if (kernel->bases[i] == address - offset)
			return offset;
	}
	return HWT_SYSTEM_NOT_LINUX;
}

/* Most translations run at one address, so only the blocks of the others are put in the table. */
static struct hwt_system_block *other_block(struct hwt_guest_code *code, uint32_t number,
					    uint64_t address)
{
	struct hwt_system_block *recent = code->recent.items[number];
	struct hwt_system_block *block = hwt_map_put(&code->blocks, number, recent->start, recent)
						 ? hwt_map_obtain(&code->blocks, number, address,
								  &code->arena, sizeof(*block))
						 : NULL;

	code->is_out_of_memory |= !block;
	return block;
}

struct hwt_system_block *hwt_guest_code_find(struct hwt_guest_code *code, uint32_t number,
					     uint64_t address)
{
	struct hwt_system_block *block =
		number < code->recent.count ? code->recent.items[number] : NULL;
	const struct hwt_system_translation *translation = block ? block->translation : NULL;

	if (!block || hwt_field(address ^ translation->origin, 0, HWT_SYSTEM_PAGE_BITS))
		return NULL;
	if (block->start != NO_ADDRESS && !(block = other_block(code, number, address)))
		return NULL;
	if (!block->version)
		*block = (struct hwt_system_block){
			.start = address,
			.version = &no_version,
			.last = translation->last,
			.size = translation->size,
			.linux_offset = offset_in_linux(&code->kernel, translation->host, address),
			.translation = translation,
		};
	return code->recent.items[number] = block;
}

/* ---- Versions ---- */

enum fit {
	CONFLICTS,
	ADDS,
	IS_HELD,
};

static enum fit fit_of(const struct hwt_system_version *version,
		       const struct hwt_system_block *block)
{
	hwt_vec_each(held, &version->blocks) {
		const struct hwt_system_block *other = *held;
		uint64_t from = hwt_max(block->start, other->start);
		uint64_t to = hwt_min(block->start + block->size, other->start + other->size);

		if (from >= to)
			continue;
		if (memcmp(block->translation->code + (from - block->start),
			   other->translation->code + (from - other->start), to - from) != 0)
			return CONFLICTS;
		if (to - from == block->size)
			return IS_HELD;
	}
	return ADDS;
}

static bool suits(const struct hwt_system_version *version, struct hwt_system_block *const *blocks,
		  size_t count)
{
	while (count && fit_of(version, blocks[count - 1]) != CONFLICTS)
		count--;
	return !count;
}

/*
 * Makes the version visible from a new generation on. A page's first version is visible
 * from generation 0.
 */
static void install(struct hwt_guest_code *code, struct hwt_system_version *version)
{
	struct hwt_system_version *replaced = version->page->newest;

	version->from = replaced ? ++code->generation : 0;
	version->span = NEVER_REPLACED - version->from;
	if (replaced)
		replaced->span = version->from - replaced->from;
	version->page->newest = version;
	code->install_count++;
	code->is_out_of_memory |= !hwt_vec_push(
		&code->unsaved_installs, (struct hwt_system_install){ version, version->from });
}

static struct hwt_system_version *add_version(struct hwt_guest_code *code, uint64_t address)
{
	struct hwt_system_page *page =
		hwt_map_obtain(&code->pages, address, 0, &code->arena, sizeof(*page));
	struct hwt_system_version *version = hwt_arena_alloc(&code->arena, sizeof(*version));

	if (!page || !version || !hwt_vec_push(&code->all_versions, version))
		return NULL;
	page->address = address;
	version->page = page;
	version->number = (uint32_t)code->all_versions.count - 1;
	install(code, version);
	return version;
}

/* A version that agrees with all these blocks of a page. NULL if memory ran out. */
static struct hwt_system_version *version_for(struct hwt_guest_code *code,
					      struct hwt_system_block *const *blocks, size_t count)
{
	const struct hwt_system_block *last = blocks[count - 1];
	uint64_t page = hwt_system_page_of(last->start), host = last->translation->host;
	struct version_list *version_list =
		hwt_map_obtain(&code->versions, page, host ? host - (last->start - page) : 0,
			       &code->arena, sizeof(*version_list));
	struct hwt_system_version *version = NULL;

	if (!version_list)
		return NULL;

	struct hwt_system_version **link = &version_list->latest;
	for (unsigned tried = 0; *link && tried < MOST_VERSIONS_TRIED; tried++) {
		if (suits(*link, blocks, count)) {
			version = *link;
			*link = version->older;
			break;
		}
		link = &(*link)->older;
	}
	if (!version && !(version = add_version(code, page)))
		return NULL;
	version->older = version_list->latest;
	return version_list->latest = version;
}

static bool add_block(struct hwt_guest_code *code, struct hwt_system_version *version,
		      struct hwt_system_block *block)
{
	bool was_saved = version->saved_count == version->blocks.count;

	if (block->version == version || fit_of(version, block) == IS_HELD) {
		block->version = version;
		return true;
	}
	block->version = version;
	return hwt_vec_push(&version->blocks, block) &&
	       (!was_saved || hwt_vec_push(&code->unsaved_versions, version));
}

/* Gives the blocks of each page one version. */
static bool assign_versions(struct hwt_guest_code *code, struct hwt_system_block *const *blocks,
			    size_t count)
{
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && hwt_system_page_of(blocks[end]->start) ==
					      hwt_system_page_of(blocks[first]->start))
			end++;

		struct hwt_system_version *version = version_for(code, blocks + first, end - first);
		for (size_t i = first; i < end; i++) {
			if (!version || !add_block(code, version, blocks[i]))
				return false;
		}
	}
	return true;
}

uint32_t hwt_guest_code_make_visible(struct hwt_guest_code *code,
				     struct hwt_system_block *const *blocks, size_t count,
				     uint32_t current)
{
	uint64_t from = 0, until = NEVER_REPLACED;

	if (!assign_versions(code, blocks, count)) {
		code->is_out_of_memory = true;
		return current;
	}
	for (size_t i = 0; i < count; i++) {
		from = hwt_max(from, blocks[i]->version->from);
		until = hwt_min(until, blocks[i]->version->from + blocks[i]->version->span);
	}
	if (current >= from && current < until)
		return current;
	if (from < until)
		return (uint32_t)hwt_min(until - 1, code->generation);
	for (size_t i = 0; i < count; i++) {
		if (blocks[i]->version->page->newest != blocks[i]->version)
			install(code, blocks[i]->version);
	}
	return code->generation;
}

/* ---- Saving ---- */

static enum hwt_status write_record(struct hwt_perf_writer *writer, enum hwt_record_type type,
				    uint64_t value, struct hwt_buffer *data, struct hwt_error *err)
{
	struct hwt_record record = hwt_own_record(type, value, NULL);

	HWT_TRY(hwt_buffer_check(data, err));
	record.data = hwt_cursor_of(data);
	data->size = 0;
	return hwt_perf_write_record(writer, 0, &record, err);
}

static enum hwt_status save_blocks(struct hwt_system_version *version,
				   struct hwt_perf_writer *writer, struct hwt_buffer *data,
				   struct hwt_error *err)
{
	while (version->saved_count < version->blocks.count) {
		const struct hwt_system_block *block =
			version->blocks.items[version->saved_count++];

		hwt_buffer_uint(data, block->start % HWT_EMU_PAGE, 2);
		hwt_buffer_uint(data, block->size, 2);
		hwt_buffer_put(data, block->translation->code, block->size);
		if (data->size >= BYTES_PER_RECORD || version->saved_count == version->blocks.count)
			HWT_TRY(write_record(writer, HWT_RECORD_GUEST_CODE, version->number, data,
					     err));
	}
	return HWT_OK;
}

static enum hwt_status save_install(const struct hwt_system_install *entry,
				    struct hwt_perf_writer *writer, struct hwt_buffer *data,
				    struct hwt_error *err)
{
	const struct hwt_system_version *version = entry->version;
	const struct hwt_system_block *block = version->blocks.items[0];

	hwt_buffer_u32(data, version->number);
	hwt_buffer_u32(data, entry->generation);
	hwt_buffer_u64(data, block->linux_offset == HWT_SYSTEM_NOT_LINUX
				     ? HWT_SYSTEM_NOT_LINUX
				     : block->linux_offset - block->start % HWT_EMU_PAGE);
	return write_record(writer, HWT_RECORD_GUEST_PAGE, version->page->address, data, err);
}

enum hwt_status hwt_guest_code_save(struct hwt_guest_code *code, struct hwt_perf_writer *writer,
				    struct hwt_error *err)
{
	struct hwt_buffer data HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	if (code->is_out_of_memory)
		return hwt_no_memory(err);
	HWT_TRY(hwt_check_limit(code->install_count, HWT_MOST_GUEST_PAGES,
				"versions of the guest's pages", err));
	hwt_vec_each(version, &code->unsaved_versions)
		HWT_TRY(save_blocks(*version, writer, &data, err));
	hwt_vec_each(entry, &code->unsaved_installs)
		HWT_TRY(save_install(entry, writer, &data, err));
	code->unsaved_versions.count = code->unsaved_installs.count = 0;
	return HWT_OK;
}
