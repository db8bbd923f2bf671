/*
 * The key of a cached path is a few short TNT or PAD packets, and the TIP after them if there is
 * one. Where no times are needed, timing packets are stepped over.
 */
#include "decoders/intel-pt/paths.h"

#include "decoders/intel-pt/split.h"
#include "decoders/path_cursor.h"

#define HAS_TARGET 1 /* a tag in the bits below the address */

/* The most that a step reads: seven TNTs or PADs, a CYC, and the word in which a TIP starts. */
#define LONGEST_INPUT (7 + 2 + 8)

static bool pass_direct(struct hwt_path_builder *builder)
{
	while (hwt_pt_needs_no_packet(builder->ref.block->last.exit)) {
		const struct hwt_insn *last = &builder->ref.block->last;

		if ((hwt_pt_pushes_return(last) &&
		     !hwt_path_push(builder, hwt_block_end(builder->ref))) ||
		    !hwt_path_add_direct(builder, last->exit <= HWT_EXIT_CALL))
			return false;
	}
	return true;
}

static bool add_bit(struct hwt_path_builder *builder, bool taken)
{
	enum hwt_exit exit = builder->ref.block->last.exit;
	uint64_t target;

	if (exit == HWT_EXIT_CONDITIONAL)
		return hwt_path_add_direct(builder, taken);
	return exit == HWT_EXIT_RETURN && taken && hwt_path_pop(builder, &target) && target &&
	       hwt_path_add_indirect(builder, target);
}

static bool add_target(struct hwt_path_builder *builder, uint64_t target)
{
	enum hwt_exit exit = builder->ref.block->last.exit;
	uint64_t expected;

	if (exit == HWT_EXIT_RETURN	     ? !hwt_path_pop(builder, &expected)
	    : exit == HWT_EXIT_INDIRECT_CALL ? !hwt_path_push(builder, hwt_block_end(builder->ref))
					     : exit != HWT_EXIT_INDIRECT_JUMP)
		return false;
	return hwt_path_add_indirect(builder, target);
}

/* The position in a key's packets after some of their branches. */
struct progress {
	size_t packets; /* how many have been used, wholly or partly */
	uint32_t bits;	/* the last one's unused bits: below a marker, oldest highest */
	bool is_stuck;	/* the next byte is no TNT after all, but starts a longer packet */
};

static struct progress progress_of(uint32_t bits, unsigned done)
{
	for (size_t i = 0; i < HWT_PATH_PACKETS; i++) {
		uint32_t packet = (uint32_t)hwt_field(bits, 8 * i, 8);
		unsigned count = packet ? 30 - (unsigned)__builtin_clz(packet) : 0;

		if (packet == HWT_PT_OP_EXTENDED)
			return (struct progress){ i, 1, true };
		if (done < count)
			return (struct progress){
				i + 1,
				1u << (count - done) | (uint32_t)hwt_field(packet, 1, count - done),
				false
			};
		done -= count;
	}
	return (struct progress){ HWT_PATH_PACKETS, 1, false };
}

static bool extend(struct hwt_path_builder *builder, unsigned done, bool *is_last)
{
	struct progress next = progress_of(builder->path.bits, done);
	uint64_t target = builder->path.target;

	*is_last = next.bits == 1;
	if (next.is_stuck || (*is_last && !(target & HAS_TARGET)))
		return !next.is_stuck;
	if (!pass_direct(builder))
		return false;
	return *is_last ? add_target(builder, hwt_path_address(target))
			: add_bit(builder, next.bits >> (30 - __builtin_clz(next.bits)) & 1);
}

/* ---- What both loops use ---- */

/* What the loops work on. They are inlined, so that this stays in registers. */
struct loop {
	struct hwt_path_cursor *cursor;
	struct hwt_cursor packets;
	uint64_t last_ip;
	unsigned errata;
	bool has_transfers; /* a constant in each copy of a loop */
};

/* What a loop keeps of the walker's cycles. `counted` is in the cursor's instructions. */
struct counter {
	struct hwt_pt_cycles *cycles;
	uint64_t due, counted;
};

HWT_INLINE void add_cycles(struct counter *counter, uint64_t cycles)
{
	if (counter)
		counter->due += cycles;
}

/*
 * Replays the TNTs in `*bits`, and the TIP at `offset` if its `header` says that it is one. If it
 * cannot, `*bits` says how much is done. Which packet comes next is as hard to predict as the
 * traced program, so this and the loops use masks in place of conditional branches.
 */
HWT_INLINE bool replay(struct loop *l, uint32_t *bits, size_t offset, uint8_t header)
{
	uint64_t given = hwt_pt_tip_masks[header], has_target = given & HAS_TARGET;
	uint64_t target =
		(l->last_ip & ~given) |
		((uint64_t)hwt_sign_extend(hwt_peek_u64(l->packets, offset) >> 8, 48) & given);
	struct hwt_path_input input = { hwt_path_word(target, HAS_TARGET) & -has_target, *bits };

	if (hwt_unlikely(
		    !hwt_path_cursor_take(l->cursor, &input, extend, true, l->has_transfers))) {
		*bits = input.bits;
		return false;
	}
	l->last_ip = target;
	return true;
}

