/* The emulated source: runs a command under qemu-user, and records it as hardware would. */
#pragma once

#include "base/idset.h"
#include "base/notes.h"
#include "record/event.h"

/* All is borrowed. Lists of words end with NULL. */
struct hwt_emulate_options {
	char *const *command;
	char *const *command_line; /* hwtrace's own, for the file's header */
	const char *output;
	const char *plugin;
	const struct hwt_event_spec *event; /* NULL for the default */
	const struct hwt_idset *cpus;
	bool per_thread;
	uint64_t switch_every;	   /* instructions; 0 for no forced switches */
	const char *answer_folder; /* NULL unless known answers are wanted */
};

struct hwt_emulate_result {
	int wait_status; /* the command's */
	const char *protocol;
	uint64_t trace_bytes;
};

enum hwt_status hwt_emulate(const struct hwt_emulate_options *options,
			    struct hwt_emulate_result *result, struct hwt_notes *notes,
			    struct hwt_error *err);
