#include "flow/stacks/source_stack.h"

#include "base/text.h"

struct hwt_source_stack {
	struct hwt_stack stack; /* first, so that the observer's pointer leads to the rest */
	HWT_VEC(struct hwt_source_frame) frames; /* one for each of the stack's */
	size_t suspended;			 /* how many there were when a switch began */
};

/* The frames of a stack that is put aside. */
struct hwt_source_suspension {
	void *state; /* the observer's */
	size_t count;
	struct suspended_frame {
		const struct hwt_function *function;
		struct hwt_source_frame frame;
	} frames[];
};

/* What is known of a function that has a frame in memory. */
struct known_function {
	const struct hwt_function *shown;
	bool outlives_tail_call, is_split_off;
};

bool hwt_is_trampoline(const struct hwt_function *function)
{
	/* Lazy binding; retpolines; a linker's long branches; C++'s adjustments of `this`. */
	static const char *const prefixes[] = {
		"_dl_runtime_",
		"__x86_indirect_thunk",
		"__x86_return_thunk",
		"__llvm_retpoline",
		"__AArch64",
		"_ZTh",
		"_ZTv",
	};
	const char *name = function->symbol ? function->symbol->mangled : NULL;

	for (size_t i = 0; name && i < HWT_COUNT(prefixes); i++) {
		if (hwt_starts_with(name, prefixes[i]))
			return true;
	}
	return !name || strstr(name, "@plt") || strstr(name, "_veneer");
}

static struct known_function know(struct hwt_source_stacks *stacks,
				  const struct hwt_function *function)
{
	struct known_function *known = hwt_map_obtain(&stacks->functions, (uintptr_t)function, 0,
						      &stacks->arena, sizeof(*known));

	if (!known) {
		stacks->out_of_memory = true;
		return (struct known_function){ function, false, false };
	}
	if (!known->shown) {
		known->shown = stacks->has_inline ? hwt_source_function(function) : function;
		known->is_split_off = known->shown != function && hwt_is_split_off(function);
		known->outlives_tail_call =
			!hwt_is_trampoline(function) &&
			(stacks->has_inline ||
			 stacks->keeps_frame(stacks->observer.context, function));
	}
	return *known;
}

/* NULL if memory ran out. */
static struct hwt_source_stack *stack_of(struct hwt_source_stacks *stacks, size_t thread)
{
	struct hwt_source_stack **s = hwt_vec_obtain(&stacks->threads, thread);

	if (s && !*s && (*s = hwt_arena_alloc(&stacks->arena, sizeof(**s))))
		(*s)->stack.thread = thread;
	stacks->out_of_memory |= !s || !*s;
	return stacks->out_of_memory ? NULL : *s;
}

/* ---- Frames ---- */

static struct hwt_source_frame *top(const struct hwt_source_stack *s)
{
	return &s->frames.items[s->frames.count - 1];
}

static const struct hwt_function *function_of(const struct hwt_source_stack *s, size_t index)
{
	return s->stack.frames.items[index].function;
}

/* The innermost frame that is not inlined. There must be one. */
static size_t running_frame(const struct hwt_source_stack *s)
{
	return s->frames.count - 1 - (top(s)->inlined ? top(s)->inlined->depth : 0);
}

HWT_INLINE bool push_quietly(struct hwt_source_stacks *stacks, struct hwt_source_stack *s,
			     const struct hwt_function *function, struct hwt_source_frame frame)
{
	size_t count = s->frames.count;

	if (!hwt_vec_reserve(&s->frames, count + 1) ||
	    !hwt_vec_reserve(&s->stack.frames, count + 1)) {
		stacks->out_of_memory = true;
		return false;
	}
	s->frames.items[count] = frame;
	s->stack.frames.items[count].function = function;
	s->frames.count = s->stack.frames.count = count + 1;
	return true;
}

