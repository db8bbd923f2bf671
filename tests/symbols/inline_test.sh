# shellcheck shell=bash disable=SC2154,SC2086 # the lists of flags are meant to be split
# Inlined functions: their frames beside llvm-symbolizer's, and their rows in a report.

inlined=$source_dir/tests/guests/inlined.c

need_symbolizer() {
	symbolizer=$(command -v llvm-symbolizer-19 llvm-symbolizer | head -n 1) || true
	[[ -n $symbolizer ]] || skip "llvm-symbolizer is not installed"
}

# A line for each address: each inlined frame's name and line, and then the line that they are in.
# hwtrace puts its namespaces before a name that has no linkage name, so those are taken off.
one_line_each() {
	awk '/^0x/ { if (text) print text; text = $0; row = 0; next }
		row++ % 2 == 0 { sub(/[<(].*::operator/, "::operator"); sub(/<.*/, ""); sub(/.*::/, ""); text = text " " name; name = $0; next }
		{ sub(/ \(discriminator.*/, ""); sub(/.*\//, ""); text = text " " (/:0$/ ? "-" : $0) }
		END { print text }' | awk '{ $2 = ""; print }'
}

# expect_frames PROGRAM LEAST: at the addresses in that file, of which at least so many are inlined.
expect_frames() {
	list-frames "$1" <addresses | one_line_each >ours
	"$symbolizer" -a --no-demangle --output-style=GNU -e "${3:-$1}" <addresses | one_line_each >theirs
	diff ours theirs >differences || fail "the frames differ, with ${flags:-$1}: $(head differences)"
	(($(awk 'NF > 2' theirs | wc -l) >= $2)) || fail "hardly any code is inlined, with ${flags:-$1}"
}

list_instructions() {
	"$arch-linux-gnu-objdump" -d -j .text "$1" |
		awk -F: '/^ +[0-9a-f]+:\t.*\t/ && !/nop[lw]|xchg/ { gsub(/ /, "", $1); print "0x" $1 }' >addresses
}

# expect_frames_with COMPILER FLAGS...
expect_frames_with() {
	local compiler=$1 flags
	for flags in "${@:2}"; do
		$compiler -O2 -g $flags "$inlined" -o program
		list_instructions program
		expect_frames program 60
	done
}

each_arch_gcc_in_every_form_of_dwarf() {
	need_symbolizer
	expect_frames_with "$arch-linux-gnu-gcc" -gdwarf-{4,5}{," -gsplit-dwarf"} -gz -flto
}

each_arch_clang_in_every_form_of_dwarf() {
	need_symbolizer
	need clang
	expect_frames_with "clang --target=$arch-linux-gnu" -gdwarf-{4,5}{," -gsplit-dwarf"}
}

test_templates_and_lambdas() {
	need_symbolizer
	need g++
	arch=$(uname -m)
	cat >program.cc <<-'END'
		namespace app {
		template <class F> inline int twice(F f, int x) { return f(x) ^ f(x + 1); }
		struct Table { volatile int cell; int at(int i) const { return cell * i; } };
		namespace { int scale(int x) { return x * 37 + x / 3; } }
		}
		int main(int count, char **) {
			app::Table table{ count };
			return app::twice([&](int x) { return app::scale(table.at(x)); }, count);
		}
	END
	g++ -O2 -g program.cc -o program
	list_instructions program
	expect_frames program 10
	list-frames program <addresses >names
	expect_in names _ZNK3app5Table2atEi "app::(anonymous namespace)::scale" "main::{lambda}::operator()"
}

# rows [OPTION...]: "NAME CALLS" of the functions that have an inlined copy.
rows() {
	reported '[.functions[] | select(.inlined) | "\(.name) \(.calls)"] | sort | join(" ")' --inline "$@"
}

own() {
	reported "[.functions[] | select(.name == \"$1\") | .instructions] | add" "${@:2}"
}

# The source has 20 + 5 instructions in middle(), and 30 + 10 and a call in inner().
expect_rows() {
	expect_equal "$(rows "$@")" "both 200 finish 100 inner 100 middle 100"
	expect_equal "$(own middle --inline "$@") $(own inner --inline "$@")" "2500 4100"
	expect_equal "$(reported '([.functions[].instructions] | add) == .instructions' --inline "$@")" true
}

record_inlined() {
	"$arch-linux-gnu-gcc" -O2 -g -static "$@" "$inlined" -o program
	record -- ./program
}

each_arch_a_report_has_a_row_for_each_function_of_the_source() {
	record_inlined
	expect_rows
	expect_rows --engine reference -j2 --segment-size 1
	expect_equal "$(own outer --inline)" "$(($(own outer) - 2500 - 4100 - 1100))" "outer's own work"
	expect_equal "$(reported '[.functions[] | select(.name == "both")] | length' --inline)" 1 "the rows of both()"
	expect_equal "$(reported '[.functions[].inlined] | any')" false
	run 0 hwtrace export --format counts -o counts
	expect_rows -i counts
	run 0 hwtrace report --inline
	expect_in out "~100  inner (program) [inlined]"
	run 2 hwtrace export --format bolt --inline -o profile
	expect_in err "--inline goes with"
}

test_a_plain_report_says_where_much_is_inlined() {
	use_arch x86_64
	record_inlined -DROUNDS=5000 # so that the start-up is a small part
	run 0 hwtrace report
	expect_equal "$(grep -c -- --inline err)" 1 "the number of hints"
	expect_in err "% of the instructions of outer"
	run 0 hwtrace report --inline
	expect_equal "$(grep -c -- --inline err)" 0 "the number of hints"
	run 1 hwtrace report --function inner
	expect_in err "--inline finds"
	record_inlined -g0
	run 0 hwtrace report
	expect_equal "$(grep -c -- --inline err)" 0 "the number of hints"
	run 0 hwtrace report --inline
	expect_in err "without debug information" program
}

test_debug_information_in_another_file() {
	use_arch x86_64
	need dwz
	record_inlined -Wl,--build-id
	x86_64-linux-gnu-objcopy --only-keep-debug program program.debug
	cp program.debug twin.debug
	dwz -m shared.debug -M shared.debug program.debug twin.debug
	x86_64-linux-gnu-objcopy --compress-debug-sections=zstd program.debug 2>/dev/null ||
		x86_64-linux-gnu-objcopy --compress-debug-sections program.debug
	x86_64-linux-gnu-objcopy --strip-all --add-gnu-debuglink=program.debug program
	expect_rows --strict
	rm shared.debug
	run 1 hwtrace report --inline --strict
	expect_in err "shared.debug is not found"
}

test_the_older_form_of_compression() {
	use_arch x86_64
	record_inlined -gz=zlib-gnu
	expect_rows --strict
}

test_a_missing_split_file_is_named() {
	use_arch x86_64
	record_inlined -gsplit-dwarf
	expect_rows --strict
	rm ./*.dwo
	run 1 hwtrace report --inline --strict
	expect_in err "inlined functions of" "inlined.dwo is not found"
	run 0 hwtrace report --strict
}

test_slow_python_has_the_frames_that_llvm_symbolizer_gives() {
	local python id
	use_arch "$(uname -m)"
	need_symbolizer
	python=$(realpath /usr/bin/python3)
	id=$(readelf -n "$python" | sed -n 's|.*Build ID: \(..\)|\1/|p')
	[[ -e /usr/lib/debug/.build-id/$id.debug ]] || skip "python3-dbg is not installed"
	record -- "$python" -c 'import json, re; print(json.dumps(sorted(re.findall(r"\w+", open(re.__file__).read()))))'
	executed_addresses "$python" >executed
	mv executed addresses
	(($(wc -l <addresses) > 50000)) || fail "only $(wc -l <addresses) addresses ran"
	expect_frames "$python" 20000
}

# The instructions of a program that lie in the ranges which ran, at their link-time addresses.
executed_addresses() {
	local base
	run 0 hwtrace export --format autofdo --binary "$1" -o ranges
	base=$(readelf -lW "$1" | awk '$1 == "LOAD" && / R E / { print $3 "-" $2 }')
	list_instructions "$1"
	{
		sed -n 's/^\([0-9a-f]*\)-\([0-9a-f]*\):.*/\1 \2/p' ranges | while read -r first last; do
			printf '%016x 0\n%016x 2\n' $((0x$first + base)) $((0x$last + base))
		done
		xargs printf '%016x 1\n' <addresses
	} >marks
	sort marks | awk '$2 == 0 { open++ } $2 == 2 { open-- } $2 == 1 && open { sub(/^0+/, "0x"); print $1 }'
}
