#include "base/text.h"
#include "cli/reading.h"

enum {
	FORMAT = CLI_FIRST_OWN_OPTION,
	BINARY,
	WEIGHT,
	MIN_DURATION
};

struct export
{
	struct cli_reading reading;
	struct hwt_export_request request;
};

static enum hwt_status take_duration(const char *text, uint64_t *nanoseconds, struct hwt_error *err)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	char *end;
	double value = strtod(text, &end);

	for (size_t i = 0; i < HWT_COUNT(units); i++) {
		if (end != text && value >= 0 && value < 1e19 &&
		    (!value || hwt_text_is(hwt_text_trim(hwt_text_of(end)), units[i]))) {
			*nanoseconds = (uint64_t)value;
			return HWT_OK;
		}
		value *= 1000;
	}
	return hwt_fail(err, HWT_ERR_USAGE,
			"--min-duration takes a time in ns, us, ms or s, such as 10us, not '%s'",
			text);
}

static enum hwt_status take(void *context, int option, const char *argument, struct hwt_error *err)
{
	static const char *const weights[] = { "instructions", "time", NULL };
	struct export *export = context;
	struct hwt_export_request *request = &export->request;
	unsigned choice;

	switch (option) {
	case 'o':
		request->path = argument;
		return HWT_OK;
	case BINARY:
		export->reading.options.input.search.binary = argument;
		return HWT_OK;
	case FORMAT:
		HWT_TRY(cli_parse_choice("--format", argument, hwt_export_names, &choice, err));
		request->format = &hwt_exports[choice];
		return HWT_OK;
	case WEIGHT:
		HWT_TRY(cli_parse_choice("--weight", argument, weights, &choice, err));
		request->options.weight = choice ? HWT_WEIGHT_TIME : HWT_WEIGHT_INSTRUCTIONS;
		return HWT_OK;
	case MIN_DURATION:
		return take_duration(argument, &request->options.min_duration, err);
	default:
		return cli_reading_take(&export->reading, option, argument, err);
	}
}

static enum hwt_status ask(struct cli_reading *reading, const struct hwt_export_request *request,
			   struct hwt_error *err)
{
	size_t files;

	if (!request->format)
		return hwt_fail(err, HWT_ERR_USAGE, "export needs --format: %s",
				hwt_exports_all().text);
	if (!request->path)
		return hwt_fail(err, HWT_ERR_USAGE,
				"export needs a file to write, with -o FILE; - is standard output");
	reading->prints_at_once = strcmp(request->path, "-") == 0;
	HWT_TRY(cli_reading_start(reading, err));
	HWT_TRY(hwt_session_export(reading->session, request, &files, err));
	if (files)
		hwt_buffer_printf(&reading->closing_words, "wrote %zu profile%s into %s", files,
				  hwt_plural(files), request->path);
	return HWT_OK;
}

static enum hwt_status write_file(struct export *export, int argc, char **argv,
				  struct hwt_error *err)
{
	static const struct option options[] = {
		CLI_READING_OPTIONS,
		{ "output", required_argument, NULL, 'o' },
		{ "format", required_argument, NULL, FORMAT },
		{ "binary", required_argument, NULL, BINARY },
		{ "weight", required_argument, NULL, WEIGHT },
		{ "min-duration", required_argument, NULL, MIN_DURATION },
		{ 0 },
	};
	static const struct cli_syntax syntax = { CLI_READING_LETTERS "o:", options, take };

	HWT_TRY(cli_reading_parse(&export->reading, &syntax, argc, argv, export, err));
	return ask(&export->reading, &export->request, err);
}

static int run(int argc, char **argv)
{
	struct export export = { .request.format = NULL };
	struct hwt_error err;

	cli_reading_init(&export.reading, &cli_export);
	return cli_reading_finish(&export.reading, write_file(&export, argc, argv, &err), &err);
}

const struct cli_command cli_export = {
	.name = "export",
	.summary = "write a timeline, a flame graph, a compiler profile or coverage",
	// clang-format off
	.help = "usage: hwtrace export --format FORMAT -o OUTPUT [OPTIONS]\n\n"
	"Writes what the trace shows for another tool to read.\n\n"
	"      --format FORMAT    perfetto, chrome: a timeline of every call\n"
	"                         folded, flamegraph: work by call stack, as text or SVG\n"
	"                         autofdo, llvm, bolt: a profile for the compiler's tools\n"
	"                         lcov: coverage\n"
	"                         counts: a small file that the last five can be made from\n"
	"  -o, --output OUTPUT    a file, or -; for profiles without --binary, a folder\n"
	"      --binary FILE      the one program or library wanted; it may be the unstripped twin\n"
	"      --min-duration T   leave shorter calls out of a timeline, such as 10us\n"
	"      --weight WEIGHT    instructions or time, for folded and flamegraph (instructions)\n",
	// clang-format on
	.reads_trace = true,
	.examples = "  hwtrace export --format flamegraph -o prog.svg\n"
		    "  hwtrace export --format perfetto --min-duration 1us -o prog.pftrace\n"
		    "  hwtrace export --format llvm --binary ./prog -o prog.raw\n",
	.run = run,
};
