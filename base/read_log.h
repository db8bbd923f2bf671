/*
 * Remembers which files were opened for reading, so that no output replaces one of them. Files
 * are known by device and inode, so a link or another spelling of the path hides nothing.
 *
 * Files are opened deep in many layers and on many threads, so base/file.c reports each to every
 * log that is running in the process. Without a log, nothing is kept.
 */
#pragma once

#include <sys/stat.h>

#include "base/map.h"

/* A zeroed one is stopped and empty. It must not be moved while it runs. */
struct hwt_read_log {
	struct hwt_map files;
	bool is_incomplete; /* memory ran out */
	struct hwt_read_log *next;
};

void hwt_read_log_start(struct hwt_read_log *log);
void hwt_read_log_fini(struct hwt_read_log *log);

/* Whether `path` is one of the files. An incomplete log takes any file that exists for one. */
bool hwt_read_log_has(const struct hwt_read_log *log, const char *path);

void hwt_log_read(const struct stat *file);

/* For a file that a library opens by itself, or that belongs to an input but was not needed. */
void hwt_log_read_of(const char *path);

/* While it is paused, this thread's reads are not logged. For a search that tries every file. */
void hwt_read_log_pause(bool is_paused);
