# shellcheck shell=bash disable=SC2154
# Functions that share a name are told apart in every view, and each can be selected.

record_overloads() {
	need "$arch-linux-gnu-g++"
	"$arch-linux-gnu-g++" -O2 -static -freorder-blocks-and-partition "$source_dir/tests/guests/overloads.cc" -o program
	record -- ./program
}

# timed TEXT: how many calls `report --function TEXT` measures.
timed() {
	reported .latency.calls --function "$1"
}

expect_no_mixture() {
	! grep -q "functions named" report.err || fail "$(cat report.err)"
}

# expect_in_every_view LABEL...
expect_in_every_view() {
	local format
	run 0 hwtrace report
	expect_in out "$@"
	run 0 hwtrace decode --calls
	expect_in out "$@"
	for format in folded flamegraph chrome perfetto; do
		run 0 hwtrace export --format $format -o view
		expect_in view "$@"
	done
}

each_arch_overloads() {
	record_overloads
	expect_equal "$(reported '[.functions[] | select(.name == "app::parse" and .calls > 1) | [.calls, .signature, .symbol]] | sort')" \
		'[[3,"app::parse(int)","_ZN3app5parseEi"],[5,"app::parse(double)","_ZN3app5parseEd"]]'
	expect_in_every_view "app::parse(int)" "app::parse(double)"
	expect_equal "$(hwtrace decode --calls --format jsonl 2>err | jq -r 'select(.sym == "app::parse") | .label' | uniq -c | xargs)" \
		"3 app::parse(int) 5 app::parse(double)"

	# Each signature is the one that binutils gives the symbol.
	reported '.functions[] | select(.symbol // "" | startswith("_Z")) | "\(.symbol) \(.signature)"' >ours
	cut -d ' ' -f 1 ours | c++filt --no-verbose | diff - <(cut -d ' ' -f 2- ours)

	expect_equal "$(timed 'app::parse(int)') $(timed _ZN3app5parseEd)" "3 5"
	expect_no_mixture
	expect_equal "$(timed app::parse)" 8
	expect_in report.err "2 functions named 'app::parse' ran" "'app::parse(int)'" "'app::parse(double)'"
	run 1 hwtrace report --function 'app::parse(float)'
	expect_in err "app::parse(int)" "app::parse(double)"
}

each_arch_what_the_compiler_makes_of_one_function() {
	record_overloads
	readelf -sW program >symbols
	grep -q '_ZN3app5parseEi\.cold' symbols || skip "this compiler makes no cold parts"
	grep -q '_ZN3appL5scaleEi\.' symbols || skip "this compiler makes no clones"
	run 0 hwtrace report
	expect_in out "app::parse(int) [clone .cold] (program)" "app::Token::~Token()@deleting" " app::load (program)"
	expect_equal "$(reported '[.functions[].symbol]' --function 'app::parse(int) [clone .cold]')" '["_ZN3app5parseEi.cold"]'
	expect_in report.err "is the cold part of 'app::parse'"
	expect_equal "$(timed 'app::scale(int)') $(timed 'app::load(int,char const *)') $(timed 'app::Token::~Token@deleting')" "1 1 1"
	expect_no_mixture
}

each_arch_static_functions_of_one_name() {
	local name rounds=0
	for name in first second; do
		cp "$source_dir/tests/guests/cold.c" $name.c
		echo "int (*${name}_helper)(int) = helper;" >>$name.c
		"$arch-linux-gnu-gcc" -O1 -c -DCALLER=$name -DROUNDS=$((rounds += 10)) $name.c
	done
	echo 'extern int (*first_helper)(int), (*second_helper)(int); void first(), second();
		int main(void) { first(); second(); first_helper(0); second_helper(0); }' >main.c
	"$arch-linux-gnu-gcc" -static -Wl,--build-id main.c first.o second.o -o program
	record -- ./program
	expect_in_every_view helper@first.c helper@second.c
	expect_equal "$(timed helper@first.c) $(timed helper@second.c) $(timed helper@program)" "11 21 32"
	expect_in report.err "'helper@second.c' or 'helper@first.c'"

	# Without the names of source files, only their offsets differ.
	"$arch-linux-gnu-objcopy" --strip-debug program
	reported '.functions[] | select(.name == "helper") | .label' >labels
	expect_equal "$(grep -c '^helper@0x[0-9a-f]*$' labels)" 2
	expect_equal "$(timed "$(head -n 1 labels)") $(timed "$(tail -n 1 labels)")" "21 11"
}

