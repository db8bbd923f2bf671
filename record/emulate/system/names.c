#include "record/emulate/system/names.h"

#include <limits.h>

#include "base/causes.h"
#include "base/text.h"
#include "elf/linux_image.h"
#include "perfdata/attachment.h"
#include "sideband/kallsyms.h"

/* A larger file is recorded by its path, and not embedded. */
#define LARGEST_FILE_SAVED HWT_MIB(64)

void hwt_system_names_fini(struct hwt_system_names *names)
{
	hwt_vec_each(file, &names->files)
		hwt_elf_close(&file->elf);
	hwt_vec_fini(&names->files);
	hwt_buffer_fini(&names->kallsyms);
	hwt_addresses_fini(&names->triggers);
	hwt_addresses_fini(&names->linux_triggers);
	hwt_arena_fini(&names->strings);
}

/* ---- ELF files ---- */

static enum hwt_status add_file(struct hwt_system_names *names, const char *path,
				struct hwt_error *err)
{
	struct hwt_system_file file = { 0 };
	char absolute[PATH_MAX];

	HWT_TRY(hwt_elf_open(&file.elf, path, err));
	file.path = hwt_arena_string(&names->strings, realpath(path, absolute) ? absolute : path);
	if (file.path && hwt_vec_push(&names->files, file))
		return HWT_OK;
	hwt_elf_close(&file.elf);
	return hwt_no_memory(err);
}

/* FILE[@ADDRESS], where the address is that of the first segment's page. */
static enum hwt_status add_image(struct hwt_system_names *names, const char *text,
				 struct hwt_error *err)
{
	const char *at = strrchr(text, '@');
	uint64_t address = 0;
	bool has_address = at && hwt_text_is_number(hwt_text_of(at + 1), 0, &address);
	const char *path =
		has_address ? hwt_arena_printf(&names->strings, "%.*s", (int)(at - text), text)
			    : text;
	size_t index = 0;
	GElf_Phdr first;

	HWT_TRY(path ? add_file(names, path, err) : hwt_no_memory(err));

	struct hwt_system_file *file = &names->files.items[names->files.count - 1];
	if (!hwt_elf_next_segment(&file->elf, PT_LOAD, &index, &first))
		return hwt_fail_for(err, HWT_ERR_USAGE, HWT_CAUSE_GUEST_IMAGE,
				    "%s has no segments to load", path);
	file->shift = has_address ? address - hwt_system_page_of(first.p_vaddr) : 0;
	return HWT_OK;
}

typedef enum hwt_status mapping_fn(void *context, const struct hwt_mmap_record *map,
				   struct hwt_error *err);

/* Code may also run where it was loaded, before it is moved or the MMU is turned on. */
static enum hwt_status each_mapping(const struct hwt_system_file *file, mapping_fn *visit,
				    void *context, struct hwt_error *err)
{
	GElf_Phdr load;

	for (size_t index = 0; hwt_elf_next_segment(&file->elf, PT_LOAD, &index, &load);) {
		struct hwt_mmap_record map = { .start = load.p_vaddr + file->shift,
					       .size = load.p_filesz,
					       .file_offset = load.p_offset,
					       .build_id = file->elf.build_id,
					       .path = file->path };

		HWT_TRY(visit(context, &map, err));
		map.start = load.p_paddr;
		if (load.p_paddr != load.p_vaddr && !file->shift)
			HWT_TRY(visit(context, &map, err));
	}
	return HWT_OK;
}

static enum hwt_status save_mapping(void *writer, const struct hwt_mmap_record *map,
				    struct hwt_error *err)
{
	struct hwt_buffer data HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_record record = hwt_own_record(HWT_RECORD_GUEST_FILE, map->start, map->path);

	hwt_buffer_u64(&data, map->size);
	hwt_buffer_u64(&data, map->file_offset);
	hwt_buffer_put(&data, map->build_id.bytes, map->build_id.size);
	HWT_TRY(hwt_buffer_check(&data, err));
	record.data = hwt_cursor_of(&data);
	return map->size ? hwt_perf_write_record(writer, 0, &record, err) : HWT_OK;
}

