#include "decoders/cs-etm/etm3.h"

#include "decoders/cs-etm/faults.h"
#include "decoders/cs-etm/opencsd.h"
#include "decoders/cs-etm/packet.h"

struct engine {
	struct hwt_walker *walker;
	dcd_tree_handle_t tree;
	const uint8_t *at; /* about where the library is */
	uint64_t ticks;
	int tid;
	bool has_synced;

	uint64_t ip, last_insn;
	unsigned open_flags; /* of a branch whose target comes with the next range; or 0 */
	uint64_t open_from;
};

static void engine_fini(struct engine *e)
{
	hwt_opencsd_destroy(&e->tree);
}

static uint32_t read_code(const void *context, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
			  uint32_t wanted, uint8_t *buffer)
{
	const struct engine *e = context;

	(void)space;
	return hwt_opencsd_read_code(&e->walker->graph, address, wanted, buffer);
}

static enum hwt_mode thumb_mode(const struct engine *e)
{
	return e->walker->segment->stream->etm->profile == HWT_PROFILE_M ? HWT_MODE_T32_M
									 : HWT_MODE_T32;
}

static void locate(struct engine *e, enum hwt_mode mode, uint64_t address)
{
	bool ring_names_thread = e->walker->segment->stream->tid != HWT_NONE;

	hwt_walker_set_time(e->walker, e->ticks, e->at);
	hwt_walker_locate(e->walker, ring_names_thread ? HWT_NONE : e->tid, mode, address);
}

static void stop(struct engine *e)
{
	hwt_walker_stop(e->walker, e->open_flags, e->open_flags ? e->open_from : e->ip, 0);
	e->open_flags = 0;
}

/* The library says that execution is at `address`. */
static void resolve_branch(struct engine *e, uint64_t address)
{
	struct hwt_walker *walker = e->walker;

	/* These protocols can report a branch that no branch instruction explains. */
	if (walker->running && (e->open_flags || address != e->ip))
		hwt_walker_branch(walker,
				  e->open_flags ? e->open_flags : HWT_BRANCH | HWT_BRANCH_ASYNC,
				  e->open_flags ? e->open_from : e->ip, address);
	e->open_flags = 0;
	e->ip = address;
}

/* The code has an indirect branch, but the trace goes on without naming a target. */
static void report_missing_target(struct engine *e)
{
	hwt_walker_gap(e->walker, HWT_GAP_DISAGREEMENT, e->open_from, 0);
	e->open_flags = 0;
}

/* In PTM, only the return stack lets an atom stand for a taken indirect branch. */
static bool lacks_ptm_target(const struct engine *e, const ocsd_generic_trace_elem *range)
{
	const struct hwt_etm_cpu *cpu = e->walker->segment->stream->etm;
	struct hwt_cursor packet = { .at = e->at, .end = e->walker->segment->bytes.end };
	bool is_atom = (hwt_cursor_u8(&packet) & 0x81) == 0x80;

	return hwt_etm_is_ptm(cpu) && !(cpu->config & HWT_ETM_CONFIG_RETSTACK) && is_atom &&
	       range->last_i_type == OCSD_INSTR_BR_INDIRECT;
}

static void on_range(struct engine *e, const ocsd_generic_trace_elem *range)
{
	enum hwt_mode mode = range->isa == ocsd_isa_arm ? HWT_MODE_A32 : thumb_mode(e);
	bool taken = hwt_opencsd_ends_in_branch(range) && range->last_instr_exec;

	resolve_branch(e, range->st_addr);
	hwt_graph_set_mode(&e->walker->graph, mode);
	if (!e->walker->running) {
		locate(e, mode, range->st_addr);
		if (!hwt_walker_enter(e->walker, range->st_addr))
			return;
	}
	hwt_walker_run(e->walker, range->st_addr, range->en_addr - range->st_addr,
		       range->num_instr_range, taken);
	e->ip = range->en_addr;
	e->last_insn = e->open_from = range->en_addr - range->last_instr_sz;
	e->open_flags = taken ? hwt_opencsd_flags(range) : 0;
	if (taken && lacks_ptm_target(e, range))
		report_missing_target(e);
}

