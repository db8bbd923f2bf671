#include "tests/vm/model/cpu.h"

#include "base/vec.h"

#define BLOCKS_BETWEEN_TIMESTAMPS 32
#define FIRST_X86_INTERRUPT 32
#define X86_NMI 2

/* One execution of a block. */
struct visit {
	const struct block *block;
	unsigned started; /* instructions */
};

static struct cpu {
	const struct trace_unit *unit;
	struct trace_settings settings;
	struct hwt_encoder *encoder; /* NULL while the unit is off */
	size_t sent;		     /* of the encoder's bytes */
	bool is_tracing;	     /* the current block passes the unit's filters */
	int context_id;
	unsigned blocks;

	struct visit current;

	/*
	 * Where an exception struck shows only when its handler saves the return address. Until
	 * then the handler's blocks wait here.
	 */
	HWT_VEC(struct visit) waiting;

	/*
	 * An ETM tells of instructions only at the next branch, so these may never be in the trace.
	 */
	struct hwt_buffer unconfirmed;
} cpus[BOARD_CPUS];

FILE *answers;

static unsigned number_of(const struct cpu *cpu)
{
	return (unsigned)(cpu - cpus);
}

static bool is_traced(const struct cpu *cpu, uint64_t address)
{
	return cpu->unit->is_traced(number_of(cpu), address);
}

static void send_packets(struct cpu *cpu)
{
	while (cpu->sent < cpu->encoder->out.size)
		cpu->unit->output(number_of(cpu), cpu->encoder->out.bytes[cpu->sent++]);
}

static void read_clock(struct cpu *cpu)
{
	cpu->encoder->ticks = clock_read() + cpu->settings.clock_offset;
}

static void put_time(struct cpu *cpu)
{
	read_clock(cpu);
	cpu->encoder->ops->tick(cpu->encoder);
}

/* ---- What QEMU ran ---- */

static void confirm_answers(struct cpu *cpu)
{
	if (cpu->unconfirmed.size)
		fwrite(cpu->unconfirmed.bytes, 1, cpu->unconfirmed.size, answers);
	cpu->unconfirmed.size = 0;
}

/* If execution `resumes_at` the last instruction that started, that one did not complete. */
static void note_answers(struct cpu *cpu, uint64_t resumes_at)
{
	const uint64_t *addresses = cpu->current.block->addresses;
	unsigned count = board->wants_answers ? cpu->current.started : 0;

	if (count && addresses[count - 1] == resumes_at)
		count--;
	for (unsigned i = 0; i < count; i++)
		hwt_buffer_printf(&cpu->unconfirmed, "%d %" PRIx64 "\n", cpu->encoder->tid,
				  addresses[i]);
	if (!is_arm)
		confirm_answers(cpu);
}

/* ---- From block to block ---- */

static void start_if_traced(struct cpu *cpu, uint64_t address)
{
	if (cpu->is_tracing || !is_traced(cpu, address))
		return;
	cpu->is_tracing = true;
	cpu->encoder->level = is_kernel_address(address);
	cpu->encoder->tid = cpu->context_id;
	read_clock(cpu);
	cpu->encoder->ops->start(cpu->encoder, address, cpu->context_id);
}

static void stop_before(struct cpu *cpu, uint64_t address)
{
	read_clock(cpu);
	cpu->encoder->ops->disable(cpu->encoder, address);
	cpu->unconfirmed.size = 0;
	cpu->is_tracing = false;
}

/* QEMU may abandon a block, for instance one that changes code, and go on in the middle of it. */
static bool has_reached_branch(const struct cpu *cpu, uint64_t next)
{
	const struct block *block = cpu->current.block;
	const struct hwt_emu_block *flow = block->flow;
	uint64_t end = hwt_emu_block_end(flow);

	if (flow->last.exit == HWT_EXIT_NONE ||
	    (block->ends_in_wait && !cpu->settings.traces_waits))
		return false;
	if (hwt_exit_is_indirect(flow->last.exit))
		return next <= flow->start || next >= end;
	return next == end || next == hwt_emu_block_target(flow);
}

static void take_branch(struct cpu *cpu, uint64_t next)
{
	struct hwt_encoder *encoder = cpu->encoder;
	const struct hwt_emu_block *flow = cpu->current.block->flow;
	enum hwt_exit exit = flow->last.exit;
	bool taken = exit == HWT_EXIT_CONDITIONAL ? next == hwt_emu_block_target(flow)
						  : exit != HWT_EXIT_WAYPOINT;

	note_answers(cpu, 0);
	confirm_answers(cpu);
	if (exit == HWT_EXIT_FAR || exit == HWT_EXIT_WAYPOINT)
		read_clock(cpu);
	if (exit == HWT_EXIT_WAYPOINT || !is_arm)
		encoder->tid = cpu->context_id;
	encoder->level = is_kernel_address(next);
	cpu->is_tracing = is_traced(cpu, next);
	if (!cpu->is_tracing && !is_arm)
		put_time(cpu);
	(cpu->is_tracing ? encoder->ops->branch : encoder->ops->leave)(encoder, flow, taken, next);
}

static void leave_block(struct cpu *cpu, uint64_t next)
{
	if (!cpu->is_tracing)
		return;
	if (has_reached_branch(cpu, next)) {
		take_branch(cpu, next);
		return;
	}
	note_answers(cpu, next);
	if (!is_traced(cpu, next))
		stop_before(cpu, next);
}

