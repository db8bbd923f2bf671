# shellcheck shell=bash disable=SC2154,SC2086 # the lists of flags are meant to be split
# Coverage of code that was optimised, or built in less usual ways. The counts are read off the source.

inlined=$source_dir/tests/guests/inlined.c

# cover COMPILER SOURCE FLAG...: makes the file info.
cover() {
	$1 -g "${@:3}" "$2" -o program
	record -- ./program
	run 0 hwtrace export --format lcov --binary program -o info
}

calls() {
	sed -n 's/^FNDA://p' info | sort -t, -k2 | xargs
}

# counts_of SOURCE TEXT: the counts of the lines with that text, leaving out those that have none.
counts_of() {
	grep -nF -- "$2" "$1" | cut -d: -f1 | while read -r line; do sed -n "s/^DA:$line,//p" info; done | xargs
}

expect_optimised_coverage() {
	cover "$1" "$inlined" -O2 -static
	expect_in err warning "is optimised, so its line counts are inexact"
	expect_equal "$(calls)" "200,both 100,choose 100,finish 100,handler 100,inner 100,leaf 1,main 100,middle \
100,outer 100,pick 1001,ping 1000,pong 100,respond 0,unused"
	[[ $(counts_of "$inlined" '/* never */') =~ ^0( 0)+$ ]] || fail "lines that never ran have $(counts_of "$inlined" '/* never */')"
	expect_equal "$(counts_of "$inlined" 'WORK(30)') $(counts_of "$inlined" 'WORK(11)')" "100 200"
}

each_arch_optimised_by_gcc() {
	expect_optimised_coverage "$arch-linux-gnu-gcc"
}

each_arch_optimised_by_clang() {
	need clang
	expect_optimised_coverage "clang --target=$arch-linux-gnu"
}

write_three_functions() {
	cat >program.c <<-'END'
		#include <stdlib.h>
		volatile int sink;
		void used(int n) { sink += n; }
		void leave(void) { exit(0); }
		int main(void) {
			for (int i = 0; i < 3; i++)
				used(i);
			leave(); if (sink) sink = 2;
		}
		void unused(void) {
	END
	printf '\tsink++;\n%.0s' {1..600} >>program.c
	echo "}" >>program.c
}

test_functions_are_found_in_split_dwarf_and_in_file_0() {
	local compiler
	use_arch x86_64
	need clang
	write_three_functions
	for compiler in "x86_64-linux-gnu-gcc -gsplit-dwarf" "clang --target=x86_64-linux-gnu -gdwarf-5"; do
		cover "$compiler" program.c
		expect_equal "$(calls)" "1,leave 1,main 0,unused 3,used"
		expect_equal "$(grep -c optimised err)" 0 "the number of warnings"
	done
}

# The rows of unused() are left at address 0, from where they reach over the other functions.
test_code_that_the_linker_threw_away_did_not_run() {
	use_arch x86_64
	write_three_functions
	cover x86_64-linux-gnu-gcc program.c -fPIE -pie -ffunction-sections -Wl,--gc-sections
	expect_equal "$(counts_of program.c 'used(i)')" 3
	expect_equal "$(counts_of program.c 'sink++')" ""
}

# genhtml 2 refuses a line that ran if all of its branches are said not to have been reached.
test_a_line_and_its_branches_agree() {
	use_arch x86_64
	write_three_functions
	cover x86_64-linux-gnu-gcc program.c
	expect_equal "$(grep -E '^(BR)?DA:8,' info | xargs)" "BRDA:8,0,0,0 BRDA:8,0,1,0 DA:8,1"
}
