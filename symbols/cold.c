/*
 * The evidence, in order: only one function has the name; only one of them branches to the part;
 * only one is in the part's source file; only one is visible from every source file. Branches come
 * before source files, which kallsyms and archives lack, and `strip -g` removes from some or all
 * symbols. Source files decide for a part that is reached through a jump table or by an exception.
 */
#include "symbols/cold.h"

#include "base/text.h"

#define SUFFIX ".cold"

/* One of the functions that have some name. The name may be an alias. */
struct candidate {
	struct hwt_symbol *function;
	uint32_t source_file;
	struct candidate *next;
};

struct candidates {
	struct candidate *first;
};

const char *hwt_cold_suffix(const char *mangled)
{
	for (const char *at = mangled; (at = strstr(at, SUFFIX)); at++) {
		if (!at[strlen(SUFFIX)] || at[strlen(SUFFIX)] == '.')
			return at;
	}
	return NULL;
}

static struct hwt_cursor parent_name(const struct hwt_symbol *part)
{
	return hwt_cursor_over(part->mangled,
			       (size_t)(hwt_cold_suffix(part->mangled) - part->mangled));
}

/* ---- The index ---- */

static bool add_name(struct hwt_cold_index *index, const struct hwt_symbol *symbol)
{
	return !hwt_cold_suffix(symbol->mangled) ||
	       hwt_string_map_obtain(&index->by_name, parent_name(symbol),
				     sizeof(struct candidates));
}

static bool add_candidate(struct hwt_cold_index *index, const struct hwt_symbols *symbols,
			  const struct hwt_symbol *symbol)
{
	struct candidates *all = hwt_string_map_get(&index->by_name, hwt_text_of(symbol->mangled));
	struct hwt_symbol *function = all ? hwt_symbols_find(symbols, symbol->start, NULL) : NULL;

	if (!function || hwt_cold_suffix(function->mangled))
		return true;

	struct candidate candidate = { function, symbol->source_file, all->first };
	all->first = hwt_arena_copy(&index->by_name.arena, &candidate, sizeof(candidate));
	return all->first;
}

static bool build_index(struct hwt_cold_index *index, const struct hwt_symbols *symbols)
{
	bool fits = true;

	hwt_vec_each(symbol, &symbols->list)
		fits = fits && add_name(index, symbol);
	hwt_vec_each(symbol, &symbols->aliases)
		fits = fits && add_name(index, symbol);
	hwt_vec_each(symbol, &symbols->list)
		fits = fits && add_candidate(index, symbols, symbol);
	hwt_vec_each(symbol, &symbols->aliases)
		fits = fits && add_candidate(index, symbols, symbol);
	if (!fits)
		hwt_cold_index_fini(index);
	index->is_built = fits;
	return fits;
}

void hwt_cold_index_fini(struct hwt_cold_index *index)
{
	hwt_string_map_fini(&index->by_name);
}

/* ---- Branches ---- */

/*
 * Tries every byte as the start of a call, jmp or jcc with a 32-bit displacement. Other bytes are
 * very unlikely to look like one and also hit so small a target.
 */
static bool has_x86_branch(struct hwt_cursor code, uint64_t target, uint64_t target_size)
{
	uint8_t previous = 0;

	for (uint64_t next = 5; hwt_cursor_left(&code) >= 5; next++) {
		uint8_t opcode = hwt_cursor_u8(&code);
		struct hwt_cursor operand = code;
		bool is_branch = opcode == 0xe8 || opcode == 0xe9 ||
				 (previous == 0x0f && (opcode & 0xf0) == 0x80);

		if (is_branch && next + (uint64_t)hwt_cursor_i32(&operand) - target < target_size)
			return true;
		previous = opcode;
	}
	return false;
}

