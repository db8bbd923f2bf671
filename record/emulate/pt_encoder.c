/* Encodes x86-64 execution as Intel PT packets. */
#include "decoders/intel-pt/packet.h"
#include "decoders/return_stack.h"
#include "metadata/pt.h"
#include "record/emulate/encoder.h"

#define BITS_IN_SHORT_TNT 6
#define UNLIKE_ANY_ADDRESS HWT_BIT(63)

struct pt_encoder {
	struct hwt_encoder base;
	unsigned tnt; /* the waiting bits, below a marker bit */
	uint64_t last_ip;
	struct hwt_return_stack returns;
	size_t psb_due_at; /* the output size at which the next PSB is due */
	bool needs_mode;
	uint64_t sent_ticks; /* the time that the packets so far give */
};

static unsigned setting(const struct pt_encoder *pt, uint64_t mask)
{
	return hwt_pt_setting(&(struct hwt_pt_metadata){ .config = pt->base.config }, mask);
}

static void flush_tnt(struct pt_encoder *pt)
{
	if (pt->tnt > 1)
		hwt_buffer_u8(&pt->base.out, pt->tnt << 1);
	pt->tnt = 1;
}

static void put_bit(struct pt_encoder *pt, bool taken)
{
	pt->tnt = pt->tnt << 1 | taken;
	if (pt->tnt >> BITS_IN_SHORT_TNT)
		flush_tnt(pt);
}

static void put_ip(struct pt_encoder *pt, enum hwt_pt_opcode opcode, uint64_t ip)
{
	flush_tnt(pt);
	hwt_pt_put_ip(&pt->base.out, opcode, ip, pt->last_ip);
	pt->last_ip = ip;
}

static void put_tsc(struct pt_encoder *pt)
{
	struct hwt_buffer *out = &pt->base.out;
	uint64_t ticks = pt->sent_ticks = pt->base.ticks;

	if (!setting(pt, HWT_PT_CONFIG_TSC))
		return;
	hwt_buffer_u64(out, HWT_PT_OP_TSC | ticks << 8);
	if (!setting(pt, HWT_PT_CONFIG_MTC))
		return;
	hwt_pt_put_pair(out, HWT_PT_OP_EXTENDED, HWT_PT_EXT_TMA);
	hwt_buffer_uint(out,
			(ticks / HWT_EMU_TICKS_PER_CRYSTAL & 0xffff) |
				ticks % HWT_EMU_TICKS_PER_CRYSTAL << 24,
			5);
}

/* The core runs at the TSC's speed, so cycles are ticks. */
static void put_cycles_until(struct pt_encoder *pt, uint64_t ticks)
{
	uint64_t cycles = ticks - pt->sent_ticks;

	if (!setting(pt, HWT_PT_CONFIG_CYC) || !cycles)
		return;
	hwt_buffer_u8(&pt->base.out, (cycles & 31) << 3 | (cycles > 31) << 2 | 3);
	for (cycles >>= 5; cycles; cycles >>= 7)
		hwt_buffer_u8(&pt->base.out, (cycles & 127) << 1 | (cycles > 127));
	pt->sent_ticks = ticks;
}

/* `ip` is 0 if tracing is off. */
static void put_psb(struct pt_encoder *pt, uint64_t ip)
{
	struct hwt_buffer *out = &pt->base.out;

	flush_tnt(pt);
	pt->psb_due_at = out->size + hwt_pt_psb_distance(setting(pt, HWT_PT_CONFIG_PSB_PERIOD));
	/*
	 * The SDM would let the next address be compressed against 0, but perf 6.1 misreads that.
	 */
	pt->last_ip = UNLIKE_ANY_ADDRESS;
	pt->returns.count = 0;
	pt->needs_mode = !ip;

	hwt_pt_put_psb(out);
	put_tsc(pt);
	hwt_pt_put_pair(out, HWT_PT_OP_EXTENDED, HWT_PT_EXT_CBR);
	hwt_buffer_uint(out, HWT_EMU_BUS_RATIO, 2);
	if (ip) {
		hwt_pt_put_pair(out, HWT_PT_OP_MODE, HWT_PT_EXEC_64);
		put_ip(pt, HWT_PT_OP_FUP, ip);
	}
	hwt_pt_put_pair(out, HWT_PT_OP_EXTENDED, HWT_PT_EXT_PSBEND);
}

static void start(struct hwt_encoder *encoder, uint64_t address, int tid)
{
	struct pt_encoder *pt = (struct pt_encoder *)encoder;

	(void)tid;
	if (!encoder->out.size || encoder->out.size >= pt->psb_due_at)
		put_psb(pt, 0);
	else
		put_tsc(pt);
	if (pt->needs_mode)
		hwt_pt_put_pair(&encoder->out, HWT_PT_OP_MODE, HWT_PT_EXEC_64);
	pt->needs_mode = false;
	put_ip(pt, HWT_PT_OP_TIP_PGE, address);
}

