#include "flow/stacks/function_cache.h"

static bool add_to_list(struct hwt_functions *functions, const struct hwt_function *function)
{
	if (hwt_map_get(&functions->numbers, function->id, 0))
		return true;

	size_t *number = hwt_arena_copy(&functions->arena, &functions->list.count, sizeof(*number));
	return number && hwt_vec_push(&functions->list, function) &&
	       hwt_map_put(&functions->numbers, function->id, 0, number);
}

const struct hwt_site *hwt_site_uncached(struct hwt_functions *functions,
					 const struct hwt_location *location)
{
	static const struct hwt_function nowhere = { .label = HWT_UNKNOWN };
	static const struct hwt_site lost = { &nowhere, false };
	struct hwt_symbolized found = hwt_symbolize_frame(location->image, location->offset);

	if (!functions->cache)
		functions->cache = calloc(HWT_SITE_CACHE_SIZE, sizeof(*functions->cache));
	if (!functions->cache || !add_to_list(functions, found.function)) {
		functions->out_of_memory = true;
		return &lost;
	}

	struct hwt_site_cache_entry *entry = &functions->cache[hwt_site_slot(location->offset)];
	*entry = (struct hwt_site_cache_entry){ location->image,
						location->offset,
						{ found.function, found.is_entry } };
	return &entry->site;
}

void hwt_functions_fini(struct hwt_functions *functions)
{
	free(functions->cache);
	functions->cache = NULL;
	hwt_vec_fini(&functions->list);
	hwt_map_fini(&functions->numbers);
	hwt_arena_fini(&functions->arena);
}
