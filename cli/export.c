#include "base/text.h"
#include "cli/export_counts.h"
#include "format/flames.h"
#include "format/timeline.h"

enum {
	FORMAT = CLI_FIRST_OWN_OPTION,
	BINARY,
	WEIGHT,
	MIN_DURATION
};

enum format {
	PERFETTO,
	CHROME,
	FOLDED,
	FLAME_GRAPH,
	AUTOFDO,
	LLVM,
	BOLT,
	LCOV,
	COUNTS,
	NO_FORMAT
};

static const char *const formats[] = { "perfetto", "chrome", "folded", "flamegraph", "autofdo",
				       "llvm",	   "bolt",   "lcov",   "counts",     NULL };

struct export
{
	struct cli_reading reading;
	unsigned format, by_time;
	uint64_t shortest;
	const char *output;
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

	switch (option) {
	case 'o':
		export->output = argument;
		return HWT_OK;
	case BINARY:
		export->reading.input.search.binary = argument;
		return HWT_OK;
	case FORMAT:
		return cli_parse_choice("--format", argument, formats, &export->format, err);
	case WEIGHT:
		return cli_parse_choice("--weight", argument, weights, &export->by_time, err);
	case MIN_DURATION:
		return take_duration(argument, &export->shortest, err);
	default:
		return cli_reading_take(&export->reading, option, argument, err);
	}
}

static enum hwt_status check(const struct export *export, struct hwt_error *err)
{
	struct hwt_elf binary HWT_CLEANUP(hwt_elf_close) = { 0 };
	const char *path = export->reading.input.search.binary;

	if (export->format == NO_FORMAT)
		return hwt_fail(err, HWT_ERR_USAGE,
				"export needs --format: perfetto, chrome, folded, flamegraph, "
				"autofdo, llvm, bolt, lcov or counts");
	if (!export->output)
		return hwt_fail(err, HWT_ERR_USAGE,
				"export needs a file to write, with -o FILE; - is standard output");
	if (export->shortest && export->format > CHROME)
		return hwt_fail(err, HWT_ERR_USAGE, "--min-duration goes with perfetto and chrome");
	if (export->by_time && export->format != FOLDED && export->format != FLAME_GRAPH)
		return hwt_fail(err, HWT_ERR_USAGE, "--weight goes with folded and flamegraph");
	return path ? hwt_elf_open(&binary, path, err) : HWT_OK;
}

static enum hwt_status write_flames(struct export *export, struct hwt_error *err)
{
	struct hwt_call_tree tree HWT_CLEANUP(hwt_call_tree_fini) = { 0 };
	struct hwt_buffer title HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct cli_reading *reading = &export->reading;

	HWT_TRY(hwt_call_tree_grow(&tree, &reading->flow, err));
	if (export->by_time && reading->flow.summary.totals.instructions && !tree.calls.clock_steps)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"the trace has no times for its code; leave out --weight time");
	if (export->format == FOLDED)
		return hwt_write_folded(&tree, export->by_time, &reading->out, err);
	hwt_buffer_printf(&title, "%s by call stack%s",
			  export->by_time ? "Running time" : "Instructions",
			  reading->recording.emulator ? " (emulated trace)" : "");
	return hwt_write_flame_graph(&tree, export->by_time, hwt_buffer_string(&title),
				     &reading->out, err);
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
	static hwt_profile_writer *const writers[NO_FORMAT] = { [AUTOFDO] = hwt_write_autofdo,
								hwt_write_llvm,
								hwt_write_bolt };
	struct cli_reading *reading = &export->reading;

	HWT_TRY(cli_reading_parse(reading, &syntax, argc, argv, export, err));
	HWT_TRY(check(export, err));
	if (export->format < AUTOFDO)
		cli_reading_prefer_segments(reading, HWT_SEGMENT_SIZE_FOR_CALLS);
	if (writers[export->format])
		return cli_export_profiles(reading, writers[export->format],
					   formats[export->format], export->output, err);
	HWT_TRY(cli_reading_create(reading, export->output, 0666, err));
	if (export->format >= LCOV)
		return (export->format == LCOV ? cli_export_lcov : cli_export_counts)(reading, err);
	HWT_TRY(cli_reading_open_flow(reading, err));
	if (export->format >= FOLDED)
		return write_flames(export, err);
	return hwt_write_timeline(&reading->flow,
				  export->format == CHROME ? &hwt_chrome_format
							   : &hwt_perfetto_format,
				  export->shortest, &reading->out, err);
}

static int run(int argc, char **argv)
{
	struct export export = { .format = NO_FORMAT };
	struct hwt_error err;

	cli_reading_init(&export.reading, &cli_export);
	export.reading.prints_at_once = true;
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
