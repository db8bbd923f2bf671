#include "cli/advice.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "base/causes.h"

/*
 * What the user reads for each cause. $0 stands for the plain sentence that came with the cause,
 * and $1 to $6 for the values in it.
 */
// clang-format off
static const char *const advice[HWT_CAUSE_COUNT] = {
	/* Opening a recording */
	[HWT_CAUSE_INPUT_IS_TERMINAL] = "-i - reads standard input, which is a terminal",
	[HWT_CAUSE_NOT_PERF_DATA] = "$0. For bare trace, give --raw intel_pt or --raw cs_etm",
	[HWT_CAUSE_COMPRESSED_PERF_DATA] = "$0; pipe it from `zstd -dc` to `-i -`",
	[HWT_CAUSE_REGISTER_SYNTAX] = "--reg takes NAME=VALUE, such as TRCCONFIGR=0x1041, not '$1'",
	[HWT_CAUSE_NO_SUCH_REGISTER] =
		// NOLINTNEXTLINE(bugprone-suspicious-missing-comma): long texts take several lines
		"--reg has no register '$1'; it takes TRCCONFIGR, TRCTRACEIDR, TRCIDR0, 1, 2 and "
		"8, and TRCDEVARCH, or for ETMv3 and PTM, ETMCR, ETMTRACEIDR, ETMIDR and ETMCCER",
	[HWT_CAUSE_REGISTERS_ASSUMED] = "$0; --reg NAME=VALUE sets them",
	[HWT_CAUSE_IMAGE_SYNTAX] = "--image takes FILE[:OFFSET:SIZE][@ADDRESS], not '$1'",
	[HWT_CAUSE_CPU_MODEL_SYNTAX] =
		"--cpu-model takes FAMILY/MODEL/STEPPING, such as 6/85/4, not '$1'",
	[HWT_CAUSE_EMPTY_AUX_SAMPLES] =
		"$1 was recorded with --aux-sample, but none of its $2 samples holds trace",
	[HWT_CAUSE_NO_SNAPSHOT_TAKEN] = "$0. Send SIGUSR2, or record with -Se",
	[HWT_CAUSE_NO_HARDWARE_TRACE] = "$0; record with -e intel_pt//u, -e cs_etm//u or --emulate",
	[HWT_CAUSE_NO_FLOW] =
		"$0; `hwtrace decode --itrace=wp` prints its PTWRITE and power events",
	[HWT_CAUSE_OTHER_TRACE_ID] =
		"trace ID $1 is not the one given with --reg, and is passed over",
	[HWT_CAUSE_LOST_RECORDS] = "$0; record with a larger -m",
	[HWT_CAUSE_THREADS_UNCERTAIN] = "$0; record with tsc=1, or --per-thread",
	[HWT_CAUSE_HIT_OVERWRITTEN] = "$0; record with a larger buffer (-m ,SIZE)",
	[HWT_CAUSE_HIT_PERHAPS_OVERWRITTEN] =
		"$0; record with a larger buffer (-m ,SIZE) or with timestamps",

	/* Decoding and analysis */
	[HWT_CAUSE_TOO_MANY_STACKS] = "$0; choose a part with --time or --tid",
	[HWT_CAUSE_LONG_STACKS_FOLDED] = "$0; --no-size-limit writes them all",
	[HWT_CAUSE_MUCH_IS_INLINED] = "$0; --inline shows those functions",
	[HWT_CAUSE_PERHAPS_INLINED] = "$0. If it may have been inlined, --inline finds it",
	[HWT_CAUSE_NEEDS_REFERENCE_ENGINE] = "$0; use --engine auto",
	[HWT_CAUSE_NO_SUCH_FIELD] = "-F has no field '$1'; the fields are $2",
	[HWT_CAUSE_MIXED_FIELDS] = "-F takes plain fields or +/- changes, not both: $1",
	[HWT_CAUSE_UNKNOWN_THREAD] = "$0; record --per-thread",
	[HWT_CAUSE_UNKNOWN_THREAD_IN_USER_TRACE] = "$0; record the kernel too, or --per-thread",
	[HWT_CAUSE_COUNTS_WITHOUT_VMLINUX] =
		"the counts of $1 are left out: they need --vmlinux FILE",
	[HWT_CAUSE_COUNTS_WITHOUT_GUEST_VMLINUX] =
		"the counts of $1 are left out: they need --guestvmlinux FILE",
	[HWT_CAUSE_GUEST_HAS_ONLY_NAMES] =
		"$0; put a copy of its kcore beside the file of --guestkallsyms, or add "
		"--guestvmlinux FILE",
	[HWT_CAUSE_GUEST_ADDRESS_ASSUMED] =
		"$0; if KASLR moved it, add --guestkallsyms FILE, from the same boot",
	[HWT_CAUSE_ALL_CALLS_TOO_SHORT] =
		"the timeline would be empty: every call is shorter than --min-duration",
	[HWT_CAUSE_NO_SUCH_INSTRUCTIONS] = "$0; give --time nine decimals at most, or a range that `report --function` printed for this recording",
	[HWT_CAUSE_RANGE_FITS_SEVERAL_THREADS] = "$0; choose one with --tid",
	[HWT_CAUSE_NO_SUCH_CALL] = "$0; --call takes an ID that `report --function` printed for this recording and its code",
	[HWT_CAUSE_CALL_WITH_TIME] = "--call does not go with --time: $0",
	[HWT_CAUSE_OTHER_PROCESSES] = "$0, which --pid, --time or --call chooses",
	[HWT_CAUSE_NOTHING_TO_COMPARE] = "diff needs -i BEFORE -i AFTER, or --call ID --call ID, or --function NAME",
	[HWT_CAUSE_BUILD_REPLACED] = "$0; pass a folder that has both builds with --symfs DIR, or `hwtrace archive` a recording before rebuilding",
	[HWT_CAUSE_CANNOT_SORT] = "--sort $1 does not apply to $2: $3",
	[HWT_CAUSE_TIMELINE_OUTSIDE_TIME] =
		"the timeline would be empty: no trace matches the --time given",

	/* Samples made from trace */
	[HWT_CAUSE_SAMPLE_TOO_LARGE] =
		"$0; add --strip, or give --itrace's G and L smaller numbers",
	[HWT_CAUSE_PERIOD_TOO_LONG] = "the period in --itrace is too long",
	[HWT_CAUSE_LETTER_NUMBER] = "--itrace's $1 takes a number from 1 to $2",
	[HWT_CAUSE_SKIP_WITHOUT_NUMBER] = "--itrace's s needs the number of samples to skip",
	[HWT_CAUSE_NO_SUCH_LETTER] =
		"--itrace has no letter '$1' here. It takes i (instructions), y (cycles), b "
		"(branches), c (calls), r (returns), x (transactions), w (ptwrite), p (power), e "
		"(gaps), g (call stacks), l (last branches), G and L (the same for recorded "
		"samples), s (skip) and Z (timeless)",
	[HWT_CAUSE_LISTS_WITHOUT_SAMPLES] =
		"--itrace's g and l add to the samples of i or x, as in i1000ig",
	[HWT_CAUSE_NO_LETTERS] =
		"--itrace needs at least one of the letters i, b, c, r, x, w, p and e",
	[HWT_CAUSE_PERIOD_WITHOUT_TIME] = "$0, as in --itrace=i1000i",
	[HWT_CAUSE_NO_POWER_EVENTS] = "$0, so --itrace's p gives none",
	[HWT_CAUSE_NOTHING_TO_ADD] =
		"--itrace's G and L add nothing: the samples were recorded with their own",
	[HWT_CAUSE_NO_SAMPLES_MADE] = "--itrace gave no sample of the $1 instructions: $2",
	[HWT_CAUSE_ADDING_WITHOUT_TRACE] =
		"--itrace's G and L add to recorded samples from the trace, but $1; add -e "
		"intel_pt//u or -e cs_etm//u when recording",
	[HWT_CAUSE_ADDING_WITHOUT_SAMPLES] =
		"--itrace's G and L add to recorded samples from the trace, but $1; add an event "
		"such as -e cpu-clock when recording, or make some with --itrace=igl",
	[HWT_CAUSE_ADDING_WITHOUT_TIMES] =
		"--itrace's G and L add to recorded samples from the trace, but $1; record with "
		"-T",
	[HWT_CAUSE_ADDING_WITHOUT_TIMESTAMPS] =
		"--itrace's G and L add to recorded samples from the trace, but $1",
	[HWT_CAUSE_ADDING_ACROSS_CLOCKS] =
		"--itrace's G and L add to recorded samples from the trace, but $1; --itrace=igl "
		"makes samples of the trace alone",

	/* The session */
	[HWT_CAUSE_OPTION_DOES_NOT_APPLY] = "--$1 does not apply to $2",
	[HWT_CAUSE_OPTION_NOT_FOR_COUNTS] = "--$1 does not apply to $2: a counts file has no $3",
	[HWT_CAUSE_OPTION_REFUSED] = "--$1 does not apply to $2: $3",
	[HWT_CAUSE_NO_SUCH_ARM_CORE] =
		"for CoreSight trace, --cpu-model takes a core such as Cortex-M4 or Cortex-R5, "
		"not '$1'",
	[HWT_CAUSE_BINARY_UNUSED] = "--binary $0",
	[HWT_CAUSE_BINARY_SELECTS_NOTHING] =
		"--binary only supplies the code and names of $1: this format shows all that ran",
	[HWT_CAUSE_ONLY_SYSTEM_LIBRARIES] = "$0. Name one with --binary",
	[HWT_CAUSE_OPTION_GOES_WITH] = "--$1 goes with $2",
	[HWT_CAUSE_NEEDS_BARE_ETM] = "--formatted and --reg go with --raw cs_etm",
	[HWT_CAUSE_DUMP_SELECTS_BY_CPU] =
		"dump selects only by --cpu, not by --$1: packets have no thread or time until "
		"they are decoded",
	[HWT_CAUSE_FIELDS_WITH_JSON] =
		"-F chooses columns of text; --format jsonl always has every field",
	[HWT_CAUSE_SAMPLES_WITH_OTHER_LINES] =
		"--itrace does not go with --insn, --calls or --last",
	[HWT_CAUSE_CALLS_WITH_OTHER_LINES] = "--calls does not go with --insn or --last",
	[HWT_CAUSE_FULL_STACK_ALONE] = "--full-stack goes with --last",
	[HWT_CAUSE_NOTHING_SELECTED] =
		"no trace matches the --cpu, --pid, --tid, --time or --call given; `hwtrace report` lists what there is",
	[HWT_CAUSE_STRICT] = "failing because of --strict and the $1 above",
	[HWT_CAUSE_STRICT_COUNTS] = "failing because of --strict: the trace behind $1 had gaps",
	[HWT_CAUSE_STRICT_MERGE] = "failing at $1 because of --strict",
	[HWT_CAUSE_OUTPUT_IS_INPUT] = "$0; give another name with -o",
	[HWT_CAUSE_ARCHIVE_TO_TERMINAL] = "$0; name a file with -o",
	[HWT_CAUSE_NO_TIMES_TO_WEIGH] = "$0; leave out --weight time",
	[HWT_CAUSE_PROFILES_NEED_FOLDER] =
		"$0: name one with --binary FILE, or a folder with -o",
	[HWT_CAUSE_PROFILE_IS_PERF_SCRIPT] =
		"$0: give it to llvm-profgen with --perfscript, not --unsymbolized-profile",
	[HWT_CAUSE_SYSTEM_LIBRARY_LEFT_OUT] = "$1 is left out, as it is not named with --binary",
	[HWT_CAUSE_COUNTED_FILE_MISSING] = "$0; pass --binary FILE or --symfs DIR",
	[HWT_CAUSE_NO_SOURCE_FILE] = "$0; name the folder that has it with --prefix",
	[HWT_CAUSE_NO_LINE_TABLES] =
		"$0. Build with -g, or pass the unstripped file with --binary",

	/* Recording */
	[HWT_CAUSE_NO_SUCH_USER_REGISTER] = "$0; --user-regs=? lists them",
	[HWT_CAUSE_OUTPUT_IS_PIPE] = "$0; name a file with -o",
	[HWT_CAUSE_SNAPSHOT_IGNORED] = "ignored a request for a snapshot, which needs -S",
	[HWT_CAUSE_CONTROL] = "--control: $0",
	[HWT_CAUSE_CONTROL_SYNTAX] =
		"--control takes fifo:PATH[,ACK_PATH] or fd:N[,ACK_N], not '$1'",
	[HWT_CAUSE_ONLY_IN_SYNTAX] = "--only-in takes FUNCTION or FUNCTION@FILE",
	[HWT_CAUSE_ONLY_IN_WITHOUT_TRACE] =
		"--only-in needs intel_pt or cs_etm, as the first event of its group",
	[HWT_CAUSE_TRIGGER] = "--trigger: $0",
	[HWT_CAUSE_TRIGGER_NOT_IN_KERNEL] = "--trigger: $0; for a program's, give a command or -p",
	[HWT_CAUSE_TRIGGER_CANNOT_HOLD] = "--trigger: $0; start it yourself and use -p",
	[HWT_CAUSE_TRY_OTHER_CPUS] = "$0, or choose other CPUs with -C",
	[HWT_CAUSE_FILTER_IGNORED] = "the kernel would ignore --filter on the $1 of CPU $2",
	[HWT_CAUSE_FILTER_TOO_LARGE] =
		"--filter needs $1 address comparators (two for a range, one for a start or a "
		"stop), and the $2 of CPU $3 has $4",
	[HWT_CAUSE_FILTER] = "--filter: $0",
	[HWT_CAUSE_CANNOT_FLUSH] = "$0 (--flush-interval 0 records without that)",
	[HWT_CAUSE_FILTER_WITHOUT_FILE] = "--filter needs @FILE, as the kernel is not traced",
	[HWT_CAUSE_FILTER_ON_CPUS] =
		"the kernel filters by file only for a command, -p or -t; not with -a or -C",
	[HWT_CAUSE_FILTER_SYNTAX] =
		"--filter takes 'filter|start|stop|tracestop START [/ SIZE] [@FILE]', such as "
		"'filter main @ ./prog'",
	[HWT_CAUSE_CPUS_AND_TASKS] =
		"-a and -C record CPUs, and -p and -t record tasks; choose one kind",
	[HWT_CAUSE_PER_THREAD_IGNORED] =
		"--per-thread is ignored when whole CPUs are recorded; `hwtrace decode "
		"--per-thread` still sorts the trace by thread",
	[HWT_CAUSE_FILTER_MISPLACED] = "--filter must follow the trace event, not $1",
	[HWT_CAUSE_PER_CPU_INSTEAD] =
		"$0; `hwtrace decode --per-thread` still sorts the trace by thread",
	[HWT_CAUSE_PER_THREAD_NEW_CPU] =
		"with --per-thread, the kernel uses only the trace units that it knew at the "
		"start",
	[HWT_CAUSE_AUX_SAMPLE_WITH_SNAPSHOT] =
		"--aux-sample cannot be combined with -S or --trigger",
	[HWT_CAUSE_AUX_SAMPLE_ON_ETM] =
		"the kernel has --aux-sample only for intel_pt; with cs_etm, use -S or --trigger",
	[HWT_CAUSE_AUX_SAMPLE_WITHOUT_GROUP] =
		"--aux-sample needs a group that the trace event leads, such as -e "
		"'{intel_pt//u,cycles:u}'",
	[HWT_CAUSE_NO_TRACE_EVENT] =
		"-S, --trigger and -m ,SIZE need a trace event: intel_pt or cs_etm",
	[HWT_CAUSE_AUX_AREA_TOO_SMALL] = "$0; raise -m ,SIZE",
	[HWT_CAUSE_REGISTERS_ADDED] =
		"--call-graph dwarf cannot unwind without IP and SP, so --user-regs gains: $1",
	[HWT_CAUSE_NO_AUX_ACTION] =
		"this kernel cannot pause and resume $1, as aux-action and --only-in ask; that "
		"came in Linux $2. --filter can limit the trace to some code",
	[HWT_CAUSE_NO_PERF_EVENTS] = "$0; --emulate needs none",
	[HWT_CAUSE_EVENT_REFUSED] = "$0 (-v shows its settings)",
	[HWT_CAUSE_LOCKED_MEMORY] = "$0 with -m",
	[HWT_CAUSE_SINK_REFUSED] =
		"$0. Try another sink, other CPUs with -C, or a smaller -m ,SIZE",
	[HWT_CAUSE_CANNOT_MAP_BUFFERS] = "$0; try a smaller -m",
	[HWT_CAUSE_TRIGGER_NEW_CPU] = "CPU $1 came online, and --trigger does not fire there",
	[HWT_CAUSE_TEST_OF_ALL_CPUS] = "with -a: $1",

	/* Recording under QEMU */
	[HWT_CAUSE_ANSWER_WITHOUT_PLUGIN] = "--known-answer needs a QEMU that loads plugins",
	[HWT_CAUSE_QEMU_ENDED_EARLY] = "$0. If it could not load the plugin, try --qemu-log",
	[HWT_CAUSE_EVENT_FOR_OTHER_ARCH] =
		"-e asks for $1, but $2 is an $3 program, which is emulated with $4",
	[HWT_CAUSE_NO_EMULATED_AUX_ACTION] =
		"$0; record all, and choose with `hwtrace report --function`",
	[HWT_CAUSE_NO_SUCH_GUEST_CPU] = "-C asks for CPU $1, but the guest has $2 CPU$3",
	[HWT_CAUSE_GUEST_IMAGE] = "--image: $0",
	[HWT_CAUSE_GUEST_WITHOUT_SYMBOLS] =
		"$0; for its names, read the recording with --vmlinux or --kallsyms",
	[HWT_CAUSE_TRIGGER_NOT_IN_GUEST] =
		"--trigger: $0. Give its address, or its file with --image, --vmlinux or "
		"--kallsyms",
	[HWT_CAUSE_EVENT_FOR_GUEST] = "-e asks for $1, but an Arm guest is traced with cs_etm",
	[HWT_CAUSE_GUEST_PER_THREAD] = "--per-thread cannot apply to a whole machine, which $2",
	[HWT_CAUSE_GUEST_SWITCH_EVERY] = "--switch-every cannot apply to a whole machine, which $2",
	[HWT_CAUSE_GUEST_KNOWN_ANSWER] = "--known-answer cannot apply to a whole machine, which $2",
	[HWT_CAUSE_GUEST_QEMU_LOG] = "--qemu-log cannot apply to a whole machine, which $2",
	[HWT_CAUSE_GUEST_FLUSH_INTERVAL] =
		"--flush-interval cannot apply to a whole machine, which $2",
	[HWT_CAUSE_GUEST_NO_KCORE] = "--no-kcore cannot apply to a whole machine, which $2",
	[HWT_CAUSE_GUEST_BUFFER_SIZE] = "-m cannot apply to a whole machine, which $2",
};
// clang-format on

