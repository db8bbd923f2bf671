#include "session/rules.h"

#include <ctype.h>

#include "base/causes.h"
#include "input/open.h"
#include "input/sources.h"

enum input_kind {
	PERF_DATA = 1 << 0, /* a file, a folder or a stream */
	SNAPSHOT = 1 << 1,  /* or an archive, which may hold one */
	BARE_PT = 1 << 2,
	BARE_ETM = 1 << 3,
	COUNTS = 1 << 4,

	ANY_TRACE = PERF_DATA | SNAPSHOT | BARE_PT | BARE_ETM,
};

enum {
	SELECTING = HWT_ASK_FLOW | HWT_ASK_REPORT | HWT_ASK_EXPORT | HWT_ASK_INJECT,
	ANY_QUESTION = SELECTING | HWT_ASK_INFO | HWT_ASK_DUMP | HWT_ASK_ARCHIVE,
};

// clang-format off
static const struct rule {
	enum hwt_option option;
	const char *name;
	unsigned questions, inputs; /* that it applies to */
	const char *counts_lack;    /* what it needs that a counts file does not have */
} rules[] = {
	{ HWT_OPTION_CPU,        "cpu",        SELECTING | HWT_ASK_DUMP, ANY_TRACE, "CPUs" },
	{ HWT_OPTION_PID,        "pid",        SELECTING,      ANY_TRACE,          "processes" },
	{ HWT_OPTION_TID,        "tid",        SELECTING,      ANY_TRACE,          "threads" },
	{ HWT_OPTION_TIME,       "time",       SELECTING,      ANY_TRACE,          "times" },
	{ HWT_OPTION_CALL,       "call",       SELECTING,      ANY_TRACE,          "calls" },
	{ HWT_OPTION_FORMATTED,  "formatted",  ANY_QUESTION,   BARE_ETM,           "trace" },
	{ HWT_OPTION_REGISTER,   "reg",        ANY_QUESTION,   BARE_ETM,           "trace" },
	{ HWT_OPTION_BUFFER,     "buffer",     ANY_QUESTION,   SNAPSHOT,           "trace" },
	{ HWT_OPTION_RAW,        "raw",        ANY_QUESTION,   BARE_PT | BARE_ETM, "trace" },
	{ HWT_OPTION_CPU_MODEL,  "cpu-model",  ANY_QUESTION,   ANY_TRACE,          "trace" },
	{ HWT_OPTION_IMAGE,      "image",      ANY_QUESTION,   ANY_TRACE,          "addresses" },
	{ HWT_OPTION_KALLSYMS,   "kallsyms",   ANY_QUESTION,   ANY_TRACE,          "addresses" },
	{ HWT_OPTION_BINARY,     "binary",     HWT_ASK_EXPORT, ANY_TRACE | COUNTS, NULL },
	{ HWT_OPTION_PER_THREAD, "per-thread", HWT_ASK_FLOW,   ANY_TRACE,          "threads" },
	{ HWT_OPTION_SHARD,      "shard",      HWT_ASK_EXPORT, ANY_TRACE,          "trace" },

	{ HWT_OPTION_GUEST_VMLINUX,  "guestvmlinux",  ANY_QUESTION, ANY_TRACE | COUNTS, NULL },
	{ HWT_OPTION_GUEST_KALLSYMS, "guestkallsyms", ANY_QUESTION, ANY_TRACE, "addresses" },
};
// clang-format on

