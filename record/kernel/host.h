/*
 * The recording machine's CPUs, PMUs, permissions and limits. All is read from sysfs and procfs
 * under one root folder, so that tests can supply a fake machine.
 */
#pragma once

#include "base/idset.h"
#include "metadata/metadata.h"

struct hwt_host {
	const char *root; /* borrowed; "" for the real machine */
	char arch[72];
	size_t page_size;
	struct hwt_idset online;
	struct hwt_idset present; /* includes offline CPUs that may come online */
	int cpu_limit;		  /* one more than the highest possible CPU */

	int paranoid; /* perf_event_paranoid */
	bool is_privileged, may_lock_memory;

	/* Without `may_lock_memory`, rings must fit the sum of these, in bytes. */
	uint64_t lockable_by_user;    /* shared by all the user's recordings */
	uint64_t lockable_by_process; /* ulimit -l */
};

enum hwt_status hwt_host_describe(struct hwt_host *host, const char *root, struct hwt_error *err);
void hwt_host_fini(struct hwt_host *host);

/* What may be done, as the highest perf_event_paranoid that allows it. */
enum hwt_permission {
	HWT_MAY_WATCH_CPUS = 0,
	HWT_MAY_WATCH_KERNEL = 1,
	HWT_MAY_WATCH_OWN_TASKS = 2,
};

static inline bool hwt_host_permits(const struct hwt_host *host, enum hwt_permission permission)
{
	return host->is_privileged || host->paranoid <= (int)permission;
}

/* The contents of a short file, without its newline. */
struct hwt_host_file {
	bool exists;
	char text[1024];
};

struct hwt_host_file hwt_host_read(const struct hwt_host *host, const char *format, ...)
	HWT_PRINTF(2);

/* The last part of the path that a symbolic link holds. */
struct hwt_host_file hwt_host_link(const struct hwt_host *host, const char *format, ...)
	HWT_PRINTF(2);

/* 0 if there is no such file or folder. */
uint64_t hwt_host_inode(const struct hwt_host *host, const char *format, ...) HWT_PRINTF(2);

/* `fallback` if the file is missing or holds no number. */
int64_t hwt_host_number(struct hwt_host_file file, int base, int64_t fallback);

/* Replaces `names` with the sorted names in a folder, separated by ", ". */
void hwt_host_list(const struct hwt_host *host, struct hwt_buffer *names, const char *format, ...)
	HWT_PRINTF(3);

/* Takes the next name from a list that hwt_host_list() made. */
bool hwt_host_next_name(struct hwt_cursor *names, char name[static 256]);

#define HWT_PMUS "/sys/bus/event_source/devices/"

static inline bool hwt_host_has_pmu(const struct hwt_host *host, const char *name)
{
	return hwt_host_read(host, HWT_PMUS "%s/type", name).exists;
}

/* The protocol of the machine's trace PMU, if it has one. */
enum hwt_protocol hwt_host_protocol(const struct hwt_host *host);

/* Appends the likely reason that the protocol's PMU is absent, and what to do about it. */
void hwt_host_explain_absence(const struct hwt_host *host, enum hwt_protocol protocol,
			      struct hwt_buffer *out);

/* The value of the first line that starts with `key`, in a file of "key: value" lines. */
struct hwt_host_file hwt_host_field(const struct hwt_host *host, const char *path, const char *key);
