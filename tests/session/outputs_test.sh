# shellcheck shell=bash disable=SC2154,SC2086 # the lists of words are meant to be split
# No output replaces a file that belongs to the input.

# shellcheck source=/dev/null
source "$source_dir/tests/session/lib.sh"

# expect_kept FILE ARGUMENT...: hwtrace refuses to write over the file, by any of its names.
expect_kept() {
	local file=$1 name before
	before=$(cksum <"$file")
	ln -f "$file" hard
	ln -sf "$file" soft
	for name in "$file" hard soft; do
		run 2 hwtrace "${@:2}" -o "$name"
		expect_in err "is an input"
		expect_equal "$(cksum <"$name")" "$before" "after ${*:2}, the checksum of $name"
	done
}

test_files_that_are_named_or_found() {
	local command
	record_program x86_64
	cp program image
	echo 'ffffffff81000000 T _text' >kallsyms
	echo perf.data >list
	mkdir -p folder/kcore_dir root/"$PWD"
	cp perf.data folder/data
	cp kallsyms folder/kcore_dir
	cp program root/"$PWD"
	for command in "export --format "{folded,counts} inject archive; do
		expect_kept perf.data $command
		expect_kept program $command
		expect_kept image $command --image image
		expect_kept image $command --vmlinux image
		expect_kept kallsyms $command --kallsyms kallsyms
		expect_kept list $command -i @list
		expect_kept folder/data $command -i folder
		expect_kept folder/kcore_dir/kallsyms $command -i folder
		expect_kept "root/$PWD/program" $command --symfs root
	done
	expect_kept counts export --format lcov -i perf.data -i counts
	expect_kept program export --format lcov -i counts
	# shellcheck disable=SC2094 # that is the mistake to catch
	run 2 hwtrace export --format folded -i - -o perf.data <perf.data
}

test_debug_files_and_others_under_symfs() {
	record_program x86_64
	x86_64-linux-gnu-objcopy --only-keep-debug program program.debug
	x86_64-linux-gnu-objcopy --strip-all --add-gnu-debuglink=program.debug program
	expect_kept program.debug export --format lcov
	expect_kept program.debug archive
	mkdir root
	cp program root/renamed
	build_program root/unrelated -O1
	expect_kept root/unrelated export --format folded --symfs root

	# An earlier output is no input, though the search of the folder has looked at it.
	run 0 hwtrace export --format folded --symfs root -o root/folded
	run 0 hwtrace export --format folded --symfs root -o root/folded
}

test_every_file_of_a_snapshot() {
	local file
	make_snapshot
	for file in snap/*; do
		expect_kept "$file" export --format folded -i snap --buffer a
	done
	expect_kept snap/a.bin export --format folded -i $bare
	run 0 hwtrace export --format folded -i snap -o snap/folded
	run 0 hwtrace export --format folded -i snap -o snap/folded
}

test_a_folder_of_profiles() {
	record_program x86_64
	mkdir profiles
	cp counts profiles/program.autofdo
	ln -s profiles link
	run 2 hwtrace export --format autofdo -i profiles/program.autofdo -o link
	expect_in err "link/program.autofdo is an input"
	cmp counts profiles/program.autofdo
}

test_a_descriptor_is_written_through() {
	use_arch x86_64
	record -- "$(guest counted)"
	run 0 hwtrace export --format folded -o -
	echo earlier >log
	hwtrace export --format folded -o /dev/fd/3 3>>log 2>err
	{ echo earlier && cat out; } | diff - log
}
