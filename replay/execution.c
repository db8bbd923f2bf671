#include "replay/execution.h"

#include "replay/fallback.h"

/* Ctrl-C is noticed between batches, and a near breakpoint should not pay for a large one. */
#define LARGEST_BATCH 256

void hwt_execution_fini(struct hwt_execution *execution)
{
	hwt_breakpoints_fini(&execution->breakpoints);
	hwt_vec_fini(&execution->slices[HWT_BACKWARD]);
	hwt_vec_fini(&execution->slices[HWT_FORWARD]);
}

/* A place where a thread would stop, and why. */
struct target {
	struct hwt_replay_position position; /* nowhere if it would run to its end */
	struct hwt_stop stop;
};

/* ---- Stops that need no breakpoint ---- */

static struct target next_gap(struct hwt_replay_thread *thread, uint64_t from,
			      enum hwt_direction direction)
{
	const struct hwt_surveyed_thread *trace = thread->trace;
	size_t index = hwt_vec_rank(&trace->gaps, instruction, from) - (direction == HWT_BACKWARD);
	const struct hwt_surveyed_gap *gap =
		index < trace->gaps.count ? &trace->gaps.items[index] : NULL;

	if (!gap || gap->instruction <= trace->first || gap->instruction >= trace->end)
		return (struct target){ .position.thread = NULL };
	return (struct target){ { thread, gap->instruction - (direction == HWT_BACKWARD), false },
				{ HWT_STOP_GAP, direction, gap->why } };
}

/* The next gap, or going forwards the crash. `from` is the number of the next instruction. */
static struct target next_obstacle(const struct hwt_process *process,
				   struct hwt_replay_thread *thread, uint64_t from,
				   enum hwt_direction direction)
{
	const struct hwt_replay_position *crash = &process->crash_position;
	struct target gap = next_gap(thread, from - thread->is_at_fault, direction);

	if (direction == HWT_FORWARD && crash->thread == thread && crash->instruction > from &&
	    (!gap.position.thread ||
	     crash->instruction + !crash->is_at_fault <= gap.position.instruction))
		return (struct target){ *crash, { .kind = HWT_STOP_CRASH } };
	return gap;
}

/* ---- Single moves ---- */

/* Changes the stop if GDB must first hear that the libraries are others there. */
static enum hwt_status check_libraries(struct hwt_process *process,
				       struct hwt_replay_position position, struct hwt_stop *stop,
				       struct hwt_error *err)
{
	struct hwt_surveyed_instruction there;

	HWT_TRY(hwt_process_look(process, position, &there, err));
	if (hwt_modules_move(&process->modules, there.stamp))
		stop->kind = HWT_STOP_LIBRARIES;
	return HWT_OK;
}

enum hwt_status hwt_execution_step(struct hwt_execution *execution,
				   struct hwt_replay_thread *thread, enum hwt_direction direction,
				   struct hwt_stop *stop, struct hwt_error *err)
{
	struct hwt_process *process = execution->process;
	const struct hwt_surveyed_thread *trace = thread->trace;
	uint64_t from = hwt_min(thread->instruction, trace->end - !thread->is_at_fault);
	uint64_t to = direction == HWT_FORWARD ? from + !thread->is_at_fault : from - 1;
	struct target target = next_obstacle(process, thread, from, direction);

	process->current = thread;
	*stop = (struct hwt_stop){ HWT_STOP_STEPPED, .direction = direction };
	if (target.position.thread && target.position.instruction == to)
		*stop = target.stop;
	else
		target.position = (struct hwt_replay_position){ thread, to, false };
	if (stop->kind == HWT_STOP_STEPPED && (to < trace->first || to >= trace->end)) {
		stop->kind = HWT_STOP_END;
		return HWT_OK;
	}
	HWT_TRY(check_libraries(process, target.position, stop, err));
	if (stop->kind != HWT_STOP_LIBRARIES)
		hwt_process_put(process, target.position);
	return HWT_OK;
}

enum hwt_status hwt_execution_go_to(struct hwt_execution *execution,
				    struct hwt_replay_position position, struct hwt_stop *stop,
				    struct hwt_error *err)
{
	*stop = (struct hwt_stop){ .kind = HWT_STOP_ARRIVED };
	HWT_TRY(check_libraries(execution->process, position, stop, err));
	return stop->kind == HWT_STOP_LIBRARIES
		       ? HWT_OK
		       : hwt_process_go_to(execution->process, position, err);
}

