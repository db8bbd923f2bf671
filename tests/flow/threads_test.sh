# shellcheck shell=bash disable=SC2154
# Every kind of sink gives the same on many threads as on one. scripts/test also runs this under
# ThreadSanitizer.

each_arch_every_sink_agrees_with_itself() {
	local command
	record --switch-every 3000 -- "$(guest threads)"
	while read -ra command; do
		run 0 hwtrace "${command[@]}" -j1 --segment-size 2048
		mv out expected
		run 0 hwtrace "${command[@]}" -j4 --segment-size 2048
		cmp out expected || fail "${command[*]} depends on -j"
	done <<-'END'
		report --format json
		report --format json --callers
		decode --per-thread
		decode --calls
		export --format counts -o -
		export --format perfetto -o -
		archive -o -
	END
	for command in $(engines); do
		run 0 hwtrace report -j4 --segment-size 2048 --engine "$command"
	done
}
