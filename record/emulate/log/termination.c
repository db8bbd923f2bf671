#include "record/emulate/log/termination.h"

#include "base/signals.h"
#include "base/text.h"

/* 0 for a signal that has no name. */
static int number_of(struct hwt_cursor name)
{
	if (hwt_text_is(name, "IOT"))
		return SIGABRT;
	for (int signal = 1; signal < NSIG; signal++) {
		if (sigabbrev_np(signal) && hwt_text_is(name, sigabbrev_np(signal)))
			return signal;
	}
	return 0;
}

struct hwt_termination hwt_log_parse_signal(struct hwt_cursor text, int pid)
{
	struct hwt_termination end = { pid, HWT_NONE, HWT_PROCESS_SIGNALLED,
				       .code = number_of(hwt_text_word(&text)) };
	bool is_from_kernel = false;
	uint64_t sender = 0;

	while (hwt_cursor_left(&text)) {
		struct hwt_cursor field = hwt_text_word(&text);

		if (hwt_text_take(&field, "si_code="))
			is_from_kernel =
				hwt_text_take(&field, "SI_KERNEL") || !hwt_text_take(&field, "SI_");
		else if (hwt_text_take(&field, "si_pid="))
			hwt_text_take_number(&field, 10, &sender);
		else if (hwt_text_take(&field, "si_addr=") &&
			 (hwt_text_take(&field, "NULL") ||
			  hwt_text_take_number(&field, 16, &end.address)))
			end.flags = HWT_TERMINATION_HAS_ADDRESS;
	}
	if (is_from_kernel && hwt_signal_is_fault(end.code))
		end.source = HWT_SIGNAL_FROM_FAULT;
	else if (sender != (uint64_t)pid)
		end.source = HWT_SIGNAL_FROM_OUTSIDE;
	else if (hwt_signal_is_crash(end.code))
		end.source = HWT_SIGNAL_FROM_ITSELF;
	return end;
}

/* For other faults, the address is that of the instruction. */
static bool is_of_access(const struct hwt_termination *fault)
{
	return fault->code == SIGSEGV || fault->code == SIGBUS;
}

static bool holds(const struct hwt_emu_block *block, uint64_t address)
{
	return address - block->start < block->size;
}

static bool may_lead_to(const struct hwt_emu_block *block, uint64_t address)
{
	if (hwt_exit_is_indirect(block->last.exit))
		return !hwt_emu_block_enters_kernel(block);
	return address == hwt_emu_block_target(block) || address == hwt_emu_block_end(block);
}

static unsigned count_faulting(const struct hwt_emu_block *block)
{
	return block->fault_point_count + block->last_can_fault;
}

bool hwt_log_may_have_faulted(const struct hwt_termination *fault,
			      const struct hwt_emu_block *block)
{
	if (!is_of_access(fault))
		return !fault->address || holds(block, fault->address);
	return count_faulting(block) || may_lead_to(block, fault->address);
}

void hwt_log_place_fault(struct hwt_termination *fault, const struct hwt_emu_block *block)
{
	bool is_target = is_of_access(fault) && may_lead_to(block, fault->address),
	     is_indirect = hwt_exit_is_indirect(block->last.exit);

	if (is_of_access(fault) ? is_target && (!is_indirect || !count_faulting(block))
				: holds(block, fault->address)) {
		fault->pc = fault->address;
		fault->flags = HWT_TERMINATION_HAS_PC;
	} else if (count_faulting(block) + is_target > 1) {
		fault->flags |= HWT_TERMINATION_INEXACT;
	}
}
