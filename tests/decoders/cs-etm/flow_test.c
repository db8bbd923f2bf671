/* Packets written by hand from the specification, with the flow that they must give. */
#include "aux/frames.h"
#include "tests/support/etm_bytes.h"

#define FLOW "-F flags,ip,addr"
#define RAW(...) \
	fixture_trace((struct fixture_trace){ BYTES(__VA_ARGS__), .flags = HWT_AUX_FLAG_RAW })

// clang-format off
static const uint32_t code[] = {
	/* 1000 */ A64_NOP, A64_CBZ(8), A64_NOP,
	/* 100c */ A64_BL(0x14), A64_BLR, A64_NOP, A64_SVC, A64_B(-0x1c),
	/* 1020 */ A64_NOP, A64_RET,
	/* 1028 */ A64_B(4), A64_ISB, A64_WFI, A64_BR,
	/* 1038 */ A64_NOP, A64_ERET,
	/* 1040, Thumb: nop; nop.w; bx lr */ 0xf3afbf00, 0x47708000, 0,
};
// clang-format on

static struct hwt_etm_cpu *prepare(uint64_t config)
{
	fixture_new(HWT_PROTOCOL_CS_ETM, config);
	return fixture_add_cpu(0);
}

static void begin(uint64_t config)
{
	prepare(config);
	fixture_begin(code, sizeof(code));
}

TEST(kinds_follow_the_instruction)
{
	begin(0);
	RAW(START(0x1000), E, E, E, ADDRESS(0x1010), E, ADDRESS(0x1034), E, ADDRESS(0x1014),
	    SYSCALL(0x101c));
	fixture_expect(
		FLOW,
		"tr strt 0 => 1000\njcc 1004 => 100c\ncall 100c => 1020\nreturn 1024 => 1010\n"
		"call 1010 => 1034\njmp 1034 => 1014\ntr end syscall 1018 => 0\n");
	fixture_expect_instructions(9, 6, 0);
}

TEST(an_interrupt_is_at_the_first_instruction_not_run)
{
	begin(0);
	RAW(START(0x1000), E, IRQ(0x100c), AT_LEVEL(0x9000, 1, FIXTURE_PID), TRACE_ON, AT(0x100c),
	    E, IRQ(0x1024));
	fixture_expect(FLOW, "tr strt 0 => 1000\njcc 1004 => 100c\ntr end async 100c => 0\n"
			     "tr strt 0 => 100c\ncall 100c => 1020\ntr end async 1024 => 0\n");
	fixture_expect_instructions(4, 2, 0);
}

TEST(an_exception_may_also_give_a_branch_target)
{
	begin(0);
	RAW(START(0x1020), E, 0x06, 0x5c, ADDRESS(0x1010));
	fixture_expect(FLOW, "tr strt 0 => 1020\nreturn 1024 => 1010\ntr end async 1010 => 0\n");
}

TEST(the_last_branch_of_a_buffer_is_kept)
{
	begin(0);
	RAW(START(0x100c), E, E, ADDRESS(0x1010));
	RAW(START(0x1020), E, 0x9d, 0x04);
	fixture_expect(
		FLOW,
		"tr strt 0 => 100c\ncall 100c => 1020\nreturn 1024 => 1010\ntr end 1010 => 0\n"
		"tr strt 0 => 1020\ntr end return 1024 => 0\n");
}

TEST(waypoints_take_an_atom_but_are_no_branches)
{
	/* The first atom is what Neoverse N1 says of a branch to the next instruction. */
	begin(0);
	RAW(START(0x1028), N, E, E, ADDRESS(0x1000), IRQ(0x1000));
	fixture_expect_instructions(4, 1, 0);

	struct hwt_etm_cpu *cpu = prepare(0);
	cpu->idr1 = 0x4100f431;
	cpu->idr2 |= 1u << 31; /* WFI has an atom too */
	fixture_begin(code, sizeof(code));
	RAW(START(0x1028), E, E, E, E, ADDRESS(0x1000), IRQ(0x1000));
	fixture_expect_instructions(4, 2, 0);
}

