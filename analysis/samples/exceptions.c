#include "analysis/samples/exceptions.h"

#define MOST_EXCEPTIONS 256

static void exception_fini(struct hwt_exception *exception)
{
	hwt_buffer_fini(&exception->frames);
	hwt_buffer_fini(&exception->branches);
}

static void drop_all(struct hwt_exceptions *exceptions)
{
	hwt_vec_each(exception, &exceptions->list)
		exception_fini(exception);
	exceptions->list.count = 0;
}

void hwt_exceptions_fini(struct hwt_exceptions *exceptions)
{
	drop_all(exceptions);
	hwt_vec_fini(&exceptions->list);
}

static void drop_before(struct hwt_exceptions *exceptions, uint64_t time)
{
	size_t kept = 0;

	hwt_vec_each(exception, &exceptions->list) {
		if (exception->until < time)
			exception_fini(exception);
		else
			exceptions->list.items[kept++] = *exception;
	}
	exceptions->list.count = kept;
}

enum hwt_status hwt_exceptions_begin(struct hwt_exceptions *exceptions,
				     const struct hwt_sample *state, int cpu, uint64_t from,
				     uint64_t next_sample, struct hwt_error *err)
{
	drop_before(exceptions, next_sample);
	if (exceptions->list.count == MOST_EXCEPTIONS) {
		exceptions->doubtful_until = next_sample;
		drop_all(exceptions);
	}

	struct hwt_exception blank = { state->ip.address, from, UINT64_MAX, .cpu = cpu };
	HWT_TRY(hwt_vec_add(&exceptions->list, blank, err));

	struct hwt_exception *exception = &exceptions->list.items[exceptions->list.count - 1];
	hwt_vec_each(frame, &state->frames)
		hwt_buffer_u64(&exception->frames, frame->address);
	hwt_sample_put_last_branches(&exception->branches, state);
	HWT_TRY(hwt_buffer_check(&exception->frames, err));
	return hwt_buffer_check(&exception->branches, err);
}

bool hwt_exceptions_end(struct hwt_exceptions *exceptions, bool all, uint64_t address,
			uint64_t until)
{
	const uint64_t longest_system_call = 4; /* which the kernel may run again */
	bool has_returned = false;

	for (size_t i = exceptions->list.count; i--;) {
		struct hwt_exception *exception = &exceptions->list.items[i];

		if (exception->is_over)
			continue;
		exception->is_over = true;
		exception->has_returned = exception->address - address <= longest_system_call;
		has_returned |= exception->has_returned;
		if (until != UINT64_MAX)
			exception->until = until;
		if (!all)
			break;
	}
	return has_returned;
}

void hwt_exceptions_set_time(struct hwt_exceptions *exceptions, uint64_t time)
{
	hwt_vec_each(exception, &exceptions->list) {
		if (exception->is_over && exception->until == UINT64_MAX)
			exception->until = time;
	}
}
