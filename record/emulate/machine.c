#include "record/emulate/machine.h"

#include "aux/frames.h"

#define SAVE_AT_SIZE HWT_KIB(256)

enum hwt_status hwt_machine_init(struct hwt_emu_machine *machine, const struct hwt_emu_setup *setup,
				 struct hwt_recorder *recorder, struct hwt_error *err)
{
	*machine = (struct hwt_emu_machine){ .setup = setup,
					     .recorder = recorder,
					     .is_off = recorder->options->delay_ms };
	machine->cpus = calloc(setup->cpus.count, sizeof(*machine->cpus));
	if (!machine->cpus)
		return hwt_no_memory(err);
	for (size_t i = 0; i < setup->cpus.count; i++)
		machine->cpus[i].number = setup->cpus.items[i];
	return HWT_OK;
}

static void aux_fini(struct hwt_emu_aux *aux)
{
	hwt_encoder_destroy(aux->encoder);
	hwt_buffer_fini(&aux->unsaved);
	aux->encoder = NULL;
}

void hwt_machine_fini(struct hwt_emu_machine *machine)
{
	for (size_t i = 0; machine->cpus && i < machine->setup->cpus.count; i++)
		aux_fini(&machine->cpus[i].aux);
	hwt_vec_each(aux, &machine->orphans)
		aux_fini(aux);
	hwt_vec_fini(&machine->orphans);
	free(machine->cpus);
}

void hwt_machine_advance(struct hwt_emu_machine *machine, uint64_t time)
{
	machine->now = hwt_max(time, machine->now + 1);
}

void hwt_machine_record(struct hwt_emu_machine *machine, const struct hwt_emu_task *task,
			size_t event, struct hwt_record record)
{
	const struct hwt_emu_cpu *cpu = task->last_cpu ? task->last_cpu : machine->cpus;

	hwt_machine_advance(machine, 0);
	record.sample = (struct hwt_sample_id){
		.pid = task->pid,
		.tid = task->tid,
		.cpu = cpu->number,
		.time = machine->now,
		.id = hwt_emu_event_id(machine->setup, event, (size_t)(cpu - machine->cpus)),
	};
	if (machine->status == HWT_OK)
		machine->status = hwt_perf_write_record(&machine->recorder->writer, event, &record,
							&machine->error);
}

/* ---- AUX areas ---- */

static struct hwt_emu_aux *aux_of(const struct hwt_emu_machine *machine, struct hwt_emu_task *task)
{
	return machine->setup->per_thread ? &task->own_aux : &task->cpu->aux;
}

static bool is_formatted(const struct hwt_emu_setup *setup)
{
	return setup->arch->protocol == HWT_PROTOCOL_CS_ETM && !setup->is_raw;
}

static void keep_newest(struct hwt_emu_aux *aux, size_t size)
{
	size_t excess = aux->unsaved.size - hwt_min(size, aux->unsaved.size);

	hwt_buffer_drop_front(&aux->unsaved, excess);
	aux->saved += excess;
}

void hwt_machine_save(struct hwt_emu_machine *machine, struct hwt_emu_aux *aux)
{
	struct hwt_recorder *recorder = machine->recorder;

	hwt_machine_advance(machine, 0);
	if (machine->setup->snapshot_size)
		keep_newest(aux, machine->setup->snapshot_size);

	const struct hwt_cursor trace[2] = { hwt_cursor_of(&aux->unsaved),
					     hwt_cursor_over(NULL, 0) };
	struct hwt_auxtrace_record header = {
		.offset = aux->saved,
		.reference = machine->now * HWT_EMU_TICKS_PER_NS,
		.idx = aux->idx,
		.cpu = aux->cpu,
	};

	if (aux->unsaved.failed)
		hwt_machine_run_out_of_memory(machine);
	if (aux->unsaved.size && machine->status == HWT_OK)
		machine->status = hwt_perf_write_trace(&recorder->writer, header, aux->tid, trace,
						       &machine->error);
	if (aux->unsaved.size && machine->status == HWT_OK)
		machine->status = hwt_recorder_end_round(recorder, &machine->error);
	recorder->result.trace_bytes += aux->unsaved.size;
	keep_newest(aux, 0);
}

