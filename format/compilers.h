/* Counts as the compilers' tools read them. The three look alike, but each has its own addresses.
 */
#pragma once

#include "analysis/counts.h"

/* These append the whole file for one binary, which for the last two must have been opened. */
typedef void hwt_profile_writer(const struct hwt_binary *binary, bool is_emulated,
				struct hwt_buffer *out);

hwt_profile_writer hwt_write_autofdo, hwt_write_llvm, hwt_write_bolt;
