#include "symbols/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <elfutils/version.h>
#include <stdio.h>
#include <unistd.h>

#include "base/read_log.h"
#include "base/text.h"
#include "elf/dwarf_links.h"

#define DEEPEST_ENTRY 512 /* bounds the recursion in a damaged file */
#define MOST_NAMED 4

struct hwt_code_section {
	uint64_t address, size, offset;
};

/* ---- Problems ---- */

/* Workers meet problems in any order, so the one that is kept is the first in the alphabet. */
void hwt_debug_info_set_problem(struct hwt_debug_info *info, const char *problem)
{
	problem = problem ? problem : "memory ran out";
	if (!info->problem || strcmp(problem, info->problem) < 0)
		info->problem = problem;
}

bool hwt_debug_info_check(struct hwt_debug_info *info, bool fits)
{
	if (!fits)
		hwt_debug_info_set_problem(info, NULL);
	return fits;
}

void hwt_debug_info_note_problems(struct hwt_images *images, bool wants_missing)
{
	struct hwt_buffer missing HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	size_t count = 0;

	hwt_vec_each(image, &images->all) {
		const struct hwt_debug_info *info = (*image)->debug_info;
		bool could_have_some = (*image)->kind == HWT_IMAGE_FILE && *(*image)->path != '[' &&
				       (*image)->state == HWT_IMAGE_LOADED;

		if (info && info->problem)
			hwt_note(images->notes, HWT_NOTE_WARNING,
				 "inlined functions of %s are missing, because %s", (*image)->path,
				 info->problem);
		else if (info && !info->spans.count &&
			 (could_have_some || hwt_image_is_vmlinux(*image)) && count++ < MOST_NAMED)
			hwt_buffer_item(&missing, basename((*image)->path));
	}
	if (count && wants_missing)
		hwt_note(images->notes, HWT_NOTE_NOTICE,
			 "without debug information, no inlined functions are shown in %s%s",
			 hwt_buffer_string(&missing), count > MOST_NAMED ? " and more" : "");
}

/* ---- Spans of code ---- */

/* A linker moves the code that it throws away to address 0, or to one outside all code. */
bool hwt_debug_info_offset(const struct hwt_debug_info *info, uint64_t address, uint64_t *offset)
{
	size_t rank = hwt_vec_rank(&info->sections, address, address);
	const struct hwt_code_section *section = rank ? &info->sections.items[rank - 1] : NULL;

	if (!section || address - section->address >= section->size)
		return false;
	*offset = address - section->address + section->offset;
	return true;
}

void hwt_code_spans_add(struct hwt_code_spans *spans, struct hwt_debug_info *info, Dwarf_Die *die,
			void *owner)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
		struct hwt_code_span span = { .owner = owner, .number = spans->count };

		if (!start || start >= end || !hwt_debug_info_offset(info, start, &span.start))
			continue;
		span.end = span.start + hwt_min(end - start, ~span.start);
		hwt_debug_info_check(info, hwt_vec_push(spans, span));
	}
}

/* Several units may describe the one copy of an inline function that the linker kept. */
static int by_start_then_last(const void *a, const void *b)
{
	const struct hwt_code_span *x = a, *y = b;

	return x->start != y->start ? hwt_compare(x->start, y->start)
				    : hwt_compare(y->number, x->number);
}

void *hwt_code_spans_find(const struct hwt_code_spans *spans, uint64_t offset, uint64_t *until)
{
	size_t rank = hwt_vec_rank(spans, start, offset);

	if (rank < spans->count)
		*until = hwt_min(*until, spans->items[rank].start);
	if (!rank || offset >= spans->items[rank - 1].end)
		return NULL;
	*until = hwt_min(*until, spans->items[rank - 1].end);
	return spans->items[rank - 1].owner;
}

/* ---- Opening ---- */

static int by_address(const void *a, const void *b)
{
	return hwt_compare(((const struct hwt_code_section *)a)->address,
			   ((const struct hwt_code_section *)b)->address);
}

static void list_sections(struct hwt_debug_info *info, const struct hwt_elf *file)
{
	struct hwt_image *image = info->image;
	bool is_kernel = image->kind == HWT_IMAGE_KERNEL;
	uint64_t shift =
		is_kernel ? hwt_kernel_shift(hwt_image_kernel(image), &image->found.elf) : 0;
	GElf_Shdr header;

	hwt_elf_each_section(section, header, file) {
		struct hwt_code_section code = { header.sh_addr, header.sh_size,
						 header.sh_addr + shift };

		if (header.sh_flags & SHF_EXECINSTR && code.size &&
		    (is_kernel || hwt_elf_offset_of(&image->found.elf, code.address, &code.offset)))
			hwt_debug_info_check(info, hwt_vec_push(&info->sections, code));
	}
	hwt_vec_sort(&info->sections, by_address);
}

