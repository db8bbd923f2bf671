#include "record/emulate/replay.h"

/* A real AUX area raises an interrupt when it fills to its watermark. */
#define WATERMARK HWT_MIB(1)

struct hwt_emu_block *hwt_replay_define_block(struct hwt_emu_replay *replay, uint64_t number,
					      const struct hwt_buffer *definition)
{
	bool fits = definition->size >= sizeof(struct hwt_emu_block);

	/*
	 * Numbers are handed out before their messages are queued, so they may come out of order.
	 */
	while (fits && replay->blocks.count <= number)
		fits = hwt_vec_push(&replay->blocks, NULL);

	struct hwt_emu_block *block =
		fits ? hwt_arena_copy(&replay->block_arena, definition->bytes, definition->size)
		     : NULL;
	if (block)
		replay->blocks.items[number] = block;
	else
		hwt_machine_run_out_of_memory(&replay->machine);
	return block;
}

void hwt_replay_interrupt(struct hwt_emu_replay *replay, struct hwt_emu_thread *thread)
{
	if (thread->task.encoder)
		hwt_machine_leave_user(&replay->machine, &thread->task, HWT_EMU_BY_INTERRUPT,
				       thread->current->start);
}

/* Puts the thread in user space, before its current block. False if memory ran out. */
static bool resume(struct hwt_emu_replay *replay, struct hwt_emu_thread *thread)
{
	struct hwt_emu_machine *machine = &replay->machine;

	if (thread->task.encoder)
		return true;
	if (!thread->task.cpu) {
		struct hwt_emu_cpu *cpu =
			hwt_machine_choose_cpu(machine, &thread->task, thread->must_migrate);

		if (cpu->task) {
			hwt_replay_interrupt(replay, (struct hwt_emu_thread *)cpu->task);
			hwt_machine_switch_out(machine, cpu->task);
		}
		hwt_machine_switch_in(machine, &thread->task, cpu);
		thread->must_migrate = false;
	}
	hwt_machine_enter_user(machine, &thread->task, thread->current->start);
	return thread->task.encoder;
}

static void leave_user(struct hwt_emu_replay *replay, struct hwt_emu_thread *thread,
		       enum hwt_emu_exception_cause how, uint64_t address)
{
	hwt_machine_leave_user(&replay->machine, &thread->task, how, address);
	thread->current = NULL;
}

static void encode_exit(struct hwt_emu_thread *thread, bool taken, uint64_t next)
{
	struct hwt_encoder *encoder = thread->task.encoder;

	if (thread->current->last.exit != HWT_EXIT_NONE)
		encoder->ops->branch(encoder, thread->current, taken, next);
}

static unsigned passed_in(uint64_t word)
{
	return (uint16_t)(word >> HWT_EMU_WORD_PASSED_AT);
}

/* Encodes the current block's exit, if running it whole could have led to `next`. */
HWT_INLINE bool encode_exit_to(struct hwt_emu_thread *thread, uint64_t word, uint64_t next)
{
	const struct hwt_emu_block *block = thread->current;
	enum hwt_exit exit = block->last.exit;
	bool falls_through = next == hwt_emu_block_end(block) &&
			     (exit == HWT_EXIT_CONDITIONAL || exit >= HWT_EXIT_WAYPOINT);
	bool branches = hwt_exit_is_direct(exit)
				? next == hwt_emu_block_target(block)
				: hwt_exit_is_indirect(exit) && !(word & HWT_EMU_WORD_HANDLER) &&
					  !hwt_emu_block_enters_kernel(block);

	if (hwt_unlikely(passed_in(word) < block->fault_point_count ||
			 !(falls_through || branches)))
		return false;
	encode_exit(thread, !falls_through, next);
	return true;
}

/* Whether the last instruction is known to have finished, and where it led, when a signal came. */
static bool outcome_is_known(const struct hwt_emu_block *block, bool may_be_fault)
{
	switch (block->last.exit) {
	case HWT_EXIT_JUMP:
	case HWT_EXIT_WAYPOINT:
		return true;
	case HWT_EXIT_CALL:
		return !may_be_fault || !block->last_can_fault;
	case HWT_EXIT_NONE:
		return !(may_be_fault ? block->last_stops_on_fault : block->last_stops_on_signal);
	default:
		return false;
	}
}

