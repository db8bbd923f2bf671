# shellcheck shell=bash disable=SC2154
# Recordings from real hardware. docs/testing.md says where they and their programs come from.

corpus=${HWTRACE_CORPUS:-}
[[ -n $corpus ]] || skip "HWTRACE_CORPUS is not set"
need jq

need_in_corpus() {
	[[ -e $corpus/$1 ]] || skip "there is no $corpus/$1"
}

use_recording() {
	need_in_corpus "$1"
	ln -s "$corpus/$1" perf.data
}

use_code() {
	code=${HWTRACE_TEST_IMAGES:-}/$1
	[[ -n ${HWTRACE_TEST_IMAGES:-} && -d $code ]] || skip "the programs of $1 are not under \$HWTRACE_TEST_IMAGES"
}

# program NAME: its path, at any depth under $code.
program() {
	find -H "$code" -name "$1" -print -quit | grep .
}

expect_instructions() {
	local engine
	for engine in $(engines); do
		expect_equal "$(reported '[.instructions, .gaps, .source]' --symfs "$code" --engine "$engine")" "[$1,0,\"hardware\"]"
	done
	expect_one_output --symfs "$code"
	run 0 hwtrace archive --symfs "$code"
	expect_equal "$(reported . -i hwtrace.tar.zst)" "$(reported . --symfs "$code")" "the report of its archive"
}

# Gives perf the code, at the paths that the recording names.
make_symfs_for_perf() {
	local recorded found
	need_perf
	hwtrace info --symfs "$code" | awk '$1 == "found" { print $(NF - 2), $NF }' >places
	while read -r recorded found; do
		install -D "$found" "root/$recorded"
	done <places
}

# Reduces lines with flags and symbols to "TIME KIND FROM TO".
essentials() {
	sed -E 's/^.* ([0-9]+\.[0-9]{9}): +(1 +branches:u: +)?(.*[a-z]) +([0-9a-f]+) [^ ]+ \(.*\) => +([0-9a-f]+) .*/\1 \3 \4 \5/'
}

expect_perfs_intel_pt_branches() {
	make_symfs_for_perf
	perf script --symfs root --itrace=be --ns -F +flags 2>err | essentials >theirs
	hwtrace decode --symfs "$code" --ns | essentials >ours
	cmp <(cut -d' ' -f2- ours) <(cut -d' ' -f2- theirs)
}

test_hello_static() {
	use_recording pt/hello-static/wrapped.perf.data
	use_code hello-static
	expect_instructions 59234
	expect_perfs_intel_pt_branches
	paste <(cut -d' ' -f1 ours) <(cut -d' ' -f1 theirs) |
		awk '$1 - $2 > 1e-6 || $2 - $1 > 1e-6 { print "times differ:", $0; exit 1 }'
}

# Reduces lines to "ADDRESS IPC (INSTRUCTIONS/CYCLES)".
with_ipc() {
	sed -nE 's/^(.* )?([0-9a-f]+) [^ ]+ \([^ ]+\)\s+IPC:/\2/p'
}

test_hello_static_has_perfs_ipc() {
	local letters
	use_recording pt/hello-static/wrapped.perf.data
	use_code hello-static
	make_symfs_for_perf
	for letters in b cr i1i; do
		perf script --symfs root --itrace=$letters -F +ipc 2>err | with_ipc >theirs
		(($(wc -l <theirs) > 300)) || fail "perf gave no IPC for $letters"
		hwtrace decode --symfs "$code" --itrace=$letters -F ip,sym,dso,ipc | with_ipc | cmp - theirs
	done
}

test_hello_dynamic() {
	use_recording pt/hello-dynamic/wrapped.perf.data
	use_code hello-dynamic
	expect_instructions 146740
	expect_perfs_intel_pt_branches
}

