/* OpenCSD's full decoder on formatted ETMv4, with the code in memory, which is its fastest source.
 */
#include <opencsd/c_api/opencsd_c_api.h>

#include "bench/peer.h"

static ocsd_datapath_resp_t count(const void *instructions, ocsd_trc_index_t index, uint8_t id,
				  const ocsd_generic_trace_elem *element)
{
	(void)index;
	(void)id;
	if (element->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE)
		*(uint64_t *)instructions += element->num_instr_range;
	return OCSD_RESP_CONT;
}

bool peer_decode(const struct peer_input *input, uint64_t *instructions)
{
	const struct hwt_etm_cpu *cpu = input->recording->metadata.etm.cpus.items;
	struct hwt_cursor code = hwt_image_code(input->code.image, input->code.offset);
	uint32_t code_size = (uint32_t)hwt_min(hwt_cursor_left(&code),
					       input->code.end - input->code.start),
		 used = 0;
	const ocsd_etmv4_cfg config = {
		.reg_configr = cpu->config,
		.reg_idr0 = cpu->idr0,
		.reg_idr1 = cpu->idr1,
		.reg_idr2 = cpu->idr2,
		.reg_traceidr = cpu->trace_id,
		.arch_ver = ARCH_V8,
		.core_prof = profile_CortexA,
	};
	dcd_tree_handle_t tree =
		ocsd_create_dcd_tree(OCSD_TRC_SRC_FRAME_FORMATTED, OCSD_DFRMTR_FRAME_MEM_ALIGN);
	unsigned char id;

	bool done = ocsd_dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETMV4I,
					   OCSD_CREATE_FLG_FULL_DECODER, &config, &id) == OCSD_OK &&
		    ocsd_dt_set_gen_elem_outfn(tree, count, instructions) == OCSD_OK &&
		    ocsd_dt_add_buffer_mem_acc(tree, input->code.start, OCSD_MEM_SPACE_ANY, code.at,
					       code_size) == OCSD_OK &&
		    ocsd_dt_process_data(tree, OCSD_OP_DATA, 0, (uint32_t)input->trace.size,
					 input->trace.bytes, &used) == OCSD_RESP_CONT &&
		    ocsd_dt_process_data(tree, OCSD_OP_EOT, 0, 0, NULL, NULL) == OCSD_RESP_CONT;

	ocsd_destroy_dcd_tree(tree);
	return done && used == input->trace.size;
}
