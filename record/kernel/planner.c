/* Decides the events and their attrs. Where perf has a choice for the same job, it is followed. */
#include "record/kernel/planner.h"
#include "base/causes.h"
#include "base/text.h"

#define EXTENDED_TYPE_AT 32 /* in a generic event's config: the PMU to count it on */

static void planner_fini(struct hwt_planner *p)
{
	hwt_idset_fini(&p->cpus);
}

static enum hwt_status choose_cpus(struct hwt_planner *p)
{
	struct hwt_buffer online HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	const struct hwt_host *host = p->host;

	if (!host->online.ranges.count)
		return hwt_fail(p->err, HWT_ERR_SYSTEM,
				"cannot read /sys/devices/system/cpu/online; is sysfs mounted?");
	hwt_idset_print(&host->online, &online);
	hwt_idset_each(cpu, &p->options->cpus) {
		if (cpu >= host->cpu_limit)
			return hwt_fail(p->err, HWT_ERR_USAGE,
					"there is no CPU %d; the online CPUs are %s", (int)cpu,
					hwt_buffer_string(&online));
		if (!hwt_idset_has(&host->online, (int)cpu))
			return hwt_fail(p->err, HWT_ERR_SYSTEM,
					"CPU %d is offline; choose among %s, or run: echo 1 | sudo "
					"tee /sys/devices/system/cpu/cpu%d/online",
					(int)cpu, hwt_buffer_string(&online), (int)cpu);
	}
	hwt_idset_each(cpu, &host->present) {
		if (hwt_idset_admits(&p->options->cpus, (int)cpu))
			HWT_TRY(hwt_idset_add(&p->cpus, (int)cpu, p->err));
	}
	return HWT_OK;
}

/* A pause is placed in the trace by its time. A probe would make each fork fail if inherited. */
static void choose_inheritance(struct hwt_planner *p)
{
	const struct hwt_record_options *options = p->options;

	p->inherits = !p->is_cpu_wide && !options->per_thread && !options->no_inherit &&
		      !options->tids.ranges.count;
	hwt_vec_each(spec, &options->events.specs) {
		p->has_times |= spec->aux_action != 0;
		if (p->inherits && hwt_event_is_probe(spec))
			hwt_note(
				p->notes, HWT_NOTE_NOTICE,
				"new threads and children are not recorded, because they cannot "
				"inherit a uprobe or kprobe; a tracepoint from `perf probe` has no "
				"such limit");
		p->inherits &= !hwt_event_is_probe(spec);
	}
}

static enum hwt_status choose_target(struct hwt_planner *p)
{
	const struct hwt_record_options *options = p->options;
	const struct hwt_event_spec *trace = hwt_events_trace(&options->events);

	p->is_cpu_wide = hwt_is_cpu_wide(options);

	/*
	 * The kernel keeps a pause for each buffer, so only a thread's own follows it across CPUs.
	 */
	p->is_per_thread = (options->per_thread || options->only_in) && !p->is_cpu_wide;
	if (p->is_per_thread && trace && hwt_event_protocol(trace) == HWT_PROTOCOL_CS_ETM)
		p->is_per_thread = hwt_plan_cs_etm_allows_per_thread(p, trace);
	p->has_times = !p->is_per_thread || options->timestamps;
	choose_inheritance(p);
	if (p->is_cpu_wide && hwt_attaches(options))
		return hwt_fail_for(p->err, HWT_ERR_USAGE, HWT_CAUSE_CPUS_AND_TASKS,
				    "a recording is of whole CPUs or of running tasks, not both");
	if (options->per_thread && p->is_cpu_wide)
		hwt_note_for(p->notes, HWT_NOTE_NOTICE, HWT_CAUSE_PER_THREAD_IGNORED,
			     "whole CPUs are recorded, so there is no buffer for each thread");
	return choose_cpus(p);
}

