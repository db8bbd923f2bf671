/*
 * Handles the plugins' messages: tracks the emulated processes and threads, and writes
 * their side-band records.
 */
#pragma once

#include "record/emulate/replay.h"
#include "record/function.h"

struct hwt_emu_process {
	int pid, parent_pid;
	char *lost_exec; /* owned; why its last exec, if that succeeded, could not be followed */
	struct hwt_addresses triggers; /* where the function of --trigger is in it */
	bool is_dead;
};

/* Set `channel` and `replay.switch_every`, zero the rest, and set up `replay.machine`. */
struct hwt_emu_guests {
	struct hwt_emu_channel *channel; /* borrowed */
	struct hwt_emu_replay replay;
	HWT_VEC(struct hwt_emu_process) processes;
	bool has_found_trigger;
};

void hwt_guests_handle(struct hwt_emu_guests *guests, const struct hwt_emu_message *message,
		       struct hwt_buffer *payload);

/*
 * A killed process sends no message. So first find the processes that have gone, then handle all
 * the messages queued so far, and only then reap them.
 */
void hwt_guests_find_dead(struct hwt_emu_guests *guests);
void hwt_guests_reap_dead(struct hwt_emu_guests *guests);

/* Ends the trace of whatever is still running. */
void hwt_guests_abandon(struct hwt_emu_guests *guests);

void hwt_guests_fini(struct hwt_emu_guests *guests);
