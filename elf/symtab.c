#include "elf/symtab.h"

#include <stdatomic.h>

#include "elf/demangle.h"

/* Prefers what a programmer would call the function: `read` over `__libc_read`. */
unsigned hwt_symbol_rank(const char *name, unsigned binding, bool has_size)
{
	unsigned plainness = 8 - (unsigned)hwt_min(strspn(name, "_"), 7);

	return (has_size ? HWT_RANK_SIZED : 0) | (binding != STB_LOCAL) << 9 | plainness << 1 |
	       (binding == STB_GLOBAL);
}

static bool names_code(const GElf_Sym *symbol, const char *name)
{
	unsigned type = GELF_ST_TYPE(symbol->st_info);

	/* Assembly labels have no type. Arm's $x and $d only mark code and data. */
	return name && *name && *name != '$' &&
	       (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE);
}

/* Linkers make hidden symbols local too, and may list them after any source file's. */
static bool is_static(const GElf_Sym *symbol)
{
	return GELF_ST_BIND(symbol->st_info) == STB_LOCAL &&
	       GELF_ST_VISIBILITY(symbol->st_other) == STV_DEFAULT;
}

static enum hwt_status add_table(struct hwt_symbols *symbols, const struct hwt_elf *elf,
				 Elf_Scn *table, size_t strings, hwt_section_locator_fn *locate,
				 const void *context, struct hwt_error *err)
{
	Elf_Data *data = hwt_elf_section_data(elf, table);
	uint32_t source_file = 0;
	GElf_Sym entry;

	for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
		const char *name = elf_strptr(elf->handle, strings, entry.st_name);
		uint64_t address =
			entry.st_value & (elf->machine == EM_ARM ? ~HWT_BIT(0) : UINT64_MAX);
		GElf_Shdr section;
		uint64_t start;

		if (GELF_ST_TYPE(entry.st_info) == STT_FILE) {
			HWT_TRY(hwt_vec_add(&symbols->source_files, name, err));
			source_file = (uint32_t)symbols->source_files.count;
		}
		if (!names_code(&entry, name) ||
		    !gelf_getshdr(elf_getscn(elf->handle, entry.st_shndx), &section) ||
		    !(section.sh_flags & SHF_EXECINSTR) ||
		    address - section.sh_addr >= section.sh_size ||
		    !locate(context, entry.st_shndx, &section, &start))
			continue;

		struct hwt_symbol symbol = {
			.start = start + (address - section.sh_addr),
			.mangled = name,
			.rank = hwt_symbol_rank(name, GELF_ST_BIND(entry.st_info), entry.st_size),
			.source_file = is_static(&entry) ? source_file : 0,
			.is_indirect = GELF_ST_TYPE(entry.st_info) == STT_GNU_IFUNC,
			.is_a32 = elf->machine == EM_ARM &&
				  GELF_ST_TYPE(entry.st_info) == STT_FUNC &&
				  address == entry.st_value,
			.is_t32 = address != entry.st_value,
		};
		symbol.end = entry.st_size ? symbol.start + entry.st_size : start + section.sh_size;
		HWT_TRY(hwt_vec_add(&symbols->list, symbol, err));
	}
	return HWT_OK;
}

enum hwt_status hwt_symbols_add(struct hwt_symbols *symbols, const struct hwt_elf *elf,
				hwt_section_locator_fn *locate, const void *context,
				struct hwt_error *err)
{
	GElf_Shdr header;

	hwt_elf_each_section(section, header, elf) {
		if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
			HWT_TRY(add_table(symbols, elf, section, header.sh_link, locate, context,
					  err));
	}
	return HWT_OK;
}

static bool locate_in_file(const void *context, size_t index, const GElf_Shdr *section,
			   uint64_t *start)
{
	(void)context, (void)index;
	*start = section->sh_offset;
	return true;
}

bool hwt_locate_by_address(const void *code, size_t index, const GElf_Shdr *section,
			   uint64_t *start)
{
	(void)index;
	return hwt_elf_offset_of(code, section->sh_addr, start);
}

enum hwt_status hwt_symbols_append(struct hwt_symbols *symbols, uint64_t start, uint64_t size,
				   struct hwt_cursor name, struct hwt_error *err)
{
	size_t length = hwt_cursor_left(&name);
	char *copy = hwt_arena_alloc(&symbols->names, length + 1);
	struct hwt_symbol symbol = { .start = start,
				     .end = start + hwt_min(size, ~start),
				     .mangled = copy,
				     .rank = (2 * symbols->list.count + 1) * HWT_RANK_SIZED };

	if (!copy)
		return hwt_no_memory(err);
	hwt_cursor_read(&name, copy, length);
	return hwt_vec_add(&symbols->list, symbol, err);
}

