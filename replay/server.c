#include "replay/server.h"

#include <signal.h>

#include "replay/files.h"
#include "replay/messages.h"
#include "replay/monitor.h"

#define LARGE_TRANSFER HWT_MIB(6)
#define NO_DATA "a trace shows which instructions ran, but no data"

struct server {
	struct hwt_process *process;
	struct hwt_connection *connection;
	struct hwt_replay_observer observer;
	struct hwt_execution execution;
	struct hwt_files files;
	uint64_t served; /* bytes of them */
	struct hwt_buffer reply, scratch;
	bool is_over;

	struct hwt_replay_thread *selected; /* for reading */
	struct hwt_replay_thread *resumed;  /* by the packets that name none; NULL for all */
	struct hwt_stop stop;

	/* Where a monitor command leads, once GDB resumes or has forgotten what it read. */
	struct hwt_replay_position destination;
	struct hwt_map has_registers; /* the threads whose registers GDB has read since the stop */
};

static void server_fini(struct server *s)
{
	hwt_execution_fini(&s->execution);
	hwt_files_fini(&s->files);
	hwt_buffer_fini(&s->reply);
	hwt_buffer_fini(&s->scratch);
	hwt_map_fini(&s->has_registers);
}

/* Each handler gets what follows its packet's name, and fills in the reply. */
typedef enum hwt_status handler_fn(struct server *s, struct hwt_cursor request,
				   struct hwt_error *err);

static enum hwt_status reply(struct server *s, const char *text)
{
	hwt_buffer_text(&s->reply, text);
	return HWT_OK;
}

static enum hwt_status malformed(struct server *s)
{
	return reply(s, "E.malformed packet");
}

/* Shows the scratch buffer in GDB's console. That works only during a run or a monitor command. */
static enum hwt_status print_scratch(struct server *s, struct hwt_error *err)
{
	struct hwt_buffer packet HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	if (!s->scratch.size)
		return HWT_OK;
	hwt_buffer_text(&packet, "O");
	hwt_packet_put_hex(&packet, hwt_cursor_of(&s->scratch));
	HWT_TRY(hwt_buffer_check(&packet, err));
	return hwt_connection_send(s->connection, hwt_cursor_of(&packet), err);
}

/* ---- Threads ---- */

/* `*thread` becomes NULL for "any" and for "all". False if there is no such thread. */
static bool find_thread(const struct server *s, struct hwt_cursor text,
			struct hwt_replay_thread **thread)
{
	uint64_t id = 0;

	*thread = NULL;
	if (!hwt_text_is(text, "-1") && !hwt_text_is_number(text, 16, &id))
		return false;
	hwt_vec_each(each, &s->process->threads) {
		if (each->id == id)
			*thread = each;
	}
	return *thread || !id;
}

static enum hwt_status set_thread(struct server *s, struct hwt_cursor request,
				  struct hwt_error *err)
{
	uint8_t purpose = hwt_cursor_u8(&request);
	struct hwt_replay_thread *thread;

	(void)err;
	if (!find_thread(s, request, &thread))
		return reply(s, "E.no such thread");
	if (purpose == 'c')
		s->resumed = thread;
	else if (thread)
		s->selected = thread;
	return reply(s, "OK");
}

static enum hwt_status check_thread(struct server *s, struct hwt_cursor request,
				    struct hwt_error *err)
{
	(void)err;
	return reply(s,
		     find_thread(s, request, &(struct hwt_replay_thread *){ NULL }) ? "OK" : "E01");
}

static enum hwt_status name_thread(struct server *s, struct hwt_cursor request,
				   struct hwt_error *err)
{
	(void)err;
	if (!hwt_cursor_left(&request))
		hwt_buffer_printf(&s->reply, "QC%x", s->process->current->id);
	return HWT_OK;
}

/* All threads are always listed, so that one that has ended can still be stepped backwards. */
static void put_threads(const struct hwt_process *process, struct hwt_buffer *out)
{
	hwt_buffer_text(out, "<threads>");
	hwt_vec_each(thread, &process->threads) {
		const struct hwt_surveyed_thread *trace = thread->trace;

		hwt_buffer_printf(out, "<thread id=\"%x\"", thread->id);
		if (trace->origin.task.comm) {
			hwt_buffer_text(out, " name=\"");
			hwt_packet_put_xml(out, trace->origin.task.comm);
			hwt_buffer_text(out, "\"");
		}
		hwt_buffer_text(out, ">");
		hwt_describe_thread(out, thread);
		hwt_buffer_text(out, "</thread>");
	}
	hwt_buffer_text(out, "</threads>");
}

