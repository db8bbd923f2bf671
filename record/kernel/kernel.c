#include "record/kernel/kernel.h"

#include <errno.h>
#include <sched.h>
#include <unistd.h>

#include "base/clock.h"
#include "record/kernel/flush.h"
#include "record/kernel/hotplug.h"
#include "record/kernel/losses.h"
#include "record/kernel/planner.h"
#include "record/kernel/system_code.h"
#include "record/kernel/tasks.h"
#include "record/kernel/tracepoints.h"
#include "record/kernel/trigger.h"
#include "record/path.h"

#define NEVER UINT64_MAX

struct kernel_recorder {
	struct hwt_recorder *recorder;
	const struct hwt_record_options *options;
	const struct hwt_host *host;

	struct hwt_idset threads; /* empty if whole CPUs are recorded */
	struct hwt_record_plan plan;
	struct hwt_live live;
	struct hwt_drain drain;
	struct hwt_flush flush;
	struct hwt_hotplug hotplug;
	struct hwt_trigger trigger;
	HWT_VEC(struct pollfd) watches; /* each ring, each of the trigger's, then the control's */

	bool is_on, should_stop;
	uint64_t check_cpus_at; /* by hwt_now() */
};

static struct kernel_recorder kernel_recorder_for(struct hwt_recorder *recorder,
						  const struct hwt_host *host)
{
	return (struct kernel_recorder){ .recorder = recorder,
					 .options = recorder->options,
					 .host = host,
					 .drain.recorder = recorder,
					 .hotplug.host = host,
					 .trigger = { .recorder = recorder, .host = host } };
}

static void kernel_recorder_fini(struct kernel_recorder *r)
{
	hwt_trigger_fini(&r->trigger);
	hwt_hotplug_fini(&r->hotplug);
	hwt_flush_fini(&r->flush);
	hwt_drain_fini(&r->drain);
	hwt_live_close(&r->live);
	hwt_record_plan_fini(&r->plan);
	hwt_idset_fini(&r->threads);
	hwt_vec_fini(&r->watches);
}

/* ---- Starting ---- */

static enum hwt_status prepare_command(struct kernel_recorder *r, struct hwt_error *err)
{
	char *const *command = r->options->command;
	const char *path = hwt_find_in_path(*command, &r->recorder->features.strings);

	if (!path)
		return hwt_fail(err, HWT_ERR_SYSTEM, "%s: command not found", *command);
	return hwt_child_prepare(&r->recorder->child, path, (const char *const *)command,
				 (const char *const *)environ, err);
}

static enum hwt_status plan_and_open(struct kernel_recorder *r, const struct hwt_host *host,
				     struct hwt_error *err)
{
	struct hwt_recorder *recorder = r->recorder;

	HWT_TRY(hwt_record_plan_make(&r->plan, r->options, host, &r->threads, &recorder->notes,
				     err));
	return hwt_live_open(&r->live, &r->plan, host, recorder->is_verbose ? &recorder->log : NULL,
			     err);
}

/*
 * No file shows that another of the user's recordings holds their share of locked memory, or that
 * CAP_IPC_LOCK is only a container's. If the default sizes are refused, this counts on neither.
 */
static enum hwt_status open_with_less_memory(struct kernel_recorder *r, struct hwt_error *err)
{
	struct hwt_host host = *r->host;

	host.may_lock_memory = false;
	host.lockable_by_user = 0;
	hwt_live_close(&r->live);
	hwt_record_plan_fini(&r->plan);
	r->live = (struct hwt_live){ 0 };
	r->plan = (struct hwt_record_plan){ 0 };
	return plan_and_open(r, &host, err);
}

static enum hwt_status open_events(struct kernel_recorder *r, struct hwt_error *err)
{
	struct hwt_recorder *recorder = r->recorder;

	if (hwt_has_command(r->options))
		HWT_TRY(prepare_command(r, err));
	HWT_TRY(hwt_control_open(&recorder->control, r->options->control, err));
	if (!hwt_is_cpu_wide(r->options))
		HWT_TRY(hwt_tasks_find_targets(recorder, &r->threads, err));
	r->drain.live = &r->live;
	r->drain.task_count = (int64_t)hwt_idset_count(&r->threads);
	r->flush.drain = r->hotplug.drain = &r->drain;
	HWT_TRY(hwt_hotplug_init(&r->hotplug, err));

	enum hwt_status status = plan_and_open(r, r->host, err);
	return r->live.lacks_locked_memory && !r->options->aux_size ? open_with_less_memory(r, err)
								    : status;
}

