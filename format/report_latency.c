#include <stdio.h>

#include "base/clock.h"
#include "base/numbers.h"
#include "format/ipc.h"
#include "format/report.h"

#define LONGEST_BAR 40

struct time_range {
	char text[128];
};

/*
 * The digits after each ninth decimal number an instruction: see flow/instruction_range.h. No range
 * can select a call that ran in parts.
 */
static struct time_range time_range_of(const struct hwt_measured_call *call)
{
	uint64_t first = call->first_instruction;
	uint64_t last = first + hwt_max(call->cost.instructions, 1) - 1;
	int width = snprintf(NULL, 0, "%" PRIu64, last);
	struct time_range range;

	snprintf(range.text, sizeof(range.text),
		 HWT_SECONDS "%0*" PRIu64 "," HWT_SECONDS "%" PRIu64, HWT_SECONDS_OF(call->start),
		 width, first, HWT_SECONDS_OF(call->start + hwt_cost_time(&call->cost)), last);
	return range;
}

static const char *unit_of(const struct hwt_latency *latency)
{
	return latency->sort == HWT_SORT_TIME	  ? "ns"
	       : latency->sort == HWT_SORT_CYCLES ? "cycles"
						  : "instructions";
}

static struct hwt_grouped spell(const struct hwt_latency *latency, uint64_t slowness)
{
	return latency->sort == HWT_SORT_TIME ? hwt_duration(slowness) : hwt_group_digits(slowness);
}

/* The buckets from the first that has calls up to, but not including, `*end`. */
static size_t used_buckets(const struct hwt_latency *latency, size_t *end)
{
	size_t first = 0;

	for (*end = HWT_COUNT(latency->buckets); *end && !latency->buckets[*end - 1];)
		--*end;
	while (first < *end && !latency->buckets[first])
		first++;
	return first;
}

static void put_histogram(const struct hwt_report *report, struct hwt_buffer *out)
{
	const struct hwt_latency *latency = report->latency;
	size_t end, first = used_buckets(latency, &end);
	uint64_t fullest = 1;

	for (size_t i = first; i < end; i++)
		fullest = hwt_max(fullest, latency->buckets[i]);
	hwt_buffer_printf(out, "\n%s%13s %13s %12s%s\n", report->palette->heading, "from",
			  "to under", "calls", report->palette->plain);
	for (size_t i = first, from = first; i < end; i++) {
		int bar = (int)((latency->buckets[i] * LONGEST_BAR + fullest - 1) / fullest);

		if (!bar &&
		    !latency->buckets[i + 1]) /* the next row stands for the whole empty stretch */
			continue;
		hwt_buffer_printf(out, "%13s %13s %12s%s%.*s\n",
				  spell(latency, hwt_bucket_start(from)).text,
				  spell(latency, hwt_bucket_start(i + 1)).text,
				  hwt_group_digits(latency->buckets[i]).text, bar ? "  " : "", bar,
				  "########################################");
		from = i + 1;
	}
}

static struct hwt_call_id_text id_of(const struct hwt_measured_call *call)
{
	return hwt_call_id_text(hwt_call_id_of(call));
}

/* The IDs are padded only if the ranges of time follow them. */
static int id_width(const struct hwt_latency *latency)
{
	size_t width = 0;

	hwt_vec_each(slow, &latency->slowest)
		width = hwt_max(width, strlen(id_of(&slow->call).text));
	return latency->has_times ? (int)width + 2 : 0;
}

static void put_slow_call(const struct hwt_measured_call *call, const struct hwt_report *report,
			  int id_width, struct hwt_buffer *out)
{
	const struct hwt_cost *cost = &call->cost;
	bool has_times = report->latency->has_times;

	if (has_times)
		hwt_buffer_printf(
			out, "%10s %10s %13s %10s", hwt_duration(hwt_cost_time(cost)).text,
			hwt_duration(cost->running).text, hwt_duration(cost->switched_out).text,
			hwt_duration(cost->untraced).text);
	if (report->cycles)
		hwt_buffer_printf(out, "%15s %7s", hwt_group_digits(cost->cycles).text,
				  hwt_ipc_text(cost->instructions, cost->cycles).text);
	hwt_buffer_printf(out, "%15s %8d  %-*s%s\n", hwt_group_digits(cost->instructions).text,
			  call->task.tid, id_width, id_of(call).text,
			  !has_times	    ? ""
			  : call->has_parts ? "-"
					    : time_range_of(call).text);
}

