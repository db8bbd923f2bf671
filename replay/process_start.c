/* Chooses the process to replay, and where to start: at a call, at the crash, or at the end. */
#include "base/causes.h"
#include "flow/call_selection.h"
#include "flow/survey/surveying.h"
#include "replay/process.h"

/* ---- Calls and crashes ---- */

static struct hwt_replay_thread *thread_for(const struct hwt_process *process,
					    const struct hwt_surveyed_thread *trace)
{
	hwt_vec_each(thread, &process->threads) {
		if (thread->trace == trace)
			return thread;
	}
	return NULL;
}

static enum hwt_status locate_call(struct hwt_process *process, const struct hwt_call_id *id,
				   const struct hwt_surveyed_thread **found, struct hwt_error *err)
{
	struct hwt_measured_call call;

	HWT_TRY(hwt_flow_find_call(process->flow, id, &call, err));

	const struct hwt_origin origin = { call.stream, .task = call.task };
	size_t number = hwt_threads_find(&process->survey.numbers, &origin);
	hwt_vec_each(trace, &process->survey.threads) {
		if (trace->number == number && id->first_instruction >= trace->first &&
		    id->first_instruction < trace->end) {
			*found = trace;
			return HWT_OK;
		}
	}
	return hwt_fail(err, HWT_ERR_USAGE, "no instruction of the call %s is selected",
			hwt_call_id_text(*id).text);
}

enum hwt_status hwt_process_find_call(struct hwt_process *process, const struct hwt_call_id *id,
				      struct hwt_replay_position *position, struct hwt_error *err)
{
	const struct hwt_surveyed_thread *trace;

	HWT_TRY(locate_call(process, id, &trace, err));
	*position = (struct hwt_replay_position){ thread_for(process, trace), id->first_instruction,
						  false };
	if (!position->thread)
		return hwt_fail(
			err, HWT_ERR_USAGE,
			"the call %s is in another process or program; start a replay at it",
			hwt_call_id_text(*id).text);
	return HWT_OK;
}

/* The thread in which the crash happened, if it is selected. */
static const struct hwt_surveyed_thread *crashed_thread(const struct hwt_process *process)
{
	const struct hwt_crash *crash = &process->crash;

	if (!crash->is_traced || crash->kind == HWT_CRASH_KILLED)
		return NULL;

	size_t number = hwt_threads_find(&process->survey.numbers, &crash->origin);
	for (size_t i = process->survey.threads.count; i--;) {
		const struct hwt_surveyed_thread *trace = &process->survey.threads.items[i];

		if (trace->number == number && trace->origin.task.space == crash->origin.task.space)
			return trace->end ? trace : NULL;
	}
	return NULL;
}

/* The last time that the thread ran the crash's instruction, up to the time of the crash. */
static enum hwt_status find_last_run(struct hwt_process *process,
				     const struct hwt_surveyed_thread *trace, uint64_t *instruction,
				     struct hwt_error *err)
{
	const struct hwt_addresses ip = { &(struct hwt_address){ process->crash.ip.address }, 1,
					  1 };
	const struct hwt_scan scan = { &ip, 0, UINT64_MAX, 0, UINT64_MAX, .wants_last = true };
	size_t count = hwt_vec_rank(&trace->slices, first_time, process->crash.origin.time);

	*instruction = HWT_NO_INSTRUCTION;
	for (count = count ? count : trace->slices.count;
	     count-- && *instruction == HWT_NO_INSTRUCTION;)
		HWT_TRY(hwt_scan_slice(process->flow, &trace->slices.items[count], &scan,
				       instruction, err));
	return HWT_OK;
}

static enum hwt_status place_crash(struct hwt_process *process, struct hwt_error *err)
{
	struct hwt_replay_thread *thread = thread_for(process, crashed_thread(process));

	if (!thread) {
		if (process->crash.pid != process->current->trace->origin.task.pid)
			process->crash.kind = HWT_CRASH_NONE;
		return HWT_OK;
	}

	const struct hwt_surveyed_thread *trace = thread->trace;
	struct hwt_replay_position position = { thread, trace->fault.instruction,
						process->crash.kind == HWT_CRASH_FAULT &&
							trace->fault.instruction !=
								HWT_NO_INSTRUCTION };
	if (!position.is_at_fault)
		HWT_TRY(find_last_run(process, trace, &position.instruction, err));

	uint64_t last_run = position.instruction - position.is_at_fault;
	if (last_run >= trace->first && last_run < trace->end)
		process->crash_position = position;
	return HWT_OK;
}

/* ---- Choosing the process ---- */

/* A whole machine is replayed as one process, since its trace has one memory map. */
static const struct hwt_space *space_of(const struct hwt_process *process,
					const struct hwt_surveyed_thread *trace)
{
	return process->flow->recording->history.guest.is_present ? NULL : trace->origin.task.space;
}

static struct hwt_replay_order last_order(const struct hwt_surveyed_thread *trace)
{
	const struct hwt_slice *slice = hwt_slice_of(trace, trace->end - 1);

	return (struct hwt_replay_order){ slice->last_time, slice->serial };
}

