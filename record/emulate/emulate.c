#include "record/emulate/emulate.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "record/child.h"
#include "record/emulate/guests.h"
#include "record/output.h"

#define NS_BETWEEN_ROLL_CALLS 10000000
#define SHORTEST_NAP_NS 10000
#define LONGEST_NAP_NS 1000000

struct session {
	const struct hwt_emulate_options *options;
	struct hwt_emu_program program;
	struct hwt_emu_setup setup;
	struct hwt_emu_channel *channel;
	struct hwt_child qemu;
	struct hwt_buffer payload;

	struct hwt_output_file file;
	struct hwt_perf_writer writer;
	struct hwt_features features;
	struct utsname host;
	struct hwt_emu_guests guests;
};

static void session_fini(struct session *session)
{
	hwt_guests_fini(&session->guests);
	if (session->channel) {
		session->channel->closed = true;
		hwt_emu_channel_detach(session->channel);
	}
	/* After a failure the command runs on untraced, and must not be left behind. */
	if (session->qemu.pid)
		hwt_child_poll(&session->qemu, true);
	hwt_features_fini(&session->features);
	hwt_perf_writer_fini(&session->writer);
	hwt_output_close(&session->file);
	hwt_buffer_fini(&session->payload);
	hwt_emu_setup_fini(&session->setup);
	hwt_emu_program_fini(&session->program);
}

static enum hwt_status find_qemu(struct session *session, struct hwt_error *err)
{
	char name[32];

	snprintf(name, sizeof(name), "qemu-%s", session->program.arch->name);

	const char *qemu = hwt_find_in_path(name, &session->program.strings);
	if (!qemu || !realpath(qemu, session->channel->qemu))
		return hwt_fail(err, HWT_ERR_SYSTEM,
				"emulation needs %s, which is not in PATH; install it with: apt "
				"install qemu-user",
				name);
	if (!realpath(session->options->plugin, session->channel->plugin))
		return hwt_fail_errno(err, "cannot find hwtrace's QEMU plugin %s",
				      session->options->plugin);
	return HWT_OK;
}

static enum hwt_status launch(struct session *session, struct hwt_error *err)
{
	const struct hwt_emulate_options *options = session->options;
	struct hwt_emu_program *program = &session->program;
	const char *path = hwt_find_in_path(options->command[0], &program->strings);
	int channel_id;

	if (!path)
		return hwt_fail(err, HWT_ERR_SYSTEM, "%s: command not found", options->command[0]);
	HWT_TRY(hwt_emu_program_init(program, path, options->command, err));
	HWT_TRY(hwt_emu_setup_init(&session->setup, program, options->event, options->cpus,
				   options->per_thread, err));
	HWT_TRY(hwt_emu_channel_create(&session->channel, &channel_id, err));
	HWT_TRY(find_qemu(session, err));
	HWT_TRY(hwt_emu_program_wrap(program, session->channel, channel_id, environ, err));

	session->channel->wants_answers = options->answer_folder;
	if (options->answer_folder && mkdir(options->answer_folder, 0700) != 0 && errno != EEXIST)
		return hwt_fail_errno(err, "cannot create %s", options->answer_folder);
	HWT_TRY(hwt_output_open(&session->file, options->output, err));
	return hwt_child_start(&session->qemu, program->qemu_arguments.items,
			       program->qemu_environment.items, err);
}

static void nap(long *length)
{
	nanosleep(&(struct timespec){ .tv_nsec = *length }, NULL);
	*length = (long)hwt_min((uint64_t)*length + SHORTEST_NAP_NS, LONGEST_NAP_NS);
}

static enum hwt_status await_first_instruction(struct session *session, struct hwt_error *err)
{
	for (long length = SHORTEST_NAP_NS;
	     !session->channel->head && !hwt_child_poll(&session->qemu, false);)
		nap(&length);
	if (session->channel->head)
		return HWT_OK;
	return hwt_fail(err, HWT_ERR_SYSTEM,
			"%s ended before it ran %s, so nothing was recorded. If it could not load "
			"the plugin, note that "
			"hwtrace needs a dynamically linked qemu-user with plugin support, version "
			"6.2 to 8.2",
			session->channel->qemu, session->program.path);
}

