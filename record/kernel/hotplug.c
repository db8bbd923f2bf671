#include "record/kernel/hotplug.h"

#include "base/causes.h"
#include "record/kernel/planner.h"

#define CPU_FOLDER "/sys/devices/system/cpu/cpu%d/"

/*
 * The kernel makes this folder anew each time the CPU comes online. So, unlike the list of online
 * CPUs, it shows one that went and came back between two checks, as all but one do in a suspend.
 */
static uint64_t generation_of(const struct hwt_host *host, int cpu)
{
	return hwt_host_inode(host, CPU_FOLDER "topology", cpu);
}

/* Reading this file waits for a change of state to end, and so for the drivers to find the CPU. */
static bool is_fully_online(const struct hwt_host *host, int cpu)
{
	return hwt_host_number(hwt_host_read(host, CPU_FOLDER "online", cpu), 10, 1) == 1;
}

enum hwt_status hwt_hotplug_init(struct hwt_hotplug *hotplug, struct hwt_error *err)
{
	const struct hwt_host *host = hotplug->host;

	for (int cpu = 0; cpu < host->cpu_limit; cpu++)
		HWT_TRY(hwt_vec_add(
			&hotplug->generations,
			hwt_idset_has(&host->online, cpu) ? generation_of(host, cpu) : 0, err));
	return HWT_OK;
}

void hwt_hotplug_fini(struct hwt_hotplug *hotplug)
{
	hwt_vec_fini(&hotplug->generations);
}

static struct hwt_live_ring *ring_of(const struct hwt_live *live, int cpu)
{
	hwt_vec_each(ring, &live->rings) {
		if (ring->plan->cpu == cpu)
			return ring;
	}
	return NULL;
}

/* The driver turns a TRBE off, and drops what it holds, before the CPU's own event is stopped. */
static enum hwt_status note_offline(struct hwt_hotplug *hotplug, int cpu, bool is_on,
				    struct hwt_error *err)
{
	const struct hwt_record_plan *plan = hotplug->drain->live->plan;
	const struct hwt_trace_path *path = hwt_record_plan_path(plan, cpu);
	struct hwt_live_ring *ring = ring_of(hotplug->drain->live, cpu);

	if (!ring)
		return HWT_OK;
	ring->is_offline = true;
	if (is_on && path && plan->sinks.items[path->sink].kind == HWT_CS_SINK_TRBE &&
	    ring->plan->tid == HWT_NONE)
		return hwt_recorder_note_untraced(hotplug->drain->recorder, cpu, err);
	return HWT_OK;
}

static enum hwt_status add_cpu(struct hwt_hotplug *hotplug, int cpu, bool is_chosen,
			       struct hwt_error *err)
{
	struct hwt_recorder *recorder = hotplug->drain->recorder;
	struct hwt_live *live = hotplug->drain->live;
	struct hwt_metadata *metadata = &live->plan->metadata;
	struct hwt_live_ring *ring = ring_of(live, cpu);

	if (!hwt_idset_has(&hotplug->host->present, cpu))
		return hwt_fail(err, HWT_ERR_SYSTEM, "it was not in the machine at the start");
	if (ring)
		HWT_TRY(hwt_live_reopen(live, ring, hotplug->host, err));
	if (is_chosen && metadata->protocol == HWT_PROTOCOL_CS_ETM) {
		HWT_TRY(hwt_record_plan_add_unit(live->plan, recorder->options, hotplug->host, cpu,
						 err));
		HWT_TRY(hwt_metadata_update(metadata, &recorder->writer, err));
	}
	return ring ? hwt_live_map_aux(live, ring, err) : HWT_OK;
}

static enum hwt_status note_online(struct hwt_hotplug *hotplug, int cpu, bool is_on,
				   struct hwt_error *err)
{
	struct hwt_recorder *recorder = hotplug->drain->recorder;
	const struct hwt_record_options *options = recorder->options;
	struct hwt_live *live = hotplug->drain->live;
	bool is_chosen = hwt_idset_admits(&options->cpus, cpu);
	struct hwt_error problem;

	HWT_TRY(hwt_drain_all(hotplug->drain, err));
	if (add_cpu(hotplug, cpu, is_chosen, &problem) != HWT_OK) {
		hwt_error_prefix(&problem, "CPU %d came online, and cannot be recorded: ", cpu);
		HWT_TRY(hwt_recorder_warn_of(recorder, &problem, err));
	} else if (is_chosen && options->trigger && hwt_is_cpu_wide(options)) {
		hwt_error_set_for(&problem, HWT_CAUSE_TRIGGER_NEW_CPU,
				  "CPU %d came online, and the trigger does not fire there", cpu);
		HWT_TRY(hwt_recorder_warn_of(recorder, &problem, err));
	} else if (is_chosen) {
		hwt_note(&recorder->notes, HWT_NOTE_NOTICE,
			 "CPU %d came online, and was added to the recording", cpu);
	}
	if (is_on && ring_of(live, cpu))
		hwt_live_switch_ring(live, ring_of(live, cpu), HWT_USER_EVENTS, true);

	/*
	 * A task's switch records will show if it ran there before tracing began. When whole CPUs
	 * are traced, something certainly did.
	 */
	bool has_missed = hwt_is_cpu_wide(options) || !hwt_idset_has(&hotplug->host->present, cpu);
	return is_on && is_chosen && has_missed ? hwt_recorder_note_untraced(recorder, cpu, err)
						: HWT_OK;
}

enum hwt_status hwt_hotplug_check(struct hwt_hotplug *hotplug, bool is_on, bool *has_reopened,
				  struct hwt_error *err)
{
	for (int cpu = 0; cpu < (int)hotplug->generations.count; cpu++) {
		uint64_t known = hotplug->generations.items[cpu];
		uint64_t current = generation_of(hotplug->host, cpu);

		if (current && current != known && !is_fully_online(hotplug->host, cpu))
			current = 0;
		if (current == known)
			continue;
		hotplug->generations.items[cpu] = current;
		if (known)
			HWT_TRY(note_offline(hotplug, cpu, is_on, err));
		if (current)
			HWT_TRY(note_online(hotplug, cpu, is_on, err));
		*has_reopened |= current != 0;
	}
	return HWT_OK;
}
