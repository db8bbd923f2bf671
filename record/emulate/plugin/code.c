/*
 * The plugin remembers what it has told the recording of the process's code, and compares each new
 * block with that. If they differ it reports the file that is mapped there, or failing that saves
 * the page. This one rule covers the first mappings, dlopen, generated code and patched code.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/vec.h"
#include "image/elf.h"
#include "record/emulate/plugin/plugin.h"
#include "record/maps.h"

#define GUEST_PAGE 4096

struct told {
	uint64_t start, end;
	struct hwt_cursor code; /* from `start` on */
	struct hwt_elf file;	/* holds the code, unless `copy` does */
	void *copy;
};

static HWT_VEC(struct told) told; /* oldest first */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void take_lock(void)
{
	pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
	pthread_mutex_unlock(&lock);
}

void code_init(void)
{
	pthread_atfork(take_lock, drop_lock, drop_lock);
}

static void told_fini(struct told *range)
{
	hwt_elf_close(&range->file);
	free(range->copy);
}

static const struct told *newest_at(uint64_t address)
{
	for (size_t i = told.count; i--;) {
		if (address >= told.items[i].start && address < told.items[i].end)
			return &told.items[i];
	}
	return NULL;
}

static bool shows(const struct told *range, uint64_t address, size_t size)
{
	struct hwt_cursor code = range->code;

	return hwt_cursor_skip(&code, address - range->start) && hwt_cursor_left(&code) >= size &&
	       memcmp(code.at, guest_memory(address), size) == 0;
}

/* Takes ownership of the range. Without memory to remember it, it is simply told again. */
static void tell(struct told *range, struct hwt_emu_message message, const void *payload)
{
	size_t kept = 0;

	thread_send_others_progress();
	thread_send(message, payload);
	hwt_vec_each(old, &told) {
		if (old->start >= range->start && old->end <= range->end)
			told_fini(old);
		else
			told.items[kept++] = *old;
	}
	told.count = kept;
	if (!hwt_vec_push(&told, *range))
		told_fini(range);
}

/* Fills in `map` if a file is mapped privately at `address`. */
static bool find_host_mapping(uint64_t address, struct hwt_emu_mapping *map)
{
	struct hwt_buffer maps HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_mmap_record host;
	struct hwt_error ignored;

	if (hwt_read_whole("/proc/thread-self/maps", &maps, &ignored) != HWT_OK)
		return false;
	for (struct hwt_cursor text = hwt_cursor_of(&maps);
	     hwt_maps_next(&text, &host, map->path);) {
		map->start = host.start - plugin.guest_base;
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
		uint64_t first = load.p_offset / GUEST_PAGE * GUEST_PAGE;
		uint64_t end =
			(load.p_offset + load.p_filesz + GUEST_PAGE - 1) / GUEST_PAGE * GUEST_PAGE;

		if ((load.p_flags & PF_X) && offset >= first && offset < end) {
			map->start = address - (offset - first);
			map->offset = first;
			map->size = end - first;
			return true;
		}
	}
	return false;
}

/* Reports the ELF file at `address`, if there is one and it has the `size` bytes that are there. */
static bool tell_file(uint64_t address, size_t size)
{
	struct hwt_emu_mapping map = { 0 };
	struct told range = { 0 };
	struct hwt_error ignored;

	if (!find_host_mapping(address, &map) ||
	    hwt_elf_open(&range.file, map.path, &ignored) != HWT_OK)
		return false;
	if (narrow_to_segment(&map, &range.file, address)) {
		range.start = map.start;
		range.end = map.start + map.size;
		range.code = hwt_cursor_over(range.file.bytes, range.file.size);
	}
	if (!range.end || !hwt_cursor_skip(&range.code, map.offset) ||
	    !shows(&range, address, size)) {
		told_fini(&range);
		return false;
	}
	map.build_id = range.file.build_id;

	size_t length = offsetof(struct hwt_emu_mapping, path) + strlen(map.path) + 1;
	tell(&range, (struct hwt_emu_message){ .kind = HWT_EMU_MAPPING, .size = (uint32_t)length },
	     &map);
	return true;
}

static void tell_pages(uint64_t address, size_t size)
{
	struct told range = {
		.start = address / GUEST_PAGE * GUEST_PAGE,
		.end = (address + size + GUEST_PAGE - 1) / GUEST_PAGE * GUEST_PAGE,
	};
	struct hwt_emu_message message = { .kind = HWT_EMU_CODE,
					   .size = (uint32_t)(range.end - range.start),
					   .address = range.start };

	/* Other threads may be writing to the page, so what is sent is what is remembered. */
	range.copy = malloc(message.size);
	if (!range.copy)
		return;
	memcpy(range.copy, guest_memory(range.start), message.size);
	range.code = hwt_cursor_over(range.copy, message.size);
	tell(&range, message, range.copy);
} // NOLINT(clang-analyzer-unix.Malloc): tell() owns the copy

void code_check(uint64_t address, size_t size)
{
	take_lock();

	const struct told *known = newest_at(address);
	if (!known || !shows(known, address, size)) {
		thread_send_arrival(address);
		if ((known && known->copy) || !tell_file(address, size))
			tell_pages(address, size);
	}
	drop_lock();
}

void code_mapped(uint64_t address)
{
	take_lock();
	tell_file(address, 0);
	drop_lock();
}