static void append(struct cli_message *message, const char *text, size_t length)
{
	size_t used = strlen(message->text);

	snprintf(message->text + used, sizeof(message->text) - used, "%.*s", (int)length, text);
}

static struct cli_message explain(const char *plain, const struct hwt_cause *cause)
{
	struct cli_message message = { "" };
	const char *wording = advice[cause->kind];

	if (!wording) {
		append(&message, plain, strlen(plain));
		return message;
	}
	append(&message, plain, cause->sentence.start);
	for (const char *c = wording; *c; c++) {
		if (*c == '$' && isdigit((unsigned char)c[1])) {
			int number = *++c - '0';
			struct hwt_span span = number ? cause->values[number - 1] : cause->sentence;

			append(&message, plain + span.start, span.end - span.start);
		} else {
			append(&message, c, 1);
		}
	}
	append(&message, plain + cause->sentence.end, strlen(plain + cause->sentence.end));
	return message;
}

struct cli_message cli_explain(const struct hwt_error *err)
{
	return explain(err->message, &err->cause);
}

struct cli_message cli_explain_note(const struct hwt_note *note)
{
	return explain(note->text, &note->cause);
}

void cli_put_explained(struct hwt_buffer *out, const char *text, const struct hwt_cause *cause)
{
	hwt_buffer_text(out, explain(text, cause).text);
}
