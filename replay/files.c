#include "replay/files.h"

#include <endian.h>

#include "replay/fallback.h"
#include "replay/packet.h"

#define FALLBACK_NAME "/[unwind rules"
#define NO_PROGRAM_NAME "/[no program]"
#define MOST_DESCRIPTORS 65536

/* As GDB's protocol numbers them. */
enum file_error {
	NO_SUCH_FILE = 2,
	BAD_DESCRIPTOR = 9,
	INVALID_ARGUMENT = 22,
	TOO_MANY_FILES = 24,
	READ_ONLY = 30,
};

enum hwt_status hwt_files_init(struct hwt_files *files, const struct hwt_arch *arch,
			       const struct hwt_modules *modules, struct hwt_error *err)
{
	*files = (struct hwt_files){ arch, .modules = modules };
	return hwt_fallback_write(arch, &files->fallback, err);
}

void hwt_files_fini(struct hwt_files *files)
{
	hwt_buffer_fini(&files->fallback);
	hwt_vec_fini(&files->descriptors);
}

/* ---- Names ---- */

/* GDB asks us only for absolute paths, so those such as "[vdso]" get a slash. */
static void put_name(struct hwt_buffer *out, const struct hwt_image *image)
{
	hwt_buffer_text(out, *image->path == '/' ? "" : "/");
	hwt_packet_put_xml(out, image->path);
}

/* The path as GDB has it back from put_name(), which leaves a question mark for a stray byte. */
static bool has_name(const struct hwt_image *image, const char *name)
{
	const char *path = image->path;

	if (*path != '/' && *name++ != '/')
		return false;
	while (*path && (*name == *path || *name == '?'))
		name++, path++;
	return !*path && !*name;
}

/* GDB reads no libraries unless it has a program, so the fallback stands in for a missing one. */
void hwt_files_put_program_name(const struct hwt_files *files, struct hwt_buffer *out)
{
	const struct hwt_module *program = files->modules->program;

	if (program)
		hwt_buffer_printf(out, "%s%s", *program->image->path == '/' ? "" : "/",
				  program->image->path);
	else
		hwt_buffer_text(out, NO_PROGRAM_NAME);
}

static void end_library(struct hwt_buffer *out, uint64_t start, uint64_t bias, uint64_t dynamic)
{
	hwt_buffer_printf(out, "\" lm=\"0x%" PRIx64 "\" l_addr=\"0x%" PRIx64 "\"", start, bias);
	hwt_buffer_printf(out, " l_ld=\"0x%" PRIx64 "\" lmid=\"0x0\"/>", dynamic);
}

/* GDB searches unwind tables in the order loaded, so each epoch names the fallback anew. */
void hwt_files_put_libraries(const struct hwt_files *files, struct hwt_buffer *out)
{
	const struct hwt_modules *modules = files->modules;

	hwt_buffer_text(out, "<library-list-svr4 version=\"1.0\">");
	hwt_vec_each(module, &modules->list) {
		GElf_Phdr dynamic;

		if (module == modules->program || !hwt_module_is_listed(modules, module))
			continue;
		if (!hwt_elf_next_segment(&module->image->found.elf, PT_DYNAMIC, &(size_t){ 0 },
					  &dynamic))
			dynamic.p_vaddr = 0;
		hwt_buffer_text(out, "<library name=\"");
		put_name(out, module->image);
		end_library(out, module->start, module->bias, module->bias + dynamic.p_vaddr);
	}
	hwt_buffer_text(out, "<library name=\"target:" FALLBACK_NAME); /* whatever the sysroot */
	if (modules->epoch.first)
		hwt_buffer_printf(out, " %" PRIu64, modules->epoch.first);
	hwt_buffer_text(out, "]");
	end_library(out, hwt_trampoline(files->arch), 0, 0);
	hwt_buffer_text(out, "</library-list-svr4>");
}

/* The program names its loader by a link, and the recording by the file that this leads to. */
static const struct hwt_module *find_loader(const struct hwt_modules *modules)
{
	const struct hwt_module *program = modules->program;
	const char *name = program ? hwt_elf_interpreter(&program->image->found.elf) : NULL;

	hwt_vec_each(module, &modules->list) {
		const char *own = basename(module->image->path);

		if (name && (strcmp(own, basename(name)) == 0 || hwt_starts_with(own, "ld-")))
			return module;
	}
	return NULL;
}

/* From the loader's address GDB knows which code to step through in a lazily bound call. */
void hwt_files_put_auxv(const struct hwt_files *files, struct hwt_buffer *out)
{
	const struct hwt_module *loader = find_loader(files->modules);
	const uint64_t vector[] = { loader ? AT_BASE : AT_NULL, loader ? loader->bias : 0, AT_NULL,
				    0 };

	for (size_t i = 0; i < HWT_COUNT(vector); i++)
		hwt_buffer_uint(out, vector[i], files->arch->word_size);
}

/* ---- Finding a file ---- */

static struct hwt_served_file contents_of(const struct hwt_elf *elf)
{
	return (struct hwt_served_file){ hwt_elf_file(elf), hwt_cursor_over(elf->bytes, elf->size),
					 true };
}

/* GDB looks for a debug file by its build ID, and then by the name in .gnu_debuglink. */
static bool names_debug_file(const struct hwt_elf *code, const char *name)
{
	struct hwt_buffer path HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_cursor id = hwt_cursor_over(code->build_id.bytes, code->build_id.size);
	GElf_Shdr header;

	if (code->build_id.size) {
		hwt_buffer_printf(&path, "/debug/.build-id/%02x/", hwt_cursor_u8(&id));
		hwt_packet_put_hex(&path, id);
		hwt_buffer_text(&path, ".debug");
		return !path.failed && strstr(name, hwt_buffer_string(&path));
	}
	if (!hwt_elf_find_section(code, ".gnu_debuglink", &header))
		return false;

	struct hwt_cursor link = hwt_elf_section_bytes(code, &header);
	return strcmp(basename(name), hwt_cursor_string(&link)) == 0;
}

