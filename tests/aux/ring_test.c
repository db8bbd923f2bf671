/* Snapshots of an AUX area, with this test as the kernel. */
#include "aux/ring.h"

#include "tests/support/unit.h"

#define AREA_SIZE 4096

static struct perf_event_mmap_page control;
static uint8_t area[AREA_SIZE];

static uint8_t byte_at(uint64_t position)
{
	return (uint8_t)(1 + position % 251);
}

static void check_snapshots(bool head_wraps)
{
	struct hwt_ring ring = { .control = &control, .aux = area, .aux_size = AREA_SIZE };
	uint64_t seed = 1, written = 0, last_end = 0;

	memset(area, 0, sizeof(area));
	for (int round = 0; round < 2000; round++) {
		/*
		 * One round in four writes a whole number of laps, which leaves the head where it
		 * was.
		 */
		uint64_t amount = round % 4 ? random_below(&seed, 3 * (uint64_t)AREA_SIZE)
					    : random_below(&seed, 3) * AREA_SIZE;
		size_t limit = round % 3 ? AREA_SIZE : 1024;

		for (uint64_t end = written + amount; written < end; written++)
			area[written % AREA_SIZE] = byte_at(written);
		control.aux_head = head_wraps ? written % AREA_SIZE : written;

		struct hwt_ring_span span = hwt_ring_snapshot(&ring, limit, head_wraps);
		uint64_t size = span.end - span.start, position = written - size;
		bool is_nearly_a_lap = head_wraps && amount % AREA_SIZE > AREA_SIZE - 64;

		assert_in_range(size, hwt_min(amount, limit) - (is_nearly_a_lap ? 64 : 0),
				hwt_min(amount, limit));
		if (!is_nearly_a_lap && amount != AREA_SIZE)
			assert_int_equal(span.start == last_end, amount <= limit);
		for (size_t part = 0; part < HWT_COUNT(span.parts); part++) {
			while (hwt_cursor_left(&span.parts[part]))
				assert_int_equal(hwt_cursor_u8(&span.parts[part]),
						 byte_at(position++));
		}
		assert_int_equal(position, written);
		last_end = span.end;
	}
	hwt_buffer_fini(&ring.last_bytes);
}

TEST(a_head_that_runs_on_gives_the_newest_bytes_once)
{
	check_snapshots(false);
}

TEST(so_does_a_head_that_hides_its_laps)
{
	check_snapshots(true);
}
