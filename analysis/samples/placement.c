#include "analysis/samples/placement.h"

#include "analysis/samples/trail.h"
#include "base/causes.h"
#include "flow/listen.h"
#include "format/words.h"
#include "perfdata/walk.h"

#define MOST_EXCEPTIONS 256
#define STILL_OPEN UINT64_MAX

struct hwt_placed_sample {
	uint64_t file_offset, thread, time;
	struct hwt_location ip;
	uint64_t wanted; /* bits of a sample_type */
	int cpu;
	bool is_selected, is_placed;
	size_t start, call_chain_size, branch_stack_size; /* in `fields` */
};

/* An interrupt, fault or system call, and the thread as it was just before. */
struct exception {
	uint64_t address;     /* that it is to return to */
	uint64_t from, until; /* it lay within these times */
	int cpu;
	bool is_over, has_returned;
	struct hwt_buffer frames;   /* addresses, from its own outwards */
	struct hwt_buffer branches; /* as a sample record has them */
};

struct thread {
	struct hwt_trail trail;
	bool is_met, has_ended;
	size_t next, end; /* its samples that are still to be placed */
	uint64_t now, before;
	HWT_VEC(struct exception) exceptions;
	uint64_t doubtful_until; /* some exception up to then was forgotten */
	uint64_t old_frames;	 /* those up to this serial were entered before the next sample */
};

struct placer {
	struct hwt_placements *placements;
	const struct hwt_recording *recording;
	struct hwt_trail_keeper keeper;
	bool clock_leads; /* flow has the time of the next timestamp, and not of the last */
	HWT_VEC(struct hwt_stamp) pauses;
	struct hwt_sample draft;
};

static void placer_fini(struct placer *p)
{
	hwt_functions_fini(&p->keeper.stacks.functions);
	hwt_vec_fini(&p->pauses);
	hwt_sample_fini(&p->draft);
}

static void exception_fini(struct exception *exception)
{
	hwt_buffer_fini(&exception->frames);
	hwt_buffer_fini(&exception->branches);
}

static void thread_fini(void *context, void *state)
{
	struct thread *thread = state;

	(void)context;
	hwt_vec_each(exception, &thread->exceptions)
		exception_fini(exception);
	hwt_vec_fini(&thread->exceptions);
	hwt_trail_fini(&thread->trail);
}

/* ---- Placing one sample ---- */

static bool was_paused(const struct placer *p, uint64_t from, uint64_t until)
{
	return hwt_vec_rank(&p->pauses, value, from) < hwt_vec_rank(&p->pauses, value, until);
}

static bool may_hold(const struct placer *p, const struct exception *exception,
		     const struct hwt_placed_sample *sample)
{
	if (sample->time < exception->from || sample->time > exception->until ||
	    was_paused(p, exception->from, sample->time))
		return false;

	/* Kernel code that is not traced ran for whichever was under way, if that came back. */
	if (p->recording->metadata.user_only && hwt_location_is_in_kernel(&sample->ip))
		return exception->has_returned;
	return exception->address == sample->ip.address &&
	       (sample->cpu == HWT_NONE || exception->cpu == HWT_NONE ||
		sample->cpu == exception->cpu);
}

static bool are_equal(const struct hwt_buffer *a, const struct hwt_buffer *b)
{
	return a->size == b->size && (!a->size || memcmp(a->bytes, b->bytes, a->size) == 0);
}

/* Takes what all the exceptions that may hold the sample agree on. The stack goes to the draft. */
static enum hwt_status take_from_exceptions(struct placer *p, struct thread *thread,
					    const struct hwt_placed_sample *sample, bool *has_stack,
					    const struct hwt_buffer **branches,
					    struct hwt_error *err)
{
	struct exception *found = NULL;

	hwt_vec_each(exception, &thread->exceptions) {
		if (sample->time <= thread->doubtful_until || !may_hold(p, exception, sample))
			continue;
		*has_stack =
			!found || (*has_stack && are_equal(&found->frames, &exception->frames));
		if (!found)
			*branches = &exception->branches;
		else if (*branches && !are_equal(*branches, &exception->branches))
			*branches = NULL;
		found = exception;
	}
	if (!found)
		return HWT_OK;

	/* If the trace ends in it, later samples at that address are of later exceptions. */
	if (thread->has_ended && !found->is_over)
		found->until = sample->time;

