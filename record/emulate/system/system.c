#include "record/emulate/system/system.h"

#include <fcntl.h>
#include <signal.h>

#include "base/causes.h"
#include "base/clock.h"
#include "record/emulate/system/cpus.h"

struct system {
	struct hwt_recorder *recorder;
	struct hwt_system_command command;
	struct hwt_system_names names;
	struct hwt_emu_setup setup;
	struct hwt_emu_channel *channel;
	struct hwt_system_cpus cpus;
	struct hwt_buffer payload;
	/* The last enable or disable request that came before the guest started. */
	enum hwt_request early_request;
	bool has_started;
};

static void system_fini(struct system *s)
{
	struct hwt_child *qemu = &s->recorder->child;

	/* A guest may never end, so one that cannot be recorded is not left to run. */
	if (!s->has_started && qemu->pid && !qemu->has_ended)
		kill(qemu->pid, SIGTERM);
	hwt_system_cpus_fini(&s->cpus);
	if (s->channel) {
		s->channel->closed = true;
		hwt_emu_channel_detach(s->channel);
	}
	hwt_buffer_fini(&s->payload);
	hwt_emu_setup_fini(&s->setup);
	hwt_system_names_fini(&s->names);
	hwt_system_command_fini(&s->command);
}

/* ---- Starting ---- */

static enum hwt_status check_event(const struct hwt_event_spec *event, struct hwt_error *err)
{
	if (hwt_event_protocol(event) != HWT_PROTOCOL_CS_ETM)
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_EVENT_FOR_GUEST,
				    "the event is %s, but an Arm guest is traced with cs_etm",
				    event->name);
	if (event->user != event->kernel)
		return hwt_fail(
			err, HWT_ERR_USAGE,
			"the modifier %c cannot apply to a whole machine, which is traced at "
			"every level",
			event->user ? 'u' : 'k');
	if (event->sink)
		return hwt_fail(
			err, HWT_ERR_USAGE,
			"the sink @%s cannot apply to a whole machine, whose CPUs each have "
			"their own",
			event->sink);
	hwt_vec_each(term, &event->terms) {
		bool is_default = term->value == 1 && (strcmp(term->name, "timestamp") == 0 ||
						       strcmp(term->name, "contextid") == 0);

		if (!is_default)
			return hwt_fail(
				err, HWT_ERR_USAGE,
				"the term %s cannot apply to a whole machine, whose trace has "
				"timestamps and context IDs, and no other settings",
				term->name);
	}
	return HWT_OK;
}

static enum hwt_status check_options(const struct hwt_record_options *options,
				     struct hwt_error *err)
{
	const struct {
		bool is_given;
		enum hwt_cause_kind cause;
		const char *what, *reason;
	} refused[] = {
		{ options->per_thread, HWT_CAUSE_GUEST_PER_THREAD, "a buffer for each thread",
		  "has one stream for each CPU" },
		{ options->switch_every, HWT_CAUSE_GUEST_SWITCH_EVERY,
		  "moving threads between CPUs", "schedules its own threads" },
		{ options->answer_folder, HWT_CAUSE_GUEST_KNOWN_ANSWER,
		  "listing the instructions that ran",
		  "can be checked with QEMU's own -d exec,nochain" },
		{ options->uses_qemu_log, HWT_CAUSE_GUEST_QEMU_LOG, "reading QEMU's log",
		  "needs the plugin" },
		{ options->has_flush_interval, HWT_CAUSE_GUEST_FLUSH_INTERVAL, "a flush interval",
		  "has no sink to empty" },
		{ options->kernel_code == HWT_NEVER, HWT_CAUSE_GUEST_NO_KCORE,
		  "leaving out the kernel's code", "always has its code saved" },
		{ options->data_size || (options->aux_size && !options->snapshot),
		  HWT_CAUSE_GUEST_BUFFER_SIZE, "a buffer size",
		  "waits for the recorder, and so fills no buffer" },
	};