/* With -C, the recorder would otherwise trace itself saving the trace. */
static void leave_traced_cpus(const struct kernel_recorder *r)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
		return;
	hwt_idset_each(cpu, &r->options->cpus)
		CPU_CLR(cpu, &allowed);
	if (CPU_COUNT(&allowed))
		sched_setaffinity(0, sizeof(allowed), &allowed);
}

/*
 * Saving the kernel's code can take seconds, in which the records of busy CPUs would fill
 * their rings. So those are off meanwhile, and what came before is dropped: /proc will give
 * the current state.
 */
static enum hwt_status save_system_code(struct kernel_recorder *r, struct hwt_error *err)
{
	bool has_running_tasks = hwt_attaches(r->options) || hwt_is_cpu_wide(r->options);
	uint64_t roles =
		HWT_BIT(HWT_ROLE_SWITCHES) | (has_running_tasks ? HWT_BIT(HWT_ROLE_TRACKING) : 0);

	hwt_live_switch(&r->live, roles, false);
	hwt_drain_discard(&r->drain);
	HWT_TRY(hwt_system_code_save(r->recorder, &r->plan, err));
	hwt_live_switch(&r->live, roles, true);
	return HWT_OK;
}

/* Tracking is on before /proc is read, so that no change falls between the two. */
static enum hwt_status write_preamble(struct kernel_recorder *r, struct hwt_error *err)
{
	struct hwt_recorder *recorder = r->recorder;
	struct hwt_record done = { .type = HWT_RECORD_FINISHED_INIT };

	HWT_TRY(hwt_tracepoints_describe(r->host, &r->options->events, &recorder->features, err));
	HWT_TRY(hwt_record_file_open(&recorder->file, r->options->output, err));
	HWT_TRY(hwt_recorder_begin_file(recorder, r->plan.events.items, r->plan.events.count,
					&r->plan.metadata, err));
	HWT_TRY(save_system_code(r, err));
	if (hwt_attaches(r->options) || hwt_is_cpu_wide(r->options))
		HWT_TRY(hwt_tasks_synthesize(recorder, &r->threads, err));
	HWT_TRY(hwt_perf_write_record(&recorder->writer, 0, &done, err));
	HWT_TRY(hwt_drain_all(&r->drain, err));
	hwt_live_note_early_losses(&r->live);
	return HWT_OK;
}

/* When tasks are traced, their switch records will show whether they ran on such a CPU. */
static enum hwt_status note_untraced_cpus(struct kernel_recorder *r, struct hwt_error *err)
{
	if (!r->plan.metadata.protocol || !hwt_is_cpu_wide(r->options))
		return HWT_OK;
	hwt_vec_each(ring, &r->live.rings) {
		if (!ring->buffers.aux && !ring->is_offline &&
		    hwt_idset_admits(&r->options->cpus, ring->plan->cpu))
			HWT_TRY(hwt_recorder_note_untraced(r->recorder, ring->plan->cpu, err));
	}
	return HWT_OK;
}

static enum hwt_status start(struct kernel_recorder *r, struct hwt_error *err)
{
	struct hwt_child *child = &r->recorder->child;
	bool is_attached = hwt_attaches(r->options);
	bool holds_command = r->options->trigger && child->pid && !is_attached;

	if (r->options->trigger && !holds_command)
		HWT_TRY(hwt_trigger_arm(&r->trigger, &r->threads, err));
	HWT_TRY(note_untraced_cpus(r, err));
	r->recorder->on_stage(r->recorder, HWT_RECORDER_READY);
	r->is_on = !r->options->delay_ms;
	if (r->is_on && (is_attached || hwt_is_cpu_wide(r->options)))
		hwt_live_switch(&r->live, HWT_USER_EVENTS, true);
	if (holds_command) {
		HWT_TRY(hwt_trigger_launch(&r->trigger, err));
	} else if (child->pid) {
		hwt_child_release(child);
		HWT_TRY(hwt_child_await_exec(child, err));
	}
	hwt_flush_start(&r->flush);
	return hwt_recorder_commit(r->recorder, err);
}

/* ---- Running ---- */

static enum hwt_status set_tracing(struct kernel_recorder *r, bool on, struct hwt_error *err)
{
	if (on == r->is_on)
		return HWT_OK;
	r->is_on = on;
	if (on) {
		HWT_TRY(hwt_drain_all(&r->drain, err));
		HWT_TRY(hwt_drain_resume(&r->drain, err));
	}
	hwt_live_switch(&r->live, HWT_USER_EVENTS, on);
	hwt_flush_start(&r->flush);
	return hwt_drain_all(&r->drain, err);
}

