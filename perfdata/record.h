/* One perf.data record as a structure, and its conversion from and to bytes. */
#pragma once

#include "base/buffer.h"
#include "base/buildid.h"
#include "base/cursor.h"
#include "perfdata/event.h"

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

/* A TEXT_POKE record: the kernel changed its own code. Either side may be empty. */
struct hwt_poke_record {
	uint64_t address;
	struct hwt_cursor before, after;
};

struct hwt_aux_record {
	uint64_t offset, size, flags;
};

struct hwt_auxtrace_record {
	uint64_t size;	    /* of the trace that follows, with its padding */
	uint64_t offset;    /* of its first byte, counting all that the ring ever held */
	uint64_t reference; /* Intel PT: the TSC when it was copied */
	int idx, cpu;	    /* idx numbers the recorder's rings; it need not be the CPU */
};

/* What a SAMPLE has beyond its hwt_sample_id. Absent fields are zero or empty. */
struct hwt_sample_body {
	const struct hwt_perf_event *event;
	uint64_t ip, addr, period;
	struct hwt_cursor callchain; /* u64 addresses, with PERF_CONTEXT_ markers among them */
	struct hwt_cursor branches;  /* from, to and flags, each a u64; the newest first */
	uint64_t registers_abi;
	struct hwt_cursor registers; /* a u64 for each bit of the attr's sample_regs_user */
	struct hwt_cursor stack;     /* from the user's stack pointer up */
	struct hwt_cursor aux;
	size_t aux_offset; /* in the record */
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
		struct hwt_mmap_record mmap; /* also a KSYMBOL, with its name as the path */
		struct hwt_poke_record poke;
		struct {
			int pid, tid;
		} parent; /* FORK, EXIT */
		struct hwt_aux_record aux;
		struct hwt_auxtrace_record auxtrace;
		uint64_t hw_id;
		uint64_t lost;
		struct hwt_sample_body body; /* SAMPLE */
		uint64_t value;		     /* of our own records: docs/file-format.md */
	};
	const char *text;	/* of our own records; NULL stands for "" */
	struct hwt_cursor data; /* of our own records; for types not listed above, the whole body */
};

/* One of our own records, about no task or CPU. */
static inline struct hwt_record hwt_own_record(enum hwt_record_type type, uint64_t value,
					       const char *text)
{
	return (struct hwt_record){ .type = type,
				    .sample.cpu = HWT_NONE,
				    .pid = HWT_NONE,
				    .tid = HWT_NONE,
				    .value = value,
				    .text = text };
}

/* The name that perf gives the type, without PERF_RECORD_; NULL if it is unknown. */
const char *hwt_record_name(uint32_t type);

#define HWT_TRAILER_FIELDS                                                             \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

static inline size_t hwt_trailer_size(uint64_t sample_type)
{
	return 8 * (size_t)__builtin_popcountll(sample_type & HWT_TRAILER_FIELDS);
}

static inline bool hwt_record_has_trailer(uint32_t type)
{
	return type < HWT_RECORD_FIRST_USER && type != PERF_RECORD_SAMPLE;
}

/* Takes the next record from `records`: its header into `record`, and the rest as `body`. */
static inline bool hwt_record_split(struct hwt_cursor *records, struct hwt_record *record,
				    struct hwt_cursor *body)
{
	record->type = hwt_cursor_u32(records);
	record->misc = hwt_cursor_u16(records);
	record->size = hwt_cursor_u16(records);
	*body = hwt_cursor_split(records, (uint64_t)record->size - HWT_RECORD_HEADER_SIZE);
	return !records->overrun;
}

/*
 * Fills in a record whose type and misc are set, from the bytes after its header. `sample_type`
 * lays out the trailer; it is 0 for an event without one. False if the bytes are too few.
 */
bool hwt_record_parse(struct hwt_record *record, struct hwt_cursor body, uint64_t sample_type);

/* Like hwt_record_parse(), for a SAMPLE of `event`. */
bool hwt_sample_parse(struct hwt_record *record, struct hwt_cursor body,
		      const struct hwt_perf_event *event);

/* The id in a SAMPLE, which is at the same offset for all events of a file; 0 if it has none. */
uint64_t hwt_sample_peek_id(struct hwt_cursor body, uint64_t sample_type);

/* Appends the whole record. False if it is too large. */
bool hwt_record_encode(const struct hwt_record *record, uint64_t sample_type,
		       struct hwt_buffer *out);