static const struct hwt_surveyed_thread *last_thread(const struct hwt_process *process, int pid)
{
	const struct hwt_surveyed_thread *last = NULL;

	hwt_vec_each(trace, &process->survey.threads) {
		if (trace->end && (pid == HWT_NONE || trace->origin.task.pid == pid) &&
		    (!last || hwt_replay_order_compare(last_order(trace), last_order(last)) > 0))
			last = trace;
	}
	return last;
}

static const struct hwt_surveyed_thread *default_thread(const struct hwt_process *process)
{
	const struct hwt_surveyed_thread *trace = crashed_thread(process);

	if (!trace && process->crash.kind != HWT_CRASH_NONE)
		trace = last_thread(process, process->crash.pid);
	return trace ? trace : last_thread(process, HWT_NONE);
}

/* GDB needs IDs that differ and are positive. */
static enum hwt_status name_threads(struct hwt_process *process, struct hwt_error *err)
{
	struct hwt_map taken HWT_CLEANUP(hwt_map_fini) = { 0 };
	bool has_ids = true;

	hwt_vec_each(thread, &process->threads) {
		int tid = thread->trace->origin.task.tid;

		has_ids &= tid > 0 && !hwt_map_get(&taken, (unsigned)tid, 0);
		if (!hwt_map_put(&taken, (unsigned)tid, 0, thread))
			return hwt_no_memory(err);
	}
	hwt_vec_each(thread, &process->threads)
		thread->id = (unsigned)(has_ids ? thread->trace->origin.task.tid
						: thread - process->threads.items + 1);
	return HWT_OK;
}

/* The chosen thread becomes the current one. */
static enum hwt_status add_threads(struct hwt_process *process,
				   const struct hwt_surveyed_thread *chosen, struct hwt_error *err)
{
	const struct hwt_task *task = &chosen->origin.task;
	bool has_others = false;
	size_t earlier = 0;

	hwt_vec_each(trace, &process->survey.threads) {
		bool is_own = space_of(process, trace) == space_of(process, chosen);

		has_others |= trace->end && !is_own;
		if (is_own && trace->sigreturn)
			process->layout.sigreturn = trace->sigreturn;
		if (is_own && trace->end) {
			HWT_TRY(hwt_vec_add(&process->threads,
					    ((struct hwt_replay_thread){ trace, .id = 0 }), err));
			earlier += trace < chosen;
		}
	}
	process->current = &process->threads.items[earlier];
	if (has_others)
		hwt_note_for(&process->flow->recording->notes, HWT_NOTE_NOTICE,
			     HWT_CAUSE_OTHER_PROCESSES,
			     "this replays process %d (%s); the trace also has other programs",
			     task->pid, task->comm ? task->comm : HWT_UNKNOWN);
	return name_threads(process, err);
}

static enum hwt_status start_at(struct hwt_process *process, struct hwt_replay_position position,
				struct hwt_error *err)
{
	struct hwt_surveyed_instruction there;

	HWT_TRY(hwt_process_look(process, position, &there, err));
	process->layout.arch = process->arch = hwt_arch_of(there.mode);
	process->layout.modules = &process->modules;
	HWT_TRY(hwt_modules_init(&process->modules, &process->flow->recording->history,
				 space_of(process, position.thread->trace), process->arch->machine,
				 err));
	hwt_modules_move(&process->modules, there.stamp);
	return hwt_process_go_to(process, position, err);
}

/*
 * The survey needs to know of a fault, but one that the recorder did not see may take a pass to
 * find.
 */
static enum hwt_status survey_with_crash(struct hwt_process *process, struct hwt_error *err)
{
	struct hwt_survey *survey = &process->survey;
	struct hwt_crash *crash = &process->crash;

	HWT_TRY(hwt_crash_find(process->flow, crash, err));
	*survey = (struct hwt_survey){ process->flow, crash->ip.address, HWT_MOST_SURVEYED_GAPS,
				       .stack_memory = HWT_SURVEY_STACK_MEMORY };
	HWT_TRY(hwt_survey_make(survey, err));
	if (crash->is_traced)
		return HWT_OK;
	HWT_TRY(hwt_crash_find(process->flow, crash, err));
	survey->fault_address = crash->ip.address;
	return crash->is_traced && crash->kind == HWT_CRASH_FAULT ? hwt_survey_make(survey, err)
								  : HWT_OK;
}

enum hwt_status hwt_process_open(struct hwt_process *process, struct hwt_flow *flow,
				 const struct hwt_call_id *call, struct hwt_error *err)
{
	const struct hwt_surveyed_thread *trace;

	process->flow = flow;
	process->excerpts.survey = &process->survey;
	HWT_TRY(survey_with_crash(process, err));
	if (call)
		HWT_TRY(locate_call(process, call, &trace, err));
	else if (!(trace = default_thread(process)))
		return HWT_OK;
	HWT_TRY(add_threads(process, trace, err));
	HWT_TRY(place_crash(process, err));

	const struct hwt_replay_position start = { process->current,
						   call ? call->first_instruction : trace->end - 1,
						   false };
	return start_at(process,
			process->crash_position.thread && !call ? process->crash_position : start,
			err);
}
