#include "record/emulate/system/cpus.h"

#define SAVE_AT_SIZE HWT_MIB(1)

/* In EXC_RETURN: the return is to thread mode, and not to another handler. */
#define RETURNS_TO_THREAD HWT_BIT(3)

static bool is_m_profile(const struct hwt_system_cpus *cpus)
{
	return cpus->machine.setup->profile == HWT_PROFILE_M;
}

static bool is_traced(const struct hwt_system_cpu *cpu)
{
	return cpu->task.cpu;
}

enum hwt_status hwt_system_cpus_start(struct hwt_system_cpus *cpus, size_t count,
				      struct hwt_error *err)
{
	struct hwt_emu_machine *machine = &cpus->machine;

	for (size_t i = 0; i < count; i++)
		HWT_TRY(hwt_vec_add(&cpus->list,
				    (struct hwt_system_cpu){ .ring = &cpus->channel->rings[i] },
				    err));
	for (size_t i = 0; i < machine->setup->cpus.count; i++) {
		struct hwt_emu_cpu *traced = &machine->cpus[i];
		struct hwt_system_cpu *cpu = &cpus->list.items[traced->number];

		cpu->unit = hwt_system_unit_create(&cpus->code, is_m_profile(cpus));
		if (!cpu->unit)
			return hwt_no_memory(err);
		cpu->task.cpu = cpu->task.last_cpu = traced;
		traced->aux = (struct hwt_emu_aux){ .encoder = &cpu->unit->base,
						    .idx = traced->number,
						    .cpu = traced->number,
						    .tid = HWT_NONE };
	}
	return HWT_OK;
}

void hwt_system_cpus_fini(struct hwt_system_cpus *cpus)
{
	hwt_vec_each(cpu, &cpus->list) {
		if (cpu->unit)
			hwt_system_unit_fini(cpu->unit);
	}
	hwt_vec_fini(&cpus->list);
	hwt_machine_fini(&cpus->machine);
	hwt_guest_code_fini(&cpus->code);
	hwt_map_fini(&cpus->waiting);
	hwt_arena_fini(&cpus->arena);
}

/* ---- Saving ---- */

/* Waits for the kernel's virtual address, unless the trace is to end without it. */
static void save_linux(struct hwt_system_cpus *cpus, bool is_last_chance)
{
	const struct hwt_system_linux *kernel = &cpus->code.kernel;
	struct hwt_emu_machine *machine = &cpus->machine;

	if (cpus->names->has_saved_linux ||
	    kernel->base_count < (is_last_chance ? 1 : HWT_COUNT(kernel->bases)))
		return;

	uint64_t base = kernel->bases[kernel->base_count - 1];
	hwt_machine_record(machine, &(struct hwt_emu_task){ 0 }, HWT_EMU_TRACKING_EVENT,
			   (struct hwt_record){ .type = PERF_RECORD_MMAP,
						.misc = PERF_RECORD_MISC_KERNEL,
						.pid = HWT_NONE,
						.mmap = { .start = base,
							  .size = kernel->size,
							  .file_offset = base,
							  .path = HWT_KERNEL_NAME "_text" } });
	if (machine->status == HWT_OK)
		machine->status = hwt_system_names_save_linux(cpus->names, base, machine->recorder,
							      &machine->error);
}

/* Code goes before the trace that needs it, so that a file that is cut short has it all. */
static void save_code(struct hwt_system_cpus *cpus)
{
	struct hwt_emu_machine *machine = &cpus->machine;

	save_linux(cpus, false);
	if (machine->status == HWT_OK)
		machine->status = hwt_guest_code_save(&cpus->code, &machine->recorder->writer,
						      &machine->error);
}

static void announce(struct hwt_system_cpus *cpus, struct hwt_system_cpu *cpu)
{
	if (!cpus->machine.is_off)
		save_code(cpus);
	hwt_system_unit_drain(cpu->unit, cpu->unit->base.out.size);
	hwt_machine_announce_trace(&cpus->machine, &cpu->task);
}

