#include "cli/record_flags.h"

#include "aux/frames.h"
#include "base/text.h"
#include "cli/parse.h"
#include "record/emulate/system/command.h"

#define LARGEST_BUFFER (UINT64_C(1) << 36)
#define LARGEST_STACK_DUMP 65528

/* Tags for the options that work only with the kernel's recorder, or only under QEMU. */
enum source {
	ANY_SOURCE,
	KERNEL,
	KERNEL_OR_GUEST,
	EMULATOR,
};

static struct hwt_record_options *options_of(void *target)
{
	return &((struct cli_record_flags *)target)->options;
}

/* A number with B, K, M or G, or else of `unit` bytes each. */
static enum hwt_status parse_size(const char *flag, struct hwt_cursor text, uint64_t unit,
				  uint64_t *size, struct hwt_error *err)
{
	static const char suffixes[] = "bkmg";
	struct hwt_cursor rest = text;
	uint64_t number = 0;

	hwt_text_take_number(&rest, 0, &number);

	const char *suffix =
		hwt_cursor_left(&rest) == 1 ? strchr(suffixes, hwt_cursor_u8(&rest) | 0x20) : "";
	if (suffix && *suffix)
		unit = HWT_BIT(10 * (suffix - suffixes));
	if (!suffix || hwt_cursor_left(&rest) || !number || number > LARGEST_BUFFER / unit)
		return hwt_fail(err, HWT_ERR_USAGE, "%s takes a size such as 64K or 4M, not '%.*s'",
				flag, HWT_TEXT_ARGUMENTS(text));
	*size = number * unit;
	return HWT_OK;
}

static enum hwt_status take_buffer_sizes(void *target, struct cli_argument argument,
					 struct hwt_error *err)
{
	struct cli_record_flags *flags = target;
	struct hwt_cursor aux = hwt_text_of(argument.text),
			  data = hwt_cursor_split(&aux, strcspn(argument.text, ","));
	bool has_aux = hwt_text_take(&aux, ",");

	if (hwt_cursor_left(&data) || !has_aux)
		HWT_TRY(parse_size("-m", data, flags->host.page_size, &flags->options.data_size,
				   err));
	if (has_aux)
		HWT_TRY(parse_size("-m", aux, flags->host.page_size, &flags->options.aux_size,
				   err));
	flags->options.aux_size += -flags->options.aux_size % HWT_FRAME_SIZE;
	return HWT_OK;
}

static enum hwt_status take_snapshot(void *target, struct cli_argument argument,
				     struct hwt_error *err)
{
	struct hwt_record_options *options = options_of(target);
	struct hwt_cursor rest = hwt_text_of(argument.text ? argument.text : "");

	options->snapshot = true;
	options->snapshot_at_exit |= hwt_text_take(&rest, "e");
	if (hwt_cursor_left(&rest))
		HWT_TRY(parse_size("-S", rest, 1, &options->snapshot_size, err));
	options->snapshot_size += -options->snapshot_size % HWT_FRAME_SIZE;
	return HWT_OK;
}

static enum hwt_status take_call_graph(void *target, struct cli_argument argument,
				       struct hwt_error *err)
{
	struct hwt_record_options *options = options_of(target);

	if (!argument.text) { /* -g does not override an earlier --call-graph */
		options->call_graph = options->call_graph ? options->call_graph : HWT_CALL_GRAPH_FP;
		return HWT_OK;
	}

	struct hwt_cursor rest = hwt_text_of(argument.text);
	options->call_graph =
		hwt_text_take(&rest, "dwarf") ? HWT_CALL_GRAPH_DWARF : HWT_CALL_GRAPH_FP;
	if (strcmp(argument.text, "fp") == 0 || strcmp(argument.text, "dwarf") == 0)
		return HWT_OK;
	if (options->call_graph != HWT_CALL_GRAPH_DWARF || !hwt_text_take(&rest, ","))
		return hwt_fail(err, HWT_ERR_USAGE,
				"--call-graph takes fp or dwarf[,SIZE], not '%s'", argument.text);
	HWT_TRY(parse_size("--call-graph dwarf", rest, 1, &options->stack_size, err));
	options->stack_size += -options->stack_size % 8;
	if (options->stack_size > LARGEST_STACK_DUMP)
		return hwt_fail(err, HWT_ERR_USAGE, "a sample holds at most %d bytes of stack",
				LARGEST_STACK_DUMP);
	return HWT_OK;
}

