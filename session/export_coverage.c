/* The exports of coverage: chooses the binaries to cover, and writes them all into one file. */
#include <fnmatch.h>
#include <unistd.h>

#include "base/causes.h"
#include "session/state.h"
#include "symbols/debug_info.h"

struct coverage_job {
	struct hwt_session *session;
	struct hwt_covered_files *files;
	bool lacked_line_table; /* some binary did */
};

static bool matches_any(const char *text, const char *const *patterns)
{
	while (*patterns && fnmatch(*patterns, text, 0) != 0)
		patterns++;
	return *patterns;
}

/* The vDSO and the kernel count as such. A program does not, wherever it is installed. */
static bool is_system_library(const char *path)
{
	static const char *const folders[] = { "/lib/*",	 "/lib[36x][0-9]*/*",
					       "/usr/lib/*",	 "/usr/lib[36x][0-9]*/*",
					       "/usr/libexec/*", NULL };
	static const char *const names[] = { "*.so", "*.so.*", "vmlinux*", NULL };

	return *path == '[' || (matches_any(path, folders) && matches_any(basename(path), names));
}

/* Distributions strip their libraries, so one that is not stripped may well be the user's own. */
static bool has_own_debug_information(struct hwt_binary *binary, struct hwt_images *images)
{
	GElf_Shdr ignored;

	return hwt_binary_find(binary, images) &&
	       hwt_elf_find_section(&binary->image->found.elf, ".debug_info", &ignored);
}

/* genhtml stops at a source file that it cannot read. */
static bool has_all_sources(const struct hwt_coverage *coverage)
{
	const char *checked = NULL;

	hwt_vec_each(entry, &coverage->entries) {
		if (entry->file != checked && access(entry->file, R_OK) != 0)
			return false;
		checked = entry->file;
	}
	return true;
}

static enum hwt_status leave_out_library(const struct coverage_job *job,
					 const struct hwt_binary *binary)
{
	hwt_note_for(&job->session->recording.notes, HWT_NOTE_DETAIL,
		     HWT_CAUSE_SYSTEM_LIBRARY_LEFT_OUT, "%s is left out, as it is a system library",
		     binary->path);
	return HWT_OK;
}

static enum hwt_status add_binary(struct coverage_job *job, struct hwt_binary *binary,
				  struct hwt_error *err)
{
	struct hwt_coverage coverage HWT_CLEANUP(hwt_coverage_fini) = { 0 };
	struct hwt_recording *recording = &job->session->recording;
	bool is_optional =
		!job->session->options->input.search.binary && is_system_library(binary->path);

	if (is_optional && !has_own_debug_information(binary, &recording->history.images))
		return leave_out_library(job, binary);
	if (!hwt_binary_open(binary, &recording->history.images))
		return HWT_OK;
	HWT_TRY(hwt_coverage_find(&coverage, binary, err));
	if (!coverage.entries.count) {
		job->lacked_line_table = true;
		hwt_note(&recording->notes, HWT_NOTE_NOTICE,
			 "%s has no usable line table, and is left out", binary->path);
		return HWT_OK;
	}
	if (is_optional && !has_all_sources(&coverage))
		return leave_out_library(job, binary);
	if (coverage.is_optimised)
		hwt_note(&recording->notes, HWT_NOTE_WARNING,
			 "%s is optimised, so its line counts are inexact, and lines that the "
			 "compiler removed or merged are left out; build with -O0 for exact counts",
			 binary->path);
	return hwt_covered_files_add(job->files, &coverage, err);
}

static enum hwt_status explain_emptiness(const struct coverage_job *job, struct hwt_error *err)
{
	if (job->lacked_line_table)
		return hwt_fail_for(err, HWT_ERR_CORRUPT, HWT_CAUSE_NO_LINE_TABLES,
				    "the coverage would be empty: it needs line tables");
	return hwt_fail_for(err, HWT_ERR_CORRUPT, HWT_CAUSE_ONLY_SYSTEM_LIBRARIES,
			    "the coverage would be empty: each file that ran is a system library, "
			    "or is left out for a reason above");
}

static void warn_if_partial(const struct hwt_counts *counts, struct hwt_notes *notes)
{
	if (counts->gaps || counts->is_partial)
		hwt_note(notes, HWT_NOTE_WARNING, "%s, so a count of zero means only \"not seen\"",
			 counts->is_selection
				 ? "the coverage is partial: it is of a selection from the trace"
			 : counts->gaps ? "the trace has gaps"
					: "the trace is of only a part of the run");
}

enum hwt_status hwt_session_export_coverage(struct hwt_session *session,
					    const struct hwt_export *format,
					    struct hwt_export_data *data, struct hwt_error *err)
{
	struct hwt_covered_files files HWT_CLEANUP(hwt_covered_files_fini) = { 0 };
	struct coverage_job job = { .session = session, .files = &files };

	hwt_vec_each(binary, &data->counts->binaries)
		HWT_TRY(add_binary(&job, *binary, err));
	if (!files.list.count)
		return explain_emptiness(&job, err);
	hwt_debug_info_note_problems(&session->recording.history.images, false);
	warn_if_partial(data->counts, &session->recording.notes);

	struct hwt_export_data covered = *data;
	covered.coverage = &files;
	return format->write(&covered, &session->outputs.current, err);
}
