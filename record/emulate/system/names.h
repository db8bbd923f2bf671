/*
 * The symbols of a qemu-system guest: saves its ELF files and kallsyms in the recording, and finds
 * the trigger function among them.
 */
#pragma once

#include "elf/elf.h"
#include "record/emulate/system/code.h"
#include "record/emulate/system/command.h"
#include "record/function.h"
#include "record/recorder.h"

struct hwt_system_file {
	const char *path;
	struct hwt_elf elf;
	uint64_t shift; /* from where it was linked */
};

/* A zeroed one is empty. */
struct hwt_system_names {
	HWT_VEC(struct hwt_system_file) files;
	struct hwt_buffer kallsyms; /* as /proc/kallsyms has them */
	bool has_own_kallsyms;	    /* from the Image, and so by offset in it */
	uint64_t text;		    /* where the Image starts, by those symbols */
	bool has_saved_linux;
	struct hwt_addresses triggers, linux_triggers; /* the latter by offset in the Image */
	struct hwt_arena strings;
};

/* Fails if a file that the user gave to hwtrace cannot be read, or --trigger is in none. */
enum hwt_status hwt_system_names_init(struct hwt_system_names *names,
				      const struct hwt_system_command *command,
				      const struct hwt_record_options *options,
				      struct hwt_error *err);
void hwt_system_names_fini(struct hwt_system_names *names);

enum hwt_status hwt_system_names_save(struct hwt_system_names *names, struct hwt_recorder *recorder,
				      struct hwt_error *err);

/* Once it is known that the kernel's Image starts at `base`. */
enum hwt_status hwt_system_names_save_linux(struct hwt_system_names *names, uint64_t base,
					    struct hwt_recorder *recorder, struct hwt_error *err);

bool hwt_system_is_trigger(const struct hwt_system_names *names,
			   const struct hwt_system_block *block);
