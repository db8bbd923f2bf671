/* Works out how to run a program under QEMU. The plugin does the same when the program execs. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "metadata/metadata.h"
#include "record/emulate/channel.h"

struct hwt_emu_arch {
	const char *name; /* as uname and QEMU have it */
	unsigned machine;
	enum hwt_protocol protocol;
};

/* NULL if there is no emulated architecture of that protocol. */
const struct hwt_emu_arch *hwt_emu_arch_for(enum hwt_protocol protocol);

/*
 * From PATH: qemu-ARCH if it loads plugins, else the qemu-ARCH-plugins of scripts/build-qemu, else
 * qemu-ARCH or qemu-ARCH-static. NULL if there is none.
 */
const char *hwt_emu_find_qemu(const struct hwt_emu_arch *arch, struct hwt_arena *strings);

/* Whether this QEMU was built with plugin support. A wrapper script is assumed to have it. */
bool hwt_emu_loads_plugins(const char *qemu);

/* A zeroed one is empty. Strings are borrowed from the caller's or owned by `strings`. */
struct hwt_emu_program {
	const struct hwt_emu_arch *arch;
	const char *path;    /* of the ELF file, which for a script is its interpreter */
	const char *sysroot; /* where its loader and libraries are, or NULL if at / */
	const char *log;     /* where QEMU is to log, in place of loading the plugin; or NULL */
	char comm[HWT_EMU_COMM_SIZE];
	HWT_VEC(const char *) arguments;

	/* What to exec, once hwt_emu_program_wrap() has been called. Both end with NULL. */
	HWT_VEC(const char *) qemu_arguments, qemu_environment;
	struct hwt_arena strings;
};

/* Follows "#!" lines as the kernel would. Fails if QEMU could not run the result. */
enum hwt_status hwt_emu_program_init(struct hwt_emu_program *program, const char *path,
				     char *const *arguments, struct hwt_error *err);

enum hwt_status hwt_emu_program_wrap(struct hwt_emu_program *program,
				     const struct hwt_emu_channel *channel, int channel_id,
				     char *const *environment, struct hwt_error *err);

void hwt_emu_program_fini(struct hwt_emu_program *program);
