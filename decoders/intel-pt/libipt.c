/*
 * The reference engine for Intel PT. libipt decodes the instructions and decides every branch. It
 * does not say which packet it used, so our own reader follows along. That gives each branch its
 * time, and shows where to resume after a gap. Where libipt is known to go wrong, there is a gap
 * that says so.
 */
#include <intel-pt.h>

#include "decoders/intel-pt/errata.h"
#include "decoders/intel-pt/mov_cr3.h"
#include "decoders/intel-pt/reencode.h"
#include "decoders/return_stack.h"

struct engine {
	struct hwt_pt_period *period;
	struct hwt_walker *walker;
	struct hwt_buffer trace;
	struct pt_insn_decoder *decoder;
	int status;

	struct hwt_pt_step bits; /* `count` says how many libipt has yet to use */
	struct hwt_pt_step next;
	struct hwt_pt_reader after_next;

	/*
	 * The instructions since the last branch. If `last_is_open`, they end in a branch whose
	 * outcome is not known yet.
	 */
	uint64_t run_start, run_size, run_insns;
	struct pt_insn last;
	bool last_is_open;
	/*
	 * The target in the trace, where libipt replaces it because of erratum BDM64; otherwise 0.
	 */
	uint64_t packet_target;
	unsigned direct_branches, movs_to_cr3; /* since the last step */
	struct hwt_return_stack returns;       /* as the SDM keeps it, to check libipt's */
};

static void engine_fini(struct engine *e)
{
	pt_insn_free_decoder(e->decoder);
	hwt_buffer_fini(&e->trace);
}

static void look_ahead(struct engine *e)
{
	e->after_next = e->period->reader;
	e->next = hwt_pt_next_step(&e->after_next);
}

static struct hwt_pt_step take_step(struct engine *e)
{
	struct hwt_pt_step step = e->next;

	e->period->reader = e->after_next;
	e->direct_branches = e->movs_to_cr3 = 0;
	look_ahead(e);
	return step;
}

static bool next_is(const struct engine *e, enum hwt_pt_step_kind kind)
{
	return !e->bits.count && e->next.kind == kind;
}

/*
 * libipt would need the address filters in order to work around erratum SKL014, and they differ
 * from process to process. So a direct branch that leaves them is shown to it as a far one.
 */
static void rewrite_as_far_branch(struct hwt_pt_period *period, uint8_t *code, size_t size,
				  uint64_t ip)
{
	enum {
		PREFIX = 0x2e,
		INDIRECT = 0xff,
		FAR_JMP = 0x28,
		FAR_CALL = 0x18
	};
	struct hwt_cursor bytes = hwt_cursor_over(code, size);
	struct hwt_insn insn;

	if (!hwt_insn_next(&bytes, period->walker->graph.mode, &insn) ||
	    (insn.exit != HWT_EXIT_JUMP && insn.exit != HWT_EXIT_CALL) ||
	    !hwt_pt_leaves_filter(period, ip + insn.size + (uint64_t)insn.displacement))
		return;
	memset(code, PREFIX, insn.size);
	code[insn.size - 2] = INDIRECT;
	code[insn.size - 1] = insn.exit == HWT_EXIT_JUMP ? FAR_JMP : FAR_CALL;
}

static int read_code(uint8_t *buffer, size_t size, const struct pt_asid *asid, uint64_t ip,
		     void *context)
{
	struct hwt_pt_period *period = context;
	struct hwt_cursor code = hwt_graph_code(&period->walker->graph, ip);

	(void)asid;
	size = hwt_min(size, hwt_cursor_left(&code));
	hwt_cursor_read(&code, buffer, size);
	if (period->walker->metadata->pt.range_count)
		rewrite_as_far_branch(period, buffer, size, ip);
	return size ? (int)size : -pte_nomap;
}

static bool start_library(struct engine *e, uint64_t ip)
{
	struct pt_config config;

	hwt_pt_reencode(e->period->reader, ip, hwt_pt_may_filter_by_cr3(e->walker->metadata),
			&e->trace);
	pt_config_init(&config);
	config.errata.bdm64 = !!(e->period->reader.parser.errata & HWT_PT_BDM64);
	config.begin = e->trace.bytes;
	config.end = e->trace.bytes + e->trace.size;
	e->decoder = e->trace.failed ? NULL : pt_insn_alloc_decoder(&config);
	if (!e->decoder)
		return false;
	pt_image_set_callback(pt_insn_get_image(e->decoder), read_code, e->period);
	e->status = pt_insn_sync_set(e->decoder, 0);
	return true;
}

static enum hwt_mode mode_of(const struct pt_insn *insn)
{
	if (insn->mode == ptem_16bit)
		return HWT_MODE_X86_16;
	return insn->mode == ptem_32bit ? HWT_MODE_X86_32 : HWT_MODE_X86_64;
}

