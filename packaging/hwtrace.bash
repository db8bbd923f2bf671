# shellcheck shell=bash
# Completion for hwtrace, which answers from its table of options: see cli/complete.h.

_hwtrace() {
	local word=${COMP_WORDS[COMP_CWORD]} line=${COMP_LINE-${COMP_WORDS[*]}} words=() answer=() part

	# bash also splits words at characters such as = and :, so join such parts again.
	for part in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
		if [[ ${#words[@]} -eq 0 || $line == [[:space:]]* ]]; then
			words+=("$part")
		else
			words[-1]+=$part
		fi
		line=${line#*"$part"}
	done
	[[ $word != = ]] || word=

	mapfile -t answer < <(command "${1/#\~\//$HOME/}" --complete "${words[@]:1}" 2>/dev/null)
	COMPREPLY=()
	case ${answer[0]-} in
	words)
		answer=("${answer[@]%%$'\t'*}")
		mapfile -t COMPREPLY < <(compgen -W "${answer[*]:1}" -- "$word")
		;;
	folders) compopt -o dirnames ;;
	"command 1")
		[[ $word == */* ]] || mapfile -t COMPREPLY < <(compgen -c -- "$word")
		compopt -o default
		;;
	*) compopt -o default ;;
	esac 2>/dev/null # compopt complains unless readline is the caller
	return 0
}

complete -F _hwtrace hwtrace
