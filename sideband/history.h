/*
 * Who ran which code when: threads, their address spaces and context switches. One pass over the
 * side-band records builds these tables. They are then read-only, so workers can decode any part of
 * a trace in any order.
 *
 * A `stamp` orders records: it is a record's time, or its file offset if the recording has no
 * times.
 */
#pragma once

#include "sideband/changes.h"
#include "sideband/exits.h"
#include "sideband/guest.h"
#include "sideband/off_cpu.h"
#include "sideband/space.h"

/* A thread, for as long as its name and address space stay the same. */
struct hwt_task {
	uint64_t since; /* a stamp */
	int pid, tid;
	const char *comm;	 /* NULL if unknown */
	struct hwt_space *space; /* may be NULL */
};

/* A thread getting a CPU. */
struct hwt_switch {
	uint64_t stamp, time;
	int cpu, tid;
	enum hwt_switch_kind kind;
};

struct hwt_switches {
	const struct hwt_switch *items;
	size_t count;
};

/* One thread over its life. */
struct hwt_timeline {
	HWT_VEC(struct hwt_task) tasks;
	int forked_by;	    /* a thread of another process; 0 if there was no such fork */
	uint64_t forked_at; /* a stamp */
};

/* The context switches of one CPU. */
struct hwt_schedule {
	HWT_VEC(struct hwt_switch) switches;
};

/*
 * All the code that a thread could run at one time: its process's mappings and the kernel's. Equal
 * maps have the same code.
 */
struct hwt_memory_map {
	struct hwt_view own;
	size_t kernel_mapping_count;
};

/* A file was mapped over another. */
struct hwt_replacement {
	int pid; /* 0 if there was none */
	uint64_t address;
	const struct hwt_image *before, *after;
};

struct hwt_history {
	struct hwt_images images;
	struct hwt_space kernel;
	struct hwt_space given; /* files that the user named; they hide other mappings */
	struct hwt_space vm;	/* the code of virtual machines that ran on the traced host */
	struct hwt_guest guest; /* if present, the only source of code */
	HWT_VEC(struct hwt_switch) switches; /* in order of time */
	HWT_VEC(struct hwt_stamp) execs;     /* those that replaced a known program; sorted */
	struct hwt_off_cpu off_cpu;
	struct hwt_exits exits;

	/*
	 * The recorder ran in a PID namespace, so its thread IDs differ from those in CoreSight's
	 * trace.
	 */
	bool is_seen_from_container;

	/* A bare buffer has no host to tell from its guests, so `given` is the code of both. */
	bool given_serves_guests;
	struct hwt_replacement first_replacement;

	struct hwt_changes changes; /* its list is freed once the tables are built */
	HWT_VEC(struct hwt_space *) spaces;
	struct hwt_map timelines;  /* by tid */
	struct hwt_map schedules;  /* by CPU */
	struct hwt_map cpu_spaces; /* by CPU: the memory of a snapshot, which has no processes */
	struct hwt_arena arena;
};

/* ---- Building ---- */

void hwt_history_init(struct hwt_history *history, const struct hwt_search_options *search,
		      struct hwt_notes *notes);
void hwt_history_fini(struct hwt_history *history);

/* Ignores records that say nothing of threads or code. */
enum hwt_status hwt_history_add_record(struct hwt_history *history, const struct hwt_record *record,
				       struct hwt_error *err);

/* Adds code that is mapped for the whole recording: on one CPU, or with HWT_NONE on all. */
enum hwt_status hwt_history_add_fixed_mapping(struct hwt_history *history, int cpu,
					      struct hwt_mapping mapping, struct hwt_error *err);

/* After the last record: builds the tables. */
enum hwt_status hwt_history_complete(struct hwt_history *history,
				     const struct hwt_features *features,
				     const struct hwt_metadata *metadata, struct hwt_error *err);

/* A step of that, which sets `first_replacement`. It needs the queries below to work already. */
void hwt_history_find_replacement(struct hwt_history *history, const struct hwt_metadata *metadata);

/* ---- Queries ---- */

/* A thread as it was at `stamp`. One that the recording never mentions has no name or code. */
struct hwt_task hwt_history_task(const struct hwt_history *history, int tid, uint64_t stamp);

/*
 * The last stamp at which hwt_history_task() gives the same answer; UINT64_MAX if it always will.
 */
uint64_t hwt_history_task_end(const struct hwt_history *history, int tid, uint64_t stamp);

/* How many threads the records give a process. It searches them all. */
size_t hwt_history_thread_count(const struct hwt_history *history, int pid);

/* Whether any thread executed a program after `from`, and by `until`. */
bool hwt_history_has_exec(const struct hwt_history *history, uint64_t from, uint64_t until);

/*
 * For a thread that ran `address` at about `*stamp`. If only the program before an exec had code
 * there, this gives the thread as it was before the exec, and moves the stamp back.
 */
struct hwt_task hwt_history_task_running(const struct hwt_history *history, int tid,
					 uint64_t address, uint64_t *stamp);

struct hwt_memory_map hwt_history_memory_map(const struct hwt_history *history,
					     const struct hwt_task *task, int cpu, uint64_t stamp);

/* The same in a whole machine, whose trace says which generation of its code to use. */
static inline struct hwt_memory_map hwt_history_guest_memory_map(const struct hwt_history *history,
								 uint32_t generation)
{
	return (struct hwt_memory_map){ .own = hwt_space_view(&history->guest.space, generation) };
}

/* The code of a virtual machine on the traced host. None of the host's is part of it. */
static inline struct hwt_memory_map hwt_history_vm_memory_map(const struct hwt_history *history)
{
	return (struct hwt_memory_map){ .own = { &history->vm, history->vm.stamps.count } };
}

/* The mapping at an address, cut down to the part that no other hides. False if there is none. */
bool hwt_history_find(const struct hwt_history *history, struct hwt_memory_map memory_map,
		      uint64_t address, struct hwt_mapping *found);

/* The thread that last got `cpu` at or before `stamp`, or HWT_NONE. */
int hwt_history_running(const struct hwt_history *history, int cpu, uint64_t stamp);

/* The switches on `cpu` that are later than `from`, and no later than `until`. */
struct hwt_switches hwt_history_switches(const struct hwt_history *history, int cpu, uint64_t from,
					 uint64_t until);

/* The first stamp after `stamp` at which `cpu` or the memory map changes; else UINT64_MAX. */
uint64_t hwt_history_next_change(const struct hwt_history *history, int cpu,
				 struct hwt_memory_map memory_map, uint64_t stamp);
