# shellcheck shell=bash disable=SC2154
# Where Linux's trace drivers do not do what they seem to: flushes, threads, CPUs and limits.
# shellcheck source=/dev/null
source "$source_dir/tests/support/vm.sh"

# expect_hole FILE TEXT...: the last line of record, in FILE, owns up to a loss in these words.
expect_hole() {
	grep 'hwtrace: wrote' "$1" >last-line || fail "$(cat "$1")"
	expect_in last-line "${@:2}"
	! grep -F '0 bytes lost' last-line || fail "$1 claims that nothing was lost"
}

# For the scripts: `task NAME STEP...` starts a process, and sets $task once it is at its step
# "say %d wait". `proceed NAME` lets it go on.
tasks=$(
	cat <<-'END'
		task() {
			local fifo=/tmp/$1.$$
			shift
			mkfifo $fifo.in $fifo.out
			${program:-steps} "$@" <>$fifo.in >$fifo.out &
			task=$(head -n 1 $fifo.out)
			until grep -q ') S ' /proc/$task/stat; do sleep 0.05; done
		}
		proceed() { echo 1<>/tmp/$1.$$.in; }
	END
)

with_tasks() {
	in_vm "$@" <<<"$tasks
$(cat)"
}

# Its _etext is moved up, so that there is little to save. The exception vectors lie before it.
aarch64_vm_a_kallsyms_without_text_still_gives_kernel_code() {
	in_vm etr <<-'END'
		start=0x$(grep ' _stext$' /symbols | cut -d' ' -f1)
		printf '%x T _stext\n%x T _etext\n' $((start)) $((start + 0x20000)) >kallsyms
		mount --bind kallsyms /proc/kallsyms
		trap 'umount /proc/kallsyms' EXIT
		hwtrace record -e cs_etm// --per-thread -- steps say hello
	END
	expect_equal "$(reported '.functions[] | select(.name == "_stext") | [.dso, .instructions > 100]' "${symfs[@]}")" \
		'["[kernel.kallsyms]",true]'
}

aarch64_vm_one_cpu_is_flushed_without_a_pause() {
	local file
	with_tasks etr <<-'END'
		hwtrace record -e cs_etm//u -o command -- steps cpu 1 loop 1500 2>command.err
		hwtrace record -e cs_etm/@tmc_etf1/u -C 1 -o small-sink -- steps cpu 1 rest 2 loop 300 2>small-sink.err

		# A flush sets the filter again, which must not mind that its file has gone.
		cp /hwtrace/tests/steps going
		program=./going task one cpu 1 say %d wait loop 1500
		start -e cs_etm//u --filter 'filter known @ going' --flush-interval 1 -o filtered -p $task 2>filtered.err
		rm going
		proceed one
		wait $recorder
	END
	expect_loops command 1500
	expect_loops small-sink 300
	(($(stat -c %s small-sink) > 2 * 65536)) || fail "the trace would have fitted the sink"
	for file in command small-sink filtered; do
		expect_in $file.err "bytes of cs_etm trace, 0 bytes lost"
	done
}

each_vm_the_time_paused_is_reported() {
	in_vm "$usual" <<-'END'
		start -e $pmu//u -C 1 -o asked 2>asked.err
		steps cpu 1 loop 1
		tell disable
		usleep 300000
		tell enable
		tell stop
		wait $recorder
		[ $pmu = intel_pt ] || hwtrace record -e $pmu//u -a --flush-interval 10 -o all -- steps cpu 1 rest 5 loop 20 2>all.err
	END
	expect_hole asked.err "with 1 pause; lost what ran while tracing was paused, for "
	grep -qE 'for ([3-9][0-9]{2} ms|[0-9.]+ s) in all' asked.err || fail "the pause took 300 ms or more: $(cat asked.err)"
	[[ $arch == aarch64 ]] || return 0
	expect_hole all.err "s in all, to empty the sink" "-m ,16384K"
	expect_equal "$(reported '.pauses > 0' -i all "${symfs[@]}")" true
}

aarch64_vm_threads_that_run_at_once_do_not_share_an_etr_by_thread() {
	with_tasks etr <<-'END'
		echo 1 >/sys/devices/system/cpu/cpu2/online
		taskset -p 4 $$
		for cpu in 0 1; do
			task on-$cpu cpu $cpu say %d wait loop 1000000000
			echo $task >>tids
		done
		start -e cs_etm//u --per-thread -p "$(xargs <tids | tr ' ' ,)" 2>record.err
		proceed on-0
		proceed on-1
		usleep 200000
		tell stop
		kill $(cat tids)
		wait $recorder
	END
	expect_in record.err "a buffer for each CPU, not for each thread, as tmc_etr0"
	expect_equal "$(reported '[.threads[] | select(.instructions > 400) | .tid] | sort[]' "${symfs[@]}")" "$(cat tids)"
}

