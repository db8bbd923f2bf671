/* Each line that a test counts has a comment with its name. */
static volatile int sink;

static inline __attribute__((always_inline)) void spin(int rounds)
{
	for (volatile int i = 0; i < rounds; i++)
		sink++; /* spun */
}

__attribute__((noinline, cold)) static void complain(int n)
{
	sink = n;
}

__attribute__((noinline)) static void classify(int n)
{
	if (n % 4 == 0)	   /* test */
		sink += 3; /* quarter */
	if (n < 0)
		complain(sink); /* never */
	sink ^= 1;
	spin(5); /* call */
}

int main(int argc, char **argv)
{
	(void)argv;
	for (int n = argc; n < argc + 1000; n++)
		classify(n);
	spin(7);
	return 0;
}
