#include "record/kernel/trigger.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/causes.h"
#include "record/function.h"
#include "record/kernel/event_open.h"
#include "record/kernel/tasks.h"
#include "record/maps.h"
#include "sideband/kallsyms.h"

static struct hwt_perf_event breakpoint_at(const struct hwt_host *host, uint64_t address)
{
	return (struct hwt_perf_event){
		.attr = { .type = PERF_TYPE_BREAKPOINT,
			  .bp_type = HW_BREAKPOINT_X,
			  .bp_addr = address,
			  .bp_len = strcmp(host->arch, "x86_64") == 0 ? sizeof(long)
								      : HW_BREAKPOINT_LEN_4,
			  .sample_period = 1,
			  .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
					 PERF_SAMPLE_CPU,
			  .wakeup_events = 1,
			  .exclude_kernel = address <= INT64_MAX,
			  .exclude_hv = true },
	};
}

static enum hwt_status explain_breakpoint(const char *name, struct hwt_error *err)
{
	if (errno == ENOSPC)
		return hwt_fail_for(err, HWT_ERR_SYSTEM, HWT_CAUSE_TRIGGER,
				    "too few hardware breakpoints are free for the functions "
				    "called %s; close any debugger, or name another",
				    name);
	return hwt_fail_errno_for(err, HWT_CAUSE_TRIGGER, "cannot set a hardware breakpoint on %s",
				  name);
}

/* `slot` is the CPU's index among those that have a breakpoint. */
static enum hwt_status connect_to_ring(struct hwt_trigger *trigger, int fd, size_t slot,
				       struct hwt_error *err)
{
	while (trigger->rings.count <= slot)
		HWT_TRY(hwt_vec_add(&trigger->rings, (struct hwt_trigger_ring){ .fd = -1 }, err));

	struct hwt_trigger_ring *ring = &trigger->rings.items[slot];
	if (ring->fd < 0 ? !hwt_ring_map(&ring->buffers, fd, trigger->host->page_size)
			 : ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0)
		return hwt_fail_errno_for(err, HWT_CAUSE_TRIGGER,
					  "cannot map a buffer for the breakpoint");
	if (ring->fd < 0)
		ring->fd = fd;
	return HWT_OK;
}

/* One for each CPU, since only then can later threads inherit it. */
static enum hwt_status set_breakpoint(struct hwt_trigger *trigger, int tid, uint64_t address,
				      struct hwt_error *err)
{
	const struct hwt_record_options *options = trigger->recorder->options;
	struct hwt_perf_event event = breakpoint_at(trigger->host, address);
	size_t slot = 0;

	/*
	 * A hit is of use only in a thread that is traced; after an exec, the address
	 * means other code.
	 */
	event.attr.inherit = tid != HWT_NONE && !options->per_thread && !options->no_inherit &&
			     !options->tids.ranges.count;
	event.attr.remove_on_exec = tid != HWT_NONE;
	hwt_idset_each(cpu, tid == HWT_NONE ? &trigger->host->online : &trigger->host->present) {
		if (!hwt_idset_admits(&options->cpus, (int)cpu))
			continue;

		int fd = hwt_event_open(&event, tid, (int)cpu, -1);
		if (fd < 0 && errno == EINVAL &&
		    event.attr.remove_on_exec) { /* before Linux 5.13 */
			event.attr.remove_on_exec = false;
			fd = hwt_event_open(&event, tid, (int)cpu, -1);
		}
		if (fd < 0)
			return errno == ESRCH ? HWT_OK : explain_breakpoint(options->trigger, err);
		HWT_TRY(hwt_vec_add(&trigger->fds, fd, err));
		HWT_TRY(connect_to_ring(trigger, fd, slot++, err));
	}
	return HWT_OK;
}

/* ---- Finding the function ---- */

static enum hwt_status find_in_task(const char *name, int tid, struct hwt_addresses *found,
				    struct hwt_error *err)
{
	struct hwt_buffer maps HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	char path[PATH_MAX], from_root[PATH_MAX + 32];
	struct hwt_mmap_record map;

