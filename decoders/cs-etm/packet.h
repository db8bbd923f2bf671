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
	HWT_ETM_OP_INSTRUMENTATION = 0x09,
	HWT_ETM_OP_CYCLES_2 = 0x0c, /* by format. Each has the headers up to the next */
	HWT_ETM_OP_CYCLES_1 = 0x0e,
	HWT_ETM_OP_CYCLES_3 = 0x10,
	HWT_ETM_OP_LAST_CYCLES = 0x1f,
	HWT_ETM_OP_COMMIT = 0x2d,
	HWT_ETM_OP_IGNORE = 0x70,
	HWT_ETM_OP_CONTEXT = 0x81,
	HWT_ETM_OP_ADDRESS_MATCH = 0x90, /* plus the index in the address history, 0 to 2 */

	/* The header after each of these four is the same packet for Thumb code. */
	HWT_ETM_OP_ADDRESS_CONTEXT_64 = 0x85,
	HWT_ETM_OP_ADDRESS_SHORT = 0x95,
	HWT_ETM_OP_ADDRESS_32 = 0x9a,
	HWT_ETM_OP_ADDRESS_64 = 0x9d,

	HWT_ETM_OP_FIRST_ATOM = 0xc0,
	HWT_ETM_OP_ONE_ATOM = 0xf6, /* plus 1 if it is taken */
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

/* An address from the trace has this bit set if the code there is Thumb, as BX's operand has. */
#define HWT_ETM_THUMB UINT64_C(1)

extern const uint8_t hwt_etm_sync[HWT_ETM_SYNC_SIZE];

/* For each header: its atoms, oldest lowest and 1 for taken, below a set marker bit. Else 0. */
extern const uint32_t hwt_etm_atoms[256];

/* For the header of a plain address: the packet's size. A short one may have a byte more. */
extern const uint8_t hwt_etm_address_sizes[256];

/* Each comment says what the packet's `value` is. */
enum hwt_etm_packet_kind {
	HWT_ETM_UNKNOWN, /* a reserved header */
	HWT_ETM_BAD,
	HWT_ETM_CUT_SHORT,

	/* These do not say where the flow goes. */
	HWT_ETM_IRRELEVANT,
	HWT_ETM_TIMESTAMP, /* the time */
	HWT_ETM_CYCLES,	   /* how many P0 elements it commits */
	HWT_ETM_COMMIT,	   /* the same */
	HWT_ETM_CANCEL,	   /* how many it cancels. Mispredict is a Cancel of none */

	HWT_ETM_TRACE_INFO,	 /* how many P0 elements before it are not yet committed */
	HWT_ETM_INSTRUMENTATION, /* TRCIT's operand */
	HWT_ETM_TRANSACTION_START,
	HWT_ETM_TRANSACTION_COMMIT,
	HWT_ETM_ADDRESS,
	HWT_ETM_CONTEXT,

	/* After these, execution is no longer at the last address given. */
	HWT_ETM_ATOMS,
	HWT_ETM_SOURCE_ADDRESS,
	HWT_ETM_Q,	   /* how many instructions ran; 0 if that is not known */
	HWT_ETM_EXCEPTION, /* its type */
	HWT_ETM_EXCEPTION_RETURN,
	HWT_ETM_FUNCTION_RETURN,
	HWT_ETM_TRANSACTION_FAILURE,
	HWT_ETM_TRACE_ON,
	HWT_ETM_DISCARD,
	HWT_ETM_OVERFLOW,
};

/* Whether the rest of the packet's period is unreadable. */
static inline bool hwt_etm_is_error(enum hwt_etm_packet_kind kind)
{
	return kind <= HWT_ETM_CUT_SHORT;
}

/* A packet leaves out an ID that has not changed, but the reader fills it in. */
struct hwt_etm_context {
	bool present, is_64_bit, has_vmid;
	uint8_t level;
	int tid; /* HWT_NONE if the trace does not say */
	uint32_t vmid;
};

#define HWT_ETM_UNKNOWN_CYCLES UINT64_MAX

/* An exception packet includes the address packet that follows it. */
struct hwt_etm_packet {
	const uint8_t *at;
	enum hwt_etm_packet_kind kind;
	uint32_t atoms; /* as in hwt_etm_atoms. A Cancel's come before it takes effect */
	uint64_t value;
	uint64_t address;
	uint64_t cycles; /* since the last CYCLES packet, or HWT_ETM_UNKNOWN_CYCLES */
	struct hwt_etm_context context;
	bool has_address;
	bool at_target;	     /* the exception's address is also the last branch's target */
	bool mispredicts;    /* after the Cancel, the newest atom turns out to be its opposite */
	bool in_transaction; /* at the Trace Info */
};

