# shellcheck shell=bash disable=SC2154
# Runs the commands of docs/recipes.md as they stand there.

each_arch_every_recipe_works() {
	local line count=0 pmus=/sys/bus/event_source/devices
	PATH=/usr/lib/llvm-19/bin:$PATH
	need llvm-profgen perf2bolt create_gcov genhtml
	[[ ! -e $pmus/intel_pt && ! -e $pmus/cs_etm ]] || skip "this machine would trace in hardware"
	"$arch-linux-gnu-gcc" -O1 -gdwarf-4 "$source_dir/examples/sort.c" -o prog
	# shellcheck disable=SC2016 # the backquotes are Markdown's
	while read -r line; do
		run 0 bash -c "$line" </dev/null
		count=$((count + 1))
	done < <(sed -n '/^```sh/,/^```/{/^```/!p}' "$source_dir/docs/recipes.md")
	((count > 20)) || fail "only $count commands were found"
	for line in prog.{pftrace,json,svg,folded,prof,fdata,gcov} coverage/*/sort.c.func.html; do
		grep -qa insertion_sort "$line" || fail "$line does not name the busiest function"
	done
}
