/* Keeps the recording's picture of the code true, for all of the process's threads. */
#include "record/emulate/plugin/plugin.h"
#include "record/emulate/told.h"

static void send(void *context, struct hwt_emu_message message, const void *payload)
{
	(void)context;
	thread_send_others_progress();
	thread_send(message, payload);
}

static struct hwt_told told = { .maps = "/proc/thread-self/maps", .send = send };
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void take_lock(void)
{
	pthread_mutex_lock(&lock);
	told.guest_base = plugin.guest_base;
}

static void drop_lock(void)
{
	pthread_mutex_unlock(&lock);
}

void code_init(void)
{
	pthread_atfork(take_lock, drop_lock, drop_lock);
}

void code_check(uint64_t address, size_t size)
{
	struct hwt_cursor code = hwt_cursor_over(guest_memory(address), size);
	uint64_t first = address / HWT_EMU_PAGE * HWT_EMU_PAGE;
	uint64_t end = (address + size + HWT_EMU_PAGE - 1) / HWT_EMU_PAGE * HWT_EMU_PAGE;

	take_lock();
	if (!hwt_told_knows(&told, address, code)) {
		thread_send_arrival(address);
		if (!hwt_told_try_file(&told, address, code))
			hwt_told_add_bytes(&told, first,
					   hwt_cursor_over(guest_memory(first), end - first));
	}
	drop_lock();
}

void code_mapped(uint64_t address)
{
	take_lock();
	hwt_told_add_file(&told, address, hwt_cursor_over(NULL, 0));
	drop_lock();
}
