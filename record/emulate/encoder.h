/* An encoder does what a trace unit does: it watches one CPU run, and writes packets. */
#pragma once

#include <stdlib.h>

#include "base/buffer.h"
#include "record/emulate/block.h"

/* The emulated clocks. */
#define HWT_EMU_TICKS_PER_NS 2
#define HWT_EMU_TICKS_PER_CRYSTAL 200
#define HWT_EMU_BUS_RATIO 20

/* Why a thread left user space. */
enum hwt_emu_departure {
	HWT_EMU_BY_INSTRUCTION, /* a system call or trap; the address is the one after it */
	HWT_EMU_BY_FAULT, /* for these two, the address is that of the first instruction not run */
	HWT_EMU_BY_INTERRUPT,
};

struct hwt_encoder {
	const struct hwt_encoder_ops *ops;
	uint64_t config; /* the event's */
	uint64_t ticks;	 /* the caller keeps this up to date */
	struct hwt_buffer
		out; /* the caller may empty it while stopped; trace then starts with a sync */
};

struct hwt_encoder_ops {
	size_t size; /* of a structure that starts with an hwt_encoder; the rest starts as zeros */
	void (*start)(struct hwt_encoder *encoder, uint64_t address, int tid);

	/* A whole block has run, and its exit is not HWT_EXIT_NONE. */
	void (*pass)(struct hwt_encoder *encoder, const struct hwt_emu_block *block, bool taken,
		     uint64_t next);

	void (*stop)(struct hwt_encoder *encoder, enum hwt_emu_departure how, uint64_t address);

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
