/*
 * The two mmap'd ring buffers of a perf event, while recording. The kernel writes records into the
 * data ring and trace into the AUX area. Positions only grow, and are masked on access.
 */
#pragma once

#include "metadata/clock.h"
#include "perfdata/format.h"

/* A zeroed one is unmapped. */
struct hwt_ring {
	struct perf_event_mmap_page *control;
	const uint8_t *data, *aux; /* `aux` may be NULL */
	size_t data_size, aux_size;

	uint64_t aux_taken; /* trace before this position has been consumed */
	/* A copy of the bytes just before `aux_taken`, to see if they were overwritten. */
	struct hwt_buffer last_bytes;
};

/* Trace in the AUX area. The second part is empty unless it wraps. */
struct hwt_ring_span {
	uint64_t start, end;
	struct hwt_cursor parts[2];
};

/* Sizes are powers of two, and at least a page. These return false with errno set. */
bool hwt_ring_map(struct hwt_ring *ring, int fd, size_t data_size);

/* With `overwrite`, the kernel overwrites old trace and never waits for the reader. */
bool hwt_ring_map_aux(struct hwt_ring *ring, int fd, size_t aux_size, bool overwrite);

void hwt_ring_unmap(struct hwt_ring *ring);

bool hwt_ring_has_records(const struct hwt_ring *ring);

/* Replaces `out` with the waiting records, and gives their room back. */
void hwt_ring_take_records(struct hwt_ring *ring, struct hwt_buffer *out);

/* The waiting trace, which stays in place until it is released. */
struct hwt_ring_span hwt_ring_peek_trace(const struct hwt_ring *ring);

/* Returns whether the area had filled, in which case the kernel may have stopped the event. */
bool hwt_ring_release_trace(struct hwt_ring *ring, const struct hwt_ring_span *span);

/*
 * From an area that is being overwritten: at most `limit` of the newest bytes, and none that an
 * earlier call gave. The event must be stopped. `head_wraps` is for a driver that reports its head
 * modulo the area's size, which hides how often it has wrapped.
 */
struct hwt_ring_span hwt_ring_snapshot(struct hwt_ring *ring, size_t limit, bool head_wraps);

/* How the CPU's counter relates to the time in records; not valid if the kernel does not say. */
struct hwt_time_conv hwt_ring_clock(const struct hwt_ring *ring);
