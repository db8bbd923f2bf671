/*
 * The format of the archives that `hwtrace archive` makes, for both their reader and their writer.
 * docs/file-format.md describes it.
 */
#pragma once

#include "elf/bundle.h"

/* Only an archive with a guest's kernel needs version 2. Others are still written as 1. */
#define HWT_ARCHIVE_VERSION 2
#define HWT_ARCHIVE_MANIFEST "hwtrace-archive"
#define HWT_ARCHIVE_RECORDING "recording"

/* The words that start their lines in the manifest. */
extern const char *const hwt_archive_roles[HWT_BUNDLE_ROLES];
