/*
 * The format of the archives that `hwtrace archive` makes, for both their reader and their writer.
 * docs/file-format.md describes it.
 */
#pragma once

#include "elf/bundle.h"

/* An archive has the lowest version that will do, so that older releases read all that they can. */
enum {
	HWT_ARCHIVE_FIRST_VERSION = 1,
	HWT_ARCHIVE_WITH_GUEST_KERNEL,
	HWT_ARCHIVE_WITH_FOLDER, /* an Arm snapshot, or a perf.data in parts */
	HWT_ARCHIVE_LATEST_VERSION = HWT_ARCHIVE_WITH_FOLDER,
};

#define HWT_ARCHIVE_MANIFEST "hwtrace-archive"
#define HWT_ARCHIVE_RECORDING "recording"

/* The words that start their lines in the manifest. */
extern const char *const hwt_archive_roles[HWT_BUNDLE_ROLES];
