/* The exports for compilers: prepares each binary's profile, and gives it a file of its own. */
#include "analysis/pgo/contexts.h"
#include "analysis/pgo/layout.h"
#include "base/causes.h"
#include "format/compilers.h"
#include "session/state.h"

struct profile_job {
	struct hwt_session *session;
	const struct hwt_export_request *request;
	const char *wanted; /* the one binary that the user named; NULL for all */
	struct hwt_export_data *data;
	struct hwt_notes *notes;
	size_t written;
	bool has_left_out; /* some binary that was found */
};

/* ---- Files ---- */

/* Binaries that share a name are told apart by their build IDs, or else by number. */
static const char *path_in_folder(const struct profile_job *job, size_t index)
{
	struct hwt_buffer path HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	const struct hwt_counts *counts = job->data->counts;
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

static enum hwt_status add_to_folder(const struct profile_job *job, size_t index,
				     struct hwt_error *err)
{
	const char *path = path_in_folder(job, index);

	if (!path)
		return hwt_no_memory(err);
	HWT_TRY(hwt_outputs_add_folder(&job->session->outputs, job->request->path, err));
	return hwt_outputs_add(&job->session->outputs, path, 0666, err);
}

/* It goes beside the clusters, so those must be in a plain file. */
static enum hwt_status write_symbol_order(const struct profile_job *job, struct hwt_error *err)
{
	struct hwt_outputs *outputs = &job->session->outputs;
	const struct hwt_atomic_file *clusters = hwt_vec_last(&outputs->files);

	if (!clusters || clusters->is_direct) {
		hwt_note(job->notes, HWT_NOTE_NOTICE,
			 "the symbol order is left out: it is written only beside a plain file");
		return HWT_OK;
	}

	const char *path = hwt_arena_printf(&job->session->strings, "%s.order", clusters->path);
	if (!path)
		return hwt_no_memory(err);
	HWT_TRY(hwt_outputs_add(outputs, path, 0666, err));
	return hwt_export_symbol_order(job->data, &outputs->current, err);
}

/* ---- What each format needs beyond the counts ---- */

static void note_probes(const struct profile_job *job, const struct hwt_binary *binary)
{
	unsigned machine = binary->image->found.elf.machine;

	hwt_note_for(job->notes, HWT_NOTE_NOTICE, HWT_CAUSE_PROFILE_IS_PERF_SCRIPT,
		     "%s has pseudo-probes, so its profile is a perf script", binary->path);
	if (machine != EM_X86_64 && machine != EM_386)
		hwt_note(job->notes, HWT_NOTE_NOTICE,
			 "clang 19 gives calls their probes only on x86, and without those "
			 "llvm-profgen merges all contexts; to keep them, build without probes");
}

static enum hwt_status collect_contexts(const struct profile_job *job,
					struct hwt_contexts *contexts,
					const struct hwt_binary *binary, struct hwt_error *err)
{
	HWT_TRY(hwt_llvm_context_check(binary, err));
	HWT_TRY(hwt_contexts_collect(contexts, &job->session->flow, binary, err));
	if (!contexts->counts.count)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"contexts are counted only in programs and libraries, and not in a "
				"kernel or firmware");
	if (hwt_has_pseudo_probes(&binary->image->found.elf))
		note_probes(job, binary);
	if (contexts->is_cut)
		hwt_note(job->notes, HWT_NOTE_NOTICE,
			 "the contexts of %s are too %s to keep whole, so each has only its "
			 "innermost %zu call%s",
			 binary->path,
			 contexts->depth_limit < HWT_DEEPEST_CONTEXT ? "many" : "deep",
			 contexts->depth_limit, hwt_plural(contexts->depth_limit));
	return HWT_OK;
}

static void note_namesakes(const struct profile_job *job, const struct hwt_layout *layout)
{
	const char *first = NULL;
	size_t count = 0;

	hwt_vec_each(function, &layout->functions) {
		if (function->has_namesake && !count++)
			first = function->symbol->mangled;
	}
	if (count)
		hwt_note(job->notes, HWT_NOTE_NOTICE,
			 "%zu function%s of %s, such as %s, got no layout, as others have the same "
			 "symbol; build with clang's -funique-internal-linkage-names",
			 count, hwt_plural(count), job->data->binary->path, first);
}

