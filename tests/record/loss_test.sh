# shellcheck shell=bash disable=SC2154
# A recorder that is killed or runs out of space leaves a file that decodes; a failed export, none.
# kernel_test.sh has the same for the kernel's trace.

# expect_start_of_flow FILE: it has the start of what whole.data has. Prints how many branches.
expect_start_of_flow() {
	hwtrace decode -i "$1" --itrace=b -F ip,addr >part 2>err || fail "$1: $(cat err)"
	expect_in err "warning: $1 was never finished"
	grep -vE '^ *0 =>|=> +0$' part | sed '$d' >part.flow
	cmp -n "$(stat -c %s part.flow)" part.flow whole.flow >&2 || fail "$1 has another flow"
	wc -l <part.flow
}

record_whole() {
	run 0 "$@"
	mv perf.data whole.data
	hwtrace decode -i whole.data --itrace=b -F ip,addr 2>err | grep -vE '^ *0 =>|=> +0$' >whole.flow
}

each_arch_a_killed_recorder_leaves_all_that_it_wrote() {
	local round recorder size branches command=(--switch-every 2000 -C 0 -- "$(guest paced)")
	RANDOM=1
	record_whole hwtrace record --emulate "${command[@]}"
	for round in 1 2 3; do
		rm -f perf.data
		hwtrace record --emulate "${command[@]}" 2>record.err &
		recorder=$!
		until [[ -s perf.data ]] && (($(stat -c %s perf.data) > 20000)); do sleep 0.01; done
		sleep "0.$((RANDOM % 3))$((RANDOM % 10))"
		kill -STOP $recorder
		size=$(stat -c %s perf.data)
		kill -KILL $recorder
		run 137 wait $recorder
		branches=$(expect_start_of_flow perf.data)
		(($(stat -c %s perf.data) >= size && branches > 1000)) || fail "round $round lost trace"
	done
}

each_arch_a_program_that_hangs_has_its_trace_on_disk() {
	local recorder id
	cp "$(guest awkward)" program
	id=$(readelf -n program | awk '/Build ID/ { print $3 }')
	hwtrace record --emulate -- ./program wait >said 2>record.err &
	recorder=$!
	until [[ $(calls_of pause) == 1 ]]; do
		kill -0 $recorder || fail "the recorder has ended: $(cat record.err)"
		sleep 0.05
	done
	# shellcheck disable=SC2046 # a list
	kill -KILL $recorder $(cat /proc/$recorder/task/$recorder/children)
	run 137 wait $recorder
	expect_equal "$(reported '[.gaps, (.functions[] | select(.name == "pause") | .calls)]')" '[0,1]'
	cp "$(guest names)" program
	run 0 hwtrace report
	expect_in err "mismatched code: $PWD/program (build ID $id)"
}

# with_room KIB COMMAND...: no file can grow past that size.
with_room() {
	(ulimit -f "$1" && exec env -i "PATH=$PATH" "${@:2}")
}

each_arch_a_full_disk_ends_the_recording_and_not_the_program() {
	local room branches before=0 command=(-C 0 -- "$(guest paced)" fast)
	record_whole with_room unlimited hwtrace record --emulate "${command[@]}"
	for room in 15 31 47; do
		run 1 with_room $room hwtrace record --emulate "${command[@]}"
		expect_in err "perf.data has all up to here" "cannot write perf.data"
		expect_in out finished
		expect_equal "$(stat -c %s perf.data)" $((room * 1024)) "the size"
		branches=$(expect_start_of_flow perf.data)
		((branches > before)) || fail "$room KiB hold $branches branches"
		before=$branches
	done
}

test_a_failed_output_leaves_nothing_and_harms_nothing() {
	local command before
	use_arch x86_64
	record -- "$(guest stacks)"
	mkdir to
	echo old >to/file
	before=$(cksum perf.data to/*)
	for command in inject archive "export --format chrome" "export --format flamegraph"; do
		# shellcheck disable=SC2086 # several words
		run 1 with_room 2 hwtrace $command -o to/file
		expect_in err "cannot write to/file"
		# shellcheck disable=SC2086
		run 2 hwtrace $command -o ./perf.data
		expect_in err "is an input"
	done
	run 1 with_room 1 hwtrace export --format bolt -o to/profiles
	expect_equal "$(ls -A to) $(cksum perf.data to/*)" "file $before"
}

test_a_closed_pipe_ends_quietly() {
	local command
	use_arch x86_64
	record -- "$(guest stacks)"
	trap '' PIPE
	for command in decode dump "export --format chrome -o -" "archive -o -"; do
		# shellcheck disable=SC2086 # several words
		{ hwtrace $command 2>err || echo $? >status; } | head -c 1 >out
		expect_equal "$(cat status err)" 141 "the status and messages of $command"
		rm status
	done
}
