/*
 * Saves the code that a qemu-system guest runs. One address holds different code over time and in
 * different processes, so each page has versions. A version is just the blocks that ran from it.
 *
 * Each time a version is installed in place of another, a new generation begins. In a generation,
 * the visible version of a page is the last one installed by then, or else the first. A CPU's trace
 * names the generation to decode with, and goes back to an old one to run old code, so a switch
 * between processes adds nothing to the side-band.
 */
#pragma once

#include "base/map.h"
#include "perfdata/writer.h"
#include "record/emulate/system/events.h"

#define HWT_SYSTEM_NOT_LINUX UINT64_MAX

/* One of QEMU's translation blocks, at one of the addresses where it runs. */
struct hwt_system_block {
	uint64_t start;
	/* One that holds it, or else a dummy that is never visible. */
	struct hwt_system_version *version;
	struct hwt_insn last;
	uint16_t size;
	bool is_trigger;
	uint64_t linux_offset; /* in the kernel's Image, or HWT_SYSTEM_NOT_LINUX */
	const struct hwt_system_translation *translation;
};

struct hwt_system_version {
	uint32_t from, span; /* the generations in which it is visible, since its last install */
	uint32_t number;
	struct hwt_system_page *page;
	struct hwt_system_version *older; /* of the same page and memory, by last use */
	HWT_VEC(const struct hwt_system_block *) blocks;
	size_t saved_count;
};

struct hwt_system_linux {
	uint64_t host, size; /* of its Image, in QEMU's memory */
	uint64_t bases[2];   /* the addresses of its start: physical, and then virtual */
	unsigned base_count;
};

/* A zeroed one is empty. If memory runs out, `is_out_of_memory` stays set. */
struct hwt_guest_code {
	HWT_VEC(struct hwt_system_block *) recent; /* by translation: where it ran last */
	struct hwt_map blocks, pages, versions;
	HWT_VEC(struct hwt_system_version *) all_versions, unsaved_versions;
	HWT_VEC(struct hwt_system_install) unsaved_installs;
	size_t install_count;
	uint32_t generation; /* the newest */
	struct hwt_system_linux kernel;
	struct hwt_arena arena;
	bool is_out_of_memory;
};

void hwt_guest_code_fini(struct hwt_guest_code *code);

void hwt_guest_code_define(struct hwt_guest_code *code, uint32_t number,
			   const struct hwt_buffer *translation);

/* The block for a translation at `address`, if that is where it ran last. */
HWT_INLINE struct hwt_system_block *hwt_guest_code_cached(const struct hwt_guest_code *code,
							  uint32_t number, uint64_t address)
{
	struct hwt_system_block *block =
		number < code->recent.count ? code->recent.items[number] : NULL;

	return block && block->start == address ? block : NULL;
}

/*
 * The block for a translation at any address. NULL if the translation is unknown, or
 * cannot lie there.
 */
struct hwt_system_block *hwt_guest_code_find(struct hwt_guest_code *code, uint32_t number,
					     uint64_t address);

HWT_INLINE bool hwt_system_is_visible(const struct hwt_system_block *block, uint32_t generation)
{
	return generation - block->version->from < block->version->span;
}

/*
 * Returns a generation in which all these blocks are visible: `current`, if possible. Those of one
 * page must be neighbours in the list, and agree with each other.
 */
uint32_t hwt_guest_code_make_visible(struct hwt_guest_code *code,
				     struct hwt_system_block *const *blocks, size_t count,
				     uint32_t current);

/* Writes what is new since the last time. */
enum hwt_status hwt_guest_code_save(struct hwt_guest_code *code, struct hwt_perf_writer *writer,
				    struct hwt_error *err);

static inline uint64_t hwt_system_page_of(uint64_t address)
{
	return address - address % HWT_EMU_PAGE;
}