	bool is_first = true;
	for (struct hwt_cursor rest = hwt_cursor_of(&found->frames);
	     *has_stack && hwt_cursor_left(&rest) &&
	     p->draft.frames.count < p->keeper.stack_depth;) {
		struct hwt_location frame = { .address = hwt_cursor_u64(&rest) };

		if (!is_first || frame.address != sample->ip.address)
			HWT_TRY(hwt_vec_add(&p->draft.frames, frame, err));
		is_first = false;
	}
	return HWT_OK;
}

/*
 * A tracepoint in the kernel has no exception, and a precise sample lies some way before its own.
 * Their stack is still known if their function was entered before them, and left after.
 */
static enum hwt_status take_from_stack(struct placer *p, const struct thread *thread,
				       const struct hwt_placed_sample *sample, bool *has_stack,
				       struct hwt_error *err)
{
	const struct hwt_frames *frames = &thread->trail.stack.frames;
	const struct hwt_function *function =
		hwt_site_of(&p->keeper.stacks.functions, &sample->ip)->function;
	size_t found = 0, matches = 0;

	for (size_t i = 0; function->symbol && i < frames->count; i++) {
		if (frames->items[i].function == function && !matches++)
			found = i;
	}
	*has_stack = matches == 1 && frames->items[found].serial <= thread->old_frames;
	return *has_stack ? hwt_trail_add_callers(&p->keeper, &thread->trail, found + 1, &p->draft,
						  err)
			  : HWT_OK;
}

/* Keeps the draft's stack, and the branches, which may be NULL. */
static enum hwt_status keep(struct placer *p, struct hwt_placed_sample *sample,
			    const struct hwt_buffer *branches, struct hwt_error *err)
{
	struct hwt_buffer *fields = &p->placements->fields;

	sample->start = fields->size;
	if (sample->wanted & PERF_SAMPLE_CALLCHAIN)
		hwt_sample_put_call_chain(fields, &p->draft);
	sample->call_chain_size = fields->size - sample->start;
	if ((sample->wanted & PERF_SAMPLE_BRANCH_STACK) && branches)
		hwt_buffer_put(fields, branches->bytes, branches->size);
	else if (sample->wanted & PERF_SAMPLE_BRANCH_STACK)
		hwt_buffer_u64(fields, 0);
	sample->branch_stack_size = fields->size - sample->start - sample->call_chain_size;
	return hwt_buffer_check(fields, err);
}

static enum hwt_status start_draft(struct placer *p, struct hwt_location ip, struct hwt_error *err)
{
	p->draft.frames.count = p->draft.last_branches.count = 0;
	return hwt_vec_add(&p->draft.frames, ip, err);
}

static enum hwt_status place_next(struct placer *p, struct thread *thread, struct hwt_error *err)
{
	struct hwt_placed_sample *sample = &p->placements->list.items[thread->next++];
	const struct hwt_buffer *branches = NULL;
	bool has_stack = false;

	if (sample->is_placed)
		return HWT_OK; /* by another process's thread of the same ID */
	HWT_TRY(start_draft(p, sample->ip, err));
	HWT_TRY(take_from_exceptions(p, thread, sample, &has_stack, &branches, err));
	if (!has_stack && p->keeper.stack_depth)
		HWT_TRY(take_from_stack(p, thread, sample, &has_stack, err));
	sample->is_placed = (has_stack || !(sample->wanted & PERF_SAMPLE_CALLCHAIN)) &&
			    (branches || !(sample->wanted & PERF_SAMPLE_BRANCH_STACK));
	return keep(p, sample, branches, err);
}

/* ---- Following the flow ---- */

static uint64_t next_time(const struct placer *p, const struct thread *thread)
{
	return thread->next < thread->end ? p->placements->list.items[thread->next].time
					  : UINT64_MAX;
}

/* The current event happened no earlier. */
static uint64_t earliest(const struct placer *p, const struct thread *thread)
{
	return p->clock_leads ? thread->before : thread->now;
}

static void forget_exceptions(struct thread *thread, uint64_t before)
{
	size_t kept = 0;

	hwt_vec_each(exception, &thread->exceptions) {
		if (exception->until < before)
			exception_fini(exception);
		else
			thread->exceptions.items[kept++] = *exception;
	}
	thread->exceptions.count = kept;
}

static struct thread *set_clock(struct placer *p, const struct hwt_subject *subject)
{
	struct thread *thread = subject->state;
	uint64_t time = subject->origin.time, key = hwt_thread_key(&subject->origin);

