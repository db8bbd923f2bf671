# shellcheck shell=bash disable=SC2154
# --itrace=G and L, on Linux's own drivers. A sample in spin() of guests/paths.c has registers that
# say by which path it was called, and how often it has looped since.

# shellcheck source=/dev/null
source "$source_dir/tests/support/vm.sh"

declare -A registers=([x86_64]="DI SI" [aarch64]="X0 X1")

# The times of the samples that fit two interrupts: another one follows at the same address, with no
# timestamp between the two. That happens on a busy host, where the timer's interrupts pile up.
ambiguous_samples() {
	hwtrace decode --symfs . --ns --itrace=b -F time,flags,ip 2>err | tr -d .: |
		awk 'NF == 2 { time = $1; address = $2; resumed = 0 }
			/tr strt/ && !resumed { resumed = $1 }
			/tr end  async/ && $1 == resumed && $NF == address { print time }'
}

# For each sample in spin(): whether its stack and its last branches are as its registers say.
judge_samples() {
	local path rounds
	read -r path rounds <<<"${registers[$arch]}"
	jq -r --arg path "$path" --arg rounds "$rounds" --slurpfile ambiguous <(ambiguous_samples) '
		def number: ltrimstr("0x") | explode | reduce .[] as $c (0; 16 * . + $c - (if $c > 96 then 87 else 48 end));
		select(.sym == "spin") | (.registers | with_entries(.key |= ascii_upcase)) as $r |
		if .unplaced and (.time | IN($ambiguous[])) then empty
		elif .unplaced then "unplaced"
		elif ([.stack[].sym] | join(" ") | startswith(["spin left main", "spin middle right main"][($r[$path] | number) - 1]) | not) then "wrong stack"
		elif ([.last_branches[].sym == "spin"] | index(false)) != ([20 - ($r[$rounds] | number), 19] | min) then "wrong branches"
		else "right\($r[$path])" end' "$1" | sort -u | xargs
}

fields=(--ns -F "time,ip,sym,brstack")

# Of the samples in spin(), in perf script's text: the time, the callers up to main, and 8 branches.
# perf also lists where tracing ended and started, with an address of 0.
callers_and_branches() {
	awk '/:/ { line = $1 }
		$2 ~ /^(left|middle|right|main)$/ { line = line " " $2 }
		/\// {
			for (i = n = 1; i <= NF && n <= 8; i++)
				if (split($i, ends, "/") && ends[1] != "0x0" && ends[2] != "0x0" && n++)
					line = line " " ends[1] ">" ends[2]
			print line
		}' | sort | join - in_spin
}

each_vm_samples_get_their_stacks_and_branches_from_the_trace() {
	cp "$(guest paths)" paths
	echo "${registers[$arch]/ /,}" >registers
	in_vm "$direct" <<-'END'
		taskset -p 1 $$
		hwtrace record -e $pmu//u -e cpu-clock/period=1000000/u --user-regs="$(cat registers)" -m ,16M -- ./paths 100 500
	END
	run 0 hwtrace decode --symfs . --itrace=GL --format jsonl
	mv out samples
	expect_equal "$(judge_samples samples)" "right0x1 right0x2"
	run 0 hwtrace decode --symfs . --itrace=GL --format jsonl --engine "$(engines | tail -n 1)" -j2 --segment-size 1
	cmp samples out

	# inject writes the same, and leaves the rest of each sample as it was.
	run 0 hwtrace inject --symfs . --itrace=GL --strip -o new.data
	run 0 hwtrace decode -i new.data --symfs . --format jsonl
	cmp <(jq -c 'del(.unplaced)' samples) <(jq -c . out)

	run 0 hwtrace decode --symfs . --itrace=G2L3 --format jsonl
	expect_equal "$(jq -r 'select(.sym == "spin" and (.unplaced | not)) | "\(.stack | length),\(.last_branches | length)"' out | sort -u)" 2,3

	need_perf
	install -D paths root/job/paths
	hwtrace decode --symfs . -F time,ip,sym --ns --itrace=e 2>err | awk '$3 == "spin" { print $1 }' | sort >in_spin
	hwtrace decode --symfs . "${fields[@]}" --itrace=GL 2>err | callers_and_branches >ours
	[[ -s ours ]] || fail "there is nothing to compare"
	perf script --symfs root "${fields[@]}" -i new.data 2>err | callers_and_branches | cmp - ours
	[[ $arch == x86_64 ]] || return 0 # perf has G and L only for Intel PT
	perf script --symfs root "${fields[@]}" --itrace=GL 2>err | callers_and_branches | cmp - ours
}
