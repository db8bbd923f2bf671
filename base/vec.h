/* Growable arrays. A zeroed one is empty and ready. Growing moves the items. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

#define HWT_VEC(type)                   \
	struct {                        \
		type *items;            \
		size_t count, capacity; \
	}

/* `items_address` is the address of the vector's item pointer. */
bool hwt_vec_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_size);

/* Makes room for `wanted` items in all; false if memory ran out. */
#define hwt_vec_reserve(vec, wanted)    \
	((wanted) <= (vec)->capacity || \
	 hwt_vec_grow(&(vec)->items, &(vec)->capacity, wanted, sizeof(__typeof__(*(vec)->items))))

/* Appends an item; false if memory ran out. */
#define hwt_vec_push(vec, ...)                     \
	(hwt_vec_reserve(vec, (vec)->count + 1) && \
	 ((vec)->items[(vec)->count++] = (__VA_ARGS__), true))

/* Like hwt_vec_push(), but returns an hwt_status. */
#define hwt_vec_add(vec, item, err) (hwt_vec_push(vec, item) ? HWT_OK : hwt_no_memory(err))

/* Inserts an item at `index`; false if memory ran out. */
#define hwt_vec_insert(vec, index, item)                                           \
	(hwt_vec_reserve(vec, (vec)->count + 1) &&                                 \
	 (memmove(&(vec)->items[(index) + 1], &(vec)->items[index],                \
		  ((vec)->count++ - (index)) * sizeof(__typeof__(*(vec)->items))), \
	  (vec)->items[index] = (item), true))

/* The item at `index`, after adding zeroed items up to it. NULL if memory ran out. */
#define hwt_vec_obtain(vec, index)                                                               \
	({                                                                                       \
		size_t index_ = (index);                                                         \
		if (hwt_unlikely(index_ >= (vec)->count) && hwt_vec_reserve(vec, index_ + 1)) {  \
			memset(&(vec)->items[(vec)->count], 0,                                   \
			       (index_ + 1 - (vec)->count) * sizeof(__typeof__(*(vec)->items))); \
			(vec)->count = index_ + 1;                                               \
		}                                                                                \
		index_ < (vec)->count ? &(vec)->items[index_] : NULL;                            \
	})

#define hwt_vec_last(vec) ((vec)->items && (vec)->count ? &(vec)->items[(vec)->count - 1] : NULL)

#define hwt_vec_each(item, vec)                                \
	for (__typeof__(*(vec)->items) *(item) = (vec)->items; \
	     (item) && (item) < (vec)->items + (vec)->count; (item)++)

#define hwt_vec_sort(vec, compare)                                                           \
	do {                                                                                 \
		if ((vec)->count > 1)                                                        \
			qsort((vec)->items, (vec)->count, sizeof(__typeof__(*(vec)->items)), \
			      compare);                                                      \
	} while (0)

/* In a vector sorted by the member `key`: how many items have a key no greater than `limit`. */
#define hwt_vec_rank(vec, key, limit) hwt_vec_rank_between(vec, key, limit, 0, (vec)->count)

/* The same, if the answer is known to be from `least` to `most`. */
#define hwt_vec_rank_between(vec, key, limit, least, most)          \
	({                                                          \
		size_t low_ = (least), high_ = (most);              \
		while (low_ < high_) {                              \
			size_t middle_ = low_ + (high_ - low_) / 2; \
			if ((vec)->items[middle_].key <= (limit))   \
				low_ = middle_ + 1;                 \
			else                                        \
				high_ = middle_;                    \
		}                                                   \
		low_;                                               \
	})

#define hwt_vec_fini(vec)                           \
	do {                                        \
		free((vec)->items);                 \
		(vec)->items = NULL;                \
		(vec)->count = (vec)->capacity = 0; \
	} while (0)
