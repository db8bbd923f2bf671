/* The public library, as a thin layer over a session. */
#pragma GCC visibility push(default)
#include "lib/hwtrace.h"
#pragma GCC visibility pop

#include "format/gaps.h"
#include "session/session.h"

_Static_assert((int)HWTRACE_CALL == HWT_BRANCH_CALL && (int)HWTRACE_IN_TX == HWT_BRANCH_IN_TX,
	       "flags are passed on as they are");

struct hwtrace {
	struct hwt_session_options options;
	struct hwt_session *session; /* NULL if the options were refused */
	struct hwt_arena strings;
	struct hwt_error error;
	bool is_open, is_walking;
};

/* A caller's structure may be older and shorter than ours, or newer if it asks for nothing new. */
static enum hwt_status copy_sized_struct(void *ours, size_t size, const void *theirs,
					 const char *name, struct hwt_error *err)
{
	size_t their_size;

	memset(ours, 0, size);
	if (!theirs)
		return HWT_OK;
	memcpy(&their_size, theirs, sizeof(their_size));
	if (their_size < sizeof(their_size))
		return hwt_fail(err, HWT_ERR_USAGE, "the size in struct %s is not set", name);
	for (size_t i = size; i < their_size; i++) {
		if (((const uint8_t *)theirs)[i])
			return hwt_fail(err, HWT_ERR_UNSUPPORTED,
					"struct %s uses a member that libhwtrace " HWT_VERSION
					" lacks",
					name);
	}
	memcpy(ours, theirs, hwt_min(their_size, size));
	return HWT_OK;
}

static bool copy_string(hwtrace *trace, const char *string, const char **copy)
{
	*copy = string ? hwt_arena_string(&trace->strings, string) : NULL;
	return *copy || !string;
}

static enum hwt_status check_folder(const char *member, const char *path, struct hwt_error *err)
{
	if (!path || hwt_is_folder(path))
		return HWT_OK;
	return hwt_fail(err, HWT_ERR_USAGE, "%s needs a folder, and %s is not one", member, path);
}

static enum hwt_status open_trace(hwtrace *trace, const char *path,
				  const struct hwtrace_options *given, struct hwt_error *err)
{
	struct hwt_search_options *search = &trace->options.input.search;
	struct hwt_input_name name = { .is_list = false };
	struct hwtrace_options options;

	HWT_TRY(copy_sized_struct(&options, sizeof(options), given, "hwtrace_options", err));
	if (!path)
		return hwt_fail(err, HWT_ERR_USAGE, "no recording is named");
	HWT_TRY(check_folder("symfs", options.symfs, err));
	HWT_TRY(check_folder("buildid_dir", options.buildid_dir, err));
	if (!copy_string(trace, path, &name.path) ||
	    !copy_string(trace, options.symfs, &search->symfs) ||
	    !copy_string(trace, options.buildid_dir, &search->buildid_dir) ||
	    !copy_string(trace, options.vmlinux, &search->vmlinux) ||
	    !copy_string(trace, options.kallsyms, &search->kallsyms) ||
	    !copy_string(trace, options.guestvmlinux, &search->guest_vmlinux) ||
	    !copy_string(trace, options.guestkallsyms, &search->guest_kallsyms))
		return hwt_no_memory(err);
	HWT_TRY(hwt_vec_add(&trace->options.names, name, err));
	trace->options.jobs = options.jobs;
	trace->options.per_thread = options.per_thread;
	trace->session = hwt_session_create(&trace->options, NULL);
	return trace->session ? hwt_session_prepare_walk(trace->session, err) : hwt_no_memory(err);
}

int hwtrace_open(hwtrace **trace, const char *path, const struct hwtrace_options *options)
{
	if (!(*trace = calloc(1, sizeof(**trace))))
		return -1;
	(*trace)->is_open = open_trace(*trace, path, options, &(*trace)->error) == HWT_OK;
	return (*trace)->is_open ? 0 : -1;
}

void hwtrace_close(hwtrace *trace)
{
	if (!trace)
		return;
	hwt_session_destroy(&trace->session);
	hwt_session_options_fini(&trace->options);
	hwt_arena_fini(&trace->strings);
	free(trace);
}

const char *hwtrace_error(const hwtrace *trace)
{
	return trace ? trace->error.message : "out of memory";
}

const char *hwtrace_warning(const hwtrace *trace, size_t index)
{
	if (!trace || !trace->session)
		return NULL;

	/* A visitor that has no function for pauses would otherwise never hear of them. */
	const struct hwt_recording *recording = hwt_session_recording(trace->session);
	if ((recording->pauses || recording->has_aux_action) && !index--)
		return "the trace was paused, and what ran then is not in it";
	hwt_vec_each(note, &recording->notes.list) {
		if (note->level == HWT_NOTE_WARNING && !index--)
			return note->text;
	}
	return NULL;
}

