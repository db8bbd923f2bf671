/*
 * libhwtrace reads recordings of Arm CoreSight and Intel PT trace, with the answers and the
 * refusals of the hwtrace program. It never prints or exits.
 *
 * Errors     A function that can fail returns -1, and hwtrace_error() then says why. To have
 *            decoded nothing is a failure. A gap in the trace is not, unless HWTRACE_STRICT is set.
 * Growth     Every structure starts with its own size. Later versions add members only at the end,
 *            so lists are arrays of pointers. Zero a structure that you fill in, and set `size`.
 * Lifetimes  Functions, and the names in contexts and places, last until the handle closes. What a
 *            hwtrace_get_*() gives is yours to hwtrace_free(), and can be read until that or the
 *            close. An event lasts until its cursor moves, or its visitor returns.
 * Threads    A handle and its cursors are for one thread at a time. Separate handles share nothing.
 */
#ifndef HWTRACE_H
#define HWTRACE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Opening a recording ---- */

typedef struct hwtrace hwtrace;

enum {
	HWTRACE_FORMATTED = 1 << 0, /* the bare buffer has CoreSight formatter frames */
	HWTRACE_INLINE = 1 << 1,    /* reports and calls are of the source's functions */
	HWTRACE_STRICT = 1 << 2	    /* a gap or a warning is a failure */
};

/* The strings are copied. They mean what hwtrace's flags do, and NULL gives the default. */
struct hwtrace_options {
	size_t size;
	const char *symfs, *buildid_dir, *vmlinux, *kallsyms;
	uint32_t jobs;	     /* worker threads; 0 for all cores */
	uint32_t per_thread; /* nonzero to walk thread after thread; all else refuses that */
	const char *guestvmlinux, *guestkallsyms;

	const char *buffer, *raw, *cpu_model, *engine;
	const char *const *registers; /* each is NAME=VALUE, and NULL follows the last */
	const char *const *images;    /* each is FILE[:OFFSET:SIZE][@ADDRESS]; likewise */
	const char *cpu, *pid, *tid, *time, *call; /* the selection, such as "0,2-5" for `cpu` */
	uint64_t flags;				   /* of those above */
};

/*
 * Opens a perf.data file or folder, an archive, an Arm snapshot folder, a bare buffer, or "-".
 * `options` may be NULL. Returns 0 or -1. Close `*trace` in either case.
 */
int hwtrace_open(hwtrace **trace, const char *path, const struct hwtrace_options *options);

/*
 * The same, but a path may also be a counts file or "@LIST", and there may be several, with NULL
 * after the last. Unless they are one recording they are merged, and give only a plain report.
 */
int hwtrace_open_inputs(hwtrace **trace, const char *const *paths,
			const struct hwtrace_options *options);

/* Also closes the cursors that are still open. `trace` may be NULL. */
void hwtrace_close(hwtrace *trace);

/* Why the last call failed. `trace` may be NULL, as hwtrace_open() leaves it if memory ran out. */
const char *hwtrace_error(const hwtrace *trace);

/* What may make the result incomplete or wrong; NULL after the last. Decoding can add more. */
const char *hwtrace_warning(const hwtrace *trace, size_t index);

/* The same for what helps to read the result, such as that counts are of only a part of a run. */
const char *hwtrace_notice(const hwtrace *trace, size_t index);

/* Nonzero if an emulator made the trace, whose times then are not those of hardware. */
int hwtrace_is_emulated(const hwtrace *trace);

/* The unit of all times: "ns", or "ticks" of a clock of unknown rate. NULL if there are none. */
const char *hwtrace_time_unit(const hwtrace *trace);

/* ---- Events ---- */

/* The thread, CPU and time of an event. What is not known is -1, or NULL. */
struct hwtrace_context {
	size_t size;
	uint64_t time; /* 0 if the recording has none */
	int32_t cpu, pid, tid;
	const char *comm;
};

/* A handle has one of these for each function, so compare them by address: names can repeat. */
struct hwtrace_function {
	size_t size;
	const char *name;      /* "net::load"; if stripped, "libc.so.6+0x2a1f0" or "[unknown]" */
	const char *signature; /* "net::load(int)" */
	const char *symbol;    /* "_ZN3net4loadEi"; NULL if it has none */
	const char *file;      /* its program or library; NULL if that is not known */
};

/* A code address. Its names are NULL if they are not known. */
struct hwtrace_place {
	size_t size;
	uint64_t address; /* 0 as the source of a trace's start, or the target of its end */
	const char *file, *symbol;
	uint64_t symbol_offset;
	const struct hwtrace_function *function; /* that it was compiled into; never NULL */
	uint64_t file_offset;			 /* for the kernel and generated code, an address */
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
	const uint8_t *encoding;	   /* the first bytes of an unknown instruction or packet */
	size_t encoding_size;		   /* 0 for other causes */
};

