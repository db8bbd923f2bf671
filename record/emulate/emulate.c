#include "record/emulate/emulate.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/causes.h"
#include "base/clock.h"
#include "record/emulate/guests.h"
#include "record/emulate/log/log.h"
#include "record/path.h"

#define NS_BETWEEN_POLLS 10000000

struct emulation {
	struct hwt_recorder *recorder;
	const struct hwt_record_options *options;
	struct hwt_emu_program program;
	struct hwt_emu_setup setup;
	struct hwt_emu_channel *channel;
	struct hwt_emu_log log;
	struct hwt_buffer payload;
	struct hwt_emu_guests guests;
	uint64_t save_at;
};

static void emulation_fini(struct emulation *e)
{
	hwt_guests_fini(&e->guests);
	if (e->channel) {
		e->channel->closed = true;
		hwt_emu_channel_detach(e->channel);
	}
	hwt_emu_log_close(&e->log);
	hwt_buffer_fini(&e->payload);
	hwt_emu_setup_fini(&e->setup);
	hwt_emu_program_fini(&e->program);
}

static enum hwt_status use_log(struct emulation *e, struct hwt_error *err)
{
	if (e->options->answer_folder)
		return hwt_fail_for(
			err, HWT_ERR_UNSUPPORTED, HWT_CAUSE_ANSWER_WITHOUT_PLUGIN,
			"listing the instructions that ran needs a QEMU that loads plugins");
	if (!e->options->uses_qemu_log)
		hwt_note(&e->recorder->notes, HWT_NOTE_NOTICE,
			 "%s loads no plugins, so its execution log is read instead. That is far "
			 "slower, and follows neither fork nor exec. To build one that loads them, "
			 "run: %s",
			 e->channel->qemu, e->options->qemu_builder);
	e->program.log = e->log.path;
	return hwt_emu_log_open(&e->log, err);
}

static enum hwt_status find_qemu(struct emulation *e, struct hwt_error *err)
{
	const char *qemu = hwt_emu_find_qemu(e->program.arch, &e->program.strings);

	if (!qemu || !realpath(qemu, e->channel->qemu))
		return hwt_fail(
			err, HWT_ERR_SYSTEM,
			"emulation needs qemu-%s, which is not in PATH; install it with: apt "
			"install qemu-user",
			e->program.arch->name);
	if (e->options->uses_qemu_log || !hwt_emu_loads_plugins(qemu))
		return use_log(e, err);
	if (!realpath(e->options->plugin, e->channel->plugin))
		return hwt_fail_errno(err, "cannot find hwtrace's QEMU plugin %s",
				      e->options->plugin);
	return HWT_OK;
}

static enum hwt_status launch(struct emulation *e, struct hwt_error *err)
{
	struct hwt_recorder *recorder = e->recorder;
	const struct hwt_record_options *options = e->options;
	struct hwt_emu_program *program = &e->program;
	const char *path = hwt_find_in_path(options->command[0], &program->strings);
	int channel_id;

	if (!path)
		return hwt_fail(err, HWT_ERR_SYSTEM, "%s: command not found", options->command[0]);
	HWT_TRY(hwt_emu_program_init(program, path, options->command, err));
	HWT_TRY(hwt_emu_setup_init(&e->setup, program, options, err));
	hwt_emu_check_snapshot_size(&e->setup, &recorder->notes);
	HWT_TRY(hwt_emu_channel_create(&e->channel, &channel_id, err));
	HWT_TRY(find_qemu(e, err));
	HWT_TRY(hwt_emu_program_wrap(program, e->channel, channel_id, environ, err));

	e->channel->wants_answers = options->answer_folder;
	if (options->answer_folder && mkdir(options->answer_folder, 0700) != 0 && errno != EEXIST)
		return hwt_fail_errno(err, "cannot create %s", options->answer_folder);
	HWT_TRY(hwt_child_prepare(&recorder->child, e->channel->qemu, program->qemu_arguments.items,
				  program->qemu_environment.items, err));
	HWT_TRY(hwt_control_open(&recorder->control, options->control, err));
	HWT_TRY(hwt_record_file_open(&recorder->file, options->output, err));
	recorder->on_stage(recorder, HWT_RECORDER_READY);
	hwt_child_release(&recorder->child);
	HWT_TRY(hwt_child_await_exec(&recorder->child, err));
	return program->log
		       ? hwt_emu_log_follow(&e->log, e->channel, program, recorder->child.pid, err)
		       : HWT_OK;
}

/* While its log is being read, QEMU is left unreaped, and so counts as alive. */
static bool has_qemu_ended(struct emulation *e)
{
	return !hwt_emu_log_is_being_read(&e->log, e->channel) &&
	       hwt_child_poll(&e->recorder->child, false);
}

static enum hwt_status await_first_instruction(struct emulation *e, struct hwt_error *err)
{
	for (long length = 0; !e->channel->head && !has_qemu_ended(e);)
		hwt_emu_back_off(&length);
	if (e->channel->head)
		return HWT_OK;
	return hwt_fail_for(err, HWT_ERR_SYSTEM, HWT_CAUSE_QEMU_ENDED_EARLY,
			    "%s ended before it ran %s, so nothing was recorded", e->channel->qemu,
			    e->program.path);
}

