# shellcheck shell=bash disable=SC2154
# hwtrace annotate. The counts follow from the source of guests/annotated.c.

source_file=$source_dir/tests/guests/annotated.c

# record_built OPTIMISATION
record_built() {
	"$arch-linux-gnu-gcc" -g -static "$1" "$source_file" -o program
	record -- ./program
}

# annotated FILTER OPTION...
annotated() {
	hwtrace annotate --format json "${@:2}" 2>err | jq -rc "$1"
}

line_of() {
	grep -n "/\* $1 \*/" "$source_file" | cut -d: -f1
}

# executions FUNCTION LINE_NAME...
executions() {
	local function=$1 name
	shift
	for name; do
		annotated ".lines[] | select(.line == $(line_of "$name")) | .executions" "$function"
	done | xargs
}

each_arch_lines_and_branches_have_exact_counts() {
	local level
	for level in -O0 -O2; do
		record_built $level
		expect_equal "$(executions classify test quarter never call)" "1000 250 0 1000"
		expect_equal "$(annotated "[.instructions[] | select(.line == $(line_of test) and .taken) |
			[.taken, .executions - .taken] | min]" classify)" "[250]"
		expect_equal "$(annotated '[.lines[].instructions, .instructions[].executions] | add / 2' classify)" \
			"$(reported '.functions[] | select(.name == "classify") | .instructions')"

		# Both inlined copies of spin() count.
		expect_equal "$(executions spin spun)" 5007
	done
}

each_arch_all_of_the_code_is_listed_at_the_addresses_that_objdump_gives() {
	need "$arch-linux-gnu-objdump"
	record_built -O2
	annotated '.instructions[].address' classify | sort >ours
	"$arch-linux-gnu-nm" program | awk '$3 ~ /^classify(\.|$)/ { print $3 }' | while read -r symbol; do
		"$arch-linux-gnu-objdump" --no-show-raw-insn --disassemble="$symbol" program
	done | awk '/^ +[0-9a-f]+:/ { print "0x" substr($1, 1, length($1) - 1) }' | sort | diff - ours
}

each_arch_counts_files_and_selections_are_annotated_too() {
	record_built -O2
	run 0 hwtrace export --format counts -o counts
	diff <(hwtrace annotate classify 2>err) <(hwtrace annotate classify -i counts 2>err)
	expect_equal "$(annotated ".lines[] | select(.line == $(line_of test)) | .executions" -i counts classify -i perf.data)" 2000
	run 1 hwtrace annotate classify --tid 1
	expect_in err "no trace matches"
}

each_arch_the_text_has_the_source_or_says_why_not() {
	mkdir -p src moved/src
	sed 's/$/\r/; s/quarter/\x1b[2J/' "$source_file" >src/a.c
	"$arch-linux-gnu-gcc" -g -static src/a.c -o program
	record -- ./program
	run 0 hwtrace annotate classify
	expect_in out emulated "if (n % 4 == 0)" '\x1b[2J' 75.0%
	expect_equal "$(grep -c $'[\r\e]' out)" 0

	mv src/a.c moved/src
	run 0 hwtrace annotate classify
	expect_in err "src/a.c was not found" --prefix
	run 0 hwtrace annotate classify --prefix moved
	expect_in out "/* test */"

	"$arch-linux-gnu-strip" -g program
	run 0 hwtrace annotate classify
	expect_in err "no line table"
	expect_in out 75.0%
	run 1 hwtrace annotate complain
	expect_in err "no function named 'complain' ran"
	run 2 hwtrace annotate
}
