/* Gives functions, code addresses, threads and positions their public forms. */
#pragma once

#include "lib/handle.h"

/* The same one each time. NULL if memory ran out. */
const struct hwtrace_function *lib_function(hwtrace *trace, const struct hwt_function *function);

/* False if memory ran out. */
bool lib_set_place(hwtrace *trace, struct hwtrace_place *place,
		   const struct hwt_location *location);

static inline struct hwtrace_context lib_context(const struct hwt_origin *origin)
{
	return (struct hwtrace_context){ sizeof(struct hwtrace_context),
					 origin->time,
					 origin->stream->cpu,
					 origin->task.pid,
					 origin->task.tid,
					 origin->task.comm };
}

static inline struct hwtrace_position lib_position(struct hwt_instruction_id id)
{
	return (struct hwtrace_position){ sizeof(struct hwtrace_position), id.number, id.pid,
					  id.tid, id.place };
}

/* ---- Back from a caller's structures ---- */

/* Finds the code of a place that the handle gave out. */
enum hwt_status lib_take_place(const hwtrace *trace, const struct hwtrace_place *theirs,
			       struct hwt_location *location, struct hwt_error *err);

enum hwt_status lib_take_position(const struct hwtrace_position *theirs,
				  struct hwt_instruction_id *id, struct hwt_error *err);
