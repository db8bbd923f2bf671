/* ETMv4 trace of A32 and T32 code, on A-profile and on M-profile. */
#include "tests/decoders/cs-etm/case.h"

#define A32(word) (uint16_t)(word), (uint16_t)((word) >> 16) /* among HALVES */
#define A32_NOP 0xe320f000

// clang-format off
CASE(blx_changes_the_instruction_set_and_a_return_changes_it_back,
	.unit = RETURN_STACK,
	.code = HALVES(
		/* 1000 */ A32(0xfb000001),	/* blx 100e */
		/* 1004 */ A32(A32_NOP),
		/* 1008 */ A32(0xe12fff1e),	/* bx lr */
		/* 100c */ T32_NOP,
		/* 100e */ 0xf7ff, 0xeffc,	/* blx 1008 */
		/* 1012 */ T32_BX_LR),
	.packets = PACKETS(SYNC, TRACE_ON, AT_ARM(0x1000), 0xc0 /* EEEE */, IRQ(0x1008)),
	.flow = "tr strt 0 => 1000\n"
		"call 1000 => 100e\n"
		"call 100e => 1008\n"
		"return 1008 => 1012\n"
		"return 1012 => 1004\n"
		"tr end hw int 1008 => 0\n",
	.insns = 5)

CASE(an_address_gives_the_instruction_set_and_the_history_keeps_it,
	.code = HALVES(
		/* 1000 */ A32(0xe12fff10),	/* bx r0 */
		/* 1004 */ T32_NOP,
		/* 1006 */ 0x4708),		/* bx r1 */
	.packets = PACKETS(SYNC, TRACE_ON, AT_ARM(0x1000),
		E, 0x96, 0x03,			/* short Thumb address */
		E, 0x95, 0x00,			/* short Arm address */
		E, 0x91,			/* the last but one again */
		E, 0x96, 0x82, 0x10,		/* short Thumb address, of two bytes */
		E, 0x9e, 0x03, 0x10, 0, 0, 0, 0, 0, 0),
	.flow = "tr strt 0 => 1000\n"
		"jmp 1000 => 1006\n"
		"jmp 1006 => 1000\n"
		"jmp 1000 => 1006\n"
		"jmp 1006 => 1004\n"
		"jmp 1006 => 1006\n"
		"tr end 1006 => 0\n",
	.insns = 6)

CASE(a32_calls_and_returns_may_fail_their_conditions,
	.unit = RETURN_STACK,
	.code = WORDS(
		/* 1000 */ 0x1b000000,		/* blne 1008 */
		/* 1004 */ 0x0b000000,		/* bleq 100c */
		/* 1008 */ 0xe12fff1e,		/* bx lr */
		/* 100c */ 0x112fff1e,		/* bxne lr */
		/* 1010 */ 0x08bd8010),		/* popeq {r4, pc} */
	.packets = PACKETS(SYNC, TRACE_ON, AT_ARM(0x1000), N, E, N, E, N),
	.flow = "tr strt 0 => 1000\n"
		"call 1004 => 100c\n"
		"return 1010 => 1008\n"
		"gap 6\n",			/* the last has no condition to fail */
	.insns = 4,
	.problem = "does not fit the code at 0x1008")

CASE(an_it_block_makes_any_t32_branch_conditional,
	.code = HALVES(
		/* 1000 */ 0xbf08,		/* it eq */
		/* 1002 */ T32_BX_LR,
		/* 1004 */ 0xe8df, 0xf000),	/* tbb [pc, r0] */
	.packets = PACKETS(SYNC, TRACE_ON, AT_THUMB(0x1000), N, E, THUMB_ADDRESS(0x1000)),
	.flow = "tr strt 0 => 1000\n"
		"jmp 1004 => 1000\n"
		"tr end 1000 => 0\n",
	.insns = 3)

CASE(a_context_does_not_change_the_instruction_set,
	.code = HALVES(
		/* 1000 */ A32(0xfaffffff),	/* blx 1004 */
		/* 1004 */ 0xf3bf, 0x8f6f,	/* isb */
		/* 1008 */ T32_NOP,
		/* 100a */ T32_B(-2)),
	.packets = PACKETS(SYNC, TRACE_ON, AT_ARM(0x1000), E, E, 0x81, 0x21, E),
	.flow = "tr strt 0 => 1000\n"
		"call 1000 => 1004\n"
		"jmp 100a => 1008\n"
		"tr end 1008 => 0\n",
	.insns = 4)

