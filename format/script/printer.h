/* Turns events into the lines of `hwtrace decode`. There is one for each thread that prints. */
#pragma once

#include "analysis/samples/placement.h"
#include "decoders/disassemble.h"
#include "flow/event.h"
#include "format/script/line_style.h"
#include "perfdata/walk.h"

#define HWT_TAIL_SLOTS HWT_BIT(17)

/*
 * Programs repeat themselves, so each line is put together from two cached halves: a head with the
 * thread and time, and a tail with the addresses and symbols.
 */
struct hwt_printer {
	const struct hwt_line_options *options;
	const struct hwt_line_style *style;
	struct hwt_origin head_origin;
	struct hwt_buffer head, scratch;
	struct hwt_buffer tails;	     /* packed, so that the hot ones share few pages */
	uint32_t tail_slots[HWT_TAIL_SLOTS]; /* open addressing; where the texts start, or 0 */
	size_t tail_count, most_tail_bytes;
	uint64_t dropped_tail_bytes; /* each time that the cache was emptied, in all */

	/* Unused in workers. */
	const struct hwt_recording *recording;
	const struct hwt_placements *placements; /* may be NULL */
	struct hwt_output *out;
	struct hwt_record_walk walk;
	struct hwt_sample sample;
	struct hwt_disassembler disassembler;
};

/* `printer` must be zeroed. The rest is borrowed. */
void hwt_printer_init(struct hwt_printer *printer, const struct hwt_flow *flow,
		      const struct hwt_line_options *options, struct hwt_output *out);
void hwt_printer_fini(struct hwt_printer *printer);

/* These three make a `struct hwt_formatter`, whose states are printers. */
void hwt_print_branches(void *state, const struct hwt_origin *origin,
			const struct hwt_branch *branches, size_t count, struct hwt_buffer *out);
void hwt_print_transfers(void *state, const struct hwt_origin *origin,
			 const struct hwt_transfer_batch *batch, struct hwt_buffer *out);
void hwt_print_gap(void *state, const struct hwt_origin *origin, const struct hwt_gap *gap,
		   struct hwt_buffer *out);

/* These print to the printer's own output. A run gives a line for each instruction. */
enum hwt_status hwt_print_event(struct hwt_printer *printer, const struct hwt_flow_event *event,
				struct hwt_error *err);

/* The event is a branch, or a run of one instruction. */
enum hwt_status hwt_print_with_ipc(struct hwt_printer *printer, const struct hwt_flow_event *event,
				   struct hwt_ipc ipc, struct hwt_error *err);
enum hwt_status hwt_print_sample(struct hwt_printer *printer, const struct hwt_origin *origin,
				 const struct hwt_sample *sample, struct hwt_error *err);

/* The instruction at which an interrupt or a fault ended the thread's trace. */
void hwt_print_unfinished(struct hwt_printer *printer, const struct hwt_origin *origin,
			  struct hwt_location location, enum hwt_mode mode);
