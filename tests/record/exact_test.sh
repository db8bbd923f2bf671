# shellcheck shell=bash disable=SC2154
# What is recorded through each of Linux's drivers must decode to just what QEMU ran.
# shellcheck source=/dev/null
source "$source_dir/tests/support/vm.sh"

# The README's two commands, as typed. The program forks, execs, and leaves CPU 1 and comes back.
expect_cpu_1_exactly() {
	in_vm "$1" answers=1 <<-'END'
		mkfifo messages
		taskset -p 1 $$
		hwtrace record -e $pmu// -C 1 2>messages &
		recorder=$!
		exec 3<messages
		read -r line <&3
		echo "$line" >record.err
		steps cpu 1 say %d loop 1 wfe fork say %d loop 2 exec loop 4 cpu 0 loop 8 cpu 1 loop 16 >tids
		kill -INT $recorder
		cat <&3 >>record.err
		wait $recorder
	END
	local parent child
	read -r parent child < <(xargs <tids)
	expect_in record.err "recording until Ctrl-C" "of $pmu trace"
	expect_equal "$(loops_in perf.data --tid "$parent") $(loops_in perf.data --tid "$child")" "1 22"
	run 0 hwtrace decode --per-thread --strict "${symfs[@]}" --tid "$child"
	expect_in out "steps" "[001]" " leaf+0x0 (/hwtrace/tests/steps)" " ret_from_fork+0x0 ([kernel.kallsyms])" \
		" load_elf_binary+0x0 ([kernel.kallsyms])" " note_switch+0x0 ([board])"
}

aarch64_vm_the_two_commands_give_what_ran_in_user_space_and_the_kernel() {
	expect_cpu_1_exactly etr
	[[ -z ${HWTRACE_HARDENED:-} ]] || expect_in out " tramp_exit+0x0 ([entry_trampoline])"
	expect_what_ran perf.data
	expect_what_ran "perf.data --engine reference"
}

# PT cannot tell at which instruction of the scheduler one thread becomes another.
x86_64_vm_the_two_commands_give_what_ran_in_user_space_and_the_kernel() {
	local engine
	expect_cpu_1_exactly pt
	for engine in $(engines); do
		hwtrace decode --strict --itrace=i1i -F ip --engine "$engine" "${symfs[@]}" >listing 2>err || fail "$(cat err)"
		awk 'NF == 1 { print $1 }' listing | cmp - <(cut -d' ' -f2 answers) || fail "$engine differs from QEMU"
	done
}

# expect_full_and_per_thread TERMS SETUP...
expect_full_and_per_thread() {
	echo "$1" >terms
	in_vm "${@:2}" answers=1 <<-'END'
		record() { hwtrace record --flush-interval 0 -o "$@"; }
		both="cpu 0 loop 2 wfe cpu 1 loop 3 wfe"
		record 1 -e $pmu//u -- steps $both fork $both exec $both
		record 2 -e $pmu//u --per-thread -- steps $both
		record 3 -e $pmu/$(cat terms)/u -- steps-dynamic $both thread-hit
	END
	expect_loops 1 15 --strict
	expect_what_ran 1 2 3
	expect_one_output -i 1 "${symfs[@]}"
}

