#include "metadata/metadata.h"

#define MOST_WORDS_PER_UNIT 12 /* in AUXTRACE_INFO, those of an ETE */

const char *hwt_protocol_name(enum hwt_protocol protocol)
{
	if (protocol == HWT_PROTOCOL_NONE)
		return "none";
	return protocol == HWT_PROTOCOL_INTEL_PT ? "intel_pt" : "cs_etm";
}

static enum hwt_status parse_trace_info(struct hwt_metadata *metadata, struct hwt_cursor body,
					struct hwt_error *err)
{
	uint32_t type = (uint32_t)hwt_cursor_u64(&body);

	if (metadata->protocol != HWT_PROTOCOL_NONE)
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"the recording has two AUXTRACE_INFO records");
	if (type != HWT_PROTOCOL_INTEL_PT && type != HWT_PROTOCOL_CS_ETM)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"the recording's AUX data (type %u) is neither Intel PT nor "
				"CoreSight trace",
				type);
	metadata->protocol = type;
	if (type == HWT_PROTOCOL_INTEL_PT)
		return hwt_pt_metadata_parse(&metadata->pt, body, err);
	return hwt_etm_metadata_parse(&metadata->etm, body, err);
}

enum hwt_status hwt_metadata_add_record(struct hwt_metadata *metadata,
					const struct hwt_record *record, struct hwt_error *err)
{
	switch (record->type) {
	case HWT_RECORD_AUXTRACE_INFO:
		return parse_trace_info(metadata, record->data, err);
	case HWT_RECORD_ID_INDEX:
		return hwt_id_index_parse(&metadata->id_index, record->data, err);
	case HWT_RECORD_HW_ID:
		if (metadata->protocol == HWT_PROTOCOL_INTEL_PT)
			return HWT_OK; /* there it numbers PEBS counters */
		return hwt_trace_ids_add(&metadata->trace_ids, record->sample.cpu, record->hw_id,
					 err);
	case HWT_RECORD_TIME_CONV:
		hwt_time_conv_parse(&metadata->conv, record->data);
		return HWT_OK;
	default:
		return HWT_OK;
	}
}

static void set_etm_timebase(struct hwt_metadata *metadata)
{
	struct hwt_timebase *timebase = &metadata->timebase;

	timebase->conv = metadata->conv;
	hwt_vec_each(cpu, &metadata->etm.cpus) {
		if (!hwt_etm_has_timestamps(cpu))
			continue;
		timebase->trace_has_ticks = true;
		timebase->conv.valid &= cpu->timestamp_source == 1;
	}
}

enum hwt_status hwt_metadata_complete(struct hwt_metadata *metadata,
				      const struct hwt_perf_file *perf, struct hwt_error *err)
{
	bool is_pt = metadata->protocol == HWT_PROTOCOL_INTEL_PT;
	uint32_t pmu_type = is_pt ? metadata->pt.pmu_type : metadata->etm.pmu_type;
	const struct hwt_perf_event *trace = NULL;

	hwt_id_index_sort(&metadata->id_index);
	metadata->timebase.records_have_time = true;
	hwt_vec_each(event, &perf->events) {
		bool is_trace = !trace && event->attr.type == pmu_type;
		bool has_side_band = is_trace || event->attr.mmap || event->attr.comm;

		metadata->has_chosen_clock |= event->attr.use_clockid;
		if (is_trace)
			trace = event;
		if (has_side_band && !(hwt_perf_event_trailer(event) & PERF_SAMPLE_TIME))
			metadata->timebase.records_have_time = false;
	}
	if (metadata->protocol == HWT_PROTOCOL_NONE)
		return HWT_OK;
	if (!trace)
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"the %s metadata names PMU type %u, which none of the recording's "
				"events has",
				hwt_protocol_name(metadata->protocol), pmu_type);

	metadata->trace_event = trace;
	metadata->user_only = trace->attr.exclude_kernel;
	if (is_pt) {
		metadata->pt.config = trace->attr.config;
		metadata->timebase.trace_has_ticks = trace->attr.config & HWT_PT_CONFIG_TSC;
		metadata->timebase.conv = metadata->pt.conv;
	} else {
		set_etm_timebase(metadata);
	}
	metadata->timebase.conv.valid &= metadata->timebase.trace_has_ticks;
	return HWT_OK;
}

