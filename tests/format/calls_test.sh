# shellcheck shell=bash disable=SC2154
# export --format calls.

# shellcheck source=/dev/null
source "$source_dir/tests/format/consumers.sh"

agrees_in_both_views() {
	expect_calls_agree "$@"
	expect_calls_agree --inline "$@"
}

each_arch_slow_sqlite_agrees_with_report() {
	need sqlite3
	for_each_kind_of_trace agrees_in_both_views
}

each_arch_a_row_is_what_its_id_selects() {
	need sqlite3
	record_inlined
	expect_calls_agree
	expect_equal "$(head -n 1 calls.csv)" id,parent,pid,tid,function,dso,depth,start,duration,instructions,self_instructions
	expect_equal "$(sql "SELECT p.function, c.dso, count(*) FROM calls c JOIN calls p ON c.parent = p.id WHERE c.function = 'respond'")" \
		"handler|$(realpath program)|100"
	expect_equal "$(sql "SELECT start, duration FROM calls WHERE function = 'main'")" \
		"$(reported '.latency.slowest[0] | "\(.time_range | sub("[.](?<ns>.{9}).*"; .ns))|\(.duration)"' --function main)"
	expect_id_selects "function = 'handler'"
	cmp calls.csv <(hwtrace export --format calls -j1 -o - 2>err)

	expect_calls_agree --inline
	expect_equal "$(sql "SELECT count(*) FROM calls WHERE function = 'middle'")" 100
	expect_id_selects "function = 'middle'"
}

each_arch_revealed_callers_have_ids_of_their_own() {
	local ids
	need sqlite3
	record_unwinding
	expect_calls_agree
	expect_equal "$(sql "SELECT count(*) FROM calls WHERE function = 'down'")" 6
	expect_id_selects "function = 'down'"
	expect_id_selects "function = 'down' AND id LIKE '%:2'"

	# A selection has the same IDs as the whole, for its callers too.
	ids=$(sql "SELECT id FROM calls WHERE function = 'leaf' LIMIT 1 OFFSET 100")
	sql "WITH RECURSIVE chain AS (SELECT * FROM calls WHERE id = '$ids' UNION ALL
		SELECT calls.* FROM calls, chain WHERE calls.id = chain.parent) SELECT id, parent, depth FROM chain" >wanted
	expect_calls_agree --call "$ids"
	sql "SELECT id, parent, depth FROM calls" | diff wanted -
}

# The compiler moves parts of an inlined call past the next call of its caller.
each_arch_slow_inlined_calls_keep_their_parents_in_a_selection() {
	need sqlite3 "$arch-linux-gnu-g++"
	"$arch-linux-gnu-g++" -O2 -g "$source_dir/tests/guests/shapes.cc" -o program
	record --switch-every 3000 -C 0,1 -- ./program
	expect_calls_agree --inline --cpu 1
	load_calls --inline
	expect_id_selects "id GLOB '*:*:*:*'"
}

each_arch_a_suspended_call_has_one_row() {
	need sqlite3
	record --switch-every 5000 -C 0,1 -- "$(guest coroutines)" ret threads
	expect_calls_agree
	expect_equal "$(sql "SELECT count(*) FROM calls WHERE function IN ('heavy', 'helper')")" 101
	expect_id_selects "function = 'heavy'"
}

# Renames functions of guests/inlined.c. The file `wanted` gets their cells.
record_odd_names() {
	record_inlined
	"$arch-linux-gnu-objcopy" --redefine-sym 'leaf==1+1' --redefine-sym 'outer=+A1' --redefine-sym 'both=-2*3' \
		--redefine-sym 'handler=@SUM(1,2)' --redefine-sym $'respond=\t=3' --redefine-sym $'choose=\r=4' \
		--redefine-sym $'main=a,"b";\n=5' program
	cat >wanted <<-'END'
		'+A1
		'-2*3
		'=1+1
		'@SUM(1,2)
		\x09=3
		\x0d=4
		a,"b";\x0a=5
	END
	load_calls
}

# odd_ones: reads a name to a line.
odd_ones() {
	grep -E "^['=+@\\-]|^a," | sort -u
}

test_names_stay_text() {
	use_arch x86_64
	need sqlite3
	record_odd_names
	sql "SELECT function FROM calls" | odd_ones | diff wanted -
}

test_slow_duckdb_reads_it() {
	use_arch x86_64
	need sqlite3 duckdb
	record_odd_names
	duckdb -noheader -list -c "SELECT function FROM 'calls.csv'" | odd_ones | diff wanted -

	# DuckDB guesses the types and the quotes from the first 20,480 rows.
	record_unwinding
	"$arch-linux-gnu-objcopy" --redefine-sym 'main=a,b' unwinding
	record -- ./unwinding
	load_calls
	expect_equal "$(duckdb -noheader -list -c "SELECT sum(self_instructions), typeof(max(id)), typeof(max(start)),
		count(*) FILTER (function = 'a,b') FROM 'calls.csv'")" "$(reported .instructions)|VARCHAR|BIGINT|1"
}

test_slow_pandas_reads_it() {
	use_arch x86_64
	need sqlite3
	/usr/bin/python3 -c 'import pandas' 2>err || skip "python3-pandas is not installed"
	record_odd_names
	/usr/bin/python3 -c 'import pandas
calls = pandas.read_csv("calls.csv", index_col="id")
print(calls.self_instructions.sum(), calls.start.dtype, calls.index.is_unique, calls.parent.dropna().isin(calls.index).all())
print(*calls.function, sep="\n")' >out
	expect_equal "$(head -n 1 out)" "$(reported .instructions) int64 True True"
	odd_ones <out | diff wanted -
}

test_slow_a_spreadsheet_finds_no_formula() {
	use_arch x86_64
	need sqlite3 soffice
	record_odd_names
	sed "s/'=/=/" calls.csv >unguarded.csv
	run 0 soffice --headless --convert-to fods calls.csv unguarded.csv
	expect_equal "$(grep -c table:formula unguarded.fods) $(grep -c table:formula calls.fods)" "100 0"
	expect_in calls.fods "&apos;=1+1"
}

test_slow_memory_does_not_grow_with_the_calls() {
	local calls rows=() peaks=()
	use_arch x86_64
	need /usr/bin/time
	printf '%s\n' '#include <stdlib.h>' '__attribute__((noipa)) void leaf(void) {}' \
		'int main(int argc, char **argv) { for (long i = atol(argv[1]); i; i--) leaf(); }' >many.c
	"$arch-linux-gnu-gcc" -O2 -static many.c -o many
	for calls in 2000000 20000000; do
		record -- ./many $calls
		rows+=("$(/usr/bin/time -f %M -o peak hwtrace export --format calls -j2 -o - 2>err | grep -c ',"leaf"')")
		peaks+=("$(<peak)")
	done
	expect_equal "${rows[*]}" "2000000 20000000"
	is_sanitized || ((peaks[1] < peaks[0] + 64 * 1024)) || fail "it took ${peaks[*]} KiB"
}