/* Only B and BL reach far enough to cross into another section. */
static bool has_a64_branch(struct hwt_cursor code, uint64_t target, uint64_t target_size)
{
	for (uint64_t at = 0; hwt_cursor_left(&code) >= 4; at += 4) {
		uint32_t word = hwt_cursor_u32(&code);
		uint64_t distance = (uint64_t)hwt_sign_extend(hwt_field(word, 0, 26), 26) * 4;

		if (hwt_field(word, 26, 5) == 5 && at + distance - target < target_size)
			return true;
	}
	return false;
}

static uint64_t address_of(const struct hwt_image *image, const struct hwt_symbol *symbol)
{
	uint64_t address = symbol->start;

	if (image->kind == HWT_IMAGE_FILE)
		hwt_elf_address_of(&image->found.elf, symbol->start, &address);
	return address;
}

bool hwt_branches_into(struct hwt_image *image, const struct hwt_symbol *function,
		       const struct hwt_symbol *part)
{
	struct hwt_cursor code =
		hwt_image_code_range(image, function->start, function->end - function->start);
	uint64_t target = address_of(image, part) - address_of(image, function);
	unsigned machine = image->found.elf.machine;

	switch (machine ? machine : image->store->search.machines[0]) {
	case EM_X86_64:
	case EM_386:
		return has_x86_branch(code, target, part->end - part->start);
	case EM_AARCH64:
		return has_a64_branch(code, target, part->end - part->start);
	default:
		return false;
	}
}

/* ---- Evidence ---- */

struct query {
	struct hwt_image *image;
	const struct hwt_symbol *part;
};

typedef bool evidence_fn(const struct query *query, const struct candidate *candidate);

static bool has_the_name(const struct query *query, const struct candidate *candidate)
{
	(void)query, (void)candidate;
	return true;
}

static bool shares_source_file(const struct query *query, const struct candidate *candidate)
{
	return candidate->source_file && candidate->source_file == query->part->source_file;
}

static bool branches_to_part(const struct query *query, const struct candidate *candidate)
{
	return hwt_branches_into(query->image, candidate->function, query->part);
}

static bool is_global(const struct query *query, const struct candidate *candidate)
{
	return query->part->source_file && !candidate->source_file;
}

/* The function of which `holds` is true. NULL if there is none, or more than one. */
static struct hwt_symbol *only_one(const struct candidates *all, const struct query *query,
				   evidence_fn *holds)
{
	struct hwt_symbol *found = NULL;

	for (const struct candidate *candidate = all->first; candidate;
	     candidate = candidate->next) {
		if (candidate->function == found || !holds(query, candidate))
			continue;
		if (found)
			return NULL;
		found = candidate->function;
	}
	return found;
}

static struct hwt_symbol *parent_of(const struct hwt_cold_index *index, struct hwt_image *image,
				    const struct hwt_symbol *part)
{
	static evidence_fn *const evidence[] = { has_the_name, branches_to_part, shares_source_file,
						 is_global };
	const struct candidates *all = hwt_string_map_get(&index->by_name, parent_name(part));
	struct query query = { image, part };
	struct hwt_symbol *parent = NULL;

	for (size_t i = 0; all && !parent && i < HWT_COUNT(evidence); i++)
		parent = only_one(all, &query, evidence[i]);
	return parent;
}

bool hwt_cold_find_parent(struct hwt_cold_index *index, struct hwt_image *image,
			  const struct hwt_symbol *part, struct hwt_symbol **parent)
{
	const struct hwt_symbols *symbols = hwt_image_symbols(image);

	*parent = NULL;
	if (!hwt_cold_suffix(part->mangled))
		return true;
	if (!index->is_built && !build_index(index, symbols))
		return false;
	*parent = parent_of(index, image, part);

	/* A linker that folds identical code may leave one part that serves several functions. */
	for (size_t i = hwt_vec_rank(&symbols->aliases, start, part->start);
	     i-- && symbols->aliases.items[i].start == part->start;) {
		const struct hwt_symbol *alias = &symbols->aliases.items[i];

		if (hwt_cold_suffix(alias->mangled) && parent_of(index, image, alias) != *parent)
			*parent = NULL;
	}
	return true;
}
