/* Turns a process's jitdump into mappings, each from the time at which a function was compiled. */
#include <stdio.h>

#include "sideband/changes.h"
#include "sideband/jit.h"

struct process {
	size_t first_change;   /* the first that shows generated code */
	const char *dump_path; /* a JIT compiler maps its dump to announce it; else NULL */
	bool has_saved_code;   /* the recording has the code, so only names are needed */
	bool has_dump;
};

struct importer {
	struct hwt_changes *changes;
	struct hwt_images *images;
	const struct hwt_metadata *metadata;
	struct hwt_map processes; /* by process ID */
	struct hwt_arena arena;
};

static void importer_fini(struct importer *in)
{
	hwt_map_fini(&in->processes);
	hwt_arena_fini(&in->arena);
}

static bool is_jitdump(const char *path)
{
	struct hwt_cursor name = hwt_text_of(basename(path));
	struct hwt_cursor ending = hwt_cursor_split_tail(&name, strlen(".dump"));

	return hwt_text_take(&name, "jit-") && hwt_text_is(ending, ".dump");
}

static bool is_mapping(const struct hwt_change *change)
{
	return change->type == PERF_RECORD_MMAP || change->type == PERF_RECORD_MMAP2;
}

static enum hwt_status find_processes(struct importer *in, struct hwt_error *err)
{
	hwt_vec_each(change, &in->changes->list) {
		bool is_saved = change->type == HWT_RECORD_CODE,
		     is_dump = is_mapping(change) && is_jitdump(change->name);

		if (change->pid == HWT_NONE ||
		    !(is_saved || is_dump ||
		      (is_mapping(change) && hwt_is_anonymous(change->name))))
			continue;

		struct process *process = hwt_map_obtain(&in->processes, (uint32_t)change->pid, 0,
							 &in->arena, sizeof(*process));
		if (!process)
			return hwt_no_memory(err);
		if (!process->dump_path)
			process->first_change = (size_t)(change - in->changes->list.items);
		if (is_dump)
			process->dump_path = change->name;
		process->has_saved_code |= is_saved;
	}
	return HWT_OK;
}

/* False if the dump's clock is not the recording's. */
static bool convert_time(const struct hwt_jitdump *dump, const struct hwt_metadata *metadata,
			 uint64_t *time)
{
	const struct hwt_time_conv *conv =
		metadata->conv.valid ? &metadata->conv : &metadata->pt.conv;

	if (!metadata->timebase.records_have_time ||
	    !(dump->counts_ticks ? conv->valid : metadata->has_chosen_clock))
		return false;
	if (dump->counts_ticks)
		*time = hwt_ticks_to_ns(conv, *time);
	return true;
}

static enum hwt_status add_function(struct importer *in, struct hwt_change change,
				    const struct hwt_jit_function *function, struct hwt_error *err)
{
	struct hwt_image *piece =
		hwt_images_add_piece(change.mapping.image, function->address, function->code);

	if (!piece)
		return hwt_no_memory(err);
	HWT_TRY(hwt_symbols_append(&piece->symbols, piece->start, piece->end - piece->start,
				   function->name, err));
	change.mapping = (struct hwt_mapping){ piece->start, piece->end, piece->start, piece };
	return hwt_vec_add(&in->changes->list, change, err);
}

static enum hwt_status add_functions(struct importer *in, const struct process *process,
				     const struct hwt_jitdump *dump, const char *path,
				     struct hwt_error *err)
{
	struct hwt_change change = in->changes->list.items[process->first_change];
	struct hwt_image *whole = hwt_images_add_anonymous(in->images, change.pid);
	struct hwt_map starts HWT_CLEANUP(hwt_map_fini) = { 0 };

	if (!whole)
		return hwt_no_memory(err);
	change.type = PERF_RECORD_MMAP;
	change.mapping.image = whole;
	hwt_vec_each(function, &dump->functions) {
		uint64_t time = function->time;

		HWT_TRY(hwt_symbols_append(&whole->symbols, function->address,
					   hwt_cursor_left(&function->code), function->name, err));
		if (process->has_saved_code)
			continue;
		if (convert_time(dump, in->metadata, &time))
			change.time = time;
		else if (hwt_map_get(&starts, function->address, 0))
			hwt_note(in->images->notes, HWT_NOTE_WARNING,
				 "%s reuses addresses, and its times are not the trace's, so only "
				 "the last "
				 "code at each is used; run the program with "
				 "JITDUMP_USE_ARCH_TIMESTAMP=1",
				 path);
		if (!hwt_map_put(&starts, function->address, 0, whole))
			return hwt_no_memory(err);
		change.order++;
		HWT_TRY(add_function(in, change, function, err));
	}
	return HWT_OK;
}

static enum hwt_status read_dump(struct importer *in, struct process *process, int pid,
				 struct hwt_error *err)
{
	struct hwt_jitdump dump HWT_CLEANUP(hwt_jitdump_fini) = { 0 };
	struct hwt_notes *notes = in->images->notes;
	char usual[32];
	const char *path = process->dump_path ? process->dump_path : usual;
	struct hwt_image *file;

	snprintf(usual, sizeof(usual), "/tmp/jit-%d.dump", pid);

	enum hwt_status status = hwt_images_add_plain(in->images, path, &file, err);
	if (status == HWT_OK && !file) {
		if (process->dump_path)
			hwt_note(notes, HWT_NOTE_NOTICE,
				 "the jitdump %s is missing; put it beside the recording", path);
		return HWT_OK;
	}
	if (status == HWT_OK && file->found.path)
		path = file->found.path;
	if (status != HWT_OK || hwt_jitdump_parse(&dump, hwt_image_code_range(file, 0, UINT64_MAX),
						  path, err) != HWT_OK) {
		hwt_note(notes, HWT_NOTE_WARNING, "%s", err->message);
		return HWT_OK;
	}
	if (dump.is_cut_short)
		hwt_note(notes, HWT_NOTE_WARNING,
			 "%s is cut short or damaged, and is used as far as it goes", path);
	process->has_dump = true;
	return add_functions(in, process, &dump, path, err);
}

enum hwt_status hwt_changes_add_jit(struct hwt_changes *changes, struct hwt_images *images,
				    const struct hwt_metadata *metadata, struct hwt_error *err)
{
	struct importer in HWT_CLEANUP(
		importer_fini) = { .changes = changes, .images = images, .metadata = metadata };

	HWT_TRY(find_processes(&in, err));
	hwt_map_each(entry, &in.processes)
		HWT_TRY(read_dump(&in, entry->value, (int)entry->key[0], err));

	/* Each mprotect reports the memory again, which would cover the functions in it. */
	hwt_vec_each(change, &changes->list) {
		const struct process *process =
			hwt_map_get(&in.processes, (uint32_t)change->pid, 0);

		if (process && process->has_dump && is_mapping(change) && !change->mapping.image &&
		    (hwt_is_anonymous(change->name) || is_jitdump(change->name)))
			change->mapping.end = change->mapping.start;
	}
	return HWT_OK;
}
