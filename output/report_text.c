#include "output/report.h"
#include "output/words.h"

static void put_count(struct hwt_buffer *out, uint64_t instructions, const struct hwt_flow *flow)
{
	double whole = (double)hwt_max(flow->summary.totals.instructions, 1);

	hwt_buffer_printf(out, "%15s %6.2f%%  ", hwt_group_digits(instructions).text,
			  100 * (double)instructions / whole);
}

static void put_heading(struct hwt_buffer *out, const char *columns)
{
	hwt_buffer_printf(out, "\n%15s %7s  %s\n", "instructions", "share", columns);
}

static void put_overview(const struct hwt_flow *flow, struct hwt_buffer *out)
{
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
	hwt_buffer_printf(out, "gaps          %s\n", hwt_group_digits(flow->summary.gaps).text);
	if (recording->pauses)
		hwt_buffer_printf(out, "pauses        %s\n",
				  hwt_group_digits(recording->pauses).text);
	hwt_buffer_printf(out,
			  "trace         %s bytes by the fast engine, %s by the reference engine\n",
			  hwt_group_digits(totals->bytes[HWT_ENGINE_FAST]).text,
			  hwt_group_digits(totals->bytes[HWT_ENGINE_REFERENCE]).text);
}

static void put_problems(const struct hwt_summary *summary, struct hwt_buffer *out)
{
	struct hwt_buffer what HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	hwt_vec_each(problem, &summary->problems) {
		what.size = 0;
		hwt_describe_gap(&what, &(*problem)->first, (*problem)->stream);
		hwt_buffer_text(out, "not decoded   ");
		hwt_describe_extent(out, *problem);
		hwt_buffer_text(out, ": ");
		hwt_buffer_name(out, hwt_buffer_string(&what));
		hwt_buffer_u8(out, '\n');
	}
}

static void put_streams(const struct hwt_flow *flow, struct hwt_buffer *out)
{
	put_heading(out, "stream");
	hwt_vec_each(stream, &flow->plan.streams.list) {
		put_count(out, flow->summary.stream_instructions.items[(*stream)->index], flow);
		hwt_describe_stream(out, *stream);
		hwt_buffer_u8(out, '\n');
	}
}

static void put_threads(const struct hwt_profile *profile, const struct hwt_flow *flow,
			struct hwt_buffer *out)
{
	put_heading(out, "    pid      tid  thread");
	hwt_vec_each(thread, &profile->threads) {
		char spare[16];

		put_count(out, thread->instructions, flow);
		hwt_buffer_printf(out, "%7d  %7d  ", thread->task.pid, thread->task.tid);
		hwt_buffer_name(out, hwt_task_name(&thread->task, spare));
		hwt_buffer_u8(out, '\n');
	}
}

static void put_functions(const struct hwt_profile *profile, const struct hwt_flow *flow,
			  size_t top, struct hwt_buffer *out)
{
	put_heading(out, "       calls  function");
	for (size_t i = 0; i < hwt_min(top, profile->functions.count); i++) {
		const struct hwt_function_count *function = &profile->functions.items[i];

		put_count(out, function->instructions, flow);
		hwt_buffer_printf(out, "%12s  ", hwt_group_digits(function->calls).text);
		hwt_buffer_name(out, hwt_function_name(function));
		hwt_buffer_text(out, " (");
		hwt_buffer_name(out, basename(hwt_function_file(function)));
		hwt_buffer_text(out, ")\n");
	}
	if (top < profile->functions.count)
		hwt_buffer_printf(out, "%39s... and %zu more\n", "",
				  profile->functions.count - top);
}

void hwt_report_text(const struct hwt_profile *profile, const struct hwt_flow *flow, size_t top,
		     struct hwt_buffer *out)
{
	put_overview(flow, out);
	put_problems(&flow->summary, out);
	put_streams(flow, out);
	put_threads(profile, flow, out);
	put_functions(profile, flow, top, out);
}
