# shellcheck shell=bash disable=SC2154
# Profiles and coverage, read by the tools that they are for. The counts are read off guests/skewed.c.

PATH=/usr/lib/llvm-19/bin:$PATH # perf2bolt must be run by just that name
skewed=$source_dir/tests/guests/skewed.c

# for_both_layouts CHECK FLAG...: builds and records the program as a PIE, and at a fixed address.
for_both_layouts() {
	local layout
	for layout in "-fPIE -pie" "-fno-PIE -no-pie"; do
		# shellcheck disable=SC2086 # two words
		"$arch-linux-gnu-gcc" -g $layout "${@:2}" "$skewed" -o program
		"$arch-linux-gnu-strip" program -o stripped
		record -- ./stripped
		rm stripped
		"$1"
	done
}

check_llvm() {
	run 0 hwtrace export --format llvm --binary program -o raw
	run 0 llvm-profgen --binary=program --unsymbolized-profile=raw --format=text --output=profile
	expect_equal "$(grep -oE '(often|seldom|choose):[0-9]+$' profile | sort | xargs)" "choose:700 often:600 seldom:100"
	clang --target="$arch-linux-gnu" -O1 -g -fprofile-sample-use=profile -S -emit-llvm "$skewed" -o ir
	grep -q 'function_entry_count", i64 60[01]' ir || fail "clang did not use the profile: $(grep entry_count ir)"
}

each_arch_llvm_profgen_and_then_clang() {
	need llvm-profgen clang
	for_both_layouts check_llvm -O1
}

check_bolt() {
	run 0 hwtrace export --format bolt --binary program -o raw
	run 0 perf2bolt program -p raw --pa -o fdata
	expect_equal "$(awk '$2 == "choose" && $5 == "choose" { edges[$3] = edges[$3] " " $8 } END { for (from in edges) print edges[from] }' fdata |
		grep -cE '^ (600 100|100 600)$')" 1 "the number of 600:100 conditionals"
}

each_arch_perf2bolt() {
	need perf2bolt
	for_both_layouts check_bolt -O1 -Wl,--emit-relocs
}

check_autofdo() {
	run 0 hwtrace export --format autofdo --binary program -o raw
	run 0 create_gcov --profiler=text --profile=raw --binary=program --gcov=profile --gcov_version=2
	run 0 dump_gcov --gcov_version=2 profile
	expect_equal "$(grep -oE '^(often|seldom|choose) total:[0-9]+ head:[0-9]+' out | sed 's/ total.*head//' | sort | xargs)" "choose:700 often:600 seldom:100"
}

each_arch_create_gcov() {
	need create_gcov dump_gcov
	for_both_layouts check_autofdo -O1 -gdwarf-4
}

# check_placements LINKER_FLAGS...: for each, links the program with lld, records it, and checks every format.
# lld puts no code at an address that equals its offset.
check_placements() {
	local placement
	need clang-19 ld.lld-19 perf2bolt llvm-profgen
	clang-19 --target="$arch-linux-gnu" -O1 -g -fPIC -fbasic-block-address-map -c "$skewed" -o program.o
	for placement; do
		# shellcheck disable=SC2086 # several words
		clang-19 --target="$arch-linux-gnu" -fuse-ld=lld -Wl,--emit-relocs $placement program.o -o program
		cp program launcher
		[[ $placement != -shared* ]] || "$arch-linux-gnu-gcc" "$PWD/program" -o launcher
		record -- ./launcher
		check_addresses
	done
}

check_addresses() {
	local format
	check_bolt
	expect_equal "$(awk '$2 == "choose" && $5 == "often" && $6 == 0 { print $8 }' fdata)" 600 "BOLT's count of calls ($placement)"
	for format in llvm llvm-context; do
		run 0 hwtrace export --format $format --binary program -o raw
		run 0 llvm-profgen --binary=program --unsymbolized-profile=raw --format=text --output=profile --csspgo-preinliner=0 --gen-cs-nested-profile=0
		expect_equal "$(grep -oE ' (often|seldom|choose):[0-9]+$' profile | sort | xargs)" "choose:700 often:600 seldom:100" "$format ($placement)"
	done
	run 0 hwtrace export --format propeller --binary program -o raw
	expect_equal "$(grep -A1 '^f often$' raw | xargs)" "f often # entered 600" "propeller ($placement)"

	# Later versions of AutoFDO take file offsets from any layout.
	run 0 hwtrace export --format autofdo --binary program -o raw
	expect_in err "AutoFDO 0.19 will misread"
	expect_in raw "->$("$arch-linux-gnu-objdump" -dF program | sed -n 's/.* <often> (File Offset: 0x\(.*\)):$/\1/p'):600"
}

each_arch_addresses_hold_in_a_pie_with_an_image_base() {
	check_placements "-pie -Wl,--image-base=0x200000"
}

# The last has two executable segments.
each_arch_slow_addresses_hold_wherever_the_code_is_placed() {
	check_placements -pie -no-pie "-no-pie -Wl,--image-base=0x7654000" "-shared -Wl,-Bsymbolic" \
		"-shared -Wl,-Bsymbolic,--image-base=0x30000000" "-pie -Wl,--section-start=.text=0x500000"
}

each_arch_old_autofdo_reads_the_layouts_that_the_notice_names() {
	local flags
	need create_gcov dump_gcov ld.lld-19
	for flags in "-B/usr/lib/llvm-19/bin -fuse-ld=lld -Wl,-z,separate-code" -Wl,-Ttext-segment=0x200000; do
		# shellcheck disable=SC2086 # several words
		"$arch-linux-gnu-gcc" -O1 -gdwarf-4 $flags "$skewed" -o program
		record -- ./program
		run 0 hwtrace export --format autofdo --binary program -o raw
		! grep misread err || fail "the notice is needless with $flags"
		check_autofdo
	done
}