static void enter(struct cpu *cpu, struct visit visit)
{
	/* Intel PT has no context ID, so there this only labels the answers. */
	if (visit.block->writes_context_id || !is_arm)
		cpu->context_id = (int)board->cpus[number_of(cpu)].tid;
	start_if_traced(cpu, visit.block->flow->start);
	cpu->current = visit;
	if (cpu->is_tracing && ++cpu->blocks % BLOCKS_BETWEEN_TIMESTAMPS == 0)
		put_time(cpu);
	send_packets(cpu);
}

void cpu_enter_block(unsigned number, const struct block *block)
{
	struct cpu *cpu = &cpus[number];
	struct visit visit = { .block = block };

	if (!cpu->encoder)
		return;
	if (block->vector != NO_VECTOR || cpu->waiting.count) {
		(void)hwt_vec_push(&cpu->waiting, visit);
		return;
	}
	leave_block(cpu, block->flow->start);
	enter(cpu, visit);
}

void cpu_count_started(unsigned number, unsigned count)
{
	struct cpu *cpu = &cpus[number];
	struct visit *waiting = hwt_vec_last(&cpu->waiting);

	(waiting ? waiting : &cpu->current)->started = count;
}

/* ---- Exceptions ---- */

static enum hwt_emu_exception_cause classify(const struct cpu *cpu, int vector,
					     uint64_t return_address)
{
	const struct hwt_emu_block *flow = cpu->current.block ? cpu->current.block->flow : NULL;
	bool was_called = flow && hwt_emu_block_enters_kernel(flow) &&
			  return_address == hwt_emu_block_end(flow);

	/* Of each four Arm vectors, the first is for synchronous exceptions. */
	if (is_arm && vector % 4)
		return HWT_EMU_BY_INTERRUPT;
	if (was_called)
		return HWT_EMU_BY_INSTRUCTION;
	return !is_arm && (vector >= FIRST_X86_INTERRUPT || vector == X86_NMI)
		       ? HWT_EMU_BY_INTERRUPT
		       : HWT_EMU_BY_FAULT;
}

/* Interrupts come only between blocks, but a fault can strike inside one. */
static void run_until_exception(struct cpu *cpu, enum hwt_emu_exception_cause how, uint64_t address)
{
	const struct hwt_emu_block *flow = cpu->is_tracing ? cpu->current.block->flow : NULL;

	if (flow && how == HWT_EMU_BY_FAULT && address - flow->start < flow->size)
		note_answers(cpu, address);
	else
		leave_block(cpu, address);
}

static void put_exception(struct cpu *cpu, enum hwt_emu_exception_cause how, uint64_t address,
			  uint64_t handler)
{
	struct hwt_encoder *encoder = cpu->encoder;

	confirm_answers(cpu);
	put_time(cpu);
	encoder->level = 1;
	cpu->is_tracing = is_traced(cpu, handler);

	/* An ETM names the handler even if it does not trace it. */
	if (cpu->is_tracing || is_arm)
		encoder->ops->exception(encoder, how, address, handler);
	else
		encoder->ops->stop(encoder, how, address);
	if (!cpu->is_tracing && is_arm)
		stop_before(cpu, handler);
}

int cpu_open_exception(unsigned number)
{
	const struct cpu *cpu = &cpus[number];

	return cpu->waiting.count ? cpu->waiting.items[0].block->vector : NO_VECTOR;
}

void cpu_close_exception(unsigned number, uint64_t return_address)
{
	struct cpu *cpu = &cpus[number];
	uint64_t handler = cpu->waiting.items[0].block->flow->start;
	enum hwt_emu_exception_cause how =
		classify(cpu, cpu_open_exception(number), return_address);

	/* To Intel PT, an INT instruction is a far branch like any other. */
	if (how == HWT_EMU_BY_INSTRUCTION && !is_arm) {
		leave_block(cpu, handler);
	} else {
		run_until_exception(cpu, how, return_address);
		if (cpu->is_tracing)
			put_exception(cpu, how, return_address, handler);
	}
	hwt_vec_each(visit, &cpu->waiting) {
		if (visit > cpu->waiting.items)
			leave_block(cpu, visit->block->flow->start);
		enter(cpu, *visit);
	}
	cpu->waiting.count = 0;
}

/* ---- On and off ---- */

void cpu_start_trace(unsigned number, const struct trace_unit *unit, struct trace_settings settings)
{
	struct cpu *cpu = &cpus[number];

	cpu_stop_trace(number);
	cpu->unit = unit;
	cpu->settings = settings;
	cpu->encoder = hwt_encoder_create(unit->encoder, settings.config);
	cpu->sent = 0;
	cpu->current.block = NULL;
	cpu->context_id = (int)board->cpus[number].tid;
}

void cpu_stop_trace(unsigned number)
{
	struct cpu *cpu = &cpus[number];

	if (cpu->is_tracing) {
		stop_before(cpu, cpu->current.block->flow->start);
		send_packets(cpu);
	}
	hwt_encoder_destroy(cpu->encoder);
	cpu->encoder = NULL;
	cpu->waiting.count = 0;
	fflush(answers);
}
