/*
 * A call adds to the inclusive cost of its function, or of its edge, only if no outer call on the
 * stack has the same one. But a return may reveal an outer call afterwards. So each thread keeps
 * its own totals, which a revealed call can correct, and adds them to the graph when its stack is
 * dropped.
 */
#include "analysis/call_graph.h"

struct function_total {
	struct hwt_call_graph_node *node;
	struct hwt_cost inclusive;
	size_t open; /* how many of its calls are on the stack */
};

/* The outermost calls have edges too, with no caller, until one is revealed. */
struct edge_total {
	struct function_total *caller, *callee;
	uint64_t calls;
	struct hwt_cost inclusive;
	size_t open;

	/* The part of `inclusive` during which the callee was also the outermost function. */
	struct hwt_cost under_callee;
	uint64_t reveals; /* of the thread, when that was last brought up to date */
};

struct thread {
	HWT_VEC(struct edge_total *) stack;
	HWT_VEC(struct edge_total *) outermost; /* the edges without a caller */
	struct hwt_map functions, edges;
	struct hwt_arena arena;

	uint64_t reveals;
	const struct function_total *revealed; /* the latest */
};

struct hwt_call_graph_visit {
	struct edge_total *edge;
	struct hwt_work inclusive;
	uint32_t first_child, next_sibling;
};

static void thread_fini(void *state)
{
	struct thread *t = state;

	hwt_vec_fini(&t->stack);
	hwt_vec_fini(&t->outermost);
	hwt_map_fini(&t->functions);
	hwt_map_fini(&t->edges);
	hwt_arena_fini(&t->arena);
}

/* ---- Finding things. Each gives NULL if memory ran out. ---- */

static struct hwt_call_graph_node *obtain_node(struct hwt_call_graph *graph,
					       const struct hwt_function *function)
{
	struct hwt_call_graph_node *node =
		hwt_map_obtain(&graph->by_function, function->id, 0, &graph->arena, sizeof(*node));

	if (!node || node->function)
		return node;
	node->function = function;
	node->number = graph->nodes.count;
	return hwt_vec_push(&graph->nodes, node) ? node : NULL;
}

static struct hwt_call_edge *obtain_edge(struct hwt_call_graph *graph,
					 struct hwt_call_graph_node *caller,
					 struct hwt_call_graph_node *callee)
{
	struct hwt_call_edge *edge = hwt_map_obtain(&graph->edges, caller->number, callee->number,
						    &graph->arena, sizeof(*edge));

	if (!edge || edge->caller)
		return edge;
	edge->caller = caller;
	edge->callee = callee;
	return hwt_vec_push(&caller->callees, edge) && hwt_vec_push(&callee->callers, edge) ? edge
											    : NULL;
}

static struct function_total *function_total(struct hwt_call_graph *graph, struct thread *t,
					     const struct hwt_function *function)
{
	struct function_total *total =
		hwt_map_obtain(&t->functions, function->id, 0, &t->arena, sizeof(*total));

	if (total && !total->node)
		total->node = obtain_node(graph, function);
	return total && total->node ? total : NULL;
}

static struct edge_total *edge_total(struct hwt_call_graph *graph, struct thread *t,
				     struct function_total *caller,
				     const struct hwt_function *callee)
{
	struct edge_total *edge =
		hwt_map_obtain(&t->edges, (uintptr_t)caller, callee->id, &t->arena, sizeof(*edge));

	if (!edge || edge->callee)
		return edge;
	edge->caller = caller;
	edge->callee = function_total(graph, t, callee);
	return edge->callee && (caller || hwt_vec_push(&t->outermost, edge)) ? edge : NULL;
}

/* ---- Calls ---- */

/* All that ran before the latest reveal had the revealed function as its outermost. */
static void update_under_callee(const struct thread *t, struct edge_total *edge)
{
	if (edge->reveals != t->reveals)
		edge->under_callee =
			edge->callee == t->revealed ? edge->inclusive : (struct hwt_cost){ 0 };
	edge->reveals = t->reveals;
}

