/* Turns what QEMU's log shows of each thread into the plugin's ring words and messages. */
#pragma once

#include "record/emulate/block.h"
#include "record/emulate/known_code.h"
#include "record/emulate/log/termination.h"
#include "record/emulate/log/tids.h"

/* A block as QEMU translated it. It is sent to the recorder when it first runs. */
struct hwt_log_block {
	struct hwt_cursor code;
	struct hwt_emu_block *described;
	uint32_t number;
	bool is_bound; /* to a handle */
	bool is_announced, is_handler;
};

struct hwt_log_thread {
	struct hwt_emu_ring *ring; /* NULL if the vCPU has no thread */
	int tid;
	size_t ticket;			  /* for its ID, until it has started */
	const struct hwt_log_block *last; /* the newest in the ring */

	/* QEMU may still cancel the block that it entered last, so that one is held back. */
	struct hwt_log_block *held;
	uint64_t held_handle, held_flags;

	bool has_outlived_signal; /* it has entered a block since the last one came */
};

/* Set `channel`, `pid`, `comm`, `tids` and the paths in `known`, and zero the rest. */
struct hwt_log_threads {
	struct hwt_emu_channel *channel;
	int pid;
	bool has_started, has_other_threads;
	struct hwt_log_tids tids;
	const char *comm;
	struct hwt_known_code known;
	struct hwt_log_thread by_vcpu[HWT_EMU_RINGS];
	size_t vcpus, alive;
	uint64_t signal; /* ring word flags of a signal whose handler has yet to start */
	struct hwt_termination last_signal; /* in case it turns out to be fatal */
};

void hwt_log_enter(struct hwt_log_threads *threads, uint64_t vcpu, struct hwt_log_block *block,
		   uint64_t handle);
void hwt_log_cancel(struct hwt_log_threads *threads, uint64_t handle);
void hwt_log_signal(struct hwt_log_threads *threads, struct hwt_termination signal);

/* Sends all the blocks that are held back, once QEMU can no longer cancel them. */
void hwt_log_release_all(struct hwt_log_threads *threads);

/* All threads run untraced until their next blocks. */
void hwt_log_untraced(struct hwt_log_threads *threads);

/* Any thread that had that number has ended. */
void hwt_log_new_vcpu(struct hwt_log_threads *threads, uint64_t vcpu);

/* The process has ended, or is no longer QEMU's. */
void hwt_log_end_all(struct hwt_log_threads *threads);
