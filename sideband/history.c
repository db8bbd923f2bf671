/* Builds the tables, by applying the changes in order of time. */
#include "sideband/history.h"
#include "sideband/vm.h"

#include "base/limits.h"
#include "base/text.h"

void hwt_history_init(struct hwt_history *history, const struct hwt_search_options *search,
		      struct hwt_notes *notes)
{
	*history = (struct hwt_history){ 0 };
	hwt_images_init(&history->images, search, notes);
}

void hwt_history_fini(struct hwt_history *history)
{
	hwt_map_each(entry, &history->timelines)
		hwt_vec_fini(&((struct hwt_timeline *)entry->value)->tasks);
	hwt_map_each(entry, &history->schedules)
		hwt_vec_fini(&((struct hwt_schedule *)entry->value)->switches);
	hwt_vec_each(space, &history->spaces)
		hwt_space_fini(*space);
	hwt_space_fini(&history->kernel);
	hwt_space_fini(&history->given);
	hwt_space_fini(&history->vm);
	hwt_map_fini(&history->cpu_spaces);
	hwt_vec_fini(&history->switches);
	hwt_vec_fini(&history->execs);
	hwt_off_cpu_fini(&history->off_cpu);
	hwt_exits_fini(&history->exits);
	hwt_changes_fini(&history->changes);
	hwt_vec_fini(&history->spaces);
	hwt_map_fini(&history->timelines);
	hwt_map_fini(&history->schedules);
	hwt_arena_fini(&history->arena);
	hwt_images_fini(&history->images);
	hwt_guest_fini(&history->guest);
}

enum hwt_status hwt_history_add_record(struct hwt_history *history, const struct hwt_record *record,
				       struct hwt_error *err)
{
	/* Only the idle task has the ID 0, unless others are hidden from the recorder. */
	history->is_seen_from_container |=
		record->type == PERF_RECORD_SWITCH_CPU_WIDE && !record->tid && !record->sample.tid;
	HWT_TRY(hwt_off_cpu_add_record(&history->off_cpu, record, err));
	HWT_TRY(hwt_exits_add_record(&history->exits, record, err));
	return hwt_changes_add_record(&history->changes, &history->images, record, err);
}

/* ---- Tasks ---- */

static struct hwt_task *latest_task(const struct hwt_history *history, int tid)
{
	struct hwt_timeline *timeline = hwt_map_get(&history->timelines, (uint32_t)tid, 0);

	return timeline ? hwt_vec_last(&timeline->tasks) : NULL;
}

static enum hwt_status add_task(struct hwt_history *history, struct hwt_task task,
				struct hwt_error *err)
{
	struct hwt_timeline *timeline = hwt_map_obtain(&history->timelines, (uint32_t)task.tid, 0,
						       &history->arena, sizeof(*timeline));

	HWT_TRY(hwt_check_limit(history->timelines.count, HWT_MOST_THREADS, "threads", err));
	return timeline ? hwt_vec_add(&timeline->tasks, task, err) : hwt_no_memory(err);
}

static enum hwt_status add_space(struct hwt_history *history, const struct hwt_space *parent,
				 struct hwt_space **space, struct hwt_error *err)
{
	*space = hwt_arena_alloc(&history->arena, sizeof(**space));
	if (!*space)
		return hwt_no_memory(err);
	if (parent)
		HWT_TRY(hwt_space_inherit(*space, parent, err));
	return hwt_vec_add(&history->spaces, *space, err);
}

