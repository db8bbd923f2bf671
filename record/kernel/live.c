#include "record/kernel/live.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "record/kernel/attr_text.h"
#include "record/kernel/refusals.h"

int hwt_event_open(const struct hwt_perf_event *event, int tid, int cpu, int group_fd)
{
	struct hwt_attr_bytes attr = hwt_attr_encode(event, hwt_attr_size(event));

	return (int)syscall(SYS_perf_event_open, &attr, tid, cpu, group_fd, PERF_FLAG_FD_CLOEXEC);
}

/* Drops the newest feature that a recording can do without, and names it. NULL if none is left. */
static const char *fall_back(struct perf_event_attr *attr)
{
	if (attr->read_format & HWT_FORMAT_LOST) {
		attr->read_format &= ~(uint64_t)HWT_FORMAT_LOST;
		return "the count of lost records (Linux 6.0)";
	}
	if (attr->build_id) {
		attr->build_id = false;
		return "build_id (Linux 5.12)";
	}
	if (attr->text_poke) {
		attr->text_poke = false;
		return "text_poke (Linux 5.9)";
	}
	if (attr->ksymbol || attr->bpf_event) {
		attr->ksymbol = attr->bpf_event = false;
		return "ksymbol and bpf_event (Linux 5.1)";
	}
	return NULL;
}

/* The first event of the same group that opened on the same thread and CPU, or -1. */
static int leader_fd(const struct hwt_live *live, const struct hwt_opening *opening)
{
	const struct hwt_record_plan *plan = live->plan;
	size_t group = plan->uses.items[opening->event].group;

	for (size_t i = live->handles.count; i--;) {
		const struct hwt_opening *other = &plan->openings.items[i];

		if (plan->uses.items[other->event].group != group || other->tid != opening->tid ||
		    other->cpu != opening->cpu)
			break;
		if (live->handles.items[i].leads_group)
			return live->handles.items[i].fd;
	}
	return -1;
}

static int open_one(struct hwt_perf_event *event, const struct hwt_opening *opening, int group_fd,
		    struct hwt_buffer *log)
{
	bool is_first = !event->ids.count;

	if (log && is_first)
		hwt_attr_print(event, log);
	for (;;) {
		int fd = hwt_event_open(event, opening->tid, opening->cpu, group_fd), cause = errno;
		const char *dropped =
			fd < 0 && cause == EINVAL && is_first ? fall_back(&event->attr) : NULL;

		if (log)
			hwt_buffer_printf(log,
					  "sys_perf_event_open: pid %d  cpu %d  group_fd %d  flags "
					  "%#lx = %d%s%s\n",
					  opening->tid, opening->cpu, group_fd,
					  PERF_FLAG_FD_CLOEXEC, fd, fd < 0 ? ", " : "",
					  fd < 0 ? strerror(cause) : "");
		if (log && dropped)
			hwt_buffer_printf(log, "trying without %s\n", dropped);
		errno = cause;
		if (!dropped)
			return fd;
	}
}

/* The AUX area must be mapped through the trace event, even if that is not its group's first. */
static bool join_ring(struct hwt_live_ring *ring, size_t index, const struct hwt_opening *opening,
		      bool is_trace)
{
	size_t place = opening->tid == HWT_NONE ? ring->openings.count : ring->task_count++;

	if (is_trace && !ring->has_trace)
		place = 0;
	ring->has_trace |= is_trace;
	return hwt_vec_insert(&ring->openings, place, index);
}

static enum hwt_status enrol(struct hwt_live *live, size_t index, struct hwt_error *err)
{
	struct hwt_record_plan *plan = live->plan;
	const struct hwt_opening *opening = &plan->openings.items[index];
	struct hwt_live_ring *ring = &live->rings.items[opening->ring];
	struct hwt_id_entry entry = { .idx = ring->plan->idx,
				      .cpu = opening->cpu,
				      .tid = opening->tid };
	bool is_trace = plan->uses.items[opening->event].role == HWT_ROLE_TRACE;
	int fd = live->handles.items[index].fd;

	if (ioctl(fd, PERF_EVENT_IOC_ID, &entry.id) != 0)
		return hwt_fail_errno(err, "cannot get the id of %s",
				      plan->events.items[opening->event].name);
	if (is_trace && plan->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, plan->filter) != 0)
		return hwt_fail_errno(err, "the kernel refused the filter '%s'", plan->filter);
	HWT_TRY(hwt_vec_add(&plan->events.items[opening->event].ids, entry.id, err));
	HWT_TRY(hwt_vec_add(&plan->metadata.id_index.entries, entry, err));
	return join_ring(ring, index, opening, is_trace) ? HWT_OK : hwt_no_memory(err);
}

