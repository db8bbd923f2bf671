/* Each thread's ring, and the callbacks that fill it. These run for every block executed. */
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include "record/emulate/plugin/plugin.h"

/*
 * A thread reports after this many words. It is also the granularity of emulated
 * time and scheduling.
 */
#define WORDS_PER_REPORT 1024
_Static_assert(HWT_EMU_RING_WORDS % WORDS_PER_REPORT == 0, "a ring wraps only at a report");

/* Where a thread's next words go. */
struct writer {
	uint64_t *next, *report_at;

	/*
	 * The ring's first page, at the address where blocks count into it. AMD's CPUs miss their
	 * cache each time that one line is reached through another address.
	 */
	struct hwt_emu_ring *counters;
};

struct self {
	struct hwt_emu_ring *ring; /* NULL until the thread's first callback */
	struct writer own_writer;
	bool uses_sole_writer;
	int tid;
	uint64_t last_answer;
};

static __thread struct self self __attribute__((tls_model("initial-exec")));

/* Takes the words of threads that are not traced. */
static struct hwt_emu_ring *dummy_ring;

/*
 * A fault point is counted most cheaply by an add that QEMU compiles in, but its address is
 * fixed. So while there is one thread, the start of its ring is also mapped here; a forked child
 * maps its own.
 */
static struct hwt_emu_ring *sole_ring;
static atomic_bool may_have_other_threads;

/* That thread's writer is global too, which saves a load from every block. */
static struct writer sole_writer;

/*
 * At the first new thread those blocks must go. The old thread drops them before it runs on, but
 * the new one may run some meanwhile, so it takes over `sole_ring`.
 */
static atomic_bool has_stale_blocks;

