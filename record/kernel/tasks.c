#include "record/kernel/tasks.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/text.h"
#include "elf/elf.h"
#include "record/kernel/host.h"
#include "record/maps.h"

static const struct hwt_host this_machine = { .root = "" };

static void close_folder(DIR **folder)
{
	if (*folder)
		closedir(*folder);
}

/* Adds the names in a folder that are numbers; none if it has gone. */
static enum hwt_status add_numbers(struct hwt_idset *set, const char *path, struct hwt_error *err)
{
	DIR *folder HWT_CLEANUP(close_folder) = opendir(path);
	uint64_t number;

	for (struct dirent *entry; folder && (entry = readdir(folder));) {
		if (hwt_text_is_number(hwt_text_of(entry->d_name), 10, &number) &&
		    !hwt_idset_has(set, (int)number))
			HWT_TRY(hwt_idset_add(set, (int)number, err));
	}
	return HWT_OK;
}

enum hwt_status hwt_tasks_add_threads(struct hwt_idset *threads, int pid, struct hwt_error *err)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return add_numbers(threads, path, err);
}

int hwt_tasks_process_of(int tid)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/status", tid);
	return (int)hwt_host_number(hwt_host_field(&this_machine, path, "Tgid"), 10, HWT_NONE);
}

enum hwt_status hwt_tasks_find_targets(const struct hwt_recorder *recorder,
				       struct hwt_idset *threads, struct hwt_error *err)
{
	const struct hwt_record_options *options = recorder->options;

	hwt_idset_each(pid, &options->pids) {
		if (hwt_tasks_process_of((int)pid) == HWT_NONE)
			return hwt_fail(err, HWT_ERR_SYSTEM, "there is no process %d", (int)pid);
		HWT_TRY(hwt_tasks_add_threads(threads, (int)pid, err));
	}
	hwt_idset_each(tid, &options->tids) {
		if (hwt_tasks_process_of((int)tid) == HWT_NONE)
			return hwt_fail(err, HWT_ERR_SYSTEM, "there is no thread %d", (int)tid);
		if (!hwt_idset_has(threads, (int)tid))
			HWT_TRY(hwt_idset_add(threads, (int)tid, err));
	}
	return hwt_attaches(options) || !recorder->child.pid
		       ? HWT_OK
		       : hwt_idset_add(threads, recorder->child.pid, err);
}

/* The task may be in a container, or its file deleted, so its own view is tried first. */
static void open_mapped_file(struct hwt_elf *elf, int pid, const struct hwt_mmap_record *map)
{
	char by_address[96], by_root[PATH_MAX + 32];
	const char *const paths[] = { by_address, by_root, map->path };
	struct hwt_error ignored;

	snprintf(by_address, sizeof(by_address), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
		 map->start, map->start + map->size);
	snprintf(by_root, sizeof(by_root), "/proc/%d/root%s", pid, map->path);
	for (size_t i = 0; i < HWT_COUNT(paths) && !elf->handle; i++)
		hwt_elf_open(elf, paths[i], &ignored);
}

static struct hwt_build_id read_build_id(int pid, const struct hwt_mmap_record *map)
{
	struct hwt_elf elf HWT_CLEANUP(hwt_elf_close) = { 0 };

	open_mapped_file(&elf, pid, map);
	return elf.build_id;
}

static bool is_code_from_a_file(const struct hwt_mmap_record *map)
{
	return (map->prot & PROT_EXEC) && map->path[0] == '/' && map->path[1] != '/';
}

enum hwt_status hwt_tasks_note_file(struct hwt_recorder *recorder, const struct hwt_record *mapping,
				    struct hwt_error *err)
{
	struct hwt_elf elf HWT_CLEANUP(hwt_elf_close) = { 0 };
	const struct hwt_mmap_record *map = &mapping->mmap;
	const struct hwt_build_id *known = hwt_recorder_build_id(recorder, map->path);

