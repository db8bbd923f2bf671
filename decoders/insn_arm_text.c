/*
 * Arm instructions as text. capstone 4 knows nothing since Armv8.2 or Armv8-M, and takes some newer
 * instructions for older ones. So the new ones that affect the flow are spelled here, and others
 * that it would get wrong are shown as their bits.
 */
#include <stdio.h>

#include "decoders/capstone.h"
#include "decoders/disassemble.h"

/*
 * In a text, %T is the branch's target, %C its condition, and %L the label where a return address
 * was signed. A small letter is an operand, and the number after it is its lowest bit:
 *   x  a 64-bit register   s  the same, where 31 is SP   v  a register as wide as bit 31 says
 *   r  an AArch32 register   i  a 6-bit number           e  the size of a vector's elements
 * No text means that only the bits are shown. The first that matches applies.
 */
struct spelling {
	uint32_t mask, value;
	const char *text;
};

static const struct spelling a64[] = {
	{ 0xff000010, 0x54000010, "bc.%C %T" },
	{ 0x7f00c000, 0x74000000, "cb%C %v0, %v16, %T" },
	{ 0xff00c000, 0x74008000, "cbb%C %v0, %v16, %T" },
	{ 0xff00c000, 0x7400c000, "cbh%C %v0, %v16, %T" },
	{ 0x7f004000, 0x75000000, "cb%C %v0, %i15, %T" },
	{ 0xffffffff, 0xd65f0bff, "retaa" },
	{ 0xffffffff, 0xd65f0fff, "retab" },
	{ 0xffffffe0, 0xd65f0be0, "retaasppcr %x0" },
	{ 0xffffffe0, 0xd65f0fe0, "retabsppcr %x0" },
	{ 0xffe0001f, 0x5500001f, "retaasppc %L" },
	{ 0xffe0001f, 0x5520001f, "retabsppc %L" },
	{ 0xfffffc1f, 0xd61f081f, "braaz %x5" },
	{ 0xfffffc1f, 0xd61f0c1f, "brabz %x5" },
	{ 0xfffffc1f, 0xd63f081f, "blraaz %x5" },
	{ 0xfffffc1f, 0xd63f0c1f, "blrabz %x5" },
	{ 0xfffffc00, 0xd71f0800, "braa %x5, %s0" },
	{ 0xfffffc00, 0xd71f0c00, "brab %x5, %s0" },
	{ 0xfffffc00, 0xd73f0800, "blraa %x5, %s0" },
	{ 0xfffffc00, 0xd73f0c00, "blrab %x5, %s0" },
	{ 0xffffffff, 0xd69f0bff, "eretaa" },
	{ 0xffffffff, 0xd69f0fff, "eretab" },
	{ 0xffffffff, 0xd6ff03e0, "texit" },
	{ 0xffffffff, 0xd6ff07e0, "texit nb" },
	{ 0xffffffe0, 0xd5233060, "tstart %x0" },
	{ 0xffffffe0, 0xd5233160, "ttest %x0" },
	{ 0xffffffff, 0xd503307f, "tcommit" },
	{ 0xffffffe0, 0xd5031000, "wfet %x0" },
	{ 0xffffffe0, 0xd5031020, "wfit %x0" },
	{ 0 },
};

