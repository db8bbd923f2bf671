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
	const ocsd_etmv4_cfg config = {
		.reg_configr = cpu->config,
		.reg_idr0 = cpu->idr0,
		.reg_idr1 = versioned_idr1(cpu),
		.reg_idr2 = cpu->idr2,
		.reg_idr8 = cpu->idr8,
		.reg_traceidr = TRACE_ID,
		.arch_ver = ARCH_AA64,
		.core_prof = profile_CortexA,
	};

	return ocsd_dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETMV4I, flags, &config, id);
}

static ocsd_err_t wire(dcd_tree_handle_t tree, const struct hwt_etm_cpu *cpu,
		       const struct hwt_opencsd_callbacks *callbacks)
{
	int flags = callbacks->element ? OCSD_CREATE_FLG_FULL_DECODER : OCSD_CREATE_FLG_PACKET_PROC;
	unsigned char id;
	ocsd_err_t status = add_decoder(tree, cpu, flags, &id);

	if (status == OCSD_OK)
		status = ocsd_dt_attach_packet_callback(tree, id, OCSD_C_API_CB_PKT_MON,
							(void *)callbacks->packet,
							callbacks->context);
	if (status != OCSD_OK || !callbacks->element)
		return status;
	status = ocsd_dt_set_gen_elem_outfn(tree, callbacks->element, callbacks->context);
	if (status != OCSD_OK)
		return status;
	return ocsd_dt_add_callback_mem_acc(tree, 0, UINT64_MAX, OCSD_MEM_SPACE_ANY,
					    callbacks->read_code, callbacks->context);
}

enum hwt_status hwt_opencsd_create(const struct hwt_etm_cpu *cpu,
				   const struct hwt_opencsd_callbacks *callbacks,
				   dcd_tree_handle_t *tree, struct hwt_error *err)
{
	char reason[256];

	if (cpu->kind == HWT_ETM_V3)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"CPU %d has %s trace; hwtrace decodes ETMv4 and ETE", cpu->cpu,
				hwt_etm_kind_name(cpu));

	pthread_mutex_lock(&trees_lock);
	*tree = ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0);
	ocsd_err_t status = *tree ? wire(*tree, cpu, callbacks) : OCSD_ERR_MEM;
	pthread_mutex_unlock(&trees_lock);

	if (status == OCSD_OK)
		return HWT_OK;
	hwt_opencsd_destroy(tree);
	ocsd_err_str(status, reason, sizeof(reason));
	return hwt_fail(err, HWT_ERR_UNSUPPORTED,
			"OpenCSD %s cannot decode trace with the registers of CPU %d: %s",
			ocsd_get_version_str(), cpu->cpu, reason);
}

void hwt_opencsd_destroy(dcd_tree_handle_t *tree)
{
	pthread_mutex_lock(&trees_lock);
	if (*tree)
		ocsd_destroy_dcd_tree(*tree);
	*tree = NULL;
	pthread_mutex_unlock(&trees_lock);
}

bool hwt_opencsd_feed(dcd_tree_handle_t tree, uint64_t index, struct hwt_cursor *bytes, size_t most)
{
	uint32_t size = (uint32_t)hwt_min(most, hwt_cursor_left(bytes)), used = 0;
	ocsd_datapath_resp_t response = ocsd_dt_process_data(
		tree, OCSD_OP_DATA, (ocsd_trc_index_t)index, size, bytes->at, &used);

	hwt_cursor_skip(bytes, hwt_min(hwt_max(used, 1), size));
	return OCSD_DATA_RESP_IS_CONT(response);
}

void hwt_opencsd_signal(dcd_tree_handle_t tree, ocsd_datapath_op_t operation)
{
	ocsd_dt_process_data(tree, operation, 0, 0, NULL, NULL);
}
