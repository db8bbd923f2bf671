#include "image/history.h"

#include "base/text.h"

/* A side-band record, kept until all are known: each CPU's are in order, but the file is not. */
struct hwt_change {
	uint64_t stamp, file_offset, time;
	uint32_t type;
	uint16_t misc;
	int cpu, pid, tid;
	int parent_pid, parent_tid;
	const char *name; /* a thread's, or a mapped file's */
	struct hwt_build_id build_id;
	struct hwt_mapping mapping;
};

struct timeline {
	HWT_VEC(struct hwt_task) tasks;
};

struct schedule {
	HWT_VEC(struct hwt_switch) switches;
};

void hwt_history_init(struct hwt_history *history, const struct hwt_search_options *search)
{
	*history = (struct hwt_history){ 0 };
	hwt_images_init(&history->images, search);
}

void hwt_history_fini(struct hwt_history *history)
{
	hwt_map_each(entry, &history->timelines)
		hwt_vec_fini(&((struct timeline *)entry->value)->tasks);
	hwt_map_each(entry, &history->schedules)
		hwt_vec_fini(&((struct schedule *)entry->value)->switches);
	hwt_vec_each(space, &history->spaces)
		hwt_space_fini(*space);
	hwt_space_fini(&history->kernel);
	hwt_vec_fini(&history->switches);
	hwt_vec_fini(&history->changes);
	hwt_vec_fini(&history->spaces);
	hwt_map_fini(&history->timelines);
	hwt_map_fini(&history->schedules);
	hwt_arena_fini(&history->arena);
	hwt_images_fini(&history->images);
}

/* Reduces every record that says who runs now to one form. False if this one does not. */
static bool describe_switch(const struct hwt_record *record, struct hwt_change *change)
{
	bool leaving = record->misc & PERF_RECORD_MISC_SWITCH_OUT;

	change->type = PERF_RECORD_SWITCH;
	if (record->type != PERF_RECORD_ITRACE_START && !leaving) {
		change->pid = record->sample.pid;
		change->tid = record->sample.tid;
	}
	return change->tid != HWT_NONE; /* a per-task switch-out does not name the next */
}

static const char *name_of_mapping(const struct hwt_record *record)
{
	const struct hwt_mmap_record *map = &record->mmap;

	/* The kernel's name ends in that of a symbol. A 32-bit task has a vdso of its own. */
	if (hwt_starts_with(map->path, HWT_KERNEL_NAME))
		return HWT_KERNEL_NAME;
	return strcmp(map->path, "[vdso]") == 0 && map->start <= UINT32_MAX ? "[vdso32]"
									    : map->path;
}

enum hwt_status hwt_history_add_record(struct hwt_history *history, const struct hwt_record *record,
				       struct hwt_error *err)
{
	const char *name = NULL;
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
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		if (record->misc & PERF_RECORD_MISC_MMAP_DATA)
			return HWT_OK;
		name = name_of_mapping(record);
		change.build_id = record->mmap.build_id;
		change.mapping = (struct hwt_mapping){
			.start = record->mmap.start,
			.end = record->mmap.start + hwt_min(record->mmap.size, ~record->mmap.start),
			.offset = record->mmap.file_offset,
		};
		break;
	case HWT_RECORD_CODE:
		change.mapping.start = record->value;
		change.mapping.end = record->value + hwt_cursor_left(&record->data);
		change.mapping.image = hwt_images_add_saved(&history->images, record->data);
		if (!change.mapping.image)
			return hwt_no_memory(err);
		break;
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
		if (!describe_switch(record, &change))
			return HWT_OK;
		break;
	default:
		return HWT_OK;
	}
	change.name = name ? hwt_arena_string(&history->arena, name) : "";
	return change.name ? hwt_vec_add(&history->changes, change, err) : hwt_no_memory(err);
}

static struct hwt_task *latest_task(const struct hwt_history *history, int tid)
{
	struct timeline *timeline = hwt_map_get(&history->timelines, (uint32_t)tid, 0);

	return timeline ? hwt_vec_last(&timeline->tasks) : NULL;
}

