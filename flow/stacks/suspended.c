#include "flow/stacks/suspended.h"

#include "flow/stacks/code.h"

/* Past this many saved frames and points, a process that suspends a stack is incomplete. */
#define MOST_SAVED 131072

/* These bound the work for one switch. Past them, frames are known only by their returns. */
#define MOST_CANDIDATES 1024
#define MOST_CANDIDATES_KEPT 16 /* over a further suspension */

/* longjmp takes a few calls to get to its jump, so its caller is within so many frames. */
#define LONGJMP_FRAMES 4

/* The points in one function. */
struct queue {
	HWT_VEC(struct hwt_resume_point *) points; /* some may have none waiting */

	/*
	 * A stack that may be any of several counts at each of their points, but once here. So when
	 * this falls to 0, all doubt about the points is over.
	 */
	uint64_t waiting;
	bool is_counted; /* for the suspension that is being made */
};

static struct hwt_frame unknown_frame(void)
{
	return (struct hwt_frame){ hwt_symbolize(NULL, 0).function, HWT_FRAME_UNKNOWN,
				   .serial = 0 };
}

/* Copies how a frame was called. Its function may since have changed by a tail call. */
static void take_call(struct hwt_frame *frame, const struct hwt_frame *from)
{
	frame->kind = from->kind;
	frame->has_no_caller = from->has_no_caller;
	frame->return_address = from->return_address;
	frame->caller = from->caller;
}

static bool have_same_callers(const struct hwt_saved_frame *a, const struct hwt_saved_frame *b)
{
	return a == b || (a && b && a->outer == b->outer &&
			  a->frame.return_address == b->frame.return_address);
}

static void settle(struct hwt_suspended_store *store, struct hwt_resumption *resumption);

/* ---- References ---- */

static struct hwt_suspension *hold(struct hwt_suspension *suspension)
{
	if (suspension)
		suspension->references++;
	return suspension;
}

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

static void end_search(struct hwt_suspended_store *store, struct hwt_resumption *resumption)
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
	end_search(store, resumption);
	hwt_suspension_release(store, &resumption->suspension);
	hwt_vec_fini(&resumption->frames);
	free(resumption);
}

