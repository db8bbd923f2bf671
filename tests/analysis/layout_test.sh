# shellcheck shell=bash disable=SC2154
# Propeller's two files, read by clang and lld. The counts are read off guests/skewed.c.

PATH=/usr/lib/llvm-19/bin:$PATH
skewed=$source_dir/tests/guests/skewed.c

compile() {
	need clang-19 ld.lld-19
	clang-19 --target="$arch-linux-gnu" -O1 -fuse-ld=lld -Werror -Wl,--fatal-warnings "$@"
}

# lay_out FLAG...: builds `program`, records it, and rebuilds it as `better`.
lay_out() {
	compile -fbasic-block-address-map "$@" -o program
	record -- ./program
	run 0 hwtrace export --format propeller --binary program --strict -o clusters
	compile -fbasic-block-sections=list=clusters -Wl,--symbol-ordering-file=clusters.order "$@" -o better
}

# taken_in FUNCTION: how many jumps it took in perf.data.
taken_in() {
	hwtrace decode -F flags,ip,sym,addr 2>err | grep -cE "^ *(jcc|jmp) .* $1(\.cold)? =>"
}

# The compiler is told that the rare way is the likely one.
each_arch_clang_and_lld_follow_the_layout() {
	sed 's/if (number % 7)/if (__builtin_expect(number % 7, 0))/' "$skewed" >misled.c
	lay_out misled.c
	expect_equal "$(awk '/^f / { name = $2 } /^# entered/ { print name, $3 }' clusters | sort | xargs)" \
		"$(reported '.functions[] | "\(.name) \(.calls)"' | grep -E '^(main|choose|often|seldom|never) ' | sort | xargs)"
	expect_equal "$(nm -n better | grep -oE ' (main|choose|often|seldom)$' | xargs)" "$(grep -v '^#' clusters.order | xargs)" "the order of functions"
	nm better | grep -q ' main\.cold$' || fail "the call that never ran is still in main"
	(($(taken_in choose) >= 600)) || fail "the first build is not misled"
	record -- ./better
	(($(taken_in choose) <= 200)) || fail "choose still takes $(taken_in choose) branches"
	llvm-objcopy --dump-section ".llvm_bb_addr_map=$build/tests/seeds/bb_addr_map/$arch" program copy
}

# With estimates, and with each function in several ranges, the map still has the same blocks.
test_each_feature_of_the_map_is_read() {
	use_arch x86_64
	lay_out "$skewed"
	grep -v '^# build' clusters >expected
	cp clusters earlier
	compile -fbasic-block-address-map -fbasic-block-sections=list=earlier -mllvm -pgo-analysis-map=func-entry-count,bb-freq,br-prob "$skewed" -o program
	record -- ./program
	run 0 hwtrace export --format propeller --binary program -o -
	expect_in err "the symbol order is left out"
	diff <(grep -v '^# build' out | tr ' ' '\n' | sort) <(tr ' ' '\n' <expected | sort)
	llvm-objcopy --dump-section ".llvm_bb_addr_map=$build/tests/seeds/bb_addr_map/features" program copy
}

test_slow_constructors_exceptions_and_namesakes() {
	use_arch x86_64
	cat >first.cc <<-'END'
		struct Thing { Thing(int); int value; };
		[[gnu::noinline]] Thing::Thing(int x) : value(x) { if (x == 3) throw x; if (x > 9) throw 1.0; }
		[[gnu::noinline]] static int twin(int x) { try { return Thing(x).value; } catch (int) { return 0; } }
		int other(int);
		int main() { int sum = 0; for (volatile int i = 0; i < 5; i++) sum += twin(i) + other(i); return sum != 57; }
	END
	echo '[[gnu::noinline]] static int twin(int x) { return x * 5; } int other(int x) { return twin(x); }' >second.cc
	lay_out first.cc second.cc -lstdc++
	expect_in err "2 functions of" "such as _ZL4twini" -funique-internal-linkage-names
	expect_equal "$(cat clusters clusters.order | grep -c twin)" 0 "the number of namesakes with a layout"
	nm better | grep -q ' _ZN5ThingC2Ei\.cold$' || fail "the constructor was not split"
	./better
	lay_out -funique-internal-linkage-names first.cc second.cc -lstdc++
	expect_equal "$(grep -c '^f .*twin' clusters)" 2 "the number of functions with clusters"
	./better
}

# refuses TEXT OBJCOPY_OPTION...: a twin of the program that was changed so.
refuses() {
	llvm-objcopy "${@:2}" program twin
	run 1 hwtrace export --format propeller --binary twin -o refused
	expect_in err "twin gets no profile" "$1"
	[[ ! -e refused && ! -e refused.order ]] || fail "a failure left a file"
}

test_a_map_that_cannot_be_used_is_named() {
	local map=.llvm_bb_addr_map
	use_arch x86_64
	compile -fbasic-block-address-map "$skewed" -o program
	record -- ./program
	run 0 hwtrace export --format propeller -o folder
	expect_equal "$(cd folder && echo *)" "program.propeller program.propeller.order"
	expect_in err "libc.so.6 gets no profile: it has no basic-block address map"

	llvm-objcopy --dump-section $map=map program copy
	refuses "build it with clang's -fbasic-block-address-map" --remove-section $map
	{ printf '\7' && tail -c +2 map; } >changed
	refuses "has version 7; only version 2 is known" --update-section $map=changed
	{ printf '\2\200' && tail -c +3 map; } >changed
	refuses "unknown features (0x80)" --update-section $map=changed
	head -c -2 map >changed
	refuses "map is damaged" --update-section $map=changed
}