static enum hwt_status begin_file(struct emulation *e, struct hwt_error *err)
{
	struct hwt_recorder *recorder = e->recorder;
	struct hwt_emu_setup *setup = &e->setup;
	struct hwt_record label =
		hwt_own_record(HWT_RECORD_EMULATED, 0, basename(e->channel->qemu));

	HWT_TRY(hwt_emu_setup_describe(setup, recorder->child.pid, err));
	HWT_TRY(hwt_recorder_begin_file(recorder, setup->events, HWT_EMU_EVENTS, &setup->metadata,
					err));
	HWT_TRY(hwt_perf_write_record(&recorder->writer, 0, &label, err));
	HWT_TRY(hwt_machine_init(&e->guests.replay.machine, setup, recorder, err));
	return hwt_recorder_commit(recorder, err);
}

/* Handles the messages that are queued now. False if there were none. */
static bool handle_messages(struct emulation *e)
{
	struct hwt_emu_channel *channel = e->channel;
	uint64_t end = channel->head;
	struct hwt_emu_message message;
	bool any = false;

	for (; channel->tail < end && hwt_emu_receive(channel, &message, &e->payload); any = true) {
		if (e->payload.failed)
			hwt_machine_run_out_of_memory(&e->guests.replay.machine);
		else
			hwt_guests_handle(&e->guests, &message, &e->payload);
	}
	return any;
}

/* What the command did before it made a request is in the queue by then, and so comes first. */
static bool serve_requests(struct emulation *e)
{
	for (enum hwt_request request; (request = hwt_recorder_next_request(e->recorder));) {
		handle_messages(e);
		if (request == HWT_REQUEST_STOP)
			return false;
		if (request == HWT_REQUEST_SNAPSHOT)
			hwt_replay_snapshot(&e->guests.replay);
		else
			hwt_replay_set_tracing(&e->guests.replay, request == HWT_REQUEST_ENABLE);
	}
	return true;
}

static void save_if_due(struct emulation *e)
{
	if (e->options->snapshot || hwt_now() < e->save_at)
		return;
	if (e->save_at)
		hwt_replay_save(&e->guests.replay);
	e->save_at = hwt_now() + HWT_SAVE_INTERVAL_MS * HWT_NS_PER_MS;
}

static void follow_command(struct emulation *e)
{
	struct hwt_emu_guests *guests = &e->guests;
	struct hwt_child *qemu = &e->recorder->child;
	uint64_t poll_due = 0;
	long length = 0;

	while (guests->replay.machine.status == HWT_OK && !hwt_recorder_has_all_hits(e->recorder) &&
	       serve_requests(e) && !qemu->has_ended) {
		bool was_busy = handle_messages(e);

		if (was_busy)
			length = 0;
		else
			hwt_emu_back_off(&length);
		if ((was_busy || !has_qemu_ended(e)) && hwt_now() < poll_due)
			continue;
		poll_due = hwt_now() + NS_BETWEEN_POLLS;
		has_qemu_ended(e);
		hwt_guests_find_dead(guests);
		handle_messages(e);
		hwt_guests_reap_dead(guests);
		save_if_due(e);
	}
	e->channel->closed = true;
	handle_messages(e);
	hwt_guests_abandon(guests);
	if (!e->options->snapshot)
		hwt_machine_save_all(&guests->replay.machine);
	else if (e->options->snapshot_at_exit)
		hwt_replay_snapshot(&guests->replay);
}

enum hwt_status hwt_emulate(struct hwt_recorder *recorder, struct hwt_error *err)
{
	const struct hwt_record_options *options = recorder->options;
	struct emulation e HWT_CLEANUP(emulation_fini) = { .recorder = recorder,
							   .options = options };
	const struct hwt_emu_machine *machine = &e.guests.replay.machine;
	struct hwt_features *features = &recorder->features;

	HWT_TRY(launch(&e, err));
	e.guests.channel = e.channel;
	e.guests.replay.switch_every =
		options->switch_every ? (int64_t)options->switch_every : INT64_MAX;

	HWT_TRY(await_first_instruction(&e, err));
	HWT_TRY(begin_file(&e, err));
	follow_command(&e);
	if (machine->status != HWT_OK) {
		*err = machine->error;
		return machine->status;
	}
	if (options->trigger && !e.guests.has_found_trigger)
		hwt_note_for(&recorder->notes, HWT_NOTE_WARNING, HWT_CAUSE_TRIGGER,
			     "there is no function %s in the code that was loaded; it may be "
			     "inlined or stripped",
			     options->trigger);
	features->arch = e.setup.arch->name;
	features->cpu_description = "QEMU, emulated by hwtrace";
	features->cpu_count = (uint32_t)e.setup.cpus.items[e.setup.cpus.count - 1] + 1;
	return hwt_recorder_finish_file(recorder, err);
}
