/* Which of the exception types in an ETM's packets are faults. */
#pragma once

#include "decoders/events.h"

static inline enum hwt_fault hwt_etm_fault(const struct hwt_etm_cpu *cpu, unsigned type)
{
	// clang-format off
	static const uint8_t a_profile[32] = {
		[0x03] = HWT_FAULT_EXECUTION,	/* a trap, as of an undefined instruction */
		[0x06] = HWT_FAULT_EXECUTION,	/* a breakpoint */
		[0x0a] = HWT_FAULT_EXECUTION,	/* a misaligned PC or SP */
		[0x0b] = HWT_FAULT_FETCH,
		[0x0c] = HWT_FAULT_EXECUTION,	/* a data fault */
	};
	static const uint8_t m_profile[32] = {
		[0x03] = HWT_FAULT_HARD, HWT_FAULT_MEM_MANAGE, HWT_FAULT_BUS, HWT_FAULT_USAGE, HWT_FAULT_SECURE,
	};
	static const uint8_t m_profile_etm3[32] = {
		[0x09] = HWT_FAULT_USAGE, [0x0d] = HWT_FAULT_MEM_MANAGE, [0x13] = HWT_FAULT_HARD, [0x15] = HWT_FAULT_BUS,
	};
	// clang-format on

	if (type >= HWT_COUNT(a_profile))
		return HWT_FAULT_NONE;
	if (cpu->profile == HWT_PROFILE_M)
		return (cpu->kind == HWT_ETM_V3 ? m_profile_etm3 : m_profile)[type];
	return cpu->kind == HWT_ETM_V3 ? HWT_FAULT_NONE : a_profile[type];
}
