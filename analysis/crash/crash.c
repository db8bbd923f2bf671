#include "analysis/crash/crash.h"

#include "analysis/crash/code.h"
#include "analysis/crash/m_profile.h"
#include "base/signals.h"

/* How far back from the end to look for a fault, if no pass has shown that there is one. */
#define NEAR_THE_END 30000

/* A flow whose options and summary have been put aside. */
struct borrowed_flow {
	struct hwt_flow *flow;
	struct hwt_flow_options options;
	struct hwt_summary summary;
};

static struct borrowed_flow borrow(struct hwt_flow *flow)
{
	struct borrowed_flow borrowed = { flow, flow->options, flow->summary };

	flow->options.selection = (struct hwt_selection){ 0 };
	flow->options.per_thread = flow->options.has_inline = false;
	flow->summary = (struct hwt_summary){ 0 };
	return borrowed;
}

static void give_back(struct borrowed_flow *borrowed)
{
	hwt_summary_fini(&borrowed->flow->summary);
	borrowed->flow->summary = borrowed->summary;
	borrowed->flow->options = borrowed->options;
}

static void place(struct hwt_crash *crash, const struct hwt_thread_end *end)
{
	const struct hwt_departure *departure = &end->departure;
	const struct hwt_location *at = &departure->branch.from;

	crash->is_traced = true;
	crash->origin = departure->origin;
	crash->pid = departure->origin.task.pid;
	crash->tid = departure->origin.task.tid;
	crash->mode = departure->mode;
	crash->was_handled = end->was_handled;
	crash->event = departure->branch;
	crash->ip = *at;
	crash->kind = HWT_CRASH_FAULT;
	if (hwt_has_bad_target(end, crash->signal) ||
	    (end->jump.flags && crash->has_address && crash->address == at->address)) {
		crash->kind = HWT_CRASH_BAD_TARGET;
		crash->ip = end->jump.from;
		crash->target = at->address;
		crash->has_address = false;
		crash->jump = end->jump;
	} else if (!crash->exception && hwt_departure_is_syscall(departure) &&
		   hwt_fault_risk_at(at, departure->mode) != HWT_ALWAYS_FAULTS) {
		crash->kind = HWT_CRASH_RAISED;
	}
}

static void take_verdict(struct hwt_crash *crash, const struct hwt_verdict *verdict)
{
	if (!verdict->evidence)
		return;
	crash->kind = HWT_CRASH_KILLED;
	crash->pid = verdict->culprit.departure.origin.task.pid;
	crash->origin.task = verdict->culprit.departure.origin.task;
	crash->is_inferred = true;
	crash->may_be_from_outside =
		verdict->evidence < (crash->signal ? HWT_EVIDENCE_FAULTED : HWT_EVIDENCE_RAISED);
	crash->suspects = verdict->suspects;
	if (verdict->has_culprit)
		place(crash, &verdict->culprit);
}

/* ---- What the recorder saw ---- */

/* Other processes are often sent SIGTERM or SIGPIPE in the normal course of things. */
static bool is_crash(const struct hwt_termination *end)
{
	return end->state == HWT_PROCESS_SIGNALLED && hwt_signal_is_crash(end->code);
}

/* Wrappers such as timeout raise the signal that ended their child. */
static bool passes_on(const struct hwt_termination *end, const struct hwt_termination *earlier,
		      const struct hwt_exits *exits)
{
	const struct hwt_thread_exit *child = hwt_exits_of_process(exits, earlier->pid);

	return end->source == HWT_SIGNAL_FROM_ITSELF && end->code == earlier->code && child &&
	       child->parent_pid == end->pid;
}

static bool is_selected(const struct hwt_selection *selection, const struct hwt_termination *end)
{
	const struct hwt_stream any = { .cpu = HWT_NONE };

	return hwt_selection_admits_thread(
		selection,
		&(struct hwt_origin){ &any, .task = { .pid = end->pid, .tid = end->tid } });
}

