/* One JSON object to a line. Addresses are strings, since JSON numbers cannot hold 64 bits. */
#include "output/line_style.h"
#include "output/words.h"

static void head(const struct hwt_line_options *options, const struct hwt_origin *origin,
		 struct hwt_buffer *out)
{
	char spare[16];

	hwt_buffer_printf(out, "{\"source\":\"%s\",\"time\":%" PRIu64 ",\"cpu\":",
			  options->emulated ? "emulated" : "hardware", origin->time);
	hwt_put_json_id(out, origin->stream->cpu);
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

static void put_place(struct hwt_buffer *out, const char *key, const char *prefix,
		      const struct hwt_place *place)
{
	struct hwt_symbol *symbol = hwt_image_symbol(place->image, place->offset, NULL);

	hwt_buffer_printf(out, ",\"%s\":\"0x%" PRIx64 "\"", key, place->address);
	put_member(out, prefix, "sym", symbol ? hwt_symbol_name(symbol) : NULL);
	if (symbol)
		hwt_buffer_printf(out, ",\"%ssymoff\":%" PRIu64, prefix,
				  place->offset - symbol->start);
	else
		put_member(out, prefix, "symoff", NULL);
	put_member(out, prefix, "dso", place->image ? place->image->path : NULL);
}

static void tail(const struct hwt_line_options *options, const struct hwt_branch *branch,
		 struct hwt_buffer *out)
{
	(void)options;
	put_member(out, "", "type", "branch");
	put_member(out, "", "flags", hwt_branch_kind(branch->flags).text);
	if (branch->flags & HWT_BRANCH_IN_TX)
		hwt_buffer_text(out, ",\"in_tx\":true");
	put_place(out, "ip", "", &branch->from);
	put_place(out, "addr", "addr_", &branch->to);
	hwt_buffer_text(out, "}\n");
}

static void gap(const struct hwt_line_options *options, const struct hwt_origin *origin,
		const struct hwt_gap *gap, const char *message, struct hwt_buffer *out)
{
	head(options, origin, out);
	put_member(out, "", "type", "gap");
	put_member(out, "", "cause", hwt_gap_cause_key(gap->cause));
	put_member(out, "", "message", message);
	put_place(out, "ip", "", &gap->where);
	hwt_buffer_text(out, "}\n");
}

static void away(const struct hwt_line_options *options, const struct hwt_origin *origin,
		 struct hwt_buffer *out)
{
	head(options, origin, out);
	put_member(out, "", "type", "break");
	hwt_buffer_text(out, "}\n");
}

const struct hwt_line_style hwt_json_lines_style = { head, tail, gap, away };