static void put_slowest(const struct hwt_report *report, struct hwt_buffer *out)
{
	const struct hwt_latency *latency = report->latency;
	int width = id_width(latency);

	hwt_buffer_printf(out, "\n%s", report->palette->heading);
	if (latency->has_times)
		hwt_buffer_printf(out, "%10s    running  switched out   untraced",
				  latency->sort == HWT_SORT_TIME ? "slowest" : "time");
	if (report->cycles)
		hwt_buffer_printf(out, "%15s %7s", "cycles", "IPC");
	hwt_buffer_printf(out, "%15s %8s  %-*s%s%s\n", "instructions", "tid", width,
			  report->advice.call_heading,
			  latency->has_times ? report->advice.time_range_heading : "",
			  report->palette->plain);
	hwt_vec_each(slow, &latency->slowest)
		put_slow_call(&slow->call, report, width, out);
}

void hwt_latency_text(const struct hwt_report *report, struct hwt_buffer *out)
{
	const struct hwt_latency *latency = report->latency;

	hwt_buffer_printf(out, "%s whole call%s", hwt_group_digits(latency->whole).text,
			  hwt_plural(latency->whole));
	if (latency->whole)
		hwt_buffer_printf(out, ": shortest %s, mean %s%s%s",
				  spell(latency, latency->shortest).text,
				  spell(latency, hwt_slowness(&latency->total, latency->sort) /
							 latency->whole)
					  .text,
				  latency->sort == HWT_SORT_TIME ? "" : " ",
				  latency->sort == HWT_SORT_TIME ? "" : unit_of(latency));
	if (latency->cut)
		hwt_buffer_printf(out, "\n%s more left out, whose start or end is not in the trace",
				  hwt_group_digits(latency->cut).text);
	hwt_buffer_u8(out, '\n');
	if (latency->whole) {
		put_histogram(report, out);
		put_slowest(report, out);
	}
}

static void put_cost(const struct hwt_report *report, const struct hwt_cost *cost,
		     struct hwt_json *json)
{
	hwt_json_uint(json, "duration", hwt_cost_time(cost));
	hwt_json_uint(json, "running", cost->running);
	hwt_json_uint(json, "switched_out", cost->switched_out);
	hwt_json_uint(json, "untraced", cost->untraced);
	hwt_json_uint(json, "instructions", cost->instructions);
	if (report->cycles)
		hwt_json_cycles(json, cost->instructions, cost->cycles);
}

static void put_histogram_json(const struct hwt_latency *latency, struct hwt_json *json)
{
	size_t end, first = used_buckets(latency, &end);

	hwt_json_new_line(json, 4);
	hwt_json_open_array(json, "histogram");
	for (size_t i = first; i < end; i++) {
		hwt_json_new_line(json, 6);
		hwt_json_open_object(json, NULL);
		hwt_json_uint(json, "from", hwt_bucket_start(i));
		hwt_json_uint(json, "under", hwt_bucket_start(i + 1));
		hwt_json_uint(json, "calls", latency->buckets[i]);
		hwt_json_close_object(json);
	}
	hwt_json_close_array(json);
}

static void put_slowest_json(const struct hwt_report *report, struct hwt_json *json)
{
	const struct hwt_latency *latency = report->latency;

	hwt_json_new_line(json, 4);
	hwt_json_open_array(json, "slowest");
	hwt_vec_each(slow, &latency->slowest) {
		const struct hwt_measured_call *call = &slow->call;

		hwt_json_new_line(json, 6);
		hwt_json_open_object(json, NULL);
		hwt_json_string(json, "id", id_of(call).text);
		hwt_json_int(json, "pid", call->task.pid);
		hwt_json_int(json, "tid", call->task.tid);
		put_cost(report, &call->cost, json);
		if (latency->has_times)
			hwt_json_string(json, "time_range",
					call->has_parts ? NULL : time_range_of(call).text);
		hwt_json_close_object(json);
	}
	hwt_json_close_array(json);
}

void hwt_latency_json(const struct hwt_report *report, struct hwt_json *json)
{
	const struct hwt_latency *latency = report->latency;

	hwt_json_open_object(json, "latency");
	hwt_json_new_line(json, 4);
	hwt_json_string(json, "unit", unit_of(latency));
	hwt_json_uint(json, "calls", latency->whole);
	hwt_json_uint(json, "cut_calls", latency->cut);
	hwt_json_new_line(json, 4);
	hwt_json_open_object(json, "total");
	put_cost(report, &latency->total, json);
	hwt_json_close_object(json);
	put_histogram_json(latency, json);
	put_slowest_json(report, json);
	hwt_json_new_line(json, 2);
	hwt_json_close_object(json);
}
