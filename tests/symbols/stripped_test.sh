# shellcheck shell=bash disable=SC2154
# The functions of stripped code are bounded by its unwind table, and named by file and offset.

# record_and_strip [FLAG...]: `named` is the same program, with its symbols.
record_and_strip() {
	echo 'void first(); int main(void) { first(); }' >main.c
	"$arch-linux-gnu-gcc" -O2 -freorder-blocks-and-partition -fno-shrink-wrap -fno-omit-frame-pointer -Wl,--build-id "$@" main.c "$source_dir/tests/guests/cold.c" -o program
	record -- ./program
	cp program named
	"$arch-linux-gnu-strip" program
}

# stand_in SYMBOL: the name that it should have once it is stripped, by binutils.
stand_in() {
	"$arch-linux-gnu-objdump" -dF named | sed -n "s/^[0-9a-f]* <$1> (File Offset: \(.*\)):$/program+\1/p"
}

each_arch_a_stripped_program() {
	local helper
	record_and_strip -static
	helper=$(stand_in helper)
	expect_equal "$(reported ".functions[] | select(.name == \"$helper\") | [.calls, .symbol]")" "[10,null]"
	expect_equal "$(reported '.latency | [.calls, .cut_calls]' --function "$helper")" "[10,0]"

	# The cold part runs in its function's frame, as it does where it has a symbol.
	run 0 hwtrace export --format folded -o -
	expect_in out "$(stand_in main);$(stand_in first);$helper;$(stand_in rare) "

	# Lines in perf's format name only what has a symbol, as perf does.
	expect_equal "$(hwtrace decode --format jsonl 2>err | jq -r 'select(.type == "branch") | .sym' | grep -v @plt | sort -u)" null
	run 0 hwtrace archive
	expect_equal "$(calls_of "$helper" -i hwtrace.tar.zst)" 10
}

each_arch_a_program_without_section_headers() {
	record_and_strip -static -Wl,--eh-frame-hdr
	dd if=/dev/zero of=program bs=1 seek=40 count=8 conv=notrunc status=none # e_shoff
	dd if=/dev/zero of=program bs=1 seek=60 count=4 conv=notrunc status=none # e_shnum, e_shstrndx
	expect_equal "$(calls_of "$(stand_in helper)")" 10
}

test_code_with_no_unwind_table_stays_unknown() {
	use_arch x86_64
	record_and_strip -static -fno-asynchronous-unwind-tables
	expect_equal "$(reported '[.functions[] | select(.name == "[unknown]")] | length')" 1
	expect_equal "$(calls_of "$(stand_in helper)")" null
}

# A static program has the same C library, so both architectures can be checked without a debug package.
each_arch_counts_are_those_that_the_symbols_give() {
	local busy='[.functions[] | select(.instructions > 50 and .name != "[unknown]" and (.name | endswith("@plt") | not))
		| [.instructions, .calls]] | sort'
	record_and_strip -static
	reported "$busy" >stripped
	(($(jq length stripped) > 15)) || fail "too few functions: $(cat stripped)"
	cp named program
	expect_equal "$(cat stripped)" "$(reported "$busy")"
}

test_a_damaged_unwind_table() {
	local offset size total round
	use_arch x86_64
	record_and_strip
	read -r offset size < <(readelf -SW program | sed -n 's/.* \.eh_frame  *[A-Z0-9_]*  *[0-9a-f]* \([0-9a-f]*\) \([0-9a-f]*\) .*/0x\1 0x\2/p')
	total=$(reported .instructions)
	RANDOM=1
	for ((round = 0; round < 20; round++)); do
		"$arch-linux-gnu-strip" named -o program
		# shellcheck disable=SC2059 # it is an escape
		printf "\\x$(printf %x $((RANDOM % 256)))" | dd of=program bs=1 seek=$((offset + RANDOM % size)) conv=notrunc status=none
		expect_equal "$(reported '[.functions[].instructions] | add' --children)" "$total"
	done
}

# Debian's C library is stripped, and libc6-dbg has its symbols. A new build ID parts the two.
test_slow_the_c_library_against_its_debug_file() {
	local libc id note rows
	use_arch "$(uname -m)"
	libc=$(realpath "$(cc -print-file-name=libc.so.6)")
	id=$(readelf -n "$libc" | awk '/Build ID/ { print $3 }')
	[[ -e /usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug ]] || skip "libc6-dbg is not installed"
	mkdir symbolic stripped
	cp "$libc" symbolic
	"$arch-linux-gnu-objcopy" -R .gnu_debuglink "$libc" stripped/libc.so.6
	note=$(readelf -SW stripped/libc.so.6 | sed -n 's/.*\.note\.gnu\.build-id  *NOTE  *[0-9a-f]* \([0-9a-f]*\) .*/0x\1/p')
	printf stripped | dd of=stripped/libc.so.6 bs=1 seek=$((note + 16)) conv=notrunc status=none
	rows='[.functions[] | select(.dso | endswith("/libc.so.6")) | [.instructions, .calls]] | sort[]'

	# The two paths are equally long, so that the C library does the same work.
	for libc in symbolic stripped; do
		LD_LIBRARY_PATH=$PWD/$libc record -o $libc.data -- "$(command -v sort)" -V "$source_dir/README.md"
		reported "$rows" -i $libc.data >$libc.rows
	done
	(($(reported '[.functions[].name | select(startswith("libc.so.6+0x"))] | length' -i stripped.data) > 15)) ||
		fail "few functions are named by their offsets"
	diff symbolic.rows stripped.rows
}
