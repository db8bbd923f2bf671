/*
 * The reference engine for ETMv4 and ETE. OpenCSD disassembles the code, follows each atom through
 * it and keeps its own return stack. Wherever it then is, our state must agree.
 *
 * It is not given the trace as it is, because releases that distributions still ship go wrong in
 * silence on speculation, Q elements, resets, failed transactions and M-profile's exceptions, and
 * crash on damage. It is given the resolved atoms, and an address whenever something else has moved
 * the flow.
 */
#include "decoders/cs-etm/data_atoms.h"
#include "decoders/cs-etm/engines.h"
#include "decoders/cs-etm/equivalents.h"
#include "decoders/cs-etm/opencsd.h"

struct engine {
	struct hwt_etm_state *state;
	struct hwt_walker *walker;
	dcd_tree_handle_t tree;

	/* What the library knows. */
	const uint64_t *generation; /* of the code that it may have cached; NULL before a sync */
	bool knows_ip;
	unsigned returns; /* how many of the newest on its return stack are also the unit's */

	bool has_answered; /* with a range, or by saying that it cannot read the code */
};

static uint32_t read_code(const void *context, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
			  uint32_t wanted, uint8_t *buffer)
{
	struct hwt_graph *graph = &((const struct engine *)context)->walker->graph;

	(void)space;
	return hwt_use_older_equivalents(graph->mode, buffer,
					 hwt_opencsd_read_code(graph, address, wanted, buffer));
}

/* ---- The library's answers ---- */

static bool is_at_ip(const struct hwt_etm_state *state, const ocsd_generic_trace_elem *range)
{
	return range->st_addr == state->ip &&
	       (range->isa == ocsd_isa_thumb2) == hwt_mode_is_t32(state->walker->graph.mode);
}

static void take_branch(struct engine *e, const ocsd_generic_trace_elem *range,
			const struct hwt_insn *insn)
{
	struct hwt_etm_state *state = e->state;

	/* The library takes AArch32's exception returns for plain jumps. */
	unsigned flags = insn->exit == HWT_EXIT_FAR ? insn->flags : hwt_opencsd_flags(range);

	hwt_etm_await_target(state, HWT_ETM_AFTER_INDIRECT, flags,
			     range->en_addr - range->last_instr_sz, range->en_addr);
	if (flags & HWT_BRANCH_CALL)
		e->returns = (unsigned)hwt_min(e->returns + 1, HWT_ETM_RETURN_STACK_DEPTH);

	/*
	 * The library gives a direct branch's target only with the next range, which may not come.
	 */
	if (range->last_i_type == OCSD_INSTR_BR)
		hwt_etm_reach_target(state, hwt_etm_direct_target(state, insn, range->en_addr));
}

static void on_range(struct engine *e, const ocsd_generic_trace_elem *range)
{
	struct hwt_graph *graph = &e->walker->graph;
	struct hwt_cursor code = hwt_graph_code(graph, range->en_addr - range->last_instr_sz);
	bool is_branch = hwt_opencsd_ends_in_branch(range);
	bool taken = is_branch && range->last_instr_exec;
	struct hwt_insn last;

	/* The library believes an atom that says "not taken" of any branch. */
	if (!is_at_ip(e->state, range) || !hwt_insn_next(&code, graph->mode, &last) ||
	    (is_branch && !taken && !hwt_etm_may_fall_through(&last))) {
		hwt_etm_gap(e->state, HWT_GAP_DISAGREEMENT, 0);
		return;
	}
	hwt_walker_run(e->walker, range->st_addr, range->en_addr - range->st_addr,
		       range->num_instr_range, taken);
	e->state->ip = range->en_addr;
	if (taken)
		take_branch(e, range, &last);
}

static ocsd_datapath_resp_t on_element(const void *context, ocsd_trc_index_t index, uint8_t id,
				       const ocsd_generic_trace_elem *element)
{
	struct engine *e = (struct engine *)context;

	(void)index;
	(void)id;
	if (element->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE) {
		e->has_answered = true;
		on_range(e, element);
	} else if (element->elem_type == OCSD_GEN_TRC_ELEM_ADDR_NACC && e->walker->running) {
		e->has_answered = true;
		hwt_walker_no_code(e->walker, element->st_addr);
		hwt_etm_lose_position(e->state);
	}
	return OCSD_RESP_CONT;
}

/* ---- Feeding it ---- */

/* If it gives up, the next atom goes unanswered. */
static void feed(struct engine *e, const uint8_t *packet, size_t size)
{
	struct hwt_cursor bytes = hwt_cursor_over(packet, size);

	hwt_opencsd_feed(e->tree, 0, &bytes, size);
}

