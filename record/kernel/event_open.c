#include "record/kernel/event_open.h"

#include <sys/syscall.h>
#include <unistd.h>

int hwt_event_open(const struct hwt_perf_event *event, int tid, int cpu, int group_fd)
{
	struct hwt_attr_bytes attr = hwt_attr_encode(event, hwt_attr_size(event));

	return (int)syscall(SYS_perf_event_open, &attr, tid, cpu, group_fd, PERF_FLAG_FD_CLOEXEC);
}
