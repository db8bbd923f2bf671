#include "format/words.h"

#include <stdio.h>

static const char *plain_kind(unsigned flags)
{
	switch (flags & ~(unsigned)HWT_BRANCH) {
	case HWT_BRANCH_CONDITIONAL:
		return "jcc";
	case HWT_BRANCH_CALL:
		return "call";
	case HWT_BRANCH_RETURN:
		return "return";
	case HWT_BRANCH_CALL | HWT_BRANCH_SYSCALL:
		return "syscall";
	case HWT_BRANCH_RETURN | HWT_BRANCH_SYSCALL:
		return "sysret";
	case HWT_BRANCH_CALL | HWT_BRANCH_INTERRUPT:
		return "int";
	case HWT_BRANCH_RETURN | HWT_BRANCH_INTERRUPT:
		return "iret";
	case HWT_BRANCH_CALL | HWT_BRANCH_INTERRUPT | HWT_BRANCH_ASYNC:
		return "hw int";
	case HWT_BRANCH_ASYNC:
		return "async";
	case HWT_BRANCH_TX_ABORT:
		return "tx abrt";
	default:
		return "jmp";
	}
}

struct hwt_kind_name hwt_branch_kind(unsigned flags)
{
	unsigned plain = flags & ~(unsigned)(HWT_BRANCH_BEGIN | HWT_BRANCH_END | HWT_BRANCH_IN_TX);
	const char *edge = flags & HWT_BRANCH_BEGIN ? "tr strt"
			   : flags & HWT_BRANCH_END ? "tr end"
						    : NULL;
	struct hwt_kind_name name;

	if (edge && plain != HWT_BRANCH)
		snprintf(name.text, sizeof(name.text), "%-7s %s", edge, plain_kind(plain));
	else
		snprintf(name.text, sizeof(name.text), "%s", edge ? edge : plain_kind(plain));
	return name;
}

static const struct {
	const char *key;
	unsigned perf_code;
	const char *what, *remedy;
} causes[HWT_GAP_CAUSES] = {
	[HWT_GAP_NO_MAPPING] = { "no_mapping", 5, "no code is known to be mapped",
				 "the recording does not say what was there: it may be generated "
				 "code, or its side-band was lost. --image FILE@ADDRESS supplies "
				 "code" },
	[HWT_GAP_MISSING_CODE] = { "missing_code", 5, "missing code",
				   "copy the file from the traced machine, and pass its folder "
				   "with --symfs DIR" },
	[HWT_GAP_MISMATCHED_CODE] = { "mismatched_code", 5, "mismatched code",
				      "pass a folder that holds the build that ran with --symfs "
				      "DIR" },
	[HWT_GAP_DISAGREEMENT] = { "trace_and_code_disagree", 6, "the trace does not fit the code",
				   "the file may not be the one that ran (pass that with --symfs "
				   "DIR), or the code changed as it ran, "
				   "or the trace is damaged" },
	[HWT_GAP_UNKNOWN_RETURN] = { "unknown_return", 6, "a return whose call was not decoded",
				     "mend the gap before it, or record with intel_pt/noretcomp/ "
				     "or without cs_etm's retstack" },
	[HWT_GAP_NO_SYNC] = { "no_sync", 4, "trace with no sync point before it",
			      "decoding can only start at a sync point: record with a larger "
			      "buffer (-m ,SIZE), "
			      "or for Intel PT a shorter psb_period" },
	[HWT_GAP_BAD_PACKET] = { "bad_packet", 3,
				 "damaged trace, passed over up to the next sync point",
				 "`hwtrace dump` shows the packets; if the file was copied, check "
				 "the copy" },
	[HWT_GAP_OVERFLOW] = { "overflow", 7,
			       "overflow: the trace unit could not keep up and dropped packets",
			       "record less: user space only (/u), fewer CPUs, or fewer timing "
			       "packets" },
	[HWT_GAP_TRUNCATED] = { "truncated", 8,
				"truncated trace: the buffer filled before it was read",
				"record with a larger buffer (-m ,SIZE), or record less. An ETF or "
				"ETB has a fixed size, and needs a short --flush-interval" },
	[HWT_GAP_NO_DATA] = { "no_data", 8, "trace that the kernel announced is not in the file",
			      "the recorder did not save it: record again" },
	[HWT_GAP_NOT_STARTED] = { "not_started", 8, "the trace unit failed to start",
				  "its sink was busy with another recording, or it rejects a term "
				  "or filter; `hwtrace doctor` tells which" },
	[HWT_GAP_SINK_HALTED] = { "sink_halted", 8,
				  "the kernel left the sink halted, as tasks started and stopped "
				  "at "
				  "once",
				  "record whole CPUs with -a or -C, or keep the tasks on one CPU "
				  "with "
				  "taskset" },
	[HWT_GAP_PARTIAL] = { "partial", 8,
			      "the trace before here has holes: it was off while KVM had the CPU",
			      "this CPU cannot trace while virtualization is on; stop all virtual "
			      "machines, or unload kvm_intel, and record again" },
	[HWT_GAP_UNKNOWN_SOURCE] = { "unknown_trace_id", 9, "trace from no known CPU",
				     "compare it with the trace IDs that `hwtrace info` lists; it "
				     "may be another kind of trace source" },
	[HWT_GAP_UNSUPPORTED] = { "unsupported", 9, "trace whose path this build cannot follow",
				  "32-bit x86 needs hwtrace built with libipt" },
	[HWT_GAP_UNKNOWN_PATH] = { "unknown_path", 9,
				   "a Q element, which counts instructions but hides their path",
				   "record without Q elements (TRCCONFIGR.QE)" },
};

