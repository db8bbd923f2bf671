/* Each source of the kernel's code. The expected flow is read off the test kernel's source. */
#include <elf.h>
#include <stdio.h>

#include "base/compress.h"
#include "tests/support/etm_bytes.h"
#include "tests/support/pt_words.h"

#define TEXT 0xffffffff9d200000 /* where KASLR put it; it was linked elsewhere */
#define MODULE 0xffffffff9e000000
#define NAMES "-F flags,ip,sym,symoff,addr "
#define IN_KERNEL(a) AT_LEVEL(a, 1, FIXTURE_PID)
#define RAW(...) \
	fixture_trace((struct fixture_trace){ BYTES(__VA_ARGS__), .flags = HWT_AUX_FLAG_RAW })
#define FIRST_CALL                                                         \
	"tr strt 0 [unknown] => ffffffff9d200000 entry+0x0\n"              \
	"call ffffffff9d200000 entry+0x0 => ffffffff9d200010 helper+0x0\n" \
	"tr end return ffffffff9d200010 helper+0x0 => 0 [unknown]\n"

static void map(uint64_t start, uint64_t offset, const char *path)
{
	fixture_record((struct hwt_record){ .type = PERF_RECORD_MMAP,
					    .misc = PERF_RECORD_MISC_KERNEL,
					    .pid = HWT_NONE,
					    .mmap = { start, 4096, offset, .path = path } },
		       0, 0);
}

static void begin(enum hwt_protocol protocol)
{
	const char *arch = protocol == HWT_PROTOCOL_CS_ETM ? "aarch64" : "x86_64";
	char command[256];

	snprintf(command, sizeof(command), "command -v %s-linux-gnu-gcc >/dev/null", arch);
	if (fixture_shell(command) != 0) {
		print_message("skipped: %s-linux-gnu-gcc is not installed\n", arch);
		skip();
	}
	snprintf(command, sizeof(command),
		 "rm -rf ./* && mkdir modules && cp \"$guests/vmlinux-%s\" kernel && "
		 "cp \"$guests/module.ko-%s\" modules/driver.ko",
		 arch, arch);
	assert_int_equal(fixture_shell(command), 0);
	fixture_new(protocol, protocol == HWT_PROTOCOL_CS_ETM ? HWT_ETM_CONFIG_TIMESTAMP : 0);
	fixture.events[FIXTURE_TRACE_EVENT].attr.exclude_kernel = 0;
	if (protocol == HWT_PROTOCOL_CS_ETM)
		fixture_add_cpu(0);
	fixture_begin(NULL, 0);
	map(TEXT, TEXT, "[kernel.kallsyms]_text");
	map(MODULE, 0, "/lib/modules/6.12/driver.ko");
}

TEST(vmlinux_is_moved_to_where_kaslr_put_it)
{
	begin(HWT_PROTOCOL_CS_ETM);
	RAW(SYNC, TRACE_ON, IN_KERNEL(TEXT), E, E);
	fixture_expect_archived("--vmlinux kernel", NAMES, FIRST_CALL);
	fixture_run("decode");
	assert_int_equal(fixture.status, 1);
	assert_contains(fixture.err, "--vmlinux");
}

TEST(saved_code_is_used_though_an_earlier_recorder_wrote_no_map)
{
	static const uint32_t code[] = { A64_BL(8), A64_SVC, A64_RET };
	struct hwt_buffer packed HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_record saved = hwt_own_record(HWT_RECORD_ATTACHMENT, TEXT, "kernel code");

	fixture_new(HWT_PROTOCOL_CS_ETM, 0);
	fixture.events[FIXTURE_TRACE_EVENT].attr.exclude_kernel = 0;
	fixture_add_cpu(0);
	fixture_begin(NULL, 0);
	assert_ok(hwt_compress(hwt_cursor_over(code, sizeof(code)), 1, &packed, err));
	saved.data = hwt_cursor_of(&packed);
	fixture_record(saved, 0, 0);
	RAW(SYNC, TRACE_ON, IN_KERNEL(TEXT), E, E);
	fixture_expect_instructions(2, 2, 0);
}

TEST(another_kernels_vmlinux_is_not_used)
{
	struct hwt_record record = { .type = PERF_RECORD_MMAP2,
				     .misc = PERF_RECORD_MISC_KERNEL | HWT_MISC_MMAP_BUILD_ID,
				     .pid = HWT_NONE,
				     .mmap = { TEXT, 4096, TEXT, .build_id = { { 0xab }, 20 },
					       .path = "[kernel.kallsyms]_text" } };

	begin(HWT_PROTOCOL_CS_ETM);
	fixture_record(record, 0, 0);
	RAW(SYNC, TRACE_ON, IN_KERNEL(TEXT), E, E);
	fixture_run("decode --vmlinux kernel");
	assert_int_equal(fixture.status, 1);
	assert_contains(fixture.err, "kernel is not used");
}

