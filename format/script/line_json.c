/* One JSON object to a line. Addresses are strings, since JSON numbers cannot hold 64 bits. */
#include "format/script/line_style.h"
#include "format/words.h"

static void head(const struct hwt_line_options *options, const struct hwt_origin *origin,
		 struct hwt_buffer *out)
{
	char spare[16];

	hwt_buffer_printf(out, "{\"source\":\"%s\",\"time\":%" PRIu64 ",\"cpu\":",
			  options->emulated ? "emulated" : "hardware", origin->time);
	hwt_put_json_id(out, origin->stream->cpu);
	if (options->counts_ticks)
		hwt_buffer_text(out, ",\"time_unit\":\"ticks\"");
	hwt_buffer_printf(out, ",\"pid\":%d,\"tid\":%d,\"comm\":", origin->task.pid,
			  origin->task.tid);
	hwt_buffer_json(out, hwt_task_name(&origin->task, spare));
}

static void put_member(struct hwt_buffer *out, const char *prefix, const char *key,
		       const char *value)
{
	hwt_buffer_printf(out, ",\"%s%s\":", prefix, key);
	if (value)
		hwt_buffer_json(out, value);
	else
		hwt_buffer_text(out, "null");
}

/* `opening` is all up to the value of the address. */
static void put_location(struct hwt_buffer *out, const char *opening, const char *prefix,
			 const struct hwt_location *location)
{
	struct hwt_symbol *symbol = hwt_function_at(location)->symbol;

	hwt_buffer_printf(out, "%s\"0x%" PRIx64 "\"", opening, location->address);
	put_member(out, prefix, "sym", symbol ? hwt_symbol_name(symbol) : NULL);
	if (symbol)
		hwt_buffer_printf(out, ",\"%ssymoff\":%" PRIu64, prefix,
				  location->offset - symbol->start);
	else
		put_member(out, prefix, "symoff", NULL);
	put_member(out, prefix, "dso", location->image ? location->image->path : NULL);
}

static void tail(const struct hwt_line_options *options, const struct hwt_branch *branch,
		 struct hwt_buffer *out)
{
	(void)options;
	put_member(out, "", "type", "branch");
	put_member(out, "", "flags", hwt_branch_kind(branch->flags).text);
	if (branch->flags & HWT_BRANCH_IN_TX)
		hwt_buffer_text(out, ",\"in_tx\":true");
	put_location(out, ",\"ip\":", "", &branch->from);
	put_location(out, ",\"addr\":", "addr_", &branch->to);
	hwt_buffer_text(out, "}\n");
}

static void gap(const struct hwt_line_options *options, const struct hwt_origin *origin,
		const struct hwt_gap *gap, const char *message, struct hwt_buffer *out)
{
	head(options, origin, out);
	put_member(out, "", "type", "gap");
	put_member(out, "", "cause", hwt_gap_cause_key(gap->cause));
	put_member(out, "", "message", message);
	put_location(out, ",\"ip\":", "", &gap->where);
	hwt_buffer_text(out, "}\n");
}

static void pause(const struct hwt_line_options *options, const struct hwt_origin *origin,
		  const char *cause, const char *message, struct hwt_buffer *out)
{
	head(options, origin, out);
	put_member(out, "", "type", "break");
	put_member(out, "", "cause", cause);
	put_member(out, "", "message", message);
	hwt_buffer_text(out, "}\n");
}

static void trigger(const struct hwt_line_options *options, const struct hwt_origin *origin,
		    const char *function, struct hwt_buffer *out)
{
	head(options, origin, out);
	put_member(out, "", "type", "trigger");
	put_member(out, "", "sym", function);
	hwt_buffer_text(out, "}\n");
}

static void put_registers(struct hwt_buffer *out, const struct hwt_sample *sample)
{
	char spare[8];

	for (uint64_t left = sample->user.known; left; left &= left - 1) {
		unsigned number = (unsigned)__builtin_ctzll(left);

		hwt_buffer_printf(out, "%s\"%s\":\"0x%" PRIx64 "\"",
				  left == sample->user.known ? ",\"registers\":{" : ",",
				  hwt_sample_register_name(sample, number, spare),
				  sample->user.values[number]);
	}
	if (sample->user.known)
		hwt_buffer_u8(out, '}');
}

static void sample(const struct hwt_line_options *options, const struct hwt_origin *origin,
		   const struct hwt_sample *sample, struct hwt_buffer *out)
{
	struct hwt_sample_details details = hwt_sample_details(sample);

	head(options, origin, out);
	put_member(out, "", "type", "sample");
	put_member(out, "", "event", hwt_sample_name(sample));
	if (*details.text)
		put_member(out, "", "details", details.text);
	hwt_buffer_printf(out, ",\"period\":%" PRIu64, sample->period);
	put_location(out, ",\"ip\":", "", &sample->ip);
	put_registers(out, sample);
	if (sample->is_unplaced)
		hwt_buffer_text(out, ",\"unplaced\":true");
	hwt_vec_each(frame, &sample->frames) {
		put_location(out,
			     frame == sample->frames.items ? ",\"stack\":[{\"ip\":" : ",{\"ip\":",
			     "", frame);
		hwt_buffer_text(out, frame == hwt_vec_last(&sample->frames) ? "}]" : "}");
	}
	hwt_vec_each(entry, &sample->last_branches) {
		put_location(out,
			     entry == sample->last_branches.items ? ",\"last_branches\":[{\"ip\":"
								  : ",{\"ip\":",
			     "", &entry->from);
		put_location(out, ",\"addr\":", "addr_", &entry->to);
		hwt_buffer_text(out, entry == hwt_vec_last(&sample->last_branches) ? "}]" : "}");
	}
	hwt_buffer_text(out, "}\n");
}

static void put_source(struct hwt_buffer *out, const struct hwt_source_line *source)
{
	put_member(out, "", "file", source->file);
	hwt_buffer_text(out, ",\"line\":");
	hwt_put_json_id(out, source->file ? (int)source->line : HWT_NONE);
}

static void instruction(const struct hwt_line_options *options,
			const struct hwt_source_location *location, const char *text,
			bool is_unfinished, struct hwt_buffer *out)
{
	(void)options;
	put_member(out, "", "type", "instruction");
	put_location(out, ",\"ip\":", "", &location->location);
	put_member(out, "", "disassembly", text);
	put_source(out, &location->source);
	hwt_buffer_text(out, is_unfinished ? ",\"unfinished\":true}\n" : "}\n");
}

static void call(const char *name, size_t depth, bool is_under_way, struct hwt_buffer *out)
{
	put_member(out, "", "type", "call");
	put_member(out, "", "sym", name);
	hwt_buffer_printf(out, ",\"depth\":%zu%s}\n", depth,
			  is_under_way ? ",\"under_way\":true" : "");
}

static void backtrace(const struct hwt_line_options *options, const struct hwt_origin *origin,
		      const struct hwt_backtrace *backtrace, struct hwt_buffer *out)
{
	head(options, origin, out);
	put_member(out, "", "type", "stack");
	hwt_buffer_printf(out, ",\"partial\":%s,\"stack\":[",
			  backtrace->why_partial ? "true" : "false");
	hwt_vec_each(frame, &backtrace->frames) {
		put_location(out, frame == backtrace->frames.items ? "{\"ip\":" : ",{\"ip\":", "",
			     &frame->location);
		put_source(out, &frame->source);
		hwt_buffer_u8(out, '}');
	}
	hwt_buffer_text(out, "]}\n");
}

const struct hwt_line_style hwt_json_lines_style = { head, tail,  instruction, call,  backtrace,
						     gap,  pause, trigger,     sample };