/* The current block did not lead to `next`: a signal came, or QEMU started an instruction over. */
static HWT_COLD void handle_early_exit(struct hwt_emu_replay *replay, struct hwt_emu_thread *thread,
				       uint64_t word, uint64_t next)
{
	const struct hwt_emu_block *block = thread->current;
	bool reached_last = passed_in(word) >= block->fault_point_count;
	bool may_be_fault = word & HWT_EMU_WORD_FAULT;
	uint64_t unfinished = reached_last ? hwt_emu_block_last(block)
					   : block->start + block->fault_points[passed_in(word)];

	/* Each round of a REP is a block to QEMU, but all are one instruction to the hardware. */
	if (next == unfinished && !(word & HWT_EMU_WORD_HANDLER))
		return;

	if (reached_last && hwt_emu_block_enters_kernel(block)) {
		leave_user(replay, thread, HWT_EMU_BY_INSTRUCTION, hwt_emu_block_end(block));
	} else if (reached_last && outcome_is_known(block, may_be_fault)) {
		encode_exit(thread, hwt_exit_is_direct(block->last.exit),
			    hwt_emu_block_target(block));
		leave_user(replay, thread, HWT_EMU_BY_INTERRUPT, hwt_emu_block_target(block));
	} else {
		leave_user(replay, thread,
			   may_be_fault && !thread->is_bystander ? HWT_EMU_BY_FAULT
								 : HWT_EMU_BY_INTERRUPT,
			   unfinished);
	}
}

/* Resolves the current block's exit, now that `next` is known to run after it. */
HWT_INLINE void resolve_exit(struct hwt_emu_replay *replay, struct hwt_emu_thread *thread,
			     uint64_t word, uint64_t next)
{
	if (hwt_unlikely(!thread->task.encoder) && (!thread->current || !resume(replay, thread)))
		return;
	if (!encode_exit_to(thread, word, next))
		handle_early_exit(replay, thread, word, next);
}

static HWT_COLD void force_switch(struct hwt_emu_replay *replay, struct hwt_emu_thread *thread)
{
	hwt_replay_interrupt(replay, thread);
	hwt_machine_switch_out(&replay->machine, &thread->task);
	thread->must_migrate = true;
	thread->quantum = replay->switch_every;
}

/* ---- Snapshots and pauses ---- */

static void announce_all(struct hwt_emu_replay *replay)
{
	for (size_t i = 0; i < replay->machine.setup->cpus.count; i++) {
		struct hwt_emu_task *task = replay->machine.cpus[i].task;

		if (task) {
			hwt_replay_interrupt(replay, (struct hwt_emu_thread *)task);
			hwt_machine_announce_trace(&replay->machine, task);
		}
	}
}

static void save_announced(struct hwt_emu_replay *replay)
{
	struct hwt_emu_machine *machine = &replay->machine;

	hwt_machine_save_all(machine);
	for (size_t ring = 0; machine->setup->per_thread && ring < HWT_EMU_RINGS; ring++) {
		if (replay->threads[ring])
			hwt_machine_save(machine, &replay->threads[ring]->task.own_aux);
	}
}

void hwt_replay_save(struct hwt_emu_replay *replay)
{
	for (size_t i = 0; i < replay->machine.setup->cpus.count; i++) {
		struct hwt_emu_task *task = replay->machine.cpus[i].task;

		if (task && !task->encoder)
			hwt_machine_announce_trace(&replay->machine, task);
	}
	save_announced(replay);
}

void hwt_replay_snapshot(struct hwt_emu_replay *replay)
{
	struct hwt_emu_machine *machine = &replay->machine;

	if (machine->is_done)
		return;
	announce_all(replay);
	save_announced(replay);
	hwt_machine_end_snapshot(machine);
}

void hwt_replay_set_tracing(struct hwt_emu_replay *replay, bool on)
{
	struct hwt_emu_machine *machine = &replay->machine;

	if (machine->is_done || machine->is_off != on)
		return;
	announce_all(replay);
	hwt_machine_set_tracing(machine, on);
}

void hwt_replay_untraced(struct hwt_emu_replay *replay, struct hwt_emu_thread *thread)
{
	announce_all(replay);
	thread->current = NULL;
	if (replay->machine.has_traced_since_pause)
		hwt_machine_mark_pause(&replay->machine);
}

/* As with a breakpoint, the thread stops before the function's first instruction. */
static HWT_COLD void hit_trigger(struct hwt_emu_replay *replay, struct hwt_emu_thread *thread)
{
	struct hwt_emu_machine *machine = &replay->machine;
	const struct hwt_emu_task *task = &thread->task;

	if (machine->is_off || !resume(replay, thread) || machine->status != HWT_OK)
		return;
	hwt_replay_interrupt(replay, thread);
	hwt_machine_advance(machine, 0);

	struct hwt_sample_id where = { task->pid, task->tid, task->cpu->number, machine->now, 0 };
	machine->status = hwt_recorder_note_hit(machine->recorder, where, thread->current->start,
						&machine->error);
	hwt_replay_snapshot(replay);
}

