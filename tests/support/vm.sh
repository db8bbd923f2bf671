# shellcheck shell=bash disable=SC2154
# Helpers for tests that record in a virtual machine, through Linux's own drivers. docs/testing.md
# describes the hardware that they see.

[[ ! -e $build/vm-$arch.missing ]] || skip "$(cat "$build/vm-$arch.missing")"

declare -A pmus=([x86_64]=intel_pt [aarch64]=cs_etm)
pmu=${pmus[$arch]}
symfs=(--symfs "$build/vm-$arch/files")

# The hardware that a test gets if it does not care; and that which needs no flushing.
# shellcheck disable=SC2034 # for the tests
if [[ $arch == x86_64 ]]; then usual=pt direct=pt; else usual=etr direct=trbe; fi

# in_vm SETUP [SETTING...]: runs standard input there as a script, in this folder. It has $pmu;
#   start ARGUMENT... to record in the background, returning once that is under way; tell COMMAND;
#   fails STATUS FILE COMMAND..., which saves the command's messages; and few_kernel_symbols, which
#   saves each recorder seconds where the kernel's names do not matter.
in_vm() {
	{
		echo "load-drivers $*; pmu=$pmu"
		cat - /dev/fd/3 <<-'END'
			mkfifo /tmp/control.$$ /tmp/ack.$$
			exec 8<>/tmp/control.$$ 9<>/tmp/ack.$$
			tell() { echo "$1" >&8 && head -c 5 <&9 >/dev/null; }
			start() {
				hwtrace record --control "fifo:/tmp/control.$$,/tmp/ack.$$" "$@" &
				recorder=$!
				tell ping
			}
			few_kernel_symbols() { mount --bind /symbols /proc/kallsyms; }
			fails() {
				local wanted=$1 file=$2 status=0
				shift 2
				"$@" >"$file" 2>&1 || status=$?
				[ $status = "$wanted" ] || { cat "$file"; false; }
			}
		END
	} 3<&0 >job.sh
	"$source_dir/tests/vm/vm" run "$arch" "$build" || fail "in the virtual machine: $(tail -n 30 job.log)"
	! grep -E 'WARNING|BUG|Oops' kernel.log || fail "the kernel complained"
	! grep -rE --exclude=answers 'Sanitizer|runtime error' . || fail "a sanitizer complained"
}

# instructions_of [OPTION...]: lists "TID ADDRESS" for each, thread by thread. There must be no gap.
instructions_of() {
	hwtrace decode --per-thread --strict --itrace=i1i -F tid,ip "${symfs[@]}" "$@" >listing 2>decode.err ||
		fail "decode $*: $(cat decode.err)"
	awk 'NF == 2 { print $1, $2 }' listing
}

# expect_what_ran 'RECORDING [OPTION...]'...: after in_vm with answers=1. Together, and in that order,
# the recordings have just what QEMU ran in each thread while a trace unit was watching.
expect_what_ran() {
	local input
	for input; do
		# shellcheck disable=SC2086 # several words
		instructions_of -i $input
	done >decoded
	[[ -s answers ]] || fail "QEMU ran nothing under trace"
	cmp <(sort -s -n -k1,1 decoded) <(sort -s -n -k1,1 answers) ||
		fail "the decoded instructions are not those that QEMU ran"
}

# loops_in FILE [OPTION...]: how many rounds of `steps loop` it has, whole or not.
loops_in() {
	reported '[.functions[] | select(.name == "leaf").calls] | add / 100' "${symfs[@]}" -i "$@"
}

# calls_of_leaf_in FILE: their number in the output of perf script --itrace=b -F ip,sym,flags. On
# CoreSight, perf shows a call that an interrupt follows as the end of the trace, at the call's address.
calls_of_leaf_in() {
	local address
	address=$(sed -nE '/^ *call +[0-9a-f]+ known( |$)/ { s/^ *call +([0-9a-f]+) .*/\1/p; q }' "$1")
	grep -cE "^ *(call|tr end  hw int) +$address known( |\$)" "$1"
}

# expect_loops FILE COUNT [OPTION...]: it has just that many rounds of `steps loop`, each of them whole.
# A round is one call of known(), which calls leaf() 100 times.
expect_loops() {
	run 0 hwtrace report --format json "${symfs[@]}" -i "$1" "${@:3}"
	expect_equal "$(jq -c '[("known", "leaf") as $name | [.functions[] | select(.name == $name).calls] | add]' out)" \
		"[$2,$(($2 * 100))]" "in $1, the number of calls of known and leaf"
}
