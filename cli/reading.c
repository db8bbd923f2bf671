#include "cli/reading.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/numbers.h"
#include "cli/parse.h"
#include "cli/remedies.h"
#include "cli/terminal.h"
#include "format/gaps.h"

#define MOST_PROBLEMS_SHOWN 20

void cli_reading_init(struct cli_reading *reading, const struct cli_command *command)
{
	struct rlimit files;

	/* A closed pipe should end the program quietly, and a file size limit give an error. */
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_IGN);

	/* A merge may keep a file open for each binary. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	*reading = (struct cli_reading){
		.command = command,
		.out = { .name = "the output", .fd = STDOUT_FILENO },
	};
}

static enum hwt_status take_time_range(void *target, struct cli_argument argument,
				       struct hwt_error *err)
{
	struct cli_reading *reading = target;

	if (!hwt_parse_time_range(&reading->options.selection, argument.text))
		return hwt_fail(err, HWT_ERR_USAGE,
				"--time takes FROM,UNTIL in seconds, such as 12.5,12.75, not '%s'",
				argument.text);
	return HWT_OK;
}

static enum hwt_status take_call(void *target, struct cli_argument argument, struct hwt_error *err)
{
	struct cli_reading *reading = target;
	struct hwt_call_id id;

	if (!hwt_call_id_parse(argument.text, &id))
		return hwt_fail(err, HWT_ERR_USAGE,
				"--call takes an ID that `report --function` printed, such as "
				"15855:605069:9f3a, not '%s'",
				argument.text);
	return hwt_vec_add(&reading->options.calls, id, err);
}

static enum hwt_status take_input(void *target, struct cli_argument argument, struct hwt_error *err)
{
	struct cli_reading *reading = target;
	bool is_list = *argument.text == '@';
	struct hwt_input_name name = { argument.text + is_list, is_list };

	return hwt_vec_add(&reading->options.names, name, err);
}

static enum hwt_status take_protocol(void *target, struct cli_argument argument,
				     struct hwt_error *err)
{
	struct cli_reading *reading = target;

	(void)err;
	reading->options.input.raw = hwt_raw_protocol(argument.number);
	return HWT_OK;
}

static enum hwt_status take_register(void *target, struct cli_argument argument,
				     struct hwt_error *err)
{
	struct cli_reading *reading = target;

	return hwt_vec_add(&reading->options.input.registers, argument.text, err);
}

static enum hwt_status take_image(void *target, struct cli_argument argument, struct hwt_error *err)
{
	struct cli_reading *reading = target;

	return hwt_vec_add(&reading->options.input.images, argument.text, err);
}

enum hwt_status cli_take_sort(void *target, struct cli_argument argument, struct hwt_error *err)
{
	struct cli_reading *reading = target;

	(void)err;
	reading->sort = (enum hwt_sort)(HWT_SORT_TIME + argument.number);
	return HWT_OK;
}

static const char *const cpu_models[] = { "Cortex-M", "Cortex-R", NULL };

#define AT(member) CLI_MEMBER(struct cli_reading, member)

// clang-format off
const struct cli_option cli_reading_options[] = {
	{ 'i', "input", "INPUT",
	  "a perf.data file or folder, an archive, an Arm snapshot, or -\n"
	  "(perf.data). Counts are merged from several, or from @LIST",
	  .abbreviations = { "in" }, .path = CLI_FILE, .take = take_input,
	  .heading = "For every command that reads a recording" },
	{ 0, "buffer", "NAME", "only this buffer of an Arm snapshot",
	  .to = AT(options.input.buffer) },
	{ 0, "raw", "PROTOCOL", "INPUT is a bare buffer of intel_pt or cs_etm",
	  .choices = hwt_raw_choices, .take = take_protocol },
	{ 0, "formatted", NULL, "that buffer has CoreSight formatter frames",
	  .sets = AT(options.input.formatted) },
	{ 0, "reg", "NAME=VALUE", "a register of its trace unit, such as TRCCONFIGR=0x1041",
	  .take = take_register },
	{ 0, "cpu-model", "MODEL",
	  "Intel's FAMILY/MODEL/STEPPING, for errata; or Cortex-M or Cortex-R",
	  .hints = cpu_models, .to = AT(options.input.cpu_model) },
	{ 0, "image", "FILE[:OFFSET:SIZE][@ADDRESS]",
	  "code at an address; an ELF file alone loads at its own",
	  .path = CLI_FILE, .take = take_image },
	{ 0, "symfs", "DIR", "find code at DIR/path, else under DIR by build ID, else by name",
	  .path = CLI_EXISTING_FOLDER, .to = AT(options.input.search.symfs) },
	{ 0, "buildid-dir", "DIR", "perf's build-ID cache (~/.debug)",
	  .path = CLI_EXISTING_FOLDER, .to = AT(options.input.search.buildid_dir) },
	{ 'k', "vmlinux", "FILE", "the kernel's code and names",
	  .path = CLI_FILE, .to = AT(options.input.search.vmlinux) },
	{ 0, "kallsyms", "FILE", "its names; and its live code, from a kcore in the same folder",
	  .path = CLI_FILE, .to = AT(options.input.search.kallsyms) },
	{ 0, "guestvmlinux", "FILE", "as --vmlinux, for virtual machines on the traced host",
	  .path = CLI_FILE, .to = AT(options.input.search.guest_vmlinux) },
	{ 0, "guestkallsyms", "FILE", "as --kallsyms, for those; it also says where KASLR put their kernel",
	  .path = CLI_FILE, .to = AT(options.input.search.guest_kallsyms) },
	{ 'C', "cpu", "LIST", "only these CPUs, such as 0,2-5",
	  .ids = "CPUs", .to = AT(options.selection.cpus) },
	{ 0, "pid", "LIST", "only these processes",
	  .ids = "processes", .to = AT(options.selection.pids) },
	{ 0, "tid", "LIST", "only these threads",
	  .ids = "threads", .to = AT(options.selection.tids) },
	{ 0, "time", "FROM,UNTIL", "only these times, in seconds; either may be left out",
	  .take = take_time_range, .tag = CLI_CHOOSES_CALLS },
	{ 0, "call", "ID", "only this call and what it calls; `report --function` gives IDs",
	  .take = take_call, .tag = CLI_CHOOSES_CALLS },
	{ 'j', "jobs", "N", "worker threads (all cores)",
	  .least = 1, .most = HWT_MOST_JOBS, .to = AT(options.jobs), .tag = CLI_LEAVES_RESULT },
	{ 0, "engine", "NAME", "auto, fast or reference (auto)",
	  .choices = hwt_engine_choices, .sets = AT(options.has_engine), .to = AT(options.engine) },
	{ 0, "segment-size", "N", "bytes of trace for each piece of work; 0 for the most, 4 MiB",
	  .most = UINT32_MAX, .sets = AT(options.has_segment_size),
	  .to = AT(options.segment_size), .tag = CLI_LEAVES_RESULT },
	{ 0, "strict", NULL, "fail on any gap or warning",
	  .sets = AT(options.strict), .tag = CLI_LEAVES_RESULT },
	{ 'v', "verbose", NULL, "also say what was assumed",
	  .sets = AT(verbose), .tag = CLI_LEAVES_RESULT },
	{ 0 },
};
// clang-format on

/* Only its owner may read a recording, and the owner is root if it was made under sudo. */
static enum hwt_status check_access(const char *path, struct hwt_error *err)
{
	struct hwt_buffer word HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	if (access(path, R_OK) == 0 || errno != EACCES)
		return HWT_OK;
	cli_put_shell_word(&word, path);
	return hwt_fail(err, HWT_ERR_SYSTEM,
			"cannot open %s: Permission denied. If it was recorded under sudo, run: "
			"sudo chown %u:%u %s",
			path, getuid(), getgid(), hwt_buffer_string(&word));
}

