/* The PMU itself, and the device that feeds it. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/vmalloc.h>

#include "testpmu.h"

#define FRAME_BYTES 16
#define RAW_FLAG 0x100
#define LONGEST_WRITE 16384

static bool trbe, pattern, busy_sink;
module_param(trbe, bool, 0444);
MODULE_PARM_DESC(trbe, "each CPU has a TRBE, which is then its default sink");
module_param(busy_sink, bool, 0644);
MODULE_PARM_DESC(busy_sink, "someone else holds the ETB, so it fails at every start");
module_param(pattern, bool, 0644);
MODULE_PARM_DESC(pattern, "every byte of trace is its position in the stream, modulo 251");

static unsigned long copy_address;
module_param(copy_address, ulong, 0400);
MODULE_PARM_DESC(copy_address, "that of perf_output_copy(), which is not exported");

/* For the tests to read. */
static unsigned long offered, announced, filter_start, filter_size;
module_param(offered, ulong, 0644);
module_param(announced, ulong, 0644);
module_param(filter_start, ulong, 0644);
module_param(filter_size, ulong, 0644);

/* One event's AUX area. */
struct area {
	u8 *bytes;
	size_t size;
	bool overwrites;
	u32 sink; /* 0 for Intel PT and TRBE, which write straight to the area */
	u8 *sink_bytes;
	struct cpumask has_announced_id;
};

struct unit {
	struct perf_output_handle handle;
	struct area *area; /* NULL unless it is tracing */
	size_t written;	   /* since the handle was opened */
};

static DEFINE_PER_CPU(struct unit, units);

/* The shared sink writes round and round the buffer of whoever started it. */
static DEFINE_RAW_SPINLOCK(lock);
static struct area *sink_area;
static u64 sink_written;
static int sink_users;

static void store(struct area *area, u64 position, const u8 *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++, position++)
		area->bytes[position & (area->size - 1)] = pattern ? position % 251 : bytes[i];
}

static void count(unsigned long *total, size_t size)
{
	atomic_long_add(size, (atomic_long_t *)total);
}

static void open_handle(struct unit *unit, struct perf_event *event)
{
	unit->written = 0;
	unit->area = perf_aux_output_begin(&unit->handle, event);
}

static void close_handle(struct unit *unit, u64 flags)
{
	struct area *area = unit->area;
	size_t size = unit->written;

	count(&announced, size);
	if (area->overwrites)
		unit->handle.head += size;
	/* Intel PT knows only where in the buffer it is, and claims all of it. */
	if (area->overwrites && !IS_ETM) {
		unit->handle.head %= area->size;
		size = area->size;
	}
	unit->area = NULL;
	perf_aux_output_flag(&unit->handle, flags | (IS_ETM && !area->sink ? RAW_FLAG : 0));
	perf_aux_output_end(&unit->handle, size);
}

/* Does what the interrupt would at the watermark, and stops for good when the area is full. */
static void trace_to_area(struct unit *unit, const u8 *bytes, size_t size)
{
	struct perf_output_handle *handle = &unit->handle;
	struct perf_event *event = handle->event;
	bool overwrites = unit->area->overwrites;
	size_t part = overwrites ? size : min(size, handle->size - unit->written);

	store(unit->area, handle->head + unit->written, bytes, part);
	unit->written += part;
	if (part < size && IS_ETM) {
		/* TRBE asks for more room. If there is none, the perf core stops it without a
		 * record. */
		close_handle(unit, 0);
		open_handle(unit, event);
		if (unit->area)
			trace_to_area(unit, bytes + part, size - part);
	} else if (part < size) {
		close_handle(unit, PERF_AUX_FLAG_TRUNCATED);
	} else if (!overwrites && handle->head + unit->written >= handle->wakeup) {
		close_handle(unit, 0);
		open_handle(unit, event);
	}
}

/* Unlike the IDs that recorders guess. */
static u8 trace_id(void)
{
	return 1 + smp_processor_id();
}

