/* What GDB and DWARF call each architecture's registers. To add one, add a row in arch.c. */
#pragma once

#include "base/buffer.h"
#include "decoders/insn.h"

/* Registers are known by their DWARF numbers, which are below this. */
#define HWT_MOST_DWARF_REGISTERS 33

/* The values that are known. A zeroed one has none. */
struct hwt_registers {
	uint64_t known; /* a bit for each */
	uint64_t values[HWT_MOST_DWARF_REGISTERS];
};

static inline bool hwt_register_is_known(const struct hwt_registers *registers, unsigned number)
{
	return registers->known & HWT_BIT(number);
}

static inline void hwt_register_set(struct hwt_registers *registers, unsigned number,
				    uint64_t value)
{
	registers->known |= HWT_BIT(number);
	registers->values[number] = value;
}

struct hwt_arch {
	const char *name; /* GDB's */
	unsigned machine; /* EM_ */
	unsigned word_size;
	unsigned sp, pc; /* the program counter is the last register */
	unsigned ra;	 /* the link register, or else `pc` */

	const char *gdb_order; /* the DWARF numbers of GDB's first registers; NULL if the same */

	/* 32-bit Arm's registers must be described to GDB, and end with a status register. */
	const char *feature, *status_register;
	bool is_always_thumb;

	/*
	 * GDB knows Arm Linux's sigreturn trampolines by their code, and looks for the registers at
	 * these offsets from the stack pointer. 0 where there is no such place.
	 */
	unsigned sigcontext_offsets[2];
};

const struct hwt_arch *hwt_arch_of(enum hwt_mode mode);

/* The target description, in XML. */
void hwt_arch_describe(const struct hwt_arch *arch, struct hwt_buffer *out);

/* The reply to GDB's request for all registers. `mode` is that of the current instruction. */
void hwt_arch_put_registers(const struct hwt_arch *arch, const struct hwt_registers *registers,
			    enum hwt_mode mode, struct hwt_buffer *out);
