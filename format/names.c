#include "format/names.h"

#include <stdio.h>

const char *hwt_task_name(const struct hwt_task *task, char spare[static 16])
{
	if (task->comm)
		return task->comm;
	snprintf(spare, 16, ":%d", task->tid);
	return spare;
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

static bool is_printable_ascii(const char *name)
{
	while (*name >= ' ' && *name <= '~')
		name++;
	return !*name;
}

void hwt_put_name_without(struct hwt_buffer *out, const char *name, const char *special)
{
	struct hwt_buffer safe HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	if (is_printable_ascii(name) && !strpbrk(name, special)) {
		hwt_buffer_text(out, name);
		return;
	}
	hwt_buffer_name(&safe, name);
	for (const char *c = hwt_buffer_string(&safe); *c; c++) {
		if (strchr(special, *c))
			hwt_buffer_printf(out, "\\x%02x", *c);
		else
			hwt_buffer_u8(out, (uint8_t)*c);
	}
	out->failed |= safe.failed;
}
