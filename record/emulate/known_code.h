/*
 * The code of an emulated process as the recording has it so far. QEMU does not report mappings, so
 * each new block is compared with this. If they differ, the file that is mapped there is reported,
 * or failing that the bytes are saved. This one rule covers the first mappings, dlopen, generated
 * code and patched code.
 */
#pragma once

#include "base/vec.h"
#include "elf/elf.h"
#include "record/emulate/channel.h"

struct hwt_known_code_range {
	uint64_t start, end;
	struct hwt_cursor code; /* from `start` on */
	struct hwt_elf file;	/* holds the code, unless `copy` does */
	void *copy;
};

/* Set all but `ranges`. Not thread-safe. */
struct hwt_known_code {
	const char *maps;     /* the path of QEMU's /proc/PID/maps */
	const char *program;  /* tried at its own addresses if that is gone; may be NULL */
	uintptr_t guest_base; /* QEMU's address of the guest's address 0 */
	void (*send)(void *context, struct hwt_emu_message message, const void *payload);
	void *context;
	HWT_VEC(struct hwt_known_code_range) ranges; /* oldest first */
};

bool hwt_known_code_matches(const struct hwt_known_code *known, uint64_t address,
			    struct hwt_cursor code);

/* Reports the ELF file at `address`, if there is one and it has that code there. */
bool hwt_known_code_add_file(struct hwt_known_code *known, uint64_t address,
			     struct hwt_cursor code);

/* Like hwt_known_code_add_file(), unless the code there has differed from its file before. */
bool hwt_known_code_try_file(struct hwt_known_code *known, uint64_t address,
			     struct hwt_cursor code);

void hwt_known_code_add_bytes(struct hwt_known_code *known, uint64_t address,
			      struct hwt_cursor code);
