#include "perfdata/termination.h"

struct hwt_record hwt_termination_encode(const struct hwt_termination *termination,
					 struct hwt_buffer *data)
{
	struct hwt_record record = hwt_own_record(HWT_RECORD_TERMINATION, termination->state, NULL);

	hwt_buffer_u32(data, (uint32_t)termination->code);
	hwt_buffer_uint(data, termination->source, 2);
	hwt_buffer_uint(data, termination->flags, 2);
	hwt_buffer_u64(data, termination->pc);
	hwt_buffer_u64(data, termination->address);
	record.pid = termination->pid;
	record.tid = termination->tid;
	record.sample.time = termination->time;
	record.data = hwt_cursor_of(data);
	return record;
}

bool hwt_termination_parse(struct hwt_termination *termination, const struct hwt_record *record)
{
	struct hwt_cursor data = record->data;

	termination->pid = record->pid;
	termination->tid = record->tid;
	termination->time = record->sample.time;
	termination->state = (enum hwt_process_state)record->value;
	termination->code = hwt_cursor_i32(&data);
	termination->source = hwt_cursor_u16(&data);
	termination->flags = hwt_cursor_u16(&data);
	termination->pc = hwt_cursor_u64(&data);
	termination->address = hwt_cursor_u64(&data);
	return !data.overrun;
}
