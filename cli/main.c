#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "cli/cli.h"
#include "cli/complete.h"
#include "cli/help.h"
#include "cli/suggest.h"
#include "decoders/intel-pt/intel_pt.h"

static const struct cli_command *const commands[] = {
	&cli_record, &cli_decode, &cli_report, &cli_annotate, &cli_diff,   &cli_replay, &cli_info,
	&cli_dump,   &cli_export, &cli_inject, &cli_archive,  &cli_doctor, &cli_test,	NULL
};

static const struct cli_command *find_command(const char *name)
{
	/* perf's names for commands that hwtrace calls something else. */
	static const char *const perf_commands[][2] = { { "script", "decode" },
							{ "evlist", "info" },
							{ "buildid-list", "info" } };
	struct cli_guess guess = { .typed = hwt_text_of(name) };

	for (size_t i = 0; commands[i]; i++) {
		if (strcmp(name, commands[i]->name) == 0)
			return commands[i];
		cli_guess_offer(&guess, commands[i]->name);
	}
	for (size_t i = 0; i < HWT_COUNT(perf_commands); i++)
		guess.best =
			strcmp(name, perf_commands[i][0]) == 0 ? perf_commands[i][1] : guess.best;
	if (guess.best)
		cli_say("there is no command '%s'; did you mean '%s'?", name, guess.best);
	else
		cli_say("there is no command '%s'; see `hwtrace --help`", name);
	return NULL;
}

/* For packaging/manual. `name` is a command's, or NULL for the program's own page. */
static int print_manual(const char *name)
{
	const struct cli_command *command = name ? find_command(name) : NULL;

	if (command)
		cli_print_manual_page(command);
	else if (!name)
		cli_print_overview_page(commands);
	return name && !command ? CLI_USAGE : CLI_DONE;
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		cli_print_overview(commands, stderr);
		return CLI_USAGE;
	}
	if (strcmp(argv[1], "--version") == 0) {
		printf("hwtrace " HWT_VERSION ", with OpenCSD%s\n",
		       hwt_intel_pt_has_library() ? " and libipt" : "");
		return CLI_DONE;
	}
	if (strcmp(argv[1], "--manual") == 0)
		return print_manual(argv[2]);
	if (strcmp(argv[1], "--complete") == 0 && argc > 2) {
		cli_complete(commands, argc - 2, argv + 2);
		return CLI_DONE;
	}

	bool wants_help =
		!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help");
	if (wants_help && argc == 2) {
		cli_print_overview(commands, stdout);
		return CLI_DONE;
	}

	const struct cli_command *command = find_command(argv[1 + wants_help]);
	if (!command)
		return CLI_USAGE;
	if (!wants_help)
		return command->run(argc - 1, argv + 1);
	cli_print_help(command);
	return CLI_DONE;
}
