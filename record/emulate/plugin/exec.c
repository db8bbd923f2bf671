/*
 * QEMU hands an execve to the host, which would run the new program natively and untraced. So just
 * before it does, the plugin execs a new QEMU for that program itself.
 */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/emulate/plugin/plugin.h"
#include "record/emulate/program.h"

struct request {
	struct hwt_arena strings;
	HWT_VEC(char *) words; /* the arguments, NULL, the environment, NULL */
	struct hwt_emu_program program;
};

static void request_fini(struct request *request)
{
	hwt_emu_program_fini(&request->program);
	hwt_vec_fini(&request->words);
	hwt_arena_fini(&request->strings);
}

static char *read_string(struct request *request, uint64_t address)
{
	struct hwt_buffer text HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	const size_t chunk = 256; /* divides every page size */

	for (;;) {
		size_t size = chunk - (address + text.size) % chunk;
		uint8_t *room = hwt_buffer_room(&text, size);

		if (!room || !read_guest(address + text.size, room, size))
			return NULL;
		text.size += size;
		if (memchr(room, '\0', size))
			return hwt_arena_string(&request->strings, (char *)text.bytes);
	}
}

static bool read_list(struct request *request, uint64_t address)
{
	for (uint64_t pointer = 0; address; address += sizeof(pointer)) {
		if (!read_guest(address, &pointer, sizeof(pointer)))
			return false;
		if (!pointer)
			break;

		char *word = read_string(request, pointer);
		if (!word || !hwt_vec_push(&request->words, word))
			return false;
	}
	return hwt_vec_push(&request->words, NULL);
}

static enum hwt_status check_followable(const struct hwt_emu_program *program,
					struct hwt_error *err)
{
	struct stat status;

	if ((program->arch->protocol == HWT_PROTOCOL_INTEL_PT) != (plugin.mode == HWT_MODE_X86_64))
		return hwt_fail(err, HWT_ERR_UNSUPPORTED, "it is for another architecture (%s)",
				program->arch->name);
	if (stat(program->path, &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID)))
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"it is set-user-ID or set-group-ID, which QEMU cannot honour");

	/* After a change of user, the new plugin would be shut out of the shared memory. */
	struct hwt_emu_channel *again = hwt_emu_channel_attach(plugin.channel_id);
	if (!again)
		return hwt_fail_errno(err, "the process can no longer reach the recorder");
	hwt_emu_channel_detach(again);
	return HWT_OK;
}

static enum hwt_status start_qemu(struct request *request, const char *path, uint64_t arguments,
				  uint64_t environment, struct hwt_error *err)
{
	struct hwt_emu_program *program = &request->program;
	bool is_readable = read_list(request, arguments);
	size_t environment_at = request->words.count;

	if (!is_readable || !read_list(request, environment))
		return hwt_fail_errno(err, "its arguments could not be read");
	if (strcmp(path, "/proc/self/exe") == 0)
		path = plugin.executable;
	HWT_TRY(hwt_emu_program_init(program, path, request->words.items, err));
	HWT_TRY(check_followable(program, err));
	HWT_TRY(hwt_emu_program_wrap(program, plugin.channel, plugin.channel_id,
				     request->words.items + environment_at, err));
	execve(plugin.channel->qemu, (char *const *)program->qemu_arguments.items,
	       (char *const *)program->qemu_environment.items);
	return hwt_fail_errno(err, "QEMU could not be started");
}

void exec_follow(uint64_t path, uint64_t arguments, uint64_t environment)
{
	struct request request HWT_CLEANUP(request_fini) = { 0 };
	const char *name = read_string(&request, path);
	struct hwt_error err;

	if (plugin.channel->closed)
		return;
	if (!name)
		exec_announce_lost("a program", "its name could not be read");
	else if (start_qemu(&request, name, arguments, environment, &err) != HWT_OK)
		exec_announce_lost(name, err.message);
}

void exec_announce_lost(const char *path, const char *reason)
{
	char text[1536] = "";

	if (reason)
		snprintf(text, sizeof(text),
			 "called exec on %.400s, which could not be followed and is not traced: %s",
			 path, reason);
	thread_send(
		(struct hwt_emu_message){ .kind = HWT_EMU_EXEC, .size = (uint32_t)strlen(text) },
		text);
}
