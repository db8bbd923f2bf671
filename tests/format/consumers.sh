# shellcheck shell=bash disable=SC2154
# Reads the exports pprof, callgrind and calls, and compares them with `report`.

# Each reader of a profile prints "NAME<tab>SELF<tab>INCLUSIVE" for each function.

# Functions of one name in several files are one to pprof, so their inclusive costs cannot be told.
# `report` has no row for a frame of missing code, or the unknown frames of a resumed stack.
by_name() {
	awk -F'\t' -v OFS='\t' '
		FILENAME == "namesakes" { is_shared[$0]; next }
		{ self[$1] += $2; inclusive[$1] += $3 }
		END {
			for (name in self)
				if (name ~ /^\[/ ? self[name] : inclusive[name])
					print name, self[name], name in is_shared ? "-" : inclusive[name]
		}
	' namesakes - | sort
}

# in_report instructions|time OPTION...
in_report() {
	reported ".functions[] | [.label, .$1 // 0, .inclusive_$1 // 0] | @tsv" --children "${@:2}" >rows
	cut -f1 rows | sort | uniq -d >namesakes
	by_name <rows
}

# in_pprof instructions|time
in_pprof() {
	go tool pprof -top -nodefraction=0 -unit=ns -sample_index="$1" profile.pb.gz 2>pprof.err |
		sed -nE 's/ \((partial-)?inline\)$//; s/^ *([0-9]+)(ns)? +\S+% +\S+% +([0-9]+)(ns)? +\S+% +(.*)/\5\t\1\t\3/p' | by_name
	expect_equal "$(<pprof.err)" "" "what pprof complains of"
}

# annotated EVENT OPTION...: "COST<tab>FILE<tab>NAME". It is run where it shortens no path.
annotated() {
	(cd / && callgrind_annotate --auto=no --threshold=100 --show-percs=no --show="$1" --sort="$1" "${@:2}" \
		"$work/callgrind.out") 2>annotate.err |
		sed -nE '/file:function/,$ { s/ \[([/[?].*)\]$//; s/^ *([0-9,]+) +([^:]*):(.*)/\1\t\2\t\3/p }' |
		awk -F'\t' -v OFS='\t' '{ gsub(/,/, "", $1) } 1'
	expect_equal "$(<annotate.err)" "" "what callgrind_annotate complains of"
}

# A function has a row for each file that it has lines in. That of its own file has the most.
in_callgrind() {
	local event=Ir
	[[ $1 == instructions ]] || event=ns
	{
		annotated $event | awk -F'\t' -v OFS='\t' '{ print $3, $1, 0 }'
		annotated $event --inclusive=yes | awk -F'\t' -v OFS='\t' '$3 != "[root]" && !seen[$3]++ { print $3, 0, $1 }'
	} | by_name
}

# expect_same READER instructions|time OPTION...
expect_same() {
	in_report "${@:2}" >wanted
	[[ -s wanted ]] || fail "the report has no $2"
	"$1" "$2" >found
	diff wanted found >&2 || fail "$1 has other $2 than report ${*:3}"
}

# units OPTION...: what the recording's costs are measured in.
units() {
	reported '"instructions", if any(.functions[]; .time > 0) then "time" else empty end' --children "$@"
}

expect_pprof_agrees() {
	local unit
	run 0 hwtrace export --format pprof -o profile.pb.gz "$@"
	for unit in $(units "$@"); do
		expect_same in_pprof "$unit" --inline "$@"
	done
}

expect_callgrind_agrees() {
	local unit
	run 0 hwtrace export --format callgrind -o callgrind.out "$@"
	for unit in $(units "$@"); do
		expect_same in_callgrind "$unit" "$@"
	done
}

# sql QUERY: on the table that load_calls has made.
sql() {
	sqlite3 -bail calls.db "$1"
}

# The primary key refuses an ID that is there twice, but only with a complaint.
load_calls() {
	run 0 hwtrace export --format calls -o calls.csv "$@"
	rm -f calls.db
	run 0 sqlite3 -bail calls.db "CREATE TABLE calls (id TEXT PRIMARY KEY, parent TEXT, pid INT, tid INT, function TEXT,
		dso TEXT, depth INT, start INT, duration INT, instructions INT, self_instructions INT)" \
		".import --csv --skip 1 calls.csv calls" "CREATE INDEX parents ON calls (parent)"
	expect_equal "$(<err)" "" "what SQLite complains of"
}