/* Appends the event and its plan. It will open on those of `cpus` that `limit` allows. */
static enum hwt_status add_event(struct hwt_planner *p, struct hwt_perf_event event,
				 struct hwt_event_plan event_plan, const struct hwt_idset *cpus,
				 const struct hwt_idset *limit)
{
	struct hwt_record_plan *plan = p->plan;

	event.attr.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_IDENTIFIER |
				  (p->has_times ? PERF_SAMPLE_TIME : 0);
	event.attr.read_format = PERF_FORMAT_ID | HWT_FORMAT_LOST;
	event.attr.sample_id_all = true;

	/*
	 * With no task, inherit means nothing; and with no CPU, the kernel will not map the ring.
	 */
	event.attr.inherit = !event_plan.is_cpu_wide && p->inherits;

	if (!event.name || !hwt_vec_push(&plan->events, event) ||
	    !hwt_vec_push(&plan->event_plans, event_plan))
		return hwt_no_memory(p->err);
	hwt_idset_each(cpu, cpus) {
		if (hwt_idset_admits(limit, (int)cpu))
			HWT_TRY(hwt_idset_add(
				&plan->event_plans.items[plan->event_plans.count - 1].cpus,
				(int)cpu, p->err));
	}
	return HWT_OK;
}

static bool starts_at_exec(const struct hwt_planner *p)
{
	return !p->is_cpu_wide && !hwt_attaches(p->options);
}

/* ---- The user's events ---- */

static struct hwt_perf_event base_event(struct hwt_planner *p, const struct hwt_event_spec *spec)
{
	bool is_leader = spec == &p->options->events.specs.items[spec->leader];
	bool has_level = spec->user || spec->kernel;
	bool must_skip_kernel = !has_level && !hwt_host_permits(p->host, HWT_MAY_WATCH_KERNEL);

	if (must_skip_kernel && hwt_host_permits(p->host, HWT_MAY_WATCH_OWN_TASKS))
		hwt_note(p->notes, HWT_NOTE_NOTICE,
			 "only user space is recorded, because kernel.perf_event_paranoid is %d",
			 p->host->paranoid);
	return (struct hwt_perf_event){
		.name = must_skip_kernel
				? hwt_arena_printf(
					  &p->plan->strings, "%s%s", spec->text,
					  strchr(spec->text, '/') || strchr(spec->text, ':') ? "u"
											     : ":u")
				: spec->text,
		.attr = { .disabled = is_leader,
			  .enable_on_exec = is_leader && starts_at_exec(p) && !p->options->delay_ms,
			  .exclude_user = has_level && !spec->user,
			  .exclude_kernel = must_skip_kernel || (has_level && !spec->kernel),
			  .exclude_hv = must_skip_kernel || has_level,
			  .exclude_guest = true,
			  .precise_ip = spec->precision & 3 },
	};
}

static void apply_config(struct hwt_perf_event *event, const struct hwt_event_spec *spec,
			 const struct hwt_config *config)
{
	hwt_attr_set_aux_action(&event->attr, spec->aux_action);
	event->attr.type = config->type;
	event->attr.config = config->words[0];
	event->attr.config1 = config->words[1];
	event->attr.config2 = config->words[2];
	event->config3 = config->words[3];
}

static enum hwt_status add_trace_event(struct hwt_planner *p, const struct hwt_event_spec *spec)
{
	struct hwt_idset cpus HWT_CLEANUP(hwt_idset_fini) = { 0 };
	struct hwt_perf_event event = base_event(p, spec);
	struct hwt_trace_event_plan trace = { .spec = spec, .attr = &event.attr, .cpus = &cpus };
	struct hwt_event_plan event_plan = { HWT_ROLE_TRACE, spec->leader,
					     .is_cpu_wide = p->is_cpu_wide };
	struct hwt_record_plan *plan = p->plan;

	plan->metadata.protocol = hwt_event_protocol(spec);
	plan->traces_kernel = !event.attr.exclude_kernel;
	event.attr.sample_period = 1;
	HWT_TRY(hwt_config_init(&trace.config, p->host, spec, p->err));
	HWT_TRY(hwt_plan_filter(p, &trace));
	HWT_TRY((plan->metadata.protocol == HWT_PROTOCOL_INTEL_PT ? hwt_plan_intel_pt
								  : hwt_plan_cs_etm)(p, &trace));
	apply_config(&event, spec, &trace.config);
	if (p->is_per_thread)
		cpus.ranges.count = 0;
	return add_event(p, event, event_plan, &cpus, &cpus);
}

