/*
 * The reference engine for CoreSight. OpenCSD reads the packets and the code, and reports ranges.
 *
 * It gives a branch's target only with the next range, which may never come, so addresses go to the
 * shared state (state.h) as their packets pass. A speculating stream may cancel those, and real
 * M-profile gives some of them another meaning; there, only the elements that OpenCSD commits are
 * used.
 *
 * OpenCSD 1.3 can crash on a packet that makes no sense, or on a return with nothing on its stack.
 * So it is fed one packet at a time, and gets no atoms while the IP is unknown.
 */
#include "decoders/cs-etm/opencsd.h"
#include "decoders/cs-etm/state.h"

enum {
	FIRST_Q = 0xa0,
	FIRST_SOURCE_ADDRESS = 0xb0
};

struct engine {
	struct hwt_etm_state *state;
	struct hwt_walker *walker;
	dcd_tree_handle_t tree;
	bool trusts_only_elements;
	const uint8_t *sync;

	/* What the next address packet is to the exception before it. */
	enum {
		NO_EXCEPTION,
		FED_EXCEPTION,
		EXCEPTION_AT_TARGET,
		DROPPED_EXCEPTION
	} awaited;
	unsigned exception_type;
	uint64_t exception_address;
	bool in_exception;

	/* A Q element stands for some instructions, and says where the flow went on. */
	enum {
		NO_Q,
		Q_WITHOUT_ADDRESS,
		Q_WITH_ADDRESS
	} q;
	uint64_t q_address;

	bool has_answered; /* with a range, or by saying that it cannot read the code */
	bool has_given_up;
};

static const struct hwt_etm_context no_context = { .tid = HWT_NONE };

static uint32_t read_code(const void *context, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
			  uint32_t wanted, uint8_t *buffer)
{
	const struct engine *e = context;

	(void)space;
	return hwt_opencsd_read_code(&e->walker->graph, address, wanted, buffer);
}

/* ---- Packets ---- */

static int tid_in(const struct engine *e, bool has_vmid, uint32_t vmid, bool has_id, uint32_t id)
{
	if (hwt_etm_tid_is_in_vmid(e->state->cpu))
		return has_vmid ? (int)vmid : HWT_NONE;
	return has_id ? (int)id : HWT_NONE;
}

static struct hwt_etm_context context_in(const struct engine *e, const etmv4_context_t *c)
{
	return (struct hwt_etm_context){
		c->updated,   c->SF,
		c->EL,	      tid_in(e, c->updated_v, c->VMID, c->updated_c, c->ctxtID),
		c->updated_v, c->VMID
	};
}

static void on_address(struct engine *e, uint64_t address, struct hwt_etm_context context)
{
	e->exception_address = address;
	if (e->q == Q_WITHOUT_ADDRESS) {
		e->q = Q_WITH_ADDRESS;
		e->q_address = address;
	} else if (e->awaited == NO_EXCEPTION) {
		hwt_etm_address(e->state, address, context);
	} else if (e->awaited == EXCEPTION_AT_TARGET) {
		hwt_etm_implied_address(e->state, address, context);
		if (hwt_etm_resolve_ip(e->state, false))
			hwt_etm_exception(e->state, e->exception_type, address);
	}
	e->in_exception = e->awaited == FED_EXCEPTION;
	e->awaited = NO_EXCEPTION;
}

