#include "replay/modules.h"

#define PAGE_SIZE 4096

/* ---- Mappings ---- */

/* What a process inherited by a fork was there from its start. */
static enum hwt_status each_in_space(const struct hwt_space *space, hwt_mapping_fn *visit,
				     void *context, struct hwt_error *err)
{
	for (size_t count = SIZE_MAX; space;
	     count = space->parent_mapping_count, space = space->parent) {
		hwt_vec_each(node, &space->mappings) {
			if (node->serial < count)
				HWT_TRY(visit(context, &node->mapping,
					      space->stamps.items[node->serial].value, err));
		}
	}
	return HWT_OK;
}

enum hwt_status hwt_modules_each_mapping(const struct hwt_modules *modules, hwt_mapping_fn *visit,
					 void *context, struct hwt_error *err)
{
	const struct hwt_history *history = modules->history;
	const struct hwt_space *const layers[] = { &history->given, modules->space,
						   &history->kernel, &history->vm,
						   &history->guest.space };

	for (size_t i = 0; i < HWT_COUNT(layers); i++)
		HWT_TRY(each_in_space(layers[i], visit, context, err));
	hwt_map_each(entry, &history->cpu_spaces)
		HWT_TRY(each_in_space(entry->value, visit, context, err));
	return HWT_OK;
}

/* ---- Making the list ---- */

struct lister {
	struct hwt_modules *modules;
	unsigned machine;
};

/* A mapping may also cover the space between two segments, which other files can be put in. */
static bool find_code(const struct hwt_mapping *mapping, struct hwt_module *module)
{
	GElf_Phdr segment;

	for (size_t i = 0;
	     hwt_elf_next_segment(&mapping->image->found.elf, PT_LOAD, &i, &segment);) {
		if (!(segment.p_flags & PF_X) ||
		    segment.p_offset >= mapping->offset + (mapping->end - mapping->start) ||
		    segment.p_offset + segment.p_filesz <= mapping->offset)
			continue;
		module->bias =
			mapping->start - mapping->offset + segment.p_offset - segment.p_vaddr;
		module->start = module->bias + segment.p_vaddr;
		module->end = module->start + segment.p_filesz;
		return true;
	}
	return false;
}

static bool is_for_machine(struct hwt_image *image, unsigned machine)
{
	return hwt_image_load(image) == HWT_IMAGE_LOADED && image->found.elf.machine == machine;
}

static enum hwt_status add_mapping(void *context, const struct hwt_mapping *mapping, uint64_t stamp,
				   struct hwt_error *err)
{
	const struct lister *lister = context;
	struct hwt_module module = { mapping->image, .stamp = stamp, .until = UINT64_MAX };

	if (mapping->image->kind != HWT_IMAGE_FILE || mapping->image->is_of_guest ||
	    !is_for_machine(mapping->image, lister->machine) || !find_code(mapping, &module))
		return HWT_OK;
	return hwt_vec_add(&lister->modules->list, module, err);
}

static enum hwt_status add_kernel(const struct lister *lister, struct hwt_error *err)
{
	struct hwt_image *image = lister->modules->history->images.vmlinux;

	if (!image || !is_for_machine(image, lister->machine) || !image->memory.regions.count)
		return HWT_OK;

	const struct hwt_memory_region *last = hwt_vec_last(&image->memory.regions);
	const struct hwt_module module = {
		image, hwt_kernel_shift(hwt_image_kernel(image), &image->found.elf),
		image->memory.regions.items->start, last->start + hwt_cursor_left(&last->code),
		.until = UINT64_MAX
	};
	return hwt_vec_add(&lister->modules->list, module, err);
}

static int by_address_then_stamp(const void *a, const void *b)
{
	const struct hwt_module *x = a, *y = b;

	return x->start != y->start ? hwt_compare(x->start, y->start)
				    : hwt_compare(x->stamp, y->stamp);
}

static bool is_same(const struct hwt_module *a, const struct hwt_module *b)
{
	return a->image == b->image && a->bias == b->bias;
}

/* A file that is mapped again where it was, with nothing else there meanwhile, stays one module. */
static void drop_repeats(struct hwt_modules *modules)
{
	size_t kept = 0;

	hwt_vec_each(module, &modules->list) {
		struct hwt_module *last = kept ? &modules->list.items[kept - 1] : NULL;

		if (last && is_same(last, module) && last->until > module->stamp) {
			last->end = hwt_max(last->end, module->end);
			last->until = module->until;
		} else {
			modules->list.items[kept++] = *module;
		}
	}
	modules->list.count = kept;
}

static void find_replacements(struct hwt_modules *modules)
{
	const struct hwt_module *end = modules->list.items + modules->list.count;

	hwt_vec_each(low, &modules->list) {
		for (struct hwt_module *high = low + 1; high < end && high->start < low->end;
		     high++) {
			struct hwt_module *older = high->stamp < low->stamp ? high : low;
			struct hwt_module *newer = older == low ? high : low;

			if (is_same(low, high))
				continue;
			older->until = hwt_min(older->until, newer->stamp);
			newer->from = newer->stamp;
		}
	}
}

/* The C library can be run too, and so also names a loader. */
static bool is_program(const struct hwt_image *image)
{
	GElf_Ehdr header;

	return image->kind == HWT_IMAGE_FILE && gelf_getehdr(image->found.elf.handle, &header) &&
	       (header.e_type == ET_EXEC ||
		(hwt_elf_interpreter(&image->found.elf) && !strstr(basename(image->path), ".so")));
}