	if (!is_code_from_a_file(map) || (known && known->size))
		return HWT_OK;
	if (map->build_id.size)
		return hwt_recorder_note_build_id(recorder, map->path, &map->build_id, err);
	open_mapped_file(&elf, mapping->pid, map);
	HWT_TRY(hwt_recorder_note_build_id(recorder, map->path, &elf.build_id, err));
	return hwt_fingerprints_add(&recorder->fingerprints, map, &elf, err);
}

/* Time 0 puts it before all that the kernel reports. */
static enum hwt_status write_synthesized(struct hwt_recorder *recorder, struct hwt_record *record,
					 struct hwt_error *err)
{
	record->sample = (struct hwt_sample_id){ .pid = record->pid, .tid = record->tid };
	return hwt_perf_write_record(&recorder->writer, 0, record, err);
}

static enum hwt_status write_name(struct hwt_recorder *recorder, int pid, int tid,
				  struct hwt_error *err)
{
	struct hwt_host_file name = hwt_host_read(&this_machine, "/proc/%d/task/%d/comm", pid, tid);
	struct hwt_record record = {
		.type = PERF_RECORD_COMM, .pid = pid, .tid = tid, .comm = name.text
	};

	name.text[15] = '\0'; /* kernel threads have longer names there than in records */
	return name.exists ? write_synthesized(recorder, &record, err) : HWT_OK;
}

/* Through a thread, since the process's own entry is empty once its first thread has ended. */
static enum hwt_status write_mappings(struct hwt_recorder *recorder, int pid, int tid,
				      bool *has_any, struct hwt_error *err)
{
	struct hwt_buffer maps HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_record record = { .type = PERF_RECORD_MMAP2, .pid = pid, .tid = pid };
	bool wants_data = recorder->options->call_graph == HWT_CALL_GRAPH_DWARF;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/maps", pid, tid);
	/* It has gone, or is another user's. Decoding reports any code that is missing. */
	if (hwt_read_whole(path, &maps, err) != HWT_OK)
		return HWT_OK;
	*has_any = maps.size;
	for (struct hwt_cursor text = hwt_cursor_of(&maps);
	     hwt_maps_next(&text, &record.mmap, path);) {
		bool is_code = record.mmap.prot & PROT_EXEC;

		if (!is_code && !wants_data)
			continue;
		record.misc = PERF_RECORD_MISC_USER | (is_code ? 0 : PERF_RECORD_MISC_MMAP_DATA);

		/*
		 * Two processes may run different files of one path, so each mapping has
		 * its own ID.
		 */
		if (is_code_from_a_file(&record.mmap))
			record.mmap.build_id = read_build_id(pid, &record.mmap);
		record.misc |= record.mmap.build_id.size ? HWT_MISC_MMAP_BUILD_ID : 0;
		HWT_TRY(hwt_tasks_note_file(recorder, &record, err));
		HWT_TRY(write_synthesized(recorder, &record, err));
	}
	return HWT_OK;
}

static enum hwt_status write_process(struct hwt_recorder *recorder, int pid, struct hwt_error *err)
{
	struct hwt_idset threads HWT_CLEANUP(hwt_idset_fini) = { 0 };
	bool has_mappings = false;

	HWT_TRY(hwt_tasks_add_threads(&threads, pid, err));
	hwt_idset_each(tid, &threads) {
		HWT_TRY(write_name(recorder, pid, (int)tid, err));
		if (!has_mappings)
			HWT_TRY(write_mappings(recorder, pid, (int)tid, &has_mappings, err));
	}
	return HWT_OK;
}

enum hwt_status hwt_tasks_synthesize(struct hwt_recorder *recorder, const struct hwt_idset *threads,
				     struct hwt_error *err)
{
	struct hwt_idset processes HWT_CLEANUP(hwt_idset_fini) = { 0 };

	if (!threads->ranges.count)
		HWT_TRY(add_numbers(&processes, "/proc", err));
	hwt_idset_each(tid, threads) {
		int pid = hwt_tasks_process_of((int)tid);

		if (pid != HWT_NONE && !hwt_idset_has(&processes, pid))
			HWT_TRY(hwt_idset_add(&processes, pid, err));
	}
	hwt_idset_each(pid, &processes)
		HWT_TRY(write_process(recorder, (int)pid, err));
	return HWT_OK;
}