static struct hwt_insn decode_insn(const struct pt_insn *insn)
{
	struct hwt_cursor raw = hwt_cursor_over(insn->raw, insn->size);
	struct hwt_insn ours = { .exit = HWT_EXIT_NONE };

	hwt_insn_next(&raw, mode_of(insn), &ours);
	return ours;
}

/* Of a direct branch. */
static uint64_t target_of(const struct pt_insn *insn)
{
	return hwt_pt_wrap(insn->ip + insn->size + (uint64_t)decode_insn(insn).displacement,
			   mode_of(insn));
}

static unsigned flags_of(const struct pt_insn *insn)
{
	switch (insn->iclass) {
	case ptic_cond_jump:
		return HWT_BRANCH | HWT_BRANCH_CONDITIONAL;
	case ptic_jump:
		return HWT_BRANCH;
	case ptic_call:
		return HWT_BRANCH | HWT_BRANCH_CALL;
	case ptic_return:
		return HWT_BRANCH | HWT_BRANCH_RETURN;
	case ptic_far_call: /* libipt does not tell system calls and interrupts from these */
	case ptic_far_return:
	case ptic_far_jump:
		return HWT_BRANCH | decode_insn(insn).flags;
	default:
		return 0;
	}
}

static void flush_run(struct engine *e, bool taken)
{
	hwt_walker_run(e->walker, e->run_start, e->run_size, e->run_insns, taken);
	e->run_start += e->run_size;
	e->run_size = e->run_insns = 0;
	e->last_is_open = false;
}

/* Functions that return bool give false when the engine must stop, after reporting any gap. */

static bool report_gap(struct engine *e, enum hwt_gap_cause cause)
{
	hwt_walker_gap(e->walker, cause, e->run_start, 0);
	return false;
}

static bool report_defect(struct engine *e, const char *defect)
{
	hwt_walker_library_defect(e->walker, defect, e->run_start + e->run_size, 0);
	return false;
}

/* A deferred TIP comes after the TNT with the branches that follow it. */
static void look_past_bits(struct engine *e)
{
	if (next_is(e, HWT_PT_STEP_TNT))
		e->bits = take_step(e);
}

static bool take_bit(struct engine *e, bool *taken)
{
	look_past_bits(e);
	if (!e->bits.count)
		return false;
	*taken = e->bits.bits >> --e->bits.count & 1;
	e->direct_branches = 0;
	hwt_pt_update_time(e->period, e->bits.at);
	return true;
}

static bool take_target(struct engine *e)
{
	look_past_bits(e);
	if (e->next.kind != HWT_PT_STEP_TARGET)
		return report_gap(e, HWT_GAP_DISAGREEMENT);
	e->after_next.defers_tips |= e->bits.count;

	struct hwt_pt_step step = take_step(e);
	hwt_pt_update_time(e->period, step.at);
	e->packet_target = e->next.aborted ? step.to : 0;
	return true;
}

static bool take_return(struct engine *e, uint64_t ip)
{
	uint64_t expected;
	bool is_known = hwt_return_stack_pop(&e->returns, &expected), taken;

	if (!take_bit(e, &taken))
		return take_target(e);
	if (!is_known)
		return report_gap(e, HWT_GAP_UNKNOWN_RETURN);
	return ip == hwt_pt_wrap(expected, e->period->reader.mode) || e->next.aborted ||
	       report_defect(e, "libipt keeps the address of a return that was not compressed");
}

/* Moves our reader past the packet by which libipt took the open branch to `ip`. */
static bool consume_branch_packet(struct engine *e, uint64_t ip, bool *taken)
{
	enum pt_insn_class class = e->last.iclass;

	*taken = true;
	e->packet_target = 0;
	if (class == ptic_return)
		return take_return(e, ip);
	if (class == ptic_cond_jump) {
		if (!take_bit(e, taken))
			return report_gap(e, HWT_GAP_DISAGREEMENT);
		if (e->next.aborted)
			e->packet_target = target_of(&e->last);
		return true;
	}

	struct hwt_insn insn = decode_insn(&e->last);
	if (insn.exit == HWT_EXIT_INDIRECT_CALL || hwt_pt_pushes_return(&insn))
		hwt_return_stack_push(&e->returns, e->last.ip + e->last.size);
	if (!hwt_exit_is_direct(insn.exit))
		return take_target(e);
	return e->direct_branches++ < HWT_PT_MOST_DIRECT_BRANCHES ||
	       report_gap(e, HWT_GAP_DISAGREEMENT);
}

