# shellcheck shell=bash disable=SC2154
# export --format callgrind. The counts of lines are read off guests/inlined.c.

# shellcheck source=/dev/null
source "$source_dir/tests/format/consumers.sh"

agrees_in_both_views() {
	expect_callgrind_agrees "$@"
	expect_callgrind_agrees --inline "$@"
}

each_arch_slow_callgrind_annotate_agrees_with_report() {
	need callgrind_annotate
	for_each_kind_of_trace agrees_in_both_views
}
