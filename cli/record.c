#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "output/words.h"
#include "record/emulate/emulate.h"
#include "record/emulate/program.h"

enum {
	EMULATE = 256,
	PER_THREAD,
	SWITCH_EVERY,
	KNOWN_ANSWER
};

struct record {
	struct hwt_emulate_options options;
	struct hwt_event_spec event;
	struct hwt_idset cpus;
	bool emulate, attaches, verbose;
	char plugin[PATH_MAX + 32];
	char own_folder[PATH_MAX];
	HWT_VEC(char *) command_line;
	struct hwt_notes notes;
};

static void record_fini(struct record *record)
{
	hwt_event_fini(&record->event);
	hwt_idset_fini(&record->cpus);
	hwt_vec_fini(&record->command_line);
	hwt_notes_fini(&record->notes);
}

static enum hwt_status take(void *context, int option, const char *argument, struct hwt_error *err)
{
	struct record *record = context;
	struct hwt_emulate_options *options = &record->options;

	switch (option) {
	case 'e':
		if (options->event)
			return hwt_fail(err, HWT_ERR_USAGE,
					"give one -e: a recording has one trace event");
		options->event = &record->event;
		return hwt_event_parse(&record->event, argument, err);
	case 'C':
		return hwt_idset_parse(&record->cpus, argument, "CPUs", err);
	case SWITCH_EVERY:
		return cli_parse_number("--switch-every", argument, 1, INT64_MAX,
					&options->switch_every, err);
	case 'o':
		options->output = argument;
		break;
	case KNOWN_ANSWER:
		options->answer_folder = argument;
		break;
	case PER_THREAD:
		options->per_thread = true;
		break;
	case EMULATE:
		record->emulate = true;
		break;
	case 'v':
		record->verbose = true;
		break;
	default:
		record->attaches = true;
	}
	return HWT_OK;
}

/* The plugin and the examples are beside the program. */
static enum hwt_status find_own_folder(struct record *record, struct hwt_error *err)
{
	if (!realpath("/proc/self/exe", record->own_folder))
		return hwt_fail_errno(err,
				      "cannot find hwtrace's own folder through /proc/self/exe");
	*basename(record->own_folder) = '\0';
	snprintf(record->plugin, sizeof(record->plugin), "%shwtrace-qemu.so", record->own_folder);
	record->options.plugin = record->plugin;
	return HWT_OK;
}

