/*
 * Finds the instruction with which code moves to another stack. Trace has no stack pointer, and a
 * switch between two coroutines that wait at the same call looks just like a return. Only the code
 * tells them apart.
 */
#pragma once

#include "sideband/image.h"

/*
 * Looks in a range of an x86-64 or AArch64 program for the last instruction that loads the stack
 * pointer. A function that only resizes its own frame, as for alloca(), is not taken to do so.
 */
bool hwt_find_stack_load(struct hwt_image *image, uint64_t start, uint64_t end, uint64_t *offset);
