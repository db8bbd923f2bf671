#include "flow/stacks/summarizer.h"

struct hwt_summarizer *hwt_summarizer_create(const struct hwt_summarizer_options *options)
{
	struct hwt_summarizer *s = aligned_alloc(_Alignof(struct hwt_summarizer), sizeof(*s));

	if (!s)
		return NULL;
	memset(s, 0, sizeof(*s));
	s->options = options;
	s->write = hwt_event_writer_ops(true, 0);
	s->resolution = hwt_resolution_of(options->recording);
	if (!options->has_inline ||
	    (s->source = hwt_source_summarizer_create(options->observers, &s->summary.total,
						      s->resolution.has_times)))
		return s;
	free(s);
	return NULL;
}

void hwt_summarizer_destroy(struct hwt_summarizer *s)
{
	if (!s)
		return;
	hwt_function_cache_fini(&s->functions);
	hwt_source_summarizer_destroy(s->source);
	hwt_map_fini(&s->watchers);
	free(s);
}

static struct hwt_summarizer *summarizer_of(void *sink)
{
	return *(struct hwt_summarizer **)sink;
}

/* The flow comes there with `depth` frames open. */
HWT_INLINE const struct hwt_cached_function *find_code(struct hwt_summarizer *s, size_t depth,
						       const struct hwt_location *location)
{
	struct hwt_cached_function *recent = &s->recent[depth];

	if (hwt_unlikely(!hwt_cached_function_covers(recent, location)))
		*recent = *hwt_function_cache_find(&s->functions, location);
	return recent;
}

/* ---- Beginning and sending a summary ---- */

static bool wants_every_call(const struct hwt_summarizer *s, const struct hwt_origin *origin)
{
	return !origin->is_excluded && origin->time >= s->options->every_call_from;
}

static bool may_summarize(const struct hwt_summarizer *s, const struct hwt_origin *origin)
{
	return !s->options->needs_events || !wants_every_call(s, origin);
}

static void begin(struct hwt_summarizer *s, const struct hwt_origin *origin,
		  const struct hwt_run *run)
{
	s->phase = HWT_SUMMARIZING;
	s->summary = (struct hwt_call_summary){
		.end_time = s->resolution.has_times ? origin->time : 0,
		.next_address = run->start.address + run->size,
		.has_every_call = wants_every_call(s, origin),
		.has_source = s->source,
		.node_count = 1,
	};
	s->nodes[0] = (struct hwt_summary_node){
		.function = hwt_function_cache_find(&s->functions, &run->start)->function
	};
	s->node = 0;
	s->first_address = s->summary.next_address;
	if (s->source)
		hwt_source_summary_begin(s->source, s->nodes->function, &run->start);
}

static void count_instructions_as_time(struct hwt_summarizer *s)
{
	struct hwt_call_summary *summary = &s->summary;

	summary->total.running = summary->total.instructions;
	for (size_t i = 0; i < summary->node_count; i++)
		s->nodes[i].self.running = s->nodes[i].self.instructions;
	for (size_t i = 0; i < summary->frame_count; i++)
		s->frames[i].start.running = s->frames[i].start.instructions;
	for (size_t i = 0; i < summary->call_count; i++) {
		s->calls[i].start.running = s->calls[i].start.instructions;
		s->calls[i].end.running = s->calls[i].end.instructions;
	}
}

/* Ends the summary, if one is open. */
static void send(struct hwt_summarizer *s, const struct hwt_origin *origin, struct hwt_buffer *out)
{
	const struct hwt_call_summary *summary = &s->summary;

	if (s->phase != HWT_SUMMARIZING)
		return;
	s->phase = HWT_AWAITING_BRANCH;
	if (!summary->total.instructions && !summary->total.running && !summary->total.cycles &&
	    summary->node_count == 1 && summary->next_address == s->first_address)
		return;
	if (!s->resolution.has_times)
		count_instructions_as_time(s);
	hwt_event_write_record(&s->writer, origin, HWT_TAG_CALL_SUMMARY, summary, sizeof(*summary),
			       out);
	hwt_buffer_put(out, s->nodes, summary->node_count * sizeof(*s->nodes));
	hwt_buffer_put(out, s->calls, summary->call_count * sizeof(*s->calls));
	hwt_buffer_put(out, s->frames, summary->frame_count * sizeof(*s->frames));
	if (s->source)
		hwt_source_summary_write(s->source, summary->end_time, out);
}

