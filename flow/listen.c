#include "flow/listen.h"

#include "flow/pass.h"

/* An event is a word whose low byte is one of these, and but for the last two, then its structure.
 */
enum tag {
	ORIGIN,
	RUN,
	BRANCH,
	GAP,
	HW_EVENT,
	NEAR_RUN,    /* from where the flow is; 24 bits of instructions, 32 of size */
	NEAR_BRANCH, /* 8 bits back from there, 16 of flags, and 32 on to its target */
};

/* A worker's state, and from `listener` on, the ordered stage's. */
struct stage {
	_Alignas(64) uint64_t serial; /* of the origin last noted down */
	/* Where the flow is. Most events are told from there, since every byte must cross to
	 * another core. */
	struct hwt_location at;
	enum hwt_mode mode;

	const struct hwt_listener *listener;
	struct hwt_subject *current;
	struct hwt_map by_thread;
	HWT_VEC(struct hwt_subject *) subjects;
	struct hwt_arena arena;
};

HWT_INLINE void put(struct hwt_buffer *out, enum tag tag, const void *event, size_t size)
{
	uint8_t *room = hwt_buffer_room(out, sizeof(uint64_t) + size);

	if (room) {
		memcpy(room, &(uint64_t){ tag }, sizeof(uint64_t));
		memcpy(room + sizeof(uint64_t), event, size);
		out->size += sizeof(uint64_t) + size;
	}
}

static void lose_place(struct stage *stage)
{
	stage->at = (struct hwt_location){ .address = 0 };
	stage->mode = HWT_MODE_X86_64;
}

/* The origin changes wherever output is cut into pieces, so each piece starts with one. */
HWT_INLINE void note(struct stage *stage, const struct hwt_origin *origin, enum tag tag,
		     const void *event, size_t size, struct hwt_buffer *out)
{
	if (origin->serial != stage->serial) {
		put(out, ORIGIN, origin, sizeof(*origin));
		lose_place(stage);
	}
	stage->serial = origin->serial;
	put(out, tag, event, size);
}

HWT_INLINE bool is_near(const struct stage *stage, const struct hwt_location *location)
{
	return location->image == stage->at.image &&
	       location->address - location->offset == stage->at.address - stage->at.offset;
}

HWT_INLINE void move_on(struct stage *stage, uint64_t distance)
{
	stage->at.address += distance;
	stage->at.offset += distance;
}

static bool fits_32_bits(uint64_t distance)
{
	return (int64_t)distance == (int32_t)distance;
}

static void note_run(void *state, const struct hwt_origin *origin, const struct hwt_run *run,
		     struct hwt_buffer *out)
{
	struct stage *stage = state;

	if (hwt_likely(origin->serial == stage->serial && is_near(stage, &run->start) &&
		       run->start.address == stage->at.address && run->mode == stage->mode &&
		       run->insns < HWT_BIT(24) && fits_32_bits(run->size))) {
		hwt_buffer_u64(out, NEAR_RUN | run->insns << 8 | run->size << 32);
	} else {
		note(stage, origin, RUN, run, sizeof(*run), out);
		stage->at = run->start;
		stage->mode = run->mode;
	}
	move_on(stage, run->size);
}

static void note_branch(void *state, const struct hwt_origin *origin,
			const struct hwt_branch *branch, struct hwt_buffer *out)
{
	struct stage *stage = state;
	uint64_t back = stage->at.address - branch->from.address;
	uint64_t distance = branch->to.address - stage->at.address;

	if (hwt_likely(origin->serial == stage->serial && is_near(stage, &branch->from) &&
		       is_near(stage, &branch->to) && back < HWT_BIT(8) &&
		       fits_32_bits(distance))) {
		hwt_buffer_u64(out, NEAR_BRANCH | back << 8 | (uint64_t)branch->flags << 16 |
					    distance << 32);
		move_on(stage, distance);
	} else {
		note(stage, origin, BRANCH, branch, sizeof(*branch), out);
		stage->at = branch->to;
	}
}

static void note_gap(void *stage, const struct hwt_origin *origin, const struct hwt_gap *gap,
		     struct hwt_buffer *out)
{
	note(stage, origin, GAP, gap, sizeof(*gap), out);
}

