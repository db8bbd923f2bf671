/*
 * The framing of GDB's remote protocol, in which a packet is "$DATA#CHECKSUM", and the encodings of
 * its fields. Nothing here reads or writes a descriptor.
 */
#pragma once

#include "base/buffer.h"
#include "base/text.h"

/* The most data in a request, and the most bytes that one reply carries before it is encoded. */
#define HWT_PACKET_SIZE HWT_KIB(64)

enum hwt_packet_kind {
	HWT_PACKET_INCOMPLETE, /* more bytes are needed */
	HWT_PACKET_REQUEST,
	HWT_PACKET_DAMAGED, /* its checksum is wrong, or it is too long */
	HWT_PACKET_INTERRUPT,
	HWT_PACKET_RETRANSMIT, /* the last reply came damaged */
};

/* Takes the next one from `input`, with any other bytes before it. `data` is set for a request. */
enum hwt_packet_kind hwt_packet_take(struct hwt_cursor *input, struct hwt_cursor *data);

/* Appends `data` as a packet, with the bytes escaped that framing gives a meaning to. */
void hwt_packet_put(struct hwt_buffer *out, struct hwt_cursor data);

/* Bytes as pairs of hexadecimal digits. Taking them fails unless all of `digits` are such. */
void hwt_packet_put_hex(struct hwt_buffer *out, struct hwt_cursor bytes);
bool hwt_packet_take_hex(struct hwt_cursor digits, struct hwt_buffer *bytes);

/* Steps over two hexadecimal numbers with a comma between them. */
static inline bool hwt_packet_take_pair(struct hwt_cursor *data, uint64_t *first, uint64_t *second)
{
	return hwt_text_take_number(data, 16, first) && hwt_text_take(data, ",") &&
	       hwt_text_take_number(data, 16, second);
}

/* Appends a name from a recording so that it can stand in XML, also in quotes. */
void hwt_packet_put_xml(struct hwt_buffer *out, const char *text);