/* ---- The slices in order ---- */

static int earliest_first(const void *a, const void *b)
{
	return hwt_replay_order_compare(((const struct hwt_ordered_slice *)a)->order,
					((const struct hwt_ordered_slice *)b)->order);
}

static int latest_first(const void *a, const void *b)
{
	return earliest_first(b, a);
}

static enum hwt_status order_slices(const struct hwt_process *process, enum hwt_direction direction,
				    struct hwt_ordered_slices *slices, struct hwt_error *err)
{
	hwt_vec_each(thread, &process->threads) {
		hwt_vec_each(slice, &thread->trace->slices) {
			const struct hwt_ordered_slice entry = {
				{ direction == HWT_FORWARD ? slice->first_time : slice->last_time,
				  slice->serial },
				slice,
				thread,
			};

			if (slice->end > thread->trace->first && slice->first < thread->trace->end)
				HWT_TRY(hwt_vec_add(slices, entry, err));
		}
	}
	hwt_vec_sort(slices, direction == HWT_FORWARD ? earliest_first : latest_first);
	return HWT_OK;
}

/* ---- Runs ---- */

struct run {
	struct hwt_execution *execution;
	struct hwt_process *process;
	struct hwt_replay_thread *only;
	enum hwt_direction direction;
	const struct hwt_ordered_slices *slices;
	size_t batch_size;

	struct target best; /* the soonest so far */
	struct hwt_surveyed_instruction at_best;
};

static bool moves(const struct run *run, const struct hwt_replay_thread *thread)
{
	return !run->only || run->only == thread;
}

/* Sets which instructions of the slice the run would pass. False if there are none. */
static bool find_range(const struct run *run, const struct hwt_ordered_slice *entry,
		       struct hwt_scan *scan)
{
	const struct hwt_replay_thread *thread = entry->thread;
	bool is_forward = run->direction == HWT_FORWARD;

	scan->first = hwt_max(entry->slice->first,
			      is_forward ? thread->instruction : thread->trace->first);
	scan->end =
		hwt_min(entry->slice->end, is_forward ? thread->trace->end : thread->instruction);
	return moves(run, thread) && scan->first < scan->end;
}

static struct hwt_replay_order order_of(const struct hwt_surveyed_instruction *instruction)
{
	return (struct hwt_replay_order){ instruction->time, instruction->slice->serial };
}

static int sign_of(const struct run *run)
{
	return run->direction == HWT_FORWARD ? 1 : -1;
}

/* Only a slice's own instructions share its order, so a tie must be looked into. */
static bool is_sooner(const struct run *run, struct hwt_replay_order order)
{
	return !run->best.position.thread ||
	       hwt_replay_order_compare(order, order_of(&run->at_best)) != sign_of(run);
}

static enum hwt_status offer(struct run *run, struct target target, struct hwt_error *err)
{
	struct hwt_surveyed_instruction there;

	HWT_TRY(hwt_process_look(run->process, target.position, &there, err));
	if (target.position.thread == run->best.position.thread
		    ? hwt_compare(target.position.instruction, run->best.position.instruction) ==
			      -sign_of(run)
		    : is_sooner(run, order_of(&there))) {
		run->best = target;
		run->at_best = there;
	}
	return HWT_OK;
}

/* Examines the segment of the slice at `index`, and some that the run will come to next. */
static enum hwt_status examine_batch(struct run *run, size_t index, struct hwt_error *err)
{
	struct hwt_breakpoints *breakpoints = &run->execution->breakpoints;
	struct hwt_segment_list batch HWT_CLEANUP(hwt_segment_list_fini) = { 0 };

	for (; index < run->slices->count && batch.count < run->batch_size; index++) {
		const struct hwt_ordered_slice *entry = &run->slices->items[index];
		bool *is_examined = &breakpoints->is_examined.items[entry->slice->segment];

		if (*is_examined || !find_range(run, entry, &(struct hwt_scan){ 0 }))
			continue;
		HWT_TRY(hwt_vec_add(&batch, entry->slice->segment, err));
		*is_examined = true;
	}
	run->batch_size = hwt_min(2 * run->batch_size, LARGEST_BATCH);
	return hwt_breakpoints_examine(breakpoints, run->process->flow, &batch, err);
}