unsigned hwt_options_given(const struct hwt_session_options *options)
{
	const struct hwt_selection *selection = &options->selection;
	const struct hwt_input *input = &options->input;

	return (selection->cpus.ranges.count ? HWT_OPTION_CPU : 0) |
	       (selection->pids.ranges.count ? HWT_OPTION_PID : 0) |
	       (selection->tids.ranges.count ? HWT_OPTION_TID : 0) |
	       (selection->by_time ? HWT_OPTION_TIME : 0) |
	       (options->calls.count ? HWT_OPTION_CALL : 0) |
	       (input->buffer ? HWT_OPTION_BUFFER : 0) | (input->raw ? HWT_OPTION_RAW : 0) |
	       (input->formatted ? HWT_OPTION_FORMATTED : 0) |
	       (input->registers.count ? HWT_OPTION_REGISTER : 0) |
	       (input->cpu_model ? HWT_OPTION_CPU_MODEL : 0) |
	       (input->images.count ? HWT_OPTION_IMAGE : 0) |
	       (input->search.kallsyms ? HWT_OPTION_KALLSYMS : 0) |
	       (input->search.guest_vmlinux ? HWT_OPTION_GUEST_VMLINUX : 0) |
	       (input->search.guest_kallsyms ? HWT_OPTION_GUEST_KALLSYMS : 0) |
	       (input->search.binary ? HWT_OPTION_BINARY : 0) |
	       (options->shard.count ? HWT_OPTION_SHARD : 0) |
	       (options->per_thread ? HWT_OPTION_PER_THREAD : 0);
}

const char *hwt_option_name(unsigned set)
{
	const struct rule *rule = rules;

	while (!(rule->option & set))
		rule++;
	return rule->name;
}

/* ---- Options and questions ---- */

static enum hwt_status refuse_for_question(const struct rule *rule, enum hwt_question_kind question,
					   struct hwt_error *err)
{
	bool selects = rule->option & HWT_OPTIONS_OF_SELECTION;

	if (selects && question == HWT_ASK_ARCHIVE)
		return hwt_fail_for(
			err, HWT_ERR_USAGE, HWT_CAUSE_OPTION_REFUSED,
			"the option %s does not apply to %s: %s", rule->name, "archive",
			"an archive holds the whole recording; select when you read it");
	if (selects && question == HWT_ASK_DUMP)
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_DUMP_SELECTS_BY_CPU,
				    "the option %s does not apply to packets, which have no thread "
				    "or time until they are decoded",
				    rule->name);
	return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_OPTION_DOES_NOT_APPLY,
			    "the option %s does not apply to %s", rule->name,
			    selects ? "info, which describes the whole recording"
				    : "this question");
}

enum hwt_status hwt_check_line_options(const struct hwt_line_options *lines, bool has_itrace,
				       bool has_fields, struct hwt_error *err)
{
	if (lines->json && has_fields)
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_FIELDS_WITH_JSON,
				    "JSON lines always have every field");
	if (has_itrace && hwt_lines_have_own_form(lines))
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_SAMPLES_WITH_OTHER_LINES,
				    "samples do not go with instructions, calls or the last lines");
	if (lines->calls && (lines->instructions || lines->last))
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_CALLS_WITH_OTHER_LINES,
				    "calls do not go with instructions or the last lines");
	if (lines->full_stack && !lines->last)
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_FULL_STACK_ALONE,
				    "the full stack goes with the last lines");
	return HWT_OK;
}

static enum hwt_status refuse_for_format(const char *name, enum hwt_export_option option,
					 struct hwt_error *err)
{
	return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_OPTION_GOES_WITH,
			    "the option %s goes with %s", name, hwt_exports_taking(option).text);
}

enum hwt_status hwt_check_export_options(const struct hwt_export *format,
					 const struct hwt_export_options *options,
					 const struct hwt_session_options *common,
					 struct hwt_error *err)
{
	/* Counts are of instructions anyway, so to ask for that weight is harmless. */
	bool has_weight = options->weight == HWT_WEIGHT_TIME ||
			  (options->weight && !hwt_export_is_from_counts(format));

	if (options->min_duration && !(format->options & HWT_TAKES_MIN_DURATION))
		return refuse_for_format("min-duration", HWT_TAKES_MIN_DURATION, err);
	if (options->has_no_size_limit && !(format->options & HWT_TAKES_NO_SIZE_LIMIT))
		return refuse_for_format("no-size-limit", HWT_TAKES_NO_SIZE_LIMIT, err);
	if (common->shard.count && !(format->options & HWT_TAKES_SHARD))
		return refuse_for_format("shard", HWT_TAKES_SHARD, err);
	if (common->has_inline && !(format->options & HWT_TAKES_INLINE))
		return refuse_for_format("inline", HWT_TAKES_INLINE, err);
	if (has_weight && !(format->options & HWT_TAKES_WEIGHT))
		return refuse_for_format("weight", HWT_TAKES_WEIGHT, err);
	return HWT_OK;
}

