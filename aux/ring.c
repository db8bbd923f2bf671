#include "aux/ring.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

/*
 * Enough to hold a timestamp at any usual sync period, and so to differ after the ring has wrapped.
 */
#define LAST_BYTES_SIZE HWT_KIB(32)
#define FEWEST_USEFUL_LAST_BYTES 64

/* Acquire: the kernel writes the bytes before it publishes the head. */
static uint64_t load_head(const __u64 *head)
{
	return __atomic_load_n(head, __ATOMIC_ACQUIRE);
}

/* We must have finished reading before the kernel, or the hardware, sees the room. */
static void store_tail(__u64 *tail, uint64_t position)
{
	atomic_thread_fence(memory_order_seq_cst);
	__atomic_store_n(tail, position, __ATOMIC_SEQ_CST);
}

static size_t control_size(void)
{
	return (size_t)getpagesize();
}

bool hwt_ring_map(struct hwt_ring *ring, int fd, size_t data_size)
{
	uint8_t *memory =
		mmap(NULL, control_size() + data_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return false;
	*ring = (struct hwt_ring){ .control = (void *)memory,
				   .data = memory + control_size(),
				   .data_size = data_size };
	return true;
}

bool hwt_ring_map_aux(struct hwt_ring *ring, int fd, size_t aux_size, bool overwrite)
{
	ring->control->aux_offset = control_size() + ring->data_size;
	ring->control->aux_size = aux_size;

	void *memory = mmap(NULL, aux_size, overwrite ? PROT_READ : PROT_READ | PROT_WRITE,
			    MAP_SHARED, fd, (off_t)ring->control->aux_offset);
	if (memory == MAP_FAILED)
		return false;
	ring->aux = memory;
	ring->aux_size = aux_size;
	return true;
}

void hwt_ring_unmap(struct hwt_ring *ring)
{
	if (ring->aux)
		munmap((void *)ring->aux, ring->aux_size);
	if (ring->control)
		munmap(ring->control, control_size() + ring->data_size);
	hwt_buffer_fini(&ring->last_bytes);
	*ring = (struct hwt_ring){ 0 };
}

static struct hwt_ring_span span_of(const uint8_t *area, size_t size, uint64_t start, uint64_t end)
{
	size_t at = start & (size - 1), length = hwt_min(end - start, size);
	size_t first = hwt_min(length, size - at);

	return (struct hwt_ring_span){ start,
				       end,
				       { hwt_cursor_over(area + at, first),
					 hwt_cursor_over(area, length - first) } };
}

static void copy_span(struct hwt_ring_span span, struct hwt_buffer *out)
{
	out->size = 0;
	for (size_t i = 0; i < HWT_COUNT(span.parts); i++)
		hwt_buffer_put(out, span.parts[i].at, hwt_cursor_left(&span.parts[i]));
}

bool hwt_ring_has_records(const struct hwt_ring *ring)
{
	return load_head(&ring->control->data_head) != ring->control->data_tail;
}

void hwt_ring_take_records(struct hwt_ring *ring, struct hwt_buffer *out)
{
	uint64_t tail = ring->control->data_tail, head = load_head(&ring->control->data_head);

	copy_span(span_of(ring->data, ring->data_size, tail, head), out);
	if (head != tail)
		store_tail(&ring->control->data_tail, head);
}

struct hwt_ring_span hwt_ring_peek_trace(const struct hwt_ring *ring)
{
	return span_of(ring->aux, ring->aux_size, ring->aux_taken,
		       load_head(&ring->control->aux_head));
}

bool hwt_ring_release_trace(struct hwt_ring *ring, const struct hwt_ring_span *span)
{
	ring->aux_taken = span->end;
	store_tail(&ring->control->aux_tail, span->end);

	/* It may have filled while the span was being copied. One byte always stays free. */
	return load_head(&ring->control->aux_head) - span->start >= ring->aux_size - 1;
}

/* Whether the `size` bytes before `aux_taken` are the same as in `last_bytes`, or still zero. */
static bool is_unchanged(const struct hwt_ring *ring, size_t size)
{
	for (size_t back = 1; back <= size; back++) {
		uint8_t was = back <= ring->last_bytes.size
				      ? ring->last_bytes.bytes[ring->last_bytes.size - back]
				      : 0;

		if (ring->aux[(ring->aux_taken - back) & (ring->aux_size - 1)] != was)
			return false;
	}
	return true;
}

/*
 * Turns a head that wraps into a position that only grows. If the ring was overwritten, two whole
 * ring sizes are added, so that readers see a hole.
 */
static uint64_t unwrap_head(struct hwt_ring *ring, uint64_t head, size_t *limit)
{
	size_t fresh = (head - ring->aux_taken) & (ring->aux_size - 1);
	size_t spared = hwt_min(ring->aux_size - fresh, LAST_BYTES_SIZE);
	bool is_unclear = spared < FEWEST_USEFUL_LAST_BYTES;

	head = ring->aux_taken + fresh;
	if (is_unclear || !is_unchanged(ring, spared))
		head += 2 * ring->aux_size;
	if (is_unclear)
		*limit = hwt_min(*limit, fresh);
	copy_span(span_of(ring->aux, ring->aux_size,
			  head - hwt_min(ring->aux_size, LAST_BYTES_SIZE), head),
		  &ring->last_bytes);
	return head;
}

struct hwt_ring_span hwt_ring_snapshot(struct hwt_ring *ring, size_t limit, bool head_wraps)
{
	uint64_t head = load_head(&ring->control->aux_head);

	if (head_wraps)
		head = unwrap_head(ring, head, &limit);

	uint64_t size = hwt_min(head - ring->aux_taken, hwt_min(limit, ring->aux_size));
	ring->aux_taken = head;
	return span_of(ring->aux, ring->aux_size, head - size, head);
}

struct hwt_time_conv hwt_ring_clock(const struct hwt_ring *ring)
{
	const struct perf_event_mmap_page *page = ring->control;
	struct hwt_time_conv conv;
	uint32_t sequence;

	/* The kernel makes `lock` odd while it changes these. */
	do {
		sequence = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
		conv = (struct hwt_time_conv){
			.valid = page->cap_user_time_zero && page->time_mult,
			.shift = page->time_shift,
			.mult = page->time_mult,
			.zero = page->time_zero,
			.short_counter = page->cap_user_time_short,
			.cycles = page->time_cycles,
			.mask = page->time_mask,
		};
		atomic_thread_fence(memory_order_acquire);
	} while (sequence % 2 || sequence != __atomic_load_n(&page->lock, __ATOMIC_RELAXED));
	return conv;
}
