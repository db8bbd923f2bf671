#include "cli/merging.h"

#include <unistd.h>

#include "cli/terminal.h"
#include "format/counts_file.h"

static enum hwt_status add_counts_file(const struct cli_reading *reading, struct hwt_counts *sum,
				       struct hwt_error *err)
{
	struct hwt_counts counts HWT_CLEANUP(hwt_counts_fini) = { 0 };
	const char *path = reading->input.path;

	HWT_TRY(hwt_counts_read(&counts, path, err));
	if (counts.gaps && reading->strict)
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"failing because of --strict: the trace behind %s had gaps", path);
	if (counts.is_emulated && !sum->is_emulated)
		cli_say("%s has counts of emulated trace", path);
	return hwt_counts_merge(sum, &counts, err);
}

static enum hwt_status add_recording(struct cli_reading *reading, struct hwt_counts *sum,
				     struct hwt_error *err)
{
	struct hwt_counts counts HWT_CLEANUP(hwt_counts_fini) = { 0 };
	struct hwt_bundle **bundle = &reading->recording.bundle;
	size_t known = sum->binaries.count;
	enum hwt_status status = cli_reading_open_flow(reading, err);

	if (status == HWT_OK)
		status = hwt_counts_collect(&counts, &reading->flow, err);
	status = cli_reading_conclude(reading, status, err);
	if (status == HWT_OK)
		status = hwt_counts_merge(sum, &counts, err);

	/* The files of an archive that brought a new binary are needed again, for names and lines.
	 */
	if (*bundle && sum->binaries.count > known) {
		struct hwt_bundle *last = *bundle;

		while (last->next)
			last = last->next;
		last->next = reading->merged_code;
		reading->merged_code = *bundle;
		*bundle = NULL;
	}
	cli_reading_close(reading);
	return status;
}

enum hwt_status cli_merge_inputs(struct cli_reading *reading, struct hwt_counts *counts,
				 struct hwt_error *err)
{
	struct hwt_recording *recording = &reading->recording;
	size_t total = reading->paths.count, skipped = 0;

	reading->merges = true;
	for (size_t i = 0; i < total; i++) {
		reading->input.path = reading->paths.items[i];

		enum hwt_status status = hwt_is_counts_file(reading->input.path)
						 ? add_counts_file(reading, counts, err)
						 : add_recording(reading, counts, err);
		if (total == 1 || status == HWT_ERR_USAGE || status == HWT_ERR_NO_MEMORY)
			HWT_TRY(status);
		if (status != HWT_OK && reading->strict) {
			cli_say("%s", err->message);
			return hwt_fail(err, status, "failing at %s because of --strict",
					reading->input.path);
		}
		if (status != HWT_OK)
			cli_say("warning: skipping %s: %s", reading->input.path, err->message);
		skipped += status != HWT_OK;
		if (total > 1 && isatty(STDERR_FILENO))
			cli_show_progress(i + 1, total);
	}
	if (skipped == total)
		return hwt_fail(err, HWT_ERR_CORRUPT, "none of the %zu inputs could be read",
				total);
	if (total > 1)
		cli_say("merged %zu of %zu inputs", total - skipped, total);
	hwt_counts_complete(counts);
	reading->input.search.bundle = reading->merged_code;
	hwt_history_init(&recording->history, &reading->input.search, &recording->notes);
	return counts->binaries.count ? HWT_OK
				      : hwt_fail(err, HWT_ERR_CORRUPT,
						 "there are no counts: no code ran that is in a "
						 "program or library");
}
