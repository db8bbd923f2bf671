#include "cli/cli.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/file.h"
#include "cli/advice.h"
#include "cli/terminal.h"

void cli_say(const char *format, ...)
{
	struct hwt_buffer safe HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	char text[4096];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	hwt_buffer_name(&safe, text);
	cli_hide_progress();
	fprintf(stderr, "hwtrace: %s\n", safe.failed ? format : hwt_buffer_string(&safe));
}

void cli_say_notes(struct hwt_notes *notes, bool verbose)
{
	while (notes->shown < notes->list.count) {
		const struct hwt_note *note = &notes->list.items[notes->shown++];
		if (verbose || note->level != HWT_NOTE_DETAIL)
			cli_say("%s%s", note->level == HWT_NOTE_WARNING ? "warning: " : "",
				cli_explain_note(note).text);
	}
	if (notes->omitted)
		cli_say("%zu more such messages are not shown", notes->omitted);
	notes->omitted = 0;
}

void cli_put_shell_word(struct hwt_buffer *out, const char *word)
{
	if (!*word)
		hwt_buffer_text(out, "''");
	for (const unsigned char *c = (const unsigned char *)word; *c; c++) {
		bool is_plain = isalnum(*c) || strchr("/._+-:,@", *c) || *c >= 0x80;

		/* A backslash would remove a newline, and a terminal would obey an escape. */
		hwt_buffer_printf(out, is_plain ? "%c" : iscntrl(*c) ? "$'\\%03o'" : "\\%c", *c);
	}
}

enum hwt_status cli_own_path(char path[static PATH_MAX], struct hwt_error *err)
{
	return realpath("/proc/self/exe", path)
		       ? HWT_OK
		       : hwt_fail_errno(err,
					"cannot find hwtrace's own folder through /proc/self/exe");
}

enum hwt_status cli_own_folder(char folder[static PATH_MAX], struct hwt_error *err)
{
	char path[2 * PATH_MAX], installed[PATH_MAX];

	HWT_TRY(cli_own_path(folder, err));
	*basename(folder) = '\0';
	snprintf(path, sizeof(path), "%s../lib/hwtrace", folder);
	if (realpath(path, installed) && hwt_is_folder(installed))
		snprintf(folder, PATH_MAX, "%.*s/", PATH_MAX - 2, installed);
	return HWT_OK;
}

int cli_exit_status(const struct cli_command *command, enum hwt_status status,
		    const struct hwt_error *err)
{
	if (status == HWT_OK)
		return CLI_DONE;
	cli_say("%s", cli_explain(err).text);
	if (status != HWT_ERR_USAGE)
		return CLI_FAILED;
	cli_say("see `hwtrace %s --help`", command->name);
	return CLI_USAGE;
}
