# shellcheck shell=bash disable=SC2154
# The forms in which the installed perf writes, beside what it reads from them itself.

# shellcheck disable=SC2016 # for the other shell
busy=(bash -c 'for ((i = 0; i < 50000; i++)); do :; done')

expect_perfs_samples() {
	local fields=comm,tid,time,period,ip
	perf script -i "$1" --ns -F $fields 2>err | awk '{ $1 = $1; print }' >theirs
	(($(wc -l <theirs) > 10)) || fail "perf took hardly any samples"
	hwtrace decode -i "$1" --ns -F $fields | awk '{ $1 = $1; print }' | cmp - theirs
}

test_a_pipe_a_compressed_file_and_a_folder() {
	need_perf
	need_sampling
	perf record -q -N -e cpu-clock:u -o - -- "${busy[@]}" >piped.data
	expect_perfs_samples piped.data
	# shellcheck disable=SC2002 # it must be a pipe
	cmp <(cat piped.data | hwtrace decode -i -) <(hwtrace decode -i piped.data)
	perf record -q -N -e cpu-clock:u -z -o packed.data -- "${busy[@]}"
	expect_perfs_samples packed.data
	perf record -q -N -e cpu-clock:u --threads -o folder -- "${busy[@]}"
	expect_perfs_samples folder
}

test_trace_through_a_pipe() {
	need_perf
	use_arch x86_64
	record -- "$(guest counted)"
	expect_equal "$(perf inject -i perf.data -o - 2>err | reported .instructions -i -)" 1109
}
