/* Builds a superblock's side exit from the block graph, the first time that a trace chooses it. */
#pragma once

#include "decoders/superblocks.h"

/*
 * Whether the flow from there reaches a branch that needs a packet, within its region. An exit may
 * stop short only before such code. Any other may be a circle of jumps, and an engine must take all
 * of that, since it gives up after a set number of blocks.
 */
bool hwt_soon_needs_packet(const struct hwt_superblocks *superblocks, struct hwt_block *block);

/* False if only an engine can go that way. The exit is then left empty. */
bool hwt_side_exit_build(struct hwt_superblocks *superblocks, struct hwt_side_exit *exit);
