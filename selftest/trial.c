#include "selftest/trial.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "record/emulate/program.h"

#define MOST_WORDS 32

struct command {
	const char *words[MOST_WORDS + 1];
	size_t count;
	bool is_incomplete;
};

static void add_word(struct command *command, const char *word)
{
	if (word && command->count < MOST_WORDS)
		command->words[command->count++] = word;
	else
		command->is_incomplete = true;
}

static void add_words(struct hwt_trial *trial, struct command *command, const char *words)
{
	for (struct hwt_cursor rest = hwt_text_of(words), word;
	     word = hwt_text_word(&rest), hwt_cursor_left(&word);)
		add_word(command,
			 hwt_arena_printf(&trial->strings, "%.*s", HWT_TEXT_ARGUMENTS(word)));
}

/* Runs hwtrace, with both its outputs and the workload's in `output`. */
static enum hwt_status run_self(struct command *command, bool *has_succeeded,
				struct hwt_buffer *output, struct hwt_error *err)
{
	int log HWT_CLEANUP(hwt_close) = -1;
	posix_spawn_file_actions_t actions;
	int pid, status;

	if (command->is_incomplete)
		return hwt_no_memory(err);
	HWT_TRY(hwt_temporary_file(&log, err));
	fcntl(log, F_SETFL, O_APPEND);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, log, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
	errno = posix_spawn(&pid, "/proc/self/exe", &actions, NULL, (char *const *)command->words,
			    environ);
	posix_spawn_file_actions_destroy(&actions);
	if (errno || waitpid(pid, &status, 0) != pid)
		return hwt_fail_errno(err, "cannot run hwtrace %s", command->words[1]);
	*has_succeeded = status == 0;

	struct hwt_file file = { "hwtrace's output", log, (uint64_t)lseek(log, 0, SEEK_END), 0 };
	output->size = 0;
	return hwt_file_read(&file, 0, file.size, output, err);
}

/* The last line that starts with `prefix`, without it; skips the pointer to --help. */
static struct hwt_cursor last_line_with(const struct hwt_buffer *output, const char *prefix)
{
	struct hwt_cursor last = hwt_text_of("it gave no reason");

	for (struct hwt_cursor rest = hwt_cursor_of(output); hwt_cursor_left(&rest);) {
		struct hwt_cursor line = hwt_text_line(&rest);

		if (hwt_text_take(&line, prefix) && !hwt_text_take(&line, "see `"))
			last = hwt_text_trim(line);
	}
	hwt_text_take(&last, "NO  ");
	return last;
}

static enum hwt_status parse_threads(struct hwt_trial *trial, const struct hwt_buffer *output,
				     struct hwt_error *err)
{
	trial->threads.count = 0;
	for (struct hwt_cursor rest = hwt_cursor_of(output); hwt_cursor_left(&rest);) {
		struct hwt_cursor line = hwt_text_line(&rest);
		uint64_t tid, rounds;

		if (hwt_text_is_number(hwt_text_word(&line), 10, &tid) &&
		    hwt_text_is_number(hwt_text_word(&line), 10, &rounds))
			HWT_TRY(hwt_vec_add(&trial->threads,
					    ((struct hwt_workload_thread){ (int)tid, rounds }),
					    err));
	}
	return trial->threads.count ? HWT_OK
				    : hwt_fail(err, HWT_ERR_SYSTEM, "the workload printed nothing");
}

/* A recording that could not even open its events is a reason to skip; any other, a failure. */
static enum hwt_status explain_failure(const struct hwt_trial *trial, struct command *command,
				       const struct hwt_buffer *output, struct hwt_error *err)
{
	struct hwt_buffer diagnosis HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	bool can_record = true;

	command->words[1] = "doctor";
	if (!trial->is_emulated)
		HWT_TRY(run_self(command, &can_record, &diagnosis, err));

	struct hwt_cursor reason = last_line_with(&diagnosis, "recording");
	if (!can_record && !hwt_text_take(&reason, HWT_EVENTS_OPEN))
		return hwt_fail(err, HWT_ERR_UNSUPPORTED, "%.*s", HWT_TEXT_ARGUMENTS(reason));
	reason = last_line_with(output, "hwtrace: ");
	return hwt_fail(err, HWT_ERR_SYSTEM, "recording failed: %.*s", HWT_TEXT_ARGUMENTS(reason));
}

