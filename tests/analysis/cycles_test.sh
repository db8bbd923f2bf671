# shellcheck shell=bash disable=SC2154
# Cycles in emulated trace, where ETM's follow a fixed model; and the field srcline.

record_cycles() {
	if [[ $arch == x86_64 ]]; then
		record -e intel_pt/cyc,psb_period=0/u "$@"
	else
		record -e cs_etm/cycacc/u "$@"
	fi
}

# One cycle for each instruction, and two more for each taken branch. The first count is unknown and
# the last never comes, and each would cover less than the threshold of 256 and one block.
test_the_emulators_etm_cycles_follow_its_model() {
	use_arch aarch64
	record_cycles -- "$(guest counted)"
	expect_equal "$(reported '.instructions + 2 * .branches - .cycles | . > 0 and . < 280')" true
	expect_in <(hwtrace report) "the emulator's own"
	run 0 hwtrace decode -F +ipc
	expect_in err "the emulator's own"
}

each_arch_every_view_has_the_same_cycles() {
	local cycles
	record_cycles -- "$(guest stacks-static)" recursion
	expect_one_output
	cycles=$(reported .cycles)
	((cycles > 1000)) || fail "only $cycles cycles"
	expect_equal "$(reported '[.functions[].cycles] | add' --top 100000)" "$cycles"
	expect_equal "$(reported '[.functions[].cycles] | add' --top 100000 --inline --children)" "$cycles"
}

test_annotate_gives_each_count_to_a_branch() {
	use_arch aarch64
	record_cycles -- "$(guest counted)"
	hwtrace annotate _start --format json >annotation 2>err
	expect_equal "$(jq '[.instructions[].cycles] | add' annotation)" "$(reported '.functions[] | select(.name == "_start") | .cycles')"
	expect_equal "$(jq '[.lines[].cycles] | add' annotation)" "$(jq '[.instructions[].cycles] | add' annotation)"
	expect_equal "$(jq '[.instructions[] | select(.cycles > 0) | .text | test("^(bl|blr|cbnz) ")] | length > 0 and all' annotation)" true
}

each_arch_srcline_is_the_line_of_the_source_address() {
	need addr2line
	record -- "$(guest counted)"
	hwtrace decode --itrace=c -F ip,srcline | head -n 6 | xargs -n 2 >ours
	expect_equal "$(wc -l <ours)" 3
	cut -d' ' -f1 ours | addr2line -s -e "$(guest counted)" | cmp - <(cut -d' ' -f2 ours)
}
