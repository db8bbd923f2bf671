/*
 * The question of what differs between two runs or two calls. Each input has a session of its own.
 */
#include "base/causes.h"
#include "flow/call_selection.h"
#include "session/state.h"
#include "symbols/source.h"

/* One of the two things that are compared. */
struct side {
	struct hwt_session_options options; /* for `own_session`; they borrow from the user's */
	struct hwt_session *own_session;    /* NULL if both sides are in the same recording */
	struct hwt_session *session;

	/* Only of a call. */
	struct hwt_selection selection;
	struct hwt_profile profile;
};

struct hwt_diff_data {
	struct side sides[HWT_SIDES];
	struct hwt_diff diff;
};

void hwt_diff_data_destroy(struct hwt_diff_data *data)
{
	if (!data)
		return;
	hwt_diff_fini(&data->diff);
	hwt_each_side(i) {
		hwt_profile_fini(&data->sides[i].profile);
		hwt_instruction_range_fini(&data->sides[i].selection.instructions);
		hwt_session_destroy(&data->sides[i].own_session);
	}
	free(data);
}

/* ---- What is asked ---- */

static enum hwt_status refuse(const char *option, const char *case_at_hand, const char *reason,
			      struct hwt_error *err)
{
	return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_OPTION_REFUSED,
			    "the option %s does not apply to %s: %s", option, case_at_hand, reason);
}

static enum hwt_status check_request(const struct hwt_session_options *options,
				     const struct hwt_diff_request *request, struct hwt_error *err)
{
	unsigned selects = hwt_options_given(options) & HWT_OPTIONS_OF_SELECTION & ~HWT_OPTION_CALL;
	size_t inputs = options->names.count, calls = options->calls.count;

	if (request->function && (inputs > 1 || calls > 1))
		return refuse("function", inputs > 1 ? "several inputs" : "two given calls",
			      "it chooses two calls of one recording", err);
	if (request->function)
		return HWT_OK;
	if (inputs > HWT_SIDES || (calls ? calls : inputs) != HWT_SIDES)
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_NOTHING_TO_COMPARE,
				    "a diff is of two inputs, two calls, or one function's calls");
	if (calls && selects)
		return refuse(hwt_option_name(selects), "two given calls",
			      "they are compared whole", err);
	if (!calls && request->sort)
		return refuse("sort", "two runs", "it ranks calls, and where they part", err);
	return HWT_OK;
}

static enum hwt_status create_sessions(struct hwt_session *session,
				       const struct hwt_diff_request *request,
				       struct hwt_error *err)
{
	const struct hwt_session_options *options = session->options;
	struct side *sides = session->diff->sides;

	for (size_t i = 0; i < hwt_max(options->names.count, 1); i++) {
		struct hwt_session_options *own = &sides[i].options;

		*own = *options;
		if (options->names.count) {
			own->names.items += i;
			own->names.count = 1;
		}
		if (!request->function)
			own->calls.count = 0;

		/* Calls are read through a cursor, which keeps the events of whole segments. */
		if (!own->has_segment_size && (request->function || options->calls.count)) {
			own->has_segment_size = true;
			own->segment_size = HWT_SEGMENT_SIZE_FOR_CALLS;
		}
		sides[i].own_session = hwt_session_create(own, &session->observer);
		if (!sides[i].own_session)
			return hwt_no_memory(err);
	}
	hwt_each_side(i)
		sides[i].session = sides[sides[i].own_session ? i : HWT_BEFORE].own_session;
	return HWT_OK;
}

/* Passes on the session's notes if a step has failed. */
static enum hwt_status check_step(struct hwt_session *session, enum hwt_status status,
				  struct hwt_error *err)
{
	return status == HWT_OK ? HWT_OK : hwt_session_judge(session, status, err);
}

static void describe(const struct hwt_session *session, const struct hwt_summary *summary,
		     struct hwt_diff_subject *subject)
{
	const struct hwt_session_options *options = session->options;

	subject->input = options->names.count ? options->names.items->path : HWT_DEFAULT_INPUT;
	subject->is_emulated = session->recording.emulator;
	subject->has_times = hwt_resolution_of(&session->recording).has_times;
	subject->instructions = summary->totals.instructions;
	subject->gaps = summary->gaps;
}

