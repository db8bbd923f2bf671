#include "flow/pool.h"

#include "base/workers.h"
#include "flow/spill.h"

/* Beyond these, only a segment that the consumer waits for is started. */
#define BYTES_AHEAD_PER_WORKER HWT_MIB(2)
#define BATCHES_AHEAD_PER_WORKER 4

/*
 * Frequent context switches leave segments that take less time to decode than a thread takes to
 * wake. So the consumer is woken once for a batch: so many bytes, of trace and output together.
 * For many short segments that halves the time.
 */
#define BATCH_BYTES HWT_KIB(32)
#define MOST_JOBS_IN_BATCH 32

struct chunk {
	struct chunk *next;
	struct hwt_segment_output output;
	struct hwt_spill_ref spilled;
	bool is_small; /* its buffers fit it exactly, and are not worth keeping */
};

/* A segment that has been started. */
struct job {
	struct hwt_segment_result result; /* first, so that take_chunk() finds the job */
	struct hwt_pool *pool;
	struct job *next;
	size_t segment;
	struct chunk *first, *last; /* that wait to be taken */
	bool is_done, is_being_taken;
};

/* The segments of one stream. */
struct queue {
	const size_t *segments;
	size_t count, started, taken;
	struct job *first, *last;

	/* What the consumer holds. The job is set only along with its last chunk. */
	struct chunk *taken_chunk;
	struct job *taken_job;
};

struct hwt_pool {
	struct hwt_flow *flow;
	HWT_VEC(struct queue) queues;
	unsigned worker_count;
	size_t chunk_limit;
	struct hwt_workers threads; /* none, if the consumer does the work itself */
	struct hwt_spill spill;

	pthread_mutex_t lock;
	pthread_cond_t may_work, may_take;
	pthread_cond_t may_join;		  /* for the workers beyond the limit */
	HWT_VEC(struct hwt_segment_output) spare; /* empty, with room for a chunk */
	struct queue *current;			  /* the last that was taken from */
	bool is_consumer_waiting;		  /* for that queue */
	size_t unstarted_queue;			  /* all before it have been started */
	unsigned busy_workers;
	size_t bytes_ahead, trace_ahead, jobs_ahead;
	size_t bytes_in_batch;
	bool is_closing;
	enum hwt_status status;
	struct hwt_error error;
};

/* ---- Everything here is called with the lock held, unless it says otherwise ---- */

static unsigned active_workers(const struct hwt_pool *pool)
{
	return (unsigned)hwt_min(pool->worker_count, pool->flow->limit.active);
}

static bool is_stopping(const struct hwt_pool *pool)
{
	return pool->is_closing || pool->status != HWT_OK;
}

static void wake_consumer(struct hwt_pool *pool)
{
	pool->bytes_in_batch = 0;
	pthread_cond_signal(&pool->may_take);
}

static void fail(struct hwt_pool *pool, enum hwt_status status, const struct hwt_error *error)
{
	if (status == HWT_OK || pool->status != HWT_OK)
		return;
	pool->status = status;
	pool->error = *error;
	wake_consumer(pool);
}

static uint64_t trace_size(const struct hwt_pool *pool, size_t segment)
{
	return pool->flow->plan.segments.items[segment].own_size;
}

static struct hwt_segment_output obtain_buffers(struct hwt_pool *pool)
{
	return pool->spare.count ? pool->spare.items[--pool->spare.count]
				 : (struct hwt_segment_output){ .opening_gap = 0 };
}

static void release_buffers(struct hwt_pool *pool, struct hwt_segment_output *output)
{
	hwt_segment_output_clear(output);
	if (!output->data.capacity || !hwt_vec_push(&pool->spare, *output))
		hwt_segment_output_fini(output);
	*output = (struct hwt_segment_output){ .opening_gap = 0 };
}

static void destroy_chunk(struct hwt_pool *pool, struct chunk *chunk)
{
	if (chunk && chunk->is_small)
		hwt_segment_output_fini(&chunk->output);
	else if (chunk)
		release_buffers(pool, &chunk->output);
	free(chunk);
}

static void destroy_job(struct hwt_pool *pool, struct job *job)
{
	if (!job)
		return;
	for (struct chunk *chunk; (chunk = job->first); destroy_chunk(pool, chunk))
		job->first = chunk->next;
	hwt_segment_result_fini(&job->result);
	free(job);
}

/* ---- The workers' side ---- */

