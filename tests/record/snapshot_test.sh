# shellcheck shell=bash disable=SC2154
# Snapshots, triggers and --control under emulation, against the full trace of the same program.

branches() {
	hwtrace decode --strict --itrace=b -F flags,ip,addr "$@" 2>err | grep -v 'tr strt\|async'
}

each_arch_a_snapshot_is_the_end_of_the_full_trace() {
	local options program=$build/examples/sort-static-$arch # newer QEMU moves libraries from run to run
	record -o full -- "$program"
	branches -i full >all
	for options in "" --per-thread; do
		record -Se40K $options -- "$program"
		branches >newest
		(($(wc -l <newest) > 1000 && $(wc -l <newest) < $(wc -l <all))) || fail "$(wc -l newest all)"
		tail -n "$(wc -l <newest)" all | cmp - newest || fail "the snapshot is not the end"
	done
	expect_one_output
}

each_arch_a_snapshot_that_may_have_no_sync_point_is_warned_of() {
	local period=4096 # as docs/emulation.md says
	[[ $arch == aarch64 ]] || period=16384
	record -Se$period -- "$(guest counted)"
	expect_in err "warning: $period bytes of trace may hold no sync point, as they are $period bytes apart"
	record -Se$((2 * period)) -- "$(guest counted)"
	expect_equal "$(grep -c warning err)" 0 "the number of warnings with twice that size"
	record_snapshot -- "$(guest counted)"
	expect_equal "$(grep -c warning err)" 0 "the number of warnings with frequent sync points"
}

each_arch_a_trigger_ends_the_trace_at_its_function() {
	record -o full -- "$(guest counted)"
	record --trigger leaf --trigger-count 7 -- "$(guest counted)"
	expect_in err "in 7 snapshots"
	expect_equal "$(calls_of leaf)" 7
	branches -i full >whole
	head -n "$(branches | wc -l)" whole | cmp - <(branches) || fail "the flow differs"
	run 0 hwtrace decode --strict
	expect_equal "$(grep -c 'instruction trace trigger .*: leaf$' out)" 7
	[[ $(tail -n 2 out | head -n 1) == *"tr end  async"*" leaf+0x0 "* ]] || fail "$(tail -n 2 out)"
}

each_arch_a_trigger_in_a_library_or_a_later_thread() {
	record --trigger printf -- "$build/examples/sort-$arch"
	expect_equal "$(calls_of insertion_sort) $(calls_of printf)" "1 1"
	[[ -s out ]] || fail "the program did not run on"
	record --trigger spin_outer --trigger-count 2 -- "$build/selftest/exercise-$arch" spin 2
	expect_equal "$(hwtrace decode --format jsonl 2>err | jq -sc 'map(select(.type == "trigger").tid) | sort')" \
		"$(cut -d' ' -f1 out | jq -sc sort)"
	record --trigger no_such_function -- "$(guest counted)"
	expect_in err "no function no_such_function"
}

test_control_commands_and_signals() {
	use_arch "$(uname -m)"
	mkfifo control ack go gone
	step() { echo "$1" >go && read -r <gone; }
	# shellcheck disable=SC2016 # for the inner shell
	hwtrace record --emulate -S -D -1 --control fifo:control,ack -- \
		sh -c 'while read -r times <go; do while [ $((times -= 1)) -ge 0 ]; do "$0"; done; echo >gone; done' \
		"$(guest counted)" 2>record.err &
	step 1
	tell enable
	step 2
	tell snapshot
	tell disable
	step 4
	tell enable
	step 8
	kill -USR2 $!
	tell ping
	step 16
	tell stop
	expect_equal "$(calls_of finish) $(calls_of across) $(reported '[.gaps, .pauses]')" "0 10 [0,1]"
	run 143 wait $!
}
