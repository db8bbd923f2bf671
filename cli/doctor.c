#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/advice.h"
#include "cli/record_flags.h"
#include "cli/record_summary.h"
#include "record/emulate/program.h"
#include "record/kernel/kernel.h"
#include "record/kernel/system_code.h"
#include "selftest/probe.h"
#include "selftest/selftest.h"

#define DECODES_RIGHT "a small function decodes to just what it ran"

static void report(const char *topic, bool is_ok, const char *format, ...) HWT_PRINTF(3);

static void report(const char *topic, bool is_ok, const char *format, ...)
{
	va_list args;

	printf("%-16s %-4s", topic, is_ok ? "ok" : "NO");
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
}

static void check_hardware(const struct hwt_host *host, enum hwt_protocol wanted)
{
	struct hwt_buffer text HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	enum hwt_protocol native =
		strcmp(host->arch, "x86_64") == 0 ? HWT_PROTOCOL_INTEL_PT : HWT_PROTOCOL_CS_ETM;
	const char *pmu = hwt_protocol_name(wanted ? wanted : native);
	bool exists = hwt_host_has_pmu(host, pmu);

	if (exists)
		hwt_host_list(host, &text, HWT_PMUS "%s/sinks", pmu);
	else
		hwt_host_explain_absence(host, wanted ? wanted : native, &text);
	report("trace hardware", exists, "%s%s%s", exists ? pmu : "",
	       exists && text.size ? ", with the sinks " : "", hwt_buffer_string(&text));
}

static void check_permission(const struct hwt_host *host, const char *topic,
			     enum hwt_permission needed)
{
	if (hwt_host_permits(host, needed))
		report(topic, true, "%s",
		       host->is_privileged ? "this user is privileged"
					   : "kernel.perf_event_paranoid allows it");
	else
		report(topic, false,
		       "kernel.perf_event_paranoid is %d; use sudo, or run: sudo sysctl "
		       "kernel.perf_event_paranoid=%d",
		       host->paranoid, needed);
}

static void check_limits(const struct hwt_host *host)
{
	struct rlimit memory = { 0 }, files = { 0 };
	struct hwt_error err;

	getrlimit(RLIMIT_MEMLOCK, &memory);
	getrlimit(RLIMIT_NOFILE, &files);
	if (host->may_lock_memory || memory.rlim_cur == RLIM_INFINITY)
		report("locked memory", true, "no limit");
	else
		report("locked memory", true,
		       "%s KiB for each CPU (kernel.perf_event_mlock_kb), and %" PRIu64
		       " KiB more (ulimit -l)",
		       hwt_host_read(host, "/proc/sys/kernel/perf_event_mlock_kb").text,
		       (uint64_t)memory.rlim_cur >> 10);
	report("descriptors", true, "up to %" PRIu64 " (ulimit -Hn)", (uint64_t)files.rlim_max);

	bool is_readable = hwt_system_code_check(&err) == HWT_OK;
	report("kernel code", is_readable, "%s%s",
	       is_readable ? "/proc/kcore can be saved" : cli_explain(&err).text,
	       is_readable ? "" : "; trace user space only, with /u");
}

/* Runs the protocol's first self-test, which traces a small loop and checks each branch. */
static bool try_emulator(const char *name, const char *path, bool takes_plugin,
			 enum hwt_protocol protocol, const char *own_folder)
{
	const struct hwt_test_case *test = hwt_test_cases;
	struct hwt_error why;

	while (test->protocol != protocol)
		test++;

	enum hwt_outcome outcome = hwt_test_run(test, own_folder, true, &why);
	if (outcome == HWT_FAILED)
		report(name, false, "%s runs, but a small function was not traced right: %s", path,
		       cli_explain(&why).text);
	else
		report(name, true, "%s%s; %s%s", path,
		       takes_plugin ? "" : "; it loads no plugins, so it is slow",
		       outcome == HWT_SKIPPED ? "nothing was traced, as " : DECODES_RIGHT,
		       outcome == HWT_SKIPPED ? cli_explain(&why).text : "");
	return outcome != HWT_FAILED;
}

/* With `is_needed`, it also traces a test program under each emulator. */
static bool check_emulator(const struct cli_record_flags *flags, bool is_needed)
{
	const struct hwt_record_options *options = &flags->options;
	static const enum hwt_protocol protocols[] = { HWT_PROTOCOL_INTEL_PT, HWT_PROTOCOL_CS_ETM };
	struct hwt_arena strings HWT_CLEANUP(hwt_arena_fini) = { 0 };
	bool has_any = false, has_slow = false;

	for (size_t i = 0; i < HWT_COUNT(protocols); i++) {
		const struct hwt_emu_arch *arch = hwt_emu_arch_for(protocols[i]);
		const char *path = hwt_emu_find_qemu(arch, &strings);
		bool takes_plugin = path && hwt_emu_loads_plugins(path);
		bool works = path && (!takes_plugin || access(options->plugin, R_OK) == 0);
		char name[32];

		snprintf(name, sizeof(name), "qemu-%s", arch->name);
		if (!path)
			report(name, false, "--emulate needs it; run: sudo apt install qemu-user");
		else if (!works)
			report(name, false, "hwtrace's plugin %s is missing", options->plugin);
		else if (is_needed)
			works = try_emulator(name, path, takes_plugin, protocols[i],
					     flags->own_folder);
		else
			report(name, true, "%s%s", path,
			       takes_plugin ? "" : "; it loads no plugins, so it is slow");
		has_any |= works;
		has_slow |= path && !takes_plugin;
	}
	if (has_slow)
		report("fast QEMU", false, "to build one that also follows fork and exec, run: %s",
		       options->qemu_builder);
	return has_any;
}