static bool ran_file_named(const struct hwt_profile *profile, const char *name)
{
	hwt_vec_each(count, &profile->functions) {
		if (count->instructions &&
		    strcmp(basename(hwt_function_file(count->function)), name) == 0)
			return true;
	}
	return false;
}

/* If a rebuild has replaced one side's program, all of it would seem to be new in the other. */
static enum hwt_status compare_profiles(struct hwt_diff_data *data,
					const struct hwt_profile *const profiles[HWT_SIDES],
					struct hwt_error *err)
{
	hwt_each_side(i) {
		hwt_vec_each(image, &data->sides[i].session->recording.history.images.all) {
			const char *name = basename((*image)->path);

			if ((*image)->state == HWT_IMAGE_MISMATCHED &&
			    ran_file_named(profiles[!i], name) &&
			    !ran_file_named(profiles[i], name))
				return hwt_fail_for(err, HWT_ERR_CORRUPT, HWT_CAUSE_BUILD_REPLACED,
						    "%s cannot be compared: the build of %s that "
						    "it ran was not found",
						    data->diff.subjects[i].input, (*image)->path);
		}
	}
	return hwt_compare_profiles(profiles, &data->diff.changes, err);
}

/* ---- Two runs ---- */

static enum hwt_status measure_run(struct hwt_session *session, struct hwt_diff_subject *subject,
				   const struct hwt_profile **profile, struct hwt_error *err)
{
	struct hwt_report report = { 0 };
	enum hwt_status status =
		hwt_session_report(session, &(struct hwt_report_request){ 0 }, &report, err);

	HWT_TRY(hwt_session_finish(session, status, err));
	describe(session, &report.flow->summary, subject);
	*profile = report.profile;

	/* The other side needs the workers' memory. */
	hwt_flow_fini(&session->flow);
	memset(&session->flow, 0, sizeof(session->flow));
	return HWT_OK;
}

static enum hwt_status compare_runs(struct hwt_diff_data *data, struct hwt_error *err)
{
	const struct hwt_profile *profiles[HWT_SIDES];

	hwt_each_side(i)
		HWT_TRY(measure_run(data->sides[i].session, &data->diff.subjects[i], &profiles[i],
				    err));
	return compare_profiles(data, profiles, err);
}

/* ---- Two calls ---- */

static enum hwt_status find_given_call(struct hwt_session *session, const struct hwt_call_id *id,
				       struct hwt_measured_call *call, enum hwt_sort *sort,
				       struct hwt_error *err)
{
	const struct hwt_question question = { .kind = HWT_ASK_REPORT };

	if (!session->has_begun) {
		HWT_TRY(hwt_session_begin(session, &question, err));
		HWT_TRY(hwt_session_open_flow(session, err));
	}
	HWT_TRY(hwt_choose_sort(&session->recording, sort, err));
	return hwt_flow_find_call(&session->flow, id, call, err);
}

static enum hwt_status find_given_calls(struct hwt_diff_data *data, const struct hwt_call_id *ids,
					enum hwt_sort wanted, struct hwt_error *err)
{
	enum hwt_sort sorts[HWT_SIDES] = { wanted, wanted };

	if (wanted == HWT_SORT_CYCLES)
		return refuse("sort", "given calls", "cycles only choose among a function's calls",
			      err);
	hwt_each_side(i) {
		struct hwt_session *session = data->sides[i].session;

		HWT_TRY(check_step(session,
				   find_given_call(session, &ids[i], &data->diff.subjects[i].call,
						   &sorts[i], err),
				   err));
	}
	data->diff.sort =
		sorts[HWT_BEFORE] == sorts[HWT_AFTER] ? sorts[HWT_AFTER] : HWT_SORT_INSTRUCTIONS;
	return HWT_OK;
}

static enum hwt_status choose_calls(struct hwt_session *session,
				    const struct hwt_diff_request *request, struct hwt_diff *diff,
				    struct hwt_error *err)
{
	const struct hwt_report_request wanted = { .function = request->function,
						   .most_slowest = 1,
						   .sort = request->sort,
						   .wants_median = true };
	struct hwt_report report = { 0 };

	HWT_TRY(check_step(session, hwt_session_report(session, &wanted, &report, err), err));

