/* Searches trace for the byte pattern of a sync point, which decoding does for every byte. */
#pragma once

#include "base/cursor.h"

/*
 * The offset of the first `pattern` in `bytes`, or their size if there is none. The pattern must
 * have a run of seven or more bytes whose bits under `mask` equal those of its first.
 */
size_t hwt_find_sync_pattern(struct hwt_cursor bytes, struct hwt_cursor pattern, uint8_t mask);
