/* The stack of return addresses that lets trace leave out the target of a matching return. */
#pragma once

#include "base/compiler.h"

/* Intel PT's depth. Arm's is less. */
#define HWT_RETURN_STACK_DEPTH 64

/* A zeroed one is empty. When it is full, the oldest entry is forgotten. */
struct hwt_return_stack {
	uint64_t addresses[HWT_RETURN_STACK_DEPTH];
	unsigned top, count;
};

static inline void hwt_return_stack_push(struct hwt_return_stack *stack, uint64_t address)
{
	stack->addresses[++stack->top % HWT_RETURN_STACK_DEPTH] = address;
	stack->count += stack->count < HWT_RETURN_STACK_DEPTH;
}

static inline bool hwt_return_stack_pop(struct hwt_return_stack *stack, uint64_t *address)
{
	if (!stack->count)
		return false;
	stack->count--;
	*address = stack->addresses[stack->top-- % HWT_RETURN_STACK_DEPTH];
	return true;
}

static inline bool hwt_return_stack_predicts(const struct hwt_return_stack *stack, uint64_t address)
{
	return stack->count && stack->addresses[stack->top % HWT_RETURN_STACK_DEPTH] == address;
}
