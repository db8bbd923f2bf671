/*
 * The shared memory between the recorder and the plugins in every emulated process.
 *
 * QEMU gives a plugin no callback on a crash or an exec, so the plugin keeps nothing to itself:
 * each thread appends the blocks that it enters to a ring of its own, and the recorder turns them
 * into trace. Everything else goes through one queue of messages, which puts the events of all
 * threads in a single order. Each message says how far its thread's ring had got.
 */
#pragma once

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/buffer.h"
#include "base/buildid.h"

#define HWT_EMU_RINGS 4096 /* and so the most threads alive at once */
#define HWT_EMU_RING_WORDS 65536
#define HWT_EMU_QUEUE_BYTES HWT_MIB(1)
#define HWT_EMU_PAGE 4096 /* a guest's */
#define HWT_EMU_LARGEST_PAGE 65536
#define HWT_EMU_COMM_SIZE 16

/*
 * A ring word holds a block's number in its low half. Above that is how many fault points (see
 * block.h) the previous block passed.
 */
#define HWT_EMU_WORD_PASSED_AT 32
#define HWT_EMU_WORD_FAULT HWT_BIT(61)	 /* with HANDLER: it may be handling a fault */
#define HWT_EMU_WORD_HANDLER HWT_BIT(62) /* the block starts a signal handler */

/*
 * With this bit, the word is instead a known answer: the address and size of an instruction that
 * QEMU executed, against which tests check decoded trace.
 */
#define HWT_EMU_WORD_ANSWER HWT_BIT(63)
#define HWT_EMU_ANSWER_SIZE_AT 56

struct hwt_emu_ring {
	_Alignas(HWT_EMU_LARGEST_PAGE) _Atomic uint64_t head;
	uint64_t passed; /* how many fault points of the current block have completed */
	_Alignas(64) _Atomic uint64_t tail;
	atomic_int pid; /* 0 while the ring is free */
	atomic_int tid;
	uint64_t words[HWT_EMU_RING_WORDS];
};

enum hwt_emu_message_kind {
	HWT_EMU_PROGRESS,
	HWT_EMU_BLOCK,	 /* `value` numbers the hwt_emu_block that follows */
	HWT_EMU_PROGRAM, /* a new program has started in `pid`; its name follows */
	HWT_EMU_THREAD,	 /* `tid` has taken the ring */
	HWT_EMU_FORK,	 /* `value` is the child of `pid` and `tid`; both send it */
	HWT_EMU_RENAME,	 /* the name follows */
	HWT_EMU_SYSCALL,
	HWT_EMU_THREAD_END,
	/*
	 * The thread is about to run code at `address` that has not been reported yet. `value` is
	 * as in a ring word.
	 */
	HWT_EMU_NEW_CODE,
	HWT_EMU_MAPPING, /* an hwt_emu_mapping follows */
	HWT_EMU_CODE,	 /* the bytes at `address` follow */
	/* An exec that cannot be followed. The reason follows, or nothing if the exec failed. */
	HWT_EMU_EXEC,
	HWT_EMU_WARNING,     /* a warning about `pid` follows */
	HWT_EMU_UNTRACED,    /* the thread runs untraced for a while */
	HWT_EMU_FAULT,	     /* a handler is about to start for a fault at `address` */
	HWT_EMU_TERMINATION, /* an hwt_termination follows */
};

struct hwt_emu_message {
	uint32_t size; /* of what follows */
	uint16_t kind, ring;
	int pid, tid;
	uint64_t position; /* in the ring */
	uint64_t time;
	uint64_t value, address;
};

struct hwt_emu_mapping {
	uint64_t start, size, offset, inode;
	uint32_t major, minor;
	struct hwt_build_id build_id;
	char path[PATH_MAX]; /* sent only up to its end */
};

struct hwt_emu_channel {
	pthread_mutex_t lock; /* among the senders; robust, since any may be killed */
	int recorder;
	bool wants_answers;
	char qemu[PATH_MAX], plugin[PATH_MAX];
	atomic_bool closed;	 /* the plugins are to carry on untraced */
	atomic_bool log_is_read; /* the reader of QEMU's log has finished */
	atomic_uint block_count, rings_used;

	_Alignas(64) _Atomic uint64_t head;
	_Alignas(64) _Atomic uint64_t tail;
	uint8_t queue[HWT_EMU_QUEUE_BYTES];
	struct hwt_emu_ring rings[HWT_EMU_RINGS];
};

/* `id` is what a plugin attaches with. The memory is freed when its last user detaches. */
enum hwt_status hwt_emu_channel_create(struct hwt_emu_channel **channel, int *id,
				       struct hwt_error *err);
struct hwt_emu_channel *hwt_emu_channel_attach(int id);
void hwt_emu_channel_detach(struct hwt_emu_channel *channel);

/* Stamps the message with the time and queues it. Dropped if the recorder has gone. */
void hwt_emu_send(struct hwt_emu_channel *channel, struct hwt_emu_message message,
		  const void *payload);

/* Takes a free ring for a thread. NULL, after a warning, if there is none. */
struct hwt_emu_ring *hwt_emu_claim_ring(struct hwt_emu_channel *channel, int pid);

void hwt_emu_warn(struct hwt_emu_channel *channel, int pid, const char *text);

/* Waits until the ring has room up to that position. False if the recorder has gone. */
bool hwt_emu_await_room(struct hwt_emu_channel *channel, const struct hwt_emu_ring *ring,
			uint64_t position);

/* False if the queue is empty. `payload` is replaced. */
bool hwt_emu_receive(struct hwt_emu_channel *channel, struct hwt_emu_message *message,
		     struct hwt_buffer *payload);

/* The recorder sleeps here when the queue is empty, longer each time. `*ns` starts as 0. */
void hwt_emu_back_off(long *ns);