int hwtrace_is_emulated(const hwtrace *trace)
{
	return trace && trace->session && hwt_session_recording(trace->session)->emulator;
}

static struct hwtrace_context context_of(const struct hwt_origin *origin)
{
	return (struct hwtrace_context){ sizeof(struct hwtrace_context),
					 origin->time,
					 origin->stream->cpu,
					 origin->task.pid,
					 origin->task.tid,
					 origin->task.comm };
}

static struct hwtrace_place location_of(const struct hwt_location *location)
{
	struct hwt_symbol *symbol = hwt_symbol_at(location);

	return (struct hwtrace_place){ sizeof(struct hwtrace_place), location->address,
				       location->image ? location->image->path : NULL,
				       symbol ? hwt_symbol_name(symbol) : NULL,
				       symbol ? location->offset - symbol->start : 0 };
}

/* One call of hwtrace_walk(). */
struct walk {
	struct hwtrace_visitor visitor;
	struct hwt_buffer text;
};

static int visit_branch(const struct walk *walk, const struct hwt_flow_event *event)
{
	struct hwtrace_context context = context_of(event->origin);
	struct hwtrace_place from = location_of(&event->branch.from);
	struct hwtrace_place to = location_of(&event->branch.to);
	struct hwtrace_branch branch = { sizeof(branch), &context, &from, &to,
					 event->branch.flags };

	return walk->visitor.branch(walk->visitor.data, &branch);
}

static int visit_gap(struct walk *walk, const struct hwt_flow_event *event)
{
	struct hwtrace_context context = context_of(event->origin);
	struct hwtrace_place where = location_of(&event->gap.where);

	walk->text.size = 0;
	hwt_describe_gap(&walk->text, &event->gap, event->origin->stream);

	struct hwtrace_gap gap = { sizeof(gap),
				   &context,
				   &where,
				   hwt_gap_cause_key(event->gap.cause),
				   hwt_buffer_string(&walk->text),
				   event->gap.encoding,
				   event->gap.encoding_size };
	return walk->text.failed ? 0 : walk->visitor.gap(walk->visitor.data, &gap);
}

static int visit_pause(const struct walk *walk, const struct hwt_flow_event *event)
{
	struct hwtrace_context context = context_of(event->origin);
	struct hwt_pause_reason reason = hwt_pause_reason(event->sideband);
	struct hwtrace_pause pause = { sizeof(pause), &context, reason.key, reason.message };

	return walk->visitor.pause(walk->visitor.data, &pause);
}

/* Returns the visitor's result, or 0 if it has no function for the event. */
static int visit(struct walk *walk, const struct hwt_flow_event *event)
{
	if (event->kind == HWT_FLOW_BRANCH && walk->visitor.branch)
		return visit_branch(walk, event);
	if (event->kind == HWT_FLOW_GAP && walk->visitor.gap)
		return visit_gap(walk, event);
	if (event->kind == HWT_FLOW_SIDEBAND && hwt_sideband_event_is_break(event->sideband) &&
	    walk->visitor.pause)
		return visit_pause(walk, event);
	return 0;
}

static enum hwt_status visit_all(struct hwt_session *session, struct walk *walk, bool *was_ended,
				 struct hwt_error *err)
{
	HWT_TRY(hwt_session_start_walk(session, &(struct hwt_flow_cursor_options){ 0 }, err));
	for (struct hwt_flow_event event; !*was_ended;) {
		HWT_TRY(hwt_session_next(session, &event, err));
		if (event.kind == HWT_FLOW_END)
			return hwt_session_judge_walk(session, err);
		*was_ended = visit(walk, &event);
		HWT_TRY(hwt_buffer_check(&walk->text, err));
	}
	return hwt_fail(err, HWT_ERR_USAGE, "the visitor ended the walk");
}

int hwtrace_walk(hwtrace *trace, const struct hwtrace_visitor *visitor)
{
	struct walk walk = { .text.size = 0 };
	bool was_ended = false;

	if (!trace || !trace->is_open ||
	    copy_sized_struct(&walk.visitor, sizeof(walk.visitor), visitor, "hwtrace_visitor",
			      &trace->error) != HWT_OK)
		return -1;
	if (trace->is_walking) {
		hwt_error_set(&trace->error, "a visitor cannot start another walk of its handle");
		return -1;
	}
	trace->is_walking = true;

	enum hwt_status status = visit_all(trace->session, &walk, &was_ended, &trace->error);
	trace->is_walking = false;
	hwt_session_stop_walk(trace->session);
	hwt_buffer_fini(&walk.text);
	return was_ended ? 1 : status == HWT_OK ? 0 : -1;
}
