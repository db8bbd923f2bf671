# shellcheck shell=bash disable=SC2154
# export --format callgrind. The counts of lines are read off guests/inlined.c.

# shellcheck source=/dev/null
source "$source_dir/tests/format/consumers.sh"

agrees_in_both_views() {
	expect_callgrind_agrees "$@"
	expect_callgrind_agrees --inline "$@"
}

each_arch_slow_callgrind_annotate_agrees_with_report() {
	need callgrind_annotate
	for_each_kind_of_trace agrees_in_both_views
}

# costs FILE: "FUNCTION LINE COST", and "FUNCTION LINE COST CALLEE CALLS" for calls. It needs no Valgrind.
costs() {
	awk '
		/^c?fn=/ { split($1, key, "="); if (NF > 1) name[key[2]] = $2; chosen[key[1]] = name[key[2]] }
		/^calls=/ { calls = substr($1, 7) }
		/^[0-9]/ {
			place = chosen["fn"] " " $1 " " (calls ? chosen["cfn"] : "")
			cost[place] += $2; count[place] += calls; calls = 0
		}
		END {
			for (place in cost) {
				split(place, part, " ")
				print part[1], part[2], cost[place] (part[3] ? " " part[3] " " count[place] : "")
			}
		}' "$1" | sort
}

each_arch_lines_have_their_costs_and_calls() {
	local leaf
	record_inlined
	leaf=$(reported '.functions[] | select(.name == "leaf") | .instructions')
	run 0 hwtrace export --format callgrind -o callgrind.out
	costs callgrind.out >lines
	expect_in callgrind.out "desc: Trace: emulated" "events: Ir ns" "summary: $(reported .instructions) "
	expect_equal "$(awk 'NF == 3 { sum += $3 } END { print sum }' lines)" "$(reported .instructions)"
	expect_in lines "outer $(line_of 'WORK(30)') 3000" "outer $(line_of 'leaf();') $leaf leaf 100"
	cmp callgrind.out <(hwtrace export --format callgrind -j1 -o - 2>err)

	run 0 hwtrace export --format callgrind --inline -o callgrind.out
	costs callgrind.out >lines
	expect_in lines "inner $(line_of 'WORK(30)') 3000" "inner $(line_of 'leaf();') $leaf leaf 100"
}

each_arch_slow_cold_parts_are_functions() {
	need callgrind_annotate
	printf 'void first(void);\nint main(void) { first(); }\n' >main.c
	"$arch-linux-gnu-gcc" -O2 -g -static -freorder-blocks-and-partition main.c "$source_dir/tests/guests/cold.c" -o program
	record -- ./program
	run 0 hwtrace export --format callgrind -o callgrind.out
	expect_same in_callgrind instructions
	expect_in found helper.cold
}

# Valgrind keeps the frame of a function that makes a tail call, so the calls of those are left out.
test_slow_valgrind_counts_the_same() {
	local own='^(main|outer|leaf|both|choose|respond) '
	use_arch "$(uname -m)"
	need valgrind
	record_inlined
	run 0 hwtrace export --format callgrind -o callgrind.out
	run 0 valgrind --tool=callgrind --compress-pos=no --callgrind-out-file=valgrind.out --vex-guest-chase=no ./program
	costs valgrind.out | grep -E "$own" | awk 'NF == 3 || $4 ~ /^(outer|leaf|both)$/' >wanted
	(($(wc -l <wanted) > 20)) || fail "Valgrind lists only $(<wanted)"
	costs callgrind.out | grep -E "$own" | awk 'NF == 3 || $4 ~ /^(outer|leaf|both)$/' | diff wanted -
}
