#include "selftest/checks.h"

#include "base/text.h"
#include "format/script/lines.h"
#include "format/words.h"

void hwt_decoding_fini(struct hwt_decoding *decoding)
{
	hwt_flow_fini(&decoding->flow);
	hwt_recording_close(&decoding->recording);
}

enum hwt_status hwt_decoding_prepare(struct hwt_decoding *decoding, struct hwt_error *err)
{
	const struct hwt_flow_options options = { .engine = HWT_ENGINE_AUTO,
						  .jobs = 1,
						  .segment_size = HWT_SEGMENT_SIZE_FOR_TEXT,
						  .wants_samples = true };

	return hwt_flow_init(&decoding->flow, &decoding->recording, &options, err) == HWT_OK
		       ? HWT_OK
		       : HWT_ERR_CORRUPT;
}

/* Whatever stops a recording of our own from opening is a failure, and never a reason to skip. */
static enum hwt_status open_flow(struct hwt_decoding *decoding, const struct hwt_trial *trial,
				 struct hwt_error *err)
{
	const struct hwt_input input = { .path = trial->data };

	if (hwt_recording_open(&decoding->recording, &input, err) != HWT_OK)
		return HWT_ERR_CORRUPT;
	return hwt_decoding_prepare(decoding, err);
}

/* ---- Flow ---- */

struct counts {
	uint64_t conditionals, returns, instructions;
};

struct tally {
	const struct hwt_trial *trial;
	const char *function;
	HWT_VEC(struct counts) threads; /* one for each promise, and the last for all others */
};

static void tally_fini(struct tally *tally)
{
	hwt_vec_fini(&tally->threads);
}

/* NULL if the place is outside the function. */
static struct counts *counts_for(const struct tally *tally, const struct hwt_origin *origin,
				 const struct hwt_location *place)
{
	size_t index = 0;

	if (!hwt_function_is_named(hwt_function_at(place), tally->function))
		return NULL;
	while (index < tally->trial->promises.count &&
	       tally->trial->promises.items[index].tid != origin->task.tid)
		index++;
	return &tally->threads.items[index];
}

static void on_branch(void *tally, const struct hwt_origin *origin, const struct hwt_branch *branch,
		      struct hwt_buffer *out)
{
	struct counts *counts = counts_for(tally, origin, &branch->from);

	(void)out;
	if (counts) {
		counts->conditionals += !!(branch->flags & HWT_BRANCH_CONDITIONAL);
		counts->returns += !!(branch->flags & HWT_BRANCH_RETURN);
	}
}

static void on_run(void *tally, const struct hwt_origin *origin, const struct hwt_run *run,
		   struct hwt_buffer *out)
{
	struct counts *counts = counts_for(tally, origin, &run->start);

	(void)out;
	if (counts)
		counts->instructions += run->insns;
}

static enum hwt_status compare(int tid, const char *what, const char *function, uint64_t seen,
			       uint64_t known, struct hwt_error *err)
{
	if (seen == known)
		return HWT_OK;
	return hwt_fail(err, HWT_ERR_CORRUPT, "thread %d has %" PRIu64 " %s in %s, not %" PRIu64,
			tid, seen, what, function, known);
}

static enum hwt_status compare_thread(const struct hwt_promise *promise, const struct counts *seen,
				      const struct hwt_known_flow *known, struct hwt_error *err)
{
	uint64_t instructions = hwt_formula_value(known->instructions, promise->rounds);

	HWT_TRY(compare(promise->tid, "taken conditionals", known->function, seen->conditionals,
			hwt_formula_value(known->conditionals, promise->rounds), err));
	HWT_TRY(compare(promise->tid, "returns", known->function, seen->returns,
			hwt_formula_value(known->returns, promise->rounds), err));
	return instructions ? compare(promise->tid, "instructions", known->function,
				      seen->instructions, instructions, err)
			    : HWT_OK;
}

enum hwt_status hwt_blame_gaps(const struct hwt_summary *summary, struct hwt_error *err)
{
	struct hwt_buffer text HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	hwt_buffer_text(&text, err->message);
	if (summary->problems.count) {
		hwt_buffer_text(&text, "; a gap says: ");
		hwt_describe_gap(&text, &(*summary->problems.items)->first,
				 (*summary->problems.items)->stream);
	}
	return hwt_fail(err, HWT_ERR_CORRUPT, "%s", hwt_buffer_string(&text));
}

enum hwt_status hwt_check_flow(const struct hwt_trial *trial, const struct hwt_known_flow *known,
			       struct hwt_error *err)
{
	static const struct hwt_sink_ops ops = { .branch = on_branch, .run = on_run };
	struct hwt_decoding decoding HWT_CLEANUP(hwt_decoding_fini) = { 0 };
	struct tally tally HWT_CLEANUP(tally_fini) = { .trial = trial,
						       .function = known->function };
	size_t count = trial->promises.count;

	for (size_t i = 0; i <= count; i++)
		HWT_TRY(hwt_vec_add(&tally.threads, (struct counts){ 0 }, err));
	HWT_TRY(open_flow(&decoding, trial, err));
	HWT_TRY(hwt_flow_run(&decoding.flow, &(struct hwt_sink){ .ops = &ops, .states = &tally },
			     err));
	for (size_t i = 0; i < count; i++) {
		if (compare_thread(&trial->promises.items[i], &tally.threads.items[i], known,
				   err) != HWT_OK)
			return hwt_blame_gaps(&decoding.flow.summary, err);
	}
	if (tally.threads.items[count].instructions)
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"%s ran in a thread that is not the workload's", known->function);
	return HWT_OK;
}

/* ---- Lines ---- */

static bool has_all(struct hwt_cursor line, const char *const *parts)
{
	for (; *parts; parts++) {
		const uint8_t *found =
			memmem(line.at, hwt_cursor_left(&line), *parts, strlen(*parts));

		if (!found)
			return false;
		hwt_cursor_skip(&line, (size_t)(found - line.at) + strlen(*parts));
	}
	return true;
}

enum hwt_status hwt_count_lines(const struct hwt_trial *trial, const char *const *parts,
				uint64_t *count, struct hwt_error *err)
{
	struct hwt_decoding decoding HWT_CLEANUP(hwt_decoding_fini) = { 0 };
	struct hwt_output out HWT_CLEANUP(hwt_output_fini) = { .name = "a temporary file" };
	int fd HWT_CLEANUP(hwt_close) = -1;

	HWT_TRY(hwt_temporary_file(&fd, err));
	out.fd = fd;
	HWT_TRY(open_flow(&decoding, trial, err));
	HWT_TRY(hwt_print_lines(
		&decoding.flow,
		(struct hwt_line_options){ .json = true,
					   .itrace = { .kinds = HWT_BRANCH, .gaps = true } },
		&out, err));
	HWT_TRY(hwt_output_flush(&out, err));
	HWT_TRY(hwt_file_read(&(struct hwt_file){ out.name, fd, out.written, 0 }, 0, out.written,
			      &out.pending, err));

	*count = 0;
	for (struct hwt_cursor rest = hwt_cursor_of(&out.pending); hwt_cursor_left(&rest);)
		*count += has_all(hwt_text_line(&rest), parts);
	return HWT_OK;
}
