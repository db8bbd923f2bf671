/*
 * Finds the trace in a perf.data file. AUXTRACE records hold the bytes, and the kernel's AUX
 * records say what the hardware wrote when. Together they give fragments: a fragment is a run of
 * trace from one AUX ring with nothing lost inside it, and so can be decoded from end to end.
 *
 * This file collects the records; aux/assemble.h makes the fragments from them.
 */
#pragma once

#include "base/map.h"
#include "metadata/metadata.h"

/* Why trace is missing before or after a fragment. */
enum hwt_loss {
	HWT_LOSS_NONE,
	HWT_LOSS_TRUNCATED, /* the ring was full */
	HWT_LOSS_NO_DATA,   /* the kernel announced bytes that are not in the file */
	HWT_LOSS_NOT_STARTED,
	HWT_LOSS_SINK_HALTED,
	HWT_LOSS_PARTIAL, /* Intel PT was off for some of the time before, as KVM had the CPU */
};

/* A piece of a fragment that is contiguous in the file. */
struct hwt_extent {
	uint64_t position; /* in the fragment */
	uint64_t file_offset, size;
};

/*
 * The time and thread that one AUX record gives for its part of a fragment. The stamp orders it
 * among the side-band records: it is the time, or the record's file offset if records have no time.
 */
struct hwt_aux_range {
	uint64_t end;  /* where the part ends, in the fragment */
	uint64_t time; /* 0 if records have none */
	uint64_t stamp;
	int tid; /* HWT_NONE unless the event followed tasks */
};

struct hwt_fragment {
	int cpu;	/* HWT_NONE if the recording does not say */
	int tid;	/* HWT_NONE unless the ring belonged to one thread */
	bool formatted; /* CoreSight frames, which may mix CPUs */
	/*
	 * It may start in mid-packet, as a snapshot does, so bytes before the first sync point
	 * are no loss.
	 */
	bool starts_anywhere;
	const char *buffer; /* its name, if it did not come through Linux; otherwise NULL */
	enum hwt_loss loss_before, loss_after;
	uint64_t size;
	uint64_t reference; /* Intel PT: a nearby TSC value, from the AUXTRACE record */
	struct {
		const struct hwt_extent *items;
		size_t count;
	} extents;
	struct {
		const struct hwt_aux_range *items;
		size_t count; /* at least 1 */
	} aux_ranges;
};

/* The file offset of the fragment's first byte, or 0 if it is empty. */
static inline uint64_t hwt_fragment_file_offset(const struct hwt_fragment *fragment)
{
	return fragment->extents.count ? fragment->extents.items->file_offset : 0;
}

/* The AUX range that covers the byte at `position`. */
static inline const struct hwt_aux_range *
hwt_fragment_aux_range(const struct hwt_fragment *fragment, uint64_t position)
{
	size_t passed = hwt_vec_rank(&fragment->aux_ranges, end, position);

	return &fragment->aux_ranges.items[hwt_min(passed, fragment->aux_ranges.count - 1)];
}

/* What is kept of an AUXTRACE record, an AUX record, or the trace in a sample. */
struct hwt_aux_entry {
	uint64_t ring;	      /* equal for the records of one CPU's or thread's ring */
	uint64_t file_offset; /* of the trace, or of the AUX record */
	uint64_t offset, size;
	uint64_t flags, reference;
	int idx;
	bool is_sample;
	bool is_cut;	/* the file ends inside this buffer */
	bool continues; /* a snapshot or sample that goes on where the one before ends */
	struct hwt_sample_id sample;
};

/* A zeroed one is ready. */
struct hwt_fragments {
	HWT_VEC(struct hwt_aux_entry) buffers, aux_records;
	HWT_VEC(struct hwt_fragment) list; /* those of one ring are in order */
	bool follows_tasks;		   /* the event followed tasks, not whole CPUs */
	/* The type of our SINK_HALTED or STALE_PIECE record, by CPU and ring offset. */
	struct hwt_map races;
	struct hwt_arena arena;
	bool has_lost_records; /* set by the caller at a LOST record */
};

/* Call this for every record. It ignores those that are not about trace buffers. */
enum hwt_status hwt_fragments_add_record(struct hwt_fragments *fragments,
					 const struct hwt_record *record, struct hwt_error *err);

/* Call this after the last record. It sorts the buffers and AUX records by ring. */
enum hwt_status hwt_fragments_sort(struct hwt_fragments *fragments,
				   const struct hwt_metadata *metadata, struct hwt_error *err);

/* Whether the buffer is a snapshot of its ring. Those may overlap, or have holes between them. */
static inline bool hwt_is_ring_snapshot(const struct hwt_aux_entry *buffer,
					const struct hwt_metadata *metadata)
{
	return buffer->is_sample || metadata->pt.snapshot;
}

void hwt_fragments_fini(struct hwt_fragments *fragments);
