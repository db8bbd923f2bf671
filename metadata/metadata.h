/*
 * All that a recording says about its own trace: the protocol, the trace units' settings, trace IDs
 * and clocks. It is read from perf.data records, and written as them.
 */
#pragma once

#include "metadata/id_index.h"
#include "metadata/pt.h"
#include "metadata/trace_ids.h"

/* The values are those of AUXTRACE_INFO's type field. */
enum hwt_protocol {
	HWT_PROTOCOL_NONE = 0,
	HWT_PROTOCOL_INTEL_PT = 1,
	HWT_PROTOCOL_CS_ETM = 3,
};

/* The name of the protocol's PMU. */
const char *hwt_protocol_name(enum hwt_protocol protocol);

/* A zeroed one is ready. */
struct hwt_metadata {
	enum hwt_protocol protocol;
	struct hwt_pt_metadata pt;
	struct hwt_etm_metadata etm;
	struct hwt_trace_ids trace_ids;
	struct hwt_id_index id_index;
	struct hwt_time_conv conv; /* as recorded, whether or not it applies to the trace */

	size_t spare_units; /* how many more CoreSight units hwt_metadata_write() leaves room for */
	uint64_t info_position; /* where hwt_metadata_write() put AUXTRACE_INFO */

	/* Set by hwt_metadata_complete(): */
	const struct hwt_perf_event *trace_event; /* borrowed */
	struct hwt_timebase timebase;
	bool user_only;
	bool has_chosen_clock; /* records are timed as with `perf record -k mono` */
};

static inline bool hwt_metadata_shows_flow(const struct hwt_metadata *metadata)
{
	return metadata->protocol != HWT_PROTOCOL_INTEL_PT || hwt_pt_shows_flow(&metadata->pt);
}

/* Call this for every record. It ignores those that hold no metadata. */
enum hwt_status hwt_metadata_add_record(struct hwt_metadata *metadata,
					const struct hwt_record *record, struct hwt_error *err);

/* Call this after the last record. It adds what the trace event's attr says. */
enum hwt_status hwt_metadata_complete(struct hwt_metadata *metadata,
				      const struct hwt_perf_file *perf, struct hwt_error *err);

/* Writes TIME_CONV, the id index and AUXTRACE_INFO, in the order that perf needs. */
enum hwt_status hwt_metadata_write(struct hwt_metadata *metadata, struct hwt_perf_writer *writer,
				   struct hwt_error *err);

/* Writes AUXTRACE_INFO again, in its place, after a spare unit has been added. */
enum hwt_status hwt_metadata_update(const struct hwt_metadata *metadata,
				    struct hwt_perf_writer *writer, struct hwt_error *err);

/*
 * Updates the written AUXTRACE_INFO with the trace IDs that the kernel has since announced, because
 * perf 6.1 looks for them nowhere else.
 */
enum hwt_status hwt_metadata_save_trace_ids(struct hwt_metadata *metadata,
					    struct hwt_perf_writer *writer, struct hwt_error *err);

void hwt_metadata_fini(struct hwt_metadata *metadata);

/* Whether the trace was recorded with cycle counts that the decoders follow. */
bool hwt_metadata_has_cycles(const struct hwt_metadata *metadata);

/* The reason to give if it was not. */
#define HWT_NO_CYCLES "its trace has no cycle counts; record with intel_pt/cyc/ or cs_etm/cycacc/"
