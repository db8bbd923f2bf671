# shellcheck shell=bash disable=SC2154
# The recorder on Linux's drivers: its targets, modes and failures.
# shellcheck source=/dev/null
source "$source_dir/tests/support/vm.sh"

# A flush would rightly lose whatever runs during its pause. The shell and its child meet only on
# CPU 0, since tasks that start and stop on two CPUs at once can leave an ETR halted.
each_vm_every_target_decodes_to_the_known_loops() {
	in_vm "$usual" <<-'END'
		record() { hwtrace record --flush-interval 0 -e $pmu//u -o "$@"; }
		both="cpu 1 loop 3 cpu 0 loop 2"
		record command -- taskset 1 sh -c "steps $both; true"
		record all -a -- steps $both
		record one -C 1 -- steps $both
		hwtrace record -o default -- steps $both
		for flag in p t; do
			mkfifo go ready
			steps say %d wait $both <>go >ready &
			read -r pid <ready
			start --flush-interval 0 -e $pmu//u -o attached-$flag -$flag $pid
			echo >go
			wait $recorder
			rm go ready
		done
	END
	local file
	for file in command all default attached-p attached-t; do
		expect_loops $file 5 --strict
		expect_equal "$(reported '[.source, any(.threads[]; .comm == "steps")]' -i $file "${symfs[@]}")" '["hardware",true]'
	done
	expect_loops one 3 --strict
	expect_equal "$(reported '[.streams[].cpu]' -i one "${symfs[@]}")" '[1]'
	expect_equal "$(stat -c %a one)" 600
}

aarch64_vm_terms_and_sinks_reach_the_driver() {
	in_vm trbe <<-'END'
		cd /sys/bus/event_source/devices/cs_etm
		printf '%#x\n' $(($(cut -d= -f2 events/autofdo) << 32 | $(cat sinks/trbe1))) >/job/config2
		cd /job
		hwtrace record -e cs_etm/@trbe1,autofdo,preset=2,cycacc/u -C 1 -v -- steps cpu 1 loop 3 2>record.err
	END
	expect_loops perf.data 3 --strict
	run 0 hwtrace info
	expect_in out "CPU 1: ETE" "TRCCONFIGR 0x850" "idx 1, cpu 1, tid -1: " "(raw)"
	! grep -q 'CPU 0:' out || fail "an untraced CPU has metadata"
	expect_in record.err " $(cat config2)" "0 bytes lost"
}

# expect_start_of_loops FILE LEAST: that many come before any gap. The file's end may have one, as
# it can cut a packet in two, or lack the record of the switch that its last trace follows.
expect_start_of_loops() {
	local calls
	run 0 hwtrace decode -i "$1" "${symfs[@]}" -F flags,ip,sym,addr
	expect_in err "was never finished"
	calls=$(awk '/trace error/ { exit } $1 == "call" && $NF == "leaf" { n++ } END { print n + 0 }' out)
	((calls >= 100 * $2)) || fail "$1 has only $calls calls before its first gap"
	expect_equal "$(reported '[.problems[].cause] - ["truncated", "no_data", "bad_packet", "no_mapping"]' \
		-i "$1" "${symfs[@]}")" "[]"
}

each_vm_a_kill_or_a_full_disk_loses_nothing_written() {
	in_vm "$direct" <<-'END'
		start -e $pmu//u -o killed -- steps cpu 1 rest 5 loop 5 say %d loop 10000 >tid
		until [ -s tid ]; do sleep 0.1; done
		tell ping
		sleep 0.$((RANDOM % 40 + 60))
		kill -9 $recorder "$(cat tid)"
		wait

		mkdir small
		mount -t tmpfs -o size=32k none small
		fails 1 full.err hwtrace record -e $pmu//u -m ,32K -o small/full -- steps cpu 1 rest 2 loop 200
		cp small/full .
		umount small
	END
	expect_start_of_loops killed 5
	expect_in full.err "No space left on device" "small/full has all up to here"
	expect_equal "$(stat -c %s full)" 32768 "the size"
	expect_start_of_loops full 1
}

each_vm_snapshots_keep_the_newest_trace_once() {
	in_vm "$usual" <<-'END'
		taskset -p 1 $$
		start -e $pmu//u -C 1 -S -m ,256K -o asked
		steps cpu 1 loop 2
		tell snapshot
		steps cpu 1 loop 3
		kill -USR2 $recorder
		tell ping
		tell snapshot
		steps cpu 1 loop 4
		tell stop
		wait $recorder

		start -e $pmu//u -C 1 -Se -m ,32K -o lapped
		steps cpu 1 say %d loop 300 >tids
		tell snapshot
		steps cpu 1 say %d loop 300 >>tids
		tell stop
		wait $recorder
		hwtrace record -e $pmu//u -S -o none -- steps loop 1 2>none.err
	END
	local tid
	expect_loops asked 5 --strict
	while read -r tid; do
		expect_equal "$(loops_in lapped --tid "$tid" | jq '. > 20 and . < 150')" true "whether $tid has a bufferful"
	done <tids
	expect_in none.err "no snapshot was taken"
	run 1 hwtrace decode -i none
	expect_in err "snapshot mode"
}

each_vm_control_turns_tracing_on_and_off() {
	in_vm "$direct" <<-'END'
		taskset -p 1 $$
		start -e $pmu//u -C 1 -D -1 2>record.err
		steps cpu 1 loop 1
		tell enable
		steps cpu 1 loop 2
		tell disable
		steps cpu 1 loop 4
		tell nonsense
		tell enable
		steps cpu 1 loop 8
		kill -TERM $recorder
		wait $recorder
		fails 139 crash.err hwtrace record -e $pmu//u -o crashed -- sh -c 'steps loop 3; kill -SEGV $$'
	END
	expect_loops perf.data 10 --strict
	expect_equal "$(hwtrace decode "${symfs[@]}" 2>err | grep -c 'instruction trace break')" 1
	expect_in record.err "'nonsense'"
	expect_loops crashed 3 --strict
	expect_in crash.err "signal 11"
}

each_vm_a_trigger_takes_a_snapshot() {
	in_vm "$usual" <<-'END'
		record() { hwtrace record -e $pmu//u -o "$@"; }
		mkfifo go ready
		record later-thread --trigger checkpoint -- steps cpu 1 loop 3 thread-hit rest 1500 loop 1
		record library --trigger usleep -- steps-dynamic cpu 1 loop 2 rest 200 loop 1
		record twice --trigger checkpoint --trigger-count 2 -- steps rest 400 loop 1 hit loop 2 hit
		fails 2 unknown.err record unknown --trigger no_such_function -- steps say ran
		record never --trigger checkpoint -- steps 2>never.err

		steps cpu 1 say %d wait loop 1 hit loop 300 say done wait <>go >ready &
		exec 3<ready
		read -r pid <&3
		start -e $pmu//u -o overwritten -m ,32K -p $pid --trigger checkpoint
		kill -STOP $recorder
		echo >go
		read -r line <&3
		kill -CONT $recorder
		wait $recorder
		echo >go
		start -e $pmu//u -C 1 -o kernel --trigger ksys_sync
		steps cpu 1 loop 2
		taskset 2 sync
		wait $recorder
		rm go ready
	END
	triggers() {
		hwtrace decode -i "$1" "${symfs[@]}" --format jsonl 2>err |
			jq -sc "[.[] | select(.type == \"trigger\") | $2]"
	}
	(($(loops_in later-thread) >= 3)) || fail "the trace before the hit is missing"
	expect_equal "$(triggers later-thread '.sym, .tid > .pid, .time > 0')" '["checkpoint",true,true]'
	expect_loops library 3 --strict
	expect_equal "$(triggers library .sym)" '["usleep"]'
	expect_equal "$(triggers twice .sym)" '["checkpoint","checkpoint"]'
	expect_equal "$(triggers kernel .sym)" '["ksys_sync"]'
	expect_loops kernel 2 --strict
	expect_in unknown.err "no function no_such_function"
	if grep -qx ran unknown.err || [[ -e unknown ]]; then fail "the command ran without its trigger"; fi
	expect_in never.err "never reached"

	# Only PT's times can be compared with that of the hit.
	[[ $arch == x86_64 ]] || return 0
	run 1 hwtrace decode -i overwritten "${symfs[@]}" --strict
	expect_in err "was overwritten"
}

x86_64_vm_samples_carry_trace() {
	in_vm pt <<-'END'
		hwtrace record -e '{intel_pt//u,cs/period=1/}' --no-kcore --aux-sample -- steps cpu 1 rest 5 loop 30
	END
	expect_equal "$(loops_in perf.data)" 30 "the number of loops"
}

each_vm_filters_reach_the_driver() {
	in_vm "$usual" answers=1 <<-'END'
		filtered() { hwtrace record -e $pmu//u -o $1 --filter "$2" -- ${3:-steps} loop 1 rest 1 loop 2; }
		filtered 1 'filter known @ /hwtrace/tests/steps'
		filtered 2 'filter leaf/known@/hwtrace/tests/steps-dynamic' steps-dynamic
	END
	expect_equal "$(reported '[.functions[] | select(.instructions > 0).name]' -i 1 "${symfs[@]}")" '["known"]'
	expect_equal "$(reported '[.functions[] | select(.instructions > 0).name]' -i 2 "${symfs[@]}")" '["known","leaf"]'
	expect_what_ran 1 2
}

each_vm_the_kernel_is_filtered_sampled_and_named() {
	in_vm "$direct" <<-'END'
		hwtrace record -e $pmu//k --filter 'filter note_switch' -e cpu-clock:k -F 1000 -- steps rest 5 loop 20
		few_kernel_symbols
		hwtrace record -e $pmu//k --no-kcore -o without -- steps
		perf script -i perf.data --itrace=e -F ip,dso >perf.out
	END
	expect_equal "$(reported '[.gaps, (.functions[] | select(.instructions > 0) | .name, .dso)]')" '[0,"note_switch","[board]"]'
	hwtrace decode --format jsonl 2>err | jq -r 'select(.type == "sample") | "\(.dso) \(.sym != null)"' >samples
	expect_in samples "[kernel.kallsyms] true"
	expect_in perf.out "([kernel.kallsyms])"
	run 1 hwtrace report -i without
	expect_in err "missing code: [kernel.kallsyms]" /u
}

each_vm_each_failure_names_its_cause_and_fix() {
	in_vm "$usual" <<-'END'
		few_kernel_symbols
		as_nobody() { su nobody -c "$*"; }
		echo earlier >perf.data
		fails 1 offline hwtrace record -e $pmu//u -C 2 true
		fails 2 absent hwtrace record -e $pmu//u -C 9 true
		fails 2 term hwtrace record -e $pmu/nonsense/u true
		fails 1 process hwtrace record -e $pmu//u -p 99999
		fails 1 descriptors sh -c "ulimit -n 9; hwtrace record -e $pmu//u true"
		fails 1 exec hwtrace record -e $pmu//u /etc/passwd
		start -e $pmu//u -a -o other
		fails 1 busy hwtrace record -e $pmu//u -C 1 true
		fails 1 busy.doctor hwtrace doctor
		tell stop
		wait $recorder
		fails 0 fine.doctor hwtrace doctor -C 1

		echo 3 >/proc/sys/kernel/perf_event_paranoid
		fails 1 paranoid.doctor as_nobody hwtrace doctor
		echo 1 >/proc/sys/kernel/perf_event_paranoid
		fails 1 paranoid as_nobody hwtrace record -e $pmu//u -C 1 true
		fails 1 locked as_nobody "ulimit -l 64; hwtrace record -e $pmu//u -m ,16M true"
		fails 0 kcore as_nobody hwtrace record -e $pmu// -o /tmp/user.$$ steps say ran
		fails 1 kcore-insisted as_nobody hwtrace record -e $pmu// --kcore -o /tmp/user.$$ true
		fails 0 sudo env SUDO_UID=7 SUDO_GID=8 hwtrace record -e $pmu//u -o other true
		fails 1 denied as_nobody hwtrace report -i other
		if [ $pmu = cs_etm ]; then
			fails 2 sink hwtrace record -e cs_etm/@nowhere/u true
			fails 1 path hwtrace record -e cs_etm/@tmc_etf0/u -C 1 true
			echo 1 | tee /sys/bus/coresight/devices/tmc_etf0/enable_sink /sys/bus/coresight/devices/etm0/enable_source
			fails 1 held hwtrace record -e cs_etm/@tmc_etf0/u -C 0 -o other true
			echo 0 >/sys/bus/coresight/devices/etm0/enable_source
		fi
	END
	expect_in offline "CPU 2 is offline" "cpu2/online"
	expect_in absent "no CPU 9" "0-1"
	expect_in term "no term 'nonsense'" "branch"
	expect_in process "no process 99999"
	expect_in descriptors "too few file descriptors" "ulimit -n"
	expect_in exec "cannot run /etc/passwd: Permission denied"
	expect_in busy "is busy"
	expect_in busy.doctor "is busy"
	expect_in fine.doctor "the events open"
	expect_in paranoid.doctor "perf_event_paranoid is 3" "kernel.perf_event_paranoid=2"
	expect_in paranoid "perf_event_paranoid is 1" "kernel.perf_event_paranoid=0"
	expect_in locked "locked memory" "ulimit -l"
	expect_equal "$(grep -oE "cannot be saved|/u$|^ran" kcore | tr '\n' ' ')" "cannot be saved /u ran "
	expect_in kcore-insisted "cannot be saved"
	expect_in sudo "sudo chown 7:8 other"
	expect_in denied "sudo chown 65534:65534 other"
	expect_equal "$(cat perf.data*)" earlier "what failed recordings left of the old one"
	[[ -e other.old ]] || fail "the earlier recording was not kept"
	[[ $arch == aarch64 ]] || return 0
	expect_in sink "no sink @nowhere" tmc_etr0
	expect_in path "CPU 1 has no path to the sink"
	expect_in held "never started" "sink is busy"
}
