/*
 * Reads and writes the feature sections at the end of a perf.data file: the host's description, the
 * command line, event names and build IDs.
 */
#pragma once

#include "perfdata/file.h"

struct hwt_file_build_id {
	const char *path;
	struct hwt_build_id id;
	bool is_kernel;
};

/* Strings are NULL where the file has none. */
struct hwt_features {
	const char *hostname, *os_release, *version, *arch, *cpu_description, *cpuid;
	HWT_VEC(const char *) command_line;
	HWT_VEC(struct hwt_file_build_id) build_ids;
	struct hwt_build_id guest_kernel_id; /* read, but never written */
	uint32_t cpu_count;
	/* Other sections, to be passed on as they are. */
	struct hwt_cursor opaque[HWT_FEATURE_AUXTRACE];
	struct hwt_arena strings; /* owns the strings that were read from a file */
};

/* Also names the events of `perf`, with strings that `features` owns. */
enum hwt_status hwt_features_read(struct hwt_features *features, struct hwt_perf_file *perf,
				  struct hwt_error *err);

/* Parses an entry of the build ID table, or the body of a BUILD_ID record. */
enum hwt_status hwt_features_add_build_id(struct hwt_features *features, uint16_t misc,
					  struct hwt_cursor entry, struct hwt_error *err);

/* Appends a build ID: as a table entry if `type` is 0, or else as a record of that type. */
void hwt_feature_put_build_id(struct hwt_buffer *out, uint32_t type,
			      const struct hwt_file_build_id *file);

/* Appends one section's bytes; nothing if `features` has no value for it. */
void hwt_features_encode(const struct hwt_features *features, enum hwt_feature feature,
			 struct hwt_buffer *out);

/* A string as feature sections store it: its padded length, then its bytes. */
void hwt_feature_put_string(struct hwt_buffer *out, const char *string);

void hwt_features_fini(struct hwt_features *features);
