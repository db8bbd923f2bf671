#include "record/sync_points.h"

/* A trace unit may send one somewhat later than it is due. */
#define LONGEST_DELAY 256

void hwt_check_room_for_sync_point(struct hwt_notes *notes, enum hwt_protocol protocol, size_t size,
				   size_t period)
{
	if (size <= period + LONGEST_DELAY)
		hwt_note(notes, HWT_NOTE_WARNING,
			 "%zu bytes of trace may hold no sync point, as they are %zu bytes apart; "
			 "take more%s",
			 size, period,
			 protocol == HWT_PROTOCOL_INTEL_PT ? ", or lower psb_period" : "");
}
