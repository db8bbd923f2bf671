/*
 * The function sends a known word through the trace, as one call for each bit. It runs in a fork of
 * this process, so it needs no other file, no symbols and no exec.
 */
#include "selftest/probe.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/kernel/kernel.h"
#include "selftest/checks.h"

#define WORD UINT64_C(0x9e3779b97f4a7c15)
#define WORD_BITS 64

/* ---- The child ---- */

static volatile uint64_t word = WORD;
static volatile unsigned zeros, ones;

static __attribute__((noinline)) void send_zero(void)
{
	zeros++;
}

static __attribute__((noinline)) void send_one(void)
{
	ones++;
}

static void send_word(void)
{
	for (unsigned bit = 0; bit < WORD_BITS; bit++)
		(word >> bit & 1 ? send_one : send_zero)();
}

static bool move_to(int pid, int cpu)
{
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	return sched_setaffinity(pid, sizeof(only), &only) == 0;
}

static void run_child(int gate, const struct hwt_idset *cpus)
{
	char go;

	if (read(gate, &go, 1) == 1) {
		hwt_idset_each(cpu, cpus) {
			if (move_to(0, (int)cpu))
				send_word();
		}
	}
	_exit(0);
}

/* ---- Recording ---- */

/* A cpuset may keep this process off some of them. */
static enum hwt_status choose_cpus(struct hwt_idset *cpus, const struct hwt_record_options *asked,
				   const struct hwt_host *host, struct hwt_error *err)
{
	enum hwt_status status = HWT_OK;
	cpu_set_t before;

	if (sched_getaffinity(0, sizeof(before), &before) != 0)
		return hwt_fail_errno(err, "cannot tell which CPUs may be used");
	hwt_idset_each(cpu, &host->online) {
		if (status == HWT_OK && hwt_idset_admits(&asked->cpus, (int)cpu) &&
		    move_to(0, (int)cpu))
			status = hwt_idset_add(cpus, (int)cpu, err);
	}
	sched_setaffinity(0, sizeof(before), &before);
	if (status == HWT_OK && !cpus->ranges.count)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED, "it may run on none of those CPUs");
	return status;
}

static enum hwt_status copy_trace_event(struct hwt_event_list *events,
					const struct hwt_event_spec *asked, struct hwt_error *err)
{
	struct hwt_event_spec copy = {
		.text = asked->name, .name = asked->name, .sink = asked->sink, .user = true
	};

	HWT_TRY(hwt_vec_add(&events->specs, copy, err));
	hwt_vec_each(term, &asked->terms)
		HWT_TRY(hwt_vec_add(&events->specs.items[0].terms, *term, err));
	return HWT_OK;
}

static void on_stage(struct hwt_recorder *recorder, enum hwt_recorder_stage stage)
{
	const struct hwt_probe *probe = (const struct hwt_probe *)recorder;

	if (stage == HWT_RECORDER_STARTED)
		(void)!write(probe->gate, "", 1);
}

static enum hwt_status record_child(struct hwt_probe *probe, struct hwt_record_options *options,
				    const struct hwt_host *host, struct hwt_error *err)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) != 0)
		return hwt_fail_errno(err, "cannot make a pipe");

	int pid = fork();
	if (pid == 0) {
		close(ends[1]);
		run_child(ends[0], &probe->cpus);
	}
	probe->gate = ends[1];
	probe->recorder = (struct hwt_recorder){ .options = options, .on_stage = on_stage };

	enum hwt_status status = pid < 0 ? hwt_fail_errno(err, "cannot start a process")
					 : hwt_idset_add(&options->pids, pid, err);
	if (status == HWT_OK) {
		move_to(pid, probe->cpus.ranges.items->first);
		status = hwt_record_kernel(&probe->recorder, host, err);
	}
	close(ends[0]);
	close(ends[1]);
	if (pid > 0)
		waitpid(pid, NULL, 0);
	probe->recorder.options = NULL;
	return status;
}

static enum hwt_status record(struct hwt_probe *probe, const struct hwt_record_options *asked,
			      const struct hwt_host *host, const char *path, struct hwt_error *err)
{
	struct hwt_record_options options HWT_CLEANUP(hwt_record_options_fini) = {
		.output = path,
		.wants_finest_timing = asked->wants_finest_timing,
		.per_thread = asked->per_thread && !hwt_is_cpu_wide(asked),
		.timestamps = asked->timestamps,
		.aux_size = asked->aux_size,
		.has_flush_interval =
			true, /* of 0, since each move to another CPU empties the sink */
	};
	struct hwt_host chosen = *host;

	/* The other CPUs may not support the event, so the recorder is not shown them. */
	if (asked->cpus.ranges.count) {
		chosen.online = chosen.present = probe->cpus;
		chosen.cpu_limit = 0;
	}
	HWT_TRY(copy_trace_event(&options.events, hwt_events_trace(&asked->events), err));
	return record_child(probe, &options, &chosen, err);
}

/* ---- Comparing ---- */