/* Moves what the job has written into the chunk. Spilling drops the lock for a while. */
static enum hwt_status fill_chunk(struct job *job, struct chunk *chunk, bool spills,
				  struct hwt_error *err)
{
	struct hwt_pool *pool = job->pool;
	struct hwt_segment_output *output = &job->result.output;

	if (spills) {
		pthread_mutex_unlock(&pool->lock);
		enum hwt_status status =
			hwt_spill_write(&pool->spill, output, &chunk->spilled, err);
		pthread_mutex_lock(&pool->lock);
		HWT_TRY(status);
	}
	chunk->is_small = hwt_segment_output_size(output) < hwt_min(BATCH_BYTES, pool->chunk_limit);
	if (chunk->is_small)
		return hwt_segment_output_copy(&chunk->output, output) ? HWT_OK
								       : hwt_no_memory(err);
	chunk->output = *output;
	*output = obtain_buffers(pool);
	return HWT_OK;
}

static void add_chunk(struct job *job, bool spills)
{
	struct hwt_pool *pool = job->pool;
	struct chunk *chunk = calloc(1, sizeof(*chunk));
	struct hwt_error error;

	if (!chunk) {
		fail(pool, hwt_no_memory(&error), &error);
		return;
	}
	fail(pool, fill_chunk(job, chunk, spills, &error), &error);
	*(job->first ? &job->last->next : &job->first) = chunk;
	job->last = chunk;
	pool->bytes_ahead += hwt_segment_output_size(&chunk->output);
	pool->bytes_in_batch += hwt_segment_output_size(&chunk->output);
}

static bool has_room(const struct job *job)
{
	const struct hwt_pool *pool = job->pool;

	return pool->bytes_ahead < HWT_BUDGET_OUTPUT ||
	       (pool->is_consumer_waiting && pool->current->first == job && !job->first);
}

/* Whether to wait for room would be to wait for ever. */
static bool must_spill(const struct hwt_pool *pool)
{
	return !pool->threads.threads || (pool->is_consumer_waiting && !pool->current->first &&
					  pool->busy_workers >= active_workers(pool));
}

/* The walker calls this for a full chunk, without the lock. */
static void take_chunk(struct hwt_segment_result *result)
{
	struct job *job = (struct job *)result;
	struct hwt_pool *pool = job->pool;

	pthread_mutex_lock(&pool->lock);
	while (!is_stopping(pool) && !has_room(job) && !must_spill(pool)) {
		wake_consumer(pool);
		pthread_cond_wait(&pool->may_work, &pool->lock);
	}
	if (!is_stopping(pool))
		add_chunk(job, !has_room(job));
	wake_consumer(pool);
	pthread_mutex_unlock(&pool->lock);
	hwt_segment_output_clear(&result->output);
}

/* Drops the lock while it decodes. */
static void run_next_job(struct hwt_pool *pool, struct queue *queue, unsigned worker)
{
	struct job *job = malloc(sizeof(*job));
	struct hwt_error error;

	if (!job) {
		fail(pool, hwt_no_memory(&error), &error);
		return;
	}
	*job = (struct job){ .result = { .output = obtain_buffers(pool),
					 .chunk_limit = pool->chunk_limit,
					 .take_chunk = take_chunk },
			     .pool = pool,
			     .segment = queue->segments[queue->started++] };
	*(queue->first ? &queue->last->next : &queue->first) = job;
	queue->last = job;
	pool->jobs_ahead++;
	pool->trace_ahead += trace_size(pool, job->segment);
	pool->busy_workers++;

	pthread_mutex_unlock(&pool->lock);
	enum hwt_status status =
		hwt_flow_decode_segment(pool->flow, worker, job->segment, &job->result, &error);
	pthread_mutex_lock(&pool->lock);

	fail(pool, status, &error);
	add_chunk(job, false);
	release_buffers(pool, &job->result.output);
	job->is_done = true;
	pool->bytes_in_batch += trace_size(pool, job->segment);
	pool->busy_workers--;
}

static size_t most_jobs_ahead(const struct hwt_pool *pool)
{
	size_t batches = (size_t)BATCHES_AHEAD_PER_WORKER * active_workers(pool);

	return pool->trace_ahead + pool->bytes_ahead < batches * BATCH_BYTES
		       ? batches * MOST_JOBS_IN_BATCH
		       : batches;
}

/* The queue whose next segment should start now, or NULL. */
static struct queue *choose_queue(struct hwt_pool *pool)
{
	size_t depth = most_jobs_ahead(pool);
	struct queue *queue = pool->current;

