/* Ten threads run at once. Thread n calls step() 200 * n times, and prints n and its ID. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define THREADS 10

static pthread_barrier_t all_started;

__attribute__((noipa)) static unsigned step(unsigned state)
{
	char text[16];

	/* The C library varies the trace, but on every step it would make many tests slow. */
	if (state >> 29 == 0)
		state += (unsigned)snprintf(text, sizeof(text), "%u", state);
	return state * 1664525 + 1013904223;
}

static void *work(void *argument)
{
	unsigned number = *(unsigned *)argument, state = number;
	char name[16];

	snprintf(name, sizeof(name), "worker-%u", number);
	pthread_setname_np(pthread_self(), name);
	pthread_barrier_wait(&all_started);
	for (unsigned i = 0; i < 200 * number; i++)
		state = step(state);
	printf("%u %d\n", number, gettid());
	return NULL;
}

int main(void)
{
	pthread_t threads[THREADS];
	unsigned numbers[THREADS];

	pthread_barrier_init(&all_started, NULL, THREADS);
	for (unsigned i = 0; i < THREADS; i++) {
		numbers[i] = i + 1;
		if (pthread_create(&threads[i], NULL, work, &numbers[i]) != 0)
			return 1;
	}
	for (unsigned i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