test_sort() {
	use_recording etm/sort/perf.data
	use_code sort
	expect_instructions 61432
	expect_equal "$(reported '[.streams, (.functions[0] | .name, .instructions)]' --symfs "$code")" \
		'[[{"cpu":1,"trace_id":18,"tid":null,"instructions":61432}],"bubble_sort",23016]'

	make_symfs_for_perf
	need_perf_with_opencsd
	perf script --symfs root --itrace=be -F "$flow" >theirs 2>err
	hwtrace decode --symfs "$code" -F "$flow" >ours
	cmp <(grep -E 'tr strt|syscall' ours | sed '$d') <(grep -E 'tr strt|syscall' theirs)

	# perf lacks only the branches that are right before an interrupt.
	run 1 diff <(comparable_with_perf <ours) <(comparable_with_perf <theirs)
	sed -n 's/^\([<>]\) /\1/p' out >differences
	grep -B1 'tr end  async' ours | comparable_with_perf | sed 's/^/</' >excused
	! grep -vxFf excused differences || fail "there are other differences"
}

expect_packet_counts() {
	run 0 hwtrace dump --count
	expect_equal "$(awk '$2 ~ /^(TNT|TIP|MTC|PSB)$/' out | xargs)" "$1"
}

test_kernel_4_14_packets() {
	use_recording pt/kernel-4.14/perf.data
	expect_packet_counts "2802 MTC 10 PSB 12039 TIP 69516 TNT"
	expect_equal "$(hwtrace dump | awk '$3 == "TNT"' | wc -l)" 69516 "the number of TNT lines"
	run 1 hwtrace decode
	expect_in err "missing code: [kernel.kallsyms]" "nothing could be decoded"
}

test_sort_packets() {
	use_recording etm/sort/perf.data
	expect_equal "$(hwtrace dump --count | awk '{ n += $1 } END { print n }')" 18358 "the number of packets"
	run 1 hwtrace decode
	expect_in err "bubblesort_singlethread/sort (build ID ea6ce2d9fb131cbdc1775806f2b40306b871d5c0)"
}

test_kernel_4_14_packets_in_a_pipe() {
	use_recording pt/kernel-4.14/piped.data
	expect_packet_counts "3050 MTC 10 PSB 11878 TIP 69470 TNT"
}

test_aux_samples() {
	use_recording pt/aux-sample/perf.data
	expect_equal "$(hwtrace decode --format jsonl 2>err | jq -r '.event // .type | .[:7]' | grep -E 'ptw|cpu|gap' | sort | uniq -c | xargs)" \
		"252 cpu/uma 85859 ptwrite"
}

test_lldb_multifile() {
	use_recording pt/lldb-multifile/trace.pt
	use_code lldb-multifile
	local bare=(--raw intel_pt --cpu-model 6/79/1 --image "$(program a.out):0:0x1000@0x400000"
		--image "$(program libfoo.so):0:0x1000@140737349783552" --image "$(program libbar.so):0:0x1000@140737347678208")
	expect_equal "$(reported '[.instructions, .gaps]' "${bare[@]}")" '[45,1]'
	expect_one_output "${bare[@]}"
}

