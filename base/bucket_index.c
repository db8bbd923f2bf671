#include "base/bucket_index.h"

static uint64_t key_at(const uint64_t *first_key, size_t stride, size_t item)
{
	return *(const uint64_t *)((const char *)first_key + item * stride);
}

void hwt_bucket_index_fill(struct hwt_bucket_index *index, const uint64_t *first_key, size_t count,
			   size_t stride)
{
	hwt_bucket_index_fini(index);
	if (count < 2 || count > UINT32_MAX)
		return;

	uint64_t range = key_at(first_key, stride, count - 1) - *first_key;
	unsigned shift = 0;
	while (range >> shift > count)
		shift++;

	size_t last_bucket = range >> shift;
	uint32_t *ranks = calloc(last_bucket + 2, sizeof(*ranks));
	if (!ranks)
		return;
	*index = (struct hwt_bucket_index){ ranks, count, last_bucket, *first_key, shift };
	for (size_t i = 0; i < count; i++)
		ranks[hwt_bucket_of(index, key_at(first_key, stride, i)) + 1]++;
	for (size_t bucket = 0; bucket <= last_bucket; bucket++)
		ranks[bucket + 1] += ranks[bucket];
}

void hwt_bucket_index_fini(struct hwt_bucket_index *index)
{
	free(index->ranks);
	*index = (struct hwt_bucket_index){ 0 };
}