/* ---- Rings ---- */

HWT_INLINE void replay_word(struct hwt_emu_replay *replay, struct hwt_emu_thread *thread,
			    uint64_t word)
{
	const struct hwt_emu_block *block =
		(uint32_t)word < replay->blocks.count ? replay->blocks.items[(uint32_t)word] : NULL;

	if (hwt_unlikely(!block))
		return;
	resolve_exit(replay, thread, word, block->start);
	thread->current = block;
	if (hwt_unlikely(block->has_trigger))
		hit_trigger(replay, thread);
	if (hwt_unlikely(thread->quantum <= 0))
		force_switch(replay, thread);
	thread->quantum -= block->insns;
}

void hwt_replay_until(struct hwt_emu_replay *replay, struct hwt_emu_thread *thread,
		      uint64_t position, uint64_t time)
{
	struct hwt_emu_machine *machine = &replay->machine;
	struct hwt_emu_ring *ring = thread->ring;
	uint64_t tail = atomic_load_explicit(&ring->tail, memory_order_relaxed);

	if (position <= tail) {
		hwt_machine_advance(machine, time);
		return;
	}
	hwt_machine_tick(machine, &thread->task);
	for (; tail < position; tail++) {
		uint64_t word = ring->words[tail % HWT_EMU_RING_WORDS];

		if (hwt_unlikely(word & HWT_EMU_WORD_ANSWER))
			hwt_buffer_u64(&thread->answers.pending, word & ~HWT_EMU_WORD_ANSWER);
		else
			replay_word(replay, thread, word);
	}
	/* Release: pairs with the plugin, which may now overwrite these words. */
	atomic_store_explicit(&ring->tail, tail, memory_order_release);

	hwt_machine_advance(machine, time);
	hwt_machine_tick(machine, &thread->task);
	if (thread->task.encoder && thread->task.encoder->out.size >= WATERMARK) {
		hwt_replay_interrupt(replay, thread);
		hwt_machine_announce_trace(machine, &thread->task);
	}
	if (thread->answers.name && machine->status == HWT_OK)
		machine->status = hwt_output_spill(&thread->answers, &machine->error);
}

void hwt_replay_syscall(struct hwt_emu_replay *replay, struct hwt_emu_thread *thread)
{
	if (thread->current && hwt_emu_block_enters_kernel(thread->current) &&
	    resume(replay, thread))
		leave_user(replay, thread, HWT_EMU_BY_INSTRUCTION,
			   hwt_emu_block_end(thread->current));
}

void hwt_replay_new_code(struct hwt_emu_replay *replay, struct hwt_emu_thread *thread,
			 uint64_t word, uint64_t address)
{
	resolve_exit(replay, thread, word, address);
	leave_user(replay, thread, HWT_EMU_BY_FAULT, address);
}

void hwt_replay_fault(struct hwt_emu_replay *replay, struct hwt_emu_thread *thread, uint64_t pc)
{
	const uint64_t all_passed = (uint64_t)UINT16_MAX << HWT_EMU_WORD_PASSED_AT;
	const struct hwt_emu_block *block = thread->current;

	if (!block || !resume(replay, thread))
		return;
	if (pc - block->start < block->size ||
	    (!hwt_emu_block_enters_kernel(block) && encode_exit_to(thread, all_passed, pc)))
		leave_user(replay, thread, HWT_EMU_BY_FAULT, pc);
}

void hwt_replay_death(struct hwt_emu_replay *replay, struct hwt_emu_thread *thread)
{
	struct hwt_emu_ring *ring = thread->ring;

	hwt_replay_until(replay, thread, atomic_load_explicit(&ring->head, memory_order_acquire),
			 0);
	if (thread->current && resume(replay, thread))
		handle_early_exit(replay, thread,
				  ring->passed << HWT_EMU_WORD_PASSED_AT | HWT_EMU_WORD_HANDLER |
					  HWT_EMU_WORD_FAULT,
				  0);
}

void hwt_replay_fini(struct hwt_emu_replay *replay)
{
	hwt_machine_fini(&replay->machine);
	hwt_vec_fini(&replay->blocks);
	hwt_arena_fini(&replay->block_arena);
}
