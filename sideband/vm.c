#include "sideband/vm.h"

#include "base/causes.h"
#include "perfdata/format.h"
#include "sideband/kallsyms.h"
#include "sideband/module.h"

static const struct hwt_build_id no_build_id;

/* Nothing is looked for by name, since that would find the host's. */
static enum hwt_status load_kallsyms(struct hwt_images *images, struct hwt_error *err)
{
	const struct hwt_search only_given = { .options.kallsyms =
						       images->search.options.guest_kallsyms };
	struct hwt_file file HWT_CLEANUP(hwt_file_close) = { 0 };
	struct hwt_kernel *kernel = &images->guest_kernel;

	if (only_given.options.kallsyms)
		HWT_TRY(hwt_file_open(&file, only_given.options.kallsyms, err));
	if (!*kernel->reference_symbol)
		strcpy(kernel->reference_symbol, "_text");
	hwt_kernel_load(kernel, &only_given, images->notes);

	/* An arm64 kernel may not list _text. */
	if (!kernel->reference_address) {
		strcpy(kernel->reference_symbol, "_stext");
		kernel->reference_address =
			hwt_kallsyms_address(hwt_cursor_of(&kernel->kallsyms), "_stext");
	}
	return HWT_OK;
}

static enum hwt_status open_vmlinux(struct hwt_image *image, struct hwt_error *err)
{
	struct hwt_search *search = &image->store->search;
	const char *path = search->options.guest_vmlinux;
	struct hwt_found_file *found = &image->found;

	if (!path) {
		hwt_search_find_bundled(search, HWT_BUNDLED_CODE, image->path, &image->build_id,
					found);
		return HWT_OK;
	}
	HWT_TRY(hwt_elf_open(&found->elf, path, err));
	found->elf.lazy->failure = &search->read_failure;
	if (!hwt_search_admits_machine(search, found->elf.machine))
		return hwt_fail(err, HWT_ERR_USAGE, "%s is for another architecture than the trace",
				path);
	if (image->build_id.size && !hwt_build_id_equal(&image->build_id, &found->elf.build_id))
		return hwt_fail(err, HWT_ERR_USAGE,
				"%s is not the guest's kernel, whose build ID is %s", path,
				hwt_build_id_hex(&image->build_id).text);

	/* Counts name the file by this path, and may be read from another folder. */
	found->path = realpath(path, NULL);
	return found->path ? HWT_OK : hwt_fail_errno(err, "cannot resolve %s", path);
}

/* As for the host, a copy of the live code is preferred, since the kernel patches itself. */
static enum hwt_status load_code(struct hwt_image *image, struct hwt_error *err)
{
	struct hwt_images *images = image->store;
	const struct hwt_kernel *kernel = &images->guest_kernel;

	image->state = HWT_IMAGE_LOADED;
	if (kernel->live.regions.count)
		return HWT_OK;
	if (!image->found.elf.handle) {
		image->state = HWT_IMAGE_MISSING;
		hwt_note_for(images->notes, HWT_NOTE_WARNING, HWT_CAUSE_GUEST_HAS_ONLY_NAMES,
			     "the guest's kernel has names but no code");
		return HWT_OK;
	}
	if (!kernel->reference_address)
		hwt_note_for(images->notes, HWT_NOTE_NOTICE, HWT_CAUSE_GUEST_ADDRESS_ASSUMED,
			     "assuming that the guest's kernel ran at the address that it was "
			     "linked for");
	return hwt_vmlinux_load(&image->found.elf, kernel, &image->memory, &image->symbols, err);
}

static enum hwt_status map_kernel(struct hwt_space *space, struct hwt_images *images,
				  struct hwt_error *err)
{
	struct hwt_image *image =
		hwt_images_add_guest(images, HWT_IMAGE_KERNEL, HWT_GUEST_KERNEL_NAME);
	const struct hwt_memory *live = &images->guest_kernel.live;

	if (!image)
		return hwt_no_memory(err);
	image->build_id = images->guest_kernel.build_id;
	HWT_TRY(load_kallsyms(images, err));
	HWT_TRY(open_vmlinux(image, err));
	HWT_TRY(load_code(image, err));

	const struct hwt_memory *code = live->regions.count ? live : &image->memory;
	hwt_vec_each(region, &code->regions) {
		uint64_t size = hwt_min(hwt_cursor_left(&region->code), ~region->start);

		HWT_TRY(hwt_space_add(space,
				      (struct hwt_mapping){ region->start, region->start + size,
							    region->start, image },
				      0, err));
	}
	return HWT_OK;
}

bool hwt_vm_has_kernel(const struct hwt_images *images)
{
	const struct hwt_search_options *options = &images->search.options;

	return options->guest_vmlinux || options->guest_kallsyms ||
	       images->guest_kernel.has_copied_names ||
	       hwt_bundle_find(options->bundle, HWT_BUNDLED_CODE, HWT_GUEST_KERNEL_NAME,
			       &no_build_id);
}

enum hwt_status hwt_vm_map_code(struct hwt_space *space, struct hwt_images *images,
				struct hwt_error *err)
{
	struct hwt_image *unknown = hwt_images_add_guest(images, HWT_IMAGE_ANONYMOUS, "[guest]");

	if (!unknown)
		return hwt_no_memory(err);

	/* Address 0 is left out, as it stands for a place that is not known. */
	HWT_TRY(hwt_space_add(space, (struct hwt_mapping){ 1, UINT64_MAX, 1, unknown }, 0, err));
	if (hwt_vm_has_kernel(images))
		HWT_TRY(map_kernel(space, images, err));
	hwt_space_seal(space);
	return HWT_OK;
}
