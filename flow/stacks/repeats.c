#include "flow/stacks/repeats.h"

bool hwt_repeats_number(struct hwt_repeats *repeats, struct hwt_call *call)
{
	const char *name = hwt_function_name(call->function);

	if (repeats->first_instruction != call->first_instruction)
		repeats->names.count = 0;
	repeats->first_instruction = call->first_instruction;
	hwt_vec_each(earlier, &repeats->names) {
		if (strcmp(earlier->name, name) == 0) {
			call->repeat = earlier->calls++;
			return true;
		}
	}
	call->repeat = 0;
	return hwt_vec_push(&repeats->names, (struct hwt_repeated_name){ name, 1 });
}
