#include "cli/reading.h"

#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "base/workers.h"
#include "cli/terminal.h"
#include "format/words.h"

#define MOST_PROBLEMS_SHOWN 20

// clang-format off
const char cli_reading_help[] =
	"\nFor every command that reads a recording:\n"
	"  -i, --input INPUT      a perf.data file or folder, an archive, an Arm snapshot, or -\n"
	"                         (perf.data). Counts are merged from several, or from @LIST\n"
	"      --buffer NAME      only this buffer of an Arm snapshot\n"
	"      --raw PROTOCOL     INPUT is a bare buffer of intel_pt or cs_etm\n"
	"      --formatted        that buffer has CoreSight formatter frames\n"
	"      --reg NAME=VALUE   a register of its trace unit, such as TRCCONFIGR=0x1041\n"
	"      --cpu-model MODEL  Intel's FAMILY/MODEL/STEPPING, for errata; or Cortex-M or Cortex-R\n"
	"      --image FILE[:OFFSET:SIZE][@ADDRESS]\n"
	"                         code at an address; an ELF file alone loads at its own\n"
	"      --symfs DIR        find code at DIR/path, else under DIR by build ID, else by name\n"
	"      --buildid-dir DIR  perf's build-ID cache (~/.debug)\n"
	"  -k, --vmlinux FILE     the kernel's code and names\n"
	"      --kallsyms FILE    its names; and its live code, from a kcore in the same folder\n"
	"  -C, --cpu LIST         only these CPUs, such as 0,2-5\n"
	"      --pid LIST         only these processes\n"
	"      --tid LIST         only these threads\n"
	"      --time FROM,UNTIL  only these times, in seconds; either may be left out\n"
	"  -j, --jobs N           worker threads (all cores)\n"
	"      --engine NAME      auto, fast or reference (auto)\n"
	"      --segment-size N   bytes of trace for each piece of work; 0 leaves it uncut\n"
	"      --strict           fail on any gap or warning\n"
	"  -v, --verbose          also say what was assumed\n";
// clang-format on

void cli_reading_init(struct cli_reading *reading, const struct cli_command *command)
{
	const char *home = getenv("HOME");
	struct rlimit files;

	/* Whatever we inherited, a closed pipe ends us quietly, and a size limit with a message. */
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_IGN);

	/* A merge may keep a file open for each binary. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	*reading = (struct cli_reading){
		.command = command,
		.input.path = "perf.data",
		.options = { .engine = HWT_ENGINE_AUTO,
			     .jobs = (unsigned)hwt_min(hwt_core_count(), HWT_MOST_JOBS),
			     .segment_size = HWT_SEGMENT_SIZE_FOR_COUNTS },
		.out = { .name = "the output", .fd = STDOUT_FILENO },
	};
	if (home) {
		snprintf(reading->default_cache, sizeof(reading->default_cache), "%s/.debug", home);
		reading->input.search.buildid_dir = reading->default_cache;
	}
}

/* Seconds with up to nine decimals. `*time` is left alone if there are no digits. */
static const char *take_seconds(const char *text, uint64_t *time)
{
	uint64_t unit = 1000000000;
	char *end;

	if (!isdigit((unsigned char)*text))
		return text;
	*time = hwt_min(strtoull(text, &end, 10), UINT64_MAX / unit - 1) * unit;
	if (*end != '.')
		return end;
	for (end++; isdigit((unsigned char)*end) && unit > 1; end++)
		*time += (uint64_t)(*end - '0') * (unit /= 10);
	return end;
}

static enum hwt_status take_time_range(struct hwt_selection *selection, const char *text,
				       struct hwt_error *err)
{
	selection->by_time = true;
	selection->from = 0;
	selection->until = UINT64_MAX;

	const char *rest = take_seconds(text, &selection->from);
	if (*rest == ',')
		rest = take_seconds(rest + 1, &selection->until);
	if (*rest || !*text || selection->from > selection->until)
		return hwt_fail(err, HWT_ERR_USAGE,
				"--time takes FROM,UNTIL in seconds, such as 12.5,12.75, not '%s'",
				text);
	return HWT_OK;
}

static enum hwt_status take_folder(const char *flag, const char *path, const char **folder,
				   struct hwt_error *err)
{
	struct stat status;

	if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
		return hwt_fail(err, HWT_ERR_USAGE, "%s needs a folder, and %s is not one", flag,
				path);
	*folder = path;
	return HWT_OK;
}

