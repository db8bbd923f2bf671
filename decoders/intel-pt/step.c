#include "decoders/intel-pt/step.h"

#include "metadata/pt_errata.h"

#define BITS_IN_SHORT_TNT 6

static bool take_ip(struct hwt_pt_reader *reader, const struct hwt_pt_packet *packet, uint64_t *ip)
{
	if (packet->ip_form == HWT_PT_IP_NONE)
		return false;
	*ip = reader->last_ip = hwt_pt_expand_ip(packet->ip_form, packet->value, reader->last_ip);
	return true;
}

static void take_mode(struct hwt_pt_reader *reader, const struct hwt_pt_packet *packet)
{
	if (packet->kind == HWT_PT_MODE_TSX)
		reader->in_tx = packet->value & HWT_PT_TSX_INSIDE;
	else if (packet->value & HWT_PT_EXEC_64)
		reader->mode = HWT_MODE_X86_64;
	else
		reader->mode = packet->value & HWT_PT_EXEC_32 ? HWT_MODE_X86_32 : HWT_MODE_X86_16;
}

/* What the next FUP will mean, given the packets before it. */
enum fup_role {
	FUP_INTERRUPTS,
	FUP_LOCATES,
	FUP_MARKS_TX,
	FUP_RESUMES,
	FUP_SEEN
};

struct step_builder {
	struct hwt_pt_step step;
	enum fup_role fup;
};

static bool finish(struct step_builder *a, enum hwt_pt_step_kind kind)
{
	a->step.kind = kind;
	return true;
}

static bool add_fup(struct hwt_pt_reader *reader, struct step_builder *a,
		    const struct hwt_pt_packet *packet)
{
	bool has_ip = take_ip(reader, packet, &a->step.from);

	switch (a->fup) {
	case FUP_LOCATES:
		a->fup = FUP_INTERRUPTS;
		return false;
	case FUP_MARKS_TX:
		return finish(a, has_ip ? HWT_PT_STEP_TX : HWT_PT_STEP_BAD);
	case FUP_RESUMES:
		a->step.to = a->step.from;
		a->step.has_to = has_ip;
		return finish(a, HWT_PT_STEP_OVERFLOW);
	default:
		/*
		 * An earlier FUP with no TIP after it only marked a change of the interrupt flag.
		 */
		a->fup = has_ip ? FUP_SEEN : FUP_INTERRUPTS;
		return false;
	}
}

/* True once the step is complete. */
static bool add_packet(struct hwt_pt_reader *reader, struct step_builder *a,
		       const struct hwt_pt_packet *packet)
{
	struct hwt_pt_step *step = &a->step;

	switch (packet->kind) {
	case HWT_PT_TNT:
		step->bits = packet->value;
		step->count = packet->count;
		reader->saw_long_tnt |= packet->count > BITS_IN_SHORT_TNT;
		return step->count && finish(a, HWT_PT_STEP_TNT);
	case HWT_PT_TIP:
		step->has_to = take_ip(reader, packet, &step->to);
		if (!step->has_to)
			return finish(a, HWT_PT_STEP_BAD);
		return finish(a, a->fup == FUP_SEEN ? HWT_PT_STEP_INTERRUPT : HWT_PT_STEP_TARGET);
	case HWT_PT_TIP_PGD:
		step->has_to = take_ip(reader, packet, &step->to);
		step->stops = true;
		return finish(a, a->fup == FUP_SEEN ? HWT_PT_STEP_INTERRUPT : HWT_PT_STEP_DISABLE);
	case HWT_PT_TIP_PGE:
		step->has_to = take_ip(reader, packet, &step->to);
		return finish(a, step->has_to ? HWT_PT_STEP_ENABLE : HWT_PT_STEP_BAD);
	case HWT_PT_FUP:
		return add_fup(reader, a, packet);
	case HWT_PT_MODE_TSX:
		step->aborted = packet->value & HWT_PT_TSX_ABORT;
		if (!step->aborted && a->fup == FUP_INTERRUPTS)
			a->fup = FUP_MARKS_TX;
		take_mode(reader, packet);
		return false;
	case HWT_PT_MODE_EXEC:
		take_mode(reader, packet);
		return false;
	case HWT_PT_OVF:
		reader->last_ip = 0;
		a->fup = FUP_RESUMES;
		return false;
	case HWT_PT_BAD:
	case HWT_PT_PSB:
		return finish(a, HWT_PT_STEP_BAD);
	default:
		if (packet->binds_fup && a->fup != FUP_RESUMES)
			a->fup = FUP_LOCATES;
		return false;
	}
}

