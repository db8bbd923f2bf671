/* ETMv3 and PTM trace, which OpenCSD decodes, of code that is not what ran. */
#include <stdio.h>

#include "tests/support/etm_bytes.h"

#define A_SYNC 0, 0, 0, 0, 0, 0x80
#define A32_NOP 0xe320f000
#define A32_B_BACK 0xeafffffd /* to the instruction before */
#define A32_BX_LR 0xe12fff1e

/* The trace is of two rounds of a loop. Another build has a return where the loop's branch was. */
static void expect_builds_told_apart(const char *id_register, const uint8_t *trace, size_t size)
{
	const uint32_t right[] = { A32_NOP, A32_B_BACK }, wrong[] = { A32_NOP, A32_BX_LR };
	char flags[128];

	snprintf(flags, sizeof(flags),
		 "-F flags,ip,addr --raw cs_etm -i raw --image code@0x1000 --reg ETMCR=0 --reg %s",
		 id_register);
	fixture_file("raw", trace, size);
	fixture_file("code", right, sizeof(right));
	fixture_expect(flags, "tr strt 0 => 1000\njmp 1004 => 1000\ntr end 1004 => 0\n");
	fixture_file("code", wrong, sizeof(wrong));
	fixture_expect(flags, "tr strt 0 => 1000\ngap 6\n");
	assert_contains(fixture.err, "does not fit the code at 0x1004");
}

TEST(in_etm3_an_indirect_branch_needs_an_address)
{
	const uint8_t trace[] = { A_SYNC, 0x08, 0x21, LE32(0x1000), 0x90 /* EEEE */ };

	expect_builds_told_apart("ETMIDR=0x410cf250", trace, sizeof(trace));
}

TEST(in_ptm_an_indirect_branch_needs_an_address)
{
	const uint8_t trace[] = { A_SYNC, 0x08, LE32(0x1000), 0x21, 0x88 /* EE */ };

	expect_builds_told_apart("ETMIDR=0x411cf312", trace, sizeof(trace));
}
