# shellcheck shell=bash disable=SC2154,SC2016
# Moving through a replay, with a real GDB.

# shellcheck source=tests/replay/lib.sh
source "$source_dir/tests/replay/lib.sh"

# expect_steps_as_ran COUNT: the last so many instructions, backwards and then forwards again.
expect_steps_as_ran() {
	write_walk
	replay --segment-size 1 <<-END
		source steps.gdb
		walk reverse-stepi $1
		stepi
		walk stepi $1
	END
	ran "$(reported '.threads[0].tid')" | tail -n "$1" >expected
	cmp <(marks) <(tac expected && cat expected) || fail "GDB did not visit what QEMU ran"
}

each_arch_steps_are_what_ran_across_signals_and_cpus() {
	record --known-answer answers --switch-every 150 -C 1,4 -- "$(guest frames-O0)"
	expect_steps_as_ran 1200
	(($(grep -c '^handler (' out) >= 4)) || fail "the steps did not pass through the signals"
}

# A segment has 2 KiB of trace or more, so it takes thousands of steps to cross a few cuts.
each_arch_slow_steps_are_what_ran_across_cuts() {
	record --known-answer answers -C 0 -e "$(small_sync_period)" -- "$(guest steps)" loop 30
	(($(hwtrace dump 2>err | grep -cE 'PSB$|PSB |I_ASYNC') >= 3)) || fail "the trace has too few sync points"
	write_walk
	replay --segment-size 1 <<-END
		source steps.gdb
		walk reverse-stepi $(reported .instructions)
	END
	cmp <(marks) <(ran "$(reported '.threads[0].tid')" | tac) || fail "GDB did not visit what QEMU ran"
	expect_in out "This is the start of the trace"
}

small_sync_period() {
	[[ $arch == x86_64 ]] && echo intel_pt/psb_period=0/u || echo cs_etm//u
}

each_arch_source_lines_in_both_directions() {
	record -- "$(guest frames-O0)"
	cat >show.gdb <<-'END'
		define hook-stop
			python print("@%d" % gdb.selected_frame().find_sal().line)
		end
	END
	replay <<-END
		break frames.c:$(line_of "the call of tail_first")
		source show.gdb
		reverse-continue
		reverse-next
		reverse-next
		step
		next
		step
		reverse-finish
		next
		reverse-step
		finish
		next
		finish
		continue
		list add_three
		disassemble probe
	END
	local comment expected=()
	for comment in "the call of tail_first" "the call of recurse" "the call of add_three" \
		"the first line of add_three" "the call in add_three" "the body of probe" "the call in add_three" \
		"the last line of add_three" "the end of probe" "the last line of add_three" "the return of add_three" \
		"the call of recurse" "the call of tail_first"; do
		expected+=("$(line_of "$comment")")
	done
	expect_equal "$(marks | xargs)" "${expected[*]}" "the lines"
	expect_in out "int sum = number + 1;" "Dump of assembler code for function probe" "ret" "<not displayed>"
}

# The count is the program's, and the workers pass over most of the segments between two hits.
each_arch_breakpoints_are_hit_as_often_as_they_ran() {
	record -e "$(small_sync_period)" --switch-every 20000 -C 0,1 -- "$(guest steps)" hit loop 300 hit loop 300 hit
	replay --segment-size 1 -j2 <<-'END'
		break checkpoint
		break known
		ignore 1 100
		disable 2
		reverse-continue
		info breakpoints 1
		ignore 2 1000
		enable 2
		continue
		info breakpoints
	END
	expect_equal "$(grep -o 'already hit [0-9]*' out | xargs)" "already hit 3 already hit 6 already hit 600"
	expect_in out "This is the start of the trace" "This is the end of the trace" "No more reverse-execution history"
}

each_arch_threads_move_together_and_step_alone() {
	record --known-answer answers -- "$(guest frames-O0)" with-thread
	local second
	second=$(reported '.threads | min_by(.instructions).tid')
	write_walk
	replay <<-'END'
		source steps.gdb
		thread 2
		info threads
		walk reverse-stepi 20
		break probe
		thread 1
		reverse-continue
		bt 5
		thread 1
		bt
	END
	cmp <(marks) <(ran "$second" | tail -n 20 | tac)
	expect_in out "Thread $second" "hit Breakpoint 1, probe"
	[[ $(frame_names) == *"probe recurse recurse recurse in_thread "*pthread_*" main" ]] || fail "$(frames)"
}