/* One path to a line. */
static enum hwt_status take_list(struct cli_reading *reading, const char *name,
				 struct hwt_error *err)
{
	struct hwt_buffer file HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	size_t before = reading->paths.count;

	HWT_TRY(hwt_read_whole(name, &file, err));

	struct hwt_cursor text = hwt_cursor_of(&file);
	hwt_text_take(&text, HWT_BYTE_ORDER_MARK);
	while (hwt_cursor_left(&text)) {
		struct hwt_cursor line = hwt_text_trim(hwt_text_line(&text));

		if (!hwt_cursor_left(&line) || hwt_text_take(&line, "#"))
			continue;

		const char *path =
			hwt_arena_printf(&reading->listed, "%.*s", HWT_TEXT_ARGUMENTS(line));
		HWT_TRY(path ? hwt_vec_add(&reading->paths, path, err) : hwt_no_memory(err));
	}
	return reading->paths.count > before
		       ? HWT_OK
		       : hwt_fail(err, HWT_ERR_CORRUPT, "%s lists no input", name);
}

static enum hwt_status take_input_option(struct hwt_input *input, int option, const char *argument,
					 struct hwt_error *err)
{
	static const char *const protocols[] = { "intel_pt", "cs_etm", NULL };
	unsigned choice;

	switch (option) {
	case CLI_SYMFS:
		return take_folder("--symfs", argument, &input->search.symfs, err);
	case CLI_BUILDID_DIR:
		return take_folder("--buildid-dir", argument, &input->search.buildid_dir, err);
	case CLI_IMAGE:
		return hwt_vec_add(&input->images, argument, err);
	case CLI_REGISTER:
		return hwt_vec_add(&input->registers, argument, err);
	case CLI_RAW:
		HWT_TRY(cli_parse_choice("--raw", argument, protocols, &choice, err));
		input->raw = choice ? HWT_PROTOCOL_CS_ETM : HWT_PROTOCOL_INTEL_PT;
		break;
	case CLI_FORMATTED:
		input->formatted = true;
		break;
	case 'k':
		input->search.vmlinux = argument;
		break;
	case CLI_KALLSYMS:
		input->search.kallsyms = argument;
		break;
	case CLI_CPU_MODEL:
		input->cpu_model = argument;
		break;
	default:
		input->buffer = argument;
	}
	return HWT_OK;
}

enum hwt_status cli_reading_take(void *context, int option, const char *argument,
				 struct hwt_error *err)
{
	static const char *const engines[] = { "fast", "reference", "auto", NULL };
	struct cli_reading *reading = context;
	struct hwt_flow_options *options = &reading->options;
	uint64_t number;
	unsigned choice;

	switch (option) {
	case 'i':
		return *argument == '@' ? take_list(reading, argument + 1, err)
					: hwt_vec_add(&reading->paths, argument, err);
	case 'C':
		return hwt_idset_parse(&options->selection.cpus, argument, "CPUs", err);
	case CLI_PID:
		return hwt_idset_parse(&options->selection.pids, argument, "processes", err);
	case CLI_TID:
		return hwt_idset_parse(&options->selection.tids, argument, "threads", err);
	case CLI_TIME:
		return take_time_range(&options->selection, argument, err);
	case 'j':
		HWT_TRY(cli_parse_number("-j", argument, 1, HWT_MOST_JOBS, &number, err));
		options->jobs = (unsigned)number;
		break;
	case CLI_ENGINE:
		HWT_TRY(cli_parse_choice("--engine", argument, engines, &choice, err));
		options->engine = choice;
		break;
	case CLI_SEGMENT_SIZE:
		reading->has_segment_size = true;
		return cli_parse_number("--segment-size", argument, 0, UINT32_MAX,
					&options->segment_size, err);
	case CLI_STRICT:
		reading->strict = true;
		break;
	case 'v':
		reading->verbose = true;
		break;
	default:
		return take_input_option(&reading->input, option, argument, err);
	}
	return HWT_OK;
}

/* A recording is its owner's alone, and that is root if it was made under sudo. */
static enum hwt_status check_access(const struct cli_reading *reading, struct hwt_error *err)
{
	struct hwt_buffer path HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	if (access(reading->input.path, R_OK) == 0 || errno != EACCES)
		return HWT_OK;
	cli_put_shell_word(&path, reading->input.path);
	return hwt_fail(err, HWT_ERR_SYSTEM,
			"cannot open %s: Permission denied. If it was recorded under sudo, run: "
			"sudo chown %u:%u %s",
			reading->input.path, getuid(), getgid(), hwt_buffer_string(&path));
}

