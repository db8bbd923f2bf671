#include "format/report.h"

static void open_list(struct hwt_buffer *out, const char *key)
{
	hwt_buffer_printf(out, ",\n  \"%s\": [", key);
}

static void open_item(struct hwt_buffer *out, size_t index)
{
	hwt_buffer_text(out, index ? ",\n    " : "\n    ");
}

static void close_list(struct hwt_buffer *out, size_t count)
{
	hwt_buffer_text(out, count ? "\n  ]" : "]");
}

static void put_streams(const struct hwt_flow *flow, struct hwt_buffer *out)
{
	open_list(out, "streams");
	for (size_t i = 0; i < flow->plan.streams.list.count; i++) {
		const struct hwt_stream *stream = flow->plan.streams.list.items[i];

		open_item(out, i);
		hwt_buffer_text(out, "{\"cpu\": ");
		hwt_put_json_id(out, stream->cpu);
		hwt_buffer_text(out, ", \"trace_id\": ");
		hwt_put_json_id(out, stream->trace_id);
		hwt_buffer_text(out, ", \"tid\": ");
		hwt_put_json_id(out, stream->tid);
		if (stream->buffer && *stream->buffer) {
			hwt_buffer_text(out, ", \"buffer\": ");
			hwt_buffer_json(out, stream->buffer);
		}
		hwt_buffer_printf(out, ", \"instructions\": %" PRIu64 "}",
				  flow->summary.stream_instructions.items[i]);
	}
	close_list(out, flow->plan.streams.list.count);
}

static void put_threads(const struct hwt_profile *profile, struct hwt_buffer *out)
{
	open_list(out, "threads");
	for (size_t i = 0; i < profile->threads.count; i++) {
		const struct hwt_thread_count *thread = &profile->threads.items[i];
		char spare[16];

		open_item(out, i);
		hwt_buffer_printf(out, "{\"pid\": %d, \"tid\": %d, \"comm\": ", thread->task.pid,
				  thread->task.tid);
		hwt_buffer_json(out, hwt_task_name(&thread->task, spare));
		hwt_buffer_printf(out, ", \"instructions\": %" PRIu64 "}", thread->instructions);
	}
	close_list(out, profile->threads.count);
}

static void put_name(const struct hwt_function *function, struct hwt_buffer *out)
{
	hwt_buffer_text(out, "{\"name\": ");
	hwt_buffer_json(out, hwt_function_name(function));
	hwt_buffer_text(out, ", \"dso\": ");
	hwt_buffer_json(out, hwt_function_file(function));
}

static void put_edges(const struct hwt_call_edges *edges, bool are_callers, struct hwt_buffer *out)
{
	hwt_buffer_printf(out, ", \"%s\": [", are_callers ? "callers" : "callees");
	hwt_vec_each(edge, edges) {
		const struct hwt_function *other =
			are_callers ? (*edge)->caller->function : (*edge)->callee->function;

		hwt_buffer_text(out, edge == edges->items ? "" : ", ");
		put_name(other, out);
		hwt_buffer_printf(
			out, ", \"inclusive_instructions\": %" PRIu64 ", \"calls\": %" PRIu64 "}",
			(*edge)->inclusive.instructions, (*edge)->calls);
	}
	hwt_buffer_u8(out, ']');
}

static void put_call_graph(const struct hwt_function_count *function, bool has_times,
			   struct hwt_buffer *out)
{
	static const struct hwt_call_graph_node none;
	const struct hwt_call_graph_node *node = function->node ? function->node : &none;

	hwt_buffer_printf(out, ", \"inclusive_instructions\": %" PRIu64,
			  hwt_inclusive_instructions(function));
	if (has_times)
		hwt_buffer_printf(out, ", \"time\": %" PRIu64 ", \"inclusive_time\": %" PRIu64,
				  node->self.running, node->inclusive.running);
	put_edges(&node->callers, true, out);
	put_edges(&node->callees, false, out);
}

