#include "flow/spill.h"

#include <fcntl.h>

#include "base/compress.h"

#define LEVEL 1

/* Chunks start at whole blocks, so that a hole can be punched where one was. */
#define BLOCK_SIZE HWT_KIB(4)

void hwt_spill_fini(struct hwt_spill *spill)
{
	hwt_spool_fini(&spill->file);
}

static enum hwt_status append(struct hwt_output *file, const struct hwt_buffer *bytes,
			      uint64_t *offset, struct hwt_error *err)
{
	if (!file->name) {
		HWT_TRY(hwt_temporary_file(&file->fd, err));
		file->name = "a temporary file of decoded trace (TMPDIR says where)";
	}
	*offset = file->written;
	HWT_TRY(hwt_output_write(file, bytes->bytes, bytes->size, err));
	return hwt_output_flush(file, err);
}

enum hwt_status hwt_spill_write(struct hwt_spill *spill, struct hwt_segment_output *output,
				struct hwt_spill_ref *ref, struct hwt_error *err)
{
	struct hwt_buffer frame HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_spill_ref where = { .span_count = output->spans.count };

	hwt_buffer_put(&output->data, output->spans.items,
		       where.span_count * sizeof(*output->spans.items));
	HWT_TRY(hwt_buffer_check(&output->data, err));
	HWT_TRY(hwt_compress(hwt_cursor_of(&output->data), LEVEL, &frame, err));
	where.size = frame.size;
	hwt_buffer_align(&frame, BLOCK_SIZE);
	HWT_TRY(hwt_buffer_check(&frame, err));

	pthread_mutex_lock(&spill->lock);
	enum hwt_status status = append(&spill->file, &frame, &where.offset, err);
	pthread_mutex_unlock(&spill->lock);

	HWT_TRY(status);
	output->data.size = output->spans.count = 0;
	*ref = where;
	return HWT_OK;
}

enum hwt_status hwt_spill_read(const struct hwt_spill *spill, const struct hwt_spill_ref *ref,
			       struct hwt_segment_output *output, struct hwt_error *err)
{
	const struct hwt_file file = { spill->file.name, spill->file.fd,
				       .size = ref->offset + ref->size };
	struct hwt_buffer frame HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	size_t spans_size = ref->span_count * sizeof(*output->spans.items);

	HWT_TRY(hwt_file_read(&file, ref->offset, ref->size, &frame, err));
	if (!hwt_vec_reserve(&output->spans, ref->span_count))
		return hwt_no_memory(err);
	if (!hwt_decompress(hwt_cursor_of(&frame), SIZE_MAX, &output->data))
		return output->data.failed
			       ? hwt_no_memory(err)
			       : hwt_fail(err, HWT_ERR_SYSTEM, "%s is damaged", file.path);
	output->data.size -= spans_size;
	output->spans.count = ref->span_count;
	if (spans_size)
		memcpy(output->spans.items, output->data.bytes + output->data.size, spans_size);
	return HWT_OK;
}

/* On a file system without holes, the space comes back when the file is closed. */
void hwt_spill_release(const struct hwt_spill *spill, const struct hwt_spill_ref *ref)
{
	if (ref->size)
		fallocate(spill->file.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
			  (off_t)ref->offset,
			  (off_t)((ref->size + BLOCK_SIZE - 1) / BLOCK_SIZE * BLOCK_SIZE));
}
