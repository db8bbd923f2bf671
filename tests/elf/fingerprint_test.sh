# shellcheck shell=bash disable=SC2154
# A program that has no build ID is not mistaken for a later build of it.

# build_counted OUTPUT [FLAG...]. It runs 1109 instructions, and calls `leaf` 200 times.
build_counted() {
	"$arch-linux-gnu-gcc" -g -nostdlib -static -Wl,--build-id=none \
		"$source_dir/tests/guests/counted-$arch.S" -o "$@"
}

# The same machine code, under another name.
rebuild_with_leaf_renamed() {
	build_counted "$1" -Dleaf=renamed
}

# patch_record OFFSET BYTE: changes the fingerprint record, counting from its kind.
patch_record() {
	local at
	at=$(grep -obUaP 'twh\x00{4}.{28}\x10\x00{3}' < <(tr '\n' ' ' <perf.data) | cut -d: -f1)
	printf '%b' "$2" | dd of=perf.data bs=1 seek=$((at - 1 + $1)) conv=notrunc status=none
}

each_arch_a_rebuild_is_refused() {
	build_counted program
	record -- ./program
	expect_equal "$(hwtrace dump | grep -c HWTRACE_FINGERPRINT)" 1
	cp perf.data "$build/tests/seeds/perf_data/fingerprint-$arch"
	mkdir old
	cp program old

	rebuild_with_leaf_renamed program
	touch -r old/program program
	run 1 hwtrace report
	expect_in err "mismatched code: $PWD/program" "has other code or symbols than the file that ran"
	run 1 hwtrace export --format bolt --symfs old --binary program -o profile
	expect_in err "another build"
	expect_equal "$(calls_of leaf --strict --symfs old)" 200

	echo nop >more.s
	build_counted program more.s -s
	run 1 hwtrace report
	expect_in err "has other code or symbols"
}

each_arch_the_same_build_is_accepted() {
	local how
	build_counted program
	record -- ./program
	for how in --keep-file-symbols --strip-debug --strip-all; do
		build_counted program
		"$arch-linux-gnu-objcopy" "$how" program
		run 0 hwtrace report --strict
		expect_in out 1,109
	done
}

test_symfs_falls_back_to_the_file_that_fits() {
	use_arch x86_64
	build_counted program
	record -- ./program
	mkdir other
	rebuild_with_leaf_renamed other/program
	"$arch-linux-gnu-objcopy" --strip-debug other/program
	expect_equal "$(calls_of leaf --strict --symfs other)" 200
	run 0 hwtrace export --format lcov --symfs other -o -
	expect_in out DA:20,200
}

test_a_large_program_has_one_too() {
	use_arch x86_64
	echo '.section .rodata; .fill 5000000' >large.s
	build_counted program large.s
	record -- ./program
	expect_equal "$(calls_of leaf --strict)" 200
	echo '.section .rodata; .fill 4999999; .byte 1' >large.s
	build_counted program large.s
	run 1 hwtrace report
	expect_in err "has other code or symbols"
}

test_an_archive_keeps_the_build_that_ran() {
	use_arch x86_64
	build_counted program
	record -- ./program
	run 0 hwtrace archive
	rebuild_with_leaf_renamed program
	expect_equal "$(calls_of leaf --strict -i hwtrace.tar.zst)" 200
}

test_without_a_fingerprint_a_newer_file_is_a_warning() {
	local change
	use_arch x86_64
	rebuild_with_leaf_renamed other
	for change in "cp other program" "rebuild_with_leaf_renamed program" "mv other program"; do
		build_counted program
		record -- ./program
		patch_record 0 '\x7f' # readers ignore this kind, so it is like an older recording
		run 0 hwtrace report --strict
		sleep 0.02 # the times of files advance in steps of up to 10 ms
		$change
		run 1 hwtrace report --strict
		expect_in err "$PWD/program is newer than the recording"
	done
}

test_a_file_newer_than_its_counts_is_a_warning() {
	use_arch x86_64
	build_counted program
	record -- ./program
	run 0 hwtrace export --format counts -o counts
	run 0 hwtrace export --format lcov -i counts -o -
	! grep -q newer err || fail "$(cat err)"
	touch -d tomorrow program
	run 0 hwtrace export --format lcov -i counts -o -
	expect_in err "$PWD/program is newer than the recording"
}

test_a_program_that_is_overwritten_during_the_recording() {
	use_arch x86_64
	build_counted program
	rebuild_with_leaf_renamed other
	record -- sh -c './program; sleep 0.2; cat other >program; ./program; :'
	expect_in err "$PWD/program has no build ID, and changed during the recording"
	run 1 hwtrace report --strict
}

test_a_short_record_is_an_error() {
	use_arch x86_64
	build_counted program
	record -- ./program
	patch_record 36 '\x08' # the size of its data
	run 1 hwtrace report
	expect_in err "fingerprint record" "too short"
}

test_perf_reads_past_the_record() {
	use_arch x86_64
	need_perf
	build_counted program
	record -- ./program
	run 0 perf script --show-mmap-events --itrace=b
	expect_in out PERF_RECORD_MMAP2 leaf
}

test_recording_through_the_kernel_saves_them_too() {
	need_sampling
	need cc
	echo 'int main(void) { for (volatile int i = 0; i < 20000000; i++) {} }' >spin.c
	cc -Wl,--build-id=none spin.c -o program
	run 0 hwtrace record -e cpu-clock:u -- ./program
	run 0 hwtrace decode -F ip,sym
	expect_in out main
	cc -O1 -Wl,--build-id=none spin.c -o program
	run 0 hwtrace info
	grep -q "mismatched .*$PWD/program" out || fail "the rebuild is believed: $(cat out)"
}
