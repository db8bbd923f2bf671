/* Functions with the mangled names of C++ and Rust. Each calls through the PLT. */
#include <unistd.h>

#define NAMED(function, name)                             \
	static void function(void) __asm__(name);         \
	__attribute__((noipa)) static void function(void) \
	{                                                 \
		getppid();                                \
	}

NAMED(cxx, "_ZN6shapes6Circle4areaEv")
NAMED(rust_legacy, "_ZN4core3fmt5write17h0123456789abcdefE")
NAMED(rust_v0, "_RNvCs1234_7mycrate5parse")

int main(void)
{
	cxx();
	rust_legacy();
	rust_v0();
	return 0;
}
