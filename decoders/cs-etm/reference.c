/*
 * The reference engine for CoreSight. OpenCSD reads the packets and the code, and reports ranges.
 *
 * It names a branch's target only with the next range, which may never come, so the track is told
 * of addresses as their packets pass. A speculating stream may cancel those; there, only the
 * elements that OpenCSD has committed are believed.
 */
#include "decoders/cs-etm/opencsd.h"
#include "decoders/cs-etm/track.h"

/* Callbacks cannot stop the library, so it is fed little at a time. */
#define BYTES_PER_FEED 256

struct engine {
	struct hwt_etm_track *track;
	struct hwt_walker *walker;
	bool speculates;
	const uint8_t *sync;
	enum {
		NO_EXCEPTION,
		EXCEPTION,
		EXCEPTION_AT_TARGET
	} awaited; /* its address is next */
	bool in_exception;
	bool damaged;
};

static const struct hwt_etm_context no_context = { .tid = HWT_NONE };

static uint32_t read_code(const void *context, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
			  uint32_t wanted, uint8_t *buffer)
{
	const struct engine *e = context;
	struct hwt_cursor code = hwt_graph_code(&e->walker->graph, address);
	uint32_t size = (uint32_t)hwt_min(wanted, hwt_cursor_left(&code));

	(void)space;
	/* While the track is lost its ranges are ignored, so do not let the library wander. */
	if (!e->speculates && !e->walker->running)
		return 0;
	hwt_cursor_read(&code, buffer, size);
	return size;
}

/* ---- Packets ---- */

static int tid_in(const struct engine *e, bool has_vmid, uint32_t vmid, bool has_id, uint32_t id)
{
	if (hwt_etm_tid_is_in_vmid(e->track->cpu))
		return has_vmid ? (int)vmid : HWT_NONE;
	return has_id ? (int)id : HWT_NONE;
}

static struct hwt_etm_context context_in(const struct engine *e, const etmv4_context_t *c)
{
	return (struct hwt_etm_context){
		c->updated, c->SF, c->EL, tid_in(e, c->updated_v, c->VMID, c->updated_c, c->ctxtID)
	};
}

static void on_address(struct engine *e, uint64_t address, struct hwt_etm_context context)
{
	if (e->awaited == NO_EXCEPTION) {
		hwt_etm_address(e->track, address, context);
		return;
	}
	if (e->awaited == EXCEPTION_AT_TARGET)
		hwt_etm_implied_address(e->track, address, context);
	hwt_etm_prepare(e->track, false);
	e->awaited = NO_EXCEPTION;
	e->in_exception = true;
}

static void on_flow_packet(struct engine *e, const ocsd_etmv4_i_pkt *packet)
{
	switch ((int)packet->type) {
	case ETM4_PKT_I_ATOM_F6 ... ETM4_PKT_I_ATOM_F3:
		hwt_etm_prepare(e->track, true);
		break;
	case ETM4_PKT_I_ADDR_CTXT_L_32IS0 ... ETM4_PKT_I_ADDR_CTXT_L_64IS1:
		on_address(e, packet->v_addr.val, context_in(e, &packet->context));
		break;
	case ETM4_PKT_I_ADDR_MATCH ... ETM4_PKT_I_ADDR_L_64IS1:
		on_address(e, packet->v_addr.val, no_context);
		break;
	case ETM4_PKT_I_CTXT:
		if (packet->context.updated)
			hwt_etm_context(e->track, context_in(e, &packet->context));
		break;
	case ETM4_PKT_I_EXCEPT:
		e->awaited =
			packet->exception_info.addr_interp == 2 ? EXCEPTION_AT_TARGET : EXCEPTION;
		break;
	case ETM4_PKT_I_TRACE_INFO:
		hwt_etm_trace_info(e->track, e->sync);
		break;
	case ETM4_PKT_I_TRACE_ON:
		hwt_etm_trace_on(e->track);
		break;
	case ETE_PKT_I_SRC_ADDR_MATCH ... ETE_PKT_I_SRC_ADDR_L_64IS1:
	case ETM4_PKT_I_Q:
		hwt_etm_prepare(e->track, false);
		break;
	default:
		break;
	}
}