# expect_id_selects CONDITION: the last such call is what --call selects in the whole recording.
expect_id_selects() {
	local row
	row=$(sql "SELECT id, instructions FROM calls WHERE $1 ORDER BY rowid DESC LIMIT 1")
	expect_equal "$(reported .instructions --call "${row%|*}")" "${row#*|}" "the size of ${row%|*}"
}

expect_calls_agree() {
	load_calls "$@"
	diff <(reported '.functions[] | "\(.label | sub("[.]cold([.][0-9]+)?$"; ""))\t\(.instructions)"' "$@" |
		awk -F'\t' '{ sum[$1] += $2 } END { for (name in sum) if (sum[name]) print name "|" sum[name] }' | sort) \
		<(sql "SELECT function, sum(self_instructions) AS n FROM calls GROUP BY 1 HAVING n" | sort) >&2 ||
		fail "the calls have other instructions than report $*"
	expect_equal "$(sql "SELECT count(*) FROM calls c LEFT JOIN calls p ON c.parent = p.id
		WHERE c.depth IS NOT iif(c.parent = '', 0, p.depth + 1)")" 0 "the number of calls that are not below a parent"
	[[ " $* " != *" --inline "* ]] || return 0
	expect_equal "$(sql "SELECT count(*) FROM calls p WHERE instructions !=
		self_instructions + (SELECT total(instructions) FROM calls WHERE parent = p.id)")" 0 \
		"the number of calls that are not the sum of their parts"
}

# for_each_kind_of_trace CHECK: records each in turn, and calls CHECK with the options to read it by.
for_each_kind_of_trace() {
	local case event=intel_pt/tsc=0/u start size id
	for case in tail signals jumps coroutines; do
		record --switch-every 5000 -C 0,1 -- "$(guest stacks)" $case
		"$1"
	done
	"$1" --cpu 1

	record --switch-every 5000 -C 0,1 -- "$(guest coroutines)" ret threads
	"$1"
	"$1" --cpu 0
	"$1" --call "$(reported '.latency.slowest[0].id' --function heavy)"

	record -- "$(guest awkward)" fork
	"$1"
	"$1" --tid "$(reported '.threads[-1].tid')"

	record -- "$(guest calls)" optimized
	"$1" --time "$(reported '.latency.slowest[0].time_range' --function optimized)"
	read -r start size < <(largest_buffer)
	damage 1 $((start + size / 2)) $((start + size / 2 + 64)) 40 <perf.data >bad.data
	(($(reported .gaps -i bad.data))) || fail "the damage made no gap"
	"$1" -i bad.data
	lose_libc
	"$1"

	[[ $arch == x86_64 ]] || event=cs_etm/timestamp=0/u
	"$arch-linux-gnu-gcc" -O2 -static -s "$source_dir/tests/guests/calls.c" -pthread -o stripped
	record -e $event --per-thread -- ./stripped recursion
	"$1"

	record_unwinding
	"$1"
	id=$(reported '.latency.slowest[0].id' --function leaf)
	"$1" --call "$id"
}

# A snapshot that starts deep in a recursion, so that returns reveal its callers, inlined ones too.
record_unwinding() {
	cat >unwinding.c <<-'END'
		volatile int sink;
		__attribute__((noipa)) void leaf(int n) { for (int i = 0; i < n; i++) sink += sink & 1 ? i : 1; }
		void down(int depth);
		static inline __attribute__((always_inline)) void step(int depth) { down(depth - 1); sink++; }
		__attribute__((noipa)) void down(int depth)
		{
			if (depth)
				step(depth);
			else
				for (int i = 0; i < 50000; i++) leaf(2);
			leaf(3);
			sink++;
		}
		int main(void) { down(5); return 0; }
	END
	"$arch-linux-gnu-gcc" -O2 -g -static unwinding.c -o unwinding
	record_snapshot -- ./unwinding
	expect_equal "$(calls_of down)" 0 "the number of calls of down that the snapshot shows"
}

record_inlined() {
	"$arch-linux-gnu-gcc" -O2 -g -static "$source_dir/tests/guests/inlined.c" -o program
	record -- ./program
}

# line_of TEXT: its first in guests/inlined.c.
line_of() {
	grep -nFm1 -- "$1" "$source_dir/tests/guests/inlined.c" | cut -d: -f1
}
