/*
 * Inside injection: copies a recording's own records in order of time, so that samples fit between.
 */
#pragma once

#include "analysis/samples/placement.h"
#include "perfdata/walk.h"
#include "perfdata/writer.h"

struct hwt_copier {
	const struct hwt_recording *recording;
	struct hwt_perf_writer *writer; /* all of whose events have PERF_SAMPLE_IDENTIFIER */
	const struct hwt_placements *placements;
	bool strip;

	HWT_VEC(struct hwt_copied_record) order;
	size_t next;
	uint64_t latest; /* the highest stamp so far */
	struct hwt_record_walk walk;
	struct hwt_buffer scratch;
};

/* The first four members must be set, and the rest zeroed. */
enum hwt_status hwt_copier_start(struct hwt_copier *copier, struct hwt_error *err);

/* Copies those whose stamps are no later than `stamp`. */
enum hwt_status hwt_copier_advance(struct hwt_copier *copier, uint64_t stamp,
				   struct hwt_error *err);
void hwt_copier_fini(struct hwt_copier *copier);