static void on_packet(const void *context, ocsd_datapath_op_t operation, ocsd_trc_index_t index,
		      const void *data, uint32_t size, const uint8_t *bytes)
{
	struct engine *e = (struct engine *)context;
	const ocsd_etmv4_i_pkt *packet = data;

	(void)size;
	(void)bytes;
	if (operation != OCSD_OP_DATA || e->track->done || e->damaged)
		return;
	hwt_etm_at_packet(e->track, e->track->span.start + index);
	e->in_exception = false;

	if (packet->type == ETM4_PKT_I_ASYNC)
		e->sync = e->track->at;
	else if (packet->type == ETM4_PKT_I_OVERFLOW)
		hwt_etm_gap(e->track, HWT_GAP_OVERFLOW, 0);
	else if (packet->type >= ETM4_PKT_I_BAD_SEQUENCE && packet->type <= ETM4_PKT_I_RESERVED_CFG)
		e->damaged = true;
	else if (!e->speculates)
		on_flow_packet(e, packet);
}

/* ---- Elements ---- */

static unsigned flags_of(const ocsd_generic_trace_elem *range)
{
	switch (range->last_i_subtype) {
	case OCSD_S_INSTR_BR_LINK:
		return HWT_BRANCH | HWT_BRANCH_CALL;
	case OCSD_S_INSTR_V8_RET:
	case OCSD_S_INSTR_V7_IMPLIED_RET:
		return HWT_BRANCH | HWT_BRANCH_RETURN;
	case OCSD_S_INSTR_V8_ERET:
		return HWT_BRANCH | HWT_BRANCH_RETURN | HWT_BRANCH_INTERRUPT;
	default:
		return HWT_BRANCH | (range->last_instr_cond ? HWT_BRANCH_CONDITIONAL : 0);
	}
}

/* False unless the range is A64 code. */
static bool read_last_insn(struct engine *e, const ocsd_generic_trace_elem *range,
			   struct hwt_insn *insn)
{
	struct hwt_cursor code =
		hwt_graph_code(&e->walker->graph, range->en_addr - range->last_instr_sz);

	return range->isa == ocsd_isa_aarch64 && hwt_insn_next(&code, HWT_MODE_A64, insn);
}

/* The library follows whatever the atoms say, and runs on through branches to reach an exception.
 */
static bool is_plausible(struct engine *e, const ocsd_generic_trace_elem *branch_range)
{
	struct hwt_insn insn;

	return !e->in_exception &&
	       (branch_range->last_instr_exec || !read_last_insn(e, branch_range, &insn) ||
		hwt_etm_may_fall_through(&insn));
}

/* The target is read from the instruction, and checked when the library's next range begins. */
static void take_direct_branch(struct engine *e, const ocsd_generic_trace_elem *range,
			       uint64_t from)
{
	struct hwt_insn insn;

	hwt_etm_await_target(e->track, HWT_ETM_AFTER_DIRECT, flags_of(range), from, range->en_addr);
	if (read_last_insn(e, range, &insn))
		hwt_etm_reach_target(e->track, range->en_addr + (uint64_t)insn.displacement);
}

/* The library says that execution is at `address`. False if the track does not believe it. */
static bool agree_on(struct engine *e, uint64_t address)
{
	struct hwt_etm_track *track = e->track;

	if (e->speculates || track->position == HWT_ETM_AFTER_DIRECT)
		hwt_etm_implied_address(track, address, no_context);
	if (track->position == HWT_ETM_NOWHERE || !hwt_etm_prepare(track, false))
		return false;
	if (address != track->ip)
		hwt_etm_gap(track, HWT_GAP_DISAGREEMENT, 0);
	return address == track->ip;
}