/* We index the units ourselves, because libdw needs .debug_aranges, which Clang leaves out. */
static void list_units(struct hwt_debug_info *info)
{
	struct hwt_unit next = { 0 };

	for (Dwarf_CU *cu = NULL;
	     dwarf_get_units(info->dwarf.handle, cu, &cu, NULL, NULL, &next.die, NULL) == 0;) {
		int tag = dwarf_tag(&next.die);

		if (tag != DW_TAG_compile_unit && tag != DW_TAG_skeleton_unit)
			continue;

		struct hwt_unit *unit = hwt_arena_copy(&info->arena, &next, sizeof(next));
		if (hwt_debug_info_check(info, unit && hwt_vec_push(&info->units, unit)))
			hwt_code_spans_add(&info->spans, info, &unit->die, unit);
	}
	hwt_vec_sort(&info->spans, by_start_then_last);
}

/* Takes it from the archive, or else from debuginfod. */
static bool fetch_supplement(struct hwt_debug_info *info, const struct hwt_dwarf_link *link)
{
	struct hwt_images *images = info->image->store;

	pthread_mutex_lock(&images->lock);
	if (!hwt_search_find_bundled(&images->search, HWT_BUNDLED_DEBUG, link->name, &link->id,
				     &info->fetched_file))
		hwt_search_fetch_debug(&images->search, &link->id, &info->fetched_file);
	pthread_mutex_unlock(&images->lock);
	if (hwt_build_id_equal(&info->fetched_file.elf.build_id, &link->id))
		hwt_dwarf_open(&info->fetched, &info->fetched_file.elf);
	if (info->fetched.handle)
		dwarf_setalt(info->dwarf.handle, info->fetched.handle);
	return info->fetched.handle;
}

/* dwz moves shared debug information to a file that libdw opens by itself, and does not check. */
static bool has_right_supplement(struct hwt_debug_info *info)
{
	struct hwt_dwarf_link link;
	const void *id;

	if (!hwt_dwarf_supplement_link(info->dwarf.handle, &link))
		return true;
	hwt_log_read_of(link.name);

	bool is_bundled = hwt_bundle_find(info->image->store->search.options.bundle,
					  HWT_BUNDLED_DEBUG, link.name, &link.id);
	Dwarf *supplement = is_bundled ? NULL : dwarf_getalt(info->dwarf.handle);
	if (!supplement && fetch_supplement(info, &link))
		return true;
	if (supplement && dwelf_elf_gnu_build_id(dwarf_getelf(supplement), &id) >= link.id.size &&
	    memcmp(id, link.id.bytes, link.id.size) == 0)
		return true;
	hwt_debug_info_set_problem(
		info, hwt_arena_printf(&info->arena, "its supplementary debug file %s is %s",
				       link.name, supplement ? "of another build" : "not found"));
	return !supplement;
}

static void open_dwarf(struct hwt_debug_info *info)
{
	struct hwt_image *image = info->image;

	info->is_open = true;
	if (image->kind != HWT_IMAGE_FILE && !hwt_image_is_vmlinux(image))
		return;

	const struct hwt_elf *file = hwt_image_debug_file(image);
	struct hwt_dwarf_size size = hwt_dwarf_size(file);
	if (!size.plain && !size.decompressed)
		return;

	struct hwt_error err;
	if (hwt_dwarf_open_with_bundle(&info->dwarf, file, image->store->search.options.bundle,
				       &err) != HWT_OK)
		hwt_debug_info_set_problem(info, hwt_arena_string(&info->arena, err.message));
	if (info->dwarf.handle && has_right_supplement(info)) {
		list_sections(info, file);
		list_units(info);
	}
	if (!info->units.count && !info->problem)
		hwt_debug_info_set_problem(info, "its debug information cannot be read");
}

/* Threads may race to make it, and the first is kept. */
static struct hwt_debug_info *create(struct hwt_image *image)
{
	struct hwt_debug_info *first = NULL, *info = malloc(sizeof(*info));

	if (!info)
		return NULL;
	*info = (struct hwt_debug_info){ PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP, .image = image };
	if (atomic_compare_exchange_strong(&image->debug_info, &first, info))
		return info;
	free(info);
	return first;
}

struct hwt_debug_info *hwt_debug_info_lock(struct hwt_image *image)
{
	struct hwt_debug_info *info = image ? image->whole->debug_info : NULL;