check_lcov() {
	run 0 hwtrace export --format lcov --binary program -o info
	expect_equal "$(sed -n 's/^DA://p' info | grep -cxFf gcov.lines)" "$(wc -l <gcov.lines)" "the number of lines with gcov's count"
	expect_equal "$(sed -n 's/^FNDA://p' info | xargs)" "600,often 100,seldom 0,never 700,choose 1,main"
	expect_equal "$(grep "^BRDA:$(grep -n 'number % 7' "$skewed" | cut -d: -f1)," info | cut -d, -f4 | xargs)" "600 100"
	expect_equal "$(grep -c '^BRDA.*,-$' info)" 2 "the number of branches never reached"
	run 0 genhtml --branch-coverage -o html info
	expect_in out "(4 of 5 functions)" "(5 of 8 branches)"
}

each_arch_genhtml_and_gcov_agree() {
	need genhtml "$arch-linux-gnu-gcov"
	"$arch-linux-gnu-gcc" -O0 --coverage -static "$skewed" -o measured
	"qemu-$arch" ./measured
	"$arch-linux-gnu-gcov" -t measured-skewed.gcda | awk -F: '$1 !~ /-/ { print $2 + 0 "," $1 + 0 }' >gcov.lines
	(($(wc -l <gcov.lines) > 15)) || fail "gcov counted hardly any lines"
	for_both_layouts check_lcov -O0
}

each_arch_gaps_make_zero_mean_not_seen() {
	cp "$(guest stacks)" program
	record -- ./program
	lose_libc
	run 0 hwtrace export --format lcov --binary program -o info
	expect_in err 'zero means only "not seen"'
}

# Ranges and branches as decode's lines give them.
counts_by_decode() {
	hwtrace decode --per-thread --itrace=b -F flags,ip,addr 2>err | awk '
		{ from = $(NF - 2); to = $NF }
		start && !/async/ { count["F " start " " from]++ }
		!/tr |syscall/ { count["B " from " " to]++ }
		{ start = to == "0" ? "" : to }
		END { for (key in count) print key, count[key] }' | sort
}

each_arch_ranges_run_from_one_taken_branch_to_the_next() {
	local engine how
	record -- "$build/bench/workload-$arch" 1
	counts_by_decode >expected
	for engine in $(engines); do
		for how in "-j1 --segment-size 0" "-j2 --segment-size 1"; do
			# shellcheck disable=SC2086 # several words
			run 0 hwtrace export --format bolt --binary "$build/bench/workload-$arch" --engine "$engine" $how -o -
			cut -d' ' -f1-4 out | sort | cmp - expected
		done
	done
}

each_arch_no_range_crosses_a_stop_of_the_trace() {
	record --switch-every 50 -- "$(guest counted)"
	run 0 hwtrace export --format counts -o counts
	expect_equal "$(reported '[.instructions, (.functions[] | select(.name == "leaf") | .calls)]' -i counts)" '[1109,200]'
	run 0 hwtrace export --format bolt --binary "$(guest counted)" -o -
	expect_equal "$(awk '/^F/ { sum += $4 } END { print sum }' out)" \
		"$(hwtrace decode -F flags,ip,addr 2>err | awk '!/tr strt/ && !(/async/ && $(NF - 2) == last) { n++ } { last = $NF } END { print n }')" "the number of ranges"
}

each_arch_many_inputs_are_merged_and_a_bad_one_is_skipped() {
	local program
	program=$(guest counted)
	record -- "$program"
	run 0 hwtrace export --format counts -o one
	tail -c +13 one | zstd -qd >"$build/tests/seeds/counts/$arch"
	(($(stat -c %s one) < 500)) || fail "the counts file is not small"
	head -c -3 one >torn
	printf 'one\r\n%.0s' {1..2000} >list
	run 0 hwtrace export --format counts -i @list -i perf.data -i torn -i absent -o sum
	expect_in err "skipping torn" "skipping absent" "merged 2001 of 2003"
	run 0 hwtrace export --format bolt --binary "$program" -i sum -o many
	run 0 hwtrace export --format bolt --binary "$program" -o single
	cmp <(awk '{ print $1, $2, $3, $4 * 2001 }' single) <(cut -d' ' -f1-4 many)
	run 1 hwtrace export --format counts -i one -i torn --strict -o strict
	run 2 hwtrace decode -i one -i one
	run 1 hwtrace export --format folded -i one -o folded
	expect_in err "has only counts"
	[[ ! -e strict && ! -e folded ]] || fail "a failure left a file"
}

each_arch_each_binary_gets_its_own_file() {
	record -- "$(guest names)"
	run 0 hwtrace export --format autofdo -o profiles
	[[ -s profiles/libc.so.6.autofdo ]] || fail "there is only $(ls profiles)"
	run 0 hwtrace export --format autofdo --binary "$(guest names)" -o one
	cmp one "profiles/names-$arch.autofdo"
	run 1 hwtrace export --format llvm --binary "$(guest counted)" -o empty
	expect_in err "no code of $(guest counted) ran"
	cp "$(guest counted)" "names-$arch"
	run 1 hwtrace export --format llvm --binary "names-$arch" -o empty
	expect_in err "that ran had"
	[[ ! -e empty ]] || fail "an empty profile was written"
}
