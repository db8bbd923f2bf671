/* Preloaded, it makes perf_event_open refuse what Linux 4.19 does not know. */
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "perfdata/format.h"

static bool is_too_new(const struct perf_event_attr *attr)
{
	return (attr->read_format & HWT_FORMAT_LOST) || attr->build_id || attr->text_poke ||
	       attr->ksymbol || attr->bpf_event;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's is reserved
__attribute__((visibility("default"))) long syscall(long number, ...)
{
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	void *arguments[6];
	va_list args;

	va_start(args, number);
	for (size_t i = 0; i < HWT_COUNT(arguments); i++)
		arguments[i] = va_arg(args, void *);
	va_end(args);
	if (number == SYS_perf_event_open && is_too_new(arguments[0])) {
		errno = EINVAL;
		return -1;
	}
	return real(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
		    arguments[5]);
}
