/* Writes a layout as Propeller's two files: clang's clusters of blocks, and the symbol order. */
#include "analysis/pgo/layout.h"
#include "format/compilers.h"

static void put_label(const struct hwt_export_data *data, struct hwt_buffer *out)
{
	hwt_buffer_printf(out, "# build ID %s%s\n",
			  data->binary->build_id.size
				  ? hwt_build_id_hex(&data->binary->build_id).text
				  : "unknown",
			  data->is_emulated ? ", emulated" : "");
}

/* The compiler knows a function by only one of its symbols, and the table does not say which. */
static void put_names(const struct hwt_symbols *symbols, const struct hwt_symbol *symbol,
		      struct hwt_buffer *out)
{
	hwt_buffer_text(out, "f ");
	hwt_buffer_name(out, symbol->mangled);
	for (size_t i = hwt_vec_rank(&symbols->aliases, start, symbol->start);
	     i-- && symbols->aliases.items[i].start == symbol->start;) {
		if (strcmp(symbols->aliases.items[i].mangled, symbol->mangled) != 0) {
			hwt_buffer_text(out, " ");
			hwt_buffer_name(out, symbols->aliases.items[i].mangled);
		}
	}
}

/*
 * Each function has one cluster. The compiler moves the blocks that are not in it to "NAME.cold".
 */
enum hwt_status hwt_export_propeller(const struct hwt_export_data *data, struct hwt_output *output,
				     struct hwt_error *err)
{
	struct hwt_buffer *out = &output->pending;

	hwt_buffer_text(out, "v1\n");
	put_label(data, out);
	hwt_vec_each(function, &data->layout->functions) {
		if (function->has_namesake)
			continue;
		put_names(hwt_image_symbols(data->binary->image), function->symbol, out);
		hwt_buffer_printf(out, "\n# entered %" PRIu64 "\nc", function->entries);
		for (size_t i = 0; i < function->block_count; i++)
			hwt_buffer_printf(out, " %" PRIu32, function->blocks[i]);
		hwt_buffer_text(out, "\n");
		HWT_TRY(hwt_output_spill(output, err));
	}
	return HWT_OK;
}

enum hwt_status hwt_export_symbol_order(const struct hwt_export_data *data,
					struct hwt_output *output, struct hwt_error *err)
{
	put_label(data, &output->pending);
	hwt_vec_each(function, &data->layout->functions) {
		if (function->has_namesake)
			continue;
		hwt_buffer_name(&output->pending, function->symbol->mangled);
		hwt_buffer_text(&output->pending, "\n");
	}
	return hwt_output_spill(output, err);
}