static void on_flow_packet(struct engine *e, const ocsd_etmv4_i_pkt *packet)
{
	switch ((int)packet->type) {
	case ETM4_PKT_I_ADDR_CTXT_L_32IS0 ... ETM4_PKT_I_ADDR_CTXT_L_64IS1:
		on_address(e, packet->v_addr.val, context_in(e, &packet->context));
		break;
	case ETM4_PKT_I_ADDR_MATCH ... ETM4_PKT_I_ADDR_L_64IS1:
		on_address(e, packet->v_addr.val, no_context);
		break;
	case ETM4_PKT_I_CTXT:
		if (packet->context.updated)
			hwt_etm_context(e->state, context_in(e, &packet->context));
		break;
	case ETM4_PKT_I_Q:
		e->q = packet->Q_pkt.addr_present || packet->Q_pkt.addr_match ? Q_WITH_ADDRESS
									      : Q_WITHOUT_ADDRESS;
		e->q_address = packet->v_addr.val;
		break;
	case ETM4_PKT_I_TRACE_INFO:
		hwt_etm_trace_info(e->state, e->sync);
		break;
	case ETM4_PKT_I_TRACE_ON:
		hwt_etm_trace_on(e->state);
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

	(void)index;
	(void)size;
	(void)bytes;
	if (operation != OCSD_OP_DATA)
		return;
	if (packet->type >= ETM4_PKT_I_BAD_SEQUENCE && packet->type <= ETM4_PKT_I_RESERVED_CFG)
		e->has_given_up = true;
	else if (!e->trusts_only_elements)
		on_flow_packet(e, packet);
}

/* ---- Elements ---- */

/* False unless the range is A64 code, or a guest's Thumb. */
static bool read_last_insn(struct engine *e, const ocsd_generic_trace_elem *range,
			   struct hwt_insn *insn)
{
	struct hwt_cursor code =
		hwt_graph_code(&e->walker->graph, range->en_addr - range->last_instr_sz);

	if (range->isa == ocsd_isa_aarch64)
		return hwt_insn_next(&code, HWT_MODE_A64, insn);
	return hwt_etm_is_thumb_guest(e->state->cpu) && hwt_insn_next(&code, HWT_MODE_T32, insn);
}

/* The library follows whatever the atoms say, and runs through branches to reach an exception. */
static bool is_plausible(struct engine *e, const ocsd_generic_trace_elem *branch_range)
{
	struct hwt_insn insn;

	return !e->in_exception &&
	       (branch_range->last_instr_exec || branch_range->isa != ocsd_isa_aarch64 ||
		!read_last_insn(e, branch_range, &insn) || hwt_etm_may_fall_through(&insn));
}

/* The target is read from the instruction, and checked when the library's next range begins. */
static void take_direct_branch(struct engine *e, const ocsd_generic_trace_elem *range,
			       uint64_t from)
{
	struct hwt_insn insn;

	hwt_etm_await_target(e->state, HWT_ETM_AFTER_DIRECT, hwt_opencsd_flags(range), from,
			     range->en_addr);
	if (read_last_insn(e, range, &insn))
		hwt_etm_reach_target(e->state, range->en_addr + (uint64_t)insn.displacement);
}

/* OpenCSD says that execution is at `address`. False if our own state disagrees. */
static bool check_address(struct engine *e, uint64_t address)
{
	struct hwt_etm_state *state = e->state;

	if (e->trusts_only_elements || state->position == HWT_ETM_AFTER_DIRECT)
		hwt_etm_implied_address(state, address, no_context);
	if (state->position == HWT_ETM_UNKNOWN_IP || !hwt_etm_resolve_ip(state, false))
		return false;
	if (address != state->ip)
		hwt_etm_gap(state, HWT_GAP_DISAGREEMENT, 0);
	return address == state->ip;
}

static void on_range(struct engine *e, const ocsd_generic_trace_elem *range)
{
	bool is_branch = hwt_opencsd_ends_in_branch(range);
	bool taken = is_branch && (e->q ? e->q_address != range->en_addr : range->last_instr_exec);
	uint64_t from = range->en_addr - range->last_instr_sz;

	if (!check_address(e, range->st_addr))
		return;
	if ((is_branch && !is_plausible(e, range)) ||
	    (e->in_exception && range->st_addr > e->exception_address)) {
		hwt_etm_gap(e->state, HWT_GAP_DISAGREEMENT, 0);
		return;
	}
	if (range->isa != ocsd_isa_aarch64)
		hwt_graph_set_mode(&e->walker->graph, hwt_opencsd_aarch32_mode(range->isa));
	if (!e->in_exception)
		hwt_etm_update_time(e->state, e->state->at);
	hwt_walker_run(e->walker, range->st_addr, range->en_addr - range->st_addr,
		       range->num_instr_range, taken);
	e->state->ip = range->en_addr;
	if (taken && range->last_i_type == OCSD_INSTR_BR && !e->q)
		take_direct_branch(e, range, from);
	else if (taken)
		hwt_etm_await_target(e->state, HWT_ETM_AFTER_INDIRECT, hwt_opencsd_flags(range),
				     from, range->en_addr);
	if (e->q)
		hwt_etm_implied_address(e->state, e->q_address, no_context);
}

static void on_transaction(struct engine *e, trace_memtrans_t what)
{
	bool is_inside = what == OCSD_MEM_TRANS_TRACE_INIT || what == OCSD_MEM_TRANS_START;

	e->walker->in_tx = is_inside ? HWT_BRANCH_IN_TX : 0;
	if (what != OCSD_MEM_TRANS_TRACE_INIT)
		hwt_etm_hw_event(e->state,
				 is_inside			 ? HWT_HW_EVENT_TX_BEGIN
				 : what == OCSD_MEM_TRANS_COMMIT ? HWT_HW_EVENT_TX_COMMIT
								 : HWT_HW_EVENT_TX_ABORT,
				 0);

	/* The next address is where the failure is dealt with. */
	if (what == OCSD_MEM_TRANS_FAIL && e->state->position == HWT_ETM_AT_IP)
		hwt_etm_await_target(e->state, HWT_ETM_AFTER_EXCEPTION,
				     HWT_BRANCH | HWT_BRANCH_TX_ABORT, e->state->ip, 0);
}

static void on_committed_context(struct engine *e, const ocsd_pe_context *c)
{
	int tid = tid_in(e, c->vmid_valid, c->vmid, c->ctxt_id_valid, c->context_id);

	hwt_etm_context(e->state,
			(struct hwt_etm_context){ true, c->bits64, (unsigned)c->exception_level,
						  tid, c->vmid_valid, c->vmid });
	hwt_etm_locate(e->state); /* before the library reads any code */
}

static ocsd_datapath_resp_t on_element(const void *context, ocsd_trc_index_t index, uint8_t id,
				       const ocsd_generic_trace_elem *element)
{
	struct engine *e = (struct engine *)context;

	(void)index;
	(void)id;
	if (e->state->done || e->has_given_up)
		return OCSD_RESP_CONT;

	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		e->has_answered = true;
		on_range(e, element);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		if (check_address(e, element->en_addr))
			hwt_etm_exception(e->state, element->exception_number, element->en_addr);
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		e->has_answered = true;
		if (check_address(e, element->st_addr))
			hwt_walker_no_code(e->walker, element->st_addr);
		hwt_etm_lose_position(e->state);
		break;
	case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
		hwt_walker_pathless(e->walker, element->st_addr, element->num_instr_range);
		hwt_etm_lose_position(e->state);
		hwt_etm_implied_address(e->state, element->en_addr, no_context);
		break;
	case OCSD_GEN_TRC_ELEM_MEMTRANS:
		on_transaction(e, element->mem_trans);
		break;
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
		if (e->trusts_only_elements)
			hwt_etm_trace_on(e->state);
		break;
	case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
		if (e->trusts_only_elements)
			on_committed_context(e, &element->context);
		break;
	default:
		break;
	}
	return OCSD_RESP_CONT;
}