static void feed_sync(struct engine *e)
{
	static const uint8_t trace_info[] = { HWT_ETM_OP_TRACE_INFO, 0 };

	hwt_opencsd_send_op(e->tree, OCSD_OP_RESET);
	feed(e, hwt_etm_sync, sizeof(hwt_etm_sync));
	feed(e, trace_info, sizeof(trace_info));
	e->returns = 0;
}

/* A context also makes the library forget the code that it has read. */
static void feed_ip(struct engine *e, bool with_context)
{
	enum hwt_mode mode = e->walker->graph.mode;
	bool is_thumb = hwt_mode_is_t32(mode);
	uint64_t ip = e->state->ip;
	uint8_t packet[10] = {
		(with_context ? HWT_ETM_OP_ADDRESS_CONTEXT_64 : HWT_ETM_OP_ADDRESS_64) + is_thumb,
		(uint8_t)hwt_field(ip, is_thumb ? 1 : 2, 7),
		(uint8_t)(is_thumb ? hwt_field(ip, 8, 8) : hwt_field(ip, 9, 7)),
		[9] = hwt_mode_is_a64(mode) ? HWT_ETM_CONTEXT_64_BIT : 0,
	};

	for (unsigned byte = 2; byte < 8; byte++)
		packet[1 + byte] = (uint8_t)hwt_field(ip, 8 * byte, 8);
	feed(e, packet, sizeof(packet) - !with_context);
}

/* `has_popped` says that the IP has just come off our return stack. */
static void catch_up(struct engine *e, bool has_popped)
{
	bool has_new_code = e->generation != e->walker->graph.generation;

	/* At an indirect call the library pushes before it pops, so it would pop the wrong one. */
	bool can_pop = e->returns && !e->state->branch.return_address;

	if (!e->generation)
		feed_sync(e);
	if (e->knows_ip && !has_new_code && (!has_popped || can_pop)) {
		e->returns -= has_popped;
		return;
	}
	feed_ip(e, has_new_code);
	e->generation = e->walker->graph.generation;
	e->knows_ip = true;
	if (has_popped)
		e->returns = 0;
}

static void feed_atom(struct engine *e, bool taken)
{
	static const uint8_t single_atoms[] = { 0xf6, 0xf7 };

	e->has_answered = false;
	feed(e, &single_atoms[taken], 1);
	if (e->has_answered)
		return;
	hwt_walker_library_defect(e->walker, "OpenCSD gave up on an atom", e->state->ip, 0);
	hwt_etm_lose_position(e->state);
	e->generation = NULL;
}

static void on_atoms(struct engine *e, uint32_t atoms)
{
	struct hwt_etm_state *state = e->state;

	for (; atoms > 1; atoms >>= 1) {
		bool pops = state->position == HWT_ETM_AFTER_INDIRECT;

		if (!hwt_etm_resolve_ip(state, true))
			return;
		hwt_etm_update_time(state, state->at);
		if (hwt_etm_atom_count(atoms) == 1)
			hwt_etm_add_cycles(state, state->at + 1);
		if (hwt_etm_has_data_atoms(state->cpu) &&
		    hwt_etm_take_data_atom(state, atoms & 1)) {
			e->knows_ip = false;
			e->returns = 0;
		} else {
			catch_up(e, pops);
			feed_atom(e, atoms & 1);
		}
	}
}

/* Notes what the library misses by not being given the packet. */
static void withhold(struct engine *e, const struct hwt_etm_packet *packet)
{
	e->knows_ip = false;
	if (packet->kind != HWT_ETM_ADDRESS && e->state->position == HWT_ETM_AFTER_INDIRECT)
		e->returns = 0;
}

static void engine_fini(struct engine *e)
{
	hwt_opencsd_destroy(&e->tree);
}

enum hwt_status hwt_etm_follow_opencsd(struct hwt_etm_state *state,
				       struct hwt_etm_resolver *resolver, struct hwt_error *err)
{
	struct engine e HWT_CLEANUP(engine_fini) = { .state = state, .walker = state->walker };
	struct hwt_opencsd_callbacks callbacks = { NULL, on_element, read_code, &e };
	struct hwt_etm_cpu plain = *state->cpu;

	plain.config &= HWT_TRCCONFIGR_RETURN_STACK;
	plain.idr8 = 0;
	HWT_TRY(hwt_opencsd_create(&plain, &callbacks, &e.tree, err));
	for (const struct hwt_etm_packet *packet;
	     !state->done && (packet = hwt_etm_resolver_next(resolver));) {
		if (packet->kind != HWT_ETM_ATOMS)
			withhold(&e, packet);
		on_atoms(&e, hwt_etm_take_packet(state, packet));
	}
	return HWT_OK;
}
