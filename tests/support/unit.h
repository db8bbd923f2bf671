/* What every C test includes. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/buffer.h"

void unit_add(struct CMUnitTest test);

/* Runs every test, and then tear_down. Returns the program's exit status. */
int unit_run_all(CMFixtureFunction tear_down);

/* Defines a test. The program's main(), in fixture.c, runs them all. */
#define TEST(name) TEST_BETWEEN(name, NULL, NULL)
#define TEST_BETWEEN(name, before, after)                                                          \
	static void name(void **state);                                                            \
	__attribute__((constructor)) static void add_##name(void)                                  \
	{                                                                                          \
		unit_add((struct CMUnitTest)cmocka_unit_test_setup_teardown(name, before, after)); \
	}                                                                                          \
	static void name(void **state __attribute__((unused)))

#define assert_ok(call)                                  \
	do {                                             \
		struct hwt_error error_, *err = &error_; \
		if ((call) != HWT_OK)                    \
			fail_msg("%s", err->message);    \
	} while (0)

#define assert_contains(text, part)                                  \
	do {                                                         \
		if (!strstr(text, part))                             \
			fail_msg("'%s' is not in:\n%s", part, text); \
	} while (0)

/* Seeded, so that a failure can be repeated. */
static inline uint64_t random_below(uint64_t *seed, uint64_t limit)
{
	*seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (*seed >> 24) % limit;
}
