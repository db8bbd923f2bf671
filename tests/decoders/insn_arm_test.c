#include <capstone/capstone.h>
#include <fnmatch.h>
#include <stdio.h>

#include "decoders/disassemble.h"
#include "tests/support/unit.h"

static struct hwt_insn classify(const void *bytes, size_t size, enum hwt_mode mode)
{
	struct hwt_cursor code = hwt_cursor_over(bytes, size);
	struct hwt_insn insn;

	assert_true(hwt_insn_next(&code, mode, &insn));
	assert_int_equal(insn.size, size);
	return insn;
}

static enum hwt_exit exit_by_mnemonic(const char *mnemonic)
{
	static const struct {
		const char *pattern;
		enum hwt_exit exit;
	} known[] = {
		{ "b", HWT_EXIT_JUMP },
		{ "bl", HWT_EXIT_CALL },
		{ "b.*", HWT_EXIT_CONDITIONAL },
		{ "bc.*", HWT_EXIT_CONDITIONAL },
		{ "[ct]bz", HWT_EXIT_CONDITIONAL },
		{ "[ct]bnz", HWT_EXIT_CONDITIONAL },
		{ "br", HWT_EXIT_INDIRECT_JUMP },
		{ "bra[ab]*", HWT_EXIT_INDIRECT_JUMP },
		{ "blr*", HWT_EXIT_INDIRECT_CALL },
		{ "ret*", HWT_EXIT_RETURN },
		{ "eret*", HWT_EXIT_FAR },
		{ "isb", HWT_EXIT_WAYPOINT },
		{ "tstart", HWT_EXIT_WAYPOINT },
	};

	for (size_t i = 0; i < HWT_COUNT(known); i++) {
		if (fnmatch(known[i].pattern, mnemonic, 0) == 0)
			return known[i].exit;
	}
	return HWT_EXIT_NONE;
}

TEST(a64_branches_agree_with_capstone)
{
	static const uint32_t rare[] = { 0xd61f0000, 0xd63f0000, 0xd65f0000, 0xd69f03e0,
					 0xd5033fdf };
	const uint64_t address = UINT64_C(1) << 32;
	unsigned seen = 0;
	csh capstone;

	assert_int_equal(cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &capstone), CS_ERR_OK);
	for (uint64_t seed = 1, round = 0; round < 50000; round++) {
		uint32_t opcode = (uint32_t)random_below(&seed, HWT_BIT(32));
		cs_insn *theirs;

		if (round % 8 == 0)
			opcode = rare[round / 8 % HWT_COUNT(rare)] ^ (opcode & 0x3e0);
		if (!cs_disasm(capstone, (const uint8_t *)&opcode, sizeof(opcode), address, 1,
			       &theirs))
			continue;

		struct hwt_insn ours = classify(&opcode, sizeof(opcode), HWT_MODE_A64);
		assert_int_equal(ours.exit, exit_by_mnemonic(theirs->mnemonic));
		if (hwt_exit_is_direct(ours.exit))
			assert_int_equal(address + 4 + (uint64_t)ours.displacement,
					 strtoull(strrchr(theirs->op_str, '#') + 1, NULL, 0));
		seen |= 1u << ours.exit;
		cs_free(theirs, 1);
	}
	cs_close(&capstone);
	assert_int_equal(seen | 1u << HWT_EXIT_EXCHANGE, hwt_mask(HWT_EXIT_MISSING));
}

#define CC "@(eq|ne|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)"
#define ALU "@(and|eor|sub|rsb|add|adc|sbc|rsc|orr|mov|bic|mvn|lsl|lsr|asr|ror|rrx)"

static enum hwt_exit aarch32_exit_by_text(const char *text)
{
	static const struct {
		const char *pattern;
		enum hwt_exit exit;
	} known[] = {
		{ "b?(.w) #*", HWT_EXIT_JUMP },
		{ "@(b" CC "?(.w) #|cb?(n)z )*", HWT_EXIT_CONDITIONAL },
		{ "bl?(" CC ") #*", HWT_EXIT_CALL },
		{ "blx #*", HWT_EXIT_EXCHANGE },
		{ "blx*", HWT_EXIT_INDIRECT_CALL },
		{ "@(eret*|rfe*|ldm*pc} ^|" ALU "s?(" CC ") pc,*)", HWT_EXIT_FAR },
		{ "@(bx?(" CC ") lr|mov?(" CC ") pc, lr|pop*pc})", HWT_EXIT_RETURN },
		{ "@(ldr?(" CC ") pc, \\[sp], #[!-]*|ldm?(" CC ") sp!, *pc})", HWT_EXIT_RETURN },
		{ "@(bx*|tb[bh] *|ldm*pc})", HWT_EXIT_INDIRECT_JUMP },
		{ "@(ldr|" ALU ")?(" CC ")?(.w) pc,*", HWT_EXIT_INDIRECT_JUMP },
		{ "@(isb *|wf[ei]*|mcr?(" CC ") p15, #0, *, c7, c5, #4)", HWT_EXIT_WAYPOINT },
	};

