/*
 * The versions of QEMU's plugin interface, and what each changed of the part that we use:
 *
 *   version  QEMU  accepts  change
 *   1        7.2   0 to 1
 *   2        9.0   2        inline counters must be in a scoreboard
 *   3        9.1   2 to 3   qemu_plugin_insn_data() copies the bytes
 *   4 to 6   9.2   2 to 6   none
 *   7        11.1  7        callbacks lose the plugin's ID, and gain a last argument of ours
 */
#include "record/emulate/plugin/qemu.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAY_LACK __attribute__((weak, visibility("default")))
#define INLINE_ADD_U64 0
#define RELEASE(major, minor, micro) (1000000L * (major) + 1000L * (minor) + (micro))

struct scoreboard_member {
	void *scoreboard;
	size_t offset;
};

/* Where a later version has more arguments, an earlier one ignores them. */
typedef void any_fn(void);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, any_fn *callback, void *data);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t plugin, any_fn *callback, void *data);
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t plugin, any_fn *callback, void *data);
void qemu_plugin_register_atexit_cb(uint64_t plugin, any_fn *callback, void *data);
void qemu_plugin_reset(uint64_t plugin, any_fn *callback, void *data);
uintptr_t qemu_plugin_insn_data(const struct qemu_insn *insn, void *copy, size_t size);

/* Only in version 1. */
MAY_LACK void qemu_plugin_register_vcpu_insn_exec_inline(struct qemu_insn *insn, int operation,
							 void *counter, uint64_t amount);

/* Since version 2. */
MAY_LACK void *qemu_plugin_scoreboard_new(size_t entry_size);
MAY_LACK void qemu_plugin_scoreboard_free(void *scoreboard);
MAY_LACK void *qemu_plugin_scoreboard_find(void *scoreboard, unsigned vcpu);
MAY_LACK void qemu_plugin_register_vcpu_insn_exec_inline_per_vcpu(struct qemu_insn *insn,
								  int operation,
								  struct scoreboard_member counter,
								  uint64_t amount);

/* ---- Versions ---- */

int qemu_plugin_version;

/* "... version 7.2.22 (Debian ...)\nCopyright ... the QEMU Project developers" */
static long release_in(const char *text, const char *end)
{
	static const char marker[] = " version ";

	while ((text = memmem(text, (size_t)(end - text), marker, strlen(marker)))) {
		char *at;
		long major = strtol(text += strlen(marker), &at, 10);
		long minor = *at == '.' ? strtol(at + 1, &at, 10) : 0;

		if (*at == '.' && strstr(at, "QEMU Project developers"))
			return RELEASE(major, minor, strtol(at + 1, NULL, 10));
	}
	return 0;
}

/* The first object is the program itself, so this always ends the iteration. */
static int search_program(struct dl_phdr_info *program, size_t size, void *context)
{
	long *release = context;

	(void)size;
	for (size_t i = 0; !*release && i < program->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
		// NOLINTNEXTLINE(performance-no-int-to-ptr)
		const char *text = (const char *)(program->dlpi_addr + segment->p_vaddr);

		if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_W)) == PF_R)
			*release = release_in(text, text + segment->p_filesz);
	}
	return 1;
}

/* QEMU does not tell a plugin its release, so this finds the text of its -version. 0 if unknown. */
static long find_release(void)
{
	long release = 0;

	dl_iterate_phdr(search_program, &release);
	return release;
}

/*
 * QEMU checks our version before it says which ones it accepts, and no symbol tells 7 from 6. The
 * candidates for a release are numbered from 90.
 */
__attribute__((constructor)) static void choose_version(void)
{
	if (!qemu_plugin_scoreboard_new)
		qemu_plugin_version = 1;
	else
		qemu_plugin_version = find_release() < RELEASE(11, 0, 90) ? 2 : 7;
}

bool qemu_can_reset_threads(void)
{
	static _Atomic long release = -1;

	if (release < 0)
		release = find_release();
	return release >= RELEASE(10, 0, 0) ||
	       (release >= RELEASE(7, 2, 18) && release < RELEASE(7, 2, 50));
}

/* ---- Events ---- */

