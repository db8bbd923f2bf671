/* Writes a gzip file piece by piece. It has no time in its header, so it is the same each time. */
#pragma once

#include "base/file.h"

/* A zeroed one is ready for hwt_gzip_start(). */
struct hwt_gzip {
	struct hwt_buffer pending; /* append to it, and spill it */
	struct hwt_output *out;	   /* borrowed */
	struct archive *archive;
};

enum hwt_status hwt_gzip_start(struct hwt_gzip *gzip, struct hwt_output *out,
			       struct hwt_error *err);

/* Compresses what is pending, if that is enough to be worth it. */
enum hwt_status hwt_gzip_spill(struct hwt_gzip *gzip, struct hwt_error *err);

enum hwt_status hwt_gzip_end(struct hwt_gzip *gzip, struct hwt_error *err);
void hwt_gzip_fini(struct hwt_gzip *gzip);