/* libipt says that execution has reached `ip`. */
static bool resolve_branch(struct engine *e, uint64_t ip)
{
	bool taken;

	if (!e->last_is_open)
		return true;
	if (!consume_branch_packet(e, ip, &taken))
		return false;
	flush_run(e, taken);
	if (taken)
		hwt_walker_branch(e->walker, flags_of(&e->last), e->last.ip,
				  e->packet_target ? e->packet_target : ip);
	e->run_start = ip;
	return true;
}

static bool on_enabled(struct engine *e, const struct pt_event *event)
{
	if (e->walker->running || !next_is(e, HWT_PT_STEP_ENABLE))
		return e->walker->running && report_gap(e, HWT_GAP_DISAGREEMENT);
	e->run_start = event->variant.enabled.ip;
	return hwt_pt_enter(e->period, take_step(e).at, e->run_start);
}

static bool on_disabled(struct engine *e)
{
	uint64_t to = e->next.has_to ? e->next.to : 0;
	bool is_conditional = e->last.iclass == ptic_cond_jump;
	bool falls_through = is_conditional && to == e->last.ip + e->last.size;
	unsigned flags = falls_through ? 0 : flags_of(&e->last);

	if (!next_is(e, HWT_PT_STEP_DISABLE) ||
	    (e->next.crosses && e->last.iclass < ptic_far_call) ||
	    (is_conditional && to && !falls_through && to != target_of(&e->last)))
		return report_gap(e, HWT_GAP_DISAGREEMENT);
	hwt_pt_update_time(e->period, take_step(e).at);
	flush_run(e, flags);
	hwt_walker_stop(e->walker, flags, e->last.ip, to);
	return true;
}

/* reencode.c shows libipt every step that names where the flow is as an interrupt. */
static bool on_interrupt(struct engine *e, uint64_t from, uint64_t to)
{
	if (!resolve_branch(e, from))
		return false;
	if (!next_is(e, HWT_PT_STEP_INTERRUPT) && !next_is(e, HWT_PT_STEP_TX) &&
	    !next_is(e, HWT_PT_STEP_LOCATION))
		return report_gap(e, HWT_GAP_DISAGREEMENT);

	struct hwt_pt_step step = take_step(e);
	step.from = from;
	step.to = to;
	flush_run(e, false);
	if (step.kind == HWT_PT_STEP_INTERRUPT)
		hwt_pt_interrupt(e->period, &step);
	else if (step.kind == HWT_PT_STEP_TX)
		hwt_pt_transaction(e->period, step.at, to);
	e->run_start = to;
	return true;
}

static bool on_ptwrite(struct engine *e)
{
	if (!next_is(e, HWT_PT_STEP_PTWRITE))
		return report_gap(e, HWT_GAP_DISAGREEMENT);
	take_step(e);
	return true;
}

static bool on_event(struct engine *e, const struct pt_event *event)
{
	switch (event->type) {
	case ptev_enabled:
		return on_enabled(e, event);
	case ptev_disabled:
		return on_disabled(e);
	case ptev_async_disabled:
		return on_interrupt(e, event->variant.async_disabled.at,
				    event->variant.async_disabled.ip);
	case ptev_async_branch:
		return on_interrupt(e, event->variant.async_branch.from,
				    event->variant.async_branch.to);
	case ptev_ptwrite:
		return on_ptwrite(e);
	default:
		return true;
	}
}

/* Whether the remaining trace still shows that the instruction at `ip` ran. */
static bool may_run(struct engine *e, uint64_t ip)
{
	if (next_is(e, HWT_PT_STEP_OVERFLOW) || next_is(e, HWT_PT_STEP_BAD))
		return false;
	if (!next_is(e, HWT_PT_STEP_END))
		return true;
	if (!hwt_pt_flows_into_next(e->period))
		hwt_pt_end_of_data(e->period, ip);
	else if (ip == e->period->next.ip)
		flush_run(e, false);
	else
		return true;
	return false;
}

/*
 * Whether the open branch takes its target from a TIP. It may lead into another thread's code, and
 * libipt reads that code before it reports the branch.
 */
static bool awaits_target(struct engine *e)
{
	enum pt_insn_class class = e->last.iclass;

	if (!e->last_is_open || class == ptic_cond_jump)
		return false;
	if (class == ptic_return)
		return next_is(e, HWT_PT_STEP_TARGET);
	if (hwt_exit_is_direct(decode_insn(&e->last).exit))
		return false;
	look_past_bits(e);
	return e->next.kind == HWT_PT_STEP_TARGET;
}

static bool is_branch(const struct pt_insn *insn)
{
	return insn->iclass != ptic_other && insn->iclass != ptic_ptwrite;
}

