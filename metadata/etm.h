/* Each CPU's CoreSight trace unit, as the AUXTRACE_INFO record describes it. CPUs may differ. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/vec.h"

/* Bits of the event's config. */
#define HWT_ETM_CONFIG_BRANCH_BROADCAST HWT_BIT(8)
#define HWT_ETM_CONFIG_CYCACC HWT_BIT(12)
#define HWT_ETM_CONFIG_CONTEXTID1 HWT_BIT(14)
#define HWT_ETM_CONFIG_CONTEXTID2 HWT_BIT(15)
#define HWT_ETM_CONFIG_TIMESTAMP HWT_BIT(28)
#define HWT_ETM_CONFIG_RETSTACK HWT_BIT(29)

/* Bits of TRCCONFIGR. */
#define HWT_TRCCONFIGR_LOAD_ATOMS (1u << 1)
#define HWT_TRCCONFIGR_STORE_ATOMS (1u << 2)
#define HWT_TRCCONFIGR_BRANCH_BROADCAST (1u << 3)
#define HWT_TRCCONFIGR_CYCLE_COUNTS (1u << 4)
#define HWT_TRCCONFIGR_CONTEXT_ID (1u << 6)
#define HWT_TRCCONFIGR_VMID (1u << 7)
#define HWT_TRCCONFIGR_CONDITIONALS (7u << 8)
#define HWT_TRCCONFIGR_TIMESTAMP (1u << 11)
#define HWT_TRCCONFIGR_RETURN_STACK (1u << 12)
#define HWT_TRCCONFIGR_Q_ELEMENTS (3u << 13)
#define HWT_TRCCONFIGR_VMID_IS_CONTEXT (1u << 15)
#define HWT_TRCCONFIGR_DATA (3u << 16)

enum hwt_etm_kind {
	HWT_ETM_V3, /* and PTM */
	HWT_ETM_V4,
	HWT_ETM_ETE,
};

enum hwt_arm_profile {
	HWT_PROFILE_A,
	HWT_PROFILE_R,
	HWT_PROFILE_M,
};

/* ETMv3 keeps ETMCR, ETMCCER and ETMIDR in `config`, `idr0` and `idr1`. */
struct hwt_etm_cpu {
	int cpu;
	enum hwt_etm_kind kind;
	uint32_t config, idr0, idr1, idr2, idr8, auth_status, devarch;
	uint8_t trace_id;      /* the recorder's guess; see metadata/trace_ids.h */
	bool unused;	       /* the recorder did not expect this CPU to trace */
	int timestamp_source;  /* 1 is the virtual counter, which perf's clock uses; -1 unknown */
	bool kernel_is_at_el2; /* so whatever runs at EL1 is a KVM guest */
	bool traces_kernel;

	/* The rest are set only if the trace did not come through Linux. */
	enum hwt_arm_profile profile;
	/*
	 * A CPU of a qemu-system guest. Its VMID numbers the version of the
	 * code; see sideband/guest.h.
	 */
	bool is_guest;
	const char *buffer; /* borrowed; the name of the buffer that it writes to */
	bool has_any_id;    /* it matches every trace ID of a bare buffer */
};

struct hwt_etm_metadata {
	unsigned version;
	uint32_t pmu_type;
	bool snapshot;
	HWT_VEC(struct hwt_etm_cpu) cpus; /* in the file's order; never empty once parsed */
};

/* `words` and `body` are the record's body after its type and padding. Versions 0, 1 and 2. */
enum hwt_status hwt_etm_metadata_parse(struct hwt_etm_metadata *etm, struct hwt_cursor words,
				       struct hwt_error *err);
void hwt_etm_metadata_encode(const struct hwt_etm_metadata *etm, struct hwt_buffer *body);
void hwt_etm_metadata_fini(struct hwt_etm_metadata *etm);

/* NULL if the recording does not describe that CPU. */
const struct hwt_etm_cpu *hwt_etm_find_cpu(const struct hwt_etm_metadata *etm, int cpu);

/* For trace whose CPU was not recorded: CPU 0, even if marked unused, or else the first. */
const struct hwt_etm_cpu *hwt_etm_fallback_cpu(const struct hwt_etm_metadata *etm);

/* Whether the choice of CPU could change how trace is decoded. */
bool hwt_etm_cpus_differ(const struct hwt_etm_metadata *etm);

const char *hwt_etm_kind_name(const struct hwt_etm_cpu *cpu);

/* The TRCCONFIGR that the driver derives from an event's config. */
uint32_t hwt_etm_config_register(uint64_t event_config);

static inline bool hwt_etm_has_timestamps(const struct hwt_etm_cpu *cpu)
{
	return cpu->config &
	       (cpu->kind == HWT_ETM_V3 ? HWT_ETM_CONFIG_TIMESTAMP : HWT_TRCCONFIGR_TIMESTAMP);
}

static inline bool hwt_etm_is_ptm(const struct hwt_etm_cpu *cpu)
{
	return cpu->kind == HWT_ETM_V3 && hwt_field(cpu->idr1, 8, 2) == 3;
}

/* A speculating trace unit sends what may later be cancelled. */
static inline bool hwt_etm_speculates(const struct hwt_etm_cpu *cpu)
{
	return cpu->idr8 != 0;
}

/* Whether flow/attribute.h can find thread and program changes from this unit's packets. */
static inline bool hwt_etm_can_attribute(const struct hwt_etm_cpu *cpu)
{
	return cpu->kind != HWT_ETM_V3 && !hwt_etm_speculates(cpu);
}
