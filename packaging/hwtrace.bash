# shellcheck shell=bash
# Completion for hwtrace. Commands and flags come from its --help, so they are always its own.

_hwtrace() {
	local word=${COMP_WORDS[COMP_CWORD]} flag=${COMP_WORDS[COMP_CWORD - 1]} command=${COMP_WORDS[1]} choices=

	if ((COMP_CWORD == 1)); then
		choices=$("$1" --help | sed -n '/^  hwtrace/!s/^  \([a-z]*\) .*/\1/p')
	elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
		[[ $flag != -- || $word == */* ]] || choices=$(compgen -c -- "$word")
	elif [[ $word == -* ]]; then
		choices=$("$1" "$command" --help 2>/dev/null | grep -E '^ +-' | grep -oE -- '--[a-z][a-z-]+')
	else
		case "$command $flag" in
		"export --format") choices="perfetto chrome folded flamegraph autofdo llvm bolt lcov counts" ;;
		"decode --format") choices="text jsonl" ;;
		"report --format") choices="text json" ;;
		*" --engine") choices="auto fast reference" ;;
		*" --raw") choices="intel_pt cs_etm" ;;
		*" --weight") choices="instructions time" ;;
		"test test") choices="coresight intel-pt record" ;;
		esac
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _hwtrace hwtrace