static enum hwt_status begin_file(struct session *session, struct hwt_error *err)
{
	struct hwt_emu_setup *setup = &session->setup;
	struct hwt_emu_machine *machine = &session->guests.replay.machine;
	struct hwt_emu_task first = { .pid = session->qemu.pid, .tid = session->qemu.pid };
	struct hwt_record label = {
		.type = HWT_RECORD_EMULATED,
		.pid = first.pid,
		.tid = first.tid,
		.format_version = HWT_FORMAT_VERSION,
		.text = basename(session->program.qemu_arguments.items[0]),
	};

	HWT_TRY(hwt_emu_setup_describe(setup, first.pid, err));
	HWT_TRY(hwt_perf_writer_init(&session->writer, session->file.fd, session->file.path,
				     setup->events, HWT_EMU_EVENTS, err));
	HWT_TRY(hwt_metadata_write(&setup->metadata, &session->writer, err));
	HWT_TRY(hwt_machine_init(machine, setup, &session->writer, first.pid, err));
	hwt_machine_record(machine, &first, HWT_EMU_TRACE_EVENT, label);
	return hwt_output_commit(&session->file, err);
}

/* Handles the messages that are queued now. False if there were none. */
static bool handle_messages(struct session *session)
{
	struct hwt_emu_channel *channel = session->channel;
	uint64_t end = channel->head;
	struct hwt_emu_message message;
	bool any = false;

	for (; channel->tail < end && hwt_emu_receive(channel, &message, &session->payload);
	     any = true) {
		if (session->payload.failed)
			hwt_machine_run_out_of_memory(&session->guests.replay.machine);
		else
			hwt_guests_handle(&session->guests, &message, &session->payload);
	}
	return any;
}

static void follow_command(struct session *session)
{
	struct hwt_emu_guests *guests = &session->guests;
	uint64_t roll_call_due = 0;
	long length = SHORTEST_NAP_NS;

	while (guests->replay.machine.status == HWT_OK && !session->qemu.has_ended) {
		bool was_busy = handle_messages(session);

		if (was_busy)
			length = SHORTEST_NAP_NS;
		else
			nap(&length);
		if ((was_busy || !hwt_child_poll(&session->qemu, false)) &&
		    hwt_emu_now() < roll_call_due)
			continue;
		roll_call_due = hwt_emu_now() + NS_BETWEEN_ROLL_CALLS;
		hwt_child_poll(&session->qemu, false);
		hwt_guests_find_dead(guests);
		handle_messages(session);
		hwt_guests_bury_dead(guests);
	}
	session->channel->closed = true;
	handle_messages(session);
	hwt_guests_abandon(guests);
	hwt_machine_drain(&guests->replay.machine);
}

static enum hwt_status finish_file(struct session *session, struct hwt_error *err)
{
	struct hwt_features *features = &session->features;

	if (uname(&session->host) == 0) {
		features->hostname = session->host.nodename;
		features->os_release = session->host.release;
	}
	features->version = "hwtrace " HWT_VERSION;
	features->arch = session->setup.arch->name;
	features->cpu_description = "QEMU, emulated by hwtrace";
	features->cpu_count =
		(uint32_t)session->setup.cpus.items[session->setup.cpus.count - 1] + 1;
	for (char *const *word = session->options->command_line; *word; word++)
		HWT_TRY(hwt_vec_add(&features->command_line, *word, err));
	return hwt_perf_writer_finish(&session->writer, features, err);
}

enum hwt_status hwt_emulate(const struct hwt_emulate_options *options,
			    struct hwt_emulate_result *result, struct hwt_notes *notes,
			    struct hwt_error *err)
{
	struct session session HWT_CLEANUP(session_fini) = { .options = options };
	struct hwt_emu_guests *guests = &session.guests;
	const struct hwt_emu_machine *machine = &guests->replay.machine;

	HWT_TRY(launch(&session, err));
	guests->channel = session.channel;
	guests->features = &session.features;
	guests->notes = notes;
	guests->answer_folder = options->answer_folder;
	guests->replay.switch_every =
		options->switch_every ? (int64_t)options->switch_every : INT64_MAX;

	HWT_TRY(await_first_instruction(&session, err));
	HWT_TRY(begin_file(&session, err));
	follow_command(&session);
	if (machine->status != HWT_OK) {
		*err = machine->error;
		return machine->status;
	}
	*result = (struct hwt_emulate_result){ session.qemu.wait_status,
					       hwt_protocol_name(session.setup.arch->protocol),
					       machine->trace_bytes };
	return finish_file(&session, err);
}
