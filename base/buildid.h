/* The GNU build ID, which ties a recording to the exact files that ran. */
#pragma once

#include <string.h>

#include "base/compiler.h"

/* perf.data has room for no more; longer IDs are cut to this. */
#define HWT_BUILD_ID_MAX 20

struct hwt_build_id {
	uint8_t bytes[HWT_BUILD_ID_MAX]; /* zero beyond `size` */
	uint8_t size;			 /* 0 if unknown */
};

struct hwt_build_id_text {
	char text[2 * HWT_BUILD_ID_MAX + 1];
};

/* Sizes are not compared, because old files pad every ID to 20 bytes. */
static inline bool hwt_build_id_equal(const struct hwt_build_id *a, const struct hwt_build_id *b)
{
	return memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

static inline struct hwt_build_id_text hwt_build_id_hex(const struct hwt_build_id *id)
{
	struct hwt_build_id_text hex = { { 0 } };

	for (size_t i = 0; i < id->size; i++) {
		hex.text[2 * i] = "0123456789abcdef"[id->bytes[i] >> 4];
		hex.text[2 * i + 1] = "0123456789abcdef"[id->bytes[i] & 15];
	}
	return hex;
}
