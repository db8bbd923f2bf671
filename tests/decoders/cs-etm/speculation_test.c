/* Trace from a unit that speculates. Only what it commits has run. */
#include "tests/decoders/cs-etm/case.h"

#define MISPREDICT 0x30
#define DISCARD 0x00, 0x03
#define SYNC_WITH_OPEN(depth) 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80, 0x01, 0x05, 0x00, (depth)

// clang-format off
#define CODE WORDS( \
	/* 1000 */ A64_CBZ(0), \
	/* 1004 */ A64_CBZ(0), \
	/* 1008 */ A64_CBZ(0), \
	/* 100c */ A64_BR)

CASE(what_is_never_committed_is_not_listed,
	.unit = SPECULATION, .code = CODE,
	.packets = PACKETS(START_64(0x1000), 0xfd /* ENE */, COMMIT(2)),
	.flow = "tr strt 0 => 1000\n"
		"jcc 1000 => 1000\n"
		"tr end 1004 => 0\n",
	.insns = 2)

CASE(a_cancel_takes_the_newest_atoms_even_from_within_a_packet,
	.unit = SPECULATION, .code = CODE,
	.packets = PACKETS(START_64(0x1000), 0xdc /* NEEE */, E, CANCEL(3), N, COMMIT(3)),
	.flow = "tr strt 0 => 1000\n"
		"jcc 1004 => 1004\n"
		"tr end 1008 => 0\n",
	.insns = 3)

CASE(a_cancelled_address_still_counts_for_compression,
	.unit = SPECULATION, .code = CODE,
	.packets = PACKETS(START_64(0x100c),
		E, ADDRESS(0x1004), CANCEL(1),
		E, 0x90 /* the last address again */, COMMIT(1)),
	.flow = "tr strt 0 => 100c\n"
		"jmp 100c => 1004\n"
		"tr end 1004 => 0\n",
	.insns = 1)

CASE(a_cancelled_context_still_counts_for_compression,
	.unit = SPECULATION, .code = CODE, .flags = "-F tid,ip,addr",
	.packets = PACKETS(SYNC, TRACE_ON, AT_LEVEL(0x1000, 1, 7),
		E, 0x81, 0xb1, LE32(8), CANCEL(1),
		N, 0x81, 0x31 /* no ID, as it is the last packet's */, E, COMMIT(2)),
	.flow = "7 0 => 1000\n"
		"8 1004 => 1004\n"
		"8 1004 => 0\n",
	.insns = 2)

CASE(an_exception_is_cancelled_with_both_its_addresses,
	.unit = SPECULATION, .code = CODE,
	.packets = PACKETS(START_64(0x1000), IRQ(0x1000), ADDRESS(0x1008), E, CANCEL(2), E, COMMIT(1)),
	.flow = "tr strt 0 => 1000\n"
		"jcc 1000 => 1000\n"
		"tr end 1000 => 0\n",
	.insns = 1)

CASE(a_mispredict_reverses_the_newest_atom_and_drops_its_target,
	.unit = SPECULATION, .code = CODE,
	.packets = PACKETS(START_64(0x1008),
		E, ADDRESS(0x1008), MISPREDICT,	/* N */
		E, ADDRESS(0x1000), MISPREDICT, MISPREDICT, ADDRESS(0x1004), COMMIT(2)),
	.flow = "tr strt 0 => 1008\n"
		"jmp 100c => 1004\n"
		"tr end 1004 => 0\n",
	.insns = 2)

CASE(a_mispredict_packet_may_bring_atoms,
	.unit = SPECULATION, .code = CODE,
	.packets = PACKETS(START_64(0x1000),
		0x31,				/* E, reversed: N */
		0x32,				/* EE: EN */
		0x33, COMMIT(4)),		/* N: E */
	.flow = "tr strt 0 => 1000\n"
		"jcc 1004 => 1004\n"
		"jcc 1008 => 1008\n"
		"tr end 1008 => 0\n",
	.insns = 4)

