#include "record/emulate/channel.h"

#include <errno.h>
#include <signal.h>
#include <sys/shm.h>
#include <unistd.h>

#include "base/clock.h"

struct hwt_emu_channel *hwt_emu_channel_attach(int id)
{
	void *memory = shmat(id, NULL, 0);

	return (intptr_t)memory == -1 ? NULL : memory;
}

/* System V memory needs no descriptor, which the guest could close or would inherit. */
enum hwt_status hwt_emu_channel_create(struct hwt_emu_channel **channel, int *id,
				       struct hwt_error *err)
{
	pthread_mutexattr_t attributes;

	*id = shmget(IPC_PRIVATE, sizeof(**channel), IPC_CREAT | SHM_NORESERVE | 0600);
	*channel = *id < 0 ? NULL : hwt_emu_channel_attach(*id);
	if (!*channel)
		(void)hwt_fail_errno(err,
				     "cannot reserve %zu MiB of address space to share with QEMU",
				     sizeof(**channel) >> 20);
	if (*id >= 0)
		shmctl(*id, IPC_RMID, NULL); /* Linux still lets others attach */
	if (!*channel)
		return HWT_ERR_SYSTEM;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&(*channel)->lock, &attributes);
	pthread_mutexattr_destroy(&attributes);
	(*channel)->recorder = getpid();
	return HWT_OK;
}

void hwt_emu_channel_detach(struct hwt_emu_channel *channel)
{
	shmdt(channel);
}

/* Sleeps briefly, for the recorder to catch up. False if it never will. */
static bool wait_for_recorder(struct hwt_emu_channel *channel)
{
	if (kill(channel->recorder, 0) != 0 && errno == ESRCH)
		channel->closed = true;
	if (!channel->closed)
		nanosleep(&(struct timespec){ .tv_nsec = 20000 }, NULL);
	return !channel->closed;
}

static void copy_in(struct hwt_emu_channel *channel, uint64_t position, const void *bytes,
		    size_t size)
{
	size_t at = position % HWT_EMU_QUEUE_BYTES, first = hwt_min(size, HWT_EMU_QUEUE_BYTES - at);

	if (!size)
		return;
	memcpy(channel->queue + at, bytes, first);
	memcpy(channel->queue, (const uint8_t *)bytes + first, size - first);
}

static void copy_out(const struct hwt_emu_channel *channel, uint64_t position, void *bytes,
		     size_t size)
{
	size_t at = position % HWT_EMU_QUEUE_BYTES, first = hwt_min(size, HWT_EMU_QUEUE_BYTES - at);

	memcpy(bytes, channel->queue + at, first);
	memcpy((uint8_t *)bytes + first, channel->queue, size - first);
}

void hwt_emu_send(struct hwt_emu_channel *channel, struct hwt_emu_message message,
		  const void *payload)
{
	/*
	 * A sender that died holding the lock had published nothing, so there is nothing to repair.
	 */
	if (pthread_mutex_lock(&channel->lock) == EOWNERDEAD)
		pthread_mutex_consistent(&channel->lock);

	uint64_t head = atomic_load_explicit(&channel->head, memory_order_relaxed);
	uint64_t end = head + sizeof(message) + message.size;

	/* Acquire: pairs with hwt_emu_receive(), which has finished reading what we overwrite. */
	while (end - atomic_load_explicit(&channel->tail, memory_order_acquire) >
		       HWT_EMU_QUEUE_BYTES &&
	       wait_for_recorder(channel))
		continue;
	if (!channel->closed) {
		message.time = hwt_now();
		copy_in(channel, head, &message, sizeof(message));
		copy_in(channel, head + sizeof(message), payload, message.size);
		/*
		 * Release: the recorder sees the message whole, and the ring words that it covers.
		 */
		atomic_store_explicit(&channel->head, end, memory_order_release);
	}
	pthread_mutex_unlock(&channel->lock);
}

void hwt_emu_warn(struct hwt_emu_channel *channel, int pid, const char *text)
{
	hwt_emu_send(channel,
		     (struct hwt_emu_message){
			     .kind = HWT_EMU_WARNING, .size = (uint32_t)strlen(text), .pid = pid },
		     text);
}

struct hwt_emu_ring *hwt_emu_claim_ring(struct hwt_emu_channel *channel, int pid)
{
	for (unsigned i = 0; i < HWT_EMU_RINGS && !channel->closed; i++) {
		unsigned used = channel->rings_used;
		int nobody = 0;

		if (!atomic_compare_exchange_strong(&channel->rings[i].pid, &nobody, pid))
			continue;
		while (used <= i &&
		       !atomic_compare_exchange_weak(&channel->rings_used, &used, i + 1))
			continue;
		return &channel->rings[i];
	}
	hwt_emu_warn(channel, pid,
		     "has threads that are not traced: the emulator follows 4096 at a time");
	return NULL;
}

bool hwt_emu_await_room(struct hwt_emu_channel *channel, const struct hwt_emu_ring *ring,
			uint64_t position)
{
	/* Acquire: pairs with the recorder, which has finished reading what we overwrite. */
	while (position - atomic_load_explicit(&ring->tail, memory_order_acquire) >
	       HWT_EMU_RING_WORDS) {
		if (!wait_for_recorder(channel))
			return false;
	}
	return true;
}

bool hwt_emu_receive(struct hwt_emu_channel *channel, struct hwt_emu_message *message,
		     struct hwt_buffer *payload)
{
	uint64_t tail = atomic_load_explicit(&channel->tail, memory_order_relaxed);

	if (tail == atomic_load_explicit(&channel->head, memory_order_acquire))
		return false;
	copy_out(channel, tail, message, sizeof(*message));
	payload->size = 0;

	uint8_t *room = message->size < HWT_EMU_QUEUE_BYTES
				? hwt_buffer_room(payload, message->size)
				: NULL;
	if (room) {
		copy_out(channel, tail + sizeof(*message), room, message->size);
		payload->size = message->size;
	}
	atomic_store_explicit(&channel->tail, tail + sizeof(*message) + message->size,
			      memory_order_release);
	return true;
}

void hwt_emu_back_off(long *ns)
{
	const uint64_t step = 50000, longest = 1000000;

	*ns = (long)hwt_min((uint64_t)*ns + step, longest);
	nanosleep(&(struct timespec){ .tv_nsec = *ns }, NULL);
}
