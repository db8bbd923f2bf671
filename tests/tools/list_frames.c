/*
 * Prints the inlined frames of the addresses on standard input, as `addr2line -afi` lays them out.
 *
 *     list-frames PROGRAM <addresses
 */
#include <stdio.h>

#include "symbols/scope.h"
#include "symbols/source.h"

static void print_frames(struct hwt_image *image, uint64_t offset)
{
	struct hwt_source_line line = hwt_source_at(image, offset);

	for (const struct hwt_scope *scope = hwt_scope_at(image, offset).scope; scope;
	     scope = scope->caller) {
		const struct hwt_symbol *symbol = scope->function->symbol;

		printf("%s\n%s:%u\n", symbol ? symbol->mangled : "??", line.file ? line.file : "??",
		       line.line);
		line = scope->call_site;
	}
}

int main(int argc, char **argv)
{
	struct hwt_notes notes HWT_CLEANUP(hwt_notes_fini) = { 0 };
	struct hwt_images images HWT_CLEANUP(hwt_images_fini);
	struct hwt_image *image;
	struct hwt_error err;

	hwt_images_init(&images, &(struct hwt_search_options){ 0 }, &notes);
	if (argc != 2 || hwt_images_add_given(&images, argv[1], &image, &err) != HWT_OK) {
		fprintf(stderr, "%s\n", argc == 2 ? err.message : "usage: list-frames PROGRAM");
		return 2;
	}
	for (char text[32]; fgets(text, sizeof(text), stdin);) {
		uint64_t address = strtoull(text, NULL, 16), offset;

		printf("%#" PRIx64 "\n", address);
		if (hwt_elf_offset_of(&image->found.elf, address, &offset))
			print_frames(image, offset);
	}
	hwt_debug_info_note_problems(&images, false);
	hwt_vec_each(note, &notes.list)
		fprintf(stderr, "%s\n", note->text);
	hwt_debug_info_fini(&images);
	hwt_symbolizer_fini(&images);
	return notes.has_warning;
}
