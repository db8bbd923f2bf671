# shellcheck shell=bash disable=SC2154
# Whose trace it is, on Linux's CoreSight drivers and an ETR, whose timestamps cannot be converted.
# The expected instructions and threads are those that QEMU ran.

# shellcheck source=/dev/null
source "$source_dir/tests/support/vm.sh"

# Each of the builds of guests/relay.c is named for its function.
bring_programs() {
	local name
	for name in first second third fourth; do cp "$(guest "relay-$name")" $name; done
}

gather_programs() {
	mkdir root
	cp -r "${symfs[1]}"/{bin,hwtrace,lib} first second third fourth root
	symfs=(--symfs root)
}

# The calls of each program's function, as NAME=COUNT.
work_in() {
	reported '[.functions[] | select(.name | test("^(first|second|third|fourth)$")) | "\(.name)=\(.calls)"] | sort | join(" ")' \
		--symfs root -i "$1"
}

aarch64_vm_each_exec_is_found_without_times() {
	bring_programs
	in_vm etr answers=1 <<-'END'
		taskset -p 1 $$
		record() { hwtrace record --flush-interval 0 "$@"; }
		record -o cpu.data -e cs_etm//u -C 1 -- taskset 2 ./first work 1 exec ./second work 2 fork \
			exec ./first work 4 exec ./first work 8 signal cpu 0 exec ./second cpu 1 work 16 \
			exec ./third work 32 exec ./fourth work 64
		record -o thread.data -e cs_etm//u --per-thread -- ./first work 1 exec ./second work 2 cpu 1 \
			exec ./first work 4 exec ./second work 8
		record -o snapshot.data -e cs_etm//u -Se -C 1 -- taskset 2 ./second work 1 exec ./first work 2
		perf record -e cs_etm//u -N -B --no-bpf-event -- ./first cpu 1 work 1 exec ./second work 2
	END
	gather_programs
	expect_what_ran cpu.data thread.data snapshot.data perf.data
	expect_equal "$(work_in cpu.data)" "first=14 fourth=64 second=18 third=32"
	expect_equal "$(work_in thread.data)" "first=5 second=10"
	expect_one_output -i cpu.data --symfs root
}

# The unit gives no context IDs if it is started while a task of the container runs. The test makes
# sure of that with one that spins, at a real-time priority.
expect_no_context_ids() {
	hwtrace dump -i "$1" >packets 2>err
	expect_in packets 'EL0'
	! grep -q 'CID=' packets || fail "$1 has context IDs"
}

aarch64_vm_threads_in_a_container_are_named_from_the_switches() {
	bring_programs
	in_vm etr answers=1 <<-'END'
		taskset -p 1 $$
		mkfifo ready go
		start --flush-interval 0 -m ,16M -e cs_etm// -C 1 -D -1
		./first cpu 1 urgent contain exec /bin/sh -c 'echo >ready; until [ -e started ]; do :; done
			./second twin work 1 yield work 2 yield exec ./first work 4; echo >go' &
		read -r _ <ready
		tell enable
		: >started
		read -r _ <go
		tell stop
		wait $recorder
		wait $!
	END
	rm ready go
	expect_no_context_ids perf.data
	gather_programs
	expect_equal "$(work_in perf.data)" "first=8 second=6"
	run 0 hwtrace decode --symfs root --strict --itrace=i1i -F tid,ip,sym

	# QEMU's list changes threads at the write of the context ID, a little before the switch itself.
	grep -v 'trace break' out | paste -d' ' answers - | awk '
		$2 != $4 || ($1 == $3 && differs && last != "cpu_switch_to") { print NR ": " $0; exit 1 }
		{ differs = $1 != $3; last = $5; run = differs ? run + 1 : 0 }
		run > 300 { print NR ": " $0; exit 1 }' || fail "the instructions or threads are not those that QEMU ran"
	run 0 hwtrace decode --symfs root -F "$flow" -j1 --segment-size 0
	hwtrace decode --symfs root -F "$flow" --engine reference -j2 --segment-size 1 2>err | cmp - out
}

aarch64_vm_user_space_in_a_container_is_named_by_its_code() {
	bring_programs
	in_vm etr answers=1 <<-'END'
		taskset -p 1 $$
		hwtrace record --flush-interval 0 -e cs_etm//u -- ./first work 1 contain cpu 1 exec ./second work 2 exec ./third work 4
	END
	gather_programs
	expect_equal "$(work_in perf.data)" "first=1 second=2 third=4"
	run 0 hwtrace decode --symfs root --per-thread --strict --itrace=i1i -F tid,ip

	# Parent and child have the same code until the exec, so there either may be left unnamed.
	awk 'NF == 2 { print $1, $2 }' out >listing
	cmp <(cut -d' ' -f2 listing | sort) <(cut -d' ' -f2 answers | sort)
	expect_equal "$(comm -23 <(grep -v '^-1' listing | sort) <(sort answers) | wc -l)" 0 "the number in the wrong thread"
	expect_equal "$(reported '[.threads[] | select(.comm == "third")] | length' --symfs root)" 1
}
