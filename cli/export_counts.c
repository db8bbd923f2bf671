#include "cli/export_counts.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/coverage.h"
#include "base/text.h"
#include "format/counts_file.h"

/* With --binary, only that one is left. */
static enum hwt_status gather(struct cli_reading *reading, struct hwt_counts *counts,
			      struct hwt_error *err)
{
	const char *path = reading->input.search.binary;
	struct hwt_binary *chosen;

	HWT_TRY(cli_merge_inputs(reading, counts, err));
	if (!path)
		return HWT_OK;
	HWT_TRY(hwt_counts_choose(counts, path, &chosen, err));
	hwt_vec_each(binary, &counts->binaries) {
		if (*binary != chosen) {
			hwt_vec_fini(&(*binary)->ranges);
			hwt_vec_fini(&(*binary)->branches);
		}
	}
	counts->binaries.items[0] = chosen;
	counts->binaries.count = 1;
	return HWT_OK;
}

/* False if the format needs the binary's file, and that is missing. */
static bool prepare(struct cli_reading *reading, struct hwt_binary *binary,
		    hwt_profile_writer *write)
{
	if (write != hwt_write_autofdo)
		hwt_binary_open(binary, &reading->recording.history.images);
	return binary->ranges.count && (write == hwt_write_autofdo || binary->image);
}

/* Binaries that share a name are told apart by their build IDs, or else by number. */
static void name_file(const struct hwt_counts *counts, size_t index, const char *folder,
		      const char *ending, struct hwt_buffer *path)
{
	const struct hwt_binary *binary = counts->binaries.items[index];
	size_t namesakes = 0;

	hwt_vec_each(other, &counts->binaries)
		namesakes += strcmp(basename((*other)->path), basename(binary->path)) == 0;
	hwt_buffer_printf(path, "%s/%.200s", folder, basename(binary->path));
	if (namesakes > 1 && binary->build_id.size)
		hwt_buffer_printf(path, "-%s", hwt_build_id_hex(&binary->build_id).text);
	else if (namesakes > 1)
		hwt_buffer_printf(path, "-%zu", index);
	hwt_buffer_printf(path, ".%s", ending);
}

/* Its files appear together, once all of them are whole. */
struct folder {
	const char *path;
	bool is_new;
	HWT_VEC(struct hwt_atomic_file) drafts;
	struct hwt_arena names;
};

static void folder_fini(struct folder *folder)
{
	hwt_vec_each(draft, &folder->drafts)
		hwt_atomic_file_close(draft);
	if (folder->is_new)
		rmdir(folder->path); /* which fails once it has files */
	hwt_vec_fini(&folder->drafts);
	hwt_arena_fini(&folder->names);
}

static enum hwt_status write_into_folder(struct cli_reading *reading,
					 const struct hwt_counts *counts, size_t index,
					 hwt_profile_writer *write, const char *ending,
					 struct folder *folder, struct hwt_error *err)
{
	struct hwt_buffer path HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_output out HWT_CLEANUP(hwt_output_fini) = { 0 };

	if (mkdir(folder->path, 0777) == 0)
		folder->is_new = true;
	else if (errno != EEXIST)
		return hwt_fail_errno(err, "cannot create the folder %s", folder->path);
	name_file(counts, index, folder->path, ending, &path);
	out.name = hwt_arena_string(&folder->names, hwt_buffer_string(&path));
	if (!out.name || path.failed ||
	    !hwt_vec_push(&folder->drafts, (struct hwt_atomic_file){ 0 }))
		return hwt_no_memory(err);

	struct hwt_atomic_file *draft = &folder->drafts.items[folder->drafts.count - 1];
	HWT_TRY(cli_reading_protect(reading, out.name, err));
	HWT_TRY(hwt_atomic_file_open(draft, out.name, 0666, err));
	out.fd = draft->fd;
	write(counts->binaries.items[index], counts->is_emulated, &out.pending);
	return hwt_output_flush(&out, err);
}

