#include <stdio.h>

#include "base/numbers.h"
#include "format/gaps.h"
#include "format/ipc.h"
#include "format/names.h"
#include "format/palette.h"
#include "format/report.h"
#include "format/resolution.h"

static void put_count(struct hwt_buffer *out, uint64_t instructions, const struct hwt_flow *flow)
{
	double whole = (double)hwt_max(flow->summary.totals.instructions, 1);

	hwt_buffer_printf(out, "%15s %6.2f%%  ", hwt_group_digits(instructions).text,
			  100 * (double)instructions / whole);
}

static void put_heading(const struct hwt_report *report, const char *first, const char *columns,
			struct hwt_buffer *out)
{
	hwt_buffer_printf(out, "\n%s%15s %7s  %s%s\n", report->palette->heading, first, "share",
			  columns, report->palette->plain);
}

static void put_overview(const struct hwt_report *report, struct hwt_buffer *out)
{
	const struct hwt_flow *flow = report->flow;
	const struct hwt_recording *recording = flow->recording;
	const struct hwt_totals *totals = &flow->summary.totals;

	hwt_buffer_printf(out, "source        %s",
			  recording->emulator ? "emulated, under " : "hardware");
	hwt_buffer_name(out, recording->emulator ? recording->emulator : "");
	hwt_buffer_printf(out, "\nprotocol      %s\n",
			  hwt_protocol_name(recording->metadata.protocol));
	hwt_buffer_printf(out, "instructions  %s\n", hwt_group_digits(totals->instructions).text);
	if (totals->pathless_instructions)
		hwt_buffer_printf(out, "              and %s more of unknown path\n",
				  hwt_group_digits(totals->pathless_instructions).text);
	hwt_buffer_printf(out, "branches      %s\n", hwt_group_digits(totals->branches).text);
	if (report->cycles)
		hwt_put_cycles_overview(out, totals->instructions, report->cycles->total.cycles,
					report->cycles->total.counts, recording->emulator);
	hwt_buffer_printf(out, "gaps          %s\n", hwt_group_digits(flow->summary.gaps).text);
	if (recording->pauses)
		hwt_buffer_printf(out, "pauses        %s\n",
				  hwt_group_digits(recording->pauses).text);
	if (flow->plan.streams.list.count)
		hwt_buffer_printf(
			out,
			"trace         %s bytes by the fast engine, %s by the reference engine\n",
			hwt_group_digits(totals->bytes[HWT_ENGINE_FAST]).text,
			hwt_group_digits(totals->bytes[HWT_ENGINE_REFERENCE]).text);
}

static void put_problems(const struct hwt_report *report, struct hwt_buffer *out)
{
	struct hwt_buffer what HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	hwt_vec_each(problem, &report->flow->summary.problems) {
		what.size = 0;
		hwt_describe_gap(&what, &(*problem)->first, (*problem)->stream);
		hwt_buffer_printf(out, "%snot decoded%s   ", report->palette->warning,
				  report->palette->plain);
		hwt_describe_extent(out, *problem);
		hwt_buffer_text(out, ": ");
		hwt_buffer_name(out, hwt_buffer_string(&what));
		hwt_buffer_u8(out, '\n');
	}
}

static void put_streams(const struct hwt_report *report, struct hwt_buffer *out)
{
	const struct hwt_flow *flow = report->flow;

	put_heading(report, "instructions", "stream", out);
	hwt_vec_each(stream, &flow->plan.streams.list) {
		put_count(out, flow->summary.stream_instructions.items[(*stream)->index], flow);
		hwt_describe_stream(out, *stream);
		hwt_buffer_u8(out, '\n');
	}
}

static void put_threads(const struct hwt_report *report, struct hwt_buffer *out)
{
	put_heading(report, "instructions", "    pid      tid  thread", out);
	hwt_vec_each(thread, &report->profile->threads) {
		char spare[16];

		put_count(out, thread->instructions, report->flow);
		hwt_buffer_printf(out, "%7d  %7d  ", thread->task.pid, thread->task.tid);
		hwt_buffer_name(out, hwt_task_name(&thread->task, spare));
		hwt_buffer_u8(out, '\n');
	}
}

static void put_name(const struct hwt_palette *palette, const struct hwt_function *function,
		     bool is_inlined, struct hwt_buffer *out)
{
	hwt_buffer_text(out, palette->name);
	hwt_buffer_name(out, function->symbol ? hwt_function_label(function) : HWT_UNKNOWN);
	hwt_buffer_printf(out, "%s %s(", palette->plain, palette->faint);
	hwt_buffer_name(out, basename(hwt_function_file(function)));
	hwt_buffer_printf(out, ")%s%s\n", is_inlined ? " [inlined]" : "", palette->plain);
}

