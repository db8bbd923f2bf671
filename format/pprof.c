/*
 * The call tree by lines as pprof's Profile message, compressed. Each site is a location, and each
 * stack a sample. The names and lines are all given, so pprof needs none of the binaries.
 */
#include "analysis/lines/tree.h"
#include "base/gzip.h"
#include "format/exports.h"
#include "format/protobuf.h"

/* Field numbers, from pprof's profile.proto. */
// clang-format off
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE = 2, PROFILE_MAPPING = 3, PROFILE_LOCATION = 4,
       PROFILE_FUNCTION = 5, PROFILE_STRING = 6, PROFILE_COMMENT = 13, PROFILE_DEFAULT_TYPE = 14 };
enum { TYPE_NAME = 1, TYPE_UNIT = 2 };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES = 2 };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_BUILD_ID = 6, MAPPING_HAS_FUNCTIONS = 7,
       MAPPING_HAS_FILES = 8, MAPPING_HAS_LINES = 9, MAPPING_HAS_INLINED = 10 };
enum { LOCATION_ID = 1, LOCATION_MAPPING = 2, LOCATION_LINE = 4, LINE_FUNCTION = 1, LINE_NUMBER = 2 };
enum { FUNCTION_ID = 1, FUNCTION_NAME = 2, FUNCTION_SYMBOL = 3, FUNCTION_FILE = 4, FUNCTION_LINE = 5 };
// clang-format on

#define THINNED_REMARK "The lightest stacks are sampled: flat is exact, and cum an estimate"

struct writer {
	struct hwt_gzip gzip;
	struct hwt_buffer *out;
	uint64_t string_count;
	struct hwt_map mappings, functions, files; /* each value is an ID, or a string's index */
	struct hwt_arena arena;
};

static void writer_fini(struct writer *w)
{
	hwt_gzip_fini(&w->gzip);
	hwt_map_fini(&w->mappings);
	hwt_map_fini(&w->functions);
	hwt_map_fini(&w->files);
	hwt_arena_fini(&w->arena);
}

/* Returns its index. No message may be open. */
static uint64_t put_string(struct writer *w, const char *text)
{
	hwt_pb_text(w->out, PROFILE_STRING, text);
	return w->string_count++;
}

/* It is 0 for a new key. If memory runs out the output fails, and this is a spare. */
static uint64_t *number_for(struct writer *w, struct hwt_map *map, const void *a, const void *b)
{
	uint64_t *number =
		hwt_map_obtain(map, (uintptr_t)a, (uintptr_t)b, &w->arena, sizeof(*number));

	w->out->failed |= !number;
	return number ? number : &w->string_count;
}

/* Returns the index of its name. */
static uint64_t put_sample_type(struct writer *w, const char *name, const char *unit)
{
	uint64_t name_index = put_string(w, name), unit_index = put_string(w, unit);
	size_t type = hwt_pb_open(w->out, PROFILE_SAMPLE_TYPE);

	hwt_pb_number(w->out, TYPE_NAME, name_index);
	hwt_pb_number(w->out, TYPE_UNIT, unit_index);
	hwt_pb_close(w->out, type);
	return name_index;
}

/* ---- Locations ---- */

static uint64_t mapping_id(struct writer *w, const struct hwt_image *image)
{
	uint64_t *id = number_for(w, &w->mappings, image->whole, NULL);

	if (*id)
		return *id;

	uint64_t file = put_string(w, image->whole->path);
	uint64_t build_id = put_string(w, hwt_build_id_hex(&image->whole->build_id).text);
	size_t mapping = hwt_pb_open(w->out, PROFILE_MAPPING);
	hwt_pb_number(w->out, MAPPING_ID, *id = w->mappings.count);
	hwt_pb_number(w->out, MAPPING_FILE, file);
	hwt_pb_number(w->out, MAPPING_BUILD_ID, build_id);
	for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINED; field++)
		hwt_pb_number(w->out, field, true);
	hwt_pb_close(w->out, mapping);
	return *id;
}

/* pprof takes the first mapping for the program's, though the dynamic loader runs before it. */
static void put_program(struct writer *w, const struct hwt_sites *sites)
{
	hwt_vec_each(known, &sites->functions) {
		const struct hwt_image *image = (*known)->function->image;

		if (image && image->kind == HWT_IMAGE_FILE &&
		    !strstr(basename(image->path), ".so")) {
			mapping_id(w, image);
			return;
		}
	}
}

static uint64_t file_index(struct writer *w, const struct hwt_site_file *file)
{
	uint64_t *index = number_for(w, &w->files, file, NULL);

	if (file && !*index)
		*index = put_string(w, file->path);
	return *index;
}

