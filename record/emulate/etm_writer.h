/*
 * Writes ETMv4 packets, each compressed against those before it. The caller decides which
 * packets to send.
 */
#pragma once

#include "base/buffer.h"
#include "decoders/cs-etm/packet.h"

#define HWT_ETM_SYNC_PERIOD HWT_KIB(4)
#define HWT_ETM_CYCLE_THRESHOLD 256 /* the least count, as Linux sets it */
#define HWT_ETM_LONGEST_PATTERN 5   /* of atoms, in formats 1 to 5 */
#define HWT_ETM_LONGEST_RUN 24	    /* in format 6 */

struct hwt_etm_writer {
	struct hwt_buffer *out; /* borrowed */
	bool is_thumb;		/* all addresses are of Thumb code, and not of A64 */
	uint64_t atoms;		/* waiting, oldest lowest */
	unsigned atom_count;
	uint8_t short_headers[2 << HWT_ETM_LONGEST_PATTERN]; /* by atoms, below a marker bit */
	uint64_t addresses[HWT_ETM_HISTORY];
	unsigned address_count;
	uint64_t timestamp;
	bool counts_cycles; /* the caller sets it, if it will send cycle counts */
};

/* `info` is the exception level and HWT_ETM_CONTEXT_ bits, which say whether each ID is sent. */
struct hwt_etm_context_fields {
	uint8_t info;
	uint32_t vmid, id;
};

void hwt_etm_writer_init(struct hwt_etm_writer *writer, struct hwt_buffer *out, bool is_thumb);

/* Sends as many of the waiting atoms as one packet can hold. */
void hwt_etm_put_atom_packet(struct hwt_etm_writer *writer);
void hwt_etm_flush_atoms(struct hwt_etm_writer *writer);

static inline void hwt_etm_put_atom(struct hwt_etm_writer *writer, bool taken)
{
	writer->atoms |= (uint64_t)taken << writer->atom_count++;
	if (writer->atom_count == HWT_ETM_LONGEST_RUN)
		hwt_etm_put_atom_packet(writer);
}

/* The functions below send the waiting atoms first. */
void hwt_etm_put_header(struct hwt_etm_writer *writer, unsigned header);
void hwt_etm_put_address(struct hwt_etm_writer *writer, uint64_t address);
void hwt_etm_put_context(struct hwt_etm_writer *writer, struct hwt_etm_context_fields context);
void hwt_etm_put_address_and_context(struct hwt_etm_writer *writer, uint64_t address,
				     struct hwt_etm_context_fields context);

/* `address` is that of the first instruction that has not run. */
void hwt_etm_put_exception(struct hwt_etm_writer *writer, unsigned type, uint64_t address);
void hwt_etm_put_timestamp(struct hwt_etm_writer *writer, uint64_t ticks);

/* For a unit whose counts commit nothing. Too many cycles are sent as unknown, as hardware does. */
void hwt_etm_put_cycles(struct hwt_etm_writer *writer, uint64_t cycles);

/* A-Sync and Trace Info. */
void hwt_etm_put_sync(struct hwt_etm_writer *writer);
