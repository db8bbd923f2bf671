#include "decoders/intel-pt/dump.h"

#include <stdarg.h>
#include <stdio.h>

#include "decoders/intel-pt/packet.h"

struct dumper {
	hwt_packet_fn *visit;
	void *context;
	struct hwt_pt_parser parser;
	uint64_t last_ip;
	char details[64];
};

static const char *const names[HWT_PT_KINDS] = {
	"BAD",	    "PAD",  "TNT",    "TIP",	   "TIP.PGE", "TIP.PGD", "FUP",	   "MODE.Exec",
	"MODE.TSX", "PSB",  "PSBEND", "OVF",	   "TSC",     "TMA",	 "MTC",	   "CYC",
	"CBR",	    "PIP",  "VMCS",   "TraceStop", "MNT",     "PTWRITE", "EXSTOP", "MWAIT",
	"PWRE",	    "PWRX", "CFE",    "EVD",	   "TRIG",    "BBP",	 "BIP",	   "BEP",
};

static void *create(const struct hwt_stream *stream, hwt_packet_fn *visit, void *context,
		    struct hwt_error *err)
{
	struct dumper *dumper = malloc(sizeof(*dumper));

	if (dumper)
		*dumper = (struct dumper){ .visit = visit,
					   .context = context,
					   .parser.errata = stream->metadata->pt.errata };
	else
		(void)hwt_no_memory(err);
	return dumper;
}

static HWT_PRINTF(2) const char *print(struct dumper *dumper, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(dumper->details, sizeof(dumper->details), format, arguments);
	va_end(arguments);
	return dumper->details;
}

static const char *describe_tnt(struct dumper *dumper, const struct hwt_pt_packet *packet)
{
	for (unsigned i = 0; i < packet->count; i++)
		dumper->details[i] = packet->value >> (packet->count - 1 - i) & 1 ? 'T' : 'N';
	dumper->details[packet->count] = '\0';
	return dumper->details;
}

static const char *describe_ip(struct dumper *dumper, const struct hwt_pt_packet *packet)
{
	if (packet->ip_form == HWT_PT_IP_NONE)
		return "no ip";
	dumper->last_ip = hwt_pt_expand_ip(packet->ip_form, packet->value, dumper->last_ip);
	return print(dumper, "%#" PRIx64, dumper->last_ip);
}

static const char *describe_mode(struct dumper *dumper, const struct hwt_pt_packet *packet)
{
	uint64_t value = packet->value;

	if (packet->kind == HWT_PT_MODE_TSX)
		return value & HWT_PT_TSX_ABORT	   ? "abort"
		       : value & HWT_PT_TSX_INSIDE ? "inside"
						   : "outside";
	return print(dumper, "%d%s",
		     value & HWT_PT_EXEC_64   ? 64
		     : value & HWT_PT_EXEC_32 ? 32
					      : 16,
		     value & HWT_PT_EXEC_IF ? " IF" : "");
}

static const char *describe_cfe(struct dumper *dumper, const struct hwt_pt_packet *packet)
{
	static const char *const types[32] = {
		[1] = "INTR",	     [2] = "IRET",	[3] = "SMI",	 [4] = "RSM",
		[5] = "SIPI",	     [6] = "INIT",	[7] = "VMENTRY", [8] = "VMEXIT",
		[9] = "VMEXIT_INTR", [10] = "SHUTDOWN", [12] = "UINTR",	 [13] = "UIRET",
		[14] = "SWINTR",     [15] = "SYSCALL",
	};
	const uint64_t with_vector =
		HWT_BIT(1) | HWT_BIT(5) | HWT_BIT(9) | HWT_BIT(12) | HWT_BIT(14);
	const char *type = types[packet->type] ? types[packet->type] : "reserved";
	const char *ip = packet->binds_fup ? " IP" : "";

	if (!(with_vector & HWT_BIT(packet->type)))
		return print(dumper, "%#" PRIx64 " %s%s", packet->value, type, ip);
	return print(dumper, "%#" PRIx64 " %s vector %" PRIu64 "%s", packet->value, type,
		     packet->value >> 8, ip);
}

static const char *describe_evd(struct dumper *dumper, const struct hwt_pt_packet *packet)
{
	static const char *const types[] = { "PFA", "VMXQ", "VMXR" };

	return print(dumper, "%#" PRIx64 " %s", packet->value,
		     packet->type < HWT_COUNT(types) ? types[packet->type] : "reserved");
}

static const char *describe_trig(struct dumper *dumper, const struct hwt_pt_packet *packet)
{
	char count[sizeof(" ICNT 4294967295")] = "";

	if (packet->type & HWT_PT_TRIG_COUNTS)
		snprintf(count, sizeof(count), " ICNT %u", packet->count);
	return print(dumper, "TRBV %#" PRIx64 "%s%s%s", packet->value, count,
		     packet->type & HWT_PT_TRIG_MULTIPLE ? " MULT" : "",
		     packet->binds_fup ? " IP" : "");
}

static const char *describe(struct dumper *dumper, const struct hwt_pt_packet *packet)
{
	uint64_t value = packet->value;

	switch (packet->kind) {
	case HWT_PT_TNT:
		return describe_tnt(dumper, packet);
	case HWT_PT_TIP ... HWT_PT_FUP:
		return describe_ip(dumper, packet);
	case HWT_PT_MODE_EXEC:
	case HWT_PT_MODE_TSX:
		return describe_mode(dumper, packet);
	case HWT_PT_TMA:
		return packet->is_corrupt ? "corrupt (erratum SKZ84)"
					  : print(dumper, "CTC %#" PRIx64 " FC %#" PRIx64,
						  hwt_field(value, 0, 16), hwt_field(value, 24, 9));
	case HWT_PT_PIP:
		return print(dumper, "%#" PRIx64 "%s", value,
			     value & HWT_PT_PIP_NON_ROOT ? " NR" : "");
	case HWT_PT_CFE:
		return describe_cfe(dumper, packet);
	case HWT_PT_EVD:
		return describe_evd(dumper, packet);
	case HWT_PT_TRIG:
		return describe_trig(dumper, packet);
	case HWT_PT_BBP:
		return print(dumper, "type %#x, items of %u bytes", packet->type, packet->count);
	case HWT_PT_BIP:
		return print(dumper, "ID %u value %#" PRIx64, packet->type, value);
	case HWT_PT_BEP:
		return packet->binds_fup ? "IP" : "";
	case HWT_PT_BAD:
		return packet->is_unknown ? "unknown opcode" : "";
	case HWT_PT_PSB:
	case HWT_PT_OVF:
		dumper->last_ip = 0;
		return "";
	case HWT_PT_PAD:
	case HWT_PT_PSBEND:
	case HWT_PT_STOP:
	case HWT_PT_EXSTOP:
		return "";
	default:
		return print(dumper, "%#" PRIx64, value);
	}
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
		struct hwt_pt_packet packet = hwt_pt_read_packet(&dumper->parser, bytes);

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