/* A snapshot must be one AUX record, so until then the unit keeps the newest of its trace. */
static void bound_trace(struct hwt_system_cpus *cpus, struct hwt_system_cpu *cpu)
{
	struct hwt_buffer *trace = &cpu->unit->base.out;
	size_t snapshot_size = cpus->machine.setup->snapshot_size;

	if (snapshot_size && trace->size / 2 > snapshot_size) {
		hwt_system_unit_drain(cpu->unit, trace->size - snapshot_size);
		hwt_buffer_drop_front(trace, trace->size - snapshot_size);
	} else if (!snapshot_size && trace->size >= SAVE_AT_SIZE) {
		announce(cpus, cpu);
	}
}

void hwt_system_cpus_save(struct hwt_system_cpus *cpus)
{
	hwt_vec_each(cpu, &cpus->list) {
		if (is_traced(cpu))
			announce(cpus, cpu);
	}
	hwt_machine_save_all(&cpus->machine);
}

static void stop_all(struct hwt_system_cpus *cpus)
{
	hwt_vec_each(cpu, &cpus->list) {
		if (is_traced(cpu)) {
			hwt_system_unit_stop(cpu->unit);
			announce(cpus, cpu);
		}
	}
}

void hwt_system_cpus_snapshot(struct hwt_system_cpus *cpus)
{
	struct hwt_emu_machine *machine = &cpus->machine;

	if (machine->is_done)
		return;
	stop_all(cpus);
	hwt_machine_end_snapshot(machine);
}

void hwt_system_cpus_set_tracing(struct hwt_system_cpus *cpus, bool on)
{
	if (cpus->machine.is_done || cpus->machine.is_off != on)
		return;
	stop_all(cpus);
	hwt_machine_set_tracing(&cpus->machine, on);
}

static enum hwt_status report_losses(struct hwt_recorder *recorder,
				     const struct hwt_system_cpu *cpu, struct hwt_error *err)
{
	uint64_t breaks = cpu->unit->breaks, entries = cpu->aarch32_entries;
	int number = cpu->task.cpu->number;

	if (breaks)
		HWT_TRY(hwt_recorder_warn(
			recorder, err,
			"CPU %d went on at an address that no branch or exception "
			"explains %" PRIu64 " time%s, as when a debugger moves it; the "
			"trace ends and starts again there",
			number, breaks, hwt_plural(breaks)));
	if (entries)
		HWT_TRY(hwt_recorder_warn(recorder, err,
					  "CPU %d entered AArch32 code %" PRIu64
					  " time%s, which hwtrace "
					  "does not trace; the trace ends and starts again there",
					  number, entries, hwt_plural(entries)));
	if (cpu->is_untraceable)
		HWT_TRY(hwt_recorder_warn(recorder, err,
					  "CPU %d is not traced: it is of another kind than CPU 0",
					  number));
	return breaks || entries || cpu->is_untraceable
		       ? hwt_recorder_note_untraced(recorder, number, err)
		       : HWT_OK;
}

void hwt_system_cpus_finish(struct hwt_system_cpus *cpus)
{
	struct hwt_emu_machine *machine = &cpus->machine;
	const struct hwt_record_options *options = machine->recorder->options;

	if (!options->snapshot) {
		stop_all(cpus);
		hwt_machine_save_all(&cpus->machine);
	} else if (options->snapshot_at_exit) {
		hwt_system_cpus_snapshot(cpus);
	}
	save_linux(cpus, true);
	hwt_vec_each(cpu, &cpus->list) {
		if (is_traced(cpu) && machine->status == HWT_OK)
			machine->status = report_losses(machine->recorder, cpu, &machine->error);
	}
	if (cpus->resets)
		hwt_note(&machine->recorder->notes, HWT_NOTE_NOTICE,
			 "the guest was reset %" PRIu64 " time%s, and its trace goes on after each",
			 cpus->resets, hwt_plural(cpus->resets));
}

/* ---- Rings ---- */

