#include "symbols/source.h"

/*
 * An address range of a compilation unit. We index these ourselves, because libdw's search by
 * address needs .debug_aranges, which Clang leaves out.
 */
struct span {
	uint64_t start, end;
	Dwarf_Die unit;
};

struct index {
	Dwarf *dwarf;
	uint64_t shift; /* of the kernel */
	HWT_VEC(struct span) spans;
};

Dwarf *hwt_dwarf_open(struct hwt_image *image)
{
	const struct hwt_elf *file = hwt_image_debug_file(image);

	if (!file->machine)
		return NULL;
	hwt_elf_load_sections(file, ".debug_");
	hwt_elf_load_sections(file, ".zdebug_");
	hwt_elf_load_sections(file, ".gnu_debugaltlink");
	return dwarf_begin_elf(file->handle, DWARF_C_READ, NULL);
}

static int by_start(const void *a, const void *b)
{
	return hwt_compare(((const struct span *)a)->start, ((const struct span *)b)->start);
}

static void build(struct index *index, struct hwt_image *image)
{
	struct span span;
	Dwarf_Addr base;

	if (image->kind == HWT_IMAGE_FILE || hwt_image_is_vmlinux(image))
		index->dwarf = hwt_dwarf_open(image);
	if (index->dwarf && image->kind == HWT_IMAGE_KERNEL)
		index->shift = hwt_kernel_shift(hwt_image_kernel(image), &image->found.elf);
	for (Dwarf_CU *unit = NULL;
	     index->dwarf && hwt_dwarf_next_unit(index->dwarf, &unit, &span.unit);) {
		for (ptrdiff_t next = 0;
		     (next = dwarf_ranges(&span.unit, next, &base, &span.start, &span.end)) > 0;) {
			/* The linker leaves code that it threw away at 0. */
			if (span.start && !hwt_vec_push(&index->spans, span))
				break;
		}
	}
	hwt_vec_sort(&index->spans, by_start);
}

static const struct index *index_of(struct hwt_sources *sources, struct hwt_image *image)
{
	struct index *index = hwt_map_get(&sources->by_image, (uintptr_t)image, 0);

	if (!index && (index = hwt_map_obtain(&sources->by_image, (uintptr_t)image, 0,
					      &sources->arena, sizeof(*index))))
		build(index, image);
	return index;
}

struct hwt_source_line hwt_source_at(struct hwt_sources *sources, struct hwt_image *image,
				     uint64_t offset)
{
	const struct hwt_source_line unknown = { NULL, 0 };
	const struct index *index = image ? index_of(sources, image->whole) : NULL;
	uint64_t address = index ? offset - index->shift : 0;
	int number = 0;

	if (!index || !index->spans.count ||
	    (image->whole->kind == HWT_IMAGE_FILE &&
	     !hwt_elf_address_of(&image->whole->found.elf, offset, &address)))
		return unknown;

	size_t rank = hwt_vec_rank(&index->spans, start, address);
	Dwarf_Line *row = rank && address < index->spans.items[rank - 1].end
				  ? dwarf_getsrc_die(&index->spans.items[rank - 1].unit, address)
				  : NULL;
	if (!row || dwarf_lineno(row, &number) != 0 || number <= 0)
		return unknown;
	return (struct hwt_source_line){ dwarf_linesrc(row, NULL, NULL), (unsigned)number };
}

void hwt_sources_fini(struct hwt_sources *sources)
{
	hwt_map_each(entry, &sources->by_image) {
		struct index *index = entry->value;

		dwarf_end(index->dwarf);
		hwt_vec_fini(&index->spans);
	}
	hwt_map_fini(&sources->by_image);
	hwt_arena_fini(&sources->arena);
}
