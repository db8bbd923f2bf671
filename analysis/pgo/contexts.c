#include "analysis/pgo/contexts.h"

#include "flow/stacks/lookahead.h"

/* While contexts are being shortened, up to twice this is in use. */
#define MOST_BYTES HWT_MIB(48)

struct thread {
	HWT_VEC(const struct hwt_calling_context *) frames; /* parallel to its stack */
	const struct hwt_stack *stack;

	/* The range that is still open, if there is a context. It ends with `run`. */
	const struct hwt_calling_context *context;
	uint64_t first;
	struct hwt_run run;
};

/* In the maps that a hash leads into, the second half of a key counts the collisions. */
struct collector {
	struct hwt_contexts *contexts;
	const struct hwt_image *wanted;
	struct hwt_map by_sites, counts;
	struct hwt_map callees; /* by context and call site */
	const struct hwt_calling_context *root;

	struct hwt_flow_cursor *cursor;
	struct hwt_lookahead *lookahead;
	struct hwt_flow_event event;
	HWT_VEC(struct thread) threads;
	bool out_of_memory;
};

static void maps_fini(struct collector *c)
{
	hwt_map_fini(&c->by_sites);
	hwt_map_fini(&c->counts);
	hwt_map_fini(&c->callees);
}

static void collector_fini(struct collector *c)
{
	hwt_lookahead_destroy(&c->lookahead);
	hwt_flow_cursor_destroy(&c->cursor);
	hwt_vec_each(thread, &c->threads)
		hwt_vec_fini(&thread->frames);
	hwt_vec_fini(&c->threads);
	maps_fini(c);
}

/* One build may have run under several paths. */
static bool is_wanted(const struct collector *c, const struct hwt_image *image)
{
	const struct hwt_build_id *id = &c->wanted->found.elf.build_id;

	if (image == c->wanted)
		return true;
	return image && image->kind == HWT_IMAGE_FILE && image->state == HWT_IMAGE_LOADED &&
	       (id->size ? hwt_build_id_equal(id, &image->found.elf.build_id)
			 : strcmp(image->path, c->wanted->path) == 0 &&
				   hwt_fingerprints_agree(&image->fingerprint,
							  &c->wanted->fingerprint));
}

/* ---- Contexts and their counts ---- */

size_t hwt_fold_recursion(const uint64_t *frames, size_t depth)
{
	for (size_t round = 1; 2 * round <= depth; round++) {
		const uint64_t *last = frames + depth - round;

		if (*last == *(last - round) &&
		    memcmp(last, last - round, round * sizeof(*last)) == 0)
			return depth - round;
	}
	return depth;
}

/* The context of the innermost sites, as many as the limit allows. The root if memory ran out. */
static const struct hwt_calling_context *context_of(struct collector *c, const uint64_t *sites,
						    size_t all)
{
	size_t depth = hwt_min(all, c->contexts->depth_limit), size = depth * sizeof(*sites);
	uint64_t hash = depth, collisions = 0;
	struct hwt_calling_context *context;

	c->contexts->is_cut |= depth < all;
	sites += all - depth;
	for (size_t i = 0; i < depth; i++)
		hash = hwt_hash_pair(hash, sites[i]);
	for (; (context = hwt_map_get(&c->by_sites, hash, collisions)); collisions++) {
		if (context->depth == depth && memcmp(context->sites, sites, size) == 0)
			return context;
	}
	context = hwt_map_obtain(&c->by_sites, hash, collisions, &c->contexts->arena,
				 sizeof(*context) + size);
	if (!context) {
		c->out_of_memory = true;
		return c->root;
	}
	context->depth = depth;
	memcpy(context->sites, sites, size);
	return context;
}

static const struct hwt_calling_context *
callee_of(struct collector *c, const struct hwt_calling_context *caller, uint64_t site)
{
	const struct hwt_calling_context *callee =
		hwt_map_get(&c->callees, (uintptr_t)caller, site);
	uint64_t sites[HWT_DEEPEST_CONTEXT + 1];

	if (callee)
		return callee;
	memcpy(sites, caller->sites, caller->depth * sizeof(*sites));
	sites[caller->depth] = site;
	callee = context_of(c, sites, hwt_fold_recursion(sites, caller->depth + 1));
	c->out_of_memory |= !hwt_map_put(&c->callees, (uintptr_t)caller, site, (void *)callee);
	return callee;
}

