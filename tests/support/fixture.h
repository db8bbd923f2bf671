/* Builds a small recording record by record, and runs the real program on it. */
#pragma once

#include "metadata/metadata.h"
#include "tests/support/unit.h"

#define FIXTURE_PID 100
#define FIXTURE_CODE 0x1000 /* where fixture_begin() puts the code */

enum {
	FIXTURE_TRACE_EVENT,
	FIXTURE_TRACKING_EVENT
};

/*
 * There is one at a time. Change `events` and `metadata` between fixture_new() and fixture_begin().
 */
struct fixture {
	struct hwt_perf_event events[2];
	struct hwt_metadata metadata;
	uint64_t time;	    /* of the next record; each advances it */
	bool samples_guest; /* fixture_sample() is in a virtual machine's kernel */

	/* Of the last run: */
	int status;
	const char *out, *err;
};

extern struct fixture fixture;

/* User space only; one tick is one nanosecond. CoreSight fixtures start with no CPU. */
void fixture_new(enum hwt_protocol protocol, uint64_t config);

/* Adds an ordinary A64 ETMv4 unit with context IDs and the trace ID 0x10 + 2 * cpu. */
struct hwt_etm_cpu *fixture_add_cpu(int cpu);

/* Writes the metadata, and a process FIXTURE_PID with this code. */
void fixture_begin(const void *code, size_t size);

/* Fills in the record's time and id, and its process unless it names one. */
void fixture_record(struct hwt_record record, int cpu, int tid);

/* A sample of FIXTURE_PID on `cpu`. The event's sample_type must have gained PERF_SAMPLE_IP. */
void fixture_sample(size_t event, int cpu, uint64_t ip);

/* One AUX record and its buffer. */
struct fixture_trace {
	const void *bytes;
	size_t size;
	uint64_t flags;
	int cpu;	 /* in the AUX record */
	bool per_thread; /* otherwise the buffer has the same CPU */
	bool cpu_wide;	 /* the buffer names no task */
	int idx;
	bool unsaved;	  /* leave the buffer out */
	uint64_t skipped; /* bytes of the ring, since the last buffer */
	uint64_t reference;
};

void fixture_trace(struct fixture_trace trace);

const char *fixture_path(void);

/* Writes a file beside the recording. */
void fixture_file(const char *name, const void *bytes, size_t size);

/* Writes one like /proc/kcore, with that code at `address`. */
void fixture_kcore(const char *name, uint16_t machine, uint64_t address, const void *code,
		   size_t size);

/* Runs a command there, with the test programs' folder in $guests. Returns its status. */
int fixture_shell(const char *command);

/* Records a test program under QEMU, and returns the recording's path; or skips the test. */
const char *fixture_emulate(const char *arch, const char *options, const char *guest,
			    const char *arguments);

/* Finishes the file if need be, and runs `hwtrace ARGUMENTS -i FILE`. Returns the output. */
const char *fixture_run(const char *arguments);

/*
 * Checks the output of `decode ARGUMENTS` on both engines, cut and uncut, with runs of spaces made
 * one and each gap shortened to "gap" and perf's code for it.
 */
void fixture_expect(const char *arguments, const char *expected);

/* The same with one engine. */
void fixture_expect_of(const char *engine, const char *arguments, const char *expected);

/* The same, and then of an archive made with the flags in `code`, which is read without them. */
void fixture_expect_archived(const char *code, const char *arguments, const char *expected);

/* Checks the totals of `report` on both engines. */
void fixture_expect_instructions(unsigned instructions, unsigned branches, unsigned gaps);

/* Every input that a test makes is also a seed for tests/fuzz. `start` may be NULL. */
void fixture_keep_seed(const char *kind, const struct hwt_buffer *start, const void *bytes,
		       size_t size);
