# shellcheck shell=bash disable=SC2154
# Stacks after a switch. In every guest, heavy() has a shared helper do nine times the work of light().

# Reads lines of a stack and a weight. Prints how many times heavy's work() is light's, and the weight of any other.
ratio() {
	awk '{ weight[/heavy/ && !/light/ ? "heavy" : /light/ && !/heavy/ ? "light" : "other"] += $NF }
		END { printf "%.0f to 1, and %d", weight["light"] ? weight["heavy"] / weight["light"] : 0, weight["other"] }'
}

expect_nine_to_one() {
	fold "${@:2}"
	expect_equal "$(grep -E '[;.]work [0-9]+$' folded | ratio)" "9 to 1, and 0" "with $1, the work"
}

deepest() {
	awk -F';' 'NF > most { most = NF } END { print most }' folded
}

each_arch_every_way_to_switch() {
	local way
	for way in "ontop scheduler" "swapcontext nested" {swapcontext,ret,jump,longjmp}" direct" "jump threads"; do
		# shellcheck disable=SC2086
		record -- "$(guest coroutines)" $way
		expect_nine_to_one "$way"
		expect_equal "$(grep -o '.*;work ' folded | xargs)" "task;heavy;helper;work task;light;helper;work" "with $way, the stacks"
	done
}

each_arch_every_consumer_agrees() {
	local heavy light
	record --switch-every 5000 -C 0,1 -- "$(guest coroutines)" ret threads
	expect_equal "$(reported '.functions[] | select(.name == "helper") | .callers[] | "\(.name) \(.inclusive_instructions)"' --callers | ratio)" \
		"9 to 1, and 0" "--callers"

	# A call is whole across its suspensions, and has none of the others' instructions.
	heavy=$(reported '.functions[] | select(.name == "heavy") | .inclusive_instructions' --children)
	light=$(reported '.functions[] | select(.name == "light") | .inclusive_instructions' --children)
	expect_equal "$(printf 'heavy %d\nlight %d\n' "$heavy" "$light" | ratio)" "9 to 1, and 0" "--children"
	expect_equal "$(reported '.latency | [.calls, .cut_calls, .slowest[0].instructions]' --function heavy)" "[1,0,$heavy]"
	expect_equal "$(reported '.latency | [.calls, .cut_calls]' --function helper)" "[100,0]"

	expect_equal "$(hwtrace decode --itrace=i100ig -F ip,sym 2>err | awk -v RS= '$2 == "work" { gsub(/\n/, " "); print $0, 1 }' | ratio)" \
		"9 to 1, and 0" "the samples"
	expect_equal "$(hwtrace decode --calls -F ip 2>err | awk '$1 ~ /^(heavy|light)$/ { task = $1 } $1 == "work" { count[task]++ } END { print count["heavy"], count["light"] }')" \
		"50 50" "--calls"

	# On a timeline, each slice of work() lies within one of its own task.
	run 0 hwtrace export --format chrome -o timeline.json
	expect_equal "$(jq -c '[.traceEvents[] | select(.ph == "X")] | map(select(.name == "work")) as $work | [("heavy", "light") as $task |
		[.[] | select(.name == $task) as $outer | $work[] | select(.tid == $outer.tid and .ts > $outer.ts and .ts < $outer.ts + $outer.dur)] | length]' timeline.json)" \
		"[50,50]" "the timeline"
}

each_arch_the_last_stack_is_the_coroutine_s() {
	local time
	record -C 0 --switch-every 2000 -- "$(guest coroutines)" ret direct
	time=$(hwtrace decode --itrace=i1000ig -F time,ip,sym --ns 2>err | awk -v RS= '$3 == "work" && /heavy/ && ++seen == 100 { print $1 + 0 == 0 ? $1 : substr($1, 1, length($1) - 1) }')
	run 0 hwtrace decode --last 1 --full-stack --time ",$time"
	expect_equal "$(grep -oE '\b(helper|heavy|light|task)\b' out | tail -n 3 | xargs)" "helper heavy task"
}