/* A process's first mapping may be its loader's. With no process, any file stands in. */
static const struct hwt_module *find_program(const struct hwt_modules *modules)
{
	const struct hwt_image *first = modules->space ? modules->space->program : NULL;
	const struct hwt_module *found = NULL;

	hwt_vec_each(module, &modules->list) {
		if (module->from || module->until != UINT64_MAX)
			continue;
		if (is_program(module->image))
			return module;
		if (!found && (!first || module->image == first))
			found = module;
	}
	return found;
}

enum hwt_status hwt_modules_init(struct hwt_modules *modules, const struct hwt_history *history,
				 const struct hwt_space *space, unsigned machine,
				 struct hwt_error *err)
{
	struct lister lister = { modules, machine };

	*modules = (struct hwt_modules){ history, space, .epoch = { 1, 0 } };
	if (!history->guest.is_present)
		HWT_TRY(hwt_modules_each_mapping(modules, add_mapping, &lister, err));
	hwt_vec_each(file, &history->guest.files)
		HWT_TRY(add_mapping(&lister, file, 0, err));
	HWT_TRY(add_kernel(&lister, err));
	if (modules->list.count) {
		hwt_vec_sort(&modules->list, by_address_then_stamp);
		find_replacements(modules);
		drop_repeats(modules);
	}
	modules->program = find_program(modules);
	return HWT_OK;
}

void hwt_modules_fini(struct hwt_modules *modules)
{
	hwt_vec_fini(&modules->list);
}

/* ---- Using it ---- */

static void narrow(struct hwt_epoch *epoch, uint64_t stamp, uint64_t change)
{
	if (change <= stamp)
		epoch->first = hwt_max(epoch->first, change);
	else if (change != UINT64_MAX)
		epoch->last = hwt_min(epoch->last, change - 1);
}

bool hwt_modules_move(struct hwt_modules *modules, uint64_t stamp)
{
	if (stamp >= modules->epoch.first && stamp <= modules->epoch.last)
		return false;
	modules->epoch = (struct hwt_epoch){ 0, UINT64_MAX };
	hwt_vec_each(module, &modules->list) {
		narrow(&modules->epoch, stamp, module->from);
		narrow(&modules->epoch, hwt_min(stamp, UINT64_MAX - 1), module->until);
	}
	return true;
}

const struct hwt_module *hwt_modules_find(const struct hwt_modules *modules, uint64_t address)
{
	for (size_t i = hwt_vec_rank(&modules->list, start, address); i--;) {
		const struct hwt_module *module = &modules->list.items[i];

		if (hwt_module_is_listed(modules, module))
			return address < module->end ? module : NULL;
	}
	return NULL;
}

/* Firmware often has one segment for code and variables alike, so this goes by sections. */
static struct hwt_cursor read_constants(const struct hwt_module *module, uint64_t address,
					size_t size, bool *is_variable)
{
	const struct hwt_elf *elf = &module->image->found.elf;
	GElf_Shdr header;

	hwt_elf_each_section(section, header, elf) {
		uint64_t offset = address - module->bias - header.sh_addr;
		bool is_template = header.sh_flags & SHF_TLS; /* its addresses are others' too */

		if (!(header.sh_flags & SHF_ALLOC) || is_template || offset >= header.sh_size)
			continue;
		*is_variable = header.sh_type == SHT_NOBITS ||
			       (header.sh_flags & (SHF_WRITE | SHF_EXECINSTR)) == SHF_WRITE;
		if (!*is_variable)
			return hwt_elf_bytes(elf, header.sh_offset + offset,
					     hwt_min(size, header.sh_size - offset));
	}
	return hwt_cursor_over(NULL, 0);
}

/* The code that the decoder was given, which has the kernel's patches and generated functions. */
static struct hwt_cursor read_code(const struct hwt_modules *modules, struct hwt_memory_map map,
				   const struct hwt_location *near, uint64_t address, size_t size)
{
	struct hwt_mapping mapping;

	/* Which version of a guest's page applies is known only for the one that runs. */
	if (modules->history->guest.is_present && near->image &&
	    address / PAGE_SIZE == near->address / PAGE_SIZE)
		return hwt_image_code_range(near->image, near->offset + (address - near->address),
					    size);
	if (!hwt_history_find(modules->history, map, address, &mapping))
		return hwt_cursor_over(NULL, 0);
	return hwt_image_code_range(mapping.image, mapping.offset + (address - mapping.start),
				    hwt_min(size, mapping.end - address));
}

struct hwt_cursor hwt_modules_read(const struct hwt_modules *modules, struct hwt_memory_map map,
				   const struct hwt_location *near, uint64_t address, size_t size)
{
	struct hwt_cursor constants = hwt_cursor_over(NULL, 0);
	bool is_variable = false;

	hwt_vec_each(module, &modules->list) {
		if (hwt_module_is_listed(modules, module))
			constants = read_constants(module, address, size, &is_variable);
		if (is_variable)
			return constants;
		if (!hwt_cursor_left(&constants))
			continue;
		if (module->image->kind == HWT_IMAGE_FILE && !modules->history->guest.is_present)
			return constants;
		size = hwt_cursor_left(&constants);
		break;
	}

	struct hwt_cursor code = read_code(modules, map, near, address, size);
	return hwt_cursor_left(&code) ? code : constants;
}
