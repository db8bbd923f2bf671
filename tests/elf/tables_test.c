/* The tables that bound stripped functions, written out from Go's runtime and from the LSB. */
#include "elf/eh_frame.h"
#include "elf/pclntab.h"
#include "tests/support/fixture.h"

static const GElf_Shdr text = { .sh_addr = 0x401000, .sh_offset = 0x1000, .sh_size = 0x100 };

/* Two functions, at 0 and 0x20 from `address`. The second ends at `size`. */
static void put_pclntab(struct hwt_buffer *out, size_t word, uint64_t address, uint32_t size)
{
	static const char names[] = "main.main\0main.(*T).Get";
	const uint64_t header[] = { 2, 0, address, 8 + 8 * word,
				    0, 0, 0,	   8 + 8 * word + sizeof(names) };
	const uint32_t functions[] = { 0,    20, 0x20, 28,
				       size, /* then the details of each */
				       0,    0,	 0x20, sizeof("main.main") };

	hwt_buffer_u32(out, 0xfffffff1);
	hwt_buffer_put(out, (uint8_t[]){ 0, 0, 1, (uint8_t)word }, 4);
	for (size_t i = 0; i < HWT_COUNT(header); i++)
		hwt_buffer_uint(out, header[i], word);
	hwt_buffer_put(out, names, sizeof(names));
	hwt_buffer_put(out, functions, sizeof(functions));
}

static void expect_go(size_t word, uint64_t address, uint32_t size, const char *expected)
{
	struct hwt_buffer table HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_buffer found HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_symbols symbols HWT_CLEANUP(hwt_symbols_fini) = { 0 };

	put_pclntab(&table, word, address, size);
	fixture_keep_seed("pclntab", NULL, table.bytes, table.size);
	assert_ok(hwt_pclntab_parse(&symbols, hwt_cursor_of(&table), &text, err));
	hwt_vec_each(symbol, &symbols.list)
		hwt_buffer_printf(&found, "%" PRIx64 "-%" PRIx64 " %s;", symbol->start, symbol->end,
				  symbol->mangled);
	assert_string_equal(hwt_buffer_string(&found), expected);
}

TEST(go_functions_count_from_the_start_of_go_code)
{
	expect_go(8, 0x401010, 0x30, "1010-1030 main.main;1030-1040 main.(*T).Get;");
	expect_go(4, 0x401000, 0x30, "1000-1020 main.main;1020-1030 main.(*T).Get;");
	expect_go(8, 0x500000, 0x30, "");
}

TEST(without_that_start_go_code_must_fill_its_section)
{
	expect_go(8, 0, 0x100, "1000-1020 main.main;1020-1100 main.(*T).Get;");
	expect_go(8, 0, 0x30, "");
}

/* A file with no sections, whose one segment is loaded at 0x400000. */
// clang-format off
static struct {
	Elf64_Ehdr header;
	Elf64_Phdr segments[2];
	uint8_t eh_frame_hdr[8], eh_frame[80];
} file = {
	{ .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
	  .e_machine = EM_X86_64, .e_phoff = sizeof(Elf64_Ehdr), .e_phnum = 2 },
	{ { PT_LOAD, .p_vaddr = 0x400000, .p_filesz = sizeof(file) },
	  { PT_GNU_EH_FRAME, .p_offset = 176, .p_vaddr = 0x400000 + 176 } },
	{ 1, 0x1b, 0xff, 0xff, 4, 0, 0, 0 },
	{ /* A CIE with a personality routine and an LSDA, whose FDEs have absolute 4-byte addresses. */
	  24, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'P', 'L', 'R', 0, 1, 0x78, 16, 7, 0x03, 9, 9, 9, 9, 0x1b, 0x03, 0, 0, 0,
	  /* A function, which advances before it changes the frame. */
	  20, 0, 0, 0, 32, 0, 0, 0, 0x10, 0, 0x40, 0, 8, 0, 0, 0, 4, 9, 9, 9, 9, 0x41, 0x0e, 16,
	  /* A cold part, which starts in one. */
	  20, 0, 0, 0, 56, 0, 0, 0, 0x04, 0, 0x40, 0, 2, 0, 0, 0, 4, 9, 9, 9, 9, 0x0e, 16, 0 },
};
// clang-format on

TEST(an_unwind_table_bounds_functions_and_cold_parts)
{
	struct hwt_elf elf HWT_CLEANUP(hwt_elf_close) = { 0 };
	struct hwt_fdes fdes HWT_CLEANUP(hwt_fdes_fini) = { 0 };
	struct hwt_buffer found HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	fixture_keep_seed("eh_frame", NULL, &file, sizeof(file));
	assert_ok(hwt_elf_open_memory(&elf, &file, sizeof(file), "file", err));
	assert_ok(hwt_eh_frame_list(&elf, &fdes, err));
	hwt_vec_each(fde, &fdes)
		hwt_buffer_printf(&found, "%" PRIx64 "-%" PRIx64 "%s;", fde->start, fde->end,
				  fde->starts_in_frame ? " cold" : "");
	assert_string_equal(hwt_buffer_string(&found), "10-18;4-6 cold;");
}
