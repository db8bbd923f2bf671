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
	2,
	[HWT_ETM_OP_ADDRESS_32] = 5,
	5,
	[HWT_ETM_OP_ADDRESS_64] = 9,
	9,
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

/* Each function below takes the bytes after the header, fills in `packet` and returns its kind. */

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

/* ---- Synchronization and time ---- */

static enum hwt_etm_packet_kind extension(struct hwt_cursor *c)
{
	switch (hwt_cursor_u8(c)) {
	case 0x00: /* A-Sync */
		return !hwt_cursor_u64(c) && hwt_cursor_u16(c) == 0x8000 ? HWT_ETM_IRRELEVANT
									 : HWT_ETM_BAD;
	case 0x03:
		return HWT_ETM_DISCARD;
	case 0x05:
		return HWT_ETM_OVERFLOW;
	default:
		return HWT_ETM_UNKNOWN;
	}
}

static enum hwt_etm_packet_kind trace_info(struct hwt_etm_reader *reader,
					   struct hwt_etm_packet *packet)
{
	enum {
		INFO,
		KEY,
		SPECULATION_DEPTH,
		CYCLE_THRESHOLD,
		COMMIT_WINDOW,
		SECTIONS
	};
	struct hwt_cursor *c = &reader->packets;
	uint64_t present = take_field(c, 6), sections[SECTIONS];

	for (unsigned i = 0; i < SECTIONS; i++)
		sections[i] = present >> i & 1 ? take_field(c, 5) : 0;
	packet->value = sections[SPECULATION_DEPTH];
	packet->in_transaction =
		reader->cpu->kind == HWT_ETM_ETE && hwt_field(sections[INFO], 6, 1);
	*reader = (struct hwt_etm_reader){ *c, reader->cpu,
					   .cycle_threshold = sections[CYCLE_THRESHOLD] };
	return HWT_ETM_TRACE_INFO;
}

static enum hwt_etm_packet_kind timestamp(struct hwt_etm_reader *reader, bool has_cycles,
					  struct hwt_etm_packet *packet)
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
	packet->value = reader->timestamp = (reader->timestamp & ~hwt_mask(bits)) | value;
	packet->cycles = has_cycles ? take_field(&reader->packets, 3) : HWT_ETM_UNKNOWN_CYCLES;

	/* Zero says that the time is not known. */
	return packet->value ? HWT_ETM_TIMESTAMP : HWT_ETM_IRRELEVANT;
}

static enum hwt_etm_packet_kind cycle_count(struct hwt_etm_reader *reader, uint8_t header,
					    struct hwt_etm_packet *packet)
{
	bool commits = hwt_etm_cycles_commit(reader->cpu), flag = header & 1;
	uint64_t committed;

	if (header < HWT_ETM_OP_CYCLES_1) {
		uint8_t payload = hwt_cursor_u8(&reader->packets);

		committed = (payload >> 4) + (flag ? reader->cpu->idr8 : UINT64_C(16));
		committed -= hwt_min(committed, 15);
		packet->cycles = reader->cycle_threshold + (payload & 15);
	} else if (header < HWT_ETM_OP_CYCLES_3) {
		committed = commits ? take_field(&reader->packets, 5) : 0;
		packet->cycles = flag ? HWT_ETM_UNKNOWN_CYCLES
				      : reader->cycle_threshold + take_field(&reader->packets, 3);
	} else {
		committed = hwt_field(header, 2, 2) + 1;
		packet->cycles = reader->cycle_threshold + (header & 3);
	}
	packet->value = commits ? committed : 0;
	return HWT_ETM_CYCLES;
}

/* ---- Addresses and contexts ---- */

static struct hwt_etm_context take_context(struct hwt_etm_reader *reader)
{
	const struct hwt_etm_cpu *cpu = reader->cpu;
	struct hwt_etm_context *context = &reader->context;
	uint8_t info = hwt_cursor_u8(&reader->packets);
	size_t vmid_size =
		info & HWT_ETM_CONTEXT_HAS_VMID ? hwt_min(hwt_field(cpu->idr2, 10, 5), 4) : 0;
	size_t id_size = info & HWT_ETM_CONTEXT_HAS_ID ? hwt_min(hwt_field(cpu->idr2, 5, 5), 4) : 0;
	uint32_t vmid = (uint32_t)hwt_cursor_uint(&reader->packets, vmid_size);
	uint32_t id = (uint32_t)hwt_cursor_uint(&reader->packets, id_size);

	if (!hwt_etm_needs_context(cpu))
		return *context;
	if (hwt_etm_tid_is_in_vmid(cpu) ? vmid_size : id_size)
		context->tid = (int)(hwt_etm_tid_is_in_vmid(cpu) ? vmid : id);
	else if (!context->present)
		context->tid = HWT_NONE;
	if (vmid_size)
		context->vmid = vmid;
	context->has_vmid |= vmid_size != 0;
	context->present = true;
	context->is_64_bit = info & HWT_ETM_CONTEXT_64_BIT;
	context->level = info & 3;

	/* AArch32 has no upper half, though a 32-bit address packet leaves the last one's. */
	if (!context->is_64_bit)
		reader->addresses[0] &= UINT32_MAX;
	return *context;
}

