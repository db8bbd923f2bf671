/* Takes one branch as many times as its argument says. */
#include <stdlib.h>

__attribute__((noipa)) static void spin(long times)
{
	do
		__asm__ volatile("");
	while (times--);
}

int main(int argc, char **argv)
{
	spin(argc > 1 ? atol(argv[1]) : 0);
	return 0;
}
