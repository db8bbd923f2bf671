/* Finds the file and offset, or the kernel function, at which a uprobe or kprobe fires. */
#include <limits.h>
#include <unistd.h>

#include "elf/symtab.h"
#include "record/kernel/planner.h"
#include "record/path.h"

/* The file that the user named, or else the program that is recorded. */
static enum hwt_status choose_file(struct hwt_planner *p, const struct hwt_event_spec *spec,
				   const char **path)
{
	const struct hwt_record_options *options = p->options;
	const struct hwt_idset *tasks =
		options->pids.ranges.count ? &options->pids : &options->tids;
	const char *file = spec->file;
	char resolved[PATH_MAX];

	if (!file && tasks->ranges.count)
		file = hwt_arena_printf(&p->plan->strings, "/proc/%d/exe",
					tasks->ranges.items->first);
	else if (!file && hwt_has_command(options))
		file = hwt_find_in_path(*options->command, &p->plan->strings);
	if (!file)
		return hwt_fail(p->err, HWT_ERR_USAGE,
				"there is no program to look for %s in; name its file, as in "
				"FUNCTION@FILE or file='FILE'",
				spec->text);

	/* A running program may be in a container, where only this link leads to it. */
	bool is_link = !spec->file && tasks->ranges.count;
	if (is_link ? access(file, R_OK) != 0 : !realpath(file, resolved))
		return hwt_fail_errno(p->err, "cannot find %s", file);
	*path = is_link ? file : hwt_arena_string(&p->plan->strings, resolved);
	return *path ? HWT_OK : hwt_no_memory(p->err);
}

/* `*start` is an offset in the file. */
static enum hwt_status find_function(struct hwt_planner *p, const char *path, const char *name,
				     uint64_t *start)
{
	struct hwt_elf elf HWT_CLEANUP(hwt_elf_close) = { 0 };
	struct hwt_symbols found HWT_CLEANUP(hwt_symbols_fini) = { 0 };

	HWT_TRY(hwt_elf_open(&elf, path, p->err));
	HWT_TRY(hwt_symbols_load(&found, &elf, name, p->err));
	if (!found.list.count)
		return hwt_fail(p->err, HWT_ERR_USAGE,
				"%s has no function %s; for a library's, name that file", path,
				name);
	if (found.list.count > 1)
		return hwt_fail(
			p->err, HWT_ERR_USAGE,
			"%s has %zu functions called %s; choose one by its mangled name, or "
			"by its offset, as in uprobe/offset=%#" PRIx64 "/",
			path, found.list.count, name, found.list.items->start);
	if (found.list.items->is_indirect)
		return hwt_fail(p->err, HWT_ERR_USAGE,
				"%s in %s only chooses an implementation at load time, and is not "
				"called later; name one of its callers",
				name, path);
	*start = found.list.items->start;
	return HWT_OK;
}

enum hwt_status hwt_plan_probe(struct hwt_planner *p, const struct hwt_event_spec *spec,
			       struct hwt_config *config)
{
	bool is_kprobe = strcmp(spec->name, "kprobe") == 0;
	const char *target = spec->function;
	uint64_t start = 0;

	if (is_kprobe ? !spec->function || spec->file : !spec->function && !config->offset)
		return hwt_fail(p->err, HWT_ERR_USAGE,
				"%s needs a place, as in uprobe/function=main,file='./prog'/ or "
				"kprobe/function=vfs_read/",
				spec->text);
	if (!is_kprobe)
		HWT_TRY(choose_file(p, spec, &target));
	if (!is_kprobe && spec->function)
		HWT_TRY(find_function(p, target, spec->function, &start));

	/* The kernel reads the string through this pointer while the event opens. */
	config->words[1] = (uintptr_t)target;
	config->words[2] = start + config->offset;
	return HWT_OK;
}