	const struct hwt_latency *latency = report.latency;
	if (latency->whole < HWT_SIDES) {
		HWT_TRY(hwt_session_judge(session, HWT_OK, err));
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"there is nothing to compare: %s call of '%s' is in the trace from "
				"its start to its end",
				latency->whole ? "only one" : "no", request->function);
	}
	diff->subjects[HWT_BEFORE].call = latency->median.call;
	diff->subjects[HWT_AFTER].call = latency->slowest.items->call;
	hwt_each_side(i)
		diff->subjects[i].call.has_inline = diff->has_inline;
	diff->sort = latency->sort == HWT_SORT_CYCLES ? HWT_SORT_INSTRUCTIONS : latency->sort;
	if (diff->sort != latency->sort)
		hwt_note(&session->recording.notes, HWT_NOTE_NOTICE,
			 "the two calls are chosen by their cycles, and compared by their "
			 "instructions");
	diff->chosen_from = latency->whole;
	return HWT_OK;
}

static enum hwt_status count_call(struct side *side, struct hwt_diff_subject *subject,
				  struct hwt_error *err)
{
	struct hwt_flow *flow = &side->session->flow;

	side->profile.has_inline = flow->options.has_inline;
	HWT_TRY(hwt_flow_select_call(flow, &subject->call, &side->selection, err));
	HWT_TRY(hwt_aggregate_selection(flow, &side->selection,
					hwt_profile_aggregator(&side->profile), err));
	describe(side->session, &flow->summary, subject);
	return HWT_OK;
}

static enum hwt_status compare_calls(struct hwt_diff_data *data, struct hwt_error *err)
{
	const struct hwt_profile *profiles[HWT_SIDES];
	struct hwt_selected_call calls[HWT_SIDES];
	struct hwt_diff *diff = &data->diff;

	hwt_each_side(i) {
		struct side *side = &data->sides[i];

		HWT_TRY(hwt_session_finish(side->session, count_call(side, &diff->subjects[i], err),
					   err));
		profiles[i] = &side->profile;
		calls[i] = (struct hwt_selected_call){ &side->session->flow,
						       &diff->subjects[i].call, &side->selection };
	}
	HWT_TRY(compare_profiles(data, profiles, err));
	return hwt_find_partings(&diff->partings, calls, diff->sort, err);
}

/* ---- All of them ---- */

static enum hwt_status compare(struct hwt_session *session, const struct hwt_diff_request *request,
			       struct hwt_error *err)
{
	struct hwt_diff_data *data = session->diff;

	if (request->function)
		HWT_TRY(choose_calls(data->sides->session, request, &data->diff, err));
	else if (session->options->calls.count)
		HWT_TRY(find_given_calls(data, session->options->calls.items, request->sort, err));
	else
		return compare_runs(data, err);
	return compare_calls(data, err);
}

static void note_gaps(const struct hwt_diff *diff, struct hwt_notes *notes)
{
	hwt_each_side(i) {
		if (diff->subjects[i].gaps)
			hwt_note(notes, HWT_NOTE_WARNING,
				 "the trace %s (%s) has gaps, so it may have done more than is "
				 "counted",
				 hwt_side_name(i), diff->subjects[i].input);
	}
}

static void note_missing_lines(const struct hwt_partings *partings, struct hwt_notes *notes)
{
	const struct hwt_location *branch =
		partings->list.count ? &partings->list.items[0]->branch : NULL;

	if (branch && !hwt_source_at(branch->image, branch->offset).file)
		hwt_note(notes, HWT_NOTE_NOTICE,
			 "%s has no source line where the calls part; that needs its debug "
			 "information",
			 hwt_function_file(hwt_function_at(branch)));
}

enum hwt_status hwt_session_diff(struct hwt_session *session,
				 const struct hwt_diff_request *request,
				 const struct hwt_diff **diff, struct hwt_error *err)
{
	if (session->has_begun)
		return hwt_fail(err, HWT_ERR_USAGE, "a session answers only one question");
	session->has_begun = true;
	HWT_TRY(check_request(session->options, request, err));
	session->diff = calloc(1, sizeof(*session->diff));
	if (!session->diff)
		return hwt_no_memory(err);
	session->diff->diff.has_inline = session->options->has_inline;
	HWT_TRY(create_sessions(session, request, err));
	HWT_TRY(compare(session, request, err));
	*diff = &session->diff->diff;
	note_gaps(*diff, &session->recording.notes);
	note_missing_lines(&(*diff)->partings, &session->recording.notes);
	return HWT_OK;
}
