#include "record/emulate/guests.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static struct hwt_emu_machine *machine_of(struct hwt_emu_guests *guests)
{
	return &guests->replay.machine;
}

static struct hwt_recorder *recorder_of(struct hwt_emu_guests *guests)
{
	return guests->replay.machine.recorder;
}

static void record(struct hwt_emu_guests *guests, const struct hwt_emu_task *task,
		   struct hwt_record what)
{
	if (!what.pid) {
		what.pid = task->pid;
		what.tid = task->tid;
	}
	hwt_machine_record(machine_of(guests), task, HWT_EMU_TRACKING_EVENT, what);
}

/* The warning goes to the terminal and into the recording. */
static void warn(struct hwt_emu_guests *guests, int pid, const char *text)
{
	struct hwt_emu_task task = { .pid = pid, .tid = pid };
	char line[2048];

	snprintf(line, sizeof(line), "process %d %s", pid, text);
	hwt_note(&recorder_of(guests)->notes, HWT_NOTE_WARNING, "%s", line);
	record(guests, &task, (struct hwt_record){ .type = HWT_RECORD_WARNING, .text = line });
}

static struct hwt_emu_process *find_process(const struct hwt_emu_guests *guests, int pid)
{
	hwt_vec_each(process, &guests->processes) {
		if (process->pid == pid)
			return process;
	}
	return NULL;
}

static void add_process(struct hwt_emu_guests *guests, int pid, int parent_pid)
{
	if (!hwt_vec_push(&guests->processes,
			  (struct hwt_emu_process){ .pid = pid, .parent_pid = parent_pid }))
		hwt_machine_run_out_of_memory(machine_of(guests));
}

/* The first thread of `pid` whose ring is at or after `*ring`, which then moves past it. */
static struct hwt_emu_thread *next_thread(const struct hwt_emu_guests *guests, int pid,
					  size_t *ring)
{
	while (*ring < hwt_min(guests->channel->rings_used, HWT_EMU_RINGS)) {
		struct hwt_emu_thread *thread = guests->replay.threads[(*ring)++];

		if (thread && thread->task.pid == pid)
			return thread;
	}
	return NULL;
}

/* ---- Threads ---- */

static void open_answers(struct hwt_emu_guests *guests, struct hwt_emu_thread *thread)
{
	struct hwt_emu_machine *machine = machine_of(guests);
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%d", recorder_of(guests)->options->answer_folder,
		 thread->task.tid);
	thread->answers.fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	if (thread->answers.fd >= 0)
		thread->answers.name = "the known answers";
	else if (machine->status == HWT_OK)
		machine->status = hwt_fail_errno(&machine->error, "cannot create %s", path);
}

static struct hwt_emu_thread *add_thread(struct hwt_emu_guests *guests,
					 const struct hwt_emu_message *message)
{
	struct hwt_emu_thread *thread = calloc(1, sizeof(*thread));

	if (!thread) {
		hwt_machine_run_out_of_memory(machine_of(guests));
		return NULL;
	}
	thread->task.pid = message->pid;
	thread->task.tid = message->tid;
	thread->ring = &guests->channel->rings[message->ring];
	thread->quantum = guests->replay.switch_every;
	if (recorder_of(guests)->options->answer_folder)
		open_answers(guests, thread);
	return guests->replay.threads[message->ring] = thread;
}

/* Closes the thread's ring, and gives it back to the plugins. */
static void release_ring(struct hwt_emu_guests *guests, struct hwt_emu_thread *thread)
{
	guests->replay.threads[thread->ring - guests->channel->rings] = NULL;
	thread->ring->head = thread->ring->tail = thread->ring->passed = 0;
	thread->ring->pid = 0;
}

static void end_thread(struct hwt_emu_guests *guests, struct hwt_emu_thread *thread)
{
	const struct hwt_emu_process *process = find_process(guests, thread->task.pid);
	struct hwt_emu_machine *machine = machine_of(guests);
	int parent = process ? process->parent_pid : 0;

	hwt_replay_death(&guests->replay, thread);
	hwt_machine_exit_task(machine, &thread->task);
	record(guests, &thread->task,
	       (struct hwt_record){ .type = PERF_RECORD_EXIT, .parent = { parent, parent } });
	if (thread->answers.name) {
		if (machine->status == HWT_OK)
			machine->status = hwt_output_flush(&thread->answers, &machine->error);
		close(thread->answers.fd);
	}
	hwt_output_fini(&thread->answers);
	release_ring(guests, thread);
	free(thread);
}

