#include "flow/stacks/resumption.h"

#include "flow/stacks/code.h"

/* Where more points than this are in one function, only returns show the frames. */
#define MOST_CANDIDATES 1024

static bool have_same_callers(const struct hwt_saved_frame *a, const struct hwt_saved_frame *b)
{
	return a == b || (a && b && a->outer == b->outer &&
			  a->frame.return_address == b->frame.return_address);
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
	hwt_frame_take_call(running_frame(resumption), call);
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
	hwt_resumption_settle(store, resumption);

	const struct hwt_saved_frame *known = resumption->known;
	if (!resumption->is_decided && known) {
		hwt_frame_take_call(running_frame(resumption), &known->frame);
		while ((known = known->outer))
			add_frame(store, resumption, known->frame);
	} else if (!resumption->is_decided && !resumption->is_new) {
		add_common_frames(store, resumption);
		add_frame(store, resumption, hwt_unknown_frame());
	}
	resumption->is_decided = true;
	if (resumption->is_suspended)
		hwt_resumption_end_search(store, resumption);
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
			hwt_resume_point_leave(store, *visit);
		suspension->is_resumed = true;
		suspension->base = NULL;
		resumption->suspension =
			resumption->is_late ? NULL : hwt_suspension_hold(suspension);
		resumption->inner_frames = chosen->inner_frames;
	} else if (!suspension) {
		hwt_resume_point_leave(store, chosen->visit);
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
		hwt_suspension_hold(candidate.only);
	else
		store->out_of_memory = true;
}

void hwt_resumption_settle(struct hwt_suspended_store *store, struct hwt_resumption *resumption)
{
	if (!resumption->is_tentative)
		return;
	resumption->is_tentative = false;

	struct hwt_wait_queue *queue =
		resumption->has_had_candidates
			? hwt_find_wait_queue(resumption->suspended, resumption->landing.function)
			: NULL;
	bool was_waiting =
		resumption->candidates.count || (queue && queue->points.count > MOST_CANDIDATES);

	narrow(store, resumption);
	if (!queue || !queue->waiting)
		return;
	queue->waiting--;
	if (was_waiting && (queue->points.count <= MOST_CANDIDATES || !queue->waiting))
		hwt_wait_queue_tidy(store, queue);
}

/* For a resumption that had `returned` frames above the point's. */
static struct hwt_candidate candidate_at(struct hwt_resume_point *point, size_t returned)
{
	return (struct hwt_candidate){ point->frame,
				       { point, point->epoch },
				       point->only,
				       point->base,
				       point->inner_frames - returned };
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

/* Makes candidates of the stacks that wait for the landing, which must be some. */
static void add_waiting(struct hwt_resumption *resumption, const struct hwt_landing *landing,
			bool is_exact)
{
	struct hwt_suspended *suspended = resumption->suspended;
	const struct hwt_wait_queue *queue = hwt_find_wait_queue(suspended, landing->function);

	resumption->landing = *landing;
	resumption->landed = resumption->frames.count - 1;
	resumption->is_exact = is_exact;
	resumption->is_tentative = resumption->has_had_candidates = true;
	hwt_vec_each(point, &queue->points) {
		if (queue->points.count > MOST_CANDIDATES)
			break;
		if (hwt_resume_point_awaits(*point, landing, is_exact))
			add_candidate(suspended->store, resumption,
				      candidate_at(*point, resumption->landed));
	}
	if (!suspended->has_threads)
		hwt_resumption_settle(suspended->store, resumption);
}

struct hwt_resumption *hwt_resume(struct hwt_suspended *suspended,
				  const struct hwt_landing *landing)
{
	struct hwt_resumption *resumption = hwt_resume_unknown(suspended, landing);
	bool is_exact = hwt_find_waiting(suspended, landing, true);

	if (resumption && (is_exact || hwt_find_waiting(suspended, landing, false)))
		add_waiting(resumption, landing, is_exact);
	return resumption;
}

struct hwt_resumption *hwt_resume_late(struct hwt_suspended *suspended, struct hwt_resumption *old,
				       const struct hwt_function *function)
{
	struct hwt_resumption *resumption = create_resumption(suspended, function);

	if (!resumption || !old)
		return resumption;
	resumption->is_late = true;
	resumption->previous = hwt_suspension_hold(old->previous);
	hwt_vec_each(candidate, &old->candidates)
		add_candidate(suspended->store, resumption, *candidate);
	hwt_resumption_end_search(suspended->store, old);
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
		struct hwt_candidate candidate = candidate_at(visit->point, resumption->landed);

		if (candidate.frame->frame.function != resumption->landing.function ||
		    !hwt_resume_point_awaits(visit->point, &resumption->landing,
					     resumption->is_exact) ||
		    resumption->candidates.count >= MOST_CANDIDATES)
			continue;
		for (size_t i = resumption->landed + 1;
		     i < resumption->frames.count && candidate.frame != &ruled_out; i++)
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

/* Any frame of the stack that was left may be returning, but for the `inner` innermost. */
static void try_previous(struct hwt_suspended_store *store, struct hwt_resumption *resumption,
			 size_t inner)
{
	struct hwt_suspension *previous = resumption->previous;
	const struct hwt_saved_frame *frame = previous->is_resumed ? NULL : previous->frame;

	for (frame = frame_outside(frame, inner); frame_outside(frame, 1); frame = frame->outer)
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

	/* A switch may call a function on top of the stack that it resumes, as Boost's can. */
	bool may_be_on_top =
		resumption->is_new && hwt_find_waiting(resumption->suspended, landing, true);

	if (resumption->previous) /* its switch is among those that wait */
		try_previous(store, resumption, may_be_on_top);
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
	remove_ruled_out(store, resumption);
	if (may_be_on_top)
		add_waiting(resumption, landing, true);
	else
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
