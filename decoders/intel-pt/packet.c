#include "decoders/intel-pt/packet.h"

#include "decoders/sync_search.h"

const uint8_t hwt_pt_tip_sizes[256] = {
	[HWT_PT_IP_LOW_16 << 5 | HWT_PT_OP_TIP] = 3,
	[HWT_PT_IP_LOW_32 << 5 | HWT_PT_OP_TIP] = 5,
	[HWT_PT_IP_SIGNED_48 << 5 | HWT_PT_OP_TIP] = 7,
	[HWT_PT_IP_LOW_48 << 5 | HWT_PT_OP_TIP] = 7,
};

#define BAD ((struct hwt_pt_packet){ .kind = HWT_PT_BAD })

static struct hwt_pt_packet with_payload(enum hwt_pt_kind kind, struct hwt_cursor *c, size_t size)
{
	return (struct hwt_pt_packet){ .kind = kind, .value = hwt_cursor_uint(c, size) };
}

/* The highest set bit is a marker, and the branch bits lie below it. */
static struct hwt_pt_packet tnt(uint64_t marked)
{
	if (!marked)
		return BAD;

	unsigned count = 63 - (unsigned)__builtin_clzll(marked);
	return (struct hwt_pt_packet){ .kind = HWT_PT_TNT,
				       .value = marked & hwt_mask(count),
				       .count = count };
}

static struct hwt_pt_packet ip(enum hwt_pt_kind kind, uint8_t first, struct hwt_cursor *c)
{
	enum hwt_pt_ip_form form = first >> 5;

	if (hwt_pt_ip_size(form) > 8)
		return BAD;

	struct hwt_pt_packet packet = with_payload(kind, c, hwt_pt_ip_size(form));
	packet.ip_form = form;
	return packet;
}

static struct hwt_pt_packet cyc(uint8_t first, struct hwt_cursor *c)
{
	struct hwt_pt_packet packet = { .kind = HWT_PT_CYC, .value = first >> 3 };
	bool more = first & 4;

	for (unsigned shift = 5; more; shift += 7) {
		uint8_t byte = hwt_cursor_u8(c);

		if (shift >= 64)
			return BAD;
		packet.value |= (uint64_t)(byte >> 1) << shift;
		more = byte & 1;
	}
	return packet;
}

static struct hwt_pt_packet mode(struct hwt_cursor *c)
{
	uint8_t payload = hwt_cursor_u8(c);

	if (payload >= 2 * HWT_PT_MODE_IS_TSX)
		return BAD;
	return (struct hwt_pt_packet){
		.kind = payload & HWT_PT_MODE_IS_TSX ? HWT_PT_MODE_TSX : HWT_PT_MODE_EXEC,
		.value = payload % HWT_PT_MODE_IS_TSX,
	};
}

static struct hwt_pt_packet extended(struct hwt_cursor *c)
{
	static const struct {
		uint8_t kind, size;
	} plain[256] = {
		[HWT_PT_EXT_CBR] = { HWT_PT_CBR, 2 }, [HWT_PT_EXT_PSBEND] = { HWT_PT_PSBEND, 0 },
		[HWT_PT_EXT_TMA] = { HWT_PT_TMA, 5 }, [0xf3] = { HWT_PT_OVF, 0 },
		[0x43] = { HWT_PT_PIP, 6 },	      [0xc8] = { HWT_PT_VMCS, 5 },
		[0x83] = { HWT_PT_STOP, 0 },	      [0x12] = { HWT_PT_PTW, 4 },
		[0x92] = { HWT_PT_PTW, 4 },	      [0x32] = { HWT_PT_PTW, 8 },
		[0xb2] = { HWT_PT_PTW, 8 },	      [0x62] = { HWT_PT_EXSTOP, 0 },
		[0xe2] = { HWT_PT_EXSTOP, 0 },	      [0xc2] = { HWT_PT_MWAIT, 8 },
		[0x22] = { HWT_PT_PWRE, 2 },	      [0xa2] = { HWT_PT_PWRX, 5 },
		[0x13] = { HWT_PT_CFE, 2 },
	};
	enum {
		LONG_TNT = 0xa3,
		MAINTENANCE = 0xc3,
		EVENT_DATA = 0x53,
		HAS_IP = 0x80
	};
	uint8_t second = hwt_cursor_u8(c);
	struct hwt_pt_packet packet;