static void on_thread(struct hwt_emu_guests *guests, const struct hwt_emu_message *message)
{
	struct hwt_emu_thread *thread = add_thread(guests, message);

	if (thread && message->tid != message->pid)
		record(guests, &thread->task,
		       (struct hwt_record){ .type = PERF_RECORD_FORK,
					    .parent = { message->pid, message->pid } });
}

/* ---- Processes ---- */

static void inherit_triggers(struct hwt_emu_guests *guests, int parent_pid, int child_pid)
{
	const struct hwt_emu_process *parent = find_process(guests, parent_pid);
	struct hwt_emu_process *child = find_process(guests, child_pid);

	for (size_t i = 0; parent && child && i < parent->triggers.list.count; i++) {
		if (!hwt_vec_push(&child->triggers.list, parent->triggers.list.items[i]))
			hwt_machine_run_out_of_memory(machine_of(guests));
	}
}

static void on_fork(struct hwt_emu_guests *guests, const struct hwt_emu_message *message)
{
	struct hwt_emu_task parent = { .pid = message->pid, .tid = message->tid };
	int child = (int)message->value;

	if (find_process(guests, child))
		return;
	add_process(guests, child, parent.pid);
	inherit_triggers(guests, parent.pid, child);
	record(guests, &parent,
	       (struct hwt_record){ .type = PERF_RECORD_FORK,
				    .pid = child,
				    .tid = child,
				    .parent = { parent.pid, parent.tid } });
}

/* The main thread lives on through an exec, with a new ring; the others die. */
static void on_program(struct hwt_emu_guests *guests, const struct hwt_emu_message *message,
		       const char *name)
{
	struct hwt_emu_process *process = find_process(guests, message->pid);
	struct hwt_emu_thread *main = NULL, *thread;

	if (process)
		process->triggers.list.count = 0;
	else
		add_process(guests, message->pid, getpid());
	for (size_t ring = 0; (thread = next_thread(guests, message->pid, &ring));) {
		if (thread->task.tid == message->pid)
			main = thread;
		else
			end_thread(guests, thread);
	}
	if (main) {
		hwt_replay_death(&guests->replay, main);
		hwt_machine_announce_trace(machine_of(guests), &main->task);
		release_ring(guests, main);
		main->ring = &guests->channel->rings[message->ring];
		guests->replay.threads[message->ring] = main;
	} else {
		main = add_thread(guests, message);
	}
	if (main)
		record(guests, &main->task,
		       (struct hwt_record){ .type = PERF_RECORD_COMM,
					    .misc = PERF_RECORD_MISC_COMM_EXEC,
					    .comm = name });
}

static void on_exec(struct hwt_emu_guests *guests, int pid, const char *explanation)
{
	struct hwt_emu_process *process = find_process(guests, pid);

	if (!process)
		return;
	free(process->lost_exec);
	process->lost_exec = *explanation ? strdup(explanation) : NULL;
	if (*explanation && !process->lost_exec)
		hwt_machine_run_out_of_memory(machine_of(guests));
}

static void on_termination(struct hwt_emu_guests *guests, struct hwt_emu_thread *thread,
			   const struct hwt_buffer *payload)
{
	struct hwt_emu_machine *machine = machine_of(guests);
	struct hwt_termination end = { 0 };
	struct hwt_emu_thread *other;

	memcpy(&end, payload->bytes, hwt_min(payload->size, sizeof(end)));

	bool is_fault = end.source == HWT_SIGNAL_FROM_FAULT;
	if (is_fault && end.tid == thread->task.tid && (end.flags & HWT_TERMINATION_HAS_PC))
		hwt_replay_fault(&guests->replay, thread, end.pc);
	for (size_t ring = 0; (other = next_thread(guests, end.pid, &ring));)
		other->is_bystander =
			!is_fault || (end.tid != HWT_NONE && end.tid != other->task.tid);
	end.time = machine->now;
	if (machine->status == HWT_OK)
		machine->status =
			hwt_recorder_note_termination(recorder_of(guests), end, &machine->error);
}

