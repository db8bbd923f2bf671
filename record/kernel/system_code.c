#include "record/kernel/system_code.h"

#include <stdio.h>

#include "perfdata/attachment.h"
#include "record/kernel/trampoline.h"
#include "record/maps.h"
#include "sideband/kallsyms.h"
#include "sideband/kcore.h"

/* Bytes of kallsyms. The kernel is slow to list it all. */
#define ENOUGH_TO_REACH_TEXT HWT_KIB(128)
#define LONGEST_LAST_FUNCTION HWT_KIB(64)
#define NOTE_BUILD_ID 3
#define TRAMPOLINE_NAME "[entry_trampoline]"

/* A module, a run of its code, or one of its symbols. */
struct region {
	uint64_t start, end;
	struct hwt_cursor name;
	bool is_code;
};

struct kernel {
	struct hwt_recorder *recorder;
	struct hwt_buffer kallsyms, scratch;
	const char *first_symbol; /* the one at `text` */
	uint64_t text, text_end;
	struct hwt_kcore kcore;
	HWT_VEC(struct region) regions;
};

static void kernel_fini(struct kernel *kernel)
{
	hwt_buffer_fini(&kernel->kallsyms);
	hwt_buffer_fini(&kernel->scratch);
	hwt_kcore_close(&kernel->kcore);
	hwt_vec_fini(&kernel->regions);
}

static int by_start(const void *a, const void *b)
{
	return hwt_compare(((const struct region *)a)->start, ((const struct region *)b)->start);
}

static void read_symbols(struct kernel *kernel, size_t limit)
{
	struct hwt_error ignored;

	hwt_read_start("/proc/kallsyms", limit, &kernel->kallsyms, &ignored);

	/* On arm64, a kernel that lists only its functions has no _text. */
	kernel->first_symbol = hwt_kallsyms_address(hwt_cursor_of(&kernel->kallsyms), "_text")
				       ? "_text"
				       : "_stext";
	kernel->text = hwt_kallsyms_address(hwt_cursor_of(&kernel->kallsyms), kernel->first_symbol);
	kernel->text_end = hwt_kallsyms_address(hwt_cursor_of(&kernel->kallsyms), "_etext");
}

/* ---- Maps ---- */

/* `path` is a file of bare ELF notes. */
static enum hwt_status note_build_id(struct hwt_recorder *recorder, const char *name,
				     const char *path, struct hwt_error *err)
{
	struct hwt_buffer notes HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_build_id id = { .size = 0 };

	hwt_read_whole(path, &notes, err);
	for (struct hwt_cursor c = hwt_cursor_of(&notes); hwt_cursor_left(&c) && !c.overrun;) {
		uint64_t owner_size = hwt_cursor_u32(&c), size = hwt_cursor_u32(&c),
			 type = hwt_cursor_u32(&c);
		struct hwt_cursor owner = hwt_cursor_split(&c, (owner_size + 3) / 4 * 4);
		struct hwt_cursor value = hwt_cursor_split(&c, (size + 3) / 4 * 4);

		if (type == NOTE_BUILD_ID && strcmp(hwt_cursor_string(&owner), "GNU") == 0) {
			id.size = (uint8_t)hwt_min(size, HWT_BUILD_ID_MAX);
			hwt_cursor_read(&value, id.bytes, id.size);
		}
	}
	return hwt_recorder_note_build_id(recorder, name, &id, err);
}

static enum hwt_status write_map(struct kernel *kernel, const char *name, uint64_t start,
				 uint64_t end, struct hwt_error *err)
{
	/* For the kernel itself, the offset is the address of the symbol that ends its name. */
	struct hwt_record record = {
		.type = PERF_RECORD_MMAP,
		.misc = PERF_RECORD_MISC_KERNEL,
		.pid = HWT_NONE,
		.mmap = { start, end - start, start == kernel->text ? start : 0, .path = name },
	};

	return hwt_perf_write_record(&kernel->recorder->writer, 0, &record, err);
}

/* A line is: name, size, users, dependents, state, address. */
static enum hwt_status list_modules(struct kernel *kernel, struct hwt_error *err)
{
	kernel->regions.count = 0;
	hwt_read_whole("/proc/modules", &kernel->scratch, err);
	for (struct hwt_cursor text = hwt_cursor_of(&kernel->scratch); hwt_cursor_left(&text);) {
		struct hwt_cursor line = hwt_text_line(&text), words[6];
		uint64_t start, size;

		for (size_t i = 0; i < HWT_COUNT(words); i++)
			words[i] = hwt_text_word(&line);
		if (hwt_text_is_number(words[1], 10, &size) &&
		    hwt_text_is_number(words[5], 16, &start) && start)
			HWT_TRY(hwt_vec_add(
				&kernel->regions,
				((struct region){ start, start + size, words[0], true }), err));
	}
	hwt_vec_sort(&kernel->regions, by_start);
	return HWT_OK;
}