/* The kind of a packet that has nothing to say but, perhaps, a context. */
static enum hwt_etm_packet_kind context_kind(const struct hwt_etm_packet *packet)
{
	return packet->context.present ? HWT_ETM_CONTEXT : HWT_ETM_IRRELEVANT;
}

/* `form` is the header of the plain address packet that has the same payload. */
static bool take_address(struct hwt_etm_reader *reader, uint8_t form, struct hwt_etm_packet *packet)
{
	packet->has_address =
		hwt_etm_read_address(&reader->packets, form, reader->addresses, &packet->address);
	if (packet->has_address)
		hwt_etm_push_address(reader->addresses, packet->address);
	return packet->has_address;
}

/* Takes an address, with or without a context. False if `header` starts some other packet. */
static bool take_target(struct hwt_etm_reader *reader, uint8_t header,
			struct hwt_etm_packet *packet)
{
	const uint8_t to_plain = HWT_ETM_OP_ADDRESS_64 - HWT_ETM_OP_ADDRESS_CONTEXT_64;

	if (header < 0x82 || header > 0x86)
		return take_address(reader, header, packet);
	if (!take_address(reader, header + to_plain, packet))
		return false;
	packet->context = take_context(reader);
	packet->address = reader->addresses[0];
	return true;
}

/*
 * The level changes only with an exception or its return, and says whose code the target is. So if
 * such a context comes next, it is taken along with the address.
 */
static void take_new_level(struct hwt_etm_reader *reader, struct hwt_etm_packet *packet)
{
	struct hwt_etm_reader ahead = *reader;

	if (hwt_cursor_u8(&ahead.packets) != HWT_ETM_OP_CONTEXT || !reader->context.present)
		return;
	if (take_context(&ahead).level == reader->context.level || ahead.packets.overrun)
		return;
	*reader = ahead;
	packet->context = reader->context;
	packet->address = reader->addresses[0];
}

static enum hwt_etm_packet_kind target_address(struct hwt_etm_reader *reader, uint8_t header,
					       struct hwt_etm_packet *packet)
{
	if (!take_target(reader, header, packet))
		return HWT_ETM_UNKNOWN;
	if (packet->address > hwt_etm_highest_address(reader->cpu))
		return context_kind(packet);
	if (!packet->context.present)
		take_new_level(reader, packet);
	return HWT_ETM_ADDRESS;
}

static enum hwt_etm_packet_kind source_address(struct hwt_etm_reader *reader, uint8_t header,
					       struct hwt_etm_packet *packet)
{
	static const uint8_t forms[16] = {
		0x90, 0x91, 0x92, 0, 0x95, 0x96, 0x9a, 0x9b, 0x9d, 0x9e
	};

	return take_address(reader, forms[header & 15], packet) ? HWT_ETM_SOURCE_ADDRESS
								: HWT_ETM_UNKNOWN;
}

static enum hwt_etm_packet_kind q_element(struct hwt_etm_reader *reader, unsigned type,
					  struct hwt_etm_packet *packet)
{
	const unsigned count_only = 0xc, nothing = 0xf;

	if (type == nothing)
		return HWT_ETM_Q;
	if (type > count_only ||
	    (type < count_only && !take_address(reader, HWT_ETM_OP_ADDRESS_MATCH + type, packet)))
		return HWT_ETM_UNKNOWN;
	packet->value = take_field(&reader->packets, 5);
	return HWT_ETM_Q;
}

static enum hwt_etm_packet_kind exception(struct hwt_etm_reader *reader,
					  struct hwt_etm_packet *packet)
{
	const unsigned transaction_failure = 0x18;
	const unsigned reset = reader->cpu->profile == HWT_PROFILE_M ? 0x01 : 0x00;
	bool is_ete = reader->cpu->kind == HWT_ETM_ETE;
	uint8_t info = hwt_cursor_u8(&reader->packets);

	packet->value = hwt_field(info, 1, 5);
	packet->at_target = (info & 0x41) == 0x40;
	if (info & 0x80)
		packet->value |= hwt_field(hwt_cursor_u8(&reader->packets), 0, 5) << 5;

	uint8_t header = hwt_cursor_u8(&reader->packets);
	if (is_ete && header == HWT_ETM_OP_IGNORE) /* an unknown address */
		hwt_etm_push_address(reader->addresses, 0);
	else if (!take_target(reader, header, packet))
		return HWT_ETM_BAD;

	/* ETMv4 sends an address after a reset, but it has no meaning. */
	packet->has_address &= packet->value != reset;
	return is_ete && packet->value == transaction_failure ? HWT_ETM_TRANSACTION_FAILURE
							      : HWT_ETM_EXCEPTION;
}

/* ---- Speculation ---- */

static enum hwt_etm_packet_kind cancel(struct hwt_cursor *c, uint8_t header,
				       struct hwt_etm_packet *packet)
{
	static const uint32_t atoms[] = { ATOMS(0, 0), ATOMS(1, 1), ATOMS(2, 3), ATOMS(1, 0) };

