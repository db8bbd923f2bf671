/*
 * The key of a cached path is a few atom packets, and the address packet after them if there is
 * one.
 */
#include "decoders/cs-etm/paths.h"

#include "decoders/path_cursor.h"

/* What follows the atoms, if not an address. Real ones are multiples of 4, or odd for Thumb. */
#define ATOMS_FOLLOW 2
#define SOMETHING_FOLLOWS 6

#define LONGEST_INPUT (HWT_PATH_PACKETS + 9)

static bool is_address(uint64_t next)
{
	return next % 4 != 2;
}

/* A path stays in one instruction set. */
static uint64_t thumb_bit(const struct hwt_path_builder *builder)
{
	return hwt_mode_is_t32(builder->cache->counters->graph->mode);
}

static bool push_return(struct hwt_path_builder *builder)
{
	return hwt_path_push(builder, hwt_block_end(builder->ref) | thumb_bit(builder));
}

static bool add_indirect(struct hwt_path_builder *builder, uint64_t next, bool has_stack)
{
	uint64_t target = next;

	if (!is_address(next) &&
	    !(has_stack && next == ATOMS_FOLLOW && hwt_path_pop(builder, &target) && target))
		return false;
	if ((target & HWT_ETM_THUMB) != thumb_bit(builder))
		return false;
	if (has_stack && builder->ref.block->last.exit == HWT_EXIT_INDIRECT_CALL &&
	    !push_return(builder))
		return false;

	/* Where there is no code, the address may be no target at all but an EXC_RETURN value. */
	return hwt_path_add_indirect(builder, target & ~HWT_ETM_THUMB) &&
	       !hwt_block_is_missing(builder->ref);
}

/*
 * Skips `done` atoms, and returns the rest of the packet that they end in, as in hwt_etm_atoms.
 * `*packets` is set to how many packets that reaches.
 */
static uint32_t atoms_after(uint32_t bits, unsigned done, size_t *packets)
{
	for (*packets = 1;; ++*packets, bits >>= 8) {
		uint32_t atoms = hwt_etm_atoms[(uint8_t)bits];
		unsigned count = hwt_etm_atom_count(atoms);

		if (done < count)
			return atoms >> done;
		done -= count;
	}
}

static bool add_atom(struct hwt_path_builder *builder, unsigned done, bool *is_last, bool has_stack)
{
	size_t packets;
	uint32_t atoms = atoms_after(builder->path.bits, done, &packets);
	bool taken = atoms & 1;

	*is_last = atoms < 4 &&
		   (packets == HWT_PATH_PACKETS || !hwt_field(builder->path.bits, 8 * packets, 8));
	while (builder->ref.block->last.exit == HWT_EXIT_NONE) {
		if (!hwt_path_add_direct(builder, false))
			return false;
	}

	enum hwt_exit exit = builder->ref.block->last.exit;
	uint64_t next = *is_last ? builder->path.target : ATOMS_FOLLOW;

	if (taken && hwt_etm_is_near_indirect(exit))
		return add_indirect(builder, next, has_stack);
	if (taken ? !hwt_exit_is_direct(exit)
		  : !hwt_etm_may_fall_through(&builder->ref.block->last))
		return false;
	if (taken && has_stack && exit == HWT_EXIT_CALL && !push_return(builder))
		return false;

	/* With branch broadcast, an address says where a direct branch went. */
	return hwt_path_add_direct(builder, taken) &&
	       (!is_address(next) || next == (hwt_block_start(builder->ref) | thumb_bit(builder)));
}

static bool extend_with_stack(struct hwt_path_builder *builder, unsigned done, bool *is_last)
{
	return add_atom(builder, done, is_last, true);
}

static bool extend_without_stack(struct hwt_path_builder *builder, unsigned done, bool *is_last)
{
	return add_atom(builder, done, is_last, false);
}