void hwt_guests_find_dead(struct hwt_emu_guests *guests)
{
	hwt_vec_each(process, &guests->processes)
		process->is_dead = kill(process->pid, 0) != 0 && errno == ESRCH;
}

static void end_process(struct hwt_emu_guests *guests, struct hwt_emu_process *process)
{
	struct hwt_emu_thread *thread;
	size_t ring = 0;

	if (process->lost_exec)
		warn(guests, process->pid, process->lost_exec);
	else if (!process->is_dead && recorder_of(guests)->child.has_ended &&
		 !machine_of(guests)->is_done && next_thread(guests, process->pid, &ring))
		warn(guests, process->pid,
		     "was still running when the command ended; the rest of it is not traced");
	for (ring = 0; (thread = next_thread(guests, process->pid, &ring));)
		end_thread(guests, thread);
	free(process->lost_exec);
	hwt_addresses_fini(&process->triggers);
	*process = guests->processes.items[--guests->processes.count];
}

void hwt_guests_reap_dead(struct hwt_emu_guests *guests)
{
	for (size_t i = guests->processes.count; i--;) {
		if (guests->processes.items[i].is_dead)
			end_process(guests, &guests->processes.items[i]);
	}
}

void hwt_guests_abandon(struct hwt_emu_guests *guests)
{
	for (size_t i = guests->processes.count; i--;)
		end_process(guests, &guests->processes.items[i]);
}

/* ---- Code ---- */

/*
 * Decoders look at a process's code when its trace starts, so all of its threads must stop first.
 */
static void stop_process(struct hwt_emu_guests *guests, int pid)
{
	struct hwt_emu_thread *thread;

	for (size_t ring = 0; (thread = next_thread(guests, pid, &ring));) {
		hwt_replay_interrupt(&guests->replay, thread);

		/* Trace without timestamps gets its time from the AUX record. */
		if (!hwt_emu_has_timestamps(machine_of(guests)->setup))
			hwt_machine_announce_trace(machine_of(guests), &thread->task);
	}
}

/* False if the table already gives that path another ID, as after a rebuild. */
static bool note_build_id(struct hwt_emu_guests *guests, const char *path,
			  const struct hwt_build_id *id)
{
	const struct hwt_build_id *known = hwt_recorder_build_id(recorder_of(guests), path);
	struct hwt_error ignored;

	if (hwt_recorder_note_build_id(recorder_of(guests), path, id, &ignored) != HWT_OK)
		hwt_machine_run_out_of_memory(machine_of(guests));
	return !known || hwt_build_id_equal(known, id);
}

static void note_fingerprint(struct hwt_emu_guests *guests, const struct hwt_mmap_record *map)
{
	struct hwt_elf elf HWT_CLEANUP(hwt_elf_close) = { 0 };
	struct hwt_emu_machine *machine = machine_of(guests);
	struct hwt_error ignored;

	if (machine->status == HWT_OK && !map->build_id.size &&
	    hwt_elf_open(&elf, map->path, &ignored) == HWT_OK)
		machine->status = hwt_fingerprints_add(&recorder_of(guests)->fingerprints, map,
						       &elf, &machine->error);
}

static void find_triggers(struct hwt_emu_guests *guests, int pid, const struct hwt_mmap_record *map)
{
	struct hwt_emu_process *process = find_process(guests, pid);
	struct hwt_recorder *recorder = recorder_of(guests);
	struct hwt_error problem;
	size_t kept = 0;

	if (!process || !recorder->options->trigger)
		return;
	hwt_vec_each(address, &process->triggers.list) {
		if (*address - map->start >= map->size)
			process->triggers.list.items[kept++] = *address;
	}
	process->triggers.list.count = kept;
	if (hwt_function_find(recorder->options->trigger, map->path, map, &process->triggers,
			      &problem) != HWT_OK)
		hwt_note_error(&recorder->notes, &problem);
	guests->has_found_trigger |= process->triggers.list.count > 0;
}

static void on_block(struct hwt_emu_guests *guests, const struct hwt_emu_message *message,
		     const struct hwt_buffer *payload)
{
	struct hwt_emu_block *block =
		hwt_replay_define_block(&guests->replay, (uint32_t)message->value, payload);
	const struct hwt_emu_process *process =
		guests->has_found_trigger ? find_process(guests, message->pid) : NULL;

	for (size_t i = 0; block && process && i < process->triggers.list.count; i++)
		block->has_trigger |= process->triggers.list.items[i] - block->start < block->size;
}