	if (!info && (!image || !(info = create(image->whole))))
		return NULL;
	pthread_mutex_lock(&info->lock);
	if (!info->is_open)
		open_dwarf(info);
	return info;
}

void hwt_debug_info_unlock(struct hwt_debug_info **info)
{
	if (*info)
		pthread_mutex_unlock(&(*info)->lock);
}

static void unit_fini(struct hwt_unit *unit)
{
	hwt_vec_each(subprogram, &unit->subprograms) {
		hwt_vec_fini(&(*subprogram)->pieces);
		hwt_vec_fini(&(*subprogram)->scopes);
	}
	hwt_vec_fini(&unit->subprograms);
	hwt_vec_fini(&unit->spans);
	hwt_vec_fini(&unit->discarded);
	hwt_vec_fini(&unit->rows);
}

static void destroy(struct hwt_debug_info *info)
{
	hwt_vec_each(unit, &info->units)
		unit_fini(*unit);
	hwt_vec_each(symbol, &info->own_symbols)
		hwt_symbol_fini(*symbol);
	hwt_vec_fini(&info->own_symbols);
	hwt_vec_fini(&info->sections);
	hwt_vec_fini(&info->units);
	hwt_vec_fini(&info->spans);
	hwt_map_fini(&info->symbols_by_name);
	hwt_map_fini(&info->declarations);
	hwt_map_fini(&info->functions);
	hwt_map_fini(&info->plain_scopes);
	hwt_arena_fini(&info->arena);
	hwt_dwarf_close(&info->dwarf);
	hwt_dwarf_close(&info->fetched);
	hwt_found_file_fini(&info->fetched_file);
	free(info);
}

void hwt_debug_info_fini(struct hwt_images *images)
{
	hwt_vec_each(image, &images->all) {
		struct hwt_debug_info *info = atomic_exchange(&(*image)->debug_info, NULL);

		if (info)
			destroy(info);
	}
}

/* ---- Units ---- */

static void note_if_discarded(struct hwt_debug_info *info, struct hwt_unit *unit, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;

	if (dwarf_ranges(die, 0, &base, &start, &end) > 0 && !start &&
	    hwt_debug_info_check(info, hwt_vec_push(&unit->discarded, *die)))
		unit->discarded_until = hwt_max(unit->discarded_until, end);
}

static void add_subprogram(struct hwt_debug_info *info, struct hwt_unit *unit, Dwarf_Die *die)
{
	if (!dwarf_hasattr(die, DW_AT_low_pc) && !dwarf_hasattr(die, DW_AT_ranges))
		return;

	struct hwt_subprogram *subprogram = hwt_arena_alloc(&info->arena, sizeof(*subprogram));
	size_t spans = unit->spans.count;
	if (!hwt_debug_info_check(info, subprogram))
		return;
	subprogram->die = *die;
	subprogram->unit = unit;
	hwt_code_spans_add(&unit->spans, info, die, subprogram);
	if (unit->spans.count == spans)
		note_if_discarded(info, unit, die);
	else if (!hwt_debug_info_check(info, hwt_vec_push(&unit->subprograms, subprogram)))
		unit->spans.count = spans;
}

/* A function may be anywhere: in a namespace, or in a class that is local to another function. */
static void find_subprograms(struct hwt_debug_info *info, struct hwt_unit *unit, Dwarf_Die *parent,
			     unsigned depth)
{
	hwt_die_each_child(die, parent)
	{
		int tag = dwarf_tag(die);

		/* Compilers describe calls only when they optimise. */
		unit->is_optimised |= tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site;
		if (tag == DW_TAG_subprogram)
			add_subprogram(info, unit, die);
		if (tag != DW_TAG_inlined_subroutine && depth < DEEPEST_ENTRY)
			find_subprograms(info, unit, die, depth + 1);
	}
}

/* GCC lists its flags, of which the last -O counts. LLVM marks its optimised functions instead. */
static bool says_optimised(const struct hwt_unit *unit, Dwarf_Die *root)
{
	const char *producer = hwt_die_string(root, DW_AT_producer), *level = NULL;

	if (producer && hwt_starts_with(producer, "Go "))
		return !strstr(producer, " -N");
	if (producer && hwt_starts_with(producer, "GNU ")) {
		for (const char *flag = producer; (flag = strstr(flag, " -O")); flag++)
			level = flag + strlen(" -O");
		return level && *level != '0';
	}
	hwt_vec_each(subprogram, &unit->subprograms) {
		if (dwarf_hasattr(&(*subprogram)->die, DW_AT_call_all_calls) ||
		    dwarf_hasattr(&(*subprogram)->die, DW_AT_GNU_all_call_sites))
			return true;
	}
	return false;
}

