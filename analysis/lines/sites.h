/*
 * A site is a line of the source within a function. This finds the sites of code, and numbers them,
 * their functions and their files in the order in which they are first seen. One thread uses it.
 */
#pragma once

#include "base/string_map.h"
#include "flow/stacks/scope_cache.h"

struct hwt_site_file {
	const char *path;
	uint32_t number;
};

struct hwt_site_function {
	const struct hwt_function *function;
	const struct hwt_site_file *file; /* of its declaration; NULL if that is not known */
	unsigned line;
	uint32_t number;
};

struct hwt_site {
	const struct hwt_site_function *owner;
	const struct hwt_site
		*inlined_at;		  /* NULL unless it is in an inlined copy of its function */
	const struct hwt_site_file *file; /* NULL, and the line 0, if they are not known */
	unsigned line;
	uint32_t number;
};

/* Set `has_inline`, and zero the rest. All that it returns lives as long as it does. */
struct hwt_sites {
	bool has_inline; /* the functions are the source's, and not the symbols */

	/* By number. */
	HWT_VEC(const struct hwt_site *) list;
	HWT_VEC(const struct hwt_site_function *) functions;
	uint32_t file_count;

	struct hwt_map by_line, by_function, by_scope;
	struct hwt_string_map files;
	struct hwt_cached_site *cache;
	struct hwt_arena arena;
};

void hwt_sites_fini(struct hwt_sites *sites);

/* Each of these gives NULL if memory ran out. */

const struct hwt_site *hwt_site_at(struct hwt_sites *sites, const struct hwt_location *location);

/* Removes the start of `run` that has one site, and says how many instructions that was. */
const struct hwt_site *hwt_sites_split(struct hwt_sites *sites, struct hwt_run *run,
				       uint64_t *instructions);

/* A site without a line. `inlined` is the copy of the function, or NULL if it is not inlined. */
const struct hwt_site *hwt_site_somewhere_in(struct hwt_sites *sites,
					     const struct hwt_function *function,
					     const struct hwt_scope *inlined);

/*
 * Where the function of `otherwise` is while `site` runs: there, at the call that it is inlined at,
 * or on the same line if that is in the function's cold part. Failing those, `otherwise`.
 */
const struct hwt_site *hwt_site_seen_from(struct hwt_sites *sites, const struct hwt_site *site,
					  const struct hwt_site *otherwise);

/* Gives namesakes among the functions their labels (symbols/naming.h). No worker may be running. */
enum hwt_status hwt_sites_label(const struct hwt_sites *sites, struct hwt_error *err);
