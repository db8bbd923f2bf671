/*
 * Reads and writes Intel PT packets, as the SDM's chapter on Processor Trace defines them. TRIG is
 * from the Instruction Set Extensions reference.
 */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

enum hwt_pt_kind {
	HWT_PT_BAD, /* not a packet, or cut short */
	HWT_PT_PAD,
	HWT_PT_TNT,
	HWT_PT_TIP,
	HWT_PT_TIP_PGE,
	HWT_PT_TIP_PGD,
	HWT_PT_FUP,
	HWT_PT_MODE_EXEC,
	HWT_PT_MODE_TSX,
	HWT_PT_PSB,
	HWT_PT_PSBEND,
	HWT_PT_OVF,
	HWT_PT_TSC,
	HWT_PT_TMA,
	HWT_PT_MTC,
	HWT_PT_CYC,
	HWT_PT_CBR,
	HWT_PT_PIP,
	HWT_PT_VMCS,
	HWT_PT_STOP,
	HWT_PT_MNT,
	HWT_PT_PTW,
	HWT_PT_EXSTOP,
	HWT_PT_MWAIT,
	HWT_PT_PWRE,
	HWT_PT_PWRX,
	HWT_PT_CFE,
	HWT_PT_EVD,
	HWT_PT_TRIG,
	HWT_PT_BBP,
	HWT_PT_BIP,
	HWT_PT_BEP,
	HWT_PT_KINDS,
};

/* First bytes. In the four that carry an address, the top three bits say how it is compressed. */
enum hwt_pt_opcode {
	HWT_PT_OP_PAD = 0x00,
	HWT_PT_OP_TIP_PGD = 0x01,
	HWT_PT_OP_EXTENDED = 0x02,
	HWT_PT_OP_TIP = 0x0d,
	HWT_PT_OP_TIP_PGE = 0x11,
	HWT_PT_OP_TSC = 0x19,
	HWT_PT_OP_FUP = 0x1d,
	HWT_PT_OP_MTC = 0x59,
	HWT_PT_OP_MODE = 0x99,
	HWT_PT_OP_TRIG = 0xd9,
};

/* Second bytes, after HWT_PT_OP_EXTENDED. */
enum hwt_pt_extended_opcode {
	HWT_PT_EXT_CBR = 0x03,
	HWT_PT_EXT_PTW = 0x12, /* with a payload of four bytes */
	HWT_PT_EXT_PSBEND = 0x23,
	HWT_PT_EXT_TMA = 0x73,
	HWT_PT_EXT_PSB = 0x82,
	HWT_PT_EXT_OVF = 0xf3,
};

enum hwt_pt_ip_form {
	HWT_PT_IP_NONE = 0,
	HWT_PT_IP_LOW_16 = 1,
	HWT_PT_IP_LOW_32 = 2,
	HWT_PT_IP_SIGNED_48 = 3,
	HWT_PT_IP_LOW_48 = 4,
	HWT_PT_IP_FULL = 6,
};

/* Bits of a MODE packet's payload. */
enum {
	HWT_PT_EXEC_64 = 1,
	HWT_PT_EXEC_32 = 2,
	HWT_PT_EXEC_IF = 4, /* the interrupt flag, under Event Trace */
	HWT_PT_TSX_INSIDE = 1,
	HWT_PT_TSX_ABORT = 2,
	HWT_PT_MODE_IS_TSX = 0x20,
};

/* Flags in other packets. */
enum {
	HWT_PT_HAS_IP = 0x80,	   /* in PTW, EXSTOP, BEP, CFE and TRIG: a FUP follows */
	HWT_PT_PIP_NON_ROOT = 1,   /* the CPU runs a virtual machine */
	HWT_PT_TRIG_COUNTS = 0x40, /* the packet has an instruction count */
	HWT_PT_TRIG_MULTIPLE = 0x20,
};

/* An OVF packet's two bytes, as a little-endian number. */
#define HWT_PT_OVF_BYTES (HWT_PT_EXT_OVF << 8 | HWT_PT_OP_EXTENDED)

#define HWT_PT_MTC_SIZE 2
#define HWT_PT_PSB_SIZE 16
#define HWT_PT_PSB_HALF UINT64_C(0x8202820282028202)

struct hwt_pt_packet {
	enum hwt_pt_kind kind;
	enum hwt_pt_ip_form ip_form;
	uint64_t value;	 /* TNT: the bits, oldest highest. TMA: CTC, and the fast counter << 24. */
	unsigned count;	 /* TNT: how many bits. TRIG: instructions. BBP: the size of its items. */
	uint8_t type;	 /* of a CFE, an EVD or a BBP; the ID of a BIP; the flags of a TRIG */
	bool binds_fup;	 /* the next FUP only says where this happened */
	bool is_unknown; /* BAD: no specification that we know has this opcode */
	bool is_corrupt; /* TMA: erratum SKZ84 has spoilt the value */
};

