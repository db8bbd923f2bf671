#include "analysis/diff/partings.h"

#include "analysis/diff/joins.h"
#include "symbols/scope.h"
#include "symbols/source.h"

/* A shared call that lies within more detours than this stays a part of them. */
#define MOST_NESTED 256

void hwt_partings_fini(struct hwt_partings *partings)
{
	hwt_vec_fini(&partings->list);
	hwt_map_fini(&partings->by_branch);
	hwt_arena_fini(&partings->arena);
}

struct comparison {
	struct hwt_partings *partings;
	enum hwt_sort sort;
	struct hwt_joins joins;
	struct hwt_call_path paths[HWT_SIDES];
	unsigned nesting;
};

static void comparison_fini(struct comparison *c)
{
	hwt_joins_fini(&c->joins);
	hwt_each_side(side)
		hwt_call_path_fini(&c->paths[side]);
}

static bool are_together(const struct hwt_call_path *a, const struct hwt_call_path *b)
{
	if (hwt_call_path_has_ended(a) || hwt_call_path_has_ended(b))
		return hwt_call_path_has_ended(a) && hwt_call_path_has_ended(b);
	return a->next.start == b->next.start;
}

/* ---- Charging a branch ---- */

static uint64_t difference_of(const struct hwt_detour *before, const struct hwt_detour *after,
			      enum hwt_sort sort)
{
	return hwt_distance(hwt_slowness(&before->cost, sort), hwt_slowness(&after->cost, sort));
}

/* NULL if memory ran out. */
static struct hwt_parting *parting_here(struct comparison *c)
{
	const struct hwt_call_path *before = &c->paths[HWT_BEFORE], *after = &c->paths[HWT_AFTER];
	enum hwt_path_break cause = after->between ? after->between : before->between;
	struct hwt_partings *all = c->partings;
	struct hwt_parting *parting =
		hwt_map_obtain(&all->by_branch, hwt_path_run_end(&after->last), cause, &all->arena,
			       sizeof(*parting));

	if (!parting || parting->times++)
		return parting;
	parting->branch = hwt_last_instruction(after->last.run);
	parting->cause = cause;
	parting->number = all->list.count;
	if (!all->first && !cause)
		all->first = parting;
	return hwt_vec_push(&all->list, parting) ? parting : NULL;
}

static void charge(struct hwt_parting *parting, const struct hwt_detour_reader readers[HWT_SIDES],
		   enum hwt_sort sort)
{
	uint64_t difference =
		difference_of(&readers[HWT_BEFORE].detour, &readers[HWT_AFTER].detour, sort);
	bool is_largest = difference >= parting->largest;

	hwt_each_side(side) {
		struct hwt_detour *sum = &parting->detours[side];
		struct hwt_cost cost = hwt_cost_plus(sum->cost, readers[side].detour.cost);

		if (is_largest)
			*sum = readers[side].detour;
		sum->cost = cost;
	}
	parting->largest = hwt_max(parting->largest, difference);
	parting->difference =
		difference_of(&parting->detours[HWT_BEFORE], &parting->detours[HWT_AFTER], sort);
}

/* ---- Calls that both detours make ---- */

/* The line of an instruction in its function at that depth of inlining, or else 0. */
static unsigned line_at_depth(const struct hwt_location *location, unsigned depth)
{
	const struct hwt_scope *scope = hwt_scope_at(location->image, location->offset).scope;

	if (depth < scope->depth)
		return hwt_scope_at_depth(scope, depth + 1)->call_site.line;
	return depth == scope->depth ? hwt_source_at(location->image, location->offset).line : 0;
}

/* Compares the instructions that the two paths passed last, or without lines, their addresses. */
static int by_place_in_source(const struct hwt_call_path *a, const struct hwt_call_path *b)
{
	struct hwt_location x = hwt_last_instruction(a->last.run),
			    y = hwt_last_instruction(b->last.run);

	for (unsigned depth = 0;; depth++) {
		unsigned x_line = line_at_depth(&x, depth), y_line = line_at_depth(&y, depth);

		if (x_line != y_line)
			return hwt_compare(x_line, y_line);
		if (!x_line)
			return depth ? 0 : hwt_compare(x.offset, y.offset);
	}
}

static enum hwt_status compare(struct comparison *c, struct hwt_error *err);

static enum hwt_status compare_callees(struct comparison *c, struct hwt_error *err)
{
	size_t floors[HWT_SIDES];