static void explain_missing_split_unit(struct hwt_debug_info *info, Dwarf_Die *skeleton)
{
	const char *name = hwt_die_dwo_name(skeleton);
	const char *code = info->image->found.path;
	const char *package = code ? hwt_arena_printf(&info->arena, "%s.dwp", code) : NULL;

	if (!_ELFUTILS_PREREQ(0, 191) && package && access(package, F_OK) == 0)
		name = hwt_arena_printf(&info->arena,
					"this libdw cannot read %s; packages need elfutils 0.191",
					package);
	else
		name = hwt_arena_printf(&info->arena, "%s is not found, or is of another build",
					name ? name : "its .dwo file");
	hwt_debug_info_set_problem(info, name);
}

void hwt_unit_read(struct hwt_debug_info *info, struct hwt_unit *unit)
{
	Dwarf_Die root = unit->die;
	uint8_t type = DW_UT_compile;

	if (unit->is_read)
		return;
	unit->is_read = true;
	dwarf_cu_info(root.cu, NULL, &type, NULL, NULL, NULL, NULL, NULL);
	if (type == DW_UT_skeleton &&
	    (dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, &root, NULL, NULL, NULL) != 0 ||
	     !root.addr)) {
		explain_missing_split_unit(info, &unit->die);
		return;
	}
	find_subprograms(info, unit, &root, 0);
	hwt_vec_sort(&unit->spans, by_start_then_last);
	unit->is_optimised |= says_optimised(unit, &root);
}

struct hwt_subprogram *hwt_subprogram_at(struct hwt_debug_info *info, uint64_t offset,
					 uint64_t *until)
{
	struct hwt_unit *unit = hwt_code_spans_find(&info->spans, offset, until);

	if (!unit)
		return NULL;
	hwt_unit_read(info, unit);
	return hwt_code_spans_find(&unit->spans, offset, until);
}

/* ---- Source files ---- */

/* dwarf_decl_file() will not do: before elfutils 0.190 it refuses Clang's file number 0. */
struct hwt_source_line hwt_die_source_line(Dwarf_Die *die, unsigned file, unsigned line)
{
	struct hwt_source_line source = { .line = (unsigned)hwt_die_number(die, line) };
	Dwarf_Attribute attribute;
	Dwarf_Die root, skeleton;
	Dwarf_Files *files;
	Dwarf_Word number;
	Dwarf_Half version;
	uint8_t type;

	if (dwarf_formudata(dwarf_attr_integrate(die, file, &attribute), &number) != 0 ||
	    dwarf_cu_info(attribute.cu, &version, &type, &root, &skeleton, NULL, NULL, NULL) != 0 ||
	    (!number && version < 5))
		return source;
	if (type == DW_UT_split_compile && skeleton.addr)
		root = skeleton;
	if (dwarf_getsrcfiles(&root, &files, NULL) == 0)
		source.file = dwarf_filesrc(files, number, NULL, NULL);
	source.folder = hwt_die_string(&root, DW_AT_comp_dir);
	return source;
}

/* Appends one component to the `size` bytes of a path, in which each component ends in a slash. */
static size_t add_component(char *path, size_t size, struct hwt_cursor component)
{
	size_t length = hwt_cursor_left(&component), last = size ? size - 1 : 0;

	while (last && path[last - 1] != '/')
		last--;
	if (!length || hwt_text_is(component, "."))
		return size;
	if (hwt_text_is(component, "..") && size > 1 && strncmp(path + last, "../", 3) != 0)
		return last;
	memmove(path + size, component.at, length);
	path[size + length] = '/';
	return size + length + 1;
}

bool hwt_source_path(const struct hwt_source_line *source, char path[static PATH_MAX])
{
	char joined[PATH_MAX - 1];

	if (!source->file)
		return false;

	const char *folder = source->folder && *source->folder == '/' ? source->folder : ".";
	int length = snprintf(joined, sizeof(joined), "%s/%s", *source->file == '/' ? "" : folder,
			      source->file);
	if (length < 0 || (size_t)length >= sizeof(joined))
		return false;

	size_t size = *joined == '/';
	*path = '/';
	for (struct hwt_cursor rest = hwt_text_of(joined); hwt_cursor_left(&rest);)
		size = add_component(path, size, hwt_text_until(&rest, '/'));
	path[size ? size - 1 : 0] = '\0';
	return true;
}
