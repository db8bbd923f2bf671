#include "format/crash.h"

#include <stdio.h>

#include "base/signals.h"
#include "decoders/disassemble.h"
#include "format/script/line_style.h"

struct signal_name {
	char text[24];
};

static struct signal_name name_signal(int signal)
{
	struct signal_name name;

	if (sigabbrev_np(signal))
		snprintf(name.text, sizeof(name.text), "SIG%s", sigabbrev_np(signal));
	else
		snprintf(name.text, sizeof(name.text), "SIG%d", signal);
	return name;
}

const char *hwt_crash_kind_key(enum hwt_crash_kind kind)
{
	static const char *const kinds[] = { [HWT_CRASH_FAULT] = "fault",
					     [HWT_CRASH_BAD_TARGET] = "bad_target",
					     [HWT_CRASH_RAISED] = "raised",
					     [HWT_CRASH_KILLED] = "killed" };

	return kinds[kind];
}

const char *hwt_fault_name(enum hwt_fault fault)
{
	static const char *const names[] = {
		[HWT_FAULT_HARD] = "HardFault",	    [HWT_FAULT_MEM_MANAGE] = "MemManage",
		[HWT_FAULT_BUS] = "BusFault",	    [HWT_FAULT_USAGE] = "UsageFault",
		[HWT_FAULT_SECURE] = "SecureFault",
	};

	return names[fault];
}

void hwt_crash_put_cause(const struct hwt_crash *crash, struct hwt_buffer *out)
{
	if (crash->exception)
		hwt_buffer_text(out, hwt_fault_name(crash->exception));
	else
		hwt_buffer_text(out, crash->signal ? name_signal(crash->signal).text
						   : "an unknown signal");
}

/* Empty if the code is not known. */
static struct hwt_insn_text disassemble(const struct hwt_crash *crash)
{
	struct hwt_disassembler disassembler HWT_CLEANUP(hwt_disassembler_fini) = { 0 };
	const struct hwt_location *ip = &crash->ip;
	struct hwt_cursor code =
		ip->image ? hwt_image_code(ip->image, ip->offset) : hwt_cursor_over(NULL, 0);

	return hwt_cursor_left(&code)
		       ? hwt_disassemble(&disassembler, code, crash->mode, ip->address)
		       : (struct hwt_insn_text){ "" };
}

/* ---- Text ---- */

static void put_label(struct hwt_buffer *out, const char *label)
{
	hwt_buffer_printf(out, "%-14s", label);
}

static void put_line(struct hwt_buffer *out, const char *label, const char *text)
{
	put_label(out, label);
	hwt_buffer_printf(out, "%s\n", text);
}

static void put_task(const struct hwt_crash *crash, struct hwt_buffer *out)
{
	if (crash->tid == HWT_NONE && crash->pid == HWT_NONE)
		return;
	if (crash->tid != HWT_NONE)
		hwt_buffer_printf(out, " in thread %d", crash->tid);
	else
		hwt_buffer_printf(out, " in process %d", crash->pid);
	if (crash->origin.task.comm) {
		hwt_buffer_text(out, " (");
		hwt_buffer_name(out, crash->origin.task.comm);
		hwt_buffer_u8(out, ')');
	}
	if (crash->tid != HWT_NONE && crash->pid > 0)
		hwt_buffer_printf(out, " of process %d", crash->pid);
}

static const char *verb_for(const struct hwt_crash *crash)
{
	if (crash->is_from_outside || (crash->signal && !hwt_signal_is_crash(crash->signal)))
		return "killed by";
	return crash->may_be_from_outside && !crash->signal ? "died of" : "crash";
}

static void put_heading(const struct hwt_crash *crash, const struct hwt_palette *palette,
			struct hwt_buffer *out)
{
	hwt_buffer_text(out, palette->warning);
	put_label(out, verb_for(crash));
	hwt_crash_put_cause(crash, out);
	hwt_buffer_text(out, palette->plain);
	put_task(crash, out);
	if (crash->is_from_outside)
		hwt_buffer_text(out, ", from outside: no thread is to blame");
	else if (crash->kind == HWT_CRASH_KILLED)
		hwt_buffer_text(out, ": no thread is known to be to blame");
	else if (crash->kind == HWT_CRASH_RAISED)
		hwt_buffer_text(out, ", which raised it");
	hwt_buffer_u8(out, '\n');
}

static void put_location(const struct hwt_location *at, struct hwt_buffer *out)
{
	struct hwt_symbol *symbol = hwt_symbol_at(at);

	hwt_buffer_printf(out, "0x%" PRIx64 " in ", at->address);
	hwt_buffer_name(out, symbol	 ? hwt_symbol_name(symbol)
			     : at->image ? at->image->path
					 : HWT_UNKNOWN);
	if (symbol)
		hwt_buffer_printf(out, "+0x%" PRIx64, at->offset - symbol->start);
}

/* Ends the line, after any source line and its `lead`. */
static void put_source(const struct hwt_location *at, const char *lead, struct hwt_buffer *out)
{
	struct hwt_source_line source = hwt_source_at(at->image, at->offset);

	if (source.file) {
		hwt_buffer_text(out, lead);
		hwt_buffer_name(out, source.file);
		hwt_buffer_printf(out, ":%u", source.line);
	}
	hwt_buffer_u8(out, '\n');
}

