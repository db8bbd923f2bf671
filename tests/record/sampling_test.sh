# shellcheck shell=bash disable=SC2154
# The recorder on this machine's own kernel, with cpu-clock.

arch=$(uname -m)
exercise=$build/selftest/exercise-$arch

samples() {
	hwtrace decode --format jsonl "${@:2}" 2>err | jq -sc "$1"
}

# attr_field NUMBER NAME: from the output of -v.
attr_field() {
	awk -v wanted="$1" -v name="$2" '/^perf_event_attr/ { n++ } n == wanted && $1 == name { print $2 }' err
}

test_a_task_keeps_its_name_when_it_moves_to_the_traced_cpu() {
	need_sampling every-task
	taskset -c 0 taskset -c 1 true || skip "CPUs 0 and 1 are not both usable"
	run 0 hwtrace record -v -e cpu-clock:u -C 0 -- taskset -c 1 "$exercise" spin 1 0
	expect_equal "$(awk '/^perf_event_attr/ { n++ } /^sys_perf/ && $5 < 2 { printf "%s:%s:%s ", n, $3, $5 }' err)" \
		"1:-1:0 2:-1:0 2:-1:1 " "the opens"
	[[ $(attr_field 2 sample_type) == *TIME* ]] || fail "tracking has no timestamps"
	local tid name=exercise-$arch
	read -r tid _ <out
	expect_equal "$(samples 'map(select(.sym == "spin_inner") | [.comm, .cpu]) | unique' --tid "$tid")" \
		"[[\"${name:0:15}\",0]]"
}

test_inherit_is_set_only_where_it_means_something() {
	need_sampling every-task
	local options expected
	while IFS='|' read -r options expected; do
		# shellcheck disable=SC2086 # several words
		run 0 hwtrace record -v -e cpu-clock:u $options -- true
		expect_equal "$(attr_field 1 inherit)$(attr_field 2 inherit)" "$expected" "inherit with '$options'"
	done <<-END
		|11
		-p $$|11
		-t $$|
		-i|
		-a|
		-C 0|
		--per-thread|
		--per-thread -p $$|
	END
}

test_user_registers_with_and_without_dwarf() {
	need_sampling
	local all=0xff0fff one=AX mask=0x1 with_both=0x181 names='["AX","IP","SP"]'
	[[ $arch == x86_64 ]] || all=0x1ffffffff one=x0 with_both=0x180000001 names='["pc","sp","x0"]'
	registers() {
		run 0 hwtrace record -v -e cpu-clock:u -F 500 "${@:3}" -- "$exercise" spin 1
		expect_equal "$(attr_field 1 sample_regs_user) $(grep -c warning err)" "$1 $2" "mask and warnings for ${*:3}"
	}
	registers $all 0 --call-graph dwarf
	registers $with_both 0 --call-graph dwarf --user-regs=Ip,sP,$one
	registers $with_both 1 --user-regs=${one^^} --call-graph dwarf,4096
	expect_equal "$(attr_field 1 sample_stack_user)" 4096
	expect_equal "$(samples 'map(.registers | keys) | unique')" "[$names]"
	expect_equal "$(samples 'all(.ip == (.registers.IP // .registers.pc))')" true
	registers $mask 0 --user-regs=${one,,}
	run 0 hwtrace decode
	expect_in out "ABI:2" "$one:0x"

	run 0 hwtrace record '--user-regs=?'
	expect_in out "available registers: $one "
	run 2 hwtrace record -e cpu-clock --user-regs=$one,zz true
	expect_in err "no register 'zz'"
}

test_stacks_are_unwound() {
	need_sampling
	local kind
	for kind in fp dwarf; do
		run 0 hwtrace record -e cpu-clock:u -F 500 --call-graph $kind -- "$exercise" spin 1
		expect_equal "$(samples 'map(select(.sym == "spin_inner") | [.stack[].sym] | .[:2]) |
			group_by(.) | max_by(length) | [.[0], length > 20]')" '[["spin_inner","spin_outer"],true]'
	done
	expect_equal "$(samples 'map(select(.sym == "spin_inner") | .stack[-1].sym) | unique')" '["_start"]'
}

