# shellcheck shell=bash disable=SC2154
# Emulation keeps track of what a program maps, without asking the kernel each time.

each_arch_many_pages_of_generated_code() {
	record_exactly 0 -- "$(guest mappings)" pages 300
	expect_equal "$(reported '[.functions[] | select(.dso == "//anon") | .instructions] | add')" 300
}

# maps_read PAGES [OPTION...]: how often a recording opens /proc/PID/maps.
maps_read() {
	run 0 strace -f --seccomp-bpf -o calls -e trace=openat -E ASAN_OPTIONS=detect_leaks=0 \
		hwtrace record --emulate "${@:2}" -- "$(guest mappings)" pages "$1"
	grep -c '/maps"' calls
}

each_arch_generated_code_needs_no_reading_of_the_maps() {
	need strace
	expect_equal "$(maps_read 100)" "$(maps_read 1)" "the number of readings"
	(($(maps_read 100 --qemu-log) < 20)) || fail "the log's reader opened them for each page"
}

each_arch_a_file_is_named_however_it_became_code() {
	record_exactly 0 -- "$(guest mappings)" files
	expect_equal "$(calls_of in_file)" 2
}

each_arch_faults_in_threads_that_start_after_a_shared_mapping() {
	record_exactly 0 -- "$(guest mappings)" threads
	expect_equal "$(hwtrace decode -F flags,addr,sym 2>err | grep -c 'tr strt.* on_fault$')" $((4 * 42))
}
