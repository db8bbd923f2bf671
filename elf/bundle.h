/*
 * A bundle holds the programs and libraries that were packed into an archive or a recording, and
 * finds them by their recorded paths. They stay in one temporary file, so a name in an archive
 * never becomes a path on this machine.
 */
#pragma once

#include "base/buildid.h"
#include "base/file.h"
#include "base/string_map.h"

enum hwt_bundle_role {
	HWT_BUNDLED_CODE,  /* a program, library, kernel, module, jitdump or --image */
	HWT_BUNDLED_DEBUG, /* its separate debug file, or a file that debug information links to */
	HWT_BUNDLED_NAMES, /* all its functions, in the form of a perf map */
	HWT_BUNDLED_SNAPSHOT, /* an Arm snapshot's .ini file or buffer */
	HWT_BUNDLE_ROLES,
};

struct hwt_bundled_file {
	enum hwt_bundle_role role;
	struct hwt_build_id build_id;
	const char *path;
	struct hwt_file part;		     /* borrows the bundle's descriptor */
	const struct hwt_bundled_file *next; /* with the same role and path */
};

struct hwt_bundle {
	struct hwt_file contents;
	struct hwt_string_map by_path[HWT_BUNDLE_ROLES];
	struct hwt_arena arena;
	struct hwt_bundle *next; /* owned; searched after this one */
};

/* The strings must be in the bundle's arena. */
enum hwt_status hwt_bundle_add(struct hwt_bundle *bundle, struct hwt_bundled_file file,
			       struct hwt_error *err);

/* Puts a new bundle in front of `*first`, with one file that was saved in a recording. */
enum hwt_status hwt_bundle_prepend(struct hwt_bundle **first, const char *path,
				   struct hwt_cursor contents, struct hwt_error *err);

/* The `n`th match, from 0, or NULL. `bundle` may be NULL. An unknown `id` matches any. */
const struct hwt_file *hwt_bundle_find_nth(const struct hwt_bundle *bundle,
					   enum hwt_bundle_role role, const char *path,
					   const struct hwt_build_id *id, size_t n);

static inline const struct hwt_file *hwt_bundle_find(const struct hwt_bundle *bundle,
						     enum hwt_bundle_role role, const char *path,
						     const struct hwt_build_id *id)
{
	return hwt_bundle_find_nth(bundle, role, path, id, 0);
}

/* Frees the bundle and those after it. `*handle` may be NULL. */
void hwt_bundle_destroy(struct hwt_bundle **handle);