void hwt_machine_announce_trace(struct hwt_emu_machine *machine, struct hwt_emu_task *task)
{
	struct hwt_emu_aux *aux = task->cpu ? aux_of(machine, task) : NULL;

	if (!aux || !aux->encoder || !aux->encoder->out.size)
		return;

	if (machine->is_off) {
		aux->encoder->out.size = 0;
		return;
	}

	struct hwt_buffer *trace = &aux->encoder->out;
	size_t snapshot_size = machine->setup->snapshot_size;
	struct hwt_record record = {
		.type = PERF_RECORD_AUX,
		.aux = { .offset = aux->saved + aux->unsaved.size,
			 .flags = machine->setup->is_raw ? HWT_AUX_FLAG_RAW : 0 },
	};

	if (is_formatted(machine->setup))
		hwt_frames_pack(hwt_cursor_over(trace->bytes, trace->size),
				hwt_legacy_trace_id(task->cpu->number), &aux->unsaved);
	else
		hwt_buffer_put(&aux->unsaved, trace->bytes, trace->size);
	aux->unsaved.failed |= trace->failed;
	trace->size = 0;

	record.aux.size = aux->saved + aux->unsaved.size - record.aux.offset;
	if (snapshot_size) {
		record.aux.flags |= PERF_AUX_FLAG_OVERWRITE;
		record.aux.offset += record.aux.size; /* in this mode, the kernel gives the end */
	}
	hwt_machine_record(machine, task, HWT_EMU_TRACE_EVENT, record);
	machine->has_traced_since_pause = true;
	if (snapshot_size && aux->unsaved.size / 2 > snapshot_size)
		keep_newest(aux, snapshot_size);
	else if (!snapshot_size && aux->unsaved.size >= SAVE_AT_SIZE)
		hwt_machine_save(machine, aux);
}

static void open_aux(struct hwt_emu_machine *machine, struct hwt_emu_task *task,
		     struct hwt_emu_aux *aux)
{
	const struct hwt_emu_setup *setup = machine->setup;

	aux->idx = setup->per_thread ? machine->aux_count++ : task->cpu->number;
	aux->cpu = setup->per_thread ? HWT_NONE : task->cpu->number;
	aux->tid = setup->per_thread ? task->tid : machine->recorder->child.pid;
	aux->encoder = hwt_encoder_create(
		setup->arch->protocol == HWT_PROTOCOL_INTEL_PT ? &hwt_pt_encoder : &hwt_etm_encoder,
		setup->config);
	if (!aux->encoder)
		hwt_machine_run_out_of_memory(machine);
	hwt_machine_record(machine, task, HWT_EMU_TRACE_EVENT,
			   (struct hwt_record){ .type = PERF_RECORD_ITRACE_START,
						.pid = task->pid,
						.tid = task->tid });
}

/* Each CPU has a sink to itself, so trace IDs may repeat. */
static void announce_trace_id(struct hwt_emu_machine *machine, struct hwt_emu_task *task)
{
	int cpu = task->cpu->number;
	struct hwt_trace_id id = { .cpu = cpu,
				   .id = hwt_legacy_trace_id(cpu),
				   .sink = (uint32_t)cpu + 1 };

	task->cpu->has_announced_id = true;
	hwt_machine_record(
		machine, task, HWT_EMU_TRACE_EVENT,
		(struct hwt_record){ .type = HWT_RECORD_HW_ID, .hw_id = hwt_trace_id_encode(&id) });
}

void hwt_machine_save_all(struct hwt_emu_machine *machine)
{
	for (size_t i = 0; i < machine->setup->cpus.count; i++)
		hwt_machine_save(machine, &machine->cpus[i].aux);
	hwt_vec_each(aux, &machine->orphans) {
		hwt_machine_save(machine, aux);
		aux_fini(aux);
	}
	machine->orphans.count = 0;
}

void hwt_machine_mark_pause(struct hwt_emu_machine *machine)
{
	struct hwt_record record = hwt_own_record(HWT_RECORD_PAUSE, 0, NULL);

	record.sample.time = machine->now;
	machine->has_traced_since_pause = false;
	machine->recorder->result.pauses++;
	if (machine->status == HWT_OK)
		machine->status = hwt_perf_write_record(&machine->recorder->writer, 0, &record,
							&machine->error);
}