static int by_start_then_rank(const void *a, const void *b)
{
	const struct hwt_symbol *x = a, *y = b;

	if (x->start != y->start)
		return hwt_compare(x->start, y->start);
	if (!x->mangled || !y->mangled)
		return hwt_compare(!x->mangled, !y->mangled);
	if (x->rank != y->rank)
		return hwt_compare(y->rank, x->rank);

	/* If a file and its debug file both list their symbols, prefer the same one for all. */
	int order = strcmp(x->mangled, y->mangled);
	return order ? order : hwt_compare(y->source_file, x->source_file);
}

/* If memory runs out, the alias is lost, and at worst a cold part finds no parent. */
static void keep_if_alias(struct hwt_symbols *symbols, const struct hwt_symbol *kept,
			  const struct hwt_symbol *other)
{
	if (other->mangled && other->start == kept->start && other->end == kept->end &&
	    (strcmp(other->mangled, kept->mangled) != 0 || other->source_file))
		(void)hwt_vec_push(&symbols->aliases, *other);
}

/* Also drops labels that lie inside functions, and ends each symbol where the next begins. */
void hwt_symbols_finish(struct hwt_symbols *symbols)
{
	struct hwt_symbol *last = NULL;
	size_t kept = 0;

	hwt_vec_sort(&symbols->list, by_start_then_rank);
	hwt_vec_each(symbol, &symbols->list) {
		bool inside = last && symbol->start < last->end;

		if (last)
			keep_if_alias(symbols, last, symbol);
		if (symbol->end <= symbol->start || (last && symbol->start == last->start) ||
		    (inside && (last->rank & ~symbol->rank & HWT_RANK_SIZED)))
			continue;
		if (inside)
			last->end = symbol->start;
		if (!symbol->mangled)
			continue;
		last = &symbols->list.items[kept++];
		memmove(last, symbol, sizeof(*last));
	}
	symbols->list.count = kept;
	hwt_vec_sort(&symbols->aliases, by_start_then_rank);
}

static void forget_other_names(struct hwt_symbols *symbols, const char *name)
{
	hwt_vec_each(symbol, &symbols->list) {
		bool is_wanted =
			strcmp(symbol->mangled, name) == 0 ||
			strcmp(hwt_symbol_name(symbol), name) == 0 ||
			(strchr(name, '(') && strcmp(hwt_symbol_signature(symbol), name) == 0);

		hwt_symbol_fini(symbol);
		if (!is_wanted)
			symbol->mangled = NULL;
	}
}

enum hwt_status hwt_symbols_load(struct hwt_symbols *symbols, const struct hwt_elf *elf,
				 const char *only, struct hwt_error *err)
{
	HWT_TRY(hwt_symbols_add(symbols, elf, locate_in_file, NULL, err));
	if (only)
		forget_other_names(symbols, only);
	hwt_symbols_finish(symbols);
	return HWT_OK;
}

void hwt_symbols_fini(struct hwt_symbols *symbols)
{
	hwt_vec_each(symbol, &symbols->list)
		hwt_symbol_fini(symbol);
	hwt_vec_fini(&symbols->list);
	hwt_vec_fini(&symbols->aliases);
	hwt_vec_fini(&symbols->source_files);
	hwt_arena_fini(&symbols->names);
}

struct hwt_symbol *hwt_symbols_find(const struct hwt_symbols *symbols, uint64_t offset,
				    uint64_t *until)
{
	size_t rank = hwt_vec_rank(&symbols->list, start, offset);
	struct hwt_symbol *found = rank ? &symbols->list.items[rank - 1] : NULL;

	if (found && offset >= found->end)
		found = NULL;
	if (until && found)
		*until = found->end;
	else if (until)
		*until = rank < symbols->list.count ? symbols->list.items[rank].start : UINT64_MAX;
	return found;
}

const char *hwt_symbols_source_file(const struct hwt_symbols *symbols,
				    const struct hwt_symbol *symbol)
{
	const char *name =
		symbol->source_file ? symbols->source_files.items[symbol->source_file - 1] : NULL;

	return name && *name ? name : NULL;
}

static const char *spell_once(_Atomic(const char *) *spelling, const char *mangled,
			      char *(*demangle)(const char *))
{
	const char *known = atomic_load(spelling);

	if (known)
		return known;

	char *demangled = demangle(mangled);
	if (atomic_compare_exchange_strong(spelling, &known, demangled ? demangled : mangled))
		return demangled ? demangled : mangled;
	free(demangled); /* another thread was first */
	return known;
}

const char *hwt_symbol_name(struct hwt_symbol *symbol)
{
	return spell_once(&symbol->name, symbol->mangled, hwt_demangle_name);
}

const char *hwt_symbol_signature(struct hwt_symbol *symbol)
{
	return spell_once(&symbol->signature, symbol->mangled, hwt_demangle_signature);
}

static void forget_spelling(_Atomic(const char *) *spelling, const char *mangled)
{
	const char *known = atomic_load(spelling);

	if (known && known != mangled)
		free((char *)known);
	atomic_store_explicit(spelling, NULL, memory_order_relaxed);
}

void hwt_symbol_fini(struct hwt_symbol *symbol)
{
	forget_spelling(&symbol->name, symbol->mangled);
	forget_spelling(&symbol->signature, symbol->mangled);
}
