/* A row for each call, as the CSV of RFC 4180 but with Unix's line ends. */
#include "analysis/call_table.h"
#include "base/json.h"
#include "format/exports.h"

#define HEADER \
	"id,parent,pid,tid,function,dso,depth,start,duration,instructions,self_instructions\n"

/* Room for all of a row but its two names. */
#define LONGEST_NUMBERS (2 * sizeof(struct hwt_call_id_text) + 7 * (HWT_JSON_LONGEST_NUMBER + 1))

/* What every row of one function has. */
struct spelling {
	const uint8_t *cells; /* its name and its file, each with a comma after it */
	size_t size;
	uint16_t hash;
};

struct writer {
	struct hwt_output *out;
	bool has_times;
	struct hwt_map spellings; /* by function ID */
	struct hwt_arena arena;
};

static void writer_fini(struct writer *w)
{
	hwt_map_fini(&w->spellings);
	hwt_arena_fini(&w->arena);
}

/*
 * A spreadsheet takes a cell that starts with one of these for a formula, even in quotes. Tabs and
 * line ends would do the same, but are spelled \xNN like all control characters.
 */
static bool looks_like_formula(const char *text)
{
	char first = text[strspn(text, " ")];

	return first && strchr("=+-@", first);
}

/* Every name is quoted, since DuckDB expects no quotes if the first rows have none. */
static void put_cell(struct hwt_buffer *out, const char *name)
{
	struct hwt_buffer safe HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	hwt_buffer_name(&safe, name);

	const char *text = hwt_buffer_string(&safe);
	hwt_buffer_text(out, looks_like_formula(text) ? "\"'" : "\"");
	for (; *text; text++)
		hwt_buffer_put(out, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
	hwt_buffer_text(out, "\",");
	out->failed |= safe.failed;
}

/* NULL if memory ran out. */
static const struct spelling *spelling_of(struct writer *w, const struct hwt_function *function)
{
	struct spelling *known =
		hwt_map_obtain(&w->spellings, function->id, 0, &w->arena, sizeof(*known));

	if (!known || known->cells)
		return known;

	struct hwt_buffer cells HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	put_cell(&cells, hwt_function_label(function));
	put_cell(&cells, hwt_function_file(function));
	if (!cells.failed)
		*known = (struct spelling){ hwt_arena_copy(&w->arena, cells.bytes, cells.size),
					    cells.size,
					    hwt_call_id_hash(hwt_function_name(function)) };
	return known->cells ? known : NULL;
}

/* The cell is empty if the number is not known. */
static uint8_t *spell_number(uint8_t *to, uint64_t number, bool is_known)
{
	if (is_known)
		to = hwt_json_put_digits(to, number);
	*to = ',';
	return to + 1;
}

static uint8_t *spell_id(uint8_t *to, const struct hwt_measured_call *call,
			 const struct spelling *spelling)
{
	if (call->function)
		to = hwt_call_id_spell(to, hwt_call_id_with_hash(call, spelling->hash));
	*to = ',';
	return to + 1;
}

static enum hwt_status put_row(void *context, const struct hwt_call_row *row, struct hwt_error *err)
{
	struct writer *w = context;
	const struct hwt_measured_call *call = &row->call;
	const struct spelling *own = spelling_of(w, call->function);
	const struct spelling *caller =
		row->caller.function ? spelling_of(w, row->caller.function) : own;
	struct hwt_buffer *out = &w->out->pending;
	uint8_t *to = own && caller ? hwt_buffer_room(out, LONGEST_NUMBERS + own->size) : NULL;

	if (!to)
		return hwt_no_memory(err);
	to = spell_id(to, call, own);
	to = spell_id(to, &row->caller, caller);
	to = spell_number(to, (uint64_t)call->task.pid, call->task.pid >= 0);
	to = spell_number(to, (uint64_t)call->task.tid, call->task.tid >= 0);
	to = mempcpy(to, own->cells, own->size);
	to = spell_number(to, row->depth, true);
	to = spell_number(to, call->start, w->has_times && call->start);
	to = spell_number(to, hwt_cost_time(&call->cost), w->has_times && call->start);
	to = spell_number(to, call->cost.instructions, true);
	to = spell_number(to, row->self_instructions, true);
	to[-1] = '\n';
	out->size = (size_t)(to - out->bytes);
	return hwt_output_spill(w->out, err);
}

enum hwt_status hwt_export_calls(const struct hwt_export_data *data, struct hwt_output *out,
				 struct hwt_error *err)
{
	struct writer w HWT_CLEANUP(writer_fini) = {
		.out = out, .has_times = hwt_export_time_unit(data) != HWT_TIME_NONE
	};

	hwt_buffer_text(&out->pending, HEADER);
	return hwt_list_calls(data->flow, put_row, &w, err);
}
