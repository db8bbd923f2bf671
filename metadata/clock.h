/* Converts the trace's timestamps, in ticks of the CPU's counter, to perf's nanoseconds. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

/* The TIME_CONV record. */
struct hwt_time_conv {
	bool valid;
	uint64_t shift, mult, zero;
	bool short_counter; /* the counter wraps at `mask`, and was near `cycles` */
	uint64_t cycles, mask;
};

static inline uint64_t hwt_ticks_to_ns(const struct hwt_time_conv *conv, uint64_t ticks)
{
	if (conv->short_counter)
		ticks = conv->cycles + ((ticks - conv->cycles) & conv->mask);
	return conv->zero +
	       (uint64_t)(((unsigned __int128)ticks * conv->mult) >> (conv->shift & 63));
}

/* The reverse, to within a nanosecond. `conv` must be valid. */
static inline uint64_t hwt_ns_to_ticks(const struct hwt_time_conv *conv, uint64_t time)
{
	return (uint64_t)(((unsigned __int128)(time - conv->zero) << (conv->shift & 63)) /
			  conv->mult);
}

/* What kind of time a recording has. */
struct hwt_timebase {
	bool trace_has_ticks;
	struct hwt_time_conv conv; /* valid only if it applies to those ticks */
	bool records_have_time;	   /* if not, a record's file offset stands in for its time */
};

enum hwt_time_unit {
	HWT_TIME_NONE,
	HWT_TIME_NANOSECONDS,
	HWT_TIME_TICKS, /* of a counter whose rate is not known */
};

/* The unit of the times that decoding gives. */
static inline enum hwt_time_unit hwt_time_unit(const struct hwt_timebase *timebase)
{
	if (timebase->trace_has_ticks)
		return timebase->conv.valid ? HWT_TIME_NANOSECONDS : HWT_TIME_TICKS;
	return timebase->records_have_time ? HWT_TIME_NANOSECONDS : HWT_TIME_NONE;
}

void hwt_time_conv_parse(struct hwt_time_conv *conv, struct hwt_cursor body);
void hwt_time_conv_encode(const struct hwt_time_conv *conv, struct hwt_buffer *body);