TEST(a_return_may_wait_on_the_stack_at_an_exception)
{
	begin(HWT_ETM_CONFIG_RETSTACK);
	RAW(START(0x100c), E, E, IRQ(0x1010));
	fixture_expect(FLOW, "tr strt 0 => 100c\ncall 100c => 1020\nreturn 1024 => 1010\ntr end "
			     "async 1010 => 0\n");
}

TEST(atoms_between_trace_info_and_its_address_are_kept)
{
	begin(0);
	RAW(START(0x1000), N, SYNC, E, E, AT(0x1010), E, ADDRESS(0x1018), SYNC, AT(0x1018),
	    SYSCALL(0x101c));
	fixture_expect(
		FLOW,
		"tr strt 0 => 1000\ncall 100c => 1020\nreturn 1024 => 1010\ncall 1010 => 1018\n"
		"tr end syscall 1018 => 0\n");
	fixture_expect_instructions(8, 4, 0);
}

TEST(a_branch_takes_the_next_timestamp_or_else_the_last)
{
	begin(HWT_ETM_CONFIG_TIMESTAMP);
	RAW(START(0x1000), TIMESTAMP(1000), E, TIMESTAMP(2000), E, SYNC, AT(0x1020),
	    TIMESTAMP(3000), E, ADDRESS(0x1010));
	fixture_expect("--ns -F time,ip", "0.000001000: 0\n0.000002000: 1004\n0.000003000: "
					  "100c\n0.000003000: 1024\n0.000003000: 1010\n");
}

TEST(kernel_trace_goes_through_exceptions_and_switches)
{
	prepare(0);
	fixture.events[FIXTURE_TRACE_EVENT].attr.exclude_kernel = 0;
	fixture_begin(code, sizeof(code));
	fixture_record((struct hwt_record){ .type = PERF_RECORD_FORK,
					    .parent = { FIXTURE_PID, FIXTURE_PID } },
		       0, 101);
	RAW(START(0x1014), SYSCALL(0x101c), AT_LEVEL(0x102c, 1, FIXTURE_PID), E, 0x81, 0xb1,
	    LE32(101), E, ADDRESS(0x1038), E, AT_LEVEL(0x1000, 0, 101), IRQ(0x1004),
	    AT_LEVEL(0x1038, 1, 101));
	fixture_expect("-F tid,flags,ip,addr",
		       "100 tr strt 0 => 1014\n100 syscall 1018 => 102c\n101 jmp 1034 => 1038\n"
		       "101 iret 103c => 1000\n101 hw int 1004 => 1038\n101 tr end 1038 => 0\n");
}

TEST(missing_code_is_one_gap_up_to_the_next_known_address)
{
	begin(0);
	RAW(START(0x1010), E, ADDRESS(0x8000), E, N, E, ADDRESS(0x8100), E, SYNC, AT(0x8200), E,
	    ADDRESS(0x1014), SYSCALL(0x101c));
	fixture_expect(FLOW, "tr strt 0 => 1010\ncall 1010 => 8000\ngap 5\ntr strt 0 => 1014\ntr "
			     "end syscall 1018 => 0\n");
	fixture_expect_instructions(3, 2, 1);
	assert_contains(fixture.err, "no code is known to be mapped at 0x8000");
}

TEST(trace_that_does_not_fit_the_code_is_a_gap)
{
	begin(0);
	RAW(START(0x100c), N, E, ADDRESS(0x1000), IRQ(0x1010), TRACE_ON, AT(0x1014),
	    SYSCALL(0x101c));
	fixture_expect(FLOW, "tr strt 0 => 100c\ngap 6\ntr strt 0 => 1000\ngap 6\ntr strt 0 => "
			     "1014\ntr end syscall 1018 => 0\n");
}