/* The trace goes off first, since the ring is being overwritten all the time. */
static enum hwt_status take_snapshot(struct kernel_recorder *r, struct hwt_error *err)
{
	uint64_t start = hwt_now();

	if (r->is_on)
		hwt_live_switch_trace(&r->live, NULL, false);
	HWT_TRY(hwt_trigger_collect(&r->trigger, err));
	HWT_TRY(hwt_drain_snapshot(&r->drain, err));
	r->should_stop |= hwt_recorder_has_all_hits(r->recorder);
	if (r->is_on && !r->should_stop) {
		HWT_TRY(hwt_drain_resume(&r->drain, err));
		hwt_live_switch_trace(&r->live, NULL, true);
		r->recorder->result.paused_ns += hwt_now() - start;
	}
	return HWT_OK;
}

static enum hwt_status serve_requests(struct kernel_recorder *r, struct hwt_error *err)
{
	if (hwt_trigger_has_fired(&r->trigger))
		HWT_TRY(take_snapshot(r, err));
	for (enum hwt_request request;
	     !r->should_stop && (request = hwt_recorder_next_request(r->recorder));) {
		if (request == HWT_REQUEST_STOP)
			r->should_stop = true;
		else if (request == HWT_REQUEST_SNAPSHOT)
			HWT_TRY(take_snapshot(r, err));
		else
			HWT_TRY(set_tracing(r, request == HWT_REQUEST_ENABLE, err));
	}
	return HWT_OK;
}

/* The event instance through which a ring is watched; NULL once all of them have hung up. */
static const size_t *watched_instance(const struct hwt_live_ring *ring)
{
	return ring->watched < ring->instances.count ? &ring->instances.items[ring->watched] : NULL;
}

/* An event hangs up when its thread and all that inherited it have ended. */
static bool is_any_target_alive(const struct kernel_recorder *r)
{
	hwt_vec_each(ring, &r->live.rings) {
		if (ring->watched < ring->task_count)
			return true;
	}
	return false;
}

static enum hwt_status list_watches(struct kernel_recorder *r, struct hwt_error *err)
{
	struct pollfd *next;

	r->watches.count = r->live.rings.count + r->trigger.fds.count + HWT_CONTROL_FDS;
	if (!hwt_vec_reserve(&r->watches, r->watches.count) || !(next = r->watches.items))
		return hwt_no_memory(err);
	hwt_vec_each(ring, &r->live.rings) {
		const size_t *instance = watched_instance(ring);

		*next++ = (struct pollfd){ instance ? r->live.handles.items[*instance].fd : -1,
					   POLLIN, 0 };
	}
	hwt_vec_each(fd, &r->trigger.fds)
		*next++ = (struct pollfd){ *fd, POLLIN, 0 };
	return HWT_OK;
}

/* `due` is by hwt_now(). */
static enum hwt_status wait_for_work(struct kernel_recorder *r, uint64_t due, struct hwt_error *err)
{
	uint64_t enable_at = r->recorder->control.enable_at, now = hwt_now();
	uint64_t wait = hwt_max(hwt_min(due, enable_at ? enable_at : NEVER), now) - now;
	struct timespec timeout = { (time_t)(wait / HWT_NS_PER_SECOND),
				    (long)(wait % HWT_NS_PER_SECOND) };
	size_t count = r->watches.count - HWT_CONTROL_FDS;

	hwt_control_watch(&r->recorder->control, &r->watches.items[count]);
	if (ppoll(r->watches.items, r->watches.count, &timeout, NULL) < 0)
		return errno == EINTR ? HWT_OK : hwt_fail_errno(err, "cannot wait for the kernel");
	for (size_t i = 0; i < count; i++) {
		struct hwt_live_ring *ring =
			i < r->live.rings.count ? &r->live.rings.items[i] : NULL;

		if (!(r->watches.items[i].revents & (POLLHUP | POLLERR)))
			continue;
		r->watches.items[i].fd = -1;
		if (ring && ++ring->watched < ring->instances.count)
			r->watches.items[i].fd = r->live.handles.items[*watched_instance(ring)].fd;
	}
	return HWT_OK;
}

/* A command on --control forces a check, so that a script can wait for a new CPU to be traced. */
static enum hwt_status check_cpus(struct kernel_recorder *r, struct hwt_error *err)
{
	bool has_reopened = false;