/* ---- Options and inputs ---- */

static enum input_kind kind_of(const char *path, const struct hwt_input *input)
{
	if (hwt_is_counts_file(path))
		return COUNTS;
	if (input->raw)
		return input->raw == HWT_PROTOCOL_CS_ETM ? BARE_ETM : BARE_PT;
	return hwt_is_snapshot(path) || hwt_is_archive(path) ? SNAPSHOT : PERF_DATA;
}

static enum hwt_status refuse_for_trace(const struct rule *rule, struct hwt_error *err)
{
	if (rule->inputs == SNAPSHOT)
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_OPTION_GOES_WITH,
				    "the option %s goes with %s", rule->name,
				    "an Arm snapshot folder");
	return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_NEEDS_BARE_ETM,
			    "the option %s goes with a bare buffer of CoreSight trace", rule->name);
}

/* What the inputs are, taken together. */
struct input_kinds {
	unsigned set;
	const char *counts_file; /* the first; NULL if there is none */
};

/*
 * An option that says how to read trace does no harm to counts files that are merged with some.
 * A selection or a shard must hold for every input, or the sum would be wrong.
 */
static enum hwt_status check_inputs(const struct rule *rule, const struct input_kinds *inputs,
				    struct hwt_error *err)
{
	unsigned unfit = inputs->set & ~rule->inputs;

	if (unfit & ANY_TRACE)
		return refuse_for_trace(rule, err);
	if (unfit &&
	    (inputs->set == COUNTS || rule->option & (HWT_OPTIONS_OF_SELECTION | HWT_OPTION_SHARD)))
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_OPTION_NOT_FOR_COUNTS,
				    "the option %s does not apply to %s: a counts file has no %s",
				    rule->name, inputs->counts_file, rule->counts_lack);
	return HWT_OK;
}

/* ---- Options and the contents of a recording ---- */

static enum hwt_status refuse_for_recording(const char *name, const struct hwt_recording *recording,
					    const char *reason, struct hwt_error *err)
{
	return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_OPTION_REFUSED,
			    "the option %s does not apply to %s: %s", name, recording->input.path,
			    reason);
}

static enum hwt_status check_time_range(struct hwt_recording *recording, struct hwt_error *err)
{
	const struct hwt_timebase *timebase = &recording->metadata.timebase;

	if (hwt_time_unit(timebase) == HWT_TIME_NONE)
		return refuse_for_recording("time", recording, "it has no times", err);
	if (recording->metadata.protocol && !timebase->trace_has_ticks)
		hwt_note(&recording->notes, HWT_NOTE_NOTICE,
			 "without timestamps in the trace, the time range selects whole AUX "
			 "records, by the times at which they were written");
	return HWT_OK;
}

/* The letter after the dash gives the profile, so a name without one would say nothing. */
static enum hwt_status check_arm_core(const char *model, struct hwt_error *err)
{
	const char *dash = strchr(model, '-');

	if (dash && isalpha((unsigned char)dash[1]))
		return HWT_OK;
	return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_NO_SUCH_ARM_CORE,
			    "an Arm core has a name such as Cortex-M4 or Cortex-R5, not '%s'",
			    model);
}

/* In a merge, the option may be meant for another of the inputs, so there is only a notice. */
static enum hwt_status refuse_if_alone(const char *name, struct hwt_recording *recording,
				       const char *reason, bool is_alone, struct hwt_error *err)
{
	enum hwt_status refusal = refuse_for_recording(name, recording, reason, err);

	if (is_alone)
		return refusal;
	hwt_note_text(&recording->notes, HWT_NOTE_NOTICE, err->message, &err->cause);
	return HWT_OK;
}

static enum hwt_status check_cpu_model(const char *model, struct hwt_recording *recording,
				       bool is_alone, struct hwt_error *err)
{
	if (recording->metadata.protocol == HWT_PROTOCOL_INTEL_PT)
		return HWT_OK;
	if (recording->input.raw)
		return check_arm_core(model, err);
	return refuse_if_alone("cpu-model", recording, "it is neither Intel PT nor a bare buffer",
			       is_alone, err);
}