static void add_count(struct collector *c, const struct hwt_context_count *more)
{
	uint64_t hash = hwt_hash_pair(hwt_hash_pair((uintptr_t)more->context, more->first),
				      hwt_hash_pair(more->last, more->target)),
		 collisions = 0;
	struct hwt_context_count *count;

	for (; (count = hwt_map_get(&c->counts, hash, collisions)); collisions++) {
		if (count->context == more->context && count->first == more->first &&
		    count->last == more->last && count->target == more->target) {
			count->times += more->times;
			return;
		}
	}
	count = hwt_arena_copy(&c->contexts->arena, more, sizeof(*more));
	c->out_of_memory |= !count || !hwt_map_put(&c->counts, hash, collisions, count) ||
			    !hwt_vec_push(&c->contexts->counts, count);
}

/* ---- Staying within memory ---- */

static bool is_too_large(const struct collector *c)
{
	size_t entries = c->by_sites.capacity + c->counts.capacity + c->callees.capacity;

	return c->contexts->depth_limit &&
	       c->contexts->arena.total + entries * sizeof(struct hwt_map_entry) > MOST_BYTES;
}

static void start_table(struct collector *c, size_t depth_limit)
{
	const uint64_t no_site = 0;

	*c->contexts = (struct hwt_contexts){ .depth_limit = depth_limit };
	c->root = NULL;
	c->root = context_of(c, &no_site, 0);
}

static void move_context(struct collector *c, const struct hwt_calling_context **context)
{
	if (*context)
		*context = context_of(c, (*context)->sites, (*context)->depth);
}

/*
 * Moves all to a table with a lower limit, in which the contexts that differ only further out are
 * one. Unlike dropping some contexts, that leaves each one's counts whole.
 */
static HWT_COLD void shorten_contexts(struct collector *c)
{
	struct hwt_contexts old HWT_CLEANUP(hwt_contexts_fini) = *c->contexts;

	maps_fini(c);
	start_table(c, old.depth_limit - hwt_max(old.depth_limit / 4, 1));
	c->contexts->is_cut = old.is_cut;
	hwt_vec_each(count, &old.counts) {
		move_context(c, &(*count)->context);
		add_count(c, *count);
	}
	hwt_vec_each(thread, &c->threads) {
		move_context(c, &thread->context);
		thread->frames.count = thread->stack ? thread->stack->frames.count : 0;
		hwt_vec_each(frame, &thread->frames)
			move_context(c, frame);
	}
}

/* ---- Stacks ---- */

/* The top frame was entered from `site`, which is in the frame at `caller`. NULL if from none. */
static void set_top(struct collector *c, const struct hwt_stack *stack, size_t caller,
		    const struct hwt_location *site)
{
	struct thread *thread = hwt_vec_obtain(&c->threads, stack->thread);
	const struct hwt_calling_context **top =
		thread ? hwt_vec_obtain(&thread->frames, stack->frames.count - 1) : NULL;

	c->out_of_memory |= !top;
	if (c->out_of_memory)
		return;
	thread->stack = stack;
	*top = site && is_wanted(c, site->image) &&
			       is_wanted(c, hwt_stack_top(stack)->function->image)
		       ? callee_of(c, thread->frames.items[caller], site->offset)
		       : c->root;
}

static void enter(void *collector, struct hwt_stack *stack, enum hwt_visibility how)
{
	const struct hwt_frame *frame = hwt_stack_top(stack);
	bool is_call = frame->kind == HWT_FRAME_CALL && stack->frames.count > 1;

	(void)how;
	set_top(collector, stack, stack->frames.count - 2, is_call ? &frame->caller : NULL);
}

/* To the compiler a tail call is a call like any other, so its site stays in the context. */
static void replace(void *collector, struct hwt_stack *stack, enum hwt_visibility how)
{
	const struct hwt_flow_event *event = &((struct collector *)collector)->event;
	bool is_tail_call = how == HWT_SEEN && event->kind == HWT_FLOW_BRANCH &&
			    !(event->branch.flags & (HWT_BRANCH_RETURN | HWT_BRANCH_BEGIN));

	set_top(collector, stack, stack->frames.count - 1,
		is_tail_call ? &event->branch.from : NULL);
}

/* ---- The flow ---- */

static void close_range(struct collector *c, struct thread *thread, uint64_t last, uint64_t target)
{
	add_count(c, &(struct hwt_context_count){ thread->context, thread->first, last, target, 1,
						  thread->run.mode });
	thread->context = NULL;
}

static void interrupt_range(struct collector *c, struct thread *thread)
{
	if (!thread->context)
		return;
	hwt_run_advance(&thread->run, thread->run.insns - 1);
	close_range(c, thread, thread->run.start.offset, HWT_NO_BRANCH);
}

