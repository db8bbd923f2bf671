/* The sink of `hwtrace report`: exact counts for each function and thread. */
#pragma once

#include "flow/flow.h"

struct hwt_function_count {
	struct hwt_image *image;
	struct hwt_symbol *symbol; /* NULL for all of the image's code that has no name */
	uint64_t instructions, calls;
};

struct hwt_thread_count {
	struct hwt_task task; /* as it was last seen */
	uint64_t key;
	uint64_t instructions;
};

/* A zeroed one is empty. Both lists have the most instructions first. */
struct hwt_profile {
	HWT_VEC(struct hwt_function_count) functions;
	HWT_VEC(struct hwt_thread_count) threads;
};

enum hwt_status hwt_profile_collect(struct hwt_profile *profile, struct hwt_flow *flow,
				    struct hwt_error *err);
void hwt_profile_fini(struct hwt_profile *profile);

const char *hwt_function_name(const struct hwt_function_count *function);
const char *hwt_function_file(const struct hwt_function_count *function);