static HWT_COLD struct hwt_system_block *find_block(struct hwt_system_cpus *cpus, uint32_t number,
						    uint64_t address)
{
	struct hwt_system_block *block = hwt_guest_code_find(&cpus->code, number, address);
	struct hwt_emu_machine *machine = &cpus->machine;

	if (block)
		block->is_trigger = hwt_system_is_trigger(cpus->names, block);
	else if (cpus->code.is_out_of_memory)
		hwt_machine_run_out_of_memory(machine);
	else if (machine->status == HWT_OK)
		machine->status = hwt_fail(&machine->error, HWT_ERR_UNSUPPORTED,
					   "this QEMU does not keep the guest's PC where hwtrace "
					   "reads it; 7.2 and 10.0 are known to");
	return block;
}

/* As with a breakpoint, the CPU stops before the function's first instruction. */
static HWT_COLD void hit_trigger(struct hwt_system_cpus *cpus, struct hwt_system_cpu *cpu)
{
	struct hwt_emu_machine *machine = &cpus->machine;
	struct hwt_system_unit *unit = cpu->unit;
	int tid = (int)unit->context.thread;

	if (machine->is_off || machine->status != HWT_OK)
		return;
	hwt_machine_advance(machine, 0);
	hwt_system_unit_set_time(unit, machine->now * HWT_EMU_TICKS_PER_NS);
	hwt_machine_advance(machine, 0);
	machine->status = hwt_recorder_note_hit(machine->recorder,
						(struct hwt_sample_id){ tid ? HWT_NONE : 0, tid,
									cpu->task.cpu->number,
									machine->now, 0 },
						unit->current->start, &machine->error);
	hwt_system_cpus_snapshot(cpus);
}

static void replay_words(struct hwt_system_cpus *cpus, struct hwt_system_cpu *cpu, uint64_t from,
			 uint64_t until)
{
	for (uint64_t at = from; at < until; at += 2) {
		const uint64_t *words = &cpu->ring->words[at % HWT_EMU_RING_WORDS];
		struct hwt_system_block *block =
			hwt_guest_code_cached(&cpus->code, (uint32_t)words[0], words[1]);

		if (hwt_unlikely(!block) &&
		    !(block = find_block(cpus, (uint32_t)words[0], words[1])))
			return;
		hwt_system_unit_enter(cpu->unit, block, words[0] & HWT_SYSTEM_REACHED_LAST);
		if (hwt_unlikely(block->is_trigger))
			hit_trigger(cpus, cpu);
	}
}

/* Replays the ring up to `position`, which the CPU had reached at `time`. */
static void replay_until(struct hwt_system_cpus *cpus, struct hwt_system_cpu *cpu,
			 uint64_t position, uint64_t time)
{
	uint64_t tail = atomic_load_explicit(&cpu->ring->tail, memory_order_relaxed);

	if (is_traced(cpu))
		replay_words(cpus, cpu, tail, position);
	/* Release: pairs with the plugin, which may now overwrite these words. */
	atomic_store_explicit(&cpu->ring->tail, hwt_max(tail, position), memory_order_release);
	hwt_machine_advance(&cpus->machine, time);
	if (is_traced(cpu)) {
		hwt_system_unit_set_time(cpu->unit, cpus->machine.now * HWT_EMU_TICKS_PER_NS);
		bound_trace(cpus, cpu);
	}
}

void hwt_system_cpus_read_heads(struct hwt_system_cpus *cpus)
{
	hwt_vec_each(cpu, &cpus->list)
		cpu->head = atomic_load_explicit(&cpu->ring->head, memory_order_acquire);
}

void hwt_system_cpus_catch_up(struct hwt_system_cpus *cpus)
{
	hwt_vec_each(cpu, &cpus->list) {
		if (cpu->head > cpu->ring->tail)
			replay_until(cpus, cpu, cpu->head, 0);
	}
}

/* ---- M-profile's threads ---- */

/*
 * M-profile has no thread IDs. But a thread resumes with the stack pointer that it was suspended
 * with, so that identifies it.
 */
