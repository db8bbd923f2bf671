#compdef hwtrace
# Completion for hwtrace, which answers from its table of options: see cli/complete.h.

local -a answer choices

answer=( ${(f)"$(command ${~words[1]} --complete "${(@)words[2,CURRENT]}" 2>/dev/null)"} )
if [[ $answer[1] == command* ]]; then
	local skipped=$(( CURRENT - ${answer[1]#command } ))
	shift $skipped words
	(( CURRENT -= skipped ))
	_normal
	return
fi

compset -P 1 '--*='
case $answer[1] in
words)
	choices=( ${${answer[2,-1]//:/\\:}/$'\t'/:} )
	_describe hwtrace choices
	;;
folders) _files -/ ;;
*) _files ;;
esac
