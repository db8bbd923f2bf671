#include "decoders/intel-pt/sizes.h"

/* Every CPU has vectors of this size, so the compiler needs no help to choose. */
typedef uint8_t bytes __attribute__((vector_size(HWT_PT_SIZES_AT_ONCE)));

HWT_INLINE bytes bytes_at(struct hwt_cursor packets, size_t offset)
{
	struct hwt_cursor part = { .at = packets.at + offset,
				   .end = packets.at + offset + sizeof(bytes) };
	bytes loaded;

	hwt_cursor_read(&part, &loaded, sizeof(loaded));
	return loaded;
}

HWT_INLINE bytes is_tip(bytes first, enum hwt_pt_ip_form form)
{
	return (bytes)(first == (uint8_t)(form << 5 | HWT_PT_OP_TIP));
}

/* Erratum SKD007 can cut a CYC short with an OVF, so one that might be is no common packet. */
HWT_INLINE bytes sizes_of(bytes first, bytes second)
{
	bytes is_even = (bytes)(((first & 1) == 0) & (first != HWT_PT_OP_EXTENDED));
	bytes is_cyc_1 = (bytes)((first & 7) == 3);
	bytes is_cyc_2 = (bytes)(((first & 7) == 7) & ((second & 1) == 0));

	return ((is_even | is_cyc_1) & 1) | ((is_cyc_2 | (bytes)(first == HWT_PT_OP_MTC)) & 2) |
	       (is_tip(first, HWT_PT_IP_LOW_16) & 3) | (is_tip(first, HWT_PT_IP_LOW_32) & 5) |
	       ((is_tip(first, HWT_PT_IP_SIGNED_48) | is_tip(first, HWT_PT_IP_LOW_48)) & 7);
}

void hwt_pt_size_packets(struct hwt_cursor packets, size_t count, uint8_t *sizes)
{
	size_t offset = 0, left = hwt_cursor_left(&packets);

	for (; offset < count && offset + sizeof(bytes) + sizeof(uint64_t) <= left;
	     offset += sizeof(bytes)) {
		bytes second = bytes_at(packets, offset + 1);
		bytes is_cut = (bytes)((second == HWT_PT_OP_EXTENDED) &
				       (bytes_at(packets, offset + 2) == HWT_PT_EXT_OVF));
		bytes found = sizes_of(bytes_at(packets, offset), second) & ~is_cut;

		memcpy(sizes + offset, &found, sizeof(found));
	}
	memset(sizes + offset, 0, sizeof(bytes));
}