	found->list.count = 0;
	snprintf(path, sizeof(path), "/proc/%d/maps", tid);
	if (hwt_read_whole(path, &maps, err) != HWT_OK)
		return HWT_OK;
	for (struct hwt_cursor text = hwt_cursor_of(&maps); hwt_maps_next(&text, &map, path);) {
		snprintf(from_root, sizeof(from_root), "/proc/%d/root%s", tid, path);
		if ((map.prot & PROT_EXEC) && map.inode)
			HWT_TRY(hwt_function_find(name, from_root, &map, found, err));
	}
	return HWT_OK;
}

/* Sets none if the function is not in the threads' code. */
static enum hwt_status arm_threads(struct hwt_trigger *trigger, const struct hwt_idset *threads,
				   struct hwt_error *err)
{
	struct hwt_addresses found HWT_CLEANUP(hwt_addresses_fini) = { 0 };
	int searched_pid = HWT_NONE;

	hwt_idset_each(tid, threads) {
		int pid = hwt_tasks_process_of((int)tid);

		if (pid != searched_pid)
			HWT_TRY(find_in_task(trigger->recorder->options->trigger, (int)tid, &found,
					     err));
		searched_pid = pid;
		hwt_vec_each(address, &found.list)
			HWT_TRY(set_breakpoint(trigger, (int)tid, *address, err));
	}
	return HWT_OK;
}

static enum hwt_status arm_kernel(struct hwt_trigger *trigger, struct hwt_error *err)
{
	struct hwt_buffer kallsyms HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_symbols found HWT_CLEANUP(hwt_symbols_fini) = { 0 };
	const char *name = trigger->recorder->options->trigger;

	HWT_TRY(hwt_read_whole("/proc/kallsyms", &kallsyms, err));
	HWT_TRY(hwt_kallsyms_load(&found, hwt_cursor_of(&kallsyms), name, 0, err));
	hwt_vec_each(symbol, &found.list)
		HWT_TRY(set_breakpoint(trigger, HWT_NONE, symbol->start, err));
	return found.list.count ? HWT_OK
				: hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_TRIGGER_NOT_IN_KERNEL,
					       "the kernel has no function %s", name);
}

static enum hwt_status check_armed(const struct hwt_trigger *trigger, struct hwt_error *err)
{
	if (trigger->fds.count)
		return HWT_OK;
	return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_TRIGGER,
			    "there is no function %s in the program or the libraries that it has "
			    "loaded; it may be inlined or stripped",
			    trigger->recorder->options->trigger);
}

enum hwt_status hwt_trigger_arm(struct hwt_trigger *trigger, const struct hwt_idset *threads,
				struct hwt_error *err)
{
	if (!threads->ranges.count)
		return arm_kernel(trigger, err);
	HWT_TRY(arm_threads(trigger, threads, err));
	return check_armed(trigger, err);
}

/* ---- Holding the command ---- */

/* Lets it run until it stops with the signal `wanted`. False if it ends instead. */
static bool await_stop(struct hwt_child *child, int wanted)
{
	int status = 0;

	while (waitpid(child->pid, &status, WUNTRACED) > 0 && WIFSTOPPED(status)) {
		bool is_signal = status >> 16 == 0;

		if (WSTOPSIG(status) == wanted)
			return true;
		ptrace(PTRACE_CONT, child->pid, NULL, (long)(is_signal ? WSTOPSIG(status) : 0));
	}
	hwt_child_note_end(child, status);
	return false;
}

static enum hwt_status find_entry_point(int pid, uint64_t *entry, struct hwt_error *err)
{
	struct hwt_buffer vector HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/auxv", pid);
	HWT_TRY(hwt_read_whole(path, &vector, err));
	for (struct hwt_cursor c = hwt_cursor_of(&vector); !c.overrun;) {
		uint64_t type = hwt_cursor_u64(&c);

		*entry = hwt_cursor_u64(&c);
		if (type == AT_ENTRY)
			return HWT_OK;
	}
	return hwt_fail_for(err, HWT_ERR_UNSUPPORTED, HWT_CAUSE_TRIGGER,
			    "the command is not a 64-bit program");
}

/*
 * By then its libraries are loaded. A trap instruction would change code that is being traced, so
 * a breakpoint sends SIGSTOP. That must not be under ptrace, which on arm64 would cancel the
 * kernel's step over the breakpoint, and so leave all later ones off.
 */
static enum hwt_status run_to_entry_point(struct hwt_trigger *trigger, struct hwt_error *err)
{
	struct hwt_child *child = &trigger->recorder->child;
	uint64_t entry;