struct waiting_thread {
	uint32_t number;
	bool is_waiting;
};

static struct waiting_thread *thread_at(struct hwt_system_cpus *cpus,
					const struct hwt_system_cpu *cpu, uint32_t sp)
{
	struct waiting_thread *thread =
		hwt_map_obtain(&cpus->waiting, (uintptr_t)cpu, cpus->resets << 32 | sp,
			       &cpus->arena, sizeof(*thread));

	if (!thread)
		hwt_machine_run_out_of_memory(&cpus->machine);
	return thread;
}

static void suspend_thread(struct hwt_system_cpus *cpus, const struct hwt_system_cpu *cpu,
			   uint32_t sp)
{
	struct waiting_thread *thread = thread_at(cpus, cpu, sp);

	if (thread)
		*thread = (struct waiting_thread){ cpu->unit->pending.thread, true };
}

static void resume_thread(struct hwt_system_cpus *cpus, struct hwt_system_cpu *cpu, uint32_t sp)
{
	struct waiting_thread *thread = thread_at(cpus, cpu, sp);

	if (!thread)
		return;
	hwt_system_unit_switch_thread(cpu->unit,
				      thread->is_waiting ? thread->number : ++cpus->thread_count);
	thread->is_waiting = cpu->is_in_handler = false;
}

/* ---- Messages ---- */

static void follow_message(struct hwt_system_cpus *cpus, struct hwt_system_cpu *cpu,
			   const struct hwt_emu_message *message,
			   const struct hwt_system_state *state)
{
	struct hwt_system_unit *unit = cpu->unit;

	switch (message->kind) {
	case HWT_SYSTEM_UNTRACEABLE:
		cpu->is_untraceable = true;
		break;
	case HWT_SYSTEM_BLOCK_DONE:
		hwt_system_unit_finish_block(unit);
		break;
	case HWT_SYSTEM_CONTEXT_ID:
		hwt_system_unit_switch_thread(unit, (uint32_t)message->value);
		break;
	case HWT_SYSTEM_AARCH32:
		cpu->aarch32_entries++;
		hwt_system_unit_leave(unit);
		break;
	case HWT_SYSTEM_RUNNING:
		unit->pending.level = state->level;
		break;
	case HWT_SYSTEM_STOPPED:
	case HWT_SYSTEM_TRAPPED:
		hwt_system_unit_reach(unit, state, message->kind == HWT_SYSTEM_TRAPPED);
		cpu->sp = state->sp;
		break;
	case HWT_SYSTEM_ENTRY:
		if (is_m_profile(cpus) && !cpu->is_in_handler)
			suspend_thread(cpus, cpu, cpu->sp);
		cpu->is_in_handler = true;
		hwt_system_unit_take_exception(unit, (unsigned)message->value, message->address,
					       state->level);
		break;
	case HWT_SYSTEM_RETURN:
		if (is_m_profile(cpus) && (message->value & RETURNS_TO_THREAD))
			resume_thread(cpus, cpu, state->sp);
		hwt_system_unit_return(unit, state->level);
		break;
	case HWT_SYSTEM_RESET:
		cpus->resets += cpu->task.cpu == cpus->machine.cpus;
		cpu->is_in_handler = false;
		if (message->value)
			hwt_system_unit_reach_exit(unit);
		else
			hwt_system_unit_reach(unit, state, false);
		hwt_system_unit_reset(unit);
		break;
	default:
		break;
	}
}

void hwt_system_cpus_handle(struct hwt_system_cpus *cpus, const struct hwt_emu_message *message,
			    const struct hwt_buffer *payload)
{
	struct hwt_system_state state = { 0 };

	if (message->ring >= cpus->list.count)
		return;

	struct hwt_system_cpu *cpu = &cpus->list.items[message->ring];
	if (payload->size == sizeof(state))
		memcpy(&state, payload->bytes, sizeof(state));
	replay_until(cpus, cpu, message->position, message->time);
	if (is_traced(cpu))
		follow_message(cpus, cpu, message, &state);
}
