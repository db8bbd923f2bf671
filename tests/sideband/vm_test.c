/*
 * Virtual machines on a traced host. The two kernels have different code at the same addresses, so
 * any mix-up shows. The guest's is tests/guests/kernel-x86_64.S.
 */
#include <elf.h>
#include <stdio.h>

#include "tests/support/etm_bytes.h"

#define TEXT 0xffffffff9d200000 /* where KASLR put both kernels */
#define LINKED 0xffffffff81000000
#define NAMES "-F flags,ip,sym,symoff,dso "
#define HOST "--kallsyms host/kallsyms "
#define GUEST_FILE "--guestvmlinux guest/vmlinux --guestkallsyms guest/kallsyms "
#define GUEST_LIVE "--guestkallsyms live/kallsyms "

/* Intel PT's packets, from "Packet Definitions" in the SDM. */
#define PSB_HALF 0x02, 0x82, 0x02, 0x82, 0x02, 0x82, 0x02, 0x82
#define PIP(non_root) 0x02, 0x43, non_root, 0x01, 0, 0, 0, 0
#define VMCS 0x02, 0xc8, 0x07, 0, 0, 0, 0
#define PSB_IN_HOST PSB_HALF, PSB_HALF, PIP(0), VMCS, 0x99, 0x01, 0x02, 0x23
#define WITH_IP(opcode, ip) 0xc0 | (opcode), LE32(ip), LE32((uint64_t)(ip) >> 32)
#define TIP(ip) WITH_IP(0x0d, ip)
#define PGE(ip) WITH_IP(0x11, ip)
#define FUP(ip) WITH_IP(0x1d, ip)
#define PGD 0x01

static const uint8_t host_code[0x20] = {
	0xe8,	       0x0b, 0,	   0,	 0, 0x90, /* vcpu_loop: call vcpu_run; nop */
	[0x10] = 0x0f, 0x01, 0xc3, 0xc3,	  /* vcpu_run: vmresume; ret */
};
static const char host_names[] = "ffffffff9d200000 T _text\nffffffff9d200000 T vcpu_loop\n"
				 "ffffffff9d200010 t vcpu_run\nffffffff9d200020 T _etext\n";

static const uint8_t guest_code[0x20] = {
	0xe8,	       0x0b, 0, 0, 0, 0xff, 0xd0, /* entry: call helper; call *%rax */
	[0x10] = 0xc3,				  /* helper: ret */
};
static const char guest_names[] = "ffffffff9d200000 T _text\nffffffff9d200000 T entry\n"
				  "ffffffff9d200010 t helper\nffffffff9d200020 T _etext\n";

static void write_kcore(const char *name, const uint8_t code[static 0x20])
{
	fixture_kcore(name, EM_X86_64, TEXT, code, 0x20);
}

static void map_kernel(uint16_t cpu_mode, const char *name)
{
	fixture_record((struct hwt_record){ .type = PERF_RECORD_MMAP,
					    .misc = cpu_mode,
					    .pid = HWT_NONE,
					    .mmap = { TEXT, 4096, TEXT, .path = name } },
		       0, 0);
}

static void copy_vmlinux(const char *arch)
{
	char command[256];

	snprintf(command, sizeof(command), "command -v %s-linux-gnu-gcc >/dev/null", arch);
	if (fixture_shell(command) != 0) {
		print_message("skipped: %s-linux-gnu-gcc is not installed\n", arch);
		skip();
	}
	snprintf(command, sizeof(command),
		 "rm -rf ./* && mkdir host guest live && cp \"$guests/vmlinux-%s\" guest/vmlinux",
		 arch);
	assert_int_equal(fixture_shell(command), 0);
	fixture_file("guest/kallsyms", guest_names, strlen(guest_names));
}

static void begin(void)
{
	copy_vmlinux("x86_64");
	fixture_new(HWT_PROTOCOL_INTEL_PT, 0);
	fixture.events[FIXTURE_TRACE_EVENT].attr.exclude_kernel = 0;
	fixture.events[FIXTURE_TRACKING_EVENT].attr.sample_type |= PERF_SAMPLE_IP;
	fixture_begin(NULL, 0);
	map_kernel(PERF_RECORD_MISC_KERNEL, "[kernel.kallsyms]_text");
	write_kcore("host/kcore", host_code);
	write_kcore("live/kcore", guest_code);
	fixture_file("host/kallsyms", host_names, strlen(host_names));
	fixture_file("live/kallsyms", guest_names, strlen(guest_names));
}

