#include "lib/stack.h"

#include "lib/places.h"
#include "symbols/scope.h"
#include "symbols/source.h"

static const struct hwtrace_frame *keep_frame(struct lib_answer *memory, struct hwtrace_frame frame,
					      const struct hwt_source_line *source)
{
	char path[PATH_MAX];

	if (source->file && source->line) {
		frame.source_file = lib_answer_string(
			memory, hwt_source_path(source, path) ? path : source->file);
		frame.line = source->line;
	}
	return LIB_KEEP(memory, frame);
}

static const struct hwt_scope *scope_of(const struct hwt_location *location)
{
	return hwt_scope_at(location->image, location->offset).scope;
}

/* Returns how many frames it wrote. An inlined function's caller is at the line of the call. */
static size_t put_frames(struct lib_answer *memory, hwtrace *trace,
			 const struct hwt_location *location, const struct hwtrace_frame **list)
{
	struct hwtrace_frame frame = { sizeof(frame),
				       .where = lib_answer_place(memory, trace, location),
				       .is_inlined = true };
	struct hwt_source_line source = hwt_source_at(location->image, location->offset);
	size_t count = 0;

	for (const struct hwt_scope *scope = scope_of(location); scope->caller;
	     source = scope->call_site, scope = scope->caller) {
		frame.function = lib_answer_function(memory, trace, scope->function);
		list[count++] = keep_frame(memory, frame, &source);
	}
	frame.function = lib_answer_function(memory, trace, hwt_function_at(location));
	frame.is_inlined = false;
	list[count++] = keep_frame(memory, frame, &source);
	return count;
}

struct hwtrace_stack lib_stack(struct lib_answer *memory, hwtrace *trace,
			       const struct hwt_location *locations, size_t count, bool is_whole)
{
	size_t frames = count;

	trace->has_given_frames = true;
	for (size_t i = 0; i < count; i++)
		frames += scope_of(&locations[i])->depth;

	const struct hwtrace_frame **list = lib_answer_list(memory, frames);
	for (size_t i = 0, done = 0; list && i < count; i++)
		done += put_frames(memory, trace, &locations[i], list + done);
	return (struct hwtrace_stack){ sizeof(struct hwtrace_stack), list, frames, is_whole };
}

static int give_stack(hwtrace *trace, const struct hwt_location *locations, size_t count,
		      bool is_whole, const struct hwtrace_stack **answer)
{
	struct lib_answer memory HWT_CLEANUP(lib_answer_fini) = { 0 };
	const struct hwtrace_stack stack = lib_stack(&memory, trace, locations, count, is_whole);

	*answer = lib_answer_finish(&memory, trace, &stack, sizeof(stack));
	return *answer ? 0 : -1;
}

int hwtrace_get_frames(hwtrace *trace, const struct hwtrace_place *place,
		       const struct hwtrace_stack **answer)
{
	struct hwt_location location;

	*answer = NULL;
	if (!trace || !trace->is_open ||
	    lib_take_place(trace, place, &location, &trace->error) != HWT_OK)
		return -1;
	return give_stack(trace, &location, 1, false, answer);
}

int hwtrace_get_stack(hwtrace *trace, const struct hwtrace_position *position,
		      const struct hwtrace_stack **answer)
{
	const struct hwt_callers *stack;
	struct hwt_instruction_id id;

	*answer = NULL;
	if (!lib_is_ready(trace) || lib_take_position(position, &id, &trace->error) != HWT_OK ||
	    hwt_session_ask_stack(trace->session, id, &stack, &trace->error) != HWT_OK)
		return -1;
	return give_stack(trace, stack->list.items, stack->list.count, stack->is_whole, answer);
}
