/*
 * The peers decode a recording of one static program with a library alone, used as its manual says,
 * and print only the number of instructions. hwtrace's own code just finds the trace for them.
 */
#pragma once

#include "input/recording.h"

struct peer_input {
	const struct hwt_recording *recording;
	const struct hwt_space *code;
	struct hwt_buffer trace; /* one fragment, as the file stores it */
	bool is_formatted;
	int cpu; /* whose trace it is, unless it is formatted */
};

/* Each peer defines this. It adds the fragment's instructions, and returns false on any error. */
bool peer_decode(const struct peer_input *input, uint64_t *instructions);
