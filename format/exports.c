#include "format/exports.h"

#include <stdio.h>

#include "flow/flow.h"

const struct hwt_export hwt_exports[] = {
#define HWT_EXPORT(name, help, needs, options, writer) { name, help, needs, options, writer },
#include "format/exports.def"
#undef HWT_EXPORT
};

const char *const hwt_export_names[] = {
#define HWT_EXPORT(name, help, needs, options, writer) name,
#include "format/exports.def"
#undef HWT_EXPORT
	NULL
};

#define FORMATS HWT_COUNT(hwt_exports)

enum hwt_time_unit hwt_export_time_unit(const struct hwt_export_data *data)
{
	const struct hwt_timebase *timebase = &data->flow->recording->metadata.timebase;

	return timebase->trace_has_ticks ? hwt_time_unit(timebase) : HWT_TIME_NONE;
}

/* The names of some formats. */
struct format_names {
	const char *names[FORMATS];
	size_t count;
};

static struct format_names names_of_formats(bool only_from_counts, unsigned options)
{
	struct format_names chosen = { .count = 0 };

	for (const struct hwt_export *format = hwt_exports; format < hwt_exports + FORMATS;
	     format++) {
		if ((!only_from_counts || hwt_export_is_from_counts(format)) &&
		    (format->options & options) == options)
			chosen.names[chosen.count++] = format->name;
	}
	return chosen;
}

static struct hwt_export_list join(struct format_names chosen, const char *conjunction)
{
	struct hwt_export_list list = { "" };

	for (size_t i = 0; i < chosen.count; i++) {
		size_t used = strlen(list.text), room = sizeof(list.text) - used;

		if (i && i + 1 == chosen.count)
			snprintf(list.text + used, room, " %s %s", conjunction, chosen.names[i]);
		else
			snprintf(list.text + used, room, "%s%s", i ? ", " : "", chosen.names[i]);
	}
	return list;
}

struct hwt_export_list hwt_exports_all(void)
{
	return join(names_of_formats(false, 0), "or");
}

struct hwt_export_list hwt_exports_from_counts(const char *conjunction)
{
	return join(names_of_formats(true, 0), conjunction);
}

struct hwt_export_list hwt_exports_taking(enum hwt_export_option option)
{
	return join(names_of_formats(false, option), "and");
}

static void put_number(size_t number, struct hwt_buffer *out)
{
	static const char *const words[] = { "zero", "one", "two",   "three", "four",
					     "five", "six", "seven", "eight", "nine" };

	if (number < HWT_COUNT(words))
		hwt_buffer_text(out, words[number]);
	else
		hwt_buffer_printf(out, "%zu", number);
}

static void put_help(const char *help, struct hwt_buffer *out)
{
	const char *mark = strstr(help, "%s");

	if (mark) {
		hwt_buffer_put(out, help, (size_t)(mark - help));
		put_number(names_of_formats(true, 0).count, out);
	}
	hwt_buffer_text(out, mark ? mark + strlen("%s") : help);
}

void hwt_exports_describe(const char *separator, struct hwt_buffer *out)
{
	for (size_t i = 0; i < FORMATS; i++) {
		bool is_last = i + 1 == FORMATS;
		bool shares_line =
			!is_last && strcmp(hwt_exports[i].help, hwt_exports[i + 1].help) == 0;

		hwt_buffer_printf(out, "%s%s", hwt_exports[i].name, shares_line ? ", " : ": ");
		if (!shares_line) {
			put_help(hwt_exports[i].help, out);
			hwt_buffer_text(out, is_last ? "" : separator);
		}
	}
}
