#include "base/numbers.h"
#include "cli/reading.h"

struct archive {
	struct cli_reading reading;
	struct hwt_archive_request request;
};

#define AT(member) CLI_MEMBER(struct archive, member)

// clang-format off
static const struct cli_option options[] = {
	{ 'o', "output", "FILE", "the archive, or - (hwtrace.tar.zst)",
	  .path = CLI_FILE, .to = AT(request.path) },
	{ 0, "debug", NULL, "also separate debug files, for source lines",
	  .sets = AT(request.with_debug_files) },
	{ 0 },
};
// clang-format on

static void describe_result(const struct hwt_archive_result *result, struct hwt_buffer *out)
{
	hwt_buffer_printf(out, "wrote %s: the recording and %zu file%s, in %s bytes", result->name,
			  result->files, hwt_plural(result->files),
			  hwt_group_digits(result->bytes).text);
	if (result->debug_files_left_out)
		hwt_buffer_printf(
			out,
			". Of %zu debug file%s it has only the names; --debug adds source lines",
			result->debug_files_left_out, hwt_plural(result->debug_files_left_out));
}

static enum hwt_status pack(struct archive *archive, int argc, char **argv, struct hwt_error *err)
{
	struct cli_reading *reading = &archive->reading;
	struct hwt_archive_result result;

	HWT_TRY(cli_reading_parse(reading, argc, argv, err));
	HWT_TRY(cli_reading_start(reading, err));
	HWT_TRY(hwt_session_archive(reading->session, &archive->request, &result, err));
	describe_result(&result, &reading->success_message);
	return HWT_OK;
}

static int run(int argc, char **argv)
{
	struct archive archive = { .request.path = "hwtrace.tar.zst" };
	struct hwt_error err;

	cli_reading_init(&archive.reading, &cli_archive);
	return cli_reading_finish(&archive.reading, pack(&archive, argc, argv, &err), &err);
}

// clang-format off
const struct cli_command cli_archive = {
	.name = "archive",
	.summary = "pack a recording with its code, to decode elsewhere",
	.usage = "[-o FILE] [OPTIONS]",
	.description =
		"Writes one file with the recording and all the code that it ran. Every command reads it\n"
		"with -i, on any machine, and needs no other file or flag.\n",
	.examples =
		"  hwtrace archive\n"
		"  hwtrace archive -i snapshot-folder -o board.tar.zst\n"
		"  hwtrace archive -i board.data --symfs rootfs --debug -o bug.tar.zst\n",
	.options = options,
	.shared_options = cli_reading_options,
	.run = run,
};
// clang-format on