# An AutoFDO profile as counts by address, and of taken branches by source: simpleperf lacks indirect targets.
spread() {
	local from to times
	sed -n 's/^\([0-9a-f]*\)-\([0-9a-f]*\):/\1 \2 /p' "$1" | while read -r from to times; do
		seq -f "%.0f $times" $((16#$from)) 4 $((16#$to))
	done | awk '{ count[$1] += $2 } END { for (address in count) print address, count[address] }' | sort -n
	grep -e '->' "$1" | grep -v '^0->' | awk -F'->|:' '{ count[$1] += $3 } END { for (from in count) print from, count[from] }' | sort
}

# expect_shipped_profile CASE/FILE BINARY
expect_shipped_profile() {
	run 0 hwtrace export --format autofdo --symfs "$code" --binary "$(program "$2")" -o profile
	diff <(spread profile) <(spread "$corpus/etm/$1")
}

test_android_loop() {
	use_recording etm/android-loop/perf_etm.data
	use_code android-loop
	expect_instructions 944
	expect_shipped_profile android-loop/perf_inject.data etm_test_loop
}

test_android_v0() {
	use_recording etm/android-v0/perf.data
	use_code android-v0
	expect_instructions 944
}

test_android_raw_ete() {
	use_recording etm/android-raw-ete/perf_for_small_binary.data
	use_code android-raw-ete
	expect_equal "$(reported .instructions --symfs "$code")" 49387
	expect_shipped_profile android-raw-ete/perf_inject_small.data etm_test_loop_small
	expect_one_output --symfs "$code"
}

test_android_kernel() {
	use_recording etm/android-kernel/perf_kernel.data
	run 1 hwtrace report --format json
	expect_equal "$(jq -c '[.streams[].trace_id]' out)" '[16,28]'
	expect_in err "truncated trace" "missing code: [kernel.kallsyms]"
}

test_aux_records_without_data() {
	use_recording etm/android-no-aux/perf_with_missing_aux_data.data
	run 1 hwtrace decode
	expect_in err "no AUX data"
}

# expect_snapshot NAME COUNTS [OPTION...]: the instructions of each stream that has any.
expect_snapshot() {
	local input=(-i "$corpus/snapshots/$1" "${@:3}") engine
	need_in_corpus "snapshots/$1"
	for engine in auto reference; do
		expect_equal "$(reported '[.streams[].instructions | select(. > 0)]' "${input[@]}" --engine $engine)" "$2" "$1, by $engine,"
		hwtrace decode "${input[@]}" -F "cpu,$flow" --engine $engine 2>&1 | cksum >"$engine"
	done
	cmp auto reference
	[[ $1 == tc2 ]] || expect_equal "$(reported .engine_bytes.reference "${input[@]}")" 0 "what OpenCSD decoded of $1"
}

test_snapshots_of_etm() {
	expect_snapshot juno '[63472,114,640,752]'
	expect_in report.err "STM_12 (STM) is no instruction trace"
	expect_snapshot cc1 '[7581461]'
	expect_snapshot tc2 '[7205,7471,1947,9548]'
}

test_snapshots_of_ete() {
	expect_snapshot ete-spec '[254]'
	expect_snapshot ete-src-addr '[12625]'
	expect_snapshot ete-tme '[225]'
}

test_snapshots_that_opencsd_1_3_gets_wrong() {
	expect_snapshot ete-maxspec78 '[6759]'
	expect_snapshot ete-pauth-lr '[436]' --buffer ETB_1
	expect_snapshot ete-q '[1177]' --buffer ETB_2
	expect_equal "$(reported .instructions_of_unknown_path -i "$corpus/snapshots/ete-q" --buffer ETB_2)" 33
}

test_ordinary_samples() {
	local name count
	need_in_corpus perfdata
	while read -r name count; do
		run 0 hwtrace decode --format jsonl -i "$corpus"/perfdata/*."$name".data
		expect_equal "$(jq -s 'map(select(.type == "sample")) | length' out)" "$count" "the number of samples in $name"
	done <<-'END'
		singleprocess-3.4 77
		i686-3.4 703
		armv7.perf_3.14-3.8 700
		branch-4.14 13
		group_desc-4.14 13
		ctx_switch_namespaces-4.14 2
		hybrid_topology 7
		piped.header_features_aligned-6.12 9
		piped.lost_samples-4.4 191
		compressed.pipe 8
		compressed2 7
	END
}

# Whatever is not supported must say so, and not fail in some other way.
test_every_file_is_read_or_refused() {
	local file status
	find "$corpus/" -name '*.data' >files
	[[ -s files ]] || fail "$corpus has no recordings"
	while read -r file; do
		for command in info dump report; do
			status=0
			hwtrace "$command" -i "$file" >out 2>err || status=$?
			[[ $status == 0 && -s out ]] || [[ $status == 1 && -s err ]] || fail "$command of $file gave status $status"
			! grep -qE 'Sanitizer|runtime error' err || fail "$command of $file: $(cat err)"
		done
	done <files
}
