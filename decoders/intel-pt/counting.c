#include "decoders/intel-pt/counting.h"

#include <pthread.h>

#include "decoders/intel-pt/sizes.h"
#include "decoders/path_cursor.h"
#include "decoders/superblock_cursor.h"

/* Batches start short and grow, since whatever follows a packet for the engine is wasted. */
#define FIRST_BATCH 16
#define BATCH_SLACK 32
#define LONGEST_BATCH (HWT_CHOICES_BYTES - BATCH_SLACK - HWT_PT_SIZES_AT_ONCE)

static bool needs_no_packet(const struct hwt_insn *last)
{
	return hwt_pt_needs_no_packet(last->exit);
}

static bool may_fall_through(const struct hwt_insn *last)
{
	return last->exit == HWT_EXIT_CONDITIONAL;
}

static bool pushes_return(const struct hwt_insn *last)
{
	return hwt_pt_pushes_return(last) || last->exit == HWT_EXIT_INDIRECT_CALL;
}

static const struct hwt_superblock_rules rules = {
	needs_no_packet,	may_fall_through,	  pushes_return,
	HWT_RETURN_STACK_DEPTH, .pops_with_target = true,
};

/* By a packet's first byte, and by the untaken branches before it. */
static struct hwt_packet_choices packet_choices[256][HWT_SUPERBLOCK_BRANCHES];

static unsigned tnt_count(uint8_t header)
{
	return hwt_pt_is_short_tnt(header) ? 30 - (unsigned)__builtin_clz(header) : 0;
}

static struct hwt_packet_choices choices_of(uint8_t header, unsigned untaken)
{
	struct hwt_packet_choices packet = { .untaken = (uint8_t)untaken };

	for (unsigned bit = tnt_count(header); bit; bit--)
		hwt_packet_choices_add(&packet, header >> bit & 1);
	if (hwt_pt_tip_sizes[header]) {
		hwt_packet_choices_add(&packet, true);
		packet.choices[0] |= HWT_CHOICE_HAS_TARGET;
	}
	return packet;
}

static void fill_table(void)
{
	for (unsigned header = 0; header < 256; header++) {
		for (unsigned untaken = 0; untaken < HWT_SUPERBLOCK_BRANCHES; untaken++)
			packet_choices[header][untaken] = choices_of(header, untaken);
	}
}

HWT_INLINE uint64_t target_of(uint64_t tip, uint64_t last_ip)
{
	uint64_t given = hwt_pt_tip_masks[(uint8_t)tip];

	return (last_ip & ~given) | ((uint64_t)hwt_sign_extend(tip >> 8, 48) & given);
}

/* A point in the trace. It may lie in a TNT, before some bits that are all 0. */
struct point {
	struct hwt_cursor packets;
	uint64_t last_ip;
	size_t untaken;
};

struct batch {
	struct point start;
	uint8_t sizes[HWT_CHOICES_BYTES]; /* by offset; 0 from where the batch must end */
	struct hwt_exit_choices choices;
};

/* What the encoding works on. It is inlined, so that this stays in registers. */
struct encoder {
	size_t offset, untaken;
	uint8_t *choice;
	uint64_t *tip;
};

/* Returns the number of choices that the next packet completes. */
HWT_INLINE size_t encode_packet(struct encoder *e, struct hwt_cursor packets, size_t size)
{
	uint64_t bytes = hwt_path_bytes_at(packets, e->offset);
	const struct hwt_packet_choices *packet = &packet_choices[(uint8_t)bytes][e->untaken];
	size_t count = packet->count;

	e->untaken = packet->untaken;
	memcpy(e->choice, packet, sizeof(*packet));
	e->choice += count;
	*e->tip = bytes;
	e->tip += size > HWT_PT_MTC_SIZE;
	e->offset += size;
	return count;
}

/*
 * Encodes `size` bytes, and on to a packet that completes a choice, so that the branches left over
 * are all from that one. Moves `*point` past them. False if it could not go so far.
 */
static bool encode(struct batch *batch, struct point *point, size_t size)
{
	struct hwt_cursor packets = point->packets;
	struct hwt_exit_choices *out = &batch->choices;
	struct encoder e = { 0, point->untaken, out->choices, out->targets };
	bool is_whole = false;

	batch->start = *point;
	hwt_pt_size_packets(packets, size + BATCH_SLACK, batch->sizes);
	while (e.offset < size && batch->sizes[e.offset])
		encode_packet(&e, packets, batch->sizes[e.offset]);
	while (!is_whole && batch->sizes[e.offset])
		is_whole = encode_packet(&e, packets, batch->sizes[e.offset]);
	*e.choice = HWT_CHOICES_END;
	out->target_count = (size_t)(e.tip - out->targets);

	uint64_t last_ip = point->last_ip;
	for (uint64_t *tip = out->targets; tip < e.tip; tip++)
		*tip = last_ip = target_of(*tip, last_ip);
	packets.at += e.offset;
	*point = (struct point){ packets, last_ip, e.untaken };
	return is_whole;
}

static size_t branch_count(uint8_t header)
{
	return tnt_count(header) + (hwt_pt_tip_sizes[header] != 0);
}

/* Of the batch, up to `end`. */
static size_t branches_before(const struct batch *batch, struct point end)
{
	struct hwt_cursor packets = batch->start.packets;
	size_t branches = batch->start.untaken;

	for (size_t offset = 0; packets.at + offset < end.packets.at;
	     offset += batch->sizes[offset])
		branches += branch_count((uint8_t)hwt_path_bytes_at(packets, offset));
	return branches - end.untaken;
}

/* Puts the reader so many branches into the batch, and returns the unused bits of the last TNT. */
static uint32_t resume(struct hwt_pt_reader *reader, const struct batch *batch, size_t branches)
{
	struct point start = batch->start;
	size_t count = start.untaken, offset = 0;
	uint64_t bytes = 0;

	for (reader->last_ip = start.last_ip; branches > count; offset += batch->sizes[offset]) {
		bytes = hwt_path_bytes_at(start.packets, offset);
		branches -= count;
		count = branch_count((uint8_t)bytes);
		reader->last_ip = target_of(bytes, reader->last_ip);
	}
	reader->packets.at = start.packets.at + offset;
	return (uint32_t)(HWT_BIT(count - branches) | hwt_field(bytes, 1, count - branches));
}

uint32_t hwt_pt_count_packets(struct hwt_pt_period *period, struct hwt_block_ref *ref,
			      struct hwt_return_stack *returns)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct hwt_pt_reader *reader = &period->reader;
	struct point point = { reader->packets, reader->last_ip, 0 };
	struct hwt_superblock_cursor cursor;
	struct batch batch;

	pthread_once(&once, fill_table);
	if (point.packets.at >= period->change.at || reader->defers_tips ||
	    !hwt_superblock_cursor_start(&cursor, &period->walker->superblocks, &rules, *ref,
					 returns))
		return 1;
	if (point.packets.end > period->change.at)
		point.packets.end = period->change.at;
	for (size_t size = FIRST_BATCH;; size = hwt_min(2 * size, LONGEST_BATCH)) {
		bool is_whole = encode(&batch, &point, size);
		size_t left = hwt_superblock_cursor_take(&cursor, &batch.choices);

		if (left || !is_whole) {
			*ref = hwt_superblock_cursor_stop(&cursor);
			return resume(reader, &batch, branches_before(&batch, point) - left);
		}
	}
}
