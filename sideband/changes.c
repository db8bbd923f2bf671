#include "sideband/changes.h"

#include <stdio.h>
#include <sys/mman.h>

#include "base/limits.h"
#include "base/text.h"

bool hwt_is_anonymous(const char *path)
{
	static const char *const starts[] = { "//anon", "/dev/zero", "/anon_hugepage", "/memfd:",
					      "/SYSV",	"[anon:",    "[heap]",	       "[stack" };

	for (size_t i = 0; i < HWT_COUNT(starts); i++) {
		if (hwt_starts_with(path, starts[i]))
			return true;
	}
	return false;
}

/* Three kinds of record say which thread runs next. False if this one does not name it. */
static bool describe_switch(const struct hwt_record *record, struct hwt_change *change)
{
	bool leaving = record->misc & PERF_RECORD_MISC_SWITCH_OUT;

	change->type = PERF_RECORD_SWITCH;
	change->switch_kind = record->type == PERF_RECORD_ITRACE_START ? HWT_SWITCH_TRACE_START
			      : leaving				       ? HWT_SWITCH_OUT
								       : HWT_SWITCH_IN;
	if (record->type != PERF_RECORD_ITRACE_START && !leaving) {
		change->pid = record->sample.pid;
		change->tid = record->sample.tid;
	}
	return change->tid != HWT_NONE; /* a per-task switch-out does not name the next */
}

/*
 * The kernel's mapping is named after a symbol, as in "[kernel.kallsyms]_text". That symbol's
 * address is in the field for the file offset, or else it is the mapping's start.
 */
static void locate_kernel(struct hwt_kernel *kernel, const char *name,
			  const struct hwt_mmap_record *map)
{
	const char *reference_symbol = map->path + strlen(name);

	snprintf(kernel->reference_symbol, sizeof(kernel->reference_symbol), "%s",
		 *reference_symbol ? reference_symbol : "_text");
	kernel->reference_address = map->file_offset ? map->file_offset : map->start;
}

static void describe_kernel(struct hwt_kernel *kernel, const struct hwt_mmap_record *map,
			    struct hwt_mapping *mapping)
{
	locate_kernel(kernel, HWT_KERNEL_NAME, map);

	/*
	 * A recorder that may not see the kernel's addresses maps it over the whole address space.
	 */
	if (!mapping->start && mapping->end > HWT_BIT(63))
		mapping->start = HWT_BIT(63);
}

/* Returns the image's name, or NULL if no code is mapped. */
static const char *describe_mapping(struct hwt_images *images, const struct hwt_record *record,
				    struct hwt_change *change)
{
	const struct hwt_mmap_record *map = &record->mmap;
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;

	if (hwt_starts_with(map->path, HWT_GUEST_KERNEL_NAME)) {
		locate_kernel(&images->guest_kernel, HWT_GUEST_KERNEL_NAME, map);
		images->guest_kernel.build_id = map->build_id;
	}
	if ((record->misc & PERF_RECORD_MISC_MMAP_DATA) ||
	    (map->prot && !(map->prot & PROT_EXEC)) || hwt_misc_is_of_guest(record->misc))
		return NULL;
	change->build_id = map->build_id;
	change->inode = map->inode;
	change->mapping = (struct hwt_mapping){
		.start = map->start,
		.end = map->start + hwt_min(map->size, ~map->start),
		.offset = map->file_offset,
	};
	if (mode == PERF_RECORD_MISC_KERNEL || record->type == PERF_RECORD_KSYMBOL)
		change->pid = HWT_NONE;
	if (hwt_starts_with(map->path, HWT_KERNEL_NAME)) {
		describe_kernel(&images->kernel, map, &change->mapping);
		return HWT_KERNEL_NAME;
	}

	/* A 32-bit task has a vdso of its own. */
	return strcmp(map->path, "[vdso]") == 0 && map->start <= UINT32_MAX ? "[vdso32]"
									    : map->path;
}

