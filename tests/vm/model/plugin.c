/*
 * A QEMU plugin that plays the trace hardware of board.h, for Linux's own drivers.
 * Its one argument is answers=FILE. The guest must have 1 GiB, and run its CPUs on one thread.
 */
#include "base/arena.h"
#include "record/emulate/plugin/qemu.h"
#include "tests/vm/model/cpu.h"
#include "tests/vm/model/devices.h"

#define QEMU_READS_AND_WRITES 3

typedef void qemu_access_fn(unsigned vcpu, uint32_t info, uint64_t address, void *data);
void qemu_plugin_register_vcpu_mem_cb(struct qemu_insn *insn, qemu_access_fn *callback, int flags,
				      int accesses, void *data);
bool qemu_plugin_mem_is_store(uint32_t info);

#define LONGEST_INSN 16
#define A64_WRITE_CONTEXT_ID 0xd518d020 /* msr contextidr_el1, xN */
#define A64_SAVE_ELR 0xa9105ff6		/* stp x22, x23, [sp, #256], in Linux's entry code */
#define X86_VECTORS_WITH_ERROR_CODE 0x60227d00

static uint64_t plugin_id;

/* The guest runs at full speed until it first asks for the hardware. */
static bool is_watching;
static struct hwt_arena blocks;

/* The instructions started since the last block began, and the CPU that began it. */
static uint64_t started;
static unsigned running_cpu;

/* ---- As the guest runs ---- */

static void on_block(unsigned cpu, void *block)
{
	cpu_count_started(running_cpu, (unsigned)started);
	started = 0;
	running_cpu = cpu;
	cpu_enter_block(cpu, block);
}

static void on_instruction(unsigned cpu, void *unused)
{
	(void)cpu, (void)unused;
	started++;
}

static void on_system_register(size_t offset)
{
	unsigned cpu = (unsigned)(offset / sizeof(struct board_cpu));
	unsigned index = (unsigned)(offset % sizeof(struct board_cpu) / sizeof(uint64_t));

	if (index < BOARD_MSRS && is_arm)
		trbe_written(cpu, index);
	else if (index < BOARD_MSRS)
		pt_written(cpu, BOARD_FIRST_MSR + index);
}

static void on_module_access(unsigned cpu, uint32_t info, uint64_t address, void *unused)
{
	uintptr_t at = (uintptr_t)memory_at_kernel(address);
	size_t component = at - (uintptr_t)board->components, system = at - (uintptr_t)board->cpus;
	bool is_write = qemu_plugin_mem_is_store(info);

	(void)cpu, (void)unused;
	if (!is_kernel_address(address))
		return;
	if (component < sizeof(board->components))
		coresight_accessed((unsigned)(component / sizeof(*board->components)),
				   component % sizeof(*board->components), is_write);
	else if (is_write && system < sizeof(board->cpus))
		on_system_register(system);
	else if (is_write && at == (uintptr_t)&board->clock)
		clock_set(board->clock);
}

/*
 * On arm64 the store is of the return address itself. On x86 it is the handler's first push, just
 * below what the CPU pushed.
 */
static void on_handler_access(unsigned cpu, uint32_t info, uint64_t address, void *unused)
{
	int vector = cpu_open_exception(cpu);

	(void)unused;
	if (vector == NO_VECTOR || !qemu_plugin_mem_is_store(info))
		return;
	if (is_arm)
		address &= ~hwt_mask(4);
	else
		address += vector < 32 && (X86_VECTORS_WITH_ERROR_CODE >> vector & 1) ? 16 : 8;
	cpu_close_exception(cpu, *(const uint64_t *)memory_at_kernel(address));
}

/* ---- As QEMU translates ---- */

static struct hwt_cursor code_of(const struct qemu_insn *insn, uint8_t copy[static LONGEST_INSN])
{
	size_t size = hwt_min(qemu_plugin_insn_size(insn), LONGEST_INSN);

	return hwt_cursor_over(copy, qemu_copy_insn(insn, copy, size) ? size : 0);
}

static int vector_at(uint64_t address)
{
	for (int i = 0; i < BOARD_MOST_HANDLERS && is_kernel_address(address); i++) {
		if (board->handlers[i] == address)
			return i;
	}
	return NO_VECTOR;
}

static bool is_module_code(uint64_t address)
{
	return is_kernel_address(address) &&
	       (address < board->kernel_start || address >= board->kernel_end);
}

