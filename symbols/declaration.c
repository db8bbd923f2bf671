#include "symbols/declaration.h"

#include <dwarf.h>

#define MOST_REFERENCES 16 /* bounds a loop of them in a damaged file */
#define DEEPEST_NAME 64

/* ---- Names ---- */

static bool follow(Dwarf_Die *die, unsigned reference)
{
	Dwarf_Attribute attribute;
	Dwarf_Die target;

	if (!dwarf_formref_die(dwarf_attr(die, reference, &attribute), &target))
		return false;
	*die = target;
	return true;
}

/* The entry that lies in the function's namespace or class. */
static Dwarf_Die first_declaration(Dwarf_Die die)
{
	for (unsigned i = 0; i < MOST_REFERENCES && (follow(&die, DW_AT_abstract_origin) ||
						     follow(&die, DW_AT_specification));)
		i++;
	return die;
}

/* Entries have no link to their parents, but each comes before all that it holds. */
static bool step_towards(Dwarf_Die *outer, const Dwarf_Die *inner)
{
	Dwarf_Die parent = *outer;

	hwt_die_each_child(child, &parent)
	{
		if (child->addr > inner->addr)
			break;
		*outer = *child;
	}
	return outer->addr != parent.addr && outer->addr != inner->addr;
}

static const char *qualifier(Dwarf_Die *outer, const char *function)
{
	const char *name = hwt_die_string(outer, DW_AT_name);
	int tag = dwarf_tag(outer);

	if (name || tag == DW_TAG_lexical_block)
		return name;
	if (tag == DW_TAG_namespace)
		return "(anonymous namespace)";
	return strncmp(function, "operator()", strlen("operator()")) == 0 ? "{lambda}"
									  : "{unnamed type}";
}

static bool is_c(Dwarf_Die *root)
{
	int language = dwarf_srclang(root);

	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11;
}

/* GCC gives no linkage name to a C++ function that is local, and no line to a lambda's. */
static void qualify(struct hwt_debug_info *info, struct hwt_declaration *declaration, Dwarf_Die die)
{
	struct hwt_buffer name HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	Dwarf_Die inner = first_declaration(die), outer;
	bool has_line = declaration->where.line;

	if (!dwarf_diecu(&inner, &outer, NULL, NULL) || is_c(&outer))
		return;
	for (unsigned depth = 0; depth < DEEPEST_NAME && step_towards(&outer, &inner); depth++) {
		const char *part = qualifier(&outer, declaration->name);

		if (part)
			hwt_buffer_printf(&name, "%s::", part);
		if (!has_line && dwarf_hasattr(&outer, DW_AT_decl_line))
			declaration->where =
				hwt_die_source_line(&outer, DW_AT_decl_file, DW_AT_decl_line);
	}
	if (name.size)
		declaration->name = hwt_arena_printf(&info->arena, "%s%s", hwt_buffer_string(&name),
						     declaration->name);
}

static uint64_t hash_text(const char *text)
{
	return hwt_hash_bytes(text, strlen(text));
}

static void describe(struct hwt_debug_info *info, struct hwt_declaration *declaration,
		     Dwarf_Die *die)
{
	const char *linkage_name = hwt_die_string(die, DW_AT_linkage_name);
	char path[PATH_MAX];

	linkage_name = linkage_name ? linkage_name : hwt_die_string(die, DW_AT_MIPS_linkage_name);
	declaration->name = linkage_name ? linkage_name : hwt_die_string(die, DW_AT_name);
	declaration->plain_name = declaration->name;
	declaration->where = hwt_die_source_line(die, DW_AT_decl_file, DW_AT_decl_line);
	if (declaration->name && !linkage_name)
		qualify(info, declaration, *die);
	if (!declaration->name)
		return;
	declaration->key = hash_text(declaration->name);
	if (!dwarf_hasattr_integrate(die, DW_AT_external) &&
	    hwt_source_path(&declaration->where, path))
		declaration->key =
			hwt_hash_pair(declaration->key + declaration->where.line, hash_text(path));
}