static void encode_trace_info(const struct hwt_metadata *metadata, struct hwt_buffer *body)
{
	body->size = 0;
	hwt_buffer_u64(body, metadata->protocol);
	if (metadata->protocol == HWT_PROTOCOL_INTEL_PT)
		hwt_pt_metadata_encode(&metadata->pt, body);
	else
		hwt_etm_metadata_encode(&metadata->etm, body);
}

/*
 * perf refuses an AUXTRACE_INFO with padding. So the room is made of FINISHED_ROUND records, which
 * mean nothing here and are one word each, so that any number of them can be written over.
 */
static enum hwt_status leave_room(size_t units, struct hwt_perf_writer *writer,
				  struct hwt_error *err)
{
	const struct hwt_record filler = { .type = HWT_RECORD_FINISHED_ROUND };

	for (size_t word = 0; word < units * MOST_WORDS_PER_UNIT; word++)
		HWT_TRY(hwt_perf_write_record(writer, 0, &filler, err));
	return HWT_OK;
}

enum hwt_status hwt_metadata_write(struct hwt_metadata *metadata, struct hwt_perf_writer *writer,
				   struct hwt_error *err)
{
	struct hwt_buffer body HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	if (metadata->conv.valid) {
		hwt_time_conv_encode(&metadata->conv, &body);
		HWT_TRY(hwt_perf_write_body(writer, HWT_RECORD_TIME_CONV, &body, err));
	}
	HWT_TRY(hwt_id_index_write(&metadata->id_index, writer, err));
	if (metadata->protocol == HWT_PROTOCOL_NONE)
		return HWT_OK;
	metadata->info_position = hwt_perf_writer_position(writer);
	encode_trace_info(metadata, &body);
	HWT_TRY(hwt_perf_write_body(writer, HWT_RECORD_AUXTRACE_INFO, &body, err));
	return leave_room(metadata->spare_units, writer, err);
}

enum hwt_status hwt_metadata_update(const struct hwt_metadata *metadata,
				    struct hwt_perf_writer *writer, struct hwt_error *err)
{
	struct hwt_buffer body HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_buffer bytes HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	encode_trace_info(metadata, &body);
	HWT_TRY(hwt_buffer_check(&body, err));

	struct hwt_record record = { .type = HWT_RECORD_AUXTRACE_INFO,
				     .data = hwt_cursor_of(&body) };
	if (!hwt_record_encode(&record, 0, &bytes))
		return hwt_fail(err, HWT_ERR_UNSUPPORTED, "there are too many CPUs to describe");
	return hwt_perf_overwrite(writer, metadata->info_position, &bytes, err);
}

enum hwt_status hwt_metadata_save_trace_ids(struct hwt_metadata *metadata,
					    struct hwt_perf_writer *writer, struct hwt_error *err)
{
	if (metadata->protocol != HWT_PROTOCOL_CS_ETM || !metadata->trace_ids.announced.count)
		return HWT_OK;
	hwt_trace_ids_apply(&metadata->trace_ids, &metadata->etm);
	return hwt_metadata_update(metadata, writer, err);
}

void hwt_metadata_fini(struct hwt_metadata *metadata)
{
	hwt_etm_metadata_fini(&metadata->etm);
	hwt_trace_ids_fini(&metadata->trace_ids);
	hwt_id_index_fini(&metadata->id_index);
}

bool hwt_metadata_has_cycles(const struct hwt_metadata *metadata)
{
	hwt_vec_each(cpu, &metadata->etm.cpus) {
		if (cpu->kind != HWT_ETM_V3 && (cpu->config & HWT_TRCCONFIGR_CYCLE_COUNTS))
			return true;
	}
	return metadata->protocol == HWT_PROTOCOL_INTEL_PT &&
	       (metadata->pt.config & HWT_PT_CONFIG_CYC);
}
