/* Which instructions are loads and stores, by the names that Capstone gives them. */
#include "decoders/cs-etm/data_atoms.h"

#include <capstone/capstone.h>
#include <fnmatch.h>

#include "tests/support/unit.h"

static unsigned access_named(const char *mnemonic)
{
	bool loads = fnmatch("@(?(v|f)ld|?(v)pop|swp)*", mnemonic, FNM_EXTMATCH) == 0;
	bool stores = fnmatch("@(?(v|f)st|?(v)push|swp|srs)*", mnemonic, FNM_EXTMATCH) == 0;

	return (loads ? HWT_TRCCONFIGR_LOAD_ATOMS : 0) | (stores ? HWT_TRCCONFIGR_STORE_ATOMS : 0);
}

/* Capstone takes for loads and stores some encodings that are unpredictable, or now reused. */
static bool is_reused(const char *mnemonic, const char *operands)
{
	if (strncmp(operands, "pc,", 3) == 0 || strstr(operands, ", pc,"))
		return true;
	return fnmatch("@(ldc|stc)*", mnemonic, FNM_EXTMATCH) == 0 &&
	       fnmatch("p@(8|12|13),*", operands, FNM_EXTMATCH) == 0;
}

static void compare(bool is_thumb)
{
	unsigned accesses = 0;
	csh capstone;

	assert_int_equal(cs_open(CS_ARCH_ARM, is_thumb ? CS_MODE_THUMB : CS_MODE_ARM, &capstone),
			 CS_ERR_OK);
	for (uint32_t i = 0; i < 100000; i++) {
		uint32_t opcode = i * 0x9e3779b9;
		struct hwt_cursor code = hwt_cursor_over(&opcode, sizeof(opcode)), rest = code;
		struct hwt_insn ours;
		cs_insn *theirs;

		assert_true(hwt_insn_next(&rest, is_thumb ? HWT_MODE_T32 : HWT_MODE_A32, &ours));
		if (ours.exit != HWT_EXIT_NONE || !cs_disasm(capstone, code.at, 4, 0, 1, &theirs))
			continue;

		unsigned access = hwt_etm_data_access(code, is_thumb);
		if (access != access_named(theirs->mnemonic) &&
		    !is_reused(theirs->mnemonic, theirs->op_str))
			fail_msg("%08x, %s %s, has access %u", opcode, theirs->mnemonic,
				 theirs->op_str, access);
		accesses += access != 0;
		cs_free(theirs, 1);
	}
	cs_close(&capstone);
	assert_true(accesses > 20000);
}

TEST(a32_loads_and_stores)
{
	compare(false);
}

TEST(t32_loads_and_stores)
{
	compare(true);
}