	packet->mispredicts = header != 0x2e;
	if (header < 0x30) { /* format 1 */
		packet->atoms = atoms[0];
		packet->value = take_field(c, 5);
	} else if (header < 0x38) { /* Mispredict, and format 2 */
		packet->atoms = atoms[header & 3];
		packet->value = hwt_field(header, 2, 1);
	} else {
		packet->atoms = atoms[header & 1];
		packet->value = hwt_field(header, 1, 2) + 2;
	}
	return HWT_ETM_CANCEL;
}

/* ---- All packets ---- */

/* These say which instructions other than branches passed their conditions. */
static enum hwt_etm_packet_kind conditional(struct hwt_cursor *c, uint8_t header)
{
	switch (header) {
	case 0x40 ... 0x46:
	case 0x48 ... 0x4a:
	case 0x4c ... 0x4e:
		break;
	case 0x50 ... 0x5f:
	case 0x6d:
		hwt_cursor_skip(c, 1);
		break;
	case 0x68 ... 0x6b:
		take_field(c, 6);
		take_field(c, 6);
		break;
	case 0x6c:
	case 0x6e ... 0x6f:
		take_field(c, 6);
		break;
	default:
		return HWT_ETM_UNKNOWN;
	}
	return HWT_ETM_IRRELEVANT;
}

static enum hwt_etm_packet_kind parse(struct hwt_etm_reader *reader, uint8_t header,
				      struct hwt_etm_packet *packet)
{
	struct hwt_cursor *c = &reader->packets;
	bool is_m_profile = reader->cpu->profile == HWT_PROFILE_M;

	switch (header) {
	case HWT_ETM_OP_EXTENSION:
		return extension(c);
	case HWT_ETM_OP_TRACE_INFO:
		return trace_info(reader, packet);
	case HWT_ETM_OP_TIMESTAMP ... HWT_ETM_OP_TIMESTAMP + 1:
		return timestamp(reader, header & 1, packet);
	case HWT_ETM_OP_TRACE_ON:
		return HWT_ETM_TRACE_ON;
	case 0x05:
		return is_m_profile ? HWT_ETM_FUNCTION_RETURN : HWT_ETM_IRRELEVANT;
	case HWT_ETM_OP_EXCEPTION:
		return exception(reader, packet);
	case HWT_ETM_OP_EXCEPTION_RETURN: /* elsewhere, the instruction says as much */
		return is_m_profile ? HWT_ETM_EXCEPTION_RETURN : HWT_ETM_IRRELEVANT;
	case HWT_ETM_OP_INSTRUMENTATION:
		hwt_cursor_skip(c, 1); /* the exception level */
		packet->value = hwt_cursor_u64(c);
		return HWT_ETM_INSTRUMENTATION;
	case 0x0a:
		return HWT_ETM_TRANSACTION_START;
	case 0x0b:
		return HWT_ETM_TRANSACTION_COMMIT;
	case HWT_ETM_OP_CYCLES_2 ... HWT_ETM_OP_LAST_CYCLES:
		return cycle_count(reader, header, packet);
	case 0x20 ... 0x2c: /* markers, which tie the data trace to this one */
	case 0x70 ... 0x7f: /* padding and events */
	case 0x88:	    /* timestamp marker */
		return HWT_ETM_IRRELEVANT;
	case HWT_ETM_OP_COMMIT:
		packet->value = take_field(c, 5);
		return HWT_ETM_COMMIT;
	case 0x2e ... 0x3f:
		return cancel(c, header, packet);
	case 0x40 ... 0x6f:
		return conditional(c, header);
	case 0x80: /* the same context as in the last packet, which may have been cancelled */
		packet->context = reader->context;
		return context_kind(packet);
	case HWT_ETM_OP_CONTEXT:
		packet->context = take_context(reader);
		return context_kind(packet);
	case 0xa0 ... 0xaf:
		return q_element(reader, header & 15, packet);
	case 0xb0 ... 0xbf:
		return source_address(reader, header, packet);
	case HWT_ETM_OP_FIRST_ATOM ... 0xff:
		packet->atoms = hwt_etm_atoms[header];
		return HWT_ETM_ATOMS;
	default:
		return target_address(reader, header, packet);
	}
}

/* A packet that the registers rule out is damage. */
static bool is_possible(const struct hwt_etm_cpu *cpu, uint8_t header)
{
	switch (header) {
	case 0x20 ... 0x2c:
		return cpu->config & HWT_TRCCONFIGR_DATA;
	case 0x2d ... 0x3f:
		return hwt_etm_speculates(cpu);
	case 0x40 ... 0x5f:
	case 0x68 ... 0x6f:
		return cpu->config & HWT_TRCCONFIGR_CONDITIONALS;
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
	struct hwt_etm_packet packet = { .at = reader->packets.at, .kind = HWT_ETM_BAD };
	uint8_t header = hwt_cursor_u8(&reader->packets);

	if (is_possible(reader->cpu, header))
		packet.kind = parse(reader, header, &packet);
	if (reader->packets.overrun)
		packet = (struct hwt_etm_packet){ .at = packet.at, .kind = HWT_ETM_CUT_SHORT };
	return packet;
}