static enum hwt_status open_all(struct hwt_live *live, const struct hwt_host *host,
				struct hwt_buffer *log, struct hwt_error *err)
{
	struct hwt_record_plan *plan = live->plan;

	if (!hwt_vec_reserve(&live->handles, plan->openings.count))
		return hwt_no_memory(err);
	hwt_vec_each(opening, &plan->openings) {
		int group_fd = leader_fd(live, opening);
		int fd = open_one(&plan->events.items[opening->event], opening, group_fd, log);

		if (fd < 0 && errno != ESRCH)
			return hwt_explain_open(plan, host, opening, err);
		live->handles.items[live->handles.count++] =
			(struct hwt_handle){ fd, fd >= 0 && group_fd < 0 };
		if (fd >= 0)
			HWT_TRY(enrol(live, live->handles.count - 1, err));
	}
	hwt_vec_each(event, &plan->events) {
		if (!event->ids.count)
			return hwt_fail(err, HWT_ERR_SYSTEM,
					"the task ended before it could be recorded");
	}
	return HWT_OK;
}

static enum hwt_status map_ring(struct hwt_live *live, struct hwt_live_ring *ring,
				struct hwt_error *err)
{
	const struct hwt_record_plan *plan = live->plan;
	int owner = live->handles.items[*ring->openings.items].fd;

	if (!hwt_ring_map(&ring->buffers, owner, plan->data_size))
		return hwt_explain_mapping(plan, ring->plan, false, err);
	if (ring->has_trace && !hwt_ring_map_aux(&ring->buffers, owner, plan->aux_size,
						 plan->aux_mode != HWT_AUX_FULL))
		return hwt_explain_mapping(plan, ring->plan, true, err);
	for (size_t i = 1; i < ring->openings.count; i++) {
		if (ioctl(live->handles.items[ring->openings.items[i]].fd,
			  PERF_EVENT_IOC_SET_OUTPUT, owner) != 0)
			return hwt_fail_errno(err, "cannot send two events to one buffer");
	}
	return HWT_OK;
}

static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

enum hwt_status hwt_live_open(struct hwt_live *live, struct hwt_record_plan *plan,
			      const struct hwt_host *host, struct hwt_buffer *log,
			      struct hwt_error *err)
{
	live->plan = plan;
	raise_descriptor_limit();
	hwt_vec_each(ring, &plan->rings)
		HWT_TRY(hwt_vec_add(&live->rings, (struct hwt_live_ring){ .plan = ring }, err));
	HWT_TRY(open_all(live, host, log, err));
	hwt_vec_each(ring, &live->rings) {
		if (!ring->openings.count)
			continue;
		HWT_TRY(map_ring(live, ring, err));
		plan->metadata.conv = plan->metadata.pt.conv = hwt_ring_clock(&ring->buffers);
	}
	return HWT_OK;
}

void hwt_live_close(struct hwt_live *live)
{
	hwt_vec_each(ring, &live->rings) {
		hwt_ring_unmap(&ring->buffers);
		hwt_vec_fini(&ring->openings);
	}
	hwt_vec_each(handle, &live->handles)
		hwt_close(&handle->fd);
	hwt_vec_fini(&live->rings);
	hwt_vec_fini(&live->handles);
}

static enum hwt_event_role role_of(const struct hwt_live *live, size_t opening)
{
	return live->plan->uses.items[live->plan->openings.items[opening].event].role;
}

/* On an open event, these ioctls cannot fail. */
static void switch_one(const struct hwt_live *live, size_t opening, bool on)
{
	ioctl(live->handles.items[opening].fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
	      0);
}

/* The trace, which is first in the plan, goes on last and off first, and so sees least of us. */
void hwt_live_switch(const struct hwt_live *live, uint64_t roles, bool on)
{
	for (size_t i = 0; i < live->handles.count; i++) {
		size_t opening = on ? live->handles.count - 1 - i : i;

		if (live->handles.items[opening].leads_group &&
		    (roles & HWT_BIT(role_of(live, opening))))
			switch_one(live, opening, on);
	}
}

void hwt_live_switch_trace(const struct hwt_live *live, const struct hwt_live_ring *ring, bool on)
{
	hwt_vec_each(each, &live->rings) {
		for (size_t i = 0; (!ring || each == ring) && i < each->openings.count; i++) {
			if (role_of(live, each->openings.items[i]) == HWT_ROLE_TRACE)
				switch_one(live, each->openings.items[i], on);
		}
	}
}

uint64_t hwt_live_lost_records(const struct hwt_live *live)
{
	uint64_t total = 0;

	hwt_vec_each(handle, &live->handles) {
		struct {
			uint64_t value, id, lost;
		} counts;

		if (handle->fd >= 0 && read(handle->fd, &counts, sizeof(counts)) == sizeof(counts))
			total += counts.lost;
	}
	return total;
}
