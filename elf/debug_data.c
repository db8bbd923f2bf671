#include "elf/debug_data.h"

#include <lzma.h>

#define STEP HWT_KIB(256)
#define LARGEST HWT_MIB(128)

static bool expand(struct hwt_cursor packed, struct hwt_buffer *out)
{
	lzma_stream stream HWT_CLEANUP(lzma_end) = LZMA_STREAM_INIT;
	lzma_ret result = lzma_stream_decoder(&stream, LARGEST, 0);

	stream.next_in = packed.at;
	stream.avail_in = hwt_cursor_left(&packed);
	while (result == LZMA_OK && out->size < LARGEST &&
	       (stream.next_out = hwt_buffer_room(out, STEP))) {
		stream.avail_out = STEP;
		result = lzma_code(&stream, LZMA_FINISH);
		out->size += STEP - stream.avail_out;
	}
	return result == LZMA_STREAM_END;
}

void hwt_debug_data_open(const struct hwt_elf *file, struct hwt_buffer *bytes,
			 struct hwt_elf *inner)
{
	struct hwt_error ignored;
	GElf_Shdr section;

	if (hwt_elf_find_section(file, ".gnu_debugdata", &section) &&
	    expand(hwt_elf_section_bytes(file, &section), bytes))
		hwt_elf_open_memory(inner, bytes->bytes, bytes->size, "", &ignored);
}