static void note_hw_event(void *stage, const struct hwt_origin *origin,
			  const struct hwt_hw_event *hw_event, struct hwt_buffer *out)
{
	note(stage, origin, HW_EVENT, hw_event, sizeof(*hw_event), out);
}

/* Trace of no known thread is taken for one thread on each stream. NULL if memory ran out. */
static struct hwt_subject *subject_for(struct stage *stage, const struct hwt_origin *origin)
{
	uint64_t key = hwt_thread_key(origin);
	uint64_t other =
		origin->task.tid == HWT_NONE ? origin->stream->index : (uint32_t)origin->task.pid;
	struct hwt_subject *subject =
		hwt_map_obtain(&stage->by_thread, key, other, &stage->arena, sizeof(*subject));

	if (!subject || subject->state)
		return subject;
	subject->origin = *origin;
	subject->state = hwt_arena_alloc(&stage->arena, hwt_max(stage->listener->state_size, 1));
	return subject->state && hwt_vec_push(&stage->subjects, subject) ? subject : NULL;
}

static enum hwt_status take_origin(struct stage *stage, const struct hwt_origin *origin,
				   struct hwt_error *err)
{
	struct hwt_subject *last = stage->current;
	uint64_t serial = last ? last->origin.serial : 0;

	if (!last || last->origin.stream != origin->stream ||
	    last->origin.task.tid != origin->task.tid || last->origin.task.pid != origin->task.pid)
		stage->current = subject_for(stage, origin);
	if (!stage->current)
		return hwt_no_memory(err);
	lose_place(stage);
	stage->current->origin = *origin;
	stage->current->origin.serial = serial + 1; /* each worker had its own count */
	return HWT_OK;
}

/* The next event, in place: the buffer is our own, and aligned. */
#define TAKE(events, type) (const type *)(const void *)hwt_cursor_split(events, sizeof(type)).at

#define TELL(stage, function, event)                                                             \
	((stage)->listener->function ? (stage)->listener->function((stage)->listener->context,   \
								   (stage)->current, event, err) \
				     : HWT_OK)

HWT_INLINE enum hwt_status tell_run(struct stage *stage, const struct hwt_run *run,
				    struct hwt_error *err)
{
	move_on(stage, run->size);
	return TELL(stage, run, run);
}

HWT_INLINE enum hwt_status tell_near_branch(struct stage *stage, uint64_t word,
					    struct hwt_error *err)
{
	uint64_t back = hwt_field(word, 8, 8), distance = (uint64_t)((int64_t)word >> 32);
	uint64_t address = stage->at.address, offset = stage->at.offset;
	struct hwt_branch branch = { (unsigned)hwt_field(word, 16, 16),
				     { address - back, stage->at.image, offset - back },
				     { address + distance, stage->at.image, offset + distance } };

	move_on(stage, distance);
	return TELL(stage, branch, &branch);
}

static enum hwt_status tell_whole(struct stage *stage, enum tag tag, struct hwt_cursor *events,
				  struct hwt_error *err)
{
	switch (tag) {
	case ORIGIN:
		return take_origin(stage, TAKE(events, struct hwt_origin), err);
	case RUN: {
		const struct hwt_run *run = TAKE(events, struct hwt_run);
		stage->at = run->start;
		stage->mode = run->mode;
		return tell_run(stage, run, err);
	}
	case BRANCH: {
		const struct hwt_branch *branch = TAKE(events, struct hwt_branch);
		stage->at = branch->to;
		return TELL(stage, branch, branch);
	}
	case GAP: {
		const struct hwt_gap *gap = TAKE(events, struct hwt_gap);
		return TELL(stage, gap, gap);
	}
	default: {
		const struct hwt_hw_event *hw_event = TAKE(events, struct hwt_hw_event);
		return TELL(stage, hw_event, hw_event);
	}
	}
}

static enum hwt_status consume(void *state, struct hwt_cursor events, struct hwt_error *err)
{
	struct stage *stage = state;

	while (hwt_cursor_left(&events)) {
		uint64_t word = hwt_cursor_u64(&events);
		const struct hwt_location *at = &stage->at;

		if ((uint8_t)word == NEAR_RUN)
			HWT_TRY(tell_run(stage,
					 &(struct hwt_run){ { at->address, at->image, at->offset },
							    (uint64_t)((int64_t)word >> 32),
							    hwt_field(word, 8, 24),
							    stage->mode },
					 err));
		else if ((uint8_t)word == NEAR_BRANCH)
			HWT_TRY(tell_near_branch(stage, word, err));
		else
			HWT_TRY(tell_whole(stage, (enum tag)word, &events, err));
	}
	return HWT_OK;
}