/* Whether libipt refuses an instruction that we know, or gives it another size or kind. */
static bool misreads(struct engine *e, const struct pt_insn *insn)
{
	struct hwt_graph *graph = &e->walker->graph;
	struct hwt_cursor code = hwt_graph_code(graph, insn->ip);
	struct hwt_insn ours;

	if (!hwt_insn_next(&code, graph->mode, &ours))
		return false;
	if (insn->iclass == ptic_error)
		return e->status == -pte_bad_insn;
	return insn->size != ours.size || is_branch(insn) != (ours.exit <= HWT_EXIT_FAR);
}

/* Whether the next step binds to this instruction, a MOV to CR3, though libipt will pass it. */
static bool overlooks_mov_to_cr3(struct engine *e, const struct pt_insn *insn)
{
	if (!hwt_pt_may_filter_by_cr3(e->walker->metadata) ||
	    !hwt_pt_is_mov_to_cr3(hwt_cursor_over(insn->raw, insn->size), mode_of(insn)))
		return false;
	if (e->next.has_to)
		return e->next.to == insn->ip + insn->size;
	return e->next.pips && ++e->movs_to_cr3 > e->next.pips;
}

/* How libipt goes wrong at this instruction, or NULL if it is not known to. */
static const char *defect_at(struct engine *e, const struct pt_insn *insn)
{
	const struct hwt_pt_step *next = &e->next;
	bool disables = next_is(e, HWT_PT_STEP_DISABLE) && !next->crosses;
	bool fails_at_branch = e->status < 0 && insn->iclass != ptic_error && is_branch(insn);

	if (insn->ip != hwt_pt_wrap(insn->ip, e->walker->graph.mode))
		return "libipt does not wrap addresses around at 32 bits";
	if (misreads(e, insn))
		return "this libipt does not know the instruction";
	if (disables && !next->has_to && fails_at_branch)
		return "this libipt ends tracing at a near branch only if the trace names its "
		       "target";
	if (disables && overlooks_mov_to_cr3(e, insn))
		return "libipt does not see this MOV to CR3 end tracing";
	if (fails_at_branch && next_is(e, HWT_PT_STEP_INTERRUPT) &&
	    hwt_pt_interrupt_source(e->period, next, insn->ip) != next->from)
		return "libipt does not know that this CPU names the address after an INT";
	return NULL;
}

/* Reports why libipt has failed at `ip`. */
static bool report_error(struct engine *e, uint64_t ip)
{
	if (e->status == -pte_nomap || e->status == -pte_bad_insn) {
		flush_run(e, false);
		hwt_walker_no_code(e->walker, ip);
		return false;
	}

	/* The bit that it could not use must not be offered again. */
	look_past_bits(e);
	return report_gap(e, e->status == -pte_retstack_empty ? HWT_GAP_UNKNOWN_RETURN
							      : HWT_GAP_DISAGREEMENT);
}

static bool next_instruction(struct engine *e)
{
	struct pt_insn insn = { .iclass = ptic_error };

	e->status = pt_insn_next(e->decoder, &insn, sizeof(insn));

	uint64_t ip = hwt_pt_wrap(insn.ip, mode_of(&insn));
	if (!resolve_branch(e, ip) || !may_run(e, ip))
		return false;
	hwt_graph_set_mode(&e->walker->graph, e->period->reader.mode);

	const char *defect = defect_at(e, &insn);
	if (defect) {
		flush_run(e, false);
		return report_defect(e, defect);
	}
	if (e->status < 0)
		return report_error(e, ip);
	e->run_size += insn.size;
	e->run_insns++;
	e->last = insn;
	e->last_is_open = is_branch(&insn);
	if (insn.iclass == ptic_ptwrite) {
		flush_run(e, false);
		hwt_pt_hw_events_ptwrite(&e->period->hw_events, insn.ip);
	} else if (awaits_target(e)) {
		hwt_pt_apply_sideband(e->period, e->next.at, e->next.to,
				      insn.iclass >= ptic_far_call);
	}
	return true;
}

static bool advance(struct engine *e)
{
	struct pt_event event;

	if (e->status < 0)
		return e->walker->running && report_gap(e, HWT_GAP_DISAGREEMENT);
	if (!(e->status & pts_event_pending))
		return e->walker->running && next_instruction(e);
	e->status = pt_insn_event(e->decoder, &event, sizeof(event));
	return e->status < 0 || event.status_update || on_event(e, &event);
}

enum hwt_status hwt_pt_follow_libipt(struct hwt_pt_period *period, uint64_t ip,
				     struct hwt_error *err)
{
	struct engine e HWT_CLEANUP(
		engine_fini) = { .period = period, .walker = period->walker, .run_start = ip };

	if (!start_library(&e, ip))
		return hwt_no_memory(err);
	look_ahead(&e);
	while (advance(&e))
		continue;
	return HWT_OK;
}
