#include "metadata/trace_ids.h"

#include "base/limits.h"

enum {
	SINK_AT = 8,
	MINOR_AT = 56,
	MAJOR_AT = 60
};

enum hwt_status hwt_trace_ids_add(struct hwt_trace_ids *ids, int cpu, uint64_t hw_id,
				  struct hwt_error *err)
{
	bool per_sink = hwt_field(hw_id, MINOR_AT, 4) >= 1;
	struct hwt_trace_id id = {
		.cpu = cpu,
		.id = hw_id & 0x7f,
		.sink = per_sink ? (uint32_t)hwt_field(hw_id, SINK_AT, 32) : 0,
	};

	if (hwt_field(hw_id, MAJOR_AT, 4))
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"an AUX_OUTPUT_HW_ID record has major version %" PRIu64
				"; hwtrace reads 0",
				hwt_field(hw_id, MAJOR_AT, 4));
	if (cpu == HWT_NONE)
		return HWT_OK; /* it says nothing of use, and the saved IDs may still serve */
	hwt_vec_each(known, &ids->announced) {
		if (known->cpu == id.cpu && known->id == id.id && known->sink == id.sink)
			return HWT_OK;
	}
	HWT_TRY(hwt_check_limit(ids->announced.count + 1, 2 * HWT_MOST_CPUS, "trace IDs", err));
	return hwt_vec_add(&ids->announced, id, err);
}

void hwt_trace_ids_fini(struct hwt_trace_ids *ids)
{
	hwt_vec_fini(&ids->announced);
}

uint64_t hwt_trace_id_encode(const struct hwt_trace_id *id)
{
	return id->id | (uint64_t)id->sink << SINK_AT | (id->sink ? HWT_BIT(MINOR_AT) : 0);
}

static const struct hwt_trace_id *announced_for(const struct hwt_trace_ids *ids, int cpu)
{
	hwt_vec_each(id, &ids->announced) {
		if (id->cpu == cpu)
			return id;
	}
	return NULL;
}

/* Of several CPUs that claim an ID, only the buffer's own can be trusted. */
struct owner_search {
	int buffer_cpu, owner;
	size_t claims;
};

static void claim(struct owner_search *owner_search, int cpu)
{
	if (!owner_search->claims++ || cpu == owner_search->buffer_cpu)
		owner_search->owner = cpu;
	else if (owner_search->owner != owner_search->buffer_cpu)
		owner_search->owner = HWT_NONE;
}

int hwt_trace_id_owner(const struct hwt_trace_ids *ids, const struct hwt_etm_metadata *etm,
		       int buffer_cpu, uint8_t id)
{
	struct owner_search owner_search = { .buffer_cpu = buffer_cpu, .owner = HWT_NONE };
	const struct hwt_trace_id *own = announced_for(ids, buffer_cpu);

	hwt_vec_each(known, &ids->announced) {
		if (known->id == id && (!own || known->sink == own->sink))
			claim(&owner_search, known->cpu);
	}
	hwt_vec_each(cpu, &etm->cpus) {
		if (!ids->announced.count && hwt_trace_id_of(ids, cpu) == id)
			claim(&owner_search, cpu->cpu);
	}
	return owner_search.owner;
}

int hwt_trace_id_of(const struct hwt_trace_ids *ids, const struct hwt_etm_cpu *cpu)
{
	const struct hwt_trace_id *announced = announced_for(ids, cpu->cpu);

	if (announced)
		return announced->id;
	return ids->announced.count || cpu->trace_id > HWT_LAST_TRACE_ID ? HWT_NONE : cpu->trace_id;
}

void hwt_trace_ids_apply(const struct hwt_trace_ids *ids, struct hwt_etm_metadata *etm)
{
	bool is_taken[128] = { false };
	uint8_t spare = HWT_LAST_TRACE_ID;

	hwt_vec_each(id, &ids->announced)
		is_taken[id->id] = true;
	hwt_vec_each(cpu, &etm->cpus) {
		const struct hwt_trace_id *announced = announced_for(ids, cpu->cpu);

		while (spare > 1 && is_taken[spare])
			spare--;
		if (announced || is_taken[cpu->trace_id])
			cpu->trace_id = announced ? announced->id : spare;
		is_taken[cpu->trace_id] = true;
	}
}
