#include "metadata/clock.h"

void hwt_time_conv_parse(struct hwt_time_conv *conv, struct hwt_cursor body)
{
	*conv = (struct hwt_time_conv){ .shift = hwt_cursor_u64(&body) };
	conv->mult = hwt_cursor_u64(&body);
	conv->zero = hwt_cursor_u64(&body);
	conv->valid = !body.overrun && conv->mult;
	if (!hwt_cursor_left(&body))
		return; /* the old form ends here */
	conv->cycles = hwt_cursor_u64(&body);
	conv->mask = hwt_cursor_u64(&body);
	if (!hwt_cursor_u8(&body))
		conv->valid = false;
	conv->short_counter = hwt_cursor_u8(&body);
}

void hwt_time_conv_encode(const struct hwt_time_conv *conv, struct hwt_buffer *body)
{
	hwt_buffer_u64(body, conv->shift);
	hwt_buffer_u64(body, conv->mult);
	hwt_buffer_u64(body, conv->zero);
	hwt_buffer_u64(body, conv->cycles);
	hwt_buffer_u64(body, conv->mask);
	hwt_buffer_u8(body, conv->valid);
	hwt_buffer_u8(body, conv->short_counter);
}
