#include "analysis/crash/inference.h"

#include <stdio.h>

#include "base/text.h"

/* Each is checked by stepping back from the end of the trace. */
#define MOST_CANDIDATES 4

static void add_suspect(struct hwt_suspects *suspects, const struct hwt_thread_end *end)
{
	if (suspects->count < HWT_MOST_SUSPECTS) {
		suspects->tids[suspects->count] = end->departure.origin.task.tid;
		suspects->ips[suspects->count] = end->departure.branch.from;
	}
	suspects->count++;
}

static enum hwt_evidence strongest_evidence(const struct hwt_dead_process *process)
{
	enum hwt_evidence strongest = HWT_EVIDENCE_NONE;

	for (size_t i = 0; i < process->count; i++)
		strongest = hwt_max(strongest, hwt_evidence_of(process, &process->ends[i]));
	return strongest;
}

static bool are_all_ends_known(const struct hwt_dead_process *process)
{
	size_t known = 0;

	for (size_t i = 0; i < process->count; i++)
		known += hwt_departure_is_exception(&process->ends[i].departure) ||
			 hwt_departure_is_syscall(&process->ends[i].departure);
	return known >= hwt_history_thread_count(&process->recording->history,
						 process->ends->departure.origin.task.pid);
}

/*
 * The order in which threads stopped does not tell them apart: one that faults can lose its CPU in
 * the kernel, and the others then run on. So weak evidence convicts only if it fits no other
 * thread.
 */
static struct hwt_verdict judge(const struct hwt_dead_process *process)
{
	struct hwt_verdict verdict = { .evidence = strongest_evidence(process) };

	for (size_t i = 0; verdict.evidence && i < process->count; i++) {
		if (hwt_evidence_of(process, &process->ends[i]) == verdict.evidence) {
			verdict.culprit = process->ends[i];
			add_suspect(&verdict.suspects, &process->ends[i]);
		}
	}
	verdict.has_culprit =
		verdict.evidence >= HWT_EVIDENCE_RAISED ||
		(verdict.suspects.count == 1 &&
		 (verdict.evidence == HWT_EVIDENCE_FAULTED || are_all_ends_known(process)));
	verdict.suspects.count -= verdict.has_culprit;
	return verdict;
}

/* Any thread may matter, so this goes back until all are known. */
static enum hwt_status find_ends(struct hwt_flow *flow, int pid, struct hwt_thread_ends *ends,
				 struct hwt_error *err)
{
	const struct hwt_thread_end_search search = { pid, HWT_NONE,
						      .thread_count = hwt_history_thread_count(
							      &flow->recording->history, pid) };

	return hwt_thread_ends_find(flow, &search, ends, err);
}

enum hwt_status hwt_infer_thread(struct hwt_flow *flow, int pid, int signal,
				 struct hwt_verdict *verdict, struct hwt_error *err)
{
	struct hwt_thread_ends ends HWT_CLEANUP(hwt_thread_ends_fini) = { 0 };

	HWT_TRY(find_ends(flow, pid, &ends, err));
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

/*
 * The emulator writes exits for such a process too, and only its warning tells them from a death.
 */
static bool outlived_command(const struct hwt_recording *recording, int pid)
{
	char warning[64];

	snprintf(warning, sizeof(warning), "process %d was still running", pid);
	hwt_vec_each(note, &recording->notes.list) {
		if (strstr(note->text, warning))
			return true;
	}
	return recording->emulator && recording->notes.omitted;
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
	const struct hwt_metadata *metadata = &recording->metadata;

	if (command)
		return !(command->flags & HWT_TERMINATION_UNTRACED) && !recording->has_aux_action;
	if (recording->has_aux_action || had_control(&recording->features) ||
	    outlived_command(recording, exit->pid))
		return false;
	return !(metadata->pt.snapshot || metadata->etm.snapshot) ||
	       has_snapshot_after(recording, exit->file_offset);
}

/*
 * The least evidence that shows a crash in that process; above HWT_EVIDENCE_CERTAIN if none does.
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

static int latest_first(const void *a, const void *b)
{
	const struct hwt_origin *x = &((const struct hwt_thread_end *)a)->departure.origin,
				*y = &((const struct hwt_thread_end *)b)->departure.origin;

	return x->stamp != y->stamp ? hwt_compare(y->stamp, x->stamp)
				    : hwt_compare(y->task.tid, x->task.tid);
}

static int pid_of(const struct hwt_thread_end *end)
{
	return end->departure.origin.task.pid;
}

static int by_process_then_latest(const void *a, const void *b)
{
	return pid_of(a) != pid_of(b) ? hwt_compare(pid_of(a), pid_of(b)) : latest_first(a, b);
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
		while (end < ends->count &&
		       pid_of(&ends->items[end]) == pid_of(&ends->items[first]))
			end++;
		if (shows_crash(&(struct hwt_dead_process){ recording, &ends->items[first],
							    end - first,
							    .lacks_details = lacks_details }))
			ends->items[kept++] = ends->items[first];
	}
	ends->count = kept;
}

static enum hwt_status check_candidate(struct hwt_flow *flow, int pid, struct hwt_verdict *verdict,
				       struct hwt_error *err)
{
	struct hwt_thread_ends ends HWT_CLEANUP(hwt_thread_ends_fini) = { 0 };

	HWT_TRY(find_ends(flow, pid, &ends, err));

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
		HWT_TRY(check_candidate(flow, pid_of(&ends.items[i]), verdict, err));
	return HWT_OK;
}