	if (!thread->is_met) {
		thread->is_met = true;
		thread->next = key ? hwt_vec_rank(&p->placements->list, thread, key - 1) : 0;
		thread->end = hwt_vec_rank(&p->placements->list, thread, key);
	}
	if (time <= thread->now)
		return thread;
	if ((p->clock_leads ? thread->now : time) <= next_time(p, thread))
		thread->old_frames = thread->trail.stack.serial;
	hwt_vec_each(exception, &thread->exceptions) {
		if (exception->is_over && exception->until == STILL_OPEN)
			exception->until = time;
	}
	thread->before = thread->now;
	thread->now = time;
	return thread;
}

static enum hwt_status place_those_passed(struct placer *p, struct thread *thread,
					  struct hwt_error *err)
{
	while (next_time(p, thread) < earliest(p, thread))
		HWT_TRY(place_next(p, thread, err));
	return HWT_OK;
}

/* Ends the innermost that is open, or all. The flow goes on at `address`; 0 if it is lost. */
static void end_exceptions(const struct placer *p, struct thread *thread, uint64_t address,
			   bool all)
{
	const uint64_t longest_system_call = 4; /* which the kernel may run again */
	bool has_returned = false;

	for (size_t i = thread->exceptions.count; i--;) {
		struct exception *exception = &thread->exceptions.items[i];

		if (exception->is_over)
			continue;
		exception->is_over = true;
		exception->has_returned = exception->address - address <= longest_system_call;
		has_returned |= exception->has_returned;
		if (p->clock_leads || !address)
			exception->until = thread->now;
		if (!all)
			break;
	}
	if (!has_returned)
		thread->old_frames = 0;
}

static enum hwt_status begin_exception(struct placer *p, struct thread *thread,
				       const struct hwt_origin *origin, uint64_t address,
				       struct hwt_error *err)
{
	struct exception blank = { address, earliest(p, thread), STILL_OPEN,
				   .cpu = origin->stream->cpu };

	forget_exceptions(thread, next_time(p, thread));
	if (thread->exceptions.count == MOST_EXCEPTIONS) {
		thread->doubtful_until = next_time(p, thread);
		hwt_vec_each(exception, &thread->exceptions)
			exception->until = 0;
		forget_exceptions(thread, 1);
	}
	HWT_TRY(start_draft(p, (struct hwt_location){ .address = address }, err));
	HWT_TRY(hwt_trail_add_callers(&p->keeper, &thread->trail, thread->trail.stack.frames.count,
				      &p->draft, err));
	HWT_TRY(hwt_trail_add_branches(&p->keeper, &thread->trail, &p->draft, err));
	HWT_TRY(hwt_vec_add(&thread->exceptions, blank, err));

	struct exception *exception = &thread->exceptions.items[thread->exceptions.count - 1];
	hwt_vec_each(frame, &p->draft.frames)
		hwt_buffer_u64(&exception->frames, frame->address);
	hwt_sample_put_last_branches(&exception->branches, &p->draft);
	return exception->frames.failed ? hwt_no_memory(err)
					: hwt_buffer_check(&exception->branches, err);
}

static enum hwt_status on_run(void *context, const struct hwt_subject *subject,
			      const struct hwt_run *run, struct hwt_error *err)
{
	struct placer *p = context;
	struct thread *thread = set_clock(p, subject);

	HWT_TRY(place_those_passed(p, thread, err));
	hwt_trail_run(&p->keeper, &thread->trail, &subject->origin, run);
	return HWT_OK;
}

static enum hwt_status on_branch(void *context, const struct hwt_subject *subject,
				 const struct hwt_branch *branch, struct hwt_error *err)
{
	const unsigned exceptional = HWT_BRANCH_SYSCALL | HWT_BRANCH_INTERRUPT | HWT_BRANCH_ASYNC;
	struct placer *p = context;
	struct thread *thread = set_clock(p, subject);
	bool leaves = (branch->flags & exceptional) && (branch->flags & HWT_BRANCH_RETURN);
	bool enters = (branch->flags & exceptional) && !leaves;
	bool is_to_user = !hwt_location_is_in_kernel(&branch->to);

	if (leaves || ((branch->flags & HWT_BRANCH_BEGIN) && is_to_user))
		end_exceptions(p, thread, branch->to.address, is_to_user);
	else if (branch->flags & HWT_BRANCH_BEGIN)
		thread->old_frames = 0;
	HWT_TRY(place_those_passed(p, thread, err));
	if (enters && thread->next < thread->end)
		HWT_TRY(begin_exception(p, thread, &subject->origin,
					branch->flags & HWT_BRANCH_ASYNC
						? branch->from.address
						: thread->trail.next_address,
					err));
	return hwt_trail_branch(&p->keeper, &thread->trail, &subject->origin, branch, err);
}

