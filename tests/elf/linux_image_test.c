/* Each layout of the kernel's own symbol tables. tests/machines/linux_test.sh has a real one. */
#include <stdio.h>

#include "elf/linux_image.h"
#include "tests/support/fixture.h"

#define SYMBOLS 800
#define CODE_AT 0x10000
#define PE_AT 0x40

enum layout {
	LINUX_6_1, /* offsets first, from _stext; no _text */
	LINUX_6_4, /* offsets last, from _text */
	LINUX_7_0, /* self-relative addresses, and tables aligned to 4 bytes */
};

static uint64_t offset_of(unsigned symbol, enum layout layout)
{
	return symbol || layout == LINUX_6_1 ? CODE_AT + 8 * symbol : 0;
}

/* Token 1 is "Tfun", and each printable character is its own. */
static void put_name(struct hwt_buffer *out, unsigned symbol, enum layout layout)
{
	char name[16];

	snprintf(name, sizeof(name), "\1%u", symbol);
	if (!symbol)
		snprintf(name, sizeof(name), "T_%stext", layout == LINUX_6_1 ? "s" : "");
	hwt_buffer_u8(out, strlen(name));
	hwt_buffer_text(out, name);
}

static void put_offsets(struct hwt_buffer *out, enum layout layout)
{
	for (unsigned i = 0; i < SYMBOLS; i++)
		hwt_buffer_u32(out,
			       (int64_t)(offset_of(i, layout) -
					 (layout == LINUX_7_0 ? out->size : offset_of(0, layout))));
	hwt_buffer_u64(out, 0);
}

static void put_tokens(struct hwt_buffer *out, size_t alignment)
{
	uint16_t index[256];

	for (size_t i = 0, start = out->size; i < HWT_COUNT(index); i++) {
		index[i] = (uint16_t)(out->size - start);
		hwt_buffer_printf(out, i == 1 ? "Tfun" : "%c", i > ' ' && i <= '~' ? (int)i : '?');
		hwt_buffer_u8(out, 0);
	}
	hwt_buffer_align(out, alignment);
	hwt_buffer_put(out, index, sizeof(index));
}

static void make_image(struct hwt_buffer *out, enum layout layout)
{
	const uint32_t header[32] = { [14] = 0x644d5241, [15] = PE_AT, [PE_AT / 4 + 11] = CODE_AT };
	size_t alignment = layout == LINUX_7_0 ? 4 : 8;
	uint32_t markers[(SYMBOLS + 255) / 256];

	hwt_buffer_put(out, header, sizeof(header));
	if (layout == LINUX_6_1)
		put_offsets(out, layout);
	hwt_buffer_uint(out, SYMBOLS, alignment);
	for (size_t i = 0, start = out->size; i < SYMBOLS; i++) {
		if (i % 256 == 0)
			markers[i / 256] = (uint32_t)(out->size - start);
		put_name(out, (unsigned)i, layout);
	}
	hwt_buffer_align(out, alignment);
	hwt_buffer_put(out, markers, sizeof(markers));
	put_tokens(out, alignment);
	if (layout != LINUX_6_1)
		put_offsets(out, layout);
}

TEST(each_layout_gives_offsets_in_the_file)
{
	for (enum layout layout = LINUX_6_1; layout <= LINUX_7_0; layout++) {
		struct hwt_buffer image HWT_CLEANUP(hwt_buffer_fini) = { 0 };
		struct hwt_buffer found HWT_CLEANUP(hwt_buffer_fini) = { 0 };
		struct hwt_buffer wanted HWT_CLEANUP(hwt_buffer_fini) = { 0 };

		make_image(&image, layout);
		fixture_keep_seed("linux_image", NULL, image.bytes, image.size);
		hwt_buffer_text(&wanted, layout == LINUX_6_1 ? "10000 T _stext\n" : "0 T _text\n");
		for (unsigned i = 1; i < SYMBOLS; i++)
			hwt_buffer_printf(&wanted, "%x T fun%u\n", CODE_AT + 8 * i, i);
		assert_true(hwt_linux_image_symbols(hwt_cursor_of(&image), &found));
		assert_string_equal(hwt_buffer_string(&found), hwt_buffer_string(&wanted));

		/* Names that do not lie where their markers say are not believed. */
		found.size = 0;
		*(uint8_t *)memmem(image.bytes, image.size, "\4\001300", 5) = 3;
		assert_false(hwt_linux_image_symbols(hwt_cursor_of(&image), &found));
		assert_int_equal(found.size, 0);
	}
}