	switch (second) {
	case HWT_PT_EXT_PSB:
		if (hwt_cursor_uint(c, 6) != HWT_PT_PSB_HALF >> 16 ||
		    hwt_cursor_u64(c) != HWT_PT_PSB_HALF)
			return BAD;
		return (struct hwt_pt_packet){ .kind = HWT_PT_PSB };
	case LONG_TNT:
		return tnt(hwt_cursor_uint(c, 6));
	case MAINTENANCE:
		return hwt_cursor_u8(c) == 0x88 ? with_payload(HWT_PT_MNT, c, 8) : BAD;
	case EVENT_DATA:
		hwt_cursor_skip(c, 1);
		return with_payload(HWT_PT_EVD, c, 8);
	default:
		packet = with_payload(plain[second].kind, c, plain[second].size);
		if (packet.kind == HWT_PT_PTW || packet.kind == HWT_PT_EXSTOP)
			packet.binds_fup = second & HAS_IP;
		if (packet.kind == HWT_PT_CFE)
			packet.binds_fup = packet.value & HAS_IP;
		return packet;
	}
}

static struct hwt_pt_packet parse(uint8_t first, struct hwt_cursor *c)
{
	if (hwt_pt_is_short_tnt(first))
		return tnt(first >> 1);
	if ((first & 3) == 3)
		return cyc(first, c);

	switch (first & 0x1f) {
	case HWT_PT_OP_TIP:
		return ip(HWT_PT_TIP, first, c);
	case HWT_PT_OP_TIP_PGE:
		return ip(HWT_PT_TIP_PGE, first, c);
	case HWT_PT_OP_TIP_PGD:
		return ip(HWT_PT_TIP_PGD, first, c);
	case HWT_PT_OP_FUP:
		return ip(HWT_PT_FUP, first, c);
	default:
		break;
	}

	switch (first) {
	case HWT_PT_OP_PAD:
		return (struct hwt_pt_packet){ .kind = HWT_PT_PAD };
	case HWT_PT_OP_EXTENDED:
		return extended(c);
	case HWT_PT_OP_TSC:
		return with_payload(HWT_PT_TSC, c, 7);
	case HWT_PT_OP_MTC:
		return with_payload(HWT_PT_MTC, c, 1);
	case HWT_PT_OP_MODE:
		return mode(c);
	default:
		return BAD;
	}
}

struct hwt_pt_packet hwt_pt_read_packet(struct hwt_cursor *c)
{
	uint8_t first = hwt_cursor_u8(c);
	struct hwt_cursor rest = *c;
	struct hwt_pt_packet packet = parse(first, &rest);

	if (rest.overrun || packet.kind == HWT_PT_BAD)
		return BAD;
	*c = rest;
	return packet;
}

size_t hwt_pt_find_psb(struct hwt_cursor bytes)
{
	static const uint64_t pattern[2] = { HWT_PT_PSB_HALF, HWT_PT_PSB_HALF };
	struct hwt_cursor after = bytes;
	size_t distance =
		hwt_find_sync_pattern(bytes, hwt_cursor_over(pattern, sizeof(pattern)), 0x7f);

	if (distance == hwt_cursor_left(&bytes))
		return distance;

	/* The payload before a PSB may end in the same pattern, so the PSB ends the run. */
	hwt_cursor_skip(&after, distance + HWT_PT_PSB_SIZE);
	for (unsigned extra = 0; extra < 4 && hwt_cursor_u16(&after) == (uint16_t)HWT_PT_PSB_HALF;
	     extra++)
		distance += 2;
	return distance;
}

void hwt_pt_put_ip(struct hwt_buffer *out, enum hwt_pt_opcode opcode, uint64_t ip, uint64_t last_ip)
{
	enum hwt_pt_ip_form form = HWT_PT_IP_FULL;

	if ((ip ^ last_ip) >> 16 == 0)
		form = HWT_PT_IP_LOW_16;
	else if ((ip ^ last_ip) >> 32 == 0)
		form = HWT_PT_IP_LOW_32;
	else if ((uint64_t)hwt_sign_extend(ip, 48) == ip)
		form = HWT_PT_IP_SIGNED_48;
	hwt_buffer_u8(out, opcode | form << 5);
	hwt_buffer_uint(out, ip, hwt_pt_ip_size(form));
}

void hwt_pt_put_psb(struct hwt_buffer *out)
{
	hwt_buffer_u64(out, HWT_PT_PSB_HALF);
	hwt_buffer_u64(out, HWT_PT_PSB_HALF);
}