/* Masks that decode an address packet as hwt_etm_read_address() does, but without branching. */
struct form {
	uint64_t kept;	  /* the bits that come from the history */
	uint64_t upper;	  /* those above the first 16 that come from the payload */
	uint32_t lower;	  /* and those of the first 17, once the gaps in them are closed */
	uint8_t age;	  /* in the history */
	uint8_t constant; /* the Thumb bit, or what stands for a packet that is no address */
	bool is_address;
};

enum {
	OTHER,
	ATOMS,
	MATCH_0,
	MATCH_1,
	MATCH_2,
	SHORT_1,
	SHORT_2,
	LONG_32,
	LONG_64,
	THUMB_SHORT_1,
	THUMB_SHORT_2,
	THUMB_LONG_32,
	THUMB_LONG_64
};

static const struct form forms[] = {
	[OTHER] = { .constant = SOMETHING_FOLLOWS },
	[ATOMS] = { .constant = ATOMS_FOLLOW },
	[MATCH_0] = { UINT64_MAX, .age = 0, .is_address = true },
	[MATCH_1] = { UINT64_MAX, .age = 1, .is_address = true },
	[MATCH_2] = { UINT64_MAX, .age = 2, .is_address = true },
	[SHORT_1] = { ~UINT64_C(0x1ff), 0, 0x1ff, .is_address = true },
	[SHORT_2] = { ~UINT64_C(0x1ffff), 0, 0x1ffff, .is_address = true },
	[LONG_32] = { ~UINT64_C(0xffffffff), 0xffff0000, 0xffff, .is_address = true },
	[LONG_64] = { 0, ~UINT64_C(0xffff), 0xffff, .is_address = true },
	[THUMB_SHORT_1] = { ~UINT64_C(0xff), 0, 0xff, .constant = HWT_ETM_THUMB, true },
	[THUMB_SHORT_2] = { ~UINT64_C(0xffff), 0, 0xffff, .constant = HWT_ETM_THUMB, true },
	[THUMB_LONG_32] = { ~UINT64_C(0xffffffff), 0xffff0000, 0xffff, .constant = HWT_ETM_THUMB,
			    true },
	[THUMB_LONG_64] = { 0, ~UINT64_C(0xffff), 0xffff, .constant = HWT_ETM_THUMB, true },
};

/* A short address has one byte more, and the next form, if its first says so. */
struct header {
	uint8_t form, size;
};

// clang-format off
#define COMMON_HEADERS \
	[HWT_ETM_OP_ADDRESS_MATCH] = { MATCH_0, 1 }, { MATCH_1, 1 }, { MATCH_2, 1 }, \
	[HWT_ETM_OP_FIRST_ATOM ... 0xff] = { ATOMS, 0 }

static const struct header arm_headers[256] = {
	COMMON_HEADERS,
	[HWT_ETM_OP_ADDRESS_SHORT] = { SHORT_1, 2 },
	[HWT_ETM_OP_ADDRESS_32] = { LONG_32, 5 },
	[HWT_ETM_OP_ADDRESS_64] = { LONG_64, 9 },
};

static const struct header thumb_headers[256] = {
	COMMON_HEADERS,
	[HWT_ETM_OP_ADDRESS_SHORT + 1] = { THUMB_SHORT_1, 2 },
	[HWT_ETM_OP_ADDRESS_32 + 1] = { THUMB_LONG_32, 5 },
	[HWT_ETM_OP_ADDRESS_64 + 1] = { THUMB_LONG_64, 9 },
};
// clang-format on

/* The address history, as a ring. Its spare slot absorbs the write after any other packet. */
struct history {
	uint64_t ring[HWT_ETM_HISTORY + 1];
};

HWT_INLINE uint64_t *history_slot(struct history *history, unsigned newest, unsigned age)
{
	return &history->ring[(newest - age) % HWT_COUNT(history->ring)];
}

