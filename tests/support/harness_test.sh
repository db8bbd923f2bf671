# shellcheck shell=bash disable=SC2154,SC2016
# lib.sh itself: a failure must fail a test, also where `set -e` does not see it.

# expect_outcome STATUS BODY: of a test with that body.
expect_outcome() {
	echo "inner() { $2; }" >inner.sh
	run "$1" bash "$source_dir/tests/support/lib.sh" "$build" "$PWD/inner.sh" inner
}

test_hidden_failures_are_seen() {
	expect_outcome 1 'cmp <(false) <(false)'
	expect_outcome 1 'expect_equal "$(false)" ""'
	expect_outcome 1 'expect_equal "$(false | wc -l)" 0'
	expect_outcome 1 'expect_equal "$(grep -c word no-such-file)" ""'
	expect_outcome 1 ': "$(fail in a subshell)"'
}

test_a_skip_does_not_cover_an_earlier_failure() {
	expect_outcome 77 'need no-such-program'
	expect_in out "skipped: no-such-program is not installed"
	expect_outcome 1 ': "$(false)"; need no-such-program'
}

test_counting_none_and_reading_only_the_start_are_no_failures() {
	expect_outcome 0 'expect_equal "$(echo text | grep -c word)" 0'
	expect_outcome 0 'expect_equal "$(head -n 1 <(seq 1000000))" 1'
}
