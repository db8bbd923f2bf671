#include "flow/pool.h"

#include "base/workers.h"

#define MOST_BYTES_AHEAD_PER_WORKER HWT_MIB(2)
#define MOST_BATCHES_AHEAD_PER_WORKER 4

/*
 * Frequent context switches leave segments that take less time to decode than a thread takes to
 * wake. So the taker is woken once for a batch: so many bytes, of trace and output together.
 */
#define BATCH_BYTES HWT_KIB(32)
#define MOST_JOBS_IN_BATCH 32

struct hwt_pool {
	struct hwt_pool_setup setup;
	struct hwt_workers workers;

	pthread_mutex_t lock;
	pthread_cond_t may_start, has_finished;
	HWT_VEC(struct hwt_segment_result *) results, spare;
	struct hwt_lane *wanted; /* the lane last taken from */
	size_t fresh_lane;	 /* no lane before this is untouched */
	size_t bytes_ahead, trace_ahead, jobs_ahead;
	size_t bytes_untold; /* of jobs finished since the taker was last woken */
	bool closing;
	enum hwt_status status;
	struct hwt_error error;
};

static size_t most_batches_ahead(const struct hwt_pool *pool)
{
	return (size_t)MOST_BATCHES_AHEAD_PER_WORKER * pool->setup.decoder_count;
}

static size_t most_jobs_ahead(const struct hwt_pool *pool)
{
	size_t batches = most_batches_ahead(pool);

	return pool->trace_ahead + pool->bytes_ahead < batches * BATCH_BYTES
		       ? batches * MOST_JOBS_IN_BATCH
		       : batches;
}

/* The lane whose next job should start now, or NULL. */
static struct hwt_lane *choose_lane(struct hwt_pool *pool)
{
	const struct hwt_pool_setup *setup = &pool->setup;
	size_t depth = most_jobs_ahead(pool);
	struct hwt_lane *lane = pool->wanted;

	if (lane && lane->started < hwt_min(lane->taken, lane->count))
		return lane;
	if (pool->bytes_ahead >= MOST_BYTES_AHEAD_PER_WORKER * setup->decoder_count)
		return NULL;
	if (lane && lane->started < hwt_min(lane->taken + depth, lane->count))
		return lane;
	while (pool->fresh_lane < setup->lane_count && setup->lanes[pool->fresh_lane].started)
		pool->fresh_lane++;
	return pool->fresh_lane < setup->lane_count && pool->jobs_ahead < depth
		       ? &setup->lanes[pool->fresh_lane]
		       : NULL;
}

static struct hwt_segment_result *obtain_result(struct hwt_pool *pool)
{
	if (pool->spare.count)
		return pool->spare.items[--pool->spare.count];

	struct hwt_segment_result *result = calloc(1, sizeof(*result));
	if (result && hwt_vec_reserve(&pool->spare, pool->results.count + 1) &&
	    hwt_vec_push(&pool->results, result))
		return result;
	free(result);
	return NULL;
}

/* Batches need many yields, of which only the few used last may keep room for a large output. */
static void release_result(struct hwt_pool *pool, struct hwt_segment_result *result)
{
	size_t few = most_batches_ahead(pool);

	if (pool->spare.count >= few) {
		struct hwt_buffer *idle = &pool->spare.items[pool->spare.count - few]->output;

		if (idle->capacity > BATCH_BYTES)
			hwt_buffer_fini(idle);
	}
	pool->spare.items[pool->spare.count++] = result;
}

static enum hwt_status decode(const struct hwt_pool_setup *setup, struct hwt_decoder *decoder,
			      const struct hwt_cut *cut, struct hwt_segment_result *result,
			      struct hwt_error *err)
{
	struct hwt_segment segment;

	if (!result)
		return hwt_no_memory(err);
	HWT_TRY(hwt_cut_load(cut, setup->file, &decoder->window, &segment, err));
	HWT_TRY(hwt_walker_decode(&decoder->walker, setup->protocol, &segment, setup->engine,
				  result, err));
	return hwt_images_check(&decoder->walker.graph.history->images, err);
}

