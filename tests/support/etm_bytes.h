/* ETMv4 packets and Arm instructions, spelled out from the specifications for use in byte lists. */
#pragma once

#include "tests/support/fixture.h"

#define LE32(x) (uint8_t)(x), (uint8_t)((x) >> 8), (uint8_t)((x) >> 16), (uint8_t)((x) >> 24)

#define SYNC 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80, 0x01, 0x01, 0x00 /* A-Sync and Trace Info */
#define TRACE_ON 0x04
#define OVERFLOW 0x00, 0x05
#define E 0xf7
#define N 0xf6
#define LOW_ADDRESS(a) \
	((a) >> 2) & 0x7f, ((a) >> 9) & 0x7f, (uint8_t)((a) >> 16), (uint8_t)((a) >> 24)
#define ADDRESS(a) 0x9d, LOW_ADDRESS(a), LE32((uint64_t)(a) >> 32)
#define LOW_THUMB_ADDRESS(a) \
	((a) >> 1) & 0x7f, (uint8_t)((a) >> 8), (uint8_t)((a) >> 16), (uint8_t)((a) >> 24)
#define THUMB_ADDRESS(a) 0x9b, LOW_THUMB_ADDRESS(a)
#define AT_LEVEL(a, level, tid) \
	0x85, LOW_ADDRESS(a), LE32((uint64_t)(a) >> 32), 0xb0 | (level), LE32(tid)
#define AT(a) AT_LEVEL(a, 0, FIXTURE_PID)
#define START(a) SYNC, TRACE_ON, AT(a)
#define EXCEPTION(type) 0x06, (type) << 1 | 1 /* its return address follows */
#define SYSCALL(after) 0x06, 0x05, ADDRESS(after)
#define IRQ(before) 0x06, 0x1d, ADDRESS(before)
#define TIMESTAMP(t) 0x02, 0x80 | ((t)&0x7f), (t) >> 7 /* under 16384 */

#define COMMIT(count) 0x2d, (count)
#define CANCEL(count) 0x2e, (count)

#define A64_NOP 0xd503201f
#define A64_RET 0xd65f03c0
#define A64_SVC 0xd4000001
#define A64_ISB 0xd5033fdf
#define A64_WFI 0xd503207f
#define A64_ERET 0xd69f03e0
#define A64_BR 0xd61f0000
#define A64_BLR 0xd63f0000
#define A64_B(distance) (0x14000000 | (((distance) / 4) & 0x3ffffff))
#define A64_BL(distance) (0x94000000 | (((distance) / 4) & 0x3ffffff))
#define A64_CBZ(distance) (0xb4000000 | (((distance) / 4) & 0x7ffff) << 5)

#define T32_NOP 0xbf00
#define T32_SVC 0xdf00
#define T32_BX_LR 0x4770
#define T32_B(distance) (0xe000 | ((((distance)-4) / 2) & 0x7ff))

/* The `bytes` and `size` of a fixture_trace. */
#define BYTES(...) \
	.bytes = (const uint8_t[]){ __VA_ARGS__ }, .size = sizeof((const uint8_t[]){ __VA_ARGS__ })
