#include "flow/listen.h"

/* An event is one of these, as eight bytes so that all stays aligned, and then its structure. */
enum tag {
	ORIGIN,
	RUN,
	BRANCH,
	GAP,
	SIGNAL,
};

/* The offsets of a function, or of some code between functions. */
struct extent {
	const struct hwt_image *image;
	uint64_t start, size;
};

#define EXTENT_SLOTS 1024

/* A worker's state, and from `listener` on, the ordered stage's. */
struct stage {
	_Alignas(64) uint64_t serial; /* of the origin last noted down */
	size_t end_of_run; /* in the output, if the last event is a run that may be added to */
	struct extent here, extents[EXTENT_SLOTS];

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

/* The origin changes wherever output is cut into pieces, so each piece starts with one. */
HWT_INLINE void note(struct stage *stage, const struct hwt_origin *origin, enum tag tag,
		     const void *event, size_t size, struct hwt_buffer *out)
{
	if (origin->serial != stage->serial)
		put(out, ORIGIN, origin, sizeof(*origin));
	stage->serial = origin->serial;
	stage->end_of_run = 0;
	put(out, tag, event, size);
}

static void note_run(void *stage, const struct hwt_origin *origin, const struct hwt_run *run,
		     struct hwt_buffer *out)
{
	note(stage, origin, RUN, run, sizeof(*run), out);
}

static void note_branch(void *stage, const struct hwt_origin *origin,
			const struct hwt_branch *branch, struct hwt_buffer *out)
{
	note(stage, origin, BRANCH, branch, sizeof(*branch), out);
}

static bool is_within(const struct extent *extent, const struct hwt_place *place)
{
	return place->image == extent->image && place->offset - extent->start < extent->size;
}

static void move_to_function(struct stage *stage, const struct hwt_place *place)
{
	struct extent *known = &stage->extents[place->offset / 16 % EXTENT_SLOTS];
	uint64_t until;

	if (!is_within(known, place)) {
		const struct hwt_symbol *symbol =
			hwt_image_symbol(place->image, place->offset, &until);
		uint64_t start = symbol ? symbol->start : place->offset;

		*known = (struct extent){ place->image, start, until - start };
	}
	stage->here = *known;
	stage->end_of_run = 0;
}

/* The run that was noted last, if nothing has happened since. */
static struct hwt_run *open_run(const struct stage *stage, const struct hwt_origin *origin,
				const struct hwt_buffer *out)
{
	if (!stage->end_of_run || origin->serial != stage->serial || out->failed)
		return NULL;
	return (struct hwt_run *)(void *)(out->bytes + stage->end_of_run) - 1;
}

static void note_run_by_function(void *state, const struct hwt_origin *origin,
				 const struct hwt_run *whole, struct hwt_buffer *out)
{
	struct stage *stage = state;

	for (struct hwt_run rest = *whole, part; rest.insns;) {
		if (!is_within(&stage->here, &rest.start))
			move_to_function(stage, &rest.start);

		uint64_t until = stage->here.start + stage->here.size;
		struct hwt_run *open = open_run(stage, origin, out);

		part = rest;
		if (hwt_likely(until - rest.start.offset >= rest.size)) {
			rest.insns = 0;
		} else {
			part.insns = hwt_run_advance_to(&rest, until);
			part.size -= rest.size;
		}
		if (open && open->start.address + open->size == part.start.address) {
			open->size += part.size;
			open->insns += part.insns;
		} else {
			note(stage, origin, RUN, &part, sizeof(part), out);
			stage->end_of_run = out->size;
		}
	}
}

static void note_branch_by_function(void *state, const struct hwt_origin *origin,
				    const struct hwt_branch *branch, struct hwt_buffer *out)
{
	const unsigned of_any_jump = HWT_BRANCH | HWT_BRANCH_CONDITIONAL | HWT_BRANCH_IN_TX;
	struct stage *stage = state;
	struct hwt_run *open = open_run(stage, origin, out);

	if (open && !(branch->flags & ~of_any_jump) && is_within(&stage->here, &branch->to))
		open->size = branch->to.address - open->start.address;
	else
		note(stage, origin, BRANCH, branch, sizeof(*branch), out);
}

static void note_gap(void *stage, const struct hwt_origin *origin, const struct hwt_gap *gap,
		     struct hwt_buffer *out)
{
	note(stage, origin, GAP, gap, sizeof(*gap), out);
}

static void note_signal(void *stage, const struct hwt_origin *origin,
			const struct hwt_signal *signal, struct hwt_buffer *out)
{
	note(stage, origin, SIGNAL, signal, sizeof(*signal), out);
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
	stage->current->origin = *origin;
	stage->current->origin.serial = serial + 1; /* each worker had its own count */
	return HWT_OK;
}

/* The next event, in place: the buffer is our own, and aligned. */
#define TAKE(events, type) (const type *)(const void *)hwt_cursor_split(events, sizeof(type)).at

#define TELL(function, type)                                                                 \
	do {                                                                                 \
		const type *event = TAKE(&events, type);                                     \
		if (listener->function)                                                      \
			HWT_TRY(listener->function(listener->context, stage->current, event, \
						   err));                                    \
	} while (0)

static enum hwt_status consume(void *state, struct hwt_cursor events, struct hwt_error *err)
{
	struct stage *stage = state;
	const struct hwt_listener *listener = stage->listener;

	while (hwt_cursor_left(&events)) {
		switch (hwt_cursor_u64(&events)) {
		case ORIGIN:
			HWT_TRY(take_origin(stage, TAKE(&events, struct hwt_origin), err));
			break;
		case RUN:
			TELL(run, struct hwt_run);
			break;
		case BRANCH:
			TELL(branch, struct hwt_branch);
			break;
		case GAP:
			TELL(gap, struct hwt_gap);
			break;
		default:
			TELL(signal, struct hwt_signal);
		}
	}
	return HWT_OK;
}

static enum hwt_status tell_moment(void *state, const struct hwt_moment *moment,
				   const struct hwt_origin *origin, struct hwt_buffer *out,
				   struct hwt_error *err)
{
	struct stage *stage = state;
	const struct hwt_subject *known =
		hwt_map_get(&stage->by_thread, hwt_thread_key(origin), (uint32_t)origin->task.pid);
	struct hwt_subject subject = { *origin, known ? known->state : NULL };

	(void)out;
	return stage->listener->moment(stage->listener->context, &subject, moment, err);
}

static enum hwt_status listen_with(struct hwt_flow *flow, struct stage *stages,
				   struct hwt_error *err)
{
	struct stage *ordered = &stages[flow->options.jobs];
	const struct hwt_listener *listener = ordered->listener;
	const struct hwt_sink_ops ops = { .branch = listener->by_function ? note_branch_by_function
									  : note_branch,
					  .gap = note_gap,
					  .run = listener->by_function ? note_run_by_function
						 : listener->run       ? note_run
								       : NULL,
					  .signal = note_signal,
					  .signals = listener->signals };
	const struct hwt_sink sink = { .ops = &ops,
				       .states = stages,
				       .state_size = sizeof(*stages),
				       .moment = listener->moment ? tell_moment : NULL,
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
