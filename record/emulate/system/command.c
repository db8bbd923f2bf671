#include "record/emulate/system/command.h"

#include <ctype.h>
#include <unistd.h>

#include "base/text.h"
#include "record/emulate/program.h"
#include "record/emulate/system/events.h"
#include "record/path.h"

#define PREFIX "qemu-system-"

bool hwt_is_system_command(const struct hwt_record_options *options)
{
	return hwt_has_command(options) && hwt_starts_with(basename(*options->command), PREFIX);
}

/* Whether a list such as "int,exec" has the item. */
static bool lists(const char *list, const char *item)
{
	for (struct hwt_cursor rest = hwt_text_of(list ? list : ""); hwt_cursor_left(&rest);) {
		if (hwt_text_is(hwt_text_until(&rest, ','), item))
			return true;
	}
	return false;
}

/* The value for `key` in a list such as "loader,file=a,,b", in which a real comma is doubled. */
static const char *sub_option(struct hwt_system_command *command, const char *list, const char *key)
{
	struct hwt_buffer item HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	for (const char *c = list;; c++) {
		if (*c && (*c != ',' || c[1] == ',')) {
			hwt_buffer_u8(&item, (uint8_t)*c);
			c += *c == ',';
			continue;
		}

		const char *text = hwt_buffer_string(&item);
		if (hwt_starts_with(text, key) && text[strlen(key)] == '=')
			return hwt_arena_string(&command->strings, text + strlen(key) + 1);
		if (!*c)
			return NULL;
		item.size = 0;
	}
}

static enum hwt_status check_accelerator(const char *flag, const char *name, struct hwt_error *err)
{
	if (!name || (hwt_starts_with(name, "tcg") && !isalnum((unsigned char)name[3])))
		return HWT_OK;
	return hwt_fail(
		err, HWT_ERR_USAGE,
		"with %s, QEMU would run the guest on %.*s, where hwtrace cannot see it; use "
		"-accel tcg",
		flag, (int)strcspn(name, ",:"), name);
}

static enum hwt_status add_program(struct hwt_system_command *command, const char *path,
				   struct hwt_error *err)
{
	return path ? hwt_vec_add(&command->programs, path, err) : HWT_OK;
}

static enum hwt_status note_machine(struct hwt_system_command *command, const char *list,
				    struct hwt_error *err)
{
	const char *kernel = sub_option(command, list, "kernel");

	command->kernel = kernel ? kernel : command->kernel;
	HWT_TRY(add_program(command, kernel, err));
	HWT_TRY(add_program(command, sub_option(command, list, "firmware"), err));
	return check_accelerator("-machine accel", sub_option(command, list, "accel"), err);
}

/* `name` has no dashes, and `value` is the next word, or "". */
static enum hwt_status note_option(struct hwt_system_command *command, const char *name,
				   const char *value, struct hwt_error *err)
{
	if (strcmp(name, "kernel") == 0)
		command->kernel = value;
	if (strcmp(name, "kernel") == 0 || strcmp(name, "bios") == 0)
		return add_program(command, value, err);
	if (strcmp(name, "device") == 0 && lists(value, "loader"))
		return add_program(command, sub_option(command, value, "file"), err);
	if (strcmp(name, "M") == 0 || strcmp(name, "machine") == 0)
		return note_machine(command, value, err);
	if (strcmp(name, "accel") == 0)
		return check_accelerator("-accel",
					 hwt_starts_with(value, "accel=") ? value + 6 : value, err);
	if (strcmp(name, "enable-kvm") == 0)
		return check_accelerator("-enable-kvm", "kvm", err);
	if (strcmp(name, "daemonize") == 0)
		return hwt_fail(
			err, HWT_ERR_USAGE,
			"with -daemonize, QEMU would leave the recording at once; put hwtrace "
			"itself in the background");
	return HWT_OK;
}

