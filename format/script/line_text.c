/* The text of perf script, column for column, so that its parsers work. */
#include "base/clock.h"
#include "base/numbers.h"
#include "format/gaps.h"
#include "format/ipc.h"
#include "format/names.h"
#include "format/perf_names.h"
#include "format/script/line_style.h"

static void put_time(struct hwt_buffer *out, uint64_t time, bool nanoseconds)
{
	hwt_buffer_printf(out, "%5" PRIu64 ".%0*" PRIu64, time / HWT_NS_PER_SECOND,
			  nanoseconds ? 9 : 6, time % HWT_NS_PER_SECOND / (nanoseconds ? 1 : 1000));
}

static void put_comm(struct hwt_buffer *out, const struct hwt_task *task)
{
	char spare[16];
	const char *name = hwt_task_name(task, spare);

	for (size_t width = strlen(name); width < 16; width++)
		hwt_buffer_u8(out, ' ');
	hwt_buffer_name(out, name);
	hwt_buffer_u8(out, ' ');
}

static void put_origin(const struct hwt_line_options *options, unsigned fields,
		       const struct hwt_origin *origin, struct hwt_buffer *out)
{
	const struct hwt_task *task = &origin->task;

	if (fields & HWT_FIELD_COMM)
		put_comm(out, task);
	if ((fields & HWT_FIELD_PID) && (fields & HWT_FIELD_TID))
		hwt_buffer_printf(out, "%5d/%-5d ", task->pid, task->tid);
	else if (fields & (HWT_FIELD_PID | HWT_FIELD_TID))
		hwt_buffer_printf(out, "%5d ", fields & HWT_FIELD_PID ? task->pid : task->tid);
	if (fields & HWT_FIELD_CPU)
		hwt_buffer_printf(out, "[%03d] ", origin->stream->cpu);
	if (fields & HWT_FIELD_TIME) {
		put_time(out, origin->time, options->nanoseconds);
		hwt_buffer_text(out, ": ");
	}
}

static void head(const struct hwt_line_options *options, const struct hwt_origin *origin,
		 struct hwt_buffer *out)
{
	put_origin(options, options->fields, origin, out);
	if (options->fields & HWT_FIELD_PERIOD)
		hwt_buffer_text(out, "         1 ");
	if (options->fields & HWT_FIELD_EVENT)
		hwt_buffer_text(out, options->user_only ? "branches:u: " : "branches: ");
}

static void put_inlined(struct hwt_buffer *out, const struct hwt_scope *scope)
{
	for (unsigned depth = 1; scope && depth <= scope->depth; depth++) {
		hwt_buffer_text(out, depth == 1 ? " [inlined: " : " > ");
		hwt_buffer_name(out, hwt_function_name(hwt_scope_at_depth(scope, depth)->function));
		hwt_buffer_text(out, depth == scope->depth ? "]" : "");
	}
}

static void put_inlined_frame(struct hwt_buffer *out, uint64_t address,
			      const struct hwt_scope *scope)
{
	hwt_buffer_printf(out, "%16" PRIx64 " ", address);
	hwt_buffer_name(out, hwt_function_name(scope->function));
	hwt_buffer_text(out, " (inlined)");
}

static void put_location(struct hwt_buffer *out, unsigned fields,
			 const struct hwt_location *location)
{
	hwt_buffer_printf(out, "%16" PRIx64, location->address);
	if (fields & HWT_FIELD_SYM) {
		struct hwt_symbol *symbol = hwt_symbol_at(location);

		hwt_buffer_u8(out, ' ');
		hwt_buffer_name(out, symbol ? hwt_symbol_name(symbol) : HWT_UNKNOWN);
		if (symbol && (fields & HWT_FIELD_SYMOFF))
			hwt_buffer_printf(out, "+0x%" PRIx64, location->offset - symbol->start);
	}
	put_inlined(out, hwt_inlined_at(fields, location));
	if (fields & HWT_FIELD_DSO) {
		hwt_buffer_text(out, " (");
		hwt_buffer_name(out, location->image ? location->image->path : HWT_UNKNOWN);
		hwt_buffer_u8(out, ')');
	}
}