/* Called with the lock held, which it drops while it works. */
static void run_next_job(struct hwt_pool *pool, struct hwt_lane *lane, struct hwt_decoder *decoder)
{
	struct hwt_job *job = &lane->jobs[lane->started++];
	struct hwt_segment_result *result = obtain_result(pool);
	struct hwt_error error;

	pool->jobs_ahead++;
	pool->trace_ahead += job->cut->own_size;
	pthread_mutex_unlock(&pool->lock);
	enum hwt_status status = decode(&pool->setup, decoder, job->cut, result, &error);
	pthread_mutex_lock(&pool->lock);

	if (status == HWT_OK) {
		job->result = result;
		pool->bytes_ahead += result->output.size;
		pool->bytes_untold += job->cut->own_size + result->output.size;
	} else if (pool->status == HWT_OK) {
		pool->status = status;
		pool->error = error;
	}
}

static void wake_taker(struct hwt_pool *pool)
{
	pool->bytes_untold = 0;
	pthread_cond_signal(&pool->has_finished);
}

static void work(void *shared, unsigned number)
{
	struct hwt_pool *pool = shared;

	pthread_mutex_lock(&pool->lock);
	while (!pool->closing && pool->status == HWT_OK) {
		struct hwt_lane *lane = choose_lane(pool);

		if (!lane || pool->bytes_untold >= BATCH_BYTES)
			wake_taker(pool);
		if (lane)
			run_next_job(pool, lane, &pool->setup.decoders[number]);
		else
			pthread_cond_wait(&pool->may_start, &pool->lock);
	}
	wake_taker(pool); /* for an error */
	pthread_mutex_unlock(&pool->lock);
	hwt_walker_finish(&pool->setup.decoders[number].walker);
}

enum hwt_status hwt_pool_create(const struct hwt_pool_setup *setup, struct hwt_pool **pool,
				struct hwt_error *err)
{
	*pool = malloc(sizeof(**pool));
	if (!*pool)
		return hwt_no_memory(err);
	**pool = (struct hwt_pool){
		.setup = *setup,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.may_start = PTHREAD_COND_INITIALIZER,
		.has_finished = PTHREAD_COND_INITIALIZER,
	};
	if (setup->decoder_count == 1)
		return HWT_OK;
	return hwt_workers_start(&(*pool)->workers, setup->decoder_count, work, *pool, err);
}

static void stop_workers(struct hwt_pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	pool->closing = true;
	pthread_cond_broadcast(&pool->may_start);
	pthread_mutex_unlock(&pool->lock);
	hwt_workers_join(&pool->workers);
}

enum hwt_status hwt_pool_finish(struct hwt_pool *pool, struct hwt_error *err)
{
	stop_workers(pool);
	for (unsigned i = 0; i < pool->setup.decoder_count; i++) {
		if (!hwt_walker_finish(&pool->setup.decoders[i].walker))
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
	hwt_vec_each(result, &pool->results) {
		hwt_segment_result_fini(*result);
		free(*result);
	}
	hwt_vec_fini(&pool->results);
	hwt_vec_fini(&pool->spare);
	free(pool);
	*handle = NULL;
}

enum hwt_status hwt_pool_take(struct hwt_pool *pool, struct hwt_lane *lane, struct hwt_job **job,
			      struct hwt_error *err)
{
	pthread_mutex_lock(&pool->lock);
	if (lane->taken)
		release_result(pool, lane->jobs[lane->taken - 1].result);

	struct hwt_job *next = lane->taken < lane->count ? &lane->jobs[lane->taken] : NULL;
	lane->taken++;
	pool->wanted = lane;
	pthread_cond_broadcast(&pool->may_start);

	while (next && !next->result && pool->status == HWT_OK) {
		if (pool->workers.count)
			pthread_cond_wait(&pool->has_finished, &pool->lock);
		else
			run_next_job(pool, lane, pool->setup.decoders);
	}

	enum hwt_status status = pool->status;
	if (status != HWT_OK) {
		*err = pool->error;
	} else if (next) {
		pool->bytes_ahead -= next->result->output.size;
		pool->trace_ahead -= next->cut->own_size;
		pool->jobs_ahead--;
	}
	pthread_mutex_unlock(&pool->lock);
	*job = next;
	return status;
}
