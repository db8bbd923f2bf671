#include "cli/reading.h"
#include "format/words.h"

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

static void give_account(const struct hwt_archive_result *done, struct hwt_buffer *words)
{
	hwt_buffer_printf(words, "wrote %s: the recording and %zu file%s, in %s bytes", done->name,
			  done->files, hwt_plural(done->files), hwt_group_digits(done->bytes).text);
	if (done->debug_files_left_out)
		hwt_buffer_printf(
			words,
			". Of %zu debug file%s it has only the names; --debug adds source lines",
			done->debug_files_left_out, hwt_plural(done->debug_files_left_out));
}

static enum hwt_status pack(struct archive *archive, int argc, char **argv, struct hwt_error *err)
{
	struct cli_reading *reading = &archive->reading;
	struct hwt_archive_result result;

	HWT_TRY(cli_reading_parse(reading, argc, argv, err));
	HWT_TRY(cli_reading_start(reading, err));
	HWT_TRY(hwt_session_archive(reading->session, &archive->request, &result, err));
	give_account(&result, &reading->closing_words);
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
		"  hwtrace archive -i board.data --symfs rootfs --debug -o bug.tar.zst\n",
	.options = options,
	.shared_options = cli_reading_options,
	.run = run,
};
// clang-format on
