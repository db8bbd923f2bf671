#include "format/protobuf.h"

void hwt_pb_varint(struct hwt_buffer *out, uint64_t value)
{
	uint8_t *to = hwt_buffer_room(out, 10);

	if (to)
		out->size = (size_t)(hwt_pb_spell_varint(to, value) - out->bytes);
}

void hwt_pb_number(struct hwt_buffer *out, unsigned field, uint64_t value)
{
	hwt_pb_varint(out, field << 3);
	hwt_pb_varint(out, value);
}

/* Returns where its contents start. Most are short, so one byte is left for the length. */
size_t hwt_pb_open(struct hwt_buffer *out, unsigned field)
{
	hwt_pb_varint(out, field << 3 | HWT_PB_HAS_LENGTH);
	hwt_pb_varint(out, 0);
	return out->size;
}

static void widen_length(struct hwt_buffer *out, size_t start)
{
	size_t end = out->size;
	uint8_t length[10];

	hwt_pb_varint(out, end - start);
	if (out->failed)
		return;

	size_t width = out->size-- - end;
	memcpy(length, out->bytes + end, width);
	memmove(out->bytes + start - 1 + width, out->bytes + start, end - start);
	memcpy(out->bytes + start - 1, length, width);
}

void hwt_pb_close(struct hwt_buffer *out, size_t start)
{
	if (hwt_unlikely(out->size - start >= 0x80))
		widen_length(out, start);
	else if (!out->failed)
		out->bytes[start - 1] = (uint8_t)(out->size - start);
}

void hwt_pb_text(struct hwt_buffer *out, unsigned field, const char *text)
{
	size_t start = hwt_pb_open(out, field);

	hwt_buffer_name(out, text);
	hwt_pb_close(out, start);
}
