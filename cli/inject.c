#include "base/numbers.h"
#include "cli/reading.h"

struct inject {
	struct cli_reading reading;
	struct hwt_inject_request request;
};

#define AT(member) CLI_MEMBER(struct inject, member)

// clang-format off
static const struct cli_option options[] = {
	{ 'o', "output", "FILE", "the new perf.data",
	  .path = CLI_FILE, .to = AT(request.path) },
	{ 0, "strip", NULL, "leave the trace out of it",
	  .sets = AT(request.strip) },
	CLI_ITRACE_OPTION(struct inject, request.itrace),
	{ 0 },
};
// clang-format on

static void describe_result(const struct hwt_inject_result *result, const char *path,
			    struct hwt_buffer *out)
{
	if (result->samples || !result->added_to)
		hwt_buffer_printf(out, "wrote %s sample%s to %s",
				  hwt_group_digits(result->samples).text,
				  hwt_plural(result->samples), path);
	else
		hwt_buffer_printf(out, "wrote %s", path);
	if (result->added_to)
		hwt_buffer_printf(out, ", with stacks or last branches for %s recorded sample%s",
				  hwt_group_digits(result->added_to).text,
				  hwt_plural(result->added_to));
}

static enum hwt_status write_file(struct inject *inject, int argc, char **argv,
				  struct hwt_error *err)
{
	struct cli_reading *reading = &inject->reading;
	struct hwt_inject_result result;

	HWT_TRY(cli_reading_parse(reading, argc, argv, err));
	if (!inject->request.path || strcmp(inject->request.path, "-") == 0)
		return hwt_fail(err, HWT_ERR_USAGE, "inject needs a file to write, with -o FILE");
	HWT_TRY(cli_reading_start(reading, err));
	HWT_TRY(hwt_session_inject(reading->session, &inject->request, &result, err));
	describe_result(&result, inject->request.path, &reading->success_message);
	return HWT_OK;
}

static int run(int argc, char **argv)
{
	struct inject inject = { .request.path = NULL };
	struct hwt_error err;

	cli_reading_init(&inject.reading, &cli_inject);
	return cli_reading_finish(&inject.reading, write_file(&inject, argc, argv, &err), &err);
}

// clang-format off
const struct cli_command cli_inject = {
	.name = "inject",
	.summary = "write samples made from the trace into a new perf.data",
	.usage = "-o FILE [OPTIONS]",
	.description =
		"Writes the recording again with synthesized samples, for tools that read only samples.\n",
	.examples =
		"  hwtrace inject --itrace=i1000il --strip -o samples.data\n",
	.options = options,
	.shared_options = cli_reading_options,
	.run = run,
};
// clang-format on
