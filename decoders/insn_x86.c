#include <Zydis/Zydis.h>
#include <stdio.h>

#include "decoders/disassemble.h"
#include "decoders/insn_x86_common.h"
#include "decoders/insn_x86_encoding.h"

static ZydisDecoder decoder_for(enum hwt_mode mode)
{
	ZydisDecoder decoder;

	if (mode == HWT_MODE_X86_64)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	else if (mode == HWT_MODE_X86_32)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
	else
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_16, ZYDIS_STACK_WIDTH_16);
	return decoder;
}

static struct hwt_insn branch(enum hwt_exit exit, unsigned flags)
{
	return (struct hwt_insn){ .exit = exit, .flags = (uint8_t)(HWT_BRANCH | flags) };
}

static struct hwt_insn transfer(const ZydisDecodedInstruction *x86, enum hwt_exit direct,
				enum hwt_exit indirect, unsigned flags)
{
	if (x86->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
		return branch(HWT_EXIT_FAR, flags);
	return branch(x86->raw.imm[0].is_relative ? direct : indirect, flags);
}

static struct hwt_insn classify(const ZydisDecodedInstruction *x86)
{
	switch (x86->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return transfer(x86, HWT_EXIT_JUMP, HWT_EXIT_INDIRECT_JUMP, 0);
	case ZYDIS_MNEMONIC_CALL:
		return transfer(x86, HWT_EXIT_CALL, HWT_EXIT_INDIRECT_CALL, HWT_BRANCH_CALL);
	case ZYDIS_MNEMONIC_RET:
		return transfer(x86, HWT_EXIT_RETURN, HWT_EXIT_RETURN, HWT_BRANCH_RETURN);
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_SYSENTER:
		return branch(HWT_EXIT_FAR, HWT_BRANCH_CALL | HWT_BRANCH_SYSCALL);
	case ZYDIS_MNEMONIC_SYSRET:
	case ZYDIS_MNEMONIC_SYSEXIT:
		return branch(HWT_EXIT_FAR, HWT_BRANCH_RETURN | HWT_BRANCH_SYSCALL);
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_VMCALL:
		return branch(HWT_EXIT_FAR, HWT_BRANCH_CALL | HWT_BRANCH_INTERRUPT);
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_UIRET:
	case ZYDIS_MNEMONIC_VMLAUNCH:
	case ZYDIS_MNEMONIC_VMRESUME:
		return branch(HWT_EXIT_FAR, HWT_BRANCH_RETURN | HWT_BRANCH_INTERRUPT);
	case ZYDIS_MNEMONIC_PTWRITE:
		return (struct hwt_insn){ .exit = HWT_EXIT_WAYPOINT };
	case ZYDIS_MNEMONIC_XBEGIN: /* its target is reached only by an abort, which PT reports */
		break;
	default:
		if (x86->raw.imm[0].is_relative)
			return branch(HWT_EXIT_CONDITIONAL, HWT_BRANCH_CONDITIONAL);
	}
	return (struct hwt_insn){ .exit = HWT_EXIT_NONE };
}

/*
 * Zydis takes some of today's encodings for those of Knights Corner, a coprocessor that had no
 * Intel PT.
 */
static bool is_misread(const ZydisDecodedInstruction *x86)
{
	return x86->encoding == ZYDIS_INSTRUCTION_ENCODING_MVEX ||
	       x86->meta.isa_ext == ZYDIS_ISA_EXT_KNC || x86->meta.isa_ext == ZYDIS_ISA_EXT_KNCV;
}

static bool decode_whole(struct hwt_cursor code, enum hwt_mode mode, ZydisDecodedInstruction *x86,
			 ZydisDecodedOperand operands[static ZYDIS_MAX_OPERAND_COUNT])
{
	ZydisDecoder decoder = decoder_for(mode);

	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.at, hwt_cursor_left(&code), x86,
						   operands)) &&
	       !is_misread(x86);
}

static size_t key_size_of(const ZydisDecodedInstruction *x86)
{
	/* In 3DNow!, the opcode comes last. */
	if (x86->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW)
		return x86->length;
	if (x86->raw.disp.size)
		return x86->raw.disp.offset;
	return x86->raw.imm[0].size ? x86->raw.imm[0].offset : x86->length;
}

