# shellcheck shell=bash disable=SC2154
# The last moments before a crash, the slow call, and timelines.

line_of() {
	grep -n "$1" "$source_dir/tests/guests/smash.c" | cut -d: -f1
}

last() {
	hwtrace decode --last 50 --insn --format jsonl "$@" >last.json 2>err
}

stack() {
	jq -r 'select(.type == "stack") | [.partial, (.stack[] | select(.file // "" | endswith("smash.c")) | "\(.sym):\(.line)")] | join(" ")' last.json
}

# On arm64 a function's own return address lies below its buffer, so it is the caller's that goes.
each_arch_the_end_of_a_smashed_stack() {
	local frames function=victim address
	[[ $arch == x86_64 ]] || function=parse
	run 139 hwtrace record --emulate -Se -- "$(guest smash)"
	frames="parse:$(line_of 'return of parse')"
	[[ $arch == aarch64 ]] || frames="victim:$(line_of 'return of victim') parse:$(line_of 'call of victim')"
	frames+=" main:$(line_of 'call of parse')"

	last
	address=$("$arch-linux-gnu-objdump" -d --disassemble=$function "$(guest smash)" | awk '/\tret/ { print substr($1, length($1) - 3, 3) }')
	jq -c 'select(.type == "instruction")' last.json >lines
	expect_equal "$(wc -l <lines)" 50 "the number of instructions"
	expect_equal "$(tail -n 1 lines | jq -r '"\(.ip) \(.unfinished)"')" "0x40404040 true"
	expect_equal "$(sed -n 49p lines | jq -r '"\(.ip[-3:]) \(.sym) \(.disassembly) \(.line)"')" \
		"$address $function ret $(line_of "return of $function")"
	expect_equal "$(stack | cut -d' ' -f1)" true "partial"
	last --full-stack
	expect_equal "$(stack)" "false $frames"
	cmp lines <(jq -c 'select(.type == "instruction")' last.json)
	cmp <(jq -r .ip lines | head -n 49) <(hwtrace decode --insn -F ip 2>err | grep -v 'instruction trace' | tail -n 49 | awk '{ print "0x" $1 }')
	run 0 hwtrace decode --last 50 --insn
	expect_in out "(partial: --full-stack" "<- stopped here"
}

each_arch_a_faulting_instruction_is_shown() {
	run 139 hwtrace record --emulate -Se -- "$(guest smash)" fault
	last --full-stack
	expect_equal "$(jq -r 'select(.unfinished) | "\(.sym):\(.line) \(.disassembly[:3])"' last.json | sed s/str$/mov/)" "store:$(line_of 'the fault') mov"
	expect_equal "$(stack)" "false store:$(line_of 'the fault') main:$(line_of 'call of store')"
	cmp <(hwtrace decode --last 7 2>err | tail -n 7) <(hwtrace decode 2>err | tail -n 7)
}

each_arch_broken_debug_information_costs_only_the_lines() {
	cp "$(guest smash)" program
	head -c 400 /dev/zero | tr '\0' '\377' >junk
	"$arch-linux-gnu-objcopy" --update-section .debug_line=junk --update-section .debug_abbrev=junk program
	run 139 hwtrace record --emulate -- ./program fault
	last
	expect_equal "$(jq -c 'select(.unfinished) | [.sym, .line]' last.json)" '["store",null]'
	run 1 hwtrace export --format lcov --binary program -o lcov
	expect_in err "needs line tables"
}

each_arch_one_slow_call_among_a_thousand() {
	local range
	record -- "$(guest stacks)" requests
	hwtrace report --function request --sort time --format json 2>err | jq .latency >latency
	expect_equal "$(jq -c '[.calls, .cut_calls, ([.histogram[].calls] | add), .histogram[-1].calls]' latency)" '[1000,0,1000,1]'
	expect_equal "$(jq -c '.slowest[0] | [.instructions > 300000, .switched_out + .untraced >= 3e8, .duration == .running + .switched_out + .untraced]' latency)" '[true,true,true]'
	range=$(jq -r '.slowest[0].time_range' latency)
	expect_equal "$(reported '[.functions[] | select(.name == "slow_path") | .calls]' --time "$range")" '[1]'
	expect_equal "$(reported .instructions --time "$range")" "$(jq '.slowest[0].instructions' latency)"
	run 0 hwtrace report --function request
	expect_in out "$range" "1,000 whole calls" "time resolution"

	run 0 hwtrace export --format chrome --time "$range" --min-duration 100ms -o zoom.json
	expect_equal "$(jq -r '[.traceEvents[] | select(.ph == "X")] | sort_by(.ts) | .[].name' zoom.json | grep -A3 -x main | xargs)" "main requests request slow_path"
	run 1 hwtrace report --function reques
	expect_in err "no function named 'reques' ran; these did: requests, request"
}