	for (size_t i = 0; i < HWT_COUNT(known); i++) {
		if (fnmatch(known[i].pattern, text, FNM_EXTMATCH) == 0)
			return known[i].exit;
	}
	return HWT_EXIT_NONE;
}

/* capstone lists these, but with the PC or the SP in those places they are unpredictable. */
static bool is_unpredictable(const char *text, bool is_wide_t32)
{
	return fnmatch("@(ldrt*|smm* pc,*|ldm* pc?(!), *|pop*sp*|ldm* sp!, *sp*)", text,
		       FNM_EXTMATCH) == 0 ||
	       (is_wide_t32 && strncmp(text, "subs pc, lr, #", 14) != 0 &&
		fnmatch(ALU "?(s)?(.w) pc,*", text, FNM_EXTMATCH) == 0);
}

/* Returns the bit of the exit that both found, or 0 if there is nothing to compare. */
static unsigned compare(csh capstone, enum hwt_mode mode, const void *code, uint64_t address)
{
	cs_insn *theirs;
	char text[256];

	if (!cs_disasm(capstone, code, 4, address, 1, &theirs))
		return 0;
	snprintf(text, sizeof(text), "%s %s", theirs->mnemonic, theirs->op_str);

	struct hwt_insn ours = classify(code, theirs->size, mode);
	uint64_t end = address + ours.size;

	cs_free(theirs, 1);

	/* Matching the patterns is slow, and none fits these. */
	if (ours.exit == HWT_EXIT_NONE && !strstr(text, "pc") && !strstr(text, "p15") &&
	    !strchr("bceirtw", *text))
		return 1u << ours.exit;
	if (is_unpredictable(text, hwt_mode_is_t32(mode) && ours.size == 4))
		return 0;
	if (ours.exit != aarch32_exit_by_text(text))
		fail_msg("%s has exit %d", text, ours.exit);
	if (hwt_exit_is_direct(ours.exit) || ours.exit == HWT_EXIT_EXCHANGE)
		assert_int_equal(ours.exit == HWT_EXIT_EXCHANGE ? hwt_exchange_target(end, &ours)
								: end + (uint64_t)ours.displacement,
				 strtoull(strrchr(text, '#') + 1, NULL, 0));
	return 1u << ours.exit;
}

TEST(a32_branches_agree_with_capstone)
{
	static const uint32_t rare[] = { 0x012fff1e, 0x012fff20, 0x012fff30, 0x0160006e,
					 0x0320f002, 0x01a0f00e, 0x049df004, 0x08bd8010,
					 0x0e070f95, 0x057ff06f, 0x08900a00 };
	unsigned seen = 0;
	csh capstone;

	assert_int_equal(cs_open(CS_ARCH_ARM, CS_MODE_ARM, &capstone), CS_ERR_OK);
	for (uint64_t seed = 1, round = 0; round < 20000; round++) {
		uint32_t opcode = (uint32_t)random_below(&seed, HWT_BIT(32));

		if (round % 2)
			opcode |= 0xf000; /* the PC, where it names a register to write */
		else if (round % 4)
			opcode = rare[round / 4 % HWT_COUNT(rare)] ^ (opcode & 0xf0000001);
		seen |= compare(capstone, HWT_MODE_A32_WFX, &opcode, 0x10000000);
	}
	cs_close(&capstone);
	assert_int_equal(seen, hwt_mask(HWT_EXIT_MISSING));
}

TEST(t32_branches_agree_with_capstone)
{
	unsigned seen = 0;
	csh capstone;

	assert_int_equal(cs_open(CS_ARCH_ARM, CS_MODE_THUMB, &capstone), CS_ERR_OK);
	for (uint64_t seed = 1, round = 0; round < 85000; round++) {
		uint16_t code[2] = { (uint16_t)round, (uint16_t)random_below(&seed, HWT_BIT(16)) };

		if (round > UINT16_MAX)
			code[0] |= 0xe800;
		if (round % 2)
			code[1] |= 0xf000; /* the PC, where it names a register to load */

		/* An IT would make capstone's next instructions conditional. */
		if ((code[0] & 0xff00) != 0xbf00 || !(code[0] & 0xf))
			seen |= compare(capstone, HWT_MODE_T32_WFX, code, 0x10000000 + (round & 2));
	}
	cs_close(&capstone);
	assert_int_equal(seen | 1u << HWT_EXIT_FAR, hwt_mask(HWT_EXIT_MISSING));
}