static void on_mapping(struct hwt_emu_guests *guests, const struct hwt_emu_task *task,
		       const struct hwt_buffer *payload)
{
	struct hwt_emu_mapping map = { 0 };

	memcpy(&map, payload->bytes, hwt_min(payload->size, sizeof(map) - 1));

	bool is_listed = !map.build_id.size || note_build_id(guests, map.path, &map.build_id);
	struct hwt_record what = {
		.type = PERF_RECORD_MMAP2,
		.misc = PERF_RECORD_MISC_USER | (is_listed ? 0 : HWT_MISC_MMAP_BUILD_ID),
		.mmap = { .start = map.start,
			  .size = map.size,
			  .file_offset = map.offset,
			  .major = map.major,
			  .minor = map.minor,
			  .inode = map.inode,
			  .prot = PROT_READ | PROT_EXEC,
			  .flags = MAP_PRIVATE,
			  .build_id = map.build_id,
			  .path = map.path },
	};

	record(guests, task, what);
	note_fingerprint(guests, &what.mmap);
	find_triggers(guests, task->pid, &what.mmap);
}

/* ---- Messages ---- */

static void handle_for_thread(struct hwt_emu_guests *guests, struct hwt_emu_thread *thread,
			      const struct hwt_emu_message *message, struct hwt_buffer *payload)
{
	hwt_replay_until(&guests->replay, thread, message->position, message->time);

	switch (message->kind) {
	case HWT_EMU_SYSCALL:
		hwt_replay_syscall(&guests->replay, thread);
		break;
	case HWT_EMU_THREAD_END:
		end_thread(guests, thread);
		break;
	case HWT_EMU_UNTRACED:
		hwt_replay_untraced(&guests->replay, thread);
		break;
	case HWT_EMU_FAULT:
		hwt_replay_fault(&guests->replay, thread, message->address);
		break;
	case HWT_EMU_TERMINATION:
		on_termination(guests, thread, payload);
		break;
	case HWT_EMU_RENAME:
		record(guests, &thread->task,
		       (struct hwt_record){ .type = PERF_RECORD_COMM,
					    .comm = hwt_buffer_string(payload) });
		break;
	case HWT_EMU_NEW_CODE:
		hwt_replay_new_code(&guests->replay, thread, message->value, message->address);
		break;
	case HWT_EMU_MAPPING:
		stop_process(guests, thread->task.pid);
		on_mapping(guests, &thread->task, payload);
		break;
	case HWT_EMU_CODE:
		stop_process(guests, thread->task.pid);
		record(guests, &thread->task,
		       (struct hwt_record){
			       .type = HWT_RECORD_CODE,
			       .value = message->address,
			       .data = hwt_cursor_over(payload->bytes, payload->size) });
		break;
	default:
		break;
	}
}

void hwt_guests_handle(struct hwt_emu_guests *guests, const struct hwt_emu_message *message,
		       struct hwt_buffer *payload)
{
	struct hwt_emu_thread *thread =
		message->ring < HWT_EMU_RINGS ? guests->replay.threads[message->ring] : NULL;
	bool has_new_ring = !thread && message->ring < HWT_EMU_RINGS;

	if (message->kind == HWT_EMU_BLOCK) {
		on_block(guests, message, payload);
	} else if (message->kind == HWT_EMU_FORK) {
		on_fork(guests, message);
	} else if (message->kind == HWT_EMU_EXEC) {
		on_exec(guests, message->pid, hwt_buffer_string(payload));
	} else if (message->kind == HWT_EMU_WARNING) {
		warn(guests, message->pid, hwt_buffer_string(payload));
	} else if (message->kind == HWT_EMU_PROGRAM && has_new_ring) {
		hwt_machine_advance(machine_of(guests), message->time);
		on_program(guests, message, hwt_buffer_string(payload));
	} else if (message->kind == HWT_EMU_THREAD && has_new_ring) {
		on_thread(guests, message);
	} else if (thread && thread->task.tid == message->tid) {
		handle_for_thread(guests, thread, message, payload);
	}
}

void hwt_guests_fini(struct hwt_emu_guests *guests)
{
	hwt_vec_fini(&guests->processes);
	hwt_replay_fini(&guests->replay);
}
