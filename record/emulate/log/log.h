/*
 * Traces a program under a QEMU that cannot load plugins. A helper process reads QEMU's execution
 * log from a pipe, and sends the messages that the plugin would. If the recorder dies, the helper
 * keeps emptying the pipe so that the program can go on.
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

/* Whether the helper may still send messages. */
bool hwt_emu_log_is_being_read(const struct hwt_emu_log *log,
			       const struct hwt_emu_channel *channel);

void hwt_emu_log_close(struct hwt_emu_log *log);
