/* A call that has ended, with all that it takes to print it, to name it or to select it. */
#pragma once

#include "base/call_id.h"
#include "flow/stacks/call.h"

struct hwt_measured_call {
	const struct hwt_function *function;
	uint64_t start, first_instruction; /* as in struct hwt_call */
	uint32_t repeat;
	struct hwt_cost cost;
	struct hwt_task task;
	const struct hwt_stream *stream;
	bool has_parts;	 /* other instructions of its thread ran among its own */
	bool has_inline; /* the flow's option when it was found; its finder sets this */
};

static inline struct hwt_measured_call hwt_measure_call(const struct hwt_call_thread *thread,
							const struct hwt_ended_call *ended)
{
	return (struct hwt_measured_call){ .function = ended->call.function,
					   .start = ended->call.start,
					   .first_instruction = ended->call.first_instruction,
					   .repeat = ended->call.repeat,
					   .cost = ended->cost,
					   .task = thread->origin->task,
					   .stream = thread->origin->stream,
					   .has_parts = ended->was_suspended };
}

/* What tells apart the threads that have no ID of their own: see struct hwt_call_id. */
static inline unsigned hwt_thread_place(int tid, const struct hwt_stream *stream)
{
	if (tid == HWT_NONE)
		return (unsigned)stream->index;
	return tid ? 0 : (unsigned)stream->cpu;
}

/* For a caller that keeps the hash of each function's name. */
static inline struct hwt_call_id hwt_call_id_with_hash(const struct hwt_measured_call *call,
						       uint16_t hash)
{
	return (struct hwt_call_id){ call->task.tid, hwt_thread_place(call->task.tid, call->stream),
				     call->first_instruction, hash, call->repeat };
}

static inline struct hwt_call_id hwt_call_id_of(const struct hwt_measured_call *call)
{
	return hwt_call_id_with_hash(call, hwt_call_id_hash(hwt_function_name(call->function)));
}
