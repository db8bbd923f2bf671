# shellcheck shell=bash disable=SC2154
# export --format pprof. The counts of lines are read off guests/inlined.c.

# shellcheck source=/dev/null
source "$source_dir/tests/format/consumers.sh"

each_arch_slow_pprof_agrees_with_report() {
	need go
	for_each_kind_of_trace expect_pprof_agrees
}