/* ---- Calls and returns ---- */

/* As struct hwt_transfer, but its branch is not copied. */
struct transfer {
	const struct hwt_function *function;
	bool is_entry;
	uint64_t next;
	const struct hwt_branch *branch;
};

static size_t add_node(struct hwt_summarizer *s, size_t parent, const struct hwt_function *function)
{
	const struct hwt_call_observers *observers = s->options->observers;
	unsigned watchers =
		observers->has_watchers ? hwt_watchers_of(observers, &s->watchers, function) : 0;

	s->nodes[s->summary.node_count] = (struct hwt_summary_node){
		.function = function,
		.parent = (uint16_t)parent,
		.watchers = s->summary.has_every_call ? UINT8_MAX : (uint8_t)watchers,
		.outlives_tail_call = watchers && !s->source && !hwt_is_trampoline(function),
	};
	return s->summary.node_count++;
}

/* The hash is of the target's offset, so that it need not wait for the function to be found. */
HWT_INLINE size_t child_of(struct hwt_summarizer *s, size_t parent, struct transfer t)
{
	uint16_t *slot =
		&s->children[hwt_hash_pair(t.branch->to.offset, parent) % HWT_COUNT(s->children)];
	const struct hwt_summary_node *node = &s->nodes[*slot];

	if (hwt_unlikely(!*slot || *slot >= s->summary.node_count || node->parent != parent ||
			 node->function != t.function))
		*slot = (uint16_t)add_node(s, parent, t.function);
	return *slot;
}

HWT_INLINE void start_call(struct hwt_summarizer *s, struct hwt_summary_frame *frame, size_t parent,
			   struct transfer t)
{
	s->node = frame->node = child_of(s, parent, t);
	frame->start = s->summary.total;
}

HWT_INLINE void end_call(struct hwt_summarizer *s, const struct hwt_summary_frame *frame)
{
	struct hwt_summary_node *node = &s->nodes[s->node];

	node->calls++;
	if (hwt_unlikely(node->watchers))
		s->calls[s->summary.call_count++] =
			(struct hwt_summary_call){ (uint32_t)s->node, false, frame->start,
						   s->summary.total };
	s->node = node->parent;
}

/* Each of these gives false if the effect depends on the stack, as flow/stacks/tracker.c shows. */

HWT_INLINE bool follow_call(struct hwt_summarizer *s, struct transfer t)
{
	const struct hwt_function *running = s->nodes[s->node].function;
	bool stays_inside = t.function == running && running->symbol && !t.is_entry;

	if (hwt_unlikely(t.branch->to.address == t.next || stays_inside))
		return t.function == running;
	if (hwt_unlikely(t.function->role || running->role ||
			 s->summary.frame_count == HWT_SUMMARY_FRAMES))
		return false;

	struct hwt_summary_frame *frame = &s->frames[s->summary.frame_count++];
	frame->return_address = t.next;
	frame->caller = t.branch->from;
	start_call(s, frame, s->node, t);
	return true;
}

/* A function with a name has a role if it may switch stacks, and is then not summarized. */
HWT_INLINE bool switches_stack(struct hwt_summarizer *s, struct transfer t)
{
	return hwt_unlikely(!s->nodes[s->node].function->symbol) &&
	       hwt_function_cache_switches(&s->functions, &t.branch->from);
}

/* The return ends both a tail call and the watched call that made it. */
static bool follow_return_of_tail_call(struct hwt_summarizer *s, struct transfer t)
{
	const struct hwt_summary_frame *watched = &s->frames[s->summary.frame_count - 2];

	if (watched->return_address != t.branch->to.address ||
	    s->nodes[s->nodes[watched->node].parent].function != t.function ||
	    switches_stack(s, t) || s->summary.call_count + 2 > HWT_SUMMARY_CALLS)
		return false;
	end_call(s, watched + 1);
	end_call(s, watched);
	s->summary.frame_count -= 2;
	return true;
}

HWT_INLINE bool follow_return(struct hwt_summarizer *s, struct transfer t)
{
	if (hwt_unlikely(!s->summary.frame_count))
		return false;

	const struct hwt_summary_frame *frame = &s->frames[s->summary.frame_count - 1];
	if (hwt_unlikely(!frame->return_address))
		return follow_return_of_tail_call(s, t);
	if (hwt_unlikely(frame->return_address != t.branch->to.address ||
			 s->nodes[s->nodes[s->node].parent].function != t.function ||
			 switches_stack(s, t)))
		return false;
	end_call(s, frame);
	s->summary.frame_count--;
	return true;
}