# One task hands over large pieces while the other keeps waking. Most runs meet the kernel's race.
record_racing_tasks() {
	with_tasks etr <<-'END'
		task long cpu 0 say %d wait $(yes 'rest 0 loop 199 rest 3 loop 1' | head -n 10)
		long=$task
		task short cpu 1 say %d wait rest 1 loop 200
		start -e cs_etm//u --flush-interval 0 -p $long,$task 2>record.err
		proceed long
		proceed short
		wait $recorder
	END
}

# Two kinds of loss leave no sign. A short run may fall wholly within the other task's exit, so a few
# calls may be missing. On a busy host, one recording in 80 has both CPUs stop at the same instant, so
# that neither collects the trace. That one is made again.
aarch64_vm_a_sink_that_the_kernel_leaves_halted_is_reported() {
	local calls
	for _ in 1 2 3; do
		record_racing_tasks
		calls=$(calls_of known "${symfs[@]}")
		((calls <= 2200)) || fail "some calls are decoded twice"
		grep -qF '0 bytes lost' record.err || break
		((calls <= 2190)) || return 0
	done
	expect_hole record.err "left the sink halted"
	expect_equal "$(reported 'any(.problems[]; .cause == "sink_halted")' "${symfs[@]}")" true
}

aarch64_vm_a_cpu_without_its_trbe_is_flushed_and_followed() {
	in_vm trbe no_trbe=2 <<-'END'
		hwtrace record -e cs_etm//u -C 1 -m ,64K -o flushed -- steps cpu 1 rest 2 loop 300
		both="steps cpu 0 loop 2 cpu 1 loop 3"
		hwtrace record -e cs_etm//u --per-thread -o unlike -- $both 2>unlike.err
		hwtrace record -e cs_etm/@trbe0/u --per-thread -o unreachable -- $both 2>unreachable.err
	END
	expect_loops flushed 300
	expect_loops unlike 5
	expect_in unlike.err "CPU 0 has trbe0 and CPU 1 has tmc_etr0" "0 bytes lost"
	expect_loops unreachable 2
	expect_in unreachable.err "CPU 1 has no path to the sink @trbe0"
	expect_hole unreachable.err "what ran on CPU 1"
	run 1 hwtrace report -i unreachable "${symfs[@]}" --strict
	expect_in err "CPU 1 was not traced"
}

# The driver first sees CPU 2's trace unit during the first recording. Linux 6.1 gives up on a unit
# whose CPU is offline, so there it is shown the unit beforehand.
each_vm_a_cpu_that_comes_online_is_traced() {
	local file
	with_tasks "$usual" <<-'END'
		online() { echo $1 >/sys/devices/system/cpu/cpu2/online; }
		if [ $pmu = cs_etm ] && uname -r | grep -q '^6\.1\.'; then
			online 1
			echo 7f002000.etm >/sys/bus/amba/drivers_probe
			online 0
		fi
		start -e $pmu//u -a --flush-interval 0 -o all 2>all.err
		online 1
		tell ping
		steps cpu 2 loop 2
		kill -STOP $recorder
		online 0
		online 1
		kill -CONT $recorder
		tell ping
		steps cpu 2 loop 3
		tell stop
		wait $recorder

		for mode in no-inherit per-thread; do
			online 0
			task $mode cpu 0 say %d wait loop 2 cpu 2 loop 3
			start -e $pmu//u --$mode -o $mode -p $task 2>$mode.err
			online 1
			proceed $mode
			wait $recorder
		done
	END
	for file in all no-inherit per-thread; do
		expect_loops $file 5
		expect_in $file.err "CPU 2 came online"
	done
	expect_hole all.err "some or all of what ran on CPU 2"
	expect_in no-inherit.err "0 bytes lost"
	expect_in per-thread.err "0 bytes lost"

	# perf must know the ids of the events that opened later, and find their CPU described.
	need_perf_with_opencsd
	perf script -f -i all "${symfs[@]}" --itrace=b -F ip,sym,addr,flags >all.perf
	expect_equal "$(calls_of_leaf_in all.perf)" 500 "the calls that perf finds"
}

aarch64_vm_a_trace_unit_found_too_late_for_a_thread_is_reported() {
	with_tasks etr <<-'END'
		task one cpu 0 say %d wait loop 2 cpu 2 loop 3
		start -e cs_etm//u --per-thread -p $task 2>record.err
		echo 1 >/sys/devices/system/cpu/cpu2/online
		proceed one
		wait $recorder
		[ -e /sys/bus/event_source/devices/cs_etm/cpu2 ] && cause="with --per-thread" || cause="CPU 2 has no trace unit"
		echo "$cause" >cause
	END
	expect_in record.err "CPU 2 came online, and cannot be recorded: $(cat cause)"
	expect_hole record.err "what ran on CPU 2"
	expect_loops perf.data 2
}

