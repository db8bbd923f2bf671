/* Reports the process's code to the recorder whenever it is new or has changed. */
#include <sys/mman.h>

#include "record/emulate/known_code.h"
#include "record/emulate/plugin/plugin.h"

static void send(void *context, struct hwt_emu_message message, const void *payload)
{
	(void)context;
	thread_send_others_progress();
	thread_send(message, payload);
}

static struct hwt_known_code known = { .files.maps = "/proc/thread-self/maps", .send = send };
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void take_lock(void)
{
	pthread_mutex_lock(&lock);
	known.files.guest_base = plugin.guest_base;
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
	if (!hwt_known_code_matches(&known, address, code)) {
		thread_send_new_code(address);
		if (!hwt_known_code_try_file(&known, address, code))
			hwt_known_code_add_bytes(&known, first,
						 hwt_cursor_over(guest_memory(first), end - first));
	}
	drop_lock();
}

void code_mapped(uint64_t address, const uint64_t arguments[static QEMU_SYSCALL_ARGUMENTS])
{
	uint64_t size = arguments[1], protection = arguments[2], flags = arguments[3];
	bool is_file = (flags & (MAP_TYPE | MAP_ANONYMOUS)) == MAP_PRIVATE;

	take_lock();
	hwt_mapped_files_add(&known.files, address, size, is_file ? (int)arguments[4] : -1,
			     arguments[5]);
	if (is_file && (protection & PROT_EXEC))
		hwt_known_code_add_file(&known, address, hwt_cursor_over(NULL, 0));
	drop_lock();
}

void code_remapped(uint64_t old_address)
{
	struct hwt_emu_mapping map;

	take_lock();
	if (hwt_mapped_files_find(&known.files, old_address, &map))
		known.files.is_current = false;
	drop_lock();
}
