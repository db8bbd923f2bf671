#include "flow/worker_limit.h"

#include "flow/budget.h"

#define FEWEST_WORKERS 2
#define MOST_ADDED_AT_ONCE 2

/*
 * A table of ranges and branches, as counts files need, is up to three times the size of the graph.
 */
#define RANGE_TABLE_FACTOR 3

struct hwt_worker_limit hwt_worker_limit_initial(void)
{
	return (struct hwt_worker_limit){ FEWEST_WORKERS, HWT_MOST_WORKERS };
}

static size_t memory_of(const struct hwt_walker *walker)
{
	size_t graph = hwt_graph_size(&walker->graph);

	/* Sinks keep something for each piece of code too, such as its text or its counts. */
	size_t sink = walker->counters.counts_ranges ? RANGE_TABLE_FACTOR * graph : graph / 2;

	return sizeof(*walker) + graph + sink + walker->paths.table.size +
	       hwt_superblocks_size(&walker->superblocks);
}

void hwt_worker_limit_update(struct hwt_worker_limit *limit, const struct hwt_walker *walker)
{
	size_t fit = hwt_max(HWT_BUDGET_WORKERS / memory_of(walker), FEWEST_WORKERS);

	limit->affordable = (unsigned)hwt_min(limit->affordable, fit);

	/* The next segments may run more code than this one, so leave room for twice as much. */
	size_t wanted = hwt_min(fit / 2, limit->active + MOST_ADDED_AT_ONCE);

	limit->active = (unsigned)hwt_min(hwt_max(limit->active, wanted), limit->affordable);
}
