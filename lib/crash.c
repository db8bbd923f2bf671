/* hwtrace_get_crash(): how the traced program died, and where. */
#include "format/crash.h"

#include "lib/places.h"
#include "lib/stack.h"

static const char *describe(struct lib_answer *memory, const struct hwt_crash *crash)
{
	struct hwt_buffer text HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	hwt_crash_text(crash, NULL, hwt_palette(false), &text);
	while (text.size && text.bytes[text.size - 1] == '\n')
		text.size--;

	const char *copy = lib_answer_string(memory, hwt_buffer_string(&text));
	memory->has_failed |= text.failed;
	return copy;
}

static struct hwtrace_crash crash_of(struct lib_answer *memory, hwtrace *trace,
				     const struct hwt_crash_site *site)
{
	const struct hwt_crash *from = site->crash;
	struct hwtrace_crash crash = {
		.size = sizeof(crash),
		.kind = hwt_crash_kind_key(from->kind),
		.exception = hwt_fault_name(from->exception),
		.description = describe(memory, from),
		.signal = from->signal,
		.pid = from->pid,
		.tid = from->tid,
		.is_in_doubt = from->is_inferred || from->is_inexact || from->may_be_from_outside,
	};

	if (hwt_crash_has_ip(from))
		crash.where = lib_answer_place(memory, trace, &from->ip);
	if (from->kind == HWT_CRASH_BAD_TARGET)
		crash.address = LIB_KEEP(memory, from->target);
	else if (from->has_address)
		crash.address = LIB_KEEP(memory, from->address);
	if (site->stack.list.count) {
		const struct hwtrace_stack stack =
			lib_stack(memory, trace, site->stack.list.items, site->stack.list.count,
				  site->stack.is_whole);

		crash.stack = LIB_KEEP(memory, stack);
	}
	if (site->has_position) {
		const struct hwtrace_position position = lib_position(site->position);

		crash.position = LIB_KEEP(memory, position);
	}
	return crash;
}

int hwtrace_get_crash(hwtrace *trace, const struct hwtrace_crash **answer)
{
	struct hwt_crash_site site HWT_CLEANUP(hwt_crash_site_fini) = { 0 };
	struct lib_answer memory HWT_CLEANUP(lib_answer_fini) = { 0 };

	*answer = NULL;
	if (!lib_is_ready(trace) ||
	    hwt_session_ask_crash(trace->session, &site, &trace->error) != HWT_OK)
		return -1;
	if (!site.crash)
		return 0;

	const struct hwtrace_crash crash = crash_of(&memory, trace, &site);
	*answer = lib_answer_finish(&memory, trace, &crash, sizeof(crash));
	return *answer ? 0 : -1;
}