/* As in perf, a filter applies to the event that was given before it. */
static enum hwt_status take_filter(void *target, struct cli_argument argument,
				   struct hwt_error *err)
{
	struct cli_record_flags *flags = target;
	struct hwt_event_spec *last = hwt_vec_last(&flags->options.events.specs);
	struct hwt_event_spec *trace = hwt_events_trace(&flags->options.events);
	const char **filter = !last				       ? &flags->early_filter
			      : trace && trace->leader == last->leader ? &trace->filter
								       : &last->filter;

	*filter = *filter ? hwt_arena_printf(&flags->options.events.strings, "%s,%s", *filter,
					     argument.text)
			  : argument.text;
	return *filter ? HWT_OK : hwt_no_memory(err);
}

static enum hwt_status take_delay(void *target, struct cli_argument argument, struct hwt_error *err)
{
	struct hwt_record_options *options = options_of(target);
	uint64_t delay = 0;

	if (strcmp(argument.text, "-1") != 0)
		HWT_TRY(cli_parse_number("-D", argument.text, 0, INT_MAX, &delay, err));
	options->delay_ms = *argument.text == '-' ? HWT_UNTIL_ENABLED : (int64_t)delay;
	return HWT_OK;
}

static enum hwt_status take_event(void *target, struct cli_argument argument, struct hwt_error *err)
{
	return hwt_events_parse(&options_of(target)->events, argument.text, err);
}

static enum hwt_status take_image(void *target, struct cli_argument argument, struct hwt_error *err)
{
	return hwt_vec_add(&options_of(target)->images, argument.text, err);
}

static enum hwt_status take_only_in(void *target, struct cli_argument argument,
				    struct hwt_error *err)
{
	struct hwt_record_options *options = options_of(target);

	if (options->only_in)
		return hwt_fail(err, HWT_ERR_USAGE, "--only-in takes one function");
	options->only_in = argument.text;
	return HWT_OK;
}

static enum hwt_status take_aux_sample_size(void *target, struct cli_argument argument,
					    struct hwt_error *err)
{
	if (!argument.text)
		return HWT_OK;
	return parse_size("--aux-sample", hwt_text_of(argument.text), 1,
			  &options_of(target)->aux_sample_size, err);
}

static enum hwt_status take_user_registers(void *target, struct cli_argument argument,
					   struct hwt_error *err)
{
	struct cli_record_flags *flags = target;

	(void)err;
	flags->lists_registers |= strcmp(argument.text, "?") == 0;
	return HWT_OK;
}

static const char *const events[] = { "cs_etm//u", "intel_pt//u", "cpu-clock", NULL };
static const char *const call_graphs[] = { "fp", "dwarf", NULL };

#define AT(member) CLI_MEMBER(struct cli_record_flags, member)

