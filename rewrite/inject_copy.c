#include "rewrite/inject_copy.h"

#include "base/causes.h"

struct hwt_copied_record {
	uint64_t stamp, file_offset;
};

static bool is_wanted(const struct hwt_copier *copier, uint32_t type)
{
	switch (type) {
	case HWT_RECORD_ATTR: /* the new file has a header for these */
	case HWT_RECORD_EVENT_TYPE:
	case HWT_RECORD_BUILD_ID:
	case HWT_RECORD_FEATURE:
	case HWT_RECORD_FINISHED_ROUND: /* and rounds of its own */
		return false;
	case PERF_RECORD_AUX:
	case HWT_RECORD_HW_ID:
	case HWT_RECORD_AUXTRACE_INFO:
	case HWT_RECORD_AUXTRACE:
		return !copier->strip;
	default:
		return hwt_record_name(type); /* perf stops at a type that it does not know */
	}
}

static enum hwt_status list_record(void *context, const struct hwt_record *record,
				   struct hwt_error *err)
{
	struct hwt_copier *copier = context;
	struct hwt_copied_record entry = { record->sample.time, record->file_offset };

	if (!copier->recording->metadata.timebase.records_have_time)
		entry.stamp = record->file_offset;
	else if (record->type >= HWT_RECORD_FIRST_USER && !entry.stamp)
		entry.stamp = copier->latest; /* it has no time, and stays after what preceded it */
	copier->latest = hwt_max(copier->latest, entry.stamp);
	return is_wanted(copier, record->type) ? hwt_vec_add(&copier->order, entry, err) : HWT_OK;
}

static int by_stamp(const void *a, const void *b)
{
	const struct hwt_copied_record *x = a, *y = b;

	return x->stamp != y->stamp ? hwt_compare(x->stamp, y->stamp)
				    : hwt_compare(x->file_offset, y->file_offset);
}

enum hwt_status hwt_copier_start(struct hwt_copier *copier, struct hwt_error *err)
{
	copier->walk = hwt_record_walk_start(&copier->recording->perf);
	HWT_TRY(hwt_perf_each_record(&copier->recording->perf, list_record, copier, err));
	hwt_vec_sort(&copier->order, by_stamp);
	return HWT_OK;
}

static enum hwt_status copy_trace(struct hwt_copier *copier, const struct hwt_record *record,
				  struct hwt_error *err)
{
	copier->scratch.size = 0;
	HWT_TRY(hwt_file_read(&copier->recording->perf.file, record->file_offset + record->size,
			      record->auxtrace.size, &copier->scratch, err));

	const struct hwt_cursor parts[2] = { hwt_cursor_of(&copier->scratch),
					     hwt_cursor_over(NULL, 0) };
	return hwt_perf_write_trace(copier->writer, record->auxtrace, record->tid, parts, err);
}

/* Copies `body` up to where a field that it lacks belongs, and adds that. */
static void splice(struct hwt_buffer *out, struct hwt_cursor *body, const uint8_t *location,
		   struct hwt_cursor field)
{
	if (!hwt_cursor_left(&field))
		return;
	hwt_buffer_put(out, body->at, (size_t)(location - body->at));
	hwt_buffer_put(out, field.at, hwt_cursor_left(&field));
	body->at = location;
}

/*
 * Events can differ in their fields only if all begin each sample, and end all else, with the id.
 */
static enum hwt_status copy_kernel_record(struct hwt_copier *copier,
					  const struct hwt_record *record, struct hwt_error *err)
{
	struct hwt_cursor body = copier->walk.bytes;
	struct hwt_buffer *out = &copier->scratch;

	hwt_cursor_skip(&body, HWT_RECORD_HEADER_SIZE);

	const struct hwt_perf_event *event =
		hwt_perf_event_of(&copier->recording->perf, record->type, body);
	bool lacks_id = !(event->attr.sample_type & PERF_SAMPLE_IDENTIFIER),
	     is_sample = record->type == PERF_RECORD_SAMPLE;
	bool drops_trace = is_sample && copier->strip && hwt_cursor_left(&record->body.aux);
	uint64_t id = hwt_perf_find_event(&copier->recording->perf, record->sample.id) ||
				      !event->ids.count
			      ? record->sample.id
			      : event->ids.items[0];

	struct hwt_placement placement;

	out->size = 0;
	if (lacks_id && is_sample)
		hwt_buffer_u64(out, id);
	if (is_sample && hwt_placement_of(copier->placements, record->file_offset, &placement)) {
		splice(out, &body, record->body.callchain.at, placement.call_chain);
		splice(out, &body, record->body.branches.at, placement.branch_stack);
	}
	if (drops_trace)
		body.end = record->body.aux.at - sizeof(uint64_t);
	hwt_buffer_put(out, body.at, hwt_cursor_left(&body));
	if (drops_trace)
		hwt_buffer_u64(out, 0);
	if (lacks_id && !is_sample && event->attr.sample_id_all)
		hwt_buffer_u64(out, id);
	if (out->size > UINT16_MAX - HWT_RECORD_HEADER_SIZE)
		return hwt_fail_for(err, HWT_ERR_UNSUPPORTED, HWT_CAUSE_SAMPLE_TOO_LARGE,
				    "a sample would outgrow the 64 KiB that a record can have");
	return hwt_perf_write_raw(copier->writer, record->type, record->misc, out, err);
}

enum hwt_status hwt_copier_advance(struct hwt_copier *copier, uint64_t stamp, struct hwt_error *err)
{
	for (;
	     copier->next < copier->order.count && copier->order.items[copier->next].stamp <= stamp;
	     copier->next++) {
		struct hwt_record record;

		copier->walk.offset = copier->order.items[copier->next].file_offset;
		HWT_TRY(hwt_record_walk_next(&copier->walk, &record, err));
		copier->writer->has_trace |= record.type == HWT_RECORD_AUXTRACE_INFO;
		if (record.type == HWT_RECORD_AUXTRACE)
			HWT_TRY(copy_trace(copier, &record, err));
		else if (record.type < HWT_RECORD_FIRST_USER)
			HWT_TRY(copy_kernel_record(copier, &record, err));
		else
			HWT_TRY(hwt_perf_write_verbatim(copier->writer, copier->walk.bytes, err));
	}
	return HWT_OK;
}

void hwt_copier_fini(struct hwt_copier *copier)
{
	hwt_vec_fini(&copier->order);
	hwt_record_walk_fini(&copier->walk);
	hwt_buffer_fini(&copier->scratch);
}
