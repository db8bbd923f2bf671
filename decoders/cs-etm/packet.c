#include "decoders/cs-etm/packet.h"

#include "decoders/sync_search.h"

const uint8_t hwt_etm_sync[HWT_ETM_SYNC_SIZE] = { [HWT_ETM_SYNC_SIZE - 1] = 0x80 };

// clang-format off
#define ATOMS(count, bits) (1u << (count) | (bits))

/* Format 6: three to 23 taken, then one more that is taken (0xc0 up) or not (0xe0 up). */
#define RUN(n) [0xc0 + (n)] = ATOMS((n) + 4, (16u << (n)) - 1), [0xe0 + (n)] = ATOMS((n) + 4, (8u << (n)) - 1)
#define SEVEN_RUNS(n) RUN(n), RUN((n) + 1), RUN((n) + 2), RUN((n) + 3), RUN((n) + 4), RUN((n) + 5), RUN((n) + 6)

const uint32_t hwt_etm_atoms[256] = {
	[0xf6] = ATOMS(1, 0), ATOMS(1, 1),
	[0xd8] = ATOMS(2, 0), ATOMS(2, 1), ATOMS(2, 2), ATOMS(2, 3),
	[0xf8] = ATOMS(3, 0), ATOMS(3, 1), ATOMS(3, 2), ATOMS(3, 3),
		 ATOMS(3, 4), ATOMS(3, 5), ATOMS(3, 6), ATOMS(3, 7),
	[0xdc] = ATOMS(4, 0xe), ATOMS(4, 0x0), ATOMS(4, 0xa), ATOMS(4, 0x5),
	[0xd5] = ATOMS(5, 0x00), ATOMS(5, 0x0a), ATOMS(5, 0x15), [0xf5] = ATOMS(5, 0x1e),
	SEVEN_RUNS(0), SEVEN_RUNS(7), SEVEN_RUNS(14),
};
// clang-format on

const uint8_t hwt_etm_address_sizes[256] = {
	[HWT_ETM_OP_ADDRESS_MATCH] = 1,
	1,
	1,
	[HWT_ETM_OP_ADDRESS_SHORT] = 2,
	[HWT_ETM_OP_ADDRESS_32] = 5,
	[HWT_ETM_OP_ADDRESS_64] = 9,
};

size_t hwt_etm_find_sync(struct hwt_cursor bytes)
{
	return hwt_find_sync_pattern(bytes, hwt_cursor_over(hwt_etm_sync, sizeof(hwt_etm_sync)),
				     0xff);
}

struct hwt_cursor hwt_etm_take_period(struct hwt_cursor *bytes)
{
	struct hwt_cursor after = *bytes;
	size_t first = hwt_cursor_skip(&after, 1);

	return hwt_cursor_split(bytes, first + hwt_etm_find_sync(after));
}

static struct hwt_etm_packet plain(enum hwt_etm_packet_kind kind)
{
	return (struct hwt_etm_packet){ .kind = kind };
}

/* A field of bytes that each have seven bits, and say whether another follows. */
static uint64_t take_field(struct hwt_cursor *c, unsigned longest)
{
	uint64_t value = 0;

	for (unsigned i = 0, byte = 0x80; i < longest && (byte & 0x80); i++) {
		byte = hwt_cursor_u8(c);
		value |= (uint64_t)(byte & 0x7f) << 7 * i;
	}
	return value;
}

static struct hwt_etm_packet extension(struct hwt_cursor *c)
{
	enum {
		SYNC = 0x00,
		DISCARD = 0x03,
		OVERFLOW = 0x05
	};
	uint8_t kind = hwt_cursor_u8(c);

	if (kind == SYNC) {
		uint64_t zeros = hwt_cursor_u64(c);

		return plain(hwt_cursor_u16(c) == 0x8000 && !zeros ? HWT_ETM_IRRELEVANT
								   : HWT_ETM_BAD);
	}
	return plain(kind == OVERFLOW  ? HWT_ETM_OVERFLOW
		     : kind == DISCARD ? HWT_ETM_NEEDS_OPENCSD
				       : HWT_ETM_BAD);
}

