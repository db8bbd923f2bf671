#!/usr/bin/env bash
# The last job of count-fleet: merges the other jobs' counts.
#SBATCH --job-name=hwtrace-merge
#SBATCH --mem=512M
#SBATCH --output=/dev/null
set -euo pipefail

work=$1 jobs=$2 output=$3
exec 2>"$work/merge.log"

# A list has no limit on its length, as a command line has.
for ((job = 0; job < jobs; job++)); do
	echo "$work/$job.counts"
done >"$work/counts"
exec hwtrace export --format counts --input "@$work/counts" --output "$output"
