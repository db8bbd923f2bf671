#include "record/emulate/log/log.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/emulate/log/children.h"
#include "record/emulate/log/parse.h"
#include "record/emulate/log/threads.h"

/* So small that QEMU is never far ahead, and what it has mapped can still be looked up. */
#define PIPE_SIZE 4096
#define READ_SIZE HWT_KIB(64)
#define READ_TIMEOUT_MS 10

struct reader {
	struct hwt_log_threads threads;
	struct hwt_log_children children;
	enum hwt_mode mode;
	bool is_in_exec, was_untraced, has_given_up;

	struct hwt_buffer text, listing;
	uint64_t listing_start;
	struct hwt_map newest;	  /* translations by address */
	struct hwt_map by_handle; /* by address and QEMU's pointer to them */
	struct hwt_arena arena;
};

static void give_up(struct reader *r, const char *why)
{
	char text[256];

	snprintf(text, sizeof(text), "is not traced to its end: %s", why);
	if (!r->has_given_up)
		hwt_emu_warn(r->threads.channel, r->threads.pid, text);
	r->has_given_up = true;
}

/* ---- Blocks ---- */

/* QEMU's disassembler may not know every instruction, so only its bytes are trusted. */
static void describe(const struct reader *r, struct hwt_emu_block *block)
{
	struct hwt_cursor insns[HWT_EMU_MOST_INSNS], code = hwt_cursor_of(&r->listing);
	size_t count = 0;

	while (hwt_cursor_left(&code) && count < HWT_EMU_MOST_INSNS) {
		struct hwt_cursor ahead = code;
		struct hwt_insn insn;

		insns[count++] = hwt_cursor_split(&code, hwt_insn_next(&ahead, r->mode, &insn)
								 ? insn.size
								 : hwt_cursor_left(&code));
	}
	hwt_emu_describe_block(block, r->listing_start, insns, count, r->mode);
}

static void end_listing(struct reader *r)
{
	struct hwt_log_block *block = hwt_arena_alloc(&r->arena, sizeof(*block));
	union hwt_emu_largest_block made;

	describe(r, &made.block);
	r->listing.size = 0;

	const void *code = hwt_arena_copy(&r->arena, r->listing.bytes, made.block.size);
	void *described =
		hwt_arena_copy(&r->arena, &made, hwt_emu_block_bytes(made.block.fault_point_count));
	if (block && code && described && hwt_map_put(&r->newest, r->listing_start, 0, block))
		*block = (struct hwt_log_block){ hwt_cursor_over(code, made.block.size),
						 .described = described };
	else
		give_up(r, "out of memory");
}

static void on_execution(struct reader *r, const struct hwt_log_item *item)
{
	struct hwt_log_block *newest = hwt_map_get(&r->newest, item->address, 0);
	struct hwt_log_block *block = hwt_map_get(&r->by_handle, item->address, item->handle);

	/* QEMU may keep several translations of one address, and it reuses its pointers. */
	if (newest && (!block || (block != newest && !newest->is_bound))) {
		block = hwt_map_put(&r->by_handle, item->address, item->handle, newest) ? newest
											: NULL;
		newest->is_bound = true;
	}
	if (hwt_log_is_mixed(&r->children))
		return;
	if (r->was_untraced)
		hwt_log_tids_skip(&r->threads.tids);
	r->was_untraced = false;
	if (block)
		hwt_log_enter(&r->threads, item->vcpu, block, item->handle);
	else
		give_up(r, "QEMU's log does not list a block that it ran");
}

/* ---- System calls ---- */

static bool is_own_task(const struct reader *r, uint64_t task)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%" PRIu64, r->threads.pid, task);
	return task == (uint64_t)r->threads.pid || access(path, F_OK) == 0;
}

static bool mentions(struct hwt_cursor call, const char *flag)
{
	return memmem(call.at, hwt_cursor_left(&call), flag, strlen(flag));
}

static bool may_map_file(struct hwt_cursor call)
{
	return hwt_text_take(&call, "mremap(") ||
	       (hwt_text_take(&call, "mmap(") && !mentions(call, "MAP_ANONYMOUS") &&
		!mentions(call, "MAP_SHARED"));
}

static bool forks(struct hwt_cursor call)
{
	return hwt_text_take(&call, "fork(") || hwt_text_take(&call, "vfork(") ||
	       (hwt_text_take(&call, "clone(") && !mentions(call, "CLONE_THREAD"));
}

static void on_syscall(struct reader *r, const struct hwt_log_item *item)
{
	struct hwt_cursor call = item->text;
	bool was_mixed = hwt_log_is_mixed(&r->children);

	if (may_map_file(call))
		r->threads.known.files.is_current = false;
	if (was_mixed && !is_own_task(r, item->task))
		hwt_log_note_child(&r->children, (int)item->task,
				   hwt_text_take(&call, "exit_group("));
	else
		r->is_in_exec = hwt_text_take(&call, "execve");
	if (r->threads.alive == 1)
		hwt_log_release_all(&r->threads);
	if (!forks(call))
		return;
	r->children.unseen++;
	if (was_mixed)
		return;
	hwt_log_untraced(&r->threads);
	r->was_untraced = true;
	hwt_emu_warn(r->threads.channel, r->threads.pid,
		     "forked. QEMU's log cannot tell a child from its parent, so the child is not "
		     "traced, nor the parent until the child ends or calls exec");
}

/* ---- The text ---- */

