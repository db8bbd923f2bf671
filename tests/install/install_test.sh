# shellcheck shell=bash disable=SC2154
# What `cmake --install` gives, after it has been moved. clean-system checks it on a bare Debian.

install_and_move() {
	! is_sanitized || skip "a sanitized library does not link into plain programs"
	cmake --install "$build" --prefix first >out
	mv first moved
	prefix=$PWD/moved
	PATH=$prefix/bin:$PATH
}

each_arch_the_program_finds_its_own_files() {
	local suite=coresight pmu=cs_etm
	install_and_move
	[[ $arch == aarch64 ]] || suite=intel-pt pmu=intel_pt
	run 0 hwtrace test $suite 'Pure Loop'
	expect_in out "Loop : Ok"
	[[ ! -e /sys/bus/event_source/devices/$pmu ]] || return 0
	run 1 hwtrace record -e $pmu//u -- true
	expect_in err "$prefix/bin/hwtrace record --emulate -- $prefix/lib/hwtrace/examples/sort-$arch"
	run 0 bash -c "$(tail -n 1 err)"
	expect_equal "$(calls_of insertion_sort)" 1
}

test_the_example_links_by_pkg_config_and_by_cmake() {
	local example library
	use_arch x86_64
	need pkg-config
	install_and_move
	example=$prefix/share/doc/hwtrace/examples/calls.c
	library=$(dirname "$(find "$prefix" -name libhwtrace.so)")
	record -- "$(guest counted)"
	# shellcheck disable=SC2046 # several words
	cc -std=c99 -Wall -Wextra -pedantic -Werror "$example" $(PKG_CONFIG_PATH=$library/pkgconfig pkg-config --cflags --libs hwtrace) -o calls
	expect_equal "$(LD_LIBRARY_PATH=$library ./calls 2>err | grep -c 'calls leaf$')" 100

	printf '%s\n' 'cmake_minimum_required(VERSION 3.18)' 'project(user C)' 'find_package(hwtrace 0.1 REQUIRED)' \
		"add_executable(calls $example)" 'target_link_libraries(calls hwtrace::hwtrace)' >CMakeLists.txt
	cmake -B user -DCMAKE_PREFIX_PATH="$prefix" >out
	cmake --build user >out
	expect_equal "$(user/calls 2>err | grep -c 'calls leaf$')" 100
}

test_the_python_module_finds_its_library() {
	use_arch x86_64
	need python3
	install_and_move
	record -- "$(guest counted)"
	PYTHONPATH=$prefix/lib/python3/dist-packages run 0 python3 -c \
		'import hwtrace; print(hwtrace.Trace().calls("tail").whole, open("/proc/self/maps").read())'
	expect_equal "$(head -c 4 out)" "100 "
	expect_in out "$(find "$prefix" -name libhwtrace.so.1 -type f)"
}

commands() {
	echo record decode report annotate diff replay info dump export inject archive doctor test
}

test_each_command_has_examples_and_a_manual_page() {
	local command flag
	need man
	install_and_move
	for command in $(commands); do
		run 0 hwtrace "$command" --help
		expect_in out Examples: "  hwtrace $command"
		MANWIDTH=200 man --warnings -M "$prefix/share/man" "hwtrace-$command" >page 2>err
		[[ ! -s err ]] || fail "$(cat err)"
		expect_in page EXAMPLES
		while read -r flag; do
			expect_in page "$flag"
		done < <(tr -cs a-z- '\n' <out | sed -n '/^--[a-z]/p')
	done
	man -M "$prefix/share/man" hwtrace >page
	expect_in page "pack a recording"
}

# by_bash WORD...: what completes the last of them.
by_bash() {
	local COMP_WORDS=(hwtrace "$@") COMP_CWORD=$# COMPREPLY
	_hwtrace hwtrace
	echo "${COMPREPLY[*]}"
}

# The same, at a real prompt.
by_zsh() {
	zsh -f -c '
		zmodload zsh/zpty
		zpty shell zsh -f -i
		zpty -w shell "fpath=($1 \$fpath); autoload compinit; compinit -u -D; hwtrace() { [[ \$@ == *--help ]] && command hwtrace \$@ || echo \"<\$@>\"; }"
		zpty -w shell "hwtrace $2"$'"'\t'"'
		zpty -w shell exit
		zpty -r shell' zsh "$prefix/share/zsh/site-functions" "$*" | grep -ao '<[a-z][^>]*>' | tail -n 1
}

test_completions() {
	need zsh
	install_and_move
	# shellcheck source=/dev/null
	source "$prefix/share/bash-completion/completions/hwtrace"
	expect_equal "$(by_bash '')" "$(commands)"
	expect_equal "$(by_bash decode --per)" --per-thread
	expect_equal "$(by_bash export --format f)" "folded flamegraph"
	expect_equal "$(by_zsh arc)" "<archive>"
	expect_equal "$(by_zsh decode --per)" "<decode --per-thread>"
	expect_equal "$(by_zsh export --format fl)" "<export --format flamegraph>"
}

test_slips_get_a_suggestion() {
	run 2 hwtrace recrod
	expect_in err "did you mean 'record'?"
	run 2 hwtrace script
	expect_in err "did you mean 'decode'?"
	run 2 hwtrace decode --per-thraed
	expect_in err "did you mean --per-thread?"
	run 2 hwtrace report -symfs=/
	expect_in err "did you mean --symfs?"
	run 2 hwtrace export --format=flamegrpah
	expect_in err "did you mean 'flamegraph'?"
	run 2 hwtrace decode --quux
	! grep -q 'did you mean' err || fail "a far-fetched suggestion: $(cat err)"
}

test_the_deb_names_its_dependencies() {
	need dpkg-shlibdeps file
	! is_sanitized || skip "it would depend on the sanitizers"
	cpack --config "$build/CPackConfig.cmake" -B . -D CPACK_DEBIAN_COMPRESSION_TYPE=gzip >out
	dpkg-deb -f hwtrace_*.deb >control
	expect_in control libopencsd1 libcapstone libdw1 libarchive13 libzstd1 "Recommends: qemu-user"
	dpkg-deb -c hwtrace_*.deb >out
	expect_in out usr/bin/hwtrace usr/lib/hwtrace/hwtrace-qemu{,-system}.so man1/hwtrace-record.1 \
		usr/lib/python3/dist-packages/hwtrace/py.typed
}