// clang-format off
const struct cli_option cli_record_options[] = {
	{ 'e', "event", "EVENT",
	  "as in perf: cs_etm/@tmc_etr0/u, intel_pt/cyc/u, cpu-clock, {a,b};\n"
	  "the default is the machine's trace PMU, or else --emulate",
	  .hints = events, .take = take_event },
	{ 'o', "output", "FILE", "(perf.data); an existing one becomes FILE.old",
	  .abbreviations = { "o" }, .path = CLI_FILE, .to = AT(options.output) },
	{ 'v', "verbose", NULL, "print each attr and each open",
	  .abbreviations = { "v" }, .sets = AT(verbose) },

	{ 'a', "all-cpus", NULL, "every CPU",
	  .sets = AT(options.all_cpus), .tag = KERNEL_OR_GUEST,
	  .heading = "What to record, if not COMMAND and its children" },
	{ 'C', "cpu", "LIST", "these CPUs; with --emulate, the numbers of its CPUs (0-3)",
	  .ids = "CPUs", .to = AT(options.cpus) },
	{ 'p', "pid", "LIST", "these processes",
	  .ids = "processes", .to = AT(options.pids), .tag = KERNEL },
	{ 't', "tid", "LIST", "these threads",
	  .ids = "threads", .to = AT(options.tids), .tag = KERNEL },
	{ 0, "per-thread", NULL, "one buffer for each thread, not for each CPU",
	  .sets = AT(options.per_thread) },
	{ 'i', "no-inherit", NULL, "not new threads and children",
	  .sets = AT(options.no_inherit), .tag = KERNEL },
	{ 0, "filter", "FILTER", "only some code: 'filter main @ ./prog'",
	  .take = take_filter, .tag = KERNEL },

	{ 0, "only-in", "FUNCTION[@FILE]",
	  "trace only from each of its entries to its return; for other\n"
	  "events, use -e with aux-action=start-paused, resume and pause",
	  .take = take_only_in, .tag = KERNEL,
	  .heading = "When" },
	{ 'S', "snapshot", "[=e][SIZE]",
	  "keep only the newest trace, at SIGUSR2 or with e at the end",
	  .take = take_snapshot },
	{ 0, "trigger", "FUNCTION", "take a snapshot when any thread reaches it, and then end",
	  .sets = AT(options.snapshot), .to = AT(options.trigger) },
	{ 0, "trigger-count", "N", "end after N hits (1)",
	  .least = 1, .most = INT_MAX, .to = AT(options.trigger_count) },
	{ 0, "aux-sample", "[=SIZE]", "put the newest Intel PT into each sample of its group",
	  .sets = AT(options.aux_sample), .take = take_aux_sample_size, .tag = KERNEL },
	{ 'D', "delay", "MS", "start later; with -1, at the command 'enable'",
	  .take = take_delay },
	{ 0, "control", "fifo:CTL[,ACK] | fd:CTL[,ACK]",
	  "take the commands enable, disable, snapshot, stop and ping",
	  .path = CLI_FILE, .to = AT(options.control) },

	{ 'm', "mmap-pages", "N[,AUX]", "sizes of the buffers, in pages or with K, M or G",
	  .take = take_buffer_sizes,
	  .heading = "Trace" },
	{ 0, "flush-interval", "MS",
	  "how often to empty an ETR, ETF or ETB (as needed); 0 for never",
	  .most = INT_MAX, .sets = AT(options.has_flush_interval),
	  .to = AT(options.flush_interval_ms) },
	{ 'T', "timestamp", NULL, "timestamps with --per-thread too",
	  .sets = AT(options.timestamps) },
	{ 0, "kcore", NULL, NULL,
	  .constant = HWT_ALWAYS, .to = AT(options.kernel_code), .tag = KERNEL },
	{ 0, "no-kcore", NULL, "insist on saving the kernel's code; or do not save it",
	  .constant = HWT_NEVER, .to = AT(options.kernel_code) },

	{ 'c', "count", "N", "one every N events",
	  .least = 1, .most = INT64_MAX, .to = AT(options.period), .tag = KERNEL,
	  .heading = "Samples" },
	{ 'F', "freq", "N", "N a second (4000)",
	  .least = 1, .most = INT_MAX, .to = AT(options.frequency), .tag = KERNEL },
	{ 'g', "call-graph", "KIND", "with the stack: fp (as -g) or dwarf[,SIZE]",
	  .letter_is_bare = true, .hints = call_graphs, .take = take_call_graph, .tag = KERNEL },
	{ 0, "user-regs", "[=LIST]", "with these registers; ? lists them",
	  .implied = "", .to = AT(options.user_registers), .take = take_user_registers,
	  .tag = KERNEL },

	{ 0, "emulate", NULL,
	  "trace an x86-64 or AArch64 COMMAND under QEMU; or if it is\n"
	  "qemu-system-arm (Cortex-M) or qemu-system-aarch64, its guest",
	  .sets = AT(emulate),
	  .heading = "Without trace hardware" },
	{ 0, "switch-every", "N", "move each thread to the next CPU every N instructions",
	  .least = 1, .most = INT64_MAX, .to = AT(options.switch_every), .tag = EMULATOR },
	{ 0, "known-answer", "DIR", "also list every instruction that QEMU runs, to test decoders",
	  .path = CLI_FOLDER, .to = AT(options.answer_folder), .tag = EMULATOR },
	{ 0, "qemu-log", NULL, "read QEMU's execution log, as when it loads no plugins",
	  .sets = AT(options.uses_qemu_log), .tag = EMULATOR },

	{ 0, "image", "FILE[@ADDR]", "an ELF file that the guest runs",
	  .path = CLI_FILE, .take = take_image, .tag = EMULATOR,
	  .heading = "Names for a guest, beside those in its -kernel and -bios" },
	{ 0, "vmlinux", "FILE", "the guest's kernel",
	  .path = CLI_FILE, .to = AT(options.vmlinux), .tag = EMULATOR },
	{ 0, "kallsyms", "FILE", "a copy of its /proc/kallsyms or System.map",
	  .path = CLI_FILE, .to = AT(options.kallsyms), .tag = EMULATOR },
	{ 0 },
};
// clang-format on

void cli_record_flags_note_source(void *target, const struct cli_option *option)
{
	struct cli_record_flags *flags = target;

	if (option->tag == EMULATOR)
		flags->emulator_only = option;
	else if (option->tag == KERNEL || (option->tag == KERNEL_OR_GUEST && !flags->kernel_only))
		flags->kernel_only = option;
}

