/* What ETE adds to ETMv4, and the packets of AArch64 trace that Linux seldom asks for. */
#include "tests/decoders/cs-etm/case.h"

#define SOURCE(a) 0xb6, LOW_ADDRESS(a)
#define Q(insns, next) 0xaa, LOW_ADDRESS(next), (insns)
#define TX_START 0x0a
#define TX_COMMIT 0x0b
#define TX_FAILURE 0x06, 0x31, 0x70
#define PE_RESET 0x06, 0x01, 0x70
#define A64_TSTART 0xd5233060

// clang-format off
/* ---- Source addresses ---- */

CASE(a_source_address_is_taken_and_the_branches_before_it_are_not,
	.unit = ETE | RETURN_STACK,
	.code = WORDS(
		/* 1000 */ A64_CBZ(0), A64_ISB, A64_CBZ(0),
		/* 100c */ A64_BL(8),
		/* 1010 */ A64_B(-0x10),
		/* 1014 */ A64_CBZ(0), A64_RET),
	.packets = PACKETS(START_64(0x1000), SOURCE(0x100c),
		0xb4, 0x06,			/* short: 1018 */
		0xb8, LOW_ADDRESS(0x1010), LE32(0),
		0xb2,				/* the last but two: 100c */
		E),
	.flow = "tr strt 0 => 1000\n"
		"call 100c => 1014\n"
		"return 1018 => 1010\n"
		"jmp 1010 => 1000\n"
		"call 100c => 1014\n"
		"jcc 1014 => 1014\n"
		"tr end 1014 => 0\n",
	.insns = 12)

CASE(a_source_beyond_an_unconditional_branch_is_a_gap_that_ends_there,
	.unit = ETE,
	.code = WORDS(/* 1000 */ A64_B(0), A64_NOP, A64_B(-8)),
	.packets = PACKETS(START_64(0x1000), SOURCE(0x1008)),
	.flow = "tr strt 0 => 1000\n"
		"gap 6\n"
		"tr strt 0 => 1008\n"
		"jmp 1008 => 1000\n"
		"tr end 1000 => 0\n",
	.insns = 1,
	.problem = "does not fit the code at 0x1000")

CASE(a_source_that_is_no_branch_is_a_gap,
	.unit = ETE,
	.code = WORDS(/* 1000 */ A64_NOP, A64_NOP, A64_B(-8)),
	.packets = PACKETS(START_64(0x1000), E, SOURCE(0x1004)),
	.flow = "tr strt 0 => 1000\n"
		"jmp 1008 => 1000\n"
		"gap 6\n",
	.insns = 3,
	.problem = "does not fit the code")

/* ---- Q elements ---- */

#define Q_CODE WORDS( \
	/* 1000 */ A64_NOP, A64_NOP, \
	/* 1008 */ A64_CBZ(-8), \
	/* 100c */ A64_NOP, A64_RET)

CASE(a_q_element_with_one_possible_path_is_decoded,
	.unit = RARE_PACKETS, .code = Q_CODE,
	.packets = PACKETS(START_64(0x1000), Q(1, 0x1004),
		0xa1, 2,			/* to the last address but one */
		0xa5, 0x03, 3,			/* to a short address */
		0xac, 2, ADDRESS(0x1004)),	/* to the address that follows */
	.flow = "tr strt 0 => 1000\n"
		"jcc 1008 => 1000\n"
		"return 1010 => 1004\n"
		"tr end 1004 => 0\n",
	.insns = 8)

CASE(a_q_element_that_hides_a_branch_is_only_counted,
	.unit = RARE_PACKETS, .code = Q_CODE,
	.packets = PACKETS(START_64(0x1000), Q(9, 0x100c), E, ADDRESS(0x1000),
		0xaf, ADDRESS(0x1008), N),	/* not even a count */
	.flow = "tr strt 0 => 1000\n"
		"gap 9\n"
		"tr strt 0 => 100c\n"
		"return 1010 => 1000\n"
		"gap 9\n"
		"tr strt 0 => 1008\n"
		"tr end 100c => 0\n",
	.insns = 3,
	.problem = "\"instructions_of_unknown_path\": 9,")

CASE(a_q_element_is_one_p0_element,
	.unit = RARE_PACKETS | SPECULATION, .code = Q_CODE,
	.packets = PACKETS(START_64(0x1000), Q(9, 0x100c), CANCEL(1), Q(2, 0x1008), E, COMMIT(1)),
	.flow = "tr strt 0 => 1000\n"
		"tr end 1008 => 0\n",
	.insns = 2)

/* ---- Transactions ---- */

#define TX_CODE WORDS( \
	/* 1000 */ A64_TSTART, \
	/* 1004 */ A64_CBZ(0), \
	/* 1008 */ A64_RET)

CASE(a_failed_transaction_goes_on_at_the_next_address,
	.unit = ETE, .code = TX_CODE,
	.packets = PACKETS(START_64(0x1000), E, TX_START, E, N, TX_FAILURE,
		0x95, 0x81, 0x08,		/* 1004, as the failure put 0 in the history */
		E),
	.flow = "tr strt 0 => 1000\n"
		"jcc (x) 1004 => 1004\n"
		"tx abrt 1008 => 1004\n"
		"jcc 1004 => 1004\n"
		"tr end 1004 => 0\n",
	.insns = 4)