#define JUMP HWT_BRANCH
#define CONDITIONAL (HWT_BRANCH | HWT_BRANCH_CONDITIONAL)
#define CALL (HWT_BRANCH | HWT_BRANCH_CALL)
#define RETURN (HWT_BRANCH | HWT_BRANCH_RETURN)
#define ERET (RETURN | HWT_BRANCH_INTERRUPT)
#define SVC (CALL | HWT_BRANCH_SYSCALL)
#define HVC (CALL | HWT_BRANCH_INTERRUPT)

struct example {
	uint32_t opcode; /* as a disassembler shows it */
	enum hwt_exit exit;
	unsigned flags;
	int distance; /* from the instruction's start to its target */
};

/* Puts the opcode's bytes in order, and returns how many there are. */
static size_t store(uint32_t *opcode, enum hwt_mode mode)
{
	if (hwt_mode_is_t32(mode) && *opcode <= UINT16_MAX)
		return 2;
	if (hwt_mode_is_t32(mode))
		*opcode = *opcode << 16 | *opcode >> 16;
	return 4;
}

static struct hwt_insn classify_opcode(uint32_t opcode, enum hwt_mode mode)
{
	size_t size = store(&opcode, mode);

	return classify(&opcode, size, mode);
}

static void expect_examples(enum hwt_mode mode, const struct example *examples, size_t count)
{
	for (const struct example *e = examples; e < examples + count; e++) {
		struct hwt_insn insn = classify_opcode(e->opcode, mode);
		int distance = hwt_exit_is_direct(insn.exit) ? insn.size + insn.displacement : 0;

		if (insn.exit != e->exit || insn.flags != e->flags || distance != e->distance)
			fail_msg("%x has exit %d, flags %#x and distance %d", e->opcode, insn.exit,
				 insn.flags, distance);
	}
}

/* The encodings in these tests are from LLVM's assembler. */
TEST(a64_since_capstone)
{
	static const struct example examples[] = {
		{ 0xd65f0bff, HWT_EXIT_RETURN, RETURN, 0 },	       /* retaa */
		{ 0xd65f0fff, HWT_EXIT_RETURN, RETURN, 0 },	       /* retab */
		{ 0x5500005f, HWT_EXIT_RETURN, RETURN, 0 },	       /* retaasppc .-8 */
		{ 0x5520005f, HWT_EXIT_RETURN, RETURN, 0 },	       /* retabsppc .-8 */
		{ 0xd65f0be2, HWT_EXIT_RETURN, RETURN, 0 },	       /* retaasppcr x2 */
		{ 0xd71f0822, HWT_EXIT_INDIRECT_JUMP, JUMP, 0 },       /* braa x1, x2 */
		{ 0xd61f0c3f, HWT_EXIT_INDIRECT_JUMP, JUMP, 0 },       /* brabz x1 */
		{ 0xd73f0c22, HWT_EXIT_INDIRECT_CALL, CALL, 0 },       /* blrab x1, x2 */
		{ 0xd63f083f, HWT_EXIT_INDIRECT_CALL, CALL, 0 },       /* blraaz x1 */
		{ 0xd69f0bff, HWT_EXIT_FAR, ERET, 0 },		       /* eretaa */
		{ 0xd6ff03e0, HWT_EXIT_FAR, ERET, 0 },		       /* texit */
		{ 0xd6ff07e0, HWT_EXIT_FAR, ERET, 0 },		       /* texit nb */
		{ 0x54ffffd0, HWT_EXIT_CONDITIONAL, CONDITIONAL, -8 }, /* bc.eq */
		{ 0xf4023fc1, HWT_EXIT_CONDITIONAL, CONDITIONAL, -8 }, /* cbgt x1, x2 */
		{ 0x75c28061, HWT_EXIT_CONDITIONAL, CONDITIONAL, 12 }, /* cbeq w1, #5 */
		{ 0x74e2c061, HWT_EXIT_CONDITIONAL, CONDITIONAL, 12 }, /* cbhne w1, w2 */
		{ 0xd5233061, HWT_EXIT_WAYPOINT, 0, 0 },	       /* tstart x1 */
		{ 0xd503307f, HWT_EXIT_NONE, 0, 0 },		       /* tcommit */
		{ 0xd503233f, HWT_EXIT_NONE, 0, 0 },		       /* paciasp */
		{ 0xf380005f, HWT_EXIT_NONE, 0, 0 },		       /* autiasppc .-8 */
	};

	expect_examples(HWT_MODE_A64, examples, HWT_COUNT(examples));
}