enum hwt_status cli_reading_parse(struct cli_reading *reading, const struct cli_syntax *syntax,
				  int argc, char **argv, void *context, struct hwt_error *err)
{
	HWT_TRY(cli_parse(reading->command, syntax, argc, argv, context, err));
	if (optind < argc)
		return hwt_fail(err, HWT_ERR_USAGE, "unexpected '%s'; name the recording with -i",
				argv[optind]);
	if (!reading->paths.count)
		HWT_TRY(hwt_vec_add(&reading->paths, reading->input.path, err));
	reading->input.path = reading->paths.items[0];
	return reading->paths.count == 1 ? check_access(reading, err) : HWT_OK;
}

enum hwt_status cli_reading_protect(const struct cli_reading *reading, const char *path,
				    struct hwt_error *err)
{
	const struct hwt_search_options *search = &reading->input.search;
	bool is_read = (search->binary && hwt_is_same_file(path, search->binary)) ||
		       (search->vmlinux && hwt_is_same_file(path, search->vmlinux));

	hwt_vec_each(input, &reading->paths)
		is_read |= hwt_is_same_file(path, *input);
	return is_read ? hwt_fail(err, HWT_ERR_USAGE, "%s is an input; give another name with -o",
				  path)
		       : HWT_OK;
}

enum hwt_status cli_reading_create(struct cli_reading *reading, const char *path, mode_t mode,
				   struct hwt_error *err)
{
	HWT_TRY(cli_reading_protect(reading, path, err));
	HWT_TRY(hwt_atomic_file_open(&reading->draft, path, mode, err));
	reading->out.name = reading->draft.path;
	reading->out.fd = reading->draft.fd;
	return HWT_OK;
}

enum hwt_status cli_reading_open(struct cli_reading *reading, struct hwt_error *err)
{
	if (reading->paths.count > 1 && !reading->merges)
		return hwt_fail(err, HWT_ERR_USAGE,
				"several inputs can be merged only as counts: by plain `report`, "
				"and by `export` to autofdo, llvm, bolt, lcov or counts");
	if (isatty(STDERR_FILENO) && !(reading->prints_at_once && isatty(reading->out.fd)) &&
	    reading->paths.count == 1)
		reading->options.progress = cli_show_progress;
	HWT_TRY(hwt_recording_open(&reading->recording, &reading->input, err));
	if (reading->recording.emulator)
		hwt_note(&reading->recording.notes, HWT_NOTE_NOTICE,
			 "this trace is emulated (%s): its times are not those of hardware",
			 reading->recording.emulator);
	return HWT_OK;
}

enum hwt_status cli_reading_open_flow(struct cli_reading *reading, struct hwt_error *err)
{
	HWT_TRY(cli_reading_open(reading, err));
	return hwt_flow_init(&reading->flow, &reading->recording, &reading->options, err);
}

enum hwt_status cli_reading_open_for(struct cli_reading *reading, struct hwt_itrace *itrace,
				     bool is_chosen, struct hwt_error *err)
{
	struct hwt_recording *recording = &reading->recording;

	reading->input.timeless = itrace->timeless;
	HWT_TRY(cli_reading_open(reading, err));
	if (!hwt_metadata_shows_flow(&recording->metadata) && (!is_chosen || itrace->hw_events) &&
	    !hwt_itrace_adds_to_samples(itrace)) {
		hwt_note(&recording->notes, HWT_NOTE_NOTICE,
			 "the trace was recorded with branch=0 or notnt, so it has events but no "
			 "flow");
		*itrace =
			(struct hwt_itrace){ .gaps = itrace->gaps,
					     .skip = itrace->skip,
					     .hw_events = is_chosen ? itrace->hw_events
								    : HWT_HW_EVENTS_PTWRITE |
									      HWT_HW_EVENTS_POWER };
	}
	reading->options.wants_only_hw_events = itrace->hw_events && !hwt_itrace_needs_flow(itrace);
	HWT_TRY(hwt_flow_init(&reading->flow, recording, &reading->options, err));
	return hwt_itrace_fit(itrace, recording, err);
}

