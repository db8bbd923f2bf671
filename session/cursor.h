/*
 * A seekable cursor (flow/cursor.h) on a prepared session. It gives runs one instruction at a time
 * or not at all, and seeks to the very instruction. It fails at an end if nothing can be decoded.
 */
#pragma once

#include "session/prepared.h"

struct hwt_session_cursor;

/* Destroy it even if this fails, and before its session. */
enum hwt_status hwt_session_cursor_create(struct hwt_session *session, bool wants_instructions,
					  struct hwt_session_cursor **handle,
					  struct hwt_error *err);
void hwt_session_cursor_destroy(struct hwt_session_cursor **handle);

enum hwt_status hwt_session_cursor_step(struct hwt_session_cursor *cursor, bool is_forward,
					struct hwt_flow_event *event, struct hwt_error *err);

enum hwt_status hwt_session_cursor_seek(struct hwt_session_cursor *cursor,
					struct hwt_instruction_id id, struct hwt_error *err);
enum hwt_status hwt_session_cursor_seek_time(struct hwt_session_cursor *cursor, uint64_t time,
					     struct hwt_error *err);
enum hwt_status hwt_session_cursor_seek_start(struct hwt_session_cursor *cursor,
					      struct hwt_error *err);
void hwt_session_cursor_seek_end(struct hwt_session_cursor *cursor);

/* Of the event just returned. */
enum hwt_status hwt_session_cursor_position(struct hwt_session_cursor *cursor,
					    struct hwt_instruction_id *id, struct hwt_error *err);