enum hwt_status cli_export_profiles(struct cli_reading *reading, hwt_profile_writer *write,
				    const char *ending, const char *output, struct hwt_error *err)
{
	struct hwt_counts counts HWT_CLEANUP(hwt_counts_fini) = { 0 };
	struct folder folder HWT_CLEANUP(folder_fini) = { .path = output };
	bool is_one = reading->input.search.binary;
	struct stat status;
	size_t written = 0;

	if (!is_one &&
	    (strcmp(output, "-") == 0 || (stat(output, &status) == 0 && !S_ISDIR(status.st_mode))))
		return hwt_fail(err, HWT_ERR_USAGE,
				"each binary has its own profile: name one with --binary FILE, or "
				"a folder with -o");
	if (is_one)
		HWT_TRY(cli_reading_create(reading, output, 0666, err));
	HWT_TRY(gather(reading, &counts, err));
	for (size_t i = 0; i < counts.binaries.count; i++) {
		if (!prepare(reading, counts.binaries.items[i], write))
			continue;
		if (is_one)
			write(counts.binaries.items[i], counts.is_emulated, &reading->out.pending);
		else
			HWT_TRY(write_into_folder(reading, &counts, i, write, ending, &folder,
						  err));
		written++;
	}
	if (!written)
		return hwt_fail(
			err, HWT_ERR_CORRUPT,
			"the profile would be empty: no file with the code that ran was found");
	hwt_vec_each(draft, &folder.drafts)
		HWT_TRY(hwt_atomic_file_commit(draft, err));
	if (!is_one)
		hwt_buffer_printf(&reading->closing_words, "wrote %zu profile%s into %s", written,
				  hwt_plural(written), output);
	return HWT_OK;
}

/* genhtml stops at a source file that it cannot read, and theirs are seldom at hand. */
static bool is_system_library(const char *path)
{
	return hwt_starts_with(path, "/lib") || hwt_starts_with(path, "/usr/lib") || *path == '[';
}

static enum hwt_status add_lcov(struct cli_reading *reading, struct hwt_binary *binary,
				bool is_emulated, struct hwt_error *err)
{
	struct hwt_coverage coverage HWT_CLEANUP(hwt_coverage_fini) = { 0 };

	if (!reading->input.search.binary && is_system_library(binary->path)) {
		hwt_note(&reading->recording.notes, HWT_NOTE_DETAIL,
			 "%s is left out, as it is not named with --binary", binary->path);
		return HWT_OK;
	}
	hwt_binary_open(binary, &reading->recording.history.images);
	if (!binary->image)
		return HWT_OK;
	HWT_TRY(hwt_coverage_find(&coverage, binary, err));
	if (!coverage.findings.count)
		hwt_note(&reading->recording.notes, HWT_NOTE_NOTICE,
			 "%s has no usable line table, and is left out", binary->path);
	hwt_write_lcov(&coverage, is_emulated, &reading->out.pending);
	return hwt_output_spill(&reading->out, err);
}

enum hwt_status cli_export_lcov(struct cli_reading *reading, struct hwt_error *err)
{
	struct hwt_counts counts HWT_CLEANUP(hwt_counts_fini) = { 0 };

	HWT_TRY(gather(reading, &counts, err));
	hwt_vec_each(binary, &counts.binaries)
		HWT_TRY(add_lcov(reading, *binary, counts.is_emulated, err));
	if (!hwt_output_position(&reading->out))
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"the coverage would be empty: it needs line tables. Build with -g, "
				"or pass the unstripped file with --binary");
	if (counts.gaps || counts.is_partial)
		hwt_note(&reading->recording.notes, HWT_NOTE_WARNING,
			 "the trace %s, so a count of zero means only \"not seen\"",
			 counts.gaps ? "has gaps" : "is of only a part of the run");
	return HWT_OK;
}

enum hwt_status cli_export_counts(struct cli_reading *reading, struct hwt_error *err)
{
	struct hwt_counts counts HWT_CLEANUP(hwt_counts_fini) = { 0 };

	HWT_TRY(gather(reading, &counts, err));
	return hwt_counts_encode(&counts, &reading->out.pending, err);
}
