#include "sideband/exits.h"

/*
 * The command's wait status comes last. An emulator's account of the same process has more detail,
 * but it may be of a signal that the process survived.
 */
static enum hwt_status add_termination(struct hwt_exits *exits, const struct hwt_record *record,
				       struct hwt_error *err)
{
	struct hwt_termination end;

	if (!hwt_termination_parse(&end, record))
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"the termination record at %#" PRIx64 " is too short",
				record->file_offset);
	for (size_t i = exits->terminations.count;
	     (end.flags & HWT_TERMINATION_OF_COMMAND) && i--;) {
		struct hwt_termination *earlier = &exits->terminations.items[i];

		if (earlier->pid != end.pid)
			continue;
		if (earlier->state == end.state && earlier->code == end.code)
			earlier->flags |= end.flags;
		else
			*earlier = end;
		return HWT_OK;
	}
	return hwt_vec_add(&exits->terminations, end, err);
}

enum hwt_status hwt_exits_add_record(struct hwt_exits *exits, const struct hwt_record *record,
				     struct hwt_error *err)
{
	if (record->type == HWT_RECORD_TERMINATION)
		return add_termination(exits, record, err);
	if (record->type != PERF_RECORD_EXIT)
		return HWT_OK;

	struct hwt_thread_exit thread = { record->pid, record->tid, record->parent.pid,
					  record->file_offset };
	return hwt_vec_add(&exits->threads, thread, err);
}

static int by_process(const void *a, const void *b)
{
	const struct hwt_thread_exit *x = a, *y = b;

	if (x->pid != y->pid)
		return hwt_compare(x->pid, y->pid);
	return x->tid != y->tid ? hwt_compare(x->tid, y->tid)
				: hwt_compare(y->file_offset, x->file_offset);
}

/* Each event that follows a thread may report its exit. The last report is kept. */
void hwt_exits_complete(struct hwt_exits *exits)
{
	struct hwt_thread_exit *threads = exits->threads.items;
	size_t kept = 0;

	hwt_vec_sort(&exits->threads, by_process);
	for (size_t i = 0; i < exits->threads.count; i++) {
		if (!kept || threads[i].pid != threads[kept - 1].pid ||
		    threads[i].tid != threads[kept - 1].tid)
			threads[kept++] = threads[i];
	}
	exits->threads.count = kept;
}

void hwt_exits_fini(struct hwt_exits *exits)
{
	hwt_vec_fini(&exits->threads);
	hwt_vec_fini(&exits->terminations);
}

static size_t first_of(const struct hwt_exits *exits, int64_t process)
{
	return hwt_vec_rank(&exits->threads, pid, process - 1);
}

const struct hwt_thread_exit *hwt_exits_of_process(const struct hwt_exits *exits, int pid)
{
	for (size_t i = first_of(exits, pid);
	     i < exits->threads.count && exits->threads.items[i].pid == pid; i++) {
		if (exits->threads.items[i].tid == pid)
			return &exits->threads.items[i];
	}
	return NULL;
}

const struct hwt_termination *hwt_exits_of_command(const struct hwt_exits *exits)
{
	hwt_vec_each(end, &exits->terminations) {
		if (end->flags & HWT_TERMINATION_OF_COMMAND)
			return end;
	}
	return NULL;
}