/* perf gives it a line of its own, with the file's last name only. */
static void put_srcline(struct hwt_buffer *out, unsigned fields,
			const struct hwt_location *location)
{
	if (!(fields & HWT_FIELD_SRCLINE))
		return;

	struct hwt_source_line source = hwt_source_at(location->image, location->offset);
	if (!source.file)
		return;
	hwt_buffer_text(out, "\n  ");
	hwt_buffer_name(out, basename(source.file));
	hwt_buffer_printf(out, ":%u", source.line);
}

static void tail(const struct hwt_line_options *options, const struct hwt_branch *branch,
		 struct hwt_buffer *out)
{
	unsigned fields = options->fields;

	if ((fields & HWT_FIELD_FLAGS) && (branch->flags & HWT_BRANCH_IN_TX))
		hwt_buffer_printf(out, "  %-15s   (x) ", hwt_branch_kind(branch->flags).text);
	else if (fields & HWT_FIELD_FLAGS)
		hwt_buffer_printf(out, "  %-21s ", hwt_branch_kind(branch->flags).text);
	if (fields & HWT_FIELD_IP) {
		hwt_buffer_u8(out, ' ');
		put_location(out, fields, &branch->from);
	}
	if (fields & HWT_FIELD_ADDR) {
		hwt_buffer_text(out, " => ");
		put_location(out, fields, &branch->to);
	}
	put_srcline(out, fields, &branch->from);
	hwt_buffer_u8(out, '\n');
}

static void put_labelled_origin(struct hwt_buffer *out, const struct hwt_origin *origin)
{
	hwt_buffer_printf(out, " time " HWT_SECONDS " cpu %d pid %d tid %d",
			  HWT_SECONDS_OF(origin->time), origin->stream->cpu, origin->task.pid,
			  origin->task.tid);
}

static void gap(const struct hwt_line_options *options, const struct hwt_origin *origin,
		const struct hwt_gap *gap, const char *message, struct hwt_buffer *out)
{
	(void)options;
	hwt_buffer_text(out, " instruction trace error type 1");
	put_labelled_origin(out, origin);
	hwt_buffer_printf(out, " ip %#" PRIx64 " code %u: ", gap->where.address,
			  hwt_gap_perf_code(gap->cause));
	hwt_buffer_name(out, message);
	hwt_buffer_u8(out, '\n');
}

static void pause(const struct hwt_line_options *options, const struct hwt_origin *origin,
		  const char *cause, const char *message, struct hwt_buffer *out)
{
	(void)options, (void)cause;
	hwt_buffer_text(out, " instruction trace break");
	put_labelled_origin(out, origin);
	hwt_buffer_printf(out, ": %s\n", message);
}

static void trigger(const struct hwt_line_options *options, const struct hwt_origin *origin,
		    const char *function, struct hwt_buffer *out)
{
	(void)options;
	hwt_buffer_text(out, " instruction trace trigger");
	put_labelled_origin(out, origin);
	hwt_buffer_text(out, ": ");
	hwt_buffer_name(out, function);
	hwt_buffer_u8(out, '\n');
}

static void put_registers(struct hwt_buffer *out, const struct hwt_sample *sample)
{
	char spare[8];

	hwt_buffer_printf(out, " ABI:%" PRIu64 " ", sample->registers_abi);
	for (uint64_t left = sample->user.known; left; left &= left - 1) {
		unsigned number = (unsigned)__builtin_ctzll(left);

		hwt_buffer_printf(out, "%5s:0x%" PRIx64 " ",
				  hwt_sample_register_name(sample, number, spare),
				  sample->user.values[number]);
	}
}