test_one_name_in_a_program_and_its_library() {
	use_arch x86_64
	x86_64-linux-gnu-gcc -O1 -shared -fPIC -DCALLER=first -DROUNDS=10 "$source_dir/tests/guests/cold.c" -o libfirst.so
	echo 'void first(), second(); int main(void) { first(); second(); }' >main.c
	x86_64-linux-gnu-gcc -O1 -DCALLER=second -DROUNDS=20 main.c "$source_dir/tests/guests/cold.c" "$PWD/libfirst.so" -o program
	record -- ./program
	expect_equal "$(timed helper@libfirst.so) $(timed helper@program) $(timed helper)" "10 20 30"
	expect_in report.err "'helper@program' or 'helper@libfirst.so'"
}

# The symbols are real ones of rustc and Go, given to a C program. The slow tests have the compilers.
each_arch_names_of_rust_and_go() {
	local symbol count=0 renames=() calls=''
	# shellcheck disable=SC2016 # Rust's symbols have dollar signs
	for symbol in _ZN1r5twice17h9b82c5fa9eef6cb0E _ZN1r5twice17hb6d5b1b98868644dE \
		'_ZN1r15Parser$LT$T$GT$4peek17h0c2dd80dbf2c23daE' _RINvCs6GmmlP4bgsG_1r5twicedEB2_ \
		_RNvMs_Cs6GmmlP4bgsG_1rINtB4_6ParserhE4peekB4_ _RNvXs0_Cs6GmmlP4bgsG_1rNtB5_5TokenNtNtCsgEmfK2I1SDS_4core3fmt7Display3fmt \
		'example.com/app/yaml%2ev2.(*Parser).Next' 'main.Twice[go.shape.int_0]' 'main.Twice[go.shape.[]uint8_0]' runtime.args.abi0; do
		count=$((count + 1))
		echo "void f$count(void) {}" >>program.c
		calls+="for (int i = 0; i < 100 + $count; i++) f$count();"
		renames+=(--redefine-sym "f$count=$symbol")
	done
	echo "int main(void) { $calls }" >>program.c
	"$arch-linux-gnu-gcc" -static program.c -o program
	"$arch-linux-gnu-objcopy" "${renames[@]}" program
	record -- ./program
	reported '[.functions[] | select(.calls > 100 and .calls <= 110)] | sort_by(.calls)[] | "\(.name) | \(.label)"' >rows
	diff - rows <<-'END'
		r::twice | r::twice::h9b82c5fa9eef6cb0
		r::twice | r::twice::hb6d5b1b98868644d
		r::Parser<T>::peek | r::Parser<T>::peek
		r::twice::<f64> | r::twice::<f64>
		r::Parser<u8>::peek | r::Parser<u8>::peek
		<r::Token as core::fmt::Display>::fmt | <r::Token as core::fmt::Display>::fmt
		example.com/app/yaml.v2.(*Parser).Next | example.com/app/yaml.v2.(*Parser).Next
		main.Twice[...] | main.Twice[go.shape.int_0]
		main.Twice[...] | main.Twice[go.shape.[]uint8_0]
		runtime.args | runtime.args
	END
	expect_equal "$(timed r::twice) $(timed r::Parser::peek) $(timed main.Twice)" "$((101 + 102 + 104)) $((103 + 105)) $((108 + 109))"
	expect_equal "$(timed r::twice::hb6d5b1b98868644d) $(timed '<r::Parser<u8>>::peek') $(timed runtime.args.abi0)" "102 105 110"
}

# expect_instances NAME: of two that were called 3 and 5 times, each can be selected by its label.
expect_instances() {
	reported '[.functions[].label][]' --function "$1" >labels
	expect_in report.err "2 functions named '$1' ran"
	expect_equal "$(while read -r label; do timed "$label"; done <labels | sort | xargs)" "3 5"
}

test_slow_rust() {
	local flags
	use_arch "$(uname -m)"
	need /usr/bin/rustc # one from rustup would need the real $HOME
	for flags in -g -Csymbol-mangling-version=v0; do
		/usr/bin/rustc $flags "$source_dir/tests/guests/instances.rs" -o program
		record -- ./program
		expect_instances instances::twice
		expect_equal "$(calls_of instances::Token::weight)" 7
	done
	expect_in labels "instances::twice::<i32>" "instances::twice::<f64>"
}

each_arch_slow_go() {
	local flags goarch=amd64
	need go
	[[ $arch == x86_64 ]] || goarch=arm64
	for flags in -ldflags= -ldflags=-s; do
		GOARCH=$goarch go build $flags -o program "$source_dir/tests/guests/instances.go"
		GODEBUG=asyncpreemptoff=1 record -- ./program
		expect_instances main.Twice
		expect_equal "$(calls_of 'main.(*Parser).Next') $(calls_of 'main.Twice[...]') $(calls_of runtime.mmap | tr -s 0-9 n)" "7 8 n"
		expect_equal "$(reported '[.functions[].name | select(test("abi0|shape|unknown"))]')" "[]"
	done
}
