#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/parse.h"
#include "cli/reading.h"
#include "record/path.h"

/* Set for the server of a GDB that we started: the descriptor of that GDB's standard error. */
#define GDB_STDERR "HWTRACE_GDB_STDERR"

#define NO_DATA "trace has no data, so registers and variables are unavailable"
#define FALSE_RESULT "; a value that `finish` prints is false (`set print finish off`)"

struct replay {
	struct cli_reading reading;
	bool is_server;
	const char *gdb;
};

#define AT(member) CLI_MEMBER(struct replay, member)

// clang-format off
static const struct cli_option options[] = {
	{ 0, "stdio", NULL, "start no GDB, but serve one on standard input and output",
	  .sets = AT(is_server) },
	{ 0, "gdb", "PROGRAM", "the GDB to start (gdb-multiarch, or else gdb)",
	  .path = CLI_FILE, .to = AT(gdb) },
	{ 0 },
};
// clang-format on

static void say(const char *text)
{
	cli_say("%s", text);
}

/*
 * While GDB relays our standard error, it makes a system call for each byte of a file that it
 * reads.
 */
static void close_stderr(void)
{
	int nowhere HWT_CLEANUP(hwt_close) = -1;
	struct stat status;

	if (fstat(STDERR_FILENO, &status) != 0 || !S_ISSOCK(status.st_mode) ||
	    (nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC)) < 0)
		return;
	cli_say("to serve large files faster, refused writes and watchpoints now get no reason");
	dup2(nowhere, STDERR_FILENO);
}

static enum hwt_status serve(struct replay *replay, struct hwt_error *err)
{
	const char *descriptor = getenv(GDB_STDERR);
	uint64_t fd;
	bool is_ours = descriptor && hwt_text_is_number(hwt_text_of(descriptor), 10, &fd) &&
		       dup2((int)fd, STDERR_FILENO) >= 0;
	const struct hwt_replay_request request = {
		STDIN_FILENO,
		STDOUT_FILENO,
		{ say, is_ours ? NULL : close_stderr },
		is_ours ? NO_DATA : NO_DATA FALSE_RESULT,
	};

	if (isatty(STDIN_FILENO) && isatty(STDERR_FILENO))
		return hwt_fail(err, HWT_ERR_USAGE, "--stdio is for a debugger, as in `%s`",
				"target remote | hwtrace replay --stdio");
	HWT_TRY(cli_reading_start(&replay->reading, err));
	return hwt_session_replay(replay->reading.session, &request, err);
}

/* GDB gives this to $SHELL, and only single quotes mean the same to all shells. */
static void put_quoted(struct hwt_buffer *out, const char *word)
{
	hwt_buffer_text(out, " '");
	for (; *word; word++)
		hwt_buffer_printf(out, *word == '\'' || *word == '\\' ? "'\\%c'" : "%c", *word);
	hwt_buffer_text(out, "'");
}

/* The server gets all our own options but --gdb, which it could not use. */
static enum hwt_status put_connection(struct hwt_buffer *out, int count, char **words,
				      const char *gdb, struct hwt_error *err)
{
	char self[PATH_MAX];

	HWT_TRY(cli_own_path(self, err));
	hwt_buffer_text(out, "target remote | exec");
	put_quoted(out, self);
	hwt_buffer_text(out, " replay --stdio");
	for (int i = 1; i < count; i++) {
		bool names_gdb = (gdb && i + 1 < count && words[i + 1] == gdb) ||
				 (gdb && (uintptr_t)gdb - (uintptr_t)words[i] < strlen(words[i]));

		if (!names_gdb)
			put_quoted(out, words[i]);
	}
	return hwt_buffer_check(out, err);
}