/* ---- Feeding ---- */

static void feed(struct engine *e, struct hwt_cursor bytes)
{
	while (hwt_cursor_left(&bytes) && !e->has_given_up) {
		if (!hwt_opencsd_feed(e->tree, 0, &bytes, hwt_cursor_left(&bytes)))
			e->has_given_up = true;
	}
}

static void feed_atoms(struct engine *e, uint32_t atoms)
{
	static const uint8_t single_atoms[] = { 0xf6, 0xf7 };

	for (; atoms > 1 && !e->has_given_up && hwt_etm_resolve_ip(e->state, true); atoms >>= 1) {
		e->has_answered = false;
		feed(e, hwt_cursor_over(&single_atoms[atoms & 1], 1));
		if (!e->has_answered)
			hwt_etm_gap(e->state, HWT_GAP_UNKNOWN_RETURN, 0);
	}
}

static void feed_exception(struct engine *e, const struct hwt_etm_packet *packet,
			   struct hwt_cursor bytes)
{
	e->exception_type = (unsigned)packet->value;
	if (packet->at_target)
		e->awaited = EXCEPTION_AT_TARGET;
	else
		e->awaited =
			hwt_etm_resolve_ip(e->state, false) ? FED_EXCEPTION : DROPPED_EXCEPTION;
	if (e->awaited == FED_EXCEPTION)
		feed(e, bytes);
}