aarch64_vm_each_loss_gets_a_remedy_that_suits_the_sink() {
	with_tasks etr <<-'END'
		unflushed() { hwtrace record -C 1 --flush-interval 0 -o "$@" 2>$1.err; }
		unflushed etf -e cs_etm/@tmc_etf1/u -- steps cpu 1 loop 300
		unflushed etr -e cs_etm//u -m ,64M -- steps cpu 1 loop 2500
		unflushed area -e cs_etm//u -m ,64K -- steps cpu 1 loop 300
		unflushed advised -e cs_etm//u -m ,256K -- steps cpu 1 loop 300

		# The sink is taken, through sysfs, after the first task has run.
		task first cpu 1 say %d wait loop 2
		first=$task
		task second cpu 1 say %d wait loop 3
		start -e cs_etm//u -o taken -p $first,$task 2>taken.err
		proceed first
		wait $first
		source=/sys/bus/event_source/devices/cs_etm/cpu0/enable_source
		echo 1 >/sys/bus/coresight/devices/tmc_etr0/enable_sink
		echo 1 >$source
		trap 'echo 0 >$source' EXIT
		proceed second
		wait $recorder
		fails 1 taken.doctor hwtrace doctor -C 1
	END
	expect_hole etf.err "tmc_etf1 holds only 64K, whatever -m says; leave out @tmc_etf1 to use tmc_etr0"
	# Newer kernels halve the size until they get it, and this run then fits.
	if [[ $(calls_of known -i etr "${symfs[@]}") != 2500 ]]; then
		expect_hole etr.err "tmc_etr0 got only 1024K" "a smaller -m"
	fi
	expect_hole area.err "where the buffer filled: record with -m ,256K"
	expect_loops advised 300
	expect_hole taken.err "failed to start" "sink is busy"
	! grep -F 'record with -m' {etf,etr,taken}.err || fail "a larger -m would not help"
	expect_equal "$(reported '[.problems[].cause]' -i taken "${symfs[@]}")" '["not_started"]'
	grep -qE '^recording +NO .*sink is busy' taken.doctor || fail "$(cat taken.doctor)"
}

x86_64_vm_kvm_is_named_as_the_cause() {
	in_vm pt <<-'END'
		vmx=/sys/module/intel_pt/parameters/vmx
		start -e intel_pt//u -C 1 -o partly 2>partly.err
		steps cpu 1 loop 2
		echo 1 >$vmx
		steps cpu 1 loop 3
		tell stop
		wait $recorder
		fails 1 wholly.err hwtrace record -e intel_pt//u -o wholly -- steps loop 1
		fails 1 doctor.out hwtrace doctor
	END
	expect_hole partly.err KVM
	expect_loops partly 2
	expect_equal "$(reported '[.problems[].cause]' -i partly "${symfs[@]}")" '["partial"]'
	expect_hole wholly.err KVM
	! grep 'nothing ran' wholly.err || fail "something did run"
	run 1 hwtrace decode -i wholly
	expect_in err KVM
	grep -qE '^recording +NO .*KVM' doctor.out || fail "$(cat doctor.out)"
}

# The recorder is stopped meanwhile, so all of the trace must fit the area.
each_vm_an_ordinary_user_gets_what_ulimit_allows() {
	cat >stalling <<-'END'
		kill -STOP $PPID
		steps cpu 1 loop 1000
		kill -CONT $PPID
	END
	in_vm "$usual" <<-'END'
		chmod 777 .
		echo 2 >/proc/sys/kernel/perf_event_paranoid
		su nobody -c "ulimit -l 8192; hwtrace record -e $pmu//u -- sh stalling" 2>record.err

		# The first recording uses up what all of a user's recordings share.
		su nobody -c "ulimit -l 2400; hwtrace record -e cpu-clock:u -F 1 -o /tmp/outer.$$ -- \
			hwtrace record -e $pmu//u -o second -- steps loop 2"
	END
	expect_in record.err "0 bytes lost"
	expect_loops perf.data 1000
	expect_loops second 2
}

aarch64_vm_a_unit_without_counters_or_comparators_is_named() {
	in_vm etr no_counters=2 one_range=2 <<-'END'
		hwtrace record -e cs_etm//u -C 1 -- steps cpu 1 loop 3 2>record.err
		fails 1 timestamp.err hwtrace doctor -e cs_etm/timestamp/u
		fails 2 filter.err hwtrace record -e cs_etm//u --filter 'filter known, filter leaf' -o other steps
		hwtrace record -e cs_etm//u --filter 'filter leaf' -o one-range steps cpu 1 loop 3
	END
	expect_loops perf.data 3
	expect_in timestamp.err "CPU 1 has no counter"
	expect_in filter.err "needs 4 address comparators" "CPU 1 has 2"
	expect_equal "$(reported '.functions[] | select(.name == "leaf") | .instructions' -i one-range "${symfs[@]}")" 300
}
