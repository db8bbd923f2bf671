#include "analysis/crash/m_profile.h"

/* What the later trace of one CPU has shown. */
struct cpu {
	size_t returns;		    /* from exceptions whose entries have not been met yet */
	struct hwt_departure entry; /* the earliest so far */
	bool has_returned;	    /* from that */
};

struct walk {
	struct hwt_flow_cursor *cursor;
	HWT_VEC(struct cpu) cpus; /* by stream */
};

static void walk_fini(struct walk *w)
{
	hwt_flow_cursor_destroy(&w->cursor);
	hwt_vec_fini(&w->cpus);
}

/* The trace ends and starts again at a reset, after which no earlier handler can return. */
static void take_branch(struct cpu *cpu, const struct hwt_flow_event *event)
{
	unsigned flags = event->branch.flags;

	if (flags & HWT_BRANCH_END) {
		cpu->returns = 0;
	} else if ((flags & HWT_BRANCH_INTERRUPT) && (flags & HWT_BRANCH_RETURN)) {
		cpu->returns++;
	} else if (flags & (HWT_BRANCH_INTERRUPT | HWT_BRANCH_SYSCALL)) {
		cpu->entry =
			(struct hwt_departure){ *event->origin, event->branch, HWT_MODE_T32_M };
		cpu->has_returned = cpu->returns;
		cpu->returns -= cpu->has_returned;
	}
}

/* A fault can take the place of an exception return, which is then the instruction that failed. */
static enum hwt_status complete(struct walk *w, struct hwt_thread_end *end, struct hwt_error *err)
{
	for (struct hwt_flow_event event;;) {
		HWT_TRY(hwt_flow_cursor_prev(w->cursor, &event, err));
		if (event.kind == HWT_FLOW_END)
			return HWT_OK;
		if (event.origin->stream != end->departure.origin.stream)
			continue;
		if (event.kind == HWT_FLOW_BRANCH &&
		    end->departure.branch.from.address == HWT_TAIL_CHAIN)
			end->departure = (struct hwt_departure){ *event.origin, event.branch,
								 HWT_MODE_T32_M };
		else if (hwt_thread_end_add_earlier(end, &event))
			return HWT_OK;
	}
}

enum hwt_status hwt_m_profile_find_fault(struct hwt_flow *flow, uint64_t most_events,
					 struct hwt_thread_end *end, struct hwt_error *err)
{
	static const struct hwt_selection all;
	struct walk w HWT_CLEANUP(walk_fini) = { 0 };

	HWT_TRY(hwt_thread_ends_open(flow, &all, &w.cursor, err));
	for (struct hwt_flow_event event; most_events--;) {
		HWT_TRY(hwt_flow_cursor_prev(w.cursor, &event, err));
		if (event.kind == HWT_FLOW_END)
			break;
		if (event.kind != HWT_FLOW_BRANCH && event.kind != HWT_FLOW_HW_EVENT)
			continue;

		struct cpu *cpu = hwt_vec_obtain(&w.cpus, event.origin->stream->index);
		if (!cpu)
			return hwt_no_memory(err);
		if (event.kind == HWT_FLOW_BRANCH) {
			take_branch(cpu, &event);
			continue;
		}
		if (cpu->has_returned || !cpu->entry.origin.stream ||
		    cpu->entry.branch.from.address != event.hw_event.where.address)
			break;
		*end = (struct hwt_thread_end){ cpu->entry,
						.fault = (enum hwt_fault)event.hw_event.value };
		return complete(&w, end, err);
	}
	return HWT_OK;
}
