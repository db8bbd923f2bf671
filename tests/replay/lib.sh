# shellcheck shell=bash disable=SC2154
# Helpers for the tests that drive a real GDB.

need gdb-multiarch jq

# The C library's debug information takes GDB longer to read than all else that these tests do.
gdb_options=(-nx -batch -iex "set debug-file-directory" -iex "set print frame-arguments presence")

# replay [OPTION...] <COMMANDS: the output of both streams goes to the file out. Errors do not end it.
# shellcheck disable=SC2120 # some tests pass options
replay() {
	local command commands=()
	while read -r command; do
		commands+=(-ex "$command")
	done
	hwtrace replay "$@" -- "${gdb_options[@]}" "${commands[@]}" -ex "echo" </dev/null >out 2>&1 ||
		fail "GDB failed: $(tail -n 20 out)"
	! grep -E 'Sanitizer|runtime error|internal-error|Remote c' out || fail "$(tail -n 40 out)"
}

# line_of COMMENT [GUEST]: the number of the line that has that comment.
line_of() {
	grep -nF "/* $1 */" "$source_dir/tests/guests/${2:-frames.c}" | cut -d: -f1
}

# The frames in out, without their addresses and folders. QEMU starts threads by another call than Linux.
frames() {
	grep '^#' out | sed -E 's/0x[0-9a-f]+ in //; s/ (at|from) [^ ]*\// \1 /; s/ +/ /; s/ (\?\?|_*clone3?) \(.*/ ??/'
}

# The same as one line of names.
frame_names() {
	frames | awk '{ print $2 }' | xargs
}

# What the commands `echo @TEXT\n` and `printf "@..."` printed.
marks() {
	sed -n 's/^@//p' out
}

# steps.gdb defines `walk COMMAND N`, which marks the address before each of N steps.
write_walk() {
	cat >steps.gdb <<-'END'
		define walk
			set $left = $arg1
			while $left--
				printf "@%lx\n", $pc
				$arg0
			end
		end
	END
}

# ran THREAD: the address of each instruction that QEMU started, from --known-answer answers.
ran() {
	od -An -v -tx8 -w8 "answers/$1" | sed -E 's/^ ..0*//'
}

# call_id FUNCTION: the ID of one of its calls.
call_id() {
	reported '.latency.slowest[0].id' --function "$1"
}
