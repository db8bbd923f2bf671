/*
 * Finds the programs, libraries and debug files that a recording names, and checks that they are
 * the builds that ran. docs/inputs.md gives the order of the search.
 */
#pragma once

#include <limits.h>

#include "base/arena.h"
#include "base/vec.h"
#include "elf/bundle.h"
#include "elf/debuginfod.h"
#include "elf/fingerprint.h"

#define HWT_DEBUG_ROOT "/usr/lib/debug"

/* Strings are borrowed, and may be NULL. */
struct hwt_search_options {
	const char *symfs;	 /* a copy of the traced machine's files */
	const char *buildid_dir; /* perf's build-ID cache */
	const char *vmlinux, *kallsyms;
	const char *guest_vmlinux, *guest_kallsyms; /* of virtual machines on the traced host */
	const char *binary;			    /* tried before all else */
	const char *beside;			    /* the recording's folder */
	const struct hwt_bundle *bundle;

	/*
	 * The input is an archive. Files on this machine are then used only if they have a recorded
	 * build ID, or if an option above leads to them.
	 */
	bool is_archive;

	/*
	 * Counts name a kernel's file as they do any binary, so the vmlinux files are tried for
	 * all.
	 */
	bool is_for_counts;
};

struct hwt_indexed_file {
	const char *path;
	struct hwt_build_id build_id;
	bool has_code, has_symbols;
};

/* Not thread-safe. */
struct hwt_search {
	struct hwt_search_options options;
	unsigned machines[2];	 /* the EM_ values that the traced CPU can run; 0 admits any */
	uint64_t recorded_at;	 /* in ns of real time; 0 unless it was recorded on this machine */
	bool has_same_kernel;	 /* this machine has not been restarted since then */
	struct hwt_notes *notes; /* borrowed */
	struct hwt_debuginfod debuginfod;
	bool indexed;
	HWT_VEC(struct hwt_indexed_file) index; /* the ELF files under symfs */
	struct hwt_arena paths;
	struct hwt_read_failure read_failure; /* among the files that it has found */
};

/*
 * The result of a search. If `elf` is closed but `path` is set, the other members describe the
 * first file that was rejected.
 */
struct hwt_found_file {
	struct hwt_elf elf;
	char *path; /* owned; NULL if there was no candidate */
	struct hwt_build_id build_id;
	bool wrong_machine, wrong_fingerprint;
};

static inline bool hwt_search_admits_machine(const struct hwt_search *search, unsigned machine)
{
	return !search->machines[0] || machine == search->machines[0] ||
	       machine == search->machines[1];
}

/* False if the bundle has no such file. The functions below look there too. */
bool hwt_search_find_bundled(const struct hwt_search *search, enum hwt_bundle_role role,
			     const char *path, const struct hwt_build_id *id,
			     struct hwt_found_file *found);

/* Accepts only a file with this build ID and fingerprint. Either may be unknown. */
void hwt_search_find(struct hwt_search *search, const char *path, const struct hwt_build_id *id,
		     const struct hwt_fingerprint *fingerprint, struct hwt_found_file *found);

/* The same for the kernel, whose file the recording does not name. `release` may be NULL. */
void hwt_search_find_vmlinux(struct hwt_search *search, const char *release,
			     const struct hwt_build_id *id, struct hwt_found_file *found);

/* Finds the symbols and debug information that were stripped from `code`, recorded at `path`. */
void hwt_search_find_debug(struct hwt_search *search, const char *path,
			   const struct hwt_found_file *code, struct hwt_found_file *found);

/* Asks debuginfod for a debug file that only its build ID identifies. */
void hwt_search_fetch_debug(struct hwt_search *search, const struct hwt_build_id *id,
			    struct hwt_found_file *found);

/* For a file that is not ELF: at `path`, under symfs, or beside the recording. False if nowhere. */
bool hwt_search_find_plain(const struct hwt_search *search, const char *path,
			   char found[static PATH_MAX]);

/* The path of `leaf` in a build's folder of perf's cache. False if it is not there. */
bool hwt_search_find_cached(const struct hwt_search *search, const struct hwt_build_id *id,
			    const char *leaf, char found[static PATH_MAX]);

void hwt_found_file_fini(struct hwt_found_file *found);
void hwt_search_fini(struct hwt_search *search);
