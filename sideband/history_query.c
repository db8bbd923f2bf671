/* Answers questions from the tables that history.c builds. */
#include "sideband/history.h"

struct hwt_task hwt_history_task(const struct hwt_history *history, int tid, uint64_t stamp)
{
	const struct hwt_timeline *timeline = hwt_map_get(&history->timelines, (uint32_t)tid, 0);
	bool is_bare_metal = history->guest.is_present && !history->guest.runs_linux;

	if (tid == 0)
		return (struct hwt_task){ .comm = is_bare_metal ? "guest" : "swapper" };
	if (!timeline || tid == HWT_NONE)
		return (struct hwt_task){ .pid = HWT_NONE, .tid = tid };

	/* The thread did run, so if `stamp` is before its first record or name, use the next. */
	size_t at = hwt_max(hwt_vec_rank(&timeline->tasks, since, stamp), 1) - 1;
	struct hwt_task task = timeline->tasks.items[at];

	if (!task.comm && at + 1 < timeline->tasks.count)
		task.comm = timeline->tasks.items[at + 1].comm;
	return task;
}

uint64_t hwt_history_task_end(const struct hwt_history *history, int tid, uint64_t stamp)
{
	const struct hwt_timeline *timeline = hwt_map_get(&history->timelines, (uint32_t)tid, 0);
	size_t next = timeline ? hwt_vec_rank(&timeline->tasks, since, stamp) : 0;

	return timeline && next < timeline->tasks.count ? timeline->tasks.items[next].since - 1
							: UINT64_MAX;
}

size_t hwt_history_thread_count(const struct hwt_history *history, int pid)
{
	size_t count = 0;

	hwt_map_each(entry, &history->timelines) {
		const struct hwt_task *last =
			hwt_vec_last(&((const struct hwt_timeline *)entry->value)->tasks);

		count += last && last->pid == pid;
	}
	return count;
}

bool hwt_history_has_exec(const struct hwt_history *history, uint64_t from, uint64_t until)
{
	return hwt_vec_rank(&history->execs, value, from) <
	       hwt_vec_rank(&history->execs, value, until);
}

struct hwt_task hwt_history_task_running(const struct hwt_history *history, int tid,
					 uint64_t address, uint64_t *stamp)
{
	struct hwt_task latest = hwt_history_task(history, tid, *stamp), task = latest;
	struct hwt_mapping ignored;

	for (uint64_t then = *stamp; address && address < HWT_BIT(63) && task.space;) {
		if (!task.space->exec_stamp && task.space == latest.space)
			break;
		if (hwt_view_find(hwt_space_view(task.space, then), address, &ignored)) {
			*stamp = then;
			return task;
		}
		if (!task.space->exec_stamp || task.space->exec_stamp > then)
			break;
		then = task.space->exec_stamp - 1;
		task = hwt_history_task(history, tid, then);
	}
	return latest;
}

struct hwt_memory_map hwt_history_memory_map(const struct hwt_history *history,
					     const struct hwt_task *task, int cpu, uint64_t stamp)
{
	const struct hwt_space *space =
		task->space ? task->space : hwt_map_get(&history->cpu_spaces, (uint32_t)cpu, 0);

	if (history->guest.is_present)
		return hwt_history_guest_memory_map(history, 0);
	return (struct hwt_memory_map){ hwt_space_view(space, stamp),
					hwt_space_view(&history->kernel, stamp).mapping_count };
}

bool hwt_history_find(const struct hwt_history *history, struct hwt_memory_map memory_map,
		      uint64_t address, struct hwt_mapping *found)
{
	const struct hwt_view layers[] = { { &history->given, history->given.stamps.count },
					   memory_map.own,
					   { &history->kernel, memory_map.kernel_mapping_count } };
	bool is_in_vm = memory_map.own.space == &history->vm;

	if (history->guest.is_present || (is_in_vm && !history->given_serves_guests))
		return hwt_view_find(memory_map.own, address, found);
	for (size_t layer = 0; layer < HWT_COUNT(layers); layer++) {
		if (!hwt_view_find(layers[layer], address, found))
			continue;
		while (layer--)
			hwt_view_trim(layers[layer], address, found);
		return true;
	}
	return false;
}

