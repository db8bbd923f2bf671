/*
 * Groups Intel PT packets into steps. A step is one thing that the trace says about the flow of
 * control, such as an interrupt, which takes a FUP and a TIP. Timing packets are left to clock.h.
 *
 * A VM entry or exit becomes two steps, as in perf: tracing stops on one side, and starts on the
 * other. So no step has one address of the host's and one of a guest's.
 */
#pragma once

#include "decoders/insn.h"
#include "decoders/intel-pt/packet.h"

/*
 * Code that differs from what ran can form an endless loop of direct branches, which consumes no
 * trace. Real chains are far shorter than this.
 */
#define HWT_PT_MOST_DIRECT_BRANCHES 4096

static inline bool hwt_pt_needs_no_packet(enum hwt_exit exit)
{
	return exit == HWT_EXIT_JUMP || exit == HWT_EXIT_CALL || exit == HWT_EXIT_WAYPOINT ||
	       exit == HWT_EXIT_NONE;
}

enum hwt_pt_step_kind {
	HWT_PT_STEP_TNT,       /* conditional branches and compressed returns */
	HWT_PT_STEP_TARGET,    /* an indirect branch went `to` */
	HWT_PT_STEP_ENABLE,    /* tracing starts at `to` */
	HWT_PT_STEP_DISABLE,   /* an instruction left the traced code, for `to` if that is known */
	HWT_PT_STEP_INTERRUPT, /* before `from` ran; its handler is at `to`, if traced */
	HWT_PT_STEP_TX,	       /* a transaction began or ended at `to` */
	HWT_PT_STEP_LOCATION,  /* execution reached `to`, where something else happened */
	HWT_PT_STEP_PTWRITE,   /* a PTWRITE ran; at `to`, if that is known */
	HWT_PT_STEP_OVERFLOW,  /* packets were lost; if tracing is on, it resumes at `to` */
	HWT_PT_STEP_BAD,
	HWT_PT_STEP_END, /* of the sync period */
};

struct hwt_pt_step {
	enum hwt_pt_step_kind kind;
	const uint8_t *at; /* the packet that decides it */
	uint64_t from, to;
	bool has_to;
	bool stops;	     /* a DISABLE, or an INTERRUPT that ends the trace */
	bool aborted;	     /* an INTERRUPT that is a transaction's abort */
	bool crosses;	     /* it stops, and is a VM entry or exit */
	bool may_be_vm_exit; /* an INTERRUPT that loads CR3 */
	bool is_unknown;     /* BAD: as in struct hwt_pt_packet */
	unsigned pips;	     /* how often CR3 was loaded since the last step */
	uint64_t bits;
	unsigned count; /* of bits; the oldest is the highest */
};

/* Whose code the CPU runs. PIP packets tell, but only when the kernel is traced. */
enum hwt_pt_vmx {
	HWT_PT_IN_HOST,
	HWT_PT_IN_GUEST,
	HWT_PT_IN_EITHER, /* the PIP that would tell is not in the trace */
};

/* Reads the packets of one sync period. Copy it to look ahead. */
struct hwt_pt_reader {
	struct hwt_cursor packets;
	struct hwt_pt_parser parser;
	uint64_t last_ip;
	enum hwt_mode mode;
	enum hwt_pt_vmx vmx;
	bool tracing; /* branches are known to be traced now: the SDM's PacketEn */
	bool in_tx;
	bool is_crossing; /* between the two steps of a VM entry or exit */
	bool defers_tips; /* the CPU has shown that it may send a TIP after later TNT bits */
};

/* Skips the packets that say nothing about the flow. */
struct hwt_pt_step hwt_pt_next_step(struct hwt_pt_reader *reader);

/* Reads one packet, and notes any state that it gives. An address that it has is in `last_ip`. */
struct hwt_pt_packet hwt_pt_take_packet(struct hwt_pt_reader *reader);
