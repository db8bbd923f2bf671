# shellcheck shell=bash disable=SC2154
# export --format pprof. The counts of lines are read off guests/inlined.c.

# shellcheck source=/dev/null
source "$source_dir/tests/format/consumers.sh"

each_arch_slow_pprof_agrees_with_report() {
	need go
	for_each_kind_of_trace expect_pprof_agrees
}

# Prints each sample as "INSTRUCTIONS FUNCTION:LINE...", innermost first. It needs no Go.
samples() {
	cat >profile.proto <<-'END'
		syntax = "proto3";
		message Profile {
			message Sample { repeated uint64 at = 1; repeated int64 value = 2; }
			message Line { uint64 function = 1; int64 line = 2; }
			message Location { uint64 location_id = 1; repeated Line frame = 4; }
			message Function { uint64 function_id = 1; int64 name = 2; }
			repeated Sample sample = 2;
			repeated Location location = 4;
			repeated Function named = 5;
			repeated string text = 6;
		}
	END
	gzip -dc profile.pb.gz | protoc --decode=Profile profile.proto | tee decoded | awk '
		$1 == "sample" { count++ }
		$1 == "at:" { stack[count] = stack[count] " " $2 }
		$1 == "value:" && !(count in weight) { weight[count] = $2 }
		$1 ~ /_id:$/ { id = $2 }
		$1 == "function:" { frames[id] = frames[id] " " $2 }
		$1 == "line:" { frames[id] = frames[id] ":" $2 }
		$1 == "name:" { name[id] = $2 }
		$1 == "text:" { gsub(/"/, ""); text[texts++] = $2 }
		END {
			for (i = 1; i <= count; i++) {
				row = weight[i]
				depth = split(stack[i], at, " ")
				for (j = 1; j <= depth; j++) {
					inlined = split(frames[at[j]], frame, " ")
					for (k = 1; k <= inlined; k++) {
						split(frame[k], part, ":")
						row = row " " text[name[part[1]]] ":" part[2]
					}
				}
				print row
			}
		}'
}

each_arch_stacks_have_inlined_frames_and_lines() {
	local stack
	need protoc
	stack="leaf:$(line_of 'WORK(7)') inner:$(line_of 'leaf();') middle:$(line_of 'inner();') outer:$(line_of 'middle();')"
	stack+=" main:$(line_of 'outer();')"
	record_inlined
	run 0 hwtrace export --format pprof -o profile.pb.gz
	samples >stacks
	expect_equal "$(awk '{ sum += $1 } END { print sum }' stacks)" "$(reported .instructions)"
	expect_in stacks "700 $stack " "5000 respond:$(line_of 'WORK(50)') finish:$(line_of 'respond();') handler:"
	expect_in decoded '"instructions"' '"time"' '"nanoseconds"' emulated
	cmp profile.pb.gz <(hwtrace export --format pprof -j1 -o - 2>err)

	# The callers of one call have their lines, though they run nothing in it.
	run 0 hwtrace export --format pprof -o profile.pb.gz --call "$(reported '.latency.slowest[0].id' --function leaf)"
	samples >stacks
	expect_in stacks "7 $stack "
}

each_arch_slow_pprof_lists_the_source() {
	need go
	record_inlined
	run 0 hwtrace export --format pprof -o profile.pb.gz
	run 0 go tool pprof -list '^middle$' profile.pb.gz
	expect_equal "$(awk '$1 $2 ~ /^[.0-9]+$/ && $2 != "." { print $1, $2, $4 }' out | sed -n '2,3p' | xargs)" \
		"2000 2000 WORK(20); . $(reported '.functions[] | select(.name == "inner") | .inclusive_instructions' --inline --children) inner();"
	run 0 go tool pprof -top profile.pb.gz
	expect_in out "Trace: emulated" "Type: instructions" "inner (inline)"

	record -- "$(guest stacks)"
	run 0 hwtrace export --format pprof -o profile.pb.gz
	run 0 go tool pprof -top profile.pb.gz
	expect_in out "File: stacks-$arch"
}

test_slow_too_many_stacks_are_sampled() {
	use_arch x86_64
	need go /usr/bin/time
	record -- "$(guest stacks-static)" branching
	run 0 /usr/bin/time -f %M -o peak hwtrace export --format pprof -o profile.pb.gz
	expect_in err "the lightest are sampled"
	is_sanitized || (($(<peak) < 256 * 1024)) || fail "it took $(<peak) KiB"
	in_report instructions --inline >wanted
	in_pprof instructions | join -t$'\t' wanted - >both
	expect_equal "$(wc -l <both)" "$(wc -l <wanted)" "the number of functions"
	expect_equal "$(awk -F'\t' '$2 != $4 || ($3 > 1e6 && ($5 - $3) ^ 2 > ($3 / 100) ^ 2)' both)" "" \
		"the list of functions whose own cost is wrong, or whose inclusive cost is 1% off"
}

test_slow_a_deep_stack_keeps_its_innermost_frame() {
	use_arch x86_64
	need go
	printf '%s\n' 'int down(int n) { return n ? 1 + down(n - 1) : 0; }' 'int main(void) { return !down(5000); }' >deep.c
	"$arch-linux-gnu-gcc" -g -static deep.c -o deep
	record -- ./deep
	run 0 hwtrace export --format pprof -o profile.pb.gz
	expect_in err "stacks of more than 4096 frames"
	in_report instructions --inline | cut -f1,2 >wanted
	in_pprof instructions | cut -f1,2 | diff wanted -
}

# The counts differ between compilers, so those on the page are not checked.
test_slow_the_recipe_works() {
	local line
	use_arch "$(uname -m)"
	need go callgrind_annotate sqlite3
	cp "$source_dir/examples/sort.c" .
	gcc -O2 -g sort.c -o prog
	while read -r line; do
		run 0 bash -c "${line/hwtrace record/hwtrace record --emulate}" </dev/null
		cat out >>shown
	done < <(sed -n '/^## Which lines do the work/,/^## What/s/^\$ //p' "$source_dir/docs/recipes.md")
	expect_in shown "%  insertion_sort" "numbers[at] = numbers[at - 1];" "=> sort.c:insertion_sort (1x)" "|$(calls_of compare)|"
}
