#include "decoders/intel-pt/dump.h"

#include <stdio.h>

#include "decoders/intel-pt/packet.h"

struct dumper {
	hwt_packet_fn *visit;
	void *context;
	uint64_t last_ip;
	char details[64];
};

static const char *const names[HWT_PT_KINDS] = {
	"BAD",	     "PAD",	 "TNT",	  "TIP",    "TIP.PGE", "TIP.PGD",   "FUP",
	"MODE.Exec", "MODE.TSX", "PSB",	  "PSBEND", "OVF",     "TSC",	    "TMA",
	"MTC",	     "CYC",	 "CBR",	  "PIP",    "VMCS",    "TraceStop", "MNT",
	"PTWRITE",   "EXSTOP",	 "MWAIT", "PWRE",   "PWRX",    "CFE",	    "EVD",
};

static void *create(const struct hwt_stream *stream, hwt_packet_fn *visit, void *context,
		    struct hwt_error *err)
{
	struct dumper *dumper = malloc(sizeof(*dumper));

	(void)stream;
	if (dumper)
		*dumper = (struct dumper){ .visit = visit, .context = context };
	else
		(void)hwt_no_memory(err);
	return dumper;
}

static const char *describe(struct dumper *dumper, const struct hwt_pt_packet *packet)
{
	char *text = dumper->details;
	uint64_t value = packet->value;

	switch (packet->kind) {
	case HWT_PT_TNT:
		for (unsigned i = 0; i < packet->count; i++)
			text[i] = value >> (packet->count - 1 - i) & 1 ? 'T' : 'N';
		text[packet->count] = '\0';
		return text;
	case HWT_PT_TIP ... HWT_PT_FUP:
		if (packet->ip_form == HWT_PT_IP_NONE)
			return "no ip";
		value = dumper->last_ip = hwt_pt_expand_ip(packet->ip_form, value, dumper->last_ip);
		break;
	case HWT_PT_MODE_EXEC:
		return value & HWT_PT_EXEC_64 ? "64" : value & HWT_PT_EXEC_32 ? "32" : "16";
	case HWT_PT_MODE_TSX:
		return value & HWT_PT_TSX_ABORT	   ? "abort"
		       : value & HWT_PT_TSX_INSIDE ? "inside"
						   : "outside";
	case HWT_PT_TMA:
		snprintf(text, sizeof(dumper->details), "CTC %#" PRIx64 " FC %#" PRIx64,
			 hwt_field(value, 0, 16), hwt_field(value, 24, 9));
		return text;
	case HWT_PT_PSB:
	case HWT_PT_OVF:
		dumper->last_ip = 0;
		return "";
	case HWT_PT_BAD:
	case HWT_PT_PAD:
	case HWT_PT_PSBEND:
	case HWT_PT_STOP:
	case HWT_PT_EXSTOP:
		return "";
	default:
		break;
	}
	snprintf(text, sizeof(dumper->details), "%#" PRIx64, value);
	return text;
}

/* A run of padding is listed once. */
static void skip_padding(struct hwt_cursor *bytes, const uint8_t *start)
{
	for (struct hwt_cursor next = *bytes; bytes->at - start < HWT_PT_PSB_SIZE; *bytes = next) {
		if (hwt_cursor_u8(&next) != HWT_PT_OP_PAD || next.overrun)
			return;
	}
}

static void feed(void *state, uint64_t position, struct hwt_cursor *bytes, bool is_last)
{
	struct dumper *dumper = state;
	const uint8_t *first = bytes->at;

	while (hwt_cursor_left(bytes) > (is_last ? 0 : HWT_PT_PSB_SIZE)) {
		const uint8_t *start = bytes->at;
		struct hwt_pt_packet packet = hwt_pt_read_packet(bytes);

		if (packet.kind == HWT_PT_PAD)
			skip_padding(bytes, start);

		struct hwt_packet_listing listing = {
			.position = position + (uint64_t)(start - first),
			.bytes = hwt_cursor_over(start, (size_t)(bytes->at - start)),
			.name = names[packet.kind],
			.details = describe(dumper, &packet),
		};
		dumper->visit(dumper->context, &listing);
	}
}

const struct hwt_dumper_ops hwt_intel_pt_dumper = { create, feed, free };
