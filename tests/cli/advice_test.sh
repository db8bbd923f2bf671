# shellcheck shell=bash disable=SC2154
# Lower layers name no flag. Wherever the program shows their messages, it must add the flag to use.

test_a_warning_has_its_advice_in_json_too() {
	local warning="charged to the wrong thread; record with tsc=1, or --per-thread"
	use_arch x86_64
	record -e intel_pt/tsc=0/u -Se -- "$(guest counted)"
	run 0 hwtrace report --format json --image "$(guest counted)"
	expect_in err "$warning"
	jq -r '.warnings[]' out >warnings
	expect_in warnings "$warning"
}

test_a_gap_has_its_remedy_in_json_too() {
	local remedy="copy the file from the traced machine, and pass its folder with --symfs DIR"
	use_arch x86_64
	cp "$(guest counted)" program
	record -- ./program
	rm program
	run 1 hwtrace report --format json
	expect_in err "$remedy"
	expect_equal "$(jq -r '.problems[] | select(.cause == "missing_code") | .remedy' out)" "$remedy"
}

test_the_slowest_calls_are_headed_by_the_flag_that_selects_them() {
	use_arch x86_64
	record -- "$(guest counted)"
	run 0 hwtrace report --function leaf
	expect_in out " tid  --call " "  --time"
}
