#include "decoders/intel-pt/step.h"

#define BITS_IN_SHORT_TNT 6

static enum hwt_mode mode_of(uint64_t payload)
{
	if (payload & HWT_PT_EXEC_64)
		return HWT_MODE_X86_64;
	return payload & HWT_PT_EXEC_32 ? HWT_MODE_X86_32 : HWT_MODE_X86_16;
}

struct hwt_pt_packet hwt_pt_take_packet(struct hwt_pt_reader *reader)
{
	struct hwt_pt_packet packet = hwt_pt_read_packet(&reader->parser, &reader->packets);

	if (packet.ip_form != HWT_PT_IP_NONE)
		reader->last_ip = hwt_pt_expand_ip(packet.ip_form, packet.value, reader->last_ip);
	else if (packet.kind == HWT_PT_MODE_EXEC)
		reader->mode = mode_of(packet.value);
	else if (packet.kind == HWT_PT_MODE_TSX)
		reader->in_tx = packet.value & HWT_PT_TSX_INSIDE;
	else if (packet.kind == HWT_PT_PIP)
		reader->vmx = packet.value & HWT_PT_PIP_NON_ROOT ? HWT_PT_IN_GUEST : HWT_PT_IN_HOST;
	return packet;
}

/*
 * A FUP means what the packets before it say. One that none of them binds is the source of an
 * interrupt, and the next TIP or TIP.PGD belongs to it.
 */
struct builder {
	struct hwt_pt_reader *reader;
	struct hwt_pt_step step;
	enum hwt_pt_vmx first_vmx;
	bool fup_locates, fup_marks_tx;
	bool is_interrupted; /* an unbound FUP has given `step.from` */
};

/* The functions that return bool give true once the step is complete. */

static bool finish(struct builder *b, enum hwt_pt_step_kind kind)
{
	b->step.kind = kind;
	return true;
}

static bool finish_at(struct builder *b, enum hwt_pt_step_kind kind, uint64_t ip)
{
	b->step.to = ip;
	b->step.has_to = true;
	return finish(b, kind);
}

/* The packet just read belongs to the next step. Reading it twice must do no harm. */
static void put_back(struct builder *b)
{
	b->reader->packets.at = b->step.at;
}

static bool has_crossed(const struct builder *b)
{
	return b->reader->vmx != b->first_vmx && b->first_vmx != HWT_PT_IN_EITHER;
}

/* Whether the packets so far must end in a TIP or TIP.PGD, so that anything else is damage. */
static bool needs_tip(const struct builder *b)
{
	return b->reader->tracing && (b->is_interrupted || has_crossed(b));
}

/* Takes the FUP that follows the packet just read, if it has an address. */
static bool take_following_fup(struct hwt_pt_reader *reader)
{
	for (struct hwt_pt_reader ahead = *reader;;) {
		struct hwt_pt_packet packet = hwt_pt_take_packet(&ahead);

		if (packet.kind == HWT_PT_FUP) {
			*reader = ahead;
			return packet.ip_form != HWT_PT_IP_NONE;
		}
		if (!hwt_pt_is_timing(packet.kind) && packet.kind != HWT_PT_PAD &&
		    packet.kind != HWT_PT_MNT && packet.kind != HWT_PT_MODE_EXEC)
			return false;
	}
}

static bool add_tnt(struct builder *b, const struct hwt_pt_packet *packet)
{
	if (needs_tip(b))
		return finish(b, HWT_PT_STEP_BAD);
	b->step.bits = packet->value;
	b->step.count = packet->count;
	b->reader->defers_tips |= packet->count > BITS_IN_SHORT_TNT;
	b->reader->tracing = true;
	return packet->count && finish(b, HWT_PT_STEP_TNT);
}

static bool add_stop(struct builder *b, bool has_ip)
{
	b->step.to = b->reader->last_ip;
	b->step.crosses = has_crossed(b);
	b->step.has_to = has_ip && !b->step.crosses;
	b->step.stops = true;
	b->reader->tracing = false;
	return finish(b, b->is_interrupted ? HWT_PT_STEP_INTERRUPT : HWT_PT_STEP_DISABLE);
}

static bool add_start(struct builder *b, bool has_ip)
{
	if (!has_ip)
		return finish(b, HWT_PT_STEP_BAD);
	b->reader->tracing = true;
	b->reader->is_crossing = false;
	return finish_at(b, HWT_PT_STEP_ENABLE, b->reader->last_ip);
}

