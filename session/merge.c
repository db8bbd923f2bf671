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

/* What a merge keeps track of, beside the session's counts. */
struct merge {
	struct hwt_session *session;
	struct hwt_counts of_files; /* only the counts files' totals, such as gaps and pauses */
	size_t merged, repeats;
	struct hwt_error first_repeat; /* of a whole recording */
};

static enum hwt_status read_counts_file(const struct hwt_session *session,
					struct hwt_counts *counts, struct hwt_error *err)
{
	const char *path = session->input.path;
	struct hwt_error notice;

	HWT_TRY(hwt_counts_read(counts, path, err));
	if (counts->gaps && session->options->strict)
		return hwt_fail_for(err, HWT_ERR_CORRUPT, HWT_CAUSE_STRICT_COUNTS,
				    "failing in strict mode: the trace behind %s had gaps", path);
	if (counts->is_emulated && !session->counts.is_emulated) {
		hwt_error_set(&notice, "%s has counts of emulated trace", path);
		send_note(session, HWT_NOTE_NOTICE, &notice);
	}
	return HWT_OK;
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

/* It leaves the recording open. */
static enum hwt_status count_recording(struct hwt_session *session, struct hwt_counts *counts,
				       struct hwt_error *err)
{
	const struct hwt_session_options *options = session->options;
	enum hwt_status status = hwt_session_open_flow(session, err);
	struct hwt_counts_source source;

	if (status == HWT_OK)
		status = hwt_counts_collect(counts, &session->flow, err);
	HWT_TRY(hwt_session_judge(session, status, err));
	hwt_session_mark_partial(session, counts);
	HWT_TRY(hwt_counts_source_of(&session->flow, hwt_vec_last(&options->calls), &source, err));
	return hwt_counts_sources_add(&counts->sources, &source, err);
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

/* Counts of one binary do not overlap with those of another from the same recording. */
static void mark_kept_binary(struct hwt_counts *counts, const char *path)
{
	const char *name = basename(path);

	hwt_vec_each(source, &counts->sources.list)
		source->binary = (uint32_t)hwt_hash_bytes(name, strlen(name)) | 1;
}

/* How an input as a whole overlaps with those before it. `err` names the first shard that does. */
static enum hwt_overlap find_overlap(const struct hwt_counts_sources *known,
				     const struct hwt_counts_sources *more, struct hwt_error *err)
{
	bool has_new = false, has_known = false;
	enum hwt_overlap worst = HWT_OVERLAP_NONE;
	struct hwt_error where;

	hwt_vec_each(source, &more->list) {
		enum hwt_overlap overlap = hwt_counts_sources_overlap(known, source, &where);

		has_new |= overlap == HWT_OVERLAP_NONE;
		has_known |= overlap == HWT_OVERLAP_ALL;
		if (overlap > worst) {
			worst = overlap;
			*err = where;
		}
	}
	return has_new && has_known ? HWT_OVERLAP_SOME : worst;
}

/* An input that has nothing new is left out. Where only a part of it is new, no sum is right. */
static enum hwt_status add_counts(struct merge *merge, struct hwt_counts *counts, bool is_of_file,
				  struct hwt_error *err)
{
	struct hwt_session *session = merge->session;
	size_t known = session->counts.binaries.count;

	if (session->input.search.binary)
		mark_kept_binary(counts, session->input.search.binary);

	enum hwt_overlap overlap = find_overlap(&session->counts.sources, &counts->sources, err);
	if (overlap == HWT_OVERLAP_SOME) {
		hwt_error_prefix(err, "the inputs overlap in part, and cannot be added up: ");
		return HWT_ERR_CORRUPT;
	}
	if (overlap == HWT_OVERLAP_ALL)
		return skip_input(session, HWT_ERR_CORRUPT, err);
	if (overlap == HWT_OVERLAP_WHOLE_AGAIN && !merge->repeats++)
		merge->first_repeat = *err;
	HWT_TRY(hwt_counts_merge(&session->counts, counts, err));
	merge->merged++;
	if (is_of_file)
		hwt_counts_merge_totals(&merge->of_files, counts);

