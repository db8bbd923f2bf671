/*
 * The management registers that every CoreSight component has, and the paths from source to sink.
 */
#include "tests/vm/model/devices.h"

enum {
	FUNNEL_CONTROL = 0x000,
	CLAIMSET = 0xfa0,
	CLAIMCLR = 0xfa4,
	DEVTYPE = 0xfcc,
	PIDR0 = 0xfe0,
	CIDR0 = 0xff0,
};

#define CORESIGHT_CLASS 0xb105900d
#define CLAIM_TAGS 0xf
#define FUNNEL_PART 0xbb908
#define FUNNEL_TYPE 0x12

static uint32_t claims[BOARD_COMPONENTS];

void coresight_identify(unsigned component, uint32_t part, uint32_t type)
{
	for (unsigned i = 0; i < 4; i++) {
		REG(component, PIDR0 + 4 * i) = hwt_field(part, 8 * i, 8);
		REG(component, CIDR0 + 4 * i) = hwt_field(CORESIGHT_CLASS, 8 * i, 8);
	}
	REG(component, DEVTYPE) = type;
	REG(component, CLAIMSET) = CLAIM_TAGS;
	claims[component] = 0;
}

void coresight_reset(void)
{
	for (unsigned cpu = 0; cpu < BOARD_CPUS; cpu++) {
		etm_reset(cpu);
		trbe_reset(cpu);
	}
	coresight_identify(BOARD_FUNNEL, FUNNEL_PART, FUNNEL_TYPE);
	for (unsigned tmc = BOARD_ETF0; tmc <= BOARD_ETR; tmc++)
		tmc_reset(tmc);
}

static void update_claims(unsigned component, unsigned offset)
{
	uint32_t written = REG(component, offset);

	claims[component] =
		offset == CLAIMSET ? claims[component] | written : claims[component] & ~written;
	REG(component, CLAIMSET) = CLAIM_TAGS;
	REG(component, CLAIMCLR) = claims[component];
}

void coresight_accessed(unsigned component, unsigned offset, bool is_write)
{
	if (is_write && (offset == CLAIMSET || offset == CLAIMCLR))
		update_claims(component, offset);
	else if (component >= BOARD_ETF0)
		tmc_accessed(component, offset, is_write);
	else if (component < BOARD_CPUS && is_write)
		etm_written(component, offset);
}

void coresight_send(unsigned cpu, uint8_t trace_id, uint8_t byte)
{
	bool is_ete = has_cpu(board->settings.ete, cpu);
	unsigned funnel_port = is_ete ? BOARD_CPUS + cpu : cpu;

	if (trbe_receive(cpu, byte) ||
	    (funnel_port == 0 && !tmc_receive(BOARD_ETF0, trace_id, byte)))
		return;
	if ((REG(BOARD_FUNNEL, FUNNEL_CONTROL) & HWT_BIT(funnel_port)) &&
	    tmc_receive(BOARD_ETF1, trace_id, byte))
		tmc_receive(BOARD_ETR, trace_id, byte);
}
