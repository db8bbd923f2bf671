/*
 * QEMU has no plugin callback for an exception or a reset, but it logs them, on the thread of their
 * CPU and while they happen. So we replace its log file with a stream of our own, and pass all
 * other output on to the user.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "record/emulate/system/log_line.h"
#include "record/emulate/system/plugin/plugin.h"

static int user_log = STDERR_FILENO;

/* What the lines so far have said, of the exception or reset that this thread is dealing with. */
static __thread struct {
	struct cpu *cpu;
	unsigned type;
	uint64_t magic;
	bool follows_reset, is_reset_complete;
} pending;

static void begin_exception(struct cpu *cpu, struct hwt_system_line line)
{
	pending.type = line.type;
	if (line.kind == HWT_LINE_TRAP)
		cpu->context_id = NULL; /* it was the write that trapped */
	cpu_send_context_id(cpu);
	if (cpu->is_in_aarch32 || line.kind == HWT_LINE_M_EXIT)
		return;
	cpu_send(cpu,
		 line.kind == HWT_LINE_SEMIHOSTING ? HWT_SYSTEM_BLOCK_DONE
		 : line.kind == HWT_LINE_TRAP	   ? HWT_SYSTEM_TRAPPED
						   : HWT_SYSTEM_STOPPED,
		 0, 0);
}

static void run_secure_gateway(struct cpu *cpu)
{
	static const uint8_t secure_gateway[] = { 0x7f, 0xe9, 0x7f, 0xe9 };
	static uint32_t number = UINT32_MAX;
	static uint64_t origin;
	union {
		struct hwt_system_translation block;
		uint8_t room[sizeof(struct hwt_system_translation) + sizeof(secure_gateway)];
	} made = { .block = { .origin = cpu->registers->r[15],
			      .last = { .size = sizeof(secure_gateway), .exit = HWT_EXIT_NONE },
			      .size = sizeof(secure_gateway) } };

	memcpy(made.block.code, secure_gateway, sizeof(secure_gateway));
	if (number == UINT32_MAX || origin != made.block.origin)
		number = send_translation(&made.block);
	origin = made.block.origin;
	cpu_enter_block(cpu->number, number, cpu->registers);
}

static void reset(struct cpu *cpu)
{
	cpu_send(cpu, HWT_SYSTEM_RESET, pending.is_reset_complete, 0);
	cpu->is_running = cpu->is_in_aarch32 = false;
	cpu->context_id = NULL;
	cpu->reset_at = plugin.channel->head;
	cpu_interrupt(cpu);
}

static void follow_line(struct cpu *cpu, struct hwt_system_line line)
{
	switch (line.kind) {
	case HWT_LINE_INTERRUPT ... HWT_LINE_M_EXIT:
		begin_exception(cpu, line);
		break;
	case HWT_LINE_M_PENDING:
		pending.type = line.type;
		break;
	case HWT_LINE_A_ENTRY:
	case HWT_LINE_M_ENTRY:
		cpu->is_in_aarch32 = false;
		cpu_send(cpu, HWT_SYSTEM_ENTRY, pending.type, line.value & ~HWT_BIT(0));
		break;
	case HWT_LINE_M_MAGIC:
		pending.magic = line.value;
		break;
	case HWT_LINE_M_GATEWAY:
		if (cpu->is_running)
			run_secure_gateway(cpu);
		break;
	case HWT_LINE_RETURN:
		cpu_send(cpu, HWT_SYSTEM_RETURN, pending.magic, 0);
		break;
	case HWT_LINE_RETURN_TO_AARCH32:
		cpu_send(cpu, HWT_SYSTEM_AARCH32, 0, 0);
		cpu->is_in_aarch32 = true;
		cpu_interrupt(cpu);
		break;
	case HWT_LINE_RESET:
		reset(cpu);
		break;
	case HWT_LINE_A64_REGISTERS ... HWT_LINE_A32_REGISTERS:
		/* The register dump shows the kind of CPU, which is needed before it runs. */
		if (!cpu->registers)
			cpu->kind = line.kind == HWT_LINE_A64_REGISTERS ? CPU_AARCH64
				    : line.kind == HWT_LINE_M_REGISTERS ? CPU_M_PROFILE
									: CPU_AARCH32;
		break;
	default:
		break;
	}
}

/* NULL if it is none that we know. */
static struct cpu *cpu_of_line(struct hwt_system_line line)
{
	bool names_cpu = line.kind == HWT_LINE_RESET ||
			 (line.kind >= HWT_LINE_INTERRUPT && line.kind <= HWT_LINE_M_EXIT);

	if (names_cpu)
		pending.cpu = line.value < plugin.cpu_count ? &plugin.cpus[line.value] : NULL;
	return line.kind == HWT_LINE_RETURN || line.kind == HWT_LINE_RETURN_TO_AARCH32
		       ? cpu_of_thread()
		       : pending.cpu;
}

static bool user_wants(enum hwt_system_line_kind kind)
{
	if (kind <= HWT_LINE_FATAL)
		return kind == HWT_LINE_FOREIGN || user_log != STDERR_FILENO;
	return kind >= HWT_LINE_RESET ? plugin.shows_resets : plugin.shows_exceptions;
}

static void take_text(struct hwt_cursor text)
{
	struct hwt_system_line line = hwt_system_parse_line(text, pending.follows_reset);
	struct cpu *cpu = plugin.channel && !plugin.channel->closed ? cpu_of_line(line) : NULL;

	pending.follows_reset = line.kind == HWT_LINE_RESET;
	if (cpu)
		follow_line(cpu, line);
	while (hwt_cursor_left(&text) && user_wants(line.kind)) {
		ssize_t written = write(user_log, text.at, hwt_cursor_left(&text));

		if (written <= 0)
			break;
		hwt_cursor_skip(&text, (size_t)written);
	}
}

/* Since 10.2, QEMU logs a reset only once it is complete, and in one flush with the registers. */
static ssize_t on_write(void *cookie, const char *bytes, size_t size)
{
	struct hwt_cursor text = hwt_cursor_over(bytes, size), rest = text;

	(void)cookie;
	hwt_text_until(&rest, '\n');
	pending.is_reset_complete =
		hwt_cursor_left(&rest) && hwt_system_parse_line(text, false).kind == HWT_LINE_RESET;
	if (pending.is_reset_complete)
		take_text(hwt_cursor_split(&text, size - hwt_cursor_left(&rest)));
	take_text(text);
	return (ssize_t)size;
}

static int on_close(void *cookie)
{
	(void)cookie;
	if (plugin.channel)
		refuse(LOST_LOG);
	return 0;
}

static FILE *open_log(const char *user_path)
{
	static char buffer[HWT_KIB(64)]; /* so that each flush comes whole */

	if (*user_path)
		user_log = open(user_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	if (user_log < 0)
		return NULL;

	FILE *log = fopencookie(NULL, "w",
				(cookie_io_functions_t){ .write = on_write, .close = on_close });
	if (log)
		setvbuf(log, buffer, _IOFBF, sizeof(buffer));
	return log;
}

/* With 64-bit file offsets, as here and in QEMU, the C library's header renames it to fopen64. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
QEMU_EXPORT FILE *fopen(const char *restrict path, const char *restrict mode)
{
	FILE *(*original)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen64");

	return hwt_starts_with(path, HWT_SYSTEM_LOG_PREFIX)
		       ? open_log(path + strlen(HWT_SYSTEM_LOG_PREFIX))
		       : original(path, mode);
}
