/*
 * For a QEMU that loads no plugin. A process of our own reads its execution log from a pipe, and
 * plays the plugin's part. Should the recorder die, that one still lets the program run on.
 */
#pragma once

#include "record/emulate/program.h"

/* A zeroed one is not in use. */
struct hwt_emu_log {
	char path[48]; /* for QEMU to open */
	int pipe, reader;
};

enum hwt_status hwt_emu_log_open(struct hwt_emu_log *log, struct hwt_error *err);

/* `pid` must have become QEMU. */
enum hwt_status hwt_emu_log_follow(struct hwt_emu_log *log, struct hwt_emu_channel *channel,
				   const struct hwt_emu_program *program, int pid,
				   struct hwt_error *err);

/* Whether there are messages still to come of it. */
bool hwt_emu_log_is_being_read(const struct hwt_emu_log *log,
			       const struct hwt_emu_channel *channel);

void hwt_emu_log_close(struct hwt_emu_log *log);