/* ---- Documents ---- */

static bool put_document(struct server *s, struct hwt_cursor object, struct hwt_buffer *out)
{
	if (hwt_text_is(object, "features"))
		hwt_arch_describe(s->process->arch, out);
	else if (hwt_text_is(object, "threads"))
		put_threads(s->process, out);
	else if (hwt_text_is(object, "exec-file"))
		hwt_files_put_program_name(&s->files, out);
	else if (hwt_text_is(object, "libraries-svr4"))
		hwt_files_put_libraries(&s->files, out);
	else if (hwt_text_is(object, "auxv"))
		hwt_files_put_auxv(&s->files, out);
	return out->size;
}

static enum hwt_status transfer(struct server *s, struct hwt_cursor request, struct hwt_error *err)
{
	struct hwt_cursor object = hwt_text_until(&request, ':');
	uint64_t offset, size;

	(void)err;
	if (!hwt_text_take(&request, "read:") || !put_document(s, object, &s->scratch))
		return HWT_OK;
	hwt_text_until(&request, ':');
	if (!hwt_packet_take_pair(&request, &offset, &size))
		return malformed(s);

	struct hwt_cursor rest = hwt_cursor_of(&s->scratch);
	hwt_cursor_skip(&rest, hwt_min(offset, hwt_cursor_left(&rest)));
	size = hwt_min(hwt_min(size, HWT_PACKET_SIZE), hwt_cursor_left(&rest));
	hwt_buffer_text(&s->reply, size < hwt_cursor_left(&rest) ? "m" : "l");
	hwt_buffer_put(&s->reply, rest.at, size);
	return HWT_OK;
}

/* GDB moves all of the program as far as its first segment. */
static enum hwt_status give_offsets(struct server *s, struct hwt_cursor request,
				    struct hwt_error *err)
{
	const struct hwt_module *program = s->process->modules.program;
	GElf_Phdr first;

	(void)request, (void)err;
	if (program && program->bias &&
	    hwt_elf_next_segment(&program->image->found.elf, PT_LOAD, &(size_t){ 0 }, &first))
		hwt_buffer_printf(&s->reply, "TextSeg=%" PRIx64, first.p_vaddr + program->bias);
	return HWT_OK;
}

static enum hwt_status serve_file(struct server *s, struct hwt_cursor request,
				  struct hwt_error *err)
{
	bool was_small = s->served < LARGE_TRANSFER;

	HWT_TRY(hwt_files_serve(&s->files, request, &s->reply, err));
	s->served += s->reply.size;
	if (was_small && s->served >= LARGE_TRANSFER && s->observer.large_transfer)
		s->observer.large_transfer();
	return HWT_OK;
}

/* ---- Registers and memory ---- */

static enum hwt_status read_registers(struct server *s, struct hwt_cursor request,
				      struct hwt_error *err)
{
	struct hwt_process *process = s->process;

	(void)request;
	if (s->destination.thread && hwt_map_get(&s->has_registers, s->selected->id, 0)) {
		HWT_TRY(hwt_process_go_to(process, s->destination, err));
		s->destination.thread = NULL;
	}
	if (!hwt_map_put(&s->has_registers, s->selected->id, 0, s->selected))
		return hwt_no_memory(err);
	HWT_TRY(hwt_process_show(process, s->selected, err));

	struct hwt_registers registers = process->layout.registers;
	if (hwt_arch_of(process->shown.mode) != process->arch)
		registers.known = 0; /* GDB would take the code for another architecture's */
	hwt_arch_put_registers(process->arch, &registers, process->shown.mode, &s->reply);
	return HWT_OK;
}

static enum hwt_status read_memory(struct server *s, struct hwt_cursor request,
				   struct hwt_error *err)
{
	uint64_t address, size;

