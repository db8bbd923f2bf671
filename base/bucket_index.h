/*
 * Narrows the search of a sorted vector. The range of its keys is cut into equal buckets, about one
 * for each item, and the index says how many items lie before each bucket. In a large table of
 * symbols, a whole binary search misses the processor's caches at most of its steps.
 */
#pragma once

#include "base/vec.h"

/* A zeroed one narrows nothing. Nor does one whose vector has since grown. */
struct hwt_bucket_index {
	uint32_t *ranks; /* owned; one for each bucket, and one more */
	size_t item_count, last_bucket;
	uint64_t lowest_key;
	unsigned shift;
};

/* For a vector sorted by its uint64_t member `key`. If memory runs out, it is left zeroed. */
#define hwt_bucket_index_build(index, vec, key)                                              \
	hwt_bucket_index_fill(index, (vec)->count ? &(vec)->items->key : NULL, (vec)->count, \
			      sizeof(__typeof__(*(vec)->items)))

void hwt_bucket_index_fill(struct hwt_bucket_index *index, const uint64_t *first_key, size_t count,
			   size_t stride);
void hwt_bucket_index_fini(struct hwt_bucket_index *index);

static inline size_t hwt_bucket_of(const struct hwt_bucket_index *index, uint64_t key)
{
	return hwt_min((key - hwt_min(key, index->lowest_key)) >> index->shift, index->last_bucket);
}

/* As hwt_vec_rank(). */
#define hwt_bucket_index_rank(index, vec, key, limit)                                           \
	({                                                                                      \
		const uint32_t *ranks_ = (index)->ranks && (index)->item_count == (vec)->count  \
						 ? &(index)->ranks[hwt_bucket_of(index, limit)] \
						 : NULL;                                        \
		hwt_vec_rank_between(vec, key, limit, ranks_ ? ranks_[0] : 0,                   \
				     ranks_ ? ranks_[1] : (vec)->count);                        \
	})