int hwt_history_running(const struct hwt_history *history, int cpu, uint64_t stamp)
{
	const struct hwt_schedule *schedule = hwt_map_get(&history->schedules, (uint32_t)cpu, 0);
	size_t rank = schedule ? hwt_vec_rank(&schedule->switches, stamp, stamp) : 0;

	return rank ? schedule->switches.items[rank - 1].tid : HWT_NONE;
}

struct hwt_switches hwt_history_switches(const struct hwt_history *history, int cpu, uint64_t from,
					 uint64_t until)
{
	const struct hwt_schedule *schedule = hwt_map_get(&history->schedules, (uint32_t)cpu, 0);

	if (!schedule || until < from)
		return (struct hwt_switches){ NULL, 0 };

	size_t first = hwt_vec_rank(&schedule->switches, stamp, from);
	return (struct hwt_switches){ &schedule->switches.items[first],
				      hwt_vec_rank(&schedule->switches, stamp, until) - first };
}

uint64_t hwt_history_next_change(const struct hwt_history *history, int cpu,
				 struct hwt_memory_map memory_map, uint64_t stamp)
{
	const struct hwt_schedule *schedule = hwt_map_get(&history->schedules, (uint32_t)cpu, 0);
	size_t rank = schedule ? hwt_vec_rank(&schedule->switches, stamp, stamp) : 0;
	uint64_t next = hwt_min(hwt_view_next_change(memory_map.own),
				hwt_view_next_change((struct hwt_view){
					&history->kernel, memory_map.kernel_mapping_count }));

	return schedule && rank < schedule->switches.count
		       ? hwt_min(next, schedule->switches.items[rank].stamp)
		       : next;
}

/* Finds what was mapped at the start of a new mapping, just before it was made. */
static bool find_predecessor(const struct hwt_history *history, const struct hwt_change *change,
			     const struct hwt_image *image, uint64_t since,
			     struct hwt_mapping *found)
{
	struct hwt_task task = hwt_history_task(history, change->tid, change->stamp);
	struct hwt_view view = hwt_space_view(task.space, change->stamp - 1);

	/*
	 * The kernel maps the loader in one piece, unmaps the gaps between its segments without a
	 * record, and may then put the vdso in one. That replaces nothing.
	 */
	if (strcmp(image->path, "[vdso]") != 0 && hwt_view_has(view, change->mapping.start, found))
		return true;
	if (!task.space || task.space->exec_stamp <= since)
		return false;

	uint64_t then = task.space->exec_stamp - 1;
	view = hwt_space_view(hwt_history_task(history, change->tid, then).space, then);
	return hwt_view_has(view, change->mapping.start, found);
}

static bool trace_shows_execs(const struct hwt_metadata *metadata)
{
	hwt_vec_each(cpu, &metadata->etm.cpus) {
		if (!hwt_etm_can_attribute(cpu))
			return false;
	}
	return metadata->protocol == HWT_PROTOCOL_CS_ETM;
}

void hwt_history_find_replacement(struct hwt_history *history, const struct hwt_metadata *metadata)
{
	bool starts_at_exec = metadata->trace_event && metadata->trace_event->attr.enable_on_exec;

	/*
	 * An exec up to this stamp does not count: it was not traced, or the trace itself shows it.
	 */
	uint64_t since = trace_shows_execs(metadata) ? UINT64_MAX : 0;

	hwt_vec_each(change, &history->changes.list) {
		struct hwt_mapping before, after;

		if (starts_at_exec && !since && change->type == PERF_RECORD_COMM &&
		    (change->misc & PERF_RECORD_MISC_COMM_EXEC))
			since = change->stamp;
		if ((change->type != PERF_RECORD_MMAP && change->type != PERF_RECORD_MMAP2) ||
		    change->pid == HWT_NONE || !change->stamp)
			continue;

		struct hwt_view view = hwt_space_view(
			hwt_history_task(history, change->tid, change->stamp).space, change->stamp);
		if (hwt_view_has(view, change->mapping.start, &after) &&
		    find_predecessor(history, change, after.image, since, &before) &&
		    before.image != after.image && before.image->kind != HWT_IMAGE_ANONYMOUS) {
			history->first_replacement =
				(struct hwt_replacement){ change->pid, change->mapping.start,
							  before.image, after.image };
			return;
		}
	}
}
