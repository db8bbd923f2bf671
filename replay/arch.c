#include "replay/arch.h"

#include <elf.h>

#include "replay/packet.h"

#define CPSR_THUMB 0x20

// clang-format off
static const struct hwt_arch
	x86_64 = { "i386:x86-64", EM_X86_64, 8, .sp = 7, .pc = 16, .ra = 16,
		   .gdb_order = "\0\3\2\1\4\5\6\7\10\11\12\13\14\15\16\17\20" },
	x86_32 = { "i386", EM_386, 4, .sp = 4, .pc = 8, .ra = 8 },
	aarch64 = { "aarch64", EM_AARCH64, 8, .sp = 31, .pc = 32, .ra = 30,
		    .sigcontext_offsets = { 312 } },
	arm = { "arm", EM_ARM, 4, .sp = 13, .pc = 15, .ra = 14,
		.feature = "org.gnu.gdb.arm.core", .status_register = "cpsr",
		.sigcontext_offsets = { 32, 160 } },
	arm_m = { "arm", EM_ARM, 4, .sp = 13, .pc = 15, .ra = 14,
		  .feature = "org.gnu.gdb.arm.m-profile", .status_register = "xpsr",
		  .is_always_thumb = true };
// clang-format on

const struct hwt_arch *hwt_arch_of(enum hwt_mode mode)
{
	if (mode < HWT_MODE_A64)
		return mode == HWT_MODE_X86_64 ? &x86_64 : &x86_32;
	if (hwt_mode_is_a64(mode))
		return &aarch64;
	return mode == HWT_MODE_T32_M || mode == HWT_MODE_T32_M_WFX ? &arm_m : &arm;
}

/* Firmware is called Linux too, because only then does GDB ask for a list of libraries. */
void hwt_arch_describe(const struct hwt_arch *arch, struct hwt_buffer *out)
{
	hwt_buffer_printf(out, "<target><architecture>%s</architecture><osabi>GNU/Linux</osabi>",
			  arch->name);
	if (arch->feature) {
		hwt_buffer_printf(out, "<feature name=\"%s\">", arch->feature);
		for (unsigned i = 0; i < arch->sp; i++)
			hwt_buffer_printf(out, "<reg name=\"r%u\" bitsize=\"32\"/>", i);
		hwt_buffer_printf(out,
				  "<reg name=\"sp\" bitsize=\"32\" type=\"data_ptr\"/>"
				  "<reg name=\"lr\" bitsize=\"32\"/>"
				  "<reg name=\"pc\" bitsize=\"32\" type=\"code_ptr\"/>"
				  "<reg name=\"%s\" bitsize=\"32\"/></feature>",
				  arch->status_register);
	}
	hwt_buffer_text(out, "</target>");
}

static void put_register(const struct hwt_arch *arch, bool is_known, uint64_t value,
			 struct hwt_buffer *out)
{
	if (is_known && value <= hwt_mask(8 * arch->word_size))
		hwt_packet_put_hex(out, hwt_cursor_over(&value, arch->word_size));
	else
		hwt_buffer_put(out, "xxxxxxxxxxxxxxxx", 2 * (size_t)arch->word_size);
}

/* GDB takes the registers that a short reply leaves out to be unavailable. */
void hwt_arch_put_registers(const struct hwt_arch *arch, const struct hwt_registers *registers,
			    enum hwt_mode mode, struct hwt_buffer *out)
{
	for (unsigned i = 0; i <= arch->pc; i++) {
		unsigned number = arch->gdb_order ? (unsigned)arch->gdb_order[i] : i;

		put_register(arch, hwt_register_is_known(registers, number),
			     registers->values[number], out);
	}

	/* GDB needs this one bit to disassemble stripped code, and takes only whole registers. */
	if (arch->status_register)
		put_register(arch, !arch->is_always_thumb, hwt_mode_is_t32(mode) ? CPSR_THUMB : 0,
			     out);
}
