#include "record/kernel/open_errors.h"

#include <errno.h>
#include <sys/resource.h>

#include "base/causes.h"
#include "base/file.h"
#include "record/kernel/event_open.h"

#define SPARE_DESCRIPTORS 16

static uint64_t limit_of(int resource)
{
	struct rlimit limit = { 0 };

	getrlimit(resource, &limit);
	return limit.rlim_cur;
}

static enum hwt_status explain_denial(const struct hwt_host *host,
				      const struct hwt_perf_event *event, int tid,
				      struct hwt_error *err)
{
	static const char *const actions[] = {
		[HWT_MAY_WATCH_CPUS] = "record whole CPUs",
		[HWT_MAY_WATCH_KERNEL] = "record the kernel",
		[HWT_MAY_WATCH_OWN_TASKS] = "record anything",
	};
	enum hwt_permission needed = tid == HWT_NONE		  ? HWT_MAY_WATCH_CPUS
				     : event->attr.exclude_kernel ? HWT_MAY_WATCH_OWN_TASKS
								  : HWT_MAY_WATCH_KERNEL;

	if (!hwt_host_permits(host, needed))
		return hwt_fail(err, HWT_ERR_SYSTEM,
				"kernel.perf_event_paranoid is %d, so only root may %s. Use sudo, "
				"or run: sudo sysctl kernel.perf_event_paranoid=%d",
				host->paranoid, actions[needed], needed);
	return hwt_fail(
		err, HWT_ERR_SYSTEM,
		"no permission to open %s, though kernel.perf_event_paranoid allows it. %sA "
		"container or security policy may forbid perf_event_open: give it CAP_PERFMON",
		event->name,
		host->is_privileged || tid == HWT_NONE ? "" : "Another user's task needs sudo. ");
}

/*
 * The kernel gives the same errors for many other causes, so the event is tried again without its
 * aux_action.
 */
static bool lacks_aux_action(const struct hwt_perf_event *event,
			     const struct hwt_event_instance *instance)
{
	struct hwt_perf_event plain = *event;
	int cause = errno;

	if (!hwt_attr_aux_action(&event->attr) || (cause != EINVAL && cause != EOPNOTSUPP))
		return false;
	hwt_attr_set_aux_action(&plain.attr, 0);
	plain.attr.disabled = true;

	int fd = hwt_event_open(&plain, instance->tid, instance->cpu, -1);
	bool opens = fd >= 0;

	hwt_close(&fd);
	errno = cause;
	return opens;
}

enum hwt_status hwt_explain_open(const struct hwt_record_plan *plan, const struct hwt_host *host,
				 const struct hwt_event_instance *instance, struct hwt_error *err)
{
	const struct hwt_perf_event *event = &plan->events.items[instance->event];
	size_t needed = plan->instances.count + SPARE_DESCRIPTORS;

	if (lacks_aux_action(event, instance))
		return hwt_fail_for(err, HWT_ERR_SYSTEM, HWT_CAUSE_NO_AUX_ACTION,
				    "this kernel cannot pause and resume %s; that came in Linux %s",
				    hwt_protocol_name(plan->metadata.protocol),
				    plan->metadata.protocol == HWT_PROTOCOL_INTEL_PT ? "6.13"
										     : "6.16");
	if (plan->event_plans.items[instance->event].is_probe && errno != EMFILE && errno != ENFILE)
		return hwt_fail_errno(err, "cannot set a probe at %s%s", event->name,
				      errno == EACCES || errno == EPERM ? ", which takes root"
				      : errno == ENOENT ? " in the kernel (for a program's "
							  "function, name its file)"
							: "");
	switch (errno) {
	case EACCES:
	case EPERM:
		return explain_denial(host, event, instance->tid, err);
	case EBUSY:
		return hwt_fail(err, HWT_ERR_SYSTEM,
				"the PMU of %s is busy: another recording or a debugger has it. "
				"Stop that one; `pgrep -a 'perf|hwtrace|gdb'` may find it",
				event->name);
	case EMFILE:
	case ENFILE:
		return hwt_fail(
			err, HWT_ERR_SYSTEM,
			"too few file descriptors: this needs about %zu, and the limit is %" PRIu64
			". Run `ulimit -n %zu` as root, or record fewer threads or CPUs",
			needed, limit_of(RLIMIT_NOFILE), needed);
	case ENOENT:
	case ENODEV:
	case EOPNOTSUPP:
		return hwt_fail(err, HWT_ERR_SYSTEM,
				"this machine cannot sample %s; a virtual machine often has no "
				"hardware counters. cpu-clock works everywhere",
				event->name);
	case ENOSYS:
		return hwt_fail_for(err, HWT_ERR_SYSTEM, HWT_CAUSE_NO_PERF_EVENTS,
				    "this kernel has no perf events (CONFIG_PERF_EVENTS)");
	case E2BIG:
		return hwt_fail(err, HWT_ERR_SYSTEM,
				"this kernel is too old for the settings of %s", event->name);
	default:
		return hwt_fail_errno_for(err, HWT_CAUSE_EVENT_REFUSED, "the kernel refused %s",
					  event->name);
	}
}

enum hwt_status hwt_explain_mapping(const struct hwt_record_plan *plan,
				    const struct hwt_ring_plan *ring, bool is_aux,
				    struct hwt_error *err)
{
	size_t total = 0;

	hwt_vec_each(each, &plan->rings)
		total += plan->data_size + (each->has_aux ? plan->aux_size : 0);
	if (errno == EPERM)
		return hwt_fail_for(err, HWT_ERR_SYSTEM, HWT_CAUSE_LOCKED_MEMORY,
				    "too little locked memory: the buffers need %zu KiB, and "
				    "`ulimit -l` adds only %" PRIu64
				    " KiB to kernel.perf_event_mlock_kb. Raise either, use sudo, "
				    "or take smaller buffers",
				    total >> 10, limit_of(RLIMIT_MEMLOCK) >> 10);
	if (errno == ENOMEM && is_aux && plan->metadata.protocol == HWT_PROTOCOL_CS_ETM &&
	    ring->cpu != HWT_NONE)
		return hwt_fail_for(err, HWT_ERR_SYSTEM, HWT_CAUSE_SINK_REFUSED,
				    "CPU %d has no path to the sink, or the sink cannot have a "
				    "buffer of %zu KiB",
				    ring->cpu, plan->aux_size >> 10);
	return hwt_fail_errno_for(err, HWT_CAUSE_CANNOT_MAP_BUFFERS,
				  "cannot map buffers of %zu KiB in all", total >> 10);
}
