#include "flow/stacks/suspended.h"

/* Past this many saved frames and points, a process that suspends a stack is incomplete. */
#define MOST_SAVED 131072

/* A stack that may be more than so many others is saved as unknown, to bound the work. */
#define MOST_CANDIDATES_KEPT 16

/* longjmp takes a few calls to get to its jump, so its caller is within so many frames. */
#define LONGJMP_FRAMES 4

/* ---- References ---- */

void hwt_suspension_release(struct hwt_suspended_store *store, struct hwt_suspension **handle)
{
	struct hwt_suspension *suspension = *handle;

	*handle = NULL;
	if (!suspension || --suspension->references)
		return;
	if (suspension->state)
		store->observer->release(store->observer->context, suspension->state);
	hwt_resumption_release(store, &suspension->base);
	hwt_vec_fini(&suspension->visits);
	free(suspension);
}

void hwt_resumption_end_search(struct hwt_suspended_store *store, struct hwt_resumption *resumption)
{
	hwt_vec_each(candidate, &resumption->candidates)
		hwt_suspension_release(store, &candidate->only);
	hwt_vec_fini(&resumption->candidates);
	hwt_suspension_release(store, &resumption->previous);
}

void hwt_resumption_release(struct hwt_suspended_store *store, struct hwt_resumption **handle)
{
	struct hwt_resumption *resumption = *handle;

	*handle = NULL;
	if (!resumption || --resumption->references)
		return;
	hwt_resumption_end_search(store, resumption);
	hwt_suspension_release(store, &resumption->suspension);
	hwt_vec_fini(&resumption->frames);
	free(resumption);
}

void hwt_suspended_store_fini(struct hwt_suspended_store *store)
{
	hwt_map_each(entry, &store->points)
		hwt_suspension_release(store, &((struct hwt_resume_point *)entry->value)->only);
	hwt_map_each(entry, &store->queues)
		hwt_vec_fini(&((struct hwt_wait_queue *)entry->value)->points);
	hwt_map_fini(&store->frames);
	hwt_map_fini(&store->points);
	hwt_map_fini(&store->queues);
	hwt_arena_fini(&store->arena);
}

/* ---- Points ---- */

static void *obtain(struct hwt_suspended_store *store, struct hwt_map *map, const void *a,
		    uint64_t b, size_t size)
{
	void *value = hwt_map_obtain(map, (uintptr_t)a, b, &store->arena, size);

	store->out_of_memory |= !value;
	return value;
}

struct hwt_wait_queue *hwt_find_wait_queue(const struct hwt_suspended *suspended,
					   const struct hwt_function *function)
{
	return hwt_map_get(&suspended->store->queues, (uintptr_t)suspended, function->id);
}

static void empty_point(struct hwt_suspended_store *store, struct hwt_resume_point *point)
{
	point->waiting = 0;
	point->epoch++;
	hwt_suspension_release(store, &point->only);
}

void hwt_resume_point_leave(struct hwt_suspended_store *store, struct hwt_visit visit)
{
	if (visit.point && visit.point->epoch == visit.epoch && !--visit.point->waiting)
		empty_point(store, visit.point);
}

/* `place` says where, and has the `base`. */
static void wait_at(struct hwt_suspended *suspended, struct hwt_suspension *suspension,
		    struct hwt_resume_point place)
{
	struct hwt_suspended_store *store = suspended->store;
	struct hwt_resume_point *point =
		obtain(store, &store->points, place.frame, place.address, sizeof(*point));
	struct hwt_wait_queue *queue = obtain(store, &store->queues, suspended,
					      place.frame->frame.function->id, sizeof(*queue));

	if (!point || !queue || point->only == suspension)
		return;
	if (!point->is_queued && !hwt_vec_push(&queue->points, point))
		store->out_of_memory = true;
	hwt_suspension_release(store, &point->only);
	place.is_queued = true;
	place.epoch = point->epoch;
	place.waiting = point->waiting + 1;
	place.only = point->waiting ? NULL : hwt_suspension_hold(suspension);
	*point = place;
	queue->waiting += !queue->is_counted;
	queue->is_counted = true;
	if (!hwt_vec_push(&suspension->visits, (struct hwt_visit){ point, point->epoch }))
		store->out_of_memory = true;
}

void hwt_wait_queue_tidy(struct hwt_suspended_store *store, struct hwt_wait_queue *queue)
{
	size_t kept = 0;

	hwt_vec_each(point, &queue->points) {
		if (!queue->waiting)
			empty_point(store, *point);
		(*point)->is_queued = (*point)->waiting;
		if ((*point)->is_queued)
			queue->points.items[kept++] = *point;
	}
	queue->points.count = kept;
}

bool hwt_resume_point_awaits(const struct hwt_resume_point *point,
			     const struct hwt_landing *landing, bool is_exact)
{
	return point->waiting &&
	       (is_exact ? point->address == landing->location.address
			 : point->inner_frames == 1 && point->callee == landing->from);
}

