/* Turns events into the lines of `hwtrace decode`. There is one for each thread that prints. */
#pragma once

#include "analysis/samples/placement.h"
#include "decoders/disassemble.h"
#include "format/script/line_style.h"
#include "perfdata/walk.h"

#define HWT_TAIL_SLOTS HWT_BIT(17)

/* Programs repeat themselves, so each line is put together from two remembered halves. */
struct hwt_printer {
	const struct hwt_line_options *options;
	const struct hwt_line_style *style;
	uint64_t head_serial;
	struct hwt_buffer head, scratch;
	struct hwt_buffer tails;	     /* packed, so that the hot ones share few pages */
	uint32_t tail_slots[HWT_TAIL_SLOTS]; /* open addressing; where the texts start, or 0 */
	size_t tail_count;

	/* For the ordered stage. */
	const struct hwt_recording *recording;
	const struct hwt_placements *placements; /* may be NULL */
	struct hwt_output *out;
	struct hwt_record_walk walk;
	struct hwt_sample sample;
	struct hwt_disassembler disassembler;
	struct hwt_sources sources;
};

/* `printer` must be zeroed. The rest is borrowed. */
void hwt_printer_init(struct hwt_printer *printer, const struct hwt_recording *recording,
		      const struct hwt_line_options *options, struct hwt_output *out);
void hwt_printer_fini(struct hwt_printer *printer);

/* These four fit a sink, which is the printer. */
void hwt_print_branch(void *sink, const struct hwt_origin *origin, const struct hwt_branch *branch,
		      struct hwt_buffer *out);
void hwt_print_branches(void *sink, const struct hwt_origin *origin,
			const struct hwt_branch *branches, size_t count, struct hwt_buffer *out);
void hwt_print_gap(void *sink, const struct hwt_origin *origin, const struct hwt_gap *gap,
		   struct hwt_buffer *out);
enum hwt_status hwt_print_sideband_event(void *sink,
					 const struct hwt_sideband_event *sideband_event,
					 const struct hwt_origin *origin, struct hwt_buffer *out,
					 struct hwt_error *err);

/* A line for each of its instructions. */
void hwt_print_run(struct hwt_printer *printer, const struct hwt_origin *origin,
		   struct hwt_run run);

/* The instruction at which an interrupt or a fault ended the thread's trace. */
void hwt_print_unfinished(struct hwt_printer *printer, const struct hwt_origin *origin,
			  struct hwt_location location, enum hwt_mode mode);