HWT_INLINE uint32_t take_packets(struct hwt_path_cursor *c, struct hwt_cursor *packets,
				 struct history *history, unsigned *newest, bool is_thumb,
				 bool has_stack, bool has_transfers)
{
	const struct header *headers = is_thumb ? thumb_headers : arm_headers;

	while (hwt_cursor_left(packets) >= LONGEST_INPUT) {
		struct hwt_cursor ahead = *packets;
		uint32_t bytes = hwt_cursor_u32(&ahead);
		uint32_t ends =
			(~(bytes & bytes << 1) >> 7 & 0x01010101) | 1u << 8 * HWT_PATH_PACKETS;
		unsigned width =
			(unsigned)__builtin_ctz(ends); /* of the bytes with both top bits set */

		if (hwt_unlikely(!width))
			break;
		ahead = hwt_cursor_over(packets->at + width / 8, 1 + sizeof(uint64_t));

		uint8_t header = hwt_cursor_u8(&ahead);
		uint64_t payload = hwt_cursor_u64(&ahead);
		unsigned is_longer =
			(header == HWT_ETM_OP_ADDRESS_SHORT + is_thumb) & (unsigned)(payload >> 7);
		const struct form *form = &forms[headers[header].form + is_longer];
		uint64_t lower =
			(hwt_field(payload, 0, 7) << 2 | hwt_field(payload, 8, 8) << 9) >> is_thumb;
		uint64_t next = (*history_slot(history, *newest, form->age) & form->kept) |
				(payload & form->upper) | (lower & form->lower) | form->constant;
		struct hwt_path_input input = { next, bytes & ((1u << width) - 1) };

		if (hwt_unlikely(!hwt_path_cursor_take(
			    c, &input, has_stack ? extend_with_stack : extend_without_stack,
			    has_stack, has_transfers))) {
			size_t begun;
			uint32_t atoms = atoms_after(input.bits, hwt_path_done(input.bits), &begun);

			packets->at += begun;
			return atoms;
		}
		*history_slot(history, *newest + 1, 0) = next;
		*newest += form->is_address;
		packets->at += width / 8 + headers[header].size + is_longer;
	}
	return 0;
}

/* Chooses among the copies of the loop, in each of which these are constants. */
HWT_INLINE uint32_t take_packets_for_sink(struct hwt_path_cursor *c, struct hwt_cursor *packets,
					  struct history *history, unsigned *newest, bool is_thumb,
					  bool has_stack)
{
	if (c->cache->has_transfers)
		return take_packets(c, packets, history, newest, is_thumb, has_stack, true);
	if (has_stack)
		return take_packets(c, packets, history, newest, is_thumb, true, false);
	return take_packets(c, packets, history, newest, is_thumb, false, false);
}

uint32_t hwt_etm_take_paths(struct hwt_etm_state *state, struct hwt_cursor *all,
			    uint64_t addresses[HWT_ETM_HISTORY])
{
	struct hwt_cursor packets =
		hwt_cursor_over(all->at, hwt_min(hwt_cursor_left(all), HWT_PATH_MOST_BYTES));
	struct history history = { { addresses[2], addresses[1], addresses[0] } };
	unsigned newest = HWT_ETM_HISTORY - 1;
	struct hwt_path_cursor start;

	if (!hwt_path_cursor_start(&start, &state->walker->paths, state->ip, &state->returns,
				   HWT_ETM_RETURN_STACK_DEPTH))
		return 0;

	/* A copy that does not escape, so it stays in registers. */
	struct hwt_path_cursor c = start;
	bool has_stack = state->has_return_stack;
	uint32_t atoms =
		state->thumb
			? take_packets_for_sink(&c, &packets, &history, &newest, true, has_stack)
			: take_packets_for_sink(&c, &packets, &history, &newest, false, has_stack);

	for (unsigned age = 0; age < HWT_ETM_HISTORY; age++)
		addresses[age] = *history_slot(&history, newest, age);
	state->ip = hwt_path_cursor_stop(c, &state->returns, (size_t)(packets.at - all->at));
	all->at = packets.at;
	return atoms;
}
