/*
 * libhwtrace: the branches, gaps and pauses in a recording of Arm CoreSight or Intel PT trace.
 *
 * Every structure starts with its own size. Later versions add members only at the end, so a
 * program keeps working with a newer library, and can test for a member with an older one.
 * A handle is for one thread at a time; separate handles share nothing.
 */
#ifndef HWTRACE_H
#define HWTRACE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hwtrace hwtrace;

/* Zero it, and set `size`. The strings are copied, and mean what hwtrace's flags do. */
struct hwtrace_options {
	size_t size;
	const char *symfs, *buildid_dir, *vmlinux, *kallsyms;
	uint32_t jobs;	     /* worker threads; 0 for all cores */
	uint32_t per_thread; /* nonzero for thread after thread, and not merged by time */
	const char *guestvmlinux, *guestkallsyms;
};

/*
 * Opens a perf.data file or folder, an archive, or an Arm snapshot folder. `options` may be NULL.
 * Returns 0, or -1 with the reason in hwtrace_error(). Close `*trace` in either case.
 */
int hwtrace_open(hwtrace **trace, const char *path, const struct hwtrace_options *options);
void hwtrace_close(hwtrace *trace);

/* Why the last call failed. `trace` may be NULL, as hwtrace_open() leaves it if memory ran out. */
const char *hwtrace_error(const hwtrace *trace);

/* What may make the result incomplete or wrong; NULL after the last. Decoding can add more. */
const char *hwtrace_warning(const hwtrace *trace, size_t index);

/* Nonzero if an emulator made the trace, whose times then are not those of hardware. */
int hwtrace_is_emulated(const hwtrace *trace);

/* The thread, CPU and time of an event. What is not known is -1, or NULL. */
struct hwtrace_context {
	size_t size;
	uint64_t time; /* nanoseconds, or else clock ticks; 0 if the recording has neither */
	int32_t cpu, pid, tid;
	const char *comm;
};

/* A code address. Its names are NULL if they are not known, and last until the handle closes. */
struct hwtrace_place {
	size_t size;
	uint64_t address; /* 0 as the source of a trace's start, or the target of its end */
	const char *file, *symbol;
	uint64_t symbol_offset;
};

/* The values are those of perf's sample flags. */
enum {
	HWTRACE_BRANCH = 1 << 0,
	HWTRACE_CALL = 1 << 1,
	HWTRACE_RETURN = 1 << 2,
	HWTRACE_CONDITIONAL = 1 << 3,
	HWTRACE_SYSCALL = 1 << 4,
	HWTRACE_ASYNC = 1 << 5,
	HWTRACE_INTERRUPT = 1 << 6,
	HWTRACE_TX_ABORT = 1 << 7,
	HWTRACE_TRACE_BEGIN = 1 << 8,
	HWTRACE_TRACE_END = 1 << 9,
	HWTRACE_IN_TX = 1 << 10
};

/* A taken branch, an interrupt, or a start or end of the trace. */
struct hwtrace_branch {
	size_t size;
	const struct hwtrace_context *context;
	const struct hwtrace_place *from, *to;
	uint32_t flags;
};

/* Trace that was lost, or could not be decoded. */
struct hwtrace_gap {
	size_t size;
	const struct hwtrace_context *context;
	const struct hwtrace_place *where; /* the last that is known */
	const char *cause;		   /* a fixed word, such as "missing_code" */
	const char *description;	   /* for people */

	/* The first bytes of an "unknown_instruction" or "unknown_packet"; for other causes, none.
	 */
	const uint8_t *encoding;
	size_t encoding_size;
};

/* Tracing was off for a while. Nothing was lost, but code may have run unseen. */
struct hwtrace_pause {
	size_t size;
	const struct hwtrace_context *context;
	const char *cause;	 /* a fixed word: "paused", "aux_pause" or "untraced_cpu" */
	const char *description; /* for people */
};

/* Each is called on the caller's thread, and may be NULL. A nonzero result ends the walk. */
struct hwtrace_visitor {
	size_t size;
	void *data;
	int (*branch)(void *data, const struct hwtrace_branch *branch);
	int (*gap)(void *data, const struct hwtrace_gap *gap);
	int (*pause)(void *data, const struct hwtrace_pause *pause);
};

/*
 * Decodes the whole trace from its start, in the order of `hwtrace decode`. What a visitor is given
 * is valid only during its call. Returns 0 at the end, 1 if a visitor ended the walk, and -1 on
 * failure, which includes a trace of which nothing could be decoded. A visitor must not walk or
 * close the handle that calls it.
 */
int hwtrace_walk(hwtrace *trace, const struct hwtrace_visitor *visitor);

#ifdef __cplusplus
}
#endif

#endif