	hwt_each_side(side) {
		floors[side] = c->paths[side].floor;
		c->paths[side].floor = c->paths[side].next.depth;
	}
	c->nesting++;
	HWT_TRY(compare(c, err));
	c->nesting--;
	hwt_each_side(side)
		c->paths[side].floor = floors[side];
	return HWT_OK;
}

/*
 * Compilers copy the code after an `if` into both of its arms, which puts off the join. So the two
 * detours' calls are merged in the order of the source, and one that both make is compared too.
 */
static enum hwt_status go_to_join(struct comparison *c, struct hwt_detour_reader readers[HWT_SIDES],
				  uint64_t join, struct hwt_error *err)
{
	struct hwt_detour_reader *before = &readers[HWT_BEFORE], *after = &readers[HWT_AFTER];

	for (int order = 0;;) {
		if (order <= 0)
			HWT_TRY(hwt_detour_step(before, join, err));
		if (order >= 0)
			HWT_TRY(hwt_detour_step(after, join, err));
		if (!before->is_at_call && !after->is_at_call)
			return HWT_OK;
		order = before->is_at_call == after->is_at_call
				? by_place_in_source(before->path, after->path)
				: after->is_at_call - before->is_at_call;
		if (!order && are_together(before->path, after->path) && c->nesting < MOST_NESTED)
			HWT_TRY(compare_callees(c, err));
	}
}

/* ---- Both paths ---- */

/* After an exception or a gap, they may meet only in one of the callers, or at their ends. */
static enum hwt_status follow_parting(struct comparison *c, struct hwt_error *err)
{
	struct hwt_call_path *before = &c->paths[HWT_BEFORE], *after = &c->paths[HWT_AFTER];
	struct hwt_detour_reader readers[] = { hwt_detour_start(before), hwt_detour_start(after) };
	struct hwt_parting *parting = parting_here(c);

	if (!parting)
		return hwt_no_memory(err);
	HWT_TRY(go_to_join(c, readers, hwt_join_after(&c->joins, hwt_path_run_end(&after->last)),
			   err));
	for (size_t callers = 0; !are_together(before, after); callers++) {
		hwt_each_side(side)
			HWT_TRY(hwt_detour_leave(&readers[side], callers, err));
	}
	charge(parting, readers, c->sort);
	return HWT_OK;
}

/* The paths must be together. */
static enum hwt_status compare(struct comparison *c, struct hwt_error *err)
{
	struct hwt_call_path *before = &c->paths[HWT_BEFORE], *after = &c->paths[HWT_AFTER];

	while (!hwt_call_path_has_ended(after)) {
		uint64_t shared = hwt_min(before->next.run.size, after->next.run.size);

		HWT_TRY(hwt_call_path_advance(before, shared, err));
		HWT_TRY(hwt_call_path_advance(after, shared, err));
		if (!are_together(before, after))
			HWT_TRY(follow_parting(c, err));
	}
	return HWT_OK;
}

static enum hwt_status add_to_joins(struct hwt_joins *joins, const struct hwt_selected_call *call,
				    struct hwt_error *err)
{
	struct hwt_call_path path HWT_CLEANUP(hwt_call_path_fini) = { 0 };

	HWT_TRY(hwt_call_path_init(&path, call, err));
	return hwt_joins_add_path(joins, &path, err);
}

static int by_difference(const void *a, const void *b)
{
	const struct hwt_parting *x = *(struct hwt_parting *const *)a,
				 *y = *(struct hwt_parting *const *)b;

	return x->difference != y->difference ? hwt_compare(y->difference, x->difference)
					      : hwt_compare(x->number, y->number);
}

enum hwt_status hwt_find_partings(struct hwt_partings *partings,
				  const struct hwt_selected_call calls[HWT_SIDES],
				  enum hwt_sort sort, struct hwt_error *err)
{
	struct comparison c HWT_CLEANUP(comparison_fini) = { .partings = partings, .sort = sort };

	hwt_each_side(side)
		HWT_TRY(add_to_joins(&c.joins, &calls[side], err));
	HWT_TRY(hwt_joins_finish(&c.joins, err));
	hwt_each_side(side)
		HWT_TRY(hwt_call_path_init(&c.paths[side], &calls[side], err));
	partings->start_apart = !are_together(&c.paths[HWT_BEFORE], &c.paths[HWT_AFTER]);
	if (!partings->start_apart)
		HWT_TRY(compare(&c, err));
	hwt_vec_sort(&partings->list, by_difference);
	return HWT_OK;
}
