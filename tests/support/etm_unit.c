#include "tests/support/etm_unit.h"

#define CYCLE_THRESHOLD 4

static bool by_chance(struct etm_unit *u, unsigned one_in)
{
	return !pick(u->world, one_in);
}

static void put(struct etm_unit *u, uint64_t byte)
{
	hwt_buffer_u8(&u->out, (uint8_t)byte);
}

/* Seven bits in each byte, whose top bit says that another follows. */
static void put_field(struct etm_unit *u, uint64_t value)
{
	for (; value > 0x7f; value >>= 7)
		put(u, value | 0x80);
	put(u, value);
}

/* One more than the unit can hold commits the oldest, with no packet to say so. */
static void count_p0(struct etm_unit *u, size_t count)
{
	u->uncommitted = (unsigned)hwt_min(u->uncommitted + count, u->most_uncommitted);
}

/* ---- Atoms ---- */

static bool starts_with(const bool *atoms, size_t count, const char *letters)
{
	for (size_t i = 0; letters[i]; i++) {
		if (i == count || atoms[i] != (letters[i] == 'E'))
			return false;
	}
	return true;
}

/* Returns how many atoms the packet holds. */
static size_t put_atom_packet(struct etm_unit *u, const bool *atoms, size_t count)
{
	static const struct {
		const char *letters;
		uint8_t header;
	} patterns[] = {
		{ "NEEEE", 0xf5 }, { "NNNNN", 0xd5 }, { "NENEN", 0xd6 }, { "ENENE", 0xd7 },
		{ "NEEE", 0xdc },  { "NNNN", 0xdd },  { "NENE", 0xde },	 { "ENEN", 0xdf },
	};
	static const uint8_t any_of[] = { [1] = 0xf6, [2] = 0xd8, [3] = 0xf8 };
	size_t run = 0, size = hwt_min(count, by_chance(u, 2) ? 3 : 1 + pick(u->world, 3));
	unsigned bits = 0;

	while (run < 23 && run + 1 < count && atoms[run])
		run++;
	if (run >= 3 && !by_chance(u, 4)) {
		put(u, (atoms[run] ? 0xc0 : 0xe0) + run - 3);
		return run + 1;
	}
	for (size_t i = 0; i < HWT_COUNT(patterns); i++) {
		if (starts_with(atoms, count, patterns[i].letters) && !by_chance(u, 4)) {
			put(u, patterns[i].header);
			return strlen(patterns[i].letters);
		}
	}
	for (size_t i = 0; i < size; i++)
		bits |= (unsigned)atoms[i] << i;
	put(u, any_of[size] | bits);
	return size;
}

/* Sends all but the newest `kept`. */
static void send_atoms(struct etm_unit *u, size_t kept)
{
	size_t count = u->waiting_atoms - kept;

	for (size_t sent = 0; sent < count;)
		sent += put_atom_packet(u, u->atoms + sent, count - sent);
	count_p0(u, count);
	u->waiting_atoms = 0;
}

/* ---- Commits ---- */

static void put_cycles_and_commit(struct etm_unit *u, unsigned count)
{
	uint64_t cycles = pick(u->world, 16);
	unsigned from_most = count + 15 - u->most_uncommitted;

	if (count <= 4 && by_chance(u, 2)) {
		put(u, 0x10 | (count - 1) << 2 | cycles % 4);
	} else if (count <= 16 && by_chance(u, 2)) {
		put(u, 0x0c);
		put(u, (count - 1) << 4 | cycles);
	} else if (from_most < 16 && by_chance(u, 2)) {
		put(u, 0x0d);
		put(u, from_most << 4 | cycles);
	} else {
		put(u, 0x0e | !cycles);
		put_field(u, count);
		if (cycles)
			put_field(u, 40 * cycles);
	}
}

static void commit(struct etm_unit *u, unsigned count)
{
	u->uncommitted -= count;
	if (count && u->counts_cycles && by_chance(u, 2)) {
		put_cycles_and_commit(u, count);
	} else if (count) {
		put(u, 0x2d);
		put_field(u, count);
	}
}

