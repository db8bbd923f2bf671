/* Starts the plugin, and instruments each block that QEMU translates. */
#include "record/emulate/system/plugin/plugin.h"

#include <stdlib.h>

#include "base/text.h"
#include "record/emulate/block.h"

#define LONGEST_INSN 4

struct plugin plugin;

void refuse(const char *reason)
{
	hwt_emu_send(plugin.channel,
		     (struct hwt_emu_message){ .kind = HWT_SYSTEM_REFUSAL,
					       .size = (uint32_t)strlen(reason) },
		     reason);
}

uint32_t send_translation(const struct hwt_system_translation *block)
{
	struct hwt_emu_message message = { .kind = HWT_SYSTEM_TRANSLATION,
					   .size = sizeof(*block) + block->size,
					   .value = plugin.channel->block_count++ };

	hwt_emu_send(plugin.channel, message, block);
	return (uint32_t)message.value;
}

/* False if QEMU read no whole instruction, and only raises an exception there. */
static bool append_instruction(struct hwt_system_translation *block, const struct qemu_insn *insn)
{
	size_t size = qemu_plugin_insn_size(insn);
	uint8_t *room = block->code + block->size;
	struct hwt_cursor code = hwt_cursor_over(room, size);

	if (!size || size > LONGEST_INSN || !qemu_copy_insn(insn, room, size))
		return false;
	if (!hwt_arm_next(&code, is_m_profile() ? HWT_MODE_T32 : HWT_MODE_A64, &block->last))
		return false;
	block->size += block->last.size;
	return true;
}

/* By Linux's boot protocol for arm64, an Image is entered at its page-aligned header. */
static void look_for_linux(const struct hwt_system_translation *block, const void *memory)
{
	const size_t header_size = 64, size_at = 16, magic_at = 56;
	struct hwt_cursor header = hwt_cursor_over(memory, header_size), magic = header;

	if (!memory || block->origin % HWT_EMU_PAGE || is_m_profile())
		return;
	hwt_cursor_skip(&header, size_at);
	hwt_cursor_skip(&magic, magic_at);
	if (hwt_text_take(&magic, "ARM\x64"))
		hwt_emu_send(plugin.channel,
			     (struct hwt_emu_message){ .kind = HWT_SYSTEM_LINUX,
						       .value = hwt_cursor_u64(&header),
						       .address = block->host },
			     NULL);
}

static void watch_last(const struct hwt_system_translation *block, struct qemu_insn *last)
{
	const uint32_t a64_wfi = 0xd503207f, thumb_wfi = 0xbf30, wide_thumb_wfi = 0x8003f3af;
	const uint32_t write_context_id = 0xd518d020, source = 0x1f;
	struct hwt_cursor code =
		hwt_cursor_over(block->code + block->size - block->last.size, block->last.size);
	uint32_t opcode = (uint32_t)hwt_cursor_uint(&code, block->last.size);
	qemu_execution_fn *callback = NULL;

	if (hwt_system_may_loop(block))
		callback = on_last_instruction;
	else if (is_m_profile() ? opcode == thumb_wfi || opcode == wide_thumb_wfi
				: opcode == a64_wfi)
		callback = on_wait;
	else if (!is_m_profile() && (opcode & ~source) == write_context_id)
		callback = on_context_id;
	if (callback)
		qemu_plugin_register_vcpu_insn_exec_cb(last, callback, QEMU_NEEDS_NO_REGISTERS,
						       (void *)(uintptr_t)(opcode & source));
}

static void on_translation(struct qemu_block *translated)
{
	union {
		struct hwt_system_translation block;
		uint8_t room[sizeof(struct hwt_system_translation) +
			     (size_t)HWT_EMU_MOST_INSNS * LONGEST_INSN];
	} made;
	struct hwt_system_translation *block = &made.block;
	size_t count = hwt_min(qemu_plugin_tb_n_insns(translated), HWT_EMU_MOST_INSNS);

	if (!count || plugin.channel->closed)
		return;

	const void *memory = qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(translated, 0));
	*block = (struct hwt_system_translation){ .host = (uintptr_t)memory,
						  .origin = qemu_plugin_tb_vaddr(translated) };
	for (size_t i = 0; i < count; i++) {
		if (!append_instruction(block, qemu_plugin_tb_get_insn(translated, i)))
			return;
	}
	look_for_linux(block, memory);
	qemu_plugin_register_vcpu_tb_exec_cb(translated, on_block, QEMU_NEEDS_NO_REGISTERS,
					     (void *)(uintptr_t)send_translation(block));
	watch_last(block, qemu_plugin_tb_get_insn(translated, count - 1));
}

/* A CPU that ends QEMU itself, as by semihosting, leaves the others running. */
static void on_exit_of_qemu(void)
{
	for (unsigned i = 0; !cpu_of_thread() && i < plugin.cpu_count; i++)
		cpu_send(&plugin.cpus[i], HWT_SYSTEM_STOPPED, 0, 0);
}

/* Programs that QEMU starts are to get only what the user preloads, which follows us. */
static void restore_environment(void)
{
	const char *preloaded = getenv("LD_PRELOAD");
	const char *others = preloaded ? strchr(preloaded, ':') : NULL;

	if (others)
		setenv("LD_PRELOAD", others + 1, true);
	else
		unsetenv("LD_PRELOAD");
}

static bool make_cpus(struct hwt_emu_channel *channel, unsigned count)
{
	plugin.cpus = aligned_alloc(_Alignof(struct cpu), count * sizeof(struct cpu));
	if (!plugin.cpus)
		return false;
	plugin.cpu_count = count;
	for (unsigned i = 0; i < count; i++)
		plugin.cpus[i] = (struct cpu){ .ring = &channel->rings[i], .number = i };
	return true;
}

int qemu_plugin_install(uint64_t id, const struct qemu_info *info, int argc, char **argv)
{
	struct hwt_emu_channel *channel = NULL;

	restore_environment();
	for (int i = 0; i < argc; i++) {
		if (hwt_starts_with(argv[i], "channel="))
			channel = hwt_emu_channel_attach(
				(int)strtol(strchr(argv[i], '=') + 1, NULL, 10));
		plugin.shows_exceptions |= strcmp(argv[i], "show=int") == 0;
		plugin.shows_resets |= strcmp(argv[i], "show=cpu_reset") == 0;
	}
	if (!channel || !info->is_system ||
	    !make_cpus(channel, (unsigned)hwt_min((unsigned)info->most_cpus, HWT_EMU_RINGS)))
		return -1;
	plugin.channel = channel;
	qemu_register(id, (struct qemu_callbacks){ .translation = on_translation,
						   .exit = on_exit_of_qemu });
	return 0;
}
