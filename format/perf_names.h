/* The names that `perf script` gives to kinds of branch, and to events such as PTWRITE. */
#pragma once

#include "flow/event.h"

/* perf's name for a set of branch flags, such as "tr end  syscall". Ignores HWT_BRANCH_IN_TX. */
struct hwt_kind_name {
	char text[32];
};

struct hwt_kind_name hwt_branch_kind(unsigned flags);

/* The name of perf's event, such as "ptwrite". */
const char *hwt_hw_event_name(enum hwt_hw_event_kind kind);

/* The text of perf's field "synth", such as "cbr: 24". */
void hwt_describe_hw_event(const struct hwt_hw_event *hw_event, char *text, size_t size);