static const struct hwt_termination *choose(const struct hwt_exits *exits,
					    const struct hwt_selection *selection, size_t *count)
{
	const struct hwt_termination *chosen = NULL;

	hwt_vec_each(end, &exits->terminations) {
		if (!is_crash(end) || (chosen && passes_on(end, chosen, exits)))
			continue;
		++*count;
		if (!chosen || is_selected(selection, end) >= is_selected(selection, chosen))
			chosen = end;
	}
	return chosen;
}

static struct hwt_crash crash_of(const struct hwt_history *history,
				 const struct hwt_termination *end)
{
	return (struct hwt_crash){
		HWT_CRASH_KILLED,
		end->code,
		.pid = end->pid,
		.tid = HWT_NONE,
		.origin.task = hwt_history_task(history, end->pid, UINT64_MAX),
		.address = end->address,
		.has_address = end->flags & HWT_TERMINATION_HAS_ADDRESS,
		.is_from_outside = end->source == HWT_SIGNAL_FROM_OUTSIDE,
	};
}

/* The trace ends before the crash, so there is only the recorder's word. */
static void place_untraced(struct hwt_crash *crash, const struct hwt_recording *recording,
			   const struct hwt_termination *end)
{
	const struct hwt_history *history = &recording->history;
	bool is_x86 = recording->metadata.protocol == HWT_PROTOCOL_INTEL_PT;
	struct hwt_mapping mapping;

	crash->tid = end->tid;
	crash->origin.task = hwt_history_task(history, end->tid, UINT64_MAX);
	crash->kind = end->source == HWT_SIGNAL_FROM_ITSELF ? HWT_CRASH_RAISED : HWT_CRASH_FAULT;
	crash->mode = is_x86 ? HWT_MODE_X86_64 : HWT_MODE_A64;
	if (!(end->flags & HWT_TERMINATION_HAS_PC))
		return;

	uint64_t address = end->pc - (crash->kind != HWT_CRASH_RAISED ? 0 : is_x86 ? 2 : 4);
	crash->ip.address = address;
	if (hwt_history_find(
		    history,
		    hwt_history_memory_map(history, &crash->origin.task, HWT_NONE, UINT64_MAX),
		    address, &mapping))
		crash->ip = (struct hwt_location){ address, mapping.image,
						   address - mapping.start + mapping.offset };
}

static bool agrees(const struct hwt_termination *recorded, const struct hwt_departure *departure)
{
	return (hwt_departure_is_exception(departure) || hwt_departure_is_syscall(departure)) &&
	       (!(recorded->flags & HWT_TERMINATION_HAS_PC) ||
		hwt_departure_resumes_at(departure, recorded->pc));
}

static enum hwt_status find_in_thread(struct hwt_flow *flow, const struct hwt_termination *recorded,
				      struct hwt_crash *crash, struct hwt_error *err)
{
	const struct hwt_thread_end_search search = {
		recorded->pid,
		recorded->tid,
		.thread_count = 1,
		.pc = recorded->pc,
	};
	struct hwt_thread_ends ends HWT_CLEANUP(hwt_thread_ends_fini) = { 0 };

	if (!(recorded->flags & HWT_TERMINATION_UNTRACED))
		HWT_TRY(hwt_thread_ends_find(flow, &search, &ends, err));
	if (ends.count && agrees(recorded, &ends.items->departure))
		place(crash, ends.items);
	else
		place_untraced(crash, flow->recording, recorded);
	return HWT_OK;
}

static enum hwt_status explain(struct hwt_flow *flow, const struct hwt_termination *recorded,
			       struct hwt_crash *crash, struct hwt_error *err)
{
	struct hwt_verdict verdict = { 0 };

	*crash = crash_of(&flow->recording->history, recorded);
	if (recorded->tid != HWT_NONE)
		HWT_TRY(find_in_thread(flow, recorded, crash, err));
	else if (is_crash(recorded) && !crash->is_from_outside &&
		 !(recorded->flags & HWT_TERMINATION_UNTRACED))
		HWT_TRY(hwt_infer_thread(flow, recorded->pid, recorded->code, &verdict, err));
	take_verdict(crash, &verdict);
	crash->may_be_from_outside &= !recorded->source;
	crash->is_inexact = (recorded->flags & HWT_TERMINATION_INEXACT) && crash->is_traced &&
			    crash->kind == HWT_CRASH_FAULT;
	return HWT_OK;
}

