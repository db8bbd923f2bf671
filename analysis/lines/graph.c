/*
 * A return may reveal an outer call afterwards. So each thread keeps its own edges, which that can
 * correct, and adds them to the graph when its stack is dropped.
 */
#include "analysis/lines/graph.h"

struct callee {
	size_t open; /* how many of its calls are on the stack */
	struct thread_edge *first;
};

struct thread_edge {
	struct hwt_line_edge sum;
	struct callee *callee;
	struct thread_edge *next; /* into the same function */
};

struct thread {
	HWT_VEC(struct thread_edge *) stack;
	HWT_VEC(struct thread_edge *) outermost;
	struct hwt_map callees, edges;
	struct hwt_arena arena;
};

static void thread_fini(void *state)
{
	struct thread *t = state;

	hwt_vec_fini(&t->stack);
	hwt_vec_fini(&t->outermost);
	hwt_map_fini(&t->callees);
	hwt_map_fini(&t->edges);
	hwt_arena_fini(&t->arena);
}

static void add_edge(struct hwt_line_edge *sum, const struct hwt_line_edge *more)
{
	sum->calls += more->calls;
	hwt_line_cost_add(&sum->inclusive, more->inclusive);
}

/* NULL if memory ran out. */
static struct thread_edge *obtain_edge(struct thread *t, const struct hwt_site *from,
				       const struct hwt_site_function *function)
{
	struct thread_edge *edge = hwt_map_obtain(&t->edges, (uintptr_t)from, function->number,
						  &t->arena, sizeof(*edge));

	if (!edge || edge->callee)
		return edge;

	struct callee *callee =
		hwt_map_obtain(&t->callees, function->number, 0, &t->arena, sizeof(*callee));
	if (!callee)
		return NULL;
	*edge = (struct thread_edge){ { from, function, .calls = 0 }, callee, callee->first };
	return callee->first = edge;
}

/* Gives the calls that were outermost their caller. Its own cost will include all of theirs. */
static enum hwt_status reveal(struct thread *t, const struct hwt_line_call *call,
			      struct hwt_error *err)
{
	const struct callee *revealed = hwt_map_get(&t->callees, call->function->number, 0);
	const struct hwt_site *from = call->from;

	while (from->owner != call->function)
		from = from->inlined_at;
	hwt_vec_each(old, &t->outermost) {
		struct thread_edge *edge = obtain_edge(t, from, (*old)->sum.callee);

		if (!edge)
			return hwt_no_memory(err);
		add_edge(&edge->sum, &(*old)->sum);
		(*old)->sum = (struct hwt_line_edge){ .callee = (*old)->sum.callee };
	}
	t->outermost.count = 0;
	for (struct thread_edge *edge = revealed ? revealed->first : NULL; edge; edge = edge->next)
		edge->sum.inclusive = (struct hwt_line_cost){ 0 };
	return HWT_OK;
}

static enum hwt_status enter(void *context, void *state, const struct hwt_line_call *call,
			     struct hwt_error *err)
{
	struct thread *t = state;

	(void)context;
	if (call->entry == HWT_REVEALED)
		HWT_TRY(reveal(t, call, err));

	struct thread_edge *edge =
		obtain_edge(t, t->stack.count ? call->from : NULL, call->function);
	if (!edge)
		return hwt_no_memory(err);
	if (!t->stack.count && !edge->sum.calls && !edge->sum.inclusive.instructions)
		HWT_TRY(hwt_vec_add(&t->outermost, edge, err));
	edge->sum.calls += call->entry == HWT_SEEN;
	edge->callee->open++;
	return hwt_vec_add(&t->stack, edge, err);
}

static void leave(void *state, bool is_inlined, struct hwt_line_cost inclusive)
{
	struct thread *t = state;
	struct thread_edge *edge = t->stack.items[--t->stack.count];

	(void)is_inlined;
	if (!--edge->callee->open)
		hwt_line_cost_add(&edge->sum.inclusive, inclusive);
}

static enum hwt_status work(void *context, void *state, const struct hwt_site *site,
			    struct hwt_line_cost cost, struct hwt_error *err)
{
	struct hwt_line_graph *graph = context;
	struct hwt_line_cost *self = hwt_vec_obtain(&graph->self, site->number);

	(void)state;
	if (!self)
		return hwt_no_memory(err);
	hwt_line_cost_add(self, cost);
	return HWT_OK;
}

static enum hwt_status drop(void *context, void *state, struct hwt_error *err)
{
	struct hwt_line_graph *graph = context;
	struct thread *t = state;

	hwt_map_each(entry, &t->edges) {
		const struct hwt_line_edge *own = &((const struct thread_edge *)entry->value)->sum;
		struct hwt_line_edge *edge =
			hwt_map_obtain(&graph->by_ends, entry->key[0], entry->key[1], &graph->arena,
				       sizeof(*edge));

		if (!edge || (!edge->callee && !hwt_vec_push(&graph->edges, edge)))
			return hwt_no_memory(err);
		edge->from = own->from;
		edge->callee = own->callee;
		add_edge(edge, own);
	}
	thread_fini(t);
	*t = (struct thread){ 0 };
	return HWT_OK;
}

enum hwt_status hwt_line_graph_collect(struct hwt_line_graph *graph, struct hwt_flow *flow,
				       struct hwt_error *err)
{
	static const struct hwt_line_ops ops = {
		sizeof(struct thread), thread_fini, enter, leave, work, drop
	};

	return hwt_follow_lines(flow, &graph->sites, &ops, graph, err);
}

void hwt_line_graph_fini(struct hwt_line_graph *graph)
{
	hwt_sites_fini(&graph->sites);
	hwt_vec_fini(&graph->self);
	hwt_vec_fini(&graph->edges);
	hwt_map_fini(&graph->by_ends);
	hwt_arena_fini(&graph->arena);
}
