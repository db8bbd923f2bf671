#include "cli/cli.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/advice.h"
#include "cli/reading.h"
#include "cli/suggest.h"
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
	for (const char *c = word; *c; c++)
		hwt_buffer_printf(out,
				  isalnum((unsigned char)*c) || strchr("/._+-", *c) ||
						  (uint8_t)*c >= 0x80
					  ? "%c"
					  : "\\%c",
				  *c);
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

void cli_print_help(const struct cli_command *command)
{
	fputs(command->help, stdout);
	if (command->reads_trace)
		fputs(cli_reading_help, stdout);
	printf("\nExamples:\n%s", command->examples);
}

static enum hwt_status refuse_option(const struct cli_command *command,
				     const struct option *options, const char *word,
				     struct hwt_error *err)
{
	struct hwt_cursor rest = hwt_text_of(word + strspn(word, "-"));
	struct cli_guess guess = { .typed = hwt_text_until(&rest, '=') };

	for (cli_guess_offer(&guess, "help"); options->name; options++)
		cli_guess_offer(&guess, options->name);
	if (!guess.best)
		return hwt_fail(err, HWT_ERR_USAGE, "%s has no option %s", command->name, word);
	return hwt_fail(err, HWT_ERR_USAGE, "%s has no option %s; did you mean --%s?",
			command->name, word, guess.best);
}

enum hwt_status cli_parse(const struct cli_command *command, const struct cli_syntax *syntax,
			  int argc, char **argv, void *context, struct hwt_error *err)
{
	char letters[96];

	snprintf(letters, sizeof(letters), "+:h%s", syntax->letters);
	for (;;) {
		const char *word = optind < argc ? argv[optind] : "";
		int option = getopt_long(argc, argv, letters, syntax->options, NULL);

		if (option == -1)
			return HWT_OK;
		if (option == 'h' || (option == '?' && strcmp(word, "--help") == 0)) {
			cli_print_help(command);
			exit(CLI_DONE);
		}
		if (option == '?')
			return refuse_option(command, syntax->options, word, err);
		if (option == ':')
			return hwt_fail(err, HWT_ERR_USAGE, "%s needs a value", word);
		HWT_TRY(syntax->take(context, option, optarg, err));
	}
}

enum hwt_status cli_parse_number(const char *flag, const char *text, uint64_t least, uint64_t most,
				 uint64_t *number, struct hwt_error *err)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, 10);
	if (!isdigit((unsigned char)*text) || *end || errno || *number < least || *number > most)
		return hwt_fail(err, HWT_ERR_USAGE,
				"%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'", flag,
				least, most, text);
	return HWT_OK;
}

enum hwt_status cli_parse_choice(const char *flag, const char *text, const char *const *choices,
				 unsigned *index, struct hwt_error *err)
{
	struct hwt_buffer list HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct cli_guess guess = { .typed = hwt_text_of(text) };

	for (unsigned i = 0; choices[i]; i++) {
		*index = i;
		cli_guess_offer(&guess, choices[i]);
		if (strcmp(text, choices[i]) == 0)
			return HWT_OK;
		hwt_buffer_printf(&list, "%s%s",
				  !i		   ? ""
				  : choices[i + 1] ? ", "
						   : " or ",
				  choices[i]);
	}
	hwt_buffer_printf(&list, ", not '%s'", text);
	if (guess.best)
		hwt_buffer_printf(&list, "; did you mean '%s'?", guess.best);
	return hwt_fail(err, HWT_ERR_USAGE, "%s takes %s", flag, hwt_buffer_string(&list));
}
