/* Describes a recording without decoding it. */
#pragma once

#include "input/recording.h"

void hwt_print_info(struct hwt_recording *recording, struct hwt_buffer *out);

/* Parts of that, which the dump of the records repeats. */
void hwt_print_trace_settings(const struct hwt_metadata *metadata, struct hwt_buffer *out);
void hwt_print_id_index(const struct hwt_id_index *index, struct hwt_buffer *out);
