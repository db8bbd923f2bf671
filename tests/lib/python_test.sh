# shellcheck shell=bash disable=SC2154
# The Python module, and through it the library's answers. The checks are in python_checks.py.

need python3
! grep -q '^HWTRACE_SANITIZE:STRING=thread' "$build/CMakeCache.txt" || skip "python3 cannot load ThreadSanitizer late"
interpreter=$(python3 -c 'import sys; print(sys.executable)')
sanitizer=$(ldd "$build/lib/libhwtrace.so" | awk '/libasan/ { print $3 }')

python() {
	LD_PRELOAD=$sanitizer ASAN_OPTIONS=detect_leaks=0 PYTHONPATH=$build/lib/python "$interpreter" -B "$@"
}

check() {
	run 0 python "$source_dir/tests/lib/python_checks.py" "$@"
}

# build_static SOURCE [FLAG...]: without a loader, the trace is short enough for Python.
build_static() {
	"$arch-linux-gnu-gcc" -O2 -g -static -pthread "$source_dir/tests/guests/$1" "${@:2}" -o program
}

record_coroutines() {
	build_static calls.c
	record -C 0,1 --switch-every 500 "$@" -- ./program coroutines
}

test_its_declarations_match_the_header() {
	need cc
	check declarations "$source_dir/lib"
}

each_arch_a_cursor_gives_what_qemu_ran() {
	record_coroutines --known-answer answers
	check what_qemu_ran answers
	check positions_in_a_call answers in_parts
}

each_arch_answers_are_the_programs_for_each_selection() {
	local call range flags
	record_coroutines
	call=$(reported '.latency.slowest[0].id' --function in_parts)
	range=$(reported '.latency.slowest[0].time_range' --function spin)
	for flags in --inline --cpu=1 "--tid=${call%%:*}" "--call=$call" "--time=$range"; do
		check same_answers "$flags"
	done
	check same_calls spin
	check same_calls in_parts --inline
}

test_gaps_and_refusals_are_the_programs() {
	use_arch x86_64
	record -- "$(guest calls)"
	check same_refusal "no trace matches the selection" --tid=1
	check same_refusal "goes with an Arm snapshot" --buffer=a
	check same_refusal "has no call with the ID" --call=1:2:abcd
	check same_refusal "not a range of time" --time=2,1
	lose_libc
	check same_answers
	check same_refusal "strict mode because of the gaps" --strict
	cp "$(guest counted)" gone
	record -- ./gone
	rm gone
	check same_refusal "nothing could be decoded: missing code: $PWD/gone"
}

test_archives_counts_and_several_inputs() {
	use_arch aarch64
	record -- "$(guest counted)"
	run 0 hwtrace archive
	run 0 hwtrace export --format counts -o counts
	printf '%s\n' counts hwtrace.tar.zst >list
	check same_answers --input=hwtrace.tar.zst
	check same_report --input=counts
	check same_report --input=@list --input=perf.data
	check same_refusal "counts" --input=counts --tid=1
	check merging counts absent perf.data
	expect_equal "$(python -c 'import hwtrace; print(hwtrace.Trace("-").report().instructions)' < <(cat perf.data))" \
		"$(reported .instructions)"
}

test_a_snapshot_and_a_bare_buffer() {
	local juno=${HWTRACE_CORPUS:-}/snapshots/juno
	[[ -d $juno ]] || skip "there is no snapshots/juno under \$HWTRACE_CORPUS"
	check same_answers "--input=$juno" --buffer=ETB_0
	check same_answers "--input=$juno/cstrace.bin" --raw=cs_etm --formatted --reg=TRCCONFIGR=0xc1 --reg=TRCTRACEIDR=0x10 \
		--reg=TRCIDR0=0x28000ea1 --reg=TRCIDR1=0x4100f400 --reg=TRCIDR2=0x488 \
		--cpu-model=Cortex-A53 --engine=reference "--image=$juno/kernel_dump.bin@0xffffffc000081000"
}

each_arch_frames_are_addr2lines() {
	need "$arch-linux-gnu-addr2line"
	build_static inlined.c -DROUNDS=1 -gdwarf-4
	record -- ./program
	check lines "$arch-linux-gnu-addr2line" program
}

each_arch_stacks_are_those_of_the_source() {
	build_static inlined.c -DROUNDS=20000
	record -- ./program
	check stacks
}

each_arch_crashes_are_the_programs() {
	local way signal kind
	build_static crashes.c -D_GNU_SOURCE
	for way in segv:SIGSEGV:fault pointer:SIGSEGV:bad_target reraised:SIGSEGV:fault aborts:SIGABRT:raised \
		outside_term:SIGTERM:killed; do
		IFS=: read -r way signal kind <<<"$way"
		rm -rf answers
		run $((128 + $(kill -l "$signal"))) hwtrace record --emulate --known-answer answers -- ./program "$way"
		check same_crash answers "$signal" "$kind"
	done
}

test_misuse_raises_and_never_crashes() {
	use_arch x86_64
	record -- "$(guest counted)"
	check misuse
}

test_the_example() {
	use_arch x86_64
	record -- "$(guest calls)" requests
	run 0 python "$source_dir/examples/slowest.py" perf.data spin
	expect_equal "$(awk 'NR > 1 && NR < 8 { printf "%s ", $1 }' out)" "spin rebuild store request requests main "
	expect_in out "in call $(reported '.latency.slowest[0].id' --function spin)" \
		"rebuild at $source_dir/tests/guests/calls.c:$(grep -n 'spin(5000)' "$source_dir/tests/guests/calls.c" | cut -d: -f1)"
}

# block LANGUAGE PAGE
block() {
	sed -n "/^\`\`\`$1\$/,/^\`\`\`/{/^\`\`\`/!p}" "$source_dir/docs/$2.md"
}

test_the_examples_in_the_manual() {
	use_arch x86_64
	need cc
	! is_sanitized || skip "a sanitized library does not link into plain programs"
	"$arch-linux-gnu-gcc" -O1 -g "$source_dir/examples/sort.c" -o prog
	record -- ./prog
	run 0 python <(block python library)
	expect_in out " 1 insertion_sort" "main at $source_dir/examples/sort.c:33"
	run 0 python <(block python recipes)
	expect_in out " instructions for "
	block c library | cc -Wall -Werror -x c - -I "$source_dir/lib" -L "$build/lib" -lhwtrace -o stack
	LD_LIBRARY_PATH=$build/lib run 0 ./stack
	expect_in out "insertion_sort, line" "main, line 33"
}
