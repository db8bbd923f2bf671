#include "symbols/symbolizer.h"

#include "format/words.h"

static enum hwt_role role_of(const char *name)
{
	// clang-format off
	static const struct {
		const char *name; /* without leading underscores */
		enum hwt_role role;
	} known[] = {
		{ "setjmp", HWT_ROLE_MARKS },       { "sigsetjmp", HWT_ROLE_MARKS },
		{ "sigjmp_save", HWT_ROLE_MARKS },  { "getcontext", HWT_ROLE_MARKS },
		{ "longjmp", HWT_ROLE_UNWINDS },    { "longjmp_chk", HWT_ROLE_UNWINDS },
		{ "longjmp_cancel", HWT_ROLE_UNWINDS },
		{ "Unwind_RaiseException", HWT_ROLE_UNWINDS },
		{ "Unwind_ForcedUnwind", HWT_ROLE_UNWINDS },
		{ "Unwind_Resume_or_Rethrow", HWT_ROLE_UNWINDS },
		{ "Unwind_Resume", HWT_ROLE_RESUMES },
		{ "swapcontext", HWT_ROLE_SWAPS },  { "setcontext", HWT_ROLE_SETS },
		{ "ret_from_fork", HWT_ROLE_BEGINS },
	};
	// clang-format on
	const char *plain = name + strspn(name, "_");

	for (size_t i = 0; i < HWT_COUNT(known); i++) {
		if (strcmp(plain, known[i].name) == 0)
			return known[i].role;
	}
	return HWT_ROLE_NONE;
}

/* The function that GCC or LLVM moved this unlikely part out of; otherwise the symbol itself. */
static struct hwt_symbol *hot_part(struct hwt_image *image, struct hwt_symbol *symbol)
{
	const char *suffix = symbol ? strstr(symbol->mangled, ".cold") : NULL;

	if (!suffix || (suffix[strlen(".cold")] && suffix[strlen(".cold")] != '.'))
		return symbol;

	size_t length = (size_t)(suffix - symbol->mangled);
	hwt_vec_each(other, &hwt_image_symbols(image)->list) {
		if (strncmp(other->mangled, symbol->mangled, length) == 0 &&
		    !other->mangled[length])
			return other;
	}
	return symbol;
}

static const char *label_for(struct hwt_functions *functions, const struct hwt_image *image)
{
	const char *name = image ? basename(image->path) : HWT_UNKNOWN;

	return *name == '[' ? name : hwt_arena_printf(&functions->arena, "[%s]", name);
}

/* NULL if memory ran out. */
static const struct hwt_function *function_of(struct hwt_functions *functions,
					      struct hwt_image *image, struct hwt_symbol *symbol)
{
	struct hwt_image *whole = hwt_whole_image(image);
	struct hwt_function *function =
		hwt_map_get(&functions->by_symbol, (uintptr_t)whole, (uintptr_t)symbol);

	if (function)
		return function;

	struct hwt_symbol *hot = hot_part(image, symbol);
	function = hwt_map_get(&functions->by_symbol, (uintptr_t)whole, (uintptr_t)hot);
	if (!function) {
		struct hwt_function fresh = { whole, hot, hot ? NULL : label_for(functions, whole),
					      hot ? role_of(hot->mangled) : HWT_ROLE_NONE,
					      functions->list.count };

		function = hwt_arena_copy(&functions->arena, &fresh, sizeof(fresh));
		if (!function || !hwt_vec_push(&functions->list, function) ||
		    !hwt_map_put(&functions->by_symbol, (uintptr_t)whole, (uintptr_t)hot, function))
			return NULL;
	}
	return hwt_map_put(&functions->by_symbol, (uintptr_t)whole, (uintptr_t)symbol, function)
		       ? function
		       : NULL;
}

const struct hwt_site *hwt_site_uncached(struct hwt_functions *functions,
					 const struct hwt_location *place)
{
	static const struct hwt_function nowhere;
	static const struct hwt_site lost = { &nowhere, false };
	struct hwt_site site;
	struct hwt_symbol *symbol = hwt_image_symbol(place->image, place->offset, NULL);

	if (!functions->cache)
		functions->cache = calloc(HWT_SITE_CACHE_SIZE, sizeof(*functions->cache));
	site.function = functions->cache ? function_of(functions, place->image, symbol) : NULL;
	if (!site.function) {
		functions->out_of_memory = true;
		return &lost;
	}
	site.is_entry = symbol && symbol == site.function->symbol && symbol->start == place->offset;
	functions->cache[hwt_site_slot(place->offset)] =
		(struct hwt_site_cache_entry){ place->image, place->offset, site };
	return &functions->cache[hwt_site_slot(place->offset)].site;
}

const char *hwt_function_label(const struct hwt_function *function)
{
	if (function->symbol)
		return hwt_symbol_name(function->symbol);
	return function->nameless ? function->nameless : HWT_UNKNOWN;
}

void hwt_functions_fini(struct hwt_functions *functions)
{
	free(functions->cache);
	functions->cache = NULL;
	hwt_vec_fini(&functions->list);
	hwt_map_fini(&functions->by_symbol);
	hwt_arena_fini(&functions->arena);
}