/* Stripped code has no known entries, but longjmp reaches it neither locally nor from the PLT. */
static bool enters_stripped_code(const struct hwt_function *from, const struct hwt_function *to)
{
	return !to->symbol && (from->image == to->image ||
			       (from->symbol && strstr(from->symbol->mangled, "@plt")));
}

/* Only the simplest chain is summed up: one watched function, and then others that are not. */
static bool follow_tail_call_of_watched(struct hwt_summarizer *s, struct transfer t)
{
	struct hwt_summary_frame *frame = &s->frames[s->summary.frame_count - 1];

	if (!frame->return_address || s->summary.frame_count == HWT_SUMMARY_FRAMES)
		return false;
	s->summary.frame_count++;
	frame[1].return_address = 0;
	start_call(s, &frame[1], s->node, t);
	return true;
}

HWT_INLINE bool follow_jump(struct hwt_summarizer *s, struct transfer t)
{
	const struct hwt_function *running = s->nodes[s->node].function;

	if (t.function == running)
		return true;
	if (!s->summary.frame_count || t.function->role ||
	    !(t.is_entry || enters_stripped_code(running, t.function)) || switches_stack(s, t))
		return false;
	if (hwt_unlikely(s->nodes[s->node].outlives_tail_call))
		return follow_tail_call_of_watched(s, t);

	struct hwt_summary_frame *frame = &s->frames[s->summary.frame_count - 1];
	if (hwt_unlikely(!frame->return_address) && s->nodes[frame[-1].node].function == t.function)
		return false;
	end_call(s, frame);
	start_call(s, frame, s->node, t);
	return true;
}

HWT_INLINE bool follow(struct hwt_summarizer *s, struct transfer t)
{
	unsigned kind = t.branch->flags & ~(unsigned)(HWT_BRANCH_CONDITIONAL | HWT_BRANCH_IN_TX);
	const struct hwt_function *running = s->nodes[s->node].function;

	if (hwt_unlikely(s->summary.node_count == HWT_SUMMARY_NODES ||
			 s->summary.call_count == HWT_SUMMARY_CALLS))
		return false;
	if (!(kind == (HWT_BRANCH | HWT_BRANCH_CALL)	 ? follow_call(s, t)
	      : kind == (HWT_BRANCH | HWT_BRANCH_RETURN) ? follow_return(s, t)
							 : kind == HWT_BRANCH && follow_jump(s, t)))
		return false;
	s->summary.next_address = t.branch->to.address;
	s->summary.changed_function = t.function != running;
	return true;
}

/* ---- Events ---- */

HWT_INLINE void add_instructions(struct hwt_summarizer *s, uint64_t count, uint64_t next_address)
{
	s->nodes[s->node].self.instructions += count;
	s->summary.total.instructions += count;
	s->summary.next_address = next_address;
	s->summary.changed_function = false;
}

/* A step of the clock is charged to the function that is running when the next event comes. */
static void catch_up(struct hwt_summarizer *s, const struct hwt_origin *origin)
{
	if (!s->resolution.has_times || origin->time <= s->summary.end_time)
		return;

	uint64_t span = origin->time - s->summary.end_time;
	s->nodes[s->node].self.running += span;
	s->summary.total.running += span;
	s->summary.end_time = origin->time;
	if (!origin->is_excluded)
		hwt_resolution_add_step(&s->resolution, span);
}

HWT_INLINE bool goes_on_with(const struct hwt_summarizer *s, const struct hwt_run *run,
			     const struct hwt_function *function)
{
	return run->start.address == s->summary.next_address &&
	       function == s->nodes[s->node].function;
}

static void take_run(void *sink, const struct hwt_origin *origin, const struct hwt_run *run,
		     struct hwt_buffer *out)
{
	struct hwt_summarizer *s = summarizer_of(sink);

	if (s->phase == HWT_SUMMARIZING &&
	    goes_on_with(s, run, find_code(s, s->summary.frame_count, &run->start)->function)) {
		catch_up(s, origin);
		add_instructions(s, run->insns, run->start.address + run->size);
		return;
	}
	send(s, origin, out);
	s->write.run(&s->writer, origin, run, out);
	if (s->phase == HWT_AWAITING_RUN && may_summarize(s, origin))
		begin(s, origin, run);
}