/* The host enters the guest, which calls its helper, and exits after the return. */
static void trace_one_visit(uint64_t guest)
{
	fixture_trace((struct fixture_trace){
		BYTES(PSB_IN_HOST, PGE(TEXT), PIP(1), TIP(guest), TIP(guest + 5), FUP(guest + 5),
		      PIP(0), TIP(TEXT + 0x13), TIP(TEXT + 5), FUP(TEXT + 6), PGD) });
}

#define BEFORE                                                      \
	"tr strt 0 [unknown] ([unknown])\n"                         \
	"call ffffffff9d200000 vcpu_loop+0x0 ([kernel.kallsyms])\n" \
	"tr end iret ffffffff9d200010 vcpu_run+0x0 ([kernel.kallsyms])\n"
#define AFTER                                                        \
	"tr strt 0 [unknown] ([unknown])\n"                          \
	"return ffffffff9d200013 vcpu_run+0x3 ([kernel.kallsyms])\n" \
	"tr end async ffffffff9d200006 vcpu_loop+0x6 ([kernel.kallsyms])\n"
#define IN_GUEST                                                         \
	"tr strt 0 [unknown] ([unknown])\n"                              \
	"call ffffffff9d200000 entry+0x0 ([guest.kernel.kallsyms])\n"    \
	"return ffffffff9d200010 helper+0x0 ([guest.kernel.kallsyms])\n" \
	"tr end async ffffffff9d200005 entry+0x5 ([guest.kernel.kallsyms])\n"

TEST(a_guest_without_code_is_a_gap_of_its_own)
{
	begin();
	trace_one_visit(TEXT);
	fixture_expect(HOST NAMES, BEFORE "gap 5\n" AFTER);
	assert_contains(fixture.err, "--guestvmlinux");
	assert_contains(fixture_run("decode --format jsonl " HOST), "\"cause\":\"guest\"");
}

TEST(its_vmlinux_is_moved_to_where_its_kallsyms_says)
{
	begin();
	trace_one_visit(TEXT);
	fixture_expect_archived(HOST GUEST_FILE, NAMES, BEFORE IN_GUEST AFTER);
	assert_string_equal(fixture.err, "");
}

TEST(or_to_where_the_recording_says)
{
	begin();
	map_kernel(PERF_RECORD_MISC_GUEST_KERNEL, "[guest.kernel.kallsyms]_text");
	trace_one_visit(TEXT);
	fixture_expect_archived(HOST "--guestvmlinux guest/vmlinux", NAMES, BEFORE IN_GUEST AFTER);
}

TEST(and_else_is_assumed_to_be_where_it_was_linked)
{
	begin();
	trace_one_visit(LINKED);
	assert_contains(fixture_run("decode " HOST "--guestvmlinux guest/vmlinux"),
			"ffffffff81000010 helper");
	assert_contains(fixture.err, "if KASLR moved it");
}

TEST(a_kcore_beside_its_kallsyms_gives_the_code)
{
	begin();
	trace_one_visit(TEXT);
	fixture_expect_archived(HOST GUEST_LIVE, NAMES, BEFORE IN_GUEST AFTER);
	fixture_expect(HOST NAMES "--guestkallsyms guest/kallsyms", BEFORE "gap 5\n" AFTER);
	assert_contains(fixture.err, "has names but no code");
}

TEST(the_guests_code_is_not_used_for_the_host)
{
	begin();
	trace_one_visit(TEXT);
	fixture_expect(NAMES GUEST_FILE, "gap 5\n" IN_GUEST "gap 5\n");
}

TEST(each_side_has_its_own_stack)
{
	begin();
	trace_one_visit(TEXT);
	assert_string_equal(fixture_run("export --format folded -o - " HOST GUEST_LIVE),
			    "entry 1\nentry;helper 1\nvcpu_loop 2\nvcpu_loop;vcpu_run 2\n");
	assert_string_equal(fixture_run("export --format folded -o - " HOST),
			    "vcpu_loop 2\nvcpu_loop;vcpu_run 2\n");
}

TEST(counts_have_only_what_ran_in_the_guests_file)
{
	begin();
	trace_one_visit(TEXT);
	fixture_run("export --format counts -o counts " HOST GUEST_FILE);
	assert_int_equal(fixture.status, 0);
	assert_contains(fixture_run("report --format json -i counts"), "\"instructions\": 2,");
	assert_contains(fixture_run("report -i perf.data -i perf.data " HOST GUEST_FILE), "helper");
	assert_int_equal(fixture_shell("mv guest/vmlinux moved"), 0);
	assert_contains(fixture_run("report -i counts --guestvmlinux moved"), "helper");
	fixture_run("export --format counts -o counts " HOST GUEST_LIVE);
	assert_contains(fixture.err, "they need --guestvmlinux");
}

