#include "record/emulate/program.h"

#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "elf/elf.h"
#include "record/path.h"

/* Both limits are the same as the kernel's. */
#define LONGEST_SCRIPT_LINE 256
#define MOST_NESTED_SCRIPTS 5

static const struct hwt_emu_arch arches[] = {
	{ "x86_64", EM_X86_64, HWT_PROTOCOL_INTEL_PT },
	{ "aarch64", EM_AARCH64, HWT_PROTOCOL_CS_ETM },
};

const struct hwt_emu_arch *hwt_emu_arch_for(enum hwt_protocol protocol)
{
	for (size_t i = 0; i < HWT_COUNT(arches); i++) {
		if (arches[i].protocol == protocol)
			return &arches[i];
	}
	return NULL;
}

static const char *find_variant(const struct hwt_emu_arch *arch, const char *suffix,
				struct hwt_arena *strings)
{
	char name[32];

	snprintf(name, sizeof(name), "qemu-%s%s", arch->name, suffix);
	return hwt_find_in_path(name, strings);
}

const char *hwt_emu_find_qemu(const struct hwt_emu_arch *arch, struct hwt_arena *strings)
{
	const char *usual = find_variant(arch, "", strings);

	if (usual && hwt_emu_loads_plugins(usual))
		return usual;

	const char *built = find_variant(arch, "-plugins", strings);
	return built ? built : usual ? usual : find_variant(arch, "-static", strings);
}

bool hwt_emu_loads_plugins(const char *qemu)
{
	static const char wanted[] = "qemu_plugin_register_vcpu_tb_trans_cb";
	struct hwt_elf elf HWT_CLEANUP(hwt_elf_close) = { 0 };
	struct hwt_error ignored;
	GElf_Shdr exports;

	if (hwt_elf_open(&elf, qemu, &ignored) != HWT_OK)
		return true;
	if (!hwt_elf_interpreter(&elf) || !hwt_elf_find_section(&elf, ".dynstr", &exports))
		return false;

	struct hwt_cursor names = hwt_elf_section_bytes(&elf, &exports);
	return memmem(names.at, hwt_cursor_left(&names), wanted, sizeof(wanted));
}

static enum hwt_status prepend(struct hwt_emu_program *program, const char *argument,
			       struct hwt_error *err)
{
	const char *copy = hwt_arena_string(&program->strings, argument);

	return copy && hwt_vec_insert(&program->arguments, 0, copy) ? HWT_OK : hwt_no_memory(err);
}

/* "#!interpreter rest" runs the interpreter with the rest as one argument, and then the script. */
static enum hwt_status run_interpreter(struct hwt_emu_program *program, char *line,
				       struct hwt_error *err)
{
	size_t length = strcspn(line, "\n");

	while (length && strchr(" \t", line[length - 1]))
		length--;
	line[length] = '\0';
	line += strspn(line, " \t");

	const char *interpreter = strsep(&line, " \t");
	program->arguments.items[0] = program->path;
	if (line)
		HWT_TRY(prepend(program, line + strspn(line, " \t"), err));
	HWT_TRY(prepend(program, interpreter, err));
	program->path = program->arguments.items[0];
	return HWT_OK;
}

static enum hwt_status follow_script(struct hwt_emu_program *program, bool *is_script,
				     struct hwt_error *err)
{
	struct hwt_file file HWT_CLEANUP(hwt_file_close) = { 0 };
	struct hwt_buffer start HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	if (access(program->path, X_OK) != 0)
		return hwt_fail_errno(err, "cannot run %s", program->path);
	HWT_TRY(hwt_file_open(&file, program->path, err));
	HWT_TRY(hwt_file_read(&file, 0, hwt_min(file.size, LONGEST_SCRIPT_LINE), &start, err));
	*is_script = strncmp(hwt_buffer_string(&start), "#!", 2) == 0;
	return *is_script ? run_interpreter(program, (char *)start.bytes + 2, err) : HWT_OK;
}

/* Debian's cross packages put a foreign architecture's libraries under /usr/ARCH-linux-gnu. */
static enum hwt_status find_sysroot(struct hwt_emu_program *program, const char *loader,
				    struct hwt_error *err)
{
	const char *chosen = getenv("QEMU_LD_PREFIX");
	char sysroot[PATH_MAX], path[2 * PATH_MAX];

	if (chosen)
		snprintf(sysroot, sizeof(sysroot), "%s", chosen);
	else
		snprintf(sysroot, sizeof(sysroot), "/usr/%s-linux-gnu", program->arch->name);
	snprintf(path, sizeof(path), "%s/%s", sysroot, loader);

	bool is_at_root = access(loader, R_OK) == 0;
	if (access(path, R_OK) == 0 && (chosen || !is_at_root)) {
		program->sysroot = hwt_arena_string(&program->strings, sysroot);
		return program->sysroot ? HWT_OK : hwt_no_memory(err);
	}
	if (is_at_root)
		return HWT_OK;
	return hwt_fail(
		err, HWT_ERR_SYSTEM,
		"%s needs the loader %s, which is neither there nor under %s. Install that "
		"architecture's C library "
		"(libc6-arm64-cross or libc6-amd64-cross), or name its root in QEMU_LD_PREFIX",
		program->path, loader, sysroot);
}

static enum hwt_status inspect_elf(struct hwt_emu_program *program, struct hwt_error *err)
{
	struct hwt_elf elf HWT_CLEANUP(hwt_elf_close) = { 0 };