static enum hwt_status check_guest_kernel(const struct hwt_search_options *search,
					  struct hwt_recording *recording, bool is_alone,
					  struct hwt_error *err)
{
	const char *name = search->guest_vmlinux ? "guestvmlinux" : "guestkallsyms";

	if (recording->history.guest.is_present)
		return refuse_if_alone(name, recording,
				       "it is of one whole machine, and holds all its code",
				       is_alone, err);
	if (recording->metadata.protocol != HWT_PROTOCOL_CS_ETM)
		return HWT_OK;
	hwt_vec_each(cpu, &recording->metadata.etm.cpus) {
		if (cpu->kernel_is_at_el2)
			return HWT_OK;
	}
	return refuse_if_alone(
		name, recording,
		"CoreSight tells guests apart only in a recording of a kernel at EL2", is_alone,
		err);
}

enum hwt_status hwt_check_options_for_recording(const struct hwt_session_options *options,
						struct hwt_recording *recording, bool is_alone,
						struct hwt_error *err)
{
	if (options->input.buffer && !recording->snapshot_folder)
		return refuse_for_recording("buffer", recording, "it holds no Arm snapshot", err);
	if (options->selection.by_time)
		HWT_TRY(check_time_range(recording, err));
	if (options->input.search.guest_vmlinux || options->input.search.guest_kallsyms)
		HWT_TRY(check_guest_kernel(&options->input.search, recording, is_alone, err));
	return options->input.cpu_model
		       ? check_cpu_model(options->input.cpu_model, recording, is_alone, err)
		       : HWT_OK;
}

/* ---- Questions and inputs ---- */

static enum hwt_status check_needs_trace(const struct hwt_paths *paths,
					 const struct input_kinds *inputs, struct hwt_error *err)
{
	if (paths->count > 1)
		return hwt_fail(err, HWT_ERR_USAGE,
				"several inputs can be merged only as counts: by plain `report`, "
				"and by `export` to %s",
				hwt_exports_from_counts("or").text);
	if (inputs->counts_file)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"%s has only counts, and no order, stacks or times. It serves "
				"plain `report`, and `export` to %s",
				inputs->counts_file, hwt_exports_from_counts("and").text);
	return HWT_OK;
}

static enum hwt_status refuse_call(const char *case_at_hand, const char *reason,
				   struct hwt_error *err)
{
	return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_OPTION_REFUSED,
			    "the option %s does not apply to %s: %s", "call", case_at_hand, reason);
}

static enum hwt_status check_calls(const struct hwt_session_options *options,
				   const struct hwt_paths *paths, struct hwt_error *err)
{
	if (options->selection.by_time)
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_CALL_WITH_TIME,
				    "a call has its own range of time");
	if (paths->count > 1)
		return refuse_call("several inputs", "an ID names a call in one recording", err);
	if (options->calls.count > 1)
		return refuse_call("several calls at once", "only `hwtrace diff` takes two", err);
	return HWT_OK;
}

enum hwt_status hwt_check_options(const struct hwt_session_options *options,
				  const struct hwt_question *question,
				  const struct hwt_paths *paths, struct hwt_error *err)
{
	unsigned given = hwt_options_given(options);
	struct input_kinds inputs = { 0 };

	hwt_vec_each(path, paths) {
		enum input_kind kind = kind_of(*path, &options->input);

		inputs.set |= kind;
		if (kind == COUNTS && !inputs.counts_file)
			inputs.counts_file = *path;
	}
	for (const struct rule *rule = rules; rule < rules + HWT_COUNT(rules); rule++) {
		if (given & rule->option && !(rule->questions & question->kind))
			return refuse_for_question(rule, question->kind, err);
	}
	if (!question->needs_only_counts)
		HWT_TRY(check_needs_trace(paths, &inputs, err));
	for (const struct rule *rule = rules; rule < rules + HWT_COUNT(rules); rule++) {
		if (given & rule->option)
			HWT_TRY(check_inputs(rule, &inputs, err));
	}
	return options->calls.count ? check_calls(options, paths, err) : HWT_OK;
}