CASE(a_cancel_packet_adds_its_atoms_then_cancels_then_mispredicts,
	.unit = SPECULATION, .code = CODE,
	.packets = PACKETS(START_64(0x1000),
		E, N, N, 0x2f, 2,		/* format 1, of 2: N */
		0x36,				/* format 2, EE, of 1: N */
		N, E, E, 0x3b, COMMIT(3)),	/* format 3, E, of 3: E */
	.flow = "tr strt 0 => 1000\n"
		"jcc 1008 => 1008\n"
		"tr end 1008 => 0\n",
	.insns = 3)

CASE(beyond_the_greatest_depth_the_oldest_are_committed,
	.unit = SPECULATION, .code = CODE,
	.packets = PACKETS(START_64(0x1000), N, 0xc5 /* nine times E */),
	.flow = "tr strt 0 => 1000\n"
		"jcc 1004 => 1004\n"
		"tr end 1004 => 0\n",
	.insns = 2)

CASE(each_format_of_cycle_count_commits,
	.unit = SPECULATION,
	.code = WORDS(/* 1000 */ A64_ISB, A64_ISB, A64_ISB, A64_ISB, A64_ISB, A64_ISB, A64_ISB, A64_ISB),
	.packets = PACKETS(START_64(0x1000), 0xf8, 0xf8, 0xd8 /* eight times N */,
		0x0e, 1, 50,			/* format 1: 1 */
		0x0f, 1,			/* the same, with no count */
		0x0c, 0x10,			/* format 2: 1 + 1 */
		0x0d, 0x80,			/* the same, from the greatest depth: 8 + 8 - 15 */
		0x14),				/* format 3: 1 + 1 */
	.flow = "tr strt 0 => 1000\n"
		"tr end 101c => 0\n",
	.insns = 7)

CASE(a_discard_ends_the_trace_at_what_is_committed,
	.unit = SPECULATION, .code = CODE,
	.packets = PACKETS(START_64(0x1000), N, E, E, COMMIT(1), DISCARD,
		TRACE_ON, AT_64(0x1008), E, COMMIT(1)),
	.flow = "tr strt 0 => 1000\n"
		"tr end 1004 => 0\n"
		"tr strt 0 => 1008\n"
		"jcc 1008 => 1008\n"
		"tr end 1008 => 0\n",
	.insns = 2)

CASE(an_overflow_loses_what_is_open,
	.unit = SPECULATION, .code = CODE,
	.packets = PACKETS(START_64(0x1000), N, E, COMMIT(1), OVERFLOW, START_64(0x1008), N, COMMIT(1)),
	.flow = "tr strt 0 => 1000\n"
		"gap 7\n"
		"tr strt 0 => 1008\n"
		"tr end 100c => 0\n",
	.insns = 2,
	.problem = "overflow")

CASE(the_first_commits_may_be_of_elements_before_the_buffer,
	.unit = SPECULATION, .code = CODE,
	.packets = PACKETS(SYNC_WITH_OPEN(2), AT_64(0x1000), E, N, COMMIT(3)),
	.flow = "tr strt 0 => 1000\n"
		"jcc 1000 => 1000\n"
		"tr end 1000 => 0\n",
	.insns = 1)

CASE(elements_stay_open_across_a_sync_point,
	.unit = SPECULATION, .code = CODE,
	.packets = PACKETS(START_64(0x1000), E, N,
		SYNC_WITH_OPEN(2), AT_64(0x1004), E, COMMIT(1), N, COMMIT(3)),
	.flow = "tr strt 0 => 1000\n"
		"jcc 1000 => 1000\n"
		"jcc 1004 => 1004\n"
		"tr end 1008 => 0\n",
	.insns = 4)

CASE(a_cancel_may_reach_back_across_a_sync_point_and_take_its_address,
	.unit = SPECULATION, .code = CODE,
	.packets = PACKETS(START_64(0x1000), E, N, N,
		SYNC_WITH_OPEN(3), AT_64(0x1008), E, CANCEL(2),
		AT_64(0x1004), E, COMMIT(3)),
	.flow = "tr strt 0 => 1000\n"
		"jcc 1000 => 1000\n"
		"jcc 1004 => 1004\n"
		"tr end 1004 => 0\n",
	.insns = 3)

