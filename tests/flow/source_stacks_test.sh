# shellcheck shell=bash disable=SC2154
# Call stacks as the source has them. The answers are read off guests/inlined.c.

record_inlined() {
	"$arch-linux-gnu-gcc" -O2 -g -Wl,-z,lazy "$source_dir/tests/guests/inlined.c" -o program
	record "$@" -- ./program
}

# folded [OPTION...]: the stacks from main() on.
folded() {
	hwtrace export --format folded --inline -o - "$@" 2>err | sed -n 's/.*;main;/main;/p'
}

# latency FUNCTION [OPTION...]: the number of its whole calls, and the instructions of the slowest.
latency() {
	reported '.latency | "\(.calls) \(.slowest[0].instructions)"' --function "$@"
}

inclusive() {
	reported ".functions[] | select(.name == \"$1\") | .inclusive_instructions" --children "${@:2}"
}

each_arch_inlined_functions_have_frames() {
	record_inlined --switch-every 3000 -C 0,1
	folded >stacks
	expect_in stacks "main;outer;middle 2500" "main;outer;middle;inner 4100" "main;outer;middle;inner;leaf 800" \
		"main;outer;both 1100" "main;both 1200"
	folded -j2 --segment-size 1 | cmp - stacks
	folded --engine "$(engines | tail -n 1)" | cmp - stacks
	expect_equal "$(hwtrace export --format folded --inline -o - 2>err | awk '{ sum += $NF } END { print sum }')" \
		"$(reported .instructions)" "the sum of the weights"
	expect_equal "$(inclusive middle --inline)" $((2500 + 4100 + 800))
	expect_equal "$(reported '.functions[] | select(.name == "inner") | [.callers[], .callees[] | .name, .calls]' --inline --callers)" \
		'["middle",100,"leaf",100]'
	expect_equal "$(latency inner --inline)" "100 49"

	run 0 hwtrace decode --calls --inline -F ip
	expect_equal "$(grep -m1 -A4 ' outer$' out | sed 's/^ *//' | paste -sd,)" "outer,middle [inlined],inner [inlined],leaf,both [inlined]"
	run 0 hwtrace export --format chrome --inline -o timeline
	expect_equal "$(jq '[.traceEvents[] | select(.name == "inner" and .ph == "X")] | length' timeline)" 100
}

# handler() has 4 + 3 instructions and a jump, and respond() 50 and a return.
each_arch_a_handler_that_ends_in_a_tail_call_lasts_until_its_caller_goes_on() {
	local id
	record_inlined
	expect_equal "$(latency handler)" "100 59"
	expect_equal "$(latency handler --inline)" "100 59"
	expect_equal "$(latency handler -j2 --segment-size 1)" "100 59"
	expect_equal "$(inclusive handler) $(inclusive handler --inline)" "800 5900"
	folded >stacks
	expect_in stacks "main;handler;finish;respond 5100"
	id=$(reported '.latency.slowest[0].id' --function handler)
	expect_equal "$(reported .instructions --call "$id")" 59
}

each_arch_a_loop_of_tail_calls_stays_shallow() {
	record_inlined
	expect_equal "$(latency pong | cut -d' ' -f1) $(latency ping | cut -d' ' -f1)" "1000 1001"
	expect_equal "$(folded | grep p.ng | cut -d' ' -f1 | xargs)" "main;ping main;ping;pong"
	expect_equal "$(hwtrace export --format folded --inline -o - 2>err | grep -cE '(@plt|_dl_runtime_resolve[a-z_]*);(__libc_start|__cxa_fin)')" 0 \
		"the number of stacks with a stub that has jumped on"
}

