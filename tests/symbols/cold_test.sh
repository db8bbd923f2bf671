# shellcheck shell=bash disable=SC2154
# A cold part is charged to its own function, however many others have that name.

# build_helpers [FLAG...]: two static functions called `helper`, and between them a global one.
build_helpers() {
	local cc=("$arch-linux-gnu-gcc" -O2 -g -freorder-blocks-and-partition -w "$@") source=$source_dir/tests/guests/cold.c
	echo 'void first(), second(), third(); int main(void) { first(); second(); third(); }' >main.c
	"${cc[@]}" -c -DCALLER=first -DROUNDS=10 "$source" -o first.o
	"${cc[@]}" -c -DCALLER=second -DROUNDS=20 -DLINKAGE="${linkage:-}" "$source" -o second.o
	"${cc[@]}" -c -DCALLER=third -DROUNDS=30 "$source" -o third.o
	"${cc[@]}" -Wl,--build-id main.c first.o second.o third.o -o program
	(($(readelf -sW program | grep -c 'helper.*\.cold') == 3)) || skip "this compiler makes no cold parts"
}

# expect_own_parts [OPTION...]: all that each caller ran below itself, it ran within its own helper.
expect_own_parts() {
	reported '.functions[] | [.name, .calls, .instructions, .inclusive_instructions] | @tsv' --children "$@" >rows
	expect_equal "$(awk '$1 ~ /^helper/ && $1 !~ /cold/ { print $2, $4 }' rows | sort -n | xargs)" \
		"$(awk '$1 == "first" { print 10, $4 - $3 } $1 == "second" { print 20, $4 - $3 }
			$1 == "third" { print 30, $4 - $3 }' rows | sort -n | xargs)" "the calls and totals of the helpers"
	expect_equal "$(stacks_of rare "$@")" "first;helper;rare second;helper;rare third;helper;rare"
}

# stacks_of FUNCTION [OPTION...]: from below main, without the suffixes of compilers' clones.
stacks_of() {
	hwtrace export --format folded -o - "${@:2}" 2>err | sed -E 's/\.lto_priv\.[0-9]+//g' |
		sed -nE "s/.*;main;(.*$1) [0-9]+$/\1/p" | sort | xargs
}

each_arch_static_and_global_functions_of_one_name() {
	build_helpers
	record -- ./program
	expect_own_parts

	# This removes the symbols that say which source file each static function is from.
	"$arch-linux-gnu-objcopy" --strip-debug program
	expect_own_parts
}

test_with_a_debug_file_and_in_an_archive() {
	use_arch x86_64
	build_helpers
	x86_64-linux-gnu-objcopy --only-keep-debug program names.debug
	x86_64-linux-gnu-objcopy --strip-all --add-gnu-debuglink names.debug program
	record -- ./program
	expect_own_parts
	run 0 hwtrace archive
	rm program names.debug
	expect_own_parts -i hwtrace.tar.zst
}

test_with_link_time_optimization() {
	use_arch x86_64
	build_helpers -flto
	record -- ./program
	expect_own_parts
}

test_a_hidden_function_that_the_linker_makes_local() {
	use_arch x86_64
	linkage='__attribute__((visibility("hidden")))' build_helpers
	record -- ./program
	expect_own_parts
}

# assemble NAME CALLER COLD_NAME [.globl NAME]: no direct branch leads to the cold part.
assemble() {
	cat >"$2.s" <<-END
		.file "$2.c"
		${4:-}
		.globl $2
		$2: call $1; ret; .size $2, . - $2
		$1: lea $3(%rip), %rax; jmp *%rax; .size $1, . - $1
		.section .text.unlikely, "ax"
		$3: call rare; ret; .size $3, . - $3
	END
}

link_three() {
	cat >main.s <<-'END'
		.globl _start, rare
		_start: call main; mov $60, %eax; xor %edi, %edi; syscall; .size _start, . - _start
		main: call first; call second; call third; ret; .size main, . - main
		rare: ret; .size rare, . - rare
	END
	x86_64-linux-gnu-gcc -nostdlib -static -Wl,--build-id main.s first.s second.s third.s -o program
	record -- ./program
}

test_source_files_decide_where_no_branch_does() {
	use_arch x86_64
	assemble helper.part.0 first helper.part.0.cold
	assemble helper.part.0 second helper.part.0.cold.1 ".globl helper.part.0"
	assemble helper.part.0 third helper.part.0.cold.22
	link_three
	expect_equal "$(stacks_of rare)" "first;helper.part.0;rare second;helper.part.0;rare third;helper.part.0;rare"
	expect_equal "$(reported '[.functions[] | select(.name == "helper.part.0") | .inclusive_instructions]' --children)" "[5,5,5]"
}

test_without_evidence_a_part_stands_alone() {
	use_arch x86_64
	assemble helper first helper.cold
	assemble helper second helper.cold
	assemble other third other.cold
	link_three
	x86_64-linux-gnu-objcopy --strip-debug program
	expect_equal "$(stacks_of rare)" "first;helper.cold;rare second;helper.cold;rare third;other;rare"
}

test_a_part_that_is_named_after_an_alias() {
	use_arch x86_64
	assemble __open first __open.cold ".globl open; .set open, __open; .size open, 9"
	assemble _ZN1AC2Ei second _ZN1AC2Ei.cold ".globl _ZN1AC1Ei; .set _ZN1AC1Ei, _ZN1AC2Ei; .size _ZN1AC1Ei, 9"
	assemble _ZN1AC2Ed third _ZN1AC2Ed.cold
	link_three
	expect_equal "$(stacks_of rare)" "first;open;rare second;A::A(int);rare third;A::A(double);rare"
	expect_equal "$(reported '[.functions[] | select(.name == "A::A") | .inclusive_instructions] | sort' --children)" "[2,2,5,5]" \
		"the totals of two cold parts and their overloads"

	x86_64-linux-gnu-objcopy --only-keep-debug program names.debug
	x86_64-linux-gnu-objcopy --strip-all --add-gnu-debuglink names.debug program
	run 0 hwtrace archive
	expect_equal "$(stacks_of rare -i hwtrace.tar.zst)" "first;open;rare second;A::A(int);rare third;A::A(double);rare"
}

test_a_part_that_two_functions_share_belongs_to_neither() {
	use_arch x86_64
	assemble one first one.cold
	cat >>first.s <<-'END'
		.set two.cold, one.cold; .size two.cold, 6
		.text
		.globl second
		second: call two; ret; .size second, . - second
		two: jmp two.cold; .size two, . - two
	END
	touch second.s
	assemble other third other.cold
	link_three
	expect_equal "$(stacks_of rare)" "first;one.cold;rare second;one.cold;rare third;other;rare"
}

test_a_report_on_a_name_says_what_it_covers() {
	local name
	use_arch x86_64
	assemble _Z4worki first _Z4worki.cold
	assemble _Z4workd second _Z4workd.cold
	assemble helper third helper.cold
	link_three
	for name in helper work; do
		expect_equal "$(reported '[.functions[].instructions] | unique' --function $name.cold)" "[2]"
		expect_in report.err "'$name.cold' is the cold part of '$name'"
	done
	expect_equal "$(reported '.latency | [.calls, .total.instructions]' --function work)" "[2,10]"
	expect_in report.err "2 functions named 'work' ran"
	expect_equal "$(reported '.latency | [.calls, .total.instructions]' --function _Z4workd)" "[1,5]"
	! grep -qE "functions named|cold part" report.err || fail "$(cat report.err)"
}