static void take_item(struct reader *r, const struct hwt_log_item *item)
{
	bool is_own = !hwt_log_is_mixed(&r->children);

	if (item->kind == HWT_LOG_CODE) {
		if (!r->listing.size && item->address)
			r->listing_start = item->address;
		hwt_log_take_code(item, &r->listing);
	} else if (r->listing.size && item->kind) {
		end_listing(r);
	}
	if (item->kind == HWT_LOG_EXECUTION)
		on_execution(r, item);
	else if (item->kind == HWT_LOG_SYSCALL)
		on_syscall(r, item);
	else if (item->kind == HWT_LOG_CANCEL && is_own)
		hwt_log_cancel(&r->threads, item->handle);
	else if (item->kind == HWT_LOG_SIGNAL && is_own)
		hwt_log_signal(&r->threads, hwt_log_parse_signal(item->text, r->threads.pid));
	else if (item->kind == HWT_LOG_NEW_VCPU && is_own)
		hwt_log_new_vcpu(&r->threads, item->vcpu);
}

/* Parses the complete lines; with `is_last`, an incomplete one too. */
static void take_text(struct reader *r, bool is_last)
{
	const uint8_t *end = r->text.size ? memrchr(r->text.bytes, '\n', r->text.size) : NULL;
	size_t size = is_last ? r->text.size : end ? (size_t)(end + 1 - r->text.bytes) : 0;

	for (struct hwt_cursor text = hwt_cursor_over(r->text.bytes, size);
	     hwt_cursor_left(&text);) {
		for (struct hwt_cursor line = hwt_text_until(&text, '\n');
		     hwt_cursor_left(&line) && !r->has_given_up;) {
			struct hwt_log_item item = hwt_log_next_item(&line);

			take_item(r, &item);
		}
	}
	hwt_buffer_drop_front(&r->text, size);
}

/* False if nothing came for a while. `*is_closed` says that nothing is writing. */
static bool read_more(struct reader *r, int pipe, bool *is_closed)
{
	uint8_t *room = hwt_buffer_room(&r->text, READ_SIZE);
	if (r->threads.has_other_threads)
		hwt_log_tids_scan(&r->threads.tids);

	ssize_t got = room && poll(&(struct pollfd){ pipe, POLLIN, 0 }, 1, READ_TIMEOUT_MS) > 0
			      ? read(pipe, room, READ_SIZE)
			      : -1;

	if (!room)
		give_up(r, "out of memory");
	*is_closed = got == 0;
	r->text.size += got > 0 ? (size_t)got : 0;
	return got > 0;
}

static void follow(struct reader *r, int pipe)
{
	bool has_begun = false, has_left = false, is_closed;

	while (!r->has_given_up && !r->threads.channel->closed) {
		bool has_data = read_more(r, pipe, &is_closed);

		take_text(r, has_left);
		if (has_left)
			break;
		hwt_log_poll_children(&r->children);
		if (!has_data)
			hwt_log_release_all(&r->threads);
		if (!has_begun && !has_data) {
			has_left = !hwt_log_is_in_qemu(&(struct hwt_log_children){ .unseen = 0 },
						       r->threads.pid);
			usleep(100);
		} else if (!has_begun || !has_data || hwt_log_is_mixed(&r->children)) {
			has_left = !hwt_log_is_in_qemu(&r->children, r->threads.pid);
		}
		has_begun |= has_data;
		if (has_begun && is_closed && !has_left)
			give_up(r, "it closed QEMU's log");
	}
	if (r->is_in_exec)
		give_up(r, "it called exec, which QEMU's log does not follow");
	hwt_log_end_all(&r->threads);
}

static void read_log(struct reader *r, int pipe)
{
	static uint8_t discarded[PIPE_SIZE];
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	dup2(pipe, STDIN_FILENO);
	closefrom(STDOUT_FILENO);
	follow(r, STDIN_FILENO);
	r->threads.channel->log_is_read = true;
	while (read(STDIN_FILENO, discarded, sizeof(discarded)) > 0)
		continue;
}

/* ---- In the recorder ---- */

/* QEMU opens the pipe anew through /proc, so the program inherits nothing more. */
enum hwt_status hwt_emu_log_open(struct hwt_emu_log *log, struct hwt_error *err)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) != 0)
		return hwt_fail_errno(err, "cannot create a pipe for QEMU's log");
	close(ends[1]);
	fcntl(log->pipe = ends[0], F_SETPIPE_SZ, PIPE_SIZE);
	snprintf(log->path, sizeof(log->path), "/proc/%d/fd/%d", getpid(), log->pipe);
	return HWT_OK;
}

enum hwt_status hwt_emu_log_follow(struct hwt_emu_log *log, struct hwt_emu_channel *channel,
				   const struct hwt_emu_program *program, int pid,
				   struct hwt_error *err)
{
	static struct reader r; /* only the child touches it */
	static char maps[32];

	log->reader = fork();
	if (log->reader)
		return log->reader > 0
			       ? HWT_OK
			       : hwt_fail_errno(err, "cannot start the reader of QEMU's log");
	snprintf(maps, sizeof(maps), "/proc/%d/maps", pid);
	r.mode = program->arch->protocol == HWT_PROTOCOL_INTEL_PT ? HWT_MODE_X86_64 : HWT_MODE_A64;
	r.threads.channel = channel;
	r.threads.pid = r.threads.tids.pid = pid;
	r.threads.comm = program->comm;
	r.threads.known = (struct hwt_known_code){ .files.maps = maps, .program = program->path };
	read_log(&r, log->pipe);
	_exit(0);
}

bool hwt_emu_log_is_being_read(const struct hwt_emu_log *log, const struct hwt_emu_channel *channel)
{
	return log->reader > 0 && !channel->log_is_read && waitpid(log->reader, NULL, WNOHANG) == 0;
}

void hwt_emu_log_close(struct hwt_emu_log *log)
{
	if (*log->path)
		close(log->pipe);
}
