#include "cli/record_summary.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/numbers.h"
#include "cli/cli.h"

static void put_count(struct hwt_buffer *line, const char *before, uint64_t count, const char *noun)
{
	hwt_buffer_printf(line, "%s%s %s%s", before, hwt_group_digits(count).text, noun,
			  hwt_plural(count));
}

#define BUSY_SINK                                                                                  \
	"its sink is busy, with another recording or through enable_sink in sysfs, or it rejects " \
	"a term or filter. Free the sink, or name another"

#define BUSY_WITH_KVM                                                                            \
	"this CPU cannot trace while KVM has virtualization on. Stop all virtual machines, and " \
	"if that is not enough, run: sudo modprobe -r kvm_intel"

static void put_area_remedy(struct hwt_buffer *line, const char *before,
			    const struct hwt_buffer_limits *limits)
{
	hwt_buffer_text(line, before);
	if (!limits->larger_area_size)
		return;
	hwt_buffer_printf(line, "record with -m ,%zuK", limits->larger_area_size >> 10);
	if (limits->memlock_needed)
		hwt_buffer_printf(line, " (that takes sudo, or ulimit -l %" PRIu64 ")",
				  limits->memlock_needed >> 10);
}

static void put_sink_remedy(struct hwt_buffer *line, const char *before,
			    const struct hwt_buffer_limits *limits)
{
	hwt_buffer_text(line, before);
	if (!*limits->sink)
		return;
	if (limits->sink_is_etr) {
		hwt_buffer_printf(line,
				  "%s got only %" PRIu64
				  "K, as the kernel found no %zuK in one piece; record with a "
				  "smaller -m ,SIZE, or boot with a larger cma=",
				  limits->sink, limits->sink_size >> 10, limits->area_size >> 10);
		return;
	}
	hwt_buffer_printf(line, "%s holds only %" PRIu64 "K, whatever -m says; ", limits->sink,
			  limits->sink_size >> 10);
	if (*limits->better_sink)
		hwt_buffer_printf(line, "leave out @%s to use %s", limits->sink,
				  limits->better_sink);
	else
		hwt_buffer_printf(line, "trace less, with %s--filter",
				  limits->traces_kernel ? "/u or " : "");
}

static void put_pauses(struct hwt_buffer *line, const struct hwt_record_result *result)
{
	if (!result->pauses && !result->paused_ns)
		return;
	hwt_buffer_text(line, "; lost what ran while tracing was paused");
	if (result->paused_ns)
		hwt_buffer_printf(line, ", for %s in all", hwt_duration(result->paused_ns).text);
	if (!result->has_paused_to_flush || result->truncations || result->sink_overflows)
		return;
	hwt_buffer_text(line,
			", to empty the sink: trace one CPU or thread, which needs no pauses");
	if (*result->limits.sink)
		put_sink_remedy(line, ". The sink ", &result->limits);
	else
		put_area_remedy(line, ", or for fewer, ", &result->limits);
}

static void put_overflows(struct hwt_buffer *line, const struct hwt_record_result *result)
{
	static const char unknown[] = "; lost an unknown number of bytes at ";

	if (result->truncations) {
		put_count(line, unknown, result->truncations, "point");
		put_area_remedy(line, " where the buffer filled: ", &result->limits);
		if (result->has_shared_sink)
			hwt_buffer_text(line, ", or a short --flush-interval");
	}
	if (result->sink_overflows) {
		put_count(line, unknown, result->sink_overflows, "point");
		put_sink_remedy(line, " where the sink filled: ", &result->limits);
	}
	if (result->sink_races) {
		put_count(line, unknown, result->sink_races, "point");
		hwt_buffer_text(line,
				" where the kernel left the sink halted, as tasks started and "
				"stopped at once: record whole CPUs with -a or -C, or keep the "
				"tasks on one CPU with taskset");
	}
}

