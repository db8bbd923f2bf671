/*
 * CoreSight's sinks, the devices that store trace, and which of them the kernel gives to each CPU.
 * All is read from sysfs.
 */
#pragma once

#include "record/kernel/host.h"

/* In the kernel's order of preference. */
enum hwt_cs_sink_kind {
	HWT_CS_SINK_NONE,
	HWT_CS_SINK_PORT,    /* a TPIU, which sends the trace off the chip */
	HWT_CS_SINK_ON_CHIP, /* an ETF, ETB or SMB, which has a memory of its own */
	HWT_CS_SINK_ETR,
	HWT_CS_SINK_TRBE,
};

struct hwt_cs_sink {
	enum hwt_cs_sink_kind kind;
	char name[64];
	uint64_t size;	     /* of its own memory; 0 if it has none, or does not say */
	bool has_overflowed; /* in this recording, and so has shown its size */
};

struct hwt_cs_sink hwt_cs_sink_named(const struct hwt_host *host, const char *name);

/*
 * Where a CPU's trace would go: to the sink `wanted`, or with NULL to the kernel's choice. The
 * kind is HWT_CS_SINK_NONE if there is no path.
 */
struct hwt_cs_sink hwt_cs_sink_for(const struct hwt_host *host, int cpu, const char *wanted);

/* A shared sink has no interrupt. It hands over its trace when the last CPU that feeds it stops. */
static inline bool hwt_cs_sink_is_shared(const struct hwt_cs_sink *sink)
{
	return sink->kind == HWT_CS_SINK_ON_CHIP || sink->kind == HWT_CS_SINK_ETR;
}

/* Whether one driver serves both, so that a thread can take its buffer from one to the other. */
bool hwt_cs_sinks_are_alike(const struct hwt_cs_sink *a, const struct hwt_cs_sink *b);
