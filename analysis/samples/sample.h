/* A sample, recorded or synthesized, ready to print: its addresses are resolved to images. */
#pragma once

#include "analysis/samples/ipc.h"
#include "decoders/events.h"
#include "input/recording.h"
#include "sideband/unwind.h"

/* The values are those of a perf_branch_entry. */
enum hwt_last_branch_flags {
	HWT_LAST_BRANCH_MISPREDICTED = 1 << 0,
	HWT_LAST_BRANCH_PREDICTED = 1 << 1,
	HWT_LAST_BRANCH_IN_TX = 1 << 2,
	HWT_LAST_BRANCH_ABORT = 1 << 3,
};

struct hwt_last_branch {
	struct hwt_location from, to;
	unsigned flags, cycles;
};

/* A zeroed one is ready, and keeps its memory from sample to sample. */
struct hwt_sample {
	const char *name; /* of its event; may be NULL */
	bool user_only;	  /* which perf shows as ":u" after the name of a synthesized event */
	bool has_addr;
	bool is_unplaced;		     /* --itrace's G or L did not find it in the trace */
	const struct hwt_hw_event *hw_event; /* that it was made of, which then names it; or NULL */
	bool is_of_cycles;		     /* it was made of a cycle count */
	uint64_t period, registers_abi;
	struct hwt_ipc ipc;
	struct hwt_location ip, addr;
	struct hwt_user_state user;	     /* `set` is NULL if the architecture is unknown */
	HWT_VEC(struct hwt_location) frames; /* innermost first; none without a call graph */
	HWT_VEC(struct hwt_last_branch) last_branches; /* newest first */
	struct hwt_unwinder unwinder;
};

enum hwt_status hwt_sample_resolve(struct hwt_sample *sample, const struct hwt_recording *recording,
				   const struct hwt_record *record, struct hwt_memory_map host,
				   struct hwt_error *err);
void hwt_sample_fini(struct hwt_sample *sample);

/* These append a field of a sample record, with its count. */
void hwt_sample_put_call_chain(struct hwt_buffer *out, const struct hwt_sample *sample);
void hwt_sample_put_last_branches(struct hwt_buffer *out, const struct hwt_sample *sample);

struct hwt_location hwt_location_in(const struct hwt_history *history,
				    struct hwt_memory_map memory_map, uint64_t address);

/* `host` is the memory map of the record's thread, which does not apply while that runs a guest. */
static inline struct hwt_memory_map hwt_sampled_memory_map(const struct hwt_history *history,
							   const struct hwt_record *record,
							   struct hwt_memory_map host)
{
	return hwt_misc_is_of_guest(record->misc) ? hwt_history_vm_memory_map(history) : host;
}

static inline bool hwt_location_is_in_kernel(const struct hwt_location *location)
{
	return location->address >= HWT_BIT(63) ||
	       (location->image && location->image->whole->kind == HWT_IMAGE_KERNEL);
}

/* The PERF_RECORD_MISC_ value for a sample there. */
uint16_t hwt_location_cpu_mode(const struct hwt_location *location);

/* The name of a sampled register, which is "R" and its number if we know no better. */
const char *hwt_sample_register_name(const struct hwt_sample *sample, unsigned number,
				     char spare[static 8]);