each_arch_time_switched_out_is_told_apart() {
	record --switch-every 2000 -C 0 -- "$(guest threads)"
	run 0 hwtrace export --format chrome -o out.json
	(($(jq '[.traceEvents[] | select(.name == "[switched out]")] | length' out.json) > 10)) || fail "nothing was switched out"
	expect_equal "$(jq '[.traceEvents[] | select(.args.switched_out_ns > 0 and (.args.cut | not))] |
		length > 0 and all(.args as $a | ($a.running_ns + $a.switched_out_ns + $a.untraced_ns) / 1000 - .dur | fabs < 2)' out.json)" true
	expect_equal "$(jq '[.traceEvents[] | select(.name == "thread_name") | .tid] | unique | length' out.json)" "$(reported '.threads | length')"
}

# Fails unless the slices of each thread nest.
expect_nesting() {
	jq -r '.traceEvents[] | select(.ph == "X") | "\(.tid) \(.ts * 1000 | round) \(.dur * 1000 | round)"' "$1" | sort -k1,1n -k2,2n -k3,3nr |
		awk '$1 != tid { tid = $1; n = 0 } { while (n && end[n] < $2) n--; if (!$3 || (n && $2 + $3 > end[n])) exit 1; end[++n] = $2 + $3 }' ||
		fail "the slices of $1 do not nest"
}

each_arch_timelines_have_every_call() {
	need protoc
	record -- "$(guest counted)"
	run 0 hwtrace export --format chrome -o out.json
	expect_equal "$(jq -c '[.traceEvents[] | select(.ph == "X") | .name] | group_by(.) | map([.[0], length])' out.json)" \
		'[["_start",1],["across",1],["finish",1],["leaf",200],["tail",100]]'
	expect_in out.json emulated
	expect_nesting out.json
	run 0 hwtrace export --format perfetto -o out.pftrace
	protoc -I "$source_dir/tests/format" --decode=Trace timeline.proto <out.pftrace >packets
	expect_equal "$(grep -c 'type: SLICE_BEGIN' packets) $(grep -c 'type: SLICE_END' packets)" "303 303"
	expect_equal "$(grep -c "name_iid: $(grep -B1 'name: "leaf"' packets | awk '/iid/ { print $2 }')$" packets)" 200 "the calls of leaf"
	expect_in packets "thread_name: \"counted-${arch:0:6}" emulated
	run 1 hwtrace export --format chrome --min-duration 100s -o none.json
	[[ ! -e none.json ]] || fail "an empty timeline was written"
}

each_arch_timelines_mark_gaps_and_still_nest() {
	cp "$(guest stacks)" program
	record_snapshot -- ./program deep
	run 0 hwtrace export --format chrome -o out.json
	expect_nesting out.json
	record -- ./program signals
	rm program
	run 0 hwtrace export --format chrome -o out.json
	expect_equal "$(jq '[.traceEvents[] | select(.name | startswith("gap: "))] | length' out.json)" "$(reported .gaps)"
	expect_nesting out.json
}

each_arch_names_stay_text_in_every_format() {
	local long odd=$'a"b\'<c>&;d,\n\e[31m\\]]>'
	need protoc python3
	long=$(head -c 65536 /dev/zero | tr '\0' x)
	"$arch-linux-gnu-objcopy" --redefine-sym "leaf=$odd" --redefine-sym "tail=$long" "$(guest counted)" program
	record -- ./program
	for format in chrome perfetto folded flamegraph; do
		run 0 hwtrace export --format $format -o $format
	done
	expect_equal "$(jq --arg odd "$odd" -c '[.traceEvents[].name] | [index($odd) != null, (map(length) | max)]' chrome)" '[true,65536]'
	protoc -I "$source_dir/tests/format" --decode=Trace timeline.proto <perfetto | grep -c "xxxx\"$" >count
	expect_equal "$(awk -F';' '{ print NF }' folded | sort | xargs)" "1 1 1 2 2" "the depths in folded"
	python3 -c 'import sys, xml.dom.minidom as d; print(*(t.firstChild.data for t in d.parse("flamegraph").getElementsByTagName("title")))' >labels
	expect_in labels "a\"b'<c>&;d,\\x0a\\x1b[31m\\]]>"
	expect_equal "$(tr -cs x '\n' <labels | wc -L)" ${#long} "the length of the longest name"
	{
		hwtrace report --callers
		hwtrace decode --calls
		hwtrace decode --insn --last 20
	} >text 2>&1
	expect_equal "$(cat text folded flamegraph | grep -c $'\e')" 0 "the number of lines with an escape"
}

test_colour_is_for_terminals_that_want_it() {
	need script
	use_arch x86_64
	record -- "$(guest counted)"
	TERM=xterm NO_COLOR='' script -qec "hwtrace report" coloured </dev/null >/dev/null
	TERM=xterm NO_COLOR=1 script -qec "hwtrace report" plain </dev/null >/dev/null
	expect_in coloured $'\e[36mleaf'
	expect_equal "$(grep -c $'\e' plain)" 0 "the number of lines with an escape"
}
