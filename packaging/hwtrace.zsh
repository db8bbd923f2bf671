#compdef hwtrace
# Commands and flags come from the program's --help, so they are always its own.

local -a lines choices

if (( CURRENT == 2 )); then
	lines=( ${(M)${(f)"$($words[1] --help)"}:#  [a-z]*} )
	choices=( ${${${lines:#  hwtrace *}#  }/ ##/:} )
	_describe command choices
elif (( $words[(i)--] < CURRENT )); then
	local end=$words[(i)--]
	shift $end words
	(( CURRENT -= end ))
	_normal
elif [[ $words[CURRENT] == -* ]]; then
	lines=( ${(M)${(f)"$($words[1] $words[2] --help 2>/dev/null)"}:# ##-*} )
	choices=( ${(u)${(M)${=lines}:#--[a-z]*}%%[^a-z-]*} )
	compadd -a choices
else
	case "$words[2] $words[CURRENT-1]" in
	"export --format") compadd perfetto chrome folded flamegraph autofdo llvm bolt lcov counts ;;
	"decode --format") compadd text jsonl ;;
	"report --format") compadd text json ;;
	*" --engine") compadd auto fast reference ;;
	*" --raw") compadd intel_pt cs_etm ;;
	*" --weight") compadd instructions time ;;
	"test test") compadd coresight intel-pt record ;;
	*) _files ;;
	esac
fi
