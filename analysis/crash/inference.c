#include "analysis/crash/inference.h"

#include "base/text.h"

/* A thread that left the trace longer before its process died was only waiting. */
#define MOST_EVENTS_AFTER_FAULT 4000000

/* Each is checked by stepping back from the end of the trace. */
#define MOST_CANDIDATES 4

static void add_suspect(struct hwt_suspects *suspects, const struct hwt_thread_end *end)
{
	if (suspects->count < HWT_MOST_SUSPECTS)
		suspects->tids[suspects->count] = end->departure.origin.task.tid;
	suspects->count++;
}

static enum hwt_evidence strongest_evidence(const struct hwt_dead_process *process)
{
	enum hwt_evidence strongest = HWT_EVIDENCE_NONE;

	for (size_t i = 0; i < process->count; i++)
		strongest = hwt_max(strongest, hwt_evidence_of(process, &process->ends[i]));
	return strongest;
}

/*
 * Of the threads that were on their CPUs, the one that faulted stopped first, and then had the
 * others stopped. That order is known only from real times, and only with switch records can a
 * thread that was waiting be ruled out. The ends are latest first.
 */
static struct hwt_verdict judge(const struct hwt_dead_process *process)
{
	const struct hwt_recording *recording = process->recording;
	struct hwt_verdict verdict = { .evidence = strongest_evidence(process) };
	const struct hwt_thread_end *first = NULL;
	size_t running = 0;

	for (const struct hwt_thread_end *end = process->ends;
	     verdict.evidence && end < process->ends + process->count; end++) {
		if (hwt_evidence_of(process, end) != verdict.evidence)
			continue;

		bool is_running = !hwt_was_preempted(process, end);
		running += is_running;
		if (is_running || !first)
			first = end;
	}
	if (!first)
		return verdict;
	verdict.culprit = *first;
	verdict.has_culprit =
		running == 1 || verdict.evidence >= HWT_EVIDENCE_FAULTED ||
		(running && hwt_has_real_times(recording) && recording->history.off_cpu.are_known);
	for (const struct hwt_thread_end *end = process->ends; end < process->ends + process->count;
	     end++) {
		if (hwt_evidence_of(process, end) == verdict.evidence &&
		    (end != first || !verdict.has_culprit))
			add_suspect(&verdict.suspects, end);
	}
	return verdict;
}

enum hwt_status hwt_infer_thread(struct hwt_flow *flow, int pid, int signal,
				 struct hwt_verdict *verdict, struct hwt_error *err)
{
	const struct hwt_thread_end_search search = {
		pid, HWT_NONE, hwt_exits_count(&flow->recording->history.exits, pid),
		.most_events = MOST_EVENTS_AFTER_FAULT
	};
	struct hwt_thread_ends ends HWT_CLEANUP(hwt_thread_ends_fini) = { 0 };

	HWT_TRY(hwt_thread_ends_find(flow, &search, &ends, err));
	*verdict = judge(&(struct hwt_dead_process){ flow->recording, ends.items, ends.count,
						     .signal = signal });
	return HWT_OK;
}

/* ---- Whether a process died of a signal ---- */

static bool had_control(const struct hwt_features *features)
{
	hwt_vec_each(word, &features->command_line) {
		if (strcmp(*word, "--") == 0)
			break;
		if (**word == '-' && hwt_starts_with(*word + strspn(*word, "-"), "control"))
			return true;
	}
	return false;
}

static bool has_snapshot_after(const struct hwt_recording *recording, uint64_t file_offset)
{
	hwt_vec_each(buffer, &recording->fragments.buffers) {
		if (buffer->file_offset > file_offset)
			return true;
	}
	return false;
}

/* Turning a trace unit off interrupts the thread, which then seems never to have run again. */
static bool is_traced_until(const struct hwt_recording *recording,
			    const struct hwt_thread_exit *exit)
{
	const struct hwt_exits *exits = &recording->history.exits;
	const struct hwt_termination *command = hwt_exits_of_command(exits);
	const struct hwt_thread_exit *parent = hwt_exits_of_process(exits, exit->parent_pid);
	const struct hwt_metadata *metadata = &recording->metadata;

	if (command)
		return !(command->flags & HWT_TERMINATION_UNTRACED) && !recording->has_aux_action;

	/* The emulator writes an exit for a process that outlives the command. */
	if (recording->emulator && parent && parent->file_offset < exit->file_offset)
		return false;
	if (recording->has_aux_action || had_control(&recording->features))
		return false;
	return !(metadata->pt.snapshot || metadata->etm.snapshot) ||
	       has_snapshot_after(recording, exit->file_offset);
}

/* The least evidence that shows a crash in that process; above HWT_EVIDENCE_CERTAIN if none does.
 */
