/* The lines of `hwtrace decode` as JSON, one object to a line. */
#include "base/json.h"
#include "format/gaps.h"
#include "format/ipc.h"
#include "format/names.h"
#include "format/perf_names.h"
#include "format/script/line_style.h"

struct location_keys {
	const char *address, *symbol, *offset, *file, *inlined;
};

static const struct location_keys ip_keys = { "ip", "sym", "symoff", "dso", "inlined" };
static const struct location_keys target_keys = { "addr", "addr_sym", "addr_symoff", "addr_dso",
						  "addr_inlined" };

static void head(const struct hwt_line_options *options, const struct hwt_origin *origin,
		 struct hwt_buffer *out)
{
	struct hwt_json json = { .out = out };
	char spare[16];

	hwt_json_open_object(&json, NULL);
	hwt_json_string(&json, "source", options->emulated ? "emulated" : "hardware");
	hwt_json_uint(&json, "time", origin->time);
	hwt_json_id(&json, "cpu", origin->stream->cpu);
	if (options->counts_ticks)
		hwt_json_string(&json, "time_unit", "ticks");
	hwt_json_int(&json, "pid", origin->task.pid);
	hwt_json_int(&json, "tid", origin->task.tid);
	hwt_json_string(&json, "comm", hwt_task_name(&origin->task, spare));
}

/* Goes on with the object that head() opened. The printer caches the two halves apart. */
static struct hwt_json start_tail(const char *type, struct hwt_buffer *out)
{
	struct hwt_json json = hwt_json_resume(out);

	hwt_json_string(&json, "type", type);
	return json;
}

static struct hwt_json start_line(const struct hwt_line_options *options,
				  const struct hwt_origin *origin, const char *type,
				  struct hwt_buffer *out)
{
	head(options, origin, out);
	return start_tail(type, out);
}

static void end_line(struct hwt_json *json)
{
	hwt_json_close_object(json);
	hwt_buffer_u8(json->out, '\n');
}

static void put_if_true(struct hwt_json *json, const char *key, bool value)
{
	if (value)
		hwt_json_bool(json, key, true);
}

static void put_location(struct hwt_json *json, const struct location_keys *keys,
			 const struct hwt_location *location)
{
	struct hwt_symbol *symbol = hwt_symbol_at(location);

	hwt_json_hex(json, keys->address, location->address);
	hwt_json_string(json, keys->symbol, symbol ? hwt_symbol_name(symbol) : NULL);
	if (symbol)
		hwt_json_uint(json, keys->offset, location->offset - symbol->start);
	else
		hwt_json_null(json, keys->offset);
	hwt_json_string(json, keys->file, location->image ? location->image->path : NULL);
}

/* Innermost first, each with the line from which it is called. */
static void put_inlined(struct hwt_json *json, const struct location_keys *keys,
			const struct hwt_scope *scope)
{
	if (!scope)
		return;
	hwt_json_open_array(json, keys->inlined);
	for (; scope->caller; scope = scope->caller) {
		hwt_json_open_object(json, NULL);
		hwt_json_string(json, "sym", hwt_function_name(scope->function));
		hwt_json_string(json, "call_file", scope->call_site.file);
		hwt_json_uint(json, "call_line", scope->call_site.line);
		hwt_json_close_object(json);
	}
	hwt_json_close_array(json);
}

static void put_code(struct hwt_json *json, const struct hwt_line_options *options,
		     const struct location_keys *keys, const struct hwt_location *location)
{
	put_location(json, keys, location);
	put_inlined(json, keys, hwt_inlined_at(options->fields, location));
}

static void tail(const struct hwt_line_options *options, const struct hwt_branch *branch,
		 struct hwt_buffer *out)
{
	struct hwt_json json = start_tail("branch", out);

	hwt_json_string(&json, "flags", hwt_branch_kind(branch->flags).text);
	put_if_true(&json, "in_tx", branch->flags & HWT_BRANCH_IN_TX);
	put_code(&json, options, &ip_keys, &branch->from);
	put_code(&json, options, &target_keys, &branch->to);
	end_line(&json);
}

static void gap(const struct hwt_line_options *options, const struct hwt_origin *origin,
		const struct hwt_gap *gap, const char *message, struct hwt_buffer *out)
{
	struct hwt_json json = start_line(options, origin, "gap", out);

	hwt_json_string(&json, "cause", hwt_gap_cause_key(gap->cause));
	hwt_json_string(&json, "message", message);
	hwt_json_gap_encoding(&json, gap);
	put_location(&json, &ip_keys, &gap->where);
	end_line(&json);
}

static void pause(const struct hwt_line_options *options, const struct hwt_origin *origin,
		  const char *cause, const char *message, struct hwt_buffer *out)
{
	struct hwt_json json = start_line(options, origin, "break", out);

	hwt_json_string(&json, "cause", cause);
	hwt_json_string(&json, "message", message);
	end_line(&json);
}

static void trigger(const struct hwt_line_options *options, const struct hwt_origin *origin,
		    const char *function, struct hwt_buffer *out)
{
	struct hwt_json json = start_line(options, origin, "trigger", out);

	hwt_json_string(&json, "sym", function);
	end_line(&json);
}

