#include "replay/connection.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"

#define KEEP_ALIVE_PERIOD (400 * HWT_NS_PER_MS)

static void keep_alive(void *shared, unsigned number)
{
	struct hwt_connection *connection = shared;
	struct hwt_error ignored; /* the next reply fails too */

	(void)number;
	pthread_mutex_lock(&connection->lock);
	while (!connection->is_ending) {
		uint64_t then = hwt_now() + KEEP_ALIVE_PERIOD;
		const struct timespec until = { (time_t)(then / HWT_NS_PER_SECOND),
						(long)(then % HWT_NS_PER_SECOND) };

		if (pthread_cond_clockwait(&connection->ends, &connection->lock, CLOCK_MONOTONIC,
					   &until) == ETIMEDOUT &&
		    connection->is_busy) {
			hwt_buffer_u8(&connection->out.pending, '+');
			hwt_output_flush(&connection->out, &ignored);
		}
	}
	pthread_mutex_unlock(&connection->lock);
}

enum hwt_status hwt_connection_open(struct hwt_connection *connection, int in, int out,
				    struct hwt_error *err)
{
	*connection =
		(struct hwt_connection){ in,
					 { .name = "the connection to the debugger", .fd = out },
					 .has_acknowledgements = true,
					 .lock = PTHREAD_MUTEX_INITIALIZER,
					 .is_busy = true,
					 .ends = PTHREAD_COND_INITIALIZER };
	return hwt_workers_start(&connection->keeper, 1, keep_alive, connection, err);
}

void hwt_connection_close(struct hwt_connection *connection)
{
	pthread_mutex_lock(&connection->lock);
	connection->is_ending = true;
	pthread_cond_signal(&connection->ends);
	pthread_mutex_unlock(&connection->lock);
	hwt_workers_join(&connection->keeper);
	hwt_output_fini(&connection->out);
	hwt_buffer_fini(&connection->received);
	hwt_buffer_fini(&connection->request);
	hwt_buffer_fini(&connection->last_reply);
}

static void set_busy(struct hwt_connection *connection, bool is_busy)
{
	pthread_mutex_lock(&connection->lock);
	connection->is_busy = is_busy;
	pthread_mutex_unlock(&connection->lock);
}

static enum hwt_status write_bytes(struct hwt_connection *connection, struct hwt_cursor bytes,
				   struct hwt_error *err)
{
	pthread_mutex_lock(&connection->lock);
	hwt_buffer_put(&connection->out.pending, bytes.at, hwt_cursor_left(&bytes));

	enum hwt_status status = hwt_output_flush(&connection->out, err);
	pthread_mutex_unlock(&connection->lock);
	return status;
}

enum hwt_status hwt_connection_send(struct hwt_connection *connection, struct hwt_cursor data,
				    struct hwt_error *err)
{
	connection->last_reply.size = 0;
	hwt_packet_put(&connection->last_reply, data);
	HWT_TRY(hwt_buffer_check(&connection->last_reply, err));
	return write_bytes(connection, hwt_cursor_of(&connection->last_reply), err);
}

static enum hwt_status read_more(struct hwt_connection *connection, struct hwt_error *err)
{
	const size_t size = HWT_KIB(4);
	uint8_t *room = hwt_buffer_room(&connection->received, size);

	if (!room)
		return hwt_no_memory(err);

	ssize_t count = TEMP_FAILURE_RETRY(read(connection->in, room, size));
	if (count < 0 && errno != ECONNRESET)
		return hwt_fail_errno(err, "cannot read from the debugger");
	connection->has_input_ended = count <= 0;
	connection->received.size += count > 0 ? (size_t)count : 0;
	return HWT_OK;
}

/* Moves the next packet out of what has been received. */
static enum hwt_packet_kind take_packet(struct hwt_connection *connection)
{
	struct hwt_cursor input = hwt_cursor_of(&connection->received), data;
	enum hwt_packet_kind kind = hwt_packet_take(&input, &data);

	connection->has_interrupt |= kind == HWT_PACKET_INTERRUPT;
	connection->request.size = 0;
	if (kind == HWT_PACKET_REQUEST)
		hwt_buffer_put(&connection->request, data.at, hwt_cursor_left(&data));
	hwt_buffer_drop_front(&connection->received,
			      connection->received.size - hwt_cursor_left(&input));
	return kind;
}

enum hwt_status hwt_connection_receive(struct hwt_connection *connection,
				       struct hwt_cursor *request, struct hwt_error *err)
{
	bool acknowledges = connection->has_acknowledgements;

	set_busy(connection, false);
	for (enum hwt_packet_kind kind; (kind = take_packet(connection)) != HWT_PACKET_REQUEST;) {
		connection->is_closed =
			kind == HWT_PACKET_INCOMPLETE && connection->has_input_ended;
		if (connection->is_closed)
			return HWT_OK;
		if (kind == HWT_PACKET_INCOMPLETE)
			HWT_TRY(read_more(connection, err));
		else if (kind == HWT_PACKET_DAMAGED && acknowledges)
			HWT_TRY(write_bytes(connection, hwt_text_of("-"), err));
		else if (kind == HWT_PACKET_DAMAGED)
			HWT_TRY(hwt_connection_send(connection, hwt_text_of("E.damaged packet"),
						    err));
		else if (kind == HWT_PACKET_RETRANSMIT && acknowledges)
			HWT_TRY(write_bytes(connection, hwt_cursor_of(&connection->last_reply),
					    err));
	}
	set_busy(connection, true);
	*request = hwt_cursor_of(&connection->request);
	HWT_TRY(hwt_buffer_check(&connection->request, err));
	return acknowledges ? write_bytes(connection, hwt_text_of("+"), err) : HWT_OK;
}

bool hwt_connection_is_interrupted(struct hwt_connection *connection)
{
	struct pollfd input = { .fd = connection->in, .events = POLLIN };
	struct hwt_error ignored;

	if (connection->received.size < HWT_PACKET_SIZE && poll(&input, 1, 0) > 0 &&
	    read_more(connection, &ignored) != HWT_OK)
		return true;

	struct hwt_cursor received = hwt_cursor_of(&connection->received), data;
	enum hwt_packet_kind kind = hwt_packet_take(&received, &data);
	if (kind == HWT_PACKET_INTERRUPT)
		hwt_buffer_drop_front(&connection->received,
				      connection->received.size - hwt_cursor_left(&received));
	return kind == HWT_PACKET_INTERRUPT ||
	       (kind == HWT_PACKET_INCOMPLETE && connection->has_input_ended);
}