static void say_problems(const struct hwt_summary *summary, size_t most)
{
	struct hwt_buffer line HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	if (summary->gaps)
		cli_say("the trace has %s gap%s that could not be decoded:",
			hwt_group_digits(summary->gaps).text, hwt_plural(summary->gaps));
	for (size_t i = 0; i < hwt_min(summary->problems.count, most); i++) {
		const struct hwt_problem *problem = summary->problems.items[i];

		line.size = 0;
		hwt_describe_extent(&line, problem);
		hwt_buffer_text(&line, ": ");
		hwt_describe_gap(&line, &problem->first, problem->stream);
		cli_say("  %s", hwt_buffer_string(&line));
		line.size = 0;
		hwt_describe_remedy(&line, &problem->first);
		cli_say("    %s", hwt_buffer_string(&line));
	}
	if (summary->problems.count > most)
		cli_say("  %zu more causes: -v lists all", summary->problems.count - most);
}

static enum hwt_status judge(const struct cli_reading *reading, struct hwt_error *err)
{
	const struct hwt_selection *wanted = &reading->options.selection;
	const struct hwt_summary *summary = &reading->flow.summary;
	bool selects = wanted->cpus.ranges.count || wanted->pids.ranges.count ||
		       wanted->tids.ranges.count || wanted->by_time;

	bool has_result = summary->totals.instructions || summary->totals.hw_events ||
			  (summary->samples && !reading->recording.metadata.protocol);

	if (reading->flow.recording && !has_result && !reading->needs_no_result) {
		if (summary->gaps)
			return hwt_fail(err, HWT_ERR_CORRUPT,
					"nothing could be decoded, for the reasons above");
		if (summary->totals.unsynced_bytes && !selects)
			return hwt_fail(err, HWT_ERR_CORRUPT,
					"nothing could be decoded: there is no sync point in %s",
					reading->recording.perf.events.count
						? "the snapshots or samples; take larger ones"
						: "the buffer; check the protocol, and whether it "
						  "is formatted");
		if (selects)
			return hwt_fail(err, HWT_ERR_CORRUPT,
					"no trace matches the --cpu, --pid, --tid or --time given; "
					"`hwtrace report` lists what there is");
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"nothing could be decoded: the trace shows no instruction running; "
				"`hwtrace dump` lists what it holds");
	}
	if (reading->strict && (summary->gaps || reading->recording.notes.has_warning))
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"failing because of --strict and the %s above",
				summary->gaps ? "gaps" : "warning");
	return HWT_OK;
}

enum hwt_status cli_reading_conclude(struct cli_reading *reading, enum hwt_status status,
				     struct hwt_error *err)
{
	cli_say_notes(&reading->recording.notes, reading->verbose);
	HWT_TRY(status);
	say_problems(&reading->flow.summary, reading->verbose ? SIZE_MAX : MOST_PROBLEMS_SHOWN);
	return judge(reading, err);
}

void cli_reading_close(struct cli_reading *reading)
{
	hwt_flow_fini(&reading->flow);
	hwt_recording_close(&reading->recording);
	memset(&reading->flow, 0, sizeof(reading->flow));
	memset(&reading->recording, 0, sizeof(reading->recording));
}

int cli_reading_finish(struct cli_reading *reading, enum hwt_status status, struct hwt_error *err)
{
	struct hwt_selection *selection = &reading->options.selection;
	struct hwt_error ignored;

	/* What was printed before a failure shows where it happened. */
	cli_hide_progress();
	if (status == HWT_OK)
		status = hwt_output_flush(&reading->out, err);
	else
		hwt_output_flush(&reading->out, &ignored);
	status = cli_reading_conclude(reading, status, err);
	if (status == HWT_OK && reading->draft.path)
		status = hwt_atomic_file_commit(&reading->draft, err);
	if (status == HWT_OK && reading->closing_words.size)
		cli_say("%s", hwt_buffer_string(&reading->closing_words));

	cli_reading_close(reading);
	hwt_bundle_destroy(&reading->merged_code);
	hwt_output_fini(&reading->out);
	hwt_atomic_file_close(&reading->draft);
	hwt_buffer_fini(&reading->closing_words);
	hwt_input_fini(&reading->input);
	hwt_vec_fini(&reading->paths);
	hwt_arena_fini(&reading->listed);
	hwt_idset_fini(&selection->cpus);
	hwt_idset_fini(&selection->pids);
	hwt_idset_fini(&selection->tids);
	return cli_exit_status(reading->command, status, err);
}
