#include "flow/stacks/inlined_calls.h"

struct hwt_ended_call *hwt_inlined_call_find(struct hwt_inlined_calls *calls,
					     const struct hwt_call *part, size_t depth)
{
	struct hwt_unfinished_call *items = calls->list.items;

	for (size_t i = calls->list.count;
	     i-- && items[i].host_depth == depth - part->inlined->depth;) {
		if (items[i].so_far.call.inlined == part->inlined)
			return &items[i].so_far;
	}
	return NULL;
}

bool hwt_inlined_call_add(struct hwt_inlined_calls *calls, const struct hwt_ended_call *first,
			  size_t depth)
{
	return hwt_vec_push(&calls->list, (struct hwt_unfinished_call){
						  *first, depth - first->call.inlined->depth });
}

/* The last one has the same host, or it would not have been found. */
void hwt_inlined_call_remove(struct hwt_inlined_calls *calls, struct hwt_ended_call *call)
{
	*call = calls->list.items[--calls->list.count].so_far;
}

bool hwt_inlined_call_take(struct hwt_inlined_calls *calls, size_t depth,
			   struct hwt_ended_call *ended)
{
	const struct hwt_unfinished_call *last = hwt_vec_last(&calls->list);

	if (!last || last->host_depth < depth)
		return false;
	*ended = last->so_far;
	calls->list.count--;
	return true;
}
