/*
 * A pass of its own turns a batch of packets into choices of exits. It goes by tables, and takes no
 * jump that depends on the traced program's.
 */
#include "decoders/intel-pt/counting.h"

#include <pthread.h>

#include "decoders/peek.h"
#include "decoders/superblock_cursor.h"

#define VECTOR sizeof(hwt_byte_vector)

#define TNT_BITS 6
#define BATCH_BYTES (HWT_MOST_CHOICES / TNT_BITS)

/* A batch goes on for up to so many bytes more than planned, to a packet at which it can end. */
#define BATCH_SLACK 32

_Static_assert(BATCH_BYTES / 3 < HWT_MOST_TARGETS, "a TIP has at least three bytes");

static bool needs_no_packet(const struct hwt_insn *last)
{
	return hwt_pt_needs_no_packet(last->exit);
}

static bool pushes_return(const struct hwt_insn *last)
{
	return hwt_pt_pushes_return(last) || last->exit == HWT_EXIT_INDIRECT_CALL;
}

static const struct hwt_superblock_rules rules = { needs_no_packet, pushes_return };

/* ---- Packets ---- */

/* The choices that one packet completes. They are copied as one word, whatever their number. */
struct packet_choices {
	uint8_t choices[TNT_BITS];
	uint8_t count;
	uint8_t untaken; /* the branches that are left over, for the next packet's first choice */
};

/* By a packet's first byte, and by the untaken branches before it. */
static struct packet_choices packet_choices[256][HWT_SUPERBLOCK_BRANCHES];

static unsigned tnt_count(uint8_t header)
{
	return hwt_pt_is_short_tnt(header) ? 30 - (unsigned)__builtin_clz(header) : 0;
}

static void add_branch(struct packet_choices *packet, bool taken)
{
	packet->untaken += !taken;
	if (!taken && packet->untaken < HWT_SUPERBLOCK_BRANCHES)
		return;
	packet->choices[packet->count++] = hwt_choice_of(packet->untaken);
	packet->untaken = 0;
}

static struct packet_choices choices_of(uint8_t header, unsigned untaken)
{
	struct packet_choices packet = { .untaken = (uint8_t)untaken };