/* The first halfword is on top. */
static const struct spelling m_profile[] = {
	{ 0xff870000, 0x47040000, "bxns %r19" },
	{ 0xff870000, 0x47840000, "blxns %r19" },
	{ 0xffffffff, 0xe97fe97f, "sg" },
	{ 0xfffff001, 0xf00fc001, "le lr, %T" },
	{ 0xfffff001, 0xf01fc001, "letp lr, %T" },
	{ 0xfffff001, 0xf02fc001, "le %T" },
	{ 0xfff0f001, 0xf040c001, "wls lr, %r16, %T" },
	{ 0xffc0f001, 0xf000c001, "wlstp.%e20 lr, %r16, %T" },
	{ 0xffffffff, 0xf00fe001, "lctp" },
	{ 0xfff0ffff, 0xf040e001, "dls lr, %r16" },
	{ 0xffc0ffff, 0xf000e001, "dlstp.%e20 lr, %r16" },
	{ 0xffffffff, 0xf3af800d, "pacbti r12, lr, sp" },
	{ 0xffffffff, 0xf3af800f, "bti" },
	{ 0xffffffff, 0xf3af801d, "pac r12, lr, sp" },
	{ 0xffffffff, 0xf3af802d, "aut r12, lr, sp" },
	{ 0xfff00ff0, 0xfb500f10, "bxaut %r12, %r16, %r0" },
	{ 0xfff00ff0, 0xfb500f00, NULL }, /* AUTG */
	{ 0xfff0f0f0, 0xfb60f000, NULL }, /* PACG */
	{ 0xf800d001, 0xf000c001, NULL }, /* BF and its like, VCTP */
	{ 0xfff0f000, 0xe840f000, NULL }, /* TT */
	{ 0xffff0000, 0xe89f0000, NULL }, /* CLRM */
	{ 0xffbf0e00, 0xec9f0a00, NULL }, /* VSCCLRM */
	{ 0xfff08000, 0xea508000, NULL }, /* CSEL and its like */
	{ 0xfff0000d, 0xea50000d, NULL }, /* shifts of two registers */
	{ 0 },
};

static const char *condition_of(uint32_t opcode)
{
	static const char *const by_flags[] = { "eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc",
						"hi", "ls", "ge", "lt", "gt", "le", "al", "nv" };
	static const char *const by_comparison[2][8] = {
		{ "gt", "ge", "hi", "hs", "?", "?", "eq", "ne" }, /* with a register */
		{ "gt", "lt", "hi", "lo", "?", "?", "eq", "ne" }, /* with a number */
	};

	return hwt_field(opcode, 29, 1)
		       ? by_comparison[hwt_field(opcode, 24, 1)][hwt_field(opcode, 21, 3)]
		       : by_flags[hwt_field(opcode, 0, 4)];
}

static void put_register(FILE *out, char kind, uint32_t opcode, unsigned bit)
{
	static const char *const from_r13[] = { "sp", "lr", "pc" };
	unsigned number = (unsigned)hwt_field(opcode, bit, kind == 'r' ? 4 : 5);
	char letter = kind == 'r' ? 'r' : kind == 'v' && !hwt_field(opcode, 31, 1) ? 'w' : 'x';

	if (kind == 'r' && number >= 13)
		fputs(from_r13[number - 13], out);
	else if (number == 31 && kind == 's')
		fputs("sp", out);
	else if (number == 31)
		fprintf(out, "%czr", letter);
	else
		fprintf(out, "%c%u", letter, number);
}

static void expand(FILE *out, const char *text, uint32_t opcode, uint64_t target)
{
	for (const char *mark; (mark = strchr(text, '%'));) {
		char *rest, kind = mark[1];
		unsigned bit = kind >= 'a' ? (unsigned)strtoul(mark + 2, &rest, 10) : 0;

		fwrite(text, 1, (size_t)(mark - text), out);
		text = kind >= 'a' ? rest : mark + 2;
		if (kind == 'T')
			fprintf(out, "#%#" PRIx64, target);
		else if (kind == 'L')
			fprintf(out, "#%#" PRIx64, target - 4 - 4 * hwt_field(opcode, 5, 16));
		else if (kind == 'C')
			fputs(condition_of(opcode), out);
		else if (kind == 'i')
			fprintf(out, "#%" PRIu64, hwt_field(opcode, bit, 6));
		else if (kind == 'e')
			fprintf(out, "%u", 8u << hwt_field(opcode, bit, 2));
		else
			put_register(out, kind, opcode, bit);
	}
	fputs(text, out);
}

static bool spell_ourselves(const char *text, uint32_t opcode, uint64_t target,
			    struct hwt_insn_text *out)
{
	FILE *stream = text ? fmemopen(out->text, sizeof(out->text), "w") : NULL;

	if (!stream)
		return false;
	expand(stream, text, opcode, target);
	return fclose(stream) == 0;
}

static bool is_m_profile(enum hwt_mode mode)
{
	return mode == HWT_MODE_T32_M || mode == HWT_MODE_T32_M_WFX;
}

