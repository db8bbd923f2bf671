/*
 * LLVM's basic-block address map, which `clang -fbasic-block-address-map` puts into a binary. It
 * says where each block of each function is, under the ID by which the compiler knows it.
 */
#pragma once

#include "base/vec.h"
#include "elf/elf.h"

struct hwt_mapped_block {
	uint64_t address; /* as linked */
	uint32_t size;	  /* may be 0 */
	uint32_t id;
	bool can_fall_through, has_indirect_branch;
};

/* One function's blocks, in the compiler's order. The first is its entry. */
struct hwt_mapped_blocks {
	struct hwt_mapped_block *items;
	size_t count, capacity;
};

/* Whether the section is such a map, of any version. */
bool hwt_is_bb_addr_map(const GElf_Shdr *section);

/* Fails for a map whose bytes hwt_bb_addr_map_next() cannot take. */
enum hwt_status hwt_bb_addr_map_check(const GElf_Shdr *section, struct hwt_error *err);

/* Reads the next function of the map in place of `blocks`. Messages start with "its". */
enum hwt_status hwt_bb_addr_map_next(struct hwt_cursor *map, size_t address_size,
				     struct hwt_mapped_blocks *blocks, struct hwt_error *err);
