/*
 * A stretch of trace, as the side exits that it chooses (see decoders/superblocks.h). That is its
 * branch bits, run-length encoded: one byte for each taken branch, which says how many before it
 * were not taken.
 *
 * A protocol makes these in a pass of its own, by table and with no jump that depends on the trace.
 */
#pragma once

#include "decoders/superblocks.h"

/* A choice is the offset of an exit in its superblock, perhaps with this flag. */
#define HWT_CHOICE_HAS_TARGET 0x80
#define HWT_CHOICES_END 0xff
#define HWT_CHOICE_TAKES_NONE hwt_choice_of(HWT_SUPERBLOCK_BRANCHES)

/* The most trace that is encoded at once. */
#define HWT_CHOICES_BYTES 1024

static inline uint8_t hwt_choice_of(unsigned untaken)
{
	return (uint8_t)(untaken * sizeof(struct hwt_side_exit));
}

static inline unsigned hwt_choice_untaken(uint8_t choice)
{
	return (choice & ~HWT_CHOICE_HAS_TARGET) / sizeof(struct hwt_side_exit);
}

/* The choices that one packet completes. They are copied as one word, whatever their number. */
struct hwt_packet_choices {
	uint8_t choices[HWT_SUPERBLOCK_BRANCHES];
	uint8_t count;
	uint8_t untaken; /* the branches that are left over, for the next packet's first choice */
};

/* Adds a branch. Start with no choices, and with what the last packet left over. */
static inline void hwt_packet_choices_add(struct hwt_packet_choices *packet, bool taken)
{
	packet->untaken += !taken;
	if (!taken && packet->untaken < HWT_SUPERBLOCK_BRANCHES)
		return;
	packet->choices[packet->count++] = hwt_choice_of(packet->untaken);
	packet->untaken = 0;
}

struct hwt_exit_choices {
	uint8_t choices[HWT_CHOICES_BYTES * HWT_SUPERBLOCK_BRANCHES + sizeof(uint64_t)];
	size_t target_count;
	uint64_t targets[HWT_CHOICES_BYTES]; /* one for each choice that has the flag */
};