CASE(so_may_a_mispredict,
	.unit = SPECULATION, .code = CODE,
	.packets = PACKETS(START_64(0x1000), E,
		SYNC_WITH_OPEN(1), AT_64(0x1000), MISPREDICT, ADDRESS(0x1004), E, COMMIT(2)),
	.flow = "tr strt 0 => 1000\n"
		"jcc 1004 => 1004\n"
		"tr end 1004 => 0\n",
	.insns = 2)

CASE(a_depth_that_trace_info_contradicts_is_damage,
	.unit = SPECULATION, .code = CODE,
	.packets = PACKETS(START_64(0x1000), N, E, COMMIT(1), SYNC, AT_64(0x1008), N, COMMIT(1)),
	.flow = "tr strt 0 => 1000\n"
		"gap 3\n"
		"tr strt 0 => 1008\n"
		"tr end 100c => 0\n",
	.insns = 2,
	.problem = "damaged trace")

CASE(resolving_more_than_is_open_is_damage,
	.unit = SPECULATION, .code = CODE,
	.packets = PACKETS(START_64(0x1000), E, COMMIT(2),
		START_64(0x1004), E, CANCEL(2),
		START_64(0x1008), N, COMMIT(1), MISPREDICT),
	.flow = "tr strt 0 => 1000\ngap 3\n"
		"tr strt 0 => 1004\ngap 3\n"
		"tr strt 0 => 1008\ngap 3\n",
	.insns = 1,
	.problem = "damaged trace")

CASE(a_cancelled_call_pushes_no_return,
	.unit = SPECULATION | RETURN_STACK,
	.code = WORDS(
		/* 1000 */ A64_BL(8),
		/* 1004 */ A64_NOP,
		/* 1008 */ A64_CBZ(8),
		/* 100c */ A64_BL(4),
		/* 1010 */ A64_RET),
	.packets = PACKETS(START_64(0x1000), E, N, E, 0x2f, 1, E, IRQ(0x1008), COMMIT(4)),
	.flow = "tr strt 0 => 1000\n"
		"call 1000 => 1008\n"
		"jcc 1008 => 1010\n"
		"return 1010 => 1004\n"
		"tr end hw int 1008 => 0\n",
	.insns = 4)

CASE(a_timestamp_is_never_cancelled,
	.unit = SPECULATION | TIMESTAMPS, .code = CODE, .flags = "--ns -F time,ip",
	.packets = PACKETS(START_64(0x1000), TIMESTAMP(1000),
		E, N, TIMESTAMP(2000), CANCEL(1), E, TIMESTAMP(3000), COMMIT(2)),
	.flow = "0.000001000: 0\n"
		"0.000002000: 1000\n"
		"0.000003000: 1000\n"
		"0.000003000: 1000\n",
	.insns = 2)

CASE(an_indirect_branch_has_the_time_of_its_target,
	.unit = SPECULATION | TIMESTAMPS, .code = CODE, .flags = "--ns -F time,ip",
	.packets = PACKETS(START_64(0x100c), E, TIMESTAMP(1000), ADDRESS(0x1000), TIMESTAMP(2000), COMMIT(1)),
	.flow = "0.000001000: 0\n"
		"0.000002000: 100c\n"
		"0.000002000: 1000\n",
	.insns = 1)

CASE(the_start_of_a_transaction_is_a_p0_element_and_its_end_is_not,
	.unit = SPECULATION | ETE, .code = CODE,
	.packets = PACKETS(START_64(0x1000), 0x0a, CANCEL(1), E, 0x0a, E, 0x0b, E, COMMIT(4)),
	.flow = "tr strt 0 => 1000\n"
		"jcc 1000 => 1000\n"
		"jcc (x) 1000 => 1000\n"
		"jcc 1000 => 1000\n"
		"tr end 1000 => 0\n",
	.insns = 3)
// clang-format on
