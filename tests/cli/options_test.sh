# shellcheck shell=bash disable=SC2154
# The parser, --help, the manual pages and both shells' completions must know the same options.

commands=(record decode report annotate diff replay info dump export inject archive doctor test)

# entries INDENT: each option of a list, without its description: "-o, --output FILE".
entries() {
	sed -nE "s/^ {$1}((-[a-zA-Z], )?--[a-z-]+(, --[a-z-]+)?([=[][^ ]*| [A-Z][^ ]*| fifo.*)?).*/\1/p"
}

# listed COMMAND: the entries of its help.
listed() {
	hwtrace "${1/doctor/record}" --help | entries 2,6
}

# long_names COMMAND: from its help, which mentions an alias in the description.
long_names() {
	{
		listed "$1"
		hwtrace "$1" --help | sed -n 's/.*also spelled //p'
		echo --help
	} | grep -oE -- '--[a-z-]+' | sort
}

# The builtin works only at a prompt.
compopt() {
	echo "compopt $*"
}

# by_bash LINE: what completes it. As bash does, this splits words at = too.
by_bash() {
	local COMP_LINE="hwtrace $1" COMP_WORDS COMP_CWORD COMPREPLY
	read -ra COMP_WORDS <<<"${COMP_LINE//=/ = }"
	[[ $1 != *' ' ]] || COMP_WORDS+=('')
	COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
	_hwtrace hwtrace
	echo "${COMPREPLY[*]}"
}

# by_zsh WORD...: what the script hands to zsh's completion system. install_test.sh uses a real prompt.
by_zsh() {
	zsh -f -c '
		compset() { }
		_describe() { print -l -- ${${(P)2}%%:*} }
		_files() { print files $@ }
		_normal() { print command $words $CURRENT }
		words=(hwtrace "$@") CURRENT=$(($# + 1))
		source $0' "$source_dir/packaging/hwtrace.zsh" "$@"
}

# verdict COMMAND OPTION: whether the parser finds it unknown, lacking its argument, or whole. A
# word that is no option ends the command line, so that nothing runs.
verdict() {
	run 2 hwtrace "$1" "$2" --stop --stop=here
	case $(<err) in
	*"has no option $2"*) echo unknown ;;
	*"has no option --stop=here"*) echo needs-argument ;;
	*"has no option --stop"*) echo whole ;;
	*--stop*) echo needs-argument ;;
	*) fail "hwtrace $1 $2 --stop says: $(<err)" ;;
	esac
}

test_the_parser_takes_what_help_lists() {
	local command entry option expected
	for command in "${commands[@]}"; do
		while read -r entry; do
			for option in $(tr ' ' '\n' <<<"$entry" | grep -oE -- '^-[a-zA-Z-]+'); do
				expected=whole
				[[ ! $entry =~ --[a-z-]+\ [^-] || $option == -g ]] || expected=needs-argument
				expect_equal "$(verdict "$command" "$option")" $expected "$command $option"
			done
		done < <(listed "$command")
	done
	expect_equal "$(verdict report --inclusive)" whole
}

test_the_parser_takes_no_other_letter() {
	local command letter entries
	for command in record decode; do
		entries=$(listed $command)
		for letter in {a..g} {i..z} {A..Z}; do
			[[ $entries == *"-$letter, --"* ]] ||
				expect_equal "$(verdict $command "-$letter")" unknown "$command -$letter"
		done
	done
}

test_a_unique_start_of_a_name_is_enough() {
	expect_equal "$(verdict decode --per)" whole
	expect_equal "$(verdict report --incl)" whole
	expect_equal "$(verdict record --trigger)" needs-argument "a name that starts another"
	expect_equal "$(verdict report --c)" unknown "the start of two names"
	expect_equal "$(verdict record --o)" needs-argument "--output, which is older than --only-in"
	expect_equal "$(verdict record --v)" whole "--verbose, which is older than --vmlinux"
	expect_equal "$(verdict export --in)" needs-argument "--input, which is older than --inline"
}

test_the_manual_pages_list_what_help_does() {
	local command
	need man
	"$source_dir/packaging/manual" hwtrace man1
	for command in "${commands[@]}"; do
		[[ $command != doctor ]] || continue # both refer to those of record
		MANWIDTH=200 man -l "man1/hwtrace-$command.1" >page
		expect_equal "$(entries 7 <page)" "$(listed "$command")" "the options of $command"
	done
	expect_equal "$(listed inject | head -n 3)" $'-o, --output FILE\n--strip\n--itrace=LETTERS'
}

test_bash_completes_what_help_lists() {
	local command
	# shellcheck source=/dev/null
	source "$source_dir/packaging/hwtrace.bash"
	for command in "${commands[@]}"; do
		expect_equal "$(by_bash "$command --" | tr ' ' '\n' | sort)" "$(long_names "$command")" "the options of $command"
	done
	expect_equal "$(by_bash 'report --format ')" "text json"
	expect_equal "$(by_bash 'decode --format=')" "text jsonl"
	expect_equal "$(by_bash 'decode --time=1,2 --eng=r')" reference
	expect_equal "$(by_bash 'record -ve cpu')" cpu-clock
	expect_equal "$(by_bash 'record --emulate -- hwtrac' | tr ' ' '\n' | grep -x hwtrace | uniq)" hwtrace
	expect_equal "$(by_bash 'record ls --em')" "compopt -o default" "an option of the traced program"
	expect_equal "$(by_bash 'report -i ')" "compopt -o default"
	expect_equal "$(by_bash 'report --symfs ')" "compopt -o dirnames"
	expect_equal "$(by_bash 'test c')" coresight
}

test_zsh_completes_what_help_lists() {
	local command
	need zsh
	for command in "${commands[@]}"; do
		expect_equal "$(by_zsh "$command" -- | sort)" "$(long_names "$command")" "the options of $command"
	done
	expect_equal "$(by_zsh '' | xargs)" "${commands[*]}"
	expect_equal "$(by_zsh report --format '' | xargs)" "text json"
	expect_equal "$(by_zsh report -i '')" files
	expect_equal "$(by_zsh report --symfs '')" "files -/"
	expect_equal "$(by_zsh record -o x -- ls -)" "command ls - 2"
}

test_each_completed_value_is_accepted() {
	local pair value count=0
	for pair in "export --format" "export --weight" "decode --format" "report --format" "info --raw" \
		"report --engine" "record --call-graph" "record --event"; do
		# shellcheck disable=SC2086 # two words
		for value in $(hwtrace --complete $pair '' | tail -n +2); do
			run 0 hwtrace $pair "$value" --help
			count=$((count + 1))
		done
	done
	((count >= 25)) || fail "only $count values were offered"
}

# expect_same_meaning COMMAND SHORT LONG [ARGUMENT...]
expect_same_meaning() {
	cmp <(hwtrace "$1" "$2" "${@:4}" 2>err) <(hwtrace "$1" "$3" "${@:4}" 2>err)
}

test_abbreviations_keep_their_meaning_beside_newer_options() {
	use_arch x86_64
	record -- "$(guest counted)"
	expect_same_meaning decode --ca --calls
	expect_same_meaning decode --cal --calls
	expect_same_meaning report --ca --callers
	expect_same_meaning export --in --input perf.data --format folded -o -
}