enum hwt_status hwt_trial_record_event(struct hwt_trial *trial, const char *event,
				       const char *options, const char *arguments,
				       struct hwt_error *err)
{
	struct hwt_buffer output HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct command command = { { "hwtrace", "record", "-o", trial->data, "-e", event },
				   6,
				   false };
	bool has_succeeded = true;

	/* A pause would cost branches, and the workloads are too short to fill a sink. */
	add_words(trial, &command, trial->is_emulated ? "--emulate" : "--flush-interval 0");
	add_words(trial, &command, options);
	add_word(&command, trial->workload);
	add_words(trial, &command, trial->test->workload);
	add_words(trial, &command, arguments);

	unlink(trial->data);
	HWT_TRY(run_self(&command, &has_succeeded, &output, err));
	trial->has_met_sink_race = strstr(hwt_buffer_string(&output), "left the sink halted");
	return has_succeeded ? parse_threads(trial, &output, err)
			     : explain_failure(trial, &command, &output, err);
}

enum hwt_status hwt_trial_record(struct hwt_trial *trial, const char *options,
				 const char *arguments, struct hwt_error *err)
{
	return hwt_trial_record_event(trial, trial->test->event, options, arguments, err);
}

enum hwt_status hwt_trial_make_folder(struct hwt_trial *trial, struct hwt_error *err)
{
	char *folder =
		hwt_arena_printf(&trial->strings, "%s/hwtrace-test.XXXXXX", hwt_temporary_root());

	if (!folder)
		return hwt_no_memory(err);
	trial->folder = mkdtemp(folder);
	if (!trial->folder)
		return hwt_fail_errno(err, "cannot create a folder in %s", hwt_temporary_root());
	trial->data = hwt_arena_printf(&trial->strings, "%s/perf.data", folder);
	return trial->data ? HWT_OK : hwt_no_memory(err);
}

static enum hwt_status prepare(struct hwt_trial *trial, const char *own_folder,
			       struct hwt_error *err)
{
	enum hwt_protocol protocol = trial->test->protocol;

	HWT_TRY(hwt_host_describe(&trial->host, "", err));
	trial->is_emulated |=
		protocol && !hwt_host_has_pmu(&trial->host, hwt_protocol_name(protocol));

	const char *arch = protocol ? hwt_emu_arch_for(protocol)->name : trial->host.arch;
	const char *qemu = hwt_arena_printf(&trial->strings, "qemu-%s", arch);

	trial->workload =
		hwt_arena_printf(&trial->strings, "%sselftest/exercise-%s", own_folder, arch);
	if (!qemu || !trial->workload)
		return hwt_no_memory(err);
	if (access(trial->workload, X_OK) != 0)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"%s is missing; it is built with %s-linux-gnu-gcc", trial->workload,
				arch);
	if (trial->is_emulated && !hwt_emu_find_qemu(hwt_emu_arch_for(protocol), &trial->strings))
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"there is no trace hardware, and %s is not installed", qemu);
	return hwt_trial_make_folder(trial, err);
}

void hwt_trial_fini(struct hwt_trial *trial)
{
	if (trial->data)
		unlink(trial->data);
	if (trial->folder)
		rmdir(trial->folder);
	hwt_host_fini(&trial->host);
	hwt_vec_fini(&trial->threads);
	hwt_arena_fini(&trial->strings);
}

enum hwt_outcome hwt_test_run(const struct hwt_test_case *test, const char *own_folder,
			      bool must_emulate, struct hwt_error *why)
{
	struct hwt_trial trial HWT_CLEANUP(hwt_trial_fini) = { .test = test,
							       .is_emulated = must_emulate };
	enum hwt_status status = prepare(&trial, own_folder, why);

	if (status == HWT_OK)
		status = test->run(&trial, why);
	if (status == HWT_OK)
		return trial.is_emulated ? HWT_PASSED_EMULATED : HWT_PASSED;
	return status == HWT_ERR_UNSUPPORTED ? HWT_SKIPPED : HWT_FAILED;
}