	for (size_t i = 0; i < HWT_COUNT(refused); i++) {
		if (refused[i].is_given)
			return hwt_fail_for(err, HWT_ERR_USAGE, refused[i].cause,
					    "%s cannot apply to a whole machine, which %s",
					    refused[i].what, refused[i].reason);
	}
	hwt_vec_each(event, &options->events.specs)
		HWT_TRY(check_event(event, err));
	return HWT_OK;
}

static enum hwt_status launch(struct system *s, struct hwt_error *err)
{
	struct hwt_recorder *recorder = s->recorder;
	const struct hwt_record_options *options = recorder->options;
	struct hwt_system_command *command = &s->command;
	int plugin HWT_CLEANUP(hwt_close) = open(options->system_plugin, O_RDONLY); /* for QEMU */
	int channel_id;

	if (plugin < 0)
		return hwt_fail_errno(err, "cannot find hwtrace's QEMU plugin %s",
				      options->system_plugin);
	HWT_TRY(hwt_emu_channel_create(&s->channel, &channel_id, err));
	HWT_TRY(hwt_system_command_wrap(command, plugin, channel_id, err));
	HWT_TRY(hwt_child_prepare(&recorder->child, command->path, command->arguments.items,
				  command->environment.items, err));
	HWT_TRY(hwt_control_open(&recorder->control, options->control, err));
	HWT_TRY(hwt_record_file_open(&recorder->file, options->output, err));
	recorder->on_stage(recorder, HWT_RECORDER_READY);
	hwt_child_release(&recorder->child);
	return hwt_child_await_exec(&recorder->child, err);
}

static enum hwt_status begin_file(struct system *s, const struct hwt_emu_message *start,
				  struct hwt_error *err)
{
	struct hwt_recorder *recorder = s->recorder;
	struct hwt_emu_setup *setup = &s->setup;
	struct hwt_record label = hwt_own_record(HWT_RECORD_EMULATED, 0, basename(s->command.path));
	struct hwt_record guest = hwt_own_record(HWT_RECORD_GUEST, start->address, NULL);

	HWT_TRY(hwt_emu_setup_init_guest(setup, (enum hwt_arm_profile)start->address,
					 (int)start->value, recorder->options, err));
	hwt_emu_check_snapshot_size(setup, &recorder->notes);
	HWT_TRY(hwt_emu_setup_describe(setup, HWT_NONE, err));
	HWT_TRY(hwt_recorder_begin_file(recorder, setup->events, HWT_EMU_EVENTS, &setup->metadata,
					err));
	HWT_TRY(hwt_perf_write_record(&recorder->writer, 0, &label, err));
	HWT_TRY(hwt_perf_write_record(&recorder->writer, 0, &guest, err));
	HWT_TRY(hwt_system_names_save(&s->names, recorder, err));
	HWT_TRY(hwt_machine_init(&s->cpus.machine, setup, recorder, err));
	HWT_TRY(hwt_system_cpus_start(&s->cpus, start->value, err));
	HWT_TRY(hwt_recorder_commit(recorder, err));
	if (s->early_request)
		hwt_machine_set_tracing(&s->cpus.machine, s->early_request == HWT_REQUEST_ENABLE);
	s->has_started = true;
	return HWT_OK;
}

/* ---- Following ---- */

static enum hwt_status handle_message(struct system *s, const struct hwt_emu_message *message,
				      struct hwt_error *err)
{
	HWT_TRY(hwt_buffer_check(&s->payload, err));
	switch (message->kind) {
	case HWT_SYSTEM_START:
		return begin_file(s, message, err);
	case HWT_SYSTEM_REFUSAL:
		return hwt_fail(err, HWT_ERR_UNSUPPORTED, "%s", hwt_buffer_string(&s->payload));
	case HWT_SYSTEM_TRANSLATION:
		hwt_guest_code_define(&s->cpus.code, (uint32_t)message->value, &s->payload);
		break;
	case HWT_SYSTEM_LINUX:
		s->cpus.code.kernel = (struct hwt_system_linux){ .host = message->address,
								 .size = message->value };
		break;
	default:
		hwt_system_cpus_handle(&s->cpus, message, &s->payload);
	}
	return HWT_OK;
}