TEST(each_kind_of_loss_is_named)
{
	begin(0);
	RAW(E, N, E, START(0x100c), E, OVERFLOW, START(0x100c), E, 0x08, E, E, START(0x1014),
	    SYSCALL(0x101c));
	fixture_trace((struct fixture_trace){
		BYTES(START(0x100c), E), .flags = HWT_AUX_FLAG_RAW | PERF_AUX_FLAG_TRUNCATED });
	RAW(START(0x1014), SYSCALL(0x101c));
	fixture_trace((struct fixture_trace){ BYTES(START(0x100c), E), .flags = HWT_AUX_FLAG_RAW,
					      .unsaved = true });
	fixture_expect(FLOW, "gap 4\ntr strt 0 => 100c\ncall 100c => 1020\ngap 7\ntr strt 0 => "
			     "100c\ncall 100c => 1020\ngap 3\n"
			     "tr strt 0 => 1014\ntr end syscall 1018 => 0\ntr strt 0 => 100c\ncall "
			     "100c => 1020\ntr end 1020 => 0\ngap 8\n"
			     "tr strt 0 => 1014\ntr end syscall 1018 => 0\ngap 8\n");
	assert_int_equal(fixture.status, 0);
	assert_contains(fixture.err, "3 bytes: trace with no sync point");
	assert_contains(fixture.err, "overflow");
	assert_contains(fixture.err, "3 bytes: an unknown packet (08 f7 f7");
	assert_contains(fixture.err, "truncated trace");
	assert_contains(fixture.err, "is not in the file");
	fixture_run("report --strict");
	assert_int_equal(fixture.status, 1);
}

TEST(a_packet_that_the_registers_rule_out_is_damage)
{
	enum {
		MISPREDICT = 0x30,
		Q_ELEMENT = 0xaf,
		SOURCE_ADDRESS = 0xb0,
		CUT_ADDRESS = 0x9d
	};
	static const uint8_t strays[] = { MISPREDICT, Q_ELEMENT, SOURCE_ADDRESS, CUT_ADDRESS };

	for (size_t i = 0; i < sizeof(strays); i++) {
		begin(0);
		RAW(START(0x1020), E, ADDRESS(0x1014), strays[i], START(0x1014), SYSCALL(0x101c));
		fixture_expect(FLOW, "tr strt 0 => 1020\nreturn 1024 => 1014\ngap 3\ntr strt 0 => "
				     "1014\ntr end syscall 1018 => 0\n");
	}
}

TEST(an_exception_without_its_address_is_damage)
{
	begin(0);
	RAW(START(0x1020), E, ADDRESS(0x1014), 0x06, 0x1d, E, SYSCALL(0x101c), START(0x1014),
	    SYSCALL(0x101c));
	fixture_expect(FLOW, "tr strt 0 => 1020\nreturn 1024 => 1014\ngap 3\ntr strt 0 => 1014\ntr "
			     "end syscall 1018 => 0\n");
}

TEST(a_return_with_an_empty_stack_is_a_gap_even_at_an_exception)
{
	begin(HWT_ETM_CONFIG_RETSTACK);
	RAW(START(0x1020), E, IRQ(0x1010), TRACE_ON, AT(0x1020), E, E, ADDRESS(0x100c), E, E,
	    IRQ(0x1010));
	fixture_expect(FLOW, "tr strt 0 => 1020\ngap 6\ntr strt 0 => 1020\ngap 6\ntr strt 0 => "
			     "100c\ncall 100c => 1020\n"
			     "return 1024 => 1010\ntr end async 1010 => 0\n");
}

TEST(an_overflow_needs_no_sync_after_it)
{
	begin(0);
	RAW(START(0x100c), E, OVERFLOW, TRACE_ON, AT(0x100c), E, IRQ(0x1020));
	fixture_expect(FLOW, "tr strt 0 => 100c\ncall 100c => 1020\ngap 7\ntr strt 0 => 100c\ncall "
			     "100c => 1020\ntr end async 1020 => 0\n");
}