	if (!hwt_packet_take_pair(&request, &address, &size))
		return malformed(s);
	HWT_TRY(hwt_process_show(s->process, s->selected, err));
	hwt_process_read(s->process, address, hwt_min(size, HWT_PACKET_SIZE), &s->scratch);
	hwt_packet_put_hex(&s->reply, hwt_cursor_of(&s->scratch));
	return reply(s, s->scratch.size ? "" : "E01");
}

static enum hwt_status write_registers(struct server *s, struct hwt_cursor request,
				       struct hwt_error *err)
{
	(void)request, (void)err;
	return reply(s, "E.a recording cannot be changed");
}

/* GDB first writes no bytes, to learn whether the packet is known. */
static enum hwt_status write_memory(struct server *s, struct hwt_cursor request,
				    struct hwt_error *err)
{
	uint64_t address, size;

	if (!hwt_packet_take_pair(&request, &address, &size))
		return malformed(s);
	return size ? hwt_fail(err, HWT_ERR_USAGE,
			       "memory cannot be written: a recording cannot be changed")
		    : reply(s, "OK");
}

/* ---- Breakpoints ---- */

static enum hwt_status insert_breakpoint(struct server *s, struct hwt_cursor request,
					 struct hwt_error *err)
{
	uint64_t type, address;

	if (!hwt_packet_take_pair(&request, &type, &address))
		return malformed(s);
	if (type > 1)
		return hwt_fail(err, HWT_ERR_USAGE, "a watchpoint cannot be set: " NO_DATA);
	HWT_TRY(hwt_breakpoints_insert(&s->execution.breakpoints, address, err));
	return reply(s, "OK");
}

static enum hwt_status remove_breakpoint(struct server *s, struct hwt_cursor request,
					 struct hwt_error *err)
{
	uint64_t type, address;

	(void)err;
	if (!hwt_packet_take_pair(&request, &type, &address))
		return malformed(s);
	if (type <= 1)
		hwt_breakpoints_remove(&s->execution.breakpoints, address);
	return reply(s, "OK");
}

/* ---- Stops ---- */

/* GDB numbers signals as old BSD did. 0 stands for any that it has no such number for. */
static unsigned gdb_signal(int number)
{
	static const uint8_t renumbered[] = {
		[SIGBUS] = 10,	  [SIGUSR1] = 30, [SIGUSR2] = 31, [SIGXCPU] = 24, [SIGXFSZ] = 25,
		[SIGVTALRM] = 26, [SIGPROF] = 27, [SIGIO] = 23,	  [SIGSYS] = 12
	};

	if (number > 0 && number < (int)HWT_COUNT(renumbered) && renumbered[number])
		return renumbered[number];
	return number > 0 && number <= SIGTERM ? (unsigned)number : 0;
}

/* With no signal GDB stops whatever it was doing, and says only that the program stopped. */
static unsigned signal_of(const struct server *s)
{
	switch (s->stop.kind) {
	case HWT_STOP_CRASH:
		return gdb_signal(s->process->crash.signal);
	case HWT_STOP_INTERRUPTED:
		return SIGINT;
	case HWT_STOP_GAP:
	case HWT_STOP_HANDLER_RETURNED:
	case HWT_STOP_ARRIVED:
		return 0;
	default:
		return SIGTRAP;
	}
}

static enum hwt_status report_stop(struct server *s, struct hwt_cursor request,
				   struct hwt_error *err)
{
	(void)request, (void)err;
	s->selected = s->process->current;
	hwt_buffer_printf(&s->reply, "T%02xthread:%x;", signal_of(s), s->selected->id);
	if (s->stop.kind == HWT_STOP_END)
		return reply(s, s->stop.direction == HWT_FORWARD ? "replaylog:end;"
								 : "replaylog:begin;");
	if (s->stop.kind == HWT_STOP_BREAKPOINT)
		return reply(s, "swbreak:;");
	return reply(s, s->stop.kind == HWT_STOP_LIBRARIES ? "library:;" : "");
}

/* `thread` is NULL for all, or with `is_step` for the selected one. */
static enum hwt_status resume(struct server *s, struct hwt_replay_thread *thread, bool is_step,
			      enum hwt_direction direction, struct hwt_error *err)
{
	struct hwt_execution *execution = &s->execution;
	uint64_t epoch = s->process->modules.epoch.first;