/* Only opening the events shows whether the kernel accepts them. The command is never run. */
static enum hwt_status try_opening(struct cli_record_flags *flags, struct hwt_error *err)
{
	static char *const stand_in[] = { "/proc/self/exe", NULL };
	struct hwt_record_options *options = &flags->options;
	struct hwt_recorder recorder HWT_CLEANUP(
		hwt_recorder_fini) = { .options = options, .is_verbose = flags->verbose };

	if (!hwt_has_command(options))
		options->command = stand_in;

	enum hwt_status status = hwt_record_kernel_try(&recorder, &flags->host, err);
	fputs(hwt_buffer_string(&recorder.log), stdout);
	hwt_vec_each(note, &recorder.notes.list)
		report("settings", note->level != HWT_NOTE_WARNING, "%s",
		       cli_explain_note(note).text);
	return status;
}

/* The kernel accepts some events that then fail to start, or give no trace. */
static bool try_tracing(const struct cli_record_flags *flags)
{
	struct hwt_probe probe HWT_CLEANUP(hwt_probe_fini) = { 0 };
	struct hwt_buffer text HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_error err;
	enum hwt_status status = hwt_probe_run(&probe, &flags->options, &flags->host, &err);
	bool is_ok = status == HWT_OK || status == HWT_ERR_UNSUPPORTED;

	if (status == HWT_ERR_UNSUPPORTED) {
		hwt_buffer_printf(&text, "; no function was traced, as %s", cli_explain(&err).text);
	} else if (status != HWT_OK) {
		hwt_buffer_printf(&text, ", but tracing a small function failed: %s",
				  cli_explain(&err).text);
		cli_put_losses(&text, &probe.recorder.result);
	} else if (probe.has_compared) {
		hwt_buffer_text(&text, "; " DECODES_RIGHT ", on CPU ");
		hwt_idset_print(&probe.cpus, &text);
	} else {
		hwt_buffer_text(&text, "; trace arrives, but with these terms it lacks some of the "
				       "flow, so it was not compared");
	}
	report("recording", is_ok, HWT_EVENTS_OPEN "%s", hwt_buffer_string(&text));
	return is_ok;
}

static bool try_recording(struct cli_record_flags *flags)
{
	struct hwt_error err;
	bool opens = try_opening(flags, &err) == HWT_OK;

	if (opens && hwt_events_trace(&flags->options.events))
		return try_tracing(flags);
	report("recording", opens, "%s", opens ? HWT_EVENTS_OPEN : cli_explain(&err).text);
	return opens;
}

static int run(int argc, char **argv)
{
	struct cli_record_flags flags HWT_CLEANUP(cli_record_flags_fini) = { 0 };
	const struct hwt_event_list *events = &flags.options.events;
	struct hwt_error err;
	enum hwt_status status = cli_record_flags_parse(&flags, &cli_doctor, argc, argv, &err);

	if (status == HWT_OK)
		status = cli_record_flags_choose_event(&flags, &err);
	if (status != HWT_OK)
		return cli_exit_status(&cli_doctor, status, &err);

	const struct hwt_event_spec *trace = hwt_events_trace(events);
	check_hardware(&flags.host, trace ? hwt_event_protocol(trace) : HWT_PROTOCOL_NONE);
	check_permission(&flags.host, "own programs", HWT_MAY_WATCH_OWN_TASKS);
	check_permission(&flags.host, "the kernel", HWT_MAY_WATCH_KERNEL);
	check_permission(&flags.host, "whole CPUs", HWT_MAY_WATCH_CPUS);
	check_limits(&flags.host);

	bool emulates = flags.emulate || !events->specs.count;
	bool can_emulate = check_emulator(&flags, emulates);
	if (!emulates)
		return try_recording(&flags) ? CLI_DONE : CLI_FAILED;
	report("recording", can_emulate, "%s",
	       can_emulate ? "under emulation: hwtrace record --emulate -- COMMAND"
			   : "there is neither trace hardware nor an emulator that works");
	return can_emulate ? CLI_DONE : CLI_FAILED;
}

// clang-format off
const struct cli_command cli_doctor = {
	.name = "doctor",
	.summary = "check whether this machine can trace, and say what to change",
	.usage = "[OPTIONS OF record]",
	.description =
		"Checks the trace hardware, permissions and limits. Then it opens the events that\n"
		"`hwtrace record` would with the same options, without running their COMMAND.\n"
		"Last it traces a small function of its own on each CPU, decodes it and compares.\n"
		"The exit status is 0 if that recording could start, and the function decoded right.\n",
	.examples =
		"  hwtrace doctor\n"
		"  hwtrace doctor -e cs_etm/@tmc_etr0/ -C 1\n",
	.options = cli_record_options,
	.on_option = cli_record_flags_note_source,
	.runs_command = true,
	.hides_options = true,
	.run = run,
};
// clang-format on