/* `pmu` may serve only some CPUs, as on a machine with two kinds of core. */
static enum hwt_status add_on_pmu(struct hwt_planner *p, struct hwt_perf_event event, size_t group,
				  const char *pmu)
{
	struct hwt_idset served HWT_CLEANUP(hwt_idset_fini) = { 0 };
	struct hwt_event_plan event_plan = { HWT_ROLE_SAMPLING, group,
					     .is_cpu_wide = p->is_cpu_wide,
					     .is_probe = strcmp(pmu, "uprobe") == 0 ||
							 strcmp(pmu, "kprobe") == 0 };
	struct hwt_host_file list = hwt_host_read(p->host, HWT_PMUS "%s/cpus", pmu);
	bool is_needed = p->is_per_thread;

	if (*list.text)
		HWT_TRY(hwt_idset_parse(&served, list.text, "CPUs", p->err));
	hwt_idset_each(cpu, &p->cpus)
		is_needed |= hwt_idset_admits(&served, (int)cpu);
	if (!is_needed)
		return HWT_OK;
	return add_event(p, event, event_plan,
			 p->is_per_thread ? &(struct hwt_idset){ 0 } : &p->cpus, &served);
}

/* Intel's kinds of core each have a PMU, and a generic event counts on one of them only. */
static enum hwt_status add_on_each_kind_of_core(struct hwt_planner *p, struct hwt_perf_event event,
						size_t group)
{
	struct hwt_buffer pmus HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	bool is_hybrid = false;
	char pmu[256];

	hwt_host_list(p->host, &pmus, HWT_PMUS);
	for (struct hwt_cursor rest = hwt_cursor_of(&pmus); hwt_host_next_name(&rest, pmu);) {
		struct hwt_perf_event copy = event;

		if (!hwt_starts_with(pmu, "cpu_"))
			continue;
		is_hybrid = true;
		copy.name = hwt_arena_printf(&p->plan->strings, "%s/%s/", pmu, event.name);
		copy.attr.config |= (uint64_t)hwt_host_number(
					    hwt_host_read(p->host, HWT_PMUS "%s/type", pmu), 10, 0)
				    << EXTENDED_TYPE_AT;
		HWT_TRY(add_on_pmu(p, copy, group, pmu));
	}
	return is_hybrid ? HWT_OK : add_on_pmu(p, event, group, "");
}

static enum hwt_status add_sampling_event(struct hwt_planner *p, const struct hwt_event_spec *spec)
{
	bool follows_trace = hwt_event_protocol(&p->options->events.specs.items[spec->leader]);
	struct hwt_perf_event event = base_event(p, spec);
	size_t count_before = p->plan->events.count;
	struct hwt_config config;

	if (spec->filter)
		return hwt_fail_for(p->err, HWT_ERR_USAGE, HWT_CAUSE_FILTER_MISPLACED,
				    "a filter applies only to the trace event, not %s", spec->text);
	HWT_TRY(hwt_config_init(&config, p->host, spec, p->err));
	HWT_TRY(hwt_plan_sampling(p, &config, follows_trace, &event.attr));
	if (config.is_probe)
		HWT_TRY(hwt_plan_probe(p, spec, &config));
	apply_config(&event, spec, &config);
	p->plan->samples_kernel |= !event.attr.exclude_kernel;
	HWT_TRY(config.type == PERF_TYPE_HARDWARE ? add_on_each_kind_of_core(p, event, spec->leader)
						  : add_on_pmu(p, event, spec->leader, config.pmu));
	if (p->plan->events.count == count_before)
		return hwt_fail(p->err, HWT_ERR_USAGE, "none of the chosen CPUs has the event %s",
				spec->text);
	return HWT_OK;
}

static enum hwt_status add_user_events(struct hwt_planner *p)
{
	const struct hwt_event_spec *trace = hwt_events_trace(&p->options->events);