/* Every packet but an atom's starts here. */
static void start_packet(struct etm_unit *u)
{
	send_atoms(u, 0);
	if (!u->has_doubts && by_chance(u, 3))
		commit(u, (unsigned)pick(u->world, u->uncommitted + 1));
}

void unit_commit_all(struct etm_unit *u)
{
	send_atoms(u, 0);
	commit(u, u->uncommitted);
}

void unit_atom(struct etm_unit *u, bool taken)
{
	if (u->waiting_atoms == MOST_WAITING_ATOMS || by_chance(u, 16))
		start_packet(u);
	u->atoms[u->waiting_atoms++] = taken;
}

void unit_doubt(struct etm_unit *u)
{
	u->has_doubts = true;
}

/* The short forms also carry the last atoms. Returns their two bits for those. */
static unsigned take_last_atoms(struct etm_unit *u, bool only_e)
{
	const bool *end = u->atoms + u->waiting_atoms;
	unsigned bits = !u->waiting_atoms || by_chance(u, 3) ? 0 : end[-1] ? 1 : only_e ? 0 : 3;

	if (bits == 1 && !only_e && u->waiting_atoms > 1 && end[-2] && by_chance(u, 2))
		bits = 2;

	size_t count = bits == 2 ? 2 : bits != 0;
	send_atoms(u, count);
	count_p0(u, count);
	return bits;
}

void unit_cancel(struct etm_unit *u, unsigned count, bool mispredicts)
{
	if (mispredicts && count <= 1 && (!count || by_chance(u, 2))) {
		put(u, (count ? 0x34 : 0x30) | take_last_atoms(u, false));
	} else if (mispredicts && count >= 2 && count <= 5 && by_chance(u, 2)) {
		put(u, 0x38 | (count - 2) << 1 | take_last_atoms(u, true));
	} else {
		send_atoms(u, 0);
		put(u, 0x2e | mispredicts);
		put_field(u, count);
	}
	u->uncommitted -= count;
	u->has_doubts = false;
	u->sent_id = 0;
}

void unit_discard(struct etm_unit *u)
{
	unit_packet(u, 0x0300, 2);
	u->uncommitted = 0;
	u->has_doubts = false;
}

/* ---- Addresses and contexts ---- */

/* The headers of one kind of packet, or 0. Each but the first has the next one for T32. */
struct address_headers {
	uint8_t match, brief, low_half, whole;
};

static void remember(struct etm_unit *u, uint64_t address)
{
	memmove(u->history + 1, u->history, 2 * sizeof(*u->history));
	u->history[0] = address;
}

static bool shares_top(const struct etm_unit *u, uint64_t address, unsigned low_bits)
{
	return address >> low_bits == u->history[0] >> low_bits;
}

static void put_long_address(struct etm_unit *u, uint64_t address, size_t size)
{
	put(u, hwt_field(address, address & THUMB ? 1 : 2, 7));
	put(u, address & THUMB ? hwt_field(address, 8, 8) : hwt_field(address, 9, 7));
	hwt_buffer_uint(&u->out, address >> 16, size - 2);
}

/* False if none of the forms can hold it. */
static bool put_address(struct etm_unit *u, uint64_t address, struct address_headers headers)
{
	unsigned is_thumb = address & THUMB, first_bit = is_thumb ? 1 : 2, index = 0;

	while (index < 3 && u->history[index] != address)
		index++;
	if (headers.match && index < 3 && !by_chance(u, 8)) {
		put(u, headers.match + index);
	} else if (headers.brief && shares_top(u, address, first_bit + 15) && !by_chance(u, 8)) {
		bool has_more = !shares_top(u, address, first_bit + 7) || by_chance(u, 8);

		put(u, headers.brief + is_thumb);
		put(u, hwt_field(address, first_bit, 7) | (unsigned)has_more << 7);
		if (has_more)
			put(u, address >> (first_bit + 7));
	} else if (shares_top(u, address, 32) && !(headers.whole && by_chance(u, 4))) {
		put(u, headers.low_half + is_thumb);
		put_long_address(u, address, 4);
	} else if (headers.whole) {
		put(u, headers.whole + is_thumb);
		put_long_address(u, address, 8);
	} else {
		return false;
	}
	remember(u, address);
	return true;
}

