/*
 * The entry points of QEMU's plugin interface that we call. Debian 12 ships no header for them.
 * They are the same in version 1 of the interface (QEMU 6.2 to 8.2) and in the later ones that
 * still load a plugin of version 2, except for those that are declared weak.
 */
#pragma once

#include "base/compiler.h"

#define QEMU_MAY_LACK __attribute__((weak, visibility("default")))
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

enum {
	QEMU_NEEDS_NO_REGISTERS = 0
};
enum {
	QEMU_INLINE_ADD_U64 = 0
};

typedef void qemu_translation_fn(uint64_t plugin, struct qemu_block *block);
typedef void qemu_execution_fn(unsigned vcpu, void *data);
typedef void qemu_exit_fn(uint64_t plugin, void *data);
typedef void qemu_syscall_fn(uint64_t plugin, unsigned vcpu, int64_t number, uint64_t a1,
			     uint64_t a2, uint64_t a3, uint64_t a4, uint64_t a5, uint64_t a6,
			     uint64_t a7, uint64_t a8);
typedef void qemu_syscall_return_fn(uint64_t plugin, unsigned vcpu, int64_t number, int64_t result);

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, qemu_translation_fn *callback);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t plugin, qemu_syscall_fn *callback);
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t plugin, qemu_syscall_return_fn *callback);
void qemu_plugin_register_atexit_cb(uint64_t plugin, qemu_exit_fn *callback, void *data);

void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_block *block, qemu_execution_fn *callback,
					  int flags, void *data);
void qemu_plugin_register_vcpu_insn_exec_cb(struct qemu_insn *insn, qemu_execution_fn *callback,
					    int flags, void *data);

/* Version 2 dropped the first of these, and brought the second. */
QEMU_MAY_LACK void qemu_plugin_register_vcpu_insn_exec_inline(struct qemu_insn *insn, int operation,
							      void *counter, uint64_t amount);
QEMU_MAY_LACK void *qemu_plugin_scoreboard_new(size_t size);

/* QEMU reads a plugin's version once it has loaded it, and accepts only a narrow range. */
static inline int qemu_accepted_version(void)
{
	return qemu_plugin_scoreboard_new ? 2 : 1;
}

size_t qemu_plugin_tb_n_insns(const struct qemu_block *block);
uint64_t qemu_plugin_tb_vaddr(const struct qemu_block *block);
struct qemu_insn *qemu_plugin_tb_get_insn(const struct qemu_block *block, size_t index);
size_t qemu_plugin_insn_size(const struct qemu_insn *insn);
uint64_t qemu_plugin_insn_vaddr(const struct qemu_insn *insn);
void *qemu_plugin_insn_haddr(const struct qemu_insn *insn);

/* Before version 3 it takes only `insn`, and returns the bytes' address. Then it copies them. */
uintptr_t qemu_plugin_insn_data(const struct qemu_insn *insn, void *copy, size_t size);

/* What QEMU looks for in a plugin. */
extern QEMU_EXPORT int qemu_plugin_version;
QEMU_EXPORT int qemu_plugin_install(uint64_t plugin, const struct qemu_info *info, int argc,
				    char **argv);
