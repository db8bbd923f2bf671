/* The exports that are made from counts: the counts themselves, and compilers' profiles. */
#include <sys/stat.h>

#include "base/causes.h"
#include "session/state.h"

struct export_job {
	struct hwt_session *session;
	const struct hwt_export_request *request;
	const char *wanted; /* the one binary that the user named; NULL for all */
	struct hwt_export_data data;
};

static enum hwt_status write_data(struct export_job *job, struct hwt_error *err)
{
	return job->request->format->write(&job->data, &job->session->outputs.current, err);
}

/* ---- Profiles: a file for each binary ---- */

/* Binaries that share a name are told apart by their build IDs, or else by number. */
static const char *path_in_folder(const struct export_job *job, size_t index)
{
	struct hwt_buffer path HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	const struct hwt_counts *counts = job->data.counts;
	const struct hwt_binary *binary = counts->binaries.items[index];
	size_t with_same_name = 0;

	hwt_vec_each(other, &counts->binaries)
		with_same_name += strcmp(basename((*other)->path), basename(binary->path)) == 0;
	hwt_buffer_printf(&path, "%s/%.200s", job->request->path, basename(binary->path));
	if (with_same_name > 1 && binary->build_id.size)
		hwt_buffer_printf(&path, "-%s", hwt_build_id_hex(&binary->build_id).text);
	else if (with_same_name > 1)
		hwt_buffer_printf(&path, "-%zu", index);
	hwt_buffer_printf(&path, ".%s", job->request->format->name);

	const char *kept = hwt_arena_string(&job->session->strings, hwt_buffer_string(&path));
	return path.failed ? NULL : kept;
}

static enum hwt_status add_to_folder(const struct export_job *job, size_t index,
				     struct hwt_error *err)
{
	const char *path = path_in_folder(job, index);

	if (!path)
		return hwt_no_memory(err);
	HWT_TRY(hwt_outputs_add_folder(&job->session->outputs, job->request->path, err));
	return hwt_outputs_add(&job->session->outputs, path, 0666, err);
}

static enum hwt_status write_profiles(struct export_job *job, size_t *files_in_folder,
				      struct hwt_error *err)
{
	struct hwt_images *images = &job->session->recording.history.images;
	bool needs_file = job->request->format->needs == HWT_NEEDS_BINARY_FILE;

	for (size_t i = 0; i < job->data.counts->binaries.count; i++) {
		struct hwt_binary *binary = job->data.counts->binaries.items[i];

		if ((needs_file && !hwt_binary_open(binary, images)) || !binary->ranges.count)
			continue;
		if (!job->wanted) {
			HWT_TRY(add_to_folder(job, i, err));
			++*files_in_folder;
		}
		job->data.binary = binary;
		HWT_TRY(write_data(job, err));
	}
	if (!job->data.binary)
		return hwt_fail(
			err, HWT_ERR_CORRUPT,
			"the profile would be empty: no file with the code that ran was found");
	return HWT_OK;
}

/* ---- All of them ---- */

static enum hwt_status check_folder(const char *path, struct hwt_error *err)
{
	struct stat status;

	if (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && !S_ISDIR(status.st_mode)))
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_PROFILES_NEED_FOLDER,
				    "each binary has its own profile");
	return HWT_OK;
}

enum hwt_status hwt_session_export_counts(struct hwt_session *session,
					  const struct hwt_export_request *request,
					  size_t *files_in_folder, struct hwt_error *err)
{
	struct export_job job = { .session = session,
				  .request = request,
				  .wanted = session->input.search.binary };
	enum hwt_export_need needs = request->format->needs;
	bool is_profile = needs == HWT_NEEDS_BINARY_COUNTS || needs == HWT_NEEDS_BINARY_FILE;

	HWT_TRY(is_profile && !job.wanted
			? check_folder(request->path, err)
			: hwt_outputs_add(&session->outputs, request->path, 0666, err));
	HWT_TRY(hwt_session_merge(session, err));
	if (job.wanted)
		HWT_TRY(hwt_counts_keep_only(&session->counts, job.wanted, err));
	job.data = (struct hwt_export_data){ .options = request->options,
					     .is_emulated = session->counts.is_emulated,
					     .counts = &session->counts };
	if (is_profile)
		return write_profiles(&job, files_in_folder, err);
	return needs == HWT_NEEDS_COVERAGE
		       ? hwt_session_export_coverage(session, request->format, &job.data, err)
		       : write_data(&job, err);
}
