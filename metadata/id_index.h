/* perf's ID_INDEX records, which map the id of each open event to its ring, CPU and thread. */
#pragma once

#include "perfdata/writer.h"

struct hwt_id_entry {
	uint64_t id;
	int idx, cpu, tid;
};

struct hwt_id_index {
	HWT_VEC(struct hwt_id_entry) entries; /* sorted by id */
};

/* Adds the entries of one ID_INDEX record. Sort them after the last. */
enum hwt_status hwt_id_index_parse(struct hwt_id_index *index, struct hwt_cursor body,
				   struct hwt_error *err);
void hwt_id_index_sort(struct hwt_id_index *index);

/* Writes as many records as the entries need. */
enum hwt_status hwt_id_index_write(const struct hwt_id_index *index, struct hwt_perf_writer *writer,
				   struct hwt_error *err);

const struct hwt_id_entry *hwt_id_index_find(const struct hwt_id_index *index, uint64_t id);
void hwt_id_index_fini(struct hwt_id_index *index);
