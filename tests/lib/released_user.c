/* A user of a released header. It prints branches as `hwtrace decode -F tid,ip,addr` does. */
#include <hwtrace.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static int on_branch(void *data, const struct hwtrace_branch *branch)
{
	(void)data;
	printf("%" PRId32 " %" PRIx64 " => %" PRIx64 "\n", branch->context->tid,
	       branch->from->address, branch->to->address);
	return 0;
}

static int on_gap(void *data, const struct hwtrace_gap *gap)
{
	fprintf(data, "%s in %s\n", gap->cause, gap->where->file);
	return 0;
}

int main(int argc, char **argv)
{
	/* A library that read past either structure would find no zeros there. */
	struct {
		struct hwtrace_options options;
		char after_options[256];
		struct hwtrace_visitor visitor;
		char after_visitor[256];
	} given;
	hwtrace *trace;

	memset(&given, 0xff, sizeof(given));
	given.options = (struct hwtrace_options){ sizeof(given.options), .per_thread = argc > 2 };
	given.visitor = (struct hwtrace_visitor){ sizeof(given.visitor), stderr,
						  .branch = on_branch, .gap = on_gap };

	int failed = hwtrace_open(&trace, argv[1], &given.options) ||
		     hwtrace_walk(trace, &given.visitor);
	fprintf(stderr, "error '%s', emulated %d, warned %d\n", failed ? hwtrace_error(trace) : "",
		hwtrace_is_emulated(trace), hwtrace_warning(trace, 0) != NULL);
	hwtrace_close(trace);
	return failed;
}
