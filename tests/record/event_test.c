/*
 * The spelling of tracepoints and probes, and perf's rule for grouping events with an aux-action.
 */
#include "record/event.h"

#include "tests/support/fixture.h"

static const struct hwt_event_spec *parse(struct hwt_event_list *list, const char *text)
{
	fixture_keep_seed("events", NULL, text, strlen(text));
	assert_ok(hwt_events_parse(list, text, err));
	return list->specs.items;
}

TEST(a_word_after_a_colon_is_a_tracepoint_unless_it_can_be_modifiers)
{
	struct hwt_event_list list HWT_CLEANUP(hwt_events_fini) = { 0 };
	const struct hwt_event_spec *events =
		parse(&list, "cycles:up,sched:sched_switch:k,probe:up/period=2/");

	assert_null(events[0].tracepoint);
	assert_true(events[0].user && events[0].precision == 1);
	assert_string_equal(events[1].tracepoint, "sched_switch");
	assert_true(events[1].kernel && !events[1].user);
	assert_string_equal(events[2].name, "probe");
	assert_string_equal(events[2].tracepoint, "up");
}

TEST(quotes_keep_a_path_whole)
{
	struct hwt_event_list list HWT_CLEANUP(hwt_events_fini) = { 0 };
	const struct hwt_event_spec *event =
		parse(&list, "uprobe/file='/opt/a,b/c',function=ns::f,retprobe/u");

	assert_string_equal(event->file, "/opt/a,b/c");
	assert_string_equal(event->function, "ns::f");
	assert_int_equal(event->terms.count, 1);
}

TEST(all_up_to_an_aux_action_join_the_trace_events_group)
{
	struct hwt_event_list list HWT_CLEANUP(hwt_events_fini) = { 0 };
	const size_t leaders[] = { 0, 1, 1, 1, 4 };

	parse(&list, "cycles,intel_pt/aux-action=start-paused/u");
	parse(&list, "page-faults");

	const struct hwt_event_spec *events = parse(&list, "a:b/aux-action=resume/,cpu-clock");
	for (size_t i = 0; i < HWT_COUNT(leaders); i++)
		assert_int_equal(events[i].leader, leaders[i]);
	assert_int_equal(events[1].aux_action, HWT_AUX_START_PAUSED);
	assert_int_equal(events[3].aux_action, HWT_AUX_RESUME);
}
