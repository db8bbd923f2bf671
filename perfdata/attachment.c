#include "perfdata/attachment.h"

#include "base/compress.h"

#define BYTES_PER_RECORD HWT_KIB(60)
#define LARGEST_ATTACHMENT HWT_MIB(256)
#define COMPRESSION_LEVEL 1 /* the user is waiting for tracing to start */

enum hwt_status hwt_attachment_write(struct hwt_perf_writer *writer, const char *name,
				     uint64_t address, struct hwt_cursor contents,
				     struct hwt_error *err)
{
	struct hwt_buffer compressed HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	HWT_TRY(hwt_compress(contents, COMPRESSION_LEVEL, &compressed, err));
	for (struct hwt_cursor rest = hwt_cursor_of(&compressed); hwt_cursor_left(&rest);) {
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
	hwt_buffer_put(&last->compressed, record->data.at, hwt_cursor_left(&record->data));
	return hwt_buffer_check(&last->compressed, err);
}

void hwt_attachments_fini(struct hwt_attachments *attachments)
{
	hwt_vec_each(attachment, &attachments->list)
		hwt_buffer_fini(&attachment->compressed);
	hwt_vec_fini(&attachments->list);
	hwt_arena_fini(&attachments->names);
}

enum hwt_status hwt_attachment_unpack(const struct hwt_attachment *attachment,
				      struct hwt_buffer *out, struct hwt_error *err)
{
	if (hwt_decompress(hwt_cursor_of(&attachment->compressed), LARGEST_ATTACHMENT, out))
		return HWT_OK;
	HWT_TRY(hwt_buffer_check(out, err));
	return hwt_fail(err, HWT_ERR_CORRUPT, "the recording's copy of the %s is damaged",
			attachment->name);
}
