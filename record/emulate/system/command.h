/* Parses the user's qemu-system command line, and rewrites it to load our plugin. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "record/options.h"

/* A zeroed one is empty. Strings are borrowed from the command, or owned by `strings`. */
struct hwt_system_command {
	const char *path;
	const char *kernel; /* what -kernel names, or NULL */
	/* The kernel, and every other file that QEMU loads into the guest. */
	HWT_VEC(const char *) programs;
	const char *log_path;		 /* of the user's -D, or NULL */
	const char *log_items;		 /* of the user's -d, or NULL */
	HWT_VEC(const char *) arguments; /* without those two, until it is wrapped */
	HWT_VEC(const char *) environment;
	struct hwt_arena strings;
};

/* Whether the command is any qemu-system-*, in which case its guest is what gets traced. */
bool hwt_is_system_command(const struct hwt_record_options *options);

/* Fails, naming the cause, if its guest cannot be traced. */
enum hwt_status hwt_system_command_init(struct hwt_system_command *command, char *const *words,
					struct hwt_error *err);

/* Completes `arguments` and `environment`, which then end with NULL. The plugin must stay open. */
enum hwt_status hwt_system_command_wrap(struct hwt_system_command *command, int plugin_fd,
					int channel_id, struct hwt_error *err);

void hwt_system_command_fini(struct hwt_system_command *command);
