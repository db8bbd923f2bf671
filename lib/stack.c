/* The answers that are lists of frames: those of one place, and a whole call stack. */
#include "lib/answer.h"
#include "lib/places.h"
#include "symbols/scope.h"
#include "symbols/source.h"

struct frames {
	hwtrace *trace;
	struct lib_answer answer;
	HWT_VEC(const struct hwtrace_frame *) list;
};

static void frames_fini(struct frames *frames)
{
	hwt_vec_fini(&frames->list);
	lib_answer_fini(&frames->answer);
}

static void add_frame(struct frames *frames, struct hwtrace_frame frame,
		      const struct hwt_source_line *source)
{
	char path[PATH_MAX];

	if (source->file && source->line) {
		frame.source_file = lib_answer_string(
			&frames->answer, hwt_source_path(source, path) ? path : source->file);
		frame.line = source->line;
	}
	frames->answer.has_failed |= !hwt_vec_push(&frames->list, LIB_KEEP(&frames->answer, frame));
}

/* Each inlined function's caller is at the line from which it is called. */
static void add_place(struct frames *frames, const struct hwt_location *location)
{
	struct hwtrace_place place = { .size = 0 };

	frames->answer.has_failed |= !lib_set_place(frames->trace, &place, location);

	struct hwtrace_frame frame = { sizeof(frame), .where = LIB_KEEP(&frames->answer, place),
				       .is_inlined = true };
	struct hwt_source_line source = hwt_source_at(location->image, location->offset);

	for (const struct hwt_scope *scope = hwt_scope_at(location->image, location->offset).scope;
	     scope->caller; source = scope->call_site, scope = scope->caller) {
		frame.function =
			lib_answer_function(&frames->answer, frames->trace, scope->function);
		add_frame(frames, frame, &source);
	}
	frame.function = place.function;
	frame.is_inlined = false;
	add_frame(frames, frame, &source);
}

static int finish(struct frames *frames, bool is_whole, const struct hwtrace_stack **answer)
{
	hwtrace *trace = frames->trace;
	const struct hwtrace_stack stack = {
		sizeof(stack),
		frames->list.count ? lib_answer_copy(&frames->answer, frames->list.items,
						     frames->list.count * sizeof(void *))
				   : NULL,
		frames->list.count, is_whole
	};

	trace->has_given_frames = true;
	if (hwt_images_check(&hwt_session_recording(trace->session)->history.images,
			     &trace->error) != HWT_OK)
		return -1;
	*answer = lib_answer_finish(&frames->answer, trace, &stack, sizeof(stack));
	return *answer ? 0 : -1;
}

int hwtrace_get_frames(hwtrace *trace, const struct hwtrace_place *place,
		       const struct hwtrace_stack **answer)
{
	struct frames frames HWT_CLEANUP(frames_fini) = { .trace = trace };
	struct hwt_location location;

	*answer = NULL;
	if (!trace || !trace->is_open ||
	    lib_take_place(trace, place, &location, &trace->error) != HWT_OK)
		return -1;
	add_place(&frames, &location);
	return finish(&frames, false, answer);
}

int hwtrace_get_stack(hwtrace *trace, const struct hwtrace_position *position,
		      const struct hwtrace_stack **answer)
{
	struct frames frames HWT_CLEANUP(frames_fini) = { .trace = trace };
	const struct hwt_call_sites *stack;
	struct hwt_instruction_id id;

	*answer = NULL;
	if (!lib_is_ready(trace) || lib_take_position(position, &id, &trace->error) != HWT_OK ||
	    hwt_session_ask_stack(trace->session, id, &stack, &trace->error) != HWT_OK)
		return -1;
	hwt_vec_each(location, &stack->list)
		add_place(&frames, location);
	return finish(&frames, stack->is_whole, answer);
}