static void open_call(struct edge_total *edge)
{
	edge->open++;
	edge->callee->open++;
}

static void close_call(const struct thread *t, struct edge_total *edge, struct hwt_cost self,
		       struct hwt_cost inclusive)
{
	struct function_total *callee = edge->callee;

	callee->node->self = hwt_cost_plus(callee->node->self, self);
	if (!--callee->open)
		callee->inclusive = hwt_cost_plus(callee->inclusive, inclusive);
	if (--edge->open)
		return;
	update_under_callee(t, edge);
	edge->inclusive = hwt_cost_plus(edge->inclusive, inclusive);
	if (callee == t->stack.items[0]->callee)
		edge->under_callee = hwt_cost_plus(edge->under_callee, inclusive);
}

/* Gives the calls that were outermost their caller. Its own cost will include all of theirs. */
static enum hwt_status reveal(struct hwt_call_graph *graph, struct thread *t,
			      const struct hwt_function *function, struct hwt_error *err)
{
	struct function_total *caller = function_total(graph, t, function);

	if (!caller)
		return hwt_no_memory(err);
	hwt_vec_each(old, &t->outermost) {
		struct edge_total *edge =
			edge_total(graph, t, caller, (*old)->callee->node->function);

		if (!edge)
			return hwt_no_memory(err);
		update_under_callee(t, edge);
		edge->inclusive = hwt_cost_plus(hwt_cost_minus(edge->inclusive, edge->under_callee),
						(*old)->inclusive);
		edge->calls += (*old)->calls;
		**old = (struct edge_total){ 0 };
	}
	t->outermost.count = 0;
	t->reveals++;
	t->revealed = caller;
	caller->inclusive = (struct hwt_cost){ 0 };
	return HWT_OK;
}

static enum hwt_status enter(void *context, void *state, const struct hwt_call_thread *thread,
			     struct hwt_error *err)
{
	const struct hwt_call *call = hwt_current_call(thread);
	struct thread *t = state;

	if (call->entry == HWT_REVEALED)
		HWT_TRY(reveal(context, t, call->function, err));

	struct edge_total **outer = hwt_vec_last(&t->stack);
	struct edge_total *edge =
		edge_total(context, t, outer ? (*outer)->callee : NULL, call->function);
	if (!edge || !hwt_vec_push(&t->stack, edge))
		return hwt_no_memory(err);
	edge->calls += call->entry == HWT_SEEN;
	open_call(edge);
	return HWT_OK;
}

static enum hwt_status leave(void *context, void *state, const struct hwt_call_thread *thread,
			     const struct hwt_ended_call *ended, struct hwt_error *err)
{
	struct thread *t = state;

	(void)context, (void)thread, (void)err;
	close_call(t, t->stack.items[t->stack.count - 1], ended->unreported_self,
		   ended->unreported);
	t->stack.count--;
	return HWT_OK;
}

/* ---- Summaries ---- */

static enum hwt_status prepare_visits(struct hwt_call_graph *graph, struct thread *t,
				      const struct hwt_call_summary *summary, struct hwt_error *err)
{
	const struct hwt_summary_node *nodes = hwt_summary_nodes(summary);

	if (!hwt_vec_reserve(&graph->visits, summary->node_count))
		return hwt_no_memory(err);

	struct hwt_call_graph_visit *visits = graph->visits.items;
	visits[0] = (struct hwt_call_graph_visit){ .edge = t->stack.items[t->stack.count - 1] };
	for (uint32_t i = 1; i < summary->node_count; i++) {
		struct edge_total *edge = edge_total(graph, t, visits[nodes[i].parent].edge->callee,
						     nodes[i].function);
		if (!edge)
			return hwt_no_memory(err);
		edge->calls += nodes[i].calls;
		visits[i] = (struct hwt_call_graph_visit){ edge, nodes[i].self, 0, 0 };
	}
	for (uint32_t i = summary->node_count; --i;) {
		struct hwt_call_graph_visit *parent = &visits[nodes[i].parent];

		parent->inclusive.instructions += visits[i].inclusive.instructions;
		parent->inclusive.running += visits[i].inclusive.running;
		visits[i].next_sibling = parent->first_child;
		parent->first_child = i;
	}
	return HWT_OK;
}

