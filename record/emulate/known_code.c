#include "record/emulate/known_code.h"

#include <sys/mman.h>

#include "record/maps.h"

static void range_fini(struct hwt_known_code_range *range)
{
	hwt_elf_close(&range->file);
	free(range->copy);
}

static const struct hwt_known_code_range *newest_at(const struct hwt_known_code *known,
						    uint64_t address)
{
	for (size_t i = known->ranges.count; i--;) {
		if (address >= known->ranges.items[i].start && address < known->ranges.items[i].end)
			return &known->ranges.items[i];
	}
	return NULL;
}

static bool has_bytes(const struct hwt_known_code_range *range, uint64_t address,
		      struct hwt_cursor seen)
{
	struct hwt_cursor code = range->code;
	size_t size = hwt_cursor_left(&seen);

	return hwt_cursor_skip(&code, address - range->start) && hwt_cursor_left(&code) >= size &&
	       memcmp(code.at, seen.at, size) == 0;
}

/* Takes ownership of the range. If there is no memory to keep it, it is just reported again. */
static void report_range(struct hwt_known_code *known, struct hwt_known_code_range *range,
			 struct hwt_emu_message message, const void *payload)
{
	size_t kept = 0;

	known->send(known->context, message, payload);
	hwt_vec_each(old, &known->ranges) {
		if (old->start >= range->start && old->end <= range->end)
			range_fini(old);
		else
			known->ranges.items[kept++] = *old;
	}
	known->ranges.count = kept;
	if (!hwt_vec_push(&known->ranges, *range))
		range_fini(range);
}

/* Fills in `map` if a file is mapped privately at `address`. */
static bool find_host_mapping(const struct hwt_known_code *known, uint64_t address,
			      struct hwt_emu_mapping *map)
{
	struct hwt_buffer maps HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_mmap_record host;
	struct hwt_error ignored;

	if (hwt_read_whole(known->maps, &maps, &ignored) != HWT_OK)
		return false;
	for (struct hwt_cursor text = hwt_cursor_of(&maps);
	     hwt_maps_next(&text, &host, map->path);) {
		map->start = host.start - known->guest_base;
		if (address - map->start >= host.size)
			continue;
		map->size = host.size;
		map->offset = host.file_offset;
		map->major = host.major;
		map->minor = host.minor;
		map->inode = host.inode;
		return host.inode && host.flags == MAP_PRIVATE;
	}
	return false;
}

/* QEMU maps guest code without PROT_EXEC, so the host merges it with its neighbours. */
static bool narrow_to_segment(struct hwt_emu_mapping *map, const struct hwt_elf *file,
			      uint64_t address)
{
	uint64_t offset = address - map->start + map->offset;
	GElf_Phdr load;

	for (size_t i = 0; hwt_elf_next_segment(file, PT_LOAD, &i, &load);) {
		uint64_t first = load.p_offset / HWT_EMU_PAGE * HWT_EMU_PAGE;
		uint64_t end = (load.p_offset + load.p_filesz + HWT_EMU_PAGE - 1) / HWT_EMU_PAGE *
			       HWT_EMU_PAGE;

		if ((load.p_flags & PF_X) && offset >= first && offset < end) {
			map->start = address - (offset - first);
			map->offset = first;
			map->size = end - first;
			return true;
		}
	}
	return false;
}

/* A short program may have ended before its first block has been read from QEMU's log. */
static bool assume_program(const struct hwt_known_code *known, uint64_t address,
			   struct hwt_emu_mapping *map)
{
	struct hwt_elf program HWT_CLEANUP(hwt_elf_close) = { 0 };
	struct hwt_error ignored;

	*map = (struct hwt_emu_mapping){ .start = address };
	return known->program && realpath(known->program, map->path) &&
	       hwt_elf_open(&program, map->path, &ignored) == HWT_OK &&
	       hwt_elf_offset_of(&program, address, &map->offset);
}

/*
 * The file is mapped and not read on demand, since the guest may close any descriptor. The guest's
 * own mapping of it behaves the same way.
 */
static bool map_file(struct hwt_elf *elf, const char *path)
{
	struct hwt_file file HWT_CLEANUP(hwt_file_close) = { 0 };
	struct hwt_error ignored;

	return hwt_file_open(&file, path, &ignored) == HWT_OK &&
	       hwt_elf_open_part(elf, &file, &ignored) == HWT_OK;
}

bool hwt_known_code_add_file(struct hwt_known_code *known, uint64_t address, struct hwt_cursor code)
{
	struct hwt_emu_mapping map = { 0 };
	struct hwt_known_code_range range = { 0 };

	if ((!find_host_mapping(known, address, &map) && !assume_program(known, address, &map)) ||
	    !map_file(&range.file, map.path))
		return false;
	if (narrow_to_segment(&map, &range.file, address)) {
		range.start = map.start;
		range.end = map.start + map.size;
		range.code = hwt_cursor_over(range.file.bytes, range.file.size);
	}
	if (!range.end || !hwt_cursor_skip(&range.code, map.offset) ||
	    !has_bytes(&range, address, code)) {
		range_fini(&range);
		return false;
	}
	map.build_id = range.file.build_id;

	size_t length = offsetof(struct hwt_emu_mapping, path) + strlen(map.path) + 1;
	report_range(known, &range,
		     (struct hwt_emu_message){ .kind = HWT_EMU_MAPPING, .size = (uint32_t)length },
		     &map);
	return true;
}

bool hwt_known_code_matches(const struct hwt_known_code *known, uint64_t address,
			    struct hwt_cursor code)
{
	const struct hwt_known_code_range *range = newest_at(known, address);

	return range && has_bytes(range, address, code);
}

bool hwt_known_code_try_file(struct hwt_known_code *known, uint64_t address, struct hwt_cursor code)
{
	const struct hwt_known_code_range *range = newest_at(known, address);

	return !(range && range->copy) && hwt_known_code_add_file(known, address, code);
}

void hwt_known_code_add_bytes(struct hwt_known_code *known, uint64_t address,
			      struct hwt_cursor code)
{
	size_t size = hwt_cursor_left(&code);
	struct hwt_known_code_range range = { .start = address,
					      .end = address + size,
					      .copy = malloc(size) };
	struct hwt_emu_message message = { .kind = HWT_EMU_CODE,
					   .size = (uint32_t)size,
					   .address = address };

	/* Other threads may be writing to the code, so what is sent is what is remembered. */
	if (!range.copy)
		return;
	hwt_cursor_read(&code, range.copy, size);
	range.code = hwt_cursor_over(range.copy, size);
	report_range(known, &range, message, range.copy);
} // NOLINT(clang-analyzer-unix.Malloc): report_range() owns the copy
