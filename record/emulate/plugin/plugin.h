/*
 * The plugin that runs inside QEMU. Its callbacks get no context of ours, so unlike the rest of
 * hwtrace it keeps its state in globals: one for the process, and one for each thread.
 */
#pragma once

#include <sys/uio.h>
#include <unistd.h>

#include "decoders/insn.h"
#include "record/emulate/channel.h"
#include "record/emulate/plugin/qemu.h"

struct plugin {
	struct hwt_emu_channel *channel;
	int channel_id, pid;

	/*
	 * The plugin is loaded a second time, without arguments, for this ID. Resetting that one
	 * drops QEMU's translations and leaves our callbacks in place.
	 */
	uint64_t spare_id;

	enum hwt_mode mode;
	char comm[HWT_EMU_COMM_SIZE], executable[PATH_MAX];
	bool has_started;
	uintptr_t guest_base; /* QEMU's address of the guest's address 0 */
};

extern struct plugin plugin;

static inline const void *guest_memory(uint64_t address)
{
	return (const void *)(plugin.guest_base + address);
}

/* Goes through the kernel, because a bad pointer from the guest must not crash QEMU. */
static inline bool read_guest(uint64_t address, void *out, size_t size)
{
	struct iovec local = { out, size }, remote = { (void *)guest_memory(address), size };

	return process_vm_readv(gettid(), &local, 1, &remote, 1, 0) == (ssize_t)size;
}

/* ---- thread.c: the calling thread's ring ---- */

bool thread_init(void);

/* Sends a message in the thread's name. It takes a ring first, if it has none yet. */
void thread_send(struct hwt_emu_message message, const void *payload);

/* Reports how far every other thread of the process has got. */
void thread_send_others_progress(void);

/* It changes with each block that the thread enters. */
uint64_t thread_position(void);

void thread_send_new_code(uint64_t address);
void thread_end(void);

/* Both sides of a fork call this, with what fork returned. */
void thread_forked(int child);

/* Before a system call that starts a thread. */
void thread_expect_others(void);

/* Before one that maps shared memory. */
void thread_expect_sharing(void);

/* Before any system call. Waits until no block is left that was translated for one thread. */
void thread_await_new_translations(void);

/*
 * These add callbacks to a block, to the instruction after a fault point (see block.h), and to an
 * instruction whose execution is a known answer (see channel.h).
 */
void thread_watch_block(struct qemu_block *block, uint32_t number, uint64_t start);
void thread_watch_fault_point(struct qemu_insn *next);
void thread_watch_answer(struct qemu_insn *insn);

/* ---- signals.c: which blocks start signal handlers ---- */

#define LAST_SIGNAL 64
#define HANDLER_FILTER_SIZE 4096

/* Nonzero where an address, divided by 4, may belong to a handler. */
extern atomic_uchar handler_filter[HANDLER_FILTER_SIZE];

void signals_set_handler(int signal, uint64_t address, uint64_t flags);

/* The flags of the ring word for a block. The low half of its address is enough. */
uint64_t signals_classify(uint32_t address);

/* ---- registers.c: the calling thread's registers, if they are known ---- */

void registers_watch_block(struct qemu_block *block, uint64_t start);

/* It is right during a system call, and once QEMU has left a block for a signal. */
bool registers_pc(uint64_t *pc);

struct signal_frame {
	uint64_t address; /* on the stack */
	uint64_t pc;	  /* where the signal came */
};

/* The first is for the start of a signal handler. The second says whether that is still running. */
bool registers_find_signal_frame(struct signal_frame *frame);
bool registers_are_inside(const struct signal_frame *frame);

/* ---- termination.c: which signal ends the process ---- */

/* The thread is about to send that signal to its own process. */
void termination_note_raise(uint64_t number);

/*
 * A handler starts for the signal. If it may be for a fault, this tells the recorder where that
 * was.
 */
void termination_note_handler(int signal);

/* ---- code.c: reports new and changed code ---- */

void code_init(void);

/* Before a block runs for the first time. */
void code_check(uint64_t address, size_t size);

/* After mmap has returned `address`, and after mremap. */
void code_mapped(uint64_t address, const uint64_t arguments[static QEMU_SYSCALL_ARGUMENTS]);
void code_remapped(uint64_t old_address);

/* ---- syscalls.c and exec.c ---- */

void on_syscall(int64_t number, const uint64_t given[static QEMU_SYSCALL_ARGUMENTS]);
void on_syscall_return(int64_t number, int64_t result);

/* Replaces QEMU with a new one that runs the program. Returns only if that cannot be done. */
void exec_follow(uint64_t path, uint64_t arguments, uint64_t environment);

/* `reason` is NULL if the exec that was announced has failed. */
void exec_announce_lost(const char *path, const char *reason);
