/* The user registers that a sample can carry, numbered as in an attr's sample_regs_user. */
#pragma once

#include "base/buffer.h"

#define HWT_MOST_REGISTERS 64

struct hwt_register {
	const char *name; /* as perf spells it; NULL if the kernel does not sample this number */
	int dwarf;	  /* HWT_NONE if unwinding has no use for it */
};

struct hwt_register_set {
	const char *arch; /* as uname has it */
	const struct hwt_register *registers;
	unsigned count, ip, sp;
};

/* NULL for an architecture that we do not know. `arch` may be NULL. */
const struct hwt_register_set *hwt_registers_of(const char *arch);

uint64_t hwt_registers_all(const struct hwt_register_set *set);

/* Parses a comma-separated list of names, in any letter case, into a mask. */
enum hwt_status hwt_registers_parse(const struct hwt_register_set *set, const char *list,
				    uint64_t *mask, struct hwt_error *err);

/* Appends the names, with spaces between them. */
void hwt_registers_print(const struct hwt_register_set *set, uint64_t mask, struct hwt_buffer *out);