static unsigned evidence_needed(const struct hwt_dead_process *process)
{
	const struct hwt_recording *recording = process->recording;
	const struct hwt_origin *origin = &process->ends->departure.origin;
	const struct hwt_exits *exits = &recording->history.exits;
	const struct hwt_termination *command = hwt_exits_of_command(exits);
	const struct hwt_thread_exit *exit = hwt_exits_of_process(exits, origin->task.pid);

	if (!exit || (command && command->pid == exit->pid))
		return HWT_EVIDENCE_CERTAIN + 1;

	/* Where threads have rings of their own, one without a ring may have called exit. */
	if (!is_traced_until(recording, exit) || hwt_may_have_exited(process) ||
	    (origin->stream->tid != HWT_NONE &&
	     hwt_history_thread_count(&recording->history, exit->pid) > process->count))
		return HWT_EVIDENCE_CERTAIN;

	/* A signal that ends the command has often gone to its whole process group. */
	return command && command->state == HWT_PROCESS_SIGNALLED ? HWT_EVIDENCE_CERTAIN
								  : HWT_EVIDENCE_MAY_FAULT;
}

static bool shows_crash(const struct hwt_dead_process *process)
{
	enum hwt_evidence evidence = strongest_evidence(process);

	return evidence && evidence >= evidence_needed(process);
}

/* ---- Which process ---- */

static int by_process_then_latest(const void *a, const void *b)
{
	const struct hwt_origin *x = &((const struct hwt_thread_end *)a)->departure.origin,
				*y = &((const struct hwt_thread_end *)b)->departure.origin;

	if (x->task.pid != y->task.pid)
		return hwt_compare(x->task.pid, y->task.pid);
	return x->stamp != y->stamp ? hwt_compare(y->stamp, x->stamp)
				    : hwt_compare(x->task.tid, y->task.tid);
}

static enum hwt_status list_ends(struct hwt_flow *flow, const struct hwt_summary *summary,
				 uint64_t most_events, struct hwt_thread_ends *ends,
				 struct hwt_error *err)
{
	const struct hwt_thread_end_search search = { HWT_NONE, HWT_NONE,
						      .most_events = most_events };

	if (hwt_summary_is_empty(summary))
		HWT_TRY(hwt_thread_ends_find(flow, &search, ends, err));
	hwt_map_each(entry, &summary->departures) {
		struct hwt_thread_end end = {
			.departure = ((const struct hwt_last_departure *)entry->value)->departure
		};

		HWT_TRY(hwt_vec_add(ends, end, err));
	}
	hwt_vec_sort(ends, by_process_then_latest);
	return HWT_OK;
}

/* Keeps one thread, the last to end, of each process that may have crashed. */
static void keep_candidates(const struct hwt_recording *recording, struct hwt_thread_ends *ends,
			    bool lacks_details)
{
	size_t kept = 0;

	for (size_t first = 0, end = 0; first < ends->count; first = end) {
		while (end < ends->count && ends->items[end].departure.origin.task.pid ==
						    ends->items[first].departure.origin.task.pid)
			end++;
		if (shows_crash(&(struct hwt_dead_process){ recording, &ends->items[first],
							    end - first,
							    .lacks_details = lacks_details }))
			ends->items[kept++] = ends->items[first];
	}
	ends->count = kept;
}

static int latest_first(const void *a, const void *b)
{
	const struct hwt_origin *x = &((const struct hwt_thread_end *)a)->departure.origin,
				*y = &((const struct hwt_thread_end *)b)->departure.origin;

	return x->stamp != y->stamp ? hwt_compare(y->stamp, x->stamp)
				    : hwt_compare(y->task.pid, x->task.pid);
}

/* Any thread may have called exit, so this goes back until all are known. */
static enum hwt_status check_candidate(struct hwt_flow *flow, int pid, struct hwt_verdict *verdict,
				       struct hwt_error *err)
{
	const struct hwt_thread_end_search search = { pid, HWT_NONE,
						      .thread_count = hwt_history_thread_count(
							      &flow->recording->history, pid) };
	struct hwt_thread_ends ends HWT_CLEANUP(hwt_thread_ends_fini) = { 0 };

	HWT_TRY(hwt_thread_ends_find(flow, &search, &ends, err));

	const struct hwt_dead_process process = { flow->recording, ends.items,
						  .count = ends.count };
	if (shows_crash(&process))
		*verdict = judge(&process);
	return HWT_OK;
}

enum hwt_status hwt_infer_process(struct hwt_flow *flow, const struct hwt_summary *summary,
				  uint64_t most_events, struct hwt_verdict *verdict,
				  struct hwt_error *err)
{
	struct hwt_thread_ends ends HWT_CLEANUP(hwt_thread_ends_fini) = { 0 };

	if (!flow->recording->history.exits.threads.count)
		return HWT_OK;
	HWT_TRY(list_ends(flow, summary, most_events, &ends, err));
	keep_candidates(flow->recording, &ends, !hwt_summary_is_empty(summary));
	hwt_vec_sort(&ends, latest_first);
	for (size_t i = 0; i < hwt_min(ends.count, MOST_CANDIDATES) && !verdict->evidence; i++)
		HWT_TRY(check_candidate(flow, ends.items[i].departure.origin.task.pid, verdict,
					err));
	return HWT_OK;
}