static enum hwt_status tell_sideband_event(void *state,
					   const struct hwt_sideband_event *sideband_event,
					   const struct hwt_origin *origin, struct hwt_buffer *out,
					   struct hwt_error *err)
{
	struct stage *stage = state;
	const struct hwt_subject *known =
		hwt_map_get(&stage->by_thread, hwt_thread_key(origin), (uint32_t)origin->task.pid);
	struct hwt_subject subject = { *origin, known ? known->state : NULL };

	(void)out;
	return stage->listener->sideband_event(stage->listener->context, &subject, sideband_event,
					       err);
}

static enum hwt_status listen_with(struct hwt_flow *flow, struct stage *stages,
				   struct hwt_error *err)
{
	struct stage *ordered = &stages[flow->options.jobs];
	const struct hwt_listener *listener = ordered->listener;
	const struct hwt_sink_ops ops = { .branch = note_branch,
					  .gap = note_gap,
					  .run = listener->run ? note_run : NULL,
					  .by_function = listener->by_function,
					  .hw_event = note_hw_event,
					  .hw_events = listener->hw_events };
	const struct hwt_sink sink = { .ops = &ops,
				       .states = stages,
				       .state_size = sizeof(*stages),
				       .sideband_event = listener->sideband_event
								 ? tell_sideband_event
								 : NULL,
				       .consume = consume,
				       .wants_absences = listener->wants_absences };

	HWT_TRY(hwt_flow_run(flow, &sink, err));
	for (size_t i = 0; listener->finish && i < ordered->subjects.count; i++)
		HWT_TRY(listener->finish(listener->context, ordered->subjects.items[i], err));
	return HWT_OK;
}

enum hwt_status hwt_flow_listen(struct hwt_flow *flow, const struct hwt_listener *listener,
				struct hwt_error *err)
{
	size_t size = (flow->options.jobs + 1) * sizeof(struct stage);
	struct stage *stages = aligned_alloc(_Alignof(struct stage), size);

	if (!stages)
		return hwt_no_memory(err);
	memset(stages, 0, size);

	struct stage *ordered = &stages[flow->options.jobs];
	ordered->listener = listener;

	enum hwt_status status = listen_with(flow, stages, err);
	for (size_t i = 0; listener->state_fini && i < ordered->subjects.count; i++)
		listener->state_fini(listener->context, ordered->subjects.items[i]->state);
	hwt_vec_fini(&ordered->subjects);
	hwt_map_fini(&ordered->by_thread);
	hwt_arena_fini(&ordered->arena);
	free(stages);
	return status;
}

enum hwt_status hwt_flow_run(struct hwt_flow *flow, const struct hwt_sink *sink,
			     struct hwt_error *err)
{
	const struct hwt_pass_options options = { sink->ops, sink->states, sink->state_size,
						  .wants_sideband_events = sink->sideband_event,
						  .wants_absences = sink->wants_absences };
	struct hwt_pass *pass HWT_CLEANUP(hwt_pass_destroy) = NULL;
	void *state =
		sink->states ? (char *)sink->states + flow->options.jobs * sink->state_size : NULL;

	HWT_TRY(hwt_pass_create(flow, &options, &pass, err));
	for (struct hwt_pass_item item;;) {
		HWT_TRY(hwt_pass_next(pass, &item, err));
		if (item.kind == HWT_PASS_END)
			return HWT_OK;
		if (item.kind == HWT_PASS_SIDEBAND_EVENT)
			HWT_TRY(sink->sideband_event(state, item.sideband_event, &item.origin,
						     sink->out ? &sink->out->pending : NULL, err));
		else if (sink->consume)
			HWT_TRY(sink->consume(state, item.output, err));
		else
			HWT_TRY(hwt_output_write(sink->out, item.output.at,
						 hwt_cursor_left(&item.output), err));
		if (sink->out)
			HWT_TRY(hwt_output_spill(sink->out, err));
	}
}
