/* Off-CPU time: when each thread was switched out, according to the recording's switch records. */
#pragma once

#include "perfdata/record.h"

struct hwt_off_cpu_span {
	uint64_t from, until;
	int tid;
};

/* A zeroed one is empty. */
struct hwt_off_cpu {
	HWT_VEC(struct hwt_off_cpu_span) list; /* once complete, by thread and then time */
	bool are_known;
};

/* Ignores all but switch records. */
enum hwt_status hwt_off_cpu_add_record(struct hwt_off_cpu *off_cpu, const struct hwt_record *record,
				       struct hwt_error *err);
void hwt_off_cpu_complete(struct hwt_off_cpu *off_cpu);
void hwt_off_cpu_fini(struct hwt_off_cpu *off_cpu);

/* Gives the range of `list` that holds one thread's spans. */
void hwt_off_cpu_of(const struct hwt_off_cpu *off_cpu, int tid, size_t *first, size_t *end);

/* The start of the thread's first span that ends after `time`; UINT64_MAX if there is none. */
uint64_t hwt_off_cpu_next(const struct hwt_off_cpu *off_cpu, int tid, uint64_t time);