const char *hwt_gap_cause_key(enum hwt_gap_cause cause)
{
	return causes[cause].key;
}

unsigned hwt_gap_perf_code(enum hwt_gap_cause cause)
{
	return causes[cause].perf_code;
}

struct hwt_pause_words hwt_pause_words(const struct hwt_sideband_event *event)
{
	if (event->kind == HWT_SIDEBAND_PAUSE)
		return (struct hwt_pause_words){ "paused", "the recorder paused the trace" };
	if (event->aux_action)
		return (struct hwt_pause_words){ "aux_pause", "an event paused the trace" };
	return (struct hwt_pause_words){ "untraced_cpu", "ran on an untraced CPU" };
}

const char *hwt_hw_event_name(enum hwt_hw_event_kind kind)
{
	static const char *const names[] = { "ptwrite",	     "transactions", "transactions",
					     "transactions", "psb",	     "cbr",
					     "mwait",	     "pwre",	     "exstop",
					     "pwrx" };

	return names[kind];
}

void hwt_describe_hw_event(const struct hwt_hw_event *hw_event, char *text, size_t size)
{
	uint64_t value = hw_event->value;

	switch (hw_event->kind) {
	case HWT_HW_EVENT_PTWRITE:
		snprintf(text, size, "IP: %d payload: %#" PRIx64, hw_event->trace_has_address,
			 value);
		break;
	case HWT_HW_EVENT_PSB:
		snprintf(text, size, "psb offs: %#" PRIx64, value);
		break;
	case HWT_HW_EVENT_CBR:
		snprintf(text, size, "cbr: %2u", (unsigned)hwt_field(value, 0, 8));
		break;
	case HWT_HW_EVENT_MWAIT:
		snprintf(text, size, "hints: %#x extensions: %#x", (unsigned)hwt_field(value, 0, 8),
			 (unsigned)hwt_field(value, 32, 2));
		break;
	case HWT_HW_EVENT_PWRE:
		snprintf(text, size, "hw: %u cstate: %u sub-cstate: %u",
			 (unsigned)hwt_field(value, 7, 1), (unsigned)hwt_field(value, 12, 4),
			 (unsigned)hwt_field(value, 8, 4));
		break;
	case HWT_HW_EVENT_EXSTOP:
		snprintf(text, size, "IP: %d", hw_event->trace_has_address);
		break;
	case HWT_HW_EVENT_PWRX:
		snprintf(text, size, "deepest cstate: %u last cstate: %u wake reason: %#x",
			 (unsigned)hwt_field(value, 0, 4), (unsigned)hwt_field(value, 4, 4),
			 (unsigned)hwt_field(value, 8, 4));
		break;
	default:
		snprintf(text, size, "%s",
			 hw_event->kind == HWT_HW_EVENT_TX_BEGIN    ? "begin"
			 : hw_event->kind == HWT_HW_EVENT_TX_COMMIT ? "commit"
								    : "abort");
	}
}

static void describe_image(struct hwt_buffer *out, const struct hwt_image *image)
{
	hwt_buffer_printf(out, ": %s", image->path);
	if (image->build_id.size)
		hwt_buffer_printf(out, " (build ID %s)", hwt_build_id_hex(&image->build_id).text);
	else if (image->kind == HWT_IMAGE_FILE || image->kind == HWT_IMAGE_KERNEL)
		hwt_buffer_text(out, " (no build ID recorded)");
}

static void describe_impostor(struct hwt_buffer *out, const struct hwt_found_file *found)
{
	if (found->wrong_machine)
		hwt_buffer_printf(out, "; %s is for another architecture", found->path);
	else if (found->wrong_fingerprint)
		hwt_buffer_printf(out, "; %s has other code or symbols than the file that ran",
				  found->path);
	else if (found->build_id.size)
		hwt_buffer_printf(out, "; %s has build ID %s", found->path,
				  hwt_build_id_hex(&found->build_id).text);
	else
		hwt_buffer_printf(out, "; %s has no build ID", found->path);
}

