/* The report as JSON. Each of its members, and each element of its lists, has a line of its own. */
#include "format/gaps.h"
#include "format/ipc.h"
#include "format/names.h"
#include "format/report.h"

/* These two start a line for the next value, and return `json`. */
static struct hwt_json *element(struct hwt_json *json)
{
	hwt_json_new_line(json, 4);
	return json;
}

static void close_list(struct hwt_json *json, size_t count)
{
	hwt_json_close_array(count ? hwt_json_member(json) : json);
}

static void put_streams(const struct hwt_flow *flow, struct hwt_json *json)
{
	hwt_json_open_array(hwt_json_member(json), "streams");
	for (size_t i = 0; i < flow->plan.streams.list.count; i++) {
		const struct hwt_stream *stream = flow->plan.streams.list.items[i];

		hwt_json_open_object(element(json), NULL);
		hwt_json_id(json, "cpu", stream->cpu);
		hwt_json_id(json, "trace_id", stream->trace_id);
		hwt_json_id(json, "tid", stream->tid);
		if (stream->buffer && *stream->buffer)
			hwt_json_string(json, "buffer", stream->buffer);
		hwt_json_uint(json, "instructions", flow->summary.stream_instructions.items[i]);
		hwt_json_close_object(json);
	}
	close_list(json, flow->plan.streams.list.count);
}

static void put_threads(const struct hwt_profile *profile, struct hwt_json *json)
{
	char spare[16];

	hwt_json_open_array(hwt_json_member(json), "threads");
	hwt_vec_each(thread, &profile->threads) {
		hwt_json_open_object(element(json), NULL);
		hwt_json_int(json, "pid", thread->task.pid);
		hwt_json_int(json, "tid", thread->task.tid);
		hwt_json_string(json, "comm", hwt_task_name(&thread->task, spare));
		hwt_json_uint(json, "instructions", thread->instructions);
		hwt_json_close_object(json);
	}
	close_list(json, profile->threads.count);
}

static void open_function(const struct hwt_function *function, struct hwt_json *json)
{
	hwt_json_open_object(json, NULL);
	hwt_json_string(json, "name", hwt_function_name(function));
	hwt_json_string(json, "dso", hwt_function_file(function));
	hwt_json_string(json, "signature", hwt_function_signature(function));
	hwt_json_string(json, "symbol", hwt_function_symbol(function));
	hwt_json_string(json, "label", hwt_function_label(function));
}

static void put_edges(const struct hwt_call_edges *edges, bool are_callers, struct hwt_json *json)
{
	hwt_json_open_array(json, are_callers ? "callers" : "callees");
	hwt_vec_each(edge, edges) {
		open_function(are_callers ? (*edge)->caller->function : (*edge)->callee->function,
			      json);
		hwt_json_uint(json, "inclusive_instructions", (*edge)->inclusive.instructions);
		hwt_json_uint(json, "calls", (*edge)->calls);
		hwt_json_close_object(json);
	}
	hwt_json_close_array(json);
}

static void put_call_graph(const struct hwt_function_count *function, bool has_times,
			   struct hwt_json *json)
{
	static const struct hwt_call_graph_node none;
	const struct hwt_call_graph_node *node = function->node ? function->node : &none;

	hwt_json_uint(json, "inclusive_instructions", hwt_inclusive_instructions(function));
	if (has_times) {
		hwt_json_uint(json, "time", node->self.running);
		hwt_json_uint(json, "inclusive_time", node->inclusive.running);
	}
	put_edges(&node->callers, true, json);
	put_edges(&node->callees, false, json);
}

static void put_functions(const struct hwt_report *report, struct hwt_json *json)
{
	const struct hwt_profile *profile = report->profile;
	size_t count = hwt_min(report->top, profile->functions.count);

	hwt_json_open_array(hwt_json_member(json), "functions");
	for (size_t i = 0; i < count; i++) {
		const struct hwt_function_count *function = &profile->functions.items[i];

		open_function(function->function, element(json));
		hwt_json_bool(json, "inlined", function->is_inlined);
		hwt_json_uint(json, "instructions", function->instructions);
		hwt_json_uint(json, "calls", function->calls);
		if (report->cycles)
			hwt_json_cycles(json, function->instructions,
					hwt_cycles_of(report->cycles, function->function));
		if (report->call_graph)
			put_call_graph(function, report->flow->summary.resolution.has_times, json);
		hwt_json_close_object(json);
	}
	close_list(json, count);
}

