#include "record/kernel/host.h"

#include <dirent.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/text.h"

#define CAPABILITY_PERFMON 38	  /* absent from older headers */
#define NO_LIMIT (UINT64_MAX / 2) /* halved, so that adding to it cannot overflow */

static void make_path(const struct hwt_host *host, char path[static PATH_MAX], const char *format,
		      va_list args)
{
	size_t used = hwt_min((size_t)snprintf(path, PATH_MAX, "%s", host->root), PATH_MAX - 1);

	vsnprintf(path + used, PATH_MAX - used, format, args);
}

static struct hwt_host_file file_with(struct hwt_cursor text)
{
	struct hwt_host_file file = { .exists = true };

	text = hwt_text_trim(text);
	snprintf(file.text, sizeof(file.text), "%.*s", HWT_TEXT_ARGUMENTS(text));
	return file;
}

struct hwt_host_file hwt_host_read(const struct hwt_host *host, const char *format, ...)
{
	struct hwt_buffer text HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_error ignored;
	char path[PATH_MAX];
	va_list args;

	va_start(args, format);
	make_path(host, path, format, args);
	va_end(args);
	if (hwt_read_whole(path, &text, &ignored) != HWT_OK)
		return (struct hwt_host_file){ .exists = false };
	return file_with(hwt_cursor_of(&text));
}

struct hwt_host_file hwt_host_link(const struct hwt_host *host, const char *format, ...)
{
	char path[PATH_MAX], target[PATH_MAX] = "";
	va_list args;

	va_start(args, format);
	make_path(host, path, format, args);
	va_end(args);
	if (readlink(path, target, sizeof(target) - 1) < 0)
		return (struct hwt_host_file){ .exists = false };
	return file_with(hwt_text_of(basename(target)));
}

uint64_t hwt_host_inode(const struct hwt_host *host, const char *format, ...)
{
	char path[PATH_MAX];
	struct stat status;
	va_list args;

	va_start(args, format);
	make_path(host, path, format, args);
	va_end(args);
	return stat(path, &status) == 0 ? status.st_ino : 0;
}

struct hwt_host_file hwt_host_field(const struct hwt_host *host, const char *path, const char *key)
{
	struct hwt_buffer text HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_error ignored;
	char full_path[PATH_MAX];

	snprintf(full_path, sizeof(full_path), "%s%s", host->root, path);
	hwt_read_whole(full_path, &text, &ignored);
	for (struct hwt_cursor rest = hwt_cursor_of(&text); hwt_cursor_left(&rest);) {
		struct hwt_cursor line = hwt_text_line(&rest);

		if (!hwt_text_take(&line, key))
			continue;
		line = hwt_text_trim(line);
		if (hwt_text_take(&line, ":"))
			return file_with(line);
	}
	return (struct hwt_host_file){ .exists = false };
}

int64_t hwt_host_number(struct hwt_host_file file, int base, int64_t fallback)
{
	char *end;
	/* strtoull() accepts a minus sign. */
	int64_t number = (int64_t)strtoull(file.text, &end, base);

	return end > file.text ? number : fallback;
}

