#include "rewrite/inject.h"

#include "analysis/samples/synth.h"
#include "format/gaps.h"
#include "format/perf_names.h"
#include "rewrite/inject_copy.h"

/* Far from the kernel's ids, and from those that perf gives its own synthesized events. */
#define FIRST_ID UINT64_C(0x68777400000000)
#define PERF_TYPE_SYNTHESIZED 0x80000000u
#define SAMPLES_PER_ROUND 4096
#define ERROR_MESSAGE_SIZE 64

/* The events that may be added. Those of hardware events follow, in the order of their kinds. */
enum {
	BRANCHES,
	INSTRUCTIONS,
	CYCLES,
	FIRST_HW_EVENT,
	KINDS = FIRST_HW_EVENT + HWT_HW_EVENT_PWRX + 1
};

struct injector {
	const struct hwt_recording *recording;
	struct hwt_injection *injection;
	HWT_VEC(struct hwt_perf_event) events; /* the recording's, which lend their ids, and ours */
	size_t event_of[KINDS];
	uint64_t ids[KINDS];
	struct hwt_perf_writer writer;
	struct hwt_placements placements;
	struct hwt_copier copier;
	struct hwt_buffer body;
	uint64_t stamp;
};

static void injector_fini(struct injector *in)
{
	hwt_copier_fini(&in->copier);
	hwt_placements_fini(&in->placements);
	hwt_perf_writer_fini(&in->writer);
	hwt_vec_fini(&in->events);
	hwt_buffer_fini(&in->body);
}

/* ---- Events ---- */

static enum hwt_status add_event(struct injector *in, size_t kind, const char *name, uint32_t type,
				 uint64_t config, uint64_t fields, struct hwt_error *err)
{
	const struct hwt_metadata *metadata = &in->recording->metadata;
	struct hwt_perf_event event = {
		.name = name,
		.ids = { &in->ids[kind], 1, 1 },
		.attr = { .type = type,
			  .config = config,
			  .sample_period = 1,
			  .sample_type =
				  fields | PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
				  PERF_SAMPLE_TID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
				  (metadata->timebase.records_have_time ? PERF_SAMPLE_TIME : 0),
			  .sample_id_all = metadata->trace_event->attr.sample_id_all,
			  .read_format = metadata->trace_event->attr.read_format,
			  .exclude_kernel = metadata->user_only,
			  .exclude_hv = metadata->user_only,
			  .branch_sample_type =
				  fields & PERF_SAMPLE_BRANCH_STACK ? PERF_SAMPLE_BRANCH_ANY : 0 },
	};

	in->ids[kind] = FIRST_ID + in->events.count;
	in->event_of[kind] = in->events.count;
	return hwt_vec_add(&in->events, event, err);
}

static enum hwt_status add_events(struct injector *in, struct hwt_error *err)
{
	static const uint8_t perf_numbers[] = {
		[HWT_HW_EVENT_PTWRITE] = 0, [HWT_HW_EVENT_MWAIT] = 1, [HWT_HW_EVENT_PWRE] = 2,
		[HWT_HW_EVENT_EXSTOP] = 3,  [HWT_HW_EVENT_PWRX] = 4,  [HWT_HW_EVENT_CBR] = 5,
		[HWT_HW_EVENT_PSB] = 6
	};
	const struct hwt_itrace *itrace = &in->injection->itrace;
	bool user_only = in->recording->metadata.user_only;
	uint64_t history = (itrace->stack_depth ? PERF_SAMPLE_CALLCHAIN : 0) |
			   (itrace->branch_count ? PERF_SAMPLE_BRANCH_STACK : 0);