/* Tracing was off for a while. Nothing was lost, but code may have run unseen. */
struct hwtrace_pause {
	size_t size;
	const struct hwtrace_context *context;
	const char *cause;	 /* a fixed word: "paused", "aux_pause" or "untraced_cpu" */
	const char *description; /* for people */
};

/* An instruction that ran. If it took a branch, that is the next event of its thread. */
struct hwtrace_instruction {
	size_t size;
	const struct hwtrace_context *context;
	const struct hwtrace_place *where;
	uint64_t length; /* in bytes */
};

/* ---- Walking: the fastest way through all events, as it decodes on all cores ---- */

/* Each is called on the caller's thread, and may be NULL. A nonzero result ends the walk. */
struct hwtrace_visitor {
	size_t size;
	void *data;
	int (*branch)(void *data, const struct hwtrace_branch *branch);
	int (*gap)(void *data, const struct hwtrace_gap *gap);
	int (*pause)(void *data, const struct hwtrace_pause *pause);
};

/*
 * Decodes the selected trace from its start, in the order of `hwtrace decode`. Returns 0 at the
 * end, 1 if a visitor ended the walk, or -1. A visitor must not close the handle, and anything else
 * that decodes fails there. It may call hwtrace_get_frames().
 */
int hwtrace_walk(hwtrace *trace, const struct hwtrace_visitor *visitor);

/* ---- Cursors: the same events one at a time, in either direction, from any point ---- */

typedef struct hwtrace_cursor hwtrace_cursor;

enum {
	HWTRACE_EVENT_BRANCH = 1 << 0,
	HWTRACE_EVENT_GAP = 1 << 1,
	HWTRACE_EVENT_PAUSE = 1 << 2,
	HWTRACE_EVENT_INSTRUCTION = 1 << 3
};

struct hwtrace_cursor_options {
	size_t size;
	uint32_t kinds;	       /* the events that are wanted; 0 for branches, gaps and pauses */
	uint32_t branch_flags; /* only the branches with one of these flags; 0 for all */
};

/* Of the four pointers, only the one for its kind is not NULL. */
struct hwtrace_event {
	size_t size;
	uint32_t kind;
	const struct hwtrace_branch *branch;
	const struct hwtrace_gap *gap;
	const struct hwtrace_pause *pause;
	const struct hwtrace_instruction *instruction;
};

/* One execution of an instruction. It means the same in any handle of that recording and code. */
struct hwtrace_position {
	size_t size;
	uint64_t instruction; /* how many its thread had run before it, whatever the selection */
	int32_t pid, tid;     /* 0 will do for `pid`, unless two processes had that `tid` */
	uint64_t stream;      /* for `tid` 0 a CPU, and for -1 the number of a stream; else 0 */
};

/*
 * A cursor stands between two events, at first before all. A handle can have any number, and be
 * asked other things meanwhile. `options` may be NULL. Returns 0, or -1 and no cursor.
 */
int hwtrace_cursor_open(hwtrace_cursor **cursor, hwtrace *trace,
			const struct hwtrace_cursor_options *options);
void hwtrace_cursor_close(hwtrace_cursor *cursor);

/*
 * These step over one event, so one after the other gives the same event twice. They return 1, or
 * 0 if there is no further event in that direction, or -1.
 */
int hwtrace_cursor_next(hwtrace_cursor *cursor, const struct hwtrace_event **event);
int hwtrace_cursor_prev(hwtrace_cursor *cursor, const struct hwtrace_event **event);

/*
 * These move to just before a selected instruction, to just before the first event at `time` or
 * later, or to an end. They return 0 or -1. The first two read the whole trace, the first time.
 */
int hwtrace_cursor_seek(hwtrace_cursor *cursor, const struct hwtrace_position *position);
int hwtrace_cursor_seek_time(hwtrace_cursor *cursor, uint64_t time);
int hwtrace_cursor_seek_start(hwtrace_cursor *cursor);
int hwtrace_cursor_seek_end(hwtrace_cursor *cursor);

/*
 * The position of the instruction or branch just returned, which lasts as long as that. A gap, an
 * interrupt or an end of the trace has its thread's last instruction on that CPU, and a start the
 * next. Returns 0; or -1 for a pause, and if none of the thread's code there could be decoded.
 */
int hwtrace_cursor_position(hwtrace_cursor *cursor, const struct hwtrace_position **position);

/* ---- Answers. Each function returns 0, or else -1 and NULL. ---- */

/* Frees an answer. It may be NULL, and its handle may have been closed. */
void hwtrace_free(const void *answer);

/* A function that is running, and the line that it is at. */
struct hwtrace_frame {
	size_t size;
	const struct hwtrace_function *function;
	const struct hwtrace_place *where; /* the instruction; in a caller, its call */
	const char *source_file;	   /* NULL without debug information */
	uint32_t line;
	uint32_t is_inlined; /* in the next frame, which has the same place */
};