static enum hwt_status write_maps(struct kernel *kernel, struct hwt_error *err)
{
	char name[128], notes[256];

	HWT_TRY(note_build_id(kernel->recorder, HWT_KERNEL_NAME, "/sys/kernel/notes", err));
	snprintf(name, sizeof(name), HWT_KERNEL_NAME "%s", kernel->first_symbol);
	HWT_TRY(write_map(kernel, name, kernel->text,
			  kernel->text_end ? kernel->text_end : UINT64_MAX, err));
	HWT_TRY(list_modules(kernel, err));
	hwt_vec_each(module, &kernel->regions) {
		/* A module's size includes its data, which may lie elsewhere. */
		uint64_t next =
			module == hwt_vec_last(&kernel->regions) ? UINT64_MAX : module[1].start;

		snprintf(name, sizeof(name), "[%.*s]", HWT_TEXT_ARGUMENTS(module->name));
		snprintf(notes, sizeof(notes), "/sys/module/%.*s/notes/.note.gnu.build-id",
			 HWT_TEXT_ARGUMENTS(module->name));
		HWT_TRY(note_build_id(kernel->recorder, name, notes, err));
		HWT_TRY(write_map(kernel, name, module->start, hwt_min(module->end, next), err));
	}
	return HWT_OK;
}

/* ---- Code ---- */

static bool continues(const struct region *run, const struct region *symbol)
{
	size_t length = hwt_cursor_left(&run->name);

	return symbol->is_code && symbol->start <= run->end &&
	       hwt_cursor_left(&symbol->name) == length &&
	       memcmp(run->name.at, symbol->name.at, length) == 0;
}

/* Only the symbols say where the code of modules, BPF programs and trampolines is. */
static enum hwt_status find_code_outside_kernel(struct kernel *kernel, struct hwt_error *err)
{
	struct hwt_cursor text = hwt_cursor_of(&kernel->kallsyms);
	struct region *run = NULL;
	size_t kept = 0;

	kernel->regions.count = 0;
	for (struct hwt_kallsym entry; hwt_kallsyms_next(&text, &entry);) {
		struct region symbol = { entry.address, entry.address + LONGEST_LAST_FUNCTION,
					 entry.module, hwt_kallsym_is_code(&entry) };

		if (hwt_cursor_left(&entry.module) && entry.address)
			HWT_TRY(hwt_vec_add(&kernel->regions, symbol, err));
	}
	hwt_vec_sort(&kernel->regions, by_start);
	hwt_vec_each(symbol, &kernel->regions) {
		if (run && continues(run, symbol)) {
			run->end = symbol->end;
			continue;
		}
		if (run)
			run->end = hwt_min(run->end, symbol->start);
		run = symbol->is_code
			      ? memmove(&kernel->regions.items[kept++], symbol, sizeof(*run))
			      : NULL;
	}
	kernel->regions.count = kept;
	return HWT_OK;
}

static enum hwt_status attach_scratch(struct kernel *kernel, const char *name, uint64_t address,
				      struct hwt_error *err)
{
	return hwt_attachment_write(&kernel->recorder->writer, name, address,
				    hwt_cursor_of(&kernel->scratch), err);
}

static enum hwt_status save_code_outside_kernel(struct kernel *kernel, struct hwt_error *err)
{
	char name[128];

	HWT_TRY(find_code_outside_kernel(kernel, err));
	hwt_vec_each(run, &kernel->regions) {
		snprintf(name, sizeof(name), "%.*s", HWT_TEXT_ARGUMENTS(run->name));
		if (strcmp(name, "[bpf]") == 0 || hwt_starts_with(name, "[__builtin__"))
			HWT_TRY(write_map(kernel, name, run->start, run->end, err));

		/*
		 * One that was unloaded just now is reported as missing, if it ever shows
		 * in the trace.
		 */
		kernel->scratch.size = 0;
		if (hwt_kcore_read(&kernel->kcore, run->start, run->end - run->start,
				   &kernel->scratch, err) == HWT_OK)
			HWT_TRY(attach_scratch(kernel, HWT_ATTACHED_KERNEL_CODE, run->start, err));
	}
	return HWT_OK;
}

/* It is saved as a module would be, and gets symbols like a module's. */
static enum hwt_status save_trampoline(struct kernel *kernel, struct hwt_error *err)
{
	struct hwt_trampoline found;

	kernel->scratch.size = 0;
	if (!hwt_trampoline_find(hwt_cursor_of(&kernel->kallsyms), &kernel->kcore, &found) ||
	    hwt_kcore_read(&kernel->kcore, found.start, found.size, &kernel->scratch, err) !=
		    HWT_OK)
		return HWT_OK;
	hwt_buffer_printf(&kernel->kallsyms, "%" PRIx64 " t tramp_vectors\t" TRAMPOLINE_NAME "\n",
			  found.alias);
	hwt_buffer_printf(&kernel->kallsyms, "%" PRIx64 " t tramp_exit\t" TRAMPOLINE_NAME "\n",
			  found.alias + found.exit_offset);
	HWT_TRY(write_map(kernel, TRAMPOLINE_NAME, found.alias, found.alias + found.size, err));
	return attach_scratch(kernel, HWT_ATTACHED_KERNEL_CODE, found.alias, err);
}

