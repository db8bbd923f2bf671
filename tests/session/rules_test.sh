# shellcheck shell=bash disable=SC2154,SC2086 # the lists of words are meant to be split
# Each flag has its effect, or is refused by name: the table in docs/decoding.md.

# shellcheck source=/dev/null
source "$source_dir/tests/session/lib.sh"

# expect_refusal COMMAND FLAG...: each flag with its value is one argument.
expect_refusal() {
	local flag
	for flag in "${@:2}"; do
		run 2 hwtrace $1 $flag
		expect_in err "${flag%% *}"
		[[ ! -s out && ! -e made ]] || fail "$1 $flag gave a result"
	done
}

selections=("--cpu 0" "--pid 1" "--tid 1" "--time 0,1")

test_counts_files_refuse_what_needs_trace() {
	local command
	record_program x86_64
	for command in report "export --format "{lcov,llvm,counts}" -o made"; do
		expect_refusal "$command -i counts" "${selections[@]}" "--buffer a" "--raw intel_pt" --formatted \
			"--reg TRCCONFIGR=1" "--cpu-model 6/85/4" "--image program" "--kallsyms program" \
			"--guestkallsyms program"
	done
	expect_refusal "report -i perf.data -i counts" "${selections[@]}"
	expect_equal "$(calls_of first -i perf.data -i counts --cpu-model 6/85/4)" 200
}

test_counts_find_a_file_that_is_given_as_the_kernel() {
	record_program x86_64
	mv program moved
	expect_equal "$(calls_of first -i counts --vmlinux moved)" 100
	run 1 hwtrace report -i counts --vmlinux absent
	expect_in err "cannot open absent"
}

test_commands_refuse_selections_that_they_cannot_make() {
	record_program x86_64
	expect_refusal info "${selections[@]}"
	expect_refusal "archive -o made" "${selections[@]}"
	expect_refusal dump "${selections[@]:1}"
	run 1 hwtrace dump --count --cpu 99
	expect_in err "no trace matches"
}

test_a_selection_of_nothing_fails_every_question() {
	local command flag
	record_program x86_64
	for command in decode "decode "{--calls,--insn,"--last 3"} report "report --callers" "inject -o made" \
		"export --format "{chrome,folded,counts}" -o made"; do
		for flag in "--cpu 99" "--pid 1" "--tid 1" "--time 0,0.000000001"; do
			run 1 hwtrace $command $flag
			[[ ! -e made ]] || fail "$command $flag left a file"
		done
	done
}

test_recordings_refuse_what_they_lack() {
	local command
	record_program aarch64
	make_snapshot
	run 0 hwtrace archive -i $bare -o packed
	for command in decode report "export --format folded -o made"; do
		expect_refusal "$command -i snap" "--time 0,1" "--cpu-model Cortex-M4" --formatted "--reg TRCCONFIGR=1"
		expect_refusal "$command -i $bare" "--time 0,1" "--cpu-model 6/85/4" "--buffer a"
		expect_refusal "$command -i packed" "--time 0,1" "--cpu-model M4"
		expect_refusal "$command -i perf.data" "--cpu-model Cortex-M4" "--buffer a" --formatted
	done
	expect_equal "$(reported .instructions -i $bare --cpu-model Cortex-A53)" 3
	expect_equal "$(reported .instructions -i snap) $(reported .instructions -i snap --buffer b)" "6 3"
}

test_a_time_range_without_timestamps_is_said_to_be_coarse() {
	record_program x86_64
	run 0 hwtrace decode --itrace=bZ --time 0,
	expect_in err "selects whole AUX records"
}

test_the_named_binary_is_used_or_warned_about() {
	local format
	use_arch x86_64
	build_program program
	build_program other -O1
	x86_64-linux-gnu-strip program -o stripped
	record -- ./stripped
	for format in folded flamegraph chrome perfetto; do
		run 0 hwtrace export --format $format --binary other -o -
		expect_in err "warning: --binary other is not used"
		run 1 hwtrace export --format $format --binary other --strict -o made
		run 0 hwtrace export --format $format --binary program --strict -o -
		expect_in out second
		expect_in err "--binary only supplies"
	done
	for format in autofdo llvm bolt lcov counts; do
		run 1 hwtrace export --format $format --binary other -o made
		expect_in err "no code of other ran"
	done
	[[ ! -e made ]] || fail "a failure left a file"
}

test_formats_refuse_the_flags_of_others() {
	record_program x86_64
	expect_refusal "export --format folded -o made" "--min-duration 1us"
	expect_refusal "export --format chrome -o made" "--weight "{time,instructions}
	expect_refusal "export --format lcov -o made" "--weight time" "--min-duration 1us"
}
