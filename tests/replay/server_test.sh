# shellcheck shell=bash disable=SC2154,SC2016,SC2119
# What a replay refuses, and the protocol itself.

# shellcheck source=tests/replay/lib.sh
source "$source_dir/tests/replay/lib.sh"

each_arch_data_is_unavailable_and_cannot_be_changed() {
	record -- "$(guest frames-O0)"
	replay <<-END
		break frames.c:$(line_of "the last line of add_three")
		reverse-continue
		print sum
		print counter
		print greeting
		info registers
		set variable counter = 1
		set \$pc = 0
		watch counter
		continue
		bt
	END
	expect_equal "$(grep -c '^Cannot access memory' out)" 3 "the number of failed reads and writes"
	expect_in out '= "constant"' "memory cannot be written: a recording cannot be changed" \
		"failure reply 'E.a recording cannot be changed'" "a watchpoint cannot be set: a trace shows"
	expect_equal "$(frame_names)" "add_three main"
	[[ $(awk '$2 ~ /^0x/ && $1 ~ /^[a-z0-9_]+$/ { print $1 }' out | xargs) == @(rbp rsp rip|sp pc) ]] || fail "$(cat out)"
}

packet() {
	local sum=0 byte
	for byte in $(printf %s "$1" | od -An -v -tu1); do
		((sum += byte))
	done
	printf '$%s#%02x' "$1" $((sum % 256))
}

hex() {
	printf %s "$1" | od -An -v -tx1 | tr -d ' \n'
}

# serve: gives the server the file `requests`, and leaves a line in `replies` for each reply.
serve() {
	run 0 hwtrace replay --stdio <requests
	tr -d '\n\0' <out | grep -aoE '\$[^#]*#' | sed 's/^\$//; s/#$//' >replies
	cp requests "$build/tests/seeds/gdb_packets/${FUNCNAME[1]}"
}

each_arch_only_the_recordings_files_are_served_and_only_to_read() {
	cp "$(guest steps)" program
	record -- "$PWD/program"
	echo private >other
	local request
	for request in "open:$(hex "$PWD/other"),0,0" "open:$(hex "$PWD/program/../other"),0,0" "open:$(hex "$PWD/program"),1,0" \
		"unlink:$(hex "$PWD/program")" "open:$(hex "$PWD/program"),0,0" "pread:0,3,1" "pwrite:0,0,x" "pread:0,9,ffffffffffffffff" \
		"pread:1,3,1" "close:0" "pread:0,3,1" "open:zz,0,0"; do
		packet "vFile:$request"
	done >requests
	serve
	expect_equal "$(xargs <replies)" "F-1,2 F-1,2 F-1,1e F-1,1e F0 F3;ELF F-1,1e F0; F-1,9 F0 F-1,9 F-1,16"
	cmp program "$(guest steps)"
}

each_arch_damaged_packets_are_refused() {
	record -- "$(guest steps)"
	{
		printf '$g#00$qC%s' "$(packet qAttached)"
		printf '$%070000d#00' 0
		packet m12
		packet Hg7fffffff
		packet qUnknown
		packet "qRcmd,$(hex "goto start")"
		packet "vCont;s"
		packet "Z0,1000,1"
		packet "qXfer:libraries-svr4:read::0,5"
		printf -
	} >requests
	serve
	expect_equal "$(tr -cd - <out)" --- "the requests to send again"
	expect_equal "$(grep -v '^O[0-9a-f]' replies | sed 's/thread:.*//' | paste -sd'|')" \
		"1|E.malformed packet|E.no such thread||OK|T00|OK|m<libr|m<libr"
}

# The first byte is there before the run starts, so that ends after its first part.
each_arch_ctrl_c_stops_a_run_or_a_series_of_steps() {
	record -- "$(guest steps)" loop 3000
	printf '%s\3%s\3%s%s%s' "$(packet bc)" "$(packet bs)" "$(packet bs)" "$(packet bc)" "$(packet D)" >requests
	serve
	expect_equal "$(grep ^T replies | sed 's/thread:[^;]*;//' | xargs)" "T02 T05 T02 T05replaylog:begin;"
}

# Each kind of request gets an answer. These are also the seeds for fuzzing them.
each_arch_every_request_is_answered() {
	record -- "$(guest steps)"
	local request seed=$build/tests/seeds/gdb_requests/all
	printf '%s\n' qSupported QStartNoAckMode "?" qC qAttached qOffsets Hg0 Hc-1 "vCont?" g m1000,40 mdeacfdf0,20 \
		qXfer:{features,threads,exec-file,libraries-svr4,auxv}:read::0,fff Z0,1014,4 bs bc s c "vCont;c" z0,1014,4 \
		Z2,1000,4 X1000,1:a P0=00 "vFile:open:$(hex "/[unwind rules]"),0,0" vFile:fstat:0 vFile:pread:0,10,0 vFile:close:0 \
		qRcmd,{"$(hex position)","$(hex "goto time 1.5")","$(hex "goto call 1:2:0003")","$(hex "goto instruction 3")"} g g s D >"$seed"
	while read -r request; do
		packet "$request"
	done <"$seed" >requests
	serve
	expect_equal "$(grep -acv '^O[0-9a-f]' replies)" "$(wc -l <"$seed")" "the number of replies"
}

each_arch_the_server_opens_no_socket() {
	need strace
	! is_sanitized || skip "the leak checker does not work under strace"
	record -- "$(guest steps)"
	{ packet bc && packet g && packet D; } >requests
	run 0 strace -f -o calls -e trace=%network,read hwtrace replay --stdio <requests
	expect_in calls "read(0"
	! grep -E 'socket|bind|connect|listen' calls || fail "it uses a socket"
}

each_arch_bad_requests_end_gdb_with_the_reason() {
	record -- "$(guest steps)"
	run 1 hwtrace replay -i missing -- -nx </dev/null
	expect_in err "cannot open missing"
	run 1 hwtrace replay --call 1:2:0003 -- -nx -batch -ex "echo reached"
	expect_in err "has no call with the ID"
	[[ ! -s out ]] || fail "GDB went on: $(cat out)"
	run 2 hwtrace replay --stdio --cpu 0 </dev/null
	expect_in err "--cpu"
	run 1 hwtrace replay --stdio --tid 1 </dev/null
	expect_in err "no trace matches"
	run 2 hwtrace replay --stdio -i - <perf.data
	run 2 hwtrace replay --stdio -- -batch </dev/null
	run 2 hwtrace replay perf.data
	run 1 hwtrace replay --gdb no-such-gdb
	expect_in err "no-such-gdb is not installed"

	mv perf.data "it's a \$name\\"
	run 0 hwtrace replay --gdb gdb-multiarch -i "it's a \$name\\" -- -nx -batch -ex bt
	expect_in out _exit
}
