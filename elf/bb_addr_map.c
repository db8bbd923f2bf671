#include "elf/bb_addr_map.h"

#include "base/leb128.h"

#define SECTION_TYPE 0x6fff4c0a
#define SECTION_TYPE_WITHOUT_VERSION 0x6fff4c08 /* up to LLVM 14 */
#define KNOWN_VERSION 2

enum feature {
	HAS_ENTRY_COUNT = 1 << 0,
	HAS_FREQUENCIES = 1 << 1,
	HAS_PROBABILITIES = 1 << 2,
	HAS_SEVERAL_RANGES = 1 << 3,
	KNOWN_FEATURES = (1 << 4) - 1,
};

enum block_flag {
	CAN_FALL_THROUGH = 1 << 3,
	HAS_INDIRECT_BRANCH = 1 << 4,
};

bool hwt_is_bb_addr_map(const GElf_Shdr *section)
{
	return section->sh_type == SECTION_TYPE || section->sh_type == SECTION_TYPE_WITHOUT_VERSION;
}

static enum hwt_status refuse_version(unsigned version, struct hwt_error *err)
{
	return hwt_fail(err, HWT_ERR_UNSUPPORTED,
			"its basic-block address map has version %u; only version %u is known, "
			"which clang 19 writes",
			version, KNOWN_VERSION);
}

enum hwt_status hwt_bb_addr_map_check(const GElf_Shdr *section, struct hwt_error *err)
{
	if (section->sh_type == SECTION_TYPE_WITHOUT_VERSION)
		return refuse_version(0, err);
	if (section->sh_flags & SHF_COMPRESSED)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"its basic-block address map is compressed");
	return HWT_OK;
}

static uint32_t read_u32(struct hwt_cursor *map)
{
	uint64_t value = hwt_cursor_uleb128(map);

	map->overrun |= value > UINT32_MAX;
	return (uint32_t)value;
}

/* Each block's offset counts from the end of the one before. */
static enum hwt_status read_range(struct hwt_cursor *map, size_t address_size,
				  struct hwt_mapped_blocks *blocks, struct hwt_error *err)
{
	uint64_t end = hwt_cursor_uint(map, address_size);

	for (uint32_t left = read_u32(map); left && !map->overrun; left--) {
		struct hwt_mapped_block block = { .id = read_u32(map) };

		block.address = end + read_u32(map);
		block.size = read_u32(map);

		uint32_t flags = read_u32(map);
		block.can_fall_through = flags & CAN_FALL_THROUGH;
		block.has_indirect_branch = flags & HAS_INDIRECT_BRANCH;
		end = block.address + block.size;
		HWT_TRY(hwt_vec_add(blocks, block, err));
	}
	return HWT_OK;
}

/* The compiler may add what it believed of each block's weight. The trace knows better. */
static void skip_estimates(struct hwt_cursor *map, unsigned features, size_t blocks)
{
	if (features & HAS_ENTRY_COUNT)
		hwt_cursor_uleb128(map);
	while (blocks--) {
		if (features & HAS_FREQUENCIES)
			hwt_cursor_uleb128(map);

		uint64_t successors = features & HAS_PROBABILITIES ? read_u32(map) : 0;
		for (uint64_t left = 2 * successors; left && !map->overrun; left--)
			read_u32(map);
	}
}

enum hwt_status hwt_bb_addr_map_next(struct hwt_cursor *map, size_t address_size,
				     struct hwt_mapped_blocks *blocks, struct hwt_error *err)
{
	unsigned version = hwt_cursor_u8(map), features = hwt_cursor_u8(map);

	if (version != KNOWN_VERSION)
		return refuse_version(version, err);
	if (features & ~(unsigned)KNOWN_FEATURES)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"its basic-block address map has unknown features (%#x)",
				features & ~(unsigned)KNOWN_FEATURES);
	blocks->count = 0;
	for (uint32_t left = features & HAS_SEVERAL_RANGES ? read_u32(map) : 1;
	     left && !map->overrun; left--)
		HWT_TRY(read_range(map, address_size, blocks, err));
	skip_estimates(map, features, blocks->count);
	if (map->overrun || !blocks->count)
		return hwt_fail(err, HWT_ERR_CORRUPT, "its basic-block address map is damaged");
	return HWT_OK;
}
