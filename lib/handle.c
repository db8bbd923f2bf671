#include "lib/handle.h"

#include "lib/options.h"

/* ---- Warnings and notices ---- */

static void add_message(hwtrace *trace, bool is_warning, const char *copy)
{
	struct lib_messages *messages = is_warning ? &trace->warnings : &trace->notices;

	(void)hwt_vec_push(messages, copy ? copy : "memory ran out for a message");
}

static void take_notes(void *context, struct hwt_notes *notes)
{
	hwtrace *trace = context;

	while (notes->shown < notes->list.count) {
		const struct hwt_note *note = &notes->list.items[notes->shown++];

		if (note->level != HWT_NOTE_DETAIL)
			add_message(trace, note->level == HWT_NOTE_WARNING,
				    hwt_arena_string(&trace->arena, note->text));
	}
	if (notes->omitted)
		add_message(trace, notes->has_warning,
			    hwt_arena_printf(&trace->arena, "%zu more messages are left out",
					     notes->omitted));
	notes->omitted = 0;
}

/* The handle is const only to its caller. */
static const char *message_at(const hwtrace *trace, const struct lib_messages *messages,
			      size_t index)
{
	if (trace->session && index >= messages->count)
		hwt_session_send_notes(trace->session, trace->has_given_frames);
	return index < messages->count ? messages->items[index] : NULL;
}

const char *hwtrace_warning(const hwtrace *trace, size_t index)
{
	return trace ? message_at(trace, &trace->warnings, index) : NULL;
}

const char *hwtrace_notice(const hwtrace *trace, size_t index)
{
	return trace ? message_at(trace, &trace->notices, index) : NULL;
}

/* ---- Opening and closing ---- */

static enum hwt_status take_paths(hwtrace *trace, const char *const *paths, bool has_lists,
				  struct hwt_error *err)
{
	if (!paths || !*paths)
		return hwt_fail(err, HWT_ERR_USAGE, "no recording is named");
	for (; *paths; paths++) {
		struct hwt_input_name name = { .is_list = has_lists && **paths == '@' };

		name.path = hwt_arena_string(&trace->arena, *paths + name.is_list);
		HWT_TRY(name.path ? hwt_vec_add(&trace->options.names, name, err)
				  : hwt_no_memory(err));
	}
	return HWT_OK;
}

static enum hwt_status open_session(hwtrace *trace, const char *const *paths, bool accepts_counts,
				    const struct hwtrace_options *options, struct hwt_error *err)
{
	HWT_TRY(lib_take_options(&trace->options, options, &trace->arena, err));
	HWT_TRY(take_paths(trace, paths, accepts_counts, err));
	trace->session = hwt_session_create(&trace->options,
					    &(struct hwt_observer){ trace, .notes = take_notes });
	if (!trace->session)
		return hwt_no_memory(err);
	HWT_TRY(hwt_session_prepare(trace->session, accepts_counts, err));

	/* A caller that does not ask for pauses would otherwise never hear of them. */
	const struct hwt_recording *recording = hwt_session_recording(trace->session);
	if (recording->pauses || recording->has_aux_action)
		add_message(trace, true, "the trace was paused, and what ran then is not in it");
	trace->is_open = true;
	return HWT_OK;
}

static int open_handle(hwtrace **trace, const char *const *paths, bool accepts_counts,
		       const struct hwtrace_options *options)
{
	if (!(*trace = calloc(1, sizeof(**trace))))
		return -1;
	return lib_result(open_session(*trace, paths, accepts_counts, options, &(*trace)->error));
}

int hwtrace_open(hwtrace **trace, const char *path, const struct hwtrace_options *options)
{
	return open_handle(trace, (const char *const[]){ path, NULL }, false, options);
}

int hwtrace_open_inputs(hwtrace **trace, const char *const *paths,
			const struct hwtrace_options *options)
{
	return open_handle(trace, paths, true, options);
}

void hwtrace_close(hwtrace *trace)
{
	if (!trace)
		return;
	while (trace->cursors.count)
		hwtrace_cursor_close(trace->cursors.items[0]);
	hwt_session_destroy(&trace->session);
	hwt_session_options_fini(&trace->options);
	hwt_vec_fini(&trace->cursors);
	hwt_vec_fini(&trace->warnings);
	hwt_vec_fini(&trace->notices);
	hwt_map_fini(&trace->functions);
	hwt_arena_fini(&trace->arena);
	free(trace);
}

/* ---- Its state ---- */

bool lib_is_ready(hwtrace *trace)
{
	if (!trace || !trace->is_open)
		return false;
	if (trace->is_walking)
		hwt_error_set(&trace->error, "a visitor cannot start another walk of its handle, "
					     "or anything else that decodes");
	return !trace->is_walking;
}

const char *hwtrace_error(const hwtrace *trace)
{
	return trace ? trace->error.message : "out of memory";
}

int hwtrace_is_emulated(const hwtrace *trace)
{
	return trace && trace->session && hwt_session_recording(trace->session)->emulator;
}

const char *hwtrace_time_unit(const hwtrace *trace)
{
	static const char *const names[] = {
		[HWT_TIME_NANOSECONDS] = "ns", [HWT_TIME_TICKS] = "ticks"
	};

	if (!trace || !trace->is_open)
		return NULL;
	return names[hwt_time_unit(&hwt_session_recording(trace->session)->metadata.timebase)];
}