void cli_put_losses(struct hwt_buffer *line, const struct hwt_record_result *result)
{
	put_pauses(line, result);
	put_overflows(line, result);
	if (result->lost_records) {
		put_count(line, "; lost ", result->lost_records, "record");
		hwt_buffer_text(line, ": record with a larger -m SIZE");
	}
	if (result->untraced_cpus.ranges.count) {
		hwt_buffer_text(line, "; lost some or all of what ran on CPU ");
		hwt_idset_print(&result->untraced_cpus, line);
	}
	if (result->failed_starts) {
		put_count(line, "; the trace unit failed to start ", result->failed_starts, "time");
		hwt_buffer_text(line, ": " BUSY_SINK);
	}
	if (result->vmx_losses) {
		put_count(line, "; lost trace at ", result->vmx_losses, "point");
		hwt_buffer_text(line, ": " BUSY_WITH_KVM);
	}
}

/* Under sudo the file is root's, and no one else can read it. */
static void put_chown_advice(struct hwt_buffer *line, const char *output)
{
	const char *user = getenv("SUDO_UID"), *group = getenv("SUDO_GID");

	if (geteuid() != 0 || !user || !group || strcmp(user, "0") == 0)
		return;
	hwt_buffer_printf(line, ". To read it without sudo, run: sudo chown %s:%s ", user, group);
	cli_put_shell_word(line, output);
}

static void say_summary(const struct hwt_recorder *recorder, bool is_emulated)
{
	struct hwt_buffer line HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	const struct hwt_record_result *result = &recorder->result;

	hwt_buffer_printf(&line, "wrote %s: captured", recorder->options->output);
	if (result->protocol && !recorder->options->aux_sample) {
		put_count(&line, " ", result->trace_bytes, "byte");
		hwt_buffer_printf(&line, " of %s%s trace", is_emulated ? "emulated " : "",
				  hwt_protocol_name(result->protocol));
	}
	if (recorder->options->snapshot)
		put_count(&line, " in ", result->snapshots, "snapshot");
	if (result->samples || !result->protocol || recorder->options->aux_sample)
		put_count(&line, result->protocol && !recorder->options->aux_sample ? " and " : " ",
			  result->samples, "sample");
	if (result->pauses)
		put_count(&line, " with ", result->pauses, "pause");

	size_t size_before = line.size;
	cli_put_losses(&line, result);
	if (line.size == size_before)
		hwt_buffer_text(&line, result->protocol ? ", 0 bytes lost" : ", none lost");
	put_chown_advice(&line, recorder->options->output);
	cli_say("%s", hwt_buffer_string(&line));
}

static void explain_emptiness(const struct hwt_recorder *recorder)
{
	const struct hwt_record_options *options = recorder->options;
	const struct hwt_record_result *result = &recorder->result;

	if (options->trigger && !result->hits)
		cli_say("warning: %s was never reached%s", options->trigger,
			result->snapshots ? "" : ", so there is no snapshot");
	else if (options->snapshot && !result->snapshots)
		cli_say("warning: no snapshot was taken; send SIGUSR2, or use -Se for one at the "
			"end");
	else if (result->protocol && !result->trace_bytes && !result->samples &&
		 !result->failed_starts && !result->vmx_losses &&
		 !result->untraced_cpus.ranges.count)
		cli_say("warning: no trace was produced: nothing ran on the traced CPUs, or passed "
			"the filter, while tracing was on");
}

enum hwt_status cli_record_summarize(const struct hwt_recorder *recorder, bool is_emulated,
				     struct hwt_error *err)
{
	const struct hwt_child *child = &recorder->child;

	if (child->has_ended && WIFSIGNALED(child->wait_status))
		cli_say("%s was ended by signal %d (%s); the recording is kept up to there",
			*recorder->options->command, WTERMSIG(child->wait_status),
			strsignal(WTERMSIG(child->wait_status)));
	explain_emptiness(recorder);
	say_summary(recorder, is_emulated);
	if (recorder->result.failed_starts && !recorder->result.trace_bytes)
		return hwt_fail(err, HWT_ERR_SYSTEM, "the trace unit never started: " BUSY_SINK);
	if (recorder->result.vmx_losses && !recorder->result.trace_bytes)
		return hwt_fail(err, HWT_ERR_SYSTEM,
				"the trace unit never started: " BUSY_WITH_KVM);
	return HWT_OK;
}
