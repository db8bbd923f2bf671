/* What decoding produces, in the same terms for both protocols and both engines. */
#pragma once

#include "aux/fragments.h"
#include "decoders/insn.h"
#include "sideband/history.h"
#include "symbols/symbolizer.h"

/* The trace of one CPU, or of one thread's ring, or of one CPU within one thread's ring. */
struct hwt_stream {
	size_t index;
	int cpu, tid, trace_id;	       /* each may be HWT_NONE */
	const char *buffer;	       /* its name, in an Arm snapshot; otherwise NULL */
	const struct hwt_etm_cpu *etm; /* the registers to decode with; NULL for Intel PT */
};

/* Where and when something happened. */
struct hwt_origin {
	const struct hwt_stream *stream;
	struct hwt_task task;
	uint64_t time;	 /* in the unit of hwt_time_unit(); 0 if the recording has none */
	uint64_t stamp;	 /* the place in the side-band */
	uint64_t serial; /* changes whenever the rest does */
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

/* Instructions that ran one after another. */
struct hwt_run {
	struct hwt_location start;
	uint64_t size, insns;
	enum hwt_mode mode;
};

/* Takes so many instructions, or all, off its front. */
void hwt_run_advance(struct hwt_run *run, uint64_t insns);

/* The same for those that start before the image offset `until`. Returns how many, at least 1. */
uint64_t hwt_run_advance_to(struct hwt_run *run, uint64_t until);

/* The code from one taken branch's target to the end of the next, or of the flow. */
struct hwt_range {
	struct hwt_location start;
	uint64_t size;
	enum hwt_mode mode;
};

enum hwt_gap_cause {
	HWT_GAP_NO_MAPPING,
	HWT_GAP_MISSING_CODE,
	HWT_GAP_MISMATCHED_CODE, /* by its build ID */
	HWT_GAP_DISAGREEMENT,	 /* the trace does not fit the code */
	HWT_GAP_UNKNOWN_RETURN,	 /* a compressed return, whose call lies in an earlier gap */
	HWT_GAP_NO_SYNC,
	HWT_GAP_BAD_PACKET,
	HWT_GAP_OVERFLOW,
	HWT_GAP_TRUNCATED,
	HWT_GAP_NO_DATA,
	HWT_GAP_NOT_STARTED,
	HWT_GAP_SINK_HALTED,
	HWT_GAP_PARTIAL,
	HWT_GAP_UNKNOWN_SOURCE,
	HWT_GAP_UNSUPPORTED,
	HWT_GAP_UNKNOWN_PATH, /* an Arm Q element says only how many instructions ran */
	HWT_GAP_CAUSES,
};

/* A stretch in which the flow is not known. */
struct hwt_gap {
	enum hwt_gap_cause cause;
	struct hwt_location where; /* the last known address, or 0 */
	uint64_t bytes;		   /* of trace passed over, where that is known */
	bool touches;		   /* it only adds a cause to the gap before it */
};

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
};

/* Sets of them. */
#define HWT_HW_EVENTS_PTWRITE (1u << HWT_HW_EVENT_PTWRITE)
#define HWT_HW_EVENTS_TX (7u << HWT_HW_EVENT_TX_BEGIN)
#define HWT_HW_EVENTS_POWER (63u << HWT_HW_EVENT_PSB)

/* Something that the trace tells beside the flow. */
struct hwt_hw_event {
	enum hwt_hw_event_kind kind;
	bool trace_has_address;	   /* and it was not worked out from the code */
	struct hwt_location where; /* 0 if it is not known */
	uint64_t value;		   /* the packet's payload; of a PSB, its offset */
};

#define HWT_MOST_BRANCHES_AT_ONCE 128

/*
 * What a sink wants to hear, from one worker. Any member may be NULL.
 * The first five come in order, and append the sink's output for the ordered stage.
 * The counts come in no order, and cost far less: one call may stand for many executions.
 */
struct hwt_sink_ops {
	void (*branch)(void *sink, const struct hwt_origin *origin, const struct hwt_branch *branch,
		       struct hwt_buffer *out);
	void (*gap)(void *sink, const struct hwt_origin *origin, const struct hwt_gap *gap,
		    struct hwt_buffer *out);

	/* If this is set too, and `run` is not, most branches come here instead, many at a time. */
	void (*branches)(void *sink, const struct hwt_origin *origin,
			 const struct hwt_branch *branches, size_t count, struct hwt_buffer *out);

	/* These two need `branch`. A run comes before the branch that ends it, perhaps in parts. */
	void (*run)(void *sink, const struct hwt_origin *origin, const struct hwt_run *run,
		    struct hwt_buffer *out);
	void (*hw_event)(void *sink, const struct hwt_origin *origin,
			 const struct hwt_hw_event *hw_event, struct hwt_buffer *out);
	unsigned hw_events; /* the set that is wanted */
	/*
	 * No run then leaves its function, and jumps within one may be left out. The runs between
	 * are joined: start plus size is where the flow goes on, but the code there is not what
	 * ran.
	 */
	bool by_function;

	/* These return false if memory ran out. */
	bool (*count_thread)(void *sink, const struct hwt_origin *origin, uint64_t instructions);
	bool (*count_run)(void *sink, const struct hwt_run *run, uint64_t times);
	/* Taken calls and jumps. With `count_range`, also returns, and branches out of sight. */
	bool (*count_branch)(void *sink, const struct hwt_branch *branch, uint64_t times);
	bool (*count_range)(void *sink, const struct hwt_range *range, uint64_t times);
};
