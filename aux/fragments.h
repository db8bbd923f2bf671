/*
 * Finds the trace in a perf.data file. AUXTRACE records hold the bytes, and AUX records say what
 * the hardware wrote when; together they give fragments, each an unbroken run from one ring.
 */
#pragma once

#include "base/map.h"
#include "metadata/metadata.h"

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

/* What an AUX record says of the bytes that it announced. */
struct hwt_aux_range {
	uint64_t end;	/* their end, in the fragment */
	uint64_t time;	/* 0 if records have none */
	uint64_t stamp; /* its place among the side-band: the time, or else the file offset */
	int tid;	/* HWT_NONE unless the event followed tasks */
};

struct hwt_fragment {
	int cpu;	      /* HWT_NONE if the recording does not say */
	int tid;	      /* HWT_NONE unless the ring belonged to one thread */
	bool formatted;	      /* CoreSight frames, which may mix CPUs */
	bool starts_anywhere; /* as a snapshot does, so bytes before the first sync are no loss */
	const char *buffer;   /* its name, if it did not come through Linux; otherwise NULL */
	enum hwt_loss loss_before, loss_after;
	uint64_t size;
	uint64_t reference;
	struct {
		const struct hwt_extent *items;
		size_t count;
	} extents;
	struct {
		const struct hwt_aux_range *items;
		size_t count; /* at least 1 */
	} aux_ranges;
};

/* Where the fragment's first byte is; 0 if it is empty. */
static inline uint64_t hwt_fragment_file_offset(const struct hwt_fragment *fragment)
{
	return fragment->extents.count ? fragment->extents.items->file_offset : 0;
}

/* The AUX record that announced the byte at `position`. */
static inline const struct hwt_aux_range *
hwt_fragment_aux_range(const struct hwt_fragment *fragment, uint64_t position)
{
	size_t passed = hwt_vec_rank(&fragment->aux_ranges, end, position);

	return &fragment->aux_ranges.items[hwt_min(passed, fragment->aux_ranges.count - 1)];
}

/* An AUXTRACE or AUX record, or the trace in a sample. */
struct hwt_aux_entry {
	uint64_t ring;	      /* equal for the records of one CPU's or thread's ring */
	uint64_t file_offset; /* of the trace, or of the AUX record */
	uint64_t offset, size;
	uint64_t flags, reference;
	int idx;
	bool is_sample;
	bool is_cut;	/* the file ends in it */
	bool continues; /* a snapshot or sample that goes on where the one before ends */
	struct hwt_sample_id sample;
};

/* A zeroed one is ready. */
struct hwt_fragments {
	HWT_VEC(struct hwt_aux_entry) buffers, aux_records;
	HWT_VEC(struct hwt_fragment) list; /* each ring's are in order */
	bool follows_tasks;		   /* and does not trace whatever runs on a CPU */
	struct hwt_map races; /* by CPU and offset: the type of our record about that piece */
	struct hwt_arena arena;
	bool has_lost_records; /* the reader sets it */
};

/* Takes what it needs from any record. */
enum hwt_status hwt_fragments_add_record(struct hwt_fragments *fragments,
					 const struct hwt_record *record, struct hwt_error *err);

/* After the last record: sorts the buffers and announcements by ring. */
enum hwt_status hwt_fragments_sort(struct hwt_fragments *fragments,
				   const struct hwt_metadata *metadata, struct hwt_error *err);

/* Whether a ring's buffers are separate looks at it, which may overlap or lie apart. */
static inline bool hwt_is_glimpse(const struct hwt_aux_entry *buffer,
				  const struct hwt_metadata *metadata)
{
	return buffer->is_sample || metadata->pt.snapshot;
}

/* Then, and once any overlap has been removed: fills in `list`. */
enum hwt_status hwt_fragments_complete(struct hwt_fragments *fragments,
				       const struct hwt_metadata *metadata, struct hwt_error *err);

/* Instead of all that: adds a buffer that is simply a part of the file. */
enum hwt_status hwt_fragments_add_bare(struct hwt_fragments *fragments, struct hwt_section bytes,
				       const char *name, bool formatted, struct hwt_error *err);

void hwt_fragments_fini(struct hwt_fragments *fragments);
