#include "symbols/source.h"

#include <dwarf.h>

#include "symbols/scope.h"

struct hwt_source_line hwt_row_source(struct hwt_unit *unit, const struct hwt_line_row *row)
{
	return (struct hwt_source_line){ row->file, row->line,
					 hwt_die_string(&unit->die, DW_AT_comp_dir) };
}

/* Units spell a folder in different ways, and with LTO a declaration is in another unit. */
bool hwt_source_follows(const struct hwt_source_line *line, const struct hwt_source_line *start)
{
	return line->file && start->file && line->line >= start->line &&
	       strcmp(basename(line->file), basename(start->file)) == 0;
}

static bool is_in_discarded_function(struct hwt_unit *unit, const struct hwt_source_line *line,
				     const struct hwt_source_line *live)
{
	hwt_vec_each(die, &unit->discarded) {
		struct hwt_source_line start =
			hwt_die_source_line(die, DW_AT_decl_file, DW_AT_decl_line);

		if (start.line > live->line && hwt_source_follows(line, &start))
			return true;
	}
	return false;
}

/*
 * The rows of a long function that the linker threw away reach from address 0 over live code, and
 * libdw mixes them with its rows. There a row is believed only if its line can be in a function
 * that is at its address.
 */
static bool is_live(struct hwt_debug_info *info, struct hwt_unit *unit,
		    const struct hwt_line_row *row)
{
	const struct hwt_source_line line = { row->file, row->line, NULL };

	for (const struct hwt_scope *scope = hwt_scope_at(info->image, row->offset).scope; scope;
	     scope = scope->caller) {
		if (hwt_source_follows(&line, &scope->declaration) &&
		    !is_in_discarded_function(unit, &line, &scope->declaration))
			return true;
	}
	return false;
}

static bool convert(struct hwt_debug_info *info, struct hwt_unit *unit, Dwarf_Line *line,
		    struct hwt_line_row *row)
{
	Dwarf_Addr address = 0;
	unsigned discriminator = 0;
	int number = 0;

	dwarf_lineaddr(line, &address);
	dwarf_lineno(line, &number);
	dwarf_linediscriminator(line, &discriminator);
	row->discriminator = (uint16_t)discriminator;
	dwarf_lineendsequence(line, &row->is_end);
	dwarf_linebeginstatement(line, &row->is_statement);
	if (!hwt_debug_info_offset(info, address - row->is_end, &row->offset))
		return false;
	row->offset += row->is_end;
	if (number > 0 && !row->is_end) {
		row->file = dwarf_linesrc(line, NULL, NULL);
		row->line = (unsigned)number;
	}
	return !unit->discarded.count || address > unit->discarded_until ||
	       is_live(info, unit, row);
}

void hwt_unit_read_rows(struct hwt_debug_info *info, struct hwt_unit *unit)
{
	Dwarf_Lines *lines;
	size_t count;

	if (unit->has_rows)
		return;
	unit->has_rows = true;
	hwt_unit_read(info, unit);
	if (dwarf_getsrclines(&unit->die, &lines, &count) != 0 ||
	    !hwt_debug_info_check(info, hwt_vec_reserve(&unit->rows, count)))
		return;
	for (size_t i = 0; i < count; i++) {
		struct hwt_line_row row = { 0 };

		if (convert(info, unit, dwarf_onesrcline(lines, i), &row))
			unit->rows.items[unit->rows.count++] = row;
	}
}

/* NULL if the code has none. Otherwise `*unit` gets the row's. */
static const struct hwt_line_row *find_row(struct hwt_debug_info *info, uint64_t offset,
					   struct hwt_unit **unit, uint64_t *until)
{
	*unit = info ? hwt_code_spans_find(&info->spans, offset, until) : NULL;
	if (!*unit)
		return NULL;
	hwt_unit_read_rows(info, *unit);

	size_t rank = hwt_vec_rank(&(*unit)->rows, offset, offset);
	if (rank < (*unit)->rows.count)
		*until = hwt_min(*until, (*unit)->rows.items[rank].offset);
	return rank ? &(*unit)->rows.items[rank - 1] : NULL;
}

struct hwt_line_row hwt_line_row_at(struct hwt_image *image, uint64_t offset)
{
	struct hwt_debug_info *info HWT_CLEANUP(hwt_debug_info_unlock) = hwt_debug_info_lock(image);
	struct hwt_unit *unit;
	const struct hwt_line_row *row = find_row(info, offset, &unit, &(uint64_t){ UINT64_MAX });

	return row ? *row : (struct hwt_line_row){ 0 };
}

struct hwt_source_line hwt_source_until(struct hwt_image *image, uint64_t offset, uint64_t *until)
{
	struct hwt_debug_info *info HWT_CLEANUP(hwt_debug_info_unlock) = hwt_debug_info_lock(image);
	struct hwt_unit *unit;
	const struct hwt_line_row *row = find_row(info, offset, &unit, until);

	return row && row->file ? hwt_row_source(unit, row)
				: (struct hwt_source_line){ NULL, 0, NULL };
}

struct hwt_source_line hwt_source_at(struct hwt_image *image, uint64_t offset)
{
	return hwt_source_until(image, offset, &(uint64_t){ UINT64_MAX });
}
