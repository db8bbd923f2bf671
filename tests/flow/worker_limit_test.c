/* Workers are added while their caches are small, and retired when those grow. */
#include "flow/budget.h"
#include "flow/worker_limit.h"
#include "tests/support/unit.h"

static struct hwt_walker walker;

static void finish_segments(struct hwt_worker_limit *limit, size_t graph_size, int count)
{
	walker.graph.block_arena.total = graph_size;
	while (count--)
		hwt_worker_limit_update(limit, &walker);
}

TEST(a_small_program_gets_every_worker_but_not_at_once)
{
	struct hwt_worker_limit limit = hwt_worker_limit_initial();

	finish_segments(&limit, HWT_KIB(100), 1);
	assert_in_range(limit.active, 3, HWT_MOST_WORKERS / 2);
	finish_segments(&limit, HWT_KIB(100), HWT_MOST_WORKERS);
	assert_int_equal(limit.active, HWT_MOST_WORKERS);
}

TEST(workers_retire_for_good_as_the_graphs_grow)
{
	struct hwt_worker_limit limit = hwt_worker_limit_initial();

	finish_segments(&limit, HWT_KIB(100), HWT_MOST_WORKERS);
	finish_segments(&limit, HWT_MIB(16), 1);
	assert_in_range(limit.active * HWT_MIB(16), HWT_MIB(32), HWT_BUDGET_WORKERS);
	finish_segments(&limit, HWT_MIB(500), 1);
	finish_segments(&limit, HWT_KIB(100), HWT_MOST_WORKERS);
	assert_int_equal(limit.active, 2);
}
