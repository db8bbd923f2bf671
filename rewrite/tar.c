#include "rewrite/tar.h"

#include "base/compress.h"
#include "base/libarchive.h"

#define STEP HWT_MIB(1)

/*
 * libarchive writes the tar, and we compress it. Its own zstd filter writes no checksum, so damage
 * would go unseen, and it can exceed the compression ratio that readers accept.
 */
struct writer {
	struct archive *tar;
	struct archive_entry *entry;
	struct hwt_compressor compressor;
	enum hwt_status status; /* of the compressor, which sets `err` */
	struct hwt_error *err;
};

static void writer_fini(struct writer *w)
{
	w->status = HWT_ERR_SYSTEM; /* so that an unfinished tar is not padded to look whole */
	hwt_libarchive.write_free(w->tar);
	hwt_libarchive.entry_free(w->entry);
	hwt_compressor_fini(&w->compressor);
}

static la_ssize_t compress_block(struct archive *tar, void *writer, const void *bytes, size_t size)
{
	struct writer *w = writer;

	(void)tar;
	if (w->status == HWT_OK)
		w->status =
			hwt_compressor_put(&w->compressor, hwt_cursor_over(bytes, size), w->err);
	return w->status == HWT_OK ? (la_ssize_t)size : -1;
}

/* Turns the result of a call of libarchive into a status. */
static enum hwt_status check(struct writer *w, la_ssize_t result)
{
	if (w->status != HWT_OK || result >= ARCHIVE_OK)
		return w->status;
	return hwt_fail(w->err, HWT_ERR_SYSTEM, "cannot write %s: %s", w->compressor.out->name,
			hwt_libarchive.error_string(w->tar));
}

static enum hwt_status start_tar(struct writer *w)
{
	if (!(w->tar = hwt_libarchive.write_new()) || !(w->entry = hwt_libarchive.entry_new()))
		return hwt_no_memory(w->err);
	hwt_libarchive.entry_set_filetype(w->entry, AE_IFREG);
	hwt_libarchive.entry_set_perm(w->entry, 0600);
	HWT_TRY(check(w, hwt_libarchive.write_set_format_gnutar(w->tar)));
	HWT_TRY(check(w, hwt_libarchive.write_set_bytes_per_block(w->tar, 0)));
	return check(w, hwt_libarchive.write_open(w->tar, w, NULL, compress_block, NULL));
}

static enum hwt_status put_header(struct writer *w, const char *name, uint64_t size)
{
	hwt_libarchive.entry_set_pathname(w->entry, name);
	hwt_libarchive.entry_set_size(w->entry, (la_int64_t)size);
	return check(w, hwt_libarchive.write_header(w->tar, w->entry));
}

static enum hwt_status put_bytes(struct writer *w, struct hwt_cursor bytes)
{
	while (hwt_cursor_left(&bytes)) {
		struct hwt_cursor part =
			hwt_cursor_split(&bytes, hwt_min(hwt_cursor_left(&bytes), STEP));

		HWT_TRY(check(w,
			      hwt_libarchive.write_data(w->tar, part.at, hwt_cursor_left(&part))));
	}
	return HWT_OK;
}

static enum hwt_status put_buffer(struct writer *w, const char *name, struct hwt_cursor bytes)
{
	HWT_TRY(put_header(w, name, hwt_cursor_left(&bytes)));
	return put_bytes(w, bytes);
}

static enum hwt_status put_file(struct writer *w, const char *name, const struct hwt_file *file)
{
	struct hwt_buffer part HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	HWT_TRY(put_header(w, name, file->size));
	for (uint64_t at = 0; at < file->size; at += STEP, part.size = 0) {
		HWT_TRY(hwt_file_read(file, at, hwt_min(file->size - at, STEP), &part, w->err));
		HWT_TRY(put_bytes(w, hwt_cursor_of(&part)));
	}
	return HWT_OK;
}

static enum hwt_status put_member(struct writer *w, const struct hwt_tar_member *member)
{
	struct hwt_file opened HWT_CLEANUP(hwt_file_close) = { 0 };

	if (member->source) {
		HWT_TRY(put_file(w, member->name, &member->source->file));
		return hwt_lazy_file_check(member->source, w->err);
	}
	if (member->file)
		return put_file(w, member->name, member->file);
	if (!member->path)
		return put_buffer(w, member->name, member->bytes);
	HWT_TRY(hwt_file_open(&opened, member->path, w->err));
	return put_file(w, member->name, &opened);
}

enum hwt_status hwt_tar_write(const struct hwt_tar_member *members, size_t count,
			      struct hwt_output *out, struct hwt_error *err)
{
	HWT_TRY(hwt_libarchive_load(err));

	struct writer w HWT_CLEANUP(writer_fini) = { .compressor.out = out, .err = err };

	HWT_TRY(start_tar(&w));
	for (size_t i = 0; i < count; i++)
		HWT_TRY(put_member(&w, &members[i]));
	HWT_TRY(check(&w, hwt_libarchive.write_close(w.tar)));
	return hwt_compressor_end(&w.compressor, err);
}
