# shellcheck shell=bash disable=SC2154
# export --format calls.

# shellcheck source=/dev/null
source "$source_dir/tests/format/consumers.sh"

agrees_in_both_views() {
	expect_calls_agree "$@"
	expect_calls_agree --inline "$@"
}

each_arch_slow_sqlite_agrees_with_report() {
	need sqlite3
	for_each_kind_of_trace agrees_in_both_views
}
