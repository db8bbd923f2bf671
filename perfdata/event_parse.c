#include "perfdata/event_parse.h"

#include "perfdata/swap.h"

enum hwt_status hwt_perf_add_event(struct hwt_perf_file *perf, struct hwt_cursor attr,
				   struct hwt_cursor ids, struct hwt_error *err)
{
	struct hwt_attr_bytes bytes = { .config3 = 0 };
	struct hwt_perf_event event = { 0 };

	/* The attr grows with the kernel: newer fields are dropped, and missing ones stay zero. */
	hwt_cursor_read(&attr, &bytes, hwt_min(hwt_cursor_left(&attr), sizeof(bytes)));
	if (perf->is_big_endian)
		hwt_swap_attr(&bytes);
	memcpy(&event.attr, bytes.short_form, hwt_min(sizeof(event.attr), HWT_ATTR_SIZE_SHORT));
	event.config3 = bytes.config3;
	HWT_TRY(hwt_vec_add(&perf->events, event, err));

	while (hwt_cursor_left(&ids) >= 8)
		HWT_TRY(hwt_perf_add_id(perf, perf->events.count - 1,
					hwt_take_ordered(&ids, 8, perf->is_big_endian), err));
	return HWT_OK;
}