static void on_range(struct engine *e, const ocsd_generic_trace_elem *range)
{
	bool is_branch =
		range->last_i_type == OCSD_INSTR_BR || range->last_i_type == OCSD_INSTR_BR_INDIRECT;
	bool taken = is_branch && range->last_instr_exec;
	uint64_t from = range->en_addr - range->last_instr_sz;
	struct hwt_graph *graph = &e->walker->graph;

	if (!agree_on(e, range->st_addr))
		return;
	if (is_branch && !is_plausible(e, range)) {
		hwt_etm_gap(e->track, HWT_GAP_DISAGREEMENT, 0);
		return;
	}
	if (range->isa != ocsd_isa_aarch64)
		hwt_graph_set_view(graph, graph->view,
				   range->isa == ocsd_isa_arm ? HWT_MODE_A32 : HWT_MODE_T32);
	if (!e->in_exception)
		hwt_etm_date_branch(e->track, e->track->at);
	hwt_walker_run(e->walker, range->st_addr, range->en_addr - range->st_addr,
		       range->num_instr_range, taken);
	e->track->ip = range->en_addr;
	if (taken && range->last_i_type == OCSD_INSTR_BR)
		take_direct_branch(e, range, from);
	else if (taken)
		hwt_etm_await_target(e->track, HWT_ETM_AFTER_INDIRECT, flags_of(range), from,
				     range->en_addr);
}

static void on_committed_context(struct engine *e, const ocsd_pe_context *c)
{
	int tid = tid_in(e, c->vmid_valid, c->vmid, c->ctxt_id_valid, c->context_id);

	hwt_etm_context(e->track, (struct hwt_etm_context){ true, c->bits64,
							    (unsigned)c->exception_level, tid });
	hwt_etm_locate(e->track); /* before the library reads any code */
}

static ocsd_datapath_resp_t on_element(const void *context, ocsd_trc_index_t index, uint8_t id,
				       const ocsd_generic_trace_elem *element)
{
	struct engine *e = (struct engine *)context;

	(void)index;
	(void)id;
	if (e->track->done || e->damaged)
		return OCSD_RESP_CONT;

	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		on_range(e, element);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		if (agree_on(e, element->en_addr))
			hwt_etm_exception(e->track, element->exception_number, element->en_addr);
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		if (agree_on(e, element->st_addr))
			hwt_walker_no_code(e->walker, element->st_addr);
		hwt_etm_forget(e->track);
		break;
	case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
		hwt_etm_gap(e->track, HWT_GAP_UNSUPPORTED, 0);
		hwt_etm_implied_address(e->track, element->en_addr, no_context);
		break;
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
		if (e->speculates)
			hwt_etm_trace_on(e->track);
		break;
	case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
		if (e->speculates)
			on_committed_context(e, &element->context);
		break;
	default:
		break;
	}
	return OCSD_RESP_CONT;
}

/* The library has met a bad packet, or a return with nothing on its stack. */
static void skip_to_next_sync(struct engine *e, dcd_tree_handle_t tree, struct hwt_cursor *bytes)
{
	struct hwt_etm_track *track = e->track;

	*bytes = (struct hwt_cursor){ .at = track->at, .end = bytes->end };
	hwt_cursor_skip(bytes, 1);
	hwt_cursor_skip(bytes, hwt_etm_find_sync(*bytes));
	hwt_etm_gap(track,
		    e->damaged || !track->has_return_stack ? HWT_GAP_BAD_PACKET
							   : HWT_GAP_UNKNOWN_RETURN,
		    (uint64_t)(bytes->at - track->at));
	hwt_opencsd_signal(tree, OCSD_OP_RESET);
	track->at = bytes->at;
	e->damaged = false;
	e->awaited = NO_EXCEPTION;
}

enum hwt_status hwt_etm_follow_opencsd(struct hwt_etm_track *track, struct hwt_error *err)
{
	dcd_tree_handle_t tree HWT_CLEANUP(hwt_opencsd_destroy) = NULL;
	struct engine e = { .track = track,
			    .walker = track->walker,
			    .speculates = hwt_etm_speculates(track->cpu) };
	struct hwt_opencsd_callbacks callbacks = { on_packet, on_element, read_code, &e };
	struct hwt_cursor bytes = { .at = track->span.start,
				    .end = track->walker->segment->bytes.end };

	HWT_TRY(hwt_opencsd_create(track->cpu, &callbacks, &tree, err));
	while (hwt_cursor_left(&bytes) && !track->done) {
		bool fed = hwt_opencsd_feed(tree, (uint64_t)(bytes.at - track->span.start), &bytes,
					    BYTES_PER_FEED);

		if ((!fed || e.damaged) && !track->done)
			skip_to_next_sync(&e, tree, &bytes);
	}
	if (!track->done) {
		hwt_opencsd_signal(tree, OCSD_OP_EOT);
		hwt_etm_end_of_data(track);
	}
	return HWT_OK;
}
