/* Internal to aux/: builds fragments one at a time from the buffers and AUX records of a ring. */
#pragma once

#include "aux/fragments.h"

/* The records of one ring, in file order. */
struct hwt_ring_entries {
	struct {
		const struct hwt_aux_entry *items;
		size_t count;
	} buffers, aux_records;
};

struct hwt_fragment_builder {
	struct hwt_fragments *fragments;
	const struct hwt_metadata *metadata;

	/* The fragment being put together, and where it starts in its ring. */
	struct hwt_fragment open;
	uint64_t start;
	HWT_VEC(struct hwt_extent) extents;
	HWT_VEC(struct hwt_aux_range) aux_ranges;
};

void hwt_builder_fini(struct hwt_fragment_builder *b);

/* Starts a fragment at the ring offset `start`, with the CPU and thread of `source`. */
void hwt_builder_open(struct hwt_fragment_builder *b, const struct hwt_aux_entry *source,
		      uint64_t start);

/* Appends the ring's bytes from `from` to `to`, which `buffer` must hold. */
enum hwt_status hwt_builder_add_extent(struct hwt_fragment_builder *b,
				       const struct hwt_aux_entry *buffer, uint64_t from,
				       uint64_t to, struct hwt_error *err);

/* Notes the time and thread that an AUX record or a sample gives for its bytes. */
enum hwt_status hwt_builder_add_aux_range(struct hwt_fragment_builder *b,
					  const struct hwt_ring_entries *ring,
					  const struct hwt_aux_entry *aux, struct hwt_error *err);

/* Adds the open fragment to the list, unless it has neither bytes nor a loss to report. */
enum hwt_status hwt_builder_close(struct hwt_fragment_builder *b, enum hwt_loss loss_after,
				  struct hwt_error *err);
