/*
 * The key of a cached path is a few atom packets, and the address packet after them if there is
 * one. Where no times are needed, timing packets are stepped over.
 */
#include "decoders/cs-etm/paths.h"

#include "decoders/cs-etm/skip.h"
#include "decoders/path_cursor.h"

/* What follows the atoms, if not an address. Real ones are multiples of 4, or odd for Thumb. */
#define ATOMS_FOLLOW 2
#define SOMETHING_FOLLOWS 6
#define LAST_ATOM_WAITS 10 /* it is no part of the path */

/* The atoms, a timing packet and an address. */
#define LONGEST_INPUT (HWT_PATH_PACKETS + 8 + 9)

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
	if (*is_last && builder->path.target == LAST_ATOM_WAITS)
		return true;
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

/* What the loop works on. It is inlined, so that all but the history stays in registers. */
struct loop {
	struct hwt_etm_state *state;
	struct hwt_path_cursor *cursor;
	struct hwt_cursor packets;
	struct history *history;
	unsigned newest;
};

/* The loop is compiled several times, with as many of these constant as pays. */
struct variant {
	bool is_thumb, has_stack, has_transfers, counts_cycles;
};

/* The size of the timing packet there, if it is one and no times are needed. Otherwise 0. */
HWT_INLINE size_t timing_at(const struct loop *l, size_t offset)
{
	return l->state->walker->wants_times
		       ? 0
		       : hwt_etm_timing_size(hwt_peek_u64(l->packets, offset), l->state->cpu);
}

/*
 * The functions below return 0 if they take all their atoms. If not, they move past the packet at
 * which they stop, and return the rest of that.
 */

HWT_INLINE uint32_t replay(struct loop *l, uint32_t bits, uint64_t next, struct variant v)
{
	struct hwt_path_input input = { next, bits };
	size_t begun;

	if (hwt_likely(hwt_path_cursor_take(l->cursor, &input,
					    v.has_stack ? extend_with_stack : extend_without_stack,
					    v.has_stack, v.has_transfers)))
		return 0;

	uint32_t atoms = atoms_after(input.bits, hwt_path_done(input.bits), &begun);
	l->packets.at += begun;
	return atoms;
}

/*
 * Takes `size` bytes of atoms, for which `bits` stand, and the address after them if there is one.
 * `after` is the next two bytes, which the caller has sooner than they could be loaded.
 */
HWT_INLINE uint32_t take_atoms(struct loop *l, uint32_t bits, size_t size, uint16_t after,
			       struct variant v)
{
	const struct header *headers = v.is_thumb ? thumb_headers : arm_headers;

	if (hwt_unlikely((uint8_t)after <= HWT_ETM_OP_LAST_CYCLES)) {
		size += timing_at(l, size);
		after = (uint16_t)hwt_peek_u64(l->packets, size);
	}

	uint8_t header = (uint8_t)after;
	uint64_t payload = hwt_peek_u64(l->packets, size + 1);
	unsigned is_longer = (after & 0x80ff) == (0x8000 | (HWT_ETM_OP_ADDRESS_SHORT + v.is_thumb));
	const struct form *form = &forms[headers[header].form + is_longer];
	uint64_t lower =
		(hwt_field(payload, 0, 7) << 2 | hwt_field(payload, 8, 8) << 9) >> v.is_thumb;
	uint64_t next = (*history_slot(l->history, l->newest, form->age) & form->kept) |
			(payload & form->upper) | (lower & form->lower) | form->constant;
	uint32_t rest = replay(l, bits, next, v);

	if (hwt_unlikely(rest))
		return rest;
	*history_slot(l->history, l->newest + 1, 0) = next;
	l->newest += form->is_address;
	l->packets.at += size + is_longer + headers[header].size;
	return 0;
}

/*
 * Takes the atoms up to the one that has the next cycle count. A path does not know its last
 * branch, so that atom is replayed alone, from the block that it ends.
 */