static void on_exception(struct engine *e, const ocsd_generic_trace_elem *exception)
{
	bool is_call =
		hwt_etm_is_call(e->walker->segment->stream->etm, exception->exception_number) &&
		!e->open_flags;

	if (exception->excep_ret_addr && e->open_flags)
		resolve_branch(e, exception->en_addr);
	if (is_call && e->walker->running)
		hwt_walker_count_taken(e->walker);
	if (e->open_flags) /* that branch's target is never traced, so merge the two */
		e->ip = e->open_from;
	hwt_walker_fault(
		e->walker,
		hwt_etm_fault(e->walker->segment->stream->etm, exception->exception_number), e->ip);
	e->open_from = is_call ? e->last_insn : e->ip;
	e->open_flags = is_call ? HWT_BRANCH | HWT_BRANCH_CALL | HWT_BRANCH_SYSCALL
			: e->walker->metadata->user_only ? HWT_BRANCH_ASYNC
							 : HWT_BRANCH_HW_INTERRUPT;
	if (e->walker->metadata->user_only)
		stop(e);
}

static void report_gap(struct engine *e, enum hwt_gap_cause cause)
{
	hwt_walker_gap(e->walker, cause, 0, 0);
	e->open_flags = 0;
}

static ocsd_datapath_resp_t on_element(const void *context, ocsd_trc_index_t index, uint8_t id,
				       const ocsd_generic_trace_elem *element)
{
	struct engine *e = (struct engine *)context;
	const struct hwt_cursor *bytes = &e->walker->segment->bytes;

	(void)id;
	e->at = bytes->at + hwt_min(index, hwt_cursor_left(bytes));
	if (!e->has_synced && element->elem_type != OCSD_GEN_TRC_ELEM_NO_SYNC &&
	    element->elem_type != OCSD_GEN_TRC_ELEM_EO_TRACE)
		e->has_synced = true;

	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		on_range(e, element);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		on_exception(e, element);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION_RET:
		if (e->open_flags && !(e->open_flags & HWT_BRANCH_CALL))
			e->open_flags = HWT_BRANCH | HWT_BRANCH_RETURN | HWT_BRANCH_INTERRUPT;
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		resolve_branch(e, element->st_addr);
		hwt_walker_no_code(e->walker, element->st_addr);
		break;
	case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
		e->tid = element->context.ctxt_id_valid ? (int)element->context.context_id : e->tid;
		locate(e, e->walker->graph.mode, 0);
		break;
	case OCSD_GEN_TRC_ELEM_TIMESTAMP:
		e->ticks = element->timestamp;
		hwt_walker_set_time(e->walker, e->ticks, e->at);
		break;
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
		if (element->trace_on_reason == TRACE_ON_OVERFLOW)
			report_gap(e, HWT_GAP_OVERFLOW);
		stop(e);
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_UNKNOWN:
		if (e->walker->running && e->open_flags)
			report_missing_target(e);
		__attribute__((fallthrough));
	case OCSD_GEN_TRC_ELEM_NO_SYNC:
		if (e->walker->running)
			report_gap(e, HWT_GAP_NO_SYNC);
		break;
	default:
		break;
	}
	return OCSD_RESP_CONT;
}

enum hwt_status hwt_etm3_decode(struct hwt_walker *walker, struct hwt_error *err)
{
	const struct hwt_segment *segment = walker->segment;
	struct engine e HWT_CLEANUP(
		engine_fini) = { .walker = walker, .at = segment->bytes.at, .tid = HWT_NONE };
	struct hwt_opencsd_callbacks callbacks = { NULL, on_element, read_code, &e };

	HWT_TRY(hwt_opencsd_create(segment->stream->etm, &callbacks, &e.tree, err));
	locate(&e, thumb_mode(&e), 0);
	for (struct hwt_cursor rest = segment->bytes; hwt_cursor_left(&rest);) {
		if (hwt_opencsd_feed(e.tree, (uint64_t)(rest.at - segment->bytes.at), &rest,
				     HWT_MIB(1)))
			continue;
		report_gap(&e, HWT_GAP_BAD_PACKET);
		hwt_opencsd_send_op(e.tree, OCSD_OP_RESET);
	}
	hwt_opencsd_send_op(e.tree, OCSD_OP_EOT);
	stop(&e);
	if (!e.has_synced)
		hwt_walker_unsynced(walker, segment->own_size);
	return HWT_OK;
}
