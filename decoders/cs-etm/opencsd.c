#include "decoders/cs-etm/opencsd.h"

#include <pthread.h>

/* Any valid ID will do, since a tree only ever sees one source. */
#define TRACE_ID 0x10

/* OpenCSD keeps its trees in a static list, with no lock of its own. */
static pthread_mutex_t trees_lock = PTHREAD_MUTEX_INITIALIZER;

/*
 * OpenCSD 1.3 cannot attach a packet monitor to its ETE decoder. That is its ETMv4 decoder with the
 * version taken from TRCDEVARCH, so ETE is presented as ETMv4 with that version in TRCIDR1.
 */
static uint32_t versioned_idr1(const struct hwt_etm_cpu *cpu)
{
	const uint32_t ete_major = 5;

	if (cpu->kind != HWT_ETM_ETE)
		return cpu->idr1;
	return (cpu->idr1 & ~0xff0u) | ete_major << 8 |
	       (uint32_t)hwt_field(cpu->devarch, 16, 4) << 4;
}

static ocsd_err_t add_decoder(dcd_tree_handle_t tree, const struct hwt_etm_cpu *cpu, int flags,
			      unsigned char *id)
{
	static const ocsd_core_profile_t profiles[] = { profile_CortexA, profile_CortexR,
							profile_CortexM };
	const ocsd_core_profile_t profile = profiles[cpu->profile];
	const ocsd_etmv3_cfg etm3 = {
		cpu->idr1, cpu->config, cpu->idr0, TRACE_ID, ARCH_V7, profile
	};
	const ocsd_ptm_cfg ptm = { cpu->idr1, cpu->config, cpu->idr0, TRACE_ID, ARCH_V7, profile };
	const ocsd_etmv4_cfg etm4 = {
		.reg_configr = cpu->config,
		.reg_idr0 = cpu->idr0,
		.reg_idr1 = versioned_idr1(cpu),
		.reg_idr2 = cpu->idr2,
		.reg_idr8 = cpu->idr8,
		.reg_traceidr = TRACE_ID,
		.arch_ver = cpu->profile == HWT_PROFILE_M ? ARCH_V8 : ARCH_AA64,
		.core_prof = profile,
	};

	if (hwt_etm_is_ptm(cpu))
		return hwt_libopencsd.dt_create_decoder(tree, OCSD_BUILTIN_DCD_PTM, flags, &ptm,
							id);
	if (cpu->kind == HWT_ETM_V3)
		return hwt_libopencsd.dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETMV3, flags, &etm3,
							id);
	return hwt_libopencsd.dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETMV4I, flags, &etm4, id);
}

static ocsd_err_t attach_callbacks(dcd_tree_handle_t tree, const struct hwt_etm_cpu *cpu,
				   const struct hwt_opencsd_callbacks *callbacks)
{
	int flags = callbacks->element ? OCSD_CREATE_FLG_FULL_DECODER : OCSD_CREATE_FLG_PACKET_PROC;
	unsigned char id;
	ocsd_err_t status = add_decoder(tree, cpu, flags, &id);

	if (status == OCSD_OK && callbacks->packet)
		status = hwt_libopencsd.dt_attach_packet_callback(tree, id, OCSD_C_API_CB_PKT_MON,
								  (void *)callbacks->packet,
								  callbacks->context);
	if (status != OCSD_OK || !callbacks->element)
		return status;
	status = hwt_libopencsd.dt_set_gen_elem_outfn(tree, callbacks->element, callbacks->context);
	if (status != OCSD_OK)
		return status;
	return hwt_libopencsd.dt_add_callback_mem_acc(tree, 0, UINT64_MAX, OCSD_MEM_SPACE_ANY,
						      callbacks->read_code, callbacks->context);
}

enum hwt_status hwt_opencsd_create(const struct hwt_etm_cpu *cpu,
				   const struct hwt_opencsd_callbacks *callbacks,
				   dcd_tree_handle_t *tree, struct hwt_error *err)
{
	char reason[256];

	*tree = NULL;
	HWT_TRY(hwt_libopencsd_load(err));
	pthread_mutex_lock(&trees_lock);
	*tree = hwt_libopencsd.create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0);
	ocsd_err_t status = *tree ? attach_callbacks(*tree, cpu, callbacks) : OCSD_ERR_MEM;
	pthread_mutex_unlock(&trees_lock);

	if (status == OCSD_OK)
		return HWT_OK;
	hwt_opencsd_destroy(tree);
	hwt_libopencsd.err_str(status, reason, sizeof(reason));
	return hwt_fail(err, HWT_ERR_UNSUPPORTED,
			"OpenCSD %s cannot decode trace with the registers of CPU %d: %s",
			hwt_libopencsd.get_version_str(), cpu->cpu, reason);
}

void hwt_opencsd_destroy(dcd_tree_handle_t *tree)
{
	pthread_mutex_lock(&trees_lock);
	if (*tree)
		hwt_libopencsd.destroy_dcd_tree(*tree);
	*tree = NULL;
	pthread_mutex_unlock(&trees_lock);
}

bool hwt_opencsd_feed(dcd_tree_handle_t tree, uint64_t index, struct hwt_cursor *bytes, size_t most)
{
	uint32_t size = (uint32_t)hwt_min(most, hwt_cursor_left(bytes)), used = 0;
	ocsd_datapath_resp_t response = hwt_libopencsd.dt_process_data(
		tree, OCSD_OP_DATA, (ocsd_trc_index_t)index, size, bytes->at, &used);

	hwt_cursor_skip(bytes, hwt_min(hwt_max(used, 1), size));
	return OCSD_DATA_RESP_IS_CONT(response);
}

void hwt_opencsd_send_op(dcd_tree_handle_t tree, ocsd_datapath_op_t operation)
{
	hwt_libopencsd.dt_process_data(tree, operation, 0, 0, NULL, NULL);
}

uint32_t hwt_opencsd_read_code(struct hwt_graph *graph, uint64_t address, uint32_t wanted,
			       uint8_t *buffer)
{
	struct hwt_cursor code = hwt_graph_code(graph, address), last = code;
	uint32_t size = (uint32_t)hwt_min(wanted, hwt_cursor_left(&code));
	struct hwt_insn insn;

	hwt_cursor_read(&code, buffer, size);

	/* The library wants four bytes even of a narrow instruction that ends the code. */
	if (size != 2 || wanted < 4 || !hwt_insn_next(&last, graph->mode, &insn))
		return size;
	memset(buffer + 2, 0, 2);
	return 4;
}

unsigned hwt_opencsd_flags(const ocsd_generic_trace_elem *range)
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
