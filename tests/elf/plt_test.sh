# shellcheck shell=bash disable=SC2154
# Each linker makes its own kind of PLT stub, and each is named after its target.

# expect_stubs FLAG...
expect_stubs() {
	cat >program.c <<-'END'
		#include <unistd.h>
		volatile long sink;
		int main(void) {
			for (int i = 0; i < 5; i++) sink = getppid();
			for (int i = 0; i < 3; i++) sink = getuid();
		}
	END
	"$arch-linux-gnu-gcc" -O1 -B. "$@" program.c -o program
	record -- ./program
	expect_equal "$(calls_of getppid@plt) $(calls_of getuid@plt)" "5 3" "with $*, the calls"
	"$arch-linux-gnu-strip" program
	expect_equal "$(calls_of getppid@plt) $(calls_of getuid@plt)" "5 3" "with $* and stripped, the calls"
}

# A cross compiler looks for a linker only in its own folders.
use_linker() {
	need "ld.$1"
	ln -s "$(command -v "ld.$1")" .
}

each_arch_mold() {
	use_linker mold
	expect_stubs -fuse-ld=mold
	expect_stubs -fuse-ld=mold -no-pie -Wl,-z,now
}

test_the_retpolines_of_lld() {
	use_arch x86_64
	use_linker lld
	expect_stubs -fuse-ld=lld -Wl,-z,retpolineplt
	expect_stubs -fuse-ld=lld -Wl,-z,retpolineplt,-z,now
}
