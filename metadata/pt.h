/* How Intel PT was set up: the AUXTRACE_INFO record, and the bits of the event's config. */
#pragma once

#include "metadata/clock.h"
#include "metadata/pt_errata.h"

#define HWT_PT_CONFIG_PT HWT_BIT(0)
#define HWT_PT_CONFIG_CYC HWT_BIT(1)
#define HWT_PT_CONFIG_MTC HWT_BIT(9)
#define HWT_PT_CONFIG_TSC HWT_BIT(10)
#define HWT_PT_CONFIG_NORETCOMP HWT_BIT(11)
#define HWT_PT_CONFIG_PTW HWT_BIT(12)
#define HWT_PT_CONFIG_BRANCH HWT_BIT(13)
#define HWT_PT_CONFIG_MTC_PERIOD (UINT64_C(15) << 14)
#define HWT_PT_CONFIG_PSB_PERIOD (UINT64_C(15) << 24)
#define HWT_PT_CONFIG_NOTNT HWT_BIT(55)

/* Which records report context switches. */
enum hwt_pt_switches {
	HWT_PT_SWITCHES_NONE = 0,
	HWT_PT_SWITCHES_PER_TASK = 2,
	HWT_PT_SWITCHES_CPU_WIDE = 3,
};

#define HWT_PT_MOST_RANGES 4

/* An address filter: offsets in a file, or with no file, addresses in the kernel. */
struct hwt_pt_range {
	uint64_t start, size;
	uint64_t path_hash; /* 0 if it has no file */
};

struct hwt_pt_metadata {
	uint32_t pmu_type;
	struct hwt_time_conv conv;
	uint64_t switches;
	bool snapshot, per_cpu;
	uint32_t tsc_numerator; /* TSC ticks per tick of the crystal; 0 if unknown */
	uint32_t tsc_denominator;
	uint32_t tsc_bus_ratio; /* the highest non-turbo ratio; 0 if unknown */
	/*
	 * Borrowed; may be NULL. This and `has_event_trace` are written to files but
	 * never read back.
	 */
	const char *filter;
	bool has_event_trace;
	struct hwt_pt_range ranges[HWT_PT_MOST_RANGES]; /* the filter, as it was read */
	unsigned range_count;

	/* Not from this record: */
	uint64_t config;
	unsigned errata;
};

static inline bool hwt_pt_shows_flow(const struct hwt_pt_metadata *pt)
{
	return (!(pt->config & HWT_PT_CONFIG_PT) || (pt->config & HWT_PT_CONFIG_BRANCH)) &&
	       !(pt->config & HWT_PT_CONFIG_NOTNT);
}

/*
 * Whether the address filters, if there are any, exclude this offset of a file. `path` is NULL
 * in the kernel.
 */
bool hwt_pt_filters_out(const struct hwt_pt_metadata *pt, const char *path, uint64_t offset);

/* The value of a config field, given its mask. */
static inline unsigned hwt_pt_setting(const struct hwt_pt_metadata *pt, uint64_t mask)
{
	return (unsigned)((pt->config & mask) >> __builtin_ctzll(mask));
}

/* The bytes from one PSB packet to the next, given the term psb_period. */
static inline size_t hwt_pt_psb_distance(uint64_t psb_period)
{
	return HWT_KIB(2) << psb_period;
}

/* `words` and `body` are the record's body after its type and padding. */
enum hwt_status hwt_pt_metadata_parse(struct hwt_pt_metadata *pt, struct hwt_cursor words,
				      struct hwt_error *err);
void hwt_pt_metadata_encode(const struct hwt_pt_metadata *pt, struct hwt_buffer *body);
