/*
 * The call graph by lines in Callgrind's format, which Valgrind's manual specifies.
 *
 * Its readers take a function's inclusive cost from the calls of it. So the outermost calls get a
 * caller too, and a call whose entry the trace does not show is still written as one.
 */
#include "analysis/lines/graph.h"
#include "format/exports.h"

#define ROOT "[root]"
#define UNKNOWN "???"

/* A line's own cost, or that of its calls of one function. */
struct record {
	const struct hwt_site *site;		/* NULL for the root */
	const struct hwt_site_function *callee; /* NULL for its own cost */
	uint64_t calls;
	struct hwt_line_cost cost;
};

/* Each name is spelled once, and has a number after that. The three kinds are numbered apart. */
enum name_kind {
	OBJECTS,
	FILES,
	FUNCTIONS,
	NAME_KINDS
};

struct writer {
	struct hwt_buffer *out;
	bool has_time;
	HWT_VEC(struct record) records;
	const struct hwt_site_file *file; /* of the next line */
	struct hwt_map names[NAME_KINDS];
	struct hwt_arena arena;
};

static void writer_fini(struct writer *w)
{
	hwt_vec_fini(&w->records);
	for (size_t kind = 0; kind < NAME_KINDS; kind++)
		hwt_map_fini(&w->names[kind]);
	hwt_arena_fini(&w->arena);
}

/* ---- Names ---- */

static void put_name(struct writer *w, const char *key, enum name_kind kind, const void *named,
		     const char *name)
{
	size_t *number =
		hwt_map_obtain(&w->names[kind], (uintptr_t)named, 0, &w->arena, sizeof(*number));

	w->out->failed |= !number;
	if (number && *number) {
		hwt_buffer_printf(w->out, "%s=(%zu)\n", key, *number);
	} else if (number) {
		hwt_buffer_printf(w->out, "%s=(%zu) ", key, *number = w->names[kind].count);
		hwt_buffer_name(w->out, name);
		hwt_buffer_u8(w->out, '\n');
	}
}

/* In these three, NULL is the root or an unknown file. */

static void put_object(struct writer *w, const char *key, const struct hwt_site_function *owner)
{
	const struct hwt_image *image = owner ? hwt_whole_image(owner->function->image) : NULL;

	put_name(w, key, OBJECTS, image, image ? image->path : UNKNOWN);
}

static void put_file(struct writer *w, const char *key, const struct hwt_site_file *file)
{
	put_name(w, key, FILES, file, file ? file->path : UNKNOWN);
}

static void put_function(struct writer *w, const char *key, const struct hwt_site_function *owner)
{
	put_name(w, key, FUNCTIONS, owner, owner ? hwt_function_label(owner->function) : ROOT);
}

/* ---- Records ---- */

static const struct hwt_site_function *owner_of(const struct record *record)
{
	return record->site ? record->site->owner : NULL;
}

/* Code that has no line is put in its function's file. */
static const struct hwt_site_file *file_of(const struct record *record)
{
	const struct hwt_site_function *owner = owner_of(record);

	return owner ? record->site->file ?: owner->file : NULL;
}

static unsigned line_of(const struct record *record)
{
	return record->site ? record->site->line : 0;
}

#define RANK(numbered) ((numbered) ? (uint64_t)(numbered)->number + 1 : 0)

static int by_place(const void *a, const void *b)
{
	const struct record *x = a, *y = b;

	if (owner_of(x) != owner_of(y))
		return hwt_compare(RANK(owner_of(x)), RANK(owner_of(y)));
	if (file_of(x) != file_of(y))
		return hwt_compare(RANK(file_of(x)), RANK(file_of(y)));
	if (line_of(x) != line_of(y))
		return hwt_compare(line_of(x), line_of(y));
	return hwt_compare(RANK(x->callee), RANK(y->callee));
}

static enum hwt_status add_record(struct writer *w, struct record record, struct hwt_error *err)
{
	return record.calls || hwt_has_line_cost(record.cost)
		       ? hwt_vec_add(&w->records, record, err)
		       : HWT_OK;
}

/* The inlined copies of a line have a site each, and become one record here. */
static enum hwt_status list_records(struct writer *w, const struct hwt_line_graph *graph,
				    struct hwt_error *err)
{
	size_t kept = 0;

