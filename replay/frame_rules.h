/*
 * Where GDB will look for a frame's caller: one row of the program's unwind tables, which libdw
 * reads, reduced to forms that can be solved backwards. Code without such tables gets plain rules
 * of our own, which GDB learns from replay/fallback.h.
 */
#pragma once

#include "replay/arch.h"
#include "replay/modules.h"

/* Stands for the canonical frame address, the caller's stack pointer, in place of a register. */
#define HWT_CFA HWT_MOST_DWARF_REGISTERS

/* A value: `base` plus `offset`, or else the word at that address plus `addend`. */
struct hwt_rule {
	enum {
		HWT_RULE_SAME, /* a register that the frame has not changed */
		HWT_RULE_VALUE,
		HWT_RULE_SAVED,
		HWT_RULE_UNSOLVABLE,
	} kind;
	unsigned base;
	int32_t offset, addend;
};

struct hwt_frame_rules {
	struct hwt_rule cfa, registers[HWT_MOST_DWARF_REGISTERS];
	unsigned return_column;
	bool is_signal_frame; /* its caller was interrupted, and had made no call */
};

/* For code with no table: a function that has saved only its return address. */
struct hwt_frame_rules hwt_plain_frame_rules(const struct hwt_arch *arch);

/* For a signal frame that has all registers in order, from this offset on. */
struct hwt_frame_rules hwt_signal_frame_rules(const struct hwt_arch *arch, unsigned offset);

/* For Arm code that has not touched the stack or the link register. */
struct hwt_frame_rules hwt_leaf_frame_rules(const struct hwt_arch *arch);

/* The open tables of all files. A zeroed one is ready. */
struct hwt_unwind_tables {
	struct hwt_map by_image;
	struct hwt_arena arena;
};

void hwt_unwind_tables_fini(struct hwt_unwind_tables *all);

/* Leaves `rules` alone if no table of the module covers `address`. The frame is at `pc`. */
enum hwt_status hwt_unwind_tables_find(struct hwt_unwind_tables *all, const struct hwt_arch *arch,
				       const struct hwt_module *module, uint64_t address,
				       uint64_t pc, struct hwt_frame_rules *rules,
				       struct hwt_error *err);
