#include <capstone/capstone.h>
#include <fnmatch.h>
#include <stdio.h>

#include "decoders/insn.h"
#include "decoders/insn_cache.h"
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
	for (uint64_t seed = 1, round = 0; round < 200000; round++) {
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
	assert_int_equal(seen, hwt_mask(HWT_EXIT_MISSING));
}

/* A return counts as an indirect jump here. */
static enum hwt_exit thumb_exit_by_text(const cs_insn *insn)
{
	static const struct {
		const char *pattern;
		enum hwt_exit exit;
	} known[] = {
		{ "b?(.w) #*", HWT_EXIT_JUMP },
		{ "bl #*", HWT_EXIT_CALL },
		{ "blx *", HWT_EXIT_INDIRECT_CALL },
		{ "@(b[a-z][a-z]?(.w) #|cb?(n)z )*", HWT_EXIT_CONDITIONAL },
		{ "@(bx|tb[bh]) *", HWT_EXIT_INDIRECT_JUMP },
		{ "@(pop|ldm?(db))?(.w) *pc}", HWT_EXIT_INDIRECT_JUMP },
		{ "@(ldr?(.w)|mov|add) pc,*", HWT_EXIT_INDIRECT_JUMP },
	};
	char text[256];

	snprintf(text, sizeof(text), "%s %s", insn->mnemonic, insn->op_str);
	for (size_t i = 0; i < HWT_COUNT(known); i++) {
		if (fnmatch(known[i].pattern, text, FNM_EXTMATCH) == 0)
			return known[i].exit;
	}
	return HWT_EXIT_NONE;
}

/* With the PC, these are unpredictable, and BLX to an address is not in M-profile. */
static bool is_fit_to_compare(const cs_insn *insn)
{
	return !(insn->id == ARM_INS_BLX && insn->size == 4) && insn->id != ARM_INS_LDRT &&
	       !(insn->size == 4 && (insn->id == ARM_INS_MOV || insn->id == ARM_INS_ADD)) &&
	       strncmp(insn->op_str, "pc, {", 5) != 0;
}

TEST(thumb_branches_agree_with_capstone)
{
	const uint64_t address = 0x10000000;
	unsigned seen = 0;
	csh capstone;

	assert_int_equal(cs_open(CS_ARCH_ARM, CS_MODE_THUMB | CS_MODE_MCLASS, &capstone),
			 CS_ERR_OK);
	for (uint64_t seed = 1, round = 0; round < 100000; round++) {
		uint16_t code[2] = { (uint16_t)round, (uint16_t)random_below(&seed, HWT_BIT(16)) };
		cs_insn *theirs;

		if (round > UINT16_MAX)
			code[0] |= 0xe800;
		if (round % 2)
			code[1] |= 0xf000; /* the PC, where it names a register to load */

		/* An IT, which starts so, would make capstone's next instructions conditional. */
		size_t count = (code[0] & 0xff00) != 0xbf00 &&
			       cs_disasm(capstone, (const uint8_t *)code, 4, address, 1, &theirs);
		if (count && is_fit_to_compare(theirs)) {
			struct hwt_insn ours = classify(code, theirs->size, HWT_MODE_T32);

			seen |= 1u << ours.exit;
			if (ours.exit == HWT_EXIT_RETURN)
				ours.exit = HWT_EXIT_INDIRECT_JUMP;
			if (ours.exit != thumb_exit_by_text(theirs))
				fail_msg("%04x %04x: %s %s", code[0], code[1], theirs->mnemonic,
					 theirs->op_str);
			if (hwt_exit_is_direct(ours.exit))
				assert_int_equal(
					address + ours.size + (uint64_t)ours.displacement,
					strtoull(strrchr(theirs->op_str, '#') + 1, NULL, 0));
		}
		if (count)
			cs_free(theirs, 1);
	}
	cs_close(&capstone);
	assert_int_equal(seen, hwt_mask(HWT_EXIT_FAR) | 1u << HWT_EXIT_NONE);
}

/* capstone 4 lacks these. The encodings are from GNU as. */
TEST(a64_pointer_authentication)
{
	static const uint32_t opcodes[][2] = {
		{ 0xd65f0bff, HWT_EXIT_RETURN },	/* retaa */
		{ 0xd65f0fff, HWT_EXIT_RETURN },	/* retab */
		{ 0xd71f0822, HWT_EXIT_INDIRECT_JUMP }, /* braa x1, x2 */
		{ 0xd61f0c3f, HWT_EXIT_INDIRECT_JUMP }, /* brabz x1 */
		{ 0xd73f0c22, HWT_EXIT_INDIRECT_CALL }, /* blrab x1, x2 */
		{ 0xd63f083f, HWT_EXIT_INDIRECT_CALL }, /* blraaz x1 */
		{ 0xd69f0bff, HWT_EXIT_FAR },		/* eretaa */
		{ 0xd503233f, HWT_EXIT_NONE },		/* paciasp */
	};

	for (size_t i = 0; i < HWT_COUNT(opcodes); i++)
		assert_int_equal(classify(opcodes[i], 4, HWT_MODE_A64).exit, opcodes[i][1]);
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

/* Few kinds of byte, so that beginnings come again with other endings. */
TEST(a_cached_instruction_is_what_zydis_says)
{
	static const uint8_t common[] = { 0x0f, 0x0f, 0x48, 0x66, 0x67, 0xf3, 0xc4, 0xc5,
					  0x62, 0x8f, 0x8b, 0x84, 0x05, 0x04, 0x25, 0xff,
					  0xe8, 0xeb, 0xc7, 0xf8, 0xf7, 0xae, 0x38, 0xc8 };
	static struct hwt_insn_cache insn_cache;
	uint8_t bytes[16];

	for (uint64_t seed = 1, round = 0; round < 400000; round++) {
		struct hwt_cursor ours = hwt_cursor_over(bytes, sizeof(bytes)), theirs = ours;
		struct hwt_insn remembered, decoded;

		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = i < 4 && random_below(&seed, 16)
					   ? common[random_below(&seed, HWT_COUNT(common))]
					   : (uint8_t)random_below(&seed, 256);

		bool is_valid = hwt_insn_next(&theirs, HWT_MODE_X86_64, &decoded);
		assert_int_equal(hwt_insn_cache_next(&insn_cache, &ours, &remembered), is_valid);
		assert_ptr_equal(ours.at, theirs.at);
		if (is_valid)
			assert_memory_equal(&remembered, &decoded, sizeof(decoded));
	}
}
