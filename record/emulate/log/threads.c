#include "record/emulate/log/threads.h"

#include "base/signals.h"

#define WORDS_PER_REPORT 256

/*
 * The log shows no single instructions, so a block is taken to have passed all its fault
 * points, or none.
 */
#define ALL_PASSED ((uint64_t)UINT16_MAX << HWT_EMU_WORD_PASSED_AT)

struct sender {
	struct hwt_log_threads *threads;
	struct hwt_log_thread *thread;
};

#define each_thread(thread, threads)                                       \
	for (struct hwt_log_thread * (thread) = (threads)->by_vcpu;        \
	     (thread) < (threads)->by_vcpu + (threads)->vcpus; (thread)++) \
		if ((thread)->ring)

static void send(struct sender from, struct hwt_emu_message message, const void *payload)
{
	message.ring = (uint16_t)(from.thread->ring - from.threads->channel->rings);
	message.pid = from.threads->pid;
	message.tid = from.thread->tid;
	message.position = from.thread->ring->head;
	hwt_emu_send(from.threads->channel, message, payload);
}

static void send_kind(struct sender from, enum hwt_emu_message_kind kind)
{
	send(from, (struct hwt_emu_message){ .kind = (uint16_t)kind }, NULL);
}

static void send_code(void *context, struct hwt_emu_message message, const void *payload)
{
	const struct sender *from = context;

	each_thread(other, from->threads)
		send_kind((struct sender){ from->threads, other }, HWT_EMU_PROGRESS);
	send(*from, message, payload);
}

static void announce(struct sender from, struct hwt_log_block *block, uint64_t flags)
{
	struct hwt_known_code *known = &from.threads->known;
	uint64_t start = block->described->start;

	known->send = send_code;
	known->context = &from;
	if (!hwt_known_code_matches(known, start, block->code)) {
		send(from,
		     (struct hwt_emu_message){
			     .kind = HWT_EMU_NEW_CODE, .value = flags, .address = start },
		     NULL);
		if (!hwt_known_code_try_file(known, start, block->code))
			hwt_known_code_add_bytes(known, start, block->code);
	}
	known->context = NULL;
	block->number = from.threads->channel->block_count++;
	block->is_announced = true;
	send(from,
	     (struct hwt_emu_message){
		     .kind = HWT_EMU_BLOCK,
		     .value = block->number,
		     .size = (uint32_t)hwt_emu_block_bytes(block->described->fault_point_count) },
	     block->described);
}

static void release(struct sender from)
{
	struct hwt_log_thread *thread = from.thread;
	struct hwt_log_block *block = thread->held;
	uint64_t head = thread->ring->head;

	if (!block)
		return;
	thread->held = NULL;
	thread->last = block;
	if (!block->is_announced)
		announce(from, block, thread->held_flags);
	if (!hwt_emu_await_room(from.threads->channel, thread->ring, head + 1))
		return;
	thread->ring->words[head % HWT_EMU_RING_WORDS] = block->number | thread->held_flags;
	atomic_store_explicit(&thread->ring->head, head + 1, memory_order_release);
	if (hwt_emu_block_enters_kernel(block->described) &&
	    !(from.threads->signal & HWT_EMU_WORD_FAULT))
		send_kind(from, HWT_EMU_SYSCALL);
	else if (head % WORDS_PER_REPORT == 0)
		send_kind(from, HWT_EMU_PROGRESS);
}

static bool start_thread(struct sender from)
{
	struct hwt_log_threads *threads = from.threads;
	bool is_main = !threads->has_started;
	int tid =
		is_main ? threads->pid : hwt_log_tids_resolve(&threads->tids, from.thread->ticket);

	*from.thread = (struct hwt_log_thread){ .ring = hwt_emu_claim_ring(threads->channel,
									   threads->pid) };
	if (!from.thread->ring)
		return false;
	if (is_main)
		hwt_log_tids_skip(&threads->tids);
	threads->has_started = true;
	from.thread->tid = tid;
	threads->vcpus = hwt_max(threads->vcpus, (size_t)(from.thread - threads->by_vcpu) + 1);
	threads->alive++;
	send(from,
	     (struct hwt_emu_message){ .kind = is_main ? HWT_EMU_PROGRAM : HWT_EMU_THREAD,
				       .size = HWT_EMU_COMM_SIZE },
	     threads->comm);
	return true;
}

/*
 * The log does not say which thread got a signal: it is taken to be the first whose previous block
 * cannot lead to this one.
 */
static bool starts_handler(struct sender from, const struct hwt_log_block *block)
{
	const struct hwt_emu_block *last = from.thread->last ? from.thread->last->described : NULL;
	uint64_t start = block->described->start;

	if (from.threads->alive == 1 || block->is_handler)
		return true;
	return last && start != hwt_emu_block_end(last) && start != hwt_emu_block_target(last) &&
	       start != hwt_emu_block_last(last) &&
	       (!hwt_exit_is_indirect(last->last.exit) || hwt_emu_block_enters_kernel(last));
}

