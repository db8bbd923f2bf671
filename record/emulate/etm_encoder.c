/* Encodes A64 execution as ETMv4 or ETE packets. The two do not differ here. */
#include "decoders/return_stack.h"
#include "record/emulate/encoder.h"
#include "record/emulate/etm_writer.h"

#define RETURN_STACK_DEPTH 15
#define EXCEPTION_VECTOR UINT64_C(0xffff800080010400)

struct etm_encoder {
	struct hwt_encoder base;
	struct hwt_etm_writer writer;
	unsigned level; /* with `tid`, the context that was last sent */
	int tid;
	uint64_t range_start; /* where execution went after the last atom */
	struct hwt_return_stack returns;
	bool has_just_popped;

	uint64_t cycles; /* since the last count; unknown if tracing has been off since */

	size_t sync_due_at; /* the output size at which the next sync is due */
	unsigned sync_count;
	bool needs_anchor;
	unsigned atoms_before_anchor;
};

static struct hwt_etm_context_fields context_of(const struct etm_encoder *etm, bool names_thread)
{
	bool has_vmid = names_thread && (etm->base.config & HWT_ETM_CONFIG_CONTEXTID2);
	bool has_id = names_thread && (etm->base.config & HWT_ETM_CONFIG_CONTEXTID1);
	unsigned info = etm->level | HWT_ETM_CONTEXT_64_BIT | HWT_ETM_CONTEXT_NON_SECURE |
			(has_vmid ? HWT_ETM_CONTEXT_HAS_VMID : 0) |
			(has_id ? HWT_ETM_CONTEXT_HAS_ID : 0);

	return (struct hwt_etm_context_fields){ (uint8_t)info, (uint32_t)etm->tid,
						(uint32_t)etm->tid };
}

static void put_address_and_context(struct etm_encoder *etm, uint64_t address, bool names_thread)
{
	hwt_etm_put_address_and_context(&etm->writer, address, context_of(etm, names_thread));
}

static bool has_new_context(const struct etm_encoder *etm)
{
	return etm->level != etm->base.level || etm->tid != etm->base.tid;
}

/*
 * Takes on the caller's level and thread. Returns whether the thread changed, since a context
 * packet omits it otherwise.
 */
static bool adopt_context(struct etm_encoder *etm)
{
	bool has_new_thread = etm->tid != etm->base.tid;

	etm->level = etm->base.level;
	etm->tid = etm->base.tid;
	return has_new_thread;
}

static void tick(struct hwt_encoder *encoder)
{
	struct etm_encoder *etm = (struct etm_encoder *)encoder;

	if (encoder->config & HWT_ETM_CONFIG_TIMESTAMP)
		hwt_etm_put_timestamp(&etm->writer, encoder->ticks);
}

static void put_sync(struct etm_encoder *etm)
{
	hwt_etm_put_sync(&etm->writer);
	etm->sync_due_at = etm->base.out.size + HWT_ETM_SYNC_PERIOD;
	etm->returns.count = 0;
}

static void put_anchor(struct etm_encoder *etm)
{
	put_address_and_context(etm, etm->range_start, true);
	tick(&etm->base);
	etm->needs_anchor = false;
}

static void start(struct hwt_encoder *encoder, uint64_t address, int tid)
{
	struct etm_encoder *etm = (struct etm_encoder *)encoder;

	if (!etm->sync_due_at)
		hwt_etm_writer_init(&etm->writer, &encoder->out, false);
	etm->writer.counts_cycles = encoder->config & HWT_ETM_CONFIG_CYCACC;
	etm->cycles = HWT_ETM_UNKNOWN_CYCLES;
	if (!encoder->out.size || encoder->out.size >= etm->sync_due_at)
		put_sync(etm);
	encoder->tid = tid;
	adopt_context(etm);
	etm->range_start = address;
	etm->returns.count = 0;
	etm->has_just_popped = false;
	hwt_etm_put_header(&etm->writer, HWT_ETM_OP_TRACE_ON);
	put_anchor(etm);
}

/* Real trace units often send a few more atoms before the address that a sync calls for. */
static void sync_while_running(struct etm_encoder *etm)
{
	put_sync(etm);
	etm->needs_anchor = true;
	etm->atoms_before_anchor = etm->sync_count++ % 4;
	if (!etm->atoms_before_anchor)
		put_anchor(etm);
}

static void put_target(struct etm_encoder *etm, const struct hwt_emu_block *block, uint64_t target)
{
	enum hwt_exit exit = block->last.exit;

	if (exit == HWT_EXIT_RETURN && hwt_return_stack_predicts(&etm->returns, target))
		etm->has_just_popped = hwt_return_stack_pop(&etm->returns, &target);
	else if (hwt_exit_is_indirect(exit) || (etm->base.config & HWT_ETM_CONFIG_BRANCH_BROADCAST))
		hwt_etm_put_address(&etm->writer, target);

	if ((block->last.flags & HWT_BRANCH_CALL) && (etm->base.config & HWT_ETM_CONFIG_RETSTACK)) {
		hwt_return_stack_push(&etm->returns, hwt_emu_block_end(block));
		etm->returns.count = (unsigned)hwt_min(etm->returns.count, RETURN_STACK_DEPTH);
	}
}