static bool has_times(const struct hwt_report *report)
{
	return report->call_graph && report->flow->summary.resolution.has_times;
}

static void put_time(const struct hwt_report *report, const struct hwt_cost *cost,
		     struct hwt_buffer *out)
{
	if (has_times(report))
		hwt_buffer_printf(out, "%9s  ", cost ? hwt_duration(cost->running).text : "");
}

/* A function's own cycles and IPC, or for NULL, as many blanks. */
static void put_cycles(const struct hwt_report *report, const struct hwt_function_count *function,
		       struct hwt_buffer *out)
{
	if (!report->cycles)
		return;

	uint64_t cycles = function ? hwt_cycles_of(report->cycles, function->function) : 0;
	hwt_buffer_printf(out, "%15s %7s  ", function ? hwt_group_digits(cycles).text : "",
			  function ? hwt_ipc_text(function->instructions, cycles).text : "");
}

static void put_edges(const struct hwt_report *report, const struct hwt_call_edges *edges,
		      bool are_callers, struct hwt_buffer *out)
{
	hwt_vec_each(edge, edges) {
		const struct hwt_function *other =
			are_callers ? (*edge)->caller->function : (*edge)->callee->function;

		put_count(out, (*edge)->inclusive.instructions, report->flow);
		hwt_buffer_printf(out, "%15s  ", "");
		put_time(report, &(*edge)->inclusive, out);
		put_time(report, NULL, out);
		put_cycles(report, NULL, out);
		hwt_buffer_printf(out, "%12s    %s ", hwt_group_digits((*edge)->calls).text,
				  are_callers ? "called by" : "calls");
		put_name(report->palette, other, false, out);
	}
}

static void put_calls(const struct hwt_function_count *function, struct hwt_buffer *out)
{
	char text[sizeof(hwt_group_digits(0).text) + 1];

	snprintf(text, sizeof(text), "%s%s", function->is_inlined ? "~" : "",
		 hwt_group_digits(function->calls).text);
	hwt_buffer_printf(out, "%12s  ", text);
}

static void put_function(const struct hwt_report *report, const struct hwt_function_count *function,
			 struct hwt_buffer *out)
{
	const struct hwt_call_graph_node *node = function->node;

	put_count(out, hwt_inclusive_instructions(function), report->flow);
	if (report->call_graph) {
		hwt_buffer_printf(out, "%15s  ", hwt_group_digits(function->instructions).text);
		put_time(report, node ? &node->inclusive : NULL, out);
		put_time(report, node ? &node->self : NULL, out);
	}
	put_cycles(report, function, out);
	put_calls(function, out);
	put_name(report->palette, function->function, function->is_inlined, out);
	if (node && report->lists_callers) {
		put_edges(report, &node->callers, true, out);
		put_edges(report, &node->callees, false, out);
		hwt_buffer_u8(out, '\n');
	}
}

static void put_functions(const struct hwt_report *report, struct hwt_buffer *out)
{
	size_t count = report->profile->functions.count;
	const char *cycles =
		report->call_graph ? "    self cycles     IPC  " : "         cycles     IPC  ";
	char columns[128];

	snprintf(columns, sizeof(columns), "%s%s%s       calls  function",
		 report->call_graph ? "           self  " : "",
		 has_times(report) ? "     time  self time  " : "", report->cycles ? cycles : "");
	put_heading(report, report->call_graph ? "inclusive" : "instructions", columns, out);
	for (size_t i = 0; i < hwt_min(report->top, count); i++)
		put_function(report, &report->profile->functions.items[i], out);
	if (report->top < count)
		hwt_buffer_printf(out, "%39s... and %zu more\n", "", count - report->top);
}

void hwt_report_text(const struct hwt_report *report, struct hwt_buffer *out)
{
	if (report->crash)
		hwt_crash_text(report->crash, report->crash_stack, report->palette, out);
	put_overview(report, out);
	put_problems(report, out);
	if (report->call_graph) {
		hwt_buffer_text(out, "times         ");
		hwt_describe_resolution(out, &report->flow->summary.resolution);
		hwt_buffer_u8(out, '\n');
	}
	if (!report->latency && report->flow->plan.streams.list.count) {
		put_streams(report, out);
		put_threads(report, out);
	}
	put_functions(report, out);
	if (report->latency)
		hwt_latency_text(report, out);
}
