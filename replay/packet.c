#include "replay/packet.h"

#include <ctype.h>

#include "base/utf8.h"

#define INTERRUPT 3 /* Ctrl-C */
#define ESCAPE '}'
#define ESCAPED_BIT 0x20

static uint8_t checksum(struct hwt_cursor data)
{
	uint8_t sum = 0;

	while (hwt_cursor_left(&data))
		sum += hwt_cursor_u8(&data);
	return sum;
}

static bool take_byte(struct hwt_cursor *digits, uint8_t *byte)
{
	struct hwt_cursor pair = hwt_cursor_split(digits, 2);
	uint64_t value = 0;
	bool is_valid = hwt_text_is_number(pair, 16, &value) && !pair.overrun;

	*byte = (uint8_t)value;
	return is_valid;
}

/* `input` is at the dollar sign. */
static enum hwt_packet_kind take_request(struct hwt_cursor *input, struct hwt_cursor *data)
{
	struct hwt_cursor rest = *input;
	size_t size = 0;
	uint8_t sum;

	hwt_cursor_skip(&rest, 1);
	for (struct hwt_cursor ahead = rest;; size++) {
		uint8_t byte = hwt_cursor_u8(&ahead);

		if (ahead.overrun || (byte == '#' && hwt_cursor_left(&ahead) < 2))
			return HWT_PACKET_INCOMPLETE;
		if (byte == '#')
			break;
		if (byte == '$' || size == HWT_PACKET_SIZE) {
			hwt_cursor_skip(input, 1 + size);
			return HWT_PACKET_DAMAGED;
		}
	}
	*data = hwt_cursor_split(&rest, size);
	hwt_cursor_skip(&rest, 1);

	bool is_sound = take_byte(&rest, &sum) && sum == checksum(*data);
	*input = rest;
	return is_sound ? HWT_PACKET_REQUEST : HWT_PACKET_DAMAGED;
}

enum hwt_packet_kind hwt_packet_take(struct hwt_cursor *input, struct hwt_cursor *data)
{
	while (hwt_cursor_left(input)) {
		struct hwt_cursor ahead = *input;
		uint8_t byte = hwt_cursor_u8(&ahead);

		if (byte == '$')
			return take_request(input, data);
		*input = ahead;
		if (byte == INTERRUPT || byte == '-')
			return byte == INTERRUPT ? HWT_PACKET_INTERRUPT : HWT_PACKET_RETRANSMIT;
	}
	return HWT_PACKET_INCOMPLETE;
}

void hwt_packet_put(struct hwt_buffer *out, struct hwt_cursor data)
{
	uint8_t *room = hwt_buffer_room(out, 1 + 2 * hwt_cursor_left(&data));
	size_t size = 0;

	if (!room)
		return;
	room[size++] = '$';
	while (hwt_cursor_left(&data)) {
		uint8_t byte = hwt_cursor_u8(&data);
		bool is_special = byte == '$' || byte == '#' || byte == '*' || byte == ESCAPE;

		if (is_special)
			room[size++] = ESCAPE;
		room[size++] = is_special ? byte ^ ESCAPED_BIT : byte;
	}
	out->size += size;
	hwt_buffer_printf(out, "#%02x", checksum(hwt_cursor_over(room + 1, size - 1)));
}

void hwt_packet_put_hex(struct hwt_buffer *out, struct hwt_cursor bytes)
{
	static const char digits[] = "0123456789abcdef";

	while (hwt_cursor_left(&bytes)) {
		uint8_t byte = hwt_cursor_u8(&bytes);

		hwt_buffer_put(out, (char[]){ digits[byte >> 4], digits[byte & 15] }, 2);
	}
}

bool hwt_packet_take_hex(struct hwt_cursor digits, struct hwt_buffer *bytes)
{
	for (uint8_t byte; hwt_cursor_left(&digits); hwt_buffer_u8(bytes, byte)) {
		if (!take_byte(&digits, &byte))
			return false;
	}
	return true;
}

/* A name need not be UTF-8, and XML has no way to write a control character. */
void hwt_packet_put_xml(struct hwt_buffer *out, const char *text)
{
	for (struct hwt_cursor rest = hwt_text_of(text); hwt_cursor_left(&rest);) {
		size_t size = hwt_utf8_length(rest.at);
		struct hwt_cursor character = hwt_cursor_split(&rest, hwt_max(size, 1));

		if (!size || iscntrl(*character.at))
			hwt_buffer_u8(out, '?');
		else if (strchr("<>&\"", *character.at))
			hwt_buffer_printf(out, "&#%d;", *character.at);
		else
			hwt_buffer_put(out, character.at, size);
	}
}
