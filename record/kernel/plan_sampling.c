/* Decides what the samples of an ordinary event hold, and how often they come. */
#include "base/causes.h"
#include "perfdata/registers.h"
#include "record/kernel/planner.h"

#define DEFAULT_FREQUENCY 4000
#define DEFAULT_STACK_SIZE 8192
#define LARGEST_AUX_SAMPLE HWT_KIB(60) /* a whole record must fit in 64 KiB */

static void set_rate(struct hwt_planner *p, const struct hwt_config *config,
		     struct perf_event_attr *attr)
{
	bool has_own = config->period || config->frequency;
	uint64_t period = has_own ? config->period : p->options->period;
	uint64_t frequency = has_own ? config->frequency : p->options->frequency;
	uint64_t most = (uint64_t)hwt_host_number(
		hwt_host_read(p->host, "/proc/sys/kernel/perf_event_max_sample_rate"), 10,
		INT64_MAX);

	/* Probes and tracepoints are sampled at every hit by default. */
	if (!period && !frequency && (config->is_probe || config->type == PERF_TYPE_TRACEPOINT))
		period = 1;
	if (period) {
		attr->sample_period = period;
		return;
	}
	if (frequency > most)
		hwt_note(p->notes, HWT_NOTE_NOTICE,
			 "sampling at %" PRIu64
			 " Hz, the most that kernel.perf_event_max_sample_rate allows",
			 most);
	attr->freq = true;
	attr->sample_freq = hwt_min(frequency ? frequency : DEFAULT_FREQUENCY, most);
	attr->sample_type |= PERF_SAMPLE_PERIOD;
}

static void warn_of_added(struct hwt_planner *p, const struct hwt_register_set *set, uint64_t added)
{
	struct hwt_buffer names HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	hwt_registers_print(set, added, &names);
	hwt_note_for(p->notes, HWT_NOTE_WARNING, HWT_CAUSE_REGISTERS_ADDED,
		     "DWARF unwinding needs IP and SP, so these registers are sampled too: %s",
		     hwt_buffer_string(&names));
}

static enum hwt_status set_registers(struct hwt_planner *p, struct perf_event_attr *attr)
{
	const struct hwt_register_set *set = hwt_registers_of(p->host->arch);
	const char *list = p->options->user_registers;

	if (!set)
		return hwt_fail(p->err, HWT_ERR_UNSUPPORTED,
				"hwtrace does not know the registers of %s", p->host->arch);

	uint64_t mask = hwt_registers_all(set);
	uint64_t needed = p->options->call_graph == HWT_CALL_GRAPH_DWARF
				  ? HWT_BIT(set->ip) | HWT_BIT(set->sp)
				  : 0;

	if (list && *list)
		HWT_TRY(hwt_registers_parse(set, list, &mask, p->err));
	if (needed & ~mask)
		warn_of_added(p, set, needed & ~mask);
	attr->sample_type |= PERF_SAMPLE_REGS_USER;
	attr->sample_regs_user = mask | needed;
	return HWT_OK;
}

enum hwt_status hwt_plan_sampling(struct hwt_planner *p, const struct hwt_config *config,
				  bool follows_trace, struct perf_event_attr *attr)
{
	const struct hwt_record_options *options = p->options;
	bool unwinds = options->call_graph == HWT_CALL_GRAPH_DWARF;
	uint64_t aux_size = hwt_plan_aux_sample_size(p, config->aux_sample_size);

	set_rate(p, config, attr);
	attr->sample_type |=
		(p->is_cpu_wide ? PERF_SAMPLE_CPU : 0) |
		(config->type == PERF_TYPE_TRACEPOINT ? PERF_SAMPLE_CPU | PERF_SAMPLE_RAW : 0) |
		(options->call_graph ? PERF_SAMPLE_CALLCHAIN : 0);
	if (unwinds) {
		attr->sample_type |= PERF_SAMPLE_STACK_USER;
		attr->sample_stack_user =
			(uint32_t)(options->stack_size ? options->stack_size : DEFAULT_STACK_SIZE);
		attr->exclude_callchain_user = true;
	}
	if (aux_size > LARGEST_AUX_SAMPLE)
		return hwt_fail(p->err, HWT_ERR_USAGE, "a sample holds at most %zu bytes of trace",
				LARGEST_AUX_SAMPLE);
	if (config->aux_sample_size && !follows_trace)
		return hwt_fail(p->err, HWT_ERR_USAGE,
				"aux-sample-size is for the members of the trace event's group");
	if (aux_size && follows_trace) {
		attr->sample_type |= PERF_SAMPLE_AUX;
		attr->aux_sample_size = (uint32_t)aux_size;
	}
	return unwinds || options->user_registers ? set_registers(p, attr) : HWT_OK;
}