static void put_branch_end(struct hwt_buffer *out, unsigned fields,
			   const struct hwt_location *location)
{
	struct hwt_symbol *symbol = fields & HWT_FIELD_BRSTACK ? NULL : hwt_symbol_at(location);

	if (fields & HWT_FIELD_BRSTACK)
		hwt_buffer_printf(out, "0x%" PRIx64, location->address);
	else
		hwt_buffer_name(out, symbol ? hwt_symbol_name(symbol) : HWT_UNKNOWN);
	if (symbol)
		hwt_buffer_printf(out, "+0x%" PRIx64, location->offset - symbol->start);
	hwt_buffer_u8(out, '/');
}

static void put_last_branch(struct hwt_buffer *out, unsigned fields,
			    const struct hwt_last_branch *entry)
{
	unsigned flags = entry->flags;

	hwt_buffer_u8(out, ' ');
	put_branch_end(out, fields, &entry->from);
	put_branch_end(out, fields, &entry->to);
	hwt_buffer_printf(out, "%c/%c/%c/%u ",
			  flags & HWT_LAST_BRANCH_PREDICTED	 ? 'P'
			  : flags & HWT_LAST_BRANCH_MISPREDICTED ? 'M'
								 : '-',
			  flags & HWT_LAST_BRANCH_IN_TX ? 'X' : '-',
			  flags & HWT_LAST_BRANCH_ABORT ? 'A' : '-', entry->cycles);
}

static void put_sample_frame(struct hwt_buffer *out, unsigned fields,
			     const struct hwt_sample *sample, size_t index)
{
	const struct hwt_location *frame = &sample->frames.items[index];

	for (const struct hwt_scope *scope = hwt_inlined_in_frame(fields, sample, index);
	     scope && scope->caller; scope = scope->caller) {
		put_inlined_frame(out, frame->address, scope);
		hwt_buffer_text(out, "\n\t");
	}
	put_location(out, fields & ~(unsigned)HWT_FIELD_INLINED, frame);
	put_srcline(out, fields, frame);
	hwt_buffer_u8(out, '\n');
}

static void sample(const struct hwt_line_options *options, const struct hwt_origin *origin,
		   const struct hwt_sample *sample, struct hwt_buffer *out)
{
	unsigned fields = options->sample_fields;
	const char *name = hwt_sample_name(sample);
	struct hwt_sample_details details = hwt_sample_details(sample);

	put_origin(options, fields, origin, out);
	if (fields & HWT_FIELD_PERIOD)
		hwt_buffer_printf(out, "%10" PRIu64 " ", sample->period);
	if (fields & HWT_FIELD_EVENT) {
		hwt_buffer_name(out, name ? name : HWT_UNKNOWN);
		hwt_buffer_text(out, sample->user_only ? ":u: " : ": ");
	}
	if ((fields & HWT_FIELD_SYNTH) && *details.text)
		hwt_buffer_printf(out, " %s ", details.text);
	if ((fields & HWT_FIELD_ADDR) && sample->has_addr)
		hwt_buffer_printf(out, "%16" PRIx64, sample->addr.address);
	if ((fields & HWT_FIELD_IP) && !sample->frames.count) {
		hwt_buffer_u8(out, ' ');
		put_location(out, fields, &sample->ip);
	}
	if (!(fields & HWT_FIELD_IP) || !sample->frames.count)
		put_srcline(out, fields, &sample->ip);
	for (size_t i = 0; (fields & HWT_FIELD_IP) && i < sample->frames.count; i++) {
		hwt_buffer_text(out, i ? "\t" : "\n\t");
		put_sample_frame(out, fields, sample, i);
	}
	if ((fields & HWT_FIELD_UREGS) && sample->user.known)
		put_registers(out, sample);
	for (size_t i = 0; (fields & (HWT_FIELD_BRSTACK | HWT_FIELD_BRSTACKSYM)) &&
			   i < sample->last_branches.count;
	     i++)
		put_last_branch(out, fields, &sample->last_branches.items[i]);
	if (fields & HWT_FIELD_IPC)
		hwt_put_ipc_field(out, sample->ipc);
	hwt_buffer_u8(out, '\n');
}

