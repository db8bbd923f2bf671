#include "metadata/etm.h"

#define NEWEST_VERSION 2
#define TRACE_ID_UNUSED HWT_BIT(31)

enum parameter {
	CONFIG,
	TRACE_ID,
	IDR0,
	IDR1,
	IDR2,
	IDR8,
	AUTH_STATUS,
	DEVARCH,
	MOST_PARAMETERS = 9
};

static const struct layout {
	uint64_t magic;
	unsigned required;	   /* also the fixed count in version 0 */
	unsigned timestamp_source; /* its index; 0 if there is none */
} layouts[] = {
	[HWT_ETM_V3] = { UINT64_C(0x3030303030303030), 4, 0 },
	[HWT_ETM_V4] = { UINT64_C(0x4040404040404040), 7, 7 },
	[HWT_ETM_ETE] = { UINT64_C(0x5050505050505050), 8, 8 },
};

static void take_parameters(struct hwt_etm_cpu *cpu, struct hwt_cursor c)
{
	const struct layout *layout = &layouts[cpu->kind];
	size_t count = hwt_min(hwt_cursor_left(&c) / 8, MOST_PARAMETERS);
	uint64_t value[MOST_PARAMETERS] = { 0 };

	for (size_t i = 0;
	     i < hwt_min(count, hwt_max(layout->required, layout->timestamp_source + 1)); i++)
		value[i] = hwt_cursor_u64(&c);
	cpu->config = (uint32_t)value[CONFIG];
	cpu->trace_id = value[TRACE_ID] & 0x7f;
	cpu->unused = (value[TRACE_ID] & TRACE_ID_UNUSED) || cpu->trace_id == 0x7f;
	cpu->idr0 = (uint32_t)value[IDR0];
	cpu->idr1 = (uint32_t)value[IDR1];
	cpu->idr2 = (uint32_t)value[IDR2];
	cpu->idr8 = (uint32_t)value[IDR8];
	cpu->auth_status = (uint32_t)value[AUTH_STATUS];
	cpu->devarch = cpu->kind == HWT_ETM_ETE ? (uint32_t)value[DEVARCH] : 0;

	bool has_source = layout->timestamp_source && count > layout->timestamp_source;
	cpu->timestamp_source = has_source ? (int)value[layout->timestamp_source] : HWT_NONE;
}

static enum hwt_status parse_cpu(struct hwt_etm_metadata *etm, struct hwt_cursor *c,
				 struct hwt_error *err)
{
	uint64_t magic = hwt_cursor_u64(c);
	struct hwt_etm_cpu cpu = { .cpu = (int)hwt_cursor_u64(c) };

	while (cpu.kind < HWT_COUNT(layouts) && layouts[cpu.kind].magic != magic)
		cpu.kind++;
	if (cpu.kind == HWT_COUNT(layouts))
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"block %zu of the CoreSight metadata is missing, or describes an "
				"unknown kind of "
				"trace unit (%#" PRIx64 ")",
				etm->cpus.count, magic);

	uint64_t count = etm->version ? hwt_cursor_u64(c) : layouts[cpu.kind].required;
	if (c->overrun || count > hwt_cursor_left(c) / 8)
		return hwt_fail(err, HWT_ERR_CORRUPT,
				"the CoreSight metadata of CPU %d is cut short", cpu.cpu);
	take_parameters(&cpu, hwt_cursor_split(c, 8 * count));
	return hwt_vec_add(&etm->cpus, cpu, err);
}

enum hwt_status hwt_etm_metadata_parse(struct hwt_etm_metadata *etm, struct hwt_cursor words,
				       struct hwt_error *err)
{
	uint64_t version = hwt_cursor_u64(&words);
	uint32_t cpu_count = hwt_cursor_u32(&words);

	etm->version = (unsigned)version;
	etm->pmu_type = hwt_cursor_u32(&words);
	etm->snapshot = hwt_cursor_u64(&words);
	if (version > NEWEST_VERSION)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"the CoreSight metadata has version %" PRIu64
				"; hwtrace reads 0 to %d",
				version, NEWEST_VERSION);
	if (words.overrun || !cpu_count)
		return hwt_fail(err, HWT_ERR_CORRUPT, "the CoreSight metadata describes no CPU");

	while (etm->cpus.count < cpu_count)
		HWT_TRY(parse_cpu(etm, &words, err));
	return HWT_OK;
}

