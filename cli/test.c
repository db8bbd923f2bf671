#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/advice.h"
#include "cli/cli.h"
#include "cli/parse.h"
#include "selftest/machine.h"
#include "selftest/selftest.h"

/* The lines of the closing report that give the results. */
struct results {
	struct hwt_buffer suites, problems;
	const struct hwt_test_case *suite; /* any case of the suite that is being counted */
	unsigned outcomes[HWT_FAILED + 1];
	unsigned count, failures;
};

static void results_fini(struct results *results)
{
	hwt_buffer_fini(&results->suites);
	hwt_buffer_fini(&results->problems);
}

static bool is_chosen(const struct hwt_test_case *test, const char *suite, const char *part)
{
	return (!suite || strcmp(test->suite, suite) == 0) &&
	       (!part || strcasestr(test->name, part));
}

/* The report is meant to be shared, and these folders' paths may contain a user's name. */
static void put_without_folders(struct hwt_buffer *out, const char *text, const char *own_folder)
{
	const char *const folders[] = { own_folder, hwt_temporary_root(), getenv("HOME") };

	while (*text) {
		size_t hidden = 0;

		for (size_t i = 0; i < HWT_COUNT(folders); i++) {
			if (folders[i] && strlen(folders[i]) > 1 &&
			    hwt_starts_with(text, folders[i]))
				hidden = hwt_max(hidden, strlen(folders[i]));
		}
		hwt_buffer_put(out, hidden ? "..." : text, hidden ? 3 : 1);
		text += hidden ? hidden - (text[hidden - 1] == '/') : 1;
	}
}

static void run_case(const struct hwt_test_case *test, const char *own_folder,
		     struct results *results)
{
	struct hwt_buffer safe HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_error why;
	enum hwt_outcome outcome = hwt_test_run(test, own_folder, false, &why);

	if (outcome < HWT_SKIPPED) {
		printf("%s : Ok%s\n", test->name,
		       outcome == HWT_PASSED_EMULATED ? " (emulated)" : "");
	} else {
		hwt_buffer_name(&safe, cli_explain(&why).text);
		printf("%s : %s (%s)\n", test->name, outcome == HWT_SKIPPED ? "Skip" : "FAILED",
		       hwt_buffer_string(&safe));
		hwt_buffer_printf(&results->problems, HWT_REPORT_TOPIC "%s, %s: ",
				  outcome == HWT_SKIPPED ? "skipped" : "failed", test->suite,
				  test->name);
		put_without_folders(&results->problems, hwt_buffer_string(&safe), own_folder);
		hwt_buffer_text(&results->problems, "\n");
	}
	fflush(stdout);
	results->suite = test;
	results->outcomes[outcome]++;
	results->count++;
	results->failures += outcome == HWT_FAILED;
}

static void end_suite(struct results *results, const struct hwt_host *host)
{
	const unsigned *outcomes = results->outcomes;
	enum hwt_protocol protocol = results->suite->protocol;

	hwt_buffer_printf(
		&results->suites, HWT_REPORT_TOPIC "%u passed, %u failed, %u skipped, %s\n",
		results->suite->suite, outcomes[HWT_PASSED] + outcomes[HWT_PASSED_EMULATED],
		outcomes[HWT_FAILED], outcomes[HWT_SKIPPED],
		!protocol || hwt_host_has_pmu(host, hwt_protocol_name(protocol))
			? "through the kernel"
			: "emulated: this says nothing of trace hardware");
	memset(results->outcomes, 0, sizeof(results->outcomes));
}

static void print_report(struct results *results, const struct hwt_host *host)
{
	struct hwt_buffer machine HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	hwt_describe_machine(host, &machine);
	printf("\n---- hwtrace test report ----\n" HWT_REPORT_TOPIC "hwtrace " HWT_VERSION
	       "\n%s%s%s---- end of report ----\n",
	       "version", hwt_buffer_string(&machine), hwt_buffer_string(&results->suites),
	       hwt_buffer_string(&results->problems));
	fflush(stdout);
}

static enum hwt_status run_chosen(const char *suite, const char *part, struct hwt_error *err)
{
	struct hwt_host host HWT_CLEANUP(hwt_host_fini) = { 0 };
	struct results results HWT_CLEANUP(results_fini) = { 0 };
	char own_folder[PATH_MAX];

	HWT_TRY(cli_own_folder(own_folder, err));
	HWT_TRY(hwt_host_describe(&host, "", err));
	for (const struct hwt_test_case *test = hwt_test_cases; test->suite; test++) {
		bool starts_suite =
			!results.suite || strcmp(results.suite->suite, test->suite) != 0;

		if (!is_chosen(test, suite, part))
			continue;
		if (starts_suite && results.suite)
			end_suite(&results, &host);
		if (starts_suite && !suite)
			printf("%s%s:\n", results.count ? "\n" : "", test->suite);
		run_case(test, own_folder, &results);
	}
	if (!results.suite)
		return hwt_fail(err, HWT_ERR_USAGE, "no case of %s has '%s' in its name", suite,
				part);
	end_suite(&results, &host);
	print_report(&results, &host);
	return results.failures ? hwt_fail(err, HWT_ERR_CORRUPT, "%u of %u cases failed",
					   results.failures, results.count)
				: HWT_OK;
}

static const char *const suites[] = { "coresight", "intel-pt", "record", NULL };

static enum hwt_status run_cases(int argc, char **argv, struct hwt_error *err)
{
	uint64_t ignored;

	HWT_TRY(cli_parse(&cli_test, argc, argv, NULL, err));

	const char *suite = argv[optind], *part = suite ? argv[optind + 1] : NULL;
	if (part && argv[optind + 2])
		return hwt_fail(err, HWT_ERR_USAGE, "unexpected '%s'", argv[optind + 2]);
	if (suite)
		HWT_TRY(cli_parse_choice("test", suite, suites, &ignored, err));
	return run_chosen(suite, part, err);
}

static int run(int argc, char **argv)
{
	struct hwt_error err;

	return cli_exit_status(&cli_test, run_cases(argc, argv, &err), &err);
}

// clang-format off
const struct cli_command cli_test = {
	.name = "test",
	.summary = "check recording and decoding on this machine",
	.usage = "[coresight | intel-pt | record] [PART_OF_A_NAME]",
	.description =
		"Records and decodes workloads whose branches and threads are known. It uses the trace\n"
		"hardware if there is any, and otherwise the emulator. `record` checks ordinary samples.\n"
		"It ends with a block to paste into a report: the machine, its trace units and the\n"
		"results, without host or user names.\n",
	.examples =
		"  hwtrace test\n"
		"  hwtrace test coresight memcpy\n",
	.operands = suites,
	.run = run,
};
// clang-format on