	for (unsigned bit = tnt_count(header); bit; bit--)
		add_branch(&packet, header >> bit & 1);
	if (hwt_pt_tip_sizes[header]) {
		add_branch(&packet, true);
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

HWT_INLINE hwt_byte_vector is_tip(hwt_byte_vector header, enum hwt_pt_ip_form form)
{
	return header == (uint8_t)(form << 5 | HWT_PT_OP_TIP);
}

/*
 * Of short TNTs, PADs, MTCs, CYCs of up to two bytes and TIPs of up to seven. Erratum SKD007 can
 * cut a CYC short with an OVF, so one whose second byte may start an OVF is rare.
 */
HWT_INLINE hwt_byte_vector sizes_at(struct hwt_cursor packets, size_t offset)
{
	hwt_byte_vector header = hwt_peek_vector(packets, offset);
	hwt_byte_vector second = hwt_peek_vector(packets, offset + 1);
	hwt_byte_vector is_cut = (second == HWT_PT_OP_EXTENDED) &
				 (hwt_peek_vector(packets, offset + 2) == HWT_PT_EXT_OVF);
	hwt_byte_vector is_even = ((header & 1) == 0) & (header != HWT_PT_OP_EXTENDED);
	hwt_byte_vector is_cyc_1 = (header & 7) == 3;
	hwt_byte_vector is_cyc_2 = ((header & 7) == 7) & ((second & 1) == 0) & ~is_cut;

	return ((is_even | is_cyc_1) & 1) | ((is_cyc_2 | (header == HWT_PT_OP_MTC)) & 2) |
	       (is_tip(header, HWT_PT_IP_LOW_16) & 3) | (is_tip(header, HWT_PT_IP_LOW_32) & 5) |
	       ((is_tip(header, HWT_PT_IP_SIGNED_48) | is_tip(header, HWT_PT_IP_LOW_48)) & 7);
}

HWT_INLINE uint64_t target_of(uint64_t tip, uint64_t last_ip)
{
	uint64_t given = hwt_pt_tip_masks[(uint8_t)tip];

	return (last_ip & ~given) | ((uint64_t)hwt_sign_extend(tip >> 8, 48) & given);
}

/* ---- Batches ---- */

/* A point in the trace. It may lie in a TNT, before some bits that are all 0. */
struct point {
	struct hwt_cursor packets;
	uint64_t last_ip;
	size_t untaken;
};

struct batch {
	struct point start;

	/*
	 * For each byte, the size of a packet that started there; 0 if it is rare or past the
	 * batch. This leads from one packet to the next with one load, where a table of headers
	 * would need two.
	 */
	uint8_t sizes[BATCH_BYTES + VECTOR];

	uint8_t choices[HWT_MOST_CHOICES + sizeof(struct packet_choices)];
	uint64_t targets[HWT_MOST_TARGETS]; /* each is its whole TIP at first */
	size_t target_count;
};

/* A vector can then be read from any offset that has a size. */
static void size_packets(struct batch *batch, size_t size)
{
	struct hwt_cursor packets = batch->start.packets;
	size_t offset = 0;

	for (; offset < size && offset + 2 * VECTOR <= hwt_cursor_left(&packets);
	     offset += VECTOR) {
		hwt_byte_vector sizes = sizes_at(packets, offset);

		memcpy(&batch->sizes[offset], &sizes, VECTOR);
	}
	memset(&batch->sizes[offset], 0, VECTOR);
}

/* What the encoding works on. It is inlined, so that this stays in registers. */
struct encoder {
	size_t offset, untaken;
	uint8_t *choice;
	uint64_t *tip;
};

/* Returns the number of choices that the next packet completes. */
HWT_INLINE size_t encode_packet(struct encoder *e, struct hwt_cursor packets, size_t size)
{
	uint64_t bytes = hwt_peek_u64(packets, e->offset);
	const struct packet_choices *packet = &packet_choices[(uint8_t)bytes][e->untaken];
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
	struct encoder e = { 0, point->untaken, batch->choices, batch->targets };
	bool is_whole = false;

	batch->start = *point;
	size_packets(batch, size + BATCH_SLACK);
	while (e.offset < size && batch->sizes[e.offset])
		encode_packet(&e, packets, batch->sizes[e.offset]);
	while (!is_whole && batch->sizes[e.offset])
		is_whole = encode_packet(&e, packets, batch->sizes[e.offset]);
	*e.choice = HWT_CHOICES_END;
	batch->target_count = (size_t)(e.tip - batch->targets);

	uint64_t last_ip = point->last_ip;
	for (uint64_t *tip = batch->targets; tip < e.tip; tip++)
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
		branches += branch_count((uint8_t)hwt_peek_u64(packets, offset));
	return branches - end.untaken;
}

/* Puts the reader so many branches into the batch, and returns the unused bits of the last TNT. */
static uint32_t resume(struct hwt_pt_reader *reader, const struct batch *batch, size_t branches)
{
	struct point start = batch->start;
	size_t count = start.untaken, offset = 0;
	uint64_t bytes = 0;

	for (reader->last_ip = start.last_ip; branches > count; offset += batch->sizes[offset]) {
		bytes = hwt_peek_u64(start.packets, offset);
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

	/* Choices are in the order of the trace, which a deferred TIP is not. */
	if (point.packets.at >= period->change.at || reader->defers_tips ||
	    hwt_cursor_left(&point.packets) < 2 * VECTOR ||
	    !hwt_superblock_cursor_start(&cursor, &period->walker->superblocks, &rules, *ref,
					 returns))
		return 1;
	if (point.packets.end > period->change.at)
		point.packets.end = period->change.at;

	/* Batches start short, since all after a packet that needs the engine is wasted. */
	for (size_t size = VECTOR;; size = hwt_min(2 * size, BATCH_BYTES - BATCH_SLACK)) {
		bool is_whole = encode(&batch, &point, size);
		size_t left = hwt_superblock_cursor_take(&cursor, batch.choices, batch.targets,
							 batch.target_count);

		if (left || !is_whole) {
			*ref = hwt_superblock_cursor_stop(&cursor);
			return resume(reader, &batch, branches_before(&batch, point) - left);
		}
	}
}