static void write_branch(struct hwt_summarizer *s, const struct hwt_origin *origin,
			 const struct hwt_branch *branch, struct hwt_buffer *out)
{
	send(s, origin, out);
	s->write.branch(&s->writer, origin, branch, out);
	s->phase = branch->flags & HWT_BRANCH_END ? HWT_AWAITING_BRANCH : HWT_AWAITING_RUN;
}

/* The path cache leaves these out, and where summaries begin must not depend on what it holds. */
static bool is_within_function(struct hwt_summarizer *s, const struct hwt_branch *branch)
{
	if (branch->flags & ~(unsigned)(HWT_BRANCH | HWT_BRANCH_CONDITIONAL))
		return false;

	const struct hwt_function *from =
		hwt_function_cache_find(&s->functions, &branch->from)->function;
	return hwt_function_cache_find(&s->functions, &branch->to)->function == from;
}

HWT_INLINE const struct hwt_cached_function *find_target(struct hwt_summarizer *s,
							 const struct hwt_branch *branch)
{
	size_t depth = s->summary.frame_count;

	if (!(branch->flags & HWT_BRANCH_CALL))
		return find_code(s, depth - (depth && (branch->flags & HWT_BRANCH_RETURN)),
				 &branch->to);
	s->recent[depth + 1] = *hwt_function_cache_find(&s->functions, &branch->to);
	return &s->recent[depth + 1];
}

static void take_branch(void *sink, const struct hwt_origin *origin,
			const struct hwt_branch *branch, struct hwt_buffer *out)
{
	struct hwt_summarizer *s = summarizer_of(sink);

	if (s->phase == HWT_SUMMARIZING) {
		const struct hwt_cached_function *target = find_target(s, branch);
		bool is_entry = target->is_entry && target->offset == branch->to.offset;

		catch_up(s, origin);
		if (follow(s, (struct transfer){ target->function, is_entry,
						 s->summary.next_address, branch }))
			return;
	} else if (is_within_function(s, branch)) {
		s->write.branch(&s->writer, origin, branch, out);
		return;
	}
	write_branch(s, origin, branch, out);
}

/* This does what take_run() and take_branch() would, but most of their checks are known to hold. */
static void take_transfers(void *sink, const struct hwt_origin *origin,
			   const struct hwt_transfer_batch *batch, struct hwt_buffer *out)
{
	struct hwt_summarizer *s = summarizer_of(sink);
	const struct hwt_location *start = &batch->start;
	uint32_t done = batch->start_insns;

	for (size_t i = 0; i < batch->count; i++) {
		const struct hwt_transfer *t = batch->items[i].transfer;
		uint32_t insns = batch->items[i].path_insns + t->insns - done;

		if (hwt_likely(i && s->phase == HWT_SUMMARIZING))
			add_instructions(s, insns, t->next);
		else
			take_run(sink, origin,
				 &(struct hwt_run){ *start, t->next - start->address, insns,
						    batch->mode },
				 out);
		if (hwt_unlikely(s->phase != HWT_SUMMARIZING ||
				 !follow(s, (struct transfer){ t->function, t->is_entry, t->next,
							       &t->branch })))
			write_branch(s, origin, &t->branch, out);
		start = &t->branch.to;
		done += insns;
	}
}

static void take_gap(void *sink, const struct hwt_origin *origin, const struct hwt_gap *gap,
		     struct hwt_buffer *out)
{
	struct hwt_summarizer *s = summarizer_of(sink);

	send(s, origin, out);
	s->write.gap(&s->writer, origin, gap, out);
	s->phase = HWT_AWAITING_BRANCH;
}

/* ---- Runs and branches, with the frames of the source ---- */

static void take_source_run(void *sink, const struct hwt_origin *origin, const struct hwt_run *run,
			    struct hwt_buffer *out)
{
	struct hwt_summarizer *s = summarizer_of(sink);

	for (struct hwt_run rest = *run, part; rest.insns;) {
		const struct hwt_cached_scope *found =
			hwt_scope_cache_split(&s->source->stacks.scopes, &rest, &part);

		if (s->phase != HWT_SUMMARIZING || !goes_on_with(s, &part, found->function)) {
			take_run(sink, origin, &part, out);
			continue;
		}
		catch_up(s, origin);
		if (hwt_source_summary_move(s->source, found->scope, &part.start)) {
			add_instructions(s, part.insns, part.start.address + part.size);
			continue;
		}
		send(s, origin, out);
		s->phase = HWT_AWAITING_RUN; /* the frame in memory is still known */
		take_run(sink, origin, &part, out);
	}
}

