/* x86 instructions. The new ones were assembled by GNU as 2.46. */
#include "base/text.h"
#include "decoders/disassemble.h"
#include "decoders/insn_x86_common.h"
#include "decoders/intel-pt/packet.h"
#include "tests/support/fixture.h"

static struct hwt_insn classify(const void *bytes, size_t size, enum hwt_mode mode)
{
	struct hwt_cursor code = hwt_cursor_over(bytes, size);
	struct hwt_insn insn;

	assert_true(hwt_insn_next(&code, mode, &insn));
	assert_int_equal(insn.size, size);
	return insn;
}

/* The common ones are checked against libipt by every test that runs both engines. */
TEST(x86_oddities)
{
	static const struct {
		const char *bytes;
		size_t size;
		enum hwt_exit exit;
	} cases[] = {
		{ "\xc7\xf8\x10\x00\x00\x00", 6, HWT_EXIT_NONE }, /* xbegin */
		{ "\xe2\xfe", 2, HWT_EXIT_CONDITIONAL },	  /* loop */
		{ "\xe3\x10", 2, HWT_EXIT_CONDITIONAL },	  /* jrcxz */
		{ "\xf2\xff\x25\x10\x00\x00\x00", 7,
		  HWT_EXIT_INDIRECT_JUMP },		       /* bnd jmp *0x10(%rip) */
		{ "\x3e\xff\xd0", 3, HWT_EXIT_INDIRECT_CALL }, /* notrack call *%rax */
		{ "\xf3\xc3", 2, HWT_EXIT_RETURN },	       /* rep ret */
		{ "\xcd\x80", 2, HWT_EXIT_FAR },	       /* int $0x80 */
		{ "\xf3\x0f\xae\xe0", 4, HWT_EXIT_WAYPOINT },  /* ptwrite %eax */
		{ "\xc5\xfb\x93\xc0", 4, HWT_EXIT_NONE },      /* kmovd %k0, %eax */
	};

	for (size_t i = 0; i < HWT_COUNT(cases); i++)
		assert_int_equal(classify(cases[i].bytes, cases[i].size, HWT_MODE_X86_64).exit,
				 cases[i].exit);
}

/* Valid until the next call. */
static struct hwt_cursor from_hex(const char *hex)
{
	static uint8_t bytes[32];
	size_t size = 0;

	for (char *end; *hex; hex = end)
		bytes[size++] = (uint8_t)strtoul(hex, &end, 16);
	fixture_keep_seed("x86", NULL, bytes, size);
	return hwt_cursor_over(bytes, size);
}

/* The bytes must be one whole instruction, which is refused if it is cut short anywhere. */
static struct hwt_insn decode(const char *hex, enum hwt_mode mode)
{
	struct hwt_cursor code = from_hex(hex);
	size_t size = hwt_cursor_left(&code);
	struct hwt_insn insn;

	for (size_t part = 0; part <= size; part++) {
		struct hwt_cursor some = hwt_cursor_over(code.at, part);

		if (hwt_insn_next(&some, mode, &insn) != (part == size))
			fail_msg("%s: wrong about its first %zu bytes", hex, part);
	}
	assert_int_equal(insn.size, size);
	return insn;
}

static void expect_plain(const char *hex, enum hwt_mode mode)
{
	assert_int_equal(decode(hex, mode).exit, HWT_EXIT_NONE);
}

