/*
 * An address space over its whole life, from fork or exec to the next exec. The kernel reports
 * mappings but never their removal, so a mapping lasts until a newer one covers it.
 * "Stamps" order side-band records: see struct hwt_aux_range.
 */
#pragma once

#include "sideband/image.h"

struct hwt_mapping {
	uint64_t start, end;
	uint64_t offset; /* of `start` in the image */
	struct hwt_image *image;
};

struct hwt_dated_mapping {
	struct hwt_mapping mapping;
	size_t serial; /* its rank in time, within the space */

	/*
	 * The sorted array is also a search tree, in which the middle of each part is that part's
	 * root. These sum up the part: its highest end, and its lowest and highest serial.
	 */
	uint64_t reach;
	size_t oldest, newest;
};

struct hwt_stamp {
	uint64_t value;
};

struct hwt_space {
	HWT_VEC(struct hwt_dated_mapping) mappings; /* by address, once sealed */
	HWT_VEC(struct hwt_stamp) stamps;	    /* by serial */
	const struct hwt_space *parent;		    /* what fork copied, or NULL */
	size_t parent_age;
	size_t ancestors;
	uint64_t exec_stamp; /* when it replaced another; 0 if it did not */
	bool is_executed;    /* its exec was recorded, whether or not anything before that was */

	/* Its first mapping, or its parent's. NULL if there is none. */
	const struct hwt_image *program;
	uint64_t program_start;
};

/* An address space at one moment. Two equal views show the same code. */
struct hwt_view {
	const struct hwt_space *space; /* may be NULL */
	size_t age;		       /* how many of its mappings exist */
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
uint64_t hwt_view_expiry(struct hwt_view view);

/* Cuts `mapping` down to the part around `address` where hwt_view_find() finds nothing. */
void hwt_view_trim(struct hwt_view view, uint64_t address, struct hwt_mapping *mapping);

/*
 * The mapping at `address`, cut down to the part that nothing newer covers. If nothing is mapped
 * there yet, the first thing that will be: code ran there, so the view is merely out of date.
 * Every address in the result gives the same, so it can be cached.
 */
bool hwt_view_find(struct hwt_view view, uint64_t address, struct hwt_mapping *found);

/* The whole mapping at `address`, and only if it exists already. */
bool hwt_view_has(struct hwt_view view, uint64_t address, struct hwt_mapping *found);