HWT_INLINE void push(struct hwt_source_stacks *stacks, struct hwt_source_stack *s,
		     const struct hwt_function *function, struct hwt_source_frame frame,
		     enum hwt_visibility how)
{
	if (push_quietly(stacks, s, function, frame))
		stacks->observer.enter(stacks->observer.context, &s->stack,
				       frame.is_continued && how == HWT_SEEN ? HWT_UNSEEN : how);
}

static void pop_to(struct hwt_source_stacks *stacks, struct hwt_source_stack *s, size_t count,
		   enum hwt_visibility how)
{
	for (; s->frames.count > count; s->stack.frames.count = --s->frames.count)
		stacks->observer.leave(stacks->observer.context, &s->stack, how);
}

/* Starts a frame that is not inlined. `first` is where the one in memory starts. */
static void push_function(struct hwt_source_stacks *stacks, struct hwt_source_stack *s,
			  struct known_function known, size_t first, enum hwt_visibility how)
{
	bool is_continued = known.is_split_off && s->frames.count &&
			    function_of(s, s->frames.count - 1) == known.shown;

	push(stacks, s, known.shown,
	     (struct hwt_source_frame){ NULL, first, is_continued, known.outlives_tail_call }, how);
}

/* ---- Inlined frames ---- */

/* NULL if the code there is not that function's, as a retpoline's is not its caller's. */
static const struct hwt_scope *scope_in(struct hwt_source_stacks *stacks,
					const struct hwt_function *function,
					const struct hwt_location *location)
{
	if (!stacks->has_inline || !location->image)
		return NULL;

	const struct hwt_scope *scope = hwt_scope_cache_find(&stacks->scopes, location)->scope;
	return hwt_scope_at_depth(scope, 0)->function == function ? scope : NULL;
}

/* `is_running` says that the flow has just come there, and may thus start a call. */
static void move(struct hwt_source_stacks *stacks, struct hwt_source_stack *s,
		 const struct hwt_location *location, bool is_running)
{
	const struct hwt_scope *scope =
		s->frames.count ? scope_in(stacks, function_of(s, running_frame(s)), location)
				: NULL;

	if (!scope)
		return;
	while (top(s)->inlined && !hwt_scope_holds(top(s)->inlined, scope))
		pop_to(stacks, s, s->frames.count - 1, HWT_SEEN);
	for (unsigned depth = top(s)->inlined ? top(s)->inlined->depth : 0;
	     depth < scope->depth && !stacks->out_of_memory; depth++) {
		const struct hwt_scope *next = hwt_scope_at_depth(scope, depth + 1);
		bool is_continued = is_running && !hwt_scope_starts_at(next, location->offset);

		push(stacks, s, next->function,
		     (struct hwt_source_frame){ next, top(s)->first, is_continued, false },
		     is_running ? HWT_SEEN : HWT_UNSEEN);
	}
}

void hwt_source_stack_move(struct hwt_source_stacks *stacks, size_t thread,
			   const struct hwt_location *location)
{
	move(stacks, stacks->threads.items[thread], location, true);
}

/*
 * All that ran so far did so inside the inlined functions around the call that has returned. A
 * revealed frame must be the only one, so each is left again before its caller is revealed.
 */
static void reveal(struct hwt_source_stacks *stacks, struct hwt_source_stack *s,
		   struct known_function known)
{
	struct hwt_location call = stacks->returned_to;

	call.offset--;
	for (const struct hwt_scope *scope = scope_in(stacks, known.shown, &call);
	     scope && scope->caller; scope = scope->caller) {
		push(stacks, s, scope->function, (struct hwt_source_frame){ .is_continued = true },
		     HWT_REVEALED);
		pop_to(stacks, s, 0, HWT_UNSEEN);
	}
	push_function(stacks, s, known, 0, HWT_REVEALED);
	move(stacks, s, &call, false);
}

/* ---- Tail calls ---- */

