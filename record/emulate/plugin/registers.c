/*
 * Reads the guest's registers, which QEMU 7.2 does not show a plugin. They start QEMU's state of a
 * CPU, and translated code keeps a pointer to that in a fixed register of the host.
 */
#include "record/emulate/plugin/plugin.h"

/* In words. Where the PC is depends on QEMU's version, but it is among the first. */
#define WORDS_TO_SEARCH 64

/* How much stack a signal handler is taken to use at most. */
#define DEEPEST_HANDLER HWT_MIB(1)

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

/* Where in a signal frame, from the handler's stack pointer, the interrupted state is. */
enum {
	X86_CONTEXT = 8,
	X86_SAVED_RIP = X86_CONTEXT + 168,
	A64_SAVED_X19 = 312 + 19 * 8,
	A64_SAVED_PC = 312 + 32 * 8
};

static uint64_t stack_pointer(void)
{
	return state[plugin.mode == HWT_MODE_X86_64 ? X86_RSP : A64_SP];
}

static bool read_saved_pc(uint64_t frame, uint64_t *pc)
{
	return read_guest(frame + (plugin.mode == HWT_MODE_X86_64 ? X86_SAVED_RIP : A64_SAVED_PC),
			  pc, sizeof(*pc));
}

/* A handler can also be called like any function. */
static bool has_signal_frame(void)
{
	uint64_t saved[A64_X28 - A64_X19 + 1];

	if (plugin.mode == HWT_MODE_X86_64)
		return state[X86_RDX] == stack_pointer() + X86_CONTEXT;
	return read_guest(stack_pointer() + A64_SAVED_X19, saved, sizeof(saved)) &&
	       memcmp(saved, &state[A64_X19], sizeof(saved)) == 0;
}

bool registers_find_signal_frame(struct signal_frame *frame)
{
	if (!state || !pc_index || !has_signal_frame())
		return false;
	frame->address = stack_pointer();
	return read_saved_pc(frame->address, &frame->pc);
}

/* After a longjmp the frame is below the stack pointer, or later calls have overwritten it. */
bool registers_are_inside(const struct signal_frame *frame)
{
	uint64_t pc;

	return frame->address && frame->address - stack_pointer() < DEEPEST_HANDLER &&
	       read_saved_pc(frame->address, &pc) && pc == frame->pc;
}
