/*
 * Explains why opening an event or mapping its ring failed. The kernel gives only an errno; these
 * functions read it, and name the cause and the fix.
 */
#pragma once

#include "record/kernel/plan.h"

enum hwt_status hwt_explain_open(const struct hwt_record_plan *plan, const struct hwt_host *host,
				 const struct hwt_event_instance *instance, struct hwt_error *err);

/* `is_aux` says which of the ring's two mappings failed. */
enum hwt_status hwt_explain_mapping(const struct hwt_record_plan *plan,
				    const struct hwt_ring_plan *ring, bool is_aux,
				    struct hwt_error *err);
