#include "aux/frame_runs.h"

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))
#define FRAME_SIZE sizeof(__m128i)
#define PAYLOAD (FRAME_SIZE - 1)
#define IN_BOTH_FRAMES(...) _mm256_broadcastsi128_si256(_mm_setr_epi8(__VA_ARGS__))

/* Two frames. `repeats` has all bits set in the first byte of each that repeats the ID. */
struct pair {
	__m256i bytes, repeats;
};

/* False if there are no two frames, or they have another ID byte. */
AVX2 HWT_INLINE bool take_pair(struct hwt_cursor *frames, uint8_t id, struct pair *pair)
{
	const __m256i first_bytes = _mm256_setr_epi64x(0xff, 0, 0xff, 0);
	const __m256i id_bytes = _mm256_set1_epi8((char)(id << 1 | 1));

	if (hwt_cursor_left(frames) < sizeof(pair->bytes))
		return false;
	pair->bytes = _mm256_loadu_si256((const void *)frames->at);
	pair->repeats = _mm256_cmpeq_epi8(pair->bytes, id_bytes) & first_bytes;
	return _mm256_testz_si256(pair->bytes & ~pair->repeats, _mm256_set1_epi16(1)) &&
	       hwt_cursor_skip(frames, sizeof(pair->bytes));
}

/* Gives the even bytes their lowest bits back, and shifts a repeated ID out. */
AVX2 HWT_INLINE __m256i restore(struct pair pair)
{
	const __m256i bit_of_byte =
		IN_BOTH_FRAMES(1, 0, 2, 0, 4, 0, 8, 0, 16, 0, 32, 0, 64, 0, -128, 0);
	const __m256i places = IN_BOTH_FRAMES(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
	__m256i flags = _mm256_shuffle_epi8(pair.bytes, _mm256_set1_epi8(PAYLOAD));
	__m256i data = pair.bytes | _mm256_min_epu8(flags & bit_of_byte, _mm256_set1_epi8(1));
	__m256i minus_one = _mm256_shuffle_epi8(pair.repeats, _mm256_setzero_si256());

	return _mm256_shuffle_epi8(data, _mm256_sub_epi8(places, minus_one));
}

AVX2 size_t hwt_frame_run_skip_avx2(struct hwt_cursor *frames, uint8_t id)
{
	struct hwt_cursor rest = *frames;
	__m256i repeats = _mm256_setzero_si256();

	for (struct pair pair; take_pair(&rest, id, &pair);)
		repeats += pair.repeats;

	size_t count = (size_t)(rest.at - frames->at) / FRAME_SIZE;
	frames->at = rest.at;
	return count * PAYLOAD - (size_t)(repeats[0] + repeats[2]) / 0xff;
}

AVX2 size_t hwt_frame_run_unpack_avx2(struct hwt_cursor *frames, uint8_t id, uint8_t *to)
{
	struct hwt_cursor rest = *frames;
	size_t size = 0;

	for (struct pair pair; take_pair(&rest, id, &pair);) {
		__m256i data = restore(pair);
		unsigned repeats = (unsigned)_mm256_movemask_epi8(pair.repeats);

		_mm_storeu_si128((void *)(to + size), _mm256_castsi256_si128(data));
		size += PAYLOAD - (repeats & 1);
		_mm_storeu_si128((void *)(to + size), _mm256_extracti128_si256(data, 1));
		size += PAYLOAD - (repeats >> FRAME_SIZE);
	}
	frames->at = rest.at;
	return size;
}
#endif
