#include "selftest/checks.h"

#include "base/text.h"
#include "format/gaps.h"
#include "symbols/naming.h"

static enum hwt_status create_session(struct hwt_decoding *decoding, const char *path,
				      struct hwt_error *err)
{
	HWT_TRY(hwt_vec_add(&decoding->options.names, (struct hwt_input_name){ .path = path },
			    err));
	decoding->options.jobs = 1;
	decoding->session = hwt_session_create(&decoding->options, NULL);
	return decoding->session ? HWT_OK : hwt_no_memory(err);
}

static enum hwt_status as_failure(enum hwt_status status)
{
	return status == HWT_OK ? HWT_OK : HWT_ERR_CORRUPT;
}

enum hwt_status hwt_decoding_open(struct hwt_decoding *decoding, const char *path,
				  struct hwt_error *err)
{
	HWT_TRY(create_session(decoding, path, err));
	return as_failure(hwt_session_open(decoding->session, err));
}

enum hwt_status hwt_decoding_start_walk(struct hwt_decoding *decoding, struct hwt_error *err)
{
	const struct hwt_flow_cursor_options wanted = { .wants_runs = true };

	HWT_TRY(as_failure(hwt_session_prepare_walk(decoding->session, err)));
	return as_failure(hwt_session_start_walk(decoding->session, &wanted, err));
}

void hwt_decoding_fini(struct hwt_decoding *decoding)
{
	hwt_session_destroy(&decoding->session);
	hwt_session_options_fini(&decoding->options);
}

/* ---- Flow ---- */

struct counts {
	uint64_t conditionals, returns, instructions;
};

struct counter {
	const struct hwt_trial *trial;
	const char *function;
	/* One for each workload thread, and the last for all others. */
	HWT_VEC(struct counts) threads;
};

static void counter_fini(struct counter *counter)
{
	hwt_vec_fini(&counter->threads);
}

/* NULL if the location is outside the function. */
static struct counts *counts_for(const struct counter *counter, const struct hwt_origin *origin,
				 const struct hwt_location *location)
{
	size_t index = 0;

	if (!hwt_function_is_named(hwt_function_at(location), counter->function))
		return NULL;
	while (index < counter->trial->threads.count &&
	       counter->trial->threads.items[index].tid != origin->task.tid)
		index++;
	return &counter->threads.items[index];
}

static void count_event(const struct counter *counter, const struct hwt_flow_event *event)
{
	struct counts *counts;

	if (event->kind == HWT_FLOW_RUN &&
	    (counts = counts_for(counter, event->origin, &event->run.start)))
		counts->instructions += event->run.insns;
	if (event->kind == HWT_FLOW_BRANCH &&
	    (counts = counts_for(counter, event->origin, &event->branch.from))) {
		counts->conditionals += !!(event->branch.flags & HWT_BRANCH_CONDITIONAL);
		counts->returns += !!(event->branch.flags & HWT_BRANCH_RETURN);
	}
}

static enum hwt_status compare(int tid, const char *what, const char *function, uint64_t seen,
			       uint64_t known, struct hwt_error *err)
{
	if (seen == known)
		return HWT_OK;
	return hwt_fail(err, HWT_ERR_CORRUPT, "thread %d has %" PRIu64 " %s in %s, not %" PRIu64,
			tid, seen, what, function, known);
}

static enum hwt_status compare_thread(const struct hwt_workload_thread *thread,
				      const struct counts *seen, const struct hwt_known_flow *known,
				      struct hwt_error *err)
{
	uint64_t instructions = hwt_formula_value(known->instructions, thread->rounds);

	HWT_TRY(compare(thread->tid, "taken conditionals", known->function, seen->conditionals,
			hwt_formula_value(known->conditionals, thread->rounds), err));
	HWT_TRY(compare(thread->tid, "returns", known->function, seen->returns,
			hwt_formula_value(known->returns, thread->rounds), err));
	return instructions ? compare(thread->tid, "instructions", known->function,
				      seen->instructions, instructions, err)
			    : HWT_OK;
}

enum hwt_status hwt_append_first_gap(const struct hwt_decoding *decoding, struct hwt_error *err)
{
	const struct hwt_summary *summary = hwt_session_summary(decoding->session);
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
	struct hwt_decoding decoding HWT_CLEANUP(hwt_decoding_fini) = { 0 };
	struct counter counter HWT_CLEANUP(counter_fini) = { .trial = trial,
							     .function = known->function };
	size_t count = trial->threads.count;
	struct hwt_flow_event event;

	for (size_t i = 0; i <= count; i++)
		HWT_TRY(hwt_vec_add(&counter.threads, (struct counts){ 0 }, err));
	HWT_TRY(hwt_decoding_open(&decoding, trial->data, err));
	HWT_TRY(hwt_decoding_start_walk(&decoding, err));
	do {
		HWT_TRY(hwt_session_next(decoding.session, &event, err));
		count_event(&counter, &event);
	} while (event.kind != HWT_FLOW_END);
	for (size_t i = 0; i < count; i++) {
		if (compare_thread(&trial->threads.items[i], &counter.threads.items[i], known,
				   err) != HWT_OK)
			return hwt_append_first_gap(&decoding, err);
	}
	if (counter.threads.items[count].instructions)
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
	HWT_TRY(create_session(&decoding, trial->data, err));
	HWT_TRY(as_failure(hwt_session_decode(
		decoding.session, &(struct hwt_decode_request){ .lines.json = true }, &out, err)));
	HWT_TRY(hwt_output_flush(&out, err));
	HWT_TRY(hwt_file_read(&(struct hwt_file){ out.name, fd, out.written, 0 }, 0, out.written,
			      &out.pending, err));

	*count = 0;
	for (struct hwt_cursor rest = hwt_cursor_of(&out.pending); hwt_cursor_left(&rest);)
		*count += has_all(hwt_text_line(&rest), parts);
	return HWT_OK;
}
