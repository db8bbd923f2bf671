#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "cli/cli.h"
#include "cli/suggest.h"
#include "decoders/intel-pt/intel_pt.h"

static const struct cli_command *const commands[] = { &cli_record, &cli_decode,	 &cli_report,
						      &cli_info,   &cli_dump,	 &cli_export,
						      &cli_inject, &cli_archive, &cli_doctor,
						      &cli_test };

static void print_overview(FILE *to)
{
	fputs("usage: hwtrace COMMAND [OPTIONS]\n\nRecords and decodes Arm CoreSight and Intel PT "
	      "trace.\n\n",
	      to);
	for (size_t i = 0; i < HWT_COUNT(commands); i++)
		fprintf(to, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\n`hwtrace COMMAND --help` describes each.\n\nTo try it on any machine:\n"
	      "  hwtrace record --emulate -- ls\n  hwtrace report\n",
	      to);
}

static const struct cli_command *find_command(const char *name)
{
	static const char *const perfs[][2] = { { "script", "decode" },
						{ "evlist", "info" },
						{ "buildid-list", "info" } };
	struct cli_guess guess = { .typed = hwt_text_of(name) };

	for (size_t i = 0; i < HWT_COUNT(commands); i++) {
		if (strcmp(name, commands[i]->name) == 0)
			return commands[i];
		cli_guess_offer(&guess, commands[i]->name);
	}
	for (size_t i = 0; i < HWT_COUNT(perfs); i++)
		guess.best = strcmp(name, perfs[i][0]) == 0 ? perfs[i][1] : guess.best;
	if (guess.best)
		cli_say("there is no command '%s'; did you mean '%s'?", name, guess.best);
	else
		cli_say("there is no command '%s'; see `hwtrace --help`", name);
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		print_overview(stderr);
		return CLI_USAGE;
	}
	if (strcmp(argv[1], "--version") == 0) {
		printf("hwtrace " HWT_VERSION ", with OpenCSD%s\n",
		       hwt_intel_pt_has_library() ? " and libipt" : "");
		return CLI_DONE;
	}

	bool wants_help =
		!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help");
	if (wants_help && argc == 2) {
		print_overview(stdout);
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