# expect_snapshots SETUP [TERMS]
# A buffer that has wrapped has the end of what ran. A TRBE stops at each wrap until its interrupt is
# served, so there a gap may come first or last, and the trace after it may be short.
expect_snapshots() {
	local file lines
	echo "${2:-}" >terms
	in_vm "$1" answers=1 <<-'END'
		hwtrace record -e $pmu//u -Se -m ,32K -o per-cpu -- steps cpu 1 say %d loop 300 >per-cpu.tid
		hwtrace record -e $pmu/$(cat terms)/u -Se16K -m ,64K --per-thread -o per-thread -- steps cpu 1 say %d loop 300 >per-thread.tid
	END
	for file in per-cpu per-thread; do
		hwtrace decode -i $file --itrace=i1ie -F tid,cpu,ip "${symfs[@]}" 2>err | grep -vF '[000]' >listing
		tac listing | awk 'NF != 3 { is_older = 1 } !is_older { print $1, $3 }' | tac >newest
		grep "^$(cat $file.tid) " answers >ran
		lines=$(wc -l <listing)
		((lines > 5000 && lines < $(wc -l <ran) / 2)) || fail "$file has $lines of $(wc -l <ran) instructions: $(cat err)"
		[[ $1 == trbe ]] || ((lines - $(wc -l <newest) <= 1)) || fail "$file has a gap: $(cat err)"
		tail -n "$(wc -l <newest)" ran | cmp - newest || fail "$file is not the end of what ran"
	done
}

# While the recorder is stopped the buffer fills. That must be a gap, and all after it exact.
expect_overflow_and_recovery() {
	in_vm "$1" answers=1 <<-'END'
		taskset -p 1 $$
		start -e $pmu//u -C 1 -m ,64K 2>record.err
		kill -STOP $recorder
		steps cpu 1 say %d loop 400 >first
		kill -CONT $recorder
		for round in 1 2 3; do
			sleep 0.05
			tell ping
		done
		tell disable
		tell enable
		steps cpu 1 say %d loop 2 >second
		tell stop
		wait $recorder
	END
	expect_in record.err "lost an unknown number of bytes"
	expect_equal "$(reported 'any(.problems[]; .cause == "truncated")' "${symfs[@]}")" true
	expect_equal "$(loops_in perf.data --tid "$(cat first)" | jq '. > 20 and . < 400')" true "whether part was kept"
	hwtrace decode --tid "$(cat second)" --itrace=i1i -F tid,ip "${symfs[@]}" 2>err | awk 'NF == 2 { print $1, $2 }' |
		cmp - <(grep "^$(cat second) " answers) || fail "the trace after the gap is not what ran"
}

aarch64_vm_etr_full_and_per_thread() {
	expect_full_and_per_thread retstack etr
}

aarch64_vm_trbe_full_and_per_thread() {
	expect_full_and_per_thread branch_broadcast trbe
}

x86_64_vm_pt_full_and_per_thread() {
	expect_full_and_per_thread cyc,noretcomp,psb_period=0 pt
}

aarch64_vm_etr_snapshots() {
	expect_snapshots etr
}

aarch64_vm_trbe_snapshots() {
	expect_snapshots trbe
}

x86_64_vm_pt_snapshots() {
	# By default sync points are 16 KiB apart, so a snapshot of that size may decode to almost nothing.
	expect_snapshots pt psb_period=0
}

aarch64_vm_etr_overflow() {
	expect_overflow_and_recovery etr
}

aarch64_vm_trbe_overflow() {
	expect_overflow_and_recovery trbe
}

x86_64_vm_pt_overflow() {
	expect_overflow_and_recovery pt
}

# CPU 0 has ETE, a TRBE and a clock that the kernel knows; CPU 1 has ETMv4, the ETR, and none.
aarch64_vm_each_cpu_is_decoded_by_its_own_registers() {
	in_vm trbe ete=1 answers=1 <<-'END'
		hwtrace record -e cs_etm//u --flush-interval 0 -- steps cpu 0 loop 2 wfe fork cpu 1 loop 3 wfe
	END
	expect_loops perf.data 5 --strict
	instructions_of | sort | cmp - <(sort answers) || fail "the decoded instructions are not those that QEMU ran"
	run 0 hwtrace info
	grep -qE 'CPU 0: ETE.*TRCIDR1 0x4100fff0.*TRCDEVARCH 0x47705a13, ts_source 1' out || fail "$(cat out)"
	grep -qE 'CPU 1: ETMv4.*TRCIDR1 0x4100f441.*TRCIDR2 0x80000488' out || fail "$(cat out)"
}