/* The function's frame among those that lie in the top one of memory, or SIZE_MAX. */
static size_t find_in_top(const struct hwt_source_stack *s, const struct hwt_function *function,
			  size_t *others)
{
	for (size_t i = top(s)->first; i < s->frames.count; i++) {
		if (!s->frames.items[i].inlined && function_of(s, i) == function)
			return i;
		*others += !s->frames.items[i].inlined;
	}
	return SIZE_MAX;
}

/* A tail call of a function that has a frame there already is a loop, and ends that frame. */
static void on_replace(void *context, struct hwt_stack *memory, enum hwt_visibility how)
{
	struct hwt_source_stacks *stacks = context;
	struct hwt_source_stack *s = stack_of(stacks, memory->thread);

	if (!s)
		return;

	struct known_function known = know(stacks, hwt_stack_top(memory)->function);
	size_t first = top(s)->first, running = running_frame(s), others = 0;
	size_t earlier = find_in_top(s, known.shown, &others);
	if (earlier != SIZE_MAX && (how != HWT_SEEN || known.is_split_off)) {
		pop_to(stacks, s, earlier + 1, HWT_SEEN);
		return;
	}
	if (hwt_stack_top(memory)->kind == HWT_FRAME_HANDLER && stacks->returned_to.address)
		pop_to(stacks, s, first, HWT_SEEN);
	else if (earlier != SIZE_MAX)
		pop_to(stacks, s, earlier, HWT_SEEN);
	else if (how != HWT_SEEN || others > HWT_MOST_TAIL_CALLS ||
		 !s->frames.items[running].outlives_tail_call)
		pop_to(stacks, s, running, HWT_SEEN);
	push_function(stacks, s, known, first, how);
}

/* ---- Coroutines ---- */

static void *on_suspend(void *context, struct hwt_stack *memory)
{
	struct hwt_source_stacks *stacks = context;
	struct hwt_source_stack *s = stack_of(stacks, memory->thread);
	struct hwt_source_suspension *saved =
		s ? malloc(sizeof(*saved) + s->suspended * sizeof(*saved->frames)) : NULL;

	stacks->out_of_memory |= !saved;
	if (!saved)
		return NULL;

	/* The frames have been left, but nothing has overwritten them yet. */
	saved->count = s->suspended;
	for (size_t i = 0; i < saved->count; i++)
		saved->frames[i] =
			(struct suspended_frame){ function_of(s, i), s->frames.items[i] };
	s->suspended = 0;
	saved->state = stacks->observer.suspend(stacks->observer.context, &s->stack);
	return saved;
}

static void on_resume(void *context, struct hwt_stack *memory, void *state)
{
	struct hwt_source_stacks *stacks = context;
	struct hwt_source_stack *s = stack_of(stacks, memory->thread);

	stacks->resuming = state;
	if (s)
		stacks->observer.resume(stacks->observer.context, &s->stack,
					state ? stacks->resuming->state : NULL);
}

static void on_release(void *context, void *state)
{
	struct hwt_source_stacks *stacks = context;
	struct hwt_source_suspension *saved = state;

	if (saved->state)
		stacks->observer.release(stacks->observer.context, saved->state);
	free(saved);
}

/* Enters again all that lay in the function's frame in memory. False if that is not known. */
static bool resume_frames(struct hwt_source_stacks *stacks, struct hwt_source_stack *s,
			  const struct hwt_function *function, enum hwt_visibility how)
{
	const struct hwt_source_suspension *saved = stacks->resuming;
	size_t first = s->frames.count, end = first, running = first;

	for (; saved && end < saved->count && saved->frames[end].frame.first == first; end++)
		running = saved->frames[end].frame.inlined ? running : end;
	if (end == first || saved->frames[running].function != function)
		return false;
	for (size_t i = first; i < end; i++)
		push(stacks, s, saved->frames[i].function, saved->frames[i].frame, how);
	return true;
}

/* ---- Calls and returns ---- */

