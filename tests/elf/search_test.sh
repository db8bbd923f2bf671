# shellcheck shell=bash disable=SC2154
# Finding the code that ran, and saying so when it cannot be found.

record_a_copy() {
	cp "$(guest names)" program
	build_id=$(readelf -n program | awk '/Build ID/ { print $3 }')
	record -- ./program
	whole=$(reported .instructions)
}

each_arch_missing_code_is_named_and_the_rest_decoded() {
	record_a_copy
	rm program
	run 0 hwtrace report --format json
	expect_in err "missing code: $PWD/program (build ID $build_id)" --symfs
	expect_equal "$(jq -c '[.problems[0].cause, .gaps > 0]' out)" '["missing_code",true]'
	(($(jq .instructions out) > whole * 9 / 10)) || fail "the libraries were not decoded"
	expect_equal "$(hwtrace decode 2>err | grep -c 'instruction trace error')" "$(jq .gaps out)" "the number of gap lines"
	expect_one_output
	run 1 hwtrace report --strict
}

test_missing_code_with_the_return_stack() {
	use_arch aarch64
	cp "$build/examples/sort-$arch" program
	record -e cs_etm/retstack/u --switch-every 100 -- ./program
	rm program
	expect_one_output
	(($(reported .instructions) > 100000)) || fail "the libraries were not decoded"
}

each_arch_another_build_is_never_used() {
	record_a_copy
	cp "$(guest awkward)" program
	run 0 hwtrace report
	expect_in err "mismatched code: $PWD/program (build ID $build_id); $PWD/program has build ID"
	run 0 hwtrace info
	expect_in out "mismatched  $build_id"
}

each_arch_nothing_decodable_is_status_1() {
	cp "$(guest counted)" program
	record -- ./program
	rm program
	mkfifo program
	run 1 timeout 60 hwtrace decode
	expect_in err "missing code" "nothing could be decoded"
}

each_arch_code_is_found_elsewhere() {
	local id
	cp "$(guest counted)" program
	id=$(readelf -n program | awk '/Build ID/ { print $3 }')
	record -- ./program
	mkdir -p "by-path/$PWD" by-id/some/where "cache/.build-id/${id:0:2}/${id:2}"
	cp program "by-path/$PWD"
	cp program by-id/some/where/renamed
	cp "$(guest names)" by-id/program
	mv program "cache/.build-id/${id:0:2}/${id:2}/elf"
	expect_equal "$(reported .instructions --symfs by-path)" 1109
	expect_equal "$(reported .instructions --symfs by-id)" 1109
	expect_equal "$(reported .instructions --buildid-dir cache)" 1109
}

each_arch_names_come_from_a_separate_debug_file() {
	local id objcopy=$arch-linux-gnu-objcopy
	id=$(readelf -n "$(guest counted)" | awk '/Build ID/ { print $3 }')
	"$objcopy" --only-keep-debug "$(guest counted)" names.debug
	"$objcopy" --strip-all --add-gnu-debuglink names.debug "$(guest counted)" program
	record -- ./program
	expect_equal "$(calls_of leaf)" 200 "the calls, by the debug link,"
	install -D names.debug "root/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
	cp program root
	"$objcopy" --only-keep-debug "$(guest names)" names.debug
	expect_equal "$(reported '[.functions[].name]')" '["[unknown]"]' "with another build's names, the list"
	expect_equal "$(reported '.functions[1] | [.name, .calls]' --symfs root)" '["leaf",200]'
}

# decode_while COMMAND...: runs it while decode waits for its reader, and then reads the rest into out.
decode_while() {
	status=0
	hwtrace decode --insn -j1 --segment-size 1 2>err | { head -n 1 >/dev/null && "$@" && cat >out; } || status=$?
}

each_arch_a_program_may_change_while_it_is_read() {
	local last change
	cp "$build/examples/sort-static-$arch" original
	cp original program
	record -- ./program
	last=$(hwtrace decode --insn 2>err | tail -n 20)

	decode_while rm program
	expect_equal "$status $(tail -n 20 out)" "0 $last" "after it was deleted, the end"
	for change in "truncate -s 0 program" "cp $(guest counted) program" "shred -n 1 -x program"; do
		cp original program
		# shellcheck disable=SC2086 # several words
		decode_while $change
		expect_equal "$status" 1 "after $change, the status"
		expect_in err "$PWD/program changed while it was being read"
		expect_equal "$(grep -c 'trace error' out)" 0 "the number of gaps"
	done
}

test_more_files_than_descriptors() {
	local i
	use_arch x86_64
	for i in {1..40}; do
		cp "$(guest counted)" "program$i"
		images+=(--image "program$i@$((i << 24))")
	done
	record -- "$(guest counted)"
	ulimit -n 24
	expect_equal "$(reported .instructions "${images[@]}")" 1109
}

each_arch_symfs_hides_no_file_that_is_known_to_be_right() {
	local objcopy=$arch-linux-gnu-objcopy
	"$objcopy" --only-keep-debug "$(guest names)" names.debug
	"$objcopy" --strip-all --add-gnu-debuglink names.debug "$(guest names)" program
	record -- ./program
	hwtrace report --format json >expected 2>err
	mkdir old
	mv program old
	cp "$(guest awkward)" program
	hwtrace report --format json --strict --symfs old 2>err | cmp - expected
}

test_symfs_does_not_hide_the_perf_map_of_a_local_process() {
	local pid
	use_arch x86_64
	cat >jit.c <<-'END'
		#include <stdio.h>
		#include <sys/mman.h>
		#include <unistd.h>
		int main(void)
		{
			char *code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
			*code = '\xc3';
			((void (*)(void))code)();
			return printf("%d %p 1 generated\n", getpid(), code) < 0;
		}
	END
	x86_64-linux-gnu-gcc -static jit.c -o jit
	record -- ./jit
	read -r pid line <out
	mkdir empty
	echo "$line" >"/tmp/perf-$pid.map"
	calls=$(calls_of generated --symfs empty)
	rm "/tmp/perf-$pid.map"
	expect_equal "$calls" 1
}

# perf saves no build ID for the vdso with --buildid-mmap.
test_the_vdso_of_the_running_kernel() {
	local named='map(select(.dso == "[vdso]" and .sym)) | length'
	need jq cc
	need_perf
	need_sampling
	echo '#include <time.h>
		int main(void) { while (clock() < CLOCKS_PER_SEC / 5) for (int i = 0; i < 9999; i++) time(0), clock_getres(1, 0); }' >program.c
	cc program.c -o program
	perf record -q -e cpu-clock:u --buildid-mmap ./program 2>err || skip "this perf or kernel lacks --buildid-mmap"
	perf script -F ip,sym,dso | grep -F '[vdso]' | grep -cvF '[unknown]' >by_perf || skip "perf names nothing in this vdso"
	expect_equal "$(hwtrace decode --format jsonl 2>err | jq -s "$named")" "$(cat by_perf)"

	# The kernel may have been another one before the last boot.
	touch -d 2000-01-01 perf.data
	expect_equal "$(hwtrace decode --format jsonl 2>err | jq -s "$named")" 0
}
