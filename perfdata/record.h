/* One perf.data record as a structure, and its conversion from and to bytes. */
#pragma once

#include "base/buffer.h"
#include "base/buildid.h"
#include "base/cursor.h"
#include "perfdata/format.h"

/* The trailer that says where and when a kernel record was made. Absent fields: HWT_NONE or 0. */
struct hwt_sample_id {
	int pid, tid, cpu;
	uint64_t time, id;
};

struct hwt_mmap_record {
	uint64_t start, size, file_offset;
	uint32_t major, minor, prot, flags;
	uint64_t inode;
	struct hwt_build_id build_id;
	const char *path;
};

struct hwt_aux_record {
	uint64_t offset, size, flags;
};

struct hwt_auxtrace_record {
	uint64_t size;	    /* of the trace that follows, with its padding */
	uint64_t offset;    /* of its first byte in the ring's endless stream */
	uint64_t reference; /* Intel PT: the TSC when it was copied */
	int idx, cpu;	    /* idx numbers the recorder's rings; it need not be the CPU */
};

/* Strings and cursors point into the bytes that the record was parsed from. */
struct hwt_record {
	uint32_t type;
	uint16_t misc, size;
	uint64_t file_offset;
	struct hwt_sample_id sample;

	/* The task that the record is about. In SWITCH_CPU_WIDE, the other party to the switch. */
	int pid, tid;
	union {
		const char *comm;
		struct hwt_mmap_record mmap;
		struct {
			int pid, tid;
		} parent; /* FORK, EXIT */
		struct hwt_aux_record aux;
		struct hwt_auxtrace_record auxtrace;
		uint64_t hw_id;
		uint64_t lost;
		uint32_t format_version; /* EMULATED */
		uint64_t code_address;	 /* CODE */
	};
	const char *text;	/* EMULATED: the emulator. WARNING: what went wrong. */
	struct hwt_cursor data; /* CODE: the code. Types not listed above: the whole body. */
};

/* The name that perf gives the type, without PERF_RECORD_; NULL if it is unknown. */
const char *hwt_record_name(uint32_t type);

static inline bool hwt_record_has_trailer(uint32_t type)
{
	return type < HWT_RECORD_FIRST_USER && type != PERF_RECORD_SAMPLE;
}

/*
 * Fills in a record whose type and misc are set, from the bytes after its header. `sample_type`
 * lays out the trailer; it is 0 for an event without one. False if the bytes are too few.
 */
bool hwt_record_parse(struct hwt_record *record, struct hwt_cursor body, uint64_t sample_type);

/* Appends the whole record. `out` must hold a multiple of 8 bytes. False if it is too large. */
bool hwt_record_encode(const struct hwt_record *record, uint64_t sample_type,
		       struct hwt_buffer *out);
