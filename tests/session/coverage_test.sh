# shellcheck shell=bash disable=SC2154,SC2086 # the lists of words are meant to be split
# Which binaries coverage is of, and whether counts say that they are not of the whole run.

# shellcheck source=/dev/null
source "$source_dir/tests/session/lib.sh"

# expect_partial OPTION...: both from the trace, and from a counts file that is merged once more.
expect_partial() {
	local input
	run 0 hwtrace export --format counts "$@" -o part
	run 0 hwtrace export --format counts -i part -i part -o merged
	for input in "$*" "-i merged"; do
		run 0 hwtrace export --format lcov $input -o -
		expect_in err 'zero means only "not seen"'
		run 1 hwtrace export --format lcov $input --strict -o info
		[[ ! -e info ]] || fail "a failure left a file"
	done
}

each_arch_a_selection_makes_coverage_partial() {
	local flag cpu tid time
	record_program "$arch"
	run 0 hwtrace export --format lcov --strict -o -
	run 0 hwtrace export --format lcov --strict -i counts -o -
	read -r tid cpu time < <(hwtrace decode --ns -F tid,cpu,time 2>err | tr -d '[]:' | sed -n 20p)
	for flag in "--time 0,$time" "--cpu $((10#$cpu))" "--pid $tid" "--tid $tid"; do
		expect_partial $flag
		expect_in err "the coverage is partial"
	done
	run 0 hwtrace report -i merged
	expect_in err "counts are of a selection"
}

test_a_recording_that_is_cut_short_makes_coverage_partial() {
	record_program x86_64
	head -c -8 perf.data >short
	expect_partial -i short
}

each_arch_a_snapshot_makes_coverage_partial() {
	record_snapshot -- "$build/bench/workload-$arch" 1
	expect_partial -i perf.data
}

# relocate COUNTS FOLDER: prints the file as if its binaries had run from that folder.
relocate() {
	head -c 12 "$1"
	tail -c +13 "$1" | zstd -qd | sed "s|$(pwd -P)/|$2/|g" >body
	zstd -qc body
}

test_a_program_in_a_system_folder_is_covered() {
	local folder
	need zstd
	record_program x86_64
	mkdir root
	mv program root
	for folder in /usr/lib /usr/lib/app /usr/libexec /lib64 /library; do
		relocate counts $folder >moved
		run 0 hwtrace export --format lcov -i moved --symfs root --strict -o -
		expect_in out FNDA:100,first FNDA:5,second
	done
	x86_64-linux-gnu-strip root/program
	run 1 hwtrace export --format lcov -i moved --symfs root -o -
	expect_in err "Build with -g"
}

test_a_library_in_a_system_folder_is_covered_if_its_sources_are_there() {
	need zstd
	use_arch x86_64
	mkdir root
	build_program libours.so.1
	record -- ./libours.so.1
	run 0 hwtrace export --format counts -o counts
	mv libours.so.1 root
	relocate counts /usr/lib >moved
	run 0 hwtrace export --format lcov -i moved --symfs root -o -
	expect_in out FNDA:100,first
	rm program.c
	run 1 hwtrace export --format lcov -i moved --symfs root -o -
	expect_in err "system library" "Name one with --binary"
	run 0 hwtrace export --format lcov -i moved --binary root/libours.so.1 -o -
	expect_in out FNDA:100,first
}

# Release 0.1.0 wrote this, of an emulated run of:
#   1000: mov $3,%ecx   1005: dec %ecx   1007: jnz 1005   1009: ...   1010: syscall
test_a_counts_file_of_version_1_opens() {
	base64 -d >counts <<-'END'
		SFdUQ09VTlQBAAAAKLUv/SSjDQMABAQBAAAAAQAUJ2y39K4/FDeT18tO3SitiV6GFjovdG1wL3YxL2xvb3AAAAMAEAAHAAUA
		AgsBBxD+/wIAAAAAAAAADgC4gcFAkHlnMTAMgYnhBDBQNVgJxILB4OKC/DZQBNCWPfE=
	END
	run 0 hwtrace export --format autofdo -i counts --strict -o profiles
	expect_equal "$(grep -v // profiles/loop.autofdo | xargs)" "3 1000-1007:1 1005-1007:1 1005-1010:1 0 1 1007->1005:2"
	run 0 hwtrace export --format counts -i counts -o again
	cmp <(head -c 12 counts) <(head -c 12 again)
}
