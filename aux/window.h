/*
 * A sliding window that reads one trace source's bytes from a fragment, without CoreSight's
 * formatter frames. Positions count those bytes from the start of the fragment.
 */
#pragma once

#include "aux/fragments.h"
#include "aux/frames.h"

/* A point from which a fragment can be read without reading what precedes it. */
struct hwt_bookmark {
	uint64_t position;
	uint64_t stored_position; /* the same point, counting frames whole */
	uint8_t current_id;
};

struct hwt_bookmarks {
	struct hwt_bookmark *items;
	size_t count, capacity;
};

/* Zero it, and then call hwt_window_seek(). It keeps its memory from one seek to the next. */
struct hwt_window {
	const struct hwt_file *file;	     /* borrowed */
	const struct hwt_fragment *fragment; /* borrowed */
	uint8_t trace_id;
	struct hwt_bookmark next; /* just past `bytes` */
	struct hwt_buffer bytes, frames;
	struct hwt_bookmarks bookmarks; /* from the last one before `bytes` */
};

/* `trace_id` matters only if the fragment is formatted. A zeroed bookmark is the start. */
void hwt_window_seek(struct hwt_window *window, const struct hwt_file *file,
		     const struct hwt_fragment *fragment, int trace_id, struct hwt_bookmark start);

/*
 * The `size` bytes at `position`, or fewer at the end of the fragment, valid until the next call.
 * `position` must not decrease from call to call.
 */
enum hwt_status hwt_window_view(struct hwt_window *window, uint64_t position, uint64_t size,
				struct hwt_cursor *view, struct hwt_error *err);

/* A bookmark at or shortly before the position last viewed. */
struct hwt_bookmark hwt_window_bookmark(const struct hwt_window *window, uint64_t position);

/*
 * How many bytes each trace ID has in a formatted fragment. It also adds bookmarks at regular
 * distances, each for the source that is its `current_id`.
 */
enum hwt_status hwt_fragment_count_by_id(const struct hwt_file *file,
					 const struct hwt_fragment *fragment,
					 uint64_t sizes[HWT_TRACE_ID_COUNT],
					 struct hwt_bookmarks *bookmarks, struct hwt_error *err);

void hwt_window_fini(struct hwt_window *window);
