/*
 * Tells GDB which files the process had, and serves them. It can open only the recording's own
 * programs, libraries and debug files, and only to read. They come from wherever hwtrace found
 * them, such as an archive, so a name from GDB never becomes a path on this machine.
 */
#pragma once

#include "replay/arch.h"
#include "replay/modules.h"

/* Where a file's bytes are. */
struct hwt_served_file {
	const struct hwt_file *file; /* NULL if they are in memory */
	struct hwt_cursor bytes;
	bool is_open;
};

struct hwt_files {
	const struct hwt_arch *arch;
	const struct hwt_modules *modules; /* borrowed */
	struct hwt_buffer fallback;	   /* see replay/fallback.h */
	HWT_VEC(struct hwt_served_file) descriptors;
};

enum hwt_status hwt_files_init(struct hwt_files *files, const struct hwt_arch *arch,
			       const struct hwt_modules *modules, struct hwt_error *err);
void hwt_files_fini(struct hwt_files *files);

/* The documents that GDB asks for. */
void hwt_files_put_program_name(const struct hwt_files *files, struct hwt_buffer *out);
void hwt_files_put_libraries(const struct hwt_files *files, struct hwt_buffer *out);
void hwt_files_put_auxv(const struct hwt_files *files, struct hwt_buffer *out);

/* Answers what follows "vFile:". */
enum hwt_status hwt_files_serve(struct hwt_files *files, struct hwt_cursor request,
				struct hwt_buffer *reply, struct hwt_error *err);
