#include "sideband/kcore.h"

#include "elf/elf.h"

enum hwt_status hwt_kcore_open(struct hwt_kcore *kcore, const char *path, struct hwt_error *err)
{
	struct hwt_elf elf HWT_CLEANUP(hwt_elf_close) = { 0 };
	GElf_Phdr load;

	hwt_elf_start_library();
	HWT_TRY(hwt_file_open(&kcore->file, path, err));
	elf.handle = elf_begin(kcore->file.fd, ELF_C_READ, NULL);
	for (size_t index = 0; hwt_elf_next_segment(&elf, PT_LOAD, &index, &load);) {
		struct hwt_kcore_segment segment = { load.p_vaddr, load.p_filesz, load.p_offset };

		HWT_TRY(hwt_vec_add(&kcore->segments, segment, err));
	}
	return kcore->segments.count
		       ? HWT_OK
		       : hwt_fail(err, HWT_ERR_CORRUPT, "%s is not an ELF core file", path);
}

void hwt_kcore_close(struct hwt_kcore *kcore)
{
	hwt_file_close(&kcore->file);
	hwt_vec_fini(&kcore->segments);
}

enum hwt_status hwt_kcore_read(const struct hwt_kcore *kcore, uint64_t address, uint64_t size,
			       struct hwt_buffer *out, struct hwt_error *err)
{
	hwt_vec_each(segment, &kcore->segments) {
		uint64_t into = address - segment->address;

		if (into < segment->size)
			return hwt_file_read(&kcore->file, segment->file_offset + into,
					     hwt_min(size, segment->size - into), out, err);
	}
	return hwt_fail(err, HWT_ERR_CORRUPT, "%s has nothing at %#" PRIx64, kcore->file.path,
			address);
}
