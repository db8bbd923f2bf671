#include "base/tar.h"

#include <stdio.h>

#include "base/text.h"

struct fields {
	char name[HWT_TAR_NAME_SIZE], mode[8], user[8], group[8], size[12], time[12], checksum[8];
	char type, link[100], magic[8], rest[247];
};

_Static_assert(sizeof(struct fields) == HWT_TAR_BLOCK, "a header is one block");

/* A number too large for its octal digits is big-endian binary, after this byte. */
#define BINARY 0x80

static unsigned checksum_of(struct fields fields)
{
	unsigned sum = 0;

	memset(fields.checksum, ' ', sizeof(fields.checksum));
	for (size_t i = 0; i < sizeof(fields); i++)
		sum += ((const uint8_t *)&fields)[i];
	return sum;
}

static void put_number(char *field, size_t width, uint64_t number)
{
	bool is_octal = !(number >> 3 * (width - 1));

	for (size_t i = width - is_octal; i--; number >>= is_octal ? 3 : 8)
		field[i] = (char)(is_octal ? '0' + number % 8 : number);
	if (!is_octal)
		*field = (char)BINARY;
}

struct hwt_tar_header hwt_tar_header(const char *name, uint64_t size)
{
	struct fields fields = { .mode = "0000600",
				 .user = "0000000",
				 .group = "0000000",
				 .time = "00000000000",
				 .type = '0',
				 .magic = "ustar  " };
	struct hwt_tar_header header;

	snprintf(fields.name, sizeof(fields.name), "%s", name);
	put_number(fields.size, sizeof(fields.size), size);
	put_number(fields.checksum, sizeof(fields.checksum), checksum_of(fields));
	memcpy(&header, &fields, sizeof(header));
	return header;
}

static uint64_t number_in(const char *field, size_t width)
{
	struct hwt_cursor digits = hwt_text_trim(hwt_cursor_over(field, width));
	uint64_t number = 0;

	if ((uint8_t)*field == BINARY) {
		memcpy(&number, field + width - sizeof(number), sizeof(number));
		return __builtin_bswap64(number);
	}
	hwt_text_take_number(&digits, 8, &number);
	return number;
}

enum hwt_status hwt_tar_next(const struct hwt_file *tar, struct hwt_tar_member *member,
			     struct hwt_error *err)
{
	struct hwt_buffer block HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct fields fields;

	do {
		uint64_t at = member->offset + member->size + hwt_tar_padding(member->size);

		*member = (struct hwt_tar_member){ .offset = at + HWT_TAR_BLOCK };
		if (!hwt_file_holds(tar, at, HWT_TAR_BLOCK))
			return HWT_OK;
		block.size = 0;
		HWT_TRY(hwt_file_read(tar, at, HWT_TAR_BLOCK, &block, err));

		struct hwt_cursor bytes = hwt_cursor_of(&block);
		hwt_cursor_read(&bytes, &fields, sizeof(fields));
		if (!*fields.name)
			return HWT_OK;
		if (number_in(fields.checksum, sizeof(fields.checksum)) != checksum_of(fields))
			return hwt_fail(
				err, HWT_ERR_CORRUPT,
				"%s is no archive, or is damaged: there is no tar header at "
				"offset %" PRIu64 " of its contents",
				tar->path, at);

		uint64_t size = number_in(fields.size, sizeof(fields.size));
		member->size = hwt_min(size, tar->size - member->offset);
		member->is_cut_short = member->size < size;
	} while (fields.type && fields.type != '0');

	size_t prefix = strncmp(fields.name, "./", 2) == 0 ? 2 : 0;
	memcpy(member->name, fields.name + prefix, sizeof(fields.name) - prefix);
	return HWT_OK;
}
