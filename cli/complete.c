#include "cli/complete.h"

#include "base/text.h"
#include "cli/help.h"
#include "cli/parse.h"

static void offer_commands(const struct cli_command *const *commands)
{
	puts("words");
	for (; *commands; commands++)
		printf("%s\t%s\n", (*commands)->name, (*commands)->summary);
}

static void offer_words(const char *const *words)
{
	puts("words");
	for (; words && *words; words++)
		puts(*words);
}

static void offer_options(const struct cli_command *command)
{
	struct hwt_buffer help HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	const struct cli_option *option;

	puts("words");
	for (size_t i = 0; (option = cli_option_at(command, i)); i++) {
		help.size = 0;
		cli_describe_option(command, i, &help);

		struct hwt_cursor text = hwt_cursor_of(&help), line = hwt_text_line(&text);
		printf("--%s\t%.*s\n", option->name, HWT_TEXT_ARGUMENTS(line));
		if (option->alias)
			printf("--%s\tthe same as --%s\n", option->alias, option->name);
	}
	puts("--help\tdescribe this command");
}

static void offer_arguments(const struct cli_option *option)
{
	if (option->path)
		puts(option->path == CLI_FILE ? "files" : "folders");
	else
		offer_words(option->choices ? option->choices : option->hints);
}

/* For a word such as "--format=fl". */
static void offer_attached_arguments(const struct cli_command *command, char *word)
{
	*strchr(word, '=') = '\0';

	char *line[] = { "hwtrace", word, NULL };
	const struct cli_option *option = cli_skip_options(command, 2, line);
	if (option)
		offer_arguments(option);
	else
		offer_words(NULL);
}

/* `words` starts with the command's name, and has `whole` words before the unfinished one. */
static void complete_command(const struct cli_command *command, int whole, char **words)
{
	const struct cli_option *waiting = cli_skip_options(command, whole, words);
	int operands = whole - optind;
	bool expects_option = !operands && strcmp(words[whole - 1], "--") != 0;
	char *word = words[whole];

	if (waiting)
		offer_arguments(waiting);
	else if (expects_option && hwt_starts_with(word, "--") && strchr(word, '='))
		offer_attached_arguments(command, word);
	else if (expects_option && (*word == '-' || (!command->runs_command && !command->operands)))
		offer_options(command);
	else if (command->runs_command)
		printf("command %d\n", operands + 1);
	else
		offer_words(operands ? NULL : command->operands);
}

void cli_complete(const struct cli_command *const *commands, int count, char **words)
{
	if (count == 1 || (count == 2 && strcmp(*words, "help") == 0)) {
		offer_commands(commands);
		return;
	}
	while (*commands && strcmp((*commands)->name, *words) != 0)
		commands++;
	if (*commands)
		complete_command(*commands, count - 1, words);
	else
		offer_words(NULL);
}
