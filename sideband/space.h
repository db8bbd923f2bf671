/*
 * A process's code mappings over time, from fork or exec to the next exec. The kernel reports
 * mappings but never their removal, so a mapping lasts until a newer one covers it.
 *
 * A `stamp` orders records: it is a record's time, or its file offset if the recording has no
 * times.
 */
#pragma once

#include "sideband/image.h"

struct hwt_mapping {
	uint64_t start, end;
	uint64_t offset; /* of `start` in the image */
	struct hwt_image *image;
};

struct hwt_mapping_node {
	struct hwt_mapping mapping;
	size_t serial; /* how many mappings the space had before it */

	/*
	 * The sorted array doubles as an interval tree: the middle of each range is the root of
	 * that subtree. These are the subtree's highest end address, and its lowest and highest
	 * serial.
	 */
	uint64_t highest_end;
	size_t oldest, newest;
};

/* A structure, so that a vector of stamps can be searched with hwt_vec_rank(). */
struct hwt_stamp {
	uint64_t value;
};

struct hwt_space {
	HWT_VEC(struct hwt_mapping_node) mappings; /* by address, once sealed */
	HWT_VEC(struct hwt_stamp) stamps;	   /* by serial */
	const struct hwt_space *parent;		   /* what fork copied, or NULL */
	size_t parent_mapping_count;		   /* how many mappings that had at the fork */
	size_t ancestors;
	uint64_t exec_stamp; /* when it replaced another; 0 if it did not */
	bool is_executed;    /* the exec that made it was recorded */

	/*
	 * It has no parent, and mappings that overlap cover the same range, as the pages of a whole
	 * machine do. A binary search then finds one several times as fast as the tree.
	 */
	bool is_tiled;

	/* Its first mapping, or its parent's. NULL if there is none. */
	const struct hwt_image *program;
	uint64_t program_start;
};

/* An address space at one point in time. Two equal views show the same code. */
struct hwt_view {
	const struct hwt_space *space; /* may be NULL */
	size_t mapping_count;	       /* how many of its mappings have been made by then */
};

/* Makes an empty space a copy of `parent` as it is now. */
enum hwt_status hwt_space_inherit(struct hwt_space *space, const struct hwt_space *parent,
				  struct hwt_error *err);

/* Mappings must be added in order of time, and the space then sealed before it is searched. */
enum hwt_status hwt_space_add(struct hwt_space *space, struct hwt_mapping mapping, uint64_t stamp,
			      struct hwt_error *err);
void hwt_space_seal(struct hwt_space *space);
void hwt_space_fini(struct hwt_space *space);

struct hwt_view hwt_space_view(const struct hwt_space *space, uint64_t stamp);

/* The stamp of the first mapping that the view lacks; UINT64_MAX if there is none. */
uint64_t hwt_view_next_change(struct hwt_view view);

/* Cuts `mapping` down to the part around `address` where hwt_view_find() finds nothing. */
void hwt_view_trim(struct hwt_view view, uint64_t address, struct hwt_mapping *mapping);

/*
 * The mapping at `address`, cut down to the part that nothing newer covers, so the result can be
 * cached for all its addresses. If nothing is mapped there yet, this gives the first later mapping:
 * code did run there, so the view's time must be a little early.
 */
bool hwt_view_find(struct hwt_view view, uint64_t address, struct hwt_mapping *found);

/* The whole mapping at `address`, and only if it exists already. */
bool hwt_view_has(struct hwt_view view, uint64_t address, struct hwt_mapping *found);
