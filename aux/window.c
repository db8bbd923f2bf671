#include "aux/window.h"

/* Frames are read this many bytes at a time, and each such chunk starts at a bookmark. */
#define CHUNK HWT_KIB(16)

/* Appends up to `size` bytes of a fragment as the file stores them. */
static enum hwt_status read_stored(const struct hwt_file *file, const struct hwt_fragment *fragment,
				   uint64_t position, uint64_t size, struct hwt_buffer *out,
				   struct hwt_error *err)
{
	while (size && position < fragment->size) {
		size_t rank = hwt_vec_rank(&fragment->extents, position, position);
		const struct hwt_extent *extent = &fragment->extents.items[rank - 1];
		uint64_t into = position - extent->position;
		uint64_t part = hwt_min(size, extent->size - into);

		HWT_TRY(hwt_file_read(file, extent->file_offset + into, part, out, err));
		position += part;
		size -= part;
	}
	return HWT_OK;
}

void hwt_window_seek(struct hwt_window *window, const struct hwt_file *file,
		     const struct hwt_fragment *fragment, int trace_id, struct hwt_bookmark start)
{
	window->file = file;
	window->fragment = fragment;
	window->trace_id = (uint8_t)trace_id;
	window->next = start;
	window->bytes.size = window->bookmarks.count = 0;
}

static void drop_before(struct hwt_window *window, uint64_t position)
{
	uint64_t first = window->next.position - window->bytes.size;
	size_t passed = hwt_vec_rank(&window->bookmarks, position, position);

	hwt_buffer_drop_front(&window->bytes, hwt_min(position - first, window->bytes.size));
	if (passed > 1) {
		window->bookmarks.count -= passed - 1;
		memmove(window->bookmarks.items, &window->bookmarks.items[passed - 1],
			window->bookmarks.count * sizeof(struct hwt_bookmark));
	}
}

static enum hwt_status load_raw(struct hwt_window *window, uint64_t position, uint64_t end,
				struct hwt_error *err)
{
	uint64_t from = hwt_max(position, window->next.position);

	HWT_TRY(read_stored(window->file, window->fragment, from, end - from, &window->bytes, err));
	window->next.position = window->next.stored_position = position + window->bytes.size;
	return HWT_OK;
}

static enum hwt_status load_frames(struct hwt_window *window, struct hwt_error *err)
{
	struct hwt_bookmark *next = &window->next;
	struct hwt_buffer *frames = &window->frames;
	size_t before = window->bytes.size;

	frames->size = 0;
	HWT_TRY(hwt_vec_add(&window->bookmarks, *next, err));
	HWT_TRY(read_stored(window->file, window->fragment, next->stored_position, CHUNK, frames,
			    err));
	hwt_frames_unpack(hwt_cursor_over(frames->bytes, frames->size), window->trace_id,
			  &next->current_id, &window->bytes);
	next->stored_position += frames->size;
	next->position += window->bytes.size - before;
	return hwt_buffer_check(&window->bytes, err);
}

enum hwt_status hwt_window_view(struct hwt_window *window, uint64_t position, uint64_t size,
				struct hwt_cursor *view, struct hwt_error *err)
{
	uint64_t end = position + hwt_min(size, window->fragment->size);

	while (window->next.position < end &&
	       window->next.stored_position < window->fragment->size) {
		drop_before(window, position);
		HWT_TRY(window->fragment->formatted ? load_frames(window, err)
						    : load_raw(window, position, end, err));
	}

	uint64_t first = window->next.position - window->bytes.size;
	struct hwt_cursor all = hwt_cursor_over(window->bytes.bytes, window->bytes.size);

	hwt_cursor_skip(&all, hwt_min(position - first, window->bytes.size));
	*view = hwt_cursor_split(&all, hwt_min(size, hwt_cursor_left(&all)));
	return HWT_OK;
}

struct hwt_bookmark hwt_window_bookmark(const struct hwt_window *window, uint64_t position)
{
	size_t passed = hwt_vec_rank(&window->bookmarks, position, position);

	if (!window->fragment->formatted)
		return (struct hwt_bookmark){ .position = position, .stored_position = position };
	return passed ? window->bookmarks.items[passed - 1] : window->next;
}

enum hwt_status hwt_fragment_count_by_id(const struct hwt_file *file,
					 const struct hwt_fragment *fragment,
					 uint64_t sizes[HWT_TRACE_ID_COUNT],
					 struct hwt_bookmarks *bookmarks, struct hwt_error *err)
{
	struct hwt_buffer frames HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	uint8_t current = 0;

	memset(sizes, 0, HWT_TRACE_ID_COUNT * sizeof(*sizes));
	for (uint64_t position = 0; position < fragment->size; position += frames.size) {
		struct hwt_bookmark here = { sizes[current], position, current };

		if (position)
			HWT_TRY(hwt_vec_add(bookmarks, here, err));
		frames.size = 0;
		HWT_TRY(read_stored(file, fragment, position, 4 * CHUNK, &frames, err));
		hwt_frames_count(hwt_cursor_over(frames.bytes, frames.size), &current, sizes);
	}
	return HWT_OK;
}

void hwt_window_fini(struct hwt_window *window)
{
	hwt_buffer_fini(&window->bytes);
	hwt_buffer_fini(&window->frames);
	hwt_vec_fini(&window->bookmarks);
}
