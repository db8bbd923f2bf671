# shellcheck shell=bash disable=SC2154
# The flame graph scales with its window, and its labels fit their frames.

test_labels_are_shortened_to_fit() {
	local long
	use_arch x86_64
	long=$(printf 'é<%.0s' {1..200})
	x86_64-linux-gnu-objcopy --redefine-sym "tail=$long" "$(guest counted)" program
	record -- ./program
	run 0 hwtrace export --format flamegraph -o graph.svg
	expect_in graph.svg 'width="100%" viewBox="0 0 1200 '

	# `tail` has 200 of 1,109 instructions: 216 pixels, which hold 28 letters and their margins.
	sed -n 's|.*<title>\(.\{1,6\}\)[^<]*</title>.*<text[^>]*>\(.*\)</text></svg>|\2|p' graph.svg | sort -u >labels
	diff - labels <<-END

		_start
		all
		leaf
		$(printf 'é&#60;%.0s' {1..13})é…
	END
}
