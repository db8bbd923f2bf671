# shellcheck shell=bash disable=SC2154
# A window of time knows its outer frames, and the range that `report --function` gives is one call.

# Two times within the requests of guests/stacks.c, in $from and $until.
find_window() {
	hwtrace decode --calls --format jsonl 2>err | jq -r 'select(.sym == "request") | .time' >starts
	from=$(seconds "$(sed -n 200p starts)")
	until=$(seconds "$(sed -n 800p starts)")
}

seconds() {
	printf '%d.%09d' $(($1 / 1000000000)) $(($1 % 1000000000))
}

folded() {
	hwtrace export --format folded -o - "$@" 2>err
}

add_up() {
	awk '{ weight = $NF; sub(/ [0-9]+$/, ""); sum[$0] += weight } END { for (stack in sum) print stack, sum[stack] }' | sort
}

each_arch_windows_of_time_add_up_to_the_whole() {
	local from until
	record --switch-every 20000 -C 0,1 -- "$(guest stacks)" requests
	find_window
	folded --time "$from,$until" >window
	expect_in window ";main;requests;request;slow_path;spin "
	expect_equal "$(sed '/^_start;.*;main;requests/d' window)" "" "the list of stacks that lack their callers"
	{
		folded --time ",$(seconds $((${from/./} - 1)))"
		cat window
		folded --time "$(seconds $((${until/./} + 1))),"
	} | add_up >parts
	folded | add_up | diff - parts
}

each_arch_cpus_add_up_to_the_whole() {
	record --switch-every 3000 -C 0,1 -- "$(guest threads)"
	{ folded --cpu 0 && folded --cpu 1; } | add_up >parts
	folded | add_up | diff - parts
}

each_arch_callers_and_depths_in_a_window() {
	local from until total
	record -- "$(guest stacks)" requests
	find_window
	total=$(reported .instructions --time "$from,$until")
	expect_equal "$(reported '.functions[] | select(.name == "main") | [.instructions, .inclusive_instructions, .callees[].name]' --callers --time "$from,$until")" \
		"[0,$total,\"requests\"]"
	expect_equal "$(reported '.functions[] | select(.name == "request") | [.callers[].name]' --callers --time "$from,$until")" '["requests"]'

	hwtrace decode --calls --format jsonl 2>err | jq -c 'select(.sym == "slow_path")' >whole
	hwtrace decode --calls --format jsonl --time "$from,$until" 2>err | jq -c 'select(.sym == "slow_path")' | diff - whole
	expect_in whole '"depth"'
}

# guests/counted-*.S enters leaf() 200 times within a few steps of the clock, half by a tail call.
each_arch_a_range_is_one_of_many_calls_at_the_same_time() {
	local range engine
	record -- "$(guest counted)"
	for range in $(reported '.latency.slowest[0, 99, 199].time_range' --function leaf --top 200); do
		for engine in $(engines); do
			expect_equal "$(reported '[.instructions, .branches, (.functions[] | .name, .calls)]' --time "$range" --engine "$engine")" '[2,2,"leaf",1]'
		done
		expect_equal "$(folded --time "$range")" "_start;leaf 2"
		expect_equal "$(hwtrace decode -F flags --time "$range" 2>err | xargs | sed 's/^jmp/call/')" "call return"
		expect_equal "$(reported '.latency | [.calls, .cut_calls, .slowest[].time_range]' --function leaf --time "$range")" "[1,0,\"$range\"]"
	done
	[[ $arch == aarch64 ]] && return

	# It runs on into finish(), which is like a tail call, and that exits.
	expect_equal "$(reported '.latency | [.calls, .cut_calls]' --function across)" "[0,1]"
}

each_arch_a_range_follows_its_call_across_cpus_and_segments() {
	local range tid instructions size
	record --switch-every 3000 -C 0,1 -- "$(guest threads)"
	reported '.latency.slowest[] | "\(.time_range) \(.tid) \(.instructions)"' --function work --top 2 >calls
	expect_equal "$(wc -l <calls)" 2
	while read -r range tid instructions; do
		for size in 0 4096; do
			expect_equal "$(reported '[.instructions, .threads[].tid]' --time "$range" --segment-size $size)" "[$instructions,$tid]"
		done
	done <calls
}

test_a_range_of_another_recording_or_thread_is_refused() {
	local range
	use_arch x86_64
	record -- "$(guest counted)"
	range=$(reported '.latency.slowest[0].time_range' --function leaf)
	run 2 hwtrace report --time "$range" --tid 1
	expect_in err "no selected thread ran those"
	run 2 hwtrace report --time "${range%,*},"
	expect_in err "--time takes FROM,UNTIL"
	run 2 hwtrace report --time 0.00000000010,0.00000000020
	expect_in err "nine decimals at most"
}
