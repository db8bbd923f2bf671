#include "replay/process.h"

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

void hwt_process_close(struct hwt_process *process)
{
	hwt_stack_layout_fini(&process->layout);
	hwt_vec_fini(&process->threads);
	hwt_modules_fini(&process->modules);
	hwt_excerpts_fini(&process->excerpts);
	hwt_survey_fini(&process->survey);
}
