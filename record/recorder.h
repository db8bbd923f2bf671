/*
 * A recording in progress: the traced command, control requests, the output file, and the
 * statistics for the final summary. The hardware (kernel/) and emulated (emulate/) back ends
 * both use it.
 */
#pragma once

#include <limits.h>
#include <sys/utsname.h>

#include "base/string_map.h"
#include "record/control.h"
#include "record/file.h"
#include "record/fingerprints.h"
#include "record/options.h"

/* The limits on the trace buffers, from which cli/ makes its advice about lost trace. */
struct hwt_buffer_limits {
	size_t area_size, larger_area_size; /* of each AUX area: as recorded, and to try next */
	uint64_t memlock_needed; /* the RLIMIT_MEMLOCK for that; 0 if the present one will do */
	bool traces_kernel;

	/* A sink that overflowed or is smaller than the area; empty if there is none. */
	char sink[NAME_MAX + 1];
	uint64_t sink_size;
	bool sink_is_etr; /* whose buffer the kernel allocates, so its size is not fixed */
	char better_sink[NAME_MAX + 1]; /* one that the same CPUs reach, or empty */
};

struct hwt_record_result {
	enum hwt_protocol protocol;
	uint64_t trace_bytes, samples, snapshots, hits;

	uint64_t pauses, paused_ns;
	bool has_paused_to_flush;

	/* How often trace was lost. No trace unit counts the bytes that it could not write. */
	uint64_t truncations;	 /* the AUX area was full */
	uint64_t sink_overflows; /* a CoreSight sink was full, though the area had room */
	uint64_t sink_races;	 /* its driver left it halted */
	uint64_t failed_starts;
	uint64_t vmx_losses; /* Intel PT was off, as KVM had the CPU */
	uint64_t lost_records;
	struct hwt_idset untraced_cpus; /* for some or all of the time */

	bool has_shared_sink;
	struct hwt_buffer_limits limits;
};

/* A recorder that is killed loses only the trace that it was handed within this time. */
#define HWT_SAVE_INTERVAL_MS 250

enum hwt_recorder_stage {
	HWT_RECORDER_READY,   /* all is set up, and nothing has run yet */
	HWT_RECORDER_STARTED, /* recording is on, unless -D holds it back */
};

/* Set the first four members, and zero the rest. */
struct hwt_recorder {
	const struct hwt_record_options *options;
	void (*on_stage)(struct hwt_recorder *recorder, enum hwt_recorder_stage stage);
	hwt_explain_fn *explain; /* adds advice to the file's warnings; may be NULL */
	bool is_verbose;

	struct hwt_notes notes;
	struct hwt_buffer log; /* for -v: each attr and each open */
	struct hwt_record_result result;

	struct hwt_child child;
	struct hwt_control control;
	struct hwt_record_file file;
	struct hwt_perf_writer writer;
	struct hwt_features features;
	struct hwt_string_map build_ids; /* by path */
	struct hwt_fingerprints fingerprints;
	struct utsname host;

	bool was_enabled;     /* by a request */
	uint64_t disabled_at; /* by hwt_now(); 0 unless a request has paused the recording */
};

/* Waits for the command, which may outlive its recording. Its status stays in `child`. */
void hwt_recorder_fini(struct hwt_recorder *recorder);

/* Starts the file under a temporary name. `events` must last until it is finished. */
enum hwt_status hwt_recorder_begin_file(struct hwt_recorder *recorder,
					const struct hwt_perf_event *events, size_t event_count,
					struct hwt_metadata *metadata, struct hwt_error *err);

/* Recording has really begun: the file gets its name, and the timer of -D starts. */
enum hwt_status hwt_recorder_commit(struct hwt_recorder *recorder, struct hwt_error *err);

/* Ends a pass over the buffers, so that all so far is on disk. */
enum hwt_status hwt_recorder_end_round(struct hwt_recorder *recorder, struct hwt_error *err);

/* Saves how a process ended. Completing the file does that for the command. */
enum hwt_status hwt_recorder_note_termination(struct hwt_recorder *recorder,
					      struct hwt_termination termination,
					      struct hwt_error *err);

/* Completes the file. A back end first sets any `features` that it knows better than uname. */
enum hwt_status hwt_recorder_finish_file(struct hwt_recorder *recorder, struct hwt_error *err);

/* The first build ID that was noted for a path, or NULL. One of size 0 stands for none. */
const struct hwt_build_id *hwt_recorder_build_id(const struct hwt_recorder *recorder,
						 const char *path);
enum hwt_status hwt_recorder_note_build_id(struct hwt_recorder *recorder, const char *path,
					   const struct hwt_build_id *id, struct hwt_error *err);

/* Adds a warning that is shown at the end of the recording, and whenever the file is read. */
enum hwt_status hwt_recorder_warn(struct hwt_recorder *recorder, struct hwt_error *err,
				  const char *format, ...) HWT_PRINTF(3);

/* The same for an error that the recording survives. */
enum hwt_status hwt_recorder_warn_of(struct hwt_recorder *recorder, const struct hwt_error *problem,
				     struct hwt_error *err);

/* Something that was to be recorded has run on that CPU, and is missing. */
enum hwt_status hwt_recorder_note_untraced(struct hwt_recorder *recorder, int cpu,
					   struct hwt_error *err);

/* As hwt_control_next(), but a snapshot is asked for only in snapshot mode. Times the pauses. */
enum hwt_request hwt_recorder_next_request(struct hwt_recorder *recorder);

/* Writes a TRIGGER record, unless there have been enough. */
enum hwt_status hwt_recorder_note_hit(struct hwt_recorder *recorder, struct hwt_sample_id where,
				      uint64_t address, struct hwt_error *err);

/* Whether --trigger has had all its hits. */
static inline bool hwt_recorder_has_all_hits(const struct hwt_recorder *recorder)
{
	return recorder->result.hits >= hwt_max(recorder->options->trigger_count, 1);
}