TEST(new_instructions_have_their_sizes)
{
	static const char *const cases[] = {
		"d5 10 b8 02 00 00 00",		    /* mov $2,%r16d */
		"d5 18 b8 88 77 66 55 44 33 22 11", /* movabs $0x1122334455667788,%r16 */
		"66 d5 10 81 c1 34 12",		    /* add $0x1234,%r17w */
		"d5 78 03 a4 9a 78 56 34 12",	    /* add 0x12345678(%r18,%r19,4),%r20 */
		"d5 10 f6 00 01",		    /* testb $1,(%r16) */
		"d5 90 c8",			    /* bswap %r16d */
		"d5 d8 a4 c1 03",		    /* shld $3,%r16,%r17 */
		"d5 08 50",			    /* pushp %rax */
		"62 54 ac 18 01 c1",		    /* add %r8,%r9,%r10 */
		"62 d4 ac 18 81 c0 78 56 34 12",    /* add $0x12345678,%r8,%r10 */
		"62 d4 2d 18 81 c0 34 12",	    /* add $0x1234,%r8w,%r10w */
		"62 fc 78 0c 83 44 08 08 01",	    /* {nf} add $1,8(%r16,%r17) */
		"62 f4 fc 0c 69 d8 78 56 34 12",    /* {nf} imul $0x12345678,%rax,%rbx */
		"62 f4 f4 18 24 c3 03",		    /* shld $3,%rax,%rbx,%rcx */
		"62 f4 c4 04 f7 c0 78 56 34 12",    /* ctestz {dfv=of} $0x12345678,%rax */
		"62 f4 44 04 f6 c0 01",		    /* ctestz {dfv=of} $1,%al */
		"62 f4 e4 18 f7 d8",		    /* neg %rax,%rbx */
		"62 f4 0c 0c 83 3d 00 01 00 00 01", /* ccmpl {dfv=cf} $1,0x100(%rip) */
		"62 f4 f4 1c 42 18",		    /* cfcmovb (%rax),%rbx,%rcx */
		"62 f4 7f 18 42 c0",		    /* setzub %al */
		"62 f4 64 18 ff f0",		    /* push2 %rax,%rbx */
		"62 f4 fc 18 8f c3",		    /* pop2p %rbx,%rax */
		"62 ea f4 00 f2 d0",		    /* andn %r16,%r17,%r18 */
		"62 eb ff 08 f0 c8 03",		    /* rorx $3,%r16,%r17 */
		"62 e1 ff 08 93 c1",		    /* kmovq %k1,%r16 */
		"62 f9 74 48 58 10",		    /* vaddps (%r16),%zmm1,%zmm2 */
		"62 f1 70 48 58 14 c0",		    /* vaddps (%rax,%r16,8),%zmm1,%zmm2 */
		"62 f9 7d 48 70 88 34 12 00 00 01", /* vpshufd $1,0x1234(%r16),%zmm1 */
		"62 f3 6d 48 52 d9 01",		    /* vminmaxps $1,%zmm1,%zmm2,%zmm3 */
		"62 f5 6d 48 58 d9",		    /* vaddbf16 %zmm1,%zmm2,%zmm3 */
		"62 f6 6c 48 98 58 01",		    /* vfmadd132bf16 64(%rax),%zmm2,%zmm3 */
		"62 f1 ff 08 2f d1",		    /* vcomxsd %xmm1,%xmm2 */
		"c4 e2 6f 50 d9",		    /* vpdpbssd %ymm1,%ymm2,%ymm3 */
		"c4 e2 7f cc d1",		    /* vsha512msg1 %xmm1,%ymm2 */
		"c4 e3 69 de d9 01",		    /* vsm3rnds2 $1,%xmm1,%xmm2,%xmm3 */
		"c4 e2 79 e6 19",		    /* cmpbexadd %eax,%ebx,(%rcx) */
		"c4 e2 73 5c da",		    /* tdpfp16ps %tmm1,%tmm2,%tmm3 */
		"c4 e5 70 fd da",		    /* tdpbf8ps %tmm1,%tmm2,%tmm3 */
		"62 f3 7d 48 07 d1 01",		    /* tilemovrow $1,%tmm1,%zmm2 */
		"c4 e7 7b f8 c0 00 1b 00 00",	    /* urdmsr $0x1b00,%rax */
		"62 ff 7e 08 f6 c0 e0 06 00 00",    /* wrmsrns %r16,$0x6e0 */
		"f2 0f 38 f8 c3",		    /* urdmsr %rax,%rbx */
		"0f 38 fc 03",			    /* aadd %eax,(%rbx) */
		"48 0f 38 8b 58 08",		    /* movrs 8(%rax),%rbx */
		"f2 0f 00 f0",			    /* lkgs %ax */
		"0f 01 c6",			    /* wrmsrns */
		"f2 0f 01 c6",			    /* rdmsrlist */
		"0f 01 c7",			    /* pbndkb */
		"0f 18 3d 00 01 00 00",		    /* prefetchit0 0x100(%rip) */
		"66 0f 01 ce",			    /* seamops */
		"0f 01 ca",			    /* clac */
	};

	for (size_t i = 0; i < HWT_COUNT(cases); i++)
		expect_plain(cases[i], HWT_MODE_X86_64);
}

