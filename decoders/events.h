/*
 * The events that decoding produces: runs of instructions, branches, gaps and hardware events.
 * They are the same for both protocols and both engines.
 */
#pragma once

#include "aux/fragments.h"
#include "decoders/insn.h"
#include "sideband/history.h"
#include "symbols/symbolizer.h"

/* The trace of one CPU, or of one thread's ring, or of one CPU within one thread's ring. */
struct hwt_stream {
	size_t index;
	int cpu, tid, trace_id;		     /* each may be HWT_NONE */
	const char *buffer;		     /* its name, in an Arm snapshot; otherwise NULL */
	const struct hwt_etm_cpu *etm;	     /* the registers to decode with; NULL for Intel PT */
	const struct hwt_metadata *metadata; /* the recording's */
};

/* On which CPU, in which thread and at what time an event happened. */
struct hwt_origin {
	const struct hwt_stream *stream;
	struct hwt_task task;
	uint64_t time;	  /* in the unit of hwt_time_unit(); 0 if the recording has none */
	uint64_t stamp;	  /* its order among side-band records: a time, or else a file offset */
	uint64_t serial;  /* changes whenever another member does, so one comparison detects it */
	uint64_t skipped; /* how many of the segment's earlier instructions were not selected */
	bool is_excluded; /* by the selection. Only a sink that wants context gets such events */
};

/* Identifies a thread, and sorts as --per-thread prints. Each CPU's idle task is its own. */
static inline uint64_t hwt_thread_key(const struct hwt_origin *origin)
{
	return (uint64_t)(uint32_t)origin->task.tid << 32 |
	       (origin->task.tid == 0 ? (uint32_t)origin->stream->cpu : 0);
}

/* A taken branch, an interrupt, or a start or end of tracing. */
struct hwt_branch {
	unsigned flags; /* enum hwt_branch_flags */
	struct hwt_location from, to;
};

static inline bool hwt_branch_equal(const struct hwt_branch *a, const struct hwt_branch *b)
{
	return a->flags == b->flags && a->from.address == b->from.address &&
	       a->to.address == b->to.address;
}

/* The branch by which a thread left its own code, or the trace. */
struct hwt_departure {
	struct hwt_origin origin;
	struct hwt_branch branch;
	enum hwt_mode mode;
};

/* Instructions that ran one after another. */
struct hwt_run {
	struct hwt_location start;
	uint64_t size, insns;
	enum hwt_mode mode;
};

/* Removes its first `insns` instructions, or all if it has no more. */
void hwt_run_advance(struct hwt_run *run, uint64_t insns);

/* Removes those that start before the image offset `until`. Returns how many, at least 1. */
uint64_t hwt_run_advance_to(struct hwt_run *run, uint64_t until);

/* The code from one taken branch's target to the next taken branch, as between two LBR entries. */
struct hwt_range {
	struct hwt_location start;
	uint64_t size;
	enum hwt_mode mode;
};

enum hwt_gap_cause {
	HWT_GAP_NO_MAPPING,
	HWT_GAP_MISSING_CODE,
	HWT_GAP_MISMATCHED_CODE, /* the file found is not the build that ran */
	HWT_GAP_UNKNOWN_INSN,
	HWT_GAP_DISAGREEMENT,	/* the trace does not fit the code */
	HWT_GAP_UNKNOWN_RETURN, /* a compressed return, whose call lies in an earlier gap */
	HWT_GAP_NO_SYNC,
	HWT_GAP_BAD_PACKET,
	HWT_GAP_OVERFLOW,
	HWT_GAP_TRUNCATED,
	HWT_GAP_NO_DATA,
	HWT_GAP_NOT_STARTED,
	HWT_GAP_SINK_HALTED,
	HWT_GAP_PARTIAL,
	HWT_GAP_UNKNOWN_SOURCE,
	HWT_GAP_UNKNOWN_PATH, /* an Arm Q element says only how many instructions ran */
	HWT_GAP_UNKNOWN_PACKET,
	HWT_GAP_GUEST,		/* a virtual machine ran code that was not given */
	HWT_GAP_LIBRARY_DEFECT, /* the installed libipt or OpenCSD is known to be wrong here */
	HWT_GAP_CAUSES,
};

