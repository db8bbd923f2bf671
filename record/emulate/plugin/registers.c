/*
 * Reads the guest's registers, which QEMU 7.2 does not show a plugin. They start QEMU's state of a
 * CPU, and translated code keeps a pointer to that in a fixed register of the host.
 */
#include "record/emulate/plugin/plugin.h"

/* In words. Where the PC is depends on QEMU's version, but it is among the first. */
#define WORDS_TO_SEARCH 64

enum {
	X86_RDX = 2,
	X86_RSP = 4,
	A64_X19 = 8 + 19,
	A64_X28 = 8 + 28,
	A64_SP = 8 + 31
};

static __thread const uint64_t *state;
static size_t pc_index; /* 0 until it is known */

/* `first_pc` is 0 except in the program's first block, when no other register holds that value. */
__attribute__((used)) static void note_state(unsigned vcpu, uint64_t first_pc,
					     const uint64_t *found)
{
	(void)vcpu;
	state = found;
	for (size_t i = 0; first_pc && !pc_index && i < WORDS_TO_SEARCH; i++)
		pc_index = found[i] == first_pc ? i : 0;
}

#ifdef QEMU_PASS_CPU_STATE
QEMU_PASS_CPU_STATE(on_thread_entry, note_state);
qemu_execution_fn on_thread_entry;
#else
#define on_thread_entry NULL
#endif

/* Every thread but the first starts just after a system call. The page before may be unmapped. */
static bool may_start_thread(uint64_t address)
{
	bool is_x86 = plugin.mode == HWT_MODE_X86_64;
	size_t size = is_x86 ? 2 : 4;

	return address % HWT_EMU_PAGE < size ||
	       memcmp(guest_memory(address - size), is_x86 ? "\x0f\x05" : "\x01\x00\x00\xd4",
		      size) == 0;
}

void registers_watch_block(struct qemu_block *block, uint64_t start)
{
	qemu_execution_fn *callback = on_thread_entry;

	if (callback && (!state || may_start_thread(start)))
		qemu_plugin_register_vcpu_tb_exec_cb(block, callback, QEMU_NEEDS_NO_REGISTERS,
						     (void *)(uintptr_t)(state ? 0 : start));
}

bool registers_pc(uint64_t *pc)
{
	if (!state || !pc_index)
		return false;
	*pc = state[pc_index];
	return true;
}

/* A handler can also be called like any function, so these check that there is a signal frame. */
static bool read_x86_frame(uint64_t *pc)
{
	const uint64_t context = state[X86_RSP] + 8, rip_offset = 168;

	return state[X86_RDX] == context && read_guest(context + rip_offset, pc, sizeof(*pc));
}

static bool read_a64_frame(uint64_t *pc)
{
	const uint64_t registers_offset = 312;
	struct {
		uint64_t x[31], sp, pc;
	} saved;

	if (!read_guest(state[A64_SP] + registers_offset, &saved, sizeof(saved)))
		return false;
	*pc = saved.pc;
	return saved.sp &&
	       memcmp(&saved.x[19], &state[A64_X19], (A64_X28 - A64_X19 + 1) * sizeof(*state)) == 0;
}

bool registers_interrupted_pc(uint64_t *pc)
{
	return state && pc_index &&
	       (plugin.mode == HWT_MODE_X86_64 ? read_x86_frame : read_a64_frame)(pc);
}