static enum hwt_status find_gdb(const struct replay *replay, struct hwt_arena *strings,
				const char **path, struct hwt_error *err)
{
	*path = hwt_find_in_path(replay->gdb ? replay->gdb : "gdb-multiarch", strings);
	if (!*path && !replay->gdb)
		*path = hwt_find_in_path("gdb", strings);
	if (!*path)
		return hwt_fail(
			err, HWT_ERR_SYSTEM,
			"%s is not installed; on Debian, run: sudo apt install gdb-multiarch",
			replay->gdb ? replay->gdb : "GDB");
	return HWT_OK;
}

/* Returns only if it fails. The operands from `optind` on are for GDB. */
static enum hwt_status start_gdb(const struct replay *replay, int argc, char **argv,
				 struct hwt_error *err)
{
	struct hwt_buffer connection HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_arena arena HWT_CLEANUP(hwt_arena_fini) = { 0 };
	const char *gdb;

	HWT_TRY(find_gdb(replay, &arena, &gdb, err));
	HWT_TRY(put_connection(&connection, optind, argv, replay->gdb, err));

	// clang-format off
	const char *const own[] = {
		gdb, "-quiet",
		"-iex", "set print frame-arguments presence", /* the trace has no values for them */
		"-iex", "set print finish off", /* GDB takes an unavailable result for 0 */
		"-iex", "set stack-cache off", /* no line of it could ever be filled */
		"-ex", hwt_buffer_string(&connection),
		/* This is `q 1` if the server has failed, and otherwise blank. */
		"-ex", "eval \"%c %c\", $_thread ? ' ' : 'q', $_thread ? ' ' : '1'",
	};
	// clang-format on
	size_t given = (size_t)(argc - optind);
	char **words = hwt_arena_alloc(&arena, sizeof(own) + (given + 1) * sizeof(*words));
	const char *descriptor = hwt_arena_printf(&arena, "%d", dup(STDERR_FILENO));
	if (!words || !descriptor)
		return hwt_no_memory(err);
	memcpy(words, own, sizeof(own));
	memcpy(words + HWT_COUNT(own), argv + optind, given * sizeof(*words));
	signal(SIGXFSZ, SIG_DFL);
	setenv(GDB_STDERR, descriptor, true);
	execv(gdb, words);
	return hwt_fail_errno(err, "cannot run %s", gdb);
}

static enum hwt_status replay_trace(struct replay *replay, int argc, char **argv,
				    struct hwt_error *err)
{
	HWT_TRY(cli_parse(&cli_replay, argc, argv, replay, err));
	if (optind < argc && strcmp(argv[optind - 1], "--") != 0)
		return hwt_fail(
			err, HWT_ERR_USAGE,
			"unexpected '%s'; give the recording with -i, and GDB's arguments after --",
			argv[optind]);
	if (replay->is_server && (replay->gdb || optind < argc))
		return hwt_fail(err, HWT_ERR_USAGE,
				"--stdio starts no GDB, so it does not go with %s",
				replay->gdb ? "--gdb" : "arguments for one");
	return replay->is_server ? serve(replay, err) : start_gdb(replay, argc, argv, err);
}

static int run(int argc, char **argv)
{
	struct replay replay = { 0 };
	struct hwt_error err;

	cli_reading_init(&replay.reading, &cli_replay);
	return cli_reading_finish(&replay.reading, replay_trace(&replay, argc, argv, &err), &err);
}

// clang-format off
const struct cli_command cli_replay = {
	.name = "replay",
	.summary = "run a recording backwards and forwards in GDB",
	.usage = "[OPTIONS] [-- GDB-ARGUMENTS]",
	.description =
		"Starts GDB at the end of the trace, in the thread that crashed, or at the first\n"
		"instruction of --call. Stepping, breakpoints and backtraces work in both directions.\n"
		"Trace has no data, so variables cannot be read. See `monitor help` in GDB.\n",
	.examples =
		"  hwtrace replay\n"
		"  hwtrace replay -i crash.tar.zst -- -batch -ex bt\n"
		"  gdb-multiarch -ex 'target remote | hwtrace replay --stdio -i perf.data'\n",
	.options = options,
	.shared_options = cli_reading_options,
	.run = run,
};
// clang-format on