CASE(calls_for_an_exception_are_two_or_four_bytes_long,
	.code = HALVES(
		/* 1000 */ T32_SVC,
		/* 1002 */ 0xf7e0, 0x8000,	/* hvc 0 */
		/* 1006 */ T32_NOP,
		/* 1008 */ A32(0xe160006e)),	/* eret */
	.packets = PACKETS(SYNC, TRACE_ON, AT_THUMB(0x1000),
		EXCEPTION(2), THUMB_ADDRESS(0x1002), ADDRESS(0x1008), E, THUMB_ADDRESS(0x1002),
		EXCEPTION(2), THUMB_ADDRESS(0x1006), ADDRESS(0x1008)),
	.flow = "tr strt 0 => 1000\n"
		"syscall 1000 => 1008\n"
		"iret 1008 => 1002\n"
		"int 1002 => 1008\n"
		"tr end 1008 => 0\n",
	.insns = 3)

CASE(aarch32_drops_the_upper_half_of_an_earlier_address,
	.code = HALVES(/* 1000 */ T32_BX_LR),
	.packets = PACKETS(SYNC, ADDRESS(0xffff000000000000), TRACE_ON, AT_THUMB(0x1000),
		E, 0x96, 0x00),
	.flow = "tr strt 0 => 1000\n"
		"return 1000 => 1000\n"
		"tr end 1000 => 0\n",
	.insns = 1)

CASE(a_thumb_address_in_aarch64_is_damage,
	.code = WORDS(/* 1000 */ A64_RET, A64_RET),
	.packets = PACKETS(START_64(0x1000), E, THUMB_ADDRESS(0x1004), E),
	.flow = "tr strt 0 => 1000\n"
		"return 1000 => 1004\n"
		"gap 3\n",
	.insns = 1,
	.problem = "damaged trace")

CASE(conditional_packets_and_data_markers_are_passed_over,
	.unit = RARE_PACKETS,
	.code = HALVES(/* 1000 */ T32_NOP, T32_B(-2)),
	.packets = PACKETS(SYNC, TRACE_ON, AT_THUMB(0x1000),
		0x6c, E, 0x01,			/* instruction, format 1; payloads look like atoms */
		0x41, 0x6d, E,			/* formats 2 and 3 */
		0x6e, E, 0x01,			/* result, format 1 */
		0x69, E, 0x01, E, 0x02,		/* the same, with two results */
		0x4c, 0x5f, E, 0x45,		/* formats 2, 3 and 4 */
		0x43, 0x23, 0x2c,		/* flush; a numbered and an unnumbered marker */
		E),
	.flow = "tr strt 0 => 1000\n"
		"jmp 1002 => 1000\n"
		"tr end 1000 => 0\n",
	.insns = 2)

#define DATA_CODE HALVES( \
	/* 1000 */ 0xb510,			/* push {r4, lr} */ \
	/* 1002 */ 0x6800,			/* ldr r0, [r0] */ \
	/* 1004 */ 0xd1fd,			/* bne 1002 */ \
	/* 1006 */ 0xbd10)			/* pop {r4, pc} */

CASE(with_data_tracing_loads_and_stores_have_atoms,
	.unit = RARE_PACKETS | LOAD_ATOMS | STORE_ATOMS, .code = DATA_CODE,
	.packets = PACKETS(SYNC, TRACE_ON, AT_THUMB(0x1000), 0x20, E, E, E, E, 0x28, N, E,
		THUMB_ADDRESS(0x1000), N),
	.flow = "tr strt 0 => 1000\n"
		"jcc 1004 => 1002\n"
		"return 1006 => 1000\n"
		"gap 6\n",			/* the atom of a store is always E */
	.insns = 6,
	.problem = "does not fit the code at 0x1000")

CASE(loads_alone_may_have_them,
	.unit = LOAD_ATOMS, .code = DATA_CODE,
	.packets = PACKETS(SYNC, TRACE_ON, AT_THUMB(0x1000), E, N),
	.flow = "tr strt 0 => 1000\n"
		"tr end 1006 => 0\n",
	.insns = 3)

/* ---- M-profile ---- */

