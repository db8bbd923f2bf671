/*
 * Which CPU a trace ID in formatted CoreSight data belongs to.
 *
 * The kernel announces IDs in AUX_OUTPUT_HW_ID records, and each sink may have its own set.
 * Only a recording with no such record at all relies on the IDs saved in the metadata.
 */
#pragma once

#include "metadata/etm.h"

#define HWT_LAST_TRACE_ID 0x6f /* 0 is padding, and those above are reserved */

struct hwt_trace_id {
	int cpu;
	uint8_t id;
	uint32_t sink; /* a hash of its name; 0 where IDs are global */
};

struct hwt_trace_ids {
	HWT_VEC(struct hwt_trace_id) announced;
};

/* Notes the payload of one AUX_OUTPUT_HW_ID record. */
enum hwt_status hwt_trace_ids_add(struct hwt_trace_ids *ids, int cpu, uint64_t hw_id,
				  struct hwt_error *err);
void hwt_trace_ids_fini(struct hwt_trace_ids *ids);

/* The payload that announces an ID. */
uint64_t hwt_trace_id_encode(const struct hwt_trace_id *id);

/* The CPU that uses `id` in a buffer collected on `buffer_cpu`; HWT_NONE if none, or unclear. */
int hwt_trace_id_owner(const struct hwt_trace_ids *ids, const struct hwt_etm_metadata *etm,
		       int buffer_cpu, uint8_t id);

/* The trace ID that `cpu` uses, or HWT_NONE. */
int hwt_trace_id_of(const struct hwt_trace_ids *ids, const struct hwt_etm_cpu *cpu);

/*
 * Replaces the recorder's guesses in `etm` with the announced IDs. Any other CPU whose guess then
 * collides gets an unused ID.
 */
void hwt_trace_ids_apply(const struct hwt_trace_ids *ids, struct hwt_etm_metadata *etm);

/* The ID that older kernels give a CPU. Recorders assume it until the kernel announces one. */
static inline uint8_t hwt_legacy_trace_id(int cpu)
{
	return (uint8_t)(0x10 + 2 * (cpu % 48));
}