# Only the last of each call's five rounds is followed by a return.
each_arch_what_no_return_shows_is_unknown() {
	record -- "$(guest coroutines)" ret endless
	fold
	expect_equal "$(grep ';work ' folded | grep -v '^\[unknown\];helper;work ' | ratio)" "9 to 1, and 0"
	expect_in folded "[unknown];helper;work "
}

each_arch_no_frame_is_another_coroutine_s() {
	local way
	for way in swapcontext jump; do
		record -- "$(guest coroutines)" $way wandering
		fold
		expect_in folded ";heavy;wander;wander;probe_heavy " ";light;wander;wander;probe_light "
		expect_equal "$(grep -cE ';heavy;.*probe_light|;light;.*probe_heavy' folded)" 0 "with $way, the number of wrong stacks"
		expect_equal "$(grep probe_ folded | grep -cvE '^(task|\[unknown\]);')" 0 "with $way, the number of stacks without a root"
	done
}

# Here the other coroutine may have been suspended before the trace began, so only returns count.
each_arch_a_trace_that_starts_late() {
	local way
	for way in swapcontext ret; do
		record_snapshot -- "$(guest coroutines)" $way direct
		fold
		expect_equal "$(awk '/;heavy;helper;work / { heavy = $NF } /;light;helper;work / { light = $NF } END { printf "%.0f", heavy / light }' folded)" 9 "with $way, the ratio"
	done
}

each_arch_a_stripped_program() {
	local work heavy light
	need "$arch-linux-gnu-strip"
	"$arch-linux-gnu-strip" -o stripped "$(guest coroutines)"
	"$arch-linux-gnu-nm" "$(guest coroutines)" | sed 's/^0*//' >names
	work=$(awk '$3 == "work" { print $1 }' names)
	heavy=$(awk '$3 == "heavy" { print $1 }' names)
	light=$(awk '$3 == "light" { print $1 }' names)
	record -- ./stripped jump direct
	fold
	expect_equal "$(grep "+0x$work " folded | sed "s/+0x$heavy;/ heavy /; s/+0x$light;/ light /" | ratio)" "9 to 1, and 0"
}

each_arch_cxx_coroutines_and_exceptions() {
	need "$arch-linux-gnu-g++"
	record -- "$(guest awaits)"
	expect_nine_to_one "C++20 coroutines"
	record -- "$(guest coroutine-throws)"
	expect_nine_to_one "exceptions"
}

each_arch_workers_engines_and_cuts_make_no_difference() {
	local engine
	record --switch-every 3000 -C 0,1 -- "$(guest coroutines)" swapcontext wandering
	fold -j1 --segment-size 0
	mv folded whole
	for engine in $(engines); do
		fold -j2 --segment-size 1 --engine "$engine"
		cmp folded whole
	done
}

each_arch_slow_go() {
	need go
	GOCACHE=$PWD/cache GOARCH=$([[ $arch == aarch64 ]] && echo arm64 || echo amd64) \
		go build -o goroutines "$source_dir/tests/guests/goroutines.go"
	GOMAXPROCS=1 record -- ./goroutines
	expect_nine_to_one "one thread"
	GOMAXPROCS=4 record -- ./goroutines
	fold
	expect_equal "$(grep '\.work [0-9]*$' folded | grep -v '^\[unknown\];main.helper' | ratio)" "9 to 1, and 0"

	# Its stacks grow, and signals preempt it. Its own recursion is 21 deep.
	record -- ./goroutines deep
	fold
	(($(deepest) < 60)) || fail "the depth creeps to $(deepest)"
}

test_slow_node() {
	use_arch "$(uname -m)"
	need node
	record -- node --perf-basic-prof --interpreted-frames-native-stack "$source_dir/tests/guests/tiers.js"
	fold
	(($(stat -c %s folded) < 64 << 20)) || fail "the folded text has $(stat -c %s folded) bytes"
	sed -E 's/(JS|LazyCompile|Function):[~^*+]?([a-z]+) [^;]*tiers.js[:0-9]*/\2/g' folded >named
	expect_in named ";guarded;middle;thrower " ";guarded;handler " ";sum;add "
	expect_equal "$(grep -cE ';(middle|thrower);.*;?handler ' named)" 0 "the number of stacks that outlast a throw"
}