static enum hwt_status check_together(const struct hwt_record_options *options,
				      struct hwt_error *err)
{
	if (options->period && options->frequency)
		return hwt_fail(err, HWT_ERR_USAGE,
				"-c and -F both set the rate of sampling; give one");
	if (options->trigger_count && !options->trigger)
		return hwt_fail(err, HWT_ERR_USAGE, "--trigger-count needs --trigger");
	if ((options->images.count || options->vmlinux || options->kallsyms) &&
	    !hwt_is_system_command(options))
		return hwt_fail(err, HWT_ERR_USAGE,
				"here, --%s names the code of a qemu-system's guest; for any other "
				"recording, give it to the command that reads it",
				options->vmlinux    ? "vmlinux"
				: options->kallsyms ? "kallsyms"
						    : "image");
	if (options->vmlinux && options->kallsyms)
		return hwt_fail(err, HWT_ERR_USAGE,
				"--vmlinux and --kallsyms both name the guest's kernel; give one");
	if (options->delay_ms == HWT_UNTIL_ENABLED && !options->control)
		return hwt_fail(err, HWT_ERR_USAGE,
				"-D -1 waits for the command 'enable', so it needs --control");
	return HWT_OK;
}

static enum hwt_status find_own_files(struct cli_record_flags *flags, struct hwt_error *err)
{
	struct hwt_buffer folder HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_record_options *options = &flags->options;
	struct hwt_arena *strings = &options->events.strings;

	HWT_TRY(cli_own_folder(flags->own_folder, err));
	cli_put_shell_word(&folder, flags->own_folder);
	options->qemu_builder =
		hwt_arena_printf(strings, "%sbuild-qemu", hwt_buffer_string(&folder));
	options->plugin = hwt_arena_printf(strings, "%shwtrace-qemu.so", flags->own_folder);
	options->system_plugin =
		hwt_arena_printf(strings, "%shwtrace-qemu-system.so", flags->own_folder);
	return options->qemu_builder && options->plugin && options->system_plugin
		       ? hwt_buffer_check(&folder, err)
		       : hwt_no_memory(err);
}

enum hwt_status cli_record_flags_parse(struct cli_record_flags *flags,
				       const struct cli_command *command, int argc, char **argv,
				       struct hwt_error *err)
{
	struct hwt_record_options *options = &flags->options;

	HWT_TRY(hwt_host_describe(&flags->host, "", err));
	options->output = "perf.data";
	HWT_TRY(hwt_vec_add(&flags->command_line, "hwtrace", err));
	for (int i = 0; i <= argc; i++)
		HWT_TRY(hwt_vec_add(&flags->command_line, argv[i], err));
	HWT_TRY(cli_parse(command, argc, argv, flags, err));
	options->command_line = flags->command_line.items;
	options->command = argv + optind;
	/* A guest's CPUs are all traced in any case. */
	if (hwt_is_system_command(options) && flags->kernel_only &&
	    flags->kernel_only->tag == KERNEL_OR_GUEST)
		flags->kernel_only = NULL;
	HWT_TRY(find_own_files(flags, err));
	return check_together(options, err);
}

void cli_record_flags_fini(struct cli_record_flags *flags)
{
	hwt_record_options_fini(&flags->options);
	hwt_host_fini(&flags->host);
	hwt_vec_fini(&flags->command_line);
}

enum hwt_status cli_record_flags_choose_event(struct cli_record_flags *flags, struct hwt_error *err)
{
	struct hwt_record_options *options = &flags->options;
	enum hwt_protocol protocol =
		flags->emulate ? HWT_PROTOCOL_NONE : hwt_host_protocol(&flags->host);

	if (!options->events.specs.count && protocol) {
		options->wants_finest_timing = true;
		HWT_TRY(hwt_events_parse(
			&options->events,
			protocol == HWT_PROTOCOL_INTEL_PT ? "intel_pt//u" : "cs_etm//u", err));
	}

	struct hwt_event_spec *trace = hwt_events_trace(&options->events);
	if (flags->early_filter && options->events.specs.count && (!trace || trace->filter))
		return hwt_fail(err, HWT_ERR_USAGE, "--filter must follow the trace event");
	if (flags->early_filter && trace)
		trace->filter = flags->early_filter;
	if (options->only_in && options->events.specs.count && !flags->emulate)
		return hwt_events_only_in(&options->events, options->only_in, err);
	return HWT_OK;
}
