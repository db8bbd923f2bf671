#include "flow/stacks/backlog.h"

#define CHUNK_SIZE HWT_KIB(60)

/* These go on from enum hwt_record_tag. The first two have a number in the rest of their word. */
enum {
	TAG_CHANGES = 0xf0, /* their size; they come first, if an event has any */
	TAG_THREAD,
	TAG_SIDEBAND_EVENT,
	TAG_END,
};

struct hwt_backlog_chunk {
	struct hwt_buffer records;
	struct hwt_backlog_chunk *next;
};

static void remove_chunk(struct hwt_backlog *backlog)
{
	struct hwt_backlog_chunk *chunk = backlog->first;

	backlog->first = chunk->next;
	backlog->last = chunk->next ? backlog->last : NULL;
	backlog->size -= chunk->records.size;
	backlog->offset = 0;
	hwt_buffer_fini(&chunk->records);
	free(chunk);
}

void hwt_backlog_fini(struct hwt_backlog *backlog)
{
	while (backlog->first)
		remove_chunk(backlog);
}

static bool add_chunk(struct hwt_backlog *backlog)
{
	struct hwt_backlog_chunk *chunk = calloc(1, sizeof(*chunk));

	if (!chunk)
		return false;
	*(backlog->last ? &backlog->last->next : &backlog->first) = chunk;
	backlog->last = chunk;
	return true;
}

static void write_item(struct hwt_event_writer *writer, const struct hwt_stack_event *item,
		       struct hwt_buffer *out)
{
	const struct hwt_flow_event *event = &item->event;
	const struct hwt_origin *origin = event->origin;
	const char *summary = (const char *)item->summary;

	if (summary)
		hwt_event_write_record(
			writer, origin, HWT_TAG_CALL_SUMMARY, summary,
			(size_t)((const char *)hwt_summary_end(item->summary) - summary), out);
	else if (event->kind == HWT_FLOW_SIDEBAND)
		hwt_event_write_record(writer, origin, (enum hwt_record_tag)TAG_SIDEBAND_EVENT,
				       &event->sideband, sizeof(void *), out);
	else if (event->kind == HWT_FLOW_END)
		hwt_buffer_u64(out, TAG_END);
	else
		hwt_event_write(writer, event, out);
}

bool hwt_backlog_put(struct hwt_backlog *backlog, const struct hwt_stack_event *item,
		     struct hwt_cursor changes)
{
	if ((!backlog->last || backlog->last->records.size >= CHUNK_SIZE) && !add_chunk(backlog))
		return false;

	struct hwt_buffer *out = &backlog->last->records;
	size_t before = out->size;

	if (hwt_cursor_left(&changes)) {
		hwt_buffer_u64(out, TAG_CHANGES | hwt_cursor_left(&changes) << 8);
		hwt_buffer_put(out, changes.at, hwt_cursor_left(&changes));
	}
	if (item->event.thread != backlog->written_thread)
		hwt_buffer_u64(out, TAG_THREAD | (item->event.thread + 1) << 8);
	backlog->written_thread = item->event.thread;
	write_item(&backlog->writer, item, out);
	if (out->failed)
		out->size = before;
	backlog->size += out->size - before;
	return !out->failed;
}

static const uint64_t *next_word(const struct hwt_backlog *backlog)
{
	return (const void *)(backlog->first->records.bytes + backlog->offset);
}

bool hwt_backlog_peek(struct hwt_backlog *backlog, struct hwt_cursor *changes)
{
	while (backlog->first && backlog->offset == backlog->first->records.size)
		remove_chunk(backlog);
	if (!backlog->first)
		return false;

	const uint64_t *word = next_word(backlog);
	*changes = hwt_cursor_over(word + 1, (uint8_t)*word == TAG_CHANGES ? *word >> 8 : 0);
	return true;
}

/* False if the record only says whose the next is. */
static bool read_record(struct hwt_backlog *backlog, struct hwt_event_reader *reader,
			struct hwt_stack_event *item)
{
	uint64_t word = *reader->next;
	const struct hwt_origin *origin;

	switch ((uint8_t)word) {
	case TAG_CHANGES:
		reader->next += 1 + (word >> 8) / sizeof(word);
		return false;
	case TAG_THREAD:
		backlog->read_thread = (word >> 8) - 1;
		reader->next++;
		return false;
	case HWT_TAG_CALL_SUMMARY:
		item->summary = (const void *)(reader->next + 1);
		reader->next = hwt_summary_end(item->summary);
		return true;
	case TAG_SIDEBAND_EVENT:
		item->event.kind = HWT_FLOW_SIDEBAND;
		item->event.sideband = *(void *const *)(reader->next + 1);
		reader->next += 2;
		return true;
	case TAG_END:
		item->event.kind = HWT_FLOW_END;
		reader->next++;
		return true;
	default:
		if ((origin = hwt_event_read(reader, &item->event)))
			backlog->read_origin = *origin;
		return !origin;
	}
}

void hwt_backlog_take(struct hwt_backlog *backlog, struct hwt_stack_event *item)
{
	struct hwt_event_reader reader = { next_word(backlog), .state = backlog->read_state };

	item->summary = NULL;
	while (!read_record(backlog, &reader, item))
		continue;
	item->event.origin = &backlog->read_origin;
	item->event.thread = backlog->read_thread;
	backlog->read_state = reader.state;
	backlog->offset = (size_t)((const uint8_t *)reader.next - backlog->first->records.bytes);
}