static enum hwt_status on_gap(void *context, const struct hwt_subject *subject,
			      const struct hwt_gap *gap, struct hwt_error *err)
{
	struct placer *p = context;
	struct thread *thread = set_clock(p, subject);

	end_exceptions(p, thread, 0, true);
	HWT_TRY(place_those_passed(p, thread, err));
	hwt_trail_gap(&p->keeper, &thread->trail, gap);
	return HWT_OK;
}

static enum hwt_status on_sideband_event(void *context, const struct hwt_subject *subject,
					 const struct hwt_sideband_event *sideband_event,
					 struct hwt_error *err)
{
	struct placer *p = context;

	(void)err;
	if (sideband_event->kind != HWT_SIDEBAND_AWAY || !subject->state)
		return HWT_OK;

	struct thread *thread = set_clock(p, subject);
	end_exceptions(p, thread, 0, true);
	hwt_trail_drop(&p->keeper, &thread->trail);
	return HWT_OK;
}

static enum hwt_status on_finish(void *context, const struct hwt_subject *subject,
				 struct hwt_error *err)
{
	struct thread *thread = subject->state;

	thread->has_ended = true;
	thread->old_frames = 0;
	while (thread->next < thread->end)
		HWT_TRY(place_next(context, thread, err));
	return HWT_OK;
}

/* ---- All together ---- */

uint64_t hwt_placement_fields(const struct hwt_itrace *itrace,
			      const struct hwt_recording *recording,
			      const struct hwt_perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	uint64_t asked = (itrace->added_stack_depth ? PERF_SAMPLE_CALLCHAIN : 0) |
			 (itrace->added_branch_count ? PERF_SAMPLE_BRANCH_STACK : 0);
	bool is_dummy = attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY;

	return is_dummy || event == recording->metadata.trace_event ? 0
								    : asked & ~attr->sample_type;
}

static enum hwt_status list_sample(struct placer *p, const struct hwt_flow *flow,
				   const struct hwt_itrace *itrace,
				   const struct hwt_sideband_event *sideband_event,
				   const struct hwt_record *record, struct hwt_error *err)
{
	const struct hwt_history *history = &p->recording->history;
	struct hwt_stream stream = { .cpu = sideband_event->cpu };
	struct hwt_origin origin = {
		&stream, hwt_history_task(history, sideband_event->tid, sideband_event->stamp),
		.time = sideband_event->time
	};
	struct hwt_memory_map memory_map = hwt_history_memory_map(
		history, &origin.task, sideband_event->cpu, sideband_event->stamp);
	struct hwt_placed_sample sample = {
		.file_offset = sideband_event->file_offset,
		.thread = hwt_thread_key(&origin),
		.time = sideband_event->time,
		.ip = hwt_location_in(history, memory_map, record->body.ip),
		.wanted = hwt_placement_fields(itrace, p->recording, record->body.event),
		.cpu = sideband_event->cpu,
		.is_selected = hwt_selection_admits(&flow->options.selection, &origin),
	};

	return sample.wanted ? hwt_vec_add(&p->placements->list, sample, err) : HWT_OK;
}

static int by_stamp(const void *a, const void *b)
{
	return hwt_compare(((const struct hwt_stamp *)a)->value,
			   ((const struct hwt_stamp *)b)->value);
}

static int by_offset(const void *a, const void *b)
{
	const struct hwt_placed_sample *x = a, *y = b;

	return hwt_compare(x->file_offset, y->file_offset);
}

static int by_thread_then_time(const void *a, const void *b)
{
	const struct hwt_placed_sample *x = a, *y = b;

	if (x->thread != y->thread)
		return hwt_compare(x->thread, y->thread);
	return x->time != y->time ? hwt_compare(x->time, y->time) : by_offset(a, b);
}