static bool decode_by_zydis(struct hwt_cursor code, enum hwt_mode mode, struct hwt_insn *insn,
			    size_t *key_size)
{
	ZydisDecoder decoder = decoder_for(mode);
	ZydisDecodedInstruction x86;

	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, code.at,
						      hwt_cursor_left(&code), &x86)) ||
	    is_misread(&x86))
		return false;
	*insn = classify(&x86);
	insn->size = x86.length;
	if (hwt_exit_is_direct(insn->exit))
		insn->displacement = (int32_t)x86.raw.imm[0].value.s;
	*key_size = key_size_of(&x86);

	/* A Zydis that knows one of the new branches does not say that it is one. */
	if (x86.opcode == (x86.opcode_map == ZYDIS_OPCODE_MAP_0F ? 0x01 : 0xa1) &&
	    insn->exit == HWT_EXIT_NONE)
		hwt_x86_decode_new(code, mode, insn);
	return true;
}

static HWT_COLD bool decode_newer_than_zydis(struct hwt_cursor code, enum hwt_mode mode,
					     struct hwt_insn *insn)
{
	uint8_t copy[HWT_X86_LONGEST_INSN];
	size_t size = hwt_min(hwt_cursor_left(&code), sizeof(copy));
	struct hwt_cursor bytes = hwt_cursor_over(copy, size);

	hwt_cursor_read(&code, copy, size);
	return (mode == HWT_MODE_X86_64 && hwt_x86_replace_rex2(copy, size) &&
		decode_by_zydis(bytes, mode, insn, &(size_t){ 0 })) ||
	       hwt_x86_decode_new(bytes, mode, insn);
}

bool hwt_x86_next_with_key(struct hwt_cursor *code, enum hwt_mode mode, struct hwt_insn *insn,
			   size_t *key_size)
{
	if (!decode_by_zydis(*code, mode, insn, key_size)) {
		if (!decode_newer_than_zydis(*code, mode, insn))
			return false;
		*key_size = insn->size;
	}
	return hwt_cursor_skip(code, insn->size);
}

bool hwt_x86_next(struct hwt_cursor *code, enum hwt_mode mode, struct hwt_insn *insn)
{
	return (mode == HWT_MODE_X86_64 && hwt_x86_next_common(code, insn)) ||
	       hwt_x86_next_with_key(code, mode, insn, &(size_t){ 0 });
}

bool hwt_x86_can_fault(struct hwt_cursor code, enum hwt_mode mode)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction x86;

	if (!decode_whole(code, mode, &x86, operands))
		return true;
	if (x86.mnemonic == ZYDIS_MNEMONIC_NOP)
		return false;
	for (size_t i = 0; i < x86.operand_count; i++) {
		if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    operands[i].mem.type != ZYDIS_MEMOP_TYPE_AGEN)
			return true;
	}
	return x86.mnemonic == ZYDIS_MNEMONIC_DIV || x86.mnemonic == ZYDIS_MNEMONIC_IDIV ||
	       x86.mnemonic == ZYDIS_MNEMONIC_FWAIT || x86.meta.category == ZYDIS_CATEGORY_IO ||
	       x86.meta.category == ZYDIS_CATEGORY_SYSTEM ||
	       (x86.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED);
}

/* New prefetches take the place of reserved NOPs, and WBNOINVD is WBINVD with a prefix. */
static bool is_misnamed(const ZydisDecodedInstruction *x86)
{
	if (x86->mnemonic == ZYDIS_MNEMONIC_WBINVD)
		return x86->raw.prefix_count;
	return x86->mnemonic == ZYDIS_MNEMONIC_NOP && x86->opcode == 0x18 &&
	       x86->raw.modrm.mod != 3;
}

static bool spell_by_zydis(struct hwt_cursor code, enum hwt_mode mode, uint64_t address,
			   struct hwt_insn_text *out)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction x86;
	ZydisFormatter formatter;

	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
				  ZYDIS_PADDING_DISABLED);
	return decode_whole(code, mode, &x86, operands) && !is_misnamed(&x86) &&
	       ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &x86, operands,
							    x86.operand_count_visible, out->text,
							    sizeof(out->text), address, NULL));
}

struct hwt_insn_text hwt_x86_spell(struct hwt_cursor code, enum hwt_mode mode, uint64_t address)
{
	struct hwt_insn_text out;
	struct hwt_cursor ahead = code;
	struct hwt_insn insn;

	if (spell_by_zydis(code, mode, address, &out))
		return out;

	size_t size = hwt_x86_next(&ahead, mode, &insn) ? insn.size : 1;
	char *to = stpcpy(out.text, ".byte");

	for (size_t i = 0; i < size; i++)
		to += snprintf(to, sizeof(", 0xff"), "%s 0x%02x", i ? "," : "",
			       hwt_cursor_u8(&code));
	return out;
}
