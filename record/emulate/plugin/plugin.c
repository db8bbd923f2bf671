/* Starts the plugin, and instruments each block that QEMU translates. */
#include "record/emulate/plugin/plugin.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "record/emulate/block.h"

struct plugin plugin;

static void watch_instructions(struct qemu_block *translated, const struct hwt_emu_block *block)
{
	unsigned fault_point = 0;

	for (size_t i = 0; i < qemu_plugin_tb_n_insns(translated); i++) {
		struct qemu_insn *insn = qemu_plugin_tb_get_insn(translated, i);

		if (fault_point < block->fault_point_count &&
		    qemu_plugin_insn_vaddr(insn) >
			    block->start + block->fault_points[fault_point]) {
			thread_watch_fault_point(insn);
			fault_point++;
		}
		if (plugin.channel->wants_answers)
			thread_watch_answer(insn);
	}
}

static void on_translation(struct qemu_block *translated)
{
	union hwt_emu_largest_block made;
	struct hwt_cursor insns[HWT_EMU_MOST_INSNS];
	size_t count = hwt_min(qemu_plugin_tb_n_insns(translated), HWT_EMU_MOST_INSNS);
	uint64_t start = qemu_plugin_tb_vaddr(translated);
	const void *memory =
		count ? qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(translated, 0)) : NULL;

	if (!memory || plugin.channel->closed)
		return;
	plugin.guest_base = (uintptr_t)memory - start;
	for (size_t i = 0; i < count; i++) {
		const struct qemu_insn *insn = qemu_plugin_tb_get_insn(translated, i);

		insns[i] = hwt_cursor_over(guest_memory(qemu_plugin_insn_vaddr(insn)),
					   qemu_plugin_insn_size(insn));
	}
	hwt_emu_describe_block(&made.block, start, insns, count, plugin.mode);
	if (!made.block.size)
		return;
	code_check(start, made.block.size);

	struct hwt_emu_message message = {
		.kind = HWT_EMU_BLOCK,
		.size = (uint32_t)hwt_emu_block_bytes(made.block.fault_point_count),
		.value = plugin.channel->block_count++,
	};
	thread_send(message, &made.block);
	registers_watch_block(translated, start);
	thread_watch_block(translated, (uint32_t)message.value, start);
	watch_instructions(translated, &made.block);
}

static void take_argument(const char *argument)
{
	const char *value = strchr(argument, '=');

	if (!value++)
		return;
	if (strncmp(argument, "channel=", 8) == 0)
		plugin.channel_id = (int)strtol(value, NULL, 10);
	else if (strncmp(argument, "comm=", 5) == 0)
		memcpy(plugin.comm, value, strnlen(value, sizeof(plugin.comm) - 1));
	else if (strncmp(argument, "executable=", 11) == 0 && !realpath(value, plugin.executable))
		plugin.executable[0] = '\0';
}

/*
 * QEMU maps its buffer for translated code next. The channel is large, and must not come between
 * that and this plugin: the callbacks would be out of reach of a direct call, and an indirect one
 * in every block is mostly mispredicted.
 */
static struct hwt_emu_channel *attach_out_of_the_way(int id)
{
	const size_t gap_size = HWT_MIB(512);
	void *gap = mmap(NULL, gap_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct hwt_emu_channel *channel = hwt_emu_channel_attach(id);

	if (gap != MAP_FAILED)
		munmap(gap, gap_size);
	return channel;
}

int qemu_plugin_install(uint64_t id, const struct qemu_info *info, int argc, char **argv)
{
	if (!argc) {
		plugin.spare_id = id;
		return 0;
	}
	plugin.channel_id = -1;
	for (int i = 0; i < argc; i++)
		take_argument(argv[i]);
	plugin.pid = getpid();
	plugin.mode = strcmp(info->target_name, "aarch64") == 0 ? HWT_MODE_A64 : HWT_MODE_X86_64;
	plugin.channel = attach_out_of_the_way(plugin.channel_id);

	/* If the recorder has gone, the program should still run. */
	if (!plugin.channel || plugin.channel->closed)
		return 0;
	if (!thread_init())
		return -1;
	code_init();
	qemu_register(id, (struct qemu_callbacks){ .translation = on_translation,
						   .syscall = on_syscall,
						   .syscall_return = on_syscall_return });
	return 0;
}