/* ---- The search ---- */

static enum hwt_status find_in_processes(const struct borrowed_flow *borrowed,
					 struct hwt_crash *crash, struct hwt_error *err)
{
	struct hwt_flow *flow = borrowed->flow;
	const struct hwt_exits *exits = &flow->recording->history.exits;
	const struct hwt_termination *command = hwt_exits_of_command(exits);
	struct hwt_verdict verdict = { 0 };
	size_t count = 0;
	const struct hwt_termination *chosen = choose(exits, &borrowed->options.selection, &count);

	if (chosen) {
		HWT_TRY(explain(flow, chosen, crash, err));
		crash->other_processes = count - 1;
		return HWT_OK;
	}

	/*
	 * An emulator reports the crash of any process, but the kernel tells only of the command.
	 */
	if (!command || !flow->recording->emulator)
		HWT_TRY(hwt_infer_process(flow, &borrowed->summary, NEAR_THE_END, &verdict, err));
	take_verdict(crash, &verdict);
	return !crash->kind && command && command->state == HWT_PROCESS_SIGNALLED
		       ? explain(flow, command, crash, err)
		       : HWT_OK;
}

static enum hwt_status find_in_firmware(const struct borrowed_flow *borrowed,
					struct hwt_crash *crash, struct hwt_error *err)
{
	const struct hwt_summary *summary = &borrowed->summary;
	struct hwt_thread_end end = { .fault = HWT_FAULT_NONE };

	if (hwt_summary_is_empty(summary) || summary->totals.has_fault)
		HWT_TRY(hwt_m_profile_find_fault(
			borrowed->flow, summary->totals.has_fault ? UINT64_MAX : NEAR_THE_END, &end,
			err));
	crash->exception = end.fault;
	if (end.fault)
		place(crash, &end);
	return HWT_OK;
}

static bool is_firmware(const struct hwt_flow *flow)
{
	hwt_vec_each(stream, &flow->plan.streams.list) {
		if ((*stream)->etm && (*stream)->etm->profile == HWT_PROFILE_M)
			return true;
	}
	return false;
}

enum hwt_status hwt_crash_find(struct hwt_flow *flow, struct hwt_crash *crash,
			       struct hwt_error *err)
{
	struct borrowed_flow borrowed HWT_CLEANUP(give_back) = borrow(flow);

	*crash = (struct hwt_crash){ .pid = HWT_NONE, .tid = HWT_NONE };
	if (is_firmware(flow))
		return find_in_firmware(&borrowed, crash, err);

	/* In a whole machine the command is QEMU, whose end says nothing of its guest. */
	return flow->recording->history.guest.is_present ? HWT_OK
							 : find_in_processes(&borrowed, crash, err);
}

/*
 * A return through a smashed stack takes the frames with it, and a call has added one of its own.
 */
enum hwt_status hwt_crash_backtrace(struct hwt_flow *flow, const struct hwt_crash *crash,
				    struct hwt_callers *stack, struct hwt_error *err)
{
	if (!crash->is_traced)
		return HWT_OK;

	struct borrowed_flow borrowed HWT_CLEANUP(give_back) = borrow(flow);
	bool is_return = crash->jump.flags & HWT_BRANCH_RETURN;

	HWT_TRY(hwt_backtrace_at(borrowed.flow, &crash->origin,
				 is_return ? &crash->jump : &crash->event, stack, err));
	if ((crash->jump.flags & HWT_BRANCH_CALL) && stack->list.count &&
	    stack->list.items->address == crash->ip.address)
		return HWT_OK;
	return hwt_vec_insert(&stack->list, 0, crash->ip) ? HWT_OK : hwt_no_memory(err);
}