void hwt_suspended_store_fini(struct hwt_suspended_store *store)
{
	hwt_map_each(entry, &store->points)
		hwt_suspension_release(store, &((struct hwt_resume_point *)entry->value)->only);
	hwt_map_each(entry, &store->queues)
		hwt_vec_fini(&((struct queue *)entry->value)->points);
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

static struct queue *find_queue(const struct hwt_suspended *suspended,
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

static void leave_point(struct hwt_suspended_store *store, struct hwt_visit visit)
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
	struct queue *queue = obtain(store, &store->queues, suspended,
				     place.frame->frame.function->id, sizeof(*queue));

	if (!point || !queue || point->only == suspension)
		return;
	if (!point->is_queued && !hwt_vec_push(&queue->points, point))
		store->out_of_memory = true;
	hwt_suspension_release(store, &point->only);
	place.is_queued = true;
	place.epoch = point->epoch;
	place.waiting = point->waiting + 1;
	place.only = point->waiting ? NULL : hold(suspension);
	*point = place;
	queue->waiting += !queue->is_counted;
	queue->is_counted = true;
	if (!hwt_vec_push(&suspension->visits, (struct hwt_visit){ point, point->epoch }))
		store->out_of_memory = true;
}

static bool waits_for(const struct hwt_resume_point *point, const struct hwt_landing *landing,
		      bool is_exact)
{
	return point->waiting &&
	       (is_exact ? point->address == landing->location.address
			 : point->inner_frames == 1 && point->callee == landing->from);
}

const struct hwt_resume_point *hwt_find_waiting(const struct hwt_suspended *suspended,
						const struct hwt_landing *landing, bool is_exact)
{
	const struct queue *queue = find_queue(suspended, landing->function);

	if (!queue || !suspended->is_complete)
		return NULL;
	hwt_vec_each(point, &queue->points) {
		if (waits_for(*point, landing, is_exact))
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
			take_call(&frame, call);
		if (!(outer = save(r->suspended, outer, &frame)))
			return;
		add_points(r, i, outer, base);
	}
	r->suspension->frame = outer;
}

static void save_on_unknown(const struct request *r)
{
	struct hwt_frame unknown = unknown_frame();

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
	if (base)
		settle(store, base);
	if (store->frames.count + store->points.count + frames->count > MOST_SAVED)
		suspended->is_complete = false;
	if (suspended->is_complete && base)
		save_candidates(&r, base);
	else if (suspended->is_complete)
		save_stack(&r, NULL, frames->items, NULL);
	hwt_vec_each(visit, &suspension->visits)
		find_queue(suspended, visit->point->frame->frame.function)->is_counted = false;
	if (base)
		base->is_suspended = true;
	if (base && !suspension->base)
		hwt_resumption_decide(store, base);
	return suspension;
}

/* ---- Deciding ---- */

static struct hwt_frame *running_frame(const struct hwt_resumption *resumption)
{
	return &resumption->frames.items[resumption->frames.count - 1];
}

static void add_frame(struct hwt_suspended_store *store, struct hwt_resumption *resumption,
		      struct hwt_frame frame)
{
	store->out_of_memory |= !hwt_vec_push(&resumption->frames, frame);
}

/* The running frame, which was called as `call` was, goes back to the function. */
static void step_out(struct hwt_suspended_store *store, struct hwt_resumption *resumption,
		     const struct hwt_frame *call, const struct hwt_function *function)
{
	take_call(running_frame(resumption), call);
	add_frame(store, resumption,
		  (struct hwt_frame){ function, HWT_FRAME_INFERRED, .serial = 0 });
}

/* NULL past what is known. */
static const struct hwt_saved_frame *frame_outside(const struct hwt_saved_frame *frame,
						   size_t count)
{
	while (frame && count--)
		frame = frame->frame.return_address ? frame->outer : NULL;
	return frame;
}

/* Adds the callers that all candidates have. */
static void add_common_frames(struct hwt_suspended_store *store, struct hwt_resumption *resumption)
{
	if (!resumption->candidates.count)
		return;

	const struct hwt_saved_frame *first = resumption->candidates.items->frame;
	size_t common = SIZE_MAX;

	hwt_vec_each(candidate, &resumption->candidates) {
		const struct hwt_saved_frame *a = first, *b = candidate->frame;
		size_t count = 0;

		for (; count < common && frame_outside(a, 1) && frame_outside(b, 1) &&
		       a->frame.return_address == b->frame.return_address;
		     a = a->outer, b = b->outer)
			count++;
		common = count;
	}
	for (; common--; first = first->outer)
		step_out(store, resumption, &first->frame, first->outer->frame.function);
}

void hwt_resumption_decide(struct hwt_suspended_store *store, struct hwt_resumption *resumption)
{
	settle(store, resumption);

	const struct hwt_saved_frame *known = resumption->known;
	if (!resumption->is_decided && known) {
		take_call(running_frame(resumption), &known->frame);
		while ((known = known->outer))
			add_frame(store, resumption, known->frame);
	} else if (!resumption->is_decided && !resumption->is_new) {
		add_common_frames(store, resumption);
		add_frame(store, resumption, unknown_frame());
	}
	resumption->is_decided = true;
	if (resumption->is_suspended)
		end_search(store, resumption);
}

/* Removes the candidates whose `frame` is this marker. */
static const struct hwt_saved_frame ruled_out;

static void remove_ruled_out(struct hwt_suspended_store *store, struct hwt_resumption *resumption)
{
	size_t kept = 0;

	hwt_vec_each(candidate, &resumption->candidates) {
		if (candidate->frame == &ruled_out)
			hwt_suspension_release(store, &candidate->only);
		else
			resumption->candidates.items[kept++] = *candidate;
	}
	resumption->candidates.count = kept;
}

/* The candidate no longer waits. Returns the earlier resumption that this narrows down, if any. */
static struct hwt_resumption *choose(struct hwt_suspended_store *store,
				     struct hwt_resumption *resumption,
				     struct hwt_candidate *chosen)
{
	struct hwt_suspension *suspension = chosen->only;
	struct hwt_resumption *earlier = suspension ? suspension->base : NULL;

	if (suspension && !suspension->is_resumed) {
		hwt_vec_each(visit, &suspension->visits)
			leave_point(store, *visit);
		suspension->is_resumed = true;
		suspension->base = NULL;
		resumption->suspension = resumption->is_late ? NULL : hold(suspension);
		resumption->inner_frames = chosen->inner_frames;
	} else if (!suspension) {
		leave_point(store, chosen->visit);
	}
	chosen->visit.point = NULL;
	if (!earlier)
		return NULL;
	hwt_vec_each(candidate, &earlier->candidates) {
		if (!have_same_callers(candidate->frame, chosen->base))
			candidate->frame = &ruled_out;
	}
	return earlier;
}

/* The running frame, if it has the same callers in all candidates, and all those are known. */
static const struct hwt_saved_frame *find_known(const struct hwt_resumption *resumption)
{
	const struct hwt_saved_frame *frame = NULL;

	hwt_vec_each(candidate, &resumption->candidates) {
		if (!candidate->frame || !candidate->frame->is_whole ||
		    (frame && !have_same_callers(frame, candidate->frame)))
			return NULL;
		frame = candidate->frame;
	}
	return frame;
}

/* Draws the conclusions from fewer candidates, for this resumption and those before it. */
static void narrow(struct hwt_suspended_store *store, struct hwt_resumption *resumption)
{
	if (resumption->is_tentative) {
		remove_ruled_out(store, resumption);
		return;
	}
	for (resumption->references++; resumption;) {
		struct hwt_resumption *earlier = NULL;

		remove_ruled_out(store, resumption);
		if (!resumption->candidates.count)
			hwt_suspension_release(store, &resumption->suspension);
		if (resumption->candidates.count == 1)
			earlier = choose(store, resumption, resumption->candidates.items);
		resumption->known = find_known(resumption);
		if (resumption->known || resumption->is_suspended)
			hwt_resumption_decide(store, resumption);
		hwt_resumption_release(store, &resumption);
		resumption = earlier;
	}
}

/* ---- Resuming ---- */

static struct hwt_resumption *create_resumption(struct hwt_suspended *suspended,
						const struct hwt_function *function)
{
	struct hwt_resumption *resumption = malloc(sizeof(*resumption));
	const struct hwt_frame frame = { function, HWT_FRAME_INFERRED, .serial = 0 };

	if (resumption)
		*resumption = (struct hwt_resumption){ .references = 1,
						       .suspended = suspended,
						       .entry = HWT_RESUMED };
	if (resumption && hwt_vec_push(&resumption->frames, frame))
		return resumption;
	free(resumption);
	suspended->store->out_of_memory = true;
	return NULL;
}

static void add_candidate(struct hwt_suspended_store *store, struct hwt_resumption *resumption,
			  struct hwt_candidate candidate)
{
	if (hwt_vec_push(&resumption->candidates, candidate))
		hold(candidate.only);
	else
		store->out_of_memory = true;
}

static void tidy_queue(struct hwt_suspended_store *store, struct queue *queue)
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

/* Ends the time in which it is tentative. One stack fewer waits, whichever that is. */
static void settle(struct hwt_suspended_store *store, struct hwt_resumption *resumption)
{
	if (!resumption->is_tentative)
		return;
	resumption->is_tentative = false;

	struct queue *queue =
		resumption->has_had_candidates
			? find_queue(resumption->suspended, resumption->landing.function)
			: NULL;
	bool was_waiting =
		resumption->candidates.count || (queue && queue->points.count > MOST_CANDIDATES);

	narrow(store, resumption);
	if (!queue || !queue->waiting)
		return;
	queue->waiting--;
	if (was_waiting && (queue->points.count <= MOST_CANDIDATES || !queue->waiting))
		tidy_queue(store, queue);
}

static struct hwt_candidate candidate_at(struct hwt_resume_point *point)
{
	return (struct hwt_candidate){
		point->frame, { point, point->epoch }, point->only, point->base, point->inner_frames
	};
}

struct hwt_resumption *hwt_resume_unknown(struct hwt_suspended *suspended,
					  const struct hwt_landing *landing)
{
	struct hwt_resumption *resumption = create_resumption(suspended, landing->function);

	if (resumption) {
		resumption->landing = *landing;
		resumption->is_exact = true;
		resumption->is_tentative = suspended->has_threads;
	}
	return resumption;
}

struct hwt_resumption *hwt_resume(struct hwt_suspended *suspended,
				  const struct hwt_landing *landing)
{
	struct hwt_resumption *resumption = hwt_resume_unknown(suspended, landing);
	const struct queue *queue = find_queue(suspended, landing->function);
	bool is_exact = hwt_find_waiting(suspended, landing, true);

	if (!resumption || (!is_exact && !hwt_find_waiting(suspended, landing, false)))
		return resumption;
	resumption->is_exact = is_exact;
	resumption->is_tentative = resumption->has_had_candidates = true;
	hwt_vec_each(point, &queue->points) {
		if (queue->points.count > MOST_CANDIDATES)
			break;
		if (waits_for(*point, landing, is_exact))
			add_candidate(suspended->store, resumption, candidate_at(*point));
	}
	if (!suspended->has_threads)
		settle(suspended->store, resumption);
	return resumption;
}

struct hwt_resumption *hwt_resume_late(struct hwt_suspended *suspended, struct hwt_resumption *old,
				       const struct hwt_function *function)
{
	struct hwt_resumption *resumption = create_resumption(suspended, function);

	if (!resumption || !old)
		return resumption;
	resumption->is_late = true;
	resumption->previous = hold(old->previous);
	hwt_vec_each(candidate, &old->candidates)
		add_candidate(suspended->store, resumption, *candidate);
	end_search(suspended->store, old);
	return resumption;
}

/* ---- Returning ---- */

static bool returns_to(const struct hwt_saved_frame *saved, const struct hwt_landing *landing)
{
	return frame_outside(saved, 1) &&
	       hwt_frame_returns_to(&saved->frame, &saved->outer->frame, landing->location.address,
				    landing->function);
}

/* The frame that it returns to, or NULL if that is not known, or else &ruled_out. */
static const struct hwt_saved_frame *after_return(const struct hwt_saved_frame *saved,
						  const struct hwt_landing *landing)
{
	if (returns_to(saved, landing))
		return saved->outer;
	return saved && (saved->frame.return_address || saved->frame.has_no_caller) ? &ruled_out
										    : NULL;
}

void hwt_resumption_offer(struct hwt_resumption *resumption,
			  const struct hwt_suspension *suspension)
{
	const struct hwt_frame *frames = resumption->frames.items;

	hwt_vec_each(visit, &suspension->visits) {
		struct hwt_candidate candidate = candidate_at(visit->point);

		if (candidate.frame->frame.function != resumption->landing.function ||
		    !waits_for(visit->point, &resumption->landing, resumption->is_exact) ||
		    resumption->candidates.count >= MOST_CANDIDATES)
			continue;
		for (size_t i = 1; i < resumption->frames.count && candidate.frame != &ruled_out;
		     i++)
			candidate.frame = after_return(
				candidate.frame,
				&(struct hwt_landing){ { .address = frames[i - 1].return_address },
						       frames[i].function,
						       .from = NULL });
		if (candidate.frame == &ruled_out)
			continue;
		add_candidate(resumption->suspended->store, resumption, candidate);
		resumption->has_had_candidates = true;
	}
}

static bool was_taken_by_another(const struct hwt_resumption *resumption,
				 const struct hwt_candidate *candidate)
{
	return resumption->candidates.count > 1 && candidate->only && candidate->only->is_resumed;
}

/* Any frame of the stack that was left may be the one that is returning. */
static void try_previous(struct hwt_suspended_store *store, struct hwt_resumption *resumption)
{
	struct hwt_suspension *previous = resumption->previous;
	const struct hwt_saved_frame *frame = previous->is_resumed ? NULL : previous->frame;

	for (size_t inner = 0; frame_outside(frame, 1); frame = frame->outer)
		add_candidate(
			store, resumption,
			(struct hwt_candidate){ frame, .only = previous, .inner_frames = inner++ });
	hwt_suspension_release(store, &resumption->previous);
}

void hwt_resumption_return(struct hwt_suspended_store *store, struct hwt_resumption *resumption,
			   const struct hwt_landing *landing)
{
	struct hwt_frame call = { .kind = HWT_FRAME_CALL,
				  .return_address = landing->location.address };

	if (resumption->previous)
		try_previous(store, resumption);
	hwt_vec_each(candidate, &resumption->candidates) {
		if (returns_to(candidate->frame, landing))
			call = candidate->frame->frame;
		candidate->frame = was_taken_by_another(resumption, candidate)
					   ? &ruled_out
					   : after_return(candidate->frame, landing);
	}
	if (!call.caller.address &&
	    !hwt_code_follows_call(&landing->location, landing->mode, &call.caller))
		call.caller = landing->location;
	running_frame(resumption)->has_no_caller = resumption->is_new = false;
	resumption->entry = HWT_RESUMED;
	step_out(store, resumption, &call, landing->function);
	narrow(store, resumption);
}

bool hwt_resumption_expects(const struct hwt_resumption *resumption,
			    const struct hwt_landing *landing)
{
	hwt_vec_each(candidate, &resumption->candidates) {
		if (returns_to(candidate->frame, landing))
			return true;
	}
	return false;
}

/* How many frames are left on the way to the nearest outer one of the function; 0 if none. */
static size_t distance_to(const struct hwt_saved_frame *frame, const struct hwt_function *function)
{
	for (size_t distance = 1; (frame = frame_outside(frame, 1)); distance++) {
		if (frame->frame.function == function)
			return distance;
	}
	return 0;
}

size_t hwt_resumption_distance(const struct hwt_resumption *resumption,
			       const struct hwt_landing *landing)
{
	size_t found = 0;

	hwt_vec_each(candidate, &resumption->candidates) {
		size_t distance = distance_to(candidate->frame, landing->function);
		bool may_have_it = distance || !candidate->frame || !candidate->frame->is_whole;

		if (may_have_it && (found || !distance))
			return 0;
		found += distance;
	}
	return found;
}

void hwt_resumption_unwind(struct hwt_suspended_store *store, struct hwt_resumption *resumption,
			   const struct hwt_landing *landing)
{
	hwt_vec_each(candidate, &resumption->candidates) {
		size_t distance = distance_to(candidate->frame, landing->function);

		if (!distance)
			candidate->frame = &ruled_out;
		for (; distance--; candidate->frame = candidate->frame->outer)
			step_out(store, resumption, &candidate->frame->frame,
				 candidate->frame->outer->frame.function);
	}
	narrow(store, resumption);
}