/* In the simplest of frames, every other byte is an ID. ID 0 marks padding. */
static void trace_to_sink(const u8 *bytes, size_t size)
{
	raw_spin_lock(&lock);
	while (size) {
		u8 *frame = sink_area->sink_bytes + sink_written % sink_area->size;

		for (int i = 0; i < FRAME_BYTES; i += 2) {
			bool has_byte = size && i < FRAME_BYTES - 2;

			frame[i] = (has_byte ? trace_id() << 1 : 0) | 1;
			frame[i + 1] = has_byte ? *bytes++ : 0;
			size -= has_byte;
		}
		sink_written += FRAME_BYTES;
	}
	raw_spin_unlock(&lock);
}

static void join_sink(struct unit *unit)
{
	struct area *area = unit->area;

	raw_spin_lock(&lock);
	if (!sink_users++) {
		sink_area = area;
		sink_written = 0;
	}
	raw_spin_unlock(&lock);
	if (!cpumask_test_and_set_cpu(smp_processor_id(), &area->has_announced_id))
		perf_report_aux_output_id(unit->handle.event,
					  BIT_ULL(56) | (u64)area->sink << 8 | trace_id());
}

/* The last CPU to stop gets the newest bytes of all of them. Returns the AUX record's flags. */
static u64 leave_sink(struct unit *unit)
{
	struct area *area = unit->area;
	size_t room = area->overwrites ? area->size : round_down(unit->handle.size, FRAME_BYTES);
	bool lost = false;

	raw_spin_lock(&lock);
	if (!--sink_users) {
		u64 from = sink_written - min_t(u64, sink_written, room);

		lost = from && !area->overwrites;
		for (; from < sink_written; from += FRAME_BYTES, unit->written += FRAME_BYTES)
			store(area, unit->handle.head + unit->written,
			      sink_area->sink_bytes + from % sink_area->size, FRAME_BYTES);
	}
	raw_spin_unlock(&lock);
	return lost ? PERF_AUX_FLAG_TRUNCATED : 0;
}

static void start(struct perf_event *event, int flags)
{
	struct unit *unit = this_cpu_ptr(&units);

	event->hw.state = 0;
	perf_event_addr_filters_sync(event);
	open_handle(unit, event);
	if (unit->area && unit->area->sink == SINK_ETB && busy_sink)
		close_handle(unit, PERF_AUX_FLAG_TRUNCATED);
	else if (unit->area && unit->area->sink)
		join_sink(unit);
}

static void stop(struct perf_event *event, int flags)
{
	struct unit *unit = this_cpu_ptr(&units);

	event->hw.state = PERF_HES_STOPPED;
	if (unit->area)
		close_handle(unit, unit->area->sink ? leave_sink(unit) : 0);
}

static int add(struct perf_event *event, int flags)
{
	if (this_cpu_ptr(&units)->area)
		return -EBUSY;
	start(event, flags);
	return 0;
}

static void free_aux(void *private)
{
	struct area *area = private;

	vunmap(area->bytes);
	vfree(area->sink_bytes);
	kfree(area);
}

static u32 sink_of(const struct perf_event *event)
{
	u32 named = event->attr.config2;

	if (named == SINK_ETR || named == SINK_ETF || named == SINK_ETB)
		return named;
	return IS_ETM && !trbe ? SINK_ETR : 0;
}

static void *setup_aux(struct perf_event *event, void **addresses, int page_count, bool overwrites)
{
	struct page **pages = kmalloc_array(page_count, sizeof(*pages), GFP_KERNEL);
	struct area *area = kzalloc(sizeof(*area), GFP_KERNEL);
	bool has_path = sink_of(event) != SINK_ETF || event->cpu <= 0;

	if (pages && area) {
		for (int i = 0; i < page_count; i++)
			pages[i] = virt_to_page(addresses[i]);
		area->bytes = vmap(pages, page_count, VM_MAP, PAGE_KERNEL);
		area->size = page_count * PAGE_SIZE;
		area->overwrites = overwrites;
		area->sink = sink_of(event);
		area->sink_bytes = area->sink ? vmalloc(area->size) : NULL;
	}
	kfree(pages);
	if (area && !(has_path && area->bytes && (area->sink_bytes || !area->sink))) {
		free_aux(area);
		return NULL;
	}
	return area;
}

