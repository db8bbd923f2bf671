/* Lets the model of the trace hardware reach the guest's RAM and clock. */
#pragma once

#include "base/compiler.h"
#include "tests/vm/model/board.h"

extern struct board *board;
extern bool is_arm; /* or else x86-64 */

/* Hears of each block until it gives true: one that the boot runs unmapped shows where RAM is. */
bool memory_locate(uint64_t address, uint8_t *in_host);

/* Both give NULL for an address that is not in RAM. */
void *memory_at_physical(uint64_t address);
void *memory_at_kernel(uint64_t address);

static inline bool is_kernel_address(uint64_t address)
{
	return address >> 63;
}

/* Arm's virtual counter, or the TSC. */
uint64_t clock_read(void);

/* The guest has just read `ticks` from its counter. */
void clock_set(uint64_t ticks);
