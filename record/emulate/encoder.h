/*
 * An encoder is an emulated trace unit: it is called for what one CPU executes, and writes Intel PT
 * or ETM packets.
 */
#pragma once

#include <stdlib.h>

#include "base/buffer.h"
#include "record/emulate/block.h"

/* The emulated clocks. */
#define HWT_EMU_TICKS_PER_NS 2
#define HWT_EMU_TICKS_PER_CRYSTAL 200
#define HWT_EMU_BUS_RATIO 20

/* Why an exception was taken. */
enum hwt_emu_exception_cause {
	HWT_EMU_BY_INSTRUCTION, /* a system call or trap; the address is the one after it */
	HWT_EMU_BY_FAULT, /* here and below, the address is that of the first instruction not run */
	HWT_EMU_BY_INTERRUPT,
};

struct hwt_encoder {
	const struct hwt_encoder_ops *ops;
	uint64_t config; /* the event's */

	/* The caller keeps these up to date. A new level or thread shows at the next branch. */
	uint64_t ticks;
	unsigned level; /* of privilege, as Arm counts it: 0 is user space */
	int tid;

	/* The caller may empty this while tracing is stopped. Trace then starts with a sync. */
	struct hwt_buffer out;
};

struct hwt_encoder_ops {
	size_t size; /* of a structure that starts with an hwt_encoder; the rest starts as zeros */
	void (*start)(struct hwt_encoder *encoder, uint64_t address, int tid);

	/* A whole block has run, and its exit is not HWT_EXIT_NONE. */
	void (*branch)(struct hwt_encoder *encoder, const struct hwt_emu_block *block, bool taken,
		       uint64_t next);

	/* An exception leads out of what is traced. */
	void (*stop)(struct hwt_encoder *encoder, enum hwt_emu_exception_cause how,
		     uint64_t address);

	/* An exception leads to a handler that is traced. `level` is already the handler's. */
	void (*exception)(struct hwt_encoder *encoder, enum hwt_emu_exception_cause how,
			  uint64_t address, uint64_t handler);

	/* As branch(), but `next` is not traced: a filter or its level excludes it. */
	void (*leave)(struct hwt_encoder *encoder, const struct hwt_emu_block *block, bool taken,
		      uint64_t next);

	/* The trace unit is turned off before the instruction at `address`. */
	void (*disable)(struct hwt_encoder *encoder, uint64_t address);

	/* Time has passed while running. */
	void (*tick)(struct hwt_encoder *encoder);
};

extern const struct hwt_encoder_ops hwt_pt_encoder, hwt_etm_encoder;

/* NULL if memory ran out. */
static inline struct hwt_encoder *hwt_encoder_create(const struct hwt_encoder_ops *ops,
						     uint64_t config)
{
	struct hwt_encoder *encoder = calloc(1, ops->size);

	if (encoder)
		*encoder = (struct hwt_encoder){ .ops = ops, .config = config };
	return encoder;
}

static inline void hwt_encoder_destroy(struct hwt_encoder *encoder)
{
	if (encoder)
		hwt_buffer_fini(&encoder->out);
	free(encoder);
}
