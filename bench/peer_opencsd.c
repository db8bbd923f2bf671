/* OpenCSD's full decoder on ETMv4, with the code in memory, which is its fastest source. */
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

static bool add_decoder(dcd_tree_handle_t tree, const struct hwt_etm_cpu *cpu)
{
	const ocsd_etmv4_cfg config = {
		.reg_configr = cpu->config,
		.reg_idr0 = cpu->idr0,
		.reg_idr1 = cpu->idr1,
		.reg_idr2 = cpu->idr2,
		.reg_idr8 = cpu->idr8,
		.reg_traceidr = cpu->trace_id,
		.arch_ver = ARCH_V8,
		.core_prof = cpu->profile == HWT_PROFILE_M ? profile_CortexM : profile_CortexA,
	};
	unsigned char id;

	return ocsd_dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETMV4I, OCSD_CREATE_FLG_FULL_DECODER,
				      &config, &id) == OCSD_OK;
}

/* One that overlaps another is refused, and the counts would then show any harm. */
static void add_code(dcd_tree_handle_t tree, const struct hwt_mapping *mapping)
{
	struct hwt_cursor code = hwt_image_code_range(mapping->image, mapping->offset,
						      mapping->end - mapping->start);

	ocsd_dt_add_buffer_mem_acc(tree, mapping->start, OCSD_MEM_SPACE_ANY, code.at,
				   (uint32_t)hwt_cursor_left(&code) &
					   ~1u); /* it takes no odd size */
}

bool peer_decode(const struct peer_input *input, uint64_t *instructions)
{
	dcd_tree_handle_t tree = ocsd_create_dcd_tree(
		input->is_formatted ? OCSD_TRC_SRC_FRAME_FORMATTED : OCSD_TRC_SRC_SINGLE,
		OCSD_DFRMTR_FRAME_MEM_ALIGN);
	uint32_t used = 0;
	bool done = true;

	hwt_vec_each(cpu, &input->recording->metadata.etm.cpus)
		done &= add_decoder(tree, cpu);
	hwt_vec_each(dated, &input->code->mappings)
		add_code(tree, &dated->mapping);
	done = done && ocsd_dt_set_gen_elem_outfn(tree, count, instructions) == OCSD_OK &&
	       ocsd_dt_process_data(tree, OCSD_OP_DATA, 0, (uint32_t)input->trace.size,
				    input->trace.bytes, &used) == OCSD_RESP_CONT &&
	       ocsd_dt_process_data(tree, OCSD_OP_EOT, 0, 0, NULL, NULL) == OCSD_RESP_CONT;
	ocsd_destroy_dcd_tree(tree);
	return done && used == input->trace.size;
}