/* Moves past the last of `size` bytes of TNTs that is begun, and returns its unused bits. */
HWT_INLINE uint32_t give_up(struct loop *l, uint32_t bits, size_t size)
{
	struct progress next = progress_of(bits, hwt_path_done(bits));

	l->packets.at += hwt_min(next.packets, size);
	return next.bits;
}

/* Takes an MTC, or a CYC of any length. */
HWT_INLINE bool take_timing(struct loop *l, uint8_t header, struct counter *counter)
{
	if (hwt_likely(header == HWT_PT_OP_MTC))
		return hwt_cursor_skip(&l->packets, HWT_PT_MTC_SIZE);

	struct hwt_cursor after = l->packets;
	struct hwt_pt_packet packet =
		hwt_pt_read_packet(&(struct hwt_pt_parser){ l->errata, 0 }, &after);

	if (packet.kind != HWT_PT_CYC)
		return false;
	add_cycles(counter, packet.value);
	l->packets.at = after.at;
	return true;
}

/* ---- Trace with few CYCs ---- */

/*
 * How many bits of `bytes` are short TNTs that fit in a key, or PADs. Hardware pads before many
 * TIPs, and a short key ends in zeros anyway, so those cost nothing.
 */
HWT_INLINE unsigned tnt_width(uint64_t bytes)
{
	const uint64_t odd = 0x010101, beyond_key = ~hwt_mask(8 * HWT_PATH_PACKETS);

	return (unsigned)__builtin_ctzll((bytes & (odd | beyond_key)) | HWT_BIT(56)) & ~7u;
}

HWT_INLINE uint32_t take_packets(struct loop *l, bool skips_timing)
{
	while (hwt_cursor_left(&l->packets) >= LONGEST_INPUT) {
		uint64_t bytes = hwt_peek_u64(l->packets, 0);
		unsigned width = tnt_width(bytes);
		uint8_t header = (uint8_t)(bytes >> width);
		size_t size = width / 8 + hwt_pt_tip_sizes[header];
		uint32_t bits = (uint32_t)(bytes & (HWT_BIT(width) - 1));

		if (hwt_unlikely(!size)) {
			if (!skips_timing || !take_timing(l, header, NULL))
				break;
		} else if (replay(l, &bits, width / 8, header)) {
			l->packets.at += size;
		} else {
			return give_up(l, bits, width / 8);
		}
	}
	return 1;
}

/* ---- Trace with a CYC before nearly every packet, so that a key is one packet ---- */

/*
 * Gives the cycles that are due to the first branch of a path, which was replayed from `ip` when
 * the cursor had `totals`.
 */
HWT_INLINE void charge(struct counter *counter, uint64_t key, uint64_t totals)
{
	if (!counter || hwt_unlikely(!counter->due))
		return;

	struct hwt_pt_cycle_site *site = hwt_pt_cycles_site(counter->cycles, key);
	uint64_t now = (uint32_t)totals + site->insns;

	hwt_cycle_sum_add(&site->sum,
			  (struct hwt_cycle_sum){ 1, counter->due, now - counter->counted });
	counter->counted = now;
	counter->due = 0;
}

/*
 * Replays the TNT or TIP that is next, without moving past it. Returns 0 if that succeeds, and
 * otherwise as give_up().
 */
HWT_INLINE uint32_t replay_one(struct loop *l, uint8_t header, struct counter *counter)
{
	uint64_t key = hwt_path_word(hwt_path_address(l->cursor->ip), hwt_path_tag(l->cursor->top));
	uint64_t totals = l->cursor->totals;
	uint32_t bits = header & ~(uint32_t)hwt_pt_tip_masks[header];

	if (replay(l, &bits, 0, header)) {
		charge(counter, key, totals);
		return 0;
	}
	if (!hwt_path_done(bits))
		return 1;
	charge(counter, key, totals);
	return give_up(l, bits, 1);
}

/* Returns as replay_one(). */
HWT_INLINE uint32_t take_split(struct loop *l, const struct hwt_pt_split *split,
			       struct counter *counter)
{
	const uint8_t *start = l->packets.at;
	uint64_t cycles = 0;

	for (size_t i = 0; i < split->count; i++) {
		l->packets.at = start + split->offsets[i];
		add_cycles(counter, split->cycles_before[i] - cycles);
		cycles = split->cycles_before[i];

		uint32_t rest = replay_one(l, (uint8_t)hwt_peek_u64(l->packets, 0), counter);
		if (hwt_unlikely(rest))
			return rest;
	}
	l->packets.at = start + split->size;
	add_cycles(counter, split->cycles - cycles);
	return 0;
}

