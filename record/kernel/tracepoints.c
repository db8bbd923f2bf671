#include "record/kernel/tracepoints.h"

#include <limits.h>
#include <stdio.h>

#define TRACEFS "/sys/kernel/tracing"
#define OLD_TRACEFS "/sys/kernel/debug/tracing"

static const char *tracefs(const struct hwt_host *host)
{
	return hwt_host_read(host, OLD_TRACEFS "/events/header_page").exists &&
			       !hwt_host_read(host, TRACEFS "/events/header_page").exists
		       ? OLD_TRACEFS
		       : TRACEFS;
}

enum hwt_status hwt_tracepoint_id(const struct hwt_host *host, const struct hwt_event_spec *spec,
				  uint64_t *id, struct hwt_error *err)
{
	const char *root = tracefs(host);
	int64_t number = hwt_host_number(
		hwt_host_read(host, "%s/events/%s/%s/id", root, spec->name, spec->tracepoint), 10,
		HWT_NONE);

	*id = (uint64_t)number;
	if (number != HWT_NONE)
		return HWT_OK;
	if (!hwt_host_read(host, "%s/events/header_page", root).exists)
		return hwt_fail(err, HWT_ERR_SYSTEM,
				"cannot read " TRACEFS
				" to find the tracepoint %s:%s. Use sudo; or "
				"if it is empty, run: sudo mount -t tracefs none " TRACEFS,
				spec->name, spec->tracepoint);
	return hwt_fail(err, HWT_ERR_USAGE,
			"there is no tracepoint %s:%s; %s/available_events lists them", spec->name,
			spec->tracepoint, root);
}

static void put_word(struct hwt_buffer *out, const char *word)
{
	hwt_buffer_put(out, word, strlen(word) + 1);
}

/* Appends the size of a file in tracefs's events/, and then its text. */
static enum hwt_status put_file(struct hwt_buffer *out, const struct hwt_host *host,
				const char *folder, const char *name, const char *file,
				struct hwt_error *err)
{
	struct hwt_buffer text HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s%s/events/%s/%s/%s", host->root, tracefs(host), folder,
		 name, file);
	HWT_TRY(hwt_read_whole(path, &text, err));
	hwt_buffer_u64(out, text.size);
	hwt_buffer_put(out, text.bytes, text.size);
	return HWT_OK;
}

static enum hwt_status put_preamble(struct hwt_buffer *out, const struct hwt_host *host,
				    struct hwt_error *err)
{
	static const char *const headers[] = { "header_page", "header_event" };

	put_word(out, "\x17\x08\x44tracing0.6");
	hwt_buffer_u8(out, 0); /* little-endian */
	hwt_buffer_u8(out, sizeof(long));
	hwt_buffer_u32(out, host->page_size);
	for (size_t i = 0; i < HWT_COUNT(headers); i++) {
		put_word(out, headers[i]);
		HWT_TRY(put_file(out, host, ".", ".", headers[i], err));
	}
	hwt_buffer_u32(out, 0); /* ftrace's own events */
	return HWT_OK;
}

enum hwt_status hwt_tracepoints_describe(const struct hwt_host *host,
					 const struct hwt_event_list *events,
					 struct hwt_features *features, struct hwt_error *err)
{
	struct hwt_buffer out HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	size_t count = 0;

	hwt_vec_each(spec, &events->specs)
		count += spec->tracepoint != NULL;
	if (!count)
		return HWT_OK;
	HWT_TRY(put_preamble(&out, host, err));

	/* Each goes as a subsystem with one event. */
	hwt_buffer_u32(&out, count);
	hwt_vec_each(spec, &events->specs) {
		if (!spec->tracepoint)
			continue;
		put_word(&out, spec->name);
		hwt_buffer_u32(&out, 1);
		HWT_TRY(put_file(&out, host, spec->name, spec->tracepoint, "format", err));
	}

	/* The sizes of what is left out: symbols, printk formats and the names of tasks. */
	hwt_buffer_u32(&out, 0);
	hwt_buffer_u32(&out, 0);
	hwt_buffer_u64(&out, 0);
	HWT_TRY(hwt_buffer_check(&out, err));

	const void *kept = hwt_arena_copy(&features->strings, out.bytes, out.size);
	features->opaque[HWT_FEATURE_TRACING_DATA] = hwt_cursor_over(kept, kept ? out.size : 0);
	return kept ? HWT_OK : hwt_no_memory(err);
}
