/*
 * Trace of a host that runs a virtual machine. The guest's addresses are those of the host's loop,
 * which would fit its packets, so matching the two shows in the flow.
 */
#include "tests/support/pt_case.h"

// clang-format off

#define HOST "vmresume: 0f 01 c3  exit: ff e0  dec: ff c9  jnz: 75 <dec  last: 90  end: f4"
#define START "psb pip vmcs psbend mode=64 "
#define FINISH "tip=last fup=end pgd"

static void expect(const char *packets, const char *flow)
{
	pt_expect((struct pt_case){
		.code = HOST, .packets = packets, .flow = flow, .traces_kernel = true });
}

TEST(a_guest_is_a_gap_from_its_entry_to_its_exit)
{
	expect(START "pge=vmresume pip.nr tip=dec tnt=TN tip=dec tnt=N fup=end pip tip=exit " FINISH,
	       "vmresume [guest] exit last");
}

TEST(event_trace_marks_the_entry_and_the_exit)
{
	expect(START "pge=vmresume cfe=8700 fup=vmresume pip.nr mode=32 tip=dec if.clear fup=dec tnt=N "
	       "evd=020a00000000000000 cfe=0800 fup=end pip mode=64 tip=exit " FINISH,
	       "vmresume [guest] exit last");
}

TEST(a_psb_says_that_it_is_in_a_guest)
{
	expect("psb pip.nr vmcs mode=64 fup=dec psbend tnt=T psb mode=64 fup=dec pip.nr vmcs psbend "
	       "tnt=N fup=end pip tip=exit " FINISH,
	       "[guest] exit last");
}

TEST(a_psb_in_a_guests_untraced_user_space_has_no_pip)
{
	expect(START "pge=vmresume pip.nr tip=dec pgd psb vmcs psbend mode=64 pge=dec tnt=N "
	       "fup=end pip tip=exit " FINISH,
	       "vmresume [guest] exit last");
	expect("psb vmcs psbend mode=64 pge=dec tnt=N fup=end pip tip=exit " FINISH,
	       "[guest] exit last");
}

TEST(the_hosts_own_psb_may_have_no_pip_either)
{
	expect("psb vmcs psbend mode=64 pge=dec tnt=N fup=end pgd psb vmcs psbend mode=64 pge=exit "
	       FINISH,
	       "dec jnz last exit last");
}

TEST(an_overflow_may_hide_a_vm_entry)
{
	expect(START "pge=exit tip=vmresume ovf fup=dec tnt=TN fup=end pip tip=exit " FINISH,
	       "exit [overflow] exit last");
	expect(START "pge=exit tip=vmresume ovf fup=dec tnt=T psb pip.nr vmcs mode=64 fup=dec psbend",
	       "exit [overflow]");
}

TEST(an_overflow_with_no_sign_of_a_guest_stays_in_the_host)
{
	expect(START "pge=exit tip=vmresume ovf fup=dec tnt=N fup=end pgd",
	       "exit [overflow] dec jnz last");
}

// clang-format on

/* The crystal ticks every 10 ns, and an MTC comes every 8 of those. */
static void record_timed(const char *packets)
{
	static const uint8_t code[] = { 0x0f, 0x01, 0xc3, 0xff, 0xe0, 0x0f, 0x05 };

	fixture_new(HWT_PROTOCOL_INTEL_PT, HWT_PT_CONFIG_TSC | HWT_PT_CONFIG_MTC | 3 << 14);
	fixture.events[FIXTURE_TRACE_EVENT].attr.exclude_kernel = 0;
	fixture.metadata.pt.tsc_numerator = 10;
	fixture.metadata.pt.tsc_denominator = 1;
	fixture_begin(code, sizeof(code));
	pt_add_trace(packets, (struct fixture_trace){ .per_thread = true });
}

TEST(mtc_carries_the_hosts_time_through_a_guest_whose_tsc_has_an_offset)
{
	record_timed("psb tsc=1000 tma=0 pip vmcs psbend mode=64 pge=1000 pip.nr tip=9000 mtc=1 "
		     "psb tsc=90 tma=9 pip.nr vmcs mode=64 fup=9000 psbend mtc=2 tsc=777777 tma=17 "
		     "fup=9000 pip tip=1003 mtc=3 tip=1005 "
		     "psb tsc=1300 tma=30 pip vmcs mode=64 fup=1005 psbend pgd");
	fixture_expect("--ns -F time,ip", "0.000001000: 0\n0.000001000: 1000\ngap 5\n"
					  "0.000001160: 0\n0.000001240: 1003\n0.000001300: 1005\n");
}

TEST(trace_that_starts_in_a_guest_takes_the_hosts_first_time)
{
	record_timed(
		"psb tsc=777777 tma=0 pip.nr vmcs mode=64 fup=9000 psbend fup=9000 pip tip=1003 "
		"tip=1005 psb tsc=1300 tma=30 pip vmcs mode=64 fup=1005 psbend mtc=4 pgd");
	fixture_expect("--ns -F time,ip",
		       "gap 5\n0.000001300: 0\n0.000001300: 1003\n0.000001320: 1005\n");
}
