#include "format/perf_names.h"

#include <stdio.h>

static const char *plain_kind(unsigned flags)
{
	switch (flags & ~(unsigned)HWT_BRANCH) {
	case HWT_BRANCH_CONDITIONAL:
		return "jcc";
	case HWT_BRANCH_CALL:
		return "call";
	case HWT_BRANCH_RETURN:
		return "return";
	case HWT_BRANCH_CALL | HWT_BRANCH_SYSCALL:
		return "syscall";
	case HWT_BRANCH_RETURN | HWT_BRANCH_SYSCALL:
		return "sysret";
	case HWT_BRANCH_CALL | HWT_BRANCH_INTERRUPT:
		return "int";
	case HWT_BRANCH_RETURN | HWT_BRANCH_INTERRUPT:
		return "iret";
	case HWT_BRANCH_CALL | HWT_BRANCH_INTERRUPT | HWT_BRANCH_ASYNC:
		return "hw int";
	case HWT_BRANCH_ASYNC:
		return "async";
	case HWT_BRANCH_TX_ABORT:
		return "tx abrt";
	default:
		return "jmp";
	}
}

struct hwt_kind_name hwt_branch_kind(unsigned flags)
{
	unsigned plain = flags & ~(unsigned)(HWT_BRANCH_BEGIN | HWT_BRANCH_END | HWT_BRANCH_IN_TX);
	const char *edge = flags & HWT_BRANCH_BEGIN ? "tr strt"
			   : flags & HWT_BRANCH_END ? "tr end"
						    : NULL;
	struct hwt_kind_name name;

	if (edge && plain != HWT_BRANCH)
		snprintf(name.text, sizeof(name.text), "%-7s %s", edge, plain_kind(plain));
	else
		snprintf(name.text, sizeof(name.text), "%s", edge ? edge : plain_kind(plain));
	return name;
}

const char *hwt_hw_event_name(enum hwt_hw_event_kind kind)
{
	static const char *const names[] = { "ptwrite",	     "transactions", "transactions",
					     "transactions", "psb",	     "cbr",
					     "mwait",	     "pwre",	     "exstop",
					     "pwrx" };

	return names[kind];
}

void hwt_describe_hw_event(const struct hwt_hw_event *hw_event, char *text, size_t size)
{
	uint64_t value = hw_event->value;

	switch (hw_event->kind) {
	case HWT_HW_EVENT_PTWRITE:
		snprintf(text, size, "IP: %d payload: %#" PRIx64, hw_event->trace_has_address,
			 value);
		break;
	case HWT_HW_EVENT_PSB:
		snprintf(text, size, "psb offs: %#" PRIx64, value);
		break;
	case HWT_HW_EVENT_CBR:
		snprintf(text, size, "cbr: %2u", (unsigned)hwt_field(value, 0, 8));
		break;
	case HWT_HW_EVENT_MWAIT:
		snprintf(text, size, "hints: %#x extensions: %#x", (unsigned)hwt_field(value, 0, 8),
			 (unsigned)hwt_field(value, 32, 2));
		break;
	case HWT_HW_EVENT_PWRE:
		snprintf(text, size, "hw: %u cstate: %u sub-cstate: %u",
			 (unsigned)hwt_field(value, 7, 1), (unsigned)hwt_field(value, 12, 4),
			 (unsigned)hwt_field(value, 8, 4));
		break;
	case HWT_HW_EVENT_EXSTOP:
		snprintf(text, size, "IP: %d", hw_event->trace_has_address);
		break;
	case HWT_HW_EVENT_PWRX:
		snprintf(text, size, "deepest cstate: %u last cstate: %u wake reason: %#x",
			 (unsigned)hwt_field(value, 0, 4), (unsigned)hwt_field(value, 4, 4),
			 (unsigned)hwt_field(value, 8, 4));
		break;
	default:
		snprintf(text, size, "%s",
			 hw_event->kind == HWT_HW_EVENT_TX_BEGIN    ? "begin"
			 : hw_event->kind == HWT_HW_EVENT_TX_COMMIT ? "commit"
								    : "abort");
	}
}