struct hwtrace_stack {
	size_t size;
	const struct hwtrace_frame *const *frames; /* innermost first; there is at least one */
	size_t frame_count;
	uint32_t is_whole; /* it reaches the start of its thread, so no caller is missing */
};

/* The line of one of the handle's places, and the functions that are inlined there. */
int hwtrace_get_frames(hwtrace *trace, const struct hwtrace_place *place,
		       const struct hwtrace_stack **answer);

/*
 * The call stack at an instruction, with inlined frames. It follows the trace from its start, or on
 * from the last position that was asked for. So ask in order; only short steps back are as cheap.
 */
int hwtrace_get_stack(hwtrace *trace, const struct hwtrace_position *position,
		      const struct hwtrace_stack **answer);

struct hwtrace_report_options {
	size_t size;
	uint64_t inclusive; /* nonzero to follow stacks, for times and inclusive counts */
};

struct hwtrace_function_count {
	size_t size;
	const struct hwtrace_function *function;
	uint64_t instructions, calls;
	uint64_t cycles;		 /* 0 unless the trace counts them */
	uint64_t inclusive_instructions; /* 0 without `inclusive` */
	uint64_t time, inclusive_time;	 /* likewise, and 0 if the trace has no timestamps */
	uint32_t is_inlined;		 /* an inlined copy ran, so `calls` is an estimate */
};

struct hwtrace_thread_count {
	size_t size;
	int32_t pid, tid;
	const char *comm;
	uint64_t instructions;
};

/* All the gaps with one cause, in one file. */
struct hwtrace_problem {
	size_t size;
	const char *cause, *description; /* as in struct hwtrace_gap */
	uint64_t gaps;			 /* 0 if it only prolonged other gaps */
};

/* Functions and threads come busiest first. Merged inputs list no threads or problems. */
struct hwtrace_report {
	size_t size;
	uint64_t instructions, branches, gaps, pauses;
	const struct hwtrace_function_count *const *functions;
	size_t function_count;
	const struct hwtrace_thread_count *const *threads;
	size_t thread_count;
	const struct hwtrace_problem *const *problems;
	size_t problem_count;
};

/* Counts the selected trace exactly, as `hwtrace report` does. `options` may be NULL. */
int hwtrace_get_report(hwtrace *trace, const struct hwtrace_report_options *options,
		       const struct hwtrace_report **answer);

struct hwtrace_calls_options {
	size_t size;
	const char *sort; /* "time", "instructions" or "cycles"; NULL for hwtrace's default */
	uint64_t top;	  /* only so many of the slowest; 0 for all */
};

/* One call, from its entry to its exit. Its costs include those of what it called. */
struct hwtrace_call {
	size_t size;
	const struct hwtrace_function *function;
	const char *id;				 /* for the option `call`, and for the program */
	const struct hwtrace_position *position; /* of its first instruction */
	uint64_t instructions;
	uint64_t cycles;	  /* 0 unless the trace counts them */
	uint64_t start, duration; /* these and the next are 0 if the trace has no timestamps */
	uint64_t switched_out, untraced; /* the parts of `duration` in which it was not seen */
};

struct hwtrace_calls {
	size_t size;
	const struct hwtrace_call *const *calls; /* slowest first */
	size_t call_count;
	const char *sort; /* what "slowest" came to mean */
	uint64_t whole;	  /* how many there are in all */
	uint64_t cut;	  /* more that are left out, as their start or end is not in the trace */
};

/* The calls of a function, named as for `hwtrace report --function`. `options` may be NULL. */
int hwtrace_get_calls(hwtrace *trace, const char *function,
		      const struct hwtrace_calls_options *options,
		      const struct hwtrace_calls **answer);

/* How a process died of a signal, or firmware of a fault. What is not known is -1, or NULL. */
struct hwtrace_crash {
	size_t size;
	const char *kind;	 /* a fixed word: "fault", "bad_target", "raised" or "killed" */
	const char *exception;	 /* on Cortex-M, such as "HardFault" */
	const char *description; /* for people: a few lines, with any reasons for doubt */
	int32_t signal;		 /* Linux's number; 0 if there is none or it is not known */
	int32_t pid, tid;
	uint32_t is_in_doubt; /* the thread, the instruction or the cause is inferred or inexact */
	const struct hwtrace_place *where; /* the instruction that is to blame */
	const uint64_t *address;	   /* that it could not access, or for "bad_target" go to */
	const struct hwtrace_stack *stack;
	const struct hwtrace_position *position; /* of the last instruction to finish before */
};

/* The crash that `hwtrace report` shows. If there was none, it returns 0 and NULL. */
int hwtrace_get_crash(hwtrace *trace, const struct hwtrace_crash **answer);

#ifdef __cplusplus
}
#endif

#endif
