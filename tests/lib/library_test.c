/* The public library, as a program sees it. */
#include <stdio.h>

#include "lib/hwtrace.h"
#include "tests/support/etm_bytes.h"

struct seen {
	struct hwt_buffer text;
	unsigned left; /* before the walk is ended */
};

static int on_branch(void *data, const struct hwtrace_branch *branch)
{
	struct seen *seen = data;

	assert_int_equal(branch->size, sizeof(*branch));
	hwt_buffer_printf(
		&seen->text,
		"%s %d cpu %d at %" PRIu64 ": %#x %" PRIx64 " to %" PRIx64 " %s+%" PRIu64 "\n",
		branch->context->comm, branch->context->tid, branch->context->cpu,
		branch->context->time, branch->flags, branch->from->address, branch->to->address,
		branch->to->symbol ? branch->to->symbol : "-", branch->to->symbol_offset);
	return !--seen->left;
}

static int on_gap(void *data, const struct hwtrace_gap *gap)
{
	hwt_buffer_printf(&((struct seen *)data)->text, "%s at %" PRIx64 "\n", gap->cause,
			  gap->where->address);
	return 0;
}

static void record_a_call_and_a_gap(void)
{
	static const uint32_t code[] = { A64_BL(8), A64_SVC, A64_RET };
	static const char names[] = "1000 8 caller\n1008 4 callee\n";

	fixture_new(HWT_PROTOCOL_CS_ETM, HWT_ETM_CONFIG_TIMESTAMP);
	fixture_add_cpu(2);
	fixture_begin(code, sizeof(code));
	fixture_trace((struct fixture_trace){ BYTES(START(0x1000), E, E, ADDRESS(0x1004),
						    SYSCALL(0x1008), TIMESTAMP(500), TRACE_ON,
						    AT(0x9000), E, TIMESTAMP(600)),
					      .cpu = 2, .flags = HWT_AUX_FLAG_RAW });
	fixture_file("perf-100.map", names, strlen(names));
	fixture_shell("true");
}

TEST(a_walk_gives_branches_and_gaps_and_can_be_ended_and_repeated)
{
	struct seen seen = { .left = 2 };
	struct hwtrace_visitor visitor = { sizeof(visitor), &seen, on_branch, on_gap };
	hwtrace *trace;

	record_a_call_and_a_gap();
	assert_int_equal(hwtrace_open(&trace, fixture_path(), NULL), 0);
	assert_int_equal(hwtrace_walk(trace, &visitor), 1);
	seen.text.size = 0;
	seen.left = 100;
	assert_int_equal(hwtrace_walk(trace, &visitor), 0);
	assert_string_equal(hwt_buffer_string(&seen.text),
			    "test 100 cpu 2 at 500: 0x101 0 to 1000 caller+0\n"
			    "test 100 cpu 2 at 500: 0x3 1000 to 1008 callee+0\n"
			    "test 100 cpu 2 at 500: 0x5 1008 to 1004 caller+4\n"
			    "test 100 cpu 2 at 500: 0x213 1004 to 0 -+0\n"
			    "no_mapping at 9000\n");
	assert_false(hwtrace_is_emulated(trace));
	assert_null(hwtrace_warning(trace, 0));
	hwtrace_close(trace);
	hwt_buffer_fini(&seen.text);
}

static void expect_open(const void *options, const char *path, const char *error)
{
	hwtrace *trace;

	assert_int_equal(hwtrace_open(&trace, path, options), *error ? -1 : 0);
	assert_contains(hwtrace_error(trace), error);
	assert_int_equal(hwtrace_walk(trace, NULL), *error ? -1 : 0);
	hwtrace_close(trace);
}

TEST(older_and_newer_structures_are_understood)
{
	struct {
		struct hwtrace_options known;
		uint64_t future;
	} options = { .known.size = sizeof(options) };

	record_a_call_and_a_gap();
	expect_open(&options, fixture_path(), "");
	expect_open(NULL, "no such file", "cannot open no such file");
	options.future = 1;
	expect_open(&options, fixture_path(), "uses a member");
	options.known = (struct hwtrace_options){ offsetof(struct hwtrace_options, vmlinux),
						  .vmlinux = "not to be read" };
	expect_open(&options, fixture_path(), "");
	options.known.size = 0;
	expect_open(&options, fixture_path(), "is not set");
}
