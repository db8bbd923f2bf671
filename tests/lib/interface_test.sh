# shellcheck shell=bash disable=SC2154
# What is promised for ever. released/N/hwtrace.h are the headers as they were released.

here=$source_dir/tests/lib

# A library that has the first release's name and symbol versions, which is all that linking records.
make_first_library() {
	local functions=(hwtrace_{close,error,is_emulated,open,walk,warning})
	mkdir first
	echo "HWTRACE_1 { global: $(printf '%s; ' "${functions[@]}") local: *; };" >first/map
	printf 'void %s(void) {}\n' "${functions[@]}" |
		cc -shared -fPIC -x c - -Wl,-soname,libhwtrace.so.1,--version-script=first/map -o first/libhwtrace.so
}

# expect_decoded [--per-thread]
expect_decoded() {
	run 0 ./user perf.data "$@"
	expect_equal "$(cksum <out)" \
		"$(hwtrace decode --itrace=b -F tid,ip,addr "$@" 2>decode.err | awk '{ $1 = $1; print }' | cksum)" "the branches"
}

test_programs_built_for_each_release_run_unchanged() {
	local release sanitizers
	use_arch x86_64
	need cc
	sanitizers=$(sed -n 's/^HWTRACE_SANITIZE:STRING=\(..*\)/-fsanitize=\1/p' "$build/CMakeCache.txt")
	export LD_LIBRARY_PATH=$build/lib
	make_first_library
	record -C 0,1 --switch-every 500 -o whole.data -- "$(guest calls)" coroutines
	run 0 hwtrace export --format counts -i whole.data -o counts
	for release in "$here"/released/*; do
		cc ${sanitizers:+"$sanitizers"} -I "$release" "$here/released_user.c" -L first -lhwtrace -o user
		cp whole.data perf.data
		expect_decoded
		expect_decoded --per-thread
		expect_equal "$(<err)" "error '', emulated 1, warned 0"
		lose_libc
		expect_decoded
		expect_in err "missing_code in " libc.gone
		run 1 ./user counts
		expect_in err "has only counts"
	done
}

test_released_structures_keep_their_members() {
	local release
	need cc python3
	python3 "$here/header.py" "$source_dir/lib" >now
	for release in "$here"/released/*; do
		python3 "$here/header.py" "$release" >released
		expect_in released "hwtrace_branch.flags 32 4" "HWTRACE_IN_TX 1024"
		expect_equal "$(comm -13 <(sort now) <(sort released))" "" "what has changed since release ${release##*/}"
	done
}

test_the_exports_are_those_of_the_header() {
	need nm
	nm -D --defined-only "$build/lib/libhwtrace.so" | awk '$2 != "A" { print $3 }' | sort >exports
	expect_equal "$(sed 's/@@HWTRACE_[0-9]*$//' exports | sort)" \
		"$(sed -n 's/^[a-z].*\(hwtrace_[a-z_]*\)(.*/\1/p' "$source_dir/lib/hwtrace.h" | sort)"
	expect_equal "$(grep '@HWTRACE_1$' exports)" "$(printf 'hwtrace_%s@@HWTRACE_1\n' close error is_emulated open walk warning)"
}

test_the_header_is_plain_c_and_cpp() {
	need cc c++
	cc -std=c99 -Wall -Wextra -pedantic -Werror -fsyntax-only -x c "$source_dir/lib/hwtrace.h"
	c++ -std=c++11 -Wall -Wextra -Wshadow -pedantic -Werror -fsyntax-only -x c++ "$source_dir/lib/hwtrace.h"
}
