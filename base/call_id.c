#include "base/call_id.h"

#include <limits.h>
#include <stdio.h>

#include "base/text.h"

/* These stand in place of a thread ID, and come before the number of a CPU or a stream. */
#define IDLE "cpu"
#define UNKNOWN "stream"

/* Users keep IDs, so this is FNV-1a and not the hash of our tables, which is free to change. */
uint16_t hwt_call_id_hash(const char *function_name)
{
	uint32_t hash = 0x811c9dc5;

	for (const char *c = function_name; *c; c++)
		hash = (hash ^ (uint8_t)*c) * 0x01000193;
	return (uint16_t)(hash ^ hash >> 16);
}

struct hwt_call_id_text hwt_call_id_text(struct hwt_call_id id)
{
	const char *prefix = id.tid == HWT_NONE ? UNKNOWN : id.tid ? "" : IDLE;
	struct hwt_call_id_text text;

	snprintf(text.text, sizeof(text.text), "%s%u:%" PRIu64 ":%04x", prefix,
		 *prefix ? id.place : (unsigned)id.tid, id.first_instruction, id.function_hash);
	return text;
}

bool hwt_call_id_parse(const char *text, struct hwt_call_id *id)
{
	struct hwt_cursor rest = hwt_text_of(text);
	bool is_idle = hwt_text_take(&rest, IDLE);
	bool is_unknown = !is_idle && hwt_text_take(&rest, UNKNOWN);
	uint64_t thread, first, hash;

	if (!hwt_text_is_number(hwt_text_until(&rest, ':'), 10, &thread) || thread > UINT_MAX ||
	    !hwt_text_is_number(hwt_text_until(&rest, ':'), 10, &first) ||
	    !hwt_text_is_number(rest, 16, &hash) || hash > UINT16_MAX)
		return false;
	if (is_idle || is_unknown)
		*id = (struct hwt_call_id){ is_idle ? 0 : HWT_NONE, (unsigned)thread, first,
					    (uint16_t)hash };
	else
		*id = (struct hwt_call_id){ (int)thread, 0, first, (uint16_t)hash };
	return true;
}
