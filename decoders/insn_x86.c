#include <Zydis/Zydis.h>

#include "decoders/disassemble.h"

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

bool hwt_x86_next_with_key(struct hwt_cursor *code, enum hwt_mode mode, struct hwt_insn *insn,
			   size_t *key_size)
{
	ZydisDecoder decoder = decoder_for(mode);
	ZydisDecodedInstruction x86;

	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, code->at,
						      hwt_cursor_left(code), &x86)))
		return false;
	*insn = classify(&x86);
	insn->size = x86.length;
	if (hwt_exit_is_direct(insn->exit))
		insn->displacement = (int32_t)x86.raw.imm[0].value.s;

	/* In 3DNow!, the opcode comes last. */
	if (x86.encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW)
		*key_size = x86.length;
	else
		*key_size = x86.raw.disp.size	  ? x86.raw.disp.offset
			    : x86.raw.imm[0].size ? x86.raw.imm[0].offset
						  : x86.length;
	return hwt_cursor_skip(code, x86.length);
}

bool hwt_x86_next(struct hwt_cursor *code, enum hwt_mode mode, struct hwt_insn *insn)
{
	return hwt_x86_next_with_key(code, mode, insn, &(size_t){ 0 });
}

bool hwt_x86_can_fault(struct hwt_cursor code, enum hwt_mode mode)
{
	ZydisDecoder decoder = decoder_for(mode);
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction x86;

	if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.at, hwt_cursor_left(&code), &x86,
					       operands)))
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

bool hwt_x86_spell(struct hwt_cursor code, enum hwt_mode mode, uint64_t address,
		   struct hwt_insn_text *out)
{
	ZydisDecoder decoder = decoder_for(mode);
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction x86;
	ZydisFormatter formatter;

	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
				  ZYDIS_PADDING_DISABLED);
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.at, hwt_cursor_left(&code), &x86,
						   operands)) &&
	       ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &x86, operands,
							    x86.operand_count_visible, out->text,
							    sizeof(out->text), address, NULL));
}
