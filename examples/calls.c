/*
 * Prints every call in a recording, with libhwtrace.
 *
 *   cc calls.c $(pkg-config --cflags --libs hwtrace) -o calls && ./calls perf.data
 */
#include <hwtrace.h>
#include <inttypes.h>
#include <stdio.h>

static const char *name_of(const struct hwtrace_place *place)
{
	return place->symbol ? place->symbol : "[unknown]";
}

static int on_branch(void *data, const struct hwtrace_branch *branch)
{
	(void)data;
	if ((branch->flags & HWTRACE_CALL) && branch->to->address)
		printf("%" PRId32 " %" PRIu64 " %s calls %s\n", branch->context->tid,
		       branch->context->time, name_of(branch->from), name_of(branch->to));
	return 0;
}

static int on_gap(void *data, const struct hwtrace_gap *gap)
{
	(void)data;
	printf("%" PRId32 " %" PRIu64 " gap: %s\n", gap->context->tid, gap->context->time,
	       gap->description);
	return 0;
}

static int on_pause(void *data, const struct hwtrace_pause *pause)
{
	(void)data;
	printf("%" PRId32 " %" PRIu64 " pause: %s\n", pause->context->tid, pause->context->time,
	       pause->description);
	return 0;
}

int main(int argc, char **argv)
{
	struct hwtrace_visitor visitor = {
		.size = sizeof(visitor), .branch = on_branch, .gap = on_gap, .pause = on_pause
	};
	hwtrace *trace;
	int failed = hwtrace_open(&trace, argc > 1 ? argv[1] : "perf.data", NULL) ||
		     hwtrace_walk(trace, &visitor);

	if (failed)
		fprintf(stderr, "%s\n", hwtrace_error(trace));
	else if (hwtrace_is_emulated(trace))
		fputs("the trace is emulated\n", stderr);
	for (size_t i = 0; trace && hwtrace_warning(trace, i); i++)
		fprintf(stderr, "warning: %s\n", hwtrace_warning(trace, i));
	hwtrace_close(trace);
	return failed;
}