void hwt_machine_set_tracing(struct hwt_emu_machine *machine, bool on)
{
	machine->is_off = !on;
	if (on && machine->has_traced_since_pause)
		hwt_machine_mark_pause(machine);
}

void hwt_machine_end_snapshot(struct hwt_emu_machine *machine)
{
	hwt_machine_save_all(machine);
	machine->recorder->result.snapshots++;
	machine->is_done = hwt_recorder_has_all_hits(machine->recorder);
	machine->is_off |= machine->is_done;
}

/* ---- Scheduling ---- */

/* Lower is better: idle, then held by a thread in a system call, then the longest held. */
static uint64_t cost_of_taking(const struct hwt_emu_cpu *cpu)
{
	if (!cpu->task)
		return 0;
	return cpu->last_started + (cpu->task->encoder ? HWT_BIT(63) : 1);
}

struct hwt_emu_cpu *hwt_machine_choose_cpu(struct hwt_emu_machine *machine,
					   const struct hwt_emu_task *task, bool migrate)
{
	size_t count = machine->setup->cpus.count;
	struct hwt_emu_cpu *best = task->last_cpu ? task->last_cpu : machine->cpus;

	if (migrate)
		return &machine->cpus[(size_t)(best - machine->cpus + 1) % count];
	for (size_t i = 0; i < count; i++) {
		if (cost_of_taking(&machine->cpus[i]) < cost_of_taking(best))
			best = &machine->cpus[i];
	}
	return best;
}

void hwt_machine_switch_in(struct hwt_emu_machine *machine, struct hwt_emu_task *task,
			   struct hwt_emu_cpu *cpu)
{
	task->cpu = task->last_cpu = cpu;
	cpu->task = task;
	hwt_machine_record(machine, task, HWT_EMU_TRACKING_EVENT,
			   (struct hwt_record){ .type = PERF_RECORD_SWITCH });
	if (!aux_of(machine, task)->encoder)
		open_aux(machine, task, aux_of(machine, task));
	if (is_formatted(machine->setup) && !cpu->has_announced_id)
		announce_trace_id(machine, task);
}

void hwt_machine_switch_out(struct hwt_emu_machine *machine, struct hwt_emu_task *task)
{
	if (!task->cpu)
		return;
	hwt_machine_announce_trace(machine, task);
	hwt_machine_record(machine, task, HWT_EMU_TRACKING_EVENT,
			   (struct hwt_record){ .type = PERF_RECORD_SWITCH,
						.misc = PERF_RECORD_MISC_SWITCH_OUT });
	task->cpu->task = NULL;
	task->cpu = NULL;
}

void hwt_machine_exit_task(struct hwt_emu_machine *machine, struct hwt_emu_task *task)
{
	hwt_machine_switch_out(machine, task);
	if (!machine->setup->snapshot_size)
		hwt_machine_save(machine, &task->own_aux);
	if (!task->own_aux.unsaved.size) {
		aux_fini(&task->own_aux);
	} else if (!hwt_vec_push(&machine->orphans, task->own_aux)) {
		aux_fini(&task->own_aux);
		hwt_machine_run_out_of_memory(machine);
	}
}

void hwt_machine_enter_user(struct hwt_emu_machine *machine, struct hwt_emu_task *task,
			    uint64_t address)
{
	hwt_machine_advance(machine, 0);
	task->cpu->last_started = machine->now;
	task->encoder = aux_of(machine, task)->encoder;
	if (!task->encoder)
		return;
	task->encoder->ticks = machine->now * HWT_EMU_TICKS_PER_NS;
	task->encoder->ops->start(task->encoder, address, task->tid);
}

void hwt_machine_tick(const struct hwt_emu_machine *machine, struct hwt_emu_task *task)
{
	uint64_t ticks = machine->now * HWT_EMU_TICKS_PER_NS;

	if (!task->encoder || task->encoder->ticks == ticks)
		return;
	task->encoder->ticks = ticks;
	task->encoder->ops->tick(task->encoder);
}

void hwt_machine_leave_user(struct hwt_emu_machine *machine, struct hwt_emu_task *task,
			    enum hwt_emu_exception_cause how, uint64_t address)
{
	if (!task->encoder)
		return;
	hwt_machine_tick(machine, task);
	task->encoder->ops->stop(task->encoder, how, address);
	task->encoder = NULL;
}
