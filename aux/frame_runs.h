/*
 * Takes runs of formatter frames that all belong to the current source, two frames at a time with
 * AVX2. Such a frame has no ID byte, or starts by repeating the current ID. Without AVX2 these
 * functions take nothing, so the caller must be able to take any frame itself.
 */
#pragma once

#include "base/cursor.h"

size_t hwt_frame_run_skip_avx2(struct hwt_cursor *frames, uint8_t id);
size_t hwt_frame_run_unpack_avx2(struct hwt_cursor *frames, uint8_t id, uint8_t *to);

/* Both give the size of the data. `to` needs as much room as the frames have bytes. */
#ifdef __x86_64__
#define hwt_frame_run_skip(frames, id) \
	(__builtin_cpu_supports("avx2") ? hwt_frame_run_skip_avx2(frames, id) : 0)
#define hwt_frame_run_unpack(frames, id, to) \
	(__builtin_cpu_supports("avx2") ? hwt_frame_run_unpack_avx2(frames, id, to) : 0)
#else
#define hwt_frame_run_skip(frames, id) 0
#define hwt_frame_run_unpack(frames, id, to) 0
#endif