enum hwt_status hwt_system_names_save(struct hwt_system_names *names, struct hwt_recorder *recorder,
				      struct hwt_error *err)
{
	struct hwt_perf_writer *writer = &recorder->writer;

	hwt_vec_each(file, &names->files) {
		if (file->elf.size <= LARGEST_FILE_SAVED)
			HWT_TRY(hwt_attachment_write(writer, file->path, 0,
						     hwt_elf_bytes(&file->elf, 0, file->elf.size),
						     err));
		else
			hwt_note(&recorder->notes, HWT_NOTE_NOTICE,
				 "%s is too large to be saved in the recording; keep it for its "
				 "names",
				 file->path);
		HWT_TRY(each_mapping(file, save_mapping, writer, err));
	}
	if (!names->kallsyms.size || names->has_own_kallsyms)
		return HWT_OK;
	return hwt_attachment_write(writer, HWT_ATTACHED_KALLSYMS, 0,
				    hwt_cursor_of(&names->kallsyms), err);
}

/* ---- The kernel ---- */

static bool locate_as_linked(const void *context, size_t index, const GElf_Shdr *section,
			     uint64_t *start)
{
	(void)context, (void)index;
	*start = section->sh_addr;
	return true;
}

static enum hwt_status list_vmlinux(struct hwt_system_names *names, const char *path,
				    struct hwt_error *err)
{
	struct hwt_elf elf HWT_CLEANUP(hwt_elf_close) = { 0 };
	struct hwt_symbols symbols HWT_CLEANUP(hwt_symbols_fini) = { 0 };

	HWT_TRY(hwt_elf_open(&elf, path, err));
	HWT_TRY(hwt_symbols_add(&symbols, &elf, locate_as_linked, NULL, err));
	hwt_vec_each(symbol, &symbols.list)
		hwt_buffer_printf(&names->kallsyms, "%016" PRIx64 " T %s\n", symbol->start,
				  symbol->mangled);
	return hwt_buffer_check(&names->kallsyms, err);
}

static bool lists_code(struct hwt_cursor text)
{
	for (struct hwt_kallsym symbol; hwt_kallsyms_next(&text, &symbol);) {
		if (symbol.address && hwt_kallsym_is_code(&symbol))
			return true;
	}
	return false;
}

/* QEMU says what is wrong with a file that it cannot load. */
static enum hwt_status list_own_symbols(struct hwt_system_names *names, const char *path,
					struct hwt_error *err)
{
	struct hwt_elf image HWT_CLEANUP(hwt_elf_close) = { 0 };
	struct hwt_error ignored;

	if (hwt_elf_open_any(&image, path, &ignored) == HWT_OK)
		names->has_own_kallsyms = hwt_linux_image_symbols(
			hwt_elf_bytes(&image, 0, image.size), &names->kallsyms);
	return hwt_buffer_check(&names->kallsyms, err);
}

static enum hwt_status read_kernel_symbols(struct hwt_system_names *names, const char *image,
					   const struct hwt_record_options *options,
					   struct hwt_error *err)
{
	const char *given = options->kallsyms ? options->kallsyms : options->vmlinux;

	if (!given)
		return image ? list_own_symbols(names, image, err) : HWT_OK;
	HWT_TRY(options->kallsyms ? hwt_read_whole(given, &names->kallsyms, err)
				  : list_vmlinux(names, given, err));
	if (!lists_code(hwt_cursor_of(&names->kallsyms)))
		return hwt_fail(err, HWT_ERR_USAGE, "%s lists no function with an address", given);
	names->text = hwt_kallsyms_text(hwt_cursor_of(&names->kallsyms), 0);
	return HWT_OK;
}

enum hwt_status hwt_system_names_save_linux(struct hwt_system_names *names, uint64_t base,
					    struct hwt_recorder *recorder, struct hwt_error *err)
{
	struct hwt_buffer moved HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_cursor text = hwt_cursor_of(&names->kallsyms);

