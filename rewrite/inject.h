/* Writes a recording again, with the samples that its trace gives among its own records. */
#pragma once

#include "analysis/samples/itrace.h"
#include "flow/flow.h"

struct hwt_injection {
	struct hwt_itrace itrace;
	bool strip;	   /* leave the trace out */
	uint64_t samples;  /* the result: how many were made */
	uint64_t added_to; /* and how many recorded ones gained a stack or last branches */
};

/* `fd` must be an empty, seekable file. `path` is for messages. */
enum hwt_status hwt_inject(struct hwt_flow *flow, struct hwt_injection *injection, int fd,
			   const char *path, struct hwt_error *err);
