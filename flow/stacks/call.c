#include "flow/stacks/call.h"

unsigned hwt_watchers_of(const struct hwt_call_observers *observers, struct hwt_map *cache,
			 const struct hwt_function *function)
{
	static char sets[1 << HWT_MOST_CALL_OBSERVERS]; /* a map holds pointers: one for each set */
	const char *known = hwt_map_get(cache, function->id, 0);
	unsigned set = 0;

	if (known)
		return (unsigned)(known - sets);
	for (size_t i = 0; i < observers->count; i++) {
		const struct hwt_call_observer *observer = &observers->items[i];

		if (observer->ops->watches && observer->ops->watches(observer->context, function))
			set |= 1u << i;
	}
	hwt_map_put(cache, function->id, 0, &sets[set]); /* without memory, it is asked again */
	return set;
}