	for (size_t i = 0; i < graph->self.count; i++)
		HWT_TRY(add_record(w,
				   (struct record){ graph->sites.list.items[i], NULL, 0,
						    graph->self.items[i] },
				   err));
	hwt_vec_each(edge, &graph->edges)
		HWT_TRY(add_record(w,
				   (struct record){ (*edge)->from, (*edge)->callee, (*edge)->calls,
						    (*edge)->inclusive },
				   err));
	hwt_vec_sort(&w->records, by_place);
	hwt_vec_each(record, &w->records) {
		if (kept && by_place(&w->records.items[kept - 1], record) == 0) {
			w->records.items[kept - 1].calls += record->calls;
			hwt_line_cost_add(&w->records.items[kept - 1].cost, record->cost);
		} else {
			w->records.items[kept++] = *record;
		}
	}
	w->records.count = kept;
	return HWT_OK;
}

static void put_cost(const struct writer *w, struct hwt_line_cost cost)
{
	hwt_buffer_printf(w->out, " %" PRIu64, cost.instructions);
	if (w->has_time)
		hwt_buffer_printf(w->out, " %" PRIu64, cost.running);
	hwt_buffer_u8(w->out, '\n');
}

static void start_function(struct writer *w, const struct hwt_site_function *owner)
{
	hwt_buffer_u8(w->out, '\n');
	put_object(w, "ob", owner);
	put_file(w, "fl", w->file = owner ? owner->file : NULL);
	put_function(w, "fn", owner);
}

/*
 * callgrind_annotate removes the current folder from every path but a callee's, and then takes the
 * callee for another function. Naming its file only where it differs keeps that rare.
 */
static void put_callee(struct writer *w, const struct record *record)
{
	const struct hwt_site_function *owner = owner_of(record), *callee = record->callee;

	put_object(w, "cob", callee);
	if (callee->file != w->file || (owner && callee->file != owner->file))
		put_file(w, "cfi", callee->file);
	put_function(w, "cfn", callee);
	hwt_buffer_printf(w->out, "calls=%" PRIu64 " %u\n", hwt_max(record->calls, 1),
			  callee->line);
}

static void put_record(struct writer *w, const struct record *record)
{
	const struct hwt_site_function *owner = owner_of(record);

	if (record == w->records.items || owner != owner_of(record - 1))
		start_function(w, owner);
	if (file_of(record) != w->file) {
		w->file = file_of(record);
		put_file(w, owner && w->file == owner->file ? "fe" : "fi", w->file);
	}
	if (record->callee)
		put_callee(w, record);
	hwt_buffer_printf(w->out, "%u", line_of(record));
	put_cost(w, record->cost);
}

/* ---- The file ---- */

static void put_header(const struct writer *w, const struct hwt_export_data *data,
		       struct hwt_line_cost total)
{
	const char *time = hwt_export_time_unit(data) == HWT_TIME_TICKS ? "ticks" : "ns";

	hwt_buffer_text(w->out, "# callgrind format\nversion: 1\ncreator: hwtrace\n");
	if (data->is_emulated)
		hwt_buffer_text(w->out, "desc: " HWT_EMULATED_REMARK "\n");
	hwt_buffer_text(w->out, "positions: line\nevent: Ir : Instructions\n");
	if (w->has_time)
		hwt_buffer_printf(w->out, "event: %s : Running time\nevents: Ir %s\n", time, time);
	else
		hwt_buffer_text(w->out, "events: Ir\n");
	hwt_buffer_text(w->out, "summary:");
	put_cost(w, total);
}

enum hwt_status hwt_export_callgrind(const struct hwt_export_data *data, struct hwt_output *out,
				     struct hwt_error *err)
{
	struct hwt_line_graph graph HWT_CLEANUP(hwt_line_graph_fini) = { 0 };
	struct writer w HWT_CLEANUP(writer_fini) = {
		.out = &out->pending, .has_time = hwt_export_time_unit(data) != HWT_TIME_NONE
	};
	struct hwt_line_cost total = { 0 };

	HWT_TRY(hwt_line_graph_collect(&graph, data->flow, err));
	HWT_TRY(list_records(&w, &graph, err));
	hwt_vec_each(self, &graph.self)
		hwt_line_cost_add(&total, *self);
	put_header(&w, data, total);
	hwt_vec_each(record, &w.records) {
		put_record(&w, record);
		HWT_TRY(hwt_output_spill(out, err));
	}
	hwt_buffer_text(w.out, "\ntotals:");
	put_cost(&w, total);
	return HWT_OK;
}