/* NULL if the instruction is left to capstone. */
static const struct spelling *find_spelling(uint32_t opcode, enum hwt_mode mode)
{
	const struct spelling *spelling = hwt_mode_is_a64(mode) ? a64
					  : is_m_profile(mode)	? m_profile
								: NULL;

	while (spelling && (opcode & spelling->mask) != spelling->value)
		spelling++;
	return spelling && spelling->mask ? spelling : NULL;
}

static bool ask_capstone(csh *handle, cs_arch arch, cs_mode mode, struct hwt_cursor code,
			 uint64_t address, struct hwt_insn_text *out)
{
	struct hwt_error ignored;
	cs_insn *insn;

	if (hwt_capstone_load(&ignored) != HWT_OK) {
		*out = (struct hwt_insn_text){ "(install " HWT_CAPSTONE_SONAME
					       " to list Arm code)" };
		return true;
	}
	if (!*handle && hwt_capstone.open(arch, mode, handle) != CS_ERR_OK)
		return false;
	if (hwt_capstone.disasm(*handle, code.at, hwt_cursor_left(&code), address, 1, &insn) != 1)
		return false;
	snprintf(out->text, sizeof(out->text), "%s%s%s", insn->mnemonic, *insn->op_str ? " " : "",
		 insn->op_str);
	hwt_capstone.free(insn, 1);
	return true;
}

/* Newer floating-point and vector instructions took the encodings of these coprocessors. */
static bool names_reused_coprocessor(const char *text, enum hwt_mode mode)
{
	const char *operands = strchr(text, ' ');
	unsigned long number = operands && operands[1] == 'p' ? strtoul(operands + 2, NULL, 10) : 0;

	return number >= 8 && number <= (is_m_profile(mode) ? 15 : 13);
}

/* Armv8 both adds to AArch32 and takes from it, and the trace does not say which this is. */
static bool spell_by_capstone(struct hwt_disassembler *disassembler, struct hwt_cursor code,
			      enum hwt_mode mode, uint64_t address, struct hwt_insn_text *out)
{
	csh *handles = disassembler->capstone[mode];
	cs_mode set = (hwt_mode_is_t32(mode) ? CS_MODE_THUMB : CS_MODE_ARM) |
		      (is_m_profile(mode) ? CS_MODE_MCLASS : 0);

	if (hwt_mode_is_a64(mode))
		return ask_capstone(handles, CS_ARCH_ARM64, set, code, address, out);
	for (int is_v8 = 0; is_v8 <= 1; is_v8++) {
		if (ask_capstone(&handles[is_v8], CS_ARCH_ARM, is_v8 ? set | CS_MODE_V8 : set, code,
				 address, out) &&
		    !names_reused_coprocessor(out->text, mode))
			return true;
	}
	return false;
}

struct hwt_insn_text hwt_arm_spell(struct hwt_disassembler *disassembler, struct hwt_cursor code,
				   enum hwt_mode mode, uint64_t address)
{
	struct hwt_cursor ahead = code, bits = code;
	struct hwt_insn_text out = { "(cut short)" };
	struct hwt_insn insn;

	if (!hwt_arm_next(&ahead, mode, &insn))
		return out;

	uint32_t opcode = hwt_arm_opcode(&bits, mode, insn.size);
	uint64_t target = address + insn.size + (uint64_t)insn.displacement;
	const struct spelling *spelling = find_spelling(opcode, mode);

	if (spelling ? !spell_ourselves(spelling->text, opcode, target, &out)
		     : !spell_by_capstone(disassembler, code, mode, address, &out))
		snprintf(out.text, sizeof(out.text), ".inst %#x",
			 insn.size == 2 ? opcode >> 16 : opcode);
	return out;
}

void hwt_disassembler_fini(struct hwt_disassembler *disassembler)
{
	for (size_t mode = 0; mode < HWT_MODE_COUNT; mode++) {
		for (size_t i = 0; i < HWT_COUNT(disassembler->capstone[mode]); i++) {
			if (disassembler->capstone[mode][i])
				hwt_capstone.close(&disassembler->capstone[mode][i]);
		}
	}
}
