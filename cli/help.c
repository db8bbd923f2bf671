#include "cli/help.h"

#include <ctype.h>

#include "base/text.h"

#define USAGE "COMMAND [OPTIONS]"
#define PURPOSE "Records and decodes Arm CoreSight and Intel PT trace.\n"
#define FIRST_STEPS                          \
	"  hwtrace record --emulate -- ls\n" \
	"  hwtrace report\n"

/* Where the help of each option starts, unless the command says otherwise. */
#define HELP_COLUMN 25

static bool has_help(const struct cli_option *option)
{
	return option->help || option->describe;
}

void cli_describe_option(const struct cli_command *command, size_t index, struct hwt_buffer *out)
{
	const struct cli_option *option = cli_option_at(command, index);

	while (!has_help(option))
		option++;
	if (option->describe)
		option->describe(out);
	else
		hwt_buffer_text(out, option->help);
}

/* One entry of a list of options. */
struct entry {
	const struct cli_option *first;
	struct hwt_buffer names; /* such as "-o, --output FILE" */
	struct hwt_buffer help;
};

static void entry_fini(struct entry *entry)
{
	hwt_buffer_fini(&entry->names);
	hwt_buffer_fini(&entry->help);
}

static void put_names(const struct cli_option *option, struct hwt_buffer *out)
{
	if (option->letter)
		hwt_buffer_printf(out, "-%c, ", option->letter);
	hwt_buffer_printf(out, "--%s", option->name);
	if (option->argument)
		hwt_buffer_printf(out, "%s%s", cli_argument_is_optional(option) ? "" : " ",
				  option->argument);
}

/* Reads the entry that starts at option `*index`, and steps over it. */
static bool next_entry(const struct cli_command *command, size_t *index, struct entry *entry)
{
	const struct cli_option *option = cli_option_at(command, *index);

	if (!option || command->hides_options)
		return false;
	entry->first = option;
	entry->names.size = entry->help.size = 0;
	cli_describe_option(command, *index, &entry->help);
	for (; !has_help(option); option++, ++*index) {
		put_names(option, &entry->names);
		hwt_buffer_text(&entry->names, ", ");
	}
	put_names(option, &entry->names);
	++*index;
	return true;
}

/* ---- --help ---- */

void cli_print_overview(const struct cli_command *const *commands, FILE *to)
{
	fputs("usage: hwtrace " USAGE "\n\n" PURPOSE "\n", to);
	for (; *commands; commands++)
		fprintf(to, "  %-8s %s\n", (*commands)->name, (*commands)->summary);
	fputs("\n`hwtrace COMMAND --help` describes each.\n\n"
	      "To try it on any machine:\n" FIRST_STEPS,
	      to);
}

static void print_entry(struct entry *entry, int column)
{
	struct hwt_cursor help = hwt_cursor_of(&entry->help);
	int used = printf("  %s%s", entry->first->letter ? "" : "    ",
			  hwt_buffer_string(&entry->names));

	if (used >= column) {
		putchar('\n');
		used = 0;
	}
	for (; hwt_cursor_left(&help); used = 0) {
		struct hwt_cursor line = hwt_text_line(&help);

		printf("%*s%.*s\n", column - used, "", HWT_TEXT_ARGUMENTS(line));
	}
}

void cli_print_help(const struct cli_command *command)
{
	struct entry entry HWT_CLEANUP(entry_fini) = { 0 };

	printf("usage: hwtrace %s %s\n\n%s", command->name, command->usage, command->description);
	for (size_t i = 0; next_entry(command, &i, &entry);) {
		if (entry.first->heading)
			printf("\n%s:\n", entry.first->heading);
		else if (entry.first == command->options)
			putchar('\n');
		print_entry(&entry, command->help_column ? command->help_column : HELP_COLUMN);
	}
	printf("\nExamples:\n%s", command->examples);
}

/* ---- Manual pages ---- */

/* Prints each line without its indentation, so that roff takes none of it for a request. */
static void print_roff(const char *request, const char *text)
{
	for (struct hwt_cursor rest = hwt_text_of(text); hwt_cursor_left(&rest);) {
		struct hwt_cursor line = hwt_text_trim(hwt_text_line(&rest));

		printf("%s\\&", request);
		while (hwt_cursor_left(&line)) {
			int c = hwt_cursor_u8(&line);

			if (c == '-')
				fputs("\\-", stdout);
			else if (c == '\\')
				fputs("\\e", stdout);
			else if (c == '\'')
				fputs("\\(aq", stdout);
			else
				putchar(c);
		}
		putchar('\n');
	}
}

static void print_title(const char *page, const char *summary)
{
	fputs(".TH ", stdout);
	for (const char *c = page; *c; c++)
		putchar(toupper((unsigned char)*c));
	printf(" 1 \"\" \"hwtrace " HWT_VERSION "\"\n.SH NAME\n%s \\- %s\n", page, summary);
}

static void print_examples(const char *examples)
{
	puts(".SH EXAMPLES\n.nf");
	print_roff("", examples);
	puts(".fi");
}

void cli_print_overview_page(const struct cli_command *const *commands)
{
	print_title("hwtrace", "record and decode hardware trace");
	puts(".SH SYNOPSIS\n.B hwtrace\n" USAGE "\n.SH DESCRIPTION\n" PURPOSE ".SH COMMANDS");
	for (size_t i = 0; commands[i]; i++) {
		printf(".TP\n.B %s\n", commands[i]->name);
		print_roff("", commands[i]->summary);
	}
	print_examples(FIRST_STEPS);
	puts(".SH SEE ALSO");
	for (size_t i = 0; commands[i]; i++)
		printf("hwtrace\\-%s(1),\n", commands[i]->name);
	puts("perf(1)");
}

void cli_print_manual_page(const struct cli_command *command)
{
	struct entry entry HWT_CLEANUP(entry_fini) = { 0 };
	char page[64];

	snprintf(page, sizeof(page), "hwtrace-%s", command->name);
	print_title(page, command->summary);
	printf(".SH SYNOPSIS\n.B hwtrace %s\n", command->name);
	print_roff("", command->usage);
	puts(".SH DESCRIPTION");
	print_roff("", command->description);
	if (cli_option_at(command, 0) && !command->hides_options)
		puts(".SH OPTIONS");
	for (size_t i = 0; next_entry(command, &i, &entry);) {
		if (entry.first->heading)
			print_roff(".SS ", entry.first->heading);
		print_roff(".TP\n.B ", hwt_buffer_string(&entry.names));
		/* Help that comes from another table is a list, so its lines stay apart. */
		print_roff(entry.first->describe ? ".br\n" : "", hwt_buffer_string(&entry.help));
	}
	print_examples(command->examples);
	puts(".SH SEE ALSO\nhwtrace(1)");
}
