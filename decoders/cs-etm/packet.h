/*
 * Reads ETMv4 and ETE instruction-trace packets, as Arm's architecture specifications define them.
 */
#pragma once

#include "metadata/etm.h"

enum hwt_etm_header {
	HWT_ETM_OP_EXTENSION = 0x00,
	HWT_ETM_OP_TRACE_INFO = 0x01,
	HWT_ETM_OP_TIMESTAMP = 0x02,
	HWT_ETM_OP_TRACE_ON = 0x04,
	HWT_ETM_OP_EXCEPTION = 0x06,
	HWT_ETM_OP_EXCEPTION_RETURN = 0x07,
	HWT_ETM_OP_COMMIT = 0x2d,
	HWT_ETM_OP_CONTEXT = 0x81,
	HWT_ETM_OP_ADDRESS_CONTEXT_64 = 0x85,
	HWT_ETM_OP_ADDRESS_MATCH = 0x90, /* plus the index in the address history, 0 to 2 */
	HWT_ETM_OP_ADDRESS_SHORT = 0x95,
	HWT_ETM_OP_ADDRESS_32 = 0x9a,
	HWT_ETM_OP_ADDRESS_64 = 0x9d,
	HWT_ETM_OP_FIRST_ATOM = 0xc0,
};

enum hwt_etm_exception_type {
	HWT_ETM_EXCEPTION_CALL = 0x02,
	HWT_ETM_EXCEPTION_DATA_FAULT = 0x0c,
	HWT_ETM_EXCEPTION_IRQ = 0x0e,
};

/* Bits of a context's first byte, above the exception level. */
enum {
	HWT_ETM_CONTEXT_64_BIT = 0x10,
	HWT_ETM_CONTEXT_NON_SECURE = 0x20,
	HWT_ETM_CONTEXT_HAS_VMID = 0x40,
	HWT_ETM_CONTEXT_HAS_ID = 0x80,
};

#define HWT_ETM_SYNC_SIZE 12
#define HWT_ETM_HISTORY 3

extern const uint8_t hwt_etm_sync[HWT_ETM_SYNC_SIZE];

/* For each header: its atoms, oldest lowest and 1 for taken, below a set marker bit. Else 0. */
extern const uint32_t hwt_etm_atoms[256];

/* For the header of a plain A64 address: the packet's size. A short one may have a byte more. */
extern const uint8_t hwt_etm_address_sizes[256];

enum hwt_etm_packet_kind {
	HWT_ETM_BAD,
	HWT_ETM_CUT_SHORT,
	HWT_ETM_NEEDS_OPENCSD, /* affects the flow in a way that the fast engine lacks */
	HWT_ETM_IRRELEVANT,    /* has no bearing on the flow */
	HWT_ETM_TRACE_INFO,
	HWT_ETM_TIMESTAMP,
	HWT_ETM_CYCLES,
	HWT_ETM_INSTRUMENTATION,
	HWT_ETM_TRACE_ON,
	HWT_ETM_OVERFLOW,
	HWT_ETM_ATOMS,
	HWT_ETM_ADDRESS, /* possibly with a context */
	HWT_ETM_CONTEXT,
	HWT_ETM_EXCEPTION,	  /* an address packet follows, with the return address */
	HWT_ETM_EXCEPTION_RETURN, /* follows such a branch; only in an M-profile guest */
};

struct hwt_etm_context {
	bool present, is_64_bit;
	unsigned level;
	int tid; /* HWT_NONE if this packet does not say */
	bool has_vmid;
	uint32_t vmid;
};

#define HWT_ETM_UNKNOWN_CYCLES UINT64_MAX

struct hwt_etm_packet {
	enum hwt_etm_packet_kind kind;
	/*
	 * The address, timestamp, exception type or payload. For CYCLES, how many elements it
	 * commits.
	 */
	uint64_t value;
	/* Since the last CYCLES packet, or HWT_ETM_UNKNOWN_CYCLES if the packet does not say. */
	uint64_t cycles;
	struct hwt_etm_context context;
	bool is_thumb_address; /* if so, `value` and `context` are set whatever the kind */
	bool at_target;	       /* the exception's address is also the last branch's target */
};