void hwt_describe_gap(struct hwt_buffer *out, const struct hwt_gap *gap,
		      const struct hwt_stream *stream)
{
	hwt_buffer_text(out, causes[gap->cause].what);
	if (gap->cause == HWT_GAP_NO_MAPPING || gap->cause == HWT_GAP_DISAGREEMENT)
		hwt_buffer_printf(out, " at %#" PRIx64, gap->where.address);
	if (gap->cause == HWT_GAP_UNKNOWN_SOURCE && stream->cpu != HWT_NONE)
		hwt_buffer_printf(out, ": the recording does not describe CPU %d", stream->cpu);
	else if (gap->cause == HWT_GAP_UNKNOWN_SOURCE)
		hwt_buffer_printf(out, ": trace ID %#x", (unsigned)stream->trace_id);
	if (gap->cause <= HWT_GAP_DISAGREEMENT && gap->where.image)
		describe_image(out, gap->where.image);
	if (gap->cause == HWT_GAP_MISMATCHED_CODE && gap->where.image)
		describe_impostor(out, &gap->where.image->found);
}

void hwt_describe_remedy(struct hwt_buffer *out, const struct hwt_gap *gap)
{
	const struct hwt_image *image =
		gap->cause <= HWT_GAP_DISAGREEMENT ? hwt_whole_image(gap->where.image) : NULL;
	bool is_missing = image && gap->cause == HWT_GAP_MISSING_CODE;

	if (image && image->kind == HWT_IMAGE_KERNEL && image->found.elf.handle)
		hwt_buffer_text(out, "the kernel patches its code as it runs, so no file shows all "
				     "that ran; record with `hwtrace record` as root or `perf "
				     "record --kcore`, or trace only user space, with /u");
	else if (is_missing && image->kind == HWT_IMAGE_KERNEL)
		hwt_buffer_text(out,
				"pass --vmlinux FILE, and modules with --symfs DIR; or record with "
				"`hwtrace record` as root, which saves the kernel's code; or "
				"trace only user space, with /u");
	else if (is_missing && strcmp(image->path, "[vdso]") == 0)
		hwt_buffer_text(out, "perf saves the vdso in its build-ID cache: pass the traced "
				     "machine's with --buildid-dir DIR");
	else if (is_missing && (image->kind == HWT_IMAGE_ANONYMOUS || image->path[0] == '['))
		hwt_buffer_text(
			out, "this code had no file; if a JIT compiler made it, have that write a "
			     "jitdump, and put it beside the recording");
	else
		hwt_buffer_text(out, causes[gap->cause].remedy);
}

void hwt_describe_stream(struct hwt_buffer *out, const struct hwt_stream *stream)
{
	if (stream->cpu != HWT_NONE)
		hwt_buffer_printf(out, "CPU %d", stream->cpu);
	else
		hwt_buffer_text(out, stream->tid == HWT_NONE ? "unknown CPU" : "any CPU");
	if (stream->tid != HWT_NONE)
		hwt_buffer_printf(out, ", thread %d", stream->tid);
	if (stream->trace_id != HWT_NONE)
		hwt_buffer_printf(out, ", trace ID %#x", (unsigned)stream->trace_id);
	if (stream->buffer && *stream->buffer) {
		hwt_buffer_text(out, ", in ");
		hwt_buffer_name(out, stream->buffer);
	}
}

void hwt_describe_extent(struct hwt_buffer *out, const struct hwt_problem *problem)
{
	if (problem->gaps)
		hwt_buffer_printf(out, "%s gap%s", hwt_group_digits(problem->gaps).text,
				  hwt_plural(problem->gaps));
	else
		hwt_buffer_text(out, "within other gaps");
	if (problem->first.bytes)
		hwt_buffer_printf(out, ", %s byte%s", hwt_group_digits(problem->first.bytes).text,
				  hwt_plural(problem->first.bytes));
}

const char *hwt_task_name(const struct hwt_task *task, char spare[static 16])
{
	if (task->comm)
		return task->comm;
	snprintf(spare, 16, ":%d", task->tid);
	return spare;
}

void hwt_put_name_without(struct hwt_buffer *out, const char *name, const char *special)
{
	struct hwt_buffer safe HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	hwt_buffer_name(&safe, name);
	for (const char *c = hwt_buffer_string(&safe); *c; c++) {
		if (strchr(special, *c))
			hwt_buffer_printf(out, "\\x%02x", *c);
		else
			hwt_buffer_u8(out, (uint8_t)*c);
	}
	out->failed |= safe.failed;
}

const struct hwt_palette *hwt_palette(bool has_colour)
{
	static const struct hwt_palette palettes[] = {
		{ "", "", "", "", "" },
		{ "\033[1m", "\033[36m", "\033[2m", "\033[33m", "\033[0m" },
	};

	return &palettes[has_colour];
}