TEST(a32_calls_and_returns)
{
	static const struct example examples[] = {
		{ 0x0b000002, HWT_EXIT_CALL, CALL, 16 },    /* bleq */
		{ 0x112fff1e, HWT_EXIT_RETURN, RETURN, 0 }, /* bxne lr */
		{ 0x908ff100, HWT_EXIT_INDIRECT_JUMP, CONDITIONAL,
		  0 },				       /* addls pc, pc, r0, lsl #2 */
		{ 0xe160006e, HWT_EXIT_FAR, ERET, 0 }, /* eret */
		{ 0xe25ef004, HWT_EXIT_FAR, ERET, 0 }, /* subs pc, lr, #4 */
		{ 0xf8bd0a00, HWT_EXIT_FAR, ERET, 0 }, /* rfeia sp! */
		{ 0xef000000, HWT_EXIT_NONE, SVC, 0 }, /* svc #0 */
		{ 0xe1400070, HWT_EXIT_NONE, HVC, 0 }, /* hvc #0 */
		{ 0xe1600070, HWT_EXIT_NONE, HVC, 0 }, /* smc #0 */
	};

	expect_examples(HWT_MODE_A32, examples, HWT_COUNT(examples));
	assert_true(classify_opcode(0x112fff1e, HWT_MODE_A32).can_be_skipped);
	assert_false(classify_opcode(0xe12fff1e, HWT_MODE_A32).can_be_skipped);
	assert_false(classify_opcode(0xfa000000, HWT_MODE_A32).can_be_skipped);
}

TEST(t32_exceptions)
{
	static const struct example examples[] = {
		{ 0xf3de8f00, HWT_EXIT_FAR, ERET, 0 },		 /* eret */
		{ 0xf3de8f04, HWT_EXIT_FAR, ERET, 0 },		 /* subs pc, lr, #4 */
		{ 0xe9bdc000, HWT_EXIT_FAR, ERET, 0 },		 /* rfeia sp! */
		{ 0xe81dc000, HWT_EXIT_FAR, ERET, 0 },		 /* rfedb sp */
		{ 0xf3c18f00, HWT_EXIT_INDIRECT_JUMP, JUMP, 0 }, /* bxj r1 */
		{ 0xf3bf8f6f, HWT_EXIT_WAYPOINT, 0, 0 },	 /* isb */
		{ 0xee070f95, HWT_EXIT_WAYPOINT, 0, 0 },	 /* mcr p15, #0, r0, c7, c5, #4 */
		{ 0xdf00, HWT_EXIT_NONE, SVC, 0 },		 /* svc #0 */
		{ 0xf7e08000, HWT_EXIT_NONE, HVC, 0 },		 /* hvc #0 */
		{ 0xf7f08000, HWT_EXIT_NONE, HVC, 0 },		 /* smc #0 */
		{ 0xf7f0a000, HWT_EXIT_NONE, 0, 0 },		 /* udf.w #0 */
	};

	expect_examples(HWT_MODE_T32, examples, HWT_COUNT(examples));
}

TEST(armv8_m)
{
	static const struct example examples[] = {
		{ 0x4774, HWT_EXIT_RETURN, RETURN, 0 },		       /* bxns lr */
		{ 0x478c, HWT_EXIT_INDIRECT_CALL, CALL, 0 },	       /* blxns r1 */
		{ 0xe97fe97f, HWT_EXIT_NONE, 0, 0 },		       /* sg */
		{ 0xe841f000, HWT_EXIT_NONE, 0, 0 },		       /* tt r0, r1 */
		{ 0xe89f8003, HWT_EXIT_NONE, 0, 0 },		       /* clrm {r0, r1, apsr} */
		{ 0xf040c005, HWT_EXIT_CONDITIONAL, CONDITIONAL, 12 }, /* wls lr, r0 */
		{ 0xf021c805, HWT_EXIT_CONDITIONAL, CONDITIONAL, 14 }, /* wlstp.32 lr, r1 */
		{ 0xf00fc005, HWT_EXIT_CONDITIONAL, CONDITIONAL, -4 }, /* le lr */
		{ 0xf01fc005, HWT_EXIT_CONDITIONAL, CONDITIONAL, -4 }, /* letp lr */
		{ 0xf02fc005, HWT_EXIT_JUMP, JUMP, -4 },	       /* le */
		{ 0xf040e001, HWT_EXIT_NONE, 0, 0 },		       /* dls lr, r0 */
		{ 0xf021e001, HWT_EXIT_NONE, 0, 0 },		       /* dlstp.32 lr, r1 */
		{ 0xf00fe001, HWT_EXIT_NONE, 0, 0 },		       /* lctp */
		{ 0xf140e005, HWT_EXIT_NONE, 0, 0 },		       /* bf */
		{ 0xf100c005, HWT_EXIT_NONE, 0, 0 },		       /* bfl */
		{ 0xf161e001, HWT_EXIT_NONE, 0, 0 },		       /* bfx */
		{ 0xf3af800d, HWT_EXIT_NONE, 0, 0 },		       /* pacbti r12, lr, sp */
		{ 0xfb5ecf0d, HWT_EXIT_NONE, 0, 0 },		       /* autg r12, lr, sp */
		{ 0xfb5ecf1d, HWT_EXIT_RETURN, RETURN, 0 },	       /* bxaut r12, lr, sp */
		{ 0xfb510f12, HWT_EXIT_INDIRECT_JUMP, JUMP, 0 },       /* bxaut r0, r1, r2 */
	};

	expect_examples(HWT_MODE_T32_M, examples, HWT_COUNT(examples));
}