/* A line has no file of its own there, so a function with lines in two files is written twice. */
static uint64_t function_id(struct writer *w, const struct hwt_site *site)
{
	const struct hwt_site_function *owner = site->owner;
	const struct hwt_site_file *file = site->file ? site->file : owner->file;
	uint64_t *id = number_for(w, &w->functions, owner, file);

	if (*id)
		return *id;

	/* pprof shortens a name that equals its symbol, so such a symbol is left out. */
	const char *name = hwt_function_label(owner->function);
	const char *symbol = hwt_function_symbol(owner->function);
	uint64_t name_index = put_string(w, name), path_index = file_index(w, file);
	uint64_t symbol_index = symbol && strcmp(symbol, name) != 0 ? put_string(w, symbol) : 0;

	size_t function = hwt_pb_open(w->out, PROFILE_FUNCTION);
	hwt_pb_number(w->out, FUNCTION_ID, *id = w->functions.count);
	hwt_pb_number(w->out, FUNCTION_NAME, name_index);
	hwt_pb_number(w->out, FUNCTION_SYMBOL, symbol_index);
	hwt_pb_number(w->out, FUNCTION_FILE, path_index);
	hwt_pb_number(w->out, FUNCTION_LINE, file == owner->file ? owner->line : 0);
	hwt_pb_close(w->out, function);
	return *id;
}

static uint64_t location_id(uint32_t site)
{
	return (uint64_t)site + 1;
}

/* What it refers to is written first, since that cannot go inside its message. */
static void put_location(struct writer *w, const struct hwt_site *site)
{
	const struct hwt_image *image = site->owner->function->image;
	uint64_t mapping = image ? mapping_id(w, image) : 0;

	for (const struct hwt_site *frame = site; frame; frame = frame->inlined_at)
		function_id(w, frame);

	size_t location = hwt_pb_open(w->out, PROFILE_LOCATION);
	hwt_pb_number(w->out, LOCATION_ID, location_id(site->number));
	hwt_pb_number(w->out, LOCATION_MAPPING, mapping);
	for (const struct hwt_site *frame = site; frame; frame = frame->inlined_at) {
		size_t line = hwt_pb_open(w->out, LOCATION_LINE);

		hwt_pb_number(w->out, LINE_FUNCTION, function_id(w, frame));
		hwt_pb_number(w->out, LINE_NUMBER, frame->line);
		hwt_pb_close(w->out, line);
	}
	hwt_pb_close(w->out, location);
}

/* ---- The profile ---- */

static void put_sample(struct writer *w, const struct hwt_line_node *nodes,
		       const struct hwt_line_node *leaf, bool has_time)
{
	size_t sample = hwt_pb_open(w->out, PROFILE_SAMPLE);
	size_t locations = hwt_pb_open(w->out, SAMPLE_LOCATIONS);

	for (const struct hwt_line_node *node = leaf; node != nodes; node = &nodes[node->parent])
		hwt_pb_varint(w->out, location_id(node->site));
	hwt_pb_close(w->out, locations);
	hwt_pb_number(w->out, SAMPLE_VALUES, leaf->self.instructions);
	if (has_time)
		hwt_pb_number(w->out, SAMPLE_VALUES, leaf->self.running);
	hwt_pb_close(w->out, sample);
}

static void put_header(struct writer *w, const struct hwt_export_data *data,
		       const struct hwt_line_tree *tree, enum hwt_time_unit unit)
{
	put_string(w, "");
	hwt_pb_number(w->out, PROFILE_DEFAULT_TYPE, put_sample_type(w, "instructions", "count"));
	if (unit != HWT_TIME_NONE)
		put_sample_type(w, "time", unit == HWT_TIME_TICKS ? "ticks" : "nanoseconds");
	if (data->is_emulated)
		hwt_pb_number(w->out, PROFILE_COMMENT, put_string(w, HWT_EMULATED_REMARK));
	if (tree->was_thinned)
		hwt_pb_number(w->out, PROFILE_COMMENT, put_string(w, THINNED_REMARK));
	put_program(w, &tree->sites);
}

enum hwt_status hwt_export_pprof(const struct hwt_export_data *data, struct hwt_output *out,
				 struct hwt_error *err)
{
	struct hwt_line_tree tree HWT_CLEANUP(hwt_line_tree_fini) = { 0 };
	struct writer w HWT_CLEANUP(writer_fini) = { .out = &w.gzip.pending };
	enum hwt_time_unit unit = hwt_export_time_unit(data);

	HWT_TRY(hwt_line_tree_collect(&tree, data->flow, err));
	HWT_TRY(hwt_gzip_start(&w.gzip, out, err));
	put_header(&w, data, &tree, unit);
	hwt_vec_each(site, &tree.sites.list) {
		put_location(&w, *site);
		HWT_TRY(hwt_gzip_spill(&w.gzip, err));
	}
	hwt_vec_each(node, &tree.nodes.list) {
		if (hwt_has_line_cost(node->self))
			put_sample(&w, tree.nodes.list.items, node, unit != HWT_TIME_NONE);
		HWT_TRY(hwt_gzip_spill(&w.gzip, err));
	}
	return hwt_gzip_end(&w.gzip, err);
}
