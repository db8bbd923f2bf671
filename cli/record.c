#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/advice.h"
#include "cli/record_flags.h"
#include "cli/record_summary.h"
#include "perfdata/registers.h"
#include "record/emulate/emulate.h"
#include "record/emulate/program.h"
#include "record/emulate/system/command.h"
#include "record/emulate/system/system.h"
#include "record/kernel/kernel.h"

static void print_new_messages(struct hwt_recorder *recorder)
{
	fputs(hwt_buffer_string(&recorder->log), stderr);
	recorder->log.size = 0;
	cli_say_notes(&recorder->notes, recorder->is_verbose);
}

static void on_stage(struct hwt_recorder *recorder, enum hwt_recorder_stage stage)
{
	const struct hwt_record_options *options = recorder->options;

	print_new_messages(recorder);
	if (stage != HWT_RECORDER_STARTED || hwt_has_command(options))
		return;
	cli_say("%s until Ctrl-C%s",
		options->delay_ms ? "ready, and once enabled, recording" : "recording",
		options->trigger	? " or the trigger"
		: hwt_attaches(options) ? ", or until the tasks end"
					: "");
	if (options->snapshot && !options->trigger)
		cli_say("for a snapshot, run: kill -USR2 %d", getpid());
}

static int exit_status_of(const struct hwt_recorder *recorder)
{
	int status = recorder->child.wait_status;

	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

/* ---- Choosing the source ---- */

/* Says why there is no such PMU, and prints a command that traces an example under QEMU. */
static void refuse_absent_pmu(const struct cli_record_flags *flags, enum hwt_protocol protocol)
{
	struct hwt_buffer text HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_error ignored;
	char program[PATH_MAX];

	hwt_host_explain_absence(&flags->host, protocol, &text);
	cli_say("%s", hwt_buffer_string(&text));
	text.size = 0;
	cli_put_shell_word(&text, cli_own_path(program, &ignored) == HWT_OK ? program : "hwtrace");
	hwt_buffer_text(&text, " record --emulate -- ");
	cli_put_shell_word(&text, flags->own_folder);
	fprintf(stderr, "hwtrace: to trace an example under QEMU instead:\n  %sexamples/sort-%s\n",
		hwt_buffer_string(&text), hwt_emu_arch_for(protocol)->name);
}

static enum hwt_status check_emulable(const struct cli_record_flags *flags, struct hwt_error *err)
{
	const struct hwt_record_options *options = &flags->options;
	const char *why = flags->emulate ? "" : "this machine has no trace hardware, and ";
	bool is_machine = hwt_is_system_command(options);

	hwt_vec_each(event, &options->events.specs) {
		if (!hwt_event_protocol(event))
			return hwt_fail(err, HWT_ERR_USAGE,
					"the emulator records intel_pt and cs_etm, not '%s'",
					event->name);
		if (event->kernel && event->user && !is_machine)
			cli_say("the emulator runs no kernel, so only user space is traced");
	}
	if (!hwt_has_command(options) || hwt_attaches(options) ||
	    (options->all_cpus && !is_machine))
		return hwt_fail(err, HWT_ERR_USAGE,
				"%sthe emulator traces a COMMAND that it starts itself, not "
				"running tasks or whole CPUs",
				why);
	if (flags->kernel_only)
		return hwt_fail(err, HWT_ERR_USAGE, "%sthe emulator has no --%s%s", why,
				flags->kernel_only->name,
				flags->emulate ? "" : "; to take samples, add -e cpu-clock");
	if (!flags->emulate && is_machine)
		cli_say("this machine has no trace hardware, so the guest of %s is traced, and not "
			"QEMU",
			*options->command);
	else if (!flags->emulate)
		cli_say("this machine has no trace hardware, so %s will run under QEMU",
			*options->command);
	return HWT_OK;
}

static enum hwt_status check_for_kernel(const struct cli_record_flags *flags, struct hwt_error *err)
{
	const struct hwt_record_options *options = &flags->options;
	bool only_traces = options->events.specs.count == 1 && hwt_events_trace(&options->events);

	if (flags->emulator_only)
		return hwt_fail(err, HWT_ERR_USAGE, "--%s needs --emulate",
				flags->emulator_only->name);
	if (only_traces && (options->call_graph || options->user_registers || options->period ||
			    options->frequency))
		cli_say("-c, -F, -g and --user-regs apply only to sampling events, and there are "
			"none; add -e cpu-clock");
	return HWT_OK;
}

static enum hwt_status list_registers(const struct hwt_host *host, struct hwt_error *err)
{
	struct hwt_buffer names HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	const struct hwt_register_set *set = hwt_registers_of(host->arch);

	if (!set)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"hwtrace does not know the registers of %s", host->arch);
	hwt_registers_print(set, UINT64_MAX, &names);
	printf("available registers: %s\n", hwt_buffer_string(&names));
	return HWT_OK;
}

