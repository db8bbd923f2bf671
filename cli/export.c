#include "base/text.h"
#include "cli/reading.h"

struct export_command {
	struct cli_reading reading;
	struct hwt_export_request request;
};

static enum hwt_status take_min_duration(void *target, struct cli_argument argument,
					 struct hwt_error *err)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	struct export_command *export = target;
	const char *text = argument.text;
	char *end;
	double value = strtod(text, &end);

	for (size_t i = 0; i < HWT_COUNT(units); i++) {
		if (end != text && value >= 0 && value < 1e19 &&
		    (!value || hwt_text_is(hwt_text_trim(hwt_text_of(end)), units[i]))) {
			export->request.options.min_duration = (uint64_t)value;
			return HWT_OK;
		}
		value *= 1000;
	}
	return hwt_fail(err, HWT_ERR_USAGE,
			"--min-duration takes a time in ns, us, ms or s, such as 10us, not '%s'",
			text);
}

static enum hwt_status take_shard(void *target, struct cli_argument argument, struct hwt_error *err)
{
	struct export_command *export = target;
	struct hwt_cursor text = hwt_text_of(argument.text);
	uint64_t index, count;

	if (!hwt_text_take_number(&text, 10, &index) || !hwt_text_take(&text, "/") ||
	    !hwt_text_is_number(text, 10, &count) || index >= count || count > HWT_MOST_SHARDS)
		return hwt_fail(err, HWT_ERR_USAGE,
				"--shard takes K/N, with K from 0 to N-1 and N up to %d, such as "
				"0/8, not '%s'",
				HWT_MOST_SHARDS, argument.text);
	export->reading.options.shard = (struct hwt_shard){ (uint32_t)index, (uint32_t)count };
	return HWT_OK;
}

#define AT(member) CLI_MEMBER(struct export_command, member)

static enum hwt_status take_format(void *target, struct cli_argument argument,
				   struct hwt_error *err)
{
	struct export_command *export = target;

	(void)err;
	export->request.format = &hwt_exports[argument.number];
	return HWT_OK;
}

static enum hwt_status take_weight(void *target, struct cli_argument argument,
				   struct hwt_error *err)
{
	struct export_command *export = target;

	(void)err;
	export->request.options.weight =
		argument.number ? HWT_WEIGHT_TIME : HWT_WEIGHT_INSTRUCTIONS;
	return HWT_OK;
}

static void describe_formats(struct hwt_buffer *out)
{
	hwt_exports_describe("\n", out);
}

static void describe_weight(struct hwt_buffer *out)
{
	hwt_buffer_printf(out, "instructions or time, for %s (instructions)",
			  hwt_exports_taking(HWT_TAKES_WEIGHT).text);
}

static const char *const weights[] = { "instructions", "time", NULL };

// clang-format off
static const struct cli_option options[] = {
	{ 0, "format", "FORMAT", NULL,
	  .describe = describe_formats, .choices = hwt_export_names, .take = take_format },
	{ 'o', "output", "OUTPUT", "a file, or -; for profiles without --binary, a folder",
	  .path = CLI_FILE, .to = AT(request.path) },
	{ 0, "binary", "FILE", "the one program or library wanted; it may be the unstripped twin",
	  .path = CLI_FILE, .to = AT(reading.options.input.search.binary) },
	{ 0, "min-duration", "T", "leave shorter calls out of a timeline, such as 10us",
	  .take = take_min_duration },
	{ 0, "weight", "WEIGHT", NULL,
	  .describe = describe_weight, .choices = weights, .take = take_weight },
	{ 0, "no-size-limit", NULL, "write every line of folded stacks, however large the file",
	  .sets = AT(request.options.has_no_size_limit) },
	{ 0, "shard", "K/N", "count only part K of N, from 0; the parts, merged, equal the whole",
	  .take = take_shard },
	CLI_INLINE_OPTION(struct export_command),
	{ 0 },
};
// clang-format on

static enum hwt_status run_export(struct cli_reading *reading,
				  const struct hwt_export_request *request, struct hwt_error *err)
{
	size_t files;

	if (!request->format)
		return hwt_fail(err, HWT_ERR_USAGE, "export needs --format: %s",
				hwt_exports_all().text);
	if (!request->path)
		return hwt_fail(err, HWT_ERR_USAGE,
				"export needs a file to write, with -o FILE; - is standard output");
	reading->streams_to_stdout = strcmp(request->path, "-") == 0;
	HWT_TRY(cli_reading_start(reading, err));
	HWT_TRY(hwt_session_export(reading->session, request, &files, err));
	if (files)
		hwt_buffer_printf(&reading->success_message, "wrote %zu profile%s into %s", files,
				  hwt_plural(files), request->path);
	return HWT_OK;
}

static enum hwt_status write_file(struct export_command *export, int argc, char **argv,
				  struct hwt_error *err)
{
	HWT_TRY(cli_reading_parse(&export->reading, argc, argv, err));
	return run_export(&export->reading, &export->request, err);
}

static int run(int argc, char **argv)
{
	struct export_command export = { .request.format = NULL };
	struct hwt_error err;

	cli_reading_init(&export.reading, &cli_export);
	return cli_reading_finish(&export.reading, write_file(&export, argc, argv, &err), &err);
}

// clang-format off
const struct cli_command cli_export = {
	.name = "export",
	.summary = "write a timeline, a flame graph, a compiler profile or coverage",
	.usage = "--format FORMAT -o OUTPUT [OPTIONS]",
	.description =
		"Writes what the trace shows for another tool to read.\n",
	.examples =
		"  hwtrace export --format flamegraph -o prog.svg\n"
		"  hwtrace export --format perfetto --min-duration 1us -o prog.pftrace\n"
		"  hwtrace export --format llvm --binary ./prog -o prog.raw\n",
	.options = options,
	.shared_options = cli_reading_options,
	.run = run,
};
// clang-format on
