# shellcheck shell=bash disable=SC2154
# A function that is entered by neither a call nor a jump has the same calls in every view.

# expect_calls FUNCTION COUNT
expect_calls() {
	local how
	for how in "" --children --inline "-j2 --segment-size 1" "--engine $(engines | tail -n 1)"; do
		# shellcheck disable=SC2086 # several words
		expect_equal "$(calls_of "$1" $how)" "$2" "with '$how', the calls of $1"
	done
	expect_equal "$(reported .latency.calls --function "$1")" "$2" "the timed calls of $1"
	run 0 hwtrace export --format counts -o counts
	expect_equal "$(calls_of "$1" -i counts)" "$2" "from counts, the calls of $1"
}

each_arch_a_signal_handler_that_is_also_called() {
	cat >program.c <<-'END'
		#include <signal.h>
		static volatile int left;
		__attribute__((noipa)) void handler(int number) { while (left-- > 0) continue; }
		int main(void) {
			signal(SIGUSR1, handler);
			for (int i = 0; i < 25; i++) { left = 3; raise(SIGUSR1); }
			handler(0);
		}
	END
	"$arch-linux-gnu-gcc" -Os -g -static program.c -o program
	record -- ./program
	expect_calls handler 26
}

each_arch_a_return_that_enters_a_function() {
	local flags=(-fcf-protection=none -mindirect-branch=thunk -mfunction-return=thunk)
	cat >program.c <<-'END'
		volatile int sink;
		__attribute__((noipa)) void work(int n) { sink += n; }
		#ifdef __aarch64__
		void thunk(int);
		__asm__(".type thunk, %function; thunk: adr x16, work; ret x16; .size thunk, 8");
		void (*volatile hook)(int) = thunk;
		#else
		void (*volatile hook)(int) = work;
		#endif
		int main(void) { for (int i = 0; i < 10; i++) hook(i); work(0); }
	END
	[[ $arch == x86_64 ]] || flags=()
	"$arch-linux-gnu-gcc" -O1 -g -static "${flags[@]}" program.c -o program
	record -- ./program
	expect_calls work 11
}
