#include "base/clock.h"
#include "format/dump.h"
#include "format/info.h"
#include "perfdata/walk.h"

struct listing {
	const struct hwt_perf_file *perf;
	struct hwt_output *out;
};

static void put_mmap(const struct hwt_record *record, struct hwt_buffer *out)
{
	const struct hwt_mmap_record *map = &record->mmap;

	hwt_buffer_printf(out, " %#" PRIx64 "-%#" PRIx64 " offset %#" PRIx64 " ", map->start,
			  map->start + map->size, map->file_offset);
	if (map->build_id.size)
		hwt_buffer_printf(out, "<%s> ", hwt_build_id_hex(&map->build_id).text);
	hwt_buffer_name(out, map->path);
}

static void put_aux(const struct hwt_aux_record *aux, struct hwt_buffer *out)
{
	hwt_buffer_printf(out, " offset %#" PRIx64 " size %#" PRIx64 " flags %#" PRIx64 "%s%s%s",
			  aux->offset, aux->size, aux->flags,
			  aux->flags & PERF_AUX_FLAG_TRUNCATED ? " truncated" : "",
			  aux->flags & PERF_AUX_FLAG_PARTIAL ? " partial" : "",
			  aux->flags & HWT_AUX_FLAG_RAW ? " raw" : "");
}

static void put_ours(const struct hwt_record *record, struct hwt_buffer *out)
{
	if (*record->text)
		hwt_buffer_u8(out, ' ');
	hwt_buffer_name(out, record->text);
	if (record->value)
		hwt_buffer_printf(out, " %#" PRIx64, record->value);
	if (hwt_cursor_left(&record->data))
		hwt_buffer_printf(out, ", %zu bytes", hwt_cursor_left(&record->data));
}

static void put_fields(const struct hwt_record *record, struct hwt_buffer *out)
{
	const struct hwt_auxtrace_record *trace = &record->auxtrace;

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_KSYMBOL:
		put_mmap(record, out);
		break;
	case PERF_RECORD_COMM:
		hwt_buffer_text(out, record->misc & PERF_RECORD_MISC_COMM_EXEC ? " exec " : " ");
		hwt_buffer_name(out, record->comm);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		hwt_buffer_printf(out, " parent %d/%d", record->parent.pid, record->parent.tid);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		hwt_buffer_text(out, record->misc & PERF_RECORD_MISC_SWITCH_OUT ? " out" : " in");
		break;
	case PERF_RECORD_AUX:
		put_aux(&record->aux, out);
		break;
	case PERF_RECORD_LOST:
		hwt_buffer_printf(out, " %" PRIu64 " records", record->lost);
		break;
	case HWT_RECORD_TEXT_POKE:
		hwt_buffer_printf(out, " %#" PRIx64 ", %zu bytes for %zu", record->poke.address,
				  hwt_cursor_left(&record->poke.after),
				  hwt_cursor_left(&record->poke.before));
		break;
	case HWT_RECORD_HW_ID:
		hwt_buffer_printf(out, " %#" PRIx64, record->hw_id);
		break;
	case HWT_RECORD_AUXTRACE:
		hwt_buffer_printf(out,
				  " size %#" PRIx64 " offset %#" PRIx64 " reference %#" PRIx64
				  " idx %d tid %d cpu %d",
				  trace->size, trace->offset, trace->reference, trace->idx,
				  record->tid, trace->cpu);
		break;
	case PERF_RECORD_SAMPLE:
		hwt_buffer_printf(out, " id %" PRIu64 " ip %#" PRIx64 " period %" PRIu64,
				  record->sample.id, record->body.ip, record->body.period);
		if (hwt_cursor_left(&record->body.aux))
			hwt_buffer_printf(out, " with %zu bytes of trace",
					  hwt_cursor_left(&record->body.aux));
		break;
	default:
		if (hwt_record_is_ours(record->type))
			put_ours(record, out);
	}
}

static void put_sample_id(const struct hwt_sample_id *sample, struct hwt_buffer *out)
{
	if (sample->time)
		hwt_buffer_printf(out, ", at " HWT_SECONDS, HWT_SECONDS_OF(sample->time));
	if (sample->cpu != HWT_NONE)
		hwt_buffer_printf(out, ", on cpu %d", sample->cpu);
	if (sample->tid != HWT_NONE && sample->id)
		hwt_buffer_printf(out, ", by %d/%d", sample->pid, sample->tid);
}

/* The records that hold tables are followed by them. */
static enum hwt_status put_table(const struct listing *listing, const struct hwt_record *record,
				 struct hwt_error *err)
{
	struct hwt_metadata metadata HWT_CLEANUP(hwt_metadata_fini) = { 0 };

	if (record->type != HWT_RECORD_AUXTRACE_INFO && record->type != HWT_RECORD_ID_INDEX)
		return HWT_OK;
	HWT_TRY(hwt_metadata_add_record(&metadata, record, err));
	HWT_TRY(hwt_metadata_complete(&metadata, listing->perf, err));
	hwt_print_trace_settings(&metadata, &listing->out->pending);
	hwt_id_index_sort(&metadata.id_index);
	hwt_print_id_index(&metadata.id_index, &listing->out->pending);
	return HWT_OK;
}

static enum hwt_status put_record(void *context, const struct hwt_record *record,
				  struct hwt_error *err)
{
	struct listing *listing = context;
	struct hwt_buffer *out = &listing->out->pending;
	const char *name = hwt_record_name(record->type);

	hwt_buffer_printf(out, "%#" PRIx64 " [%#x]: ", record->file_offset, record->size);
	if (name)
		hwt_buffer_printf(out, "%s%s",
				  hwt_record_is_ours(record->type) ? "" : "PERF_RECORD_", name);
	else
		hwt_buffer_printf(out, "record of type %u", record->type);
	if (record->pid != HWT_NONE)
		hwt_buffer_printf(out, " %d/%d", record->pid, record->tid);
	put_fields(record, out);
	put_sample_id(&record->sample, out);
	hwt_buffer_u8(out, '\n');
	HWT_TRY(put_table(listing, record, err));
	return hwt_output_spill(listing->out, err);
}

enum hwt_status hwt_dump_records(const struct hwt_perf_file *perf, struct hwt_output *out,
				 struct hwt_error *err)
{
	return hwt_perf_each_record(perf, put_record, &(struct listing){ perf, out }, err);
}