/* Gives the latest state of a thread. An unknown thread is added first, and so is its process. */
static enum hwt_status obtain_task(struct hwt_history *history, int pid, int tid, uint64_t stamp,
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
	bool is_exec = change->misc & PERF_RECORD_MISC_COMM_EXEC;
	struct hwt_task task;

	HWT_TRY(obtain_task(history, change->pid, change->tid, change->stamp, &task, err));

	/* An empty space is kept, so that a slightly early time still finds the new program. */
	if (is_exec && (task.space->parent || task.space->stamps.count)) {
		HWT_TRY(hwt_vec_add(&history->execs, (struct hwt_stamp){ change->stamp }, err));
		HWT_TRY(add_space(history, NULL, &task.space, err));
		task.space->exec_stamp = change->stamp;
	}
	task.space->is_executed |= is_exec;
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

	HWT_TRY(obtain_task(history, change->parent_pid, change->parent_tid, change->stamp, &task,
			    err));
	if (!is_thread) {
		HWT_TRY(add_space(history, synthesized ? NULL : task.space, &task.space, err));
	} else if (change->pid != change->parent_pid) {
		HWT_TRY(obtain_task(history, change->pid, change->pid, change->stamp, &task, err));
	}
	task.since = change->stamp;
	task.pid = change->pid;
	task.tid = change->tid;
	HWT_TRY(add_task(history, task, err));

	struct hwt_timeline *timeline = hwt_map_get(&history->timelines, (uint32_t)task.tid, 0);
	timeline->forked_by = is_thread || synthesized ? 0 : change->parent_tid;
	timeline->forked_at = change->stamp;
	return HWT_OK;
}

/* ---- Code ---- */

struct builder {
	struct hwt_history *history;
	struct hwt_string_map build_ids; /* by path */

	/* The kernel's mappings. A stamp or offset here is an index into the list of changes. */
	struct hwt_space kernel_parts;
};

static void builder_fini(struct builder *b)
{
	hwt_string_map_fini(&b->build_ids);
	hwt_space_fini(&b->kernel_parts);
}

/* The table of build IDs has only one entry for a path, so the mapping's own ID comes first. */
static struct hwt_image *file_of(const struct builder *b, const struct hwt_change *change)
{
	struct hwt_images *images = &b->history->images;
	const struct hwt_fingerprint *fingerprint =
		hwt_changes_fingerprint(&b->history->changes, change);
	const struct hwt_build_id *listed =
		hwt_string_map_get(&b->build_ids, hwt_text_of(change->name));
	const struct hwt_build_id *id =
		listed && !change->build_id.size ? listed : &change->build_id;
	struct hwt_image *image = fingerprint
					  ? hwt_images_add_build(images, change->name,
								 &change->build_id, *fingerprint)
					  : hwt_images_add_file(images, change->name, id);

	if (image) {
		image->inode = change->inode;
		image->recorded_at = images->search.recorded_at;
	}
	return image;
}

static struct hwt_image *add_kernel_part(struct builder *b, const struct hwt_change *change)
{
	struct hwt_images *images = &b->history->images;
	struct hwt_image *image = file_of(b, change);
	struct hwt_error ignored;

	if (!image || image->kind == HWT_IMAGE_KERNEL)
		return image;
	image->kind = HWT_IMAGE_KERNEL;
	image->start = change->mapping.start;
	image->end = change->mapping.end;
	if (strcmp(image->path, HWT_KERNEL_NAME) == 0) {
		images->vmlinux = image;
		images->kernel.build_id = image->build_id;
	}
	if (change->type == PERF_RECORD_KSYMBOL &&
	    hwt_symbols_append(&image->symbols, image->start, image->end - image->start,
			       hwt_text_of(change->name), &ignored) != HWT_OK)
		return NULL;
	return image;
}

static bool holds_code(const struct hwt_change *change)
{
	return change->type == HWT_RECORD_CODE || change->type == HWT_RECORD_TEXT_POKE;
}

static enum hwt_status list_kernel_parts(struct builder *b, struct hwt_error *err)
{
	for (size_t i = 0; i < b->history->changes.list.count; i++) {
		const struct hwt_change *change = &b->history->changes.list.items[i];
		struct hwt_mapping part = { change->mapping.start, change->mapping.end, i, NULL };

		if (change->pid == HWT_NONE && part.end > part.start && !holds_code(change))
			HWT_TRY(hwt_space_add(&b->kernel_parts, part, i, err));
	}
	hwt_space_seal(&b->kernel_parts);
	return HWT_OK;
}

