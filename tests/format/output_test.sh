# shellcheck shell=bash disable=SC2154
# What decode and report print.

# From the source of guests/counted-*.S. _start runs 1 + 5 * 100 + 4 instructions. leaf is called
# 100 times and jumped to 100 times. `across` is jumped to, and falls through into `finish`.
each_arch_counts_are_exact() {
	local engine
	record -- "$(guest counted)"
	for engine in $(engines); do
		expect_equal "$(reported '[.functions[] | [.name, .instructions, .calls]]' --engine "$engine")" \
			'[["_start",505,0],["leaf",400,200],["tail",200,100],["across",2,1],["finish",2,0]]'
		expect_equal "$(reported '[.instructions, .branches, .threads[0].instructions, .streams[0].instructions]' --engine "$engine")" \
			'[1109,601,1109,1109]'
		expect_equal "$(reported "[.engine_bytes | to_entries[] | select(.value > 0) | .key]" --engine "$engine")" "[\"$engine\"]"
	done
	run 0 hwtrace report --top 2
	expect_in out "emulated" "instructions  1,109" "200  leaf (counted-$arch)" "and 3 more"
}

each_arch_kinds_are_the_same_on_both_protocols() {
	record -- "$(guest counted)"
	hwtrace decode -F flags 2>err | sort | uniq -c | xargs >kinds
	expect_equal "$(cat kinds)" "200 call 99 jcc 101 jmp 200 return 1 tr end syscall 1 tr strt"
	expect_in err emulated
	expect_equal "$(hwtrace decode --itrace=c -F flags 2>err | wc -l)" 201 "the number of calls and ends"
}

each_arch_names_are_demangled_and_plt_stubs_have_them() {
	local name
	record -- "$(guest names)"
	for name in shapes::Circle::area core::fmt::write mycrate::parse; do
		expect_equal "$(calls_of $name)" 1 "the calls of $name"
	done
	expect_equal "$(calls_of getppid@plt) $(calls_of getppid)" "3 3"

	# Static programs reach indirect functions through stubs that have no symbol to name.
	record -- "$build/bench/workload-$arch" 1
	(($(reported '[.functions[] | select(.name | test("^strlen@plt$")) | .calls] | add') >= 2000)) ||
		fail "the stub of strlen has no name"
}

each_arch_json_lines_say_what_the_text_says() {
	record -- "$(guest names)"
	hwtrace decode -F tid,ip,sym,dso,addr 2>err | awk '{ $1 = $1; print }' >text
	hwtrace decode --format jsonl 2>err >lines
	jq -r 'def n: . // "[unknown]"; "\(.tid) \(.ip[2:]) \(.sym | n) (\(.dso | n)) => \(.addr[2:]) \(.addr_sym | n) (\(.addr_dso | n))"' lines |
		cmp - text
	expect_equal "$(jq -sc 'map(.source) | unique' lines)" '["emulated"]'
}

each_arch_times_never_go_back() {
	record --switch-every 3000 -- "$(guest threads)"
	hwtrace decode --ns -F time 2>err | sort -c -n
	(($(hwtrace decode --ns -F time 2>err | uniq | wc -l) > 100)) || fail "time hardly moves"
}

each_arch_selections_add_up() {
	local middle
	record --switch-every 3000 -C 0,1 -- "$(guest awkward)" longjmp
	expect_equal $(($(reported .instructions --cpu 0) + $(reported .instructions --cpu 1))) "$(reported .instructions)"
	middle=$(hwtrace decode --ns -F time 2>err | sed -n '5000s/[ :]//gp')
	expect_equal $(($(hwtrace decode --time ",$middle" 2>err | wc -l) + $(hwtrace decode --time "$middle," 2>err | wc -l) - \
		$(hwtrace decode --time "$middle,$middle" 2>err | wc -l))) "$(hwtrace decode 2>err | wc -l)"
	(($(reported .branches --time ",$middle") < $(reported .branches))) || fail "--time selects nothing"
	run 1 hwtrace decode --tid 1
	expect_in err "no trace matches"
}

each_arch_fields_can_be_added_and_removed() {
	record -- "$(guest counted)"
	hwtrace decode -F-comm,-tid,-cpu,-time,-dso,-symoff -F+period 2>err | sed -n 2p | xargs >line
	grep -qxE '1 call [0-9a-f]+ _start => [0-9a-f]+ leaf' line || fail "the line is: $(cat line)"
}

test_wrong_usage_is_status_2() {
	local words
	while read -r words; do
		# shellcheck disable=SC2086 # several words
		run 2 hwtrace $words
		[[ -s err && ! -s out ]] || fail "hwtrace $words does not explain itself on standard error"
	done <<-'END'

		frobnicate
		decode -F nonsense
		decode -F ip,+addr
		decode --itrace=q
		decode --format xml
		decode --format jsonl -F ip
		decode -j 0
		decode --engine slow
		decode --time soon
		decode --symfs /no/such/folder
		decode perf.data
		report -i
		dump --tid 1
	END
	run 0 hwtrace decode --help
	expect_in out --per-thread --symfs
}