static enum hwt_status add_task(struct hwt_history *history, struct hwt_task task,
				struct hwt_error *err)
{
	struct timeline *timeline = hwt_map_obtain(&history->timelines, (uint32_t)task.tid, 0,
						   &history->arena, sizeof(*timeline));

	return timeline ? hwt_vec_add(&timeline->tasks, task, err) : hwt_no_memory(err);
}

static enum hwt_status add_space(struct hwt_history *history, const struct hwt_space *parent,
				 struct hwt_space **space, struct hwt_error *err)
{
	*space = hwt_arena_alloc(&history->arena, sizeof(**space));
	if (!*space)
		return hwt_no_memory(err);
	(*space)->parent = parent;
	(*space)->parent_age = parent ? parent->stamps.count : 0;
	return hwt_vec_add(&history->spaces, *space, err);
}

/* The thread as it is now. One that is new to us joins its process, which may be new too. */
static enum hwt_status meet(struct hwt_history *history, int pid, int tid, uint64_t stamp,
			    struct hwt_task *task, struct hwt_error *err)
{
	const struct hwt_task *known = latest_task(history, tid);
	const struct hwt_task *leader = latest_task(history, pid);

	if (known && known->pid == pid) {
		*task = *known;
		return HWT_OK;
	}
	*task = (struct hwt_task){ .since = stamp, .pid = pid, .tid = pid };
	if (leader && leader->pid == pid) {
		task->space = leader->space;
	} else {
		HWT_TRY(add_space(history, NULL, &task->space, err));
		HWT_TRY(add_task(history, *task, err));
	}
	task->tid = tid;
	return tid == pid ? HWT_OK : add_task(history, *task, err);
}

static enum hwt_status apply_comm(struct hwt_history *history, const struct hwt_change *change,
				  struct hwt_error *err)
{
	struct hwt_task task;

	HWT_TRY(meet(history, change->pid, change->tid, change->stamp, &task, err));

	/* An empty space is kept, so that a slightly early time still finds the new program. */
	if ((change->misc & PERF_RECORD_MISC_COMM_EXEC) &&
	    (task.space->parent || task.space->stamps.count))
		HWT_TRY(add_space(history, NULL, &task.space, err));
	task.since = change->stamp;
	task.comm = change->name;
	return add_task(history, task, err);
}

static enum hwt_status apply_fork(struct hwt_history *history, const struct hwt_change *change,
				  struct hwt_error *err)
{
	/* Made up by the recorder for a task that already ran: its mappings follow. */
	bool synthesized = change->misc & PERF_RECORD_MISC_FORK_EXEC;
	bool is_thread = change->pid != change->tid;
	struct hwt_task task;

	HWT_TRY(meet(history, change->parent_pid, change->parent_tid, change->stamp, &task, err));
	if (!is_thread) {
		HWT_TRY(add_space(history, synthesized ? NULL : task.space, &task.space, err));
	} else if (change->pid != change->parent_pid) {
		HWT_TRY(meet(history, change->pid, change->pid, change->stamp, &task, err));
	}
	task.since = change->stamp;
	task.pid = change->pid;
	task.tid = change->tid;
	return add_task(history, task, err);
}

static void mark_as_kernel(struct hwt_mapping *mapping)
{
	struct hwt_image *image = mapping->image;

	if (image->is_saved)
		return;
	mapping->offset = mapping->start;
	if (!image->is_kernel) {
		image->start = mapping->start;
		image->end = mapping->end;
	}
	image->is_kernel = true;
}

static enum hwt_status apply_mapping(struct hwt_history *history, struct hwt_change *change,
				     const struct hwt_map *build_ids, struct hwt_error *err)
{
	struct hwt_mapping *mapping = &change->mapping;
	struct hwt_task task = { .space = &history->kernel };

	if (mapping->end <= mapping->start)
		return HWT_OK;
	if (!mapping->image) {
		const struct hwt_build_id *id = hwt_map_get(
			build_ids, hwt_hash_bytes(change->name, strlen(change->name)), 0);

		mapping->image =
			hwt_images_add_file(&history->images, change->name,
					    id && !change->build_id.size ? id : &change->build_id);
		if (!mapping->image)
			return hwt_no_memory(err);
	}
	if (change->pid == HWT_NONE)
		mark_as_kernel(mapping);
	else
		HWT_TRY(meet(history, change->pid, change->tid, change->stamp, &task, err));
	return hwt_space_add(task.space, *mapping, change->stamp, err);
}

