/* Works out from QEMU's log which thread a fatal signal came from, and where that thread was. */
#pragma once

#include "perfdata/termination.h"
#include "record/emulate/block.h"

/* `text` is "SEGV {si_signo=SIGSEGV, si_code=1, si_addr=0x8} ---". The signal may not be fatal. */
struct hwt_termination hwt_log_parse_signal(struct hwt_cursor text, int pid);

/* Whether a thread that got no further than `block` can have had that fault. */
bool hwt_log_may_have_faulted(const struct hwt_termination *fault,
			      const struct hwt_emu_block *block);

/* Sets the PC if the fault's address shows it, or marks the fault as inexact if need be. */
void hwt_log_place_fault(struct hwt_termination *fault, const struct hwt_emu_block *block);
