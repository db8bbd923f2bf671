#include "decoders/intel-pt/reencode.h"

struct writer {
	struct hwt_buffer *out;
	uint64_t last_ip;
	enum hwt_mode mode;
	bool may_filter_by_cr3;
};

static void put_ip(struct writer *w, enum hwt_pt_opcode opcode, uint64_t ip)
{
	hwt_pt_put_ip(w->out, opcode, ip, w->last_ip);
	w->last_ip = ip;
}

static void put_mode(struct writer *w, enum hwt_mode mode)
{
	static const uint8_t payloads[] = { [HWT_MODE_X86_64] = HWT_PT_EXEC_64,
					    [HWT_MODE_X86_32] = HWT_PT_EXEC_32,
					    [HWT_MODE_X86_16] = 0 };

	hwt_pt_put_pair(w->out, HWT_PT_OP_MODE, payloads[mode]);
	w->mode = mode;
}

static void update_mode(struct writer *w, enum hwt_mode mode)
{
	if (mode != w->mode)
		put_mode(w, mode);
}

static void put_extended(struct writer *w, unsigned second, size_t payload_size)
{
	hwt_pt_put_pair(w->out, HWT_PT_OP_EXTENDED, second);
	hwt_buffer_uint(w->out, 0, payload_size);
}

/* The TIP or TIP.PGD that ends a step. */
static void put_target(struct writer *w, const struct hwt_pt_step *step, enum hwt_mode mode)
{
	if (!step->stops)
		update_mode(w, mode);
	if (step->has_to)
		put_ip(w, step->stops ? HWT_PT_OP_TIP_PGD : HWT_PT_OP_TIP, step->to);
	else
		hwt_buffer_u8(w->out, HWT_PT_OP_TIP_PGD);
}

/*
 * If a TIP.PGD has no address, libipt binds it to any MOV to CR3, and an old one binds it to no
 * near branch. So unless the next such MOV is meant, it gets an address that no direct branch leads
 * to.
 */
static void put_disable(struct writer *w, const struct hwt_pt_step *step)
{
	const uint64_t nowhere = 1;

	if (!step->has_to && !step->pips && w->may_filter_by_cr3)
		hwt_buffer_u8(w->out, HWT_PT_OP_TIP_PGD);
	else
		put_ip(w, HWT_PT_OP_TIP_PGD, step->has_to ? step->to : nowhere);
}

/* `reader` is just past the step. */
static void put_step(struct writer *w, const struct hwt_pt_step *step,
		     const struct hwt_pt_reader *reader)
{
	switch (step->kind) {
	case HWT_PT_STEP_TARGET:
		update_mode(w, reader->mode);
		w->last_ip = step->to;
		__attribute__((fallthrough));
	case HWT_PT_STEP_TNT: /* as they were, so that libipt checks how we read them */
		hwt_buffer_put(w->out, step->at, (size_t)(reader->packets.at - step->at));
		break;
	case HWT_PT_STEP_ENABLE:
		update_mode(w, reader->mode);
		put_ip(w, HWT_PT_OP_TIP_PGE, step->to);
		break;
	case HWT_PT_STEP_DISABLE:
		put_disable(w, step);
		break;
	case HWT_PT_STEP_INTERRUPT:
		if (step->aborted)
			hwt_pt_put_pair(w->out, HWT_PT_OP_MODE,
					HWT_PT_MODE_IS_TSX | HWT_PT_TSX_ABORT);
		put_ip(w, HWT_PT_OP_FUP, step->from);
		put_target(w, step, reader->mode);
		break;
	case HWT_PT_STEP_PTWRITE:
		put_extended(w, HWT_PT_EXT_PTW | (step->has_to ? HWT_PT_HAS_IP : 0), 4);
		if (step->has_to)
			put_ip(w, HWT_PT_OP_FUP, step->to);
		break;
	default: /* an address that the flow reaches is shown as an interrupt that leads back there
		  */
		put_ip(w, HWT_PT_OP_FUP, step->to);
		put_target(w, step, reader->mode);
	}
}

void hwt_pt_reencode(struct hwt_pt_reader reader, uint64_t ip, bool may_filter_by_cr3,
		     struct hwt_buffer *out)
{
	struct writer w = { .out = out, .may_filter_by_cr3 = may_filter_by_cr3 };

	hwt_pt_put_psb(out);
	put_mode(&w, reader.mode);
	put_ip(&w, HWT_PT_OP_FUP, ip);
	put_extended(&w, HWT_PT_EXT_PSBEND, 0);
	for (struct hwt_pt_step step;
	     (step = hwt_pt_next_step(&reader)).kind < HWT_PT_STEP_OVERFLOW;)
		put_step(&w, &step, &reader);
}
