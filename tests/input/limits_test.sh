# shellcheck shell=bash disable=SC2154
# docs/limits.md: what is large but real is decoded, and what is past a limit is refused at once.

# capped MIB SECONDS ARGUMENT...: hwtrace, with so much memory and CPU time.
capped() {
	(ulimit -d $(($1 * 1024)) -t "$2" && exec hwtrace "${@:3}")
}

need_caps() {
	! is_sanitized || skip "the sanitizers need more memory than the caps allow"
}

expect_decoded() {
	local expected
	expected=$(make-large "$1" "$2" perf.data)
	run 0 capped "$3" 30 report --strict -j2 --format json
	expect_equal "$(grep -m 1 '"instructions"' out | tr -dc 0-9)" "$expected" "with $2 $1, the count"
}

expect_refused() {
	make-large "$1" "$2" perf.data >out
	run 1 capped "$3" 15 report -j2
	expect_in err "more than $4" "hwtrace's limit"
}

test_cpus() {
	need_caps
	expect_decoded cpus 8192 128
	expect_refused cpus 8193 128 "8192 CPUs"
}

test_threads() {
	need_caps
	expect_decoded threads 1000000 1024
	expect_refused threads 2097153 1536 "2097152 threads"
}

test_mappings() {
	need_caps
	expect_decoded mappings 1000000 1024
	expect_decoded remappings 200000 256
	expect_refused remappings 2097152 1024 "2097152 mappings"
}

test_generations() {
	need_caps
	expect_decoded generations 4096 128
	expect_refused generations 4097 128 "4096 generations"
}

test_stack_depth() {
	need_caps
	make-large calls 3000000 perf.data >out
	run 0 capped 512 15 export --format folded -o folded -j2
	expect_in err "stacks of more than 4096 frames"
}

test_compression_ratio() {
	need_caps
	need zstd
	head -c 256M /dev/zero | zstd -q -1 >bomb
	run 1 capped 64 5 report -i bomb
	expect_in err "expands to more than 2000 times its size"
}

test_our_own_archives_stay_within_that_ratio() {
	need_caps
	truncate -s 80M zeros
	run 0 hwtrace archive --raw intel_pt -i zeros
	run 0 hwtrace info -i hwtrace.tar.zst
}

test_devices_and_fifos_are_not_opened_and_no_socket_is() {
	local command
	use_arch "$(uname -m)"
	need strace
	! is_sanitized || skip "LeakSanitizer does not work under strace"
	cp "$(guest counted)" fifo
	cp "$(guest counted)" device
	cp "$(guest names)" program
	record -- sh -c './fifo; ./device; ./program'
	rm fifo device
	mkfifo fifo
	ln -s /dev/zero device
	for command in "decode --insn" info archive "export --format lcov -o coverage"; do
		# shellcheck disable=SC2086 # several words
		run 0 timeout 60 strace -f -o calls -e trace=open,openat,%network hwtrace $command
		expect_in calls perf.data
		! grep -E '/(fifo|device)"|socket|debuginfod' calls || fail "$command did the above"
	done
}