enum hwt_status cli_reading_parse(struct cli_reading *reading, int argc, char **argv,
				  struct hwt_error *err)
{
	HWT_TRY(cli_parse(reading->command, argc, argv, reading, err));
	if (optind < argc)
		return hwt_fail(err, HWT_ERR_USAGE, "unexpected '%s'; name the recording with -i",
				argv[optind]);
	return HWT_OK;
}

static void say_notes(void *context, struct hwt_notes *notes)
{
	const struct cli_reading *reading = context;

	cli_say_notes(notes, reading->verbose);
}

static void say_gaps(void *context, const struct hwt_summary *summary)
{
	struct hwt_buffer line HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	const struct cli_reading *reading = context;
	size_t most = reading->verbose ? SIZE_MAX : MOST_PROBLEMS_SHOWN;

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
		cli_put_remedy(&line, &problem->first);
		cli_say("    %s", hwt_buffer_string(&line));
	}
	if (summary->problems.count > most)
		cli_say("  %zu more causes: -v lists all", summary->problems.count - most);
}

enum hwt_status cli_reading_start(struct cli_reading *reading, struct hwt_error *err)
{
	const struct hwt_session_options *options = &reading->options;
	struct hwt_observer observer = { .context = reading, .notes = say_notes, .gaps = say_gaps };

	if (!options->names.count)
		HWT_TRY(check_access(HWT_DEFAULT_INPUT, err));
	else if (options->names.count == 1 && !options->names.items->is_list)
		HWT_TRY(check_access(options->names.items->path, err));
	if (isatty(STDERR_FILENO) && !(reading->streams_to_stdout && isatty(STDOUT_FILENO)))
		observer.progress = cli_show_progress;
	reading->session = hwt_session_create(options, &observer);
	return reading->session ? HWT_OK : hwt_no_memory(err);
}

int cli_reading_finish(struct cli_reading *reading, enum hwt_status status, struct hwt_error *err)
{
	struct hwt_error ignored;

	/* What was printed before a failure shows where it happened. */
	cli_hide_progress();
	if (status == HWT_OK)
		status = hwt_output_flush(&reading->out, err);
	else
		hwt_output_flush(&reading->out, &ignored);
	if (reading->session)
		status = hwt_session_finish(reading->session, status, err);
	if (status == HWT_OK && reading->success_message.size)
		cli_say("%s", hwt_buffer_string(&reading->success_message));

	hwt_session_destroy(&reading->session);
	hwt_session_options_fini(&reading->options);
	hwt_output_fini(&reading->out);
	hwt_buffer_fini(&reading->success_message);
	return cli_exit_status(reading->command, status, err);
}
