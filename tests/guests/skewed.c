/* For the compilers' tools and for coverage: a 600:100 conditional, and code that never runs. */
#define FUNCTION __attribute__((noinline))

volatile int sum;

FUNCTION void often(void)
{
	sum += 1;
}

FUNCTION void seldom(void)
{
	sum += 2;
}

FUNCTION void never(void)
{
	if (sum > 5)
		sum += 3;
}

FUNCTION void choose(int number)
{
	if (number % 7)
		often();
	else
		seldom();
	sum ^= 1;
}

int main(int argc, char **argv)
{
	(void)argv;
	for (int i = 0; i < 700; i++)
		choose(i);
	if (argc > 5)
		never();
	return 0;
}
