# shellcheck shell=bash disable=SC2154
# Decoding stays under 256 MiB, however far apart the sync points are and however many jobs run.
# Each of the loop's branches is a line of about 100 bytes, so the text of 4 million would not fit.

# Sanitizers are slow and their memory is not checked, but even 1 million fills every buffer.
millions() {
	if is_sanitized; then echo 1; else echo 4; fi
}

# expect_small ARGUMENT...: prints what hwtrace prints.
expect_small() {
	/usr/bin/time -f %M -o peak hwtrace "$@" 2>err
	is_sanitized || (($(<peak) < 256 * 1024)) || fail "$* took $(<peak) KiB"
}

# The rest of the program takes a few thousand branches.
millions_of_lines() {
	echo $(($(wc -l) / 1000000))
}

test_one_long_segment() {
	local how
	use_arch x86_64
	need /usr/bin/time
	record -C 0 -e intel_pt/psb_period=11/u -- "$(guest loop)" "$(millions)000000"
	for how in -j1 "-j1024 --segment-size 0" --per-thread; do
		# shellcheck disable=SC2086 # several words
		expect_equal "$(expect_small decode $how | millions_of_lines)" "$(millions)" "the millions of lines with $how"
	done
}

test_many_jobs_and_a_slow_reader() {
	use_arch x86_64
	need /usr/bin/time
	record -C 0 -e intel_pt/psb_period=3/u -- "$(guest loop)" "$(millions)000000"
	expect_equal "$(expect_small decode -j64 | { sleep 0.5 && millions_of_lines; })" "$(millions)"
}

# The merge needs the start of every CPU's trace, so a worker must put its output aside.
test_more_long_segments_than_jobs() {
	use_arch x86_64
	need /usr/bin/time
	record -C 0-3 --switch-every "$(millions)000000" -e intel_pt/psb_period=11/u -- "$(guest loop)" "$(millions)000000"
	expect_equal "$(expect_small decode -j1 | millions_of_lines)" "$(millions)"
	expect_equal "$(expect_small decode -j3 | millions_of_lines)" "$(millions)"
	TMPDIR=$PWD/absent run 1 hwtrace decode -j1
	expect_in err "$PWD/absent"
}

test_two_million_distinct_stacks() {
	use_arch aarch64
	need /usr/bin/time
	record -- "$(guest stacks)" branching
	expect_equal "$(expect_small report --function left --format json | jq .latency.calls)" $((1 << 20))
	expect_equal "$(expect_small export --format folded -o - | grep -c ';branching;left')" $(((1 << 21) - 1))
}