TEST(waits_have_atoms_only_where_the_unit_says)
{
	static const struct {
		enum hwt_mode mode;
		uint32_t opcode;
	} waits[] = {
		{ HWT_MODE_A64, 0xd503207f }, { HWT_MODE_A64, 0xd5031001 }, /* wfi; wfet x1 */
		{ HWT_MODE_A32, 0xe320f003 }, { HWT_MODE_T32, 0xf3af8002 }, /* wfi; wfe.w */
		{ HWT_MODE_T32, 0xbf20 },     { HWT_MODE_T32_M, 0xbf30 },   /* wfe; wfi */
	};

	for (size_t i = 0; i < HWT_COUNT(waits); i++) {
		enum hwt_mode with = hwt_mode_with_waits(waits[i].mode, true);

		assert_int_equal(classify_opcode(waits[i].opcode, waits[i].mode).exit,
				 HWT_EXIT_NONE);
		assert_int_equal(classify_opcode(waits[i].opcode, with).exit, HWT_EXIT_WAYPOINT);
	}
	assert_int_equal(hwt_mode_exchanged(HWT_MODE_A32_WFX), HWT_MODE_T32_WFX);
	assert_int_equal(hwt_mode_exchanged(HWT_MODE_T32), HWT_MODE_A32);
}

TEST(listings_spell_each_mode_as_llvm_does_or_show_the_bits)
{
	static const struct {
		enum hwt_mode mode;
		uint32_t opcode;
		const char *text;
	} examples[] = {
		{ HWT_MODE_A64, 0xd73f0c3f, "blrab x1, sp" },
		{ HWT_MODE_A64, 0x5500005f, "retaasppc #0xff8" },
		{ HWT_MODE_A64, 0x54ffffd0, "bc.eq #0xff8" },
		{ HWT_MODE_A64, 0x75c28061, "cbeq w1, #5, #0x100c" },
		{ HWT_MODE_A64_WFX, 0xd503207f, "wfi" },
		{ HWT_MODE_A32_WFX, 0x112fff1e, "bxne lr" },
		{ HWT_MODE_A32, 0xe1910c9f, "lda r0, [r1]" },
		{ HWT_MODE_A32, 0xe1020091, "swp r0, r1, [r2]" },
		{ HWT_MODE_T32_WFX, 0xf000e802, "blx #0x1008" },
		{ HWT_MODE_T32, 0xfc64cd28, ".inst 0xfc64cd28" }, /* vsdot, and no stc2l */
		{ HWT_MODE_T32_M, 0xf3808810, "msr primask, r0" },
		{ HWT_MODE_T32_M, 0x4774, "bxns lr" },
		{ HWT_MODE_T32_M_WFX, 0xf021c805, "wlstp.32 lr, r1, #0x100e" },
		{ HWT_MODE_T32_M, 0xea518002, ".inst 0xea518002" }, /* csel, and no orrs */
		{ HWT_MODE_T32_M, 0xed063f72, ".inst 0xed063f72" }, /* vstrw, and no stc */
	};
	struct hwt_disassembler disassembler HWT_CLEANUP(hwt_disassembler_fini) = { 0 };

	for (size_t i = 0; i < HWT_COUNT(examples); i++) {
		uint32_t code = examples[i].opcode;
		size_t size = store(&code, examples[i].mode);
		struct hwt_insn_text found = hwt_disassemble(
			&disassembler, hwt_cursor_over(&code, size), examples[i].mode, 0x1000);

		assert_string_equal(found.text, examples[i].text);
	}
}