	hwt_vec_each(spec, &p->options->events.specs) {
		if (trace && spec->leader == trace->leader)
			HWT_TRY(spec == trace ? add_trace_event(p, spec)
					      : add_sampling_event(p, spec));
	}
	hwt_vec_each(spec, &p->options->events.specs) {
		if (!trace || spec->leader != trace->leader)
			HWT_TRY(add_sampling_event(p, spec));
	}
	return HWT_OK;
}

/* ---- Side-band ---- */

/* It opens on every CPU, since a task may be named and get its code on any of them. */
static enum hwt_status add_dummy(struct hwt_planner *p, enum hwt_event_role role,
				 struct perf_event_attr attr)
{
	bool is_cpu_wide = p->is_cpu_wide || role != HWT_ROLE_TRACKING;
	struct hwt_event_plan event_plan = { role, SIZE_MAX - role, .is_cpu_wide = is_cpu_wide };
	const struct hwt_idset none = { 0 };

	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_DUMMY;
	attr.sample_period = 1;
	attr.exclude_kernel = attr.exclude_hv = attr.exclude_guest = true;
	attr.sample_type = is_cpu_wide || !p->is_per_thread ? PERF_SAMPLE_CPU : 0;
	return add_event(p, (struct hwt_perf_event){ .attr = attr, .name = "dummy:u" }, event_plan,
			 is_cpu_wide || !p->is_per_thread ? &p->host->present : &none, &none);
}

static enum hwt_status add_side_band(struct hwt_planner *p)
{
	const struct hwt_metadata *metadata = &p->plan->metadata;
	bool is_pt = metadata->protocol == HWT_PROTOCOL_INTEL_PT;
	bool has_own_switches =
		metadata->pt.switches == HWT_PT_SWITCHES_CPU_WIDE && !p->is_cpu_wide;
	bool has_patches = is_pt && p->plan->traces_kernel &&
			   (metadata->pt.config & HWT_PT_CONFIG_TSC) && !p->is_per_thread &&
			   hwt_host_permits(p->host, HWT_MAY_WATCH_CPUS);
	bool has_switches = is_pt ? metadata->pt.switches && !has_own_switches
				  : metadata->protocol == HWT_PROTOCOL_CS_ETM;

	/* Intel PT needs the switch to the command too, which comes before its exec. */
	bool waits = !p->is_cpu_wide && !(is_pt && has_switches);
	struct perf_event_attr tracking = {
		.disabled = waits,
		.enable_on_exec = waits && starts_at_exec(p),
		.mmap = true,
		.mmap2 = true,
		.mmap_data = p->options->call_graph == HWT_CALL_GRAPH_DWARF,
		.build_id = true,
		.comm = true,
		.comm_exec = true,
		.task = true,
		.context_switch = has_switches,
		.ksymbol = !has_patches,
		.bpf_event = true,
	};

	if (has_own_switches)
		HWT_TRY(add_dummy(p, HWT_ROLE_SWITCHES,
				  (struct perf_event_attr){ .context_switch = true }));
	HWT_TRY(add_dummy(p, HWT_ROLE_TRACKING, tracking));
	if (has_patches)
		HWT_TRY(add_dummy(p, HWT_ROLE_PATCHES,
				  (struct perf_event_attr){ .text_poke = true, .ksymbol = true }));
	return HWT_OK;
}

enum hwt_status hwt_record_plan_make(struct hwt_record_plan *plan,
				     const struct hwt_record_options *options,
				     const struct hwt_host *host, const struct hwt_idset *threads,
				     struct hwt_notes *notes, struct hwt_error *err)
{
	struct hwt_planner p HWT_CLEANUP(planner_fini) = { .plan = plan,
							   .options = options,
							   .host = host,
							   .threads = threads,
							   .notes = notes,
							   .err = err };

	HWT_TRY(choose_target(&p));
	HWT_TRY(hwt_plan_buffers(&p));
	HWT_TRY(add_user_events(&p));
	HWT_TRY(add_side_band(&p));
	return hwt_plan_instances(&p);
}
