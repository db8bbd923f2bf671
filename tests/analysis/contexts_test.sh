# shellcheck shell=bash disable=SC2154
# Profiles by calling context, read by llvm-profgen. The counts are read off guests/contexts.c.

PATH=/usr/lib/llvm-19/bin:$PATH
contexts=$source_dir/tests/guests/contexts.c
expected_calls='2 [main:2 @ work]
3 [main:3 @ inlined:2 @ work]
5 [main:4 @ ends_in_tail_call:3 @ work]
7 [main:5 @ descend:3 @ descend:5 @ work]
11 [main:6 @ ping:2 @ pong:3 @ ping:2 @ pong:5 @ work]
13 [compare:2 @ work]
17 [handle:2 @ work]'

compile() {
	need clang-19 llvm-profgen-19
	clang-19 --target="$arch-linux-gnu" -O2 -g "$@"
}

# symbolize OPTION: turns `raw` into `profile`, and keeps every context as it is.
symbolize() {
	run 0 llvm-profgen --binary=program "$1=raw" --format=text --output=profile --csspgo-preinliner=0 \
		--gen-cs-nested-profile=0 --csprof-merge-cold-context=0
}

# Each context of work(), with the count of its first line or probe.
calls_of_work() {
	awk '/^\[/ { context = $0 ~ /@ work\]/ ? $0 : ""; next } context && $2 > 0 { sub(/\].*/, "]", context); print $2, context; context = "" }' profile |
		sort -n
}

# expect_reported KEY FIELD: that field of a function's headings adds up to the report's figure.
# main is left out, as llvm-profgen adds its guess at the inlined call there.
expect_reported() {
	local names='^(work|ends_in_tail_call|descend|ping|pong|compare|handle) '
	reported ".functions[] | \"\(.name) \(.$1)\"" | grep -E "$names" | sort >expected
	expect_equal "$(wc -l <expected)" 7 "the number of functions"
	sed -nE 's/^\[(.* )?([a-z_]+)\]:([0-9]+):/\2 \3 /p' profile | grep -E "$names" |
		awk -v field="$2" '{ sum[$1] += $field } END { for (name in sum) print name, sum[name] }' | sort | diff - expected
}

# expect_entries_in_clang FLAG...: those of the two functions that only the C library and the kernel call.
expect_entries_in_clang() {
	compile "$@" -fprofile-sample-use=profile -S -emit-llvm "$contexts" -o ir
	expect_in ir 'function_entry_count", i64 13}' 'function_entry_count", i64 17}'
}

each_arch_each_call_has_its_own_context() {
	compile "$contexts" -o program
	"$arch-linux-gnu-strip" program -o stripped
	record -- ./stripped
	run 0 hwtrace export --format llvm-context --binary program --strict -o raw
	symbolize --unsymbolized-profile
	expect_equal "$(calls_of_work)" "$expected_calls"
	cp program stripped # for the report's names
	expect_reported instructions 2
	run 0 llvm-profgen --binary=program --unsymbolized-profile=raw --output=profile
	expect_entries_in_clang
}

test_llvm_profgen_14_reads_the_contexts_of_a_gcc_build() {
	use_arch x86_64
	need llvm-profgen-14
	"$arch-linux-gnu-gcc" -O2 -g "$contexts" -o program
	record -- ./program
	run 0 hwtrace export --format llvm-context --binary program -o raw
	run 0 llvm-profgen-14 --binary=program --unsymbolized-profile=raw --format=text --output=profile \
		--csspgo-preinliner=0 --csprof-merge-cold-context=0
	expect_equal "$(calls_of_work)" "$expected_calls"
}

each_arch_pseudo_probes_and_then_clang() {
	compile -fpseudo-probe-for-profiling -fno-unique-internal-linkage-names "$contexts" -o program
	record -- ./program
	run 0 hwtrace export --format llvm-context --binary program --strict -o raw
	mv err notices
	expect_in notices "with --perfscript"
	run 1 llvm-profgen --binary=program --unsymbolized-profile=raw --output=profile
	expect_in err "This emulated profile is for llvm-profgen --perfscript"
	symbolize --perfscript
	expect_reported calls 3
	if [[ $arch == x86_64 ]]; then
		expect_equal "$(calls_of_work | sed -E 's/:[0-9]+//g')" "$(sed -E 's/:[0-9]+//g' <<<"$expected_calls")"
	else
		expect_in notices "llvm-profgen merges all contexts"
		expect_equal "$(calls_of_work)" "" "what llvm-profgen kept of the contexts"
	fi

	run 0 llvm-profgen --binary=program --perfscript=raw --output=profile
	expect_entries_in_clang -fpseudo-probe-for-profiling
}

# sections FILE: each range of an unsymbolized profile, after its heading, with its whole count.
sections() {
	awk -F: '/^\[/ { heading = $0 } /^ *[0-9a-f]+-[0-9a-f]+:/ && heading !~ /^\[(<unknown>)?\]/ { sub(/^ */, ""); sum[heading " " tolower($1)] += $2 }
		END { for (key in sum) print key, sum[key] }' "$1" | sort
}