/* Holds what packets are compressed against. Trace Info resets it. Set the first two members. */
struct hwt_etm_reader {
	struct hwt_cursor packets;
	const struct hwt_etm_cpu *cpu;
	uint64_t addresses[HWT_ETM_HISTORY]; /* newest first */
	uint64_t timestamp, cycle_threshold;
	struct hwt_etm_context context;
};

struct hwt_etm_packet hwt_etm_read_packet(struct hwt_etm_reader *reader);

/* The offset of the first A-Sync, or the size of `bytes` if there is none. */
size_t hwt_etm_find_sync(struct hwt_cursor bytes);

/*
 * Takes one sync period: the bytes up to the next A-Sync, not counting one that is at the cursor.
 * Packets are read a period at a time, so that a damaged one cannot swallow a sync point.
 */
struct hwt_cursor hwt_etm_take_period(struct hwt_cursor *bytes);

static inline unsigned hwt_etm_atom_count(uint64_t atoms)
{
	return 63 - (unsigned)__builtin_clzll(atoms);
}

/* Whether a cycle count also says how many P0 elements it commits. */
static inline bool hwt_etm_cycles_commit(const struct hwt_etm_cpu *cpu)
{
	return !hwt_field(cpu->idr0, 29, 1); /* COMMOPT */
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

/* On M-profile, the addresses above this are EXC_RETURN and FNC_RETURN values, and not code. */
static inline uint64_t hwt_etm_highest_address(const struct hwt_etm_cpu *cpu)
{
	return cpu->profile == HWT_PROFILE_M ? 0xefffffff : UINT64_MAX;
}

/* M-profile has one instruction set, so its contexts say nothing unless they have IDs. */
static inline bool hwt_etm_needs_context(const struct hwt_etm_cpu *cpu)
{
	return cpu->profile != HWT_PROFILE_M || cpu->is_guest ||
	       (cpu->config & (HWT_TRCCONFIGR_CONTEXT_ID | HWT_TRCCONFIGR_VMID));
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

/*
 * An address is sent without its alignment bits, and its first byte has only seven of the rest. In
 * a long one that is not Thumb, so has the second.
 */
HWT_INLINE uint64_t hwt_etm_long_address(uint64_t payload, bool is_thumb)
{
	if (is_thumb)
		return (payload & ~hwt_mask(8)) | hwt_field(payload, 0, 7) << 1 | HWT_ETM_THUMB;
	return (payload & ~hwt_mask(16)) | hwt_field(payload, 8, 7) << 9 |
	       hwt_field(payload, 0, 7) << 2;
}

HWT_INLINE uint64_t hwt_etm_short_address(struct hwt_cursor *c, uint64_t last, bool is_thumb)
{
	unsigned alignment = is_thumb ? 1 : 2;
	uint64_t low = hwt_cursor_u8(c);

	if (!(low & 0x80))
		return (last & ~hwt_mask(7 + alignment)) | low << alignment | is_thumb;
	low = (low & 0x7f) | (uint64_t)hwt_cursor_u8(c) << 7;
	return (last & ~hwt_mask(15 + alignment)) | low << alignment | is_thumb;
}

/* The payload of a plain address packet. False if `header` starts some other packet. */
HWT_INLINE bool hwt_etm_read_address(struct hwt_cursor *c, uint8_t header,
				     const uint64_t history[HWT_ETM_HISTORY], uint64_t *address)
{
	if (header == HWT_ETM_OP_ADDRESS_SHORT)
		*address = hwt_etm_short_address(c, history[0], false);
	else if ((uint8_t)(header - HWT_ETM_OP_ADDRESS_MATCH) < HWT_ETM_HISTORY)
		*address = history[header - HWT_ETM_OP_ADDRESS_MATCH];
	else if (header == HWT_ETM_OP_ADDRESS_SHORT + 1)
		*address = hwt_etm_short_address(c, history[0], true);
	else if (header == HWT_ETM_OP_ADDRESS_32 || header == HWT_ETM_OP_ADDRESS_32 + 1)
		*address = (history[0] & ~hwt_mask(32)) |
			   hwt_etm_long_address(hwt_cursor_u32(c), header != HWT_ETM_OP_ADDRESS_32);
	else if (header == HWT_ETM_OP_ADDRESS_64 || header == HWT_ETM_OP_ADDRESS_64 + 1)
		*address = hwt_etm_long_address(hwt_cursor_u64(c), header != HWT_ETM_OP_ADDRESS_64);
	else
		return false;
	return true;
}
