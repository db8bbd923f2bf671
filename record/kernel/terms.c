#include "record/kernel/terms.h"

#include <stdio.h>

#include "base/text.h"
#include "record/kernel/tracepoints.h"

/* The bits that a term's value is spread over, lowest first. */
struct field {
	size_t word;
	uint64_t mask; /* 0 if there is no such term */
};

static const struct generic_event {
	const char *name;
	uint32_t type;
	uint64_t config;
} generic_events[] = {
	{ "cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK },
	{ "task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK },
	{ "page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
	{ "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
	{ "minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN },
	{ "major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ },
	{ "context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES },
	{ "cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES },
	{ "cpu-migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS },
	{ "migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS },
	{ "dummy", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY },
	{ "cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	{ "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	{ "ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES },
	{ "instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
	{ "branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES },
	{ "cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES },
	{ "cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES },
};

/* "config2:0-7,32", or a whole word such as "config2". */
static struct field parse_field(const char *format)
{
	struct hwt_cursor text = hwt_text_of(format);
	uint64_t word = 0, first, last, mask = 0;

	if (!hwt_text_take(&text, "config") ||
	    (hwt_text_take_number(&text, 10, &word) && word >= HWT_CONFIG_WORDS))
		return (struct field){ 0 };
	if (!hwt_cursor_left(&text))
		return (struct field){ word, UINT64_MAX };
	while ((hwt_text_take(&text, ":") || hwt_text_take(&text, ",")) &&
	       hwt_text_take_number(&text, 10, &first)) {
		if (!hwt_text_take(&text, "-") || !hwt_text_take_number(&text, 10, &last))
			last = first;
		if (first <= last && last < 64)
			mask |= hwt_mask((unsigned)(last - first + 1)) << first;
	}
	return (struct field){ word, mask };
}

static struct field find_field(const struct hwt_config *config, const char *term)
{
	struct hwt_host_file format =
		hwt_host_read(config->host, HWT_PMUS "%s/format/%s", config->pmu, term);

	return parse_field(format.exists ? format.text : term);
}

static void deposit(struct hwt_config *config, struct field field, uint64_t value)
{
	config->words[field.word] &= ~field.mask;
	for (uint64_t left = field.mask; left; left &= left - 1, value >>= 1)
		config->words[field.word] |= value & 1 ? left & -left : 0;
}

uint64_t hwt_config_get(const struct hwt_config *config, const char *term)
{
	struct field field = find_field(config, term);
	uint64_t value = 0;

	for (uint64_t left = field.mask, bit = 1; left; left &= left - 1, bit <<= 1)
		value |= config->words[field.word] & left & -left ? bit : 0;
	return value;
}

void hwt_config_default(struct hwt_config *config, const char *term, uint64_t value)
{
	struct field field = find_field(config, term);

	if (!(config->given[field.word] & field.mask))
		deposit(config, field, value);
}

static enum hwt_status refuse_term(const struct hwt_config *config, const char *term,
				   struct hwt_error *err)
{
	struct hwt_buffer terms HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_buffer named HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	if (!*config->pmu)
		return hwt_fail(err, HWT_ERR_USAGE,
				"a generic event has no term '%s'; it has period, freq, "
				"aux-sample-size and aux-action",
				term);
	hwt_host_list(config->host, &terms, HWT_PMUS "%s/format", config->pmu);
	hwt_host_list(config->host, &named, HWT_PMUS "%s/events", config->pmu);
	return hwt_fail(err, HWT_ERR_USAGE, "%s has no term '%s' on this machine; it has %s%s%s",
			config->pmu, term, hwt_buffer_string(&terms),
			named.size ? "; and by name, " : "", hwt_buffer_string(&named));
}

enum hwt_status hwt_config_set(struct hwt_config *config, const char *term, uint64_t value,
			       struct hwt_error *err)
{
	struct field field = find_field(config, term);
	uint64_t most = hwt_mask((unsigned)__builtin_popcountll(field.mask));

	if (!field.mask)
		return refuse_term(config, term, err);
	if (value > most)
		return hwt_fail(err, HWT_ERR_USAGE, "the term %s takes 0 to %" PRIu64, term, most);
	deposit(config, field, value);
	config->given[field.word] |= field.mask;
	return HWT_OK;
}

uint64_t hwt_config_hex(const struct hwt_config *config, const char *folder, const char *file)
{
	return (uint64_t)hwt_host_number(
		hwt_host_read(config->host, HWT_PMUS "%s/%s/%s", config->pmu, folder, file), 16, 0);
}

static enum hwt_status apply_plain_term(struct hwt_config *config, const struct hwt_term *term,
					struct hwt_error *err)
{
	if (strcmp(term->name, "period") == 0)
		config->period = term->value;
	else if (strcmp(term->name, "freq") == 0)
		config->frequency = term->value;
	else if (strcmp(term->name, "aux-sample-size") == 0)
		config->aux_sample_size = term->value;
	else if (config->is_probe && strcmp(term->name, "offset") == 0)
		config->offset = term->value;
	else
		return hwt_config_set(config, term->name, term->value, err);
	return HWT_OK;
}

/* A file in events/ holds terms, as the user might have typed them. */
static enum hwt_status apply_named(struct hwt_config *config, const char *terms,
				   struct hwt_error *err)
{
	struct hwt_event_list list HWT_CLEANUP(hwt_events_fini) = { 0 };
	const char *event = hwt_arena_printf(&list.strings, "%s/%s/", config->pmu, terms);

	if (!event)
		return hwt_no_memory(err);
	HWT_TRY(hwt_events_parse(&list, event, err));
	hwt_vec_each(term, &list.specs.items->terms)
		HWT_TRY(apply_plain_term(config, term, err));
	return HWT_OK;
}

static enum hwt_status apply_term(struct hwt_config *config, const struct hwt_term *term,
				  struct hwt_error *err)
{
	struct hwt_host_file named =
		hwt_host_read(config->host, HWT_PMUS "%s/events/%s", config->pmu, term->name);

	return named.exists && !term->has_value ? apply_named(config, named.text, err)
						: apply_plain_term(config, term, err);
}

static bool choose_pmu(struct hwt_config *config, const char *name)
{
	int64_t type = hwt_host_number(hwt_host_read(config->host, HWT_PMUS "%s/type", name), 10,
				       HWT_NONE);

	config->type = (uint32_t)type;
	if (type != HWT_NONE)
		snprintf(config->pmu, sizeof(config->pmu), "%s", name);
	return type != HWT_NONE;
}

static bool choose_generic(struct hwt_config *config, const char *name)
{
	for (size_t i = 0; i < HWT_COUNT(generic_events); i++) {
		if (strcmp(generic_events[i].name, name) == 0) {
			config->type = generic_events[i].type;
			config->words[0] = generic_events[i].config;
			return true;
		}
	}
	config->type = PERF_TYPE_RAW;
	return *name == 'r' && hwt_text_is_number(hwt_text_of(name + 1), 16, &config->words[0]);
}

static enum hwt_status refuse_name(const struct hwt_host *host, const struct hwt_event_spec *spec,
				   struct hwt_error *err)
{
	struct hwt_buffer text HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	if (hwt_event_protocol(spec)) {
		hwt_host_explain_absence(host, hwt_event_protocol(spec), &text);
		return hwt_fail(err, HWT_ERR_SYSTEM, "%s", hwt_buffer_string(&text));
	}
	hwt_host_list(host, &text, HWT_PMUS);
	return hwt_fail(err, HWT_ERR_USAGE,
			"there is no event or PMU '%s'; try cpu-clock, cycles or instructions, or "
			"PMU/terms/ with one of %s",
			spec->name, hwt_buffer_string(&text));
}

static enum hwt_status choose_tracepoint(struct hwt_config *config,
					 const struct hwt_event_spec *spec, struct hwt_error *err)
{
	if (choose_generic(config, spec->name))
		return hwt_fail(
			err, HWT_ERR_USAGE,
			"the event %s has the modifier '%c'; there are u (user), k (kernel) "
			"and p (precise)",
			spec->text, spec->tracepoint[strspn(spec->tracepoint, "ukp")] ?: '/');
	config->type = PERF_TYPE_TRACEPOINT;
	return hwt_tracepoint_id(config->host, spec, &config->words[0], err);
}

enum hwt_status hwt_config_init(struct hwt_config *config, const struct hwt_host *host,
				const struct hwt_event_spec *spec, struct hwt_error *err)
{
	*config = (struct hwt_config){ .host = host, .is_probe = hwt_event_is_probe(spec) };
	if (spec->tracepoint)
		HWT_TRY(choose_tracepoint(config, spec, err));
	else if (!choose_generic(config, spec->name) && !choose_pmu(config, spec->name))
		return refuse_name(host, spec, err);
	if (spec->sink && hwt_event_protocol(spec) != HWT_PROTOCOL_CS_ETM)
		return hwt_fail(err, HWT_ERR_USAGE, "%s has no sinks, so @%s means nothing",
				spec->name, spec->sink);
	if (hwt_starts_with(spec->name, "arm_spe") || strcmp(spec->name, "intel_bts") == 0)
		return hwt_fail(
			err, HWT_ERR_USAGE,
			"the only trace that hwtrace records is intel_pt and cs_etm, not %s",
			spec->name);
	hwt_vec_each(term, &spec->terms)
		HWT_TRY(apply_term(config, term, err));
	return HWT_OK;
}