static struct qemu_callbacks registered;
static void (*after_reset)(void);
static void *scoreboard;

static void on_old_translation(uint64_t plugin, struct qemu_block *block)
{
	(void)plugin;
	registered.translation(block);
}

static void on_syscall(unsigned vcpu, int64_t number, uint64_t a1, uint64_t a2, uint64_t a3,
		       uint64_t a4, uint64_t a5, uint64_t a6)
{
	(void)vcpu;
	registered.syscall(number, (uint64_t[]){ a1, a2, a3, a4, a5, a6 });
}

static void on_old_syscall(uint64_t plugin, unsigned vcpu, int64_t number, uint64_t a1, uint64_t a2,
			   uint64_t a3, uint64_t a4, uint64_t a5, uint64_t a6)
{
	(void)plugin;
	on_syscall(vcpu, number, a1, a2, a3, a4, a5, a6);
}

static void on_return(unsigned vcpu, int64_t number, int64_t result)
{
	(void)vcpu;
	registered.syscall_return(number, result);
}

static void on_old_return(uint64_t plugin, unsigned vcpu, int64_t number, int64_t result)
{
	(void)plugin;
	on_return(vcpu, number, result);
}

static any_fn *by_version(any_fn *before_7, any_fn *since_7)
{
	return qemu_plugin_version < 7 ? before_7 : since_7;
}

/* Our callbacks leave out the last arguments, for which they have no use. */
void qemu_register(uint64_t plugin, struct qemu_callbacks callbacks)
{
	registered = callbacks;
	qemu_plugin_register_vcpu_tb_trans_cb(
		plugin, by_version((any_fn *)on_old_translation, (any_fn *)callbacks.translation),
		NULL);
	if (callbacks.syscall)
		qemu_plugin_register_vcpu_syscall_cb(
			plugin, by_version((any_fn *)on_old_syscall, (any_fn *)on_syscall), NULL);
	if (callbacks.syscall_return)
		qemu_plugin_register_vcpu_syscall_ret_cb(
			plugin, by_version((any_fn *)on_old_return, (any_fn *)on_return), NULL);
	if (callbacks.exit)
		qemu_plugin_register_atexit_cb(plugin, callbacks.exit, NULL);
}

/* While there is a scoreboard, QEMU must stop all CPUs to make room in it for new ones. */
static void on_reset(void)
{
	if (scoreboard)
		qemu_plugin_scoreboard_free(scoreboard);
	scoreboard = NULL;
	after_reset();
}

void qemu_reset(uint64_t plugin, void (*when_done)(void))
{
	after_reset = when_done;
	qemu_plugin_reset(plugin, on_reset, NULL);
}

/* ---- During a translation ---- */

/* Before version 3 QEMU returns the address of the bytes, and since then how many it copied. */
bool qemu_copy_insn(const struct qemu_insn *insn, void *copy, size_t size)
{
	uintptr_t result = qemu_plugin_insn_data(insn, copy, size);

	if (result > size)
		memcpy(copy, (const void *)result, size); // NOLINT(performance-no-int-to-ptr)
	return result >= size;
}

/*
 * A scoreboard is in QEMU's heap, which the recorder cannot read after a crash. But QEMU only adds
 * a member's offset to the address of the CPU's entry, so the offset can lead anywhere. If QEMU
 * moves the scoreboard, it drops its translations.
 */
static struct scoreboard_member as_member(const uint64_t *counter)
{
	if (!scoreboard)
		scoreboard = qemu_plugin_scoreboard_new((size_t)getpagesize());

	uintptr_t entry = (uintptr_t)qemu_plugin_scoreboard_find(scoreboard, 0);
	return (struct scoreboard_member){ scoreboard, (uintptr_t)counter - entry };
}

void qemu_count_inline(struct qemu_insn *insn, uint64_t *counter)
{
	if (qemu_plugin_version == 1)
		qemu_plugin_register_vcpu_insn_exec_inline(insn, INLINE_ADD_U64, counter, 1);
	else
		qemu_plugin_register_vcpu_insn_exec_inline_per_vcpu(insn, INLINE_ADD_U64,
								    as_member(counter), 1);
}