/* Erratum SKD007: what looks like the second byte of a CYC is the first of an OVF. */
static void apply_skd007(struct hwt_pt_reader *reader, struct hwt_cursor from_cyc)
{
	hwt_cursor_skip(&from_cyc, 1);

	struct hwt_cursor ahead = from_cyc;
	if (from_cyc.at != reader->packets.at && hwt_pt_read_packet(&ahead).kind == HWT_PT_OVF)
		reader->packets = from_cyc;
}

struct hwt_pt_step hwt_pt_next_step(struct hwt_pt_reader *reader)
{
	struct step_builder a = { .fup = FUP_INTERRUPTS };

	while (hwt_cursor_left(&reader->packets)) {
		struct hwt_pt_reader before = *reader;
		bool overflowed = a.fup == FUP_RESUMES;
		struct hwt_pt_packet packet = hwt_pt_read_packet(&reader->packets);

		a.step.at = before.packets.at;
		if (packet.kind == HWT_PT_CYC && (reader->errata & HWT_PT_SKD007))
			apply_skd007(reader, before.packets);
		if (!add_packet(reader, &a, &packet))
			continue;
		if (overflowed && a.step.kind != HWT_PT_STEP_OVERFLOW) {
			/* Tracing was off after the overflow: this packet is the next step's. */
			*reader = before;
			return (struct hwt_pt_step){ .kind = HWT_PT_STEP_OVERFLOW,
						     .at = a.step.at };
		}
		return a.step;
	}
	return (struct hwt_pt_step){
		.kind = a.fup == FUP_RESUMES ? HWT_PT_STEP_OVERFLOW : HWT_PT_STEP_END,
		.at = reader->packets.at,
	};
}

/* Erratum BDM70: a PSB+ just before TIP.PGE may hold a FUP, although tracing is still off. */
static void apply_bdm70(struct hwt_pt_sync *sync)
{
	struct hwt_pt_reader ahead = sync->reader;

	sync->tracing = hwt_pt_next_step(&ahead).kind != HWT_PT_STEP_ENABLE;
	sync->needed = ahead.packets.at;
}

struct hwt_pt_sync hwt_pt_read_sync(struct hwt_cursor period, unsigned errata)
{
	struct hwt_pt_sync sync = {
		.time_at = period.at,
		.reader = { .packets = period, .mode = HWT_MODE_X86_64, .errata = errata }
	};
	struct hwt_pt_reader *reader = &sync.reader;

	if (hwt_pt_read_packet(&reader->packets).kind != HWT_PT_PSB)
		return sync;
	for (;;) {
		struct hwt_cursor before = reader->packets;
		struct hwt_pt_packet packet = hwt_pt_read_packet(&reader->packets);

		switch (packet.kind) {
		case HWT_PT_FUP:
			sync.tracing = take_ip(reader, &packet, &sync.ip);
			break;
		case HWT_PT_MODE_EXEC:
		case HWT_PT_MODE_TSX:
			take_mode(reader, &packet);
			break;
		case HWT_PT_TSC:
			sync.time_at = before.at;
			break;
		case HWT_PT_OVF: /* ends a PSB+ early, and is then read again as a step */
		case HWT_PT_PSBEND:
			sync.valid = true;
			sync.needed = reader->packets.at;
			if (packet.kind == HWT_PT_OVF)
				reader->packets = before;
			if (sync.tracing && (errata & HWT_PT_BDM70))
				apply_bdm70(&sync);
			return sync;
		case HWT_PT_BAD:
		case HWT_PT_PSB:
		case HWT_PT_TNT:
		case HWT_PT_TIP:
		case HWT_PT_TIP_PGE:
		case HWT_PT_TIP_PGD:
			return sync;
		default:
			break;
		}
	}
}