CASE(a_transaction_may_fail_before_a_branch_has_its_target,
	.unit = ETE, .code = TX_CODE,
	.packets = PACKETS(START_64(0x1000), E, TX_START, N, E, TX_FAILURE, ADDRESS(0x1004), N),
	.flow = "tr strt 0 => 1000\n"
		"tr end return (x) 1008 => 0\n"
		"tr strt 0 => 1004\n"
		"tr end 1008 => 0\n",
	.insns = 4)

CASE(trace_info_says_that_a_transaction_is_under_way,
	.unit = ETE, .code = TX_CODE,
	.packets = PACKETS(START_64(0x1000), E, TX_START,
		0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80, 0x01, 0x01, 0x40, AT_64(0x1004),
		E, TX_COMMIT, E),
	.flow = "tr strt 0 => 1000\n"
		"jcc (x) 1004 => 1004\n"
		"jcc 1004 => 1004\n"
		"tr end 1004 => 0\n",
	.insns = 3)

/* ---- Exceptions ---- */

CASE(a_reset_has_no_address_of_its_own,
	.unit = ETE,
	.code = WORDS(/* 1000 */ A64_B(0), A64_NOP, A64_B(-4)),
	.packets = PACKETS(START_64(0x1000), E, PE_RESET, AT_64(0x1004), E),
	.flow = "tr strt 0 => 1000\n"
		"jmp 1000 => 1000\n"
		"tr end 1000 => 0\n"
		"tr strt 0 => 1004\n"
		"jmp 1008 => 1004\n"
		"tr end 1004 => 0\n",
	.insns = 3)

CASE(the_address_of_an_exception_may_bring_a_context,
	.unit = ETE, .flags = "-F tid,ip,addr",
	.code = WORDS(/* 1000 */ A64_ISB, A64_NOP, A64_NOP, A64_B(0)),
	.packets = PACKETS(SYNC, TRACE_ON, AT_LEVEL(0x1000, 1, 7), E,
		EXCEPTION(14), AT_LEVEL(0x1008, 1, 9), ADDRESS(0x100c), E),
	.flow = "7 0 => 1000\n"
		"9 1008 => 100c\n"
		"9 100c => 100c\n"
		"9 100c => 0\n",
	.insns = 3)

CASE(an_exception_cannot_lie_beyond_a_branch_that_has_no_atom,
	.code = WORDS(/* 1000 */ A64_B(0), A64_NOP, A64_NOP, A64_B(0)),
	.packets = PACKETS(START_64(0x1000), IRQ(0x1008), ADDRESS(0x100c), E),
	.flow = "tr strt 0 => 1000\n"
		"gap 6\n"
		"tr strt 0 => 100c\n"
		"jmp 100c => 100c\n"
		"tr end 100c => 0\n",
	.insns = 1,
	.problem = "does not fit the code at 0x1000")

/* ---- New instructions, times and packets ---- */

CASE(the_branches_of_armv9_have_atoms,
	.unit = ETE,
	.code = WORDS(
		/* 1000 */ 0x54000030,		/* bc.eq 1004 */
		/* 1004 */ 0xf4c10020,		/* cbeq x0, x1, 1008 */
		/* 1008 */ 0x5500001f,		/* retaasppc 1008 */
		/* 100c */ 0xd65f0be1,		/* retaasppcr x1 */
		/* 1010 */ 0xd6ff03e0),		/* texit */
	.packets = PACKETS(START_64(0x1000), E, E, E, ADDRESS(0x100c), E, ADDRESS(0x1010),
		E, ADDRESS(0x1000)),
	.flow = "tr strt 0 => 1000\n"
		"jcc 1000 => 1004\n"
		"jcc 1004 => 1008\n"
		"return 1008 => 100c\n"
		"return 100c => 1010\n"
		"iret 1010 => 1000\n"
		"tr end 1000 => 0\n",
	.insns = 5)

CASE(a_timestamp_of_zero_is_no_time,
	.unit = ETE | TIMESTAMPS, .flags = "--ns -F time,ip",
	.code = WORDS(/* 1000 */ A64_B(0)),
	.packets = PACKETS(START_64(0x1000), TIMESTAMP(1000), E, TIMESTAMP(0), E,
		SYNC, AT_64(0x1000), TIMESTAMP(0), 0x88 /* a marker */, TIMESTAMP(3000)),
	.flow = "0.000001000: 0\n"
		"0.000003000: 1000\n"
		"0.000003000: 1000\n"
		"0.000003000: 1000\n",
	.insns = 2)

CASE(a_reserved_packet_is_named_with_its_bytes,
	.unit = ETE,
	.code = WORDS(/* 1000 */ A64_B(0)),
	.packets = PACKETS(START_64(0x1000), E, 0x00, 0x09, E, START_64(0x1000)),
	.flow = "tr strt 0 => 1000\n"
		"jmp 1000 => 1000\n"
		"gap 3\n"
		"tr strt 0 => 1000\n"
		"tr end 1000 => 0\n",
	.insns = 1,
	.problem = "an unknown packet (00 09 f7")
// clang-format on

TEST(an_instrumentation_packet_is_listed_whole)
{
	const uint8_t bytes[] = {
		START_64(0x1000), 0x09, 0x01, LE32(0x0901f7), LE32(0), 0x95, 0x09
	};

	fixture_file("raw", bytes, sizeof(bytes));
	fixture_run("dump --raw cs_etm -i raw --reg TRCDEVARCH=0x47735a13");
	assert_contains(fixture.out, "0901f701090000000000");
	assert_contains(fixture.out, "I_ITE Instrumentation; EL1; Payload=0x901f7\n");
	assert_contains(fixture.out, "Addr=0x0000000000001024");
	assert_null(strstr(fixture.out, "I_ATOM"));
}
