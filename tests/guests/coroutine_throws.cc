// Two coroutines yield inside one helper, which then throws. Only the catch shows whose it was.
#include <ucontext.h>

#define FUNCTION extern "C" __attribute__((noipa))
#define CALL(call) (call, ({ __asm__ volatile(""); }))

static ucontext_t scheduler, tasks[2];

FUNCTION void work(int units)
{
	for (int i = 0; i < units * 500; i++)
		__asm__ volatile("");
}

FUNCTION void helper(int task, int units)
{
	CALL(swapcontext(&tasks[task], &scheduler));
	CALL(work(units));
	throw units;
}

#define DEFINE_TASK(name, task, units)                     \
	FUNCTION void name()                               \
	{                                                  \
		for (int i = 0; i < 10; i++) {             \
			try {                              \
				CALL(helper(task, units)); \
			} catch (int) {                    \
			}                                  \
		}                                          \
	}

DEFINE_TASK(heavy, 0, 9)
DEFINE_TASK(light, 1, 1)

int main()
{
	static char stacks[2][65536];

	for (int i = 0; i < 2; i++) {
		getcontext(&tasks[i]);
		tasks[i].uc_stack = { stacks[i], 0, sizeof(stacks[i]) };
		tasks[i].uc_link = &scheduler;
		makecontext(&tasks[i], i ? light : heavy, 0);
	}
	for (int i = 0; i < 22; i++)
		swapcontext(&scheduler, &tasks[(i ^ i >> 1) & 1]);
}