# A twin that seems to have probes gets samples, whose stacks llvm-profgen then names by itself.
each_arch_headings_are_those_of_llvm_profgens_own_unwinder() {
	compile -fdebug-info-for-profiling -fno-optimize-sibling-calls "$contexts" -o program
	record -- ./program
	run 0 hwtrace export --format llvm-context --binary program -o raw
	"$arch-linux-gnu-objcopy" --add-section .pseudo_probe=/dev/null program twin
	run 0 hwtrace export --format llvm-context --binary twin -o samples
	run 0 llvm-profgen --binary=program --perfscript=samples --skip-symbolization --output=theirs
	sections raw >ours
	grep -qE ':[0-9]+\.[0-9]+ @' ours || fail "no call has a discriminator"
	sections theirs | diff - ours
}

# The counts of a profile, whatever their contexts.
totals() {
	awk -F: '/^[0-9a-f]+->?[0-9a-f]+:/ { sum[$1] += $2 } END { for (key in sum) print key, sum[key] }' "$1" | sort
}

# expect_plain_totals OPTION...: `program` must have no inlined code, at which ranges would be cut.
expect_plain_totals() {
	run 0 hwtrace export --format llvm --binary program -o plain "$@"
	run 0 hwtrace export --format llvm-context --binary program -o raw "$@"
	diff <(totals plain | grep -e '->') <(totals raw | grep -e '->')
	expect_equal "$(instructions raw)" "$(instructions plain)" "the number of instructions"
}

# Only for AArch64, whose instructions all have four bytes.
instructions() {
	local range times sum=0
	while read -r range times; do
		sum=$((sum + (0x${range#*-} - 0x${range%-*} + 4) * times / 4))
	done < <(totals "$1" | grep -ve '->')
	echo $sum
}

test_slow_threads_interrupts_and_selections_lose_no_count() {
	local command
	use_arch aarch64
	for command in threads "coroutines swapcontext threads"; do
		"$arch-linux-gnu-gcc" -O1 -g -pthread -D_GNU_SOURCE -U_FORTIFY_SOURCE "$source_dir/tests/guests/${command%% *}.c" -o program
		# shellcheck disable=SC2086 # several words
		record --switch-every 500 -- ./program ${command#"${command%% *}"}
		expect_plain_totals --tid "$(reported '.threads[0].tid')"
		expect_plain_totals -j1 --segment-size 0
		run 0 hwtrace export --format llvm-context --binary program -j2 --segment-size 1 --engine reference -o cut
		cmp raw cut
	done
}

test_slow_too_many_contexts_are_shortened_and_lose_no_count() {
	use_arch aarch64
	cat >wander.c <<-'END'
		unsigned state = 1;
		#define STEP(name) int name(int depth) { return depth ? steps[(state = state * 1664525 + 1013904223) >> 29](depth - 1) + 1 : 0; }
		extern int (*steps[])(int);
		STEP(a) STEP(b) STEP(c) STEP(d) STEP(e) STEP(f) STEP(g) STEP(h)
		int (*steps[])(int) = { a, b, c, d, e, f, g, h };
		int main(int argc, char **argv) { for (int i = argc > 1 ? 1200 : 1; i--;) a(100); }
	END
	"$arch-linux-gnu-gcc" -O1 -g wander.c -o program
	record -- ./program
	expect_plain_totals
	expect_in err "too deep to keep whole, so each has only its innermost 64 calls"
	record -- ./program long
	expect_plain_totals
	expect_in err "too many to keep whole"
	expect_equal "$(awk '/^\[/ && NF > most { most = NF } END { print (most - 1) / 2 }' raw)" \
		"$(sed -n 's/.*its innermost \([0-9]*\) calls/\1/p' err)" "the deepest context"
}

test_a_binary_without_debug_information_is_refused_or_left_out() {
	use_arch x86_64
	"$arch-linux-gnu-gcc" -O1 -shared -fPIC -Dmain=start -g "$contexts" -o library.so
	"$arch-linux-gnu-gcc" -xc - -xnone "$PWD/library.so" -o program <<<'int start(void); int main(void) { return start(); }'
	record -- ./program
	run 1 hwtrace export --format llvm-context --binary program -o raw
	expect_in err "program gets no profile: it has no debug information" "Build with -g"
	run 0 hwtrace export --format llvm-context -o profiles
	expect_in err "program gets no profile"
	[[ ! -e raw && ! -e profiles/program.llvm-context ]] || fail "an empty profile was written"

	# The library calls its own functions through its PLT.
	grep -qE '^\[start:3[.0-9]* @ inlined:2 @ work\]' profiles/library.so.llvm-context || fail "a PLT stub ended a context"
}

test_flow_sensitive_discriminators_are_refused() {
	use_arch x86_64
	compile -fdebug-info-for-profiling -mllvm -enable-fs-discriminator "$contexts" -o program
	record -- ./program
	run 1 hwtrace export --format llvm-context --binary program -o raw
	expect_in err "flow-sensitive discriminators"
}
