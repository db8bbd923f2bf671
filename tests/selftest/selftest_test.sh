# shellcheck shell=bash disable=SC2154

need_emulation() {
	local devices=/sys/bus/event_source/devices
	[[ ! -e $devices/intel_pt && ! -e $devices/cs_etm ]] || skip "this machine has trace hardware"
	use_arch "$1"
}

test_coresight_gives_six_ok() {
	need_emulation aarch64
	TMPDIR=$PWD run 0 hwtrace test coresight
	expect_equal "$(sed '/^$/,$d' out)" "ASM Pure Loop : Ok (emulated)
Memcpy 16k 10 Threads : Ok (emulated)
Thread Loop 10 Threads - Check TID : Ok (emulated)
Thread Loop 2 Threads - Check TID : Ok (emulated)
Unroll Loop Thread 10 : Ok (emulated)
Trace recording with synthesized samples : Ok (emulated)"
	expect_equal "$(echo *)" "err out" "what was left behind"
	expect_equal "$(tail -n 1 out)" "---- end of report ----"
	expect_in out "Linux $(uname -r)" "trace units  none" "coresight    6 passed, 0 failed, 0 skipped, emulated"
}

test_the_report_names_no_folder() {
	need_emulation aarch64
	TMPDIR=$PWD/alice run 1 hwtrace test coresight "ASM Pure"
	expect_in out "FAILED (cannot create a folder in $PWD/alice"
	sed -n '/^---- hwtrace/,$p' out >report
	expect_in report "0 passed, 1 failed" "failed       coresight, ASM Pure Loop: cannot create a folder"
	! grep alice report || fail "the report names a folder"
}

test_the_other_suites_pass() {
	need_emulation x86_64
	run 0 hwtrace test intel-pt
	expect_equal "$(grep -c ' : Ok (emulated)$' out)" 6
	need_sampling
	run 0 hwtrace test record
	expect_in out "Call graph by DWARF : Ok"
}

test_a_broken_decoder_fails() {
	need_emulation aarch64
	run 1 hwtrace-broken test coresight
	expect_in out "ASM Pure Loop : FAILED (thread" "0 taken conditionals in pure_loop, not 3499"
	run 1 hwtrace-broken doctor
	grep -qE '^qemu-aarch64 +NO .* not traced right' out || fail "$(cat out)"
}

test_without_an_emulator_it_skips() {
	need_emulation aarch64
	run 0 env PATH=/nowhere "$build/hwtrace" test coresight
	expect_equal "$(grep -c ' : Skip (.*qemu-aarch64 is not installed)$' out)" 6
	run 1 env PATH=/nowhere "$build/hwtrace" doctor
	expect_in out "apt install qemu-user"
	run 0 hwtrace doctor
	expect_in out "under emulation" "decodes to just what it ran"
	run 1 hwtrace doctor -e cs_etm//
	expect_in out "no cs_etm PMU"
}
