#!/usr/bin/env bash
# Runs one case of a *_test.sh file in an empty folder, with the helpers below.
# usage: lib.sh BUILD_DIR SCRIPT FUNCTION [ARCH]
#
# CMake makes a test of each function named test_*, and one per architecture of each each_arch_*.
# each_vm_*, x86_64_vm_* and aarch64_vm_* have a virtual machine too: see vm.sh.
set -Eeuo pipefail
export LC_ALL=C
unset "${!DEBUGINFOD_@}" XDG_CACHE_HOME # no test may use a server or a cache that is not its own

build=$1
arch=${4:-}
# shellcheck disable=SC2034 # for the tests
source_dir=$(realpath "$(dirname "$0")/../..")
flow=tid,flags,ip,addr
PATH=$build:$build/tests:${HWTRACE_QEMU:+$HWTRACE_QEMU:}$PATH # that folder has another QEMU to test

# In a subshell, exit does not end the test. So the message goes to a file, which finish() reads.
fail() {
	echo "FAILED: $*" >>"$failures"
	exit 1
}

# Any command that fails unchecked fails the test, even where set -e would not notice: inside
# <(...), or in a $(...) that is an argument. It is no failure to lose one's reader, or to count none.
on_error() {
	local statuses=" $1 " command=$2
	[[ $statuses != *" 141 "* ]] || ((BASH_SUBSHELL == 0)) || return 0
	[[ $command != "grep -c"* || ! $statuses =~ ^( 0)*\ 1\ $ ]] || ((BASH_SUBSHELL == 0)) || return 0
	echo "FAILED: ${BASH_SOURCE[1]##*/}:${BASH_LINENO[0]}: status $1 from: $command" >>"$failures"
}

finish() {
	local status=$?
	jobs -p | xargs -r kill 2>/dev/null || true # some have ended by themselves
	if [[ -s $failures ]]; then
		cat "$failures" >&2
		status=1
	fi
	[[ -z ${HWTRACE_KEEP:-} || $status =~ ^(0|77)$ ]] || cp -a "$work" "$HWTRACE_KEEP"
	rm -rf "$work" "$failures"
	exit $status
}

skip() {
	echo "skipped: $*"
	exit 77
}

need() {
	local program
	for program; do
		command -v "$program" >/dev/null || skip "$program is not installed"
	done
}

need_perf() {
	perf version >/dev/null 2>&1 || skip "perf is not installed"
}

need_perf_with_opencsd() {
	need_perf
	[[ $(ldd "$(command -v perf)") == *opencsd* ]] || skip "this perf was built without OpenCSD"
}

is_sanitized() {
	grep -q '^HWTRACE_SANITIZE:STRING=.' "$build/CMakeCache.txt"
}

is_built_with_libipt() {
	grep -q -e -DHWT_HAVE_LIBIPT=1 "$build/compile_commands.json"
}

# guest NAME: the path of a test program for the current architecture.
guest() {
	echo "$build/tests/guests/$1-$arch"
}

use_arch() {
	arch=$1
	need "qemu-$arch" "$arch-linux-gnu-gcc" jq
}

expect_equal() {
	[[ $1 == "$2" ]] || fail "${3:-the value} is '$1', not '$2'"
}

# expect_in FILE TEXT...
expect_in() {
	local file=$1 text
	shift
	for text; do
		grep -qF -- "$text" "$file" || fail "'$text' is not in $file: $(head -c 2000 "$file")"
	done
}

# run STATUS COMMAND...: runs it into the files out and err, and checks its exit status.
run() {
	local wanted=$1 status=0
	shift
	"$@" >out 2>err || status=$?
	((status == wanted)) || fail "$* gave status $status, not $wanted: $(head -c 2000 err)"
	! grep -qE 'Sanitizer|runtime error' err || fail "$*: $(cat err)"
}

record() {
	run 0 hwtrace record --emulate "$@"
}

# record_snapshot OPTION... -- COMMAND...: its last 16 KiB of trace. Decoding starts at the first sync
# point, and where that falls depends even on the size of the environment, so they must be frequent.
record_snapshot() {
	local event=cs_etm//u
	[[ $arch == aarch64 ]] || event=intel_pt/psb_period=0/u
	record -e $event -Se -m ,16K "$@"
}