/* The part of the kernel that was last mapped where a change starts. */
static struct hwt_image *kernel_part_under(const struct builder *b, const struct hwt_change *change)
{
	const struct hwt_change *all = b->history->changes.list.items;
	struct hwt_mapping part;

	if (hwt_view_has(hwt_space_view(&b->kernel_parts, (size_t)(change - all)),
			 change->mapping.start, &part))
		return all[part.offset].mapping.image;
	return hwt_images_add_anonymous(&b->history->images, HWT_NONE);
}

/* NULL if memory ran out. */
static struct hwt_image *image_of(struct builder *b, const struct hwt_change *change)
{
	struct hwt_images *images = &b->history->images;
	uint64_t start = change->mapping.start;

	if (holds_code(change)) {
		struct hwt_image *whole = change->pid == HWT_NONE
						  ? kernel_part_under(b, change)
						  : hwt_images_add_anonymous(images, change->pid);

		return whole ? hwt_images_add_piece(whole, start, change->code) : NULL;
	}
	if (change->pid == HWT_NONE)
		return add_kernel_part(b, change);
	return hwt_is_anonymous(change->name) ? hwt_images_add_anonymous(images, change->pid)
					      : file_of(b, change);
}

static enum hwt_status apply_mapping(struct builder *b, struct hwt_change *change,
				     struct hwt_error *err)
{
	struct hwt_mapping mapping = change->mapping;
	struct hwt_task task = { .space = &b->history->kernel };

	if (hwt_cursor_left(&change->code) && !mapping.image)
		mapping.end =
			mapping.start + hwt_min(hwt_cursor_left(&change->code), ~mapping.start);
	if (mapping.end <= mapping.start)
		return HWT_OK;
	if (!mapping.image && !(mapping.image = image_of(b, change)))
		return hwt_no_memory(err);
	change->mapping.image = mapping.image;
	if (mapping.image->kind != HWT_IMAGE_FILE)
		mapping.offset = mapping.start;
	if (change->pid != HWT_NONE)
		HWT_TRY(obtain_task(b->history, change->pid, change->tid, change->stamp, &task,
				    err));
	return hwt_space_add(task.space, mapping, change->stamp, err);
}

enum hwt_status hwt_history_add_fixed_mapping(struct hwt_history *history, int cpu,
					      struct hwt_mapping mapping, struct hwt_error *err)
{
	struct hwt_space *space = cpu == HWT_NONE
					  ? &history->given
					  : hwt_map_get(&history->cpu_spaces, (uint32_t)cpu, 0);

	if (cpu != HWT_NONE && !space) {
		HWT_TRY(add_space(history, NULL, &space, err));
		if (!hwt_map_put(&history->cpu_spaces, (uint32_t)cpu, 0, space))
			return hwt_no_memory(err);
	}
	return mapping.end > mapping.start ? hwt_space_add(space, mapping, 0, err) : HWT_OK;
}

/* ---- All together ---- */

static enum hwt_status apply_switch(struct hwt_history *history, const struct hwt_change *change,
				    struct hwt_error *err)
{
	struct hwt_switch entry = { change->stamp, change->time, change->cpu, change->tid,
				    change->switch_kind };
	struct hwt_schedule *schedule = hwt_map_obtain(&history->schedules, (uint32_t)change->cpu,
						       0, &history->arena, sizeof(*schedule));
	struct hwt_task task;

	if (!schedule)
		return hwt_no_memory(err);
	HWT_TRY(hwt_check_limit(history->schedules.count, HWT_MOST_CPUS, "CPUs", err));
	HWT_TRY(obtain_task(history, change->pid, change->tid, change->stamp, &task, err));
	HWT_TRY(hwt_vec_add(&schedule->switches, entry, err));
	return hwt_vec_add(&history->switches, entry, err);
}

