#include "replay/messages.h"

#include "base/clock.h"
#include "base/numbers.h"
#include "format/crash.h"
#include "format/gaps.h"

enum hwt_status hwt_describe_position(struct hwt_buffer *out, struct hwt_process *process,
				      struct hwt_replay_position position, struct hwt_error *err)
{
	const struct hwt_recording *recording = process->flow->recording;
	const struct hwt_timebase *timebase = &recording->metadata.timebase;
	const struct hwt_surveyed_thread *trace = position.thread->trace;
	struct hwt_surveyed_instruction there;

	HWT_TRY(hwt_process_look(process, position, &there, err));
	hwt_buffer_printf(out, "Thread %u, instruction %" PRIu64 " of %" PRIu64 " to %" PRIu64,
			  position.thread->id,
			  hwt_min(position.instruction, trace->end - !position.is_at_fault),
			  trace->first, trace->end - 1);

	int cpu = hwt_plan_stream(&process->flow->plan, there.slice->segment)->cpu;
	if (cpu != HWT_NONE)
		hwt_buffer_printf(out, ", CPU %d", cpu);
	if (hwt_time_unit(timebase) == HWT_TIME_NONE || !there.time)
		hwt_buffer_text(out, "; the trace gives no time");
	else
		hwt_buffer_printf(out, ", time " HWT_SECONDS "%s", HWT_SECONDS_OF(there.time),
				  !timebase->trace_has_ticks ? " or earlier"
				  : hwt_time_unit(timebase) == HWT_TIME_TICKS
					  ? " (in billions of ticks)"
				  : recording->emulator ? " (emulated)"
							: "");
	hwt_buffer_text(out, ".\n");
	return HWT_OK;
}

void hwt_describe_thread(struct hwt_buffer *out, const struct hwt_replay_thread *thread)
{
	const struct hwt_surveyed_thread *trace = thread->trace;
	const struct hwt_origin *origin = &trace->origin;
	size_t start = out->size;

	if (origin->task.tid > 0 && (unsigned)origin->task.tid != thread->id)
		hwt_buffer_printf(out, "tid %d", origin->task.tid);
	else if (origin->task.tid <= 0 && origin->stream->cpu != HWT_NONE)
		hwt_buffer_printf(out, "CPU %d", origin->stream->cpu);
	if (thread->instruction == trace->first || thread->instruction + 1 >= trace->end)
		hwt_buffer_printf(out, "%sat its %s", out->size > start ? ", " : "",
				  thread->instruction == trace->first ? "start" : "end");
}

static void describe_reason(struct hwt_buffer *out, const struct hwt_missing_flow *why)
{
	struct hwt_buffer text HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	if (why->kind == HWT_MISSING_IN_GAP)
		hwt_describe_gap(&text, &why->gap, why->stream);
	else if (why->kind == HWT_MISSING_IN_PAUSE)
		hwt_buffer_text(&text, hwt_pause_reason(&why->pause).message);
	else
		hwt_buffer_text(&text, "the trace does not go on where it stopped");
	hwt_buffer_name(out, hwt_buffer_string(&text));
}

static bool has_other_program(const struct hwt_process *process,
			      const struct hwt_surveyed_thread *trace, bool is_later)
{
	hwt_vec_each(other, &process->survey.threads) {
		if (other->number == trace->number && (is_later ? other > trace : other < trace))
			return true;
	}
	return false;
}

static void describe_end(struct hwt_buffer *out, const struct hwt_process *process, bool is_forward)
{
	const struct hwt_surveyed_thread *trace = process->current->trace;
	const struct hwt_surveyed_gap *gap =
		is_forward ? hwt_vec_last(&trace->gaps) : trace->gaps.items;
	uint64_t edge = is_forward ? trace->end : trace->first;
	const char *beyond = is_forward ? "After" : "Before";
	bool is_cut = edge != (is_forward ? trace->slices.items[trace->slices.count - 1].end
					  : trace->slices.items->first);

	hwt_buffer_printf(out, "This is the %s of the %s of thread %u.",
			  is_forward ? "end" : "start", is_cut ? "selected part" : "trace",
			  process->current->id);
	if (!is_cut && has_other_program(process, trace, is_forward)) {
		hwt_buffer_printf(out, " %s it, the thread ran another program.", beyond);
	} else if (gap && gap->instruction == edge) {
		hwt_buffer_printf(out, " %s it is a gap: ", beyond);
		describe_reason(out, gap->why);
		hwt_buffer_text(out, ".");
	}
	hwt_buffer_text(out, "\n");
}

void hwt_describe_replayed_crash(struct hwt_buffer *out, const struct hwt_process *process)
{
	const struct hwt_crash *crash = &process->crash;

	if (process->crash_position.thread)
		hwt_buffer_printf(out,
				  "Thread %u crashed here: ", process->crash_position.thread->id);
	else if (crash->kind == HWT_CRASH_KILLED)
		hwt_buffer_text(out,
				"The process was killed, with no thread known to be to blame: ");
	else
		hwt_buffer_text(out, "The process crashed, but not within what is replayed: ");
	hwt_crash_put_cause(crash, out);
	if (crash->kind == HWT_CRASH_BAD_TARGET)
		hwt_buffer_printf(out, ", on going to 0x%" PRIx64, crash->target);
	hwt_buffer_text(out, crash->is_inferred ? " (inferred from the trace)." : ".");
}

void hwt_describe_stop(struct hwt_buffer *out, const struct hwt_process *process,
		       const struct hwt_stop *stop)
{
	if (stop->kind == HWT_STOP_END) {
		describe_end(out, process, stop->direction == HWT_FORWARD);
	} else if (stop->kind == HWT_STOP_GAP) {
		hwt_buffer_printf(out, "Stopped just %s a gap in the trace of thread %u: ",
				  stop->direction == HWT_FORWARD ? "after" : "before",
				  process->current->id);
		describe_reason(out, stop->why);
		hwt_buffer_text(out, ".\n");
	} else if (stop->kind == HWT_STOP_HANDLER_RETURNED) {
		hwt_buffer_text(out, "The handler has returned.\n");
	} else if (stop->kind == HWT_STOP_CRASH) {
		hwt_describe_replayed_crash(out, process);
		hwt_buffer_text(out, "\n");
	}
}