static bool keep(struct hwt_changes *changes, struct hwt_cursor bytes, struct hwt_cursor *kept)
{
	size_t size = hwt_cursor_left(&bytes);
	const void *copy = size ? hwt_arena_copy(&changes->arena, bytes.at, size) : "";

	*kept = hwt_cursor_over(copy, copy ? size : 0);
	return copy;
}

/* Two builds of one path can run in one recording, and only their inodes tell them apart. */
struct file_key {
	char text[PATH_MAX + 20];
};

static struct file_key file_key(uint64_t inode, const char *path)
{
	struct file_key key;

	snprintf(key.text, sizeof(key.text), "%" PRIx64 " %s", inode, path);
	return key;
}

static enum hwt_status add_fingerprint(struct hwt_changes *changes, const struct hwt_record *record,
				       struct hwt_error *err)
{
	struct file_key key = file_key(record->value, record->text);
	struct hwt_cursor data = record->data;
	struct hwt_fingerprint *fingerprint = hwt_string_map_obtain(
		&changes->fingerprints, hwt_text_of(key.text), sizeof(*fingerprint));

	if (!fingerprint)
		return hwt_no_memory(err);
	fingerprint->code = hwt_cursor_u64(&data);
	fingerprint->symbols = hwt_cursor_u64(&data);
	if (data.overrun)
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"the fingerprint record at %#" PRIx64 " is too short",
				record->file_offset);
	return HWT_OK;
}

const struct hwt_fingerprint *hwt_changes_fingerprint(const struct hwt_changes *changes,
						      const struct hwt_change *change)
{
	if (change->build_id.size || !changes->fingerprints.entries.count)
		return NULL;

	struct file_key key = file_key(change->inode, change->name);
	return hwt_string_map_get(&changes->fingerprints, hwt_text_of(key.text));
}

enum hwt_status hwt_changes_add_record(struct hwt_changes *changes, struct hwt_images *images,
				       const struct hwt_record *record, struct hwt_error *err)
{
	const char *name = "";
	bool is_kept = true;
	struct hwt_change change = {
		.file_offset = record->file_offset,
		.time = record->sample.time,
		.type = record->type,
		.misc = record->misc,
		.cpu = record->sample.cpu,
		.pid = record->pid,
		.tid = record->tid,
	};

	switch (record->type) {
	case PERF_RECORD_KSYMBOL:
		if (record->mmap.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
			return HWT_OK;
		__attribute__((fallthrough));
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		name = describe_mapping(images, record, &change);
		break;
	case HWT_RECORD_CODE:
		change.mapping.start = record->value;
		is_kept = keep(changes, record->data, &change.code);
		break;
	case HWT_RECORD_TEXT_POKE:
		change.mapping.start = record->poke.address;
		is_kept = keep(changes, record->poke.after, &change.code) &&
			  keep(changes, record->poke.before, &change.old_code);
		break;
	case HWT_RECORD_FINGERPRINT:
		return add_fingerprint(changes, record, err);
	case PERF_RECORD_COMM:
		name = record->comm;
		break;
	case PERF_RECORD_FORK:
		change.parent_pid = record->parent.pid;
		change.parent_tid = record->parent.tid;
		break;
	case PERF_RECORD_ITRACE_START:
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		name = describe_switch(record, &change) ? "" : NULL;
		break;
	default:
		return HWT_OK;
	}
	if (!name)
		return HWT_OK;
	changes->mapping_count += change.mapping.start || change.mapping.end;
	HWT_TRY(hwt_check_limit(changes->mapping_count, HWT_MOST_MAPPINGS, "mappings of code",
				err));
	change.name = *name ? hwt_arena_string(&changes->arena, name) : "";
	return change.name && is_kept ? hwt_vec_add(&changes->list, change, err)
				      : hwt_no_memory(err);
}

void hwt_changes_fini(struct hwt_changes *changes)
{
	hwt_vec_fini(&changes->list);
	hwt_string_map_fini(&changes->fingerprints);
	hwt_arena_fini(&changes->arena);
}
