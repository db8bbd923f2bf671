#include "decoders/intel-pt/packet.h"

#include "decoders/sync_search.h"
#include "metadata/pt_errata.h"

const uint64_t hwt_pt_tip_masks[256] = {
	[HWT_PT_IP_LOW_16 << 5 | HWT_PT_OP_TIP] = 0xffff,
	[HWT_PT_IP_LOW_32 << 5 | HWT_PT_OP_TIP] = 0xffffffff,
	[HWT_PT_IP_SIGNED_48 << 5 | HWT_PT_OP_TIP] = UINT64_MAX,
	[HWT_PT_IP_LOW_48 << 5 | HWT_PT_OP_TIP] = 0xffffffffffff,
};

const uint8_t hwt_pt_tip_sizes[256] = {
	[HWT_PT_IP_LOW_16 << 5 | HWT_PT_OP_TIP] = 3,
	[HWT_PT_IP_LOW_32 << 5 | HWT_PT_OP_TIP] = 5,
	[HWT_PT_IP_SIGNED_48 << 5 | HWT_PT_OP_TIP] = 7,
	[HWT_PT_IP_LOW_48 << 5 | HWT_PT_OP_TIP] = 7,
};

#define BAD ((struct hwt_pt_packet){ .kind = HWT_PT_BAD })
#define UNKNOWN ((struct hwt_pt_packet){ .kind = HWT_PT_BAD, .is_unknown = true })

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

HWT_INLINE struct hwt_pt_packet ip(enum hwt_pt_kind kind, uint8_t first, struct hwt_cursor *c)
{
	enum hwt_pt_ip_form form = first >> 5;

	if (hwt_pt_ip_size(form) > 8)
		return BAD;

	struct hwt_pt_packet packet = with_payload(kind, c, hwt_pt_ip_size(form));
	packet.ip_form = form;
	return packet;
}

static struct hwt_pt_packet cyc(unsigned errata, uint8_t first, struct hwt_cursor *c)
{
	struct hwt_pt_packet packet = { .kind = HWT_PT_CYC, .value = first >> 3 };
	struct hwt_cursor ahead = *c;
	bool more = first & 4;

	/* Erratum SKD007: an OVF may take the place of the bytes that should follow. */
	if (more && (errata & HWT_PT_SKD007) && hwt_cursor_u16(&ahead) == HWT_PT_OVF_BYTES)
		return packet;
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
		return UNKNOWN;
	return (struct hwt_pt_packet){
		.kind = payload & HWT_PT_MODE_IS_TSX ? HWT_PT_MODE_TSX : HWT_PT_MODE_EXEC,
		.value = payload % HWT_PT_MODE_IS_TSX,
	};
}

/* Erratum SKZ84: in a guest, the payload may be corrupt, and a stray byte then follows it. */
static struct hwt_pt_packet tma(unsigned errata, struct hwt_cursor *c)
{
	const uint64_t reserved = UINT64_C(0xfe00ff0000);
	struct hwt_pt_packet packet = with_payload(HWT_PT_TMA, c, 5);

	packet.is_corrupt = (errata & HWT_PT_SKZ84) && (packet.value & reserved);
	hwt_cursor_skip(c, packet.is_corrupt);
	return packet;
}

static struct hwt_pt_packet cfe(struct hwt_cursor *c)
{
	struct hwt_pt_packet packet = with_payload(HWT_PT_CFE, c, 2);

	packet.type = packet.value & 0x1f;
	packet.binds_fup = packet.value & HWT_PT_HAS_IP;
	return packet;
}

static struct hwt_pt_packet typed(enum hwt_pt_kind kind, unsigned type, struct hwt_cursor *c,
				  size_t size)
{
	struct hwt_pt_packet packet = with_payload(kind, c, size);

	packet.type = (uint8_t)type;
	return packet;
}

static struct hwt_pt_packet bbp(struct hwt_cursor *c)
{
	const uint8_t has_small_items = 0x80;
	uint8_t payload = hwt_cursor_u8(c);

	return (struct hwt_pt_packet){ .kind = HWT_PT_BBP,
				       .type = payload & 0x1f,
				       .count = payload & has_small_items ? 4 : 8 };
}

static struct hwt_pt_packet trig(struct hwt_cursor *c)
{
	struct hwt_pt_packet packet = typed(HWT_PT_TRIG, hwt_cursor_u8(c), c, 1);

	packet.binds_fup = packet.type & HWT_PT_HAS_IP;
	if (packet.type & HWT_PT_TRIG_COUNTS)
		packet.count = hwt_cursor_u16(c);
	return packet;
}