/* For --aux-sample: the newest bytes, oldest first. */
static long snapshot_aux(struct perf_event *event, struct perf_output_handle *sample,
			 unsigned long size)
{
	typeof(&perf_output_copy) copy = (void *)copy_address;
	struct unit *unit = this_cpu_ptr(&units);

	if (!unit->area || !copy)
		return 0;

	size_t mask = unit->area->size - 1,
	       from = (unit->handle.head + unit->written - size) & mask;
	size_t first = min(size, mask + 1 - from);

	if (copy(sample, unit->area->bytes + from, first) ||
	    copy(sample, unit->area->bytes, size - first))
		return -EFAULT;
	return size;
}

static int accept_filters(struct list_head *filters)
{
	return 0;
}

static void note_first_filter(struct perf_event *event)
{
	if (event->addr_filter_ranges[0].start) {
		filter_start = event->addr_filter_ranges[0].start;
		filter_size = event->addr_filter_ranges[0].size;
	}
}

static int event_init(struct perf_event *event)
{
	return event->attr.type == event->pmu->type ? 0 : -ENOENT;
}

static void read_nothing(struct perf_event *event)
{
}

static struct pmu pmu = {
	.module = THIS_MODULE,
	.capabilities = PERF_PMU_CAP_EXCLUSIVE | PERF_PMU_CAP_ITRACE,
	.task_ctx_nr = perf_sw_context,
	.event_init = event_init,
	.add = add,
	.del = stop,
	.start = start,
	.stop = stop,
	.read = read_nothing,
	.setup_aux = setup_aux,
	.free_aux = free_aux,
	.snapshot_aux = IS_ETM ? NULL : snapshot_aux,
	.nr_addr_filters = IS_ETM ? 8 : 2,
	.addr_filters_validate = accept_filters,
	.addr_filters_sync = note_first_filter,
};

/* A write is traced all at once, or not at all. */
static ssize_t feed(struct file *file, const char __user *from, size_t size, loff_t *offset)
{
	u8 *bytes = memdup_user(from, size = min_t(size_t, size, LONGEST_WRITE));
	struct unit *unit;

	if (IS_ERR(bytes))
		return PTR_ERR(bytes);
	count(&offered, size);
	local_irq_disable();
	unit = this_cpu_ptr(&units);
	if (unit->area && unit->area->sink)
		trace_to_sink(bytes, size);
	else if (unit->area)
		trace_to_area(unit, bytes, size);
	local_irq_enable();
	kfree(bytes);
	return size;
}

static const struct file_operations feed_operations = { .owner = THIS_MODULE, .write = feed };
static struct miscdevice device = { MISC_DYNAMIC_MINOR, "testpmu", &feed_operations, .mode = 0666 };

/* Kernel code with a known flow, for trace to refer to: a loop of two instructions. */
asm(".pushsection .text\n.globl testpmu_loop\ntestpmu_loop:\n"
#ifdef CONFIG_ARM64
    "1: sub x0, x0, 1\ncbnz x0, 1b\nret\n"
#else
    "1: dec %rdi\njnz 1b\n" ASM_RET
#endif
    ".type testpmu_loop, %function\n.size testpmu_loop, . - testpmu_loop\n.popsection");

static void unregister_pmu(void)
{
	testpmu_withdraw();
	perf_pmu_unregister(&pmu);
}

static int __init load(void)
{
	int failure = perf_pmu_register(&pmu, IS_ETM ? "cs_etm" : "intel_pt", -1);

	if (failure)
		return failure;
	failure = testpmu_publish(&pmu.dev->kobj, trbe) ?: misc_register(&device);
	if (failure)
		unregister_pmu();
	return failure;
}

static void __exit unload(void)
{
	misc_deregister(&device);
	unregister_pmu();
}

module_init(load);
module_exit(unload);
MODULE_DESCRIPTION("A trace PMU for hwtrace's tests");
MODULE_LICENSE("Dual MIT/GPL");