static struct hwt_etm_packet trace_info(struct hwt_etm_reader *reader)
{
	const unsigned cycle_threshold = 3;
	struct hwt_cursor *c = &reader->packets;
	uint8_t sections = hwt_cursor_u8(c);

	if (sections & 0x80)
		take_field(c, 5);
	for (unsigned section = 0; section < 5; section++) {
		uint64_t value = sections >> section & 1 ? take_field(c, 5) : 0;

		if (section == cycle_threshold)
			reader->cycle_threshold = value;
	}
	memset(reader->addresses, 0, sizeof(reader->addresses));
	reader->timestamp = 0;
	return plain(HWT_ETM_TRACE_INFO);
}

static struct hwt_etm_packet timestamp(struct hwt_etm_reader *reader, bool has_cycles)
{
	uint64_t value = 0;
	unsigned bits = 0;

	for (bool more = true; more;) {
		uint8_t byte = hwt_cursor_u8(&reader->packets);
		unsigned width = bits == 56 ? 8 : 7;

		value |= (byte & hwt_mask(width)) << bits;
		bits += width;
		more = bits < 64 && (byte & 0x80);
	}
	reader->timestamp = (reader->timestamp & ~hwt_mask(bits)) | value;
	return (struct hwt_etm_packet){ .kind = HWT_ETM_TIMESTAMP,
					.value = reader->timestamp,
					.cycles = has_cycles ? take_field(&reader->packets, 3)
							     : HWT_ETM_UNKNOWN_CYCLES };
}

static bool is_target_address(uint8_t header)
{
	return (header >= 0x82 && header <= 0x86) || (header >= 0x90 && header <= 0x9e);
}

static struct hwt_etm_packet exception(struct hwt_etm_reader *reader)
{
	enum {
		RESET = 0x00,
		TRANSACTION_FAILED = 0x18
	};
	uint8_t info = hwt_cursor_u8(&reader->packets);
	uint64_t type = hwt_field(info, 1, 5);
	bool lacks_address =
		reader->cpu->kind == HWT_ETM_ETE && (type == RESET || type == TRANSACTION_FAILED);

	if ((info & 0x80) || lacks_address)
		hwt_cursor_skip(&reader->packets, 1);

	/* OpenCSD 1.3 crashes on an exception whose address does not follow. */
	struct hwt_cursor ahead = reader->packets;
	if (!lacks_address && !is_target_address(hwt_cursor_u8(&ahead)))
		return plain(ahead.overrun ? HWT_ETM_CUT_SHORT : HWT_ETM_BAD);
	return (struct hwt_etm_packet){
		.kind = lacks_address ? HWT_ETM_NEEDS_OPENCSD : HWT_ETM_EXCEPTION,
		.value = type,
		.at_target = (info & 0x41) == 0x40,
	};
}

static struct hwt_etm_packet cycle_count(struct hwt_etm_reader *reader, uint8_t header)
{
	struct hwt_etm_packet packet = { .kind = HWT_ETM_CYCLES };
	bool commits_apart = hwt_field(reader->cpu->idr0, 29, 1), flag = header & 1;

	if (header < 0x0e) {
		uint8_t payload = hwt_cursor_u8(&reader->packets);

		packet.value = (payload >> 4) + (flag ? hwt_max(reader->cpu->idr8, 15) - 15 : 1);
		packet.cycles = reader->cycle_threshold + (payload & 15);
	} else if (header < 0x10) {
		packet.value = commits_apart ? 0 : take_field(&reader->packets, 5);
		packet.cycles = flag ? HWT_ETM_UNKNOWN_CYCLES
				     : reader->cycle_threshold + take_field(&reader->packets, 3);
	} else {
		packet.value = hwt_field(header, 2, 2) + 1;
		packet.cycles = reader->cycle_threshold + (header & 3);
	}
	if (commits_apart)
		packet.value = 0;
	return packet;
}

