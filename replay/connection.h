/* Exchanges packets with a debugger over two descriptors that are already open. */
#pragma once

#include "base/file.h"
#include "base/workers.h"
#include "replay/packet.h"

/* Must not be moved once it has been opened. */
struct hwt_connection {
	int in; /* borrowed */
	struct hwt_output out;
	bool has_acknowledgements;

	struct hwt_buffer received, request, last_reply;
	bool has_input_ended, is_closed; /* the second once all that input has been taken */
	bool has_interrupt; /* Ctrl-C came between two requests; for the caller to clear */

	/*
	 * GDB waits only seconds for a reply, but starts counting again at any byte. So while a
	 * request takes long, a thread sends acknowledgements, which GDB otherwise ignores.
	 */
	struct hwt_workers keeper;
	pthread_mutex_t lock; /* for `out`, and for these two */
	bool is_busy, is_ending;
	pthread_cond_t ends;
};

/* It is busy from the start. Close it even if this fails. */
enum hwt_status hwt_connection_open(struct hwt_connection *connection, int in, int out,
				    struct hwt_error *err);
void hwt_connection_close(struct hwt_connection *connection);

/* Waits for a request, which is valid until the next. There is none if `is_closed` is then set. */
enum hwt_status hwt_connection_receive(struct hwt_connection *connection,
				       struct hwt_cursor *request, struct hwt_error *err);

enum hwt_status hwt_connection_send(struct hwt_connection *connection, struct hwt_cursor data,
				    struct hwt_error *err);

/* Without waiting: whether the user has pressed Ctrl-C, or the debugger has gone. */
bool hwt_connection_is_interrupted(struct hwt_connection *connection);
