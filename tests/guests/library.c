/* Built twice, with different NAMEs and ROUNDS, to be loaded in turn at one address. */
#ifndef NAME
#define NAME library_step
#define ROUNDS 1
#endif

void entry(void);

__attribute__((noipa)) static void NAME(void)
{
	for (volatile int i = 0; i < ROUNDS; i++)
		continue;
}

void entry(void)
{
	for (int i = 0; i < ROUNDS; i++)
		NAME();
}
