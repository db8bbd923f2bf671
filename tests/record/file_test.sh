# shellcheck shell=bash disable=SC2154
# What an emulated recording holds, as hwtrace and other tools read it.

record_and_count_packets() {
	record "$@"
	hwtrace dump --count >packet-counts 2>err
}

packets() {
	awk -v name="$1" '$2 == name { n = $1 } END { print n + 0 }' packet-counts
}

expect_packets() {
	local name
	for name; do
		(($(packets "$name") > 0)) || fail "there is no $name packet"
	done
}

perf_script() {
	perf script --itrace=be "$@" 2>perf.err || fail "perf cannot read the file: $(cat perf.err)"
}

test_intel_pt_is_dense_and_awkward() {
	use_arch x86_64
	record_and_count_packets -e intel_pt/noretcomp/u -- "$build/examples/sort-$arch"
	local uncompressed
	uncompressed=$(packets TIP)
	record_and_count_packets -e intel_pt/psb_period=0/u -- "$build/examples/sort-$arch"
	(($(packets TIP) < uncompressed * 2 / 3)) || fail "returns are not compressed"
	hwtrace dump >listing 2>err
	grep -qE ' 2d[0-9a-f]{4} +TIP ' listing || fail "no address is compressed to 16 bits"
	expect_packets MTC TMA CBR

	# A PSB's address is in mid-block if no branch goes there and none is just before it.
	grep -B1 PSBEND listing | awk '$3 == "FUP" { print substr($4, 3) }' | sort -u >anchors
	hwtrace decode -F addr 2>err | awk '{ print $2 }' | sort -u >targets
	[[ -n $(comm -23 anchors targets) ]] || fail "every PSB is at the start of a block"
}

test_cs_etm_is_dense_and_awkward() {
	use_arch aarch64
	record_and_count_packets -- "$build/bench/workload-$arch" 1
	expect_packets I_ATOM_F{1,2,3,4,5,6} I_ADDR_MATCH I_ADDR_S_IS0 I_TIMESTAMP
	local explicit
	explicit=$(($(packets I_ADDR_MATCH) + $(packets I_ADDR_S_IS0)))
	hwtrace dump >listing 2>err
	expect_in listing "formatted ETMv4" "CID=$(printf '0x%08x' "$(reported '.threads[0].tid')")"
	(($(grep -A1 I_TRACE_INFO listing | grep -c I_ATOM) > 0)) || fail "no atom follows a Trace Info"

	record_and_count_packets -e cs_etm/@trbe0,retstack/u -- "$build/bench/workload-$arch" 1
	(($(packets I_ADDR_MATCH) + $(packets I_ADDR_S_IS0) < explicit / 2)) || fail "the return stack saves nothing"
	hwtrace dump >listing 2>err
	expect_in listing "raw ETE" "flags 0x100 raw"
}

test_aux_records_name_the_cpu_even_per_thread() {
	use_arch aarch64
	record -e cs_etm/@trbe0/u --per-thread -C 3,6 --switch-every 20000 -- "$(guest names)"
	hwtrace dump 2>err | grep 'PERF_RECORD_AUX ' | grep -o 'on cpu [0-9]*' | sort -u >cpus
	expect_equal "$(xargs <cpus)" "on cpu 3 on cpu 6"
}

each_arch_idx_is_the_cpu() {
	record -C 1 -- "$(guest names)"
	run 0 hwtrace info
	expect_in out "idx 1, cpu 1, tid" "source    emulated" "found  " "$(guest names)"
	expect_in out "$(readelf -n "$(guest names)" | awk '/Build ID/ { print $3 }')"
	expect_equal "$(stat -c %a perf.data)" 600 "the file's mode"
}

test_perf_reads_a_long_id_index() {
	use_arch x86_64
	need_perf
	record -C 0-999 -- "$(guest counted)"
	perf report -D >listing 2>err
	expect_equal "$(grep -c PERF_RECORD_ID_INDEX listing) $(grep -c '^ \.\.\. id: ' listing)" "2 2000"
}

test_perf_script_prints_the_same_intel_pt() {
	local options
	use_arch x86_64
	need_perf
	for options in "" "--per-thread" "--switch-every 5000" "-e intel_pt/cyc,psb_period=0/u"; do
		# shellcheck disable=SC2086 # several words
		record $options -- "$(guest awkward)" longjmp
		perf_script -F "comm,pid,$flow" >theirs
		hwtrace decode -F "comm,pid,$flow" 2>err | cmp - theirs
	done
}

test_perf_script_agrees_on_threads() {
	use_arch x86_64
	need_perf
	record -- "$(guest threads)"
	perf_script -F "$flow" | sort -s -n -k1,1 >theirs
	hwtrace decode --per-thread -F "$flow" 2>err | cmp - theirs
}

test_perf_script_reads_real_programs() {
	local command
	use_arch x86_64
	need_perf
	[[ $(uname -m) == x86_64 ]] || skip "this machine's programs are not x86-64"
	for command in "ls -l" "gzip -c $source_dir/LICENSE" "/usr/bin/python3 -I -S -c pass"; do
		# shellcheck disable=SC2086 # several words
		record -- $command
		expect_equal "$(hwtrace decode -F "$flow" 2>err | cksum)" "$(perf_script -F "$flow" | cksum)" "the checksum for $command"
	done
}

# perf drops the last branches of each buffer, but must have none that we lack.
expect_perf_to_agree() {
	perf_script -F "$flow" | comparable_with_perf | sort >theirs
	hwtrace decode -F "$flow" 2>err | comparable_with_perf | sort >ours
	expect_equal "$(comm -13 ours theirs | head -n 3)" "" "what only perf has"
	(($(wc -l <theirs) > $(wc -l <ours) * 99 / 100)) || fail "perf has $(wc -l <theirs) of $(wc -l <ours) branches"
}

test_perf_script_reads_cs_etm() {
	use_arch aarch64
	need_perf_with_opencsd
	record -- "$(guest threads)"
	expect_perf_to_agree
	record -e cs_etm/@trbe0,retstack/u -C 1 -- "$(guest names)"
	expect_perf_to_agree
}