static enum hwt_status apply_switch(struct hwt_history *history, const struct hwt_change *change,
				    struct hwt_error *err)
{
	struct hwt_switch entry = { change->stamp, change->time, change->cpu, change->tid };
	struct schedule *schedule = hwt_map_obtain(&history->schedules, (uint32_t)change->cpu, 0,
						   &history->arena, sizeof(*schedule));
	struct hwt_task task;

	if (!schedule)
		return hwt_no_memory(err);
	HWT_TRY(meet(history, change->pid, change->tid, change->stamp, &task, err));
	HWT_TRY(hwt_vec_add(&schedule->switches, entry, err));
	return hwt_vec_add(&history->switches, entry, err);
}

static int by_stamp(const void *a, const void *b)
{
	const struct hwt_change *x = a, *y = b;

	return x->stamp != y->stamp ? hwt_compare(x->stamp, y->stamp)
				    : hwt_compare(x->file_offset, y->file_offset);
}

enum hwt_status hwt_history_complete(struct hwt_history *history,
				     const struct hwt_features *features, bool timed,
				     struct hwt_error *err)
{
	struct hwt_map build_ids HWT_CLEANUP(hwt_map_fini) = { 0 };

	hwt_vec_each(file, &features->build_ids) {
		if (!hwt_map_put(&build_ids, hwt_hash_bytes(file->path, strlen(file->path)), 0,
				 &file->id))
			return hwt_no_memory(err);
	}
	hwt_vec_each(change, &history->changes)
		change->stamp = timed ? change->time : change->file_offset;
	hwt_vec_sort(&history->changes, by_stamp);

	hwt_vec_each(change, &history->changes) {
		if (change->type == PERF_RECORD_COMM)
			HWT_TRY(apply_comm(history, change, err));
		else if (change->type == PERF_RECORD_FORK)
			HWT_TRY(apply_fork(history, change, err));
		else if (change->type == PERF_RECORD_SWITCH)
			HWT_TRY(apply_switch(history, change, err));
		else
			HWT_TRY(apply_mapping(history, change, &build_ids, err));
	}
	hwt_vec_fini(&history->changes);
	hwt_vec_each(space, &history->spaces)
		hwt_space_seal(*space);
	hwt_space_seal(&history->kernel);
	return HWT_OK;
}

struct hwt_task hwt_history_task(const struct hwt_history *history, int tid, uint64_t stamp)
{
	const struct timeline *timeline = hwt_map_get(&history->timelines, (uint32_t)tid, 0);

	if (tid == 0)
		return (struct hwt_task){ .comm = "swapper" };
	if (!timeline || tid == HWT_NONE)
		return (struct hwt_task){ .pid = HWT_NONE, .tid = tid };

	/* It did run, so if `stamp` is before its first record or its first name, look ahead. */
	size_t at = hwt_max(hwt_vec_rank(&timeline->tasks, since, stamp), 1) - 1;
	struct hwt_task task = timeline->tasks.items[at];

	if (!task.comm && at + 1 < timeline->tasks.count)
		task.comm = timeline->tasks.items[at + 1].comm;
	return task;
}

bool hwt_history_find(const struct hwt_history *history, struct hwt_view view, uint64_t address,
		      struct hwt_mapping *found)
{
	return hwt_view_find(view, address, found) ||
	       hwt_view_find(hwt_space_view(&history->kernel, UINT64_MAX), address, found);
}

int hwt_history_running(const struct hwt_history *history, int cpu, uint64_t stamp)
{
	const struct schedule *schedule = hwt_map_get(&history->schedules, (uint32_t)cpu, 0);
	size_t rank = schedule ? hwt_vec_rank(&schedule->switches, stamp, stamp) : 0;

	return rank ? schedule->switches.items[rank - 1].tid : HWT_NONE;
}