	if (hwt_elf_open(&elf, program->path, err) != HWT_OK)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"%s is neither an ELF program nor a #! script", program->path);
	for (size_t i = 0; i < HWT_COUNT(arches); i++) {
		if (arches[i].machine == elf.machine && gelf_getclass(elf.handle) == ELFCLASS64)
			program->arch = &arches[i];
	}
	if (!program->arch)
		return hwt_fail(err, HWT_ERR_UNSUPPORTED,
				"%s is neither an x86-64 nor an AArch64 program", program->path);

	const char *loader = hwt_elf_interpreter(&elf);
	return loader ? find_sysroot(program, loader, err) : HWT_OK;
}

enum hwt_status hwt_emu_program_init(struct hwt_emu_program *program, const char *path,
				     char *const *arguments, struct hwt_error *err)
{
	bool is_script = true;

	program->path = path;
	snprintf(program->comm, sizeof(program->comm), "%s", basename(path));
	for (char *const *argument = arguments; *argument; argument++)
		HWT_TRY(hwt_vec_add(&program->arguments, *argument, err));
	if (!program->arguments.count)
		HWT_TRY(hwt_vec_add(&program->arguments, "", err));
	for (int depth = 0; is_script && depth <= MOST_NESTED_SCRIPTS; depth++)
		HWT_TRY(follow_script(program, &is_script, err));
	return inspect_elf(program, err);
}

/* Commas separate QEMU's sub-options, so a real one is doubled. */
static void put_sub_option(struct hwt_buffer *out, const char *prefix, const char *value)
{
	hwt_buffer_printf(out, "%s", prefix);
	for (const char *c = value; *c; c++)
		hwt_buffer_printf(out, *c == ',' ? "%c," : "%c", *c);
}

static bool add_option(struct hwt_emu_program *program, const char *flag, const char *value)
{
	return value && hwt_vec_push(&program->qemu_arguments, flag) &&
	       hwt_vec_push(&program->qemu_arguments, value);
}

/* Empties `text`, which holds sub-options. */
static bool add_plugin_option(struct hwt_emu_program *program, struct hwt_buffer *text)
{
	const char *value = hwt_arena_string(&program->strings, hwt_buffer_string(text));

	text->size = 0;
	return !text->failed && add_option(program, "-plugin", value);
}

/* The plugin needs two IDs (see plugin/plugin.h), and QEMU gives one to each spelling of a path. */
static bool add_plugin(struct hwt_emu_program *program, const char *plugin, int channel_id)
{
	struct hwt_buffer text HWT_CLEANUP(hwt_buffer_fini) = { 0 };

	put_sub_option(&text, "file=/.", plugin);
	if (!add_plugin_option(program, &text))
		return false;
	put_sub_option(&text, "file=", plugin);
	put_sub_option(&text, ",comm=", program->comm);
	put_sub_option(&text, ",executable=", program->path);
	hwt_buffer_printf(&text, ",channel=%d", channel_id);
	return add_plugin_option(program, &text);
}

/*
 * The plugin sees a crash only if it is preloaded too. LD_PRELOAD cannot hold a path with a space
 * or a colon, and QEMU cannot give the program a value of its own that has a comma.
 */
static bool preload(struct hwt_emu_program *program, const char *plugin, char *const *environment)
{
	for (char *const *variable = environment; *variable; variable++) {
		if (hwt_starts_with(*variable, "LD_PRELOAD=") && strchr(*variable, ','))
			return true;
	}
	if (program->log || strpbrk(plugin, " :"))
		return true;

	const char *setting = hwt_arena_printf(&program->strings, "LD_PRELOAD=%s", plugin);
	return setting && hwt_vec_push(&program->qemu_environment, setting) &&
	       add_option(program, "-U", "LD_PRELOAD");
}

enum hwt_status hwt_emu_program_wrap(struct hwt_emu_program *program,
				     const struct hwt_emu_channel *channel, int channel_id,
				     char *const *environment, struct hwt_error *err)
{
	bool fits =
		hwt_vec_push(&program->qemu_arguments, channel->qemu) &&
		(program->log ? add_option(program, "-d", "in_asm,exec,nochain,strace,cpu_reset") &&
					add_option(program, "-D", program->log)
			      : add_plugin(program, channel->plugin, channel_id)) &&
		add_option(program, "-0", program->arguments.items[0]) &&
		(!program->sysroot || add_option(program, "-L", program->sysroot)) &&
		preload(program, channel->plugin, environment);

	/* Settings such as LD_PRELOAD are meant for the program's loader, not for QEMU's. */
	for (char *const *variable = environment; fits && *variable; variable++) {
		if (strncmp(*variable, "LD_", 3) == 0 && strchr(*variable, '=') &&
		    !strchr(*variable, ','))
			fits = add_option(program, "-E", *variable);
		else
			fits = hwt_vec_push(&program->qemu_environment, *variable);
	}
	fits = fits && add_option(program, "--", program->path);
	for (size_t i = 1; fits && i < program->arguments.count; i++)
		fits = hwt_vec_push(&program->qemu_arguments, program->arguments.items[i]);
	if (fits && hwt_vec_push(&program->qemu_arguments, NULL) &&
	    hwt_vec_push(&program->qemu_environment, NULL))
		return HWT_OK;
	return hwt_no_memory(err);
}

void hwt_emu_program_fini(struct hwt_emu_program *program)
{
	hwt_vec_fini(&program->arguments);
	hwt_vec_fini(&program->qemu_arguments);
	hwt_vec_fini(&program->qemu_environment);
	hwt_arena_fini(&program->strings);
}
