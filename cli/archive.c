#include "cli/reading.h"
#include "format/words.h"

enum {
	DEBUG_FILES = CLI_FIRST_OWN_OPTION
};

struct archive {
	struct cli_reading reading;
	struct hwt_archive_request request;
};

static enum hwt_status take(void *context, int option, const char *argument, struct hwt_error *err)
{
	struct archive *archive = context;

	if (option == 'o')
		archive->request.path = argument;
	else if (option == DEBUG_FILES)
		archive->request.with_debug_files = true;
	else
		return cli_reading_take(&archive->reading, option, argument, err);
	return HWT_OK;
}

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
	static const struct option options[] = {
		CLI_READING_OPTIONS,
		{ "output", required_argument, NULL, 'o' },
		{ "debug", no_argument, NULL, DEBUG_FILES },
		{ 0 },
	};
	static const struct cli_syntax syntax = { CLI_READING_LETTERS "o:", options, take };
	struct cli_reading *reading = &archive->reading;
	struct hwt_archive_result result;

	HWT_TRY(cli_reading_parse(reading, &syntax, argc, argv, archive, err));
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
	.help = "usage: hwtrace archive [-o FILE] [OPTIONS]\n\n"
	"Writes one file with the recording and all the code that it ran. Every command reads it\n"
	"with -i, on any machine, and needs no other file or flag.\n\n"
	"  -o, --output FILE      the archive, or - (hwtrace.tar.zst)\n"
	"      --debug            also separate debug files, for source lines\n",
	.reads_trace = true,
	.examples = "  hwtrace archive\n"
		    "  hwtrace archive -i board.data --symfs rootfs --debug -o bug.tar.zst\n",
	.run = run,
};
// clang-format on
