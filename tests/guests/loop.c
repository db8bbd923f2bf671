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
	spin(argc > 1 ? strtol(argv[1], NULL, 10) : 0);
	return 0;
}
