#include "tests/support/unit.h"

#include <stdlib.h>

static struct CMUnitTest tests[128];
static size_t count;

void unit_add(struct CMUnitTest test)
{
	if (count == HWT_COUNT(tests))
		abort();
	tests[count++] = test;
}

int unit_run_all(CMFixtureFunction tear_down)
{
	unsetenv("DEBUGINFOD_URLS"); /* no test may ask a server that it did not start */
	return !count || _cmocka_run_group_tests("tests", tests, count, NULL, tear_down);
}