/* What it takes, beside the bytes, to tell one packet from the next. */
struct hwt_pt_parser {
	unsigned errata;
	/*
	 * In a block, such as a PEBS record, the size of each item; otherwise 0. An item's first
	 * byte would be a short TNT anywhere else.
	 */
	unsigned item_size;
};

/* Reads one packet. After a bad one the cursor has moved by one byte. */
struct hwt_pt_packet hwt_pt_read_packet(struct hwt_pt_parser *parser, struct hwt_cursor *c);

static inline bool hwt_pt_is_timing(enum hwt_pt_kind kind)
{
	return kind >= HWT_PT_TSC && kind <= HWT_PT_CBR;
}

/* The offset of the first PSB, or the size of `bytes` if there is none. */
size_t hwt_pt_find_psb(struct hwt_cursor bytes);

/* By first byte, the size of a TIP that has an address of up to 48 bits. Otherwise 0. */
extern const uint8_t hwt_pt_tip_sizes[256];

/* And the bits of the address that it gives. */
extern const uint64_t hwt_pt_tip_masks[256];

static inline bool hwt_pt_is_short_tnt(uint8_t first_byte)
{
	return !(first_byte & 1) & (first_byte > HWT_PT_OP_EXTENDED);
}

static inline bool hwt_pt_is_cyc(uint8_t first_byte)
{
	return (first_byte & 3) == 3;
}

/* A common packet that says nothing of the flow: a PAD, an MTC or a CYC. */
struct hwt_pt_filler {
	unsigned size; /* 0 if there is none */
	uint64_t cycles;
};

/*
 * The CYC of one or two bytes that `bytes` start with. One that erratum
 * SKD007 may have cut short with an OVF is left to hwt_pt_read_packet().
 */
HWT_INLINE struct hwt_pt_filler hwt_pt_short_cyc(uint64_t bytes)
{
	uint64_t is_longer = bytes >> 2 & 1;

	if (hwt_unlikely(!hwt_pt_is_cyc((uint8_t)bytes) || (bytes & 0x104) == 0x104 ||
			 (uint16_t)(bytes >> 8) == HWT_PT_OVF_BYTES))
		return (struct hwt_pt_filler){ 0, 0 };
	return (struct hwt_pt_filler){ 1 + (unsigned)is_longer,
				       hwt_field(bytes, 3, 5) |
					       (hwt_field(bytes, 9, 7) << 5 & -is_longer) };
}

/* The next packet, if it is one of those. */
HWT_INLINE struct hwt_pt_filler hwt_pt_peek_filler(struct hwt_cursor packets)
{
	uint64_t bytes = hwt_cursor_u32(&packets);

	if (packets.overrun)
		return (struct hwt_pt_filler){ 0, 0 };
	if ((uint8_t)bytes == HWT_PT_OP_PAD)
		return (struct hwt_pt_filler){ 1, 0 };
	if ((uint8_t)bytes == HWT_PT_OP_MTC)
		return (struct hwt_pt_filler){ HWT_PT_MTC_SIZE, 0 };
	return hwt_pt_short_cyc(bytes);
}

/* The payload size of an IP packet; more than 8 for a reserved form. */
static inline size_t hwt_pt_ip_size(enum hwt_pt_ip_form form)
{
	static const uint8_t sizes[8] = { 0, 2, 4, 6, 6, 0xff, 8, 0xff };

	return sizes[form];
}

static inline uint64_t hwt_pt_expand_ip(enum hwt_pt_ip_form form, uint64_t payload,
					uint64_t last_ip)
{
	if (form == HWT_PT_IP_SIGNED_48)
		return (uint64_t)hwt_sign_extend(payload, 48);
	return (last_ip & ~hwt_mask(8 * (unsigned)hwt_pt_ip_size(form))) | payload;
}

/* Appends an IP packet in the shortest form that `last_ip` allows. */
void hwt_pt_put_ip(struct hwt_buffer *out, enum hwt_pt_opcode opcode, uint64_t ip,
		   uint64_t last_ip);
void hwt_pt_put_psb(struct hwt_buffer *out);

static inline void hwt_pt_put_pair(struct hwt_buffer *out, enum hwt_pt_opcode opcode,
				   unsigned second)
{
	hwt_buffer_uint(out, opcode | (second & 0xff) << 8, 2);
}
