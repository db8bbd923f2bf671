#include "base/vec.h"

#include <string.h>

bool hwt_vec_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t grown = hwt_max(wanted, hwt_max(4, *capacity + *capacity / 2));
	void *items;

	memcpy(&items, items_address, sizeof(items));
	items = reallocarray(items, grown, item_size);
	if (!items)
		return false;
	memcpy(items_address, &items, sizeof(items));
	*capacity = grown;
	return true;
}
