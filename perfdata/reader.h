/*
 * Opens a perf.data in any of its forms, and reads its header and events.
 *
 * Decoding needs to read anywhere in the file. So a pipe, a compressed or big-endian file, and one
 * in several parts are first copied to a temporary file of plain little-endian records.
 */
#pragma once

#include "base/file.h"
#include "base/map.h"
#include "perfdata/record.h"

struct hwt_perf_file {
	struct hwt_file file;
	struct hwt_section data;
	HWT_VEC(struct hwt_perf_event) events;
	struct hwt_map event_by_id;
	struct hwt_section features[HWT_FEATURE_BITS]; /* size 0 if absent */

	char *main_path;    /* owned; in the folder form, the path of its file "data" */
	bool is_big_endian; /* which still goes for the features */
	bool is_simpleperf;
	bool is_unfinished; /* its recorder never completed the header */
	bool is_cut_short;  /* its last record may be incomplete, and its features absent */
};

/* For the folder form: changes `*path` to that of the file to open. */
enum hwt_status hwt_perf_enter_folder(struct hwt_perf_file *perf, const char **path,
				      struct hwt_error *err);

/* `perf->file` and `in` are as hwt_reader_open() left them. Close `perf` even after a failure. */
enum hwt_status hwt_perf_open(struct hwt_perf_file *perf, struct hwt_reader *in,
			      struct hwt_error *err);
void hwt_perf_close(struct hwt_perf_file *perf);

/* Adds an event from its attr and its ids as the file has them. It moves the other events. */
enum hwt_status hwt_perf_add_event(struct hwt_perf_file *perf, struct hwt_cursor attr,
				   struct hwt_cursor ids, struct hwt_error *err);
enum hwt_status hwt_perf_add_id(struct hwt_perf_file *perf, size_t event, uint64_t id,
				struct hwt_error *err);

/* NULL if no event has that id. */
const struct hwt_perf_event *hwt_perf_find_event(const struct hwt_perf_file *perf, uint64_t id);

/* The event that made a kernel record, given the bytes after its header. NULL if there is none. */
const struct hwt_perf_event *hwt_perf_event_of(const struct hwt_perf_file *perf, uint32_t type,
					       struct hwt_cursor body);