TEST(a_sample_in_the_guest_has_the_guests_names)
{
	begin();
	fixture.samples_guest = true;
	fixture_sample(FIXTURE_TRACKING_EVENT, 0, TEXT + 0x10);
	trace_one_visit(TEXT);
	assert_contains(fixture_run("decode --itrace=e " NAMES HOST GUEST_LIVE),
			"helper+0x0 ([guest.kernel.kallsyms])");
	assert_contains(fixture_run("decode --itrace=e " NAMES HOST), "[unknown] ([guest])");
}

TEST(images_are_the_hosts_except_in_a_bare_buffer)
{
	static const uint8_t trace[] = { PSB_IN_HOST, PIP(1), PGE(TEXT), FUP(TEXT + 0x10), PGD };

	begin();
	fixture_trace((struct fixture_trace){ .bytes = trace, .size = sizeof(trace) });
	fixture_file("trace", trace, sizeof(trace));
	fixture_file("code", guest_code, sizeof(guest_code));
	fixture_expect(NAMES "--image code@0xffffffff9d200000", "gap 5\n");
	assert_contains(
		fixture_run(
			"decode --insn -i trace --raw intel_pt --image code@0xffffffff9d200000"),
		"call");
	assert_contains(fixture.err, "from inside a virtual machine");
	assert_contains(fixture_run("decode --insn -i trace --raw intel_pt --image "
				    "code@0xffffffff9d200000 " GUEST_LIVE),
			"entry");
	assert_string_equal(fixture.err, "");
}

static void expect_error(const char *arguments, int status, const char *message)
{
	fixture_run(arguments);
	assert_int_equal(fixture.status, status);
	assert_contains(fixture.err, message);
}

TEST(files_that_cannot_serve_are_refused)
{
	begin();
	trace_one_visit(TEXT);
	expect_error("info --guestvmlinux absent", 1, "absent");
	expect_error("info --guestkallsyms absent", 1, "absent");
	expect_error("info --guestvmlinux guest/kallsyms", 1, "guest/kallsyms");
	expect_error("archive -o guest/vmlinux --guestvmlinux guest/vmlinux", 2, "guest/vmlinux");
}

TEST(coresight_of_a_kernel_at_el1_has_no_guests)
{
	fixture_new(HWT_PROTOCOL_CS_ETM, 0);
	fixture_add_cpu(0);
	fixture_begin(NULL, 0);
	fixture_file("names", guest_names, strlen(guest_names));
	expect_error("info --guestkallsyms names", 2, "--guestkallsyms does not apply");
}

/* An address with a context that has both a VMID, which is the host's thread, and a context ID. */
#define UNDER_VHE(a, level) \
	0x85, LOW_ADDRESS(a), LE32((uint64_t)(a) >> 32), 0xf0 | (level), LE32(FIXTURE_PID), LE32(7)

/* Here both kernels are tests/guests/kernel-aarch64.S. */
TEST(under_an_arm_kernel_at_el2_el1_is_a_guest)
{
	copy_vmlinux("aarch64");
	fixture_new(HWT_PROTOCOL_CS_ETM, HWT_ETM_CONFIG_CONTEXTID2);
	fixture.events[FIXTURE_TRACE_EVENT].attr.exclude_kernel = 0;
	fixture_add_cpu(0);
	fixture_begin(NULL, 0);
	map_kernel(PERF_RECORD_MISC_KERNEL, "[kernel.kallsyms]_text");
	fixture_trace((struct fixture_trace){ BYTES(SYNC, TRACE_ON, UNDER_VHE(TEXT + 0xc, 2), E,
						    UNDER_VHE(TEXT, 1), E, IRQ(TEXT + 0x10),
						    UNDER_VHE(TEXT + 0x10, 2), E),
					      .flags = HWT_AUX_FLAG_RAW });
	fixture_expect_archived("--vmlinux guest/vmlinux " GUEST_FILE, NAMES,
				"tr strt 0 [unknown] ([unknown])\n"
				"iret ffffffff9d20000c entry+0xc ([kernel.kallsyms])\n"
				"call ffffffff9d200000 entry+0x0 ([guest.kernel.kallsyms])\n"
				"hw int ffffffff9d200010 helper+0x0 ([guest.kernel.kallsyms])\n"
				"tr end return ffffffff9d200010 helper+0x0 ([kernel.kallsyms])\n");
	assert_contains(fixture_run("decode --format jsonl --vmlinux guest/vmlinux"),
			"\"cause\":\"guest\"");
}