TEST(also_in_the_older_modes)
{
	expect_plain("62 f5 6d 48 58 1d 78 56 34 12",
		     HWT_MODE_X86_32); /* vaddbf16 0x12345678,%zmm2,%zmm3 */
	expect_plain("67 c4 e2 6f 50 98 34 12",
		     HWT_MODE_X86_32);		/* vpdpbssd 0x1234(%bx,%si),%ymm2,%ymm3 */
	expect_plain("d5 08", HWT_MODE_X86_32); /* aad $8 */
	expect_plain("62 03", HWT_MODE_X86_32); /* bound %eax,(%ebx) */
	expect_plain("62 f5 6d 48 58 1e 34 12", HWT_MODE_X86_16); /* vaddbf16 0x1234,%zmm2,%zmm3 */
	expect_plain("67 c4 e2 6f 50 5c 18 08",
		     HWT_MODE_X86_16); /* vpdpbssd 8(%eax,%ebx),%ymm2,%ymm3 */
}

TEST(new_branches_have_their_kinds)
{
	static const struct {
		const char *hex;
		enum hwt_exit exit;
	} cases[] = {
		{ "d5 10 ff d1", HWT_EXIT_INDIRECT_CALL },	 /* call *%r17 */
		{ "d5 10 ff 64 24 08", HWT_EXIT_INDIRECT_JUMP }, /* jmp *8(%r20) */
		{ "d5 10 ff 18", HWT_EXIT_FAR },		 /* lcall *(%r16) */
		{ "d5 00 c3", HWT_EXIT_RETURN },		 /* {rex2} ret */
		{ "f3 d5 98 ae e0", HWT_EXIT_WAYPOINT },	 /* ptwrite %r16 */
		{ "d5 00 a1 88 77 66 55 44 33 22 11",
		  HWT_EXIT_INDIRECT_JUMP },	 /* jmpabs $0x1122334455667788 */
		{ "f2 0f 01 ca", HWT_EXIT_FAR }, /* erets */
		{ "f3 0f 01 ca", HWT_EXIT_FAR }, /* eretu */
		{ "f3 0f 01 ec", HWT_EXIT_FAR }, /* uiret */
		{ "66 0f 01 cc", HWT_EXIT_FAR }, /* tdcall */
		{ "66 0f 01 cf", HWT_EXIT_FAR }, /* seamcall */
		{ "66 0f 01 cd", HWT_EXIT_FAR }, /* seamret */
	};

	for (size_t i = 0; i < HWT_COUNT(cases); i++)
		assert_int_equal(decode(cases[i].hex, HWT_MODE_X86_64).exit, cases[i].exit);
	assert_int_equal(decode("f3 0f 01 ca", HWT_MODE_X86_64).flags,
			 decode("48 cf", HWT_MODE_X86_64).flags);
}

TEST(what_no_cpu_runs_is_refused)
{
	static const char *const cases[] = {
		"06",			   /* PUSH ES, which 64-bit mode lacks */
		"0f 04",		   /* never assigned */
		"0f 38 ff",		   /* likewise */
		"d5 00 74",		   /* REX2 before a conditional jump, */
		"d5 00 e8",		   /* a call, */
		"d5 80 84",		   /* a long conditional jump, */
		"d5 00 0f 05",		   /* an escape, */
		"d5 00 66 90",		   /* a prefix, */
		"d5 00 d5 00 90",	   /* and itself */
		"48 d5 00 90",		   /* REX before REX2 */
		"d5 08 a1",		   /* JMPABS with W, */
		"66 d5 00 a1",		   /* with an operand size, */
		"67 d5 00 a1",		   /* and with an address size */
		"66 c4 e2 6f 50 d9",	   /* a legacy prefix before VEX */
		"c4 e0 78 58 c0",	   /* VEX's map 0, */
		"c4 e4 78 01 c0",	   /* and its map 4 */
		"c5 f8 84",		   /* JKZD, of Knights Corner */
		"62 f0 7c 08 58 c0",	   /* EVEX's map 0 */
		"62 f4 7c 08 e8 c0",	   /* a hole in its map 4 */
		"2e 2e 2e 2e 2e d5 18 b8", /* a MOV of 16 bytes */
	};

	for (size_t i = 0; i < HWT_COUNT(cases); i++) {
		struct hwt_cursor start = from_hex(cases[i]);
		uint8_t padded[32] = { 0 };
		struct hwt_cursor code = hwt_cursor_over(padded, sizeof(padded));

		memcpy(padded, start.at, hwt_cursor_left(&start));
		if (hwt_insn_next(&code, HWT_MODE_X86_64, &(struct hwt_insn){ 0 }))
			fail_msg("%s is taken for an instruction", cases[i]);
	}
}