	if (pool->is_consumer_waiting && !queue->first)
		return queue;
	if (pool->bytes_ahead >=
	    hwt_min(BYTES_AHEAD_PER_WORKER * active_workers(pool), HWT_BUDGET_OUTPUT))
		return NULL;
	if (queue && queue->started < hwt_min(queue->taken + depth, queue->count))
		return queue;
	while (pool->unstarted_queue < pool->queues.count &&
	       pool->queues.items[pool->unstarted_queue].started)
		pool->unstarted_queue++;
	return pool->unstarted_queue < pool->queues.count && pool->jobs_ahead < depth
		       ? &pool->queues.items[pool->unstarted_queue]
		       : NULL;
}

static void update_limit(struct hwt_pool *pool, unsigned worker)
{
	struct hwt_worker_limit *limit = &pool->flow->limit, before = *limit;

	hwt_worker_limit_update(limit, &pool->flow->workers[worker].walker);
	if (limit->active != before.active) {
		pthread_cond_broadcast(&pool->may_work);
		pthread_cond_broadcast(&pool->may_join);
	}
}

/* Does nothing to a worker that is affordable, or has no caches. */
static void retire(struct hwt_flow *flow, unsigned worker)
{
	if (worker >= flow->limit.affordable &&
	    hwt_graph_size(&flow->workers[worker].walker.graph)) {
		hwt_walker_clear_caches(&flow->workers[worker].walker);
		hwt_window_fini(&flow->workers[worker].window);
		flow->workers[worker].window = (struct hwt_window){ 0 };
	}
}

/* A thread starts here, without the lock. */
static void work(void *shared, unsigned number)
{
	struct hwt_pool *pool = shared;

	pthread_mutex_lock(&pool->lock);
	while (!is_stopping(pool)) {
		if (number >= active_workers(pool)) {
			retire(pool->flow, number);
			wake_consumer(pool);
			pthread_cond_wait(&pool->may_join, &pool->lock);
			continue;
		}

		struct queue *queue = choose_queue(pool);

		if (!queue || pool->bytes_in_batch >= BATCH_BYTES)
			wake_consumer(pool);
		if (queue) {
			run_next_job(pool, queue, number);
			update_limit(pool, number);
		} else {
			pthread_cond_wait(&pool->may_work, &pool->lock);
		}
	}
	pthread_mutex_unlock(&pool->lock);
	hwt_walker_finish(&pool->flow->workers[number].walker);
}

/* ---- The consumer's side ---- */

static void wait_for_chunk(struct hwt_pool *pool, struct queue *queue)
{
	pool->current = queue;
	pthread_cond_broadcast(&pool->may_work);
	pool->is_consumer_waiting = true;
	while (queue->taken < queue->count && !(queue->first && queue->first->first) &&
	       pool->status == HWT_OK) {
		if (pool->threads.threads)
			pthread_cond_wait(&pool->may_take, &pool->lock);
		else
			run_next_job(pool, queue, 0);
	}
	pool->is_consumer_waiting = false;
}

static struct hwt_pool_chunk unlink_chunk(struct hwt_pool *pool, struct queue *queue)
{
	struct job *job = queue->first;
	struct chunk *chunk = queue->taken_chunk = job->first;
	struct hwt_pool_chunk taken = { &chunk->output, job->segment, !job->is_being_taken, NULL };

	job->is_being_taken = true;
	job->first = chunk->next;
	pool->bytes_ahead -= hwt_segment_output_size(&chunk->output);
	if (job->is_done && !job->first) {
		taken.result = &job->result;
		queue->taken_job = job;
		queue->first = job->next;
		queue->taken++;
		pool->jobs_ahead--;
		pool->trace_ahead -= trace_size(pool, job->segment);
	}
	return taken;
}

/* ---- The interface, whose functions take the lock themselves ---- */

enum hwt_status hwt_pool_take(struct hwt_pool *pool, size_t index, struct hwt_pool_chunk *chunk,
			      struct hwt_error *err)
{
	struct queue *queue = &pool->queues.items[index];

	pthread_mutex_lock(&pool->lock);
	destroy_chunk(pool, queue->taken_chunk);
	destroy_job(pool, queue->taken_job);
	queue->taken_chunk = NULL;
	queue->taken_job = NULL;
	wait_for_chunk(pool, queue);