	hwt_vec_each(event, &in->recording->perf.events) {
		struct hwt_perf_event copy = *event;
		uint64_t added = hwt_placement_fields(itrace, in->recording, event);

		copy.attr.sample_type |= PERF_SAMPLE_IDENTIFIER | added;
		if (added & PERF_SAMPLE_BRANCH_STACK)
			copy.attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
		/* perf script wants each field of every event but a dummy. */
		if (in->injection->strip && event == in->recording->metadata.trace_event) {
			copy.attr.type = PERF_TYPE_SOFTWARE;
			copy.attr.config = PERF_COUNT_SW_DUMMY;
			copy.name = "dummy";
		}
		HWT_TRY(hwt_vec_add(&in->events, copy, err));
	}
	if (itrace->kinds)
		HWT_TRY(add_event(in, BRANCHES, user_only ? "branches:u" : "branches",
				  PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
				  PERF_SAMPLE_ADDR, err));
	if (itrace->samples_cycles)
		HWT_TRY(add_event(in, CYCLES, user_only ? "cycles:u" : "cycles", PERF_TYPE_HARDWARE,
				  PERF_COUNT_HW_CPU_CYCLES, history, err));
	if (itrace->samples_instructions)
		HWT_TRY(add_event(in, INSTRUCTIONS, user_only ? "instructions:u" : "instructions",
				  PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, history, err));
	for (enum hwt_hw_event_kind kind = 0; kind <= HWT_HW_EVENT_PWRX; kind++) {
		size_t slot = FIRST_HW_EVENT + kind;

		if (!(itrace->hw_events & 1u << kind))
			continue;
		if (kind == HWT_HW_EVENT_TX_COMMIT || kind == HWT_HW_EVENT_TX_ABORT)
			in->event_of[slot] = in->event_of[slot - 1];
		else if (kind == HWT_HW_EVENT_TX_BEGIN)
			HWT_TRY(add_event(in, slot, hwt_hw_event_name(kind), PERF_TYPE_HARDWARE,
					  PERF_COUNT_HW_INSTRUCTIONS, history, err));
		else
			HWT_TRY(add_event(in, slot, hwt_hw_event_name(kind), PERF_TYPE_SYNTHESIZED,
					  perf_numbers[kind], PERF_SAMPLE_RAW, err));
	}
	return HWT_OK;
}

/* ---- Samples ---- */

/* Where the trace's own time is not perf's, a sample takes that of its AUX record. */
static enum hwt_status catch_up(struct injector *in, const struct hwt_origin *origin,
				struct hwt_error *err)
{
	if (origin->stamp != UINT64_MAX)
		in->stamp = hwt_max(in->stamp, origin->stamp);
	in->body.size = 0;
	return hwt_copier_advance(&in->copier, hwt_max(in->stamp, origin->stamp), err);
}

static enum hwt_status begin_sample(struct injector *in, size_t kind,
				    const struct hwt_origin *origin, uint64_t ip, uint64_t addr,
				    uint64_t period, struct hwt_error *err)
{
	const struct hwt_perf_event *event = &in->events.items[in->event_of[kind]];
	struct hwt_buffer *out = &in->body;

	HWT_TRY(catch_up(in, origin, err));
	hwt_buffer_u64(out, event->ids.items[0]);
	hwt_buffer_u64(out, ip);
	hwt_buffer_u32(out, origin->task.pid);
	hwt_buffer_u32(out, origin->task.tid);
	if (event->attr.sample_type & PERF_SAMPLE_TIME)
		hwt_buffer_u64(out, in->stamp);
	if (event->attr.sample_type & PERF_SAMPLE_ADDR)
		hwt_buffer_u64(out, addr);
	hwt_buffer_u64(out, (uint32_t)origin->stream->cpu);
	hwt_buffer_u64(out, period);
	return HWT_OK;
}

/* perf sorts records by time, and holds them back until a round has ended. */
static enum hwt_status end_sample(struct injector *in, const struct hwt_location *location,
				  struct hwt_error *err)
{
	HWT_TRY(hwt_perf_write_raw(&in->writer, PERF_RECORD_SAMPLE, hwt_location_cpu_mode(location),
				   &in->body, err));
	in->body.size = 0;
	if (++in->injection->samples % SAMPLES_PER_ROUND)
		return HWT_OK;
	return hwt_perf_write_raw(&in->writer, HWT_RECORD_FINISHED_ROUND, 0, &in->body, err);
}

static enum hwt_status write_branch(struct injector *in, const struct hwt_origin *origin,
				    const struct hwt_branch *branch, struct hwt_error *err)
{
	HWT_TRY(begin_sample(in, BRANCHES, origin, branch->from.address, branch->to.address, 1,
			     err));
	return end_sample(in, branch->from.address ? &branch->from : &branch->to, err);
}

/* As perf lays these out: 32 bits of flags and, but for EXSTOP, 64 of payload. */
static void put_raw_data(struct hwt_buffer *out, const struct hwt_hw_event *hw_event)
{
	bool is_cbr = hw_event->kind == HWT_HW_EVENT_CBR,
	     has_payload = hw_event->kind != HWT_HW_EVENT_EXSTOP;

	hwt_buffer_u32(out, has_payload ? 12 : 4);
	hwt_buffer_u32(out, is_cbr ? (uint8_t)hw_event->value : hw_event->trace_has_address);
	if (has_payload)
		hwt_buffer_u64(out, is_cbr ? 0 : hw_event->value);
}

