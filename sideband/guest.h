/*
 * The code of a guest that was recorded under qemu-system. The recording holds all of it, and ELF
 * files only supply names.
 *
 * A guest can overwrite its code, so each page may have several versions. A counter, the
 * generation, goes up when the code changes, and the trace carries it as its VMID.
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

/* Ignores records that are not about a guest. */
enum hwt_status hwt_guest_add_record(struct hwt_guest *guest, struct hwt_images *images,
				     const struct hwt_record *record, struct hwt_error *err);

/*
 * Fills in `space`, after the last record. `given` has the files that the user named, for symbols.
 */
enum hwt_status hwt_guest_complete(struct hwt_guest *guest, struct hwt_images *images,
				   const struct hwt_space *given, struct hwt_error *err);

/* Call it after the images are freed, since they borrow its bytes. */
void hwt_guest_fini(struct hwt_guest *guest);
