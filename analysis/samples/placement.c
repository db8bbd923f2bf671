#include "analysis/samples/placement.h"

#include "analysis/samples/sample.h"
#include "base/causes.h"
#include "base/numbers.h"
#include "perfdata/walk.h"

uint64_t hwt_placement_fields(const struct hwt_itrace *itrace,
			      const struct hwt_recording *recording,
			      const struct hwt_perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	uint64_t asked = (itrace->added_stack_depth ? PERF_SAMPLE_CALLCHAIN : 0) |
			 (itrace->added_branch_count ? PERF_SAMPLE_BRANCH_STACK : 0);
	bool is_dummy = attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY;

	return is_dummy || event == recording->metadata.trace_event ? 0
								    : asked & ~attr->sample_type;
}

static enum hwt_status list_sample(struct hwt_placements *placements, const struct hwt_flow *flow,
				   const struct hwt_itrace *itrace,
				   const struct hwt_sideband_event *event,
				   const struct hwt_record *record, struct hwt_error *err)
{
	const struct hwt_history *history = &flow->recording->history;
	struct hwt_stream stream = { .cpu = event->cpu };
	struct hwt_origin origin = { &stream, hwt_history_task(history, event->tid, event->stamp),
				     .time = event->time };
	struct hwt_memory_map memory_map =
		hwt_history_memory_map(history, &origin.task, event->cpu, event->stamp);
	struct hwt_matched_sample sample = {
		.file_offset = event->file_offset,
		.thread_key = hwt_thread_key(&origin),
		.time = event->time,
		.ip = hwt_location_in(history, hwt_sampled_memory_map(history, record, memory_map),
				      record->body.ip),
		.wanted = hwt_placement_fields(itrace, flow->recording, record->body.event),
		.cpu = event->cpu,
		.is_selected = hwt_selection_admits(&flow->options.selection, &origin),
	};

	return sample.wanted ? hwt_vec_add(&placements->matches.samples, sample, err) : HWT_OK;
}

static enum hwt_status list_samples(struct hwt_placements *placements, const struct hwt_flow *flow,
				    const struct hwt_itrace *itrace, struct hwt_error *err)
{
	struct hwt_record_walk walk HWT_CLEANUP(hwt_record_walk_fini) =
		hwt_record_walk_start(&flow->recording->perf);
	struct hwt_record record;

	hwt_vec_each(event, &flow->recording->sideband_events) {
		if (event->kind != HWT_SIDEBAND_SAMPLE)
			continue;
		walk.offset = event->file_offset;
		HWT_TRY(hwt_record_walk_next(&walk, &record, err));
		if (record.type == PERF_RECORD_SAMPLE)
			HWT_TRY(list_sample(placements, flow, itrace, event, &record, err));
	}
	return HWT_OK;
}

static int by_offset(const void *a, const void *b)
{
	const struct hwt_matched_sample *x = a, *y = b;

	return hwt_compare(x->file_offset, y->file_offset);
}

static void count_placed(struct hwt_placements *placements, struct hwt_notes *notes)
{
	size_t selected = 0, missed = 0;

	hwt_vec_each(sample, &placements->matches.samples) {
		selected += sample->is_selected;
		placements->placed += sample->is_placed;
		missed += sample->is_selected && !sample->is_placed;
	}
	if (missed)
		hwt_note(
			notes, HWT_NOTE_NOTICE,
			"%s of %s sample%s could not be placed in the trace, and lack%s a stack or "
			"last branches: the trace was off or lost, or shows no one interrupt at "
			"that address and time",
			hwt_group_digits(missed).text, hwt_group_digits(selected).text,
			hwt_plural(selected), missed == 1 ? "s" : "");
	if (!placements->matches.samples.count)
		hwt_note_for(notes, HWT_NOTE_NOTICE, HWT_CAUSE_NOTHING_TO_ADD,
			     "the letters G and L add nothing: the samples were recorded with "
			     "their own");
}

enum hwt_status hwt_placements_find(struct hwt_placements *placements, struct hwt_flow *flow,
				    const struct hwt_itrace *itrace, struct hwt_error *err)
{
	if (!hwt_itrace_adds_to_samples(itrace))
		return HWT_OK;
	HWT_TRY(list_samples(placements, flow, itrace, err));
	HWT_TRY(hwt_match_samples(&placements->matches, flow, itrace, err));
	hwt_vec_sort(&placements->matches.samples, by_offset);
	count_placed(placements, &flow->recording->notes);
	return HWT_OK;
}

void hwt_placements_fini(struct hwt_placements *placements)
{
	hwt_vec_fini(&placements->matches.samples);
	hwt_buffer_fini(&placements->matches.fields);
}

bool hwt_placement_of(const struct hwt_placements *placements, uint64_t file_offset,
		      struct hwt_placement *placement)
{
	size_t rank = hwt_vec_rank(&placements->matches.samples, file_offset, file_offset);
	const struct hwt_matched_sample *sample =
		rank ? &placements->matches.samples.items[rank - 1] : NULL;
	struct hwt_cursor fields = hwt_cursor_of(&placements->matches.fields);

	if (!sample || sample->file_offset != file_offset)
		return false;
	hwt_cursor_skip(&fields, sample->start);
	placement->call_chain = hwt_cursor_split(&fields, sample->call_chain_size);
	placement->branch_stack = hwt_cursor_split(&fields, sample->branch_stack_size);
	placement->is_placed = sample->is_placed;
	return true;
}
