/*
 * Groups Intel PT packets into steps. A step is one change in the flow of control, such as an
 * interrupt, which takes a FUP and a TIP. Timing packets are left to clock.h.
 */
#pragma once

#include "decoders/insn.h"
#include "decoders/intel-pt/packet.h"

enum hwt_pt_step_kind {
	HWT_PT_STEP_TNT,       /* conditional branches and compressed returns */
	HWT_PT_STEP_TARGET,    /* an indirect branch went `to` */
	HWT_PT_STEP_ENABLE,    /* tracing starts at `to` */
	HWT_PT_STEP_DISABLE,   /* a branch left the traced code, for `to` if that is known */
	HWT_PT_STEP_INTERRUPT, /* before `from` ran; its handler is at `to`, if traced */
	HWT_PT_STEP_TX,	       /* a transaction began or ended at `from` */
	HWT_PT_STEP_OVERFLOW,  /* packets were lost; if tracing is on, it resumes at `to` */
	HWT_PT_STEP_BAD,
	HWT_PT_STEP_END, /* of the sync period */
};

struct hwt_pt_step {
	enum hwt_pt_step_kind kind;
	const uint8_t *at; /* the packet that completes it */
	uint64_t from, to;
	bool has_to;
	bool stops;   /* an INTERRUPT that ends the trace */
	bool aborted; /* an INTERRUPT that is a transaction's abort */
	uint64_t bits;
	unsigned count; /* of bits; the oldest is the highest */
};

/* Reads the packets of one sync period. Copy it to look ahead. */
struct hwt_pt_reader {
	struct hwt_cursor packets;
	uint64_t last_ip;
	enum hwt_mode mode;
	bool in_tx;
	bool saw_long_tnt;
	unsigned errata;
};

/* Skips the packets that do not affect the flow. */
struct hwt_pt_step hwt_pt_next_step(struct hwt_pt_reader *reader);

/* A PSB and the state that follows it, up to PSBEND. */
struct hwt_pt_sync {
	bool valid;
	bool tracing; /* if so, execution is at `ip` */
	uint64_t ip;
	const uint8_t *time_at;	     /* the clock is read here */
	const uint8_t *needed;	     /* the end of the bytes that had to be read */
	struct hwt_pt_reader reader; /* for what follows */
};

/* `period` starts at a PSB. */
struct hwt_pt_sync hwt_pt_read_sync(struct hwt_cursor period, unsigned errata);
