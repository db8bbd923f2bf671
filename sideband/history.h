/*
 * Who ran which code when. One pass over the side-band builds these tables, and they are then
 * read-only, so workers can decode any part of a trace in any order.
 */
#pragma once

#include "sideband/changes.h"
#include "sideband/guest.h"
#include "sideband/off_cpu.h"
#include "sideband/space.h"

/* A thread during a stretch in which its name and address space stay the same. */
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
};

/* The context switches of one CPU. */
struct hwt_schedule {
	HWT_VEC(struct hwt_switch) switches;
};

/* All the code that a thread could run at one moment. Two equal scenes show the same code. */
struct hwt_memory_map {
	struct hwt_view own;
	size_t kernel_age;
};

/* One file's code took the place of another's. */
struct hwt_replacement {
	int pid; /* 0 if there was none */
	uint64_t address;
	const struct hwt_image *before, *after;
};

struct hwt_history {
	struct hwt_images images;
	struct hwt_space kernel;
	struct hwt_space given;		     /* what the user supplied, which covers all else */
	struct hwt_guest guest;		     /* if there is one, its code is all there is */
	HWT_VEC(struct hwt_switch) switches; /* in order of time */
	HWT_VEC(struct hwt_stamp) execs;     /* that replaced a known program; in order */
	struct hwt_off_cpu off_cpu;

	/* The records have the IDs of a PID namespace, and so not those in CoreSight's trace. */
	bool is_seen_from_container;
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

/* Takes what it needs from any record. */
enum hwt_status hwt_history_add_record(struct hwt_history *history, const struct hwt_record *record,
				       struct hwt_error *err);

/* Code that one CPU always has, or with HWT_NONE, that all have. */
enum hwt_status hwt_history_give(struct hwt_history *history, int cpu, struct hwt_mapping mapping,
				 struct hwt_error *err);

/* After the last record: builds the tables. */
enum hwt_status hwt_history_complete(struct hwt_history *history,
				     const struct hwt_features *features,
				     const struct hwt_metadata *metadata, struct hwt_error *err);

/* A step of that, which sets `first_replacement`. It needs the queries below to work already. */
void hwt_history_find_replacement(struct hwt_history *history, const struct hwt_metadata *metadata);

/* ---- Queries ---- */

/* A thread as it was at `stamp`. One that the recording never mentions has no name or code. */
struct hwt_task hwt_history_task(const struct hwt_history *history, int tid, uint64_t stamp);

/* The last stamp for which that gives the same; UINT64_MAX if the thread changes no more. */
uint64_t hwt_history_task_end(const struct hwt_history *history, int tid, uint64_t stamp);

/* Whether any thread executed a program after `from`, and by `until`. */
bool hwt_history_has_exec(const struct hwt_history *history, uint64_t from, uint64_t until);

/*
 * A thread that is known to have run `address` at about `*stamp`. If only the program
 * before an exec had code there, this gives that, and moves the stamp back to it.
 */
struct hwt_task hwt_history_task_running(const struct hwt_history *history, int tid,
					 uint64_t address, uint64_t *stamp);

struct hwt_memory_map hwt_history_memory_map(const struct hwt_history *history,
					     const struct hwt_task *task, int cpu, uint64_t stamp);

/* The same in a guest, whose trace says which generation of its code to use. */
static inline struct hwt_memory_map hwt_history_guest_memory_map(const struct hwt_history *history,
								 uint32_t generation)
{
	return (struct hwt_memory_map){ .own = hwt_space_view(&history->guest.space, generation) };
}

/* What is at an address, cut down to the part that nothing else covers. False if nothing. */
bool hwt_history_find(const struct hwt_history *history, struct hwt_memory_map memory_map,
		      uint64_t address, struct hwt_mapping *found);

/* The thread that last got `cpu` at or before `stamp`, or HWT_NONE. */
int hwt_history_running(const struct hwt_history *history, int cpu, uint64_t stamp);

/* Those of `cpu` after `from`, and by `until`. */
struct hwt_switches hwt_history_switches(const struct hwt_history *history, int cpu, uint64_t from,
					 uint64_t until);

/* When `cpu` next changes threads, or the scene changes, after `stamp`. UINT64_MAX if never. */
uint64_t hwt_history_next_change(const struct hwt_history *history, int cpu,
				 struct hwt_memory_map memory_map, uint64_t stamp);