# A position-independent program, through the C library, with no frame pointers.
test_unwinding_agrees_with_perf() {
	need_sampling
	need_perf
	[[ $(perf version --build-options) =~ (dwarf-unwind|libunwind):\ \[\ on ]] || skip "this perf was built without an unwinder"
	run 0 hwtrace record -e cpu-clock:u -c 20000 -m 16M --call-graph dwarf -- "$build/examples/sort-$arch"
	hwtrace decode -F tid,ip,sym | grep -cw main >ours || fail "no stack reaches main"
	perf script --no-inline -F tid,ip,sym 2>err | grep -cw main >theirs || fail "no stack of perf's reaches main: $(cat err)"
	expect_equal "$(cat ours)" "$(cat theirs)" "the number of stacks through main"
}

test_a_running_process_is_named_and_followed_to_its_end() {
	need_sampling
	mkfifo control ack go
	# shellcheck disable=SC2016 # for the inner shell
	bash -c 'read -r <go; for ((i = 0; i < 100000; i++)); do :; done; exec "$0" spin 2' "$exercise" >out &
	local target=$!
	hwtrace record -e cpu-clock:u -p $target --control fifo:control,ack 2>record.err &
	echo ping >control
	read -r <ack
	echo >go
	wait $!
	expect_equal "$(samples 'map(select(.comm == "bash") | .dso | select(. != null) | test("/bash$")) | any')" true
	expect_equal "$(samples 'map(select(.sym == "spin_inner") | .tid) | unique')" "$(cut -d' ' -f1 out | jq -sc sort)"
	expect_equal "$(samples 'map(.tid) | . == sort' --per-thread)" true
	expect_equal "$(samples 'map(.time) | . == sort')" true
}

test_the_exit_status_is_the_commands() {
	need_sampling
	run 7 hwtrace record -e '{cpu-clock,page-faults/period=1/}:u' -- sh -c 'exit 7'
	expect_equal "$(samples 'any(.event == "page-faults/period=1/")')" true
}

test_lost_records_are_counted() {
	need_sampling
	# shellcheck disable=SC2016 # for the inner shell
	run 0 hwtrace record -e cpu-clock:u -m 1 -- sh -c 'kill -STOP $PPID; "$0" spin 1; kill -CONT $PPID' "$exercise"
	grep -qE 'lost [0-9,]+ records: record with a larger -m' err || fail "$(cat err)"
	run 1 hwtrace decode --strict
	expect_in err "the kernel dropped" "misjudged; record with a larger -m"
}

test_an_older_kernel_gets_simpler_attrs() {
	need_sampling
	LD_PRELOAD=$build/tests/libold-kernel.so ASAN_OPTIONS=verify_asan_link_order=0 \
		run 0 hwtrace record -v -e cpu-clock:u -- "$exercise" spin 1
	expect_in err "without build_id" "without ksymbol"
	run 0 hwtrace info
	expect_in out "$(readelf -n "$exercise" | sed -n 's/.*Build ID: //p')"
	expect_equal "$(samples 'any(.sym == "spin_inner")')" true
}

test_wrong_usage_is_named() {
	local options text
	while IFS='|' read -r options text; do
		# shellcheck disable=SC2086 # several words
		run 2 hwtrace record $options true
		expect_in err "$text"
	done <<-'END'
		-e no-such-event|no event or PMU 'no-such-event'
		-e cpu-clock:z|the modifier 'z'
		-e {cpu-clock,cs|lacks its closing }
		-e cpu-clock,|name is missing
		-e cpu-clock/foo/|no term 'foo'
		-e cs_etm// -e intel_pt//|only one trace event
		-e cpu-clock -S|need a trace event
		-e cpu-clock -m 1X|takes a size
		-e cpu-clock -c 1 -F 1|give one
		-e cpu-clock -a -p 1|choose one kind
		-e cpu-clock --call-graph lbr|fp or dwarf
		-e cpu-clock --call-graph dwarf,70000|at most 65528
		-e cpu-clock --filter x|must follow the trace event
		-e cpu-clock --control fifo:absent|mkfifo
		-e cpu-clock -D -1|needs --control
		-e cpu-clock --switch-every 9|needs --emulate
		--emulate -g|has no --call-graph
	END
}