/* Leaves the first `limit` bytes of the kernel's own code in `scratch`. */
static enum hwt_status read_kernel_code(struct kernel *kernel, uint64_t limit, uint64_t *start,
					struct hwt_error *err)
{
	*start = hwt_kallsyms_address(hwt_cursor_of(&kernel->kallsyms), "_stext");
	if (!*start || !kernel->text_end)
		return hwt_fail(
			err, HWT_ERR_SYSTEM,
			"/proc/kallsyms hides the kernel's addresses (kernel.kptr_restrict)");
	HWT_TRY(hwt_kcore_open(&kernel->kcore, "/proc/kcore", err));
	kernel->scratch.size = 0;
	return hwt_kcore_read(&kernel->kcore, *start, hwt_min(limit, kernel->text_end - *start),
			      &kernel->scratch, err);
}

static enum hwt_status save_code(struct kernel *kernel, struct hwt_error *err)
{
	static const char advice[] = "That takes root, and a kernel with CONFIG_PROC_KCORE and no "
				     "lockdown. To trace user space only, end the event in /u";
	struct hwt_error cause;
	uint64_t start;

	if (read_kernel_code(kernel, UINT64_MAX, &start, &cause) == HWT_OK) {
		HWT_TRY(attach_scratch(kernel, HWT_ATTACHED_KERNEL_CODE, start, err));
		HWT_TRY(save_code_outside_kernel(kernel, err));
		return kernel->recorder->result.protocol == HWT_PROTOCOL_CS_ETM
			       ? save_trampoline(kernel, err)
			       : HWT_OK;
	}
	if (kernel->recorder->options->kernel_code == HWT_ALWAYS)
		return hwt_fail(err, HWT_ERR_SYSTEM, "the kernel's code cannot be saved: %s. %s",
				cause.message, advice);
	hwt_note(&kernel->recorder->notes, HWT_NOTE_WARNING,
		 "the kernel's code cannot be saved, so its trace will not decode: %s. %s",
		 cause.message, advice);
	return HWT_OK;
}

/* Every process of our own word size has the same one. */
static enum hwt_status save_vdso(struct kernel *kernel, struct hwt_error *err)
{
	struct hwt_mmap_record map;
	char path[PATH_MAX];

	HWT_TRY(hwt_read_whole("/proc/self/maps", &kernel->scratch, err));
	for (struct hwt_cursor text = hwt_cursor_of(&kernel->scratch);
	     hwt_maps_next(&text, &map, path);) {
		if (strcmp(path, "[vdso]") == 0)
			return hwt_attachment_write(
				&kernel->recorder->writer, HWT_ATTACHED_VDSO, 0,
				hwt_cursor_over((const void *)(uintptr_t)map.start, map.size), err);
	}
	return HWT_OK;
}

enum hwt_status hwt_system_code_save(struct hwt_recorder *recorder,
				     const struct hwt_record_plan *plan, struct hwt_error *err)
{
	struct kernel kernel HWT_CLEANUP(kernel_fini) = { .recorder = recorder };
	enum hwt_save_policy policy = recorder->options->kernel_code;
	bool wants_code =
		policy == HWT_ALWAYS || (policy == HWT_IF_POSSIBLE && plan->traces_kernel);
	bool wants_names = wants_code || plan->traces_kernel || plan->samples_kernel;

	read_symbols(&kernel, wants_names ? SIZE_MAX : ENOUGH_TO_REACH_TEXT);
	if (kernel.text)
		HWT_TRY(write_maps(&kernel, err));
	if (wants_code)
		HWT_TRY(save_code(&kernel, err));
	if (kernel.text && wants_names)
		HWT_TRY(hwt_attachment_write(&recorder->writer, HWT_ATTACHED_KALLSYMS, 0,
					     hwt_cursor_of(&kernel.kallsyms), err));
	if (!kernel.text && plan->samples_kernel)
		hwt_note(&recorder->notes, HWT_NOTE_NOTICE,
			 "samples in the kernel will have no names, as /proc/kallsyms hides its "
			 "addresses; use sudo");
	return save_vdso(&kernel, err);
}

enum hwt_status hwt_system_code_check(struct hwt_error *err)
{
	struct kernel kernel HWT_CLEANUP(kernel_fini) = { 0 };
	uint64_t start;

	read_symbols(&kernel, SIZE_MAX);
	return read_kernel_code(&kernel, 1, &start, err);
}
