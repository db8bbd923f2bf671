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

# genhtml 2 refuses a line that ran if it has branches and none of them was followed.
test_a_line_and_its_branches_agree() {
	use_arch x86_64
	write_three_functions
	cover x86_64-linux-gnu-gcc program.c
	expect_equal "$(grep -E '^(BR)?DA:8,' info | xargs)" DA:8,1
}

# genhtml 2 takes the rest of main() for a part of the function within it, which never ran.
test_a_function_and_its_lines_agree() {
	use_arch x86_64
	cat >program.c <<-'END'
		volatile int sink;
		void unused(void) { sink++; }
		int main(void) {
			void nested(void) { sink++; }
			if (sink)
				nested();
			return 0;
		}
	END
	cover x86_64-linux-gnu-gcc program.c
	expect_equal "$(calls)" "1,main 0,unused"
	expect_equal "$(counts_of program.c 'sink++')" "0 0"
}

# Only the library runs line 4, but not its branch. Only the program has the function of line 1.
cover_shared_header() {
	mkdir library
	cat >shared.h <<-'END'
		static inline int unused(int n) { return n + 1; }
		static inline int used(int n) {
			if (n < 9)
				return 1; if (n > 99) return 2;
			return 0;
		}
	END
	printf '#include "../shared.h"\nint one(void) { return used(1); }\n' >library/one.c
	printf '#include "shared.h"\nint one(void);\nint main(void) { return one() ? 0 : used(0) + unused(0); }\n' >program.c
	x86_64-linux-gnu-gcc -g -shared -fPIC library/one.c -o library/one.so
	x86_64-linux-gnu-gcc -g program.c "$PWD/library/one.so" -o program
	record -- ./program
	run 0 hwtrace export --format lcov -o info
}

test_a_header_of_two_binaries_has_one_record() {
	use_arch x86_64
	cover_shared_header
	expect_equal "$(grep -c '^SF:.*shared.h' info) $(calls)" "1 1,main 1,one 0,unused 1,used"
	expect_equal "$(sed -n '/shared.h/,/end_of/p' info | grep -E '^(BR)?DA:4,')" DA:4,1
}

# Debian 12 has lcov 1, which checks next to nothing.
find_genhtml_2() {
	local status=0
	need genhtml
	[[ $(genhtml --version) == *"version 1."* ]] || return 0
	need apt-get dpkg-source
	perl -MCapture::Tiny -MDateTime -MDate::Parse -e '' 2>err || skip "the Perl modules of lcov 2 are not installed"
	if ! compgen -G "$build/lcov/lcov-2*/bin/genhtml" >/dev/null; then
		rm -rf "$build/lcov"
		mkdir "$build/lcov"
		env -C "$build/lcov" "$source_dir/tests/tools/debian-source" lcov trixie || status=$?
		((status != 69)) || skip "Debian's source of lcov 2 is not to be had"
		((status == 0)) || fail "lcov 2 could not be unpacked"
	fi
	PATH=$(compgen -G "$build/lcov/lcov-2*/bin"):$PATH
}

# expect_genhtml_accepts OPTION...: and counts the lines that the file does.
expect_genhtml_accepts() {
	rm -rf html
	run 0 genhtml --branch-coverage -o html "$@" info
	expect_in out "($(awk -F: '{ sum[$1] += $2 } END { print sum["LH"], "of", sum["LF"] }' info) lines)"
}

# Some sources of Rust's library and of Python are not installed, so their pages are not made.
test_slow_genhtml_2_accepts_real_programs() {
	local compiler python=/usr/bin/python3
	use_arch x86_64
	need clang++ /usr/bin/rustc python3-dbg
	find_genhtml_2
	cover_shared_header
	expect_genhtml_accepts
	for compiler in {g++,clang++}\ -O{0,2}; do
		cover "$compiler" "$source_dir/tests/guests/shapes.cc"
		expect_genhtml_accepts
	done
	cover /usr/bin/rustc "$source_dir/tests/guests/instances.rs" -O
	expect_genhtml_accepts --no-sourceview --synthesize-missing
	record -- $python -IS -c 'import re'
	run 0 hwtrace export --format lcov --binary $python -o info
	expect_genhtml_accepts --no-sourceview --synthesize-missing
}