static void put_source(struct hwt_buffer *out, const struct hwt_source_line *source)
{
	if (!source->file)
		return;
	hwt_buffer_text(out, "  ");
	hwt_buffer_name(out, source->file);
	hwt_buffer_printf(out, ":%u", source->line);
}

static void pad(struct hwt_buffer *out, size_t start, size_t width)
{
	hwt_buffer_printf(out, "%*s", (int)(width - hwt_min(out->size - start, width)), "");
}

static void instruction(const struct hwt_line_options *options,
			const struct hwt_source_location *location, const char *text,
			bool is_unfinished, struct hwt_buffer *out)
{
	size_t start = out->size;

	if (options->fields & HWT_FIELD_IP) {
		put_location(out, options->fields, &location->location);
		pad(out, start, options->fields & HWT_FIELD_SYM ? 40 : 0);
	}
	hwt_buffer_text(out, "  ");
	start = out->size;
	hwt_buffer_text(out, text);
	pad(out, start, location->source.file ? 32 : 0);
	put_source(out, &location->source);
	hwt_buffer_text(out, is_unfinished ? "  <- stopped here, before it completed\n" : "\n");
}

static void call(const struct hwt_call *call, size_t depth, struct hwt_buffer *out)
{
	const size_t deepest_indent = 100;

	hwt_buffer_printf(out, "%*s", (int)(2 * hwt_min(depth, deepest_indent)), "");
	if (depth > deepest_indent)
		hwt_buffer_printf(out, "[%zu] ", depth);
	hwt_buffer_name(out, hwt_function_label(call->function));
	hwt_buffer_text(out, call->inlined ? " [inlined]" : "");
	hwt_buffer_text(out, call->entry == HWT_SEEN ? "\n"
			     : call->is_continued    ? " (continued)\n"
						     : " (under way)\n");
}

static void backtrace(const struct hwt_line_options *options, const struct hwt_origin *origin,
		      const struct hwt_backtrace *backtrace, struct hwt_buffer *out)
{
	size_t number = 0;

	hwt_buffer_printf(out, "\ncall stack of thread %d", origin->task.tid);
	hwt_buffer_printf(out, backtrace->why_partial ? " (partial: %s):\n" : ":\n",
			  backtrace->why_partial);
	hwt_vec_each(frame, &backtrace->frames) {
		const struct hwt_source_line *source = &frame->source;

		if (backtrace->omitted &&
		    frame == &backtrace->frames.items[backtrace->omitted_at]) {
			size_t omitted = backtrace->omitted + backtrace->omitted_inlined;

			hwt_buffer_printf(out, "  ... %s more frames\n",
					  hwt_group_digits(omitted).text);
			number += omitted;
		}
		for (const struct hwt_scope *scope =
			     hwt_inlined_at(options->fields, &frame->location);
		     scope && scope->caller; source = &scope->call_site, scope = scope->caller) {
			hwt_buffer_printf(out, "  #%-3zu", number++);
			put_inlined_frame(out, frame->location.address, scope);
			put_source(out, source);
			hwt_buffer_u8(out, '\n');
		}
		hwt_buffer_printf(out, "  #%-3zu", number++);
		put_location(out,
			     HWT_FIELD_SYM | HWT_FIELD_SYMOFF |
				     (frame->source.file ? 0 : HWT_FIELD_DSO),
			     &frame->location);
		put_source(out, source);
		hwt_buffer_u8(out, '\n');
	}
}

const struct hwt_line_style hwt_perf_script_style = { head, tail,  instruction, call,  backtrace,
						      gap,  pause, trigger,	sample };