#define START_M(a) SYNC, TRACE_ON, THUMB_ADDRESS(a) /* it needs no context */
#define FUNCTION_RETURN 0x05
#define EXCEPTION_RETURN 0x07
#define SVC 11
#define PENDSV 14
#define SYSTICK 15

CASE(an_exception_return_is_known_by_its_packet,
	.unit = M_PROFILE,
	.code = HALVES(
		/* 1000 */ T32_SVC,
		/* 1002 */ T32_NOP,
		/* 1004 */ 0xbd10),		/* pop {r4, pc} */
	.packets = PACKETS(START_M(0x1000),
		EXCEPTION(SVC), THUMB_ADDRESS(0x1002), THUMB_ADDRESS(0x1004),
		E, EXCEPTION_RETURN, THUMB_ADDRESS(0x1002)),
	.flow = "tr strt 0 => 1000\n"
		"syscall 1000 => 1004\n"
		"iret 1004 => 1002\n"
		"tr end 1002 => 0\n",
	.insns = 2)

CASE(an_interrupt_number_may_take_a_second_byte,
	.unit = M_PROFILE,
	.code = HALVES(/* 1000 */ T32_SVC, T32_NOP),
	.packets = PACKETS(START_M(0x1002),
		0x06, 0x97, 0x10, THUMB_ADDRESS(0x1002), /* IRQ 11, whose low bits are SVC's */
		THUMB_ADDRESS(0x1002), EXCEPTION(SYSTICK), THUMB_ADDRESS(0x1004)),
	.flow = "tr strt 0 => 1002\n"
		"hw int 1002 => 1002\n"
		"tr end hw int 1004 => 0\n",
	.insns = 1)

CASE(exc_return_and_fnc_return_are_no_targets,
	.unit = M_PROFILE,
	.code = HALVES(
		/* 1000 */ T32_BX_LR,
		/* 1002 */ 0x4700),		/* bx r0 */
	.packets = PACKETS(START_M(0x1000),
		E, THUMB_ADDRESS(0xfffffff8), EXCEPTION_RETURN, THUMB_ADDRESS(0x1002),
		E, THUMB_ADDRESS(0xfefffffe), FUNCTION_RETURN, THUMB_ADDRESS(0x1000)),
	.flow = "tr strt 0 => 1000\n"
		"iret 1000 => 1002\n"
		"return 1002 => 1000\n"
		"tr end 1000 => 0\n",
	.insns = 2)

CASE(a_tail_chain_runs_no_code_and_pops_no_return,
	.unit = M_PROFILE | RETURN_STACK,
	.code = HALVES(
		/* 1000 */ 0xf000, 0xf801,	/* bl 1006 */
		/* 1004 */ T32_NOP,
		/* 1006 */ T32_BX_LR,
		/* 1008 */ T32_BX_LR,		/* the two handlers */
		/* 100a */ T32_BX_LR),
	.packets = PACKETS(START_M(0x1000), E,
		EXCEPTION(SYSTICK), THUMB_ADDRESS(0x1006), THUMB_ADDRESS(0x1008), E, EXCEPTION_RETURN,
		EXCEPTION(PENDSV), THUMB_ADDRESS(0xfffffffe), THUMB_ADDRESS(0x100a), E, EXCEPTION_RETURN,
		THUMB_ADDRESS(0x1006), E, E),
	.flow = "tr strt 0 => 1000\n"
		"call 1000 => 1006\n"
		"hw int 1006 => 1008\n"
		"iret 1008 => fffffffe\n"
		"hw int fffffffe => 100a\n"
		"iret 100a => 1006\n"
		"return 1006 => 1004\n"
		"tr end return 1006 => 0\n",
	.insns = 6)

CASE(an_exception_may_arrive_before_the_last_one_has_a_handler,
	.unit = M_PROFILE,
	.code = HALVES(/* 1000 */ T32_NOP, T32_NOP, T32_B(0)),
	.packets = PACKETS(START_M(0x1000),
		EXCEPTION(PENDSV), THUMB_ADDRESS(0x1002),
		EXCEPTION(SYSTICK), THUMB_ADDRESS(0xfffffffe), THUMB_ADDRESS(0x1004)),
	.flow = "tr strt 0 => 1000\n"
		"hw int 1002 => 1004\n"
		"tr end 1004 => 0\n",
	.insns = 1)

