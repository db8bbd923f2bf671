#include "record/emulate/etm_writer.h"

#define SHORTEST_RUN 4 /* of atoms, in format 6 */

/* The header of a Thumb address is one more than that of the A64 form. */
#define THUMB_FORM 1

/* The table of short headers is the inverse of the decoder's. Format 6's are computed instead. */
void hwt_etm_writer_init(struct hwt_etm_writer *writer, struct hwt_buffer *out, bool is_thumb)
{
	*writer = (struct hwt_etm_writer){ .out = out, .is_thumb = is_thumb };
	for (unsigned header = HWT_ETM_OP_FIRST_ATOM; header < HWT_COUNT(hwt_etm_atoms); header++) {
		if (hwt_etm_atoms[header] < HWT_COUNT(writer->short_headers))
			writer->short_headers[hwt_etm_atoms[header]] = (uint8_t)header;
	}
}

void hwt_etm_put_atom_packet(struct hwt_etm_writer *writer)
{
	unsigned leading_taken = (unsigned)__builtin_ctzll(~writer->atoms);
	unsigned count = (unsigned)hwt_min(leading_taken + 1, writer->atom_count);
	unsigned header = 0;

	if (count >= SHORTEST_RUN) {
		header = (leading_taken >= count ? 0xc0 : 0xe0) + count - SHORTEST_RUN;
	} else {
		count = (unsigned)hwt_min(writer->atom_count, HWT_ETM_LONGEST_PATTERN) + 1;
		while (!header && count > 1) {
			count--;
			header = writer->short_headers[HWT_BIT(count) |
						       (writer->atoms & hwt_mask(count))];
		}
	}
	hwt_buffer_u8(writer->out, header);
	writer->atoms >>= count;
	writer->atom_count -= count;
}

void hwt_etm_flush_atoms(struct hwt_etm_writer *writer)
{
	while (writer->atom_count)
		hwt_etm_put_atom_packet(writer);
}

void hwt_etm_put_header(struct hwt_etm_writer *writer, unsigned header)
{
	hwt_etm_flush_atoms(writer);
	hwt_buffer_u8(writer->out, header);
}

/* How many low bits of an address are always zero, and so left out. */
static unsigned alignment_bits(const struct hwt_etm_writer *writer)
{
	return writer->is_thumb ? 1 : 2;
}

static void put_long_address(struct hwt_etm_writer *writer, unsigned header, uint64_t address,
			     size_t size)
{
	uint64_t second_byte =
		writer->is_thumb ? hwt_field(address, 8, 8) : hwt_field(address, 9, 7);

	hwt_etm_put_header(writer, header + writer->is_thumb * THUMB_FORM);
	hwt_buffer_uint(writer->out,
			(address & ~hwt_mask(16)) | second_byte << 8 |
				hwt_field(address, alignment_bits(writer), 7),
			size);
}

static void remember(struct hwt_etm_writer *writer, uint64_t address)
{
	hwt_etm_push_address(writer->addresses, address);
	writer->address_count += writer->address_count < HWT_ETM_HISTORY;
}

void hwt_etm_put_address(struct hwt_etm_writer *writer, uint64_t address)
{
	unsigned short_header = HWT_ETM_OP_ADDRESS_SHORT + writer->is_thumb * THUMB_FORM;
	unsigned low = alignment_bits(writer), match = 0;
	uint64_t changed = address ^ writer->addresses[0];

	while (match < writer->address_count && writer->addresses[match] != address)
		match++;
	if (match < writer->address_count) {
		hwt_etm_put_header(writer, HWT_ETM_OP_ADDRESS_MATCH + match);
	} else if (changed >> (low + 7) == 0) {
		hwt_etm_put_header(writer, short_header);
		hwt_buffer_u8(writer->out, hwt_field(address, low, 7));
	} else if (changed >> (low + 15) == 0) {
		hwt_etm_put_header(writer, short_header);
		hwt_buffer_uint(
			writer->out,
			hwt_field(address, low + 7, 8) << 8 | 0x80 | hwt_field(address, low, 7), 2);
	} else if (changed >> 32 == 0) {
		put_long_address(writer, HWT_ETM_OP_ADDRESS_32, address, 4);
	} else {
		put_long_address(writer, HWT_ETM_OP_ADDRESS_64, address, 8);
	}
	remember(writer, address);
}