	names->has_saved_linux = true;
	if (!names->kallsyms.size)
		hwt_note_for(&recorder->notes, HWT_NOTE_NOTICE, HWT_CAUSE_GUEST_WITHOUT_SYMBOLS,
			     "found no symbols in the kernel's file");
	if (!names->has_own_kallsyms)
		return HWT_OK;
	for (struct hwt_kallsym symbol; hwt_kallsyms_next(&text, &symbol);)
		hwt_buffer_printf(&moved, "%016" PRIx64 " %c %.*s\n", base + symbol.address,
				  symbol.type, HWT_TEXT_ARGUMENTS(symbol.name));
	HWT_TRY(hwt_buffer_check(&moved, err));
	return hwt_attachment_write(&recorder->writer, HWT_ATTACHED_KALLSYMS, 0,
				    hwt_cursor_of(&moved), err);
}

/* ---- --trigger ---- */

struct search {
	const char *name;
	struct hwt_addresses *found;
};

static enum hwt_status search_mapping(void *context, const struct hwt_mmap_record *map,
				      struct hwt_error *err)
{
	const struct search *search = context;

	return hwt_function_find(search->name, map->path, map, search->found, err);
}

static enum hwt_status search_kallsyms(struct hwt_system_names *names, const char *name,
				       struct hwt_error *err)
{
	struct hwt_cursor text = hwt_cursor_of(&names->kallsyms);

	for (struct hwt_kallsym symbol; hwt_kallsyms_next(&text, &symbol);) {
		if (!hwt_kallsym_is_code(&symbol) || !hwt_text_is(symbol.name, name))
			continue;
		HWT_TRY(hwt_vec_add(&names->linux_triggers.list, symbol.address - names->text,
				    err));
		if (!names->has_own_kallsyms)
			HWT_TRY(hwt_vec_add(&names->triggers.list, symbol.address, err));
	}
	return HWT_OK;
}

static enum hwt_status find_trigger(struct hwt_system_names *names, const char *name,
				    struct hwt_error *err)
{
	uint64_t address;

	/* The address of a Thumb function is often given with its lowest bit set. */
	if (hwt_text_is_number(hwt_text_of(name), 0, &address))
		return hwt_vec_add(&names->triggers.list, address & ~HWT_BIT(0), err);
	hwt_vec_each(file, &names->files)
		HWT_TRY(each_mapping(file, search_mapping,
				     &(struct search){ name, &names->triggers }, err));
	HWT_TRY(search_kallsyms(names, name, err));
	if (names->triggers.list.count || names->linux_triggers.list.count)
		return HWT_OK;
	return hwt_fail_for(
		err, HWT_ERR_USAGE, HWT_CAUSE_TRIGGER_NOT_IN_GUEST,
		"the guest has no function %s that hwtrace knows of; it may be inlined or stripped",
		name);
}

static bool has_within(const struct hwt_addresses *addresses, uint64_t start, uint64_t size)
{
	hwt_vec_each(address, &addresses->list) {
		if (*address - start < size)
			return true;
	}
	return false;
}

bool hwt_system_is_trigger(const struct hwt_system_names *names,
			   const struct hwt_system_block *block)
{
	return has_within(&names->triggers, block->start, block->size) ||
	       (block->linux_offset != HWT_SYSTEM_NOT_LINUX &&
		has_within(&names->linux_triggers, block->linux_offset, block->size));
}

enum hwt_status hwt_system_names_init(struct hwt_system_names *names,
				      const struct hwt_system_command *command,
				      const struct hwt_record_options *options,
				      struct hwt_error *err)
{
	/* A file that is not ELF just has no symbols. */
	hwt_vec_each(path, &command->programs) {
		if (add_file(names, *path, err) == HWT_ERR_NO_MEMORY)
			return HWT_ERR_NO_MEMORY;
	}
	hwt_vec_each(text, &options->images)
		HWT_TRY(add_image(names, *text, err));
	HWT_TRY(read_kernel_symbols(names, command->kernel, options, err));
	return options->trigger ? find_trigger(names, options->trigger, err) : HWT_OK;
}
