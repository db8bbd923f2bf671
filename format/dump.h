/* Lists what a recording holds, as it is: its records, and the packets of its trace. */
#pragma once

#include "input/recording.h"

/* Goes as far as the file allows, so that it can show where a damaged one goes wrong. */
enum hwt_status hwt_dump_records(const struct hwt_perf_file *perf, struct hwt_output *out,
				 struct hwt_error *err);

struct hwt_packet_dump_options {
	const struct hwt_idset *cpus; /* borrowed */
	bool counts_only;	      /* how many of each kind, and not the packets */
};

enum hwt_status hwt_dump_packets(struct hwt_recording *recording,
				 struct hwt_packet_dump_options options, struct hwt_output *out,
				 struct hwt_error *err);