static struct hwt_served_file find_file(const struct hwt_files *files, const char *name)
{
	const struct hwt_modules *modules = files->modules;
	const struct hwt_module *loader = find_loader(modules);

	if (hwt_starts_with(name, FALLBACK_NAME) || strcmp(name, NO_PROGRAM_NAME) == 0)
		return (struct hwt_served_file){ NULL, hwt_cursor_of(&files->fallback), true };
	if (loader && strcmp(name, hwt_elf_interpreter(&modules->program->image->found.elf)) == 0)
		return contents_of(&loader->image->found.elf);
	hwt_vec_each(module, &modules->list) {
		struct hwt_image *image = module->image;

		if (!hwt_module_is_listed(modules, module))
			continue;
		if (has_name(image, name))
			return contents_of(&image->found.elf);
		if (names_debug_file(&image->found.elf, name) &&
		    hwt_image_debug_file(image) != &image->found.elf)
			return contents_of(&image->debug.elf);
	}
	return (struct hwt_served_file){ .is_open = false };
}

/* ---- Requests ---- */

static void refuse(struct hwt_buffer *reply, enum file_error error)
{
	hwt_buffer_printf(reply, "F-1,%x", error);
}

static enum hwt_status open_file(struct hwt_files *files, struct hwt_cursor request,
				 struct hwt_buffer *reply, struct hwt_error *err)
{
	struct hwt_buffer name HWT_CLEANUP(hwt_buffer_fini) = { 0 };
	struct hwt_served_file found;
	uint64_t flags, mode;
	size_t descriptor = 0;

	while (descriptor < files->descriptors.count &&
	       files->descriptors.items[descriptor].is_open)
		descriptor++;
	if (!hwt_packet_take_hex(hwt_text_until(&request, ','), &name) ||
	    !hwt_packet_take_pair(&request, &flags, &mode))
		refuse(reply, INVALID_ARGUMENT);
	else if (flags)
		refuse(reply, READ_ONLY);
	else if (descriptor == MOST_DESCRIPTORS)
		refuse(reply, TOO_MANY_FILES);
	else if (!(found = find_file(files, hwt_buffer_string(&name))).is_open)
		refuse(reply, NO_SUCH_FILE);
	else if (!hwt_vec_obtain(&files->descriptors, descriptor))
		return hwt_no_memory(err);
	else {
		files->descriptors.items[descriptor] = found;
		hwt_buffer_printf(reply, "F%zx", descriptor);
	}
	return hwt_buffer_check(&name, err);
}

static enum hwt_status read_file(const struct hwt_served_file *served, struct hwt_cursor request,
				 struct hwt_buffer *reply, struct hwt_error *err)
{
	struct hwt_cursor bytes = served->bytes;
	uint64_t size, offset;

	if (!hwt_text_take(&request, ",") || !hwt_packet_take_pair(&request, &size, &offset)) {
		refuse(reply, INVALID_ARGUMENT);
		return HWT_OK;
	}
	offset = hwt_min(offset, hwt_cursor_left(&bytes));
	hwt_cursor_skip(&bytes, offset);
	size = hwt_min(hwt_min(size, HWT_PACKET_SIZE), hwt_cursor_left(&bytes));
	hwt_buffer_printf(reply, "F%" PRIx64 ";", size);
	if (served->file)
		return hwt_file_read(served->file, offset, size, reply, err);
	hwt_buffer_put(reply, bytes.at, size);
	return HWT_OK;
}

/* The protocol's own struct stat, in which only the mode and the size are set. */
static void put_status(const struct hwt_served_file *served, struct hwt_buffer *reply)
{
	const uint64_t size = hwt_cursor_left(&served->bytes);
	const uint32_t words[16] = { [2] = htobe32(S_IFREG | 0444),
				     [7] = htobe32((uint32_t)(size >> 32)),
				     [8] = htobe32((uint32_t)size) };

	hwt_buffer_printf(reply, "F%zx;", sizeof(words));
	hwt_buffer_put(reply, words, sizeof(words));
}

static struct hwt_served_file *take_descriptor(const struct hwt_files *files,
					       struct hwt_cursor *request)
{
	uint64_t descriptor;

	return hwt_text_take_number(request, 16, &descriptor) &&
			       descriptor < files->descriptors.count &&
			       files->descriptors.items[descriptor].is_open
		       ? &files->descriptors.items[descriptor]
		       : NULL;
}

enum hwt_status hwt_files_serve(struct hwt_files *files, struct hwt_cursor request,
				struct hwt_buffer *reply, struct hwt_error *err)
{
	struct hwt_cursor operation = hwt_text_until(&request, ':');
	bool reads = hwt_text_is(operation, "pread"), closes = hwt_text_is(operation, "close");

	if (hwt_text_is(operation, "open"))
		return open_file(files, request, reply, err);
	if (hwt_text_is(operation, "pwrite") || hwt_text_is(operation, "unlink"))
		refuse(reply, READ_ONLY);
	if (!reads && !closes && !hwt_text_is(operation, "fstat"))
		return HWT_OK;

	struct hwt_served_file *served = take_descriptor(files, &request);
	if (!served) {
		refuse(reply, BAD_DESCRIPTOR);
	} else if (reads) {
		return read_file(served, request, reply, err);
	} else if (closes) {
		served->is_open = false;
		hwt_buffer_text(reply, "F0");
	} else {
		put_status(served, reply);
	}
	return HWT_OK;
}
