# shellcheck shell=bash disable=SC2154
# A QEMU that loads no plugins gives the same trace, through its log, as the plugin does.

use_static_qemu() {
	need "qemu-$arch-static"
	mkdir static
	ln -s "$(command -v "qemu-$arch-static")" static/
	ln -s "$(command -v "qemu-$arch-static")" "static/qemu-$arch"
}

# by_log STATUS COMMAND...: the program's environment is the same here and in by_plugin.
by_log() {
	run "$1" env -i "PATH=$PWD/static" "$build/hwtrace" record --emulate -- "${@:2}"
	expect_in err "loads no plugins" "run: $build/build-qemu"
}

by_plugin() {
	mkdir -p plugin
	ln -sf "$(command -v "qemu-$arch")" plugin/
	run "$1" env -i "PATH=$PWD/plugin" "$build/hwtrace" record --emulate -o plugin.data -- "${@:2}"
}

# own_branches OPTION...: those within the test program, by name, since libraries may move.
own_branches() {
	hwtrace decode --per-thread -F flags,ip,sym,symoff,dso "$@" 2>decode.err | grep -F "$build" |
		grep -v ' tr ' | sed -E 's/ [0-9a-f]+ ([^ ]+) \(.*/ \1/' | tr -s ' '
}

expect_same_flow() {
	by_plugin "$@"
	by_log "$@"
	own_branches -i plugin.data >expected
	[[ -s expected ]] || fail "$* took no branch"
	own_branches | cmp - expected
	expect_equal "$(reported .gaps)" 0 "the number of gaps in $*"
}

each_arch_programs_have_the_flow_that_the_plugin_sees() {
	use_static_qemu
	expect_same_flow 0 "$(guest counted)"
	expect_equal "$(reported '[.instructions, .source]' --strict)" '[1109,"emulated"]'
	expect_same_flow 0 "$(guest awkward)" signals
	expect_same_flow 0 "$(guest awkward)" longjmp
	expect_same_flow 0 "$(guest awkward)" dlopen "$(guest first.so)" "$(guest second.so)"
	expect_same_flow 0 "$(guest awkward)" generated
	expect_equal "$(reported '[.functions[] | select(.dso == "//anon") | .instructions] | add')" 55
	expect_one_output
}

each_arch_threads_are_told_apart() {
	local counts='[(.threads | length), .gaps, (.functions[] | select(.dso | test("threads-")) | select(.name == "step" or .name == "work") | [.name, .instructions])]'
	use_static_qemu
	by_plugin 0 "$(guest threads)"
	by_log 0 "$(guest threads)"
	expect_equal "$(reported "$counts" --strict)" "$(reported "$counts" -i plugin.data)"
	rm "static/qemu-$arch"
	run 0 env "PATH=$PWD/static" "$build/hwtrace" test "$([[ $arch == x86_64 ]] && echo intel-pt || echo coresight)" 'Thread Loop 10'
	expect_in out "Ok (emulated)"
}

each_arch_a_qemu_that_was_built_is_preferred_to_a_static_one() {
	use_static_qemu
	run 0 env "PATH=$PWD/static" "$build/hwtrace" doctor
	expect_in out "run: $build/build-qemu"
	run 1 "$build/build-qemu" no/such/folder
	ln -s "$(command -v "qemu-$arch")" "static/qemu-$arch-plugins"
	run 0 env "PATH=$PWD/static" "$build/hwtrace" record --emulate -- "$(guest awkward)" fork
	expect_equal "$(calls_of in_child)" 3
	run 0 env "PATH=$PWD/static" "$build/hwtrace" doctor
	! grep build-qemu out || fail "doctor still asks for a build"
}

each_arch_what_the_log_cannot_show_is_said() {
	use_static_qemu
	by_log 139 "$(guest awkward)" crash
	expect_in err "shows only in which block"
	run 0 hwtrace decode --last 1
	expect_in out "tr end  async" fault
	by_log 0 "$(guest awkward)" fork
	expect_in err "forked. QEMU's log cannot tell"
	expect_equal "$(reported '[(.threads | length), .gaps, any(.functions[]; .name == "_exit" or .name == "_Exit")]')" '[1,0,true]'
	run 1 hwtrace report --strict
	by_log 0 "$(guest awkward)" exec /bin/true
	expect_in err "called exec, which QEMU's log does not follow"
	by_log 0 "$(guest awkward)" timer
	expect_equal "$(reported '[.gaps, any(.functions[]; .name == "handler")]')" '[0,true]'
}
