# shellcheck shell=bash disable=SC2154
# Runs the commands of docs/recipes.md as they stand there.

each_arch_every_recipe_works() {
	local line count=0 pmus=/sys/bus/event_source/devices
	PATH=/usr/lib/llvm-19/bin:$PATH
	need llvm-profgen perf2bolt create_gcov genhtml
	[[ ! -e $pmus/intel_pt && ! -e $pmus/cs_etm ]] || skip "this machine would trace in hardware"
	"$arch-linux-gnu-gcc" -O1 -gdwarf-4 "$source_dir/examples/sort.c" -o prog
	# shellcheck disable=SC2016 # the backquotes are Markdown's
	while read -r line; do
		run 0 bash -c "$line" </dev/null
		count=$((count + 1))
	done < <(sed -n '/^```sh/,/^```/{/^```/!p}' "$source_dir/docs/recipes.md")
	((count > 20)) || fail "only $count commands were found"
	for line in prog.{pftrace,json,svg,folded,prof,fdata,gcov} coverage/*/sort.c.func.html; do
		grep -qa insertion_sort "$line" || fail "$line does not name the busiest function"
	done
}

# The numbers of the blocks are those for x86-64.
test_the_compilers_recipes_print_what_the_page_shows() {
	local line pmus=/sys/bus/event_source/devices
	use_arch x86_64
	need clang-19 ld.lld-19 llvm-profgen-19
	[[ $(uname -m) == x86_64 && ! -e $pmus/intel_pt ]] || skip "this machine would not emulate x86-64"
	cp "$source_dir/examples/sort.c" prog.c
	# shellcheck disable=SC2016 # the backquotes are Markdown's
	sed -n '/^## Feed the compiler/,/^## /{/^```console/,/^```/{/^```/!p}}' "$source_dir/docs/recipes.md" >page
	expect_in page llvm-context propeller
	while read -r line; do
		run 0 bash -c "$line" </dev/null
		echo "\$ $line"
		[[ $line == "hwtrace record"* ]] || cat out
	done < <(sed -n 's/^\$ //p' page) >printed
	diff page printed
}

# Puts a redis-server that has line tables on the PATH.
find_redis() {
	local id status=0
	need redis-cli redis-server readelf
	id=$(readelf -n "$(command -v redis-server)" | sed -n 's/.*Build ID: //p')
	[[ ! -e /usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug ]] || return 0
	need apt-get dpkg-source make
	"$source_dir/tests/tools/build-redis" "$build/redis" || status=$?
	((status != 69)) || skip "neither redis-tools-dbgsym nor Debian's source of redis is to be had"
	((status == 0)) || fail "redis could not be built"
	PATH=$build/redis:$PATH
}

# block LANGUAGE: that block of the recipe, with a free port in place of the page's.
block() {
	sed -n "/^## Why was this request slow/,/^## /{/^\`\`\`$1/,/^\`\`\`/{/^\`\`\`/!p}}" "$source_dir/docs/recipes.md" |
		sed "s/\b7777\b/$port/"
}

test_one_slow_request_among_ten_thousand_in_redis() {
	local port commands server page pmus=/sys/bus/event_source/devices
	use_arch "$(uname -m)"
	need python3
	[[ ! -e $pmus/intel_pt && ! -e $pmus/cs_etm ]] || skip "this machine would trace in hardware"
	find_redis
	port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
	mapfile -t commands < <(block console | sed -n 's/^\$ //p')
	expect_equal ${#commands[@]} 3 "the number of commands"

	# The client must not start until the port is known to be this server's.
	touch log
	bash -c "exec ${commands[0]}" >log 2>&1 &
	server=$!
	until grep -q 'Ready to accept connections' log; do
		kill -0 $server 2>/dev/null || fail "redis did not start: $(<log)"
		sleep 0.2
	done
	bash -e <(block bash) >replies
	wait $server
	expect_equal "$(grep -cx 1 replies)" 10000 "the number of members added"

	run 0 bash -c "${commands[1]}"
	expect_in out "10,000 whole calls" "  ${commands[2]}"
	run 0 bash -c "${commands[2]}"
	grep -A2 -m1 'in setTypeAdd' out | cut -c44- >parting
	expect_equal "$(grep -A1 'where they part' out | sed -n '2s/.*  //p')" "$(head -n 1 parting)" "the largest parting"
	expect_in parting t_set.c: "before calls intsetAdd" "after calls setTypeConvert"

	# Other versions have other line numbers.
	[[ $(redis-server --version) == *v=7.0.15* ]] || return 0
	for page in README.md docs/recipes.md; do
		grep -A2 'in setTypeAdd' "$source_dir/$page" | cut -c44- | diff - parting
	done
}