static enum hwt_status take_words(struct hwt_system_command *command, char *const *words,
				  struct hwt_error *err)
{
	for (; *words; words++) {
		const char *name = **words == '-' ? *words + 1 + ((*words)[1] == '-') : "";

		if (words[1] && strcmp(name, "d") == 0) {
			command->log_items = *++words;
		} else if (words[1] && strcmp(name, "D") == 0) {
			command->log_path = *++words;
		} else {
			HWT_TRY(note_option(command, name, words[1] ? words[1] : "", err));
			HWT_TRY(hwt_vec_add(&command->arguments, *words, err));
		}
	}
	if (lists(command->log_items, "tid"))
		return hwt_fail(
			err, HWT_ERR_USAGE,
			"-d tid would split QEMU's log, in which hwtrace reads of exceptions");
	return HWT_OK;
}

enum hwt_status hwt_system_command_init(struct hwt_system_command *command, char *const *words,
					struct hwt_error *err)
{
	const char *name = basename(*words), *target = name + strlen(PREFIX);

	if (strcmp(target, "arm") != 0 && strcmp(target, "aarch64") != 0)
		return hwt_fail(
			err, HWT_ERR_UNSUPPORTED,
			"hwtrace cannot trace the guests of %s, only those of qemu-system-arm "
			"(Cortex-M) and qemu-system-aarch64",
			name);
	HWT_TRY(take_words(command, words, err));
	command->path = hwt_find_in_path(*words, &command->strings);
	if (!command->path)
		return hwt_fail(
			err, HWT_ERR_SYSTEM,
			"%s: command not found; install it with: apt install qemu-system-arm",
			*words);
	if (!hwt_emu_loads_plugins(command->path))
		return hwt_fail(
			err, HWT_ERR_UNSUPPORTED,
			"%s loads no plugins, so its guest cannot be traced; use Debian's, or "
			"build QEMU with --enable-plugins",
			command->path);
	return HWT_OK;
}

/* Our options go first, so that a mistake at the end of the user's cannot swallow them. */
static bool add_option(struct hwt_system_command *command, const char *flag, const char *value)
{
	return value && hwt_vec_insert(&command->arguments, 1, value) &&
	       hwt_vec_insert(&command->arguments, 1, flag);
}

static bool set_environment(struct hwt_system_command *command, const char *plugin)
{
	const char *others = getenv("LD_PRELOAD");
	const char *preload = hwt_arena_printf(&command->strings, "LD_PRELOAD=%s%s%s", plugin,
					       others ? ":" : "", others ? others : "");
	bool fits = preload && hwt_vec_push(&command->environment, preload);

	for (char *const *variable = environ; fits && *variable; variable++) {
		if (!hwt_starts_with(*variable, "LD_PRELOAD="))
			fits = hwt_vec_push(&command->environment, *variable);
	}
	return fits && hwt_vec_push(&command->environment, NULL);
}

enum hwt_status hwt_system_command_wrap(struct hwt_system_command *command, int plugin_fd,
					int channel_id, struct hwt_error *err)
{
	struct hwt_arena *strings = &command->strings;
	const char *items = command->log_items;

	/* LD_PRELOAD cannot hold a path with a space or a colon, as the plugin's own may have. */
	const char *plugin = hwt_arena_printf(strings, "/proc/self/fd/%d", plugin_fd);
	bool fits =
		plugin && set_environment(command, plugin) &&
		add_option(command, "-plugin",
			   hwt_arena_printf(strings, "file=%s,channel=%d%s%s", plugin, channel_id,
					    lists(items, "int") ? ",show=int" : "",
					    lists(items, "cpu_reset") ? ",show=cpu_reset" : "")) &&
		add_option(command, "-d",
			   hwt_arena_printf(strings, "int,cpu_reset%s%s", items ? "," : "",
					    items ? items : "")) &&
		add_option(command, "-D",
			   hwt_arena_printf(strings, HWT_SYSTEM_LOG_PREFIX "%s",
					    command->log_path ? command->log_path : "")) &&
		hwt_vec_push(&command->arguments, NULL);

	return fits ? HWT_OK : hwt_no_memory(err);
}

void hwt_system_command_fini(struct hwt_system_command *command)
{
	hwt_vec_fini(&command->programs);
	hwt_vec_fini(&command->arguments);
	hwt_vec_fini(&command->environment);
	hwt_arena_fini(&command->strings);
}