static void put_return(struct pt_encoder *pt, uint64_t target)
{
	if (hwt_return_stack_predicts(&pt->returns, target) &&
	    !(pt->base.config & HWT_PT_CONFIG_NORETCOMP)) {
		hwt_return_stack_pop(&pt->returns, &target);
		put_bit(pt, true);
	} else {
		/* Decoders disagree on whether this pops, so never rely on what is below. */
		pt->returns.count = 0;
		put_ip(pt, HWT_PT_OP_TIP, target);
	}
}

static void branch(struct hwt_encoder *encoder, const struct hwt_emu_block *block, bool taken,
		   uint64_t next)
{
	struct pt_encoder *pt = (struct pt_encoder *)encoder;

	/* A real PSB falls wherever the byte count runs out, which is seldom at a branch. */
	if (hwt_unlikely(encoder->out.size >= pt->psb_due_at))
		put_psb(pt, block->start + block->middle);

	switch (block->last.exit) {
	case HWT_EXIT_CONDITIONAL:
		put_bit(pt, taken);
		break;
	case HWT_EXIT_JUMP:
		break;
	case HWT_EXIT_CALL:
		if (block->last.displacement)
			hwt_return_stack_push(&pt->returns, hwt_emu_block_end(block));
		break;
	case HWT_EXIT_RETURN:
		put_return(pt, next);
		break;
	case HWT_EXIT_INDIRECT_CALL:
		hwt_return_stack_push(&pt->returns, hwt_emu_block_end(block));
		/* fall through */
	default:
		put_ip(pt, HWT_PT_OP_TIP, next);
	}
}

static void stop(struct hwt_encoder *encoder, enum hwt_emu_exception_cause how, uint64_t address)
{
	struct pt_encoder *pt = (struct pt_encoder *)encoder;

	flush_tnt(pt);
	if (how != HWT_EMU_BY_INSTRUCTION)
		put_ip(pt, HWT_PT_OP_FUP, address);
	hwt_buffer_u8(&encoder->out, HWT_PT_OP_TIP_PGD);
}

static void exception(struct hwt_encoder *encoder, enum hwt_emu_exception_cause how,
		      uint64_t address, uint64_t handler)
{
	struct pt_encoder *pt = (struct pt_encoder *)encoder;

	if (how != HWT_EMU_BY_INSTRUCTION)
		put_ip(pt, HWT_PT_OP_FUP, address);
	put_ip(pt, HWT_PT_OP_TIP, handler);
}

/* The TIP.PGD has no address after a change of privilege, but has one at a filter. */
static void leave(struct hwt_encoder *encoder, const struct hwt_emu_block *block, bool taken,
		  uint64_t next)
{
	struct pt_encoder *pt = (struct pt_encoder *)encoder;

	(void)taken;
	if (block->last.exit == HWT_EXIT_FAR) {
		stop(encoder, HWT_EMU_BY_INSTRUCTION, next);
		return;
	}
	pt->returns.count = 0; /* calls and returns outside the filter go unseen */
	put_ip(pt, HWT_PT_OP_TIP_PGD, next);
}

static void disable(struct hwt_encoder *encoder, uint64_t address)
{
	stop(encoder, HWT_EMU_BY_INTERRUPT, address);
}

/* Of the MTC packets that fell due only the last is sent, as when a CPU drops some. */
static void tick(struct hwt_encoder *encoder)
{
	struct pt_encoder *pt = (struct pt_encoder *)encoder;
	uint64_t period = (uint64_t)HWT_EMU_TICKS_PER_CRYSTAL
			  << setting(pt, HWT_PT_CONFIG_MTC_PERIOD);
	uint64_t mtc = encoder->ticks / period, missed = mtc - pt->sent_ticks / period;

	flush_tnt(pt);
	if (missed && setting(pt, HWT_PT_CONFIG_MTC)) {
		/*
		 * Beyond what its counter, or the TMA's before it, can span, an MTC would mislead.
		 */
		if (missed > UINT8_MAX ||
		    missed * period > (uint64_t)UINT16_MAX * HWT_EMU_TICKS_PER_CRYSTAL) {
			put_tsc(pt);
			return;
		}
		put_cycles_until(pt, mtc * period);
		hwt_pt_put_pair(&encoder->out, HWT_PT_OP_MTC, (unsigned)mtc);
		pt->sent_ticks = mtc * period;
	}
	put_cycles_until(pt, encoder->ticks);
}

const struct hwt_encoder_ops hwt_pt_encoder = {
	.size = sizeof(struct pt_encoder),
	.start = start,
	.branch = branch,
	.stop = stop,
	.exception = exception,
	.leave = leave,
	.disable = disable,
	.tick = tick,
};