static void encode_cpu(const struct hwt_etm_cpu *cpu, unsigned version, struct hwt_buffer *body)
{
	const struct layout *layout = &layouts[cpu->kind];
	size_t count = layout->required;
	uint64_t value[MOST_PARAMETERS] = {
		[CONFIG] = cpu->config,
		[TRACE_ID] = cpu->trace_id | (cpu->unused ? TRACE_ID_UNUSED : 0),
		[IDR0] = cpu->idr0,
		[IDR1] = cpu->idr1,
		[IDR2] = cpu->idr2,
		[IDR8] = cpu->idr8,
		[AUTH_STATUS] = cpu->auth_status,
		[DEVARCH] = cpu->devarch,
	};

	if (version && layout->timestamp_source)
		value[count++] = (uint64_t)cpu->timestamp_source;
	hwt_buffer_u64(body, layout->magic);
	hwt_buffer_u64(body, (uint64_t)cpu->cpu);
	if (version)
		hwt_buffer_u64(body, count);
	hwt_buffer_put(body, value, 8 * count);
}

void hwt_etm_metadata_encode(const struct hwt_etm_metadata *etm, struct hwt_buffer *body)
{
	hwt_buffer_u64(body, etm->version);
	hwt_buffer_u64(body, (uint64_t)etm->pmu_type << 32 | etm->cpus.count);
	hwt_buffer_u64(body, etm->snapshot);
	hwt_vec_each(cpu, &etm->cpus)
		encode_cpu(cpu, etm->version, body);
}

void hwt_etm_metadata_fini(struct hwt_etm_metadata *etm)
{
	hwt_vec_fini(&etm->cpus);
}

const struct hwt_etm_cpu *hwt_etm_find_cpu(const struct hwt_etm_metadata *etm, int cpu)
{
	hwt_vec_each(candidate, &etm->cpus) {
		if (candidate->cpu == cpu)
			return candidate;
	}
	return NULL;
}

const struct hwt_etm_cpu *hwt_etm_fallback_cpu(const struct hwt_etm_metadata *etm)
{
	const struct hwt_etm_cpu *zero = hwt_etm_find_cpu(etm, 0);

	return zero ? zero : etm->cpus.items;
}

bool hwt_etm_cpus_differ(const struct hwt_etm_metadata *etm)
{
	const struct hwt_etm_cpu *first = etm->cpus.items;

	hwt_vec_each(cpu, &etm->cpus) {
		if (cpu->kind != first->kind || cpu->config != first->config ||
		    cpu->idr0 != first->idr0 || cpu->idr1 != first->idr1 ||
		    cpu->idr2 != first->idr2 || cpu->idr8 != first->idr8 ||
		    cpu->devarch != first->devarch)
			return true;
	}
	return false;
}

const char *hwt_etm_kind_name(const struct hwt_etm_cpu *cpu)
{
	if (cpu->kind == HWT_ETM_V3)
		return hwt_etm_is_ptm(cpu) ? "PTM" : "ETMv3";
	return cpu->kind == HWT_ETM_V4 ? "ETMv4" : "ETE";
}

uint32_t hwt_etm_config_register(uint64_t event_config)
{
	static const struct {
		uint64_t asked;
		uint32_t set;
	} bits[] = {
		{ HWT_ETM_CONFIG_BRANCH_BROADCAST, HWT_TRCCONFIGR_BRANCH_BROADCAST },
		{ HWT_ETM_CONFIG_CYCACC, HWT_TRCCONFIGR_CYCLE_COUNTS },
		{ HWT_ETM_CONFIG_CONTEXTID1, HWT_TRCCONFIGR_CONTEXT_ID },
		{ HWT_ETM_CONFIG_CONTEXTID2, HWT_TRCCONFIGR_VMID | HWT_TRCCONFIGR_VMID_IS_CONTEXT },
		{ HWT_ETM_CONFIG_TIMESTAMP, HWT_TRCCONFIGR_TIMESTAMP },
		{ HWT_ETM_CONFIG_RETSTACK, HWT_TRCCONFIGR_RETURN_STACK },
	};
	uint32_t value = 0;

	for (size_t i = 0; i < HWT_COUNT(bits); i++)
		value |= event_config & bits[i].asked ? bits[i].set : 0;
	return value;
}
