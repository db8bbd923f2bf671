/*
 * The code of an emulated process as the recording has it so far. QEMU does not report mappings, so
 * each new block is compared with this. If they differ, the file that is mapped there is reported,
 * or failing that the bytes are saved. This one rule covers the first mappings, dlopen, generated
 * code and patched code.
 */
#pragma once

#include "base/cursor.h"
#include "record/emulate/mapped_files.h"

/* Set all but `reported`. Not thread-safe. */
struct hwt_known_code {
	struct hwt_mapped_files files;
	const char *program; /* tried at its own addresses if QEMU is gone; may be NULL */
	void (*send)(void *context, struct hwt_emu_message message, const void *payload);
	void *context;
	struct hwt_range_map reported;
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
