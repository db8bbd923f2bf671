/*
 * Fetches files by build ID from the servers that DEBUGINFOD_URLS names. Without it, it does
 * nothing.
 */
#pragma once

#include "base/buildid.h"
#include "base/notes.h"

enum hwt_debuginfod_file {
	HWT_DEBUGINFOD_DEBUG,
	HWT_DEBUGINFOD_CODE,
};

/* A zeroed one is ready. Not thread-safe. */
struct hwt_debuginfod {
	void *library;
	struct debuginfod_client *client;
	bool has_failed; /* so it asks no more, and waits for a dead server only once */
};

/* The file's path in libdebuginfod's cache, which the caller frees; or NULL. Failures are noted. */
char *hwt_debuginfod_fetch(struct hwt_debuginfod *debuginfod, enum hwt_debuginfod_file kind,
			   const struct hwt_build_id *id, struct hwt_notes *notes);
void hwt_debuginfod_fini(struct hwt_debuginfod *debuginfod);
