# shellcheck shell=bash disable=SC2154
# Archives of inputs that are folders, and of debug information that is spread over several files.

# shellcheck source=/dev/null
source "$source_dir/tests/session/lib.sh"

# results OPTION...: what the commands print, with the gaps that they report.
results() {
	local command
	for command in "decode --insn" "report --format json" dump "export --format counts -o -"; do
		# shellcheck disable=SC2086 # several words
		hwtrace $command "$@" 2>&1 | cksum
	done
}

# expect_same_without FOLDER OPTION...: packs it, removes it, and then packs the archive again.
expect_same_without() {
	local expected
	expected=$(results -i "$@")
	run 0 hwtrace archive -o packed -i "$@"
	chmod -R u+w "$1"
	rm -r "$1"
	expect_equal "$(results -i packed)" "$expected"
	run 0 hwtrace archive -i packed -o again
	expect_equal "$(results -i again)" "$expected"
}

test_a_snapshot_as_windows_spells_it() {
	need jq zstd
	make_snapshot
	mkdir snap/Dumps
	mv snap/code.bin 'snap/Dumps/Code 100%.bin'
	sed -i 's/code.bin/dumps\\code 100%.BIN/' snap/cpu_?.ini
	mv snap/b.bin outside.bin
	sed -i 's|b.bin|../outside.bin|' snap/trace.ini
	expect_same_without snap
	rm outside.bin
	expect_equal "$(reported '[.instructions, .gaps]' -i - <packed)" '[6,0]'
	expect_equal "$(reported .instructions -i packed --buffer b)" 3
	zstd -qdc packed >"$build/tests/seeds/archive/snapshot"
}

test_the_flags_of_a_snapshot_are_kept() {
	need jq
	make_snapshot
	printf '\x01\0\0\x94' >patch.bin # bl 1004
	sed -i 's/class=core/class=other/' snap/cpu_?.ini
	expect_same_without snap --buffer a --image patch.bin@0x1000
	expect_equal "$(reported .instructions -i packed)" "$(reported .instructions -i packed --buffer b)"
	run 2 hwtrace report -i packed --buffer c
	expect_in err "has no buffer c, only a, b"
	run 2 hwtrace report -i packed --raw cs_etm
	expect_in err "not a bare buffer"

	record_program x86_64
	run 0 hwtrace archive
	run 2 hwtrace report -i hwtrace.tar.zst --buffer a
	expect_in err "--buffer does not apply to hwtrace.tar.zst"
}

test_a_dump_that_was_missing_is_not_taken_from_this_machine() {
	make_snapshot
	mv snap/code.bin code.bin
	run 0 hwtrace archive -i "$PWD/snap"
	mv code.bin snap
	run 1 hwtrace report -i hwtrace.tar.zst
	expect_in err "snap/code.bin: it is not in the archive"
}

test_real_snapshots() {
	local name
	for name in juno tc2 ete-q; do
		[[ -d ${HWTRACE_CORPUS:-}/snapshots/$name ]] || skip "\$HWTRACE_CORPUS has no snapshots/$name"
		cp -rL "$HWTRACE_CORPUS/snapshots/$name" snap
		expect_same_without snap
	done
}

# The data section of an emulated recording moves to data.1, as if a second thread had written it.
test_a_folder_with_parts() {
	local offset size
	record_program x86_64
	read -r offset size < <(od -An -j40 -N16 -tu8 perf.data)
	mkdir folder
	head -c $((offset + size)) perf.data | tail -c "$size" >folder/data.1
	touch folder/data.0
	{
		head -c "$offset" perf.data
		# FINISHED_ROUND records keep the features in their place.
		printf 'D\0\0\0\0\0\x08\0%.0s' $(seq $((size / 8)))
		tail -c +$((offset + size + 1)) perf.data
	} >folder/data
	expect_equal "$(calls_of first -i folder)" 100
	mv program folder
	expect_same_without folder --symfs folder
	expect_equal "$(calls_of first -i packed)" 100
}

test_a_folder_from_perf_record_threads() {
	need_perf
	need_sampling
	# shellcheck disable=SC2016 # for the other shell
	perf record -q -N -e cpu-clock:u --threads -o folder -- bash -c 'for ((i = 0; i < 50000; i++)); do :; done'
	hwtrace decode -i folder >expected
	(($(wc -l <expected) > 10)) || fail "perf took hardly any samples"
	run 0 hwtrace archive -i folder
	rm -r folder
	hwtrace decode -i hwtrace.tar.zst | cmp - expected
}

# expect_same_source OPTION...: of the program in built/, after that folder has gone.
expect_same_source() {
	record -- built/program
	hwtrace decode --inline --insn --strict >expected 2>err
	hwtrace report --inline --strict --format json >>expected 2>err
	[[ $(reported 'any(.functions[]; .inlined)' --inline) == true ]] || fail "nothing is inlined"
	run 0 hwtrace archive -o packed "$@"
	rm -r built
	run 0 hwtrace archive -i packed -o again "$@"

	local archive
	mkdir -p temporary
	for archive in packed again; do
		{
			TMPDIR=temporary hwtrace decode --inline --insn --strict -i $archive
			TMPDIR=temporary hwtrace report --inline --strict --format json -i $archive
		} 2>err | cmp - expected
	done
	rmdir temporary
}

# compile FLAG...: two units, each with an inlined function. One has an absolute name.
compile() {
	use_arch x86_64
	mkdir built
	cat >shared.h <<-'END'
		__attribute__((weak)) struct large_enough_for_dwz { long a, b, c, d, e, f; } shared;
		static inline __attribute__((always_inline)) int twice(volatile int *x) { return *x + *x; }
	END
	printf '%s\n' '#include "shared.h"' 'int other(volatile int *x) { return twice(x) + 1; }' >other.c
	# shellcheck disable=SC2016 # for the assembler
	printf '%s\n' '#include "shared.h"' 'int other(volatile int *);' 'volatile int x;' \
		'void _start(void) { x = twice(&x) + other(&x); __asm__("mov $60, %eax; xor %edi, %edi; syscall"); }' >main.c
	x86_64-linux-gnu-gcc -O1 -g "$@" -c main.c -o built/main.o
	x86_64-linux-gnu-gcc -O1 -g "$@" -c other.c -o "$PWD/built/other.o"
	x86_64-linux-gnu-gcc -static -nostdlib -Wl,--build-id "$@" built/*.o -o built/program
}

test_split_dwarf() {
	compile -gsplit-dwarf
	expect_same_source
	compile -gsplit-dwarf -gdwarf-4 -gz
	expect_same_source

	compile -gsplit-dwarf
	record -- built/program
	cp built/main.dwo built/other.dwo
	run 0 hwtrace archive
	expect_in err "built/other.dwo is not found, so the archive lacks it"
}

test_the_supplementary_file_of_dwz() {
	need dwz
	compile
	x86_64-linux-gnu-objcopy --only-keep-debug built/program built/program.debug
	cp built/program.debug built/twin.debug
	dwz -m built/shared.debug -M shared.debug built/{program,twin}.debug
	x86_64-linux-gnu-objcopy --compress-debug-sections=zstd built/program.debug 2>/dev/null ||
		x86_64-linux-gnu-objcopy --compress-debug-sections built/program.debug
	x86_64-linux-gnu-objcopy --strip-all --add-gnu-debuglink=built/program.debug built/program
	expect_same_source --debug
}
