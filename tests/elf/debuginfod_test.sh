# shellcheck shell=bash disable=SC2154
# Files come from debuginfod when DEBUGINFOD_URLS is set, and never otherwise.

# The program that runs is stripped. The folder `served` has it, and its debug file.
record_stripped() {
	echo 'void first(); volatile int sink; static void twice(int x) { sink = 2 * x; }
		int main(int argc, char **argv) { first(); twice(argc); first(); }' >main.c
	mkdir served
	"$arch-linux-gnu-gcc" -O2 -g -static -Wl,--build-id main.c "$source_dir/tests/guests/cold.c" -o program
	"$arch-linux-gnu-objcopy" --only-keep-debug program served/program.debug
	"$arch-linux-gnu-strip" program
	cp program served
	record -- ./program
}

build_id() {
	readelf -n "$1" 2>err | awk '/Build ID/ { print $3 }'
}

# publish FILE KIND: for a file:// URL, which needs no server.
publish() {
	install -D "$1" "folder/buildid/$(build_id "$1")/$2"
}

need_library() {
	[[ $(/sbin/ldconfig -p) == *libdebuginfod.so.1* ]] || skip "libdebuginfod is not installed"
}

each_arch_debug_files_and_code() {
	need_library
	record_stripped
	publish served/program.debug debuginfo
	publish served/program executable
	expect_equal "$(DEBUGINFOD_URLS=file://$PWD/folder calls_of helper --strict)" 20

	# Not even what is in its cache is used without the variable, and the library is not loaded.
	expect_equal "$(calls_of helper) $(DEBUGINFOD_URLS='' calls_of helper)" "null null"
	LD_DEBUG=files hwtrace report >out 2>loaded
	! grep -E 'libdebuginfod|libcurl' loaded || fail "it was loaded"

	rm program
	run 1 hwtrace report
	expect_equal "$(DEBUGINFOD_URLS=file://$PWD/folder calls_of helper --strict)" 20
}

test_another_build_is_not_used() {
	use_arch x86_64
	need_library
	record_stripped
	install -D "$(guest counted)" "folder/buildid/$(build_id program)/debuginfo"
	expect_equal "$(DEBUGINFOD_URLS=file://$PWD/folder reported '[.functions[].symbol | select(. // "@plt" | endswith("@plt") | not)]')" "[]"
}

test_the_supplementary_file_of_dwz() {
	use_arch x86_64
	need dwz
	need_library
	record_stripped
	cp served/program.debug twin.debug
	dwz -m shared.debug -M /nowhere/shared.debug served/program.debug twin.debug
	publish served/program.debug debuginfo
	export DEBUGINFOD_URLS=file://$PWD/folder
	run 0 hwtrace report --inline
	expect_in err "/nowhere/shared.debug is not found"
	publish shared.debug debuginfo
	rm -r .cache # which remembers the miss
	expect_equal "$(reported '.functions[] | select(.name == "twice") | .inlined' --inline --strict)" true
}

test_a_library_that_cannot_be_loaded() {
	use_arch x86_64
	record_stripped
	echo "not a library" >libdebuginfod.so.1
	LD_LIBRARY_PATH=$PWD DEBUGINFOD_URLS=file://$PWD/folder run 0 hwtrace report
	expect_in err "DEBUGINFOD_URLS is set, but nothing is fetched without libdebuginfod.so.1"
}

# debuginfod listens on every interface, so it gets a network of its own, with only 127.0.0.1.
test_slow_a_real_server() {
	use_arch x86_64
	need debuginfod debuginfod-find ip unshare
	unshare -rn ip link set lo up 2>err || skip "this user cannot make a network namespace"
	record_stripped
	cat >ask <<-END
		ip link set lo up
		export DEBUGINFOD_URLS=http://127.0.0.1:8002 no_proxy=127.0.0.1
		hwtrace report >before 2>before.err
		DEBUGINFOD_URLS='' debuginfod -p 8002 -d :memory: -F served 2>server.err &
		trap 'kill \$!' EXIT
		for _ in \$(seq 100); do
			DEBUGINFOD_CACHE_PATH=\$(mktemp -d -p .) debuginfod-find debuginfo $(build_id program) && break
			sleep 0.1
		done
		rm -rf .cache
		hwtrace report --strict >after
	END
	run 0 unshare -rn bash -e ask
	expect_in before.err "no more files are fetched from the servers in DEBUGINFOD_URLS"
	expect_in after " 20  helper (program)"
}