static int by_stamp(const void *a, const void *b)
{
	const struct hwt_change *x = a, *y = b;

	if (x->stamp != y->stamp)
		return hwt_compare(x->stamp, y->stamp);
	return x->file_offset != y->file_offset ? hwt_compare(x->file_offset, y->file_offset)
						: hwt_compare(x->order, y->order);
}

/*
 * A copy of the kernel's code may have been made at any time. The first TEXT_POKE record at an
 * address has the original bytes, so those are mapped there from the start.
 */
static enum hwt_status undo_pokes(struct hwt_history *history, struct hwt_error *err)
{
	struct hwt_map seen HWT_CLEANUP(hwt_map_fini) = { 0 };
	size_t count = history->changes.list.count;

	for (size_t i = 0; i < count; i++) {
		struct hwt_change poke = history->changes.list.items[i];

		if (poke.type != HWT_RECORD_TEXT_POKE || hwt_map_get(&seen, poke.mapping.start, 0))
			continue;
		poke.stamp = 0;
		poke.file_offset = UINT64_MAX - i;
		poke.code = poke.old_code;
		if (!hwt_map_put(&seen, poke.mapping.start, 0, history) ||
		    !hwt_vec_push(&history->changes.list, poke))
			return hwt_no_memory(err);
	}
	if (seen.count)
		hwt_vec_sort(&history->changes.list, by_stamp);
	return HWT_OK;
}

static enum hwt_status apply(struct builder *b, struct hwt_change *change, struct hwt_error *err)
{
	switch (change->type) {
	case PERF_RECORD_COMM:
		return apply_comm(b->history, change, err);
	case PERF_RECORD_FORK:
		return apply_fork(b->history, change, err);
	case PERF_RECORD_SWITCH:
		return apply_switch(b->history, change, err);
	default:
		return apply_mapping(b, change, err);
	}
}

enum hwt_status hwt_history_complete(struct hwt_history *history,
				     const struct hwt_features *features,
				     const struct hwt_metadata *metadata, struct hwt_error *err)
{
	struct builder b HWT_CLEANUP(builder_fini) = { .history = history };

	history->images.kernel.release = features->os_release;
	hwt_vec_each(file, &features->build_ids) {
		/* A recorder that found a vmlinux lists the kernel under that file's path. */
		bool is_vmlinux =
			file->is_kernel && hwt_starts_with(basename(file->path), "vmlinux");
		const char *path = is_vmlinux ? HWT_KERNEL_NAME : file->path;

		if (!hwt_string_map_put(&b.build_ids, hwt_text_of(path), &file->id))
			return hwt_no_memory(err);
	}
	HWT_TRY(hwt_changes_add_jit(&history->changes, &history->images, metadata, err));
	hwt_vec_each(change, &history->changes.list)
		change->stamp =
			metadata->timebase.records_have_time ? change->time : change->file_offset;
	hwt_vec_sort(&history->changes.list, by_stamp);
	HWT_TRY(undo_pokes(history, err));
	HWT_TRY(list_kernel_parts(&b, err));
	hwt_vec_each(change, &history->changes.list)
		HWT_TRY(apply(&b, change, err));

	hwt_vec_each(space, &history->spaces)
		hwt_space_seal(*space);
	hwt_off_cpu_complete(&history->off_cpu);
	hwt_exits_complete(&history->exits);
	hwt_space_seal(&history->kernel);
	hwt_space_seal(&history->given);
	hwt_history_find_replacement(history, metadata);
	hwt_vec_fini(&history->changes.list);
	HWT_TRY(hwt_guest_complete(&history->guest, &history->images, &history->given, err));
	if (features->guest_kernel_id.size)
		history->images.guest_kernel.build_id = features->guest_kernel_id;
	history->given_serves_guests &=
		history->given.stamps.count && !hwt_vm_has_kernel(&history->images);
	return hwt_vm_map_code(&history->vm, &history->images, err);
}
