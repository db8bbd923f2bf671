/*
 * The modelled trace devices. Each is called after the guest has accessed one of its registers,
 * once the memory has changed.
 */
#pragma once

#include "tests/vm/model/memory.h"

/* A CoreSight component's register, by its offset in bytes. */
#define REG(component, offset) (board->components[component][(offset) / 4])

static inline uint64_t reg64(unsigned component, unsigned offset)
{
	return REG(component, offset) | (uint64_t)REG(component, offset + 4) << 32;
}

static inline bool has_cpu(uint32_t mask, unsigned cpu)
{
	return mask >> cpu & 1;
}

/* coresight.c: what all components share, and the links between them. */
void coresight_reset(void);
void coresight_identify(unsigned component, uint32_t part, uint32_t type);
void coresight_accessed(unsigned component, unsigned offset, bool is_write);
void coresight_send(unsigned cpu, uint8_t trace_id, uint8_t byte);

/* etm.c: ETMv4 and ETE. */
void etm_reset(unsigned cpu);
void etm_written(unsigned cpu, unsigned offset);
void etm_synchronize(unsigned cpu);

/* tmc.c: ETF and ETR. tmc_receive() gives true if the byte goes on to the next component. */
void tmc_reset(unsigned component);
void tmc_accessed(unsigned component, unsigned offset, bool is_write);
bool tmc_receive(unsigned component, uint8_t trace_id, uint8_t byte);

/* trbe.c. trbe_receive() gives false if the TRBE is off, and leaves the byte to other sinks. */
void trbe_reset(unsigned cpu);
void trbe_written(unsigned cpu, unsigned system_register);
bool trbe_receive(unsigned cpu, uint8_t byte);

/* pt.c */
void pt_written(unsigned cpu, unsigned msr);