static void put_functions(const struct hwt_report *report, struct hwt_buffer *out)
{
	const struct hwt_profile *profile = report->profile;
	size_t count = hwt_min(report->top, profile->functions.count);

	open_list(out, "functions");
	for (size_t i = 0; i < count; i++) {
		const struct hwt_function_count *function = &profile->functions.items[i];

		open_item(out, i);
		put_name(function->function, out);
		hwt_buffer_printf(out, ", \"instructions\": %" PRIu64 ", \"calls\": %" PRIu64,
				  function->instructions, function->calls);
		if (report->call_graph)
			put_call_graph(function, report->flow->summary.resolution.has_times, out);
		hwt_buffer_u8(out, '}');
	}
	close_list(out, count);
}

static void put_problems(const struct hwt_summary *summary, struct hwt_buffer *out)
{
	struct hwt_buffer text HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	open_list(out, "problems");
	for (size_t i = 0; i < summary->problems.count; i++) {
		const struct hwt_problem *problem = summary->problems.items[i];

		open_item(out, i);
		hwt_buffer_printf(out, "{\"cause\": \"%s\", \"gaps\": %" PRIu64 ", \"message\": ",
				  hwt_gap_cause_key(problem->first.cause), problem->gaps);
		text.size = 0;
		hwt_describe_gap(&text, &problem->first, problem->stream);
		hwt_buffer_json(out, hwt_buffer_string(&text));
		hwt_buffer_text(out, ", \"remedy\": ");
		text.size = 0;
		hwt_describe_remedy(&text, &problem->first);
		hwt_buffer_json(out, hwt_buffer_string(&text));
		hwt_buffer_u8(out, '}');
	}
	close_list(out, summary->problems.count);
}

static void put_warnings(const struct hwt_notes *notes, struct hwt_buffer *out)
{
	size_t count = 0;

	open_list(out, "warnings");
	hwt_vec_each(note, &notes->list) {
		if (note->level == HWT_NOTE_WARNING) {
			open_item(out, count++);
			hwt_buffer_json(out, note->text);
		}
	}
	close_list(out, count);
}

void hwt_report_json(const struct hwt_report *report, struct hwt_buffer *out)
{
	const struct hwt_flow *flow = report->flow;
	const struct hwt_totals *totals = &flow->summary.totals;

	hwt_buffer_printf(out, "{\n  \"source\": \"%s\",\n  \"protocol\": \"%s\",\n",
			  flow->recording->emulator ? "emulated" : "hardware",
			  hwt_protocol_name(flow->recording->metadata.protocol));
	hwt_buffer_printf(out,
			  "  \"instructions\": %" PRIu64 ",\n  \"branches\": %" PRIu64
			  ",\n  \"gaps\": %" PRIu64 ",\n  \"pauses\": %" PRIu64 ",\n",
			  totals->instructions, totals->branches, flow->summary.gaps,
			  flow->recording->pauses);
	hwt_buffer_printf(out, "  \"instructions_of_unknown_path\": %" PRIu64 ",\n",
			  totals->pathless_instructions);
	hwt_buffer_printf(out,
			  "  \"engine_bytes\": {\"fast\": %" PRIu64 ", \"reference\": %" PRIu64 "}",
			  totals->bytes[HWT_ENGINE_FAST], totals->bytes[HWT_ENGINE_REFERENCE]);
	put_problems(&flow->summary, out);
	put_warnings(&flow->recording->notes, out);
	put_streams(flow, out);
	put_threads(report->profile, out);
	put_functions(report, out);
	if (report->call_graph && report->flow->summary.resolution.has_times)
		hwt_buffer_printf(out, ",\n  \"time_resolution\": %" PRIu64,
				  hwt_resolution_step(&report->flow->summary.resolution));
	if (report->latency)
		hwt_latency_json(report->latency, out);
	hwt_buffer_text(out, "\n}\n");
}