static void put_instruction(const struct hwt_crash *crash, struct hwt_buffer *out)
{
	struct hwt_insn_text insn = disassemble(crash);

	put_label(out, "instruction");
	hwt_buffer_text(out, crash->is_inexact ? "at or after " : "");
	put_location(&crash->ip, out);
	hwt_buffer_printf(out, "%s%s", *insn.text ? ": " : "", insn.text);
	put_source(&crash->ip, "\nline          ", out);
}

static void put_suspects(const struct hwt_suspects *suspects, struct hwt_buffer *out)
{
	for (size_t i = 0; i < hwt_min(suspects->count, HWT_MOST_SUSPECTS); i++) {
		put_label(out, i ? "" : "suspects");
		hwt_buffer_printf(out, "thread %d stopped at ", suspects->tids[i]);
		put_location(&suspects->ips[i], out);
		put_source(&suspects->ips[i], "  ", out);
	}
	if (suspects->count > HWT_MOST_SUSPECTS) {
		put_label(out, "");
		hwt_buffer_printf(out, "and %zu more\n", suspects->count - HWT_MOST_SUSPECTS);
	}
}

static void put_caveats(const struct hwt_crash *crash, struct hwt_buffer *out)
{
	if (crash->is_inferred)
		put_line(
			out, "inferred",
			crash->signal
				? "from the trace: the recording has the signal, but not the thread"
				: "from the trace: the recording does not say how the process "
				  "ended");
	if (crash->may_be_from_outside)
		put_line(out, "", "it may be no fault: a signal from outside would look the same");
	put_suspects(&crash->suspects, out);
	if (crash->was_handled)
		put_line(out, "note", "a signal handler ran, and raised the signal again");
	if (crash->is_inexact)
		put_line(out, "note",
			 "QEMU's log shows only the block: a later instruction, or its branch's "
			 "target, may have faulted");
	if (crash->kind != HWT_CRASH_KILLED && !crash->is_traced)
		put_line(out, "note", "the thread's trace ends before the crash");
	if (crash->other_processes) {
		put_label(out, "note");
		hwt_buffer_printf(out, "%zu other process%s crashed too\n", crash->other_processes,
				  crash->other_processes > 1 ? "es" : "");
	}
}

void hwt_crash_text(const struct hwt_crash *crash, const struct hwt_backtrace *stack,
		    const struct hwt_palette *palette, struct hwt_buffer *out)
{
	put_heading(crash, palette, out);
	if (hwt_crash_has_ip(crash))
		put_instruction(crash, out);
	if (crash->kind == HWT_CRASH_BAD_TARGET) {
		put_label(out, "target");
		hwt_buffer_printf(out, "0x%" PRIx64 ", where no code can run\n", crash->target);
	} else if (crash->has_address) {
		put_label(out, "address");
		hwt_buffer_printf(out, "0x%" PRIx64 "\n", crash->address);
	}
	put_caveats(crash, out);
	if (stack && stack->frames.count)
		hwt_perf_script_style.backtrace(
			&(struct hwt_line_options){ .fields = HWT_FIELD_INLINED }, &crash->origin,
			stack, out);
	hwt_buffer_u8(out, '\n');
}

/* ---- JSON ---- */

static void put_address(struct hwt_json *json, const char *key, bool is_known, uint64_t address)
{
	if (is_known)
		hwt_json_hex(json, key, address);
	else
		hwt_json_null(json, key);
}

void hwt_crash_json(const struct hwt_crash *crash, const struct hwt_backtrace *stack,
		    struct hwt_json *json)
{
	const struct hwt_source_location ip = { crash->ip,
						hwt_source_at(crash->ip.image, crash->ip.offset) };

	hwt_json_string(json, "signal", crash->signal ? name_signal(crash->signal).text : NULL);
	hwt_json_id(json, "pid", crash->pid);
	hwt_json_id(json, "tid", crash->tid);
	hwt_json_string(json, "comm", crash->origin.task.comm);
	if (hwt_crash_has_ip(crash)) {
		hwt_json_frame(json, HWT_FIELD_INLINED, &ip);
		hwt_json_string(json, "disassembly", disassemble(crash).text);
	} else {
		hwt_json_null(json, "ip");
		hwt_json_null(json, "sym");
	}
	put_address(json, "target", crash->kind == HWT_CRASH_BAD_TARGET, crash->target);
	put_address(json, "address", crash->has_address, crash->address);
	hwt_json_string(json, "kind", hwt_crash_kind_key(crash->kind));
	hwt_json_string(json, "exception", hwt_fault_name(crash->exception));
	hwt_json_bool(json, "inferred", crash->is_inferred);
	if (crash->may_be_from_outside ||
	    (crash->kind == HWT_CRASH_KILLED && !crash->is_from_outside))
		hwt_json_null(json, "from_outside");
	else
		hwt_json_bool(json, "from_outside", crash->is_from_outside);
	hwt_json_bool(json, "handled", crash->was_handled);
	hwt_json_bool(json, "inexact", crash->is_inexact);
	hwt_json_uint(json, "other_processes", crash->other_processes);
	hwt_json_open_array(json, "suspects");
	for (size_t i = 0; i < hwt_min(crash->suspects.count, HWT_MOST_SUSPECTS); i++)
		hwt_json_int(json, NULL, crash->suspects.tids[i]);
	hwt_json_close_array(json);
	if (stack)
		hwt_json_backtrace(json, HWT_FIELD_INLINED, stack);
}