	enum hwt_status status = pool->status;
	if (status != HWT_OK)
		*err = pool->error;
	*chunk = status == HWT_OK && queue->first && queue->first->first
			 ? unlink_chunk(pool, queue)
			 : (struct hwt_pool_chunk){ .output = NULL };
	pthread_mutex_unlock(&pool->lock);

	if (!chunk->output || !queue->taken_chunk->spilled.size)
		return status;
	HWT_TRY(hwt_spill_read(&pool->spill, &queue->taken_chunk->spilled, chunk->output, err));
	hwt_spill_release(&pool->spill, &queue->taken_chunk->spilled);
	return HWT_OK;
}

static enum hwt_status make_queues(struct hwt_pool *pool, const struct hwt_pool_setup *setup,
				   struct hwt_error *err)
{
	const struct hwt_plan *plan = &setup->flow->plan;

	for (size_t i = 0; i < setup->segment_count; i++) {
		const size_t *segment = &setup->segments[i];

		if (!i || hwt_plan_stream(plan, segment[-1]) != hwt_plan_stream(plan, *segment))
			HWT_TRY(hwt_vec_add(&pool->queues, (struct queue){ .segments = segment },
					    err));
		pool->queues.items[pool->queues.count - 1].count++;
	}
	return HWT_OK;
}

/*
 * A single worker needs no thread, but without one it cannot stop in the middle of a segment. So
 * it gets one if a segment's output might otherwise go through the temporary file.
 */
static bool needs_threads(const struct hwt_pool *pool, const struct hwt_pool_setup *setup)
{
	const uint64_t usual_expansion = 512;

	return pool->worker_count > 1 ||
	       (setup->has_large_output &&
		setup->flow->plan.longest_segment > HWT_BUDGET_OUTPUT / usual_expansion);
}

enum hwt_status hwt_pool_create(const struct hwt_pool_setup *setup, struct hwt_pool **handle,
				struct hwt_error *err)
{
	struct hwt_pool *pool = *handle = malloc(sizeof(*pool));

	if (!pool)
		return hwt_no_memory(err);
	*pool = (struct hwt_pool){
		.flow = setup->flow,
		.worker_count = (unsigned)hwt_max(
			hwt_min(setup->flow->options.jobs, setup->segment_count), 1),
		.spill.lock = PTHREAD_MUTEX_INITIALIZER,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.may_work = PTHREAD_COND_INITIALIZER,
		.may_take = PTHREAD_COND_INITIALIZER,
		.may_join = PTHREAD_COND_INITIALIZER,
	};
	for (unsigned i = 0; i < setup->flow->options.jobs; i++)
		retire(setup->flow, i);
	HWT_TRY(make_queues(pool, setup, err));
	pool->chunk_limit =
		hwt_chunk_limit(2 * pool->queues.count +
				(size_t)(1 + BATCHES_AHEAD_PER_WORKER) * pool->worker_count);
	if (!needs_threads(pool, setup))
		return HWT_OK;
	return hwt_workers_start(&pool->threads, pool->worker_count, work, pool, err);
}

size_t hwt_pool_queue_count(const struct hwt_pool *pool)
{
	return pool->queues.count;
}

static void stop_workers(struct hwt_pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	pool->is_closing = true;
	pthread_cond_broadcast(&pool->may_join);
	pthread_cond_broadcast(&pool->may_work);
	pthread_mutex_unlock(&pool->lock);
	hwt_workers_join(&pool->threads);
}

enum hwt_status hwt_pool_finish(struct hwt_pool *pool, struct hwt_error *err)
{
	stop_workers(pool);
	for (unsigned i = 0; i < pool->worker_count; i++) {
		if (!hwt_walker_finish(&pool->flow->workers[i].walker))
			return hwt_no_memory(err);
	}
	return HWT_OK;
}

void hwt_pool_destroy(struct hwt_pool **handle)
{
	struct hwt_pool *pool = *handle;

	if (!pool)
		return;
	stop_workers(pool);
	hwt_vec_each(queue, &pool->queues) {
		destroy_chunk(pool, queue->taken_chunk);
		destroy_job(pool, queue->taken_job);
		for (struct job *job; (job = queue->first); destroy_job(pool, job))
			queue->first = job->next;
	}
	hwt_vec_each(output, &pool->spare)
		hwt_segment_output_fini(output);
	hwt_vec_fini(&pool->spare);
	hwt_vec_fini(&pool->queues);
	hwt_spill_fini(&pool->spill);
	free(pool);
	*handle = NULL;
}
