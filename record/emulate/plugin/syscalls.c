/* Watches the system calls that change threads, processes, code and signal handlers. */
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "record/emulate/plugin/plugin.h"

enum call {
	OTHER,
	MMAP,
	MREMAP,
	SHMAT,
	SIGACTION,
	CLONE,
	FORK,
	EXECVE,
	EXECVEAT,
	EXIT,
	PRCTL,
	KILL,	/* its arguments are a process and a signal */
	TKILL,	/* a thread and a signal */
	TGKILL, /* all three */
};

/* The guest's numbers, which need not be the host's. */
static const uint8_t x86_calls[] = {
	[9] = MMAP,	[13] = SIGACTION, [25] = MREMAP, [30] = SHMAT, [56] = CLONE,
	[57] = FORK,	[58] = FORK,	  [59] = EXECVE, [60] = EXIT,  [62] = KILL,
	[129] = KILL,	[157] = PRCTL,	  [200] = TKILL, [231] = EXIT, [234] = TGKILL,
	[297] = TGKILL, [322] = EXECVEAT,
};
static const uint8_t a64_calls[] = {
	[93] = EXIT,	   [94] = EXIT,	   [129] = KILL,  [130] = TKILL,  [131] = TGKILL,
	[134] = SIGACTION, [138] = KILL,   [167] = PRCTL, [196] = SHMAT,  [216] = MREMAP,
	[220] = CLONE,	   [221] = EXECVE, [222] = MMAP,  [240] = TGKILL, [281] = EXECVEAT,
};

static __thread uint64_t arguments[QEMU_SYSCALL_ARGUMENTS];

static enum call identify(int64_t number)
{
	if (plugin.mode == HWT_MODE_X86_64)
		return (uint64_t)number < HWT_COUNT(x86_calls) ? x86_calls[number] : OTHER;
	return (uint64_t)number < HWT_COUNT(a64_calls) ? a64_calls[number] : OTHER;
}

/* QEMU turns vfork into fork. */
static bool clones_a_thread(void)
{
	return (arguments[0] & CLONE_VM) && !(arguments[0] & CLONE_VFORK);
}

static void note_signal(enum call call)
{
	int target = (int)arguments[0];

	if (call == TKILL || target == plugin.pid || (call == KILL && !target))
		termination_note_raise(arguments[call == TGKILL ? 2 : 1]);
}

void on_syscall(int64_t number, const uint64_t given[static QEMU_SYSCALL_ARGUMENTS])
{
	enum call call = identify(number);

	memcpy(arguments, given, sizeof(arguments));
	thread_send((struct hwt_emu_message){ .kind = HWT_EMU_SYSCALL }, NULL);
	thread_await_new_translations();
	if (call == CLONE && clones_a_thread())
		thread_expect_others();
	else if (call == SHMAT || (call == MMAP && (arguments[3] & MAP_SHARED)))
		thread_expect_sharing();
	else if (call == EXIT)
		thread_end();
	else if (call == EXECVE)
		exec_follow(arguments[0], arguments[1], arguments[2]);
	else if (call == EXECVEAT)
		exec_announce_lost("a program", "it was started with execveat");
	else if (call == KILL || call == TKILL || call == TGKILL)
		note_signal(call);
}

static void note_handler(void)
{
	uint64_t action[2]; /* both architectures start with the handler and the flags */

	if (!arguments[1] || arguments[1] == arguments[2])
		return;
	memcpy(action, guest_memory(arguments[1]), sizeof(action));
	signals_set_handler((int)arguments[0], action[0], action[1]);
}

static void note_name(void)
{
	char name[HWT_EMU_COMM_SIZE] = "";

	if (arguments[0] == PR_SET_NAME && prctl(PR_GET_NAME, name) == 0)
		thread_send(
			(struct hwt_emu_message){ .kind = HWT_EMU_RENAME, .size = sizeof(name) },
			name);
}

void on_syscall_return(int64_t number, int64_t result)
{
	enum call call = identify(number);

	if (call == EXECVE || call == EXECVEAT)
		exec_announce_lost(NULL, NULL);
	else if (result >= 0 && (call == FORK || (call == CLONE && !clones_a_thread())))
		thread_forked((int)result);
	else if (result >= 0 && call == MMAP)
		code_mapped((uint64_t)result, arguments);
	else if (result >= 0 && call == MREMAP)
		code_remapped(arguments[0]);
	else if (result == 0 && call == SIGACTION)
		note_handler();
	else if (result == 0 && call == PRCTL)
		note_name();

	/* The message's time shows the recorder how long the call took. */
	thread_send((struct hwt_emu_message){ .kind = HWT_EMU_PROGRESS }, NULL);
}
