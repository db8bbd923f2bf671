# shellcheck shell=bash disable=SC2154
# What differs between two runs, two builds and two calls.

# differs FILTER OPTION...: a value from the JSON diff.
differs() {
	hwtrace diff --format json "${@:2}" 2>diff.err | jq -rc "$1"
}

# line_of COMMENT: in guests/calls.c.
line_of() {
	grep -n "/\* $1 \*/" "$source_dir/tests/guests/calls.c" | cut -d: -f1
}

# ids_of FUNCTION [OPTION...]: its calls' IDs, the slowest first.
ids_of() {
	reported '.latency.slowest[].id' --top 200 --function "$@"
}

# The functions' changes, and the partings', each add up to the whole difference.
expect_all_accounted_for() {
	# shellcheck disable=SC2016 # the variable is jq's
	expect_equal "$(differs '(.after.instructions - .before.instructions) as $whole |
		[([.functions[] | .after - .before] | add), ([.partings[] | .after.instructions - .before.instructions] | add // 0)] |
		map(. == $whole)' "$@")" '[true,true]' "what diff $* accounts for"
}

each_arch_the_first_parting_and_the_one_that_matters() {
	local ids
	record -- "$(guest calls)" requests
	hwtrace diff --function request --format json 2>err >diff.json
	expect_equal "$(jq -c '.diverges | [.function, .file, .line]' diff.json)" \
		"[\"request\",\"$source_dir/tests/guests/calls.c\",$(line_of 'the first parting')]"
	expect_equal "$(jq -c '[.partings[0] | .function, .line, .cause, .times, .before.calls, .after.calls.function]' diff.json)" \
		"[\"store\",$(line_of 'the parting that matters'),\"branch\",1,null,\"rebuild\"]"
	expect_equal "$(jq -c '[.functions[0].name, (.functions[] | select(.name == "rebuild") | .before)]' diff.json)" '["spin",0]'
	expect_equal "$(jq .before.instructions diff.json)" "$(reported '.latency.slowest[50].instructions' --function request --top 100)" "the median"
	expect_all_accounted_for --function request
	mapfile -t ids < <(jq -r '.before.id, .after.id' diff.json)
	cmp diff.json <(hwtrace diff --call "${ids[0]}" --call "${ids[1]}" --format json -j3 --segment-size 1 2>err)
	expect_equal "$(differs '[.diverges, .paths]' --call "${ids[1]}" --call "${ids[1]}")" '[null,"same"]'
	expect_equal "$(differs '[.diverges, .paths]' --call "${ids[1]}" --call "$(ids_of rebuild)")" '[null,"unrelated"]'

	run 0 hwtrace report --function request
	run 0 bash -c "$(grep 'hwtrace diff' out)"
	expect_in out "the median of 100" "calls.c:$(line_of 'the parting that matters') in store" "after calls rebuild at calls.c:" \
		"They first part at calls.c:$(line_of 'the first parting') in request."
}

each_arch_loops_and_recursion_part_where_they_end() {
	local ids
	record -- "$(guest calls)" loops
	expect_equal "$(differs '[.partings[] | .function, .line, .times, .before.instructions]' --function rows)" \
		"[\"spin\",$(line_of 'the loop of spin'),1,0]"
	expect_all_accounted_for --function rows
	record -- "$(guest calls)" recursion
	mapfile -t ids < <(ids_of descend)
	expect_equal "$(differs '[.partings[] | .line, .before.calls, .after.calls.function]' --call "${ids[2]}" --call "${ids[0]}")" \
		"[$(line_of 'the end of the recursion'),null,\"descend\"]"
	expect_all_accounted_for --call "${ids[0]}" --call "${ids[3]}"
}

each_arch_interrupts_and_signals_are_no_parting() {
	record --switch-every 7 -C 0,1 -- "$(guest calls)" loops
	expect_equal "$(differs '[.partings[] | .function, .times]' --function rows)" '["spin",1]'
	record -- "$(guest calls)" signals
	expect_equal "$(differs '[.diverges, .paths, (.functions[] | select(.name == "handler") | .before)]' --function interrupted)" '[null,"same",0]'
	run 0 hwtrace diff --function interrupted
	expect_in out "the same path, apart from interrupts and signal handlers"
}

each_arch_by_time_the_parting_that_waits_comes_first() {
	record -- "$(guest calls)" waits
	expect_equal "$(differs '.partings[0] | [.line, .after.duration >= 3e8]' --function wait_or_work --sort time)" \
		"[$(line_of 'the parting that takes time'),true]"
}

each_arch_calls_of_two_threads_through_the_c_library() {
	local ids
	record --switch-every 3000 -C 0,1 -- "$(guest threads)"
	mapfile -t ids < <(ids_of work)
	expect_all_accounted_for --call "${ids[9]}" --call "${ids[0]}"
	cmp <(differs '[.functions[] | select(.after > 0) | [.name, .after]] | sort' --call "${ids[9]}" --call "${ids[0]}") \
		<(reported '[.functions[] | [.name, .instructions]] | sort' --call "${ids[0]}")
}

each_arch_missing_code_is_said_to_be_a_gap() {
	local event=intel_pt/noretcomp/u
	[[ $arch == x86_64 ]] || event=cs_etm//u
	record -e $event -- "$(guest calls)" signals
	lose_libc
	run 0 hwtrace diff --function interrupted
	expect_in out "in a gap after" "They part at no branch that the trace shows."
	expect_in err "the trace after (perf.data) has gaps"
	expect_equal "$(differs '[.diverges, .partings[0].cause]' --function interrupted)" '[null,"gap"]'
	run 1 hwtrace diff --function interrupted --strict
}

# build NAME FLAG...: two static functions share a name, and two overloads.
build() {
	cat >one.cc <<-'END'
		#define FUNCTION __attribute__((noipa))
		extern volatile int sink;
		void other();
		FUNCTION static void helper() { for (int i = 0; i < 10; i++) sink = i; }
		FUNCTION void parse(int n) { for (int i = 0; i < n; i++) sink = i; }
		FUNCTION void parse(double n) { for (int i = 0; i < n; i++) sink = i; }
		#if NEW
		FUNCTION void added() { sink = 0; }
		#else
		#define added()
		#endif
		int main() { helper(); other(); added(); parse(20); parse(NEW ? 1030.0 : 30.0); }
	END
	cat >two.cc <<-'END'
		volatile int sink;
		__attribute__((noipa)) static void helper() { for (int i = 0; i < 100 + 100 * NEW; i++) sink = i; }
		void other() { helper(); }
	END
	"$arch-linux-gnu-g++" -O1 -g -o "$@"
	record -o "$1.data" -- "./$1"
	run 0 hwtrace export --format counts -i "$1.data" -o "$1.counts"
}

each_arch_two_builds_pair_by_signature() {
	local own='[.functions[] | select(.dso | test("prog-"))]'
	need "$arch-linux-gnu-g++"
	build prog-1 -DNEW=0 one.cc two.cc
	build prog-2 -DNEW=1 two.cc one.cc
	differs "$own" -i prog-1.data -i prog-2.data >rows
	expect_equal "$(jq -c '[.[0:2][] | .signature, .file]' rows)" '["parse(double)",null,"helper()","two.cc"]'
	expect_equal "$(jq -c '[.[] | select(.signature == "parse(int)" or .file == "one.cc") | .before == .after]' rows)" '[true,true]'
	expect_equal "$(jq -c '[.[] | select(.before == 0 or .after == 0) | .name]' rows)" '["added"]'
	expect_equal "$(differs '[.diverges, ([.functions[].before] | add)]' -i prog-1.data -i prog-2.data)" \
		"[null,$(reported .instructions -i prog-1.data)]"
	cmp rows <(differs "$own" -i prog-1.counts -i prog-2.counts)
	cmp rows <(differs "$own" -i prog-1.counts -i prog-2.data)
	run 0 hwtrace diff -i prog-1.data -i prog-1.data
	expect_in out "Each function ran the same number of instructions."
}

test_a_build_that_was_replaced_is_asked_for() {
	local old
	use_arch x86_64
	need "$arch-linux-gnu-g++"
	mkdir builds
	build prog -DNEW=0 one.cc two.cc
	run 0 hwtrace archive -i prog.data -o old.tar.zst
	mv prog builds/old
	mv prog.data old.data
	mv prog.counts old.counts
	build prog -DNEW=1 one.cc two.cc
	cp prog builds/new
	for old in old.data old.counts; do
		run 1 hwtrace diff -i $old -i prog.data
		expect_in err "$old cannot be compared: the build of $PWD/prog that it ran was not found"
		expect_equal "$(differs '.functions[0] | [.signature, .before > 0]' -i $old -i prog.data --symfs builds)" '["parse(double)",true]'
	done
	expect_equal "$(differs '.functions[0] | [.signature, .before > 0]' -i old.tar.zst -i prog.data)" '["parse(double)",true]'
}

test_calls_of_two_recordings() {
	use_arch x86_64
	record -o old.data -- "$(guest calls)" requests
	record -o new.data -- "$(guest calls)" optimized
	expect_equal "$(differs .diverges.line -i old.data -i new.data --call "$(ids_of store -i old.data | tail -n 1)" \
		--call "$(ids_of store -i new.data | sed -n 1p)")" "$(line_of 'the parting that matters')"
}

test_what_cannot_be_compared_is_refused() {
	local id flags message
	use_arch x86_64
	record -- "$(guest calls)" requests
	run 0 hwtrace export --format counts -o all.counts
	id=$(ids_of rebuild)
	while IFS='|' read -r flags message; do
		# shellcheck disable=SC2086 # several words
		run 2 hwtrace diff $flags
		expect_in err "$message"
	done <<-END
		|diff needs -i BEFORE -i AFTER
		-i a -i b -i c|diff needs
		--call $id|diff needs
		-i perf.data -i perf.data --call $id|diff needs
		-i a -i b --function request|--function does not apply to several inputs
		-i a -i b --sort time|--sort does not apply to two runs
		--call $id --call $id --tid 1|--tid does not apply to two given calls
		-i all.counts -i all.counts --tid 1|--tid does not apply to all.counts
		--call $id --call 1$id|has no call with the ID 1$id
	END
	run 1 hwtrace diff --function rebuild
	expect_in err "only one call of 'rebuild'"
	run 1 hwtrace diff --function reques
	expect_in err "no function named 'reques' ran"
	run 1 hwtrace diff -i perf.data -i missing.data
	expect_in err missing.data
	run 1 hwtrace diff -i all.counts --function request
	expect_in err "has only counts"
}

test_without_lines_a_parting_has_its_offset() {
	use_arch x86_64
	"$arch-linux-gnu-strip" --strip-debug -o program "$(guest calls)"
	record -- ./program requests
	run 0 hwtrace diff --function store
	expect_in out "They first part at program+0x" "after calls rebuild at program+0x"
	expect_in err "program has no source line where the calls part"
	expect_equal "$(differs '.diverges | [.function, .file, .line]' --function store)" '["store",null,null]'
}

each_arch_inlined_code_parts_in_its_own_function() {
	local filter='[.diverges | .function, .line] + [.functions[] | select(.name == "inlined") | .after > 0]' line
	record -- "$(guest calls)" optimized
	line=$(line_of 'the inlined parting')
	expect_equal "$(differs "$filter" --function inliner)" "[\"inliner\",$line]"
	expect_equal "$(differs "$filter" --function inliner --inline)" "[\"inlined\",$line,true]"
}
