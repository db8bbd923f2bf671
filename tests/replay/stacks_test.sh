# shellcheck shell=bash disable=SC2154,SC2016
# Backtraces in a replay, against those of a GDB on the running program.

# shellcheck source=tests/replay/lib.sh
source "$source_dir/tests/replay/lib.sh"

# GDB cannot read the signal frames that QEMU makes for a CPU with SVE.
[[ $arch != aarch64 ]] || export QEMU_CPU=cortex-a72

# live PROGRAM ARGUMENT...: runs the commands in stops.gdb on the program itself.
live() {
	local root=/usr/$arch-linux-gnu connect=(-ex starti)
	if [[ $arch != "$(uname -m)" ]]; then
		"qemu-$arch" -L "$root" -g "$PWD/socket" "$@" &
		until [[ -S socket ]]; do
			sleep 0.02
		done
		connect=(-iex "set sysroot $root" -ex "target remote $PWD/socket")
	fi
	gdb-multiarch "${gdb_options[@]}" "${connect[@]}" -ex "handle SIGUSR1 SIGUSR2 SIGSEGV nostop noprint" \
		-x stops.gdb --args "$@" </dev/null >out 2>&1 || fail "$(tail out)"
	wait
}

# expect_live_stacks LEAST PROGRAM ARGUMENT...
expect_live_stacks() {
	local least=$1
	shift
	live "$@"
	frames >expected
	(($(grep -c '^#0' expected) >= least)) || fail "the live GDB stopped too rarely: $(tail out)"
	record --switch-every 700 -C 0,1 -- "$@"
	replay --segment-size 1 <<-'END'
		reverse-continue
		source stops.gdb
	END
	diff expected <(frames) || fail "the stacks differ"
}

stop_at() {
	printf 'break %s\ncommands\nbt\ncontinue\nend\n' "$@" >stops.gdb
	echo continue >>stops.gdb
}

each_arch_optimized_stacks_are_those_of_a_live_gdb() {
	stop_at probe
	expect_live_stacks 16 "$(guest frames)" with-thread
	expect_in expected "<signal handler called>" "tail_first" "inlined"
}

each_arch_plain_stacks_are_those_of_a_live_gdb() {
	stop_at probe
	expect_live_stacks 16 "$(guest frames-O0)" with-thread
}

# Prologues and epilogues change the rules at each instruction, and so does the PLT.
each_arch_stacks_at_each_instruction_are_those_of_a_live_gdb() {
	cat >stops.gdb <<-'END'
		tbreak *tail_first
		continue
		while $pc != &'qsort@plt'
			stepi
			bt
		end
		stepi 2
		bt
		kill
	END
	expect_live_stacks 120 "$(guest frames)"
	expect_in expected realigned_frame "qsort@plt"
}

# A live GDB has to guess here, so the expected frames are those of the source.
each_arch_code_without_unwind_tables() {
	"$arch-linux-gnu-gcc" -O1 -fomit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables \
		-U_FORTIFY_SOURCE -static -pthread "$source_dir/tests/guests/frames.c" -o bare
	record -- ./bare
	replay --call "$(call_id variable_frame)" <<-'END'
		tbreak recurse
		continue
		tbreak probe
		continue
		bt
		up 2
		finish
		bt
	END
	expect_equal "$(frame_names)" "probe recurse recurse variable_frame realigned_frame main recurse variable_frame realigned_frame main"
}

# The snapshot starts within known(). Its callers are known from the returns that come later.
each_arch_later_returns_show_the_callers_of_a_snapshot() {
	record_snapshot -C 0 -- "$(guest steps)" loop 3000
	replay <<-'END'
		reverse-continue
		tbreak leaf
		continue
		bt
	END
	[[ $(frame_names) == "leaf known "*main ]] || fail "$(frames)"
}

each_arch_coroutines_have_their_own_stacks() {
	cat >contexts.c <<-'END'
		#include <ucontext.h>
		static ucontext_t home, away;
		static char stack[1 << 16];
		void probe(void) {}
		void yield(void) { swapcontext(&away, &home); probe(); }
		void body(void) { yield(); yield(); }
		void resume(void) { swapcontext(&home, &away); probe(); }
		int main(void)
		{
			getcontext(&away);
			away.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
			away.uc_link = &home;
			makecontext(&away, body, 0);
			resume(), resume();
			return 0;
		}
	END
	"$arch-linux-gnu-gcc" -g -static contexts.c -o contexts
	record -- ./contexts
	printf 'break probe\ncommands\nbt 3\ncontinue\nend\ncontinue\n' >stops.gdb
	replay <<-'END'
		reverse-continue
		source stops.gdb
	END
	expect_equal "$(frame_names)" "probe resume main probe yield body probe resume main"
}
