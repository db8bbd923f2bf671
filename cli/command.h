/*
 * A command, and its table of options. One row holds all there is to know about an option, and
 * the parser, --help, the manual pages and the shells' completions all read it.
 *
 * To add an option, add a row to the command's table, in the place where help should list it.
 */
#pragma once

#include "base/buffer.h"
#include "base/idset.h"

/* A member of the structure that a command parses its options into. */
struct cli_member {
	enum {
		CLI_NO_MEMBER,
		CLI_BOOL,
		CLI_UNSIGNED,
		CLI_UINT64,
		CLI_STRING,
		CLI_IDSET
	} type;
	size_t offset;
};

/* A member of any other type fails to compile; give its option a `take` function instead. */
// clang-format off
#define CLI_MEMBER(structure, member)                 \
	{ _Generic(((structure *)NULL)->member,       \
		   bool: CLI_BOOL,                    \
		   unsigned: CLI_UNSIGNED,            \
		   uint64_t: CLI_UINT64,              \
		   const char *: CLI_STRING,          \
		   struct hwt_idset: CLI_IDSET),      \
	  offsetof(structure, member) }
// clang-format on

/* An option's argument, after the checks that its row asks for. */
struct cli_argument {
	const char *text; /* NULL if none was given */
	uint64_t number;  /* the number in it, or the index of the choice */
};

/* `target` is the structure that the command parses into. */
typedef enum hwt_status cli_take_fn(void *target, struct cli_argument argument,
				    struct hwt_error *err);

enum cli_path {
	CLI_NO_PATH,
	CLI_FILE, /* or a folder */
	CLI_FOLDER,
	CLI_EXISTING_FOLDER, /* the parser checks that it is one */
};

/* The first four members are in the order in which a row gives them. */
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding)
struct cli_option {
	char letter;	  /* 0 if there is none */
	const char *name; /* without its dashes */

	/* As help shows it, or NULL. It is optional if it starts with '=' or '['. */
	const char *argument;

	/* May have several lines. With no `help` or `describe`, it is listed with the next row. */
	const char *help;
	void (*describe)(struct hwt_buffer *out); /* for help that comes from another table */

	const char *heading; /* of the part of the help that starts with this option */
	const char *alias;   /* a second name, which `help` should mention */
	bool letter_is_bare; /* only the long form takes the argument */

	/* Starts of `name` that a newer option shares. They keep their meaning, for old scripts. */
	const char *abbreviations[2];

	/* What the argument may be. The lists end with NULL. */
	const char *const *choices;
	const char *const *hints; /* common values, which completion offers */
	uint64_t least, most;	  /* a number, if `most` is not 0 */
	const char *ids;	  /* a list of IDs; what messages call them, such as "CPUs" */
	const char *implied;	  /* stands in for an optional argument that is left out */
	enum cli_path path;
	unsigned constant; /* the number that an option without an argument stores */

	/* What the option does. A row may have several of these, which act in this order. */
	struct cli_member sets; /* a bool that becomes true */
	struct cli_member to;	/* gets the argument's text, number, choice or IDs */
	cli_take_fn *take;	/* for anything else */

	unsigned tag; /* for the command's `on_option` */
};

struct cli_command {
	const char *name, *summary;
	const char *usage;		    /* what follows the command's name */
	const char *description, *examples; /* whole lines */

	/* Each may be NULL, and ends with a row that has no name. Help lists them in this order. */
	const struct cli_option *options, *shared_options;
	bool hides_options; /* its help refers to another command's */
	int help_column;    /* where help starts on each line; 0 for the usual place */

	/* Called before each option is taken. May be NULL. */
	void (*on_option)(void *target, const struct cli_option *option);

	/* What may follow the options: one of these words, or a command to run. */
	const char *const *operands;
	bool runs_command;

	/* `argv[0]` is the command's name. Returns the exit status. */
	int (*run)(int argc, char **argv);
};

/* The command's own options and then the shared ones, from 0; NULL just after the last. */
static inline const struct cli_option *cli_option_at(const struct cli_command *command,
						     size_t index)
{
	size_t own = 0;

	while (command->options && command->options[own].name)
		own++;
	if (index < own)
		return &command->options[index];
	if (command->shared_options && command->shared_options[index - own].name)
		return &command->shared_options[index - own];
	return NULL;
}

static inline bool cli_argument_is_optional(const struct cli_option *option)
{
	return option->argument && (*option->argument == '=' || *option->argument == '[');
}

extern const struct cli_command cli_record, cli_decode, cli_report, cli_annotate, cli_diff,
	cli_replay, cli_info, cli_dump, cli_export, cli_inject, cli_archive, cli_doctor, cli_test;