/* This format needs no file, so one that is not at hand goes unchecked. */
static void note_if_old_autofdo_fails(const struct profile_job *job,
				      const struct hwt_binary *binary)
{
	struct hwt_elf elf HWT_CLEANUP(hwt_elf_close) = { 0 };
	struct hwt_error ignored;

	if (hwt_elf_open(&elf, job->wanted ?: binary->path, &ignored) == HWT_OK &&
	    hwt_build_id_equal(&elf.build_id, &binary->build_id) && !hwt_suits_old_autofdo(&elf))
		hwt_note(job->notes, HWT_NOTE_NOTICE,
			 "AutoFDO 0.19 will misread this profile of %s, as it takes code to be "
			 "as far apart in the file as in memory. Use a later AutoFDO, or link "
			 "with GNU ld or with lld's -z separate-code",
			 binary->path);
}

/* ---- Each binary ---- */

/* One that lacks what the format needs is left out, unless it is the one that was asked for. */
static enum hwt_status leave_out(struct profile_job *job, const struct hwt_binary *binary,
				 enum hwt_status status, struct hwt_error *err)
{
	if (status != HWT_ERR_UNSUPPORTED && status != HWT_ERR_CORRUPT)
		return status;
	hwt_error_prefix(err, "%s gets no profile: ", job->wanted ?: binary->path);
	if (job->wanted || status == HWT_ERR_CORRUPT)
		return status;
	hwt_note_text(job->notes, HWT_NOTE_NOTICE, err->message, &err->cause);
	job->has_left_out = true;
	return HWT_OK;
}

static enum hwt_status write_files(struct profile_job *job, size_t index, struct hwt_error *err)
{
	const struct hwt_export *format = job->request->format;

	if (!job->wanted)
		HWT_TRY(add_to_folder(job, index, err));
	job->written++;
	HWT_TRY(format->write(job->data, &job->session->outputs.current, err));
	return format->needs == HWT_NEEDS_LAYOUT ? write_symbol_order(job, err) : HWT_OK;
}

static enum hwt_status write_profile(struct profile_job *job, size_t index, struct hwt_error *err)
{
	struct hwt_contexts contexts HWT_CLEANUP(hwt_contexts_fini) = { 0 };
	struct hwt_layout layout HWT_CLEANUP(hwt_layout_fini) = { 0 };
	struct hwt_binary *binary = job->data->counts->binaries.items[index];
	enum hwt_export_need needs = job->request->format->needs;
	enum hwt_status status = HWT_OK;

	if ((needs != HWT_NEEDS_BINARY_COUNTS &&
	     !hwt_binary_open(binary, &job->session->recording.history.images)) ||
	    !binary->ranges.count)
		return HWT_OK;
	if (needs == HWT_NEEDS_BINARY_COUNTS)
		note_if_old_autofdo_fails(job, binary);
	else if (needs == HWT_NEEDS_CONTEXTS)
		status = collect_contexts(job, &contexts, binary, err);
	else if (needs == HWT_NEEDS_LAYOUT)
		status = hwt_layout_find(&layout, binary, err);
	if (status != HWT_OK)
		return leave_out(job, binary, status, err);
	job->data->binary = binary;
	job->data->contexts = &contexts;
	job->data->layout = &layout;
	note_namesakes(job, &layout);
	status = write_files(job, index, err);
	job->data->contexts = NULL;
	job->data->layout = NULL;
	return status;
}

enum hwt_status hwt_session_export_profiles(struct hwt_session *session,
					    const struct hwt_export_request *request,
					    struct hwt_export_data *data, size_t *files_in_folder,
					    struct hwt_error *err)
{
	struct profile_job job = { session, request, session->options->input.search.binary, data,
				   .notes = &session->recording.notes };

	for (size_t i = 0; i < data->counts->binaries.count; i++)
		HWT_TRY(write_profile(&job, i, err));
	if (request->format->needs == HWT_NEEDS_CONTEXTS)
		hwt_debug_info_note_problems(&session->recording.history.images, false);
	if (!job.written)
		return hwt_fail(err, HWT_ERR_CORRUPT, "the profile would be empty: %s",
				job.has_left_out ? "each binary is left out for a reason above"
						 : "no file with the code that ran was found");
	*files_in_folder = job.wanted ? 0 : job.written;
	return HWT_OK;
}