static void watch_instruction(struct qemu_insn *insn, struct hwt_cursor code, struct block *block)
{
	uint32_t a64 = is_arm ? hwt_cursor_u32(&code) : 0;
	bool is_in_handler = is_arm ? a64 == A64_SAVE_ELR : block->vector != NO_VECTOR;

	block->writes_context_id |= (a64 & ~hwt_mask(5)) == A64_WRITE_CONTEXT_ID;
	if (is_in_handler || is_module_code(qemu_plugin_insn_vaddr(insn)))
		qemu_plugin_register_vcpu_mem_cb(
			insn, is_in_handler ? on_handler_access : on_module_access,
			QEMU_NEEDS_NO_REGISTERS, QEMU_READS_AND_WRITES, NULL);
	if (qemu_plugin_version == 1) /* later, CPUs cannot share an inline counter */
		qemu_count_inline(insn, &started);
	else
		qemu_plugin_register_vcpu_insn_exec_cb(insn, on_instruction,
						       QEMU_NEEDS_NO_REGISTERS, NULL);
}

static bool is_wait(struct hwt_cursor code, const struct hwt_emu_block *flow)
{
	struct hwt_insn plain;

	return is_arm && hwt_insn_next(&code, HWT_MODE_A64, &plain) &&
	       plain.exit != flow->last.exit;
}

static void watch_block(struct qemu_block *translated)
{
	static uint8_t copies[HWT_EMU_MOST_INSNS][LONGEST_INSN];
	struct hwt_cursor code[HWT_EMU_MOST_INSNS];
	union hwt_emu_largest_block made;
	size_t count = qemu_plugin_tb_n_insns(translated);
	uint64_t start = qemu_plugin_tb_vaddr(translated);
	uint64_t *addresses = hwt_arena_alloc(&blocks, count * sizeof(*addresses));
	struct block *block = hwt_arena_alloc(&blocks, sizeof(*block));

	if (!count)
		return;
	*block = (struct block){ .addresses = addresses, .vector = vector_at(start) };
	for (size_t i = 0; i < count; i++) {
		struct qemu_insn *insn = qemu_plugin_tb_get_insn(translated, i);

		addresses[i] = qemu_plugin_insn_vaddr(insn);
		code[i] = code_of(insn, copies[i]);
		watch_instruction(insn, code[i], block);
	}
	hwt_emu_describe_block(&made.block, start, code, count,
			       is_arm ? HWT_MODE_A64_WFX : HWT_MODE_X86_64);
	block->flow = hwt_arena_copy(&blocks, &made.block, sizeof(made.block));
	block->ends_in_wait = is_wait(code[count - 1], block->flow);
	qemu_plugin_register_vcpu_tb_exec_cb(translated, on_block, QEMU_NEEDS_NO_REGISTERS, block);
}

/* ---- Resets ---- */

static void on_translation(struct qemu_block *translated);

static void reset_hardware(void)
{
	for (unsigned cpu = 0; cpu < BOARD_CPUS; cpu++)
		cpu_stop_trace(cpu);
	memset(board->components, 0, sizeof(board->components));
	memset(board->cpus, 0, sizeof(board->cpus));
	if (is_arm)
		coresight_reset();
}

static void on_translations_dropped(void)
{
	is_watching = true;
	qemu_register(plugin_id, (struct qemu_callbacks){ .translation = on_translation });
	board->state = BOARD_READY;
}

/* QEMU 7.2 can crash if it drops blocks that have memory callbacks, so that is done only once. */
static void serve_reset(void)
{
	reset_hardware();
	board->state = is_watching ? BOARD_READY : BOARD_OFF;
	if (!is_watching)
		qemu_reset(plugin_id, on_translations_dropped);
}

/* The kernel reads the components' ID registers as it boots, before any module asks for them. */
static void find_board(const struct qemu_block *translated)
{
	if (memory_locate(qemu_plugin_tb_vaddr(translated),
			  qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(translated, 0))))
		reset_hardware();
}

/* The request comes from a module that has just been loaded, so a translation follows at once. */
static void on_translation(struct qemu_block *translated)
{
	if (!board) {
		find_board(translated);
		return;
	}
	if (is_watching)
		watch_block(translated);
	if (board->state == BOARD_RESET_WANTED)
		serve_reset();
}

int qemu_plugin_install(uint64_t plugin, const struct qemu_info *info, int argc, char **argv)
{
	const char *path = argc == 1 ? strchr(argv[0], '=') : NULL;

	answers = path ? fopen(path + 1, "a") : NULL;
	if (!answers)
		return -1;
	is_arm = strcmp(info->target_name, "aarch64") == 0;
	plugin_id = plugin;
	qemu_register(plugin_id, (struct qemu_callbacks){ .translation = on_translation });
	return 0;
}