/* OpenCSD 1.3 overlooks the commits in a cycle count, and so loses the end of the trace. */
static void feed_commit(struct engine *e, uint64_t count)
{
	uint8_t packet[11] = { HWT_ETM_OP_COMMIT };
	size_t size = 1;

	for (; count; count >>= 7)
		packet[size++] = (uint8_t)((count & 0x7f) | (count > 0x7f) << 7);
	if (size > 1 && hwt_etm_speculates(e->state->cpu))
		feed(e, hwt_cursor_over(packet, size));
}

/* Feeds a packet of a stream whose flow is followed here too, packet by packet. */
static void feed_followed(struct engine *e, const struct hwt_etm_packet *packet,
			  struct hwt_cursor bytes)
{
	struct hwt_cursor ahead = bytes;
	uint8_t header = hwt_cursor_u8(&ahead);
	bool is_q_or_source_address = header >= FIRST_Q && header < HWT_ETM_OP_FIRST_ATOM;

	if (packet->kind == HWT_ETM_ATOMS)
		feed_atoms(e, hwt_etm_atoms[header]);
	else if (packet->kind == HWT_ETM_EXCEPTION)
		feed_exception(e, packet, bytes);
	else if (is_q_or_source_address && !hwt_etm_resolve_ip(e->state, true) &&
		 (header >= FIRST_SOURCE_ADDRESS || e->state->has_return_stack))
		e->has_given_up = true; /* later addresses are compressed against this one */
	else if (packet->kind != HWT_ETM_OVERFLOW) /* the library would wait for a sync */
		feed(e, bytes);
}

static void feed_packet(struct engine *e, const struct hwt_etm_packet *packet,
			struct hwt_cursor bytes)
{
	e->in_exception = false;
	if (packet->kind == HWT_ETM_OVERFLOW)
		hwt_etm_gap(e->state, HWT_GAP_OVERFLOW, 0);
	if (e->q == Q_WITH_ADDRESS)
		e->q = NO_Q;

	if (packet->kind == HWT_ETM_CYCLES)
		feed_commit(e, packet->value);
	else if (packet->kind == HWT_ETM_INSTRUMENTATION)
		hwt_etm_hw_event(e->state, HWT_HW_EVENT_PTWRITE, packet->value);
	else if (packet->kind == HWT_ETM_EXCEPTION_RETURN)
		hwt_etm_exception_return(e->state);
	else if (e->trusts_only_elements)
		feed(e, bytes);
	else
		feed_followed(e, packet, bytes);
}