static void put_registers(struct hwt_json *json, const struct hwt_sample *sample)
{
	char spare[8];

	hwt_json_open_object(json, "registers");
	for (uint64_t left = sample->user.known; left; left &= left - 1) {
		unsigned number = (unsigned)__builtin_ctzll(left);

		hwt_json_hex(json, hwt_sample_register_name(sample, number, spare),
			     sample->user.values[number]);
	}
	hwt_json_close_object(json);
}

static void put_stack(struct hwt_json *json, unsigned fields, const struct hwt_sample *sample)
{
	hwt_json_open_array(json, "stack");
	hwt_vec_each(frame, &sample->frames) {
		hwt_json_open_object(json, NULL);
		put_location(json, &ip_keys, frame);
		put_inlined(json, &ip_keys,
			    hwt_inlined_in_frame(fields, sample,
						 (size_t)(frame - sample->frames.items)));
		hwt_json_close_object(json);
	}
	hwt_json_close_array(json);
}

static void put_last_branches(struct hwt_json *json, const struct hwt_sample *sample)
{
	hwt_json_open_array(json, "last_branches");
	hwt_vec_each(entry, &sample->last_branches) {
		hwt_json_open_object(json, NULL);
		put_location(json, &ip_keys, &entry->from);
		put_location(json, &target_keys, &entry->to);
		hwt_json_close_object(json);
	}
	hwt_json_close_array(json);
}

static void sample(const struct hwt_line_options *options, const struct hwt_origin *origin,
		   const struct hwt_sample *sample, struct hwt_buffer *out)
{
	struct hwt_sample_details details = hwt_sample_details(sample);
	struct hwt_json json = start_line(options, origin, "sample", out);

	hwt_json_string(&json, "event", hwt_sample_name(sample));
	if (*details.text)
		hwt_json_string(&json, "details", details.text);
	hwt_json_uint(&json, "period", sample->period);
	if (sample->ipc.cycles) {
		hwt_json_uint(&json, "instructions", sample->ipc.instructions);
		hwt_json_cycles(&json, sample->ipc.instructions, sample->ipc.cycles);
	}
	put_code(&json, options, &ip_keys, &sample->ip);
	if (sample->user.known)
		put_registers(&json, sample);
	put_if_true(&json, "unplaced", sample->is_unplaced);
	if (sample->frames.count)
		put_stack(&json, options->fields, sample);
	if (sample->last_branches.count)
		put_last_branches(&json, sample);
	end_line(&json);
}

static void put_source(struct hwt_json *json, const struct hwt_source_line *source)
{
	hwt_json_string(json, "file", source->file);
	hwt_json_id(json, "line", source->file ? (int)source->line : HWT_NONE);
}

static void instruction(const struct hwt_line_options *options,
			const struct hwt_source_location *location, const char *text,
			bool is_unfinished, struct hwt_buffer *out)
{
	struct hwt_json json = start_tail("instruction", out);

	put_code(&json, options, &ip_keys, &location->location);
	hwt_json_string(&json, "disassembly", text);
	put_source(&json, &location->source);
	put_if_true(&json, "unfinished", is_unfinished);
	end_line(&json);
}

static void call(const struct hwt_call *call, size_t depth, struct hwt_buffer *out)
{
	struct hwt_json json = start_tail("call", out);
	const struct hwt_function *function = call->function;
	const char *label = hwt_function_label(function);
	const char *name = function->symbol ? hwt_function_name(function) : label;

	hwt_json_string(&json, "sym", name);
	if (strcmp(label, name) != 0)
		hwt_json_string(&json, "label", label);
	hwt_json_uint(&json, "depth", depth);
	put_if_true(&json, "under_way", call->entry != HWT_SEEN);
	put_if_true(&json, "inlined", call->inlined);
	put_if_true(&json, "continued", call->is_continued);
	end_line(&json);
}

void hwt_json_frame(struct hwt_json *json, unsigned fields, const struct hwt_source_location *frame)
{
	put_location(json, &ip_keys, &frame->location);
	put_inlined(json, &ip_keys, hwt_inlined_at(fields, &frame->location));
	put_source(json, &frame->source);
}

void hwt_json_backtrace(struct hwt_json *json, unsigned fields,
			const struct hwt_backtrace *backtrace)
{
	hwt_json_bool(json, "partial", backtrace->why_partial);
	hwt_json_open_array(json, "stack");
	hwt_vec_each(frame, &backtrace->frames) {
		hwt_json_open_object(json, NULL);
		hwt_json_frame(json, fields, frame);
		if (backtrace->omitted && frame == &backtrace->frames.items[backtrace->omitted_at])
			hwt_json_uint(json, "omitted_before", backtrace->omitted);
		hwt_json_close_object(json);
	}
	hwt_json_close_array(json);
}

static void backtrace(const struct hwt_line_options *options, const struct hwt_origin *origin,
		      const struct hwt_backtrace *backtrace, struct hwt_buffer *out)
{
	struct hwt_json json = start_line(options, origin, "stack", out);

	hwt_json_backtrace(&json, options->fields, backtrace);
	end_line(&json);
}

const struct hwt_line_style hwt_json_lines_style = { head, tail,  instruction, call,  backtrace,
						     gap,  pause, trigger,     sample };
