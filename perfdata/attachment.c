#include "perfdata/attachment.h"

#include <zstd.h>

#define BYTES_PER_RECORD HWT_KIB(60)
#define LARGEST_ATTACHMENT HWT_MIB(256)
#define COMPRESSION_LEVEL 1 /* the user is waiting for tracing to start */

static size_t compress(struct hwt_cursor contents, void *room, size_t capacity)
{
	ZSTD_CCtx *context = ZSTD_createCCtx();
	size_t size = 0;

	if (context) {
		ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
		ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, true);
		size = ZSTD_compress2(context, room, capacity, contents.at,
				      hwt_cursor_left(&contents));
	}
	ZSTD_freeCCtx(context);
	return ZSTD_isError(size) ? 0 : size;
}

enum hwt_status hwt_attachment_write(struct hwt_perf_writer *writer, const char *name,
				     uint64_t address, struct hwt_cursor contents,
				     struct hwt_error *err)
{
	struct hwt_buffer packed HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	size_t capacity = ZSTD_compressBound(hwt_cursor_left(&contents));
	uint8_t *room = hwt_buffer_room(&packed, capacity);

	packed.size = room ? compress(contents, room, capacity) : 0;
	if (!packed.size)
		return hwt_no_memory(err);
	for (struct hwt_cursor rest = hwt_cursor_of(&packed); hwt_cursor_left(&rest);) {
		struct hwt_record record = hwt_own_record(HWT_RECORD_ATTACHMENT, address, name);

		record.data =
			hwt_cursor_split(&rest, hwt_min(hwt_cursor_left(&rest), BYTES_PER_RECORD));
		HWT_TRY(hwt_perf_write_record(writer, 0, &record, err));
	}
	return HWT_OK;
}

enum hwt_status hwt_attachments_add(struct hwt_attachments *attachments,
				    const struct hwt_record *record, struct hwt_error *err)
{
	struct hwt_attachment *last = hwt_vec_last(&attachments->list);

	if (!last || last->address != record->value || strcmp(last->name, record->text) != 0) {
		struct hwt_attachment next = { .name = hwt_arena_string(&attachments->names,
									record->text),
					       .address = record->value };

		if (!next.name || !hwt_vec_push(&attachments->list, next))
			return hwt_no_memory(err);
		last = &attachments->list.items[attachments->list.count - 1];
	}
	hwt_buffer_put(&last->packed, record->data.at, hwt_cursor_left(&record->data));
	return hwt_buffer_check(&last->packed, err);
}

void hwt_attachments_fini(struct hwt_attachments *attachments)
{
	hwt_vec_each(attachment, &attachments->list)
		hwt_buffer_fini(&attachment->packed);
	hwt_vec_fini(&attachments->list);
	hwt_arena_fini(&attachments->names);
}

enum hwt_status hwt_attachment_unpack(const struct hwt_attachment *attachment,
				      struct hwt_buffer *out, struct hwt_error *err)
{
	const struct hwt_buffer *packed = &attachment->packed;
	uint64_t size = ZSTD_getFrameContentSize(packed->bytes, packed->size);

	out->size = 0;
	if (size <= LARGEST_ATTACHMENT && !hwt_buffer_room(out, size))
		return hwt_no_memory(err);
	if (size > LARGEST_ATTACHMENT ||
	    ZSTD_decompress(out->bytes, size, packed->bytes, packed->size) != size)
		return hwt_fail(err, HWT_ERR_CORRUPT, "the recording's copy of the %s is damaged",
				attachment->name);
	out->size = size;
	return HWT_OK;
}
