#include "decoders/intel-pt/split.h"

#ifdef __x86_64__
#include <immintrin.h>

#define AVX512 __attribute__((target("avx512bw,avx512vbmi,avx512vbmi2")))

/* A block of trace, or one number for each of its bytes or packets; and half of those, widened. */
typedef uint8_t block __attribute__((vector_size(64)));
typedef uint16_t half_block __attribute__((vector_size(64)));

#define HALF (sizeof(block) / 2)

/* A block adds fewer cycles than this, so the sums of a run that has fewer can take another. */
#define MOST_CYCLES 0x8000

#define EIGHT_FROM(n) (n), (n) + 1, (n) + 2, (n) + 3, (n) + 4, (n) + 5, (n) + 6, (n) + 7

static const block lanes = { EIGHT_FROM(0),  EIGHT_FROM(8),  EIGHT_FROM(16), EIGHT_FROM(24),
			     EIGHT_FROM(32), EIGHT_FROM(40), EIGHT_FROM(48), EIGHT_FROM(56) };

AVX512 HWT_INLINE block block_at(struct hwt_cursor packets, size_t offset)
{
	struct hwt_cursor bytes = { .at = packets.at + offset,
				    .end = packets.at + offset + sizeof(block) };
	block loaded;

	hwt_cursor_read(&bytes, &loaded, sizeof(loaded));
	return loaded;
}

/* Looks in two tables, one after the other. */
AVX512 HWT_INLINE block look_up(block first, block second, block indexes)
{
	return (block)_mm512_permutex2var_epi8((__m512i)first, (__m512i)indexes, (__m512i)second);
}

AVX512 HWT_INLINE half_block widen(block narrow, size_t half)
{
	return (half_block)_mm512_cvtepu8_epi16(half ? _mm512_extracti64x4_epi64((__m512i)narrow, 1)
						     : _mm512_castsi512_si256((__m512i)narrow));
}

/* What a packet would be, if one started at each byte. */
struct candidates {
	block sizes; /* 0 if it is of another kind */
	block is_branch;
	block low_cycles, high_cycles; /* from a CYC's first and second byte */
};

/* A CYC of 1,024 cycles or more counts as another kind, so that a block's sum is bounded. */
AVX512 HWT_INLINE struct candidates candidates_at(struct hwt_cursor packets, size_t offset)
{
	block first = block_at(packets, offset), second = block_at(packets, offset + 1);
	block is_cut = (block)((second == HWT_PT_OP_EXTENDED) &
			       (block_at(packets, offset + 2) == HWT_PT_EXT_OVF)); /* SKD007 */
	block is_even = (block)(((first & 1) == 0) & (first != HWT_PT_OP_EXTENDED));
	block is_cyc_1 = (block)((first & 7) == 3);
	block is_cyc_2 = (block)(((first & 7) == 7) & ((second & 0xc1) == 0)) & ~is_cut;
	block form = first >> 5;
	block is_tip = (block)(((first & 0x1f) == HWT_PT_OP_TIP) & (form - 1 < HWT_PT_IP_LOW_48));
	block tip_sizes = 2 * form + 1 - ((block)(form == HWT_PT_IP_LOW_48) & 2);

	return (struct candidates){
		((is_even | is_cyc_1) & 1) | ((is_cyc_2 | (block)(first == HWT_PT_OP_MTC)) & 2) |
			(is_tip & tip_sizes),
		(is_even & (block)(first != HWT_PT_OP_PAD)) | is_tip,
		(is_cyc_1 | is_cyc_2) & first >> 3,
		is_cyc_2 & second >> 1,
	};
}

/*
 * Returns where the packets from `*start` on begin, one in each lane, and moves `*start` past the
 * block or to a packet of another kind. This is pointer jumping: `ends` leads over twice as many
 * packets in each round, and a lane follows it in the rounds for which its number has a bit.
 */
AVX512 HWT_INLINE block find_starts(block sizes, size_t *start)
{
	const block past_block = lanes + sizeof(block); /* an offset there leads to itself */
	block ends = lanes + sizes, starts = (block){ 0 } + (uint8_t)*start;

	for (size_t bit = 1; bit < sizeof(block); bit *= 2) {
		block follows = (block)((lanes & (uint8_t)bit) != 0);

		starts = (look_up(ends, past_block, starts) & follows) | (starts & ~follows);
		ends = look_up(ends, past_block, ends);
	}
	*start = ends[*start];
	return starts;
}

AVX512 HWT_INLINE half_block running_sums(half_block values)
{
	for (size_t shift = 1; shift < HALF; shift *= 2)
		values += (half_block)_mm512_maskz_permutexvar_epi16(
			UINT32_MAX << shift, (__m512i)(widen(lanes, 0) - (uint16_t)shift),
			(__m512i)values);
	return values;
}

AVX512 HWT_INLINE void put_chosen(uint16_t *to, half_block values, uint32_t chosen)
{
	_mm512_storeu_si512(to, _mm512_maskz_compress_epi16(chosen, (__m512i)values));
}

/* A packet in the block may end after it. */
static bool has_block(struct hwt_cursor packets, size_t offset)
{
	return offset + sizeof(block) + sizeof(uint64_t) <= hwt_cursor_left(&packets);
}

AVX512 static void split_blocks(struct hwt_cursor packets, struct hwt_pt_split *split)
{
	const block none = { 0 };
	size_t offset = 0, start = 0, count = 0;
	uint16_t cycles = 0;

	for (; offset < HWT_PT_SPLIT_BYTES && cycles < MOST_CYCLES && has_block(packets, offset);
	     offset += sizeof(block)) {
		struct candidates all = candidates_at(packets, offset);
		block starts = find_starts(all.sizes, &start);
		block low = look_up(all.low_cycles, none, starts);
		block high = look_up(all.high_cycles, none, starts);
		uint64_t branches =
			_mm512_movepi8_mask((__m512i)look_up(all.is_branch, none, starts));

		for (size_t half = 0; half < 2; half++, branches >>= HALF) {
			half_block sums = running_sums(widen(low, half) | widen(high, half) << 5);

			put_chosen(&split->offsets[count], widen(starts, half) + (uint16_t)offset,
				   (uint32_t)branches);
			put_chosen(&split->cycles_before[count], sums + cycles, (uint32_t)branches);
			count += (unsigned)__builtin_popcount((uint32_t)branches);
			cycles += sums[HALF - 1];
		}
		if (start < sizeof(block))
			break;
		start -= sizeof(block);
	}
	split->size = offset + start;
	split->cycles = cycles;
	split->count = count;
}

bool hwt_pt_split(struct hwt_cursor packets, struct hwt_pt_split *split)
{
	if (!__builtin_cpu_supports("avx512vbmi") || !__builtin_cpu_supports("avx512vbmi2") ||
	    !has_block(packets, 0))
		return false;
	split_blocks(packets, split);
	return true;
}
#else
bool hwt_pt_split(struct hwt_cursor packets, struct hwt_pt_split *split)
{
	(void)packets;
	(void)split;
	return false;
}
#endif
