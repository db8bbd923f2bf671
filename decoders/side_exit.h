/* Builds a superblock's side exit from the block graph, the first time that a trace chooses it. */
#pragma once

#include "decoders/superblocks.h"

/* False if only an engine can go that way. The exit is then left empty. */
bool hwt_side_exit_build(struct hwt_superblocks *superblocks, struct hwt_side_exit *exit);
