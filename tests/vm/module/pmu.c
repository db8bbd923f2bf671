/* The PMU itself, and the device that feeds it. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/vmalloc.h>

#include "testpmu.h"

#define RAW_FLAG 0x100
#define PATTERN 251

/* For the tests to read. */
static unsigned long offered, announced;
module_param(offered, ulong, 0644);
module_param(announced, ulong, 0644);

/* One event's AUX area. */
struct area {
	u8 *bytes;
	size_t size;
};

struct unit {
	struct perf_output_handle handle;
	struct area *area; /* NULL unless it is tracing */
	size_t written;	   /* since the handle was opened */
};

static DEFINE_PER_CPU(struct unit, units);

static void store(struct area *area, u64 position, size_t size)
{
	for (; size--; position++)
		area->bytes[position & (area->size - 1)] = position % PATTERN;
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
	count(&announced, unit->written);
	unit->area = NULL;
	perf_aux_output_flag(&unit->handle, flags | (IS_ETM ? RAW_FLAG : 0));
	perf_aux_output_end(&unit->handle, unit->written);
}

/* Does what the interrupt would at the watermark, and stops for good when the area is full. */
static void trace(struct unit *unit, size_t size)
{
	struct perf_output_handle *handle = &unit->handle;
	struct perf_event *event = handle->event;
	size_t part = min(size, handle->size - unit->written);

	store(unit->area, handle->head + unit->written, part);
	unit->written += part;
	if (part < size && IS_ETM) {
		/*
		 * TRBE asks for more room. If there is none, the perf core stops it without a
		 * record.
		 */
		close_handle(unit, 0);
		open_handle(unit, event);
		if (unit->area)
			trace(unit, size - part);
	} else if (part < size) {
		close_handle(unit, PERF_AUX_FLAG_TRUNCATED);
	} else if (handle->head + unit->written >= handle->wakeup) {
		close_handle(unit, 0);
		open_handle(unit, event);
	}
}

static void start(struct perf_event *event, int flags)
{
	event->hw.state = 0;
	open_handle(this_cpu_ptr(&units), event);
}

static void stop(struct perf_event *event, int flags)
{
	struct unit *unit = this_cpu_ptr(&units);

	event->hw.state = PERF_HES_STOPPED;
	if (unit->area)
		close_handle(unit, 0);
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
	kfree(area);
}

static void *setup_aux(struct perf_event *event, void **addresses, int page_count, bool overwrites)
{
	struct page **pages = kmalloc_array(page_count, sizeof(*pages), GFP_KERNEL);
	struct area *area = kzalloc(sizeof(*area), GFP_KERNEL);

	if (pages && area) {
		for (int i = 0; i < page_count; i++)
			pages[i] = virt_to_page(addresses[i]);
		area->bytes = vmap(pages, page_count, VM_MAP, PAGE_KERNEL);
		area->size = page_count * PAGE_SIZE;
	}
	kfree(pages);
	if (area && (overwrites || !area->bytes)) {
		free_aux(area);
		return NULL;
	}
	return area;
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
};

/* Only the size of a write matters. */
static ssize_t feed(struct file *file, const char __user *from, size_t size, loff_t *offset)
{
	struct unit *unit;

	count(&offered, size);
	local_irq_disable();
	unit = this_cpu_ptr(&units);
	if (unit->area)
		trace(unit, size);
	local_irq_enable();
	return size;
}

static const struct file_operations feed_operations = { .owner = THIS_MODULE, .write = feed };
static struct miscdevice device = { MISC_DYNAMIC_MINOR, "testpmu", &feed_operations, .mode = 0666 };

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
	failure = testpmu_publish(&pmu.dev->kobj) ?: misc_register(&device);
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
MODULE_DESCRIPTION("A stand-in trace PMU for hwtrace's tests");
MODULE_LICENSE("Dual MIT/GPL");