static void warn_of_inexact_fault(struct sender from)
{
	const struct hwt_emu_block *block = from.thread->last ? from.thread->last->described : NULL;

	if (block && block->fault_point_count + block->last_can_fault > 1)
		hwt_emu_warn(from.threads->channel, from.threads->pid,
			     "faulted, and QEMU's log shows only in which block; the trace leaves "
			     "that block at its first instruction that can fault");
}

void hwt_log_enter(struct hwt_log_threads *threads, uint64_t vcpu, struct hwt_log_block *block,
		   uint64_t handle)
{
	struct sender from = { threads, &threads->by_vcpu[vcpu % HWT_EMU_RINGS] };
	uint64_t flags = ALL_PASSED;

	if (!from.thread->ring && !start_thread(from))
		return;
	release(from);
	if (threads->signal && starts_handler(from, block)) {
		bool is_fault = threads->signal & HWT_EMU_WORD_FAULT;

		if (is_fault)
			warn_of_inexact_fault(from);
		flags = threads->signal | (is_fault ? 0 : ALL_PASSED);
		block->is_handler = true;
		threads->signal = 0;
	}
	from.thread->has_outlived_signal = true;
	from.thread->held = block;
	from.thread->held_handle = handle;
	from.thread->held_flags = flags;
}

void hwt_log_cancel(struct hwt_log_threads *threads, uint64_t handle)
{
	each_thread(thread, threads)
	{
		if (!thread->held || thread->held_handle != handle)
			continue;
		threads->signal |= thread->held_flags & (HWT_EMU_WORD_HANDLER | HWT_EMU_WORD_FAULT);
		thread->held = NULL;
		return;
	}
}

void hwt_log_signal(struct hwt_log_threads *threads, struct hwt_termination signal)
{
	bool is_fault = hwt_signal_is_fault(signal.code);

	threads->last_signal = signal;
	each_thread(thread, threads) thread->has_outlived_signal = false;
	threads->signal |= HWT_EMU_WORD_HANDLER | (is_fault ? HWT_EMU_WORD_FAULT : 0);
}

void hwt_log_release_all(struct hwt_log_threads *threads)
{
	each_thread(thread, threads) release((struct sender){ threads, thread });
}

void hwt_log_untraced(struct hwt_log_threads *threads)
{
	hwt_log_release_all(threads);
	each_thread(thread, threads)
	{
		send_kind((struct sender){ threads, thread }, HWT_EMU_UNTRACED);
		thread->last = NULL;
	}
}

static void end_thread(struct hwt_log_threads *threads, uint64_t vcpu)
{
	struct sender from = { threads, &threads->by_vcpu[vcpu % HWT_EMU_RINGS] };

	if (!from.thread->ring)
		return;
	release(from);
	if (threads->signal & HWT_EMU_WORD_FAULT)
		warn_of_inexact_fault(from);
	send_kind(from, HWT_EMU_THREAD_END);
	from.thread->ring = NULL;
	threads->alive--;
}

/* QEMU resets each new vCPU twice. */
void hwt_log_new_vcpu(struct hwt_log_threads *threads, uint64_t vcpu)
{
	struct hwt_log_thread *thread = &threads->by_vcpu[vcpu % HWT_EMU_RINGS];

	if (!threads->has_started || thread->ticket)
		return;
	end_thread(threads, vcpu);
	thread->ticket = hwt_log_tids_claim(&threads->tids);
	threads->has_other_threads = true;
}

/* The log does not say which thread got the signal, but often only one can have caused it. */
static void send_termination(struct hwt_log_threads *threads)
{
	struct hwt_termination end = threads->last_signal;
	struct hwt_log_thread *stopped = NULL;
	bool is_fault = end.source == HWT_SIGNAL_FROM_FAULT;
	size_t count = 0;

	each_thread(thread, threads)
	{
		if (!thread->has_outlived_signal && thread->last &&
		    (!is_fault || threads->alive == 1 ||
		     hwt_log_may_have_faulted(&end, thread->last->described))) {
			stopped = thread;
			count++;
		}
	}
	if (!end.code || !stopped)
		return;
	if (is_fault && count == 1) {
		end.tid = stopped->tid;
		hwt_log_place_fault(&end, stopped->last->described);
	} else if (hwt_signal_is_fault(end.code)) {
		end.flags |= HWT_TERMINATION_INEXACT; /* also if a handler has raised it again */
	}
	if (end.source == HWT_SIGNAL_FROM_ITSELF && threads->alive == 1)
		end.tid = stopped->tid;
	if (end.flags & HWT_TERMINATION_HAS_PC)
		threads->signal = 0;
	send((struct sender){ threads, stopped },
	     (struct hwt_emu_message){ .kind = HWT_EMU_TERMINATION, .size = sizeof(end) }, &end);
}

void hwt_log_end_all(struct hwt_log_threads *threads)
{
	hwt_log_release_all(threads);
	send_termination(threads);
	for (size_t vcpu = 0; vcpu < threads->vcpus; vcpu++)
		end_thread(threads, vcpu);
}
