/*
 * The reference engine for Intel PT. libipt decodes the instructions and decides every branch. It
 * does not say which packet it used, so our own reader follows along. That gives each branch its
 * time, and shows where to resume after a gap.
 */
#include <intel-pt.h>

#include "decoders/intel-pt/period.h"

struct engine {
	struct hwt_pt_period *period;
	struct hwt_walker *walker;
	const uint8_t *resume_at;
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
	unsigned direct_branches;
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
	e->direct_branches = 0;
	look_ahead(e);
	return step;
}

static bool next_is(const struct engine *e, enum hwt_pt_step_kind kind)
{
	return !e->bits.count && e->next.kind == kind;
}

static void unmute_if_due(struct engine *e)
{
	if (!e->bits.count && e->period->reader.packets.at >= e->resume_at)
		e->walker->muted = false;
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

/*
 * The size of the packets before the next overflow or bad packet. If libipt saw that packet it
 * would report it at once, without saying where the last branch before it went.
 */
static size_t usable_size(struct hwt_pt_reader reader)
{
	const uint8_t *start = reader.packets.at;

	for (;;) {
		const uint8_t *end = reader.packets.at;

		if (hwt_pt_next_step(&reader).kind >= HWT_PT_STEP_OVERFLOW)
			return (size_t)(end - start);
	}
}

/* libipt starts only at a PSB, so one that names `ip` is put before the rest of the period. */
static void copy_trace(struct engine *e, uint64_t ip)
{
	static const uint8_t exec_modes[] = { [HWT_MODE_X86_64] = HWT_PT_EXEC_64,
					      [HWT_MODE_X86_32] = HWT_PT_EXEC_32,
					      [HWT_MODE_X86_16] = 0 };
	const struct hwt_pt_reader *reader = &e->period->reader;

	hwt_pt_put_psb(&e->trace);
	hwt_pt_put_pair(&e->trace, HWT_PT_OP_MODE, exec_modes[reader->mode]);
	hwt_pt_put_ip(&e->trace, HWT_PT_OP_FUP, ip, 0);
	hwt_pt_put_pair(&e->trace, HWT_PT_OP_EXTENDED, HWT_PT_EXT_PSBEND);
	hwt_buffer_put(&e->trace, reader->packets.at, usable_size(*reader));
}

static bool start_library(struct engine *e, uint64_t ip)
{
	struct pt_config config;

	copy_trace(e, ip);
	pt_config_init(&config);
	config.errata.bdm64 = !!(e->period->reader.errata & HWT_PT_BDM64);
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
	return insn->mode == ptem_64bit	  ? HWT_MODE_X86_64
	       : insn->mode == ptem_32bit ? HWT_MODE_X86_32
					  : HWT_MODE_X86_16;
}

static struct hwt_insn decode_insn(const struct pt_insn *insn)
{
	struct hwt_cursor raw = hwt_cursor_over(insn->raw, insn->size);
	struct hwt_insn ours = { .exit = HWT_EXIT_NONE };

	hwt_insn_next(&raw, mode_of(insn), &ours);
	return ours;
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

static bool take_bit(struct engine *e, bool *taken)
{
	if (next_is(e, HWT_PT_STEP_TNT))
		e->bits = take_step(e);
	if (!e->bits.count)
		return false;
	*taken = e->bits.bits >> --e->bits.count & 1;
	e->direct_branches = 0;
	hwt_pt_update_time(e->period, e->bits.at);
	return true;
}

/* Moves our reader past the packet from which libipt got the open branch's outcome. */
static bool consume_branch_packet(struct engine *e, bool *taken)
{
	enum pt_insn_class class = e->last.iclass;

	*taken = true;
	e->packet_target = 0;
	if (class == ptic_cond_jump) {
		bool has_bit = take_bit(e, taken);

		if (e->next.aborted)
			e->packet_target = e->last.ip + e->last.size +
					   (uint64_t)decode_insn(&e->last).displacement;
		return has_bit;
	}
	if (class == ptic_return && take_bit(e, taken))
		return true;
	if ((class == ptic_jump || class == ptic_call) &&
	    hwt_exit_is_direct(decode_insn(&e->last).exit))
		return e->direct_branches++ < HWT_PT_MOST_DIRECT_BRANCHES;
	if (e->next.kind != HWT_PT_STEP_TARGET)
		return false;

	struct hwt_pt_step step = take_step(e);
	hwt_pt_update_time(e->period, step.at);
	e->packet_target = e->next.aborted ? step.to : 0;
	return true;
}

/* libipt says that execution has reached `ip`. */
static bool resolve_branch(struct engine *e, uint64_t ip)
{
	bool taken;

	if (!e->last_is_open)
		return true;
	if (!consume_branch_packet(e, &taken))
		return report_gap(e, HWT_GAP_DISAGREEMENT);
	flush_run(e, taken);
	if (taken)
		hwt_walker_branch(e->walker, flags_of(&e->last), e->last.ip,
				  e->packet_target ? e->packet_target : ip);
	e->run_start = ip;
	unmute_if_due(e);
	return true;
}

static bool on_enabled(struct engine *e, const struct pt_event *event)
{
	if (e->walker->running || !next_is(e, HWT_PT_STEP_ENABLE))
		return e->walker->running && report_gap(e, HWT_GAP_DISAGREEMENT);
	e->run_start = event->variant.enabled.ip;
	return hwt_pt_enter(e->period, take_step(e).at, e->run_start);
}

static bool on_disabled(struct engine *e, const struct pt_event *event)
{
	uint64_t to = event->ip_suppressed ? 0 : event->variant.disabled.ip;
	unsigned flags = flags_of(&e->last);

	if (!next_is(e, HWT_PT_STEP_DISABLE))
		return report_gap(e, HWT_GAP_DISAGREEMENT);
	if (e->last.iclass == ptic_cond_jump && to == e->last.ip + e->last.size)
		flags = 0;
	hwt_pt_update_time(e->period, take_step(e).at);
	flush_run(e, flags);
	hwt_walker_stop(e->walker, flags, e->last.ip, to);
	return true;
}

static bool on_interrupt(struct engine *e, uint64_t from, uint64_t to)
{
	if (!resolve_branch(e, from))
		return false;
	if (!next_is(e, HWT_PT_STEP_INTERRUPT))
		return report_gap(e, HWT_GAP_DISAGREEMENT);

	struct hwt_pt_step step = take_step(e);
	step.from = from;
	step.to = to;
	flush_run(e, false);
	hwt_pt_interrupt(e->period, &step);
	e->run_start = to;
	return true;
}

static bool on_transaction(struct engine *e, const struct pt_event *event)
{
	if (event->ip_suppressed || event->variant.tsx.aborted || !e->walker->running)
		return true;
	if (!resolve_branch(e, event->variant.tsx.ip))
		return false;
	if (next_is(e, HWT_PT_STEP_TX)) {
		struct hwt_pt_step step = take_step(e);

		flush_run(e, false);
		hwt_pt_transaction(e->period, step.at, step.from);
	}
	return true;
}

static bool on_event(struct engine *e, const struct pt_event *event)
{
	switch (event->type) {
	case ptev_enabled:
		return on_enabled(e, event);
	case ptev_disabled:
		return on_disabled(e, event);
	case ptev_async_disabled:
		return on_interrupt(e, event->variant.async_disabled.at,
				    event->variant.async_disabled.ip);
	case ptev_async_branch:
		return on_interrupt(e, event->variant.async_branch.from,
				    event->variant.async_branch.to);
	case ptev_tsx:
		return on_transaction(e, event);
	default:
		return true;
	}
}

/* Whether the remaining trace still shows that the instruction at `ip` ran. */
static bool may_run(struct engine *e, uint64_t ip)
{
	const struct hwt_pt_sync *anchor = &e->period->next;

	if (next_is(e, HWT_PT_STEP_OVERFLOW) || next_is(e, HWT_PT_STEP_BAD))
		return false;
	if (!next_is(e, HWT_PT_STEP_END))
		return true;
	if (!anchor->valid || !anchor->tracing)
		hwt_pt_end_of_data(e->period, ip);
	else if (ip == anchor->ip)
		flush_run(e, false);
	else
		return true;
	return false;
}

/*
 * Whether the open branch takes its target from a TIP. It may lead into another thread's code, and
 * libipt reads that code before it reports the branch.
 */
static bool awaits_target(const struct engine *e)
{
	enum pt_insn_class class = e->last.iclass;

	if (!e->last_is_open || class == ptic_cond_jump || e->next.kind != HWT_PT_STEP_TARGET)
		return false;
	return class == ptic_return ? !e->bits.count
				    : !hwt_exit_is_direct(decode_insn(&e->last).exit);
}

static bool next_instruction(struct engine *e)
{
	struct pt_insn insn = { .iclass = ptic_error };

	e->status = pt_insn_next(e->decoder, &insn, sizeof(insn));
	if (!resolve_branch(e, insn.ip) || !may_run(e, insn.ip))
		return false;
	if (e->status == -pte_nomap || e->status == -pte_bad_insn) {
		flush_run(e, false);
		hwt_walker_no_code(e->walker, insn.ip);
		return false;
	}
	if (e->status < 0) {
		/* The bit that it could not use must not be offered again. */
		if (next_is(e, HWT_PT_STEP_TNT))
			take_step(e);
		return report_gap(e, e->status == -pte_retstack_empty ? HWT_GAP_UNKNOWN_RETURN
								      : HWT_GAP_DISAGREEMENT);
	}
	hwt_graph_set_mode(&e->walker->graph, mode_of(&insn));
	e->run_size += insn.size;
	e->run_insns++;
	e->last = insn;
	e->last_is_open = insn.iclass != ptic_other && insn.iclass != ptic_ptwrite;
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

	unmute_if_due(e);
	if (e->status < 0)
		return e->walker->running && report_gap(e, HWT_GAP_DISAGREEMENT);
	if (!(e->status & pts_event_pending))
		return e->walker->running && next_instruction(e);
	e->status = pt_insn_event(e->decoder, &event, sizeof(event));
	return e->status < 0 || event.status_update || on_event(e, &event);
}

enum hwt_pt_outcome hwt_pt_follow_libipt(struct hwt_pt_period *period, uint64_t ip,
					 const uint8_t *resume_at)
{
	struct engine e HWT_CLEANUP(engine_fini) = {
		.period = period,
		.walker = period->walker,
		.resume_at = resume_at ? resume_at : period->reader.packets.at,
		.run_start = ip,
	};

	if (!start_library(&e, ip))
		return HWT_PT_NO_MEMORY;
	look_ahead(&e);
	while (advance(&e))
		continue;
	return HWT_PT_FOLLOWED;
}
