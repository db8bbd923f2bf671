#include "format/script/backtrace.h"

#include "symbols/scope.h"

#define DEEPEST_SHOWN_WHOLE 64
#define INNERMOST_SHOWN 16
#define OUTERMOST_SHOWN 8

/* A deep stack has few different calls, and looking one up takes a lock. */
static size_t count_inlined(const struct hwt_location *frames, size_t count)
{
	struct {
		uint64_t address;
		unsigned depth;
	} seen[64] = { 0 };
	size_t sum = 0;

	for (const struct hwt_location *frame = frames; frame < frames + count; frame++) {
		size_t slot = hwt_hash_pair(frame->address, 0) % HWT_COUNT(seen);

		if (seen[slot].address != frame->address) {
			seen[slot].address = frame->address;
			seen[slot].depth = hwt_scope_at(frame->image, frame->offset).scope->depth;
		}
		sum += seen[slot].depth;
	}
	return sum;
}

bool hwt_backtrace_fill(struct hwt_backtrace *backtrace, const struct hwt_location *frames,
			size_t count, bool is_brief)
{
	if (is_brief && count > DEEPEST_SHOWN_WHOLE) {
		backtrace->omitted_at = INNERMOST_SHOWN;
		backtrace->omitted = count - INNERMOST_SHOWN - OUTERMOST_SHOWN;
		backtrace->omitted_inlined =
			count_inlined(frames + INNERMOST_SHOWN, backtrace->omitted);
	}
	for (size_t i = 0; i < count - backtrace->omitted; i++) {
		const struct hwt_location *at =
			&frames[i < backtrace->omitted_at ? i : i + backtrace->omitted];
		struct hwt_source_location frame = { *at, hwt_source_at(at->image, at->offset) };

		if (!hwt_vec_push(&backtrace->frames, frame))
			return false;
	}
	return true;
}

void hwt_backtrace_fini(struct hwt_backtrace *backtrace)
{
	hwt_vec_fini(&backtrace->frames);
}
