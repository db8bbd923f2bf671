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

quotient() {
	awk "BEGIN { print $1 / $2 }"
}

# median_pair PAIRS COMMAND... -- COMMAND...: the two times of the pair with the median ratio. The
# commands take turns, so that they meet the same load. On a shared machine one core is quiet far more
# often than both, so their shortest times would not be comparable.
median_pair() {
	local pairs=$1 first=() pair one other
	for ((pair = 2; pair <= $#; pair++)); do
		[[ ${!pair} != -- ]] || break
		first+=("${!pair}")
	done
	shift "$pair"
	for ((pair = 0; pair < pairs; pair++)); do
		one=$(best_seconds 1 "${first[@]}")
		other=$(best_seconds 1 "$@")
		echo "$(quotient "$one" "$other") $one $other"
	done | sort -g | sed -n "$(((pairs + 1) / 2))s/^[^ ]* //p"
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

# record OUTPUT ARGUMENT...
record() {
	"$hwtrace" record --emulate -o "$@" >/dev/null 2>errors || die "recording failed: $(cat errors)"
}

count() {
	"$hwtrace" report -i "$1" --strict --format json 2>/dev/null | jq ".$2"
}