	/* To step over a line, GDB may ask for millions of steps, and Ctrl-C falls between two. */
	if (s->connection->has_interrupt)
		s->stop.kind = HWT_STOP_INTERRUPTED;
	else if (s->destination.thread)
		HWT_TRY(hwt_execution_go_to(execution, s->destination, &s->stop, err));
	else if (is_step)
		HWT_TRY(hwt_execution_step(execution, thread ? thread : s->selected, direction,
					   &s->stop, err));
	else
		HWT_TRY(hwt_execution_run(execution, thread, direction, &s->stop, err));
	s->connection->has_interrupt = false;
	if (s->stop.kind == HWT_STOP_LIBRARIES)
		hwt_breakpoints_remove_unloaded(&execution->breakpoints, &s->process->modules,
						epoch);
	if (s->stop.kind == HWT_STOP_ARRIVED)
		s->destination.thread = NULL;
	hwt_map_fini(&s->has_registers);
	s->has_registers = (struct hwt_map){ 0 };
	hwt_describe_stop(&s->scratch, s->process, &s->stop);
	HWT_TRY(print_scratch(s, err));
	return report_stop(s, hwt_text_of(""), err);
}

static enum hwt_status resume_backwards(struct server *s, struct hwt_cursor request,
					struct hwt_error *err)
{
	bool is_step = hwt_text_is(request, "s");

	return is_step || hwt_text_is(request, "c")
		       ? resume(s, s->resumed, is_step, HWT_BACKWARD, err)
		       : HWT_OK;
}

static enum hwt_status step(struct server *s, struct hwt_cursor request, struct hwt_error *err)
{
	return hwt_cursor_left(&request) ? write_registers(s, request, err)
					 : resume(s, s->resumed, true, HWT_FORWARD, err);
}

static enum hwt_status run(struct server *s, struct hwt_cursor request, struct hwt_error *err)
{
	return hwt_cursor_left(&request) ? write_registers(s, request, err)
					 : resume(s, s->resumed, false, HWT_FORWARD, err);
}

/* A signal that GDB passes on changes nothing, since the trace shows what happened. */
static enum hwt_status resume_threads(struct server *s, struct hwt_cursor request,
				      struct hwt_error *err)
{
	struct hwt_replay_thread *thread = NULL;
	size_t actions = 0;

	for (; hwt_cursor_left(&request); actions++) {
		struct hwt_cursor id = hwt_text_until(&request, ';'),
				  action = hwt_text_until(&id, ':');
		uint8_t letter = hwt_cursor_u8(&action);

		if (!letter || !strchr("cCsS", letter) ||
		    !find_thread(s, hwt_cursor_left(&id) ? id : hwt_text_of("-1"), &thread))
			return malformed(s);
		if (letter == 's' || letter == 'S')
			return resume(s, thread, true, HWT_FORWARD, err);
	}
	return actions ? resume(s, actions == 1 ? thread : NULL, false, HWT_FORWARD, err)
		       : malformed(s);
}

/* ---- The session ---- */

static enum hwt_status run_command(struct server *s, struct hwt_cursor request,
				   struct hwt_error *err)
{
	struct hwt_buffer command HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	if (!hwt_packet_take_hex(request, &command))
		return malformed(s);

	enum hwt_status status = hwt_monitor_run(s->process, s->selected, hwt_cursor_of(&command),
						 &s->destination, &s->scratch, err);
	if (status != HWT_OK) {
		hwt_buffer_name(&s->scratch, err->message);
		hwt_buffer_text(&s->scratch, "\n");
	}
	HWT_TRY(print_scratch(s, err));
	return reply(s, status == HWT_OK ? "OK" : "E01");
}

static enum hwt_status list_features(struct server *s, struct hwt_cursor request,
				     struct hwt_error *err)
{
	(void)request, (void)err;
	hwt_buffer_printf(&s->reply, "PacketSize=%zx;", HWT_PACKET_SIZE);
	return reply(
		s,
		"QStartNoAckMode+;ReverseStep+;ReverseContinue+;swbreak+;hwbreak+;vContSupported+;"
		"qXfer:features:read+;qXfer:threads:read+;qXfer:exec-file:read+;"
		"qXfer:libraries-svr4:read+;qXfer:auxv:read+");
}