/* Whether the period goes on with the flow before it names any address. */
static bool starts_without_address(struct hwt_etm_reader reader)
{
	for (;;) {
		struct hwt_etm_packet packet = hwt_etm_read_packet(&reader);

		if (packet.kind == HWT_ETM_ATOMS || packet.kind == HWT_ETM_EXCEPTION)
			return !packet.at_target;
		if (packet.kind <= HWT_ETM_NEEDS_OPENCSD || packet.kind == HWT_ETM_ADDRESS ||
		    packet.kind == HWT_ETM_TRACE_ON || packet.kind == HWT_ETM_OVERFLOW)
			return false;
	}
}

/*
 * OpenCSD empties its return stack at Trace Info, even if a return still needs it. So it is fed
 * that return's target as an address packet.
 */
static void feed_awaited_return(struct engine *e, struct hwt_etm_reader ahead)
{
	struct hwt_return_stack returns = e->state->returns;
	uint8_t packet[9] = { HWT_ETM_OP_ADDRESS_64 };
	uint64_t target;

	if (e->trusts_only_elements || e->state->position != HWT_ETM_AFTER_INDIRECT ||
	    !e->state->context.is_64_bit || !hwt_return_stack_pop(&returns, &target) ||
	    !starts_without_address(ahead))
		return;
	target = (target & ~hwt_mask(16)) | hwt_field(target, 9, 7) << 8 | hwt_field(target, 2, 7);
	memcpy(packet + 1, &target, sizeof(target));
	e->awaited = DROPPED_EXCEPTION; /* so that on_address() ignores this packet */
	feed(e, hwt_cursor_over(packet, sizeof(packet)));
}

static void follow_period(struct engine *e, struct hwt_cursor period, bool is_last)
{
	struct hwt_etm_state *state = e->state;
	struct hwt_etm_reader reader = { .packets = period, .cpu = state->cpu };

	e->sync = period.at;
	feed_awaited_return(e, reader);
	while (hwt_cursor_left(&reader.packets) && !state->done && !e->has_given_up) {
		const uint8_t *at = reader.packets.at;
		struct hwt_etm_packet packet = hwt_etm_read_packet(&reader);

		hwt_etm_at_packet(state, at);
		if (packet.kind <= HWT_ETM_CUT_SHORT) {
			e->has_given_up = hwt_etm_is_damage(packet.kind, is_last);
			break;
		}
		feed_packet(e, &packet, hwt_cursor_over(at, (size_t)(reader.packets.at - at)));
	}
	if (e->has_given_up && !state->done) {
		hwt_etm_gap(state, HWT_GAP_BAD_PACKET, (uint64_t)(period.end - state->at));
		hwt_opencsd_send_op(e->tree, OCSD_OP_RESET);
	}
	e->has_given_up = false;
	e->awaited = NO_EXCEPTION;
	e->q = NO_Q;
}

static void engine_fini(struct engine *e)
{
	hwt_opencsd_destroy(&e->tree);
}

enum hwt_status hwt_etm_follow_opencsd(struct hwt_etm_state *state, struct hwt_error *err)
{
	struct engine e HWT_CLEANUP(
		engine_fini) = { .state = state,
				 .walker = state->walker,
				 .trusts_only_elements = hwt_etm_speculates(state->cpu) ||
							 (state->cpu->profile == HWT_PROFILE_M &&
							  !state->cpu->is_guest) };
	struct hwt_opencsd_callbacks callbacks = { on_packet, on_element, read_code, &e };
	struct hwt_cursor bytes = { .at = state->span.start,
				    .end = state->walker->segment->bytes.end };

	HWT_TRY(hwt_opencsd_create(state->cpu, &callbacks, &e.tree, err));
	while (hwt_cursor_left(&bytes) && !state->done) {
		struct hwt_cursor period = hwt_etm_take_period(&bytes);

		follow_period(&e, period, !hwt_cursor_left(&bytes));
	}
	if (!state->done) {
		hwt_opencsd_send_op(e.tree, OCSD_OP_EOT);
		hwt_etm_end_of_data(state);
	}
	return HWT_OK;
}
