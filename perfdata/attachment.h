/*
 * Attachments are data embedded in a recording because no file will have it later: the vdso,
 * the kernel's symbols and its live code. Each is one zstd frame, spread over as many records
 * as it needs.
 */
#pragma once

#include "perfdata/writer.h"

#define HWT_ATTACHED_VDSO "vdso"
#define HWT_ATTACHED_KALLSYMS "kallsyms"
#define HWT_ATTACHED_KERNEL_CODE "kernel code"

struct hwt_attachment {
	const char *name;
	uint64_t address; /* of code; otherwise 0 */
	struct hwt_buffer compressed;
};

/* A zeroed one is empty. */
struct hwt_attachments {
	HWT_VEC(struct hwt_attachment) list;
	struct hwt_arena names;
};

enum hwt_status hwt_attachment_write(struct hwt_perf_writer *writer, const char *name,
				     uint64_t address, struct hwt_cursor contents,
				     struct hwt_error *err);

/* Adds the contents of an ATTACHMENT record. */
enum hwt_status hwt_attachments_add(struct hwt_attachments *attachments,
				    const struct hwt_record *record, struct hwt_error *err);
void hwt_attachments_fini(struct hwt_attachments *attachments);

/* Replaces `out` with the contents. */
enum hwt_status hwt_attachment_unpack(const struct hwt_attachment *attachment,
				      struct hwt_buffer *out, struct hwt_error *err);
