/*
 * What the writers of compilers' profiles share. Counts are kept by file offset, and each of these
 * formats writes an address from a base of its own.
 */
#pragma once

#include "format/exports.h"

/* How a format writes an address. */
struct hwt_addressing {
	const struct hwt_elf *elf; /* NULL for file offsets */
	uint64_t base, outside;
};

/* `offset` may be HWT_OUTSIDE. */
uint64_t hwt_profile_address(const struct hwt_addressing *how, uint64_t offset);

/* To llvm-profgen, this address is any other file. */
#define HWT_LLVM_OUTSIDE 1

/* The first executable segment, from the start of its 4 KiB page: llvm-profgen's base. */
GElf_Phdr hwt_llvm_text_segment(const struct hwt_elf *elf);

struct hwt_addressing hwt_llvm_addressing(const struct hwt_elf *elf);

/* Appends the length of the list, and then a line for each item, with `dash` between its ends. */
void hwt_profile_put_counts(const struct hwt_count_list *list, const struct hwt_addressing *how,
			    const char *dash, struct hwt_buffer *out);

/* Fails if the opened binary lacks what llvm-context needs. Messages start with "it". */
enum hwt_status hwt_llvm_context_check(const struct hwt_binary *binary, struct hwt_error *err);

/* Whether it was built with -fpseudo-probe-for-profiling. */
bool hwt_has_pseudo_probes(const struct hwt_elf *elf);

/* The form of llvm-context for such a binary. */
hwt_export_writer hwt_export_llvm_samples;

/* The second file of propeller. */
hwt_export_writer hwt_export_symbol_order;

/* Whether AutoFDO 0.19 finds the code at its file offsets, as later versions always do. */
bool hwt_suits_old_autofdo(const struct hwt_elf *elf);
