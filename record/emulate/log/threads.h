/* Tells the recorder of the logged process's threads, in the words that the plugin would use. */
#pragma once

#include "record/emulate/block.h"
#include "record/emulate/log/tids.h"
#include "record/emulate/told.h"

/* A block as QEMU translated it. The recorder hears of it when it first runs. */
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
	const struct hwt_log_block *last; /* that the ring has */

	/* QEMU may yet take back the block that it entered last, so that one is held. */
	struct hwt_log_block *held;
	uint64_t held_handle, held_flags;
};

/* Set `channel`, `pid`, `comm`, `tids` and the paths in `told`, and zero the rest. */
struct hwt_log_threads {
	struct hwt_emu_channel *channel;
	int pid;
	bool has_started, has_company;
	struct hwt_log_tids tids;
	const char *comm;
	struct hwt_told told;
	struct hwt_log_thread by_vcpu[HWT_EMU_RINGS];
	size_t vcpus, alive;
	uint64_t signal; /* the flags of one whose handler has not started yet */
};

void hwt_log_enter(struct hwt_log_threads *threads, uint64_t vcpu, struct hwt_log_block *block,
		   uint64_t handle);
void hwt_log_recall(struct hwt_log_threads *threads, uint64_t handle);
void hwt_log_signal(struct hwt_log_threads *threads, bool is_fault);

/* No block that is held will be taken back now. */
void hwt_log_release_all(struct hwt_log_threads *threads);

/* All threads go on unseen, until their next blocks. */
void hwt_log_lapse(struct hwt_log_threads *threads);

/* Any thread that had that number has ended. */
void hwt_log_new_vcpu(struct hwt_log_threads *threads, uint64_t vcpu);

/* The process has ended, or is no longer QEMU's. */
void hwt_log_end_all(struct hwt_log_threads *threads);