static enum hwt_status stop_acknowledging(struct server *s, struct hwt_cursor request,
					  struct hwt_error *err)
{
	(void)request, (void)err;
	s->connection->has_acknowledgements = false;
	return reply(s, "OK");
}

static enum hwt_status end(struct server *s, struct hwt_cursor request, struct hwt_error *err)
{
	(void)request, (void)err;
	s->is_over = true;
	return reply(s, "OK");
}

/* A packet that starts with none of these gets an empty reply, which says that it is not known. */
// clang-format off
static const struct packet {
	const char *name;
	handler_fn *handle;
	const char *fixed_reply;
} packets[] = {
	{ "g",               .handle = read_registers },
	{ "m",               .handle = read_memory },
	{ "b",               .handle = resume_backwards },
	{ "vCont;",          .handle = resume_threads },
	{ "vCont?",          .fixed_reply = "vCont;c;C;s;S" },
	{ "s",               .handle = step },
	{ "c",               .handle = run },
	{ "?",               .handle = report_stop },
	{ "Z",               .handle = insert_breakpoint },
	{ "z",               .handle = remove_breakpoint },
	{ "H",               .handle = set_thread },
	{ "T",               .handle = check_thread },
	{ "qC",              .handle = name_thread },
	{ "G",               .handle = write_registers },
	{ "P",               .handle = write_registers },
	{ "M",               .handle = write_memory },
	{ "X",               .handle = write_memory },
	{ "qXfer:",          .handle = transfer },
	{ "vFile:",          .handle = serve_file },
	{ "qOffsets",        .handle = give_offsets },
	{ "qRcmd,",          .handle = run_command },
	{ "qSupported",      .handle = list_features },
	{ "QStartNoAckMode", .handle = stop_acknowledging },
	{ "qAttached",       .fixed_reply = "1" },
	{ "D",               .handle = end },
	{ "k",               .handle = end },
	{ "vKill",           .handle = end },
};
// clang-format on

static enum hwt_status handle(struct server *s, struct hwt_cursor request, struct hwt_error *err)
{
	for (const struct packet *packet = packets; packet < packets + HWT_COUNT(packets);
	     packet++) {
		if (hwt_text_take(&request, packet->name))
			return packet->handle ? packet->handle(s, request, err)
					      : reply(s, packet->fixed_reply);
	}
	return HWT_OK;
}

/* A request that makes no sense is refused. Any other failure leaves nothing to be trusted. */
static enum hwt_status answer(struct server *s, struct hwt_cursor request, struct hwt_error *err)
{
	s->reply.size = s->scratch.size = 0;

	enum hwt_status status = handle(s, request, err);
	if (status == HWT_ERR_USAGE) {
		s->observer.say(err->message);
		hwt_buffer_printf(&s->reply, "E.%s", err->message);
	} else {
		HWT_TRY(status);
	}
	HWT_TRY(hwt_buffer_check(&s->scratch, err));
	HWT_TRY(hwt_buffer_check(&s->reply, err));
	return hwt_text_is(request, "k")
		       ? HWT_OK
		       : hwt_connection_send(s->connection, hwt_cursor_of(&s->reply), err);
}

static bool is_interrupted(void *connection)
{
	return hwt_connection_is_interrupted(connection);
}

enum hwt_status hwt_replay_serve(struct hwt_process *process, struct hwt_connection *connection,
				 struct hwt_replay_observer observer, struct hwt_error *err)
{
	struct server s HWT_CLEANUP(server_fini) = {
		process,
		connection,
		observer,
		{ process, is_interrupted, .context = connection },
		.selected = process->current,
	};
	bool is_at_crash =
		hwt_position_equals(process->crash_position, hwt_position_of(process->current));

	if (is_at_crash || (process->crash.kind && !process->crash_position.thread)) {
		hwt_describe_replayed_crash(&s.scratch, process);
		observer.say(hwt_buffer_string(&s.scratch));
		s.stop.kind = is_at_crash ? HWT_STOP_CRASH : HWT_STOP_STEPPED;
	}
	HWT_TRY(hwt_files_init(&s.files, process->arch, &process->modules, err));
	while (!s.is_over) {
		struct hwt_cursor request;

		HWT_TRY(hwt_connection_receive(connection, &request, err));
		if (connection->is_closed)
			break;
		HWT_TRY(answer(&s, request, err));
	}
	return HWT_OK;
}
