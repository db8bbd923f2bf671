# shellcheck shell=bash disable=SC2154
# The example for Slurm, in examples/slurm/.

# shellcheck source=/dev/null
source "$source_dir/tests/session/lib.sh"

example=$source_dir/examples/slurm

# Three recordings with awkward names, in `list` as an editor on Windows saves it, and their counts.
record_fleet() {
	local name
	use_arch x86_64
	# shellcheck disable=SC2016 # it must stay text
	names=('web 1.data' "it's \"\$(touch ran)\" %a\\.data" '@db*.data')
	for name in "${names[@]}"; do
		record -o "$name" -- "$(guest threads)"
	done
	printf '%s\r\n' $'\xef\xbb\xbf# the fleet' "${names[@]}" '' >list
	run 0 hwtrace export --format counts -i @list -o expected
}

test_the_jobs_without_slurm() {
	local task
	record_fleet
	mkdir 'work dir'
	printf '%s\n' "${names[@]}" >'work dir/recordings'
	for task in {0..5}; do
		SLURM_ARRAY_TASK_ID=$task SLURM_CPUS_PER_TASK=1 bash "$example/count.sbatch" 'work dir' 0 2
	done
	bash "$example/merge.sbatch" 'work dir' 6 sum
	cmp sum expected
}

count_fleet() {
	run "$1" "$source_dir/tests/tools/with-slurm" "$example/count-fleet" "${@:2}"
}

test_slow_on_a_real_slurm() {
	PATH=$PATH:/usr/sbin
	need slurmctld slurmd sbatch munged ip
	unshare --net --pid --fork true 2>/dev/null || skip "this user cannot make namespaces"
	record_fleet
	mkdir "no 'files'"
	count_fleet 0 list 4 "the %j 'sum'" --symfs "no 'files'"
	expect_in err "submitted 12 jobs" "merged 12 of 12 inputs"
	cmp "the %j 'sum'" expected
	[[ ! -e ran && $(echo the*) == "the %j 'sum'" ]] || fail "it left $(ls)"

	echo 'lost one.data' >>list
	count_fleet 1 list 1 part
	expect_in err "shard 0/1 of lost one.data failed" "merged 3 of 4 inputs"
	cmp part expected
}
