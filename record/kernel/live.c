#include "record/kernel/live.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/causes.h"
#include "base/file.h"
#include "base/text.h"
#include "record/kernel/attr_text.h"
#include "record/kernel/event_open.h"
#include "record/kernel/open_errors.h"

/* Ids for events that cannot open yet. The kernel counts its own up from 1. */
#define FIRST_RESERVED_ID HWT_BIT(48)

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
static int leader_fd(const struct hwt_live *live, size_t index)
{
	const struct hwt_record_plan *plan = live->plan;
	const struct hwt_event_instance *instance = &plan->instances.items[index];
	size_t group = plan->event_plans.items[instance->event].group;

	for (size_t i = index; i--;) {
		const struct hwt_event_instance *other = &plan->instances.items[i];

		if (plan->event_plans.items[other->event].group != group ||
		    other->tid != instance->tid || other->cpu != instance->cpu)
			break;
		if (live->handles.items[i].leads_group)
			return live->handles.items[i].fd;
	}
	return -1;
}

static int open_one(struct hwt_perf_event *event, const struct hwt_event_instance *instance,
		    int group_fd, const char *remark, struct hwt_buffer *log)
{
	bool is_first = !event->ids.count;

	if (log && is_first)
		hwt_attr_print(event, log);
	for (;;) {
		int fd = hwt_event_open(event, instance->tid, instance->cpu, group_fd),
		    cause = errno;
		const char *dropped =
			fd < 0 && cause == EINVAL && is_first ? fall_back(&event->attr) : NULL;

		if (log)
			hwt_buffer_printf(
				log,
				"%ssys_perf_event_open: pid %d  cpu %d  group_fd %d  flags "
				"%#lx = %d%s%s\n",
				remark, instance->tid, instance->cpu, group_fd,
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
static bool join_ring(struct hwt_live_ring *ring, size_t index,
		      const struct hwt_event_instance *instance, bool is_trace)
{
	size_t position = instance->tid == HWT_NONE ? ring->instances.count : ring->task_count++;

	if (is_trace && !ring->has_trace)
		position = 0;
	ring->has_trace |= is_trace;
	return hwt_vec_insert(&ring->instances, position, index);
}

static enum hwt_event_role role_of(const struct hwt_live *live, size_t instance)
{
	return live->plan->event_plans.items[live->plan->instances.items[instance].event].role;
}

/* Puts the handle's id into the lists that the file will have. */
static enum hwt_status list_id(struct hwt_live *live, size_t index, struct hwt_error *err)
{
	struct hwt_record_plan *plan = live->plan;
	const struct hwt_event_instance *instance = &plan->instances.items[index];
	struct hwt_id_entry entry = { .id = live->handles.items[index].id,
				      .idx = plan->rings.items[instance->ring].idx,
				      .cpu = instance->cpu,
				      .tid = instance->tid };

	HWT_TRY(hwt_vec_add(&plan->events.items[instance->event].ids, entry.id, err));
	return hwt_vec_add(&plan->metadata.id_index.entries, entry, err);
}

/* Gets the id of an event that has just opened, and gives it its filter. */
static enum hwt_status prepare_event(const struct hwt_live *live, size_t index, int fd,
				     uint64_t *id, struct hwt_error *err)
{
	const struct hwt_record_plan *plan = live->plan;

	if (ioctl(fd, PERF_EVENT_IOC_ID, id) != 0)
		return hwt_fail_errno(err, "cannot get the id of %s",
				      plan->events.items[plan->instances.items[index].event].name);
	if (role_of(live, index) == HWT_ROLE_TRACE && plan->filter &&
	    ioctl(fd, PERF_EVENT_IOC_SET_FILTER, plan->filter) != 0)
		return hwt_fail_errno(err, "the kernel refused the filter '%s'", plan->filter);
	return HWT_OK;
}

/* On an offline CPU, only an event that follows a task can open, and it is no error if it fails. */
static enum hwt_status open_first_time(struct hwt_live *live, size_t index,
				       const struct hwt_host *host, struct hwt_buffer *log,
				       struct hwt_error *err)
{
	struct hwt_record_plan *plan = live->plan;
	const struct hwt_event_instance *instance = &plan->instances.items[index];
	struct hwt_live_ring *ring = &live->rings.items[instance->ring];
	struct hwt_handle *handle = &live->handles.items[index];
	int group_fd = leader_fd(live, index);

	if (ring->is_offline && instance->tid == HWT_NONE)
		return HWT_OK;
	handle->fd = open_one(&plan->events.items[instance->event], instance, group_fd,
			      ring->is_offline ? "in case the CPU comes online, " : "", log);
	if (handle->fd < 0)
		return errno == ESRCH || (ring->is_offline && errno != EMFILE)
			       ? HWT_OK
			       : hwt_explain_open(plan, host, instance, err);
	handle->leads_group = group_fd < 0;
	HWT_TRY(prepare_event(live, index, handle->fd, &handle->id, err));
	HWT_TRY(list_id(live, index, err));
	return join_ring(ring, index, instance, role_of(live, index) == HWT_ROLE_TRACE)
		       ? HWT_OK
		       : hwt_no_memory(err);
}

static enum hwt_status open_all(struct hwt_live *live, const struct hwt_host *host,
				struct hwt_buffer *log, struct hwt_error *err)
{
	struct hwt_record_plan *plan = live->plan;

	for (size_t i = 0; i < plan->instances.count; i++) {
		HWT_TRY(hwt_vec_add(&live->handles, (struct hwt_handle){ .fd = -1 }, err));
		HWT_TRY(open_first_time(live, i, host, log, err));
	}
	hwt_vec_each(event, &plan->events) {
		if (!event->ids.count)
			return hwt_fail(err, HWT_ERR_SYSTEM,
					"the task ended before it could be recorded");
	}
	for (size_t i = 0; i < plan->instances.count; i++) {
		if (live->handles.items[i].fd >= 0 || plan->instances.items[i].tid != HWT_NONE)
			continue;
		live->handles.items[i].id = FIRST_RESERVED_ID + i;
		HWT_TRY(list_id(live, i, err));
	}
	return HWT_OK;
}

static int owner_fd(const struct hwt_live *live, const struct hwt_live_ring *ring)
{
	return live->handles.items[*ring->instances.items].fd;
}

static enum hwt_status refuse_mapping(struct hwt_live *live, const struct hwt_live_ring *ring,
				      bool is_aux, struct hwt_error *err)
{
	live->lacks_locked_memory = errno == EPERM;
	return hwt_explain_mapping(live->plan, ring->plan, is_aux, err);
}

static enum hwt_status redirect(int fd, int to_fd, struct hwt_error *err)
{
	return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, to_fd) == 0
		       ? HWT_OK
		       : hwt_fail_errno(err, "cannot send two events to one buffer");
}

static enum hwt_status map_records(struct hwt_live *live, struct hwt_live_ring *ring,
				   struct hwt_error *err)
{
	if (!hwt_ring_map(&ring->buffers, owner_fd(live, ring), live->plan->data_size))
		return refuse_mapping(live, ring, false, err);
	for (size_t i = 1; i < ring->instances.count; i++)
		HWT_TRY(redirect(live->handles.items[ring->instances.items[i]].fd,
				 owner_fd(live, ring), err));
	return HWT_OK;
}

enum hwt_status hwt_live_map_aux(struct hwt_live *live, struct hwt_live_ring *ring,
				 struct hwt_error *err)
{
	const struct hwt_record_plan *plan = live->plan;
	const struct hwt_trace_path *path = hwt_record_plan_path(plan, ring->plan->cpu);

	if (!ring->has_trace || ring->buffers.aux ||
	    (plan->metadata.protocol == HWT_PROTOCOL_CS_ETM && !path))
		return HWT_OK;
	ring->sink = path ? path->sink : 0;
	return hwt_ring_map_aux(&ring->buffers, owner_fd(live, ring), plan->aux_size,
				plan->aux_mode != HWT_AUX_FULL)
		       ? HWT_OK
		       : refuse_mapping(live, ring, true, err);
}

/*
 * A restart sets the filter again, and by then a path may lead to another file, or to none. So each
 * file is held open, and named by its descriptor.
 */
static enum hwt_status hold_filter_files(struct hwt_live *live, struct hwt_error *err)
{
	struct hwt_cursor rest = hwt_text_of(live->plan->filter ? live->plan->filter : "");
	char path[PATH_MAX];

	while (hwt_cursor_left(&rest)) {
		struct hwt_cursor file = hwt_text_until(&rest, ',');
		struct hwt_cursor range = hwt_text_until(&file, '@');

		hwt_buffer_printf(&live->filter, " %.*s", HWT_TEXT_ARGUMENTS(range));
		if (!hwt_cursor_left(&file))
			continue;
		snprintf(path, sizeof(path), "%.*s", HWT_TEXT_ARGUMENTS(file));
		HWT_TRY(hwt_vec_add(&live->filter_files, open(path, O_PATH | O_CLOEXEC), err));

		int fd = live->filter_files.items[live->filter_files.count - 1];
		if (fd < 0)
			return hwt_fail_errno_for(err, HWT_CAUSE_FILTER, "cannot open %s", path);
		hwt_buffer_printf(&live->filter, "@/proc/self/fd/%d", fd);
	}
	hwt_buffer_u8(&live->filter, 0);
	return hwt_buffer_check(&live->filter, err);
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
	hwt_vec_each(ring, &plan->rings) {
		bool is_offline = ring->cpu != HWT_NONE && !hwt_idset_has(&host->online, ring->cpu);

		HWT_TRY(hwt_vec_add(
			&live->rings,
			((struct hwt_live_ring){ .plan = ring, .is_offline = is_offline }), err));
	}
	HWT_TRY(open_all(live, host, log, err));
	hwt_vec_each(ring, &live->rings) {
		if (!ring->instances.count)
			continue;
		HWT_TRY(map_records(live, ring, err));
		HWT_TRY(hwt_live_map_aux(live, ring, err));
		plan->metadata.conv = plan->metadata.pt.conv = hwt_ring_clock(&ring->buffers);
	}
	return hold_filter_files(live, err);
}

void hwt_live_close(struct hwt_live *live)
{
	hwt_vec_each(ring, &live->rings) {
		hwt_ring_unmap(&ring->buffers);
		hwt_vec_fini(&ring->instances);
		hwt_vec_fini(&ring->aliases);
	}
	hwt_vec_each(handle, &live->handles)
		hwt_close(&handle->fd);
	hwt_vec_each(fd, &live->filter_files)
		hwt_close(fd);
	hwt_vec_fini(&live->rings);
	hwt_vec_fini(&live->handles);
	hwt_vec_fini(&live->filter_files);
	hwt_buffer_fini(&live->filter);
}

/* ---- A CPU that comes online ---- */

static uint64_t lost_records_of(const struct hwt_handle *handle)
{
	struct {
		uint64_t value, id, lost;
	} counts;

	return handle->fd >= 0 && read(handle->fd, &counts, sizeof(counts)) == sizeof(counts)
		       ? counts.lost
		       : 0;
}

/* The new event writes to the old one's ring, so that positions in the AUX area run on. */
static enum hwt_status attach_reopened(struct hwt_live *live, size_t index, int fd,
				       struct hwt_error *err)
{
	const struct hwt_event_instance *instance = &live->plan->instances.items[index];
	struct hwt_live_ring *ring = &live->rings.items[instance->ring];
	const struct hwt_handle *old = &live->handles.items[index];
	struct hwt_id_alias alias = { .listed = old->id };

	HWT_TRY(prepare_event(live, index, fd, &alias.actual, err));
	HWT_TRY(hwt_vec_add(&ring->aliases, alias, err));
	if (ring->buffers.control)
		HWT_TRY(redirect(fd, owner_fd(live, ring), err));
	if (old->fd < 0 &&
	    !join_ring(ring, index, instance, role_of(live, index) == HWT_ROLE_TRACE))
		return hwt_no_memory(err);
	return HWT_OK;
}

static enum hwt_status open_again(struct hwt_live *live, size_t index, const struct hwt_host *host,
				  struct hwt_error *err)
{
	const struct hwt_event_instance *instance = &live->plan->instances.items[index];
	struct hwt_handle *handle = &live->handles.items[index];
	int group_fd = leader_fd(live, index);
	int fd = hwt_event_open(&live->plan->events.items[instance->event], HWT_NONE, instance->cpu,
				group_fd);

	if (fd < 0)
		return hwt_explain_open(live->plan, host, instance, err);

	enum hwt_status status = attach_reopened(live, index, fd, err);
	if (status != HWT_OK) {
		close(fd);
		return status;
	}
	live->lost_by_closed_events += lost_records_of(handle);
	hwt_close(&handle->fd);
	*handle = (struct hwt_handle){ fd, group_fd < 0, handle->id };
	return HWT_OK;
}

enum hwt_status hwt_live_reopen(struct hwt_live *live, struct hwt_live_ring *ring,
				const struct hwt_host *host, struct hwt_error *err)
{
	ring->is_offline = false;
	ring->aliases.count = 0;
	for (size_t i = 0; i < live->handles.count; i++) {
		const struct hwt_event_instance *instance = &live->plan->instances.items[i];

		if (instance->cpu == ring->plan->cpu && instance->tid == HWT_NONE)
			HWT_TRY(open_again(live, i, host, err));
	}
	return ring->instances.count && !ring->buffers.control ? map_records(live, ring, err)
							       : HWT_OK;
}

/* ---- Turning events on and off ---- */

/* On an open event, these ioctls cannot fail. Trace with no AUX area would try to start forever. */
static void switch_one(const struct hwt_live *live, size_t instance, bool on)
{
	const struct hwt_live_ring *ring =
		&live->rings.items[live->plan->instances.items[instance].ring];

	if (!on || ring->buffers.aux || role_of(live, instance) != HWT_ROLE_TRACE)
		ioctl(live->handles.items[instance].fd,
		      on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static void switch_if_leader(const struct hwt_live *live, size_t instance, uint64_t roles, bool on)
{
	if (live->handles.items[instance].leads_group && (roles & HWT_BIT(role_of(live, instance))))
		switch_one(live, instance, on);
}

/*
 * The trace, which is first in the plan, goes on last and off first, so that it records as little
 * of hwtrace as possible.
 */
void hwt_live_switch(const struct hwt_live *live, uint64_t roles, bool on)
{
	for (size_t i = 0; i < live->handles.count; i++)
		switch_if_leader(live, on ? live->handles.count - 1 - i : i, roles, on);
}

void hwt_live_switch_ring(const struct hwt_live *live, const struct hwt_live_ring *ring,
			  uint64_t roles, bool on)
{
	hwt_vec_each(instance, &ring->instances)
		switch_if_leader(live, *instance, roles, on);
}

void hwt_live_switch_trace(const struct hwt_live *live, const struct hwt_live_ring *ring, bool on)
{
	hwt_vec_each(each, &live->rings) {
		for (size_t i = 0; (!ring || each == ring) && i < each->instances.count; i++) {
			if (role_of(live, each->instances.items[i]) == HWT_ROLE_TRACE)
				switch_one(live, each->instances.items[i], on);
		}
	}
}

/*
 * The kernel restarts a running event in order to apply a filter, even an empty or unchanged one.
 */
enum hwt_status hwt_live_restart_trace(const struct hwt_live *live,
				       const struct hwt_live_ring *ring, struct hwt_error *err)
{
	hwt_vec_each(instance, &ring->instances) {
		if (role_of(live, *instance) == HWT_ROLE_TRACE &&
		    ioctl(live->handles.items[*instance].fd, PERF_EVENT_IOC_SET_FILTER,
			  live->filter.bytes) != 0)
			return hwt_fail_errno_for(err, HWT_CAUSE_CANNOT_FLUSH,
						  "cannot flush the sink");
	}
	return HWT_OK;
}

void hwt_live_note_early_losses(struct hwt_live *live)
{
	hwt_vec_each(ring, &live->rings) {
		hwt_vec_each(instance, &ring->instances)
			ring->lost_before_trace += lost_records_of(&live->handles.items[*instance]);
	}
}

uint64_t hwt_live_lost_records(const struct hwt_live *live)
{
	uint64_t total = live->lost_by_closed_events;

	hwt_vec_each(handle, &live->handles)
		total += lost_records_of(handle);
	return total;
}