TEST(a_cut_may_fall_on_the_first_sync)
{
	begin(0);
	RAW(ADDRESS(0x1000), ADDRESS(0x1000), E, START(0x1014), SYSCALL(0x101c));
	fixture_expect(FLOW, "gap 4\ntr strt 0 => 1014\ntr end syscall 1018 => 0\n");
}

TEST(a_trace_with_no_sync_point_fails)
{
	begin(0);
	RAW(E, N, E, ADDRESS(0x1000), E);
	fixture_run("decode");
	assert_int_equal(fixture.status, 1);
	assert_contains(fixture.err, "no sync point");
	assert_contains(fixture.err, "nothing could be decoded");
}

#define THUMB_AT(a) 0x83, ((a) >> 1) & 0x7f, (a) >> 8, 0, 0, 0xa0, LE32(FIXTURE_PID)

TEST(a_thread_may_change_between_aarch64_and_aarch32)
{
	begin(0);
	RAW(START(0x100c), E, IRQ(0x1020), TRACE_ON, THUMB_AT(0x1040), E, 0x9b, 0x20, 0x10, 0, 0,
	    0x06, 0x1d, 0x9b, 0x21, 0x10, 0, 0, TRACE_ON, AT(0x1020), E, ADDRESS(0x1014), SYNC,
	    AT(0x1014), SYSCALL(0x101c));
	fixture_expect(FLOW, "tr strt 0 => 100c\ncall 100c => 1020\ntr end async 1020 => 0\n"
			     "tr strt 0 => 1040\nreturn 1046 => 1040\ntr end async 1042 => 0\n"
			     "tr strt 0 => 1020\nreturn 1024 => 1014\ntr end syscall 1018 => 0\n");
	fixture_expect_instructions(9, 4, 0);
	assert_contains(fixture.out, "\"reference\": 0}");
}

TEST(a_return_may_wait_on_the_stack_at_trace_info)
{
	begin(HWT_ETM_CONFIG_RETSTACK);
	RAW(START(0x100c), E, E, SYNC, E, AT(0x1014), SYSCALL(0x101c));
	fixture_expect(FLOW, "tr strt 0 => 100c\ncall 100c => 1020\nreturn 1024 => 1010\n"
			     "call 1010 => 1014\ntr end syscall 1018 => 0\n");
}

/* The trace unit starts afresh for each AUX record, so nothing of the last may be used. */
TEST(no_state_is_carried_into_the_next_aux_record)
{
	begin(HWT_ETM_CONFIG_RETSTACK);
	RAW(START(0x100c), E);
	RAW(E, E, START(0x1020), E, IRQ(0x1010));
	fixture_expect(FLOW, "tr strt 0 => 100c\ncall 100c => 1020\ntr end 1020 => 0\ngap 4\n"
			     "tr strt 0 => 1020\ngap 6\n");
}

#define CYCLES(n) 0x0e, (n)
#define TIMESTAMP_AFTER(t, n) 0x03, 0x80 | ((t)&0x7f), (t) >> 7, (n)

TEST(cycle_counts_share_out_the_time_between_timestamps)
{
	begin(HWT_ETM_CONFIG_TIMESTAMP | HWT_ETM_CONFIG_CYCACC);
	RAW(START(0x1000), TIMESTAMP_AFTER(1000, 0), E, CYCLES(10), E, CYCLES(30), E,
	    ADDRESS(0x1010), TIMESTAMP_AFTER(2000, 60));
	fixture_expect("--ns -F time,ip", "0.000001000: 0\n0.000001100: 1004\n0.000001400: 100c\n"
					  "0.000002000: 1024\n0.000002000: 1010\n");
}

