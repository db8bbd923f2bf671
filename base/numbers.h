/* Formats counts and durations for people to read. */
#pragma once

#include "base/compiler.h"

/* Returned by value, so that a call can be an argument of printf. */
struct hwt_grouped {
	char text[32];
};

/* In groups of three digits, such as "1,234,567". */
struct hwt_grouped hwt_group_digits(uint64_t number);

/* Nanoseconds in a unit that suits them, such as "12.3 us". */
struct hwt_grouped hwt_duration(uint64_t nanoseconds);
