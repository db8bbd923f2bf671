/* What the code at either end of a branch says about the stack, where the trace cannot. */
#pragma once

#include "decoders/insn.h"
#include "sideband/image.h"

/* Whether the instruction is a return or indirect jump that follows a load of the stack pointer. */
bool hwt_code_switches_stack(const struct hwt_location *branch);

/* Whether the address can be a return address. If so, `call` is the instruction before it. */
bool hwt_code_follows_call(const struct hwt_location *location, enum hwt_mode mode,
			   struct hwt_location *call);

/* Whether the code only sets up a few registers, and then jumps to or calls an address in one. */
bool hwt_code_is_stub(const struct hwt_location *location, enum hwt_mode mode);
