#include "base/gzip.h"

#include "base/libarchive.h"

#define WORTH_COMPRESSING HWT_KIB(64)

static la_ssize_t take_compressed(struct archive *archive, void *context, const void *bytes,
				  size_t size)
{
	const struct hwt_gzip *gzip = context;

	(void)archive;
	if (gzip->out)
		hwt_buffer_put(&gzip->out->pending, bytes, size);
	return (la_ssize_t)size;
}

static enum hwt_status check(const struct hwt_gzip *gzip, la_ssize_t result, struct hwt_error *err)
{
	return result >= 0 ? HWT_OK
			   : hwt_fail(err, HWT_ERR_SYSTEM, "cannot compress %s: %s",
				      gzip->out->name, hwt_libarchive.error_string(gzip->archive));
}

/* libarchive's "raw" format is a single file without any header. */
static enum hwt_status start_file(struct hwt_gzip *gzip, struct hwt_error *err)
{
	struct archive_entry *entry = hwt_libarchive.entry_new();

	if (!entry)
		return hwt_no_memory(err);
	hwt_libarchive.entry_set_filetype(entry, AE_IFREG);

	int result = hwt_libarchive.write_header(gzip->archive, entry);
	hwt_libarchive.entry_free(entry);
	return check(gzip, result, err);
}

enum hwt_status hwt_gzip_start(struct hwt_gzip *gzip, struct hwt_output *out, struct hwt_error *err)
{
	HWT_TRY(hwt_libarchive_load(err));

	struct archive *archive = gzip->archive = hwt_libarchive.write_new();

	gzip->out = out;
	if (!archive)
		return hwt_no_memory(err);
	HWT_TRY(check(gzip, hwt_libarchive.write_add_filter_gzip(archive), err));
	HWT_TRY(check(gzip, hwt_libarchive.write_set_format_raw(archive), err));
	HWT_TRY(check(gzip,
		      hwt_libarchive.write_set_options(archive, "!timestamp,compression-level=1"),
		      err));
	HWT_TRY(check(gzip, hwt_libarchive.write_set_bytes_per_block(archive, 0), err));
	HWT_TRY(check(gzip, hwt_libarchive.write_open(archive, gzip, NULL, take_compressed, NULL),
		      err));
	return start_file(gzip, err);
}

static enum hwt_status compress_pending(struct hwt_gzip *gzip, struct hwt_error *err)
{
	struct hwt_buffer *pending = &gzip->pending;

	HWT_TRY(hwt_buffer_check(pending, err));
	HWT_TRY(check(gzip, hwt_libarchive.write_data(gzip->archive, pending->bytes, pending->size),
		      err));
	pending->size = 0;
	return hwt_output_spill(gzip->out, err);
}

enum hwt_status hwt_gzip_spill(struct hwt_gzip *gzip, struct hwt_error *err)
{
	return gzip->pending.size < WORTH_COMPRESSING ? HWT_OK : compress_pending(gzip, err);
}

enum hwt_status hwt_gzip_end(struct hwt_gzip *gzip, struct hwt_error *err)
{
	HWT_TRY(compress_pending(gzip, err));
	return check(gzip, hwt_libarchive.write_close(gzip->archive), err);
}

void hwt_gzip_fini(struct hwt_gzip *gzip)
{
	gzip->out = NULL; /* so that an unfinished file does not get the end of a whole one */
	if (gzip->archive)
		hwt_libarchive.write_free(gzip->archive);
	hwt_buffer_fini(&gzip->pending);
}
