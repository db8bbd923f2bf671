/* Takes the same irregular path on every run, over about a second; with an argument, at once. */
#include <stdint.h>
#include <time.h>
#include <unistd.h>

static volatile unsigned odd_ones;

int main(int argc, char **argv)
{
	uint32_t state = 1;

	(void)argv;
	for (int round = 0; round < 100; round++) {
		for (int i = 0; i < 2000; i++) {
			state = state * 1664525 + 1013904223;
			if (state >> 31)
				odd_ones++;
		}
		nanosleep(&(struct timespec){ .tv_nsec = argc > 1 ? 0 : 10000000 }, NULL);
	}
	return write(STDOUT_FILENO, "finished\n", 9) != 9;
}
