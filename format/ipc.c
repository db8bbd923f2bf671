#include "format/ipc.h"

#include <stdio.h>

#include "base/numbers.h"

struct hwt_ipc_text hwt_ipc_text(uint64_t instructions, uint64_t cycles)
{
	struct hwt_ipc_text ipc = { "" };
	uint64_t hundredths =
		cycles ? (uint64_t)((unsigned __int128)instructions * 100 / cycles) : 0;

	if (cycles)
		snprintf(ipc.text, sizeof(ipc.text), "%" PRIu64 ".%02u", hundredths / 100,
			 (unsigned)(hundredths % 100));
	return ipc;
}

void hwt_put_ipc_field(struct hwt_buffer *out, struct hwt_ipc ipc)
{
	if (ipc.instructions && ipc.cycles)
		hwt_buffer_printf(out, " \t IPC: %s (%" PRIu64 "/%" PRIu64 ") ",
				  hwt_ipc_text(ipc.instructions, ipc.cycles).text, ipc.instructions,
				  ipc.cycles);
}

void hwt_json_cycles(struct hwt_json *json, uint64_t instructions, uint64_t cycles)
{
	struct hwt_ipc_text ipc = hwt_ipc_text(instructions, cycles);

	hwt_json_uint(json, "cycles", cycles);
	if (cycles)
		hwt_json_raw(json, "ipc", ipc.text, strlen(ipc.text));
	else
		hwt_json_null(json, "ipc");
}

void hwt_put_cycles_overview(struct hwt_buffer *out, uint64_t instructions, uint64_t cycles,
			     uint64_t counts, bool is_emulated)
{
	hwt_buffer_printf(out, "cycles        %s%s", hwt_group_digits(cycles).text,
			  is_emulated ? ", the emulator's own" : "");
	if (counts)
		hwt_buffer_printf(out, ", in %s count%s of %s on average\nIPC           %s",
				  hwt_group_digits(counts).text, hwt_plural(counts),
				  hwt_group_digits(cycles / counts).text,
				  hwt_ipc_text(instructions, cycles).text);
	hwt_buffer_u8(out, '\n');
}