/* Most runs end near where they start, so the slice that a thread stands in is scanned at once. */
static enum hwt_status is_worth_scanning(struct run *run, size_t index, const struct hwt_scan *scan,
					 bool *is_worth, struct hwt_error *err)
{
	const struct hwt_breakpoints *breakpoints = &run->execution->breakpoints;
	const struct hwt_slice *slice = run->slices->items[index].slice;

	*is_worth = scan->end - scan->first < slice->end - slice->first ||
		    slice->least_stamp < scan->least_stamp ||
		    slice->greatest_stamp > scan->greatest_stamp;
	if (*is_worth)
		return HWT_OK;
	if (!breakpoints->is_examined.items[slice->segment])
		HWT_TRY(examine_batch(run, index, err));
	*is_worth = breakpoints->may_hit.items[slice->segment];
	return HWT_OK;
}

/* Offers the slice's first stop. An obstacle goes before a breakpoint at the same instruction. */
static enum hwt_status search_slice(struct run *run, size_t index, struct hwt_scan *scan,
				    struct hwt_error *err)
{
	const struct hwt_ordered_slice *entry = &run->slices->items[index];
	struct target obstacle = next_obstacle(run->process, entry->thread,
					       entry->thread->instruction, run->direction);
	uint64_t at = obstacle.position.instruction - obstacle.position.is_at_fault;
	uint64_t found = HWT_NO_INSTRUCTION;
	bool has_obstacle = obstacle.position.thread && at >= scan->first && at < scan->end,
	     is_worth;

	if (has_obstacle && run->direction == HWT_FORWARD)
		scan->end = obstacle.position.instruction;
	else if (has_obstacle)
		scan->first = at + 1;
	HWT_TRY(is_worth_scanning(run, index, scan, &is_worth, err));
	if (is_worth)
		HWT_TRY(hwt_scan_slice(run->process->flow, entry->slice, scan, &found, err));
	if (found != HWT_NO_INSTRUCTION)
		return offer(run,
			     (struct target){ { entry->thread, found, false },
					      { .kind = HWT_STOP_BREAKPOINT } },
			     err);
	return has_obstacle ? offer(run, obstacle, err) : HWT_OK;
}

static enum hwt_status search(struct run *run, struct hwt_error *err)
{
	const struct hwt_execution *execution = run->execution;
	const struct hwt_epoch *epoch = &run->process->modules.epoch;
	bool is_forward = run->direction == HWT_FORWARD;
	struct hwt_scan scan = { &execution->breakpoints.addresses, is_forward ? 0 : epoch->first,
				 is_forward ? epoch->last : UINT64_MAX, .wants_last = !is_forward };
	const struct hwt_ordered_slice *entry = run->slices->items;

	for (size_t i = 0; i < run->slices->count && is_sooner(run, entry[i].order); i++) {
		if (!find_range(run, &entry[i], &scan))
			continue;

		const struct target here = { { entry[i].thread,
					       is_forward ? scan.end - 1 : scan.first, false },
					     { .kind = HWT_STOP_INTERRUPTED } };
		HWT_TRY(search_slice(run, i, &scan, err));
		if (!run->best.position.thread && execution->is_interrupted(execution->context))
			HWT_TRY(offer(run, here, err));
	}
	return HWT_OK;
}

static size_t count_handlers(const struct hwt_return *to)
{
	size_t count = 0;

	for (; to; to = to->outer)
		count +=
			to->kind == HWT_RETURN_FROM_SIGNAL || to->kind == HWT_RETURN_FROM_EXCEPTION;
	return count;
}

/* This is what `finish` waits for in a handler. Every end of one has a checkpoint. */
static enum hwt_status offer_end_of_handler(struct run *run, struct hwt_error *err)
{
	struct hwt_process *process = run->process;
	struct hwt_replay_thread *thread = run->only ? run->only : process->current;
	const struct hwt_surveyed_thread *trace = thread->trace;
	struct hwt_surveyed_instruction here;

	HWT_TRY(hwt_excerpts_find(&process->excerpts, trace,
				  hwt_min(thread->instruction, trace->end - 1), true, &here, err));

