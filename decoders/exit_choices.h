/*
 * A batch of trace, as the side exits that it chooses (see decoders/superblocks.h). That is its
 * branch bits, run-length encoded: a byte for each taken branch says how many before it were not.
 */
#pragma once

#include "decoders/superblocks.h"

/* A choice is the offset of an exit in its superblock, perhaps with this flag. */
#define HWT_CHOICE_HAS_TARGET 0x80
#define HWT_CHOICE_TAKES_NONE hwt_choice_of(HWT_SUPERBLOCK_BRANCHES)
#define HWT_CHOICES_END 0xff

static inline uint8_t hwt_choice_of(unsigned untaken)
{
	return (uint8_t)(untaken * sizeof(struct hwt_side_exit));
}

static inline unsigned hwt_choice_untaken(uint8_t choice)
{
	return (choice & ~HWT_CHOICE_HAS_TARGET) / sizeof(struct hwt_side_exit);
}

/* How many of the trace's branches it stands for. */
static inline unsigned hwt_choice_branches(uint8_t choice)
{
	return hwt_choice_untaken(choice) + (choice != HWT_CHOICE_TAKES_NONE);
}

/* The most that one batch has. */
#define HWT_MOST_CHOICES 6144
#define HWT_MOST_TARGETS 512
