# shellcheck shell=bash disable=SC2034
# What the benchmarks share. They work in an empty folder, and take the build's as their argument.
set -euo pipefail
export LC_ALL=C
unset DEBUGINFOD_URLS

build=$(realpath "${1:-$(dirname "$0")/../build}")
hwtrace=$build/hwtrace
source_dir=$(realpath "$(dirname "$0")/..")
corpus=$(realpath -m "${HWTRACE_CORPUS:-$source_dir/../shared/corpus}")
missed=0

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

die() {
	echo "bench: $*" >&2
	exit 1
}

# best_seconds RUNS COMMAND...: the shortest time of the whole process, its output thrown away.
best_seconds() {
	local runs=$1 best=0 start took
	shift
	while ((runs--)); do
		start=${EPOCHREALTIME/./}
		"$@" >/dev/null 2>errors || die "$* failed: $(cat errors)"
		took=$((${EPOCHREALTIME/./} - start))
		((best && best <= took)) || best=$took
	done
	awk "BEGIN { printf \"%.4f\", $best / 1e6 }"
}

peak_mib() {
	/usr/bin/time -o peak -f %M "$@" >/dev/null 2>errors || die "$* failed: $(cat errors)"
	echo $((($(cat peak) + 1023) / 1024))
}

# judge CONDITION: sets $verdict.
judge() {
	verdict=ok
	awk "BEGIN { exit !($1) }" || verdict=MISSED missed=1
}

count() {
	"$hwtrace" report -i "$1" --strict --format json 2>/dev/null | jq ".$2"
}
