#include "flow/stacks/stack.h"

bool hwt_stack_push_summary(struct hwt_stack *stack, const struct hwt_call_summary *summary)
{
	for (size_t i = 0; i < summary->frame_count; i++) {
		const struct hwt_summary_frame *open = &hwt_summary_frames(summary)[i];
		struct hwt_frame frame = { hwt_summary_nodes(summary)[open->node].function,
					   HWT_FRAME_CALL, .return_address = open->return_address,
					   .caller = open->caller };

		if (!open->return_address) {
			frame.return_address = open[-1].return_address;
			frame.caller = open[-1].caller;
			stack->frames.count--;
		}
		if (!hwt_stack_push(stack, frame))
			return false;
	}
	return true;
}
