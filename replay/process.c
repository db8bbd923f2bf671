#include "replay/process.h"

#include "base/causes.h"
#include "flow/call_selection.h"
#include "flow/survey/surveying.h"

/* ---- Instructions and their stacks ---- */

static enum hwt_status find(struct hwt_process *process, struct hwt_replay_position position,
			    bool wants_stack, struct hwt_surveyed_instruction *found,
			    struct hwt_error *err)
{
	const struct hwt_surveyed_thread *trace = position.thread->trace;
	uint64_t number = hwt_min(position.instruction - position.is_at_fault, trace->end - 1);

	if (position.is_at_fault && wants_stack && !trace->fault.returns)
		HWT_TRY(hwt_survey_refocus(&process->survey, hwt_slice_of(trace, number), number,
					   err));
	HWT_TRY(hwt_excerpts_find(&process->excerpts, trace, number,
				  wants_stack && !position.is_at_fault, found, err));
	if (position.is_at_fault) {
		found->location = process->crash.ip;
		found->mode = process->crash.mode;
		found->returns = trace->fault.returns;
	}
	return HWT_OK;
}

enum hwt_status hwt_process_look(struct hwt_process *process, struct hwt_replay_position position,
				 struct hwt_surveyed_instruction *instruction,
				 struct hwt_error *err)
{
	return find(process, position, false, instruction, err);
}

static struct hwt_memory_map shown_map(const struct hwt_process *process)
{
	const struct hwt_history *history = &process->flow->recording->history;
	const struct hwt_slice *slice = process->shown.slice;

	if (hwt_location_is_in_guest(&process->shown.location))
		return hwt_history_vm_memory_map(history);
	return hwt_history_memory_map(
		history, &process->survey.threads.items[slice->thread].origin.task,
		hwt_plan_stream(&process->flow->plan, slice->segment)->cpu, process->shown.stamp);
}

enum hwt_status hwt_process_show(struct hwt_process *process, struct hwt_replay_thread *thread,
				 struct hwt_error *err)
{
	if (hwt_position_equals(process->laid_out, hwt_position_of(thread)) &&
	    process->layout.epoch == process->modules.epoch.first)
		return HWT_OK;
	process->laid_out.thread = NULL;
	HWT_TRY(find(process, hwt_position_of(thread), true, &process->shown, err));
	HWT_TRY(hwt_stack_lay_out(&process->layout, &process->shown, shown_map(process), err));
	process->laid_out = hwt_position_of(thread);
	return HWT_OK;
}

void hwt_process_read(const struct hwt_process *process, uint64_t address, size_t size,
		      struct hwt_buffer *out)
{
	size_t before = out->size;

	hwt_stack_read(&process->layout, address, size, out);
	if (out->size == before) {
		struct hwt_cursor bytes = hwt_modules_read(&process->modules, shown_map(process),
							   &process->shown.location, address, size);

		hwt_buffer_put(out, bytes.at, hwt_cursor_left(&bytes));
	}
}

/* ---- Moving ---- */

void hwt_process_put(struct hwt_process *process, struct hwt_replay_position position)
{
	process->current = position.thread;
	position.thread->instruction = position.instruction;
	position.thread->is_at_fault = position.is_at_fault;
}

enum hwt_status hwt_process_find_order(struct hwt_process *process,
				       const struct hwt_replay_thread *thread,
				       struct hwt_replay_order order, uint64_t *instruction,
				       struct hwt_error *err)
{
	const struct hwt_surveyed_thread *trace = thread->trace;
	size_t earlier = hwt_vec_rank(&trace->slices, serial, order.slice);
	uint64_t at_time, after_time;

	/* Among the instructions with that very time, the order of their slices decides. */
	HWT_TRY(hwt_scan_for_time(process->flow, trace, order.time, &at_time, err));
	HWT_TRY(hwt_scan_for_time(process->flow, trace, order.time + 1, &after_time, err));
	*instruction = hwt_min(hwt_max(earlier ? trace->slices.items[earlier - 1].end : 0, at_time),
			       after_time);
	*instruction = hwt_min(hwt_max(*instruction, trace->first), trace->end);
	return HWT_OK;
}

enum hwt_status hwt_process_go_to(struct hwt_process *process, struct hwt_replay_position position,
				  struct hwt_error *err)
{
	struct hwt_surveyed_instruction there;

	HWT_TRY(hwt_process_look(process, position, &there, err));
	hwt_vec_each(thread, &process->threads) {
		thread->is_at_fault = false;
		if (thread != position.thread)
			HWT_TRY(hwt_process_find_order(
				process, thread,
				(struct hwt_replay_order){ there.time, there.slice->serial },
				&thread->instruction, err));
	}
	hwt_process_put(process, position);
	return HWT_OK;
}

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
		if (process->crash.pid != process->threads.items->trace->origin.task.pid)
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

static enum hwt_status add_threads(struct hwt_process *process,
				   const struct hwt_surveyed_thread *chosen, struct hwt_error *err)
{
	bool has_others = false;

	hwt_vec_each(trace, &process->survey.threads) {
		if (trace->end && space_of(process, trace) == space_of(process, chosen))
			HWT_TRY(hwt_vec_add(&process->threads,
					    ((struct hwt_replay_thread){ trace, .id = 0 }), err));
		else
			has_others |= trace->end;
		if (trace->sigreturn && space_of(process, trace) == space_of(process, chosen))
			process->layout.sigreturn = trace->sigreturn;
	}
	if (has_others)
		hwt_note_for(&process->flow->recording->notes, HWT_NOTE_NOTICE,
			     HWT_CAUSE_OTHER_PROCESSES,
			     "this replays process %d (%s); the trace also has other processes or "
			     "programs",
			     chosen->origin.task.pid,
			     chosen->origin.task.comm ? chosen->origin.task.comm : HWT_UNKNOWN);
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

/* The survey needs to know of a fault, but one that the recorder did not see may take a pass to
 * find. */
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

	const struct hwt_replay_position start = { thread_for(process, trace),
						   call ? call->first_instruction : trace->end - 1,
						   false };
	return start_at(process,
			process->crash_position.thread && !call ? process->crash_position : start,
			err);
}

void hwt_process_close(struct hwt_process *process)
{
	hwt_stack_layout_fini(&process->layout);
	hwt_vec_fini(&process->threads);
	hwt_modules_fini(&process->modules);
	hwt_excerpts_fini(&process->excerpts);
	hwt_survey_fini(&process->survey);
}
