#include "record/emulate/known_code.h"

#include <stdlib.h>

#include "elf/elf.h"

/* The code of one message. */
struct report {
	struct hwt_range_value base;
	uint64_t start;
	struct hwt_cursor code; /* from `start` on */
	struct hwt_elf file;	/* holds the code, unless `copy` does */
	uint8_t copy[];
};

static void report_destroy(void *report)
{
	hwt_elf_close(&((struct report *)report)->file);
	free(report);
}

static struct report *report_create(size_t copy_size)
{
	struct report *report = calloc(1, sizeof(*report) + copy_size);

	if (report)
		report->base.destroy = report_destroy;
	return report;
}

static const struct report *report_of(const struct hwt_range *range)
{
	return (const struct report *)range->value;
}

static bool has_bytes(const struct report *report, uint64_t address, struct hwt_cursor seen)
{
	struct hwt_cursor code = report->code;
	size_t size = hwt_cursor_left(&seen);

	return hwt_cursor_skip(&code, address - report->start) && hwt_cursor_left(&code) >= size &&
	       (!size || memcmp(code.at, seen.at, size) == 0);
}

/* Takes ownership of the report. If there is no memory to keep it, it is just sent again. */
static void remember(struct hwt_known_code *known, struct report *report, uint64_t size)
{
	hwt_range_map_put(&known->reported,
			  (struct hwt_range){ report->start, report->start + size, &report->base });
}

/* A mapping may hold more than code, and the host merges it with its neighbours. */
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

/* Opens the file of `map`, and narrows that to the segment which has the code. */
static bool load_segment(struct report *report, struct hwt_emu_mapping *map, uint64_t address,
			 struct hwt_cursor code)
{
	if (!map_file(&report->file, map->path) || !narrow_to_segment(map, &report->file, address))
		return false;
	map->build_id = report->file.build_id;
	report->start = map->start;
	report->code = hwt_cursor_over(report->file.bytes, report->file.size);
	return hwt_cursor_skip(&report->code, map->offset) && has_bytes(report, address, code);
}

bool hwt_known_code_add_file(struct hwt_known_code *known, uint64_t address, struct hwt_cursor code)
{
	struct hwt_emu_mapping map = { 0 };
	bool has_file = hwt_mapped_files_find(&known->files, address, &map) ||
			assume_program(known, address, &map);
	struct report *report = has_file ? report_create(0) : NULL;

	if (!report)
		return false;
	if (!load_segment(report, &map, address, code)) {
		report_destroy(report);
		return false;
	}

	size_t length = offsetof(struct hwt_emu_mapping, path) + strlen(map.path) + 1;
	known->send(known->context,
		    (struct hwt_emu_message){ .kind = HWT_EMU_MAPPING, .size = (uint32_t)length },
		    &map);
	remember(known, report, map.size);
	return true;
}

/* A newer report may cover only the end of the code. */
bool hwt_known_code_matches(const struct hwt_known_code *known, uint64_t address,
			    struct hwt_cursor code)
{
	for (;;) {
		const struct hwt_range *range = hwt_range_map_find(&known->reported, address);

		if (!range || !has_bytes(report_of(range), address, code))
			return false;
		if (range->end - address >= hwt_cursor_left(&code))
			return true;
		hwt_cursor_skip(&code, range->end - address);
		address = range->end;
	}
}

bool hwt_known_code_try_file(struct hwt_known_code *known, uint64_t address, struct hwt_cursor code)
{
	const struct hwt_range *range = hwt_range_map_find(&known->reported, address);

	return (!range || report_of(range)->file.bytes) &&
	       hwt_known_code_add_file(known, address, code);
}

void hwt_known_code_add_bytes(struct hwt_known_code *known, uint64_t address,
			      struct hwt_cursor code)
{
	size_t size = hwt_cursor_left(&code);
	struct report *report = report_create(size);
	struct hwt_emu_message message = { .kind = HWT_EMU_CODE,
					   .size = (uint32_t)size,
					   .address = address };

	if (!report)
		return;

	/* Other threads may be writing to the code, so what is sent is what is remembered. */
	hwt_cursor_read(&code, report->copy, size);
	report->start = address;
	report->code = hwt_cursor_over(report->copy, size);
	known->send(known->context, message, report->copy);
	remember(known, report, size);
}
