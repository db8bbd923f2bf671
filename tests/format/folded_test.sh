# shellcheck shell=bash disable=SC2154

# How many stacks end in one of the two functions, and the weight of all stacks.
summary() {
	awk '$1 ~ /xxx$/ { lines++ } { weight += $NF } END { print lines, weight }'
}

test_long_light_stacks_are_counted_in_their_callers() {
	local name total lines weight
	use_arch x86_64
	name=$(printf 'x%.0s' {1..600})
	cat >tree.c <<-END
		void b$name(int depth);
		void a$name(int depth) { if (depth) a$name(depth - 1), b$name(depth - 1); }
		void b$name(int depth) { if (depth) a$name(depth - 1), b$name(depth - 1); }
		int main(void) { a$name(13); }
	END
	x86_64-linux-gnu-gcc -static tree.c -o tree
	record -- ./tree
	total=$(reported .instructions)

	# A binary tree of 14 levels, in about 128 MB.
	expect_equal "$(hwtrace export --format folded --no-size-limit -o - 2>err | summary)" "$(((1 << 14) - 1)) $total"
	run 0 hwtrace export --format folded -o stacks
	expect_in err "counted in their callers" --no-size-limit
	(($(stat -c %s stacks) < 17 << 20)) || fail "the stacks take $(stat -c %s stacks) bytes"
	read -r lines weight < <(summary <stacks)
	((lines > 1000)) || fail "only $lines stacks are left"
	expect_equal "$weight" "$total"

	run 2 hwtrace export --format flamegraph --no-size-limit -o graph.svg
	expect_in err "goes with" folded
}