static void expect_text(const char *hex, const char *name, const char *bytes)
{
	struct hwt_insn_text text = hwt_x86_spell(from_hex(hex), HWT_MODE_X86_64, 0);

	if (!hwt_starts_with(text.text, name))
		assert_string_equal(text.text, bytes);
}

/* A later Zydis may know them by name. */
TEST(new_instructions_are_listed_as_all_their_bytes)
{
	expect_text("d5 90 c8 90", "bswap", ".byte 0xd5, 0x90, 0xc8");
	expect_text("f3 0f 01 ca 90", "eretu", ".byte 0xf3, 0x0f, 0x01, 0xca");
	expect_text("62 f1 70 48 58 14 c0", "vaddps (%rax,%r16,8)",
		    ".byte 0x62, 0xf1, 0x70, 0x48, 0x58, 0x14, 0xc0");
	expect_text("0f 18 3d 00 01 00 00", "prefetchit0",
		    ".byte 0x0f, 0x18, 0x3d, 0x00, 0x01, 0x00, 0x00");
}

/* False if the table leaves the instruction to Zydis. */
static bool check_against_zydis(const uint8_t bytes[static 16])
{
	struct hwt_cursor ours = hwt_cursor_over(bytes, 16), theirs = ours;
	struct hwt_insn from_table, from_zydis;

	if (!hwt_x86_next_common(&ours, &from_table))
		return false;
	assert_true(hwt_x86_next_with_key(&theirs, HWT_MODE_X86_64, &from_zydis, &(size_t){ 0 }));
	assert_ptr_equal(ours.at, theirs.at);
	assert_memory_equal(&from_table, &from_zydis, sizeof(from_zydis));
	return true;
}

TEST(the_table_agrees_with_zydis_on_every_opcode_and_modrm_byte)
{
	static const char *const prefixes[] = { "", "\x64", "\x66", "\xf2", "\xf3" };
	static const char *const rexes[] = { "", "\x41", "\x46", "\x48", "\x4f" };
	size_t known = 0;
	uint8_t bytes[16];

	for (uint64_t seed = 1, i = 0; i < HWT_COUNT(prefixes) * HWT_COUNT(rexes) << 17; i++) {
		for (size_t j = 0; j < sizeof(bytes); j++)
			bytes[j] = (uint8_t)random_below(&seed, 256);

		char *to = stpcpy((char *)bytes, prefixes[(i >> 17) % HWT_COUNT(prefixes)]);
		to = stpcpy(to, rexes[(i >> 17) / HWT_COUNT(prefixes)]);
		to = stpcpy(to, i >> 16 & 1 ? "\x0f" : "");
		to[0] = (char)(i >> 8);
		to[1] = (char)i;
		known += check_against_zydis(bytes);
	}
	assert_true(known > 500000);
}

TEST(an_unknown_instruction_is_a_gap_with_its_bytes_that_blames_no_file)
{
	static const uint8_t code[] = { 0x90, 0x0f, 0x04, 0xc3 };
	struct hwt_buffer trace HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	hwt_pt_put_psb(&trace);
	hwt_pt_put_pair(&trace, HWT_PT_OP_MODE, HWT_PT_EXEC_64);
	hwt_pt_put_pair(&trace, HWT_PT_OP_EXTENDED, HWT_PT_EXT_PSBEND);
	hwt_pt_put_ip(&trace, HWT_PT_OP_TIP_PGE, FIXTURE_CODE, 0);
	hwt_pt_put_ip(&trace, HWT_PT_OP_TIP, FIXTURE_CODE, 0);
	fixture_new(HWT_PROTOCOL_INTEL_PT, 0);
	fixture_begin(code, sizeof(code));
	fixture_trace((struct fixture_trace){ .bytes = trace.bytes, .size = trace.size });
	assert_contains(fixture_run("decode --format jsonl"), "\"cause\":\"unknown_instruction\"");
	assert_contains(fixture.out, "\"encoding\":\"0f 04 c3\"");
	assert_contains(fixture.err, "an unknown instruction (0f 04 c3 ...) at 0x1001");
	assert_null(strstr(fixture.err, "--symfs"));
	assert_contains(fixture_run("report --format json"), "0f 04 c3");
}
