/*
 * QEMU's plugin interface, for one binary that loads in every release since 7.2. Debian 12 ships no
 * header for it. The functions named qemu_plugin_* are QEMU's own, and are the same in all versions
 * of the interface. The others, in qemu.c, cover what differs.
 */
#pragma once

#include "base/compiler.h"

#define QEMU_EXPORT __attribute__((visibility("default")))

struct qemu_block;
struct qemu_insn;

/* Only the start of QEMU's structure. */
struct qemu_info {
	const char *target_name;
	int oldest_version, newest_version;
	bool is_system;
	int first_cpus, most_cpus; /* only for qemu-system */
};

/* What QEMU looks for in a plugin. qemu.c sets the first. */
extern QEMU_EXPORT int qemu_plugin_version;
QEMU_EXPORT int qemu_plugin_install(uint64_t plugin, const struct qemu_info *info, int argc,
				    char **argv);

/* ---- Events ---- */

#define QEMU_SYSCALL_ARGUMENTS 6

/* All but `translation` may be NULL. */
struct qemu_callbacks {
	void (*translation)(struct qemu_block *block);
	void (*syscall)(int64_t number, const uint64_t arguments[static QEMU_SYSCALL_ARGUMENTS]);
	void (*syscall_return)(int64_t number, int64_t result);
	void (*exit)(void);
};

void qemu_register(uint64_t plugin, struct qemu_callbacks callbacks);

/*
 * Before the calling CPU runs another block, QEMU stops all CPUs, drops its translations and the
 * plugin's callbacks, and calls `when_done`.
 */
void qemu_reset(uint64_t plugin, void (*when_done)(void));

/* False for the releases in which a reset may keep a lock, so that every new thread hangs. */
bool qemu_can_reset_threads(void);

/* ---- During a translation ---- */

size_t qemu_plugin_tb_n_insns(const struct qemu_block *block);
uint64_t qemu_plugin_tb_vaddr(const struct qemu_block *block);
struct qemu_insn *qemu_plugin_tb_get_insn(const struct qemu_block *block, size_t index);
size_t qemu_plugin_insn_size(const struct qemu_insn *insn);
uint64_t qemu_plugin_insn_vaddr(const struct qemu_insn *insn);
void *qemu_plugin_insn_haddr(const struct qemu_insn *insn);

/* Copies the first `size` of the instruction's bytes. False if QEMU could not read them. */
bool qemu_copy_insn(const struct qemu_insn *insn, void *copy, size_t size);

enum {
	QEMU_NEEDS_NO_REGISTERS = 0
};

typedef void qemu_execution_fn(unsigned vcpu, void *data);

void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_block *block, qemu_execution_fn *callback,
					  int flags, void *data);
void qemu_plugin_register_vcpu_insn_exec_cb(struct qemu_insn *insn, qemu_execution_fn *callback,
					    int flags, void *data);

/*
 * Compiles in an increment of `counter` before the instruction. It is not atomic. Since version 2
 * of the interface, CPU number N increments the counter that is N of the host's pages further on.
 */
void qemu_count_inline(struct qemu_insn *insn, uint64_t *counter);

/*
 * QEMU 7.2 shows a plugin no registers. But the code that calls us keeps a pointer to them in a
 * fixed register of the host. This defines a callback that passes it on as a third argument of
 * `function`.
 */
#define QEMU_CALLBACK_IN_ASSEMBLY(name, code)                                                 \
	__asm__(".pushsection .text; .p2align 4; .globl " #name "; .hidden " #name "\n" #name \
		": " code "\n.popsection")
#if defined(__x86_64__)
#define QEMU_PASS_CPU_STATE(name, function) \
	QEMU_CALLBACK_IN_ASSEMBLY(name, "endbr64; mov %rbp, %rdx; jmp " #function)
#elif defined(__aarch64__)
#define QEMU_PASS_CPU_STATE(name, function) \
	QEMU_CALLBACK_IN_ASSEMBLY(name, "hint 34; mov x2, x19; b " #function)
#endif
