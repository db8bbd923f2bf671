# shellcheck shell=bash disable=SC2154
# An archive gives the same results as its recording, once the code has gone from the machine.

# all_results OPTION...: the checksum of each command's output.
all_results() {
	local command
	while read -ra command; do
		hwtrace "${command[@]}" "$@" 2>err | cksum || fail "${command[*]}: $(cat err)"
	done <<-'END'
		decode --ns --strict
		decode --calls
		report --format json --children
		dump
		export --format folded -o -
		export --format counts -o -
		export --format lcov -o -
	END
	rm -rf profiles
	hwtrace export --format bolt -o profiles "$@" 2>err
	hwtrace inject -o injected "$@" 2>err
	cat profiles/* injected | cksum
}

each_arch_every_command_reads_it_with_the_same_result() {
	local expected
	need zstd
	mkdir 'odd %41 folder'
	cp "$(guest stacks)" "$(guest names)" 'odd %41 folder'
	record -- "odd %41 folder/names-$arch"
	expected=$(all_results)
	run 0 hwtrace archive
	expect_in err "wrote hwtrace.tar.zst: the recording and 3 files"
	tar --zstd -xOf hwtrace.tar.zst recording | cmp - perf.data
	hwtrace archive -i - -o - <perf.data 2>err | cmp - hwtrace.tar.zst
	rm -r 'odd %41 folder' perf.data

	expect_equal "$(all_results -i hwtrace.tar.zst)" "$expected"
	expect_equal "$(reported .instructions -i - -i hwtrace.tar.zst < <(cat hwtrace.tar.zst))" \
		$((2 * $(reported .instructions -i hwtrace.tar.zst)))
	run 0 hwtrace info -i hwtrace.tar.zst
	expect_in out "names-$arch at hwtrace.tar.zst:code/"
}

test_debug_files_give_names_and_on_request_lines() {
	use_arch x86_64
	x86_64-linux-gnu-objcopy --only-keep-debug "$(guest names)" names.debug
	x86_64-linux-gnu-objcopy --strip-all --add-gnu-debuglink names.debug "$(guest names)" program
	record -- ./program
	hwtrace report --format json >expected 2>err
	run 0 hwtrace archive -o names
	expect_in err "only the names; --debug"
	run 0 hwtrace archive -o lines --debug
	rm program names.debug
	hwtrace report --format json -i names 2>err | cmp - expected
	hwtrace report --format json -i lines 2>err | cmp - expected
	run 0 hwtrace decode --insn -i lines
	expect_in out names.c:
	run 0 hwtrace decode --insn -i names
	! grep -q names.c: out || fail "source lines came from nowhere"
}

test_a_bare_buffer_keeps_its_flags() {
	need jq
	printf '\x02\0\0\x94\x01\0\0\xd4\xc0\x03\x5f\xd6' >code.bin
	printf '\0\0\0\0\0\0\0\0\0\0\0\x80\x01\x01\0\x04\x85\0\x08\0\0\0\0\0\0\x30\xf7\xf7\x06\x05\x95\x02' >trace.bin
	run 0 hwtrace archive --raw cs_etm --reg TRCCONFIGR=0x1001 -i trace.bin --image trace.bin@0x1000 --image code.bin@0x1000
	rm ./*.bin
	expect_equal "$(reported '[.instructions, .gaps]' -i hwtrace.tar.zst)" '[3,0]'
}

test_a_file_that_has_only_the_name_is_not_trusted() {
	use_arch x86_64
	x86_64-linux-gnu-objcopy -R .note.gnu.build-id "$(guest counted)" program 2>err
	record -- ./program
	mv program moved
	run 0 hwtrace archive
	expect_in err "missing code: $PWD/program"
	cp "$(guest stacks-static)" program
	run 1 hwtrace report -i hwtrace.tar.zst
	expect_in err "missing code: $PWD/program"
	mv moved program
	expect_equal "$(reported .instructions -i hwtrace.tar.zst --symfs .)" 1109
}

# The manifest and the recording are as the format was released, and must never be made anew.
test_format_1_still_opens() {
	local id=c2dd785b260a3ab387acdf6f191836c4c205602e
	need jq zstd x86_64-linux-gnu-gcc
	mkdir code
	x86_64-linux-gnu-gcc -nostdlib -static -Wl,--build-id=0x$id,-Ttext=0x401000 \
		"$source_dir/tests/guests/counted-x86_64.S" -o code/0-counted
	printf '%s\n' 'version 1' "code code/0-counted $id /opt/demo/counted" >hwtrace-archive
	sed '/^#/d; s/ //g' "$source_dir/tests/rewrite/recording-1.txt" | basenc --base16 -d >recording
	tar --format=gnu --zstd -cf released hwtrace-archive code/0-counted recording
	expect_equal "$(reported '[.instructions, .gaps, .functions[1].name]' -i released)" '[1109,0,"leaf"]'
}

test_one_that_the_first_release_packed_still_opens() {
	need jq
	sed '/^#/d' "$source_dir/tests/rewrite/archive-1.txt" | basenc --base16 -d >released
	expect_equal "$(reported '[.instructions, .gaps]' -i released)" '[3,0]'
}

repack() {
	tar -C unpacked --zstd -cPf changed "$@"
}

test_foreign_and_damaged_archives() {
	use_arch x86_64
	need zstd
	mkdir unpacked temporary
	export TMPDIR=$PWD/temporary
	record -- "$(guest counted)"
	run 0 hwtrace archive
	tar -C unpacked --zstd -xf hwtrace.tar.zst

	touch unpacked/up unpacked/absolute
	ln -s "$PWD" unpacked/link
	repack --format=pax --transform "s,^./up,../escaped,;s,^./absolute,$PWD/escaped," .
	expect_equal "$(reported .instructions -i changed)" 1109
	[[ ! -e escaped && -z $(ls -A temporary) ]] || fail "reading left files behind"

	echo 'code no/such/member - /bin/true' >>unpacked/hwtrace-archive
	repack .
	run 1 hwtrace report -i changed
	expect_in err "changed is damaged, at line 3 of its manifest"
	sed -i '1s/1/4/' unpacked/hwtrace-archive
	repack .
	run 1 hwtrace report -i changed
	expect_in err "format 4; this hwtrace reads up to 3"
	repack recording
	run 1 hwtrace report -i changed
	expect_in err "was not made by"
	zstd -q perf.data
	run 1 hwtrace report -i perf.data.zst
	expect_in err "zstd -dc"
	damage 1 100 400 1 <hwtrace.tar.zst >changed
	run 1 hwtrace report -i changed
	expect_in err "changed is damaged"
	zstd -qdc hwtrace.tar.zst | sed 's,\x00code/0-,\x00mode/0-,' | zstd -q >changed
	run 1 hwtrace report -i changed
	expect_in err "no tar header at offset 1024"
}

test_one_that_is_cut_gives_what_is_before_the_cut() {
	local whole part
	use_arch x86_64
	record -- "$build/bench/workload-x86_64" 1
	run 0 hwtrace archive
	whole=$(reported .instructions)
	head -c -1000 hwtrace.tar.zst >changed
	part=$(reported .instructions -i changed)
	expect_in report.err "changed is cut short"
	((part > whole / 4 && part < whole)) || fail "$part of $whole instructions"
	head -c 1000 hwtrace.tar.zst >changed
	run 1 hwtrace report -i changed
	expect_in err "cut short before its recording"
}
