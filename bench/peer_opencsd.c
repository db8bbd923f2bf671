/* OpenCSD's full decoder on ETMv4, with the code in memory, which is its fastest source. */
#include <opencsd/c_api/opencsd_c_api.h>

#include "bench/peer.h"

struct decoding {
	const struct hwt_history *history;
	uint64_t instructions;

	/* In a whole machine, the VMID says which version of the code applies. */
	uint32_t generation;
	struct hwt_mapping last_read;
};

static ocsd_datapath_resp_t count(const void *context, ocsd_trc_index_t index, uint8_t id,
				  const ocsd_generic_trace_elem *element)
{
	struct decoding *d = (struct decoding *)context;

	(void)index;
	(void)id;
	if (element->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE)
		d->instructions += element->num_instr_range;
	if (element->elem_type == OCSD_GEN_TRC_ELEM_PE_CONTEXT && element->context.vmid_valid) {
		d->generation = element->context.vmid;
		d->last_read.end = 0;
	}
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

static uint32_t read_guest(const void *context, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
			   uint32_t size, uint8_t *bytes)
{
	struct decoding *d = (struct decoding *)context;
	struct hwt_mapping *mapping = &d->last_read;

	(void)space;
	if ((address < mapping->start || address >= mapping->end) &&
	    !hwt_view_find(hwt_history_guest_memory_map(d->history, d->generation).own, address,
			   mapping))
		return 0;

	struct hwt_cursor code = hwt_image_code_range(
		mapping->image, mapping->offset + address - mapping->start, size);
	size = (uint32_t)hwt_min(size, hwt_cursor_left(&code));
	hwt_cursor_read(&code, bytes, size);
	return size;
}

bool peer_decode(const struct peer_input *input, uint64_t *instructions)
{
	dcd_tree_handle_t tree = ocsd_create_dcd_tree(
		input->is_formatted ? OCSD_TRC_SRC_FRAME_FORMATTED : OCSD_TRC_SRC_SINGLE,
		OCSD_DFRMTR_FRAME_MEM_ALIGN);
	struct decoding d = { .history = &input->recording->history };
	uint32_t used = 0;
	bool done = true;

	hwt_vec_each(cpu, &input->recording->metadata.etm.cpus) {
		if (input->is_formatted || cpu->cpu == input->cpu)
			done &= add_decoder(tree, cpu);
	}
	hwt_vec_each(dated, &input->code->mappings)
		add_code(tree, &dated->mapping);
	if (!input->code->mappings.count)
		done &= ocsd_dt_add_callback_mem_acc(tree, 0, UINT64_MAX, OCSD_MEM_SPACE_ANY,
						     read_guest, &d) == OCSD_OK;
	done = done && ocsd_dt_set_gen_elem_outfn(tree, count, &d) == OCSD_OK &&
	       ocsd_dt_process_data(tree, OCSD_OP_DATA, 0, (uint32_t)input->trace.size,
				    input->trace.bytes, &used) == OCSD_RESP_CONT &&
	       ocsd_dt_process_data(tree, OCSD_OP_EOT, 0, 0, NULL, NULL) == OCSD_RESP_CONT;
	ocsd_destroy_dcd_tree(tree);
	*instructions += d.instructions;
	return done && used == input->trace.size;
}
