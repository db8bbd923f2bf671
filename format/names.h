/* The names that outputs show for threads and streams of trace, and the escaping of names. */
#pragma once

#include "flow/event.h"

/* A thread's name, or ":TID" as in perf. `spare` may be used to hold it. */
const char *hwt_task_name(const struct hwt_task *task, char spare[static 16]);

/* Such as "CPU 1, trace ID 0x12". */
void hwt_describe_stream(struct hwt_buffer *out, const struct hwt_stream *stream);

/* Appends a name as hwt_buffer_name() does, with each of the `special` characters as \xNN too. */
void hwt_put_name_without(struct hwt_buffer *out, const char *name, const char *special);