/* Holds what packets are compressed against. Trace Info resets it. */
struct hwt_etm_reader {
	struct hwt_cursor packets;
	const struct hwt_etm_cpu *cpu;
	uint64_t addresses[HWT_ETM_HISTORY]; /* newest first */
	uint64_t timestamp, cycle_threshold;
};

struct hwt_etm_packet hwt_etm_read_packet(struct hwt_etm_reader *reader);

/* The offset of the first A-Sync, or the size of `bytes` if there is none. */
size_t hwt_etm_find_sync(struct hwt_cursor bytes);

/*
 * Takes one sync period: the bytes up to the next A-Sync, not counting one that is at the cursor.
 * Packets are read a period at a time, so that a damaged one cannot swallow a sync point.
 */
struct hwt_cursor hwt_etm_take_period(struct hwt_cursor *bytes);

/* Whether the packet ends its period with a gap. A buffer may well end in mid-packet. */
static inline bool hwt_etm_is_damage(enum hwt_etm_packet_kind kind, bool in_last_period)
{
	return kind == HWT_ETM_BAD || (kind == HWT_ETM_CUT_SHORT && !in_last_period);
}

/* Whether an exception of this type is one that an instruction such as SVC asks for. */
static inline bool hwt_etm_is_call(const struct hwt_etm_cpu *cpu, unsigned type)
{
	const unsigned m_profile_svc = 0x0b, etm3_svc = 0x0a;

	if (cpu->profile == HWT_PROFILE_M)
		return type == m_profile_svc;
	return type == (cpu->kind == HWT_ETM_V3 ? etm3_svc : HWT_ETM_EXCEPTION_CALL);
}

/* The type of a halt by a debugger, with which a guest's trace ends at an exact address. */
static inline unsigned hwt_etm_halt_type(bool is_m_profile)
{
	return is_m_profile ? 0x18 : 0x01;
}

/* Whether only OpenCSD can follow code in that context. */
static inline bool hwt_etm_is_aarch32(const struct hwt_etm_cpu *cpu, struct hwt_etm_context context)
{
	return context.present && !context.is_64_bit && !hwt_etm_is_thumb_guest(cpu);
}

/* Linux puts the thread ID in the context ID, or in the VMID if it runs at EL2. */
static inline bool hwt_etm_tid_is_in_vmid(const struct hwt_etm_cpu *cpu)
{
	return !cpu->is_guest &&
	       (cpu->config & (HWT_TRCCONFIGR_VMID | HWT_TRCCONFIGR_VMID_IS_CONTEXT));
}

static inline void hwt_etm_push_address(uint64_t history[HWT_ETM_HISTORY], uint64_t address)
{
	history[2] = history[1];
	history[1] = history[0];
	history[0] = address;
}

/* The low 16 bits of a long address are stored as two groups of 7, without the alignment bits. */
static inline uint64_t hwt_etm_long_address(uint64_t payload)
{
	return (payload & ~hwt_mask(16)) | hwt_field(payload, 8, 7) << 9 |
	       hwt_field(payload, 0, 7) << 2;
}

/* The payload of a plain A64 address packet. False if `header` starts some other packet. */
HWT_INLINE bool hwt_etm_read_address(struct hwt_cursor *c, uint8_t header,
				     const uint64_t history[HWT_ETM_HISTORY], uint64_t *address)
{
	if (header == HWT_ETM_OP_ADDRESS_SHORT) {
		uint64_t low = hwt_cursor_u8(c);

		if (low & 0x80)
			*address = (history[0] & ~hwt_mask(17)) | (uint64_t)hwt_cursor_u8(c) << 9 |
				   (low & 0x7f) << 2;
		else
			*address = (history[0] & ~hwt_mask(9)) | low << 2;
	} else if ((uint8_t)(header - HWT_ETM_OP_ADDRESS_MATCH) < HWT_ETM_HISTORY) {
		*address = history[header - HWT_ETM_OP_ADDRESS_MATCH];
	} else if (header == HWT_ETM_OP_ADDRESS_32) {
		*address = (history[0] & ~hwt_mask(32)) | hwt_etm_long_address(hwt_cursor_u32(c));
	} else if (header == HWT_ETM_OP_ADDRESS_64) {
		*address = hwt_etm_long_address(hwt_cursor_u64(c));
	} else {
		return false;
	}
	return true;
}
