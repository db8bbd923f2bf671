#include "analysis/diff/detour.h"

static const struct hwt_function *function_of(const struct hwt_run *run)
{
	return hwt_symbolize_frame(run->start.image, run->start.offset).function;
}

static uint64_t time_to_next(const struct hwt_call_path *path)
{
	return hwt_max(path->next.time, path->last.time) - path->last.time;
}

struct hwt_detour_reader hwt_detour_start(struct hwt_call_path *path)
{
	struct hwt_detour_reader reader = { .detour.cost.running = time_to_next(path),
					    .path = path,
					    .depth = path->last.depth,
					    .home = function_of(&path->last.run),
					    .last_at_home = path->last.run };

	if (path->next.run.insns)
		reader.detour.start = path->next.run.start;
	return reader;
}

/* A tail call has its caller's depth, so the function decides whether a run is a callee's. */
static void note_callee(struct hwt_detour_reader *reader, const struct hwt_path_run *passed)
{
	if (passed->depth == reader->depth && function_of(&passed->run) == reader->home) {
		reader->callee = NULL;
		reader->callee_length = 0;
		reader->last_at_home = passed->run;
		return;
	}
	if (!reader->callee)
		reader->callee = function_of(&passed->run);
	reader->callee_length += passed->run.insns;
	if (reader->callee_length > reader->longest) {
		reader->longest = reader->callee_length;
		reader->detour.callee = reader->callee;
		reader->detour.before_callee = reader->last_at_home;
	}
}

static enum hwt_status advance(struct hwt_detour_reader *reader, uint64_t size,
			       struct hwt_error *err)
{
	struct hwt_call_path *path = reader->path;

	HWT_TRY(hwt_call_path_advance(path, size, err));
	reader->detour.cost.instructions += path->last.run.insns;
	reader->detour.cost.running += time_to_next(path);
	if (path->last.depth >= reader->depth)
		note_callee(reader, &path->last);
	return HWT_OK;
}

static bool is_inside(const struct hwt_detour_reader *reader, size_t callers)
{
	return !hwt_call_path_has_ended(reader->path) &&
	       reader->path->next.depth + callers >= reader->depth;
}

enum hwt_status hwt_detour_step(struct hwt_detour_reader *reader, uint64_t join,
				struct hwt_error *err)
{
	const struct hwt_path_run *next = &reader->path->next;

	for (reader->is_at_call = false; !reader->is_at_call && is_inside(reader, 0);) {
		bool is_in_frame = next->depth == reader->depth;
		uint64_t distance = is_in_frame ? join - next->start : UINT64_MAX;

		if (distance < next->run.size)
			return distance ? advance(reader, distance, err) : HWT_OK;
		HWT_TRY(advance(reader, UINT64_MAX, err));
		reader->is_at_call = is_in_frame && next->run.insns && next->depth > reader->depth;
	}
	return HWT_OK;
}

enum hwt_status hwt_detour_leave(struct hwt_detour_reader *reader, size_t callers,
				 struct hwt_error *err)
{
	while (is_inside(reader, callers))
		HWT_TRY(advance(reader, UINT64_MAX, err));
	return HWT_OK;
}