static enum hwt_status write_sample(struct injector *in, const struct hwt_origin *origin,
				    const struct hwt_sample *sample, struct hwt_error *err)
{
	const struct hwt_hw_event *hw_event = sample->hw_event;
	size_t kind = hw_event		     ? FIRST_HW_EVENT + hw_event->kind
		      : sample->is_of_cycles ? CYCLES
					     : INSTRUCTIONS;
	uint64_t fields = in->events.items[in->event_of[kind]].attr.sample_type;

	HWT_TRY(begin_sample(in, kind, origin, sample->ip.address, 0, sample->period, err));
	if (fields & PERF_SAMPLE_CALLCHAIN)
		hwt_sample_put_call_chain(&in->body, sample);
	if (hw_event && (fields & PERF_SAMPLE_RAW))
		put_raw_data(&in->body, hw_event);
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		hwt_sample_put_last_branches(&in->body, sample);
	return end_sample(in, &sample->ip, err);
}

/* perf has no record for a pause, so that is written as lost trace, and its message says why. */
static enum hwt_status write_gap_or_pause(struct injector *in, const struct hwt_flow_event *event,
					  struct hwt_error *err)
{
	const uint32_t instruction_trace = 1, format_with_time = 1;
	const struct hwt_origin *origin = event->origin;
	bool is_gap = event->kind == HWT_FLOW_GAP;
	struct hwt_gap gap = is_gap ? event->gap : (struct hwt_gap){ .cause = HWT_GAP_TRUNCATED };
	struct hwt_buffer *out = &in->body;

	HWT_TRY(catch_up(in, origin, err));

	const uint32_t words[] = { instruction_trace,	hwt_gap_perf_code(gap.cause),
				   origin->stream->cpu, origin->task.pid,
				   origin->task.tid,	format_with_time };
	hwt_buffer_put(out, words, sizeof(words));
	hwt_buffer_u64(out, gap.where.address);
	hwt_buffer_u64(out, in->recording->metadata.timebase.records_have_time ? in->stamp : 0);

	size_t longest = out->size + ERROR_MESSAGE_SIZE - 1;
	if (is_gap)
		hwt_describe_gap(out, &gap, origin->stream);
	else
		hwt_buffer_text(out, hwt_pause_reason(event->sideband).message);
	out->size = hwt_min(out->size, longest);
	hwt_buffer_u8(out, 0);
	hwt_buffer_align(out, 8);
	return hwt_perf_write_raw(&in->writer, HWT_RECORD_AUXTRACE_ERROR, 0, out, err);
}

static enum hwt_status write_samples(struct injector *in, struct hwt_flow *flow,
				     struct hwt_error *err)
{
	const struct hwt_itrace *itrace = &in->injection->itrace;
	struct hwt_synth synth HWT_CLEANUP(hwt_synth_fini) = { 0 };
	const struct hwt_flow_event *event = &synth.event;

	HWT_TRY(hwt_synth_init(&synth, flow, itrace, err));
	for (;;) {
		HWT_TRY(hwt_synth_next(&synth, err));
		if (event->kind == HWT_FLOW_END)
			return HWT_OK;
		if (event->kind == HWT_FLOW_BRANCH)
			HWT_TRY(write_branch(in, event->origin, &event->branch, err));
		else if (event->kind == HWT_FLOW_RUN || event->kind == HWT_FLOW_HW_EVENT)
			HWT_TRY(write_sample(in, event->origin, &synth.sample, err));
		else if (itrace->gaps && (event->kind == HWT_FLOW_GAP ||
					  hwt_sideband_event_is_break(event->sideband)))
			HWT_TRY(write_gap_or_pause(in, event, err));
	}
}

enum hwt_status hwt_inject(struct hwt_flow *flow, struct hwt_injection *injection, int fd,
			   const char *path, struct hwt_error *err)
{
	const struct hwt_recording *recording = flow->recording;
	struct injector in HWT_CLEANUP(injector_fini) = { .recording = recording,
							  .injection = injection };

	if (!recording->metadata.trace_event)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"%s has no perf events or processes to add samples to; inject "
				"needs a perf.data",
				recording->perf.file.path);
	HWT_TRY(hwt_placements_find(&in.placements, flow, &injection->itrace, err));
	injection->added_to = in.placements.placed;
	HWT_TRY(add_events(&in, err));
	HWT_TRY(hwt_perf_writer_init(&in.writer, fd, path, in.events.items, in.events.count, err));
	in.copier = (struct hwt_copier){ .recording = recording,
					 .writer = &in.writer,
					 .placements = &in.placements,
					 .strip = injection->strip };
	HWT_TRY(hwt_copier_start(&in.copier, err));
	HWT_TRY(write_samples(&in, flow, err));
	HWT_TRY(hwt_copier_advance(&in.copier, UINT64_MAX, err));
	return hwt_perf_writer_finish(&in.writer, &recording->features, err);
}
