#include "flow/stacks/source_summarizer.h"

static struct hwt_stack *stack_of(struct hwt_source_summarizer *s)
{
	return hwt_source_stack_of(&s->stacks, 0);
}

static unsigned watchers_of(struct hwt_source_summarizer *s, const struct hwt_function *function)
{
	return s->observers->has_watchers ? hwt_watchers_of(s->observers, &s->watchers, function)
					  : 0;
}

/* ---- The tree ---- */

/* Gives the running frame the work that has been done since the frames last changed. */
static void charge(struct hwt_source_summarizer *s)
{
	struct hwt_work now = *s->clock, *self = &s->nodes[s->node].self;

	if (!s->has_times)
		now.running = now.instructions;
	self->instructions += now.instructions - s->summary.total.instructions;
	self->running += now.running - s->summary.total.running;
	s->summary.total = now;
}

static size_t child_of(struct hwt_source_summarizer *s, const struct hwt_function *function)
{
	uint16_t *slot =
		&s->children[hwt_hash_pair((uintptr_t)function, s->node) % HWT_COUNT(s->children)];
	const struct hwt_summary_node *node = &s->nodes[*slot];

	if (*slot && *slot < s->summary.node_count && node->parent == s->node &&
	    node->function == function)
		return *slot;
	s->nodes[s->summary.node_count] = (struct hwt_summary_node){
		.function = function,
		.parent = (uint16_t)s->node,
		.watchers = (uint8_t)watchers_of(s, function),
	};
	return *slot = (uint16_t)s->summary.node_count++;
}

static void on_enter(void *context, struct hwt_stack *stack, enum hwt_visibility how)
{
	struct hwt_source_summarizer *s = context;

	(void)how;
	if (!s->base_frames)
		return;
	charge(s);

	struct hwt_summary_frame *frame = &s->frames[s->summary.frame_count++];
	frame->node = s->node = child_of(s, stack->frames.items[stack->frames.count - 1].function);
	frame->start = s->summary.total;
}

static void on_leave(void *context, struct hwt_stack *stack, enum hwt_visibility how)
{
	struct hwt_source_summarizer *s = context;
	struct hwt_summary_node *node = &s->nodes[s->node];
	const struct hwt_summary_frame *frame = &s->frames[--s->summary.frame_count];
	bool is_call = !hwt_source_frame_of(stack, stack->frames.count - 1)->is_continued;

	(void)how;
	charge(s);
	node->calls += is_call;
	if (node->watchers)
		s->calls[s->summary.call_count++] =
			(struct hwt_summary_call){ (uint32_t)s->node, !is_call, frame->start,
						   s->summary.total };
	s->node = node->parent;
}

/* ---- Events ---- */

void hwt_source_summary_begin(struct hwt_source_summarizer *s, const struct hwt_function *function,
			      const struct hwt_location *start)
{
	s->base_frames = 0;
	hwt_source_stack_clear(&s->stacks, 0);
	hwt_source_summary_branch(s, 1, function);
	if (s->stacks.out_of_memory)
		return;
	hwt_source_stack_move(&s->stacks, 0, start);

	const struct hwt_stack *stack = stack_of(s);
	if (!stack)
		return;
	s->base_frames = stack->frames.count;
	s->base = hwt_source_frame_of(stack, s->base_frames - 1)->inlined;
	s->start = *start;
	s->summary = (struct hwt_call_summary){ .node_count = 1 };
	s->nodes[s->node = 0] = (struct hwt_summary_node){
		.function = stack->frames.items[s->base_frames - 1].function
	};
}

/* Whether so many more frames can be entered, and all can be left. */
static bool has_room(const struct hwt_source_summarizer *s, size_t frames)
{
	const struct hwt_call_summary *summary = &s->summary;

	return summary->node_count + frames <= HWT_SUMMARY_NODES &&
	       summary->frame_count + frames <= HWT_SUMMARY_FRAMES &&
	       summary->call_count + summary->frame_count <= HWT_SUMMARY_CALLS &&
	       !s->stacks.out_of_memory;
}

bool hwt_source_summary_is_full(const struct hwt_source_summarizer *s)
{
	return !has_room(s, 1);
}

/* The parts of a watched inlined call are added up where the stacks are, so each is sent alone. */
static bool enters_watched(struct hwt_source_summarizer *s, const struct hwt_scope *scope,
			   const struct hwt_scope *from)
{
	for (; s->observers->has_watchers && scope->caller; scope = scope->caller) {
		if (watchers_of(s, scope->function) && !(from && hwt_scope_holds(scope, from)))
			return true;
	}
	return false;
}

bool hwt_source_summary_move(struct hwt_source_summarizer *s, const struct hwt_scope *scope,
			     const struct hwt_location *location)
{
	if (scope == s->running)
		return true;
	if (!has_room(s, scope->depth))
		return false;

	const struct hwt_source_frame *top =
		hwt_source_frame_of(stack_of(s), s->base_frames + s->summary.frame_count - 1);
	bool leaves_base = !top->first && s->base && !hwt_scope_holds(s->base, scope);
	if (leaves_base || enters_watched(s, scope, top->inlined))
		return false;
	if (scope->caller ? scope != top->inlined : !!top->inlined)
		hwt_source_stack_move(&s->stacks, 0, location);
	s->running = scope;
	return true;
}

void hwt_source_summary_branch(struct hwt_source_summarizer *s, int growth,
			       const struct hwt_function *function)
{
	const struct hwt_stack_observer source = hwt_source_stacks_observer(&s->stacks);

	s->top.function = function;
	s->running = NULL;
	(growth > 0   ? source.enter
	 : growth < 0 ? source.leave
		      : source.replace)(source.context, &s->memory, HWT_SEEN);
}

void hwt_source_summary_write(struct hwt_source_summarizer *s, uint64_t end_time,
			      struct hwt_buffer *out)
{
	struct hwt_call_summary *summary = &s->summary;
	const struct hwt_stack *stack = stack_of(s);

	out->failed |= !stack;
	if (!stack)
		return;
	charge(s);
	summary->end_time = end_time;
	hwt_buffer_put(out, summary, sizeof(*summary));
	hwt_buffer_put(out, s->nodes, summary->node_count * sizeof(*s->nodes));
	hwt_buffer_put(out, s->calls, summary->call_count * sizeof(*s->calls));
	hwt_buffer_put(out, s->frames, summary->frame_count * sizeof(*s->frames));
	hwt_buffer_put(out, &s->start, sizeof(s->start));
	for (size_t i = 0; i < summary->frame_count; i++) {
		struct hwt_source_frame frame = *hwt_source_frame_of(stack, s->base_frames + i);

		frame.first -= frame.first ? s->base_frames - 1 : 0;
		hwt_buffer_put(out, &frame, sizeof(frame));
	}
}

struct hwt_source_summarizer *
hwt_source_summarizer_create(const struct hwt_call_observers *observers,
			     const struct hwt_work *clock, bool has_times)
{
	struct hwt_source_summarizer *s = calloc(1, sizeof(*s));

	if (!s)
		return NULL;
	s->observers = observers;
	s->clock = clock;
	s->has_times = has_times;
	s->stacks.observer = (struct hwt_stack_observer){ s, on_enter, .leave = on_leave };
	s->stacks.has_inline = true;
	s->memory.frames = (struct hwt_frames){ &s->top, 1, 1 };
	return s;
}

void hwt_source_summarizer_destroy(struct hwt_source_summarizer *s)
{
	if (!s)
		return;
	hwt_source_stacks_fini(&s->stacks);
	hwt_map_fini(&s->watchers);
	free(s);
}