void hwt_host_list(const struct hwt_host *host, struct hwt_buffer *names, const char *format, ...)
{
	struct dirent **entries = NULL;
	char path[PATH_MAX];
	va_list args;

	va_start(args, format);
	make_path(host, path, format, args);
	va_end(args);

	names->size = 0;
	for (int i = 0, count = scandir(path, &entries, NULL, versionsort); i < count; i++) {
		if (entries[i]->d_name[0] != '.')
			hwt_buffer_item(names, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
}

bool hwt_host_next_name(struct hwt_cursor *names, char name[static 256])
{
	struct hwt_cursor word = hwt_text_word(names);

	if (hwt_cursor_left(names))
		hwt_cursor_split_tail(&word, 1); /* the comma */
	snprintf(name, 256, "%.*s", HWT_TEXT_ARGUMENTS(word));
	return *name;
}

static void describe_permissions(struct hwt_host *host)
{
	uint64_t capabilities = (uint64_t)hwt_host_number(
		hwt_host_field(host, "/proc/self/status", "CapEff"), 16, 0);

	host->paranoid =
		(int)hwt_host_number(hwt_host_read(host, "/proc/sys/kernel/perf_event_paranoid"),
				     10, HWT_MAY_WATCH_OWN_TASKS);
	host->is_privileged = capabilities & (HWT_BIT(CAP_SYS_ADMIN) | HWT_BIT(CAPABILITY_PERFMON));
	host->may_lock_memory = (capabilities & HWT_BIT(CAP_IPC_LOCK)) || host->paranoid < 0;
}

/* The line is its name, and then the soft limit: a number of bytes, or "unlimited". */
static uint64_t locked_memory_limit(const struct hwt_host *host)
{
	struct hwt_buffer text HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_error ignored;
	char path[PATH_MAX];
	uint64_t limit;

	snprintf(path, sizeof(path), "%s/proc/self/limits", host->root);
	hwt_read_whole(path, &text, &ignored);
	for (struct hwt_cursor rest = hwt_cursor_of(&text); hwt_cursor_left(&rest);) {
		struct hwt_cursor line = hwt_text_line(&rest);

		if (hwt_text_take(&line, "Max locked memory"))
			return hwt_text_is_number(hwt_text_word(&line), 10, &limit)
				       ? hwt_min(limit, NO_LIMIT)
				       : NO_LIMIT;
	}
	return 0;
}

static void describe_lockable_memory(struct hwt_host *host)
{
	int64_t kib_per_cpu =
		hwt_host_number(hwt_host_read(host, "/proc/sys/kernel/perf_event_mlock_kb"), 10, 0);

	host->lockable_by_user = HWT_KIB(kib_per_cpu) * hwt_idset_count(&host->online);
	host->lockable_by_process = locked_memory_limit(host);
}

enum hwt_status hwt_host_describe(struct hwt_host *host, const char *root, struct hwt_error *err)
{
	struct hwt_idset possible HWT_CLEANUP(hwt_idset_fini) = { 0 };
	struct utsname names;

	*host = (struct hwt_host){ .root = root, .page_size = (size_t)getpagesize() };
	if (uname(&names) == 0)
		snprintf(host->arch, sizeof(host->arch), "%s", names.machine);
	describe_permissions(host);

	struct hwt_host_file online = hwt_host_read(host, "/sys/devices/system/cpu/online");
	struct hwt_host_file all = hwt_host_read(host, "/sys/devices/system/cpu/possible");
	struct hwt_host_file present = hwt_host_read(host, "/sys/devices/system/cpu/present");

	if (!online.exists)
		return HWT_OK; /* the emulator needs no sysfs, and the planner complains */
	HWT_TRY(hwt_idset_parse(&host->online, online.text, "CPUs", err));
	HWT_TRY(hwt_idset_parse(&possible, all.exists ? all.text : online.text, "CPUs", err));
	HWT_TRY(hwt_idset_parse(&host->present, present.exists ? present.text : online.text, "CPUs",
				err));
	hwt_vec_each(range, &possible.ranges)
		host->cpu_limit = range->last + 1;
	describe_lockable_memory(host);
	return HWT_OK;
}

void hwt_host_fini(struct hwt_host *host)
{
	hwt_idset_fini(&host->online);
	hwt_idset_fini(&host->present);
}

enum hwt_protocol hwt_host_protocol(const struct hwt_host *host)
{
	if (hwt_host_has_pmu(host, hwt_protocol_name(HWT_PROTOCOL_INTEL_PT)))
		return HWT_PROTOCOL_INTEL_PT;
	return hwt_host_has_pmu(host, hwt_protocol_name(HWT_PROTOCOL_CS_ETM)) ? HWT_PROTOCOL_CS_ETM
									      : HWT_PROTOCOL_NONE;
}

static const char *why_no_pt(const struct hwt_host *host)
{
	if (strcmp(hwt_host_field(host, "/proc/cpuinfo", "vendor_id").text, "GenuineIntel") != 0)
		return "only Intel CPUs have Processor Trace";
	if (strstr(hwt_host_field(host, "/proc/cpuinfo", "flags").text, " hypervisor"))
		return "it is a virtual machine, and the hypervisor hides Processor Trace; use "
		       "bare metal";
	return "Processor Trace needs a Broadwell or later CPU, and CONFIG_CPU_SUP_INTEL";
}

static const char *why_no_etm(const struct hwt_host *host)
{
	if (!hwt_starts_with(host->arch, "aarch64") && !hwt_starts_with(host->arch, "arm"))
		return "only Arm CPUs have CoreSight";
	return "the CoreSight drivers are not loaded; try `sudo modprobe -a coresight-etm4x "
	       "coresight-tmc coresight-funnel coresight-replicator coresight-trbe`. A virtual "
	       "machine has no CoreSight";
}

void hwt_host_explain_absence(const struct hwt_host *host, enum hwt_protocol protocol,
			      struct hwt_buffer *out)
{
	hwt_buffer_printf(out, "this machine has no %s PMU: %s", hwt_protocol_name(protocol),
			  protocol == HWT_PROTOCOL_INTEL_PT ? why_no_pt(host) : why_no_etm(host));
}
