/* Each CPU's ring, and the callbacks that fill it. These run for every block executed. */
#include "metadata/etm.h"
#include "record/emulate/system/plugin/plugin.h"

/* A CPU reports after this many words, which is also the granularity of its time. */
#define WORDS_PER_REPORT 2048

static __thread struct cpu *current __attribute__((tls_model("initial-exec")));

struct cpu *cpu_of_thread(void)
{
	return current;
}

static uint64_t pc_in(const struct cpu *cpu, const struct registers *registers)
{
	return cpu->kind == CPU_M_PROFILE ? registers->r[15] : registers->pc;
}

void cpu_send(struct cpu *cpu, enum hwt_system_event kind, uint64_t value, uint64_t address)
{
	struct hwt_system_state state = { 0 };
	struct hwt_emu_message message = { .kind = kind,
					   .ring = (uint16_t)cpu->number,
					   .position = cpu->head,
					   .value = value,
					   .address = address };

	if (!cpu->is_running)
		return;
	if (kind >= HWT_SYSTEM_RUNNING) {
		message.size = sizeof(state);
		state.pc = pc_in(cpu, cpu->registers);
		state.sp = cpu->registers->r[13];
		state.level = is_m_profile() ? 0 : (uint8_t)hwt_field(cpu->registers->pstate, 2, 2);
		state.reached_last = cpu->reached_last;
	}
	hwt_emu_send(plugin.channel, message, &state);
}

void cpu_send_context_id(struct cpu *cpu)
{
	if (cpu->context_id)
		cpu_send(cpu, HWT_SYSTEM_CONTEXT_ID, *cpu->context_id, 0);
	cpu->context_id = NULL;
}

static void announce_machine(void)
{
	struct hwt_emu_message start = { .kind = HWT_SYSTEM_START,
					 .value = plugin.cpu_count,
					 .address =
						 is_m_profile() ? HWT_PROFILE_M : HWT_PROFILE_A };

	if (plugin.cpus[0].kind == CPU_UNSEEN)
		refuse(LOST_LOG);
	else if (plugin.cpus[0].kind != CPU_AARCH32)
		hwt_emu_send(plugin.channel, start, NULL);
	else
		refuse("the guest's CPU runs AArch32, as a Cortex-A15 or a Cortex-R does, and "
		       "hwtrace traces only Cortex-M and AArch64 guests. For -M virt, use "
		       "qemu-system-aarch64 with a 64-bit CPU, such as -cpu cortex-a72");
}

/* False if the CPU cannot be traced. */
static bool start_running(struct cpu *cpu, const struct registers *registers)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	bool is_traceable = cpu->kind > CPU_AARCH32 && cpu->kind == plugin.cpus[0].kind;

	pthread_once(&once, announce_machine);
	if (!is_traceable && !cpu->registers)
		hwt_emu_send(plugin.channel,
			     (struct hwt_emu_message){ .kind = HWT_SYSTEM_UNTRACEABLE,
						       .ring = (uint16_t)cpu->number },
			     NULL);
	cpu->registers = registers;
	cpu->is_running = is_traceable;
	cpu_send(cpu, HWT_SYSTEM_RUNNING, 0, 0);
	return is_traceable;
}

/*
 * Where CPUs take turns on one thread, QEMU 10.0 gives the number of the one that translated the
 * block. A new CPU is then the next in turn of those that were reset last, as powering on does.
 */
static struct cpu *identify(unsigned vcpu, const struct registers *registers)
{
	struct cpu *named = vcpu < plugin.cpu_count ? &plugin.cpus[vcpu] : NULL, *next = NULL;

	if (!named || !named->registers || named->registers == registers)
		return named;
	for (struct cpu *cpu = plugin.cpus; cpu < plugin.cpus + plugin.cpu_count; cpu++) {
		if (cpu->registers == registers)
			return cpu;
		if (!cpu->registers && (!next || cpu->reset_at > next->reset_at))
			next = cpu;
	}
	return next;
}

/*
 * Reports, and waits until the ring has room for as much again. False if the block is not
 * to be traced.
 */
static bool report(unsigned vcpu, const struct registers *registers)
{
	struct cpu *cpu =
		current && current->registers == registers ? current : identify(vcpu, registers);

	/* CPUs that take turns on one thread are put in their exact order. */
	if (current && current != cpu)
		cpu_send(current, HWT_SYSTEM_PROGRESS, 0, 0);
	current = cpu;
	if (!cpu || cpu->is_in_aarch32 || plugin.channel->closed ||
	    (!cpu->is_running && !start_running(cpu, registers)))
		return false;

	cpu_send_context_id(cpu);
	cpu_send(cpu, HWT_SYSTEM_PROGRESS, 0, 0);
	if (!hwt_emu_await_room(plugin.channel, cpu->ring, cpu->head + WORDS_PER_REPORT))
		return false;
	cpu->report_at = cpu->head + WORDS_PER_REPORT;
	return true;
}

HWT_INLINE void append(struct cpu *cpu, uintptr_t translation, const struct registers *registers)
{
	uint64_t head = cpu->head, first = translation | cpu->reached_last,
		 pc = pc_in(cpu, registers);
	struct hwt_emu_ring *ring = cpu->ring;

	cpu->reached_last = 0;
	cpu->head = head + 2;
	ring->words[head % HWT_EMU_RING_WORDS] = first;
	ring->words[head % HWT_EMU_RING_WORDS + 1] = pc;
	/* Release: if QEMU is killed, the recorder has only this to say how far the words go. */
	atomic_store_explicit(&ring->head, head + 2, memory_order_release);
}

/* Out of line, so that the fast path need not save registers. */
static HWT_COLD void report_and_append(unsigned vcpu, uintptr_t translation,
				       const struct registers *registers)
{
	if (report(vcpu, registers))
		append(current, translation, registers);
}

void cpu_enter_block(unsigned vcpu, uintptr_t translation, const struct registers *registers)
{
	struct cpu *cpu = current;

	if (hwt_likely(cpu && cpu->registers == registers && cpu->head != cpu->report_at))
		append(cpu, translation, registers);
	else
		report_and_append(vcpu, translation, registers);
}

/* Only the registers say at which address a block runs. */
#ifdef QEMU_PASS_CPU_STATE
QEMU_PASS_CPU_STATE(on_block, cpu_enter_block);
#else
void on_block(unsigned vcpu, void *data)
{
	(void)vcpu, (void)data;
	refuse("a guest can be traced only on an x86-64 or AArch64 host");
}
#endif

void on_last_instruction(unsigned vcpu, void *data)
{
	(void)vcpu, (void)data;
	if (current)
		current->reached_last = HWT_SYSTEM_REACHED_LAST;
}

/* The CPU may never wake, so its block is reported now. If it does, it needs a new timestamp. */
void on_wait(unsigned vcpu, void *data)
{
	(void)vcpu, (void)data;
	if (!current || current->is_in_aarch32)
		return;
	cpu_send(current, HWT_SYSTEM_BLOCK_DONE, 0, 0);
	cpu_interrupt(current);
}

/* The write ends the block, and only then are the registers up to date. */
void on_context_id(unsigned vcpu, void *data)
{
	static const uint64_t zero;
	const uintptr_t zero_register = 31, number = (uintptr_t)data;

	(void)vcpu;
	if (!current || !current->is_running || current->is_in_aarch32)
		return;
	current->context_id = number == zero_register ? &zero : &current->registers->x[number];
	cpu_interrupt(current);
}