bool thread_init(void)
{
	dummy_ring = mmap(NULL, 2 * sizeof(*dummy_ring), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	sole_ring = dummy_ring + 1;
	return dummy_ring != MAP_FAILED;
}

static struct writer *writer_of_thread(void)
{
	return self.uses_sole_writer ? &sole_writer : &self.own_writer;
}

static bool is_traced(void)
{
	return self.ring != dummy_ring;
}

/* The writer is left without room, so the next word takes the slow path. */
static void use_ring(struct hwt_emu_ring *ring)
{
	bool was_sole = self.uses_sole_writer;

	self.ring = ring;
	self.uses_sole_writer = !may_have_other_threads;
	self.own_writer = (struct writer){ .counters = ring };
	if (was_sole || self.uses_sole_writer)
		sole_writer = (struct writer){ .counters = is_traced() ? sole_ring : ring };
}

static void send(struct hwt_emu_message message, const void *payload)
{
	message.ring = is_traced() ? (uint16_t)(self.ring - plugin.channel->rings) : UINT16_MAX;
	message.pid = plugin.pid;
	message.tid = self.tid;
	message.position = self.ring->head;
	hwt_emu_send(plugin.channel, message, payload);
}

static void alias_ring_at(void *place)
{
	size_t page = (size_t)getpagesize();

	if (is_traced() &&
	    mremap(self.ring, 0, page, MREMAP_MAYMOVE | MREMAP_FIXED, place) != MAP_FAILED)
		return;
	/* At least do not count into the parent's ring. */
	(void)!mmap(place, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
		    -1, 0);
	may_have_other_threads = true;
}

/* The first new thread is CPU 1 to QEMU, which may count for it on the next page. */
static void alias_sole_ring(void)
{
	alias_ring_at(sole_ring);
	alias_ring_at((char *)sole_ring + getpagesize());
}

/*
 * QEMU has no callback on a new thread or a forked child, so each registers when it is first seen.
 */
static HWT_COLD void register_thread(void)
{
	struct hwt_emu_message message = { .kind = HWT_EMU_THREAD };
	struct hwt_emu_ring *ring = hwt_emu_claim_ring(plugin.channel, plugin.pid);

	self.ring = ring ? ring : dummy_ring;
	self.tid = gettid();
	self.last_answer = 0;
	self.ring->tid = self.tid;
	if (self.tid == plugin.pid || has_stale_blocks)
		alias_sole_ring();
	use_ring(self.ring);
	if (!plugin.has_started)
		message = (struct hwt_emu_message){ .kind = HWT_EMU_PROGRAM,
						    .size = sizeof(plugin.comm) };
	plugin.has_started = true;
	send(message, plugin.comm);
}

void thread_send(struct hwt_emu_message message, const void *payload)
{
	if (!self.ring)
		register_thread();
	send(message, payload);
}

void thread_send_others_progress(void)
{
	struct hwt_emu_channel *channel = plugin.channel;

	for (unsigned i = 0; i < channel->rings_used; i++) {
		struct hwt_emu_ring *ring = &channel->rings[i];
		struct hwt_emu_message message = { .kind = HWT_EMU_PROGRESS,
						   .ring = (uint16_t)i,
						   .pid = ring->pid,
						   .tid = ring->tid };

		message.position = atomic_load_explicit(&ring->head, memory_order_acquire);
		if (message.pid == plugin.pid && ring != self.ring)
			hwt_emu_send(channel, message, NULL);
	}
}

uint64_t thread_position(void)
{
	return self.ring ? self.ring->head : 0;
}

void thread_end(void)
{
	thread_send((struct hwt_emu_message){ .kind = HWT_EMU_THREAD_END }, NULL);
	use_ring(dummy_ring);
}

void thread_forked(int child)
{
	/* Both sides report the fork, so that it is known before either can exec or exit. */
	send((struct hwt_emu_message){ .kind = HWT_EMU_FORK,
				       .value = (uint64_t)(child ? child : getpid()) },
	     NULL);
	if (child)
		return;
	plugin.pid = getpid();
	register_thread();
}

static void on_translations_dropped(void)
{
	has_stale_blocks = false;
}

void thread_expect_others(void)
{
	if (atomic_exchange(&may_have_other_threads, true))
		return;
	use_ring(self.ring);
	if (qemu_can_reset_threads()) {
		has_stale_blocks = true;
		qemu_reset(plugin.spare_id, on_translations_dropped);
	}
}

/*
 * QEMU drops its translations by itself only once, at the first thread or shared mapping. If we
 * cannot make it do so again, that is the last chance to give up inline counting.
 */
void thread_expect_sharing(void)
{
	if (!qemu_can_reset_threads())
		thread_expect_others();
}

void thread_await_new_translations(void)
{
	while (has_stale_blocks)
		sched_yield();
}

/* Reports, and waits until the ring has room up to the next report. */
static HWT_COLD void report(void)
{
	if (!self.ring)
		register_thread();
	else if (is_traced())
		send((struct hwt_emu_message){ .kind = HWT_EMU_PROGRESS }, NULL);

	uint64_t head = self.ring->head, room = WORDS_PER_REPORT - head % WORDS_PER_REPORT;
	if (is_traced() && !hwt_emu_await_room(plugin.channel, self.ring, head + room))
		use_ring(dummy_ring);

	struct writer *writer = writer_of_thread();
	writer->next = &self.ring->words[head % HWT_EMU_RING_WORDS];
	writer->report_at = writer->next + room;
}

static struct writer *writer_with_room(void)
{
	if (writer_of_thread()->next == writer_of_thread()->report_at)
		report();
	return writer_of_thread();
}

HWT_INLINE void append(struct writer *writer, uint64_t word)
{
	_Atomic uint64_t *head = &writer->counters->head;

	*writer->next++ = word;
	/* Release: after a crash the recorder has only this to say how far the words go. */
	atomic_store_explicit(head, atomic_load_explicit(head, memory_order_relaxed) + 1,
			      memory_order_release);
}

HWT_INLINE uint64_t take_passed(const struct writer *writer)
{
	uint64_t passed = (uint16_t)writer->counters->passed;

	writer->counters->passed = 0;
	return passed << HWT_EMU_WORD_PASSED_AT;
}

HWT_INLINE bool may_be_handler(uint32_t address)
{
	return atomic_load_explicit(&handler_filter[address / 4 % HANDLER_FILTER_SIZE],
				    memory_order_relaxed);
}

/* What a ring word says about the entry to the block at `address`. */
static uint64_t take_entry_bits(uint32_t address)
{
	return take_passed(writer_of_thread()) |
	       (may_be_handler(address) ? signals_classify(address) : 0);
}

void thread_send_new_code(uint64_t address)
{
	if (!self.ring)
		register_thread();
	send((struct hwt_emu_message){ .kind = HWT_EMU_NEW_CODE,
				       .value = take_entry_bits((uint32_t)address),
				       .address = address },
	     NULL);
}

/* Out of line, so that the fast path need not save registers. */
static HWT_COLD void enter_block_slowly(uint32_t number, uint32_t address)
{
	struct writer *writer = writer_with_room();

	append(writer, number | take_entry_bits(address));
}

/* `data` is the block's number, with the low half of its address above. */
HWT_INLINE void enter_block(struct writer *writer, uintptr_t data)
{
	uint32_t number = (uint32_t)data, address = (uint32_t)(data >> 32);

	if (hwt_unlikely(writer->next == writer->report_at || may_be_handler(address)))
		enter_block_slowly(number, address);
	else
		append(writer, number | take_passed(writer));
}

static void on_block(unsigned vcpu, void *data)
{
	(void)vcpu;
	enter_block(&self.own_writer, (uintptr_t)data);
}

static void on_sole_block(unsigned vcpu, void *data)
{
	(void)vcpu;
	enter_block(&sole_writer, (uintptr_t)data);
}

void thread_watch_block(struct qemu_block *block, uint32_t number, uint64_t start)
{
	qemu_plugin_register_vcpu_tb_exec_cb(
		block, may_have_other_threads ? on_block : on_sole_block, QEMU_NEEDS_NO_REGISTERS,
		(void *)(uintptr_t)(start << 32 | number));
}

static void on_fault_point_passed(unsigned vcpu, void *data)
{
	(void)vcpu;
	(void)data;
	self.ring->passed++;
}

void thread_watch_fault_point(struct qemu_insn *next)
{
	if (may_have_other_threads)
		qemu_plugin_register_vcpu_insn_exec_cb(next, on_fault_point_passed,
						       QEMU_NEEDS_NO_REGISTERS, NULL);
	else
		qemu_count_inline(next, &sole_ring->passed);
}

/* ---- Known answers. These must not depend on our own instruction decoder. ---- */

static void on_answer(unsigned vcpu, void *word)
{
	(void)vcpu;
	append(writer_with_room(), (uintptr_t)word);
	self.last_answer = (uintptr_t)word;
}

static void on_repeatable_answer(unsigned vcpu, void *word)
{
	if (self.last_answer != (uintptr_t)word)
		on_answer(vcpu, word);
}

static bool is_x86_string_instruction(const struct qemu_insn *insn)
{
	const uint8_t *bytes = guest_memory(qemu_plugin_insn_vaddr(insn));
	size_t size = qemu_plugin_insn_size(insn);

	return plugin.mode == HWT_MODE_X86_64 && size >= 2 &&
	       (memchr(bytes, 0xf3, size) || memchr(bytes, 0xf2, size)) &&
	       bytes[size - 1] >= 0xa4 && bytes[size - 1] <= 0xaf;
}

void thread_watch_answer(struct qemu_insn *insn)
{
	uint64_t word = HWT_EMU_WORD_ANSWER |
			(uint64_t)qemu_plugin_insn_size(insn) << HWT_EMU_ANSWER_SIZE_AT |
			qemu_plugin_insn_vaddr(insn);

	qemu_plugin_register_vcpu_insn_exec_cb(
		insn, is_x86_string_instruction(insn) ? on_repeatable_answer : on_answer,
		QEMU_NEEDS_NO_REGISTERS, (void *)(uintptr_t)word);
}
