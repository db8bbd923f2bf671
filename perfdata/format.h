/* The numbers of the perf.data format that the kernel's own header does not define. */
#pragma once

#include <linux/perf_event.h>

#include "base/compiler.h"

#define HWT_PERF_MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2" */
#define HWT_PERF_HEADER_SIZE 104
#define HWT_PERF_PIPE_HEADER_SIZE 16
#define HWT_PERF_SECTION_SIZE 16
#define HWT_RECORD_HEADER_SIZE 8
#define HWT_AUXTRACE_RECORD_SIZE 48 /* the trace follows, outside the record's own size */

enum hwt_record_type {
	HWT_RECORD_TEXT_POKE = 20,
	HWT_RECORD_HW_ID = 21, /* PERF_RECORD_AUX_OUTPUT_HW_ID */

	/* From here on, records come from the recorder and have no sample-id trailer. */
	HWT_RECORD_FIRST_USER = 64,
	HWT_RECORD_ATTR = 64,
	HWT_RECORD_EVENT_TYPE = 65,
	HWT_RECORD_TRACING_DATA = 66, /* like trace, its data follows the record */
	HWT_RECORD_BUILD_ID = 67,
	HWT_RECORD_FINISHED_ROUND = 68,
	HWT_RECORD_ID_INDEX = 69,
	HWT_RECORD_AUXTRACE_INFO = 70,
	HWT_RECORD_AUXTRACE = 71,
	HWT_RECORD_AUXTRACE_ERROR = 72,
	HWT_RECORD_EVENT_UPDATE = 78,
	HWT_RECORD_TIME_CONV = 79,
	HWT_RECORD_FEATURE = 80,
	HWT_RECORD_COMPRESSED = 81,
	HWT_RECORD_FINISHED_INIT = 82,
	HWT_RECORD_COMPRESSED2 = 83,

	/* simpleperf's. One that outgrows 64 KiB is spread over several SPLITs. */
	HWT_RECORD_SIMPLEPERF_KALLSYMS = 32769,
	HWT_RECORD_SIMPLEPERF_SPLIT = 32772,
	HWT_RECORD_SIMPLEPERF_SPLIT_END = 32773,
	HWT_RECORD_SIMPLEPERF_EVENT_IDS = 32774,

	/*
	 * Our own records. perf stops at a record type that it does not know, but skips an
	 * EVENT_UPDATE of an unknown kind, so each is stored as one, with this number as its kind.
	 * They are records and not features so that a file that was never closed still has them.
	 */
	HWT_RECORD_FORMAT = 0x68777401, /* "hwt" and a serial number */
	HWT_RECORD_WARNING,
	HWT_RECORD_CODE,
	HWT_RECORD_EMULATED,
	HWT_RECORD_PAUSE,
	HWT_RECORD_TRIGGER,
	HWT_RECORD_ATTACHMENT,
	HWT_RECORD_SINK_HALTED,
	HWT_RECORD_STALE_PIECE,
	HWT_RECORD_FINGERPRINT,

	/* These describe a guest of qemu-system. */
	HWT_RECORD_GUEST = 0x6877740c,
	HWT_RECORD_GUEST_CODE,
	HWT_RECORD_GUEST_PAGE,
	HWT_RECORD_GUEST_FILE,

	HWT_RECORD_TERMINATION,
};

static inline bool hwt_record_is_ours(uint64_t type)
{
	return (type >= HWT_RECORD_FORMAT && type <= HWT_RECORD_FINGERPRINT) ||
	       (type >= HWT_RECORD_GUEST && type <= HWT_RECORD_TERMINATION);
}

/* The version of our own records: docs/file-format.md. */
#define HWT_FORMAT_VERSION 1

enum hwt_feature {
	HWT_FEATURE_TRACING_DATA = 1,
	HWT_FEATURE_BUILD_ID = 2,
	HWT_FEATURE_HOSTNAME = 3,
	HWT_FEATURE_OSRELEASE = 4,
	HWT_FEATURE_VERSION = 5,
	HWT_FEATURE_ARCH = 6,
	HWT_FEATURE_NRCPUS = 7,
	HWT_FEATURE_CPUDESC = 8,
	HWT_FEATURE_CPUID = 9,
	HWT_FEATURE_CMDLINE = 11,
	HWT_FEATURE_EVENT_DESC = 12,
	HWT_FEATURE_BRANCH_STACK = 15,
	HWT_FEATURE_PMU_MAPPINGS = 16,
	HWT_FEATURE_GROUPS = 17,
	HWT_FEATURE_AUXTRACE = 18,
	HWT_FEATURE_COMPRESSED = 27,
	HWT_FEATURE_SIMPLEPERF_INFO = 129,
	/* Records of tasks that were running at the start. */
	HWT_FEATURE_SIMPLEPERF_FIRST_MAPS = 134,
	HWT_FEATURE_BITS = 256,
};

/* Bits of a record's `misc` field. */
#define HWT_MISC_MMAP_BUILD_ID (1u << 14)
#define HWT_MISC_BUILD_ID_SIZE (1u << 15)

#define HWT_FORMAT_LOST (1u << 4) /* PERF_FORMAT_LOST, absent from older headers */

/* In an AUX record's flags: one CPU's CoreSight bytes, with no formatter frames. */
#define HWT_AUX_FLAG_RAW 0x100

#define HWT_KERNEL_NAME "[kernel.kallsyms]"
#define HWT_GUEST_KERNEL_NAME "[guest.kernel.kallsyms]"

/* Whether a record with that `misc` field is about a virtual machine on the recorded host. */
static inline bool hwt_misc_is_of_guest(uint16_t misc)
{
	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;

	return mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
}

struct hwt_section {
	uint64_t offset, size;
};
