/*
 * The compact form in which events travel from the workers to a cursor. Every byte must cross to
 * another core, so most runs and branches take one word, relative to the current address.
 *
 * Each record starts with a 64-bit word whose low byte is its tag. An origin record resets the
 * current address, so reading can start at any of them.
 */
#pragma once

#include "decoders/sink.h"
#include "flow/event.h"

enum hwt_record_tag {
	/* The word holds only the tag, and the structure follows. */
	HWT_TAG_ORIGIN,
	HWT_TAG_RUN,
	HWT_TAG_BRANCH,
	HWT_TAG_GAP,
	HWT_TAG_HW_EVENT,
	HWT_TAG_CALL_SUMMARY, /* only flow/stacks/ writes and reads these */

	/* It starts at the current address: 24 bits of instructions, and 32 of size. */
	HWT_TAG_NEAR_RUN,
	/* 8 bits from its source to the current address, 16 of flags, and 32 on to its target. */
	HWT_TAG_NEAR_BRANCH,
};

/* The current address, which a writer and a reader both follow. */
struct hwt_encoding_state {
	struct hwt_location at;
	enum hwt_mode mode;
};

/* One worker's sink. A zeroed one is ready. It has a cache line to itself. */
struct hwt_event_writer {
	_Alignas(64) uint64_t serial; /* of the origin last written */
	struct hwt_encoding_state state;
};

/* The operations of that sink. `hw_events` is the set to write. */
struct hwt_sink_ops hwt_event_writer_ops(bool writes_runs, unsigned hw_events);

/* The operations of a sink that makes the same spans as that one, but leaves them empty. */
struct hwt_sink_ops hwt_event_dropper_ops(const struct hwt_sink_ops *writer);

/* Writes a run, a branch, a gap or a hardware event. */
void hwt_event_write(struct hwt_event_writer *writer, const struct hwt_flow_event *event,
		     struct hwt_buffer *out);

/* Writes a tag and a structure, after the origin if that has changed. */
void hwt_event_write_record(struct hwt_event_writer *writer, const struct hwt_origin *origin,
			    enum hwt_record_tag tag, const void *body, size_t size,
			    struct hwt_buffer *out);

/* Reads what a writer wrote. These bytes are our own and aligned, so they are not checked. */
struct hwt_event_reader {
	const uint64_t *next, *end;
	struct hwt_encoding_state state;
};

static inline void hwt_event_reader_start(struct hwt_event_reader *reader, struct hwt_cursor bytes)
{
	reader->next = (const void *)bytes.at;
	reader->end = (const void *)bytes.end;
}

HWT_INLINE void hwt_encoding_advance(struct hwt_encoding_state *state, uint64_t distance)
{
	state->at.address += distance;
	state->at.offset += distance;
}

/* The slow part of hwt_event_read(). */
const struct hwt_origin *hwt_event_read_whole(struct hwt_event_reader *reader,
					      enum hwt_record_tag tag,
					      struct hwt_flow_event *event);

/* Returns the next record if it is an origin. Otherwise sets the event's kind and payload. */
HWT_INLINE const struct hwt_origin *hwt_event_read(struct hwt_event_reader *reader,
						   struct hwt_flow_event *event)
{
	uint64_t word = *reader->next++, distance = (uint64_t)((int64_t)word >> 32);
	uint64_t address = reader->state.at.address, offset = reader->state.at.offset;
	struct hwt_image *image = reader->state.at.image;

	if ((uint8_t)word == HWT_TAG_NEAR_RUN) {
		event->kind = HWT_FLOW_RUN;
		event->run = (struct hwt_run){ { address, image, offset },
					       distance,
					       hwt_field(word, 8, 24),
					       reader->state.mode };
	} else if ((uint8_t)word == HWT_TAG_NEAR_BRANCH) {
		uint64_t back = hwt_field(word, 8, 8);

		event->kind = HWT_FLOW_BRANCH;
		event->branch =
			(struct hwt_branch){ (unsigned)hwt_field(word, 16, 16),
					     { address - back, image, offset - back },
					     { address + distance, image, offset + distance } };
	} else {
		return hwt_event_read_whole(reader, (enum hwt_record_tag)word, event);
	}
	hwt_encoding_advance(&reader->state, distance);
	return NULL;
}
