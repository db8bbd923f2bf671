/* Cycles, and instructions per cycle, as every report spells them. */
#pragma once

#include "analysis/samples/ipc.h"
#include "base/json.h"

struct hwt_ipc_text {
	char text[24];
};

/* Rounded down to two decimals, as perf does. Empty if there are no cycles. */
struct hwt_ipc_text hwt_ipc_text(uint64_t instructions, uint64_t cycles);

/* perf script's field "ipc", which is empty unless both numbers are above 0. */
void hwt_put_ipc_field(struct hwt_buffer *out, struct hwt_ipc ipc);

/* The members "cycles" and "ipc". The second is null if there are no cycles. */
void hwt_json_cycles(struct hwt_json *json, uint64_t instructions, uint64_t cycles);

/* The overview's lines: the total, the IPC, and how finely the trace counts. */
void hwt_put_cycles_overview(struct hwt_buffer *out, uint64_t instructions, uint64_t cycles,
			     uint64_t counts, bool is_emulated);
