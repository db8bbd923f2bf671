/*
 * An open perf.data file: where its records and features are, its events, and which event a record
 * belongs to. perfdata/reader.h opens one.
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

	char *main_path; /* owned; if the perf.data is a folder, the path of its file "data" */
	HWT_VEC(struct hwt_file) parts; /* owned; "data.0" and so on, from the recorder's threads */
	struct hwt_arena part_paths;
	bool is_big_endian; /* the features are; records have been converted */
	bool is_simpleperf;
	bool is_unfinished; /* its recorder never completed the header */
	bool is_cut_short;  /* its last record may be incomplete, and its features absent */
};

void hwt_perf_close(struct hwt_perf_file *perf);

enum hwt_status hwt_perf_add_id(struct hwt_perf_file *perf, size_t event, uint64_t id,
				struct hwt_error *err);

/* NULL if no event has that id. */
const struct hwt_perf_event *hwt_perf_find_event(const struct hwt_perf_file *perf, uint64_t id);

/* The event that made a kernel record, given the bytes after its header. NULL if there is none. */
const struct hwt_perf_event *hwt_perf_event_of(const struct hwt_perf_file *perf, uint32_t type,
					       struct hwt_cursor body);
