#include "decoders/insn.h"
#include "decoders/insn_cache.h"
#include "tests/support/unit.h"

static struct hwt_insn classify(const void *bytes, size_t size, enum hwt_mode mode)
{
	struct hwt_cursor code = hwt_cursor_over(bytes, size);
	struct hwt_insn insn;

	assert_true(hwt_insn_next(&code, mode, &insn));
	assert_int_equal(insn.size, size);
	return insn;
}

/* The common ones are checked against libipt by every test that runs both engines. */
TEST(x86_oddities)
{
	static const struct {
		const char *bytes;
		size_t size;
		enum hwt_exit exit;
	} cases[] = {
		{ "\xc7\xf8\x10\x00\x00\x00", 6, HWT_EXIT_NONE }, /* xbegin */
		{ "\xe2\xfe", 2, HWT_EXIT_CONDITIONAL },	  /* loop */
		{ "\xe3\x10", 2, HWT_EXIT_CONDITIONAL },	  /* jrcxz */
		{ "\xf2\xff\x25\x10\x00\x00\x00", 7,
		  HWT_EXIT_INDIRECT_JUMP },		       /* bnd jmp *0x10(%rip) */
		{ "\x3e\xff\xd0", 3, HWT_EXIT_INDIRECT_CALL }, /* notrack call *%rax */
		{ "\xf3\xc3", 2, HWT_EXIT_RETURN },	       /* rep ret */
		{ "\xcd\x80", 2, HWT_EXIT_FAR },	       /* int $0x80 */
		{ "\xf3\x0f\xae\xe0", 4, HWT_EXIT_WAYPOINT },  /* ptwrite %eax */
		{ "\xc5\xfb\x93\xc0", 4, HWT_EXIT_NONE },      /* kmovd %k0, %eax */
	};

	for (size_t i = 0; i < HWT_COUNT(cases); i++)
		assert_int_equal(classify(cases[i].bytes, cases[i].size, HWT_MODE_X86_64).exit,
				 cases[i].exit);
}

/* Few kinds of byte, so that beginnings come again with other endings. */
TEST(a_cached_instruction_is_what_zydis_says)
{
	static const uint8_t common[] = { 0x0f, 0x0f, 0x48, 0x66, 0x67, 0xf3, 0xc4, 0xc5,
					  0x62, 0x8f, 0x8b, 0x84, 0x05, 0x04, 0x25, 0xff,
					  0xe8, 0xeb, 0xc7, 0xf8, 0xf7, 0xae, 0x38, 0xc8 };
	static struct hwt_insn_cache insn_cache;
	uint8_t bytes[16];

	for (uint64_t seed = 1, round = 0; round < 400000; round++) {
		struct hwt_cursor ours = hwt_cursor_over(bytes, sizeof(bytes)), theirs = ours;
		struct hwt_insn remembered, decoded;

		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = i < 4 && random_below(&seed, 16)
					   ? common[random_below(&seed, HWT_COUNT(common))]
					   : (uint8_t)random_below(&seed, 256);

		bool is_valid = hwt_insn_next(&theirs, HWT_MODE_X86_64, &decoded);
		assert_int_equal(hwt_insn_cache_next(&insn_cache, &ours, &remembered), is_valid);
		assert_ptr_equal(ours.at, theirs.at);
		if (is_valid)
			assert_memory_equal(&remembered, &decoded, sizeof(decoded));
	}
}
