# shellcheck shell=bash disable=SC2154
# Crashes on Linux's own drivers, where the recorder learns the signal and perf not even that.
# shellcheck source=/dev/null
source "$source_dir/tests/support/vm.sh"

# crash_in FILE FILTER
crash_in() {
	reported ".crash | [$2] | map(tostring) | join(\" \")" -i "$1" --symfs root
}

each_vm_a_crash_is_found_in_the_drivers_trace() {
	cp "$(guest crashes)" crashes
	in_vm "$direct" <<-'END'
		for way in pointer aborts reraised threads child start_busy_threads outside_term; do
			hwtrace record -e $pmu//u -Se -o $way.data -- ./crashes $way >$way.out || true
		done
		perf record -e $pmu//u -N -B --no-bpf-event -o perf-segv.data -- ./crashes segv || true
		perf record -e $pmu//u -N -B --no-bpf-event -o perf-caught.data -- ./crashes caught
	END
	mkdir root
	cp crashes root
	expect_equal "$(crash_in pointer.data '.signal, .sym, .target, .stack[1].sym')" "SIGSEGV call 0x414141414140 pointer"
	expect_equal "$(crash_in aborts.data '.signal, .kind, any(.stack[]; .sym == "aborts")')" "SIGABRT raised true"
	expect_equal "$(crash_in reraised.data '.signal, .sym, .handled')" "SIGSEGV segv true"
	expect_equal "$(crash_in threads.data ".signal, any(.tid // .suspects[]; . == $(<threads.out))")" "SIGSEGV true"
	expect_equal "$(crash_in child.data '.signal, .tid, .sym')" "null $(<child.out) segv"
	expect_equal "$(crash_in start_busy_threads.data .)" null
	expect_equal "$(crash_in outside_term.data '.signal, .tid')" "SIGTERM null"
	expect_equal "$(crash_in perf-segv.data '.signal, .inferred, .sym')" "null true segv"
	expect_equal "$(crash_in perf-caught.data .)" null
}
