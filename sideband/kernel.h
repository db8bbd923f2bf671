/*
 * What is known of the kernel as it ran: its code and its names, by address. They come from the
 * recording, or from copies of /proc/kcore and /proc/kallsyms.
 */
#pragma once

#include "base/notes.h"
#include "base/string_map.h"
#include "elf/memory.h"
#include "elf/search.h"
#include "elf/symtab.h"

/* A zeroed one is empty. Not thread-safe, but read-only once it is loaded. */
struct hwt_kernel {
	const char *release;   /* borrowed; may be NULL */
	const char *kcore_dir; /* borrowed; may be NULL */
	struct hwt_build_id build_id;

	/* KASLR moves the kernel at each boot, so the recorder notes where one symbol was. */
	char reference_symbol[32];
	uint64_t reference_address; /* 0 if that was hidden */

	bool is_loaded;
	bool has_copied_names, has_copied_code; /* they came from separate files */
	struct hwt_memory live;			/* the code, as copied from the running kernel */
	struct hwt_buffer kallsyms;		/* the text */
	uint64_t kallsyms_shift; /* to be added to its addresses, if it is from another boot */
	struct hwt_symbols symbols;

	struct hwt_string_map exports; /* addresses by name, for linking modules */
};

/* Looks for copies of kallsyms and kcore, and loads the symbols. Does nothing the second time. */
void hwt_kernel_load(struct hwt_kernel *kernel, const struct hwt_search *search,
		     struct hwt_notes *notes);
void hwt_kernel_fini(struct hwt_kernel *kernel);

/* How far KASLR moved `vmlinux`. */
uint64_t hwt_kernel_shift(const struct hwt_kernel *kernel, const struct hwt_elf *vmlinux);

/* Makes hwt_kernel_export() ready. `vmlinux` may be closed. Does nothing the second time. */
enum hwt_status hwt_kernel_list_exports(struct hwt_kernel *kernel, const struct hwt_elf *vmlinux,
					struct hwt_error *err);

/* The address of a global function; 0 if it is not known. */
uint64_t hwt_kernel_export(const struct hwt_kernel *kernel, const char *name);