/* The extended packets whose second byte says all but the value of their payload. */
static struct hwt_pt_packet plain(uint8_t second, struct hwt_cursor *c)
{
	static const struct {
		uint8_t kind, size;
		bool binds_fup;
	} layouts[256] = {
		// clang-format off
		[HWT_PT_EXT_CBR]    = { HWT_PT_CBR, 2, false },
		[HWT_PT_EXT_PSBEND] = { HWT_PT_PSBEND, 0, false },
		[HWT_PT_EXT_OVF]    = { HWT_PT_OVF, 0, false },
		[0x43] = { HWT_PT_PIP, 6, false },
		[0xc8] = { HWT_PT_VMCS, 5, false },
		[0x83] = { HWT_PT_STOP, 0, false },
		[0xc2] = { HWT_PT_MWAIT, 8, false },
		[0x22] = { HWT_PT_PWRE, 2, false },
		[0xa2] = { HWT_PT_PWRX, 5, false },
		[0x12] = { HWT_PT_PTW, 4, false },    [0x92] = { HWT_PT_PTW, 4, true },
		[0x32] = { HWT_PT_PTW, 8, false },    [0xb2] = { HWT_PT_PTW, 8, true },
		[0x62] = { HWT_PT_EXSTOP, 0, false }, [0xe2] = { HWT_PT_EXSTOP, 0, true },
		[0x33] = { HWT_PT_BEP, 0, false },    [0xb3] = { HWT_PT_BEP, 0, true },
		// clang-format on
	};

	if (layouts[second].kind == HWT_PT_BAD)
		return UNKNOWN;

	struct hwt_pt_packet packet = with_payload(layouts[second].kind, c, layouts[second].size);
	packet.binds_fup = layouts[second].binds_fup;
	return packet;
}

static struct hwt_pt_packet extended(unsigned errata, struct hwt_cursor *c)
{
	enum {
		CFE = 0x13,
		EVD = 0x53,
		BBP = 0x63,
		LONG_TNT = 0xa3,
		THREE_BYTE_OPCODE = 0xc3,
		MNT = 0x88,
	};
	uint8_t second = hwt_cursor_u8(c);

	switch (second) {
	case HWT_PT_EXT_PSB:
		if (hwt_cursor_uint(c, 6) != HWT_PT_PSB_HALF >> 16 ||
		    hwt_cursor_u64(c) != HWT_PT_PSB_HALF)
			return BAD;
		return (struct hwt_pt_packet){ .kind = HWT_PT_PSB };
	case HWT_PT_EXT_TMA:
		return tma(errata, c);
	case LONG_TNT:
		return tnt(hwt_cursor_uint(c, 6));
	case THREE_BYTE_OPCODE:
		return hwt_cursor_u8(c) == MNT ? with_payload(HWT_PT_MNT, c, 8) : UNKNOWN;
	case CFE:
		return cfe(c);
	case EVD:
		return typed(HWT_PT_EVD, hwt_cursor_u8(c) & 0x3f, c, 8);
	case BBP:
		return bbp(c);
	default:
		return plain(second, c);
	}
}

static struct hwt_pt_packet parse(const struct hwt_pt_parser *parser, uint8_t first,
				  struct hwt_cursor *c)
{
	if (parser->item_size && (first & 7) == 4)
		return typed(HWT_PT_BIP, first >> 3, c, parser->item_size);
	if (hwt_pt_is_short_tnt(first))
		return tnt(first >> 1);
	if (hwt_pt_is_cyc(first))
		return cyc(parser->errata, first, c);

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
		return extended(parser->errata, c);
	case HWT_PT_OP_TSC:
		return with_payload(HWT_PT_TSC, c, 7);
	case HWT_PT_OP_MTC:
		return with_payload(HWT_PT_MTC, c, 1);
	case HWT_PT_OP_MODE:
		return mode(c);
	case HWT_PT_OP_TRIG:
		return trig(c);
	default:
		return UNKNOWN;
	}
}

/* A block ends at its BEP, or at any other packet that cannot come between its items. */
static bool fits_in_block(enum hwt_pt_kind kind)
{
	const uint64_t others = HWT_BIT(HWT_PT_BIP) | HWT_BIT(HWT_PT_PAD) | HWT_BIT(HWT_PT_FUP) |
				HWT_BIT(HWT_PT_MNT) | HWT_BIT(HWT_PT_EXSTOP) |
				HWT_BIT(HWT_PT_PWRE) | HWT_BIT(HWT_PT_PWRX) | HWT_BIT(HWT_PT_TRIG);

	return hwt_pt_is_timing(kind) || (others & HWT_BIT(kind));
}

struct hwt_pt_packet hwt_pt_read_packet(struct hwt_pt_parser *parser, struct hwt_cursor *c)
{
	uint8_t first = hwt_cursor_u8(c);
	struct hwt_cursor rest = *c;
	struct hwt_pt_packet packet = parse(parser, first, &rest);

	if (rest.overrun)
		packet = BAD;
	if (packet.kind != HWT_PT_BAD)
		*c = rest;
	if (packet.kind == HWT_PT_BBP)
		parser->item_size = packet.count;
	else if (parser->item_size && !fits_in_block(packet.kind))
		parser->item_size = 0;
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
