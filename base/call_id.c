#include "base/call_id.h"

#include <limits.h>

#include "base/json.h"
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

/* A table of calls has two IDs in each of its millions of rows, so printf would be too slow. */
uint8_t *hwt_call_id_spell(uint8_t *to, struct hwt_call_id id)
{
	if (id.tid == HWT_NONE || !id.tid)
		to = (uint8_t *)stpcpy((char *)to, id.tid ? UNKNOWN : IDLE);
	to = hwt_json_put_digits(to, id.tid == HWT_NONE || !id.tid ? id.place : (unsigned)id.tid);
	*to++ = ':';
	to = hwt_json_put_digits(to, id.first_instruction);
	*to++ = ':';
	for (int shift = 12; shift >= 0; shift -= 4)
		*to++ = "0123456789abcdef"[id.function_hash >> shift & 15];
	if (!id.repeat)
		return to;
	*to++ = ':';
	return hwt_json_put_digits(to, id.repeat);
}

struct hwt_call_id_text hwt_call_id_text(struct hwt_call_id id)
{
	struct hwt_call_id_text text;

	*hwt_call_id_spell((uint8_t *)text.text, id) = '\0';
	return text;
}

bool hwt_call_id_parse(const char *text, struct hwt_call_id *id)
{
	struct hwt_cursor rest = hwt_text_of(text);
	bool is_idle = hwt_text_take(&rest, IDLE);
	bool is_unknown = !is_idle && hwt_text_take(&rest, UNKNOWN);
	uint64_t thread, first, hash, repeat = 0;

	if (!hwt_text_is_number(hwt_text_until(&rest, ':'), 10, &thread) || thread > UINT_MAX ||
	    !hwt_text_is_number(hwt_text_until(&rest, ':'), 10, &first) ||
	    !hwt_text_take_number(&rest, 16, &hash) || hash > UINT16_MAX)
		return false;
	if (hwt_cursor_left(&rest) &&
	    (!hwt_text_take(&rest, ":") || !hwt_text_is_number(rest, 10, &repeat) ||
	     repeat > UINT32_MAX))
		return false;
	if (is_idle || is_unknown)
		*id = (struct hwt_call_id){ is_idle ? 0 : HWT_NONE, (unsigned)thread, first,
					    (uint16_t)hash, (uint32_t)repeat };
	else
		*id = (struct hwt_call_id){ (int)thread, 0, first, (uint16_t)hash,
					    (uint32_t)repeat };
	return true;
}
