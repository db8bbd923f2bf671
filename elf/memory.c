#include "elf/memory.h"

enum hwt_status hwt_memory_add(struct hwt_memory *memory, uint64_t start, struct hwt_cursor code,
			       struct hwt_error *err)
{
	struct hwt_memory_region region = { start, code };
	size_t index = hwt_vec_rank(&memory->regions, start, start);

	if (hwt_cursor_left(&code) && !hwt_vec_insert(&memory->regions, index, region))
		return hwt_no_memory(err);
	return HWT_OK;
}

enum hwt_status hwt_memory_adopt(struct hwt_memory *memory, uint64_t start, struct hwt_buffer *code,
				 struct hwt_error *err)
{
	struct hwt_cursor bytes = hwt_cursor_of(code);

	HWT_TRY(hwt_buffer_check(code, err));
	HWT_TRY(hwt_vec_add(&memory->owned, *code, err));
	*code = (struct hwt_buffer){ 0 };
	return hwt_memory_add(memory, start, bytes, err);
}

enum hwt_status hwt_memory_remove(struct hwt_memory *memory, uint64_t address, size_t size,
				  struct hwt_error *err)
{
	struct hwt_cursor after = hwt_memory_at(memory, address);

	if (!hwt_cursor_left(&after))
		return HWT_OK;
	memory->regions.items[hwt_vec_rank(&memory->regions, start, address) - 1].code.end =
		after.at;
	hwt_cursor_skip(&after, hwt_min(size, hwt_cursor_left(&after)));
	return hwt_memory_add(memory, address + size, after, err);
}

void hwt_memory_fini(struct hwt_memory *memory)
{
	hwt_vec_each(buffer, &memory->owned)
		hwt_buffer_fini(buffer);
	hwt_vec_fini(&memory->owned);
	hwt_vec_fini(&memory->regions);
}

struct hwt_cursor hwt_memory_at(const struct hwt_memory *memory, uint64_t address)
{
	size_t rank = hwt_vec_rank(&memory->regions, start, address);

	if (!rank)
		return hwt_cursor_over(NULL, 0);

	struct hwt_memory_region region = memory->regions.items[rank - 1];
	hwt_cursor_skip(&region.code,
			hwt_min(address - region.start, hwt_cursor_left(&region.code)));
	return region.code;
}

bool hwt_memory_has_any(const struct hwt_memory *memory, uint64_t start, uint64_t end)
{
	size_t rank = hwt_vec_rank(&memory->regions, start, end - 1);
	const struct hwt_memory_region *last = rank ? &memory->regions.items[rank - 1] : NULL;

	return last && last->start + hwt_cursor_left(&last->code) > start;
}
