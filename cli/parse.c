#include "cli/parse.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/help.h"
#include "cli/suggest.h"

#define MOST_OPTIONS 64

/* getopt returns this plus the option's index for a long name, and else the letter. */
#define FIRST_LONG (UCHAR_MAX + 1)

/* ---- Arguments ---- */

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
				 uint64_t *index, struct hwt_error *err)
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

static enum hwt_status check_argument(const struct cli_option *option,
				      struct cli_argument *argument, struct hwt_error *err)
{
	char flag[64];

	if (option->letter)
		snprintf(flag, sizeof(flag), "-%c", option->letter);
	else
		snprintf(flag, sizeof(flag), "--%s", option->name);
	if (option->choices)
		return cli_parse_choice(flag, argument->text, option->choices, &argument->number,
					err);
	if (option->most)
		return cli_parse_number(flag, argument->text, option->least, option->most,
					&argument->number, err);
	if (option->path == CLI_EXISTING_FOLDER && !hwt_is_folder(argument->text))
		return hwt_fail(err, HWT_ERR_USAGE, "%s needs a folder, and %s is not one", flag,
				argument->text);
	return HWT_OK;
}

static enum hwt_status store(const struct cli_option *option, struct cli_member member,
			     struct cli_argument argument, void *target, struct hwt_error *err)
{
	void *at = (char *)target + member.offset;

	switch (member.type) {
	case CLI_NO_MEMBER:
		break;
	case CLI_BOOL:
		*(bool *)at = argument.number;
		break;
	case CLI_UNSIGNED:
		*(unsigned *)at = (unsigned)argument.number;
		break;
	case CLI_UINT64:
		*(uint64_t *)at = argument.number;
		break;
	case CLI_STRING:
		*(const char **)at = argument.text;
		break;
	case CLI_IDSET:
		return hwt_idset_parse(at, argument.text, option->ids, err);
	}
	return HWT_OK;
}

static enum hwt_status take(const struct cli_option *option, const char *text, void *target,
			    struct hwt_error *err)
{
	struct cli_argument argument = { text ? text : option->implied, option->constant };

	if (argument.text)
		HWT_TRY(check_argument(option, &argument, err));
	HWT_TRY(store(option, option->sets, (struct cli_argument){ .number = true }, target, err));
	HWT_TRY(store(option, option->to, argument, target, err));
	return option->take ? option->take(target, argument, err) : HWT_OK;
}

/* ---- getopt ---- */

/* A command's table in the two forms that getopt_long() reads. */
struct syntax {
	char letters[sizeof("+:h") + sizeof("x::") * MOST_OPTIONS];
	struct option names[4 * MOST_OPTIONS + 1];
};

static struct syntax syntax_of(const struct cli_command *command)
{
	struct syntax syntax = { .letters = "+:h" };
	char *letter = strchr(syntax.letters, '\0');
	struct option *name = syntax.names;
	const struct cli_option *option;

	for (size_t i = 0; (option = cli_option_at(command, i)); i++) {
		int has_argument = !option->argument		      ? no_argument
				   : cli_argument_is_optional(option) ? optional_argument
								      : required_argument;
		const char *spellings[] = { option->name, option->alias, option->abbreviations[0],
					    option->abbreviations[1] };

		assert(i < MOST_OPTIONS);
		for (size_t j = 0; j < HWT_COUNT(spellings); j++) {
			if (spellings[j])
				*name++ = (struct option){ spellings[j], has_argument, NULL,
							   FIRST_LONG + (int)i };
		}
		if (!option->letter)
			continue;
		*letter++ = option->letter;
		if (option->argument && !option->letter_is_bare)
			letter = stpcpy(letter, has_argument == optional_argument ? "::" : ":");
	}
	return syntax;
}

/* The option for which getopt returned `value`. */
static const struct cli_option *option_for(const struct cli_command *command, int value)
{
	size_t index = value >= FIRST_LONG ? (size_t)(value - FIRST_LONG) : 0;

	while (value < FIRST_LONG && cli_option_at(command, index)->letter != value)
		index++;
	return cli_option_at(command, index);
}

static void offer_names(struct cli_guess *guess, const struct cli_option *option)
{
	for (; option && option->name; option++) {
		cli_guess_offer(guess, option->name);
		if (option->alias)
			cli_guess_offer(guess, option->alias);
	}
}

static enum hwt_status refuse_option(const struct cli_command *command, const char *word,
				     struct hwt_error *err)
{
	struct hwt_cursor rest = hwt_text_of(word + strspn(word, "-"));
	struct cli_guess guess = { .typed = hwt_text_until(&rest, '=') };

	cli_guess_offer(&guess, "help");
	offer_names(&guess, command->shared_options);
	offer_names(&guess, command->options);
	if (!guess.best)
		return hwt_fail(err, HWT_ERR_USAGE, "%s has no option %s", command->name, word);
	return hwt_fail(err, HWT_ERR_USAGE, "%s has no option %s; did you mean --%s?",
			command->name, word, guess.best);
}

enum hwt_status cli_parse(const struct cli_command *command, int argc, char **argv, void *target,
			  struct hwt_error *err)
{
	struct syntax syntax = syntax_of(command);

	for (;;) {
		const char *word = optind < argc ? argv[optind] : "";
		int value = getopt_long(argc, argv, syntax.letters, syntax.names, NULL);

		if (value == -1)
			return HWT_OK;
		if (value == 'h' || (value == '?' && strcmp(word, "--help") == 0)) {
			cli_print_help(command);
			exit(CLI_DONE);
		}
		if (value == '?')
			return refuse_option(command, word, err);
		if (value == ':')
			return hwt_fail(err, HWT_ERR_USAGE, "%s needs a value", word);

		const struct cli_option *option = option_for(command, value);
		if (command->on_option)
			command->on_option(target, option);
		HWT_TRY(take(option, optarg, target, err));
	}
}

const struct cli_option *cli_skip_options(const struct cli_command *command, int argc, char **argv)
{
	struct syntax syntax = syntax_of(command);
	int value;

	optind = 0; /* makes getopt start afresh */
	do
		value = getopt_long(argc, argv, syntax.letters, syntax.names, NULL);
	while (value != -1 && value != ':');
	return value == ':' ? option_for(command, optopt) : NULL;
}