static struct hwt_etm_context context(struct hwt_etm_reader *reader)
{
	const struct hwt_etm_cpu *cpu = reader->cpu;
	uint8_t info = hwt_cursor_u8(&reader->packets);
	size_t vmid_size =
		info & HWT_ETM_CONTEXT_HAS_VMID ? hwt_min(hwt_field(cpu->idr2, 10, 5), 4) : 0;
	size_t id_size = info & HWT_ETM_CONTEXT_HAS_ID ? hwt_min(hwt_field(cpu->idr2, 5, 5), 4) : 0;
	int vmid = (int)hwt_cursor_uint(&reader->packets, vmid_size);
	int id = (int)hwt_cursor_uint(&reader->packets, id_size);

	return (struct hwt_etm_context){
		.present = true,
		.is_64_bit = info & HWT_ETM_CONTEXT_64_BIT,
		.level = info & 3,
		.tid = hwt_etm_tid_is_in_vmid(cpu) ? (vmid_size ? vmid : HWT_NONE)
						   : (id_size ? id : HWT_NONE),
		.has_vmid = vmid_size,
		.vmid = (uint32_t)vmid,
	};
}

/* Takes the payload of an address packet, and of a context if `header` has one. */
static struct hwt_etm_packet address(struct hwt_etm_reader *reader, uint8_t form, bool has_context)
{
	struct hwt_etm_packet packet = { .kind = HWT_ETM_ADDRESS };

	hwt_etm_read_address(&reader->packets, form, reader->addresses, &packet.value);
	hwt_etm_push_address(reader->addresses, packet.value);
	if (has_context)
		packet.context = context(reader);
	return packet;
}

/*
 * A source address is as long as the matching A64 address packet. Only its length is needed here.
 */
static struct hwt_etm_packet source_address(struct hwt_etm_reader *reader, uint8_t a64_header)
{
	address(reader, a64_header, false);
	return plain(HWT_ETM_NEEDS_OPENCSD);
}

/*
 * The payload has `size` bytes; if that is 1, its top bit says that a second follows. Bit 0 of the
 * address is not sent.
 */
static struct hwt_etm_packet thumb_address(struct hwt_etm_reader *reader, unsigned size,
					   bool has_context)
{
	struct hwt_etm_packet packet = { .kind = hwt_etm_is_thumb_guest(reader->cpu)
							 ? HWT_ETM_ADDRESS
							 : HWT_ETM_NEEDS_OPENCSD,
					 .is_thumb_address = true };
	uint64_t low = hwt_cursor_u8(&reader->packets);

	size += size == 1 && (low & 0x80);
	packet.value = (reader->addresses[0] & ~hwt_mask(8 * size)) | (low & 0x7f) << 1 |
		       hwt_cursor_uint(&reader->packets, size - 1) << 8;
	hwt_etm_push_address(reader->addresses, packet.value);
	if (has_context)
		packet.context = context(reader);
	return packet;
}

static struct hwt_etm_packet q_element(struct hwt_etm_reader *reader, unsigned type)
{
	if (type == 0x5 || type == 0x6)
		address(reader, HWT_ETM_OP_ADDRESS_SHORT, false);
	else if (type == 0xa || type == 0xb)
		address(reader, HWT_ETM_OP_ADDRESS_32, false);
	if (type != 0xf)
		take_field(&reader->packets, 5);
	return plain(HWT_ETM_NEEDS_OPENCSD);
}

