/*
 * A model of an ETMv4 or ETE trace unit, from the specifications, that shares no code with the
 * decoders or the emulator. It is given elements, and picks at random among the packets that can
 * carry them, and when to commit them.
 */
#pragma once

#include "tests/support/random_flow.h"

#define MOST_WAITING_ATOMS 40

/* An address has bit 0 set if the code there is T32. */
#define THUMB UINT64_C(1)

struct etm_context {
	bool is_64_bit;
	uint8_t level;
	uint32_t id; /* 0 if the unit traces none */
};

/* Set the members up to `out`. */
struct etm_unit {
	struct world *world;
	unsigned most_uncommitted; /* TRCIDR8 */
	bool counts_cycles;	   /* and commits in those packets */
	bool is_in_transaction;

	struct hwt_buffer out;
	uint64_t history[3], time;
	uint32_t sent_id; /* 0 if the next context must have its ID */
	unsigned uncommitted;
	bool has_doubts;
	bool atoms[MOST_WAITING_ATOMS];
	size_t waiting_atoms;
};

/* A-Sync and Trace Info. */
void unit_sync(struct etm_unit *u);

/* A packet of these bytes, the first lowest. */
void unit_packet(struct etm_unit *u, uint32_t bytes, size_t size);
void unit_p0_packet(struct etm_unit *u, uint8_t header);

void unit_atom(struct etm_unit *u, bool taken);
void unit_timestamp(struct etm_unit *u);
void unit_context(struct etm_unit *u, struct etm_context context);

/* `context` may be NULL here and below. */
void unit_address(struct etm_unit *u, uint64_t address, const struct etm_context *context);

/* With `is_target`, the address is also where the last P0 element led. */
void unit_exception(struct etm_unit *u, unsigned type, bool is_target, uint64_t address,
		    const struct etm_context *context);

/* ETE's PE Reset and Transaction Failure. */
void unit_exception_without_address(struct etm_unit *u, unsigned type);

/* The P0 instruction there was taken. It takes the place of any N atoms that are not yet sent. */
void unit_source_address(struct etm_unit *u, uint64_t address);

/* That many instructions ran, and led to `address`. */
void unit_q(struct etm_unit *u, unsigned instructions, uint64_t address);

/* ---- Speculation ---- */

/* The P0 elements from now on are not committed until one of the next two calls. */
void unit_doubt(struct etm_unit *u);

/* Cancels that many, and may then correct the newest atom. */
void unit_cancel(struct etm_unit *u, unsigned count, bool mispredicts);
void unit_discard(struct etm_unit *u);

void unit_commit_all(struct etm_unit *u);
