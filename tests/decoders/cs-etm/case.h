/*
 * One test of ETMv4 or ETE: a trace unit, code at 0x1000, packets spelled out from the
 * specification, and the flow that both engines must give, cut into segments and uncut.
 */
#pragma once

#include <stdio.h>

#include "base/cursor.h"
#include "tests/support/etm_bytes.h"

/* What the trace unit has, beyond plain ETMv4 on an A-profile core. */
enum etm_feature {
	ETE = 1 << 0,
	SPECULATION = 1 << 1, /* eight elements deep; cycle counts commit */
	M_PROFILE = 1 << 2,
	RARE_PACKETS = 1 << 3, /* Q elements, conditional tracing and data tracing */
	RETURN_STACK = 1 << 4,
	TIMESTAMPS = 1 << 5,
	LOAD_ATOMS = 1 << 6,
	STORE_ATOMS = 1 << 7,
};

struct etm_case {
	unsigned unit;
	const char *flags; /* for decode; by default, those that list branches */
	struct hwt_cursor code, packets;
	const char *flow;
	unsigned insns;
	const char *problem; /* part of what is said of the gaps; NULL if there must be none */
};

#define ARRAY(type, ...) \
	hwt_cursor_over((const type[]){ __VA_ARGS__ }, sizeof((const type[]){ __VA_ARGS__ }))
#define WORDS(...) ARRAY(uint32_t, __VA_ARGS__)
#define HALVES(...) ARRAY(uint16_t, __VA_ARGS__)
#define PACKETS(...) ARRAY(uint8_t, __VA_ARGS__)

/* These contexts have no IDs. */
#define START_64(a) SYNC, TRACE_ON, AT_64(a)
#define AT_64(a) 0x82, LOW_ADDRESS(a), 0x31
#define AT_ARM(a) 0x82, LOW_ADDRESS(a), 0x21
#define AT_THUMB(a) 0x83, LOW_THUMB_ADDRESS(a), 0x21

/* tests/fuzz/targets.c reads the features from the low bits of a last, harmless Event packet. */
static inline void keep_case_as_seed(const struct etm_case *c)
{
	struct hwt_buffer seed HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	hwt_buffer_put(&seed, &(uint16_t){ (uint16_t)hwt_cursor_left(&c->code) }, 2);
	hwt_buffer_put(&seed, c->code.at, hwt_cursor_left(&c->code));
	hwt_buffer_put(&seed, c->packets.at, hwt_cursor_left(&c->packets));
	hwt_buffer_u8(&seed, 0x70 | (c->unit & 15));
	fixture_keep_seed("cs_etm", NULL, seed.bytes, seed.size);
}

/* TRCCONFIGR, which asks for context IDs unless the unit is M-profile's. */
static inline unsigned config_of(unsigned unit)
{
	return (unit & M_PROFILE ? 0x1 : 0x41) | (unit & RARE_PACKETS ? 0x16700 : 0) |
	       (unit & RETURN_STACK ? 0x1000 : 0) | (unit & TIMESTAMPS ? 0x800 : 0) |
	       (unit & LOAD_ATOMS ? 2 : 0) | (unit & STORE_ATOMS ? 4 : 0);
}

static inline void check_case(const struct etm_case *c)
{
	char input[160], command[224], count[64];

	snprintf(input, sizeof(input),
		 "--raw cs_etm -i raw --image code@0x1000 --reg TRCCONFIGR=%#x%s%s%s",
		 config_of(c->unit), c->unit & ETE ? " --reg TRCDEVARCH=0x47735a13" : "",
		 c->unit & SPECULATION ? " --reg TRCIDR8=8 --reg TRCIDR0=0x08000ea1" : "",
		 c->unit & M_PROFILE ? " --cpu-model Cortex-M55" : "");
	fixture_file("code", c->code.at, hwt_cursor_left(&c->code));
	fixture_file("raw", c->packets.at, hwt_cursor_left(&c->packets));
	keep_case_as_seed(c);

	snprintf(command, sizeof(command), "%s %s", input,
		 c->flags ? c->flags : "-F flags,ip,addr");
	fixture_expect(command, c->flow);
	snprintf(command, sizeof(command), "report --format json --engine fast %s", input);
	snprintf(count, sizeof(count), "\"instructions\": %u,\n", c->insns);
	assert_contains(fixture_run(command), count);
	assert_contains(fixture.out, c->problem ? c->problem : "\"gaps\": 0,");
}

#define CASE(name, ...)                                        \
	TEST(name)                                             \
	{                                                      \
		check_case(&(struct etm_case){ __VA_ARGS__ }); \
	}