# Renames the C library in perf.data, so that its code is missing.
lose_libc() {
	sed -i 's/libc\.so\.6/libc.gone/g' perf.data
}

# tell COMMAND: to a recorder that has --control fifo:control,ack.
tell() {
	echo "$1" >control
	read -r -d '' <ack
}

# reported FILTER [OPTION...]: a value from the JSON report.
reported() {
	local filter=$1
	shift
	hwtrace report --format json "$@" 2>report.err | jq -rc "$filter"
}

# calls_of FUNCTION [OPTION...]
calls_of() {
	reported "[.functions[] | select(.name == \"$1\") | .calls] | add" "${@:2}"
}

# fold [OPTION...]: makes the file `folded`, whose weights must add up to the total.
fold() {
	run 0 hwtrace export --format folded -o folded "$@"
	expect_equal "$(awk '{ sum += $NF } END { print sum }' folded)" "$(reported .instructions "$@")" "the sum of the weights"
}

# buffers: "OFFSET SIZE" of each AUXTRACE record in perf.data.
buffers() {
	local offset size
	hwtrace dump 2>err | awk '/PERF_RECORD_AUXTRACE / { print $1, $5 }' |
		while read -r offset size; do echo $((offset)) $((size)); done
}

# The recorder writes by the clock, so on a busy machine its first buffer may hold next to nothing.
largest_buffer() {
	buffers | sort -n -k2 | tail -n 1
}

# The engines that can decode perf.data, or the recording that the options name.
engines() {
	echo fast
	if is_built_with_libipt || [[ $(hwtrace info "$@" 2>&1) == *cs_etm* ]]; then
		echo reference
	fi
}

# The output must not depend on the engine, the number of threads or where the trace is cut.
# shellcheck disable=SC2120 # the tests pass options
expect_one_output() {
	local expected engine engines how ways=("-j2 --segment-size 1")
	is_sanitized || ways+=(-j1) # it takes long there, and runs no code that the other ways do not
	engines=$(engines "$@")
	expected=$(hwtrace decode --ns -F "comm,pid,cpu,time,$flow" -j1 --segment-size 0 "$@" 2>&1 | cksum)
	for engine in $engines; do
		for how in "${ways[@]}"; do
			# shellcheck disable=SC2086 # several words
			expect_equal "$(hwtrace decode --ns -F "comm,pid,cpu,time,$flow" --engine "$engine" $how "$@" 2>&1 | cksum)" \
				"$expected" "the checksum of decode --engine $engine $how"
		done
	done
	expected=$(reported 'del(.engine_bytes)' -j1 --segment-size 0 "$@" | cksum)
	for engine in $engines; do
		expect_equal "$(reported 'del(.engine_bytes)' --engine "$engine" -j2 --segment-size 1 "$@" | cksum)" \
			"$expected" "the checksum of report --engine $engine"
	done
}

# record_exactly STATUS OPTION... -- COMMAND...: records it, and checks that decoding gives just
# what QEMU ran. The command's output is left in guest.out.
record_exactly() {
	local status=$1 counts
	shift
	rm -rf answers
	run "$status" hwtrace record --emulate --known-answer answers "$@"
	mv out guest.out
	counts=$(hwtrace decode --per-thread --strict -F "$flow" 2>err | check-answers answers) ||
		fail "the flow of $* is not what QEMU ran: $(cat err)"
	rm -r answers
	expect_equal "$(reported '"\(.instructions) \(.branches) \(.gaps) \(.source)"')" "$counts 0 emulated"
	expect_one_output
}

# need_sampling [every-task]
need_sampling() {
	local reason
	reason=$(can-sample "$@" 2>&1) || skip "this user cannot sample: $reason"
}

# Branch lines in which hwtrace and perf's CoreSight decoder do not differ by design.
comparable_with_perf() {
	grep -v ' tr ' | sed 's/ return / jmp    /'
}

work=$(mktemp -d)
failures=$(mktemp)
trap 'on_error "${PIPESTATUS[*]}" "$BASH_COMMAND"' ERR
trap finish EXIT
cd "$work"
export HOME=$work # no build-ID cache, and no perf configuration
ulimit -c 0
[[ -z $arch ]] || use_arch "$arch"
# shellcheck source=/dev/null
source "$2"
"$3"
