/*
 * can-sample [every-task]
 *
 * Succeeds if the kernel lets this user open a cpu-clock event, on itself or on every task of CPU
 * 0. Tests ask this rather than hwtrace, so that a fault in hwtrace never makes them skip.
 */
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.exclude_kernel = 1,
	};
	int pid = argc > 1 ? -1 : 0, cpu = argc > 1 ? 0 : -1;

	(void)argv;
	if (syscall(SYS_perf_event_open, &attr, pid, cpu, -1, 0) >= 0)
		return 0;
	perror("perf_event_open");
	return 1;
}