test_a_long_chain_of_tail_calls_stays_shallow() {
	local i
	use_arch x86_64
	{
		echo 'volatile int sink; void state40(void) {}'
		for ((i = 39; i >= 0; i--)); do
			echo "__attribute__((noipa)) void state$i(void) { sink++; state$((i + 1))(); }"
		done
		echo 'int main(void) { state0(); return 0; }'
	} >program.c
	x86_64-linux-gnu-gcc -O2 program.c -o program
	record -- ./program
	expect_equal "$(folded | awk -F';' '{ print NF }' | sort -n | tail -n 1)" $((1 + 16 + 1)) "the depth"
}

# The second half of split() comes after an instruction of its caller's.
test_the_parts_of_an_inlined_call_are_one_call() {
	use_arch x86_64
	cat >program.c <<-'END'
		static inline __attribute__((always_inline)) void split(void)
		{
			__asm__ volatile("nop; nop; nop");
			__asm__ volatile("1: .rept 20\nnop\n.endr\n jmp 3f\n2: nop; nop");
		}
		int main(void)
		{
			for (volatile int i = 0; i < 10; i++) {
				split();
				__asm__ volatile("jmp 4f\n3: jmp 2b\n4:");
			}
		}
	END
	x86_64-linux-gnu-gcc -O2 -g program.c -o program
	record -- ./program
	expect_equal "$(latency split --inline)" "10 26"
	expect_equal "$(calls_of split --inline)" 10
	expect_equal "$(reported '[.functions[] | select(.instructions > 0) | .name, .instructions]' --inline \
		--call "$(reported '.latency.slowest[0].id' --function split --inline)")" '["split",26]'
	run 0 hwtrace decode --calls --inline
	expect_equal "$(grep -c 'split .inlined. (continued)' out)" 10
}

each_arch_a_call_knows_the_inlined_frames_around_it() {
	local id
	record_inlined
	id=$(reported '.latency.slowest[5].id' --function leaf --inline)
	expect_equal "$(folded --call "$id")" "main;outer;middle;inner;leaf 8"
	id=$(reported '.latency.slowest[5].id' --function respond --inline)
	expect_equal "$(folded --call "$id")" "main;handler;finish;respond 51"

	id=$(reported '.latency.slowest[5].id' --function leaf --inline)
	run 0 hwtrace decode --inline --last 1 --full-stack --call "$id"
	expect_in out "inner (inlined)" "middle (inlined)" "inlined.c:$(grep -n '	leaf();' "$source_dir/tests/guests/inlined.c" | cut -d: -f1)"
	run 0 hwtrace decode --inline -F ip,sym,addr
	expect_in out "outer [inlined: middle > inner] =>"
	run 0 hwtrace decode --inline --format jsonl
	expect_equal "$(jq -c 'select(.addr_sym == "leaf") | [.inlined[].sym]' out | sort -u)" '["inner","middle"]'
}

each_arch_a_coroutine_keeps_its_inlined_frames() {
	cat >program.c <<-'END'
		#include <ucontext.h>
		#define WORK(n) __asm__ volatile(".rept " #n "\nnop\n.endr" ::: "memory")
		static ucontext_t home, away;
		static char stack[65536];
		__attribute__((noinline)) void wait(void) { WORK(1); swapcontext(&away, &home); WORK(1); }
		static inline __attribute__((always_inline)) void step(void) { WORK(10); wait(); WORK(20); }
		__attribute__((noinline)) void serve(void) { WORK(1); step(); WORK(1); }
		__attribute__((noinline)) void handler(void) { WORK(1); serve(); }
		void task(void) { for (;;) handler(); }
		int main(void)
		{
			getcontext(&away);
			away.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
			makecontext(&away, task, 0);
			for (int i = 0; i <= 10; i++)
				swapcontext(&home, &away);
		}
	END
	"$arch-linux-gnu-gcc" -O2 -g -static program.c -o program
	record -- ./program
	run 0 hwtrace export --format folded --inline -o stacks
	expect_equal "$(grep -o 'task.*;step .*' stacks)" "task;handler;serve;step $((11 * 11 + 10 * 20))"
	expect_equal "$(reported .latency.calls --function step --inline) $(reported .latency.calls --function handler)" "10 10"
}
