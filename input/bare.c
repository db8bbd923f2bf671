/*
 * Reads a bare buffer: trace with no metadata, as a debug probe, a crash kernel or another tool
 * leaves it.
 */
#include "aux/assemble.h"
#include "aux/port.h"
#include "base/causes.h"
#include "base/text.h"
#include "decoders/intel-pt/packet.h"
#include "input/sources.h"
#include "input/units.h"

static enum hwt_status take_register(struct hwt_unit *unit, const char *setting,
				     struct hwt_error *err)
{
	struct hwt_cursor text = hwt_text_of(setting),
			  name = hwt_text_trim(hwt_text_until(&text, '='));
	uint64_t value;

	if (!hwt_text_is_number(hwt_text_trim(text), 0, &value))
		return hwt_fail_for(
			err, HWT_ERR_USAGE, HWT_CAUSE_REGISTER_SYNTAX,
			"a register is set with NAME=VALUE, such as TRCCONFIGR=0x1041, not '%s'",
			setting);
	if (!hwt_unit_set(unit, name, value))
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_NO_SUCH_REGISTER,
				    "there is no register '%.*s'; there are TRCCONFIGR, "
				    "TRCTRACEIDR, TRCIDR0, 1, 2 and 8, and TRCDEVARCH, or for "
				    "ETMv3 and PTM, ETMCR, ETMTRACEIDR, ETMIDR and ETMCCER",
				    HWT_TEXT_ARGUMENTS(name));
	return HWT_OK;
}

static enum hwt_status describe_unit(struct hwt_recording *recording, const struct hwt_input *input,
				     struct hwt_error *err)
{
	struct hwt_buffer assumed HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_unit unit = { .etm = { .cpu = HWT_NONE,
					  .kind = HWT_ETM_V4,
					  .timestamp_source = HWT_NONE,
					  .buffer = "" } };

	hwt_vec_each(setting, &input->registers)
		HWT_TRY(take_register(&unit, *setting, err));
	hwt_unit_assume_missing(&unit, &assumed);
	if (assumed.size)
		hwt_note_for(&recording->notes, HWT_NOTE_NOTICE, HWT_CAUSE_REGISTERS_ASSUMED,
			     "assuming %s", hwt_buffer_string(&assumed));
	unit.etm.has_any_id = !hwt_unit_has_trace_id(&unit);
	unit.etm.profile = hwt_arm_profile_of(input->cpu_model ? input->cpu_model : "");
	recording->metadata.timebase.trace_has_ticks = hwt_etm_has_timestamps(&unit.etm);
	return hwt_vec_add(&recording->metadata.etm.cpus, unit.etm, err);
}

/*
 * Nothing says where the kernel was, so it is mapped everywhere; the processes' own
 * mappings come first.
 */
static enum hwt_status map_kernel(struct hwt_recording *recording, struct hwt_error *err)
{
	const struct hwt_etm_cpu *unit = recording->metadata.etm.cpus.items;
	struct hwt_record record = {
		.type = PERF_RECORD_MMAP,
		.pid = HWT_NONE,
		.mmap = { .size = unit && unit->kind == HWT_ETM_V3 ? UINT32_MAX : UINT64_MAX,
			  .path = HWT_KERNEL_NAME },
	};

	return hwt_history_add_record(&recording->history, &record, err);
}

static enum hwt_status keep_frames(struct hwt_file *file, struct hwt_reader *in,
				   struct hwt_error *err)
{
	struct hwt_output spool HWT_CLEANUP(hwt_spool_fini) = { 0 };

	HWT_TRY(hwt_spool_start(&spool, err));
	HWT_TRY(hwt_port_copy_frames(in, HWT_PORT_PLAIN, &spool, err));
	return hwt_spool_finish(&spool, file, in->name, err);
}

/* A CPU that counts cycles sends a CYC with nearly every other packet, so the start tells. */
static enum hwt_status detect_cycles(struct hwt_recording *recording, struct hwt_error *err)
{
	const struct hwt_file *file = &recording->perf.file;
	struct hwt_buffer start HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_pt_parser parser = { 0 };

	HWT_TRY(hwt_file_read(file, 0, hwt_min(file->size, HWT_KIB(128)), &start, err));

	struct hwt_cursor packets = hwt_cursor_of(&start);
	hwt_cursor_skip(&packets, hwt_pt_find_psb(packets));
	for (unsigned left = 1024; left && hwt_cursor_left(&packets); left--) {
		if (hwt_pt_read_packet(&parser, &packets).kind == HWT_PT_CYC)
			recording->metadata.pt.config |= HWT_PT_CONFIG_CYC;
	}
	return HWT_OK;
}

enum hwt_status hwt_bare_read(struct hwt_recording *recording, const struct hwt_input *input,
			      struct hwt_reader *in, struct hwt_error *err)
{
	struct hwt_file *file = &recording->perf.file;

	recording->metadata.protocol = input->raw;
	recording->history.given_serves_guests = true;
	if (input->raw == HWT_PROTOCOL_CS_ETM)
		HWT_TRY(describe_unit(recording, input, err));
	if (input->formatted || in->is_stream)
		HWT_TRY((input->formatted ? keep_frames : hwt_spool_stream)(file, in, err));
	if (input->raw == HWT_PROTOCOL_INTEL_PT)
		HWT_TRY(detect_cycles(recording, err));
	if (hwt_input_has_kernel(input))
		HWT_TRY(map_kernel(recording, err));
	return hwt_fragments_add_bare(&recording->fragments, (struct hwt_section){ 0, file->size },
				      "", input->formatted, err);
}