	size_t handlers = count_handlers(here.returns);
	for (size_t i = hwt_vec_rank(&trace->checkpoints, instruction, thread->instruction);
	     handlers && i < trace->checkpoints.count &&
	     trace->checkpoints.items[i].instruction < trace->end;
	     i++) {
		const struct hwt_checkpoint *checkpoint = &trace->checkpoints.items[i];
		const struct target end = { { thread, checkpoint->instruction, false },
					    { .kind = HWT_STOP_HANDLER_RETURNED } };

		if (count_handlers(checkpoint->returns) < handlers)
			return offer(run, end, err);
	}
	return HWT_OK;
}

/* No thread goes against the direction of the run. */
static enum hwt_status bring_others(struct run *run, struct hwt_error *err)
{
	hwt_vec_each(thread, &run->process->threads) {
		uint64_t instruction;

		if (thread == run->best.position.thread || !moves(run, thread))
			continue;
		HWT_TRY(hwt_process_find_order(run->process, thread, order_of(&run->at_best),
					       &instruction, err));
		if (hwt_compare(instruction, thread->instruction) == sign_of(run))
			hwt_process_put(run->process,
					(struct hwt_replay_position){ thread, instruction, false });
	}
	return HWT_OK;
}

/* The thread that stops is the one whose trace reaches furthest. */
static void run_to_end(struct run *run)
{
	bool is_forward = run->direction == HWT_FORWARD;
	const struct hwt_ordered_slices *from_end =
		&run->execution->slices[is_forward ? HWT_BACKWARD : HWT_FORWARD];
	struct hwt_replay_thread *last = run->only ? run->only : from_end->items->thread;

	hwt_vec_each(thread, &run->process->threads) {
		const struct hwt_surveyed_thread *trace = thread->trace;
		uint64_t instruction = is_forward ? trace->end - (thread == last) : trace->first;

		if (moves(run, thread) && !(is_forward && thread->instruction == trace->end))
			hwt_process_put(run->process,
					(struct hwt_replay_position){ thread, instruction, false });
	}
	run->process->current = last;
}

static enum hwt_status stop_at_best(struct run *run, struct hwt_stop *stop, struct hwt_error *err)
{
	struct hwt_replay_position position = run->best.position;
	const struct hwt_epoch *epoch = &run->process->modules.epoch;
	uint64_t stamp = run->at_best.stamp;

	*stop = run->best.stop;
	HWT_TRY(bring_others(run, err));
	if (run->direction == HWT_FORWARD ? stamp > epoch->last : stamp < epoch->first) {
		hwt_modules_move(&run->process->modules, stamp);

		/* GDB will repeat the run, which must then come to the same instruction again. */
		if (stop->kind != HWT_STOP_BREAKPOINT)
			position.instruction -=
				run->direction == HWT_FORWARD && position.instruction;
		position.instruction += run->direction == HWT_BACKWARD;
		position.is_at_fault = false;
		stop->kind = HWT_STOP_LIBRARIES;
	}
	hwt_process_put(run->process, position);
	return HWT_OK;
}

enum hwt_status hwt_execution_run(struct hwt_execution *execution, struct hwt_replay_thread *only,
				  enum hwt_direction direction, struct hwt_stop *stop,
				  struct hwt_error *err)
{
	struct hwt_process *process = execution->process;
	struct run run = { execution,
			   process,
			   only,
			   direction,
			   &execution->slices[direction],
			   .batch_size = process->flow->options.jobs };

	for (enum hwt_direction each = HWT_BACKWARD; each <= HWT_FORWARD; each++) {
		if (!execution->slices[each].count)
			HWT_TRY(order_slices(process, each, &execution->slices[each], err));
	}
	HWT_TRY(hwt_breakpoints_prepare(&execution->breakpoints, process->flow, &process->modules,
					err));
	if (direction == HWT_FORWARD &&
	    hwt_breakpoints_have(&execution->breakpoints, hwt_trampoline(process->arch)))
		HWT_TRY(offer_end_of_handler(&run, err));
	HWT_TRY(search(&run, err));
	if (run.best.position.thread)
		return stop_at_best(&run, stop, err);
	run_to_end(&run);
	*stop = (struct hwt_stop){ HWT_STOP_END, .direction = direction };
	return HWT_OK;
}