struct hwt_declaration *hwt_declaration_of(struct hwt_debug_info *info, Dwarf_Die *die)
{
	Dwarf_Die origin = *die;

	follow(&origin, DW_AT_abstract_origin);

	size_t known = info->declarations.count;
	struct hwt_declaration *declaration = hwt_map_obtain(
		&info->declarations, (uintptr_t)origin.addr, 0, &info->arena, sizeof(*declaration));
	if (!hwt_debug_info_check(info, declaration))
		return NULL;
	if (info->declarations.count > known)
		describe(info, declaration, &origin);
	return declaration->name ? declaration : NULL;
}

/* ---- Functions ---- */

/* The second half of a key counts the symbols that have the same name. */
static void index_symbol(struct hwt_debug_info *info, struct hwt_symbol *symbol)
{
	uint64_t hash = hash_text(symbol->mangled), namesakes = 0;

	while (hwt_map_get(&info->symbols_by_name, hash, namesakes))
		namesakes++;
	hwt_debug_info_check(info, hwt_map_put(&info->symbols_by_name, hash, namesakes, symbol));
}

static const struct hwt_symbol *symbol_named(struct hwt_debug_info *info, const char *name,
					     size_t number)
{
	if (!info->symbols_by_name.count) {
		const struct hwt_symbols *symbols = hwt_image_symbols(info->image);

		hwt_vec_each(symbol, &symbols->list)
			index_symbol(info, symbol);
		hwt_vec_each(symbol, &symbols->aliases)
			index_symbol(info, symbol);
	}
	return hwt_map_get(&info->symbols_by_name, hash_text(name), number);
}

const struct hwt_function *hwt_out_of_line_function(struct hwt_debug_info *info,
						    const struct hwt_declaration *declaration)
{
	const struct hwt_symbol *symbol;

	for (size_t i = 0; (symbol = symbol_named(info, declaration->name, i)); i++) {
		uint64_t until = UINT64_MAX;
		struct hwt_subprogram *copy = hwt_subprogram_at(info, symbol->start, &until);
		const struct hwt_declaration *found =
			copy ? hwt_declaration_of(info, &copy->die) : NULL;

		if (found && found->key == declaration->key)
			return hwt_symbolize(info->image, symbol->start).function;
	}
	return NULL;
}

/* A C++ constructor has two symbols, but one name. Functions that GCC merged have several. */
static bool has_name(const struct hwt_function *function, const char *mangled)
{
	struct hwt_symbol declared = { .mangled = mangled };
	bool is_same = strcmp(hwt_symbol_name(&declared), hwt_function_name(function)) == 0;

	hwt_symbol_fini(&declared);
	return is_same;
}

/* Its ID comes from the key, so that it does not depend on which worker met the function first. */
static const struct hwt_function *make_function(struct hwt_debug_info *info,
						const struct hwt_declaration *declaration)
{
	struct hwt_function *function = hwt_arena_alloc(&info->arena, sizeof(*function));
	struct hwt_symbol *symbol = hwt_arena_alloc(&info->arena, sizeof(*symbol));

	if (!function || !symbol || !hwt_vec_push(&info->own_symbols, symbol))
		return NULL;
	symbol->mangled = declaration->name;
	function->id = HWT_BIT(63) | hwt_hash_pair(declaration->key, info->image->index);
	function->image = info->image;
	function->symbol = symbol;
	function->source_file = declaration->where.file;
	return function;
}

const struct hwt_function *hwt_declared_function(struct hwt_debug_info *info,
						 struct hwt_declaration *declaration)
{
	const struct hwt_function *function = declaration->function;

	if (!function)
		function = hwt_map_get(&info->functions, declaration->key, 0);
	if (function)
		return declaration->function = function;
	function = hwt_out_of_line_function(info, declaration);
	if (!function || !has_name(function, declaration->name))
		function = make_function(info, declaration);
	if (!hwt_debug_info_check(info, function && hwt_map_put(&info->functions, declaration->key,
								0, (void *)function)))
		return NULL;
	return declaration->function = function;
}