	HWT_TRY(find_entry_point(child->pid, &entry, err));

	struct hwt_perf_event event = breakpoint_at(trigger->host, entry);
	struct f_owner_ex owner = { F_OWNER_TID, child->pid };
	int fd HWT_CLEANUP(hwt_close) = hwt_event_open(&event, child->pid, HWT_NONE, -1);

	if (fd < 0 || fcntl(fd, F_SETOWN_EX, &owner) != 0 || fcntl(fd, F_SETSIG, SIGSTOP) != 0 ||
	    fcntl(fd, F_SETFL, O_ASYNC) != 0)
		return explain_breakpoint("the entry point", err);
	ptrace(PTRACE_DETACH, child->pid, NULL, NULL);
	return await_stop(child, SIGSTOP)
		       ? HWT_OK
		       : hwt_fail(err, HWT_ERR_SYSTEM, "%s ended while it was being loaded",
				  child->path);
}

static enum hwt_status arm_command(struct hwt_trigger *trigger, struct hwt_error *err)
{
	struct hwt_idset threads HWT_CLEANUP(hwt_idset_fini) = { 0 };

	HWT_TRY(hwt_tasks_add_threads(&threads, trigger->recorder->child.pid, err));
	return arm_threads(trigger, &threads, err);
}

static enum hwt_status arm_while_held(struct hwt_trigger *trigger, struct hwt_error *err)
{
	struct hwt_child *child = &trigger->recorder->child;

	hwt_child_release(child);

	bool is_stopped = await_stop(child, SIGTRAP);
	HWT_TRY(hwt_child_await_exec(child, err));
	if (!is_stopped)
		return hwt_fail(err, HWT_ERR_SYSTEM, "%s ended before it could start", child->path);
	HWT_TRY(arm_command(trigger, err));
	if (trigger->fds.count)
		return HWT_OK;
	HWT_TRY(run_to_entry_point(trigger, err));
	HWT_TRY(arm_command(trigger, err));
	return check_armed(trigger, err);
}

enum hwt_status hwt_trigger_launch(struct hwt_trigger *trigger, struct hwt_error *err)
{
	struct hwt_child *child = &trigger->recorder->child;

	if (ptrace(PTRACE_SEIZE, child->pid, NULL, (long)PTRACE_O_TRACEEXEC) != 0)
		return hwt_fail_errno_for(err, HWT_CAUSE_TRIGGER_CANNOT_HOLD,
					  "cannot hold the command with ptrace");

	enum hwt_status status = arm_while_held(trigger, err);
	if (!child->has_ended &&
	    (status != HWT_OK || ptrace(PTRACE_DETACH, child->pid, NULL, NULL) != 0))
		kill(child->pid, status == HWT_OK ? SIGCONT : SIGKILL);
	return status;
}

/* ---- Hits ---- */

bool hwt_trigger_has_fired(const struct hwt_trigger *trigger)
{
	hwt_vec_each(ring, &trigger->rings) {
		if (hwt_ring_has_records(&ring->buffers))
			return true;
	}
	return false;
}

enum hwt_status hwt_trigger_collect(struct hwt_trigger *trigger, struct hwt_error *err)
{
	const struct hwt_perf_event event = breakpoint_at(trigger->host, 0);
	struct hwt_record hit;

	hwt_vec_each(ring, &trigger->rings) {
		hwt_ring_take_records(&ring->buffers, &trigger->records);
		for (struct hwt_cursor rest = hwt_cursor_of(&trigger->records), body;
		     hwt_record_split(&rest, &hit, &body);) {
			if (hit.type == PERF_RECORD_SAMPLE && hwt_sample_parse(&hit, body, &event))
				HWT_TRY(hwt_recorder_note_hit(trigger->recorder, hit.sample,
							      hit.body.ip, err));
		}
	}
	return hwt_buffer_check(&trigger->records, err);
}

void hwt_trigger_fini(struct hwt_trigger *trigger)
{
	hwt_vec_each(ring, &trigger->rings)
		hwt_ring_unmap(&ring->buffers);
	hwt_vec_each(fd, &trigger->fds)
		hwt_close(fd);
	hwt_vec_fini(&trigger->rings);
	hwt_vec_fini(&trigger->fds);
	hwt_buffer_fini(&trigger->records);
}