TEST(a_short_counter_may_wrap)
{
	prepare(HWT_ETM_CONFIG_TIMESTAMP);
	fixture.metadata.conv.short_counter = true;
	fixture.metadata.conv.cycles = 4000;
	fixture.metadata.conv.mask = 4095;
	fixture_begin(code, sizeof(code));
	RAW(START(0x1000), TIMESTAMP(4090), E, TIMESTAMP(4), IRQ(0x100c));
	fixture_expect("--ns -F time,ip", "0.000004090: 0\n0.000004100: 1004\n0.000004100: 100c\n");
}

TEST(a_bare_buffer_may_start_in_mid_packet)
{
	const uint8_t bytes[] = { 0x10, 0, E, START(0x100c), E, E, SYSCALL(0x1010) };
	struct hwt_buffer frames HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	const char *expected = "0 => 100c\n100c => 1020\n1024 => 1010\n1010 => 0\n";

	hwt_frames_pack(hwt_cursor_over(bytes, sizeof(bytes)), 0x22, &frames);
	fixture_file("raw", bytes, sizeof(bytes));
	fixture_file("frames", frames.bytes, frames.size);
	fixture_file("code", code, sizeof(code));
	fixture_expect("-F ip,addr --raw cs_etm -i raw --image code@0x1000 --reg trcconfigr=0x1041",
		       expected);
	assert_contains(fixture.err, "assuming TRCIDR0");
	fixture_expect("-F ip,addr --raw cs_etm --formatted -i frames --image code@0x1000 --reg "
		       "TRCCONFIGR=0x1041",
		       expected);
}

/* ---- KVM. The host's kernel is at EL2, and has the VMID field name its threads. ---- */

#define AT_EL(a, level) 0x85, LOW_ADDRESS(a), LE32(0), 0x70 | (level), LE32(FIXTURE_PID)

static void begin_as_kvm_host(void)
{
	prepare(HWT_ETM_CONFIG_CONTEXTID2);
	fixture.events[FIXTURE_TRACE_EVENT].attr.exclude_kernel = 0;
	fixture_begin(code, sizeof(code));
}

TEST(a_guest_is_not_matched_with_the_code_of_the_host)
{
	begin_as_kvm_host();
	RAW(SYNC, TRACE_ON, AT_EL(0x1038, 2), E, /* ERET into the guest's kernel */
	    AT_EL(0x1038, 1), E,		 /* and from there into its program */
	    AT_EL(0x1000, 0), E, SYNC, AT_EL(0x100c, 0), E, SYSCALL(0x1024), AT_EL(0x1000, 1), E,
	    IRQ(0x100c), AT_EL(0x1038, 2),
	    E, /* back in the host, which returns to its own program */
	    AT_EL(0x100c, 0), E);
	fixture_expect(FLOW, "tr strt 0 => 1038\niret 103c => 1038\ngap 5\ntr strt 0 => 1038\n"
			     "iret 103c => 100c\ncall 100c => 1020\ntr end 1020 => 0\n");
	fixture_expect_instructions(5, 3, 1);
	assert_contains(fixture.out, "\"cause\": \"guest\"");
}

TEST(a_guests_program_is_not_cut_off_from_its_kernel)
{
	begin_as_kvm_host();
	RAW(SYNC, TRACE_ON, AT_EL(0x1038, 1), E, AT_EL(0x1000, 0), E, SYNC, AT_EL(0x100c, 0), E,
	    IRQ(0x1020), AT_EL(0x1038, 2), IRQ(0x103c));
	fixture_expect(FLOW, "gap 5\ntr strt 0 => 1038\ntr end hw int 103c => 0\n");
}

TEST(a_guest_is_known_by_a_context_that_follows_its_address)
{
	begin_as_kvm_host();
	RAW(SYNC, TRACE_ON, AT_EL(0x1038, 2), E, ADDRESS(0x100c), 0x81, 0x31, E);
	fixture_expect("-F ip,addr,dso",
		       "0 ([unknown]) => 1038 (//anon)\n103c (//anon) => 100c ([guest])\ngap 5\n");
}
