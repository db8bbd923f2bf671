/*
 * Works out which thread and program each part of a CoreSight trace belongs to, where neither
 * context IDs nor timestamps say:
 *
 * - Linux leaves context IDs off when tracing starts in a container. The switch records then give
 *   the threads, in order, and the trace shows where the kernel switched or what code ran.
 * - Without times on perf's clock, an exec is found where the trace enters the new program, and an
 *   aux-action's resume where the trace unit starts again.
 *
 * This is done before decoding, so that the result depends on neither segments nor engine.
 */
#pragma once

#include "flow/planned_segment.h"

/*
 * If the recording needs it, allocates `*attributions` with one list for each chunk of `streams`,
 * and points each segment at its chunk's list. The caller frees them, even after a failure. What
 * stays unknown goes into the recording's notes.
 */
enum hwt_status hwt_attribute_segments(struct hwt_planned_segment *segments, size_t count,
				       const struct hwt_streams *streams,
				       struct hwt_recording *recording, unsigned jobs,
				       struct hwt_attributions **attributions,
				       struct hwt_error *err);