/* Takes some PADs, a CYC and one more packet. Returns as replay_one(). */
HWT_INLINE uint32_t take_step(struct loop *l, struct counter *counter)
{
	l->packets.at += (unsigned)__builtin_ctzll(hwt_peek_u64(l->packets, 0) | HWT_BIT(56)) / 8;

	uint64_t bytes = hwt_peek_u64(l->packets, 0);
	struct hwt_pt_filler cyc = hwt_pt_short_cyc(bytes);
	uint8_t header = (uint8_t)(bytes >> 8 * cyc.size);
	size_t size = hwt_pt_is_short_tnt(header) + hwt_pt_tip_sizes[header];

	l->packets.at += cyc.size;
	add_cycles(counter, cyc.cycles);
	if (hwt_unlikely(!size))
		return (header == HWT_PT_OP_PAD || take_timing(l, header, counter)) ? 0 : 1;

	uint32_t rest = replay_one(l, header, counter);
	if (hwt_likely(!rest))
		l->packets.at += size;
	return rest;
}

/* `counter` is NULL if cycles are not counted. */
HWT_INLINE uint32_t take_packets_with_cycs(struct loop *l, struct counter *counter)
{
	uint32_t rest = 0;

	for (struct hwt_pt_split split; !rest && hwt_pt_split(l->packets, &split);) {
		if (split.size)
			rest = take_split(l, &split, counter);
		else if (!take_timing(l, (uint8_t)hwt_peek_u64(l->packets, 0), counter))
			return 1;
	}
	while (!rest && hwt_cursor_left(&l->packets) >= LONGEST_INPUT)
		rest = take_step(l, counter);
	return rest ? rest : 1;
}

HWT_INLINE uint32_t take_counted_packets(struct loop *l, struct hwt_pt_period *period)
{
	struct hwt_walker *walker = period->walker;
	uint64_t passed = hwt_walker_instructions_passed(walker);
	struct counter counter = { &period->cycles, period->cycles.held,
				   walker->counted_instructions - passed };
	uint32_t bits = take_packets_with_cycs(l, &counter);

	period->cycles.held = counter.due;
	walker->counted_instructions = counter.counted + passed;
	return bits;
}

/* ---- Choosing a loop ---- */

/* Whether the loop is to count cycles. If it is not, and the walker is timed, it stops at a CYC. */
static bool counts_in_loop(struct hwt_pt_period *period)
{
	const struct hwt_walker *walker = period->walker;

	return walker->counts_cycles && !walker->wants_times && hwt_walker_is_counted(walker) &&
	       hwt_pt_cycles_prepare_sites(&period->cycles);
}

HWT_INLINE uint32_t take_packets_for_sink(struct loop *l, struct hwt_pt_period *period, bool counts)
{
	const struct hwt_walker *walker = period->walker;
	bool skips_timing = !walker->wants_times && !walker->counts_cycles;
	bool skips_cycs = skips_timing && (walker->metadata->pt.config & HWT_PT_CONFIG_CYC);

	if (counts)
		return take_counted_packets(l, period);
	if (!walker->paths.has_transfers)
		return skips_cycs ? take_packets_with_cycs(l, NULL) : take_packets(l, skips_timing);
	l->has_transfers = true;
	return skips_cycs ? take_packets_with_cycs(l, NULL) : take_packets(l, skips_timing);
}

uint32_t hwt_pt_take_paths(struct hwt_pt_period *period, uint64_t *ip,
			   struct hwt_return_stack *returns)
{
	struct hwt_pt_reader *reader = &period->reader;
	const uint8_t *at = reader->packets.at;
	struct hwt_path_cursor start;

	if (period->walker->counts_cycles)
		hwt_pt_cycles_read(&period->cycles, at);

	bool counts = counts_in_loop(period);
	if (period->walker->due_cycles || (period->cycles.held && !counts) ||
	    at >= period->change.at || hwt_cursor_left(&reader->packets) < LONGEST_INPUT ||
	    !hwt_path_fits(reader->last_ip) ||
	    !hwt_path_cursor_start(&start, &period->walker->paths, *ip, returns,
				   HWT_RETURN_STACK_DEPTH))
		return 1;

	size_t size = hwt_min(hwt_cursor_left(&reader->packets), (size_t)(period->change.at - at));

	/* A copy that does not escape, so it stays in registers. */
	struct hwt_path_cursor c = start;
	struct loop l = { &c, hwt_cursor_over(at, hwt_min(size, HWT_PATH_MOST_BYTES)),
			  reader->last_ip, reader->parser.errata, false };
	uint32_t bits = take_packets_for_sink(&l, period, counts);

	*ip = hwt_path_cursor_stop(c, returns, (size_t)(l.packets.at - at));
	period->cycles.packets.at = reader->packets.at = l.packets.at;
	reader->last_ip = l.last_ip;
	return bits;
}
