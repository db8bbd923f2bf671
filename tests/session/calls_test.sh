# shellcheck shell=bash disable=SC2154
# What "slowest" means, the IDs of calls, and selecting a call by its ID.

folded() {
	hwtrace export --format folded -o - "$@" 2>err
}

# slowest FUNCTION [OPTION...]: its slowest call's ID.
slowest() {
	reported '.latency.slowest[0].id' --function "$@"
}

# expect_calls_are_exact FUNCTION [OPTION...]: each of its slowest calls selects its own instructions.
expect_calls_are_exact() {
	local id instructions
	reported '.latency.slowest[] | "\(.id) \(.instructions)"' --function "$@" >calls
	[[ -s calls ]] || fail "$1 has no calls"
	while read -r id instructions; do
		expect_equal "$(reported .instructions --call "$id")" "$instructions" "the size of $id"
	done <calls
}

each_arch_emulated_calls_are_ranked_by_their_work() {
	local worker sleeper
	record -- "$(guest calls)" waits
	expect_equal "$(reported '.latency | [.unit, .histogram[-1].from > 4000, .histogram[-1].calls]' --function wait_or_work)" '["instructions",true,1]'
	expect_equal "$(reported '.latency | [.unit, .slowest[0].duration >= 3e8]' --function wait_or_work --sort time)" '["ns",true]'
	worker=$(slowest wait_or_work)
	sleeper=$(slowest wait_or_work --sort time)
	expect_equal "$(slowest wait_or_work --sort instructions)" "$worker"
	expect_equal "$(calls_of spin --call "$worker") $(calls_of spin --call "$sleeper")" "1 null"
	run 2 hwtrace report --sort time
	expect_in err "--sort goes with --function"
}

each_arch_every_command_takes_a_call() {
	local id total
	record -- "$(guest calls)" requests
	id=$(slowest request)
	total=$(reported '.latency.slowest[0].instructions' --function request)
	expect_equal "$(reported '[.functions[] | "\(.name) \(.calls)"] | sort | join(",")' --call "$id")" \
		"odd_bucket 1,rebuild 1,request 1,spin 2,store 1"
	folded --call "$id" >stacks
	expect_equal "$(sed '/^_start;.*;main;requests;request[; ]/d' stacks)" "" "the list of stacks that lack their callers"
	expect_equal "$(awk '{ sum += $NF } END { print sum }' stacks)" "$total"
	expect_equal "$(hwtrace decode --insn --format jsonl --call "$id" 2>err | grep -c '"type":"instruction"')" "$total"
	expect_equal "$(hwtrace decode --calls --format jsonl --call "$id" 2>err | jq -r 'select(.under_way | not) | .sym' | xargs)" \
		"request odd_bucket store rebuild spin spin"
	cmp <(hwtrace decode --per-thread --call "$id" 2>err) <(hwtrace decode --call "$id" 2>err)
	expect_equal "$(hwtrace decode --last 1 --format jsonl --call "$id" 2>err | jq -r 'select(.type == "branch") | "\(.flags) \(.sym)"')" "return request"
	run 0 hwtrace export --format counts -o one.counts --call "$id"
	expect_equal "$(reported .instructions -i one.counts)" "$total"
	run 0 hwtrace export --format chrome -o one.json --call "$id"
	expect_equal "$(jq '[.traceEvents[] | select(.name == "request")] | length' one.json)" 1
	run 0 hwtrace inject --itrace=i1i --strip -o samples.data --call "$id"
	expect_equal "$(hwtrace decode -i samples.data 2>err | wc -l)" "$total"
}

each_arch_each_level_of_a_recursion_is_a_call() {
	local level=0 id
	record -- "$(guest calls)" recursion
	expect_calls_are_exact descend
	while read -r id _; do
		expect_equal "$(calls_of spin --call "$id")" $((5 - level))
		level=$((level + 1))
		expect_equal "$(folded --call "$id" | sed -n 1p | grep -o descend | wc -l)" $level "the depth of $id"
	done <calls
	expect_equal $level 5
}

each_arch_ids_follow_threads_across_cpus() {
	local id tid
	record --switch-every 3000 -C 0,1 -- "$(guest threads)"
	expect_calls_are_exact work --top 3
	cmp calls <(reported '.latency.slowest[] | "\(.id) \(.instructions)"' --function work --top 3 -j3 --segment-size 1)
	id=$(slowest work)
	tid=$(reported '.latency.slowest[0].tid' --function work)
	expect_equal "$(slowest work --tid "$tid")" "$id"
	expect_equal "$(reported '[.threads[].tid, ([.streams[] | select(.instructions > 0)] | length)]' --call "$id" --segment-size 1)" "[$tid,2]"
	expect_equal "$(calls_of step --call "$id")" 2000
}

