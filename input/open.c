#include "input/open.h"

#include <sys/utsname.h>

#include "base/causes.h"
#include "base/clock.h"
#include "base/compress.h"
#include "base/text.h"
#include "input/sources.h"
#include "perfdata/reader.h"

/* Only a regular file is tried: even opening a FIFO would unblock its writer. */
static struct hwt_cursor start_of(const char *path, size_t size, struct hwt_buffer *bytes)
{
	struct hwt_error ignored;

	hwt_read_start(path, size, bytes, &ignored);
	return hwt_cursor_of(bytes);
}

bool hwt_is_counts_file(const char *path)
{
	struct hwt_buffer bytes HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	return hwt_text_is(start_of(path, strlen(HWT_COUNTS_MAGIC), &bytes), HWT_COUNTS_MAGIC);
}

bool hwt_is_archive(const char *path)
{
	struct hwt_buffer bytes HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	return hwt_is_compressed(start_of(path, sizeof(uint32_t), &bytes));
}

/* Opens the one file that holds the trace, which may be in an archive. */
static enum hwt_status open_file(struct hwt_recording *recording, struct hwt_reader *in,
				 struct hwt_error *err)
{
	const struct hwt_input *input = &recording->input;
	struct hwt_file *file = &recording->perf.file;
	const char *path = input->path;
	struct hwt_cursor start;

	if (!input->raw && hwt_is_folder(path))
		HWT_TRY(hwt_perf_enter_folder(&recording->perf, &path, err));
	HWT_TRY(hwt_reader_open(file, path, in, err));
	HWT_TRY(hwt_reader_peek(in, sizeof(uint32_t), &start, err));
	if (hwt_is_compressed(start))
		HWT_TRY(hwt_archive_unpack(recording, in, err));
	if (!input->keeps_original || recording->snapshot_folder)
		return HWT_OK;
	if (in->is_stream)
		HWT_TRY(hwt_spool_stream(file, in, err));
	return hwt_file_share(&recording->original, file, err);
}

static enum hwt_status read_source(struct hwt_recording *recording, struct hwt_error *err)
{
	struct hwt_reader in HWT_CLEANUP(hwt_reader_fini) = { 0 };
	const struct hwt_input *input = &recording->input;

	if (!input->raw && hwt_is_snapshot(input->path))
		recording->snapshot_folder = recording->history.images.search.options.beside;
	else
		HWT_TRY(open_file(recording, &in, err));
	if (recording->snapshot_folder && input->raw)
		return hwt_fail(err, HWT_ERR_USAGE, "%s holds an Arm snapshot, not a bare buffer",
				input->path);
	if (recording->snapshot_folder)
		return hwt_snapshot_read(recording, err);
	return (input->raw ? hwt_bare_read : hwt_perf_data_read)(recording, input, &in, err);
}

static enum hwt_status copy_input(struct hwt_input *copy, const struct hwt_input *input,
				  struct hwt_error *err)
{
	*copy = *input;
	memset(&copy->images, 0, sizeof(copy->images));
	memset(&copy->registers, 0, sizeof(copy->registers));
	hwt_vec_each(setting, &input->registers)
		HWT_TRY(hwt_vec_add(&copy->registers, *setting, err));
	return HWT_OK;
}

static enum hwt_status choose_errata(struct hwt_recording *recording, const char *model,
				     struct hwt_error *err)
{
	const char *cpuid = recording->features.cpuid;
	unsigned *errata = &recording->metadata.pt.errata;

	*errata = HWT_PT_ERRATA_OF_UNKNOWN_CPU;
	if (cpuid)
		hwt_pt_errata_of(cpuid, errata);
	if (model && !hwt_pt_errata_of(model, errata))
		return hwt_fail_for(
			err, HWT_ERR_USAGE, HWT_CAUSE_CPU_MODEL_SYNTAX,
			"a CPU model is given as FAMILY/MODEL/STEPPING, such as 6/85/4, not '%s'",
			model);
	return HWT_OK;
}

/* What the user named must be usable, whether or not the trace turns out to need it. */
static enum hwt_status check_kernel_files(struct hwt_recording *recording, struct hwt_error *err)
{
	struct hwt_images *images = &recording->history.images;
	const struct hwt_search_options *options = &images->search.options;
	struct hwt_file kallsyms HWT_CLEANUP(hwt_file_close) = { 0 };
	struct hwt_elf vmlinux HWT_CLEANUP(hwt_elf_close) = { 0 };
	const struct hwt_build_id *recorded = &images->kernel.build_id;

	if (options->kallsyms)
		HWT_TRY(hwt_file_open(&kallsyms, options->kallsyms, err));
	if (!options->vmlinux)
		return HWT_OK;
	HWT_TRY(hwt_elf_open(&vmlinux, options->vmlinux, err));
	if (recorded->size && !hwt_build_id_equal(recorded, &vmlinux.build_id))
		hwt_note(
			&recording->notes, HWT_NOTE_WARNING,
			"%s is not used: its build ID is %s, and that of the recorded kernel is %s",
			options->vmlinux,
			vmlinux.build_id.size ? hwt_build_id_hex(&vmlinux.build_id).text
					      : "missing",
			hwt_build_id_hex(recorded).text);
	return HWT_OK;
}

/* A release may have several builds, so the recording must also be newer than the last boot. */
static bool was_made_under_this_kernel(const struct hwt_recording *recording)
{
	uint64_t recorded_at = recording->history.images.search.recorded_at;
	const char *release = recording->features.os_release;
	struct timespec now, uptime;
	struct utsname host;

	clock_gettime(CLOCK_REALTIME, &now);
	clock_gettime(CLOCK_BOOTTIME, &uptime);
	return !recording->emulator && release && uname(&host) == 0 &&
	       strcmp(release, host.release) == 0 &&
	       recorded_at > hwt_nanoseconds(now) - hwt_nanoseconds(uptime);
}

enum hwt_status hwt_recording_open(struct hwt_recording *recording, const struct hwt_input *input,
				   struct hwt_error *err)
{
	struct hwt_metadata *metadata = &recording->metadata;
	struct hwt_search *search = &recording->history.images.search;
	int folder =
		(int)(hwt_is_folder(input->path) ? strlen(input->path)
						 : (size_t)(basename(input->path) - input->path));

	hwt_history_init(&recording->history, &input->search, &recording->notes);
	search->options.beside = hwt_arena_printf(&recording->features.strings, "%.*s%s", folder,
						  input->path, folder ? "" : ".");
	if (!search->options.beside)
		return hwt_no_memory(err);
	HWT_TRY(copy_input(&recording->input, input, err));
	HWT_TRY(read_source(recording, err));
	search->has_same_kernel = was_made_under_this_kernel(recording);
	if (metadata->protocol != HWT_PROTOCOL_NONE) {
		search->machines[0] =
			metadata->protocol == HWT_PROTOCOL_INTEL_PT ? EM_X86_64 : EM_AARCH64;
		search->machines[1] = metadata->protocol == HWT_PROTOCOL_INTEL_PT ? EM_386 : EM_ARM;
	}
	if (metadata->protocol == HWT_PROTOCOL_INTEL_PT)
		HWT_TRY(choose_errata(recording, recording->input.cpu_model, err));
	if (input->timeless)
		metadata->timebase.trace_has_ticks = metadata->timebase.conv.valid = false;
	HWT_TRY(hwt_map_user_images(recording, input, err));
	HWT_TRY(hwt_history_complete(&recording->history, &recording->features, metadata, err));
	return check_kernel_files(recording, err);
}