static enum hwt_status record(const struct cli_record_flags *flags, struct hwt_recorder *recorder,
			      struct hwt_error *err)
{
	bool emulates = flags->emulate || !flags->options.events.specs.count;

	HWT_TRY(emulates ? check_emulable(flags, err) : check_for_kernel(flags, err));
	recorder->is_verbose = flags->verbose;

	enum hwt_status status = !emulates ? hwt_record_kernel(recorder, &flags->host, err)
				 : hwt_is_system_command(&flags->options)
					 ? hwt_emulate_system(recorder, err)
					 : hwt_emulate(recorder, err);
	print_new_messages(recorder);
	if (status != HWT_OK && hwt_record_file_is_committed(&recorder->file))
		cli_say("the recording ends early; %s has all up to here, and can be decoded",
			recorder->file.path);
	HWT_TRY(status);
	return cli_record_summarize(recorder, emulates, err);
}

static int run(int argc, char **argv)
{
	struct cli_record_flags flags HWT_CLEANUP(cli_record_flags_fini) = { 0 };
	struct hwt_recorder recorder = { .options = &flags.options,
					 .on_stage = on_stage,
					 .explain = cli_put_explained };
	struct hwt_error err;
	enum hwt_status status = cli_record_flags_parse(&flags, &cli_record, argc, argv, &err);

	if (status == HWT_OK && flags.lists_registers)
		return cli_exit_status(&cli_record, list_registers(&flags.host, &err), &err);
	if (status == HWT_OK)
		status = cli_record_flags_choose_event(&flags, &err);
	if (status != HWT_OK)
		return cli_exit_status(&cli_record, status, &err);

	const struct hwt_event_spec *trace = hwt_events_trace(&flags.options.events);
	if (trace && !flags.emulate && !hwt_host_has_pmu(&flags.host, trace->name)) {
		refuse_absent_pmu(&flags, hwt_event_protocol(trace));
		return CLI_FAILED;
	}

	int failure = cli_exit_status(&cli_record, record(&flags, &recorder, &err), &err);
	hwt_recorder_fini(&recorder);
	return failure ? failure : exit_status_of(&recorder);
}

// clang-format off
const struct cli_command cli_record = {
	.name = "record",
	.summary = "trace a command, running tasks or CPUs into perf.data",
	.usage = "[OPTIONS] [-- COMMAND...]",
	.description =
		"Records until COMMAND ends, and returns its exit status; without one, until Ctrl-C.\n",
	.examples =
		"  hwtrace record -- ./prog\n"
		"  hwtrace record -e cs_etm// -C 1\n"
		"  hwtrace record -e intel_pt/cyc/u -p 1234 --trigger on_timeout\n"
		"  hwtrace record --emulate -Se -- ./crashes\n"
		"  hwtrace record --emulate -- qemu-system-arm -M mps2-an385 -nographic -kernel fw.elf\n",
	.options = cli_record_options,
	.on_option = cli_record_flags_note_source,
	.runs_command = true,
	.help_column = 27,
	.run = run,
};
// clang-format on