each_arch_calls_need_no_timestamps() {
	local event=intel_pt/tsc=0/u
	[[ $arch == x86_64 ]] || event=cs_etm/timestamp=0/u
	record -e $event --per-thread -- "$(guest calls)" requests
	expect_calls_are_exact request --top 3
	run 2 hwtrace report --function request --sort time
	expect_in err "--sort time does not apply to perf.data: its trace has no timestamps"
}

test_the_report_ends_with_a_command_that_works() {
	local name total
	use_arch x86_64
	mkdir "my root"
	cp "$(guest calls)" program
	record -- ./program requests
	mv program "my root"
	total=$(reported '.latency.slowest[0].instructions' --function request --symfs "my root")
	# shellcheck disable=SC2016 # nothing is to be expanded
	for name in 'a b' "it's \"\$(x)\" \`y\` *;#~" $'line\nbreak\e' -dash; do
		cp -- perf.data "$name"
		run 0 hwtrace report --function request -i "$name" --symfs "my root" --time 0, -j2
		tail -n 1 out >last-line
		expect_equal "$(bash -c "$(<last-line) --format json" 2>err | jq .instructions)" "$total" "the result of $(<last-line)"
	done
}

test_a_call_is_refused_where_it_cannot_apply() {
	local id command wrong
	use_arch x86_64
	record -- "$(guest calls)" requests
	id=$(slowest request)
	for command in info dump "archive -o out.tar" "report --time 0," "report -i perf.data -i perf.data" "report --call $id"; do
		# shellcheck disable=SC2086 # several words
		run 2 hwtrace $command --call "$id"
		expect_in err --call
	done
	run 0 hwtrace export --format counts -o all.counts
	run 2 hwtrace report -i all.counts --call "$id"
	expect_in err "--call does not apply to all.counts"
	for wrong in "1$id" "${id/:/:1}" "${id%:*}:0000"; do
		run 2 hwtrace decode --call "$wrong"
		expect_in err "perf.data has no call with the ID $wrong"
	done
	for wrong in '' 7 "$id:" -1:2:3 1:2:fffff; do
		run 2 hwtrace decode --call "$wrong"
		expect_in err "--call takes an ID"
	done
	run 1 hwtrace report --call "$id" --tid 1
	expect_in err "no trace matches"
}

# The scheduler calls odd_bucket() between the parts.
each_arch_a_suspended_call_is_selected_in_its_parts() {
	local id
	record --switch-every 500 -C 0,1 -- "$(guest calls)" coroutines
	expect_calls_are_exact in_parts
	id=$(slowest in_parts)
	expect_equal "$(calls_of spin --call "$id") $(calls_of odd_bucket --call "$id" --segment-size 1)" "3 null"
	expect_equal "$(reported '[(.threads | length), (.latency | .calls, .slowest[0].time_range)]' --function in_parts --call "$id")" '[4,1,null]'
	expect_equal "$(folded --call "$id" | sed '/run_task;in_parts/d')" "" "the list of stacks that are not the call's"
	expect_equal "$(hwtrace diff --function in_parts --format json 2>err | jq -c '[.partings[] | .function, .times]')" '["spin",3]'
}

each_arch_tail_callers_and_inlined_functions_are_calls() {
	local id
	record -- "$(guest calls)" optimized
	expect_calls_are_exact tail_caller --top 2
	id=$(slowest tail_caller)
	expect_equal "$(calls_of rebuild --call "$id") $(slowest tail_caller --inline)" "1 $id"

	expect_calls_are_exact inlined --inline --top 2
	id=$(slowest inlined --inline)
	expect_equal "$(reported '[.functions[] | select(.instructions > 0) | .name] | sort | join(" ")' --call "$id" --inline)" "inlined rebuild spin"
	expect_equal "$(folded --call "$id" --inline | sed '/;main;optimized;inliner;inlined[; ]/d')" "" "the list of stacks that are not the call's"
	expect_equal "$(hwtrace diff --function inlined --inline --format json 2>err | jq -c '[.after.id, .diverges.function]')" "[\"$id\",\"inlined\"]"
}