static bool add_tip(struct builder *b, bool has_ip)
{
	struct hwt_pt_reader *reader = b->reader;

	if (reader->is_crossing || !has_ip)
		return add_start(b, has_ip);
	if (has_crossed(b)) {
		reader->is_crossing = true;
		put_back(b);
		return add_stop(b, has_ip);
	}
	reader->tracing = true;
	return finish_at(b, b->is_interrupted ? HWT_PT_STEP_INTERRUPT : HWT_PT_STEP_TARGET,
			 reader->last_ip);
}

static bool add_fup(struct builder *b, bool has_ip)
{
	struct hwt_pt_reader *reader = b->reader;
	bool locates = b->fup_locates, marks_tx = b->fup_marks_tx;

	if (needs_tip(b) || (reader->tracing && !has_ip && !locates))
		return finish(b, HWT_PT_STEP_BAD);
	b->fup_locates = b->fup_marks_tx = false;

	/* Events have FUPs in code that is filtered out too, but transactions have not. */
	if (!has_ip || (locates && !reader->tracing))
		return false;
	if (locates || marks_tx) {
		reader->tracing = true;
		return finish_at(b, marks_tx ? HWT_PT_STEP_TX : HWT_PT_STEP_LOCATION,
				 reader->last_ip);
	}
	b->step.from = reader->last_ip;
	b->is_interrupted = true;
	return false;
}

static bool add_ptw(struct builder *b, const struct hwt_pt_packet *packet)
{
	if (needs_tip(b))
		return finish(b, HWT_PT_STEP_BAD);

	bool has_ip = packet->binds_fup && take_following_fup(b->reader);
	if (!b->reader->tracing)
		return false;
	return has_ip ? finish_at(b, HWT_PT_STEP_PTWRITE, b->reader->last_ip)
		      : finish(b, HWT_PT_STEP_PTWRITE);
}

/* Where an interrupt's TIP is lost, its FUP still shows how far execution got. */
static bool salvage_fup(struct builder *b)
{
	return b->is_interrupted && b->reader->tracing &&
	       finish_at(b, HWT_PT_STEP_LOCATION, b->step.from);
}

static bool add_ovf(struct builder *b)
{
	struct hwt_pt_reader *reader = b->reader;

	if (salvage_fup(b)) {
		put_back(b);
		return true;
	}
	reader->last_ip = 0;
	reader->in_tx = false;
	reader->tracing = take_following_fup(reader);
	return reader->tracing ? finish_at(b, HWT_PT_STEP_OVERFLOW, reader->last_ip)
			       : finish(b, HWT_PT_STEP_OVERFLOW);
}

static bool add_packet(struct builder *b, const struct hwt_pt_packet *packet)
{
	bool has_ip = packet->ip_form != HWT_PT_IP_NONE;

	switch (packet->kind) {
	case HWT_PT_TNT:
		return add_tnt(b, packet);
	case HWT_PT_TIP:
		return add_tip(b, has_ip);
	case HWT_PT_TIP_PGD:
		return add_stop(b, has_ip);
	case HWT_PT_TIP_PGE:
		return add_start(b, has_ip);
	case HWT_PT_FUP:
		return add_fup(b, has_ip);
	case HWT_PT_PTW:
		return add_ptw(b, packet);
	case HWT_PT_OVF:
		return add_ovf(b);
	case HWT_PT_MODE_TSX: /* an abort is an interrupt, so it leaves its FUP unbound */
		b->step.aborted = packet->value & HWT_PT_TSX_ABORT;
		b->fup_marks_tx = !b->step.aborted;
		return false;
	case HWT_PT_MODE_EXEC: /* before a TIP, or before the FUP of a CLI or the like */
		b->fup_locates = true;
		return false;
	case HWT_PT_PIP:
		b->step.pips++;
		b->step.may_be_vm_exit = b->is_interrupted;
		return false;
	case HWT_PT_BAD:
	case HWT_PT_PSB:
		b->step.is_unknown = packet->is_unknown;
		return finish(b, HWT_PT_STEP_BAD);
	default:
		b->fup_locates |= packet->binds_fup;
		return false;
	}
}

struct hwt_pt_step hwt_pt_next_step(struct hwt_pt_reader *reader)
{
	struct builder b = { .reader = reader, .first_vmx = reader->vmx };

	while (hwt_cursor_left(&reader->packets)) {
		b.step.at = reader->packets.at;

		struct hwt_pt_packet packet = hwt_pt_take_packet(reader);
		if (add_packet(&b, &packet))
			return b.step;
	}
	if (salvage_fup(&b))
		return b.step;
	return (struct hwt_pt_step){ .kind = HWT_PT_STEP_END, .at = reader->packets.at };
}
