/* Decoding starts at a sync point, so a snapshot or an AUX sample that has none is useless. */
#pragma once

#include "base/notes.h"
#include "metadata/metadata.h"

/* Warns if `size` bytes of trace may have none, where they come every `period` bytes. */
void hwt_check_room_for_sync_point(struct hwt_notes *notes, enum hwt_protocol protocol, size_t size,
				   size_t period);