/* The calls decoded from one CPU. */
struct received {
	uint64_t calls, wrong;
};

struct receiver {
	HWT_VEC(struct received) cpus; /* by CPU + 1; the first is for trace that names no CPU */
};

static void receiver_fini(struct receiver *receiver)
{
	hwt_vec_fini(&receiver->cpus);
}

static void receive(const struct receiver *receiver, const struct hwt_origin *origin,
		    const struct hwt_branch *branch)
{
	size_t index = (size_t)origin->stream->cpu + 1;
	bool is_one = branch->to.address == (uintptr_t)send_one;

	if (!(branch->flags & HWT_BRANCH_CALL) || index >= receiver->cpus.count ||
	    !(is_one || branch->to.address == (uintptr_t)send_zero))
		return;

	struct received *received = &receiver->cpus.items[index];
	received->wrong += is_one != (WORD >> received->calls++ % WORD_BITS & 1);
}

static enum hwt_status compare(const struct hwt_probe *probe, const struct receiver *receiver,
			       struct hwt_error *err)
{
	bool names_cpus = !receiver->cpus.items->calls;
	uint64_t made = WORD_BITS * (names_cpus ? 1 : hwt_idset_count(&probe->cpus));

	hwt_idset_each(cpu, &probe->cpus) {
		const struct received *got = &receiver->cpus.items[names_cpus ? cpu + 1 : 0];

		if (got->calls != made || got->wrong)
			return hwt_fail(err, HWT_ERR_CORRUPT,
					"its trace from CPU %d decodes to %" PRIu64
					" calls, %" PRIu64 " of them wrong, where it made %" PRIu64,
					(int)cpu, got->calls, got->wrong, made);
	}
	return HWT_OK;
}

/* A CoreSight configuration, such as autofdo, may trace only in bursts. */
static bool shows_all_flow(const struct hwt_metadata *metadata)
{
	return hwt_metadata_shows_flow(metadata) && (metadata->protocol != HWT_PROTOCOL_CS_ETM ||
						     !(metadata->trace_event->attr.config2 >> 32));
}

static enum hwt_status check(struct hwt_probe *probe, const struct hwt_host *host, const char *path,
			     struct hwt_error *err)
{
	struct hwt_decoding decoding HWT_CLEANUP(hwt_decoding_fini) = { 0 };
	struct receiver receiver HWT_CLEANUP(receiver_fini) = { 0 };
	struct hwt_flow_event event;

	if (!probe->recorder.result.trace_bytes)
		return hwt_fail(err, HWT_ERR_SYSTEM, "it gave no trace");
	HWT_TRY(hwt_decoding_open(&decoding, path, err));
	probe->has_compared = shows_all_flow(&hwt_session_recording(decoding.session)->metadata);
	if (!probe->has_compared)
		return HWT_OK;
	HWT_TRY(hwt_vec_add(&receiver.cpus, (struct received){ 0 }, err)); /* for an unknown CPU */
	for (int cpu = 0; cpu < host->cpu_limit; cpu++)
		HWT_TRY(hwt_vec_add(&receiver.cpus, (struct received){ 0 }, err));
	HWT_TRY(hwt_decoding_start_walk(&decoding, err));
	do {
		HWT_TRY(hwt_session_next(decoding.session, &event, err));
		if (event.kind == HWT_FLOW_BRANCH)
			receive(&receiver, event.origin, &event.branch);
	} while (event.kind != HWT_FLOW_END);
	return compare(probe, &receiver, err) == HWT_OK ? HWT_OK
							: hwt_append_first_gap(&decoding, err);
}

/* The plan has already warned of CPUs that have no trace unit or no sink. */
static enum hwt_status drop_untraced_cpus(struct hwt_probe *probe, struct hwt_error *err)
{
	struct hwt_idset all HWT_CLEANUP(hwt_idset_fini) = probe->cpus;

	probe->cpus = (struct hwt_idset){ 0 };
	hwt_idset_each(cpu, &all) {
		if (!hwt_idset_has(&probe->recorder.result.untraced_cpus, (int)cpu))
			HWT_TRY(hwt_idset_add(&probe->cpus, (int)cpu, err));
	}
	return HWT_OK;
}

enum hwt_status hwt_probe_run(struct hwt_probe *probe, const struct hwt_record_options *asked,
			      const struct hwt_host *host, struct hwt_error *err)
{
	struct hwt_trial trial HWT_CLEANUP(hwt_trial_fini) = { 0 };

	HWT_TRY(choose_cpus(&probe->cpus, asked, host, err));
	HWT_TRY(hwt_trial_make_folder(&trial, err));
	HWT_TRY(record(probe, asked, host, trial.data, err));
	HWT_TRY(drop_untraced_cpus(probe, err));
	return check(probe, host, trial.data, err);
}

void hwt_probe_fini(struct hwt_probe *probe)
{
	hwt_recorder_fini(&probe->recorder);
	hwt_idset_fini(&probe->cpus);
}