/* A summary is shallow enough to recurse through. */
static void visit_children(const struct thread *t, const struct hwt_call_graph_visit *visits,
			   const struct hwt_summary_node *nodes, uint32_t parent)
{
	for (uint32_t i = visits[parent].first_child; i; i = visits[i].next_sibling) {
		open_call(visits[i].edge);
		visit_children(t, visits, nodes, i);
		close_call(t, visits[i].edge, hwt_cost_of(nodes[i].self),
			   hwt_cost_of(visits[i].inclusive));
	}
}

static enum hwt_status add_summary(void *context, void *state,
				   const struct hwt_call_summary *summary, struct hwt_error *err)
{
	struct hwt_call_graph *graph = context;

	HWT_TRY(prepare_visits(graph, state, summary, err));
	visit_children(state, graph->visits.items, hwt_summary_nodes(summary), 0);
	return HWT_OK;
}

/* ---- The graph ---- */

static enum hwt_status drop(void *context, void *state, struct hwt_error *err)
{
	struct thread *t = state;

	hwt_map_each(entry, &t->functions) {
		const struct function_total *total = entry->value;

		total->node->inclusive = hwt_cost_plus(total->node->inclusive, total->inclusive);
	}
	hwt_map_each(entry, &t->edges) {
		const struct edge_total *total = entry->value;

		if (!total->caller)
			continue;

		struct hwt_call_edge *edge =
			obtain_edge(context, total->caller->node, total->callee->node);
		if (!edge)
			return hwt_no_memory(err);
		edge->calls += total->calls;
		edge->inclusive = hwt_cost_plus(edge->inclusive, total->inclusive);
	}
	thread_fini(t);
	*t = (struct thread){ 0 };
	return HWT_OK;
}

static int by_weight(const void *a, const void *b)
{
	const struct hwt_call_edge *x = *(struct hwt_call_edge *const *)a;
	const struct hwt_call_edge *y = *(struct hwt_call_edge *const *)b;

	if (x->inclusive.instructions != y->inclusive.instructions)
		return hwt_compare(y->inclusive.instructions, x->inclusive.instructions);
	return x->caller != y->caller ? hwt_compare(x->caller->number, y->caller->number)
				      : hwt_compare(x->callee->number, y->callee->number);
}

static enum hwt_status finish(void *context, struct hwt_flow *flow, struct hwt_error *err)
{
	(void)flow, (void)err;
	hwt_vec_each(node, &((struct hwt_call_graph *)context)->nodes) {
		hwt_vec_sort(&(*node)->callers, by_weight);
		hwt_vec_sort(&(*node)->callees, by_weight);
	}
	return HWT_OK;
}

struct hwt_aggregator hwt_call_graph_aggregator(struct hwt_call_graph *graph)
{
	static const struct hwt_call_ops ops = { .state_size = sizeof(struct thread),
						 .state_fini = thread_fini,
						 .enter = enter,
						 .leave = leave,
						 .summary = add_summary,
						 .drop = drop };

	return (struct hwt_aggregator){ graph, .calls = &ops, .finish = finish };
}

void hwt_call_graph_fini(struct hwt_call_graph *graph)
{
	hwt_vec_each(node, &graph->nodes) {
		hwt_vec_fini(&(*node)->callers);
		hwt_vec_fini(&(*node)->callees);
	}
	hwt_vec_fini(&graph->nodes);
	hwt_vec_fini(&graph->visits);
	hwt_map_fini(&graph->by_function);
	hwt_map_fini(&graph->edges);
	hwt_arena_fini(&graph->arena);
}
