#include "aux/frames.h"

#include "aux/frame_runs.h"

#define PAYLOAD (HWT_FRAME_SIZE - 1)
#define EVEN_LOW_BITS UINT64_C(0x0001000100010001)

union frame {
	uint8_t byte[HWT_FRAME_SIZE];
	uint64_t half[2];
};

static bool take_frame(struct hwt_cursor *frames, union frame *frame)
{
	hwt_cursor_read(frames, frame, sizeof(*frame));
	return !frames->overrun;
}

static uint8_t id_byte(uint8_t id)
{
	return (uint8_t)(id << 1 | 1);
}

static bool changes_id(const union frame *frame)
{
	return (frame->half[0] | frame->half[1]) & EVEN_LOW_BITS;
}

/*
 * Formatters repeat the ID now and then, at the start of a frame. Most ID bytes are such repeats.
 * Unpacking the frames of one source a word at a time makes all of counting 6% faster.
 */
static bool only_repeats_id(const union frame *frame, uint8_t current)
{
	return frame->byte[0] == id_byte(current) &&
	       !((frame->half[0] >> 8 << 8 | frame->half[1]) & EVEN_LOW_BITS);
}

/* Moves four bits to bit 0 of the four even bytes of a word. */
static uint64_t spread(unsigned nibble)
{
	return (nibble * UINT64_C(0x0000200040008001)) & EVEN_LOW_BITS;
}

/*
 * Restores the data of a frame that changes IDs, and gives each byte's trace ID, or 0 if it
 * is not data.
 */
static void assign_ids(union frame *frame, uint8_t *current, uint8_t owner[PAYLOAD + 1])
{
	/* The driver writes this over the first frame of a buffer that has wrapped. */
	const uint64_t barrier = UINT64_C(0x7fffffff7fffffff);
	unsigned flags = frame->byte[PAYLOAD];

	if (frame->half[0] == barrier && frame->half[1] == barrier) {
		*current = 0;
		memset(owner, 0, PAYLOAD);
		return;
	}
	for (size_t i = 0; i < PAYLOAD; i += 2, flags >>= 1) {
		owner[i] = owner[i + 1] = *current;
		if (frame->byte[i] & 1) {
			*current = frame->byte[i] >> 1;
			owner[i] = 0;
			if (!(flags & 1))
				owner[i + 1] = *current;
		} else {
			frame->byte[i] |= flags & 1;
		}
	}
}

/* Gives the end of what it wrote, which may be followed by up to a frame's size of rubbish. */
static uint8_t *unpack_frame(union frame frame, uint8_t wanted, uint8_t *current, uint8_t *to)
{
	bool repeats = only_repeats_id(&frame, *current);

	if (changes_id(&frame) & !repeats) {
		uint8_t owner[PAYLOAD + 1];

		assign_ids(&frame, current, owner);
		for (size_t i = 0; i < PAYLOAD; i++) {
			*to = frame.byte[i];
			to += owner[i] == wanted;
		}
	} else if (*current == wanted) {
		unsigned flags = (unsigned)(frame.half[1] >> 56);
		uint64_t low = frame.half[0] | spread(flags & 15);
		uint64_t high = frame.half[1] | spread(flags >> 4);

		low >>= 8 * repeats;
		memcpy(to, &low, sizeof(low));
		memcpy(to + sizeof(low) - repeats, &high, sizeof(high));
		to += PAYLOAD - repeats;
	}
	return to;
}

void hwt_frames_unpack(struct hwt_cursor frames, uint8_t wanted, uint8_t *current,
		       struct hwt_buffer *out)
{
	uint8_t *to = hwt_buffer_room(out, hwt_cursor_left(&frames));

	if (!to)
		return;
	for (union frame frame; take_frame(&frames, &frame);) {
		to = unpack_frame(frame, wanted, current, to);
		if (*current == wanted)
			to += hwt_frame_run_unpack(&frames, wanted, to);
		else
			(void)hwt_frame_run_skip(&frames, *current);
	}
	out->size = (size_t)(to - out->bytes);
}

static void count_frame(union frame frame, uint8_t *current, uint64_t sizes[HWT_TRACE_ID_COUNT])
{
	bool repeats = only_repeats_id(&frame, *current);
	uint8_t owner[PAYLOAD + 1];

	if (repeats || !changes_id(&frame)) {
		sizes[*current] += PAYLOAD - repeats;
		return;
	}
	assign_ids(&frame, current, owner);
	for (size_t i = 0; i < PAYLOAD; i++)
		sizes[owner[i]]++;
}

void hwt_frames_count(struct hwt_cursor frames, uint8_t *current,
		      uint64_t sizes[HWT_TRACE_ID_COUNT])
{
	for (union frame frame; take_frame(&frames, &frame);) {
		count_frame(frame, current, sizes);
		sizes[*current] += hwt_frame_run_skip(&frames, *current);
	}
}

/* Fills a frame from position `i`, changing to the padding ID where the bytes run out. */
static void fill(union frame *frame, size_t i, struct hwt_cursor *bytes)
{
	for (; i < PAYLOAD; i += 2) {
		size_t left = hwt_cursor_left(bytes);
		bool has_odd_slot = i + 1 < PAYLOAD;

		if (!left || (left == 1 && has_odd_slot)) {
			/* A last byte goes after the new ID, whose effect is then delayed. */
			frame->byte[i] = id_byte(0);
			if (left) {
				frame->byte[i + 1] = hwt_cursor_u8(bytes);
				frame->byte[PAYLOAD] |= 1u << i / 2;
			}
			return;
		}

		uint8_t even = hwt_cursor_u8(bytes);
		frame->byte[i] = even & 0xfe;
		frame->byte[PAYLOAD] |= (even & 1u) << i / 2;
		if (has_odd_slot)
			frame->byte[i + 1] = hwt_cursor_u8(bytes);
	}
}

void hwt_frames_pack(struct hwt_cursor bytes, uint8_t id, struct hwt_buffer *out)
{
	/* Formatters repeat the ID now and then, so that a wrapped buffer can still be read. */
	const size_t frames_between_ids = 8;

	for (size_t count = 0; hwt_cursor_left(&bytes); count++) {
		union frame frame = { .half = { 0, 0 } };
		size_t filled = 0;

		if (count % frames_between_ids == 0) {
			frame.byte[filled++] = id_byte(id);
			frame.byte[filled++] = hwt_cursor_u8(&bytes);
		}
		fill(&frame, filled, &bytes);
		hwt_buffer_put(out, &frame, sizeof(frame));
	}
}