HWT_INLINE uint32_t take_counted_atoms(struct loop *l, struct variant v)
{
	struct hwt_etm_state *state = l->state;
	size_t before = (size_t)(state->cycles.at - l->packets.at);
	uint32_t bits = (uint32_t)hwt_field(hwt_peek_u64(l->packets, 0), 0, 8 * (before + 1));
	uint32_t atoms = hwt_etm_atoms[bits >> 8 * before];
	uint32_t last = atoms >> (hwt_etm_atom_count(atoms) - 1);
	uint32_t rest = replay(l, bits, LAST_ATOM_WAITS, v);

	if (hwt_unlikely(rest))
		return rest;
	l->packets.at += before;
	hwt_etm_add_cycles(state, l->packets.at + 1);

	struct hwt_block_ref ref =
		hwt_graph_find(&state->walker->graph, hwt_path_address(l->cursor->ip));
	if (hwt_unlikely(ref.block->last.exit == HWT_EXIT_NONE)) {
		l->packets.at++;
		return last;
	}
	rest = take_atoms(l, HWT_ETM_OP_ONE_ATOM + (last & 1), 1,
			  (uint16_t)hwt_peek_u64(l->packets, 1), v);
	if (hwt_likely(!rest))
		hwt_walker_charge_path(state->walker, ref, (uint32_t)l->cursor->totals);
	return rest;
}

HWT_INLINE uint32_t take_packets(struct loop *l, struct variant v)
{
	uint32_t rest = 0;

	while (!rest && hwt_cursor_left(&l->packets) >= LONGEST_INPUT) {
		uint64_t bytes = hwt_peek_u64(l->packets, 0);

		/* Atom packets have both top bits set. This is the top bit of the next byte. */
		unsigned end =
			(unsigned)__builtin_ctzll((bytes & (bytes & 0x404040) << 1) ^ 0x80808080);
		size_t atom_packets = end / 8;

		if (hwt_unlikely(!atom_packets)) {
			size_t size = timing_at(l, 0);

			if (!size)
				break;
			l->packets.at += size;
		} else if (v.counts_cycles && l->packets.at + atom_packets > l->state->cycles.at) {
			rest = take_counted_atoms(l, v);
		} else {
			rest = take_atoms(l, (uint32_t)(bytes & (HWT_BIT(end - 7) - 1)),
					  atom_packets, (uint16_t)(bytes << 7 >> end), v);
		}
	}
	return rest;
}

/* Chooses among the copies of the loop. */
HWT_INLINE uint32_t take_packets_for_sink(struct loop *l, bool is_thumb)
{
	const struct hwt_walker *walker = l->state->walker;
	bool has_stack = l->state->has_return_stack;

	if (walker->paths.has_transfers)
		return take_packets(l, (struct variant){ is_thumb, has_stack, true, false });
	if (walker->counts_cycles && !walker->wants_times)
		return take_packets(l, (struct variant){ is_thumb, has_stack, false, true });
	if (has_stack)
		return take_packets(l, (struct variant){ is_thumb, true, false, false });
	return take_packets(l, (struct variant){ is_thumb, false, false, false });
}

uint32_t hwt_etm_take_paths(struct hwt_etm_state *state, struct hwt_cursor *all,
			    uint64_t addresses[HWT_ETM_HISTORY])
{
	size_t size = hwt_min(hwt_cursor_left(all), HWT_PATH_MOST_BYTES);
	struct history history = { { addresses[2], addresses[1], addresses[0] } };
	struct hwt_path_cursor start;

	/* Where times are wanted, the atoms that have a cycle count are left to the engine. */
	if (state->walker->wants_times)
		size = hwt_min(size, (size_t)(state->cycles.at - all->at));
	if (size < LONGEST_INPUT ||
	    !hwt_path_cursor_start(&start, &state->walker->paths, state->ip, &state->returns,
				   HWT_ETM_RETURN_STACK_DEPTH))
		return 0;

	/* A copy that does not escape, so it stays in registers. */
	struct hwt_path_cursor c = start;
	struct loop l = { state, &c, hwt_cursor_over(all->at, size), &history,
			  HWT_ETM_HISTORY - 1 };
	uint32_t atoms =
		state->thumb ? take_packets_for_sink(&l, true) : take_packets_for_sink(&l, false);

	for (unsigned age = 0; age < HWT_ETM_HISTORY; age++)
		addresses[age] = *history_slot(&history, l.newest, age);
	state->ip = hwt_path_cursor_stop(c, &state->returns, (size_t)(l.packets.at - all->at));
	all->at = l.packets.at;
	return atoms;
}