	if (hwt_now() < r->check_cpus_at && !r->watches.items[r->watches.count - 1].revents)
		return HWT_OK;
	r->check_cpus_at = hwt_now() + HWT_SAVE_INTERVAL_MS * HWT_NS_PER_MS;
	HWT_TRY(hwt_hotplug_check(&r->hotplug, r->is_on, &has_reopened, err));
	return has_reopened ? list_watches(r, err) : HWT_OK;
}

static bool has_target_ended(struct kernel_recorder *r)
{
	struct hwt_child *child = &r->recorder->child;

	return child->pid ? hwt_child_poll(child, false)
			  : hwt_attaches(r->options) && !is_any_target_alive(r);
}

static enum hwt_status run(struct kernel_recorder *r, struct hwt_error *err)
{
	HWT_TRY(list_watches(r, err));
	for (;;) {
		HWT_TRY(check_cpus(r, err));
		HWT_TRY(serve_requests(r, err));
		if (r->should_stop || has_target_ended(r))
			return HWT_OK;
		HWT_TRY(hwt_drain_all(&r->drain, err));

		uint64_t due = r->check_cpus_at;
		if (r->is_on) {
			HWT_TRY(hwt_flush_run(&r->flush, &due, err));
			HWT_TRY(hwt_drain_restart_stalled(&r->drain, &due, err));
		}
		HWT_TRY(wait_for_work(r, due, err));
	}
}

/* ---- Finishing ---- */

/* Decoders need the CPU's model to work around its errata. */
static void describe_cpu(struct kernel_recorder *r)
{
	static const char *const keys[] = { "vendor_id", "cpu family", "model", "stepping" };
	struct hwt_features *features = &r->recorder->features;
	struct hwt_host_file name = hwt_host_field(r->host, "/proc/cpuinfo", "model name"),
			     parts[HWT_COUNT(keys)];
	struct hwt_host_file midr =
		hwt_host_read(r->host, "/sys/devices/system/cpu/cpu0/regs/identification/midr_el1");

	for (size_t i = 0; i < HWT_COUNT(keys); i++)
		parts[i] = hwt_host_field(r->host, "/proc/cpuinfo", keys[i]);
	if (parts[0].exists)
		features->cpuid = hwt_arena_printf(&features->strings, "%s,%s,%s,%s", parts[0].text,
						   parts[1].text, parts[2].text, parts[3].text);
	else if (midr.exists)
		features->cpuid = hwt_arena_string(&features->strings, midr.text);
	features->cpu_description =
		name.exists ? hwt_arena_string(&features->strings, name.text) : NULL;
	features->cpu_count = (uint32_t)r->host->cpu_limit;
}

/* Most CoreSight sinks hand over their last bytes only when they are turned off. */
static enum hwt_status finish(struct kernel_recorder *r, struct hwt_error *err)
{
	struct hwt_recorder *recorder = r->recorder;
	bool has_late_hit = hwt_trigger_has_fired(&r->trigger), has_reopened = false;

	hwt_live_switch(&r->live, HWT_USER_EVENTS, false);
	HWT_TRY(hwt_hotplug_check(&r->hotplug, r->is_on, &has_reopened, err));
	hwt_live_switch(&r->live, UINT64_MAX, false);
	r->is_on = false;
	if ((r->options->snapshot_at_exit || has_late_hit) && !hwt_recorder_has_all_hits(recorder))
		HWT_TRY(take_snapshot(r, err));
	HWT_TRY(hwt_drain_finish(&r->drain, err));
	HWT_TRY(hwt_losses_explain(recorder, &r->plan, r->host, err));
	HWT_TRY(hwt_metadata_save_trace_ids(&r->plan.metadata, &recorder->writer, err));
	describe_cpu(r);
	return hwt_recorder_finish_file(recorder, err);
}

enum hwt_status hwt_record_kernel(struct hwt_recorder *recorder, const struct hwt_host *host,
				  struct hwt_error *err)
{
	struct kernel_recorder r HWT_CLEANUP(kernel_recorder_fini) =
		kernel_recorder_for(recorder, host);

	HWT_TRY(open_events(&r, err));
	leave_traced_cpus(&r);
	HWT_TRY(write_preamble(&r, err));
	HWT_TRY(start(&r, err));
	HWT_TRY(run(&r, err));
	return finish(&r, err);
}

enum hwt_status hwt_record_kernel_try(struct hwt_recorder *recorder, const struct hwt_host *host,
				      struct hwt_error *err)
{
	struct kernel_recorder r HWT_CLEANUP(kernel_recorder_fini) =
		kernel_recorder_for(recorder, host);

	return open_events(&r, err);
}