/* An exception return changes the level, and an ISB makes a new context ID take effect. */
static void put_new_context(struct etm_encoder *etm, const struct hwt_emu_block *block)
{
	bool has_new_thread = adopt_context(etm);

	if (etm->needs_anchor) {
		put_anchor(etm);
		return;
	}
	if (block->last.exit == HWT_EXIT_WAYPOINT)
		hwt_etm_put_context(&etm->writer, context_of(etm, has_new_thread));
	else
		put_address_and_context(etm, etm->range_start, has_new_thread);
	tick(&etm->base);
}

/*
 * QEMU has no cycles, so these are the emulator's own: one for each instruction, and two more for a
 * taken branch. That makes every run count the same.
 */
static void count_cycles(struct etm_encoder *etm, const struct hwt_emu_block *block, bool taken)
{
	if (etm->cycles != HWT_ETM_UNKNOWN_CYCLES)
		etm->cycles += (hwt_emu_block_end(block) - etm->range_start) / 4 + (taken ? 2 : 0);

	/* A count between a sync and its anchor could not be placed. */
	if (etm->cycles < HWT_ETM_CYCLE_THRESHOLD || etm->needs_anchor)
		return;
	hwt_etm_put_cycles(&etm->writer, etm->cycles);
	etm->cycles = 0;
}

static void branch(struct hwt_encoder *encoder, const struct hwt_emu_block *block, bool taken,
		   uint64_t next)
{
	struct etm_encoder *etm = (struct etm_encoder *)encoder;

	/* OpenCSD 1.3 forgets a return that is still waiting for its target at Trace Info. */
	if (hwt_unlikely(encoder->out.size >= etm->sync_due_at) && !etm->has_just_popped)
		sync_while_running(etm);

	hwt_etm_put_atom(&etm->writer, taken || block->last.exit == HWT_EXIT_WAYPOINT);
	if (hwt_unlikely(etm->writer.counts_cycles))
		count_cycles(etm, block, taken);
	etm->range_start = next;
	etm->has_just_popped = false;
	if (hwt_unlikely(has_new_context(etm))) {
		put_new_context(etm, block);
	} else if (hwt_unlikely(etm->needs_anchor)) {
		if (!--etm->atoms_before_anchor || hwt_exit_is_indirect(block->last.exit))
			put_anchor(etm);
	} else if (taken) {
		put_target(etm, block, next);
	}
}

static void put_exception(struct etm_encoder *etm, enum hwt_emu_exception_cause how,
			  uint64_t address)
{
	static const uint8_t types[] = {
		[HWT_EMU_BY_INSTRUCTION] = HWT_ETM_EXCEPTION_CALL,
		[HWT_EMU_BY_FAULT] = HWT_ETM_EXCEPTION_DATA_FAULT,
		[HWT_EMU_BY_INTERRUPT] = HWT_ETM_EXCEPTION_IRQ,
	};

	if (etm->needs_anchor)
		put_anchor(etm);
	hwt_etm_put_exception(&etm->writer, types[how], address);
	etm->has_just_popped = false;
}

/* The trace still names the vector, though nothing there is traced. */
static void stop(struct hwt_encoder *encoder, enum hwt_emu_exception_cause how, uint64_t address)
{
	struct etm_encoder *etm = (struct etm_encoder *)encoder;

	put_exception(etm, how, address);
	etm->level = 1;
	put_address_and_context(etm, EXCEPTION_VECTOR, false);
	tick(encoder);
}

static void exception(struct hwt_encoder *encoder, enum hwt_emu_exception_cause how,
		      uint64_t address, uint64_t handler)
{
	struct etm_encoder *etm = (struct etm_encoder *)encoder;

	put_exception(etm, how, address);
	etm->range_start = handler;
	if (has_new_context(etm))
		put_address_and_context(etm, handler, adopt_context(etm));
	else
		hwt_etm_put_address(&etm->writer, handler);
	tick(encoder);
}

/* No packet says that trace has ended, so what ran after the last atom is never known. */
static void disable(struct hwt_encoder *encoder, uint64_t address)
{
	struct etm_encoder *etm = (struct etm_encoder *)encoder;

	(void)address;
	if (etm->needs_anchor)
		put_anchor(etm);
	hwt_etm_flush_atoms(&etm->writer);
	tick(encoder);
}

static void leave(struct hwt_encoder *encoder, const struct hwt_emu_block *block, bool taken,
		  uint64_t next)
{
	((struct etm_encoder *)encoder)->returns.count = 0; /* so that a return names its target */
	branch(encoder, block, taken, next);
	disable(encoder, next);
}

const struct hwt_encoder_ops hwt_etm_encoder = {
	.size = sizeof(struct etm_encoder),
	.start = start,
	.branch = branch,
	.stop = stop,
	.exception = exception,
	.leave = leave,
	.disable = disable,
	.tick = tick,
};
