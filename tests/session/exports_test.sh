# shellcheck shell=bash disable=SC2154
# Holds for every row of format/exports.def, including those yet to be added.

# shellcheck source=/dev/null
source "$source_dir/tests/session/lib.sh"

test_every_format_is_written_and_those_from_counts_come_last() {
	local format formats from_counts=0 numbers=(zero one two three four five six seven eight nine)
	use_arch x86_64
	need clang-19
	compiler=clang-19 build_program program -fbasic-block-address-map
	record -- ./program
	run 0 hwtrace export --format counts -o counts
	formats=$(sed -n 's/^HWT_EXPORT("\([^"]*\)".*/\1/p' "$source_dir/format/exports.def")
	hwtrace export --help >usage
	for format in $formats; do
		grep -qE " ${format}[,:]" usage || fail "the help lacks $format"
		run 0 hwtrace export --format "$format" --binary program --strict -o "from-trace"
		[[ -s from-trace ]] || fail "$format is empty"
		if hwtrace export --format "$format" --binary program -i counts -o from-counts 2>err; then
			cmp from-trace from-counts
			from_counts=$((from_counts + 1))
		else
			expect_in err "has only counts"
			expect_equal $from_counts 0 "before $format, the number of formats made from counts"
		fi
	done
	expect_in usage "the last ${numbers[from_counts]:-$from_counts} can be made from"
}
