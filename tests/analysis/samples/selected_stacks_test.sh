# shellcheck shell=bash disable=SC2154
# Selecting times or CPUs leaves the stacks of samples and of --last as they are in the whole trace.

# For every instruction: its CPU, time and stack of functions.
stacks() {
	hwtrace decode --itrace=i1ig64 --format jsonl "$@" 2>err |
		jq -r '"\(.cpu) \(.time) \([.stack[].sym] | join(";"))"'
}

# A sample names a caller by its return address, which after a last call is in the next function.
outline() {
	awk -F';' 'END { print NF, $1, $NF }' "$@"
}

last_stack() {
	hwtrace decode --last 1 --format jsonl "$@" 2>err | jq -r '.stack // empty | map(.sym) | join(";")' | outline
}

seconds() {
	printf '%d.%09d' $(($1 / 1000000000)) $(($1 % 1000000000))
}

# expect_stacks_of SELECTION...: its samples' stacks are those in the file `expected`. A turn on a CPU
# ends with an interrupt, and --last shows where that came, which is the stack in the file `next`.
expect_stacks_of() {
	local order
	for order in "" --per-thread; do
		cmp <(stacks "$@" ${order:+"$order"} --segment-size 1 | cut -d' ' -f3) expected ||
			fail "the stacks with $* $order differ"
		expect_equal "$(last_stack "$@" ${order:+"$order"})" "$(outline expected next)" "the last stack with $* $order"
	done
}

each_arch_outer_frames_are_kept() {
	local from until
	record --switch-every 700 -C 0,1 -- "$(guest paths)" 3 2
	stacks >whole
	awk '$1 == 1 { print $3 }' whole >expected
	awk '{ if ($1 == 1) stack = ""; else if (cpu == 1) stack = $3; cpu = $1 } END { if (stack) print stack }' whole >next
	expect_stacks_of --cpu 1

	# The range is two turns on the CPUs, so that no instruction lies at its edge.
	read -r from until < <(awk '$1 != cpu { cpu = $1; if (++turns == 3 || turns == 5) print $2 }' cpu=none whole | xargs)
	awk -v from="$from" -v until="$until" '$2 >= from && $2 < until { print $3 }' whole >expected
	awk -v until="$until" '$2 >= until { print $3; exit }' whole >next
	expect_in expected ';_start'
	expect_stacks_of --time "$(seconds "$from"),$(seconds $((until - 1)))"
}