/* A part of the execution in which the flow is not known. */
struct hwt_gap {
	enum hwt_gap_cause cause;
	bool touches; /* no code ran since the last gap, so this only adds a cause */
	uint8_t encoding_size;
	struct hwt_location where; /* the last known address, or 0 */
	uint64_t bytes;		   /* of trace passed over, where that is known */
	union {
		uint8_t encoding[16]; /* the first bytes of an unknown instruction or packet */
		const char *defect;   /* of HWT_GAP_LIBRARY_DEFECT: a string constant */
	};
};

/* Whether the cause lies with the code at `where`, so that each image's gaps are listed apart. */
static inline bool hwt_gap_is_about_code(const struct hwt_gap *gap)
{
	return gap->cause <= HWT_GAP_DISAGREEMENT;
}

/* Tells apart the gaps of one cause that are listed separately. */
static inline const void *hwt_gap_subject(const struct hwt_gap *gap)
{
	if (gap->cause == HWT_GAP_LIBRARY_DEFECT)
		return gap->defect;
	return hwt_gap_is_about_code(gap) ? hwt_whole_image(gap->where.image) : NULL;
}

enum hwt_hw_event_kind {
	HWT_HW_EVENT_PTWRITE, /* or an ETE instrumentation packet */
	HWT_HW_EVENT_TX_BEGIN,
	HWT_HW_EVENT_TX_COMMIT,
	HWT_HW_EVENT_TX_ABORT,
	HWT_HW_EVENT_PSB,
	HWT_HW_EVENT_CBR,
	HWT_HW_EVENT_MWAIT,
	HWT_HW_EVENT_PWRE,
	HWT_HW_EVENT_EXSTOP,
	HWT_HW_EVENT_PWRX,

	/*
	 * A cycle count, just after the run that ends with its instruction and before that one's
	 * branch. The value is 0 if it is not known. Without `trace_has_address`, it came between
	 * two instructions and belongs to neither.
	 */
	HWT_HW_EVENT_CYCLES,

	/*
	 * Arm's exception that comes next is a fault, and no interrupt. The value is an hwt_fault.
	 */
	HWT_HW_EVENT_FAULT,
};

enum hwt_fault {
	HWT_FAULT_NONE,

	/* A- and R-profile's */
	HWT_FAULT_EXECUTION,
	HWT_FAULT_FETCH,

	/* M-profile's */
	HWT_FAULT_HARD,
	HWT_FAULT_MEM_MANAGE,
	HWT_FAULT_BUS,
	HWT_FAULT_USAGE,
	HWT_FAULT_SECURE,
};

/* Bit sets of those kinds. */
#define HWT_HW_EVENTS_PTWRITE (1u << HWT_HW_EVENT_PTWRITE)
#define HWT_HW_EVENTS_TX (7u << HWT_HW_EVENT_TX_BEGIN)
#define HWT_HW_EVENTS_POWER (63u << HWT_HW_EVENT_PSB)
#define HWT_HW_EVENTS_CYCLES (1u << HWT_HW_EVENT_CYCLES)
#define HWT_HW_EVENTS_FAULT (1u << HWT_HW_EVENT_FAULT)

/* A packet that is not about the flow: a PTWRITE, a transaction's state, or a power event. */
struct hwt_hw_event {
	enum hwt_hw_event_kind kind;
	bool trace_has_address; /* `where` is from the packet, and not worked out from the code */
	struct hwt_location where; /* 0 if it is not known */
	uint64_t value;		   /* the packet's payload; of a PSB, its offset */
};

/* Some cycle counts. Their instructions are all that ran in those cycles, wherever they are. */
struct hwt_cycle_sum {
	uint64_t counts, cycles, instructions;
};

static inline void hwt_cycle_sum_add(struct hwt_cycle_sum *sum, struct hwt_cycle_sum more)
{
	sum->counts += more.counts;
	sum->cycles += more.cycles;
	sum->instructions += more.instructions;
}
