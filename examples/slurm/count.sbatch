#!/usr/bin/env bash
# One task of count-fleet's job array: counts one shard of one recording.
#SBATCH --job-name=hwtrace-count
#SBATCH --cpus-per-task=1
#SBATCH --mem=512M
#SBATCH --output=/dev/null
set -euo pipefail

work=$1 job=$(($2 + SLURM_ARRAY_TASK_ID)) shards=$3
shift 3
exec 2>"$work/$job.log"

recording=$(sed -n "$((job / shards + 1))p" "$work/recordings")
[[ $recording != @* ]] || recording=./$recording # which would name a list
exec hwtrace export --format counts --shard "$((job % shards))/$shards" --jobs "$SLURM_CPUS_PER_TASK" \
	--input "$recording" --output "$work/$job.counts" "$@"