static void take_source_branch(void *sink, const struct hwt_origin *origin,
			       const struct hwt_branch *branch, struct hwt_buffer *out)
{
	struct hwt_summarizer *s = summarizer_of(sink);

	if (s->phase != HWT_SUMMARIZING || hwt_source_summary_is_full(s->source)) {
		write_branch(s, origin, branch, out);
		return;
	}

	/*
	 * Most branches are jumps within a function, and the next run will need this lookup anyway.
	 */
	if (!(branch->flags & ~(unsigned)(HWT_BRANCH | HWT_BRANCH_CONDITIONAL)) &&
	    hwt_scope_cache_find(&s->source->stacks.scopes, &branch->to)->function ==
		    s->nodes[s->node].function) {
		catch_up(s, origin);
		add_instructions(s, 0, branch->to.address);
		return;
	}

	int frames = (int)s->summary.frame_count;
	take_branch(sink, origin, branch, out);

	int growth = (int)s->summary.frame_count - frames;
	if (s->phase == HWT_SUMMARIZING && (growth || s->summary.changed_function))
		hwt_source_summary_branch(s->source, growth, s->nodes[s->node].function);
}

static void take_hw_event(void *sink, const struct hwt_origin *origin,
			  const struct hwt_hw_event *event, struct hwt_buffer *out)
{
	struct hwt_summarizer *s = summarizer_of(sink);

	/*
	 * A cycle count precedes its branch, so a call's is the caller's, and a return's the
	 * callee's.
	 */
	if (event->kind == HWT_HW_EVENT_CYCLES && s->phase == HWT_SUMMARIZING) {
		s->summary.total.cycles += event->value;
		return;
	}
	send(s, origin, out);
	s->write.hw_event(&s->writer, origin, event, out);
}

/* ---- Time ---- */

/*
 * The follower gets a summary at the time of its end. So it may grow past a step of the clock
 * only while nothing else can happen to the thread, on another CPU or in the side-band.
 */
static uint64_t on_cpu_until(const struct hwt_summarizer *s, const struct hwt_origin *origin)
{
	const struct hwt_recording *recording = s->options->recording;
	bool stays_on_stream = s->options->has_one_stream || origin->task.tid == HWT_NONE ||
			       (origin->stream->tid != HWT_NONE && origin->stream->cpu == HWT_NONE);

	if (recording->has_aux_action)
		return 0;
	if (s->resolution.knows_switches)
		return hwt_off_cpu_next(&recording->history.off_cpu, origin->task.tid,
					s->summary.end_time);
	return stays_on_stream ? UINT64_MAX : 0;
}

static bool can_go_on(struct hwt_summarizer *s, const struct hwt_origin *origin,
		      const struct hwt_origin *next)
{
	bool has_own_stamp = next->stamp != next->time && next->stamp != origin->stamp;

	if (next->is_excluded != origin->is_excluded || has_own_stamp || !s->summary.end_time)
		return false;

	/* Single calls must come in order of time with those of the other streams. */
	if (wants_every_call(s, next) != s->summary.has_every_call ||
	    (s->summary.has_every_call &&
	     (!s->options->has_one_stream || next->time < origin->time)))
		return false;
	if (next->time > s->on_cpu_until)
		s->on_cpu_until = on_cpu_until(s, origin);
	return next->time <= s->on_cpu_until;
}

static void end_origin(void *sink, const struct hwt_origin *origin, const struct hwt_origin *next,
		       struct hwt_buffer *out)
{
	struct hwt_summarizer *s = summarizer_of(sink);

	if (next && s->phase == HWT_SUMMARIZING && can_go_on(s, origin, next))
		return;
	send(s, origin, out);
	s->phase = HWT_AWAITING_BRANCH;
	s->on_cpu_until = 0;
}

void hwt_summarizer_attach(struct hwt_sink_ops *ops, bool has_inline)
{
	ops->run = has_inline ? take_source_run : take_run;
	ops->branch = has_inline ? take_source_branch : take_branch;
	ops->transfers = has_inline ? NULL : take_transfers;
	ops->gap = take_gap;
	ops->hw_event = take_hw_event;
	ops->origin_ends = end_origin;
	ops->by_function = !has_inline;
	ops->wants_context = true;
}
