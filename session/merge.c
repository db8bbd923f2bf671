/* Reads any number of recordings and counts files into one set of counts. */
#include "base/causes.h"
#include "format/counts_file.h"
#include "input/open.h"
#include "session/state.h"

/* These go straight to the observer, as there may be more of them than a list of notes holds. */
static void send_note(const struct hwt_session *session, enum hwt_note_level level,
		      const struct hwt_error *message)
{
	struct hwt_notes notes HWT_CLEANUP(hwt_notes_fini) = { 0 };

	hwt_note_text(&notes, level, message->message, &message->cause);
	if (session->observer.notes)
		session->observer.notes(session->observer.context, &notes);
}

/* Says what the counts files leave out. For a recording, opening and decoding it says so. */
static void note_omissions(const struct hwt_counts *sum, struct hwt_notes *notes)
{
	if (sum->gaps)
		hwt_note(notes, HWT_NOTE_NOTICE,
			 "the trace behind the counts had %" PRIu64 " gap%s", sum->gaps,
			 hwt_plural(sum->gaps));
	if (sum->pauses)
		hwt_note(notes, HWT_NOTE_NOTICE,
			 "the recorder paused the trace %" PRIu64
			 " time%s; what ran then is not in the counts",
			 sum->pauses, hwt_plural(sum->pauses));
	if (sum->has_aux_action)
		hwt_note(notes, HWT_NOTE_NOTICE,
			 "events paused and resumed the trace (aux-action), so the counts are of "
			 "only a part of what ran");
	if (sum->is_selection)
		hwt_note(notes, HWT_NOTE_NOTICE, "the counts are of a selection from the trace");
	else if (sum->is_partial && !sum->pauses && !sum->has_aux_action)
		hwt_note(notes, HWT_NOTE_NOTICE, "the counts are of only a part of the run");
}

/* `sum` gains only the file's totals, such as its gaps and pauses. */
static enum hwt_status add_counts_file(struct hwt_session *session, struct hwt_counts *sum,
				       struct hwt_error *err)
{
	struct hwt_counts counts HWT_CLEANUP(hwt_counts_fini) = { 0 };
	const char *path = session->input.path;
	struct hwt_error notice;

	HWT_TRY(hwt_counts_read(&counts, path, err));
	if (counts.gaps && session->options->strict)
		return hwt_fail_for(err, HWT_ERR_CORRUPT, HWT_CAUSE_STRICT_COUNTS,
				    "failing in strict mode: the trace behind %s had gaps", path);
	if (counts.is_emulated && !session->counts.is_emulated) {
		hwt_error_set(&notice, "%s has counts of emulated trace", path);
		send_note(session, HWT_NOTE_NOTICE, &notice);
	}
	hwt_counts_merge_totals(sum, &counts);
	return hwt_counts_merge(&session->counts, &counts, err);
}

/* Takes over the files that came in the open recording's archive, if it had one. */
static void keep_archived_code(struct hwt_session *session)
{
	struct hwt_bundle *last = session->recording.bundle;

	if (!last)
		return;
	while (last->next)
		last = last->next;
	last->next = session->merged_code;
	session->merged_code = session->recording.bundle;
	session->recording.bundle = NULL;
}

static enum hwt_status add_recording(struct hwt_session *session, struct hwt_error *err)
{
	struct hwt_counts counts HWT_CLEANUP(hwt_counts_fini) = { 0 };
	size_t known = session->counts.binaries.count;
	enum hwt_status status = hwt_session_open_flow(session, err);

	if (status == HWT_OK)
		status = hwt_counts_collect(&counts, &session->flow, err);
	status = hwt_session_judge(session, status, err);
	if (status == HWT_OK) {
		hwt_session_mark_partial(session, &counts);
		status = hwt_counts_merge(&session->counts, &counts, err);
	}

	/* A new binary's file is needed again, for names and lines. */
	if (session->counts.binaries.count > known)
		keep_archived_code(session);
	hwt_session_close_recording(session);
	return status;
}

/* One bad input among many is left out with a warning, except in strict mode. */
static enum hwt_status skip_input(const struct hwt_session *session, enum hwt_status status,
				  struct hwt_error *err)
{
	if (session->paths.count == 1 || status == HWT_ERR_USAGE || status == HWT_ERR_NO_MEMORY)
		return status;
	if (session->options->strict) {
		send_note(session, HWT_NOTE_NOTICE, err);
		return hwt_fail_for(err, status, HWT_CAUSE_STRICT_MERGE,
				    "failing at %s in strict mode", session->input.path);
	}
	hwt_error_prefix(err, "skipping %s: ", session->input.path);
	send_note(session, HWT_NOTE_WARNING, err);
	return HWT_OK;
}

static enum hwt_status add_inputs(struct hwt_session *session, struct hwt_error *err)
{
	size_t total = session->paths.count, merged = 0;
	struct hwt_counts of_files = { .gaps = 0 };
	struct hwt_error notice;

	for (size_t i = 0; i < total; i++) {
		session->input.path = session->paths.items[i];

		enum hwt_status status = hwt_is_counts_file(session->input.path)
						 ? add_counts_file(session, &of_files, err)
						 : add_recording(session, err);
		if (status == HWT_OK)
			merged++;
		else
			HWT_TRY(skip_input(session, status, err));
		if (total > 1 && session->observer.progress)
			session->observer.progress(i + 1, total);
	}
	if (!merged)
		return hwt_fail(err, HWT_ERR_CORRUPT, "none of the %zu inputs could be read",
				total);
	if (total > 1) {
		hwt_error_set(&notice, "merged %zu of %zu inputs", merged, total);
		send_note(session, HWT_NOTE_NOTICE, &notice);
	}
	note_omissions(&of_files, &session->recording.notes);
	return HWT_OK;
}

/* Counts name the kernel's file as they do any binary, and it is found by its build ID. */
static enum hwt_status offer_vmlinux(struct hwt_search_options *search, const char *path,
				     struct hwt_error *err)
{
	struct hwt_elf elf HWT_CLEANUP(hwt_elf_close) = { 0 };

	if (!path)
		return HWT_OK;
	if (!search->binary)
		search->binary = path;
	return hwt_elf_open(&elf, path, err);
}

enum hwt_status hwt_session_merge(struct hwt_session *session, struct hwt_error *err)
{
	struct hwt_recording *recording = &session->recording;

	HWT_TRY(add_inputs(session, err));
	hwt_counts_complete(&session->counts);
	HWT_TRY(offer_vmlinux(&session->input.search, session->input.search.vmlinux, err));
	HWT_TRY(offer_vmlinux(&session->input.search, session->input.search.guest_vmlinux, err));
	session->input.search.bundle = session->merged_code;
	hwt_history_init(&recording->history, &session->input.search, &recording->notes);
	if (!session->counts.binaries.count)
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"there are no counts: no code ran that is in a program or library");
	return HWT_OK;
}

bool hwt_session_reads_counts(const struct hwt_session *session)
{
	return session->paths.count > 1 || hwt_is_counts_file(session->input.path);
}

enum hwt_status hwt_session_open_counts(struct hwt_session *session, struct hwt_error *err)
{
	HWT_TRY(hwt_session_merge(session, err));
	hwt_vec_each(binary, &session->counts.binaries) {
		if ((*binary)->mode >= HWT_MODE_A32)
			return hwt_fail(err, HWT_ERR_UNSUPPORTED,
					"counts do not say which parts of %s are Thumb code; "
					"report on its recordings",
					(*binary)->path);
		hwt_binary_open(*binary, &session->recording.history.images);
	}
	return HWT_OK;
}