CASE(a_wide_instruction_that_is_interrupted_has_not_run,
	.unit = M_PROFILE,
	.code = HALVES(
		/* 1000 */ T32_NOP,
		/* 1002 */ 0xe890, 0x00f0,	/* ldm r0, {r4-r7} */
		/* 1006 */ T32_B(0)),
	.packets = PACKETS(START_M(0x1000),
		EXCEPTION(SYSTICK), THUMB_ADDRESS(0x1004), THUMB_ADDRESS(0x1006)),
	.flow = "tr strt 0 => 1000\n"
		"hw int 1002 => 1006\n"
		"tr end 1006 => 0\n",
	.insns = 1)

CASE(a_lazy_push_of_fp_registers_enters_no_handler,
	.unit = M_PROFILE,
	.code = HALVES(/* 1000 */ T32_NOP, T32_B(-2)),
	.packets = PACKETS(START_M(0x1000),
		EXCEPTION(0x19), THUMB_ADDRESS(0x1002), THUMB_ADDRESS(0x1002), E),
	.flow = "tr strt 0 => 1000\n"
		"jmp 1002 => 1000\n"
		"tr end 1000 => 0\n",
	.insns = 2)

CASE(the_address_of_a_reset_means_nothing,
	.unit = M_PROFILE,
	.code = HALVES(/* 1000 */ T32_NOP, T32_B(-2)),
	.packets = PACKETS(START_M(0x1000), E,
		EXCEPTION(1), THUMB_ADDRESS(0x7776), THUMB_ADDRESS(0x1002), E),
	.flow = "tr strt 0 => 1000\n"
		"jmp 1002 => 1000\n"
		"tr end 1000 => 0\n"
		"tr strt 0 => 1002\n"
		"jmp 1002 => 1000\n"
		"tr end 1000 => 0\n",
	.insns = 3)

CASE(armv8_1_m_loops_and_bxaut_have_atoms_and_the_rest_none,
	.unit = M_PROFILE,
	.code = HALVES(
		/* 1000 */ 0xf040, 0xe001,	/* dls lr, r0 */
		/* 1004 */ 0xf040, 0xc005,	/* wls lr, r0, 1010 */
		/* 1008 */ 0xe89f, 0x8001,	/* clrm {r0, apsr} */
		/* 100c */ 0xf00f, 0xc005,	/* le lr, 1008 */
		/* 1010 */ 0xfb5e, 0xcf1d,	/* bxaut ip, lr, sp */
		/* 1014 */ 0xf02f, 0xc003),	/* le 1014 */
	.packets = PACKETS(START_M(0x1000), N, E, N, E, THUMB_ADDRESS(0x1014), E),
	.flow = "tr strt 0 => 1000\n"
		"jcc 100c => 1008\n"
		"return 1010 => 1014\n"
		"jmp 1014 => 1014\n"
		"tr end 1014 => 0\n",
	.insns = 8)

CASE(a_unit_that_has_context_ids_is_cut_only_after_one,
	.unit = M_PROFILE, .flags = "-F tid,ip,addr --reg TRCCONFIGR=0x41",
	.code = HALVES(/* 1000 */ T32_B(0)),
	.packets = PACKETS(SYNC, TRACE_ON, 0x81, 0x80, LE32(7), THUMB_ADDRESS(0x1000), E,
		SYNC, THUMB_ADDRESS(0x1000), E),
	.flow = "7 0 => 1000\n"
		"7 1000 => 1000\n"
		"7 1000 => 1000\n"
		"7 1000 => 0\n",
	.insns = 2)

CASE(both_kinds_of_return_count_as_p0_elements,
	.unit = M_PROFILE | SPECULATION,
	.code = HALVES(/* 1000 */ T32_BX_LR),
	.packets = PACKETS(START_M(0x1000),
		E, EXCEPTION_RETURN, THUMB_ADDRESS(0x1000),
		E, FUNCTION_RETURN, THUMB_ADDRESS(0x1000),
		E, COMMIT(4)),			/* all but the last atom */
	.flow = "tr strt 0 => 1000\n"
		"iret 1000 => 1000\n"
		"return 1000 => 1000\n"
		"tr end 1000 => 0\n",
	.insns = 2)
// clang-format on