static enum hwt_status list_samples(struct placer *p, const struct hwt_flow *flow,
				    const struct hwt_itrace *itrace, struct hwt_error *err)
{
	struct hwt_record_walk walk HWT_CLEANUP(hwt_record_walk_fini) =
		hwt_record_walk_start(&p->recording->perf);
	struct hwt_record record;

	hwt_vec_each(sideband_event, &p->recording->sideband_events) {
		if (sideband_event->kind == HWT_SIDEBAND_PAUSE)
			HWT_TRY(hwt_vec_add(&p->pauses, (struct hwt_stamp){ sideband_event->stamp },
					    err));
		if (sideband_event->kind != HWT_SIDEBAND_SAMPLE)
			continue;
		walk.offset = sideband_event->file_offset;
		HWT_TRY(hwt_record_walk_next(&walk, &record, err));
		if (record.type == PERF_RECORD_SAMPLE)
			HWT_TRY(list_sample(p, flow, itrace, sideband_event, &record, err));
	}
	hwt_vec_sort(&p->pauses, by_stamp);
	hwt_vec_sort(&p->placements->list, by_thread_then_time);
	return HWT_OK;
}

/* Those of threads that left no trace have not been come to yet. */
static enum hwt_status conclude(struct placer *p, struct hwt_notes *notes, struct hwt_error *err)
{
	size_t selected = 0, missed = 0;

	hwt_vec_each(sample, &p->placements->list) {
		selected += sample->is_selected;
		p->placements->placed += sample->is_placed;
		missed += sample->is_selected && !sample->is_placed;
		if (sample->call_chain_size || sample->branch_stack_size)
			continue;
		HWT_TRY(start_draft(p, sample->ip, err));
		HWT_TRY(keep(p, sample, NULL, err));
	}
	hwt_vec_sort(&p->placements->list, by_offset);
	if (missed)
		hwt_note(
			notes, HWT_NOTE_NOTICE,
			"%s of %s sample%s could not be placed in the trace, and lack%s a stack or "
			"last branches: the trace was off or lost, or shows no one interrupt at "
			"that "
			"address and time",
			hwt_group_digits(missed).text, hwt_group_digits(selected).text,
			hwt_plural(selected), missed == 1 ? "s" : "");
	if (!p->placements->list.count)
		hwt_note_for(notes, HWT_NOTE_NOTICE, HWT_CAUSE_NOTHING_TO_ADD,
			     "the letters G and L add nothing: the samples were recorded with "
			     "their own");
	return HWT_OK;
}

enum hwt_status hwt_placements_find(struct hwt_placements *placements, struct hwt_flow *flow,
				    const struct hwt_itrace *itrace, struct hwt_error *err)
{
	struct placer p HWT_CLEANUP(placer_fini) = {
		.placements = placements,
		.recording = flow->recording,
		.keeper = { .stack_depth = itrace->added_stack_depth,
			    .branch_count = itrace->added_branch_count },
		.clock_leads = flow->recording->metadata.protocol == HWT_PROTOCOL_CS_ETM,
	};
	const struct hwt_listener listener = { .context = &p,
					       .state_size = sizeof(struct thread),
					       .wants_absences = true,
					       .run = on_run,
					       .branch = on_branch,
					       .gap = on_gap,
					       .sideband_event = on_sideband_event,
					       .finish = on_finish,
					       .state_fini = thread_fini };

	if (!hwt_itrace_adds_to_samples(itrace))
		return HWT_OK;
	HWT_TRY(list_samples(&p, flow, itrace, err));
	HWT_TRY(hwt_flow_listen(flow, &listener, err));
	HWT_TRY(hwt_stack_keeper_check(&p.keeper.stacks, err));
	return conclude(&p, &flow->recording->notes, err);
}

void hwt_placements_fini(struct hwt_placements *placements)
{
	hwt_vec_fini(&placements->list);
	hwt_buffer_fini(&placements->fields);
}

bool hwt_placement_of(const struct hwt_placements *placements, uint64_t file_offset,
		      struct hwt_placement *placement)
{
	size_t rank = hwt_vec_rank(&placements->list, file_offset, file_offset);
	const struct hwt_placed_sample *sample = rank ? &placements->list.items[rank - 1] : NULL;
	struct hwt_cursor fields = hwt_cursor_of(&placements->fields);

	if (!sample || sample->file_offset != file_offset)
		return false;
	hwt_cursor_skip(&fields, sample->start);
	placement->call_chain = hwt_cursor_split(&fields, sample->call_chain_size);
	placement->branch_stack = hwt_cursor_split(&fields, sample->branch_stack_size);
	placement->is_placed = sample->is_placed;
	return true;
}
