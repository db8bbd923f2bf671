/* The exports that start from counts: the counts themselves, compilers' profiles and coverage. */
#include <sys/stat.h>

#include "base/causes.h"
#include "session/state.h"

static enum hwt_status check_folder(const char *path, struct hwt_error *err)
{
	struct stat status;

	if (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISDIR(status.st_mode)))
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_PROFILES_NEED_FOLDER,
				    "each binary has its own profile");
	return HWT_OK;
}

/* Unlike a merge, this leaves the recording open for another pass. */
static enum hwt_status count_recording(struct hwt_session *session, struct hwt_error *err)
{
	HWT_TRY(hwt_session_open_flow(session, err));
	HWT_TRY(hwt_counts_collect(&session->counts, &session->flow, err));
	hwt_counts_complete(&session->counts);
	return HWT_OK;
}

enum hwt_status hwt_session_export_counts(struct hwt_session *session,
					  const struct hwt_export_request *request,
					  size_t *files_in_folder, struct hwt_error *err)
{
	const struct hwt_export *format = request->format;
	const char *wanted = session->input.search.binary;
	bool is_profile = format->needs != HWT_NEEDS_COUNTS && format->needs != HWT_NEEDS_COVERAGE;

	HWT_TRY(is_profile && !wanted
			? check_folder(request->path, err)
			: hwt_outputs_add(&session->outputs, request->path, 0666, err));
	HWT_TRY(hwt_export_is_from_counts(format) ? hwt_session_merge(session, err)
						  : count_recording(session, err));
	if (wanted)
		HWT_TRY(hwt_counts_keep_only(&session->counts, wanted, err));

	struct hwt_export_data data = { .options = request->options,
					.is_emulated = session->counts.is_emulated,
					.counts = &session->counts };
	if (is_profile)
		return hwt_session_export_profiles(session, request, &data, files_in_folder, err);
	return format->needs == HWT_NEEDS_COVERAGE
		       ? hwt_session_export_coverage(session, format, &data, err)
		       : format->write(&data, &session->outputs.current, err);
}
