/* Adds up the repeats in a list of counts. */
#pragma once

#include "base/vec.h"

/* Sorts a vector, and keeps one of each run of equal items. add(kept, repeat) gets the others. */
#define hwt_vec_sort_and_combine(vec, compare, add)                                 \
	do {                                                                        \
		size_t kept_ = 0;                                                   \
		hwt_vec_sort(vec, compare);                                         \
		hwt_vec_each(item_, vec) {                                          \
			if (kept_ && compare(&(vec)->items[kept_ - 1], item_) == 0) \
				add(&(vec)->items[kept_ - 1], item_);               \
			else                                                        \
				(vec)->items[kept_++] = *item_;                     \
		}                                                                   \
		(vec)->count = kept_;                                               \
	} while (0)