static void put_context_fields(struct hwt_etm_writer *writer, struct hwt_etm_context_fields context)
{
	hwt_buffer_u8(writer->out, context.info);
	if (context.info & HWT_ETM_CONTEXT_HAS_VMID)
		hwt_buffer_u32(writer->out, context.vmid);
	if (context.info & HWT_ETM_CONTEXT_HAS_ID)
		hwt_buffer_u32(writer->out, context.id);
}

void hwt_etm_put_context(struct hwt_etm_writer *writer, struct hwt_etm_context_fields context)
{
	hwt_etm_put_header(writer, HWT_ETM_OP_CONTEXT);
	put_context_fields(writer, context);
}

void hwt_etm_put_address_and_context(struct hwt_etm_writer *writer, uint64_t address,
				     struct hwt_etm_context_fields context)
{
	const unsigned with_32_bits = 0x82;

	if (writer->is_thumb)
		put_long_address(writer, with_32_bits, address, 4);
	else
		put_long_address(writer, HWT_ETM_OP_ADDRESS_CONTEXT_64, address, 8);
	put_context_fields(writer, context);
	remember(writer, address);
}

void hwt_etm_put_exception(struct hwt_etm_writer *writer, unsigned type, uint64_t address)
{
	const unsigned address_follows = 1;
	uint64_t upper = hwt_field(type, 5, 5);

	hwt_etm_put_header(writer, HWT_ETM_OP_EXCEPTION);
	hwt_buffer_u8(writer->out,
		      (upper ? 0x80 : 0) | hwt_field(type, 0, 5) << 1 | address_follows);
	if (upper)
		hwt_buffer_u8(writer->out, upper);
	hwt_etm_put_address(writer, address);
}

void hwt_etm_put_timestamp(struct hwt_etm_writer *writer, uint64_t ticks)
{
	/* The first after a sync has all nine bytes; later ones, only the groups that changed. */
	uint64_t changed = writer->timestamp ? ticks ^ writer->timestamp : UINT64_MAX;

	hwt_etm_put_header(writer, HWT_ETM_OP_TIMESTAMP);
	for (unsigned bits = 0; bits < 64; bits += 7) {
		bool is_last = bits == 56 || changed >> (bits + 7) == 0;

		hwt_buffer_u8(writer->out,
			      bits == 56 ? ticks >> 56
					 : hwt_field(ticks, bits, 7) | (is_last ? 0 : 0x80));
		if (is_last)
			break;
	}
	writer->timestamp = ticks;
}

void hwt_etm_put_cycles(struct hwt_etm_writer *writer, uint64_t cycles)
{
	const unsigned format_1 = 0x0e, counter_bits = 20;
	uint64_t excess = cycles - HWT_ETM_CYCLE_THRESHOLD;
	bool is_unknown = cycles >= HWT_BIT(counter_bits);

	hwt_etm_put_header(writer, format_1 | is_unknown);
	for (bool more = !is_unknown; more; excess >>= 7) {
		more = excess > 0x7f;
		hwt_buffer_u8(writer->out, (excess & 0x7f) | more << 7);
	}
}

void hwt_etm_put_sync(struct hwt_etm_writer *writer)
{
	hwt_etm_put_header(writer, hwt_etm_sync[0]);
	hwt_buffer_put(writer->out, hwt_etm_sync + 1, HWT_ETM_SYNC_SIZE - 1);
	hwt_etm_put_header(writer, HWT_ETM_OP_TRACE_INFO);
	if (writer->counts_cycles) {
		hwt_buffer_uint(writer->out, 0x0109,
				2); /* two sections: counting is on, and the threshold */
		hwt_buffer_u8(writer->out, 0x80 | (HWT_ETM_CYCLE_THRESHOLD & 0x7f));
		hwt_buffer_u8(writer->out, HWT_ETM_CYCLE_THRESHOLD >> 7);
	} else {
		hwt_buffer_uint(writer->out, 0x0001, 2); /* one section: nothing optional is on */
	}
	writer->address_count = 0;
	writer->timestamp = 0;
}