static void on_enter(void *context, struct hwt_stack *memory, enum hwt_visibility how)
{
	struct hwt_source_stacks *stacks = context;
	struct hwt_source_stack *s = stack_of(stacks, memory->thread);
	struct known_function known = know(stacks, hwt_stack_top(memory)->function);

	if (!s || resume_frames(stacks, s, known.shown, how))
		return;
	if (how == HWT_REVEALED) {
		reveal(stacks, s, known);
		return;
	}
	if (how != HWT_SEEN)
		move(stacks, s, &hwt_stack_top(memory)->caller, false);
	push_function(stacks, s, known, s->frames.count, how);
}

static void on_leave(void *context, struct hwt_stack *memory, enum hwt_visibility how)
{
	struct hwt_source_stack *s = stack_of(context, memory->thread);

	if (!s)
		return;
	if (how == HWT_SUSPENDED && !s->suspended)
		s->suspended = s->frames.count;
	pop_to(context, s, top(s)->first, how);
}

static void on_drop(void *context, struct hwt_stack *memory)
{
	struct hwt_source_stacks *stacks = context;
	struct hwt_source_stack *s = stack_of(stacks, memory->thread);

	if (s)
		stacks->observer.drop(stacks->observer.context, &s->stack);
}

/* ---- Summaries ---- */

void hwt_source_stack_begin_summary(struct hwt_source_stacks *stacks, size_t thread,
				    const struct hwt_call_summary *summary)
{
	if (summary->has_source)
		move(stacks, stacks->threads.items[thread], &hwt_summary_scopes(summary)->start,
		     false);
}

void hwt_source_stack_push_summary(struct hwt_source_stacks *stacks, size_t thread,
				   const struct hwt_call_summary *summary)
{
	const struct hwt_call_summary *shown = hwt_summary_of_source(summary);
	struct hwt_source_stack *s = stacks->threads.items[thread];
	size_t base = s->frames.count - 1;

	for (size_t i = 0; i < shown->frame_count && !stacks->out_of_memory; i++) {
		const struct hwt_summary_frame *open = &hwt_summary_frames(shown)[i];
		const struct hwt_summary_node *node = &hwt_summary_nodes(shown)[open->node];
		struct hwt_source_frame frame = { .first = open->return_address ? i + 1 : i,
						  .outlives_tail_call = node->outlives_tail_call };

		if (summary->has_source)
			frame = hwt_summary_scopes(summary)->frames[i];
		frame.first = frame.first ? base + frame.first : s->frames.items[base].first;
		push_quietly(stacks, s, node->function, frame);
	}
}

/* ---- The stacks ---- */

struct hwt_stack_observer hwt_source_stacks_observer(struct hwt_source_stacks *stacks)
{
	return (struct hwt_stack_observer){ stacks,	on_enter,  on_leave,   on_drop,
					    on_suspend, on_resume, on_release, on_replace };
}

struct hwt_stack *hwt_source_stack_of(struct hwt_source_stacks *stacks, size_t thread)
{
	struct hwt_source_stack *s = stack_of(stacks, thread);

	return s ? &s->stack : NULL;
}

void hwt_source_stack_clear(struct hwt_source_stacks *stacks, size_t thread)
{
	struct hwt_source_stack *s = stack_of(stacks, thread);

	if (s)
		s->frames.count = s->stack.frames.count = 0;
}

const struct hwt_source_frame *hwt_source_frame_of(const struct hwt_stack *stack, size_t index)
{
	return &((const struct hwt_source_stack *)stack)->frames.items[index];
}

void hwt_source_stacks_fini(struct hwt_source_stacks *stacks)
{
	hwt_vec_each(s, &stacks->threads) {
		if (*s) {
			hwt_vec_fini(&(*s)->stack.frames);
			hwt_vec_fini(&(*s)->frames);
		}
	}
	hwt_vec_fini(&stacks->threads);
	hwt_scope_cache_fini(&stacks->scopes);
	hwt_map_fini(&stacks->functions);
	hwt_arena_fini(&stacks->arena);
}