static struct hwt_etm_packet parse(struct hwt_etm_reader *reader, uint8_t header)
{
	switch (header) {
	case HWT_ETM_OP_EXTENSION:
		return extension(&reader->packets);
	case HWT_ETM_OP_TRACE_INFO:
		return trace_info(reader);
	case HWT_ETM_OP_TIMESTAMP:
	case HWT_ETM_OP_TIMESTAMP + 1:
		return timestamp(reader, header & 1);
	case HWT_ETM_OP_TRACE_ON:
		return plain(HWT_ETM_TRACE_ON);
	case HWT_ETM_OP_EXCEPTION:
		return exception(reader);
	case 0x09:
		hwt_cursor_skip(&reader->packets, 1); /* the exception level */
		return (struct hwt_etm_packet){ .kind = HWT_ETM_INSTRUMENTATION,
						.value = hwt_cursor_u64(&reader->packets) };
	case HWT_ETM_OP_EXCEPTION_RETURN:
		return plain(hwt_etm_is_thumb_guest(reader->cpu) ? HWT_ETM_EXCEPTION_RETURN
								 : HWT_ETM_IRRELEVANT);
	case 0x05:	    /* function return */
	case 0x70 ... 0x7f: /* padding and events */
	case 0x80:	    /* the same context */
	case 0x88:	    /* timestamp marker */
		return plain(HWT_ETM_IRRELEVANT);
	case 0x0c ... 0x1f:
		return cycle_count(reader, header);
	case 0x2d ... 0x2f: /* commit, cancel */
		take_field(&reader->packets, 5);
		return plain(HWT_ETM_NEEDS_OPENCSD);
	case 0x0a ... 0x0b: /* transactions */
	case 0x30 ... 0x3f: /* mispredict, cancel */
	case 0xb0 ... 0xb2: /* matching source address */
		return plain(HWT_ETM_NEEDS_OPENCSD);
	case HWT_ETM_OP_CONTEXT:
		return (struct hwt_etm_packet){ .kind = HWT_ETM_CONTEXT,
						.context = context(reader) };
	case 0x82:
		return address(reader, HWT_ETM_OP_ADDRESS_32, true);
	case HWT_ETM_OP_ADDRESS_CONTEXT_64:
		return address(reader, HWT_ETM_OP_ADDRESS_64, true);
	case HWT_ETM_OP_ADDRESS_MATCH ... HWT_ETM_OP_ADDRESS_MATCH + HWT_ETM_HISTORY - 1:
	case HWT_ETM_OP_ADDRESS_SHORT:
	case HWT_ETM_OP_ADDRESS_32:
	case HWT_ETM_OP_ADDRESS_64:
		return address(reader, header, false);
	case 0x96:
		return thumb_address(reader, 1, false);
	case 0x83:
	case 0x9b:
		return thumb_address(reader, 4, header == 0x83);
	case 0x86:
	case 0x9e:
		return thumb_address(reader, 8, header == 0x86);
	case 0xb4 ... 0xb5:
		return source_address(reader, HWT_ETM_OP_ADDRESS_SHORT);
	case 0xb6 ... 0xb7:
		return source_address(reader, HWT_ETM_OP_ADDRESS_32);
	case 0xb8 ... 0xb9:
		return source_address(reader, HWT_ETM_OP_ADDRESS_64);
	case 0xa0 ... 0xaf:
		return q_element(reader, header & 0xf);
	case HWT_ETM_OP_FIRST_ATOM ... 0xff:
		return plain(HWT_ETM_ATOMS);
	default:
		return plain(HWT_ETM_BAD);
	}
}

/* A packet that the registers rule out is damage. OpenCSD 1.3 crashes on a stray mispredict. */
static bool is_possible(const struct hwt_etm_cpu *cpu, uint8_t header)
{
	switch (header) {
	case 0x2d ... 0x3f:
		return hwt_etm_speculates(cpu);
	case 0xa0 ... 0xaf:
		return cpu->config & HWT_TRCCONFIGR_Q_ELEMENTS;
	case 0x09 ... 0x0b:
	case 0xb0 ... 0xb9:
		return cpu->kind == HWT_ETM_ETE;
	default:
		return true;
	}
}

struct hwt_etm_packet hwt_etm_read_packet(struct hwt_etm_reader *reader)
{
	uint8_t header = hwt_cursor_u8(&reader->packets);
	struct hwt_etm_packet packet =
		is_possible(reader->cpu, header) ? parse(reader, header) : plain(HWT_ETM_BAD);

	return reader->packets.overrun ? plain(HWT_ETM_CUT_SHORT) : packet;
}