const struct hwt_resume_point *hwt_find_waiting(const struct hwt_suspended *suspended,
						const struct hwt_landing *landing, bool is_exact)
{
	const struct hwt_wait_queue *queue = hwt_find_wait_queue(suspended, landing->function);

	if (!queue || !suspended->is_complete)
		return NULL;
	hwt_vec_each(point, &queue->points) {
		if (hwt_resume_point_awaits(*point, landing, is_exact))
			return *point;
	}
	return NULL;
}

/* ---- Suspending ---- */

/* NULL if memory ran out. */
static const struct hwt_saved_frame *save(const struct hwt_suspended *suspended,
					  const struct hwt_saved_frame *outer,
					  const struct hwt_frame *frame)
{
	uint64_t hash =
		hwt_hash_pair(hwt_hash_pair(frame->function->id, frame->return_address),
			      frame->setjmp_address << 8 | frame->kind << 1 | frame->has_no_caller);
	struct hwt_suspended_store *store = suspended->store;

	for (;; hash++) {
		struct hwt_saved_frame *saved =
			obtain(store, &store->frames, outer ? (const void *)outer : suspended, hash,
			       sizeof(*saved));

		if (saved && !saved->frame.function)
			*saved = (struct hwt_saved_frame){
				*frame, outer,
				outer ? outer->is_whole : frame->kind != HWT_FRAME_UNKNOWN
			};
		if (!saved || (saved->frame.function == frame->function &&
			       saved->frame.return_address == frame->return_address))
			return saved;
	}
}

/* The arguments of hwt_suspend(). */
struct request {
	struct hwt_suspended *suspended;
	struct hwt_suspension *suspension;
	const struct hwt_frames *frames;
	uint64_t address;
	size_t own;
};

/*
 * A stack goes on where the switch would return to. Or a function further out may have saved its
 * state and left the stack, as Go's do before they call the scheduler. Or longjmp may come back.
 */
static void add_points(const struct request *r, size_t index, const struct hwt_saved_frame *saved,
		       const struct hwt_saved_frame *base)
{
	const struct hwt_frame *frame = &saved->frame;
	size_t above = r->frames->count - 1 - index;
	struct hwt_resume_point in_frame = { saved, frame->setjmp_address, NULL, above,
					     .base = base };

	if (saved->outer && frame->return_address &&
	    (!above || frame->function->role == HWT_ROLE_LOADS_STACK))
		wait_at(r->suspended, r->suspension,
			(struct hwt_resume_point){ saved->outer, frame->return_address,
						   frame->function, above + 1, .base = base });
	if (frame->setjmp_address && above <= LONGJMP_FRAMES)
		wait_at(r->suspended, r->suspension, in_frame);
	in_frame.address = r->address;
	if (index == r->own)
		wait_at(r->suspended, r->suspension, in_frame);
}

/* Saves the stack as it is if its first frame was called as `call` was, from `outer`. */
static void save_stack(const struct request *r, const struct hwt_saved_frame *outer,
		       const struct hwt_frame *call, const struct hwt_saved_frame *base)
{
	for (size_t i = 0; i < r->frames->count; i++) {
		struct hwt_frame frame = r->frames->items[i];

		if (!i)
			hwt_frame_take_call(&frame, call);
		if (!(outer = save(r->suspended, outer, &frame)))
			return;
		add_points(r, i, outer, base);
	}
	r->suspension->frame = outer;
}

static void save_on_unknown(const struct request *r)
{
	struct hwt_frame unknown = hwt_unknown_frame();

	save_stack(r, save(r->suspended, NULL, &unknown), r->frames->items, NULL);
}

static void save_candidates(const struct request *r, struct hwt_resumption *base)
{
	size_t count = base->candidates.count;

	if (!count && base->is_new) {
		save_stack(r, NULL, r->frames->items, NULL);
	} else if (!count || count > MOST_CANDIDATES_KEPT) {
		save_on_unknown(r);
	} else {
		hwt_vec_each(candidate, &base->candidates) {
			const struct hwt_saved_frame *frame = candidate->frame;

			if (frame)
				save_stack(r, frame->outer, &frame->frame, frame);
			else
				save_on_unknown(r);
		}
	}
	if (count < 2 || count > MOST_CANDIDATES_KEPT)
		return;
	r->suspension->frame = NULL;
	if (!base->is_decided) {
		r->suspension->base = base;
		base->references++;
	}
}

struct hwt_suspension *hwt_suspend(struct hwt_suspended *suspended, const struct hwt_frames *frames,
				   struct hwt_resumption *base, const struct hwt_landing *landing,
				   size_t own)
{
	struct hwt_suspended_store *store = suspended->store;
	struct hwt_suspension *suspension = calloc(1, sizeof(*suspension));
	const struct request r = { suspended, suspension, frames, landing->location.address, own };

	if (!suspension) {
		store->out_of_memory = true;
		return NULL;
	}
	suspension->references = 1;
	if (store->frames.count + store->points.count + frames->count > MOST_SAVED)
		suspended->is_complete = false;
	if (suspended->is_complete && base)
		save_candidates(&r, base);
	else if (suspended->is_complete)
		save_stack(&r, NULL, frames->items, NULL);
	hwt_vec_each(visit, &suspension->visits)
		hwt_find_wait_queue(suspended, visit->point->frame->frame.function)->is_counted =
			false;
	return suspension;
}