each_arch_no_hit_is_lost_among_busy_threads() {
	cat >busy.c <<-'END'
		#include <pthread.h>
		static pthread_barrier_t barrier;
		void probe(void) {}
		void *work(void *unused)
		{
			pthread_barrier_wait(&barrier);
			for (int i = 0; i < 20000; i++)
				if (i % 1000 < 2)
					probe();
			return unused;
		}
		int main(void)
		{
			pthread_t threads[2];
			pthread_barrier_init(&barrier, 0, 3);
			pthread_create(&threads[0], 0, work, 0), pthread_create(&threads[1], 0, work, 0);
			work(0);
			return pthread_join(threads[0], 0) | pthread_join(threads[1], 0);
		}
	END
	"$arch-linux-gnu-gcc" -static -pthread busy.c -o busy
	record --switch-every 3000 -C 0,1 -- ./busy
	replay --segment-size 1 <<-'END'
		break probe
		ignore 1 1000
		reverse-continue
		info breakpoints
		continue
		info breakpoints
	END
	expect_equal "$(grep -o 'already hit [0-9]*' out | xargs)" "already hit 120 already hit 240"
}

each_arch_a_range_of_time_sets_both_ends() {
	record -C 0 -- "$(guest steps)" loop 3000
	local range
	range=$(hwtrace decode --ns -F time 2>err | uniq | tr -d ' :' | awk '{ at[NR] = $1 } END { print at[int(NR / 2)] "," at[int(NR / 2) + 2] }')
	replay --time "$range" <<-'END'
		monitor position
		reverse-continue
		bt
	END
	expect_in out "This is the start of the selected part"
	expect_equal "$(awk '/, instruction / { print $8 - $6 + 1 }' out)" "$(reported .instructions --time "$range")"
	[[ $(frame_names) == *main ]] || fail "$(frames)"
}

each_arch_gaps_stop_with_their_cause() {
	record -- "$(guest frames)"
	lose_libc
	replay <<-'END'
		monitor goto start
		stepi
		continue
		echo @\n
		reverse-stepi
	END
	expect_in out "Stopped just after a gap in the trace" "Stopped just before a gap in the trace" "libc.gone"
	expect_equal "$(grep -c 'Program stopped' out)" 3 "the number of stops"
}

each_arch_libraries_at_one_address() {
	record -- "$(guest awkward)" dlopen "$(guest first.so)" "$(guest second.so)" "$(guest first.so)"
	cat >count.gdb <<-'END'
		set breakpoint pending on
		break first_step
		break second_step
		commands 1 2
			bt 1
			continue
		end
		ignore 1 100
		ignore 2 100
		reverse-continue
		info breakpoints
		ignore 1 0
		ignore 2 0
		continue
	END
	replay <<<"source count.gdb"
	expect_equal "$(grep -o 'already hit [0-9]*' out | xargs)" "already hit 6 already hit 7"
	expect_equal "$(frame_names | xargs -n1 | uniq -c | xargs)" "3 first_step 7 second_step 3 first_step"
}

each_arch_calls_and_times_can_be_gone_to() {
	record -- "$(guest frames-O0)"
	local id time
	id=$(call_id tail_second)
	time=$(hwtrace decode --ns -F time,sym,ip 2>err | awk '$3 == "take_signals" && !seen++ { print $1 + 0 ? substr($1, 1, length($1) - 1) : "" }')
	replay --call "$id" <<-END
		bt
		monitor position
		monitor goto call $(call_id variable_frame)
		stepi
		bt
		monitor goto instruction $(cut -d: -f2 <<<"$id")
		maintenance flush register-cache
		bt
		monitor goto time $time
		reverse-stepi
		monitor position
		monitor goto time 1.5
		monitor goto call 1:2:0003
		monitor goto instruction 99999999
		monitor rewind
	END
	expect_equal "$(frame_names)" "tail_second tail_first main variable_frame realigned_frame main tail_second tail_first main"
	expect_in out "instruction $(cut -d: -f2 <<<"$id") of 0 to $(($(reported .instructions) - 1))" "time $time (emulated)" \
		"has the times" "has no call with the ID 1:2:0003" "has the instructions 0 to" "'rewind' is none of these"
}

each_arch_one_program_of_one_process_is_replayed() {
	record -- "$(guest steps)" hit exec loop 1 fork loop 2
	local parent child
	read -r parent child < <(reported '[.threads[].tid] | unique | join(" ")')
	cat >count.gdb <<-'END'
		break known
		break checkpoint
		ignore 1 100
		reverse-continue
		info breakpoints
	END
	replay <<<"source count.gdb"
	expect_in out "this replays process $parent" "--pid" "already hit 1 time" "the thread ran another program"
	replay --pid "$child" <<<"source count.gdb"
	expect_in out "already hit 2 times" "start of the trace of thread $child."
}
