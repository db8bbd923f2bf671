#include <stdio.h>

#include "cli/cli.h"
#include "selftest/selftest.h"

static bool is_chosen(const struct hwt_test_case *test, const char *suite, const char *part)
{
	return (!suite || strcmp(test->suite, suite) == 0) &&
	       (!part || strcasestr(test->name, part));
}

/* Returns whether it failed. */
static bool run_case(const struct hwt_test_case *test, const char *own_folder)
{
	struct hwt_buffer safe HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_error why;
	enum hwt_outcome outcome = hwt_test_run(test, own_folder, &why);

	if (outcome < HWT_SKIPPED) {
		printf("%s : Ok%s\n", test->name,
		       outcome == HWT_PASSED_EMULATED ? " (emulated)" : "");
	} else {
		hwt_buffer_name(&safe, why.message);
		printf("%s : %s (%s)\n", test->name, outcome == HWT_SKIPPED ? "Skip" : "FAILED",
		       hwt_buffer_string(&safe));
	}
	fflush(stdout);
	return outcome == HWT_FAILED;
}

static enum hwt_status run_cases(int argc, char **argv, struct hwt_error *err)
{
	static const char *const suites[] = { "coresight", "intel-pt", "record", NULL };
	static const struct option options[] = { { 0 } };
	static const struct cli_syntax syntax = { "", options, NULL };
	unsigned ignored, count = 0, failures = 0;
	char own_folder[PATH_MAX];

	HWT_TRY(cli_parse(&cli_test, &syntax, argc, argv, NULL, err));
	HWT_TRY(cli_own_folder(own_folder, err));

	const char *suite = argv[optind], *part = suite ? argv[optind + 1] : NULL, *heading = "";
	if (part && argv[optind + 2])
		return hwt_fail(err, HWT_ERR_USAGE, "unexpected '%s'", argv[optind + 2]);
	if (suite)
		HWT_TRY(cli_parse_choice("test", suite, suites, &ignored, err));
	for (const struct hwt_test_case *test = hwt_test_cases; test->suite; test++) {
		if (!is_chosen(test, suite, part))
			continue;
		if (!suite && strcmp(heading, test->suite) != 0)
			printf("%s%s:\n", count ? "\n" : "", heading = test->suite);
		failures += run_case(test, own_folder);
		count++;
	}
	if (!count)
		return hwt_fail(err, HWT_ERR_USAGE, "no case of %s has '%s' in its name", suite,
				part);
	return failures ? hwt_fail(err, HWT_ERR_CORRUPT, "%u of %u cases failed", failures, count)
			: HWT_OK;
}

static int run(int argc, char **argv)
{
	struct hwt_error err;

	return cli_exit_status(&cli_test, run_cases(argc, argv, &err), &err);
}

const struct cli_command cli_test = {
	.name = "test",
	.summary = "check recording and decoding on this machine",
	.help = "usage: hwtrace test [coresight | intel-pt | record] [PART_OF_A_NAME]\n\n"
		"Records and decodes workloads whose branches and threads are known. It uses the "
		"trace\n"
		"hardware if there is any, and otherwise the emulator. `record` checks ordinary "
		"samples.\n",
	.examples = "  hwtrace test\n"
		    "  hwtrace test coresight memcpy\n",
	.run = run,
};