/* Handles the messages that are queued now. False if there were none. */
static bool handle_messages(struct system *s)
{
	struct hwt_emu_machine *machine = &s->cpus.machine;
	uint64_t end = s->channel->head;
	bool any = s->channel->tail < end;

	for (struct hwt_emu_message message; machine->status == HWT_OK && s->channel->tail < end &&
					     hwt_emu_receive(s->channel, &message, &s->payload);) {
		struct hwt_error err;
		enum hwt_status status = handle_message(s, &message, &err);

		if (status != HWT_OK) {
			machine->status = status;
			machine->error = err;
		}
	}
	return any;
}

static void catch_up(struct system *s)
{
	hwt_system_cpus_read_heads(&s->cpus);
	handle_messages(s);
	if (s->cpus.machine.status == HWT_OK)
		hwt_system_cpus_catch_up(&s->cpus);
}

/* False if the recording is to end. */
static bool serve_requests(struct system *s)
{
	for (enum hwt_request request; (request = hwt_recorder_next_request(s->recorder));) {
		catch_up(s);
		if (request == HWT_REQUEST_STOP)
			return false;
		if (!s->has_started)
			s->early_request =
				request == HWT_REQUEST_SNAPSHOT ? s->early_request : request;
		else if (request == HWT_REQUEST_SNAPSHOT)
			hwt_system_cpus_snapshot(&s->cpus);
		else
			hwt_system_cpus_set_tracing(&s->cpus, request == HWT_REQUEST_ENABLE);
	}
	return true;
}

static void follow_guest(struct system *s)
{
	struct hwt_recorder *recorder = s->recorder;
	uint64_t save_at = 0;

	for (long wait_ns = 0; s->cpus.machine.status == HWT_OK &&
			       !hwt_recorder_has_all_hits(recorder) && serve_requests(s) &&
			       !hwt_child_poll(&recorder->child, false);) {
		if (handle_messages(s))
			wait_ns = 0;
		else
			hwt_emu_back_off(&wait_ns);
		if (s->has_started && !recorder->options->snapshot && hwt_now() >= save_at) {
			hwt_system_cpus_save(&s->cpus);
			save_at = hwt_now() + HWT_SAVE_INTERVAL_MS * HWT_NS_PER_MS;
		}
	}
	s->channel->closed = true;
	catch_up(s);
}

static enum hwt_status finish_file(struct system *s, struct hwt_error *err)
{
	struct hwt_recorder *recorder = s->recorder;
	struct hwt_features *features = &recorder->features;

	if (hwt_recorder_has_all_hits(recorder) && !hwt_child_poll(&recorder->child, false))
		hwt_note(&recorder->notes, HWT_NOTE_NOTICE,
			 "the trigger has ended the recording; the guest runs on until it ends, or "
			 "Ctrl-C");
	features->arch = s->setup.profile == HWT_PROFILE_M ? "arm" : "aarch64";
	features->cpu_description = "a guest of QEMU, traced by hwtrace";
	features->cpu_count = (uint32_t)s->cpus.list.count;
	return hwt_recorder_finish_file(recorder, err);
}

enum hwt_status hwt_emulate_system(struct hwt_recorder *recorder, struct hwt_error *err)
{
	const struct hwt_record_options *options = recorder->options;
	struct system s HWT_CLEANUP(system_fini) = { .recorder = recorder };
	const struct hwt_emu_machine *machine = &s.cpus.machine;

	HWT_TRY(hwt_system_command_init(&s.command, options->command, err));
	HWT_TRY(check_options(options, err));
	HWT_TRY(hwt_system_names_init(&s.names, &s.command, options, err));
	HWT_TRY(launch(&s, err));
	s.cpus.channel = s.channel;
	s.cpus.names = &s.names;
	follow_guest(&s);
	if (s.has_started && machine->status == HWT_OK)
		hwt_system_cpus_finish(&s.cpus);
	if (machine->status != HWT_OK) {
		*err = machine->error;
		return machine->status;
	}
	if (!s.has_started)
		return hwt_fail(
			err, HWT_ERR_SYSTEM,
			"%s ended before its guest ran an instruction, so nothing was recorded",
			basename(s.command.path));
	return finish_file(&s, err);
}