	/* A new binary's file is needed again, for names and lines. */
	if (session->counts.binaries.count > known)
		keep_archived_code(session);
	return HWT_OK;
}

static enum hwt_status add_input(struct merge *merge, struct hwt_error *err)
{
	struct hwt_counts counts HWT_CLEANUP(hwt_counts_fini) = { 0 };
	struct hwt_session *session = merge->session;
	bool is_file = hwt_is_counts_file(session->input.path);
	enum hwt_status status = is_file ? read_counts_file(session, &counts, err)
					 : count_recording(session, &counts, err);

	status = status == HWT_OK ? add_counts(merge, &counts, is_file, err)
				  : skip_input(session, status, err);
	hwt_session_close_recording(session);
	return status;
}

static void note_inputs(struct merge *merge)
{
	size_t total = merge->session->paths.count;
	struct hwt_error notice;

	if (merge->repeats) {
		hwt_error_prefix(&merge->first_repeat,
				 "%zu input%s a recording again: ", merge->repeats,
				 merge->repeats == 1 ? " adds" : "s add");
		send_note(merge->session, HWT_NOTE_NOTICE, &merge->first_repeat);
	}
	if (total > 1) {
		hwt_error_set(&notice, "merged %zu of %zu inputs", merge->merged, total);
		send_note(merge->session, HWT_NOTE_NOTICE, &notice);
	}
	note_omissions(&merge->of_files, &merge->session->recording.notes);
}

static enum hwt_status add_inputs(struct hwt_session *session, struct hwt_error *err)
{
	struct merge merge = { .session = session };
	size_t total = session->paths.count;

	for (size_t i = 0; i < total; i++) {
		session->input.path = session->paths.items[i];
		HWT_TRY(add_input(&merge, err));
		if (total > 1 && session->observer.progress)
			session->observer.progress(i + 1, total);
	}
	if (!merge.merged)
		return hwt_fail(err, HWT_ERR_CORRUPT, "none of the %zu inputs could be read",
				total);
	note_inputs(&merge);
	return HWT_OK;
}

static enum hwt_status check_for_missing_shards(const struct hwt_session *session,
						struct hwt_error *err)
{
	const struct hwt_counts_sources *sources = &session->counts.sources;
	struct hwt_error warning;

	if (!sources->incomplete || session->decoding.shard.count)
		return HWT_OK;
	for (size_t next = 0; hwt_counts_sources_next_missing(sources, &next, &warning);)
		send_note(session, HWT_NOTE_WARNING, &warning);
	return session->options->strict
		       ? hwt_fail_for(err, HWT_ERR_CORRUPT, HWT_CAUSE_STRICT,
				      "failing in strict mode because of the %s", "missing shards")
		       : HWT_OK;
}

/* No recording may have been opened, which would have checked it. */
static enum hwt_status check_vmlinux(const char *path, struct hwt_error *err)
{
	struct hwt_elf elf HWT_CLEANUP(hwt_elf_close) = { 0 };

	return path ? hwt_elf_open(&elf, path, err) : HWT_OK;
}

enum hwt_status hwt_session_merge(struct hwt_session *session, struct hwt_error *err)
{
	struct hwt_recording *recording = &session->recording;
	struct hwt_search_options *search = &session->input.search;

	/* There may be more shards than the trace has sync points. */
	session->accepts_no_result = session->decoding.shard.count > 1;
	HWT_TRY(add_inputs(session, err));
	hwt_counts_complete(&session->counts);
	HWT_TRY(check_for_missing_shards(session, err));
	HWT_TRY(check_vmlinux(search->vmlinux, err));
	HWT_TRY(check_vmlinux(search->guest_vmlinux, err));
	search->bundle = session->merged_code;
	search->is_for_counts = true;
	hwt_history_init(&recording->history, search, &recording->notes);
	if (!session->counts.binaries.count && !session->counts.sources.incomplete)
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
		if ((*binary)->lacks_modes)
			return hwt_fail(err, HWT_ERR_UNSUPPORTED,
					"counts from an earlier hwtrace do not say which parts of "
					"%s are Thumb code; "
					"count its recordings again",
					(*binary)->path);
		hwt_binary_open(*binary, &session->recording.history.images);
	}
	return HWT_OK;
}
