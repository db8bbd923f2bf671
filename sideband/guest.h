/*
 * The code of a whole machine that ran under QEMU. It all comes from the recording, as versions of
 * pages, and the trace says which generation of those to use. Files give only the names.
 */
#pragma once

#include "perfdata/record.h"
#include "sideband/space.h"

/* Some bytes of a version of a page. */
struct hwt_guest_bytes {
	uint32_t version;
	uint16_t offset;
	struct hwt_cursor code;
};

/* From this generation on, the page at `address` has this version. */
struct hwt_guest_page {
	uint64_t address;
	uint64_t linux_offset; /* in the kernel's Image; UINT64_MAX if it is no part of that */
	uint32_t version, generation;
};

/* A zeroed one is empty. */
struct hwt_guest {
	bool is_present;
	bool runs_linux;
	struct hwt_space space; /* its stamps are generations */

	HWT_VEC(struct hwt_guest_bytes) bytes;
	HWT_VEC(struct hwt_guest_page) pages;
	HWT_VEC(struct hwt_mapping) files;
	struct hwt_arena arena;
};

/* Takes what it needs from any record. */
enum hwt_status hwt_guest_add_record(struct hwt_guest *guest, struct hwt_images *images,
				     const struct hwt_record *record, struct hwt_error *err);

/* After the last record: fills in `space`. What the user has `given` adds names. */
enum hwt_status hwt_guest_complete(struct hwt_guest *guest, struct hwt_images *images,
				   const struct hwt_space *given, struct hwt_error *err);

/* After the images, which may borrow from it. */
void hwt_guest_fini(struct hwt_guest *guest);
