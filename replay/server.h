/*
 * Answers GDB's remote protocol for a replayed process. It speaks only through the connection that
 * it is given, and opens no socket.
 */
#pragma once

#include "replay/connection.h"
#include "replay/observer.h"
#include "replay/process.h"

/* Returns when the debugger detaches or closes the connection. The process must have a thread. */
enum hwt_status hwt_replay_serve(struct hwt_process *process, struct hwt_connection *connection,
				 struct hwt_replay_observer observer, struct hwt_error *err);