static void put_context(struct etm_unit *u, struct etm_context context)
{
	const unsigned non_secure = 0x20;
	bool has_id = context.id && (context.id != u->sent_id || by_chance(u, 2));

	put(u,
	    context.level | (unsigned)context.is_64_bit << 4 | non_secure | (unsigned)has_id << 7);
	if (has_id)
		hwt_buffer_u32(&u->out, context.id);
	u->sent_id = context.id;
}

static void put_target(struct etm_unit *u, uint64_t address, const struct etm_context *context)
{
	if (context) {
		put_address(u, address,
			    (struct address_headers){ .low_half = 0x82, .whole = 0x85 });
		put_context(u, *context);
	} else {
		put_address(u, address, (struct address_headers){ 0x90, 0x95, 0x9a, 0x9d });
	}
}

void unit_context(struct etm_unit *u, struct etm_context context)
{
	unit_packet(u, 0x81, 1);
	put_context(u, context);
}

void unit_address(struct etm_unit *u, uint64_t address, const struct etm_context *context)
{
	start_packet(u);
	put_target(u, address, context);
}

/* ---- Other packets ---- */

void unit_packet(struct etm_unit *u, uint32_t bytes, size_t size)
{
	start_packet(u);
	hwt_buffer_uint(&u->out, bytes, size);
}

void unit_p0_packet(struct etm_unit *u, uint8_t header)
{
	unit_packet(u, header, 1);
	count_p0(u, 1);
}

void unit_sync(struct etm_unit *u)
{
	start_packet(u);
	for (int i = 0; i < 11; i++)
		put(u, 0);
	put(u, 0x80);
	put(u, 0x01);
	put(u, 1u | (u->uncommitted ? 4 : 0) | (u->counts_cycles ? 8 : 0));
	put(u, (unsigned)u->counts_cycles | (unsigned)u->is_in_transaction << 6);
	if (u->uncommitted)
		put_field(u, u->uncommitted);
	if (u->counts_cycles)
		put_field(u, CYCLE_THRESHOLD);
	memset(u->history, 0, sizeof(u->history));
	u->sent_id = 0;
}

void unit_timestamp(struct etm_unit *u)
{
	u->time += 1 + pick(u->world, 1000);
	unit_packet(u, 0x02, 1);
	put_field(u, u->time);
}

void unit_exception(struct etm_unit *u, unsigned type, bool is_target, uint64_t address,
		    const struct etm_context *context)
{
	unit_packet(u, 0x06, 1);
	put(u, (type & 0x1f) << 1 | (is_target ? 0x40 : 0x01) | (type > 0x1f ? 0x80 : 0));
	if (type > 0x1f)
		put(u, type >> 5);
	put_target(u, address, context);
	count_p0(u, 1);
}

void unit_exception_without_address(struct etm_unit *u, unsigned type)
{
	unit_packet(u, 0x700106 | type << 9, 3);
	remember(u, 0);
}

void unit_source_address(struct etm_unit *u, uint64_t address)
{
	while (u->waiting_atoms && !u->atoms[u->waiting_atoms - 1])
		u->waiting_atoms--;
	start_packet(u);
	put_address(u, address, (struct address_headers){ 0xb0, 0xb4, 0xb6, 0xb8 });
	count_p0(u, 1);
}

void unit_q(struct etm_unit *u, unsigned instructions, uint64_t address)
{
	start_packet(u);

	bool has_address = !by_chance(u, 4) &&
			   put_address(u, address, (struct address_headers){ 0xa0, 0xa5, 0xaa, 0 });
	if (!has_address)
		put(u, 0xac);
	put_field(u, instructions);
	if (!has_address)
		put_target(u, address, NULL);
	count_p0(u, 1);
}