static void write_kcore(const char *name)
{
	const uint32_t code[6] = { A64_BL(16), A64_BLR, A64_NOP, A64_ERET, A64_RET };

	fixture_kcore(name, EM_AARCH64, TEXT, code, sizeof(code));
}

static const char kallsyms[] = "ffffffff9d200000 T _text\nffffffff9d200000 T entry\n"
			       "ffffffff9d200010 t helper\nffffffff9d200014 T _etext\n";

TEST(kcore_gives_the_code_and_kallsyms_the_names)
{
	begin(HWT_PROTOCOL_CS_ETM);
	RAW(SYNC, TRACE_ON, IN_KERNEL(TEXT), E, E);
	assert_int_equal(fixture_shell("mkdir -p folder/kcore_dir && cp perf.data folder/data"), 0);
	write_kcore("folder/kcore_dir/kcore");
	fixture_file("folder/kcore_dir/kallsyms", kallsyms, strlen(kallsyms));
	fixture_expect_archived("-i folder", NAMES, FIRST_CALL);
	fixture_expect(NAMES "--kallsyms folder/kcore_dir/kallsyms", FIRST_CALL);
}

TEST(a_kcore_from_another_boot_is_not_used)
{
	const char moved[] = "ffffffff9d100000 T _text\nffffffff9d100000 T entry\n";

	begin(HWT_PROTOCOL_CS_ETM);
	RAW(SYNC, TRACE_ON, IN_KERNEL(TEXT), E, E);
	write_kcore("kcore");
	fixture_file("kallsyms", moved, strlen(moved));
	fixture_run("decode --kallsyms kallsyms");
	assert_int_equal(fixture.status, 1);
	assert_contains(fixture.err, "from another boot");
}

TEST(an_arm64_module_is_linked_against_the_kernel)
{
	begin(HWT_PROTOCOL_CS_ETM);
	RAW(SYNC, TRACE_ON, IN_KERNEL(MODULE), E, E, ADDRESS(MODULE + 4), E, E);
	fixture_expect_archived(
		"--vmlinux kernel --symfs modules", NAMES,
		"tr strt 0 [unknown] => ffffffff9e000000 driver+0x0\n"
		"call ffffffff9e000000 driver+0x0 => ffffffff9d200010 helper+0x0\n"
		"return ffffffff9d200010 helper+0x0 => ffffffff9e000004 driver+0x4\n"
		"jmp ffffffff9e000004 driver+0x4 => ffffffff9e000010 rarely+0x0\n"
		"tr end return ffffffff9e000010 rarely+0x0 => 0 [unknown]\n");
}

TEST(so_is_an_x86_module)
{
	begin(HWT_PROTOCOL_INTEL_PT);
	pt_add_trace(PT_START "pge=ffffffff9d200005 tip=ffffffff9e000000 tnt=TT pgd",
		     (struct fixture_trace){ .per_thread = true });
	fixture_expect_archived(
		"--vmlinux kernel --symfs modules", "-F flags,ip,sym",
		"tr strt 0 [unknown]\ncall ffffffff9d200005 entry\ncall ffffffff9e000005 driver\n"
		"return ffffffff9d200010 helper\njmp ffffffff9e00000a driver\n"
		"return ffffffff9e000010 rarely\ntr end sysret ffffffff9d200007 entry\n");
}

TEST(a_text_poke_holds_from_its_time_on)
{
	const uint8_t poke[] = { LE32(TEXT + 8), LE32(TEXT >> 32), 4, 0, 4, 0,
				 LE32(A64_NOP),	 LE32(A64_B(8)) };

	begin(HWT_PROTOCOL_CS_ETM);
	fixture.time = 1500;
	fixture_record((struct hwt_record){ .type = HWT_RECORD_TEXT_POKE,
					    .misc = PERF_RECORD_MISC_KERNEL,
					    .data = hwt_cursor_over(poke, sizeof(poke)) },
		       0, FIXTURE_PID);
	RAW(SYNC, TRACE_ON, IN_KERNEL(TEXT + 8), E, TIMESTAMP(1000), TRACE_ON, IN_KERNEL(TEXT + 8),
	    E, E, TIMESTAMP(2000));
	fixture_expect(
		"-F flags,ip,sym --vmlinux kernel",
		"tr strt 0 [unknown]\ntr end iret ffffffff9d20000c entry\ntr strt 0 [unknown]\n"
		"jmp ffffffff9d200008 entry\ntr end return ffffffff9d200010 helper\n");
}
