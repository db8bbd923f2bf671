#pragma GCC visibility push(default)
#include "lib/hwtrace.h"
#pragma GCC visibility pop

#include "base/workers.h"
#include "flow/listen.h"
#include "format/words.h"

_Static_assert((int)HWTRACE_CALL == HWT_BRANCH_CALL && (int)HWTRACE_IN_TX == HWT_BRANCH_IN_TX,
	       "flags are passed on as they are");

struct hwtrace {
	struct hwt_recording recording;
	struct hwt_flow flow;
	struct hwt_arena strings;
	struct hwt_error error;
	bool is_open;
};

/* A caller's structure may be older and shorter than ours, or newer if it asks for nothing new. */
static enum hwt_status take_stamped(void *ours, size_t size, const void *theirs, const char *name,
				    struct hwt_error *err)
{
	size_t stamp;

	memset(ours, 0, size);
	if (!theirs)
		return HWT_OK;
	memcpy(&stamp, theirs, sizeof(stamp));
	if (stamp < sizeof(stamp))
		return hwt_fail(err, HWT_ERR_USAGE, "the size in struct %s is not set", name);
	for (size_t i = size; i < stamp; i++) {
		if (((const uint8_t *)theirs)[i])
			return hwt_fail(err, HWT_ERR_UNSUPPORTED,
					"struct %s uses a member that libhwtrace " HWT_VERSION
					" lacks",
					name);
	}
	memcpy(ours, theirs, hwt_min(stamp, size));
	return HWT_OK;
}

static bool keep(hwtrace *trace, const char *string, const char **kept)
{
	*kept = string ? hwt_arena_string(&trace->strings, string) : NULL;
	return *kept || !string;
}

static enum hwt_status open_trace(hwtrace *trace, const char *path,
				  const struct hwtrace_options *given, struct hwt_error *err)
{
	struct hwt_input input = { .path = NULL };
	struct hwt_search_options *search = &input.search;
	struct hwtrace_options options;

	HWT_TRY(take_stamped(&options, sizeof(options), given, "hwtrace_options", err));
	if (!path)
		return hwt_fail(err, HWT_ERR_USAGE, "no recording is named");
	if (!keep(trace, path, &input.path) || !keep(trace, options.symfs, &search->symfs) ||
	    !keep(trace, options.buildid_dir, &search->buildid_dir) ||
	    !keep(trace, options.vmlinux, &search->vmlinux) ||
	    !keep(trace, options.kallsyms, &search->kallsyms))
		return hwt_no_memory(err);
	if (!search->buildid_dir && getenv("HOME"))
		search->buildid_dir =
			hwt_arena_printf(&trace->strings, "%s/.debug", getenv("HOME"));

	struct hwt_flow_options how = {
		.engine = HWT_ENGINE_AUTO,
		.jobs = (unsigned)hwt_min(options.jobs ? options.jobs : hwt_core_count(),
					  HWT_MOST_JOBS),
		.segment_size = HWT_SEGMENT_SIZE_FOR_CALLS,
		.per_thread = options.per_thread,
	};
	HWT_TRY(hwt_recording_open(&trace->recording, &input, err));
	return hwt_flow_init(&trace->flow, &trace->recording, &how, err);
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
	hwt_flow_fini(&trace->flow);
	hwt_recording_close(&trace->recording);
	hwt_arena_fini(&trace->strings);
	free(trace);
}

const char *hwtrace_error(const hwtrace *trace)
{
	return trace ? trace->error.message : "out of memory";
}

const char *hwtrace_warning(const hwtrace *trace, size_t index)
{
	hwt_vec_each(note, &trace->recording.notes.list) {
		if (note->level == HWT_NOTE_WARNING && !index--)
			return note->text;
	}
	return NULL;
}

int hwtrace_is_emulated(const hwtrace *trace)
{
	return trace->recording.emulator != NULL;
}

struct walk {
	struct hwtrace_visitor visitor;
	struct hwt_buffer text;
	bool was_ended;
};

static void walk_fini(struct walk *walk)
{
	hwt_buffer_fini(&walk->text);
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
	struct hwt_symbol *symbol = hwt_function_at(location)->symbol;

	return (struct hwtrace_place){ sizeof(struct hwtrace_place), location->address,
				       location->image ? location->image->path : NULL,
				       symbol ? hwt_symbol_name(symbol) : NULL,
				       symbol ? location->offset - symbol->start : 0 };
}

static enum hwt_status heed(struct walk *walk, int answer, struct hwt_error *err)
{
	walk->was_ended = answer;
	return answer ? hwt_fail(err, HWT_ERR_USAGE, "the visitor ended the walk") : HWT_OK;
}

static enum hwt_status on_branch(void *context, const struct hwt_subject *subject,
				 const struct hwt_branch *branch, struct hwt_error *err)
{
	struct walk *walk = context;
	struct hwtrace_context whose = context_of(&subject->origin);
	struct hwtrace_place from = location_of(&branch->from), to = location_of(&branch->to);
	struct hwtrace_branch told = { sizeof(told), &whose, &from, &to, branch->flags };

	return heed(walk, walk->visitor.branch(walk->visitor.data, &told), err);
}

static enum hwt_status on_gap(void *context, const struct hwt_subject *subject,
			      const struct hwt_gap *gap, struct hwt_error *err)
{
	struct walk *walk = context;
	struct hwtrace_context whose = context_of(&subject->origin);
	struct hwtrace_place where = location_of(&gap->where);

	walk->text.size = 0;
	hwt_describe_gap(&walk->text, gap, subject->origin.stream);

	struct hwtrace_gap told = { sizeof(told), &whose, &where, hwt_gap_cause_key(gap->cause),
				    hwt_buffer_string(&walk->text) };
	HWT_TRY(hwt_buffer_check(&walk->text, err));
	return heed(walk, walk->visitor.gap(walk->visitor.data, &told), err);
}

static enum hwt_status walk_all(hwtrace *trace, struct walk *walk,
				const struct hwtrace_visitor *visitor, struct hwt_error *err)
{
	HWT_TRY(take_stamped(&walk->visitor, sizeof(walk->visitor), visitor, "hwtrace_visitor",
			     err));

	struct hwt_listener listener = { .context = walk,
					 .branch = walk->visitor.branch ? on_branch : NULL,
					 .gap = walk->visitor.gap ? on_gap : NULL };
	HWT_TRY(hwt_flow_listen(&trace->flow, &listener, err));
	if (trace->flow.summary.totals.instructions)
		return HWT_OK;
	return hwt_fail(err, HWT_ERR_CORRUPT, "nothing could be decoded: %s",
			trace->flow.summary.gaps ? "the gaps say why"
						 : "the trace shows no instruction running");
}

int hwtrace_walk(hwtrace *trace, const struct hwtrace_visitor *visitor)
{
	struct walk walk HWT_CLEANUP(walk_fini) = { .was_ended = false };

	if (!trace || !trace->is_open)
		return -1;
	if (walk_all(trace, &walk, visitor, &trace->error) == HWT_OK)
		return 0;
	return walk.was_ended ? 1 : -1;
}