static void take_run(struct collector *c, struct thread *thread, const struct hwt_run *run)
{
	const struct hwt_stack *stack = thread->stack;
	const struct hwt_calling_context *context =
		stack && stack->frames.count ? thread->frames.items[stack->frames.count - 1]
					     : c->root;

	if (context != thread->context ||
	    run->start.address != thread->run.start.address + thread->run.size)
		interrupt_range(c, thread);
	if (!run->insns || !is_wanted(c, run->start.image))
		return;
	if (!thread->context)
		thread->first = run->start.offset;
	thread->context = context;
	thread->run = *run;
}

static void take_branch(struct collector *c, struct thread *thread, const struct hwt_branch *branch)
{
	uint64_t target = is_wanted(c, branch->to.image) ? branch->to.offset : HWT_OUTSIDE;
	unsigned kind = branch->flags & ~(unsigned)(HWT_BRANCH_END | HWT_BRANCH_IN_TX);

	if (kind & (HWT_BRANCH_ASYNC | HWT_BRANCH_SYSCALL | HWT_BRANCH_INTERRUPT |
		    HWT_BRANCH_BEGIN) ||
	    (kind == HWT_BRANCH && !branch->to.address))
		interrupt_range(c, thread);
	else if (thread->context)
		close_range(c, thread, branch->from.offset, target);
	else if (target != HWT_OUTSIDE && !is_wanted(c, branch->from.image))
		add_count(c, &(struct hwt_context_count){ c->root, HWT_OUTSIDE, HWT_OUTSIDE, target,
							  .times = 1 });
}

static enum hwt_status take_event(struct collector *c, struct hwt_error *err)
{
	const struct hwt_flow_event *event = &c->event;

	HWT_TRY(hwt_lookahead_apply(c->lookahead, err));

	struct thread *thread = hwt_vec_obtain(&c->threads, event->thread);
	if (!thread || c->out_of_memory)
		return hwt_no_memory(err);
	if (event->origin->is_excluded || event->kind == HWT_FLOW_GAP)
		interrupt_range(c, thread);
	else if (event->kind == HWT_FLOW_RUN)
		take_run(c, thread, &event->run);
	else if (event->kind == HWT_FLOW_BRANCH)
		take_branch(c, thread, &event->branch);
	while (hwt_unlikely(is_too_large(c)) && !c->out_of_memory)
		shorten_contexts(c);
	return c->out_of_memory ? hwt_no_memory(err) : HWT_OK;
}

static int by_sites(const struct hwt_calling_context *x, const struct hwt_calling_context *y)
{
	for (size_t i = 0; i < x->depth && i < y->depth; i++) {
		if (x->sites[i] != y->sites[i])
			return hwt_compare(x->sites[i], y->sites[i]);
	}
	return hwt_compare(x->depth, y->depth);
}

static int by_context(const void *a, const void *b)
{
	const struct hwt_context_count *x = *(struct hwt_context_count *const *)a,
				       *y = *(struct hwt_context_count *const *)b;

	if (x->context != y->context)
		return by_sites(x->context, y->context);
	if (x->first != y->first)
		return hwt_compare(x->first, y->first);
	return x->last != y->last ? hwt_compare(x->last, y->last)
				  : hwt_compare(x->target, y->target);
}

enum hwt_status hwt_contexts_collect(struct hwt_contexts *contexts, struct hwt_flow *flow,
				     const struct hwt_binary *binary, struct hwt_error *err)
{
	const struct hwt_flow_cursor_options options = { .wants_runs = true,
							 .wants_absences = true,
							 .wants_context = true };
	struct collector c HWT_CLEANUP(collector_fini) = { contexts, .wanted = binary->image };

	start_table(&c, HWT_DEEPEST_CONTEXT);
	c.lookahead = hwt_lookahead_create(
		flow, (struct hwt_stack_observer){ &c, .enter = enter, .replace = replace });
	if (!c.lookahead || c.out_of_memory)
		return hwt_no_memory(err);
	HWT_TRY(hwt_flow_cursor_create(flow, &options, &c.cursor, err));
	for (;;) {
		HWT_TRY(hwt_lookahead_pull(c.lookahead, c.cursor, &c.event, err));
		if (c.event.kind == HWT_FLOW_END)
			break;
		if (c.event.thread != HWT_NO_THREAD)
			HWT_TRY(take_event(&c, err));
	}
	hwt_vec_each(thread, &c.threads)
		interrupt_range(&c, thread);
	hwt_vec_sort(&contexts->counts, by_context);
	return c.out_of_memory ? hwt_no_memory(err) : HWT_OK;
}

void hwt_contexts_fini(struct hwt_contexts *contexts)
{
	hwt_vec_fini(&contexts->counts);
	hwt_arena_fini(&contexts->arena);
}