/* Writes `text` as a string, and empties it. */
static void flush_text(struct hwt_json *json, const char *key, struct hwt_buffer *text)
{
	hwt_json_string(json, key, hwt_buffer_string(text));
	json->out->failed |= text->failed;
	text->size = 0;
}

static void put_problems(const struct hwt_report *report, struct hwt_json *json)
{
	struct hwt_buffer text HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	const struct hwt_summary *summary = &report->flow->summary;

	hwt_json_open_array(hwt_json_member(json), "problems");
	for (size_t i = 0; i < summary->problems.count; i++) {
		const struct hwt_problem *problem = summary->problems.items[i];

		hwt_json_open_object(element(json), NULL);
		hwt_json_string(json, "cause", hwt_gap_cause_key(problem->first.cause));
		hwt_json_uint(json, "gaps", problem->gaps);
		hwt_json_gap_encoding(json, &problem->first);
		hwt_describe_gap(&text, &problem->first, problem->stream);
		flush_text(json, "message", &text);
		report->advice.remedy(&text, &problem->first);
		flush_text(json, "remedy", &text);
		hwt_json_close_object(json);
	}
	close_list(json, summary->problems.count);
}

static void put_warnings(const struct hwt_report *report, struct hwt_json *json)
{
	struct hwt_buffer text HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	size_t count = 0;

	hwt_json_open_array(hwt_json_member(json), "warnings");
	hwt_vec_each(note, &report->flow->recording->notes.list) {
		if (note->level != HWT_NOTE_WARNING)
			continue;
		report->advice.explain(&text, note->text, &note->cause);
		flush_text(element(json), NULL, &text);
		count++;
	}
	close_list(json, count);
}

static void put_totals(const struct hwt_flow *flow, struct hwt_json *json)
{
	const struct hwt_recording *recording = flow->recording;
	const struct hwt_totals *totals = &flow->summary.totals;

	hwt_json_string(hwt_json_member(json), "source",
			recording->emulator ? "emulated" : "hardware");
	hwt_json_string(hwt_json_member(json), "protocol",
			hwt_protocol_name(recording->metadata.protocol));
	hwt_json_uint(hwt_json_member(json), "instructions", totals->instructions);
	hwt_json_uint(hwt_json_member(json), "branches", totals->branches);
	hwt_json_uint(hwt_json_member(json), "gaps", flow->summary.gaps);
	hwt_json_uint(hwt_json_member(json), "pauses", recording->pauses);
	hwt_json_uint(hwt_json_member(json), "instructions_of_unknown_path",
		      totals->pathless_instructions);
	hwt_json_open_object(hwt_json_member(json), "engine_bytes");
	hwt_json_uint(json, "fast", totals->bytes[HWT_ENGINE_FAST]);
	hwt_json_uint(json, "reference", totals->bytes[HWT_ENGINE_REFERENCE]);
	hwt_json_close_object(json);
}

static void put_crash(const struct hwt_report *report, struct hwt_json *json)
{
	if (!report->crash) {
		hwt_json_null(hwt_json_member(json), "crash");
		return;
	}
	hwt_json_open_object(hwt_json_member(json), "crash");
	hwt_crash_json(report->crash, report->crash_stack, json);
	hwt_json_close_object(json);
}

void hwt_report_json(const struct hwt_report *report, struct hwt_buffer *out)
{
	const struct hwt_flow *flow = report->flow;
	struct hwt_json json = { .out = out, .is_spaced = true };

	hwt_json_open_object(&json, NULL);
	put_crash(report, &json);
	put_totals(flow, &json);
	if (report->cycles) {
		hwt_json_cycles(hwt_json_member(&json), flow->summary.totals.instructions,
				report->cycles->total.cycles);
		hwt_json_uint(&json, "cycle_counts", report->cycles->total.counts);
	}
	put_problems(report, &json);
	put_warnings(report, &json);
	put_streams(flow, &json);
	put_threads(report->profile, &json);
	put_functions(report, &json);
	if (report->call_graph && flow->summary.resolution.has_times)
		hwt_json_uint(hwt_json_member(&json), "time_resolution",
			      hwt_resolution_step(&flow->summary.resolution));
	if (report->latency)
		hwt_latency_json(report, hwt_json_member(&json));
	hwt_json_new_line(&json, 0);
	hwt_json_close_object(&json);
	hwt_buffer_u8(out, '\n');
}