static void put_shell_path(struct hwt_buffer *out, const char *folder, const char *name)
{
	static const char safe[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._+-";

	for (const char *c = folder; *c; c++)
		hwt_buffer_printf(out, strchr(safe, *c) || (uint8_t)*c >= 0x80 ? "%c" : "\\%c", *c);
	hwt_buffer_text(out, name);
}

/* Says why hardware cannot be used, and ends with a command that works as pasted. */
static void refuse_hardware(const struct record *record, enum hwt_protocol protocol)
{
	struct hwt_buffer command HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	const char *pmu = hwt_protocol_name(protocol);

	if (hwt_pmu_exists(pmu))
		cli_say("this machine has %s, but hwtrace records only under emulation. Use `perf "
			"record -e %s//u`, whose files hwtrace reads",
			pmu, pmu);
	else
		cli_say("this machine has no %s PMU: its CPU has no such trace unit, a hypervisor "
			"hides it, or the driver is not loaded",
			pmu);

	put_shell_path(&command, record->own_folder, "hwtrace record --emulate -- ");
	put_shell_path(&command, record->own_folder, "examples/sort-");
	fprintf(stderr, "hwtrace: to trace an example under QEMU instead:\n  %s%s\n",
		hwt_buffer_string(&command), hwt_emu_arch_for(protocol)->name);
}

/* The protocol that -e names; without -e, the one that the machine has, if any. */
static enum hwt_status wanted_protocol(const struct record *record, enum hwt_protocol *wanted,
				       struct hwt_error *err)
{
	static const enum hwt_protocol protocols[] = { HWT_PROTOCOL_INTEL_PT, HWT_PROTOCOL_CS_ETM };
	const struct hwt_event_spec *event = record->options.event;

	*wanted = HWT_PROTOCOL_NONE;
	for (size_t i = 0; i < HWT_COUNT(protocols); i++) {
		const char *pmu = hwt_protocol_name(protocols[i]);

		if (event ? strcmp(event->pmu, pmu) == 0 : hwt_pmu_exists(pmu))
			*wanted = protocols[i];
	}
	if (event && !*wanted)
		return hwt_fail(err, HWT_ERR_USAGE, "hwtrace records intel_pt and cs_etm, not '%s'",
				event->pmu);
	return HWT_OK;
}

static enum hwt_status parse(struct record *record, int argc, char **argv, struct hwt_error *err)
{
	static const struct option options[] = {
		{ "event", required_argument, NULL, 'e' },
		{ "output", required_argument, NULL, 'o' },
		{ "cpu", required_argument, NULL, 'C' },
		{ "all-cpus", no_argument, NULL, 'a' },
		{ "pid", required_argument, NULL, 'p' },
		{ "tid", required_argument, NULL, 't' },
		{ "per-thread", no_argument, NULL, PER_THREAD },
		{ "emulate", no_argument, NULL, EMULATE },
		{ "switch-every", required_argument, NULL, SWITCH_EVERY },
		{ "known-answer", required_argument, NULL, KNOWN_ANSWER },
		{ "verbose", no_argument, NULL, 'v' },
		{ 0 },
	};
	static const struct cli_syntax syntax = { "e:o:C:ap:t:v", options, take };

	HWT_TRY(hwt_vec_add(&record->command_line, "hwtrace", err));
	for (int i = 0; i <= argc; i++)
		HWT_TRY(hwt_vec_add(&record->command_line, argv[i], err));
	HWT_TRY(cli_parse(&cli_record, &syntax, argc, argv, record, err));
	record->options.command_line = record->command_line.items;
	record->options.command = argv + optind;
	record->options.cpus = &record->cpus;
	return find_own_folder(record, err);
}

static enum hwt_status emulate(struct record *record, int *exit_status, struct hwt_error *err)
{
	const struct hwt_emulate_options *options = &record->options;
	struct hwt_emulate_result result;

	if (!*options->command || record->attaches)
		return hwt_fail(
			err, HWT_ERR_USAGE,
			"%s a COMMAND that it starts itself, not running tasks or whole CPUs",
			record->emulate
				? "the emulator traces"
				: "this machine has no trace hardware, and the emulator traces");
	if (!record->emulate)
		cli_say("this machine has no trace hardware, so %s will run under QEMU",
			*options->command);
	if (options->event && options->event->kernel && options->event->user)
		cli_say("the emulator runs no kernel, so only user space is traced");

	enum hwt_status status = hwt_emulate(options, &result, &record->notes, err);
	cli_say_notes(&record->notes, record->verbose);
	HWT_TRY(status);

	if (WIFSIGNALED(result.wait_status))
		cli_say("%s was ended by signal %d (%s); its trace is kept up to there",
			*options->command, WTERMSIG(result.wait_status),
			strsignal(WTERMSIG(result.wait_status)));
	cli_say("wrote %s bytes of emulated %s trace to %s",
		hwt_group_digits(result.trace_bytes).text, result.protocol, options->output);
	*exit_status = WIFSIGNALED(result.wait_status) ? 128 + WTERMSIG(result.wait_status)
						       : WEXITSTATUS(result.wait_status);
	return HWT_OK;
}

static int run(int argc, char **argv)
{
	struct record record HWT_CLEANUP(record_fini) = { .options.output = "perf.data" };
	enum hwt_protocol wanted = HWT_PROTOCOL_NONE;
	int exit_status = CLI_FAILED;
	struct hwt_error err;
	enum hwt_status status = parse(&record, argc, argv, &err);

	if (status == HWT_OK)
		status = wanted_protocol(&record, &wanted, &err);
	if (status == HWT_OK && wanted && !record.emulate)
		refuse_hardware(&record, wanted);
	else if (status == HWT_OK)
		status = emulate(&record, &exit_status, &err);
	return status == HWT_OK ? exit_status : cli_exit_status(&cli_record, status, &err);
}

const struct cli_command cli_record = {
	.name = "record",
	.summary = "trace a command into perf.data",
	.help = "usage: hwtrace record --emulate [OPTIONS] -- COMMAND...\n\n"
		"Runs an x86-64 or AArch64 program under QEMU, and records it as Intel PT or "
		"CoreSight\n"
		"hardware would. Returns the command's exit status.\n\n"
		"      --emulate          trace under QEMU; the default where there is no trace "
		"hardware\n"
		"  -e, --event EVENT      as in perf: intel_pt/cyc,noretcomp/u, "
		"cs_etm/@trbe0,retstack/u\n"
		"  -o, --output FILE      (perf.data); an existing one becomes FILE.old\n"
		"  -C, --cpu LIST         the numbers of the emulated CPUs (0-3)\n"
		"      --per-thread       one buffer for each thread, not for each CPU\n"
		"      --switch-every N   move each thread to the next CPU every N instructions\n"
		"      --known-answer DIR also list every instruction that QEMU runs, for testing "
		"decoders\n",
	.run = run,
};
