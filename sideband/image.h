/*
 * An image is a body of code that a recording refers to: one build of a program or library, a part
 * of the kernel, or generated code. This header gives its bytes and its symbols. Its file is looked
 * for only when they are first needed.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "sideband/kernel.h"

/*
 * An offset in an image is a file offset for a file, and an address for the kernel and for
 * anonymous code. A piece uses the offsets of the image that it is part of.
 */
enum hwt_image_kind {
	HWT_IMAGE_FILE,
	HWT_IMAGE_KERNEL,    /* the kernel itself, a module, a BPF program or a trampoline */
	HWT_IMAGE_ANONYMOUS, /* all of a process's code that has no file. It may have names */
	HWT_IMAGE_PIECE,     /* recorded bytes of one of those: a JIT function, a patch, a page */
};

enum hwt_image_state {
	HWT_IMAGE_UNTRIED,
	HWT_IMAGE_LOADED,
	HWT_IMAGE_MISSING,
	HWT_IMAGE_MISMATCHED, /* only another build was found, and it is not used */
};

struct hwt_image {
	struct hwt_images *store;
	size_t index;		 /* in the store's list */
	const char *path;	 /* as recorded */
	uint64_t start, end;	 /* a piece's offsets, or a kernel part's first addresses */
	struct hwt_image *whole; /* the image that a piece is part of; else itself */
	struct hwt_fingerprint fingerprint; /* as recorded, for a file with no build ID */
	uint64_t inode;			    /* as recorded; 0 if unknown */
	uint64_t recorded_at;		    /* in ns of real time; 0 if unknown */
	enum hwt_image_kind kind;
	bool is_of_guest;	      /* it ran in a virtual machine on the traced host */
	struct hwt_build_id build_id; /* as recorded */

	/* The rest is set once, under the store's lock. Use the functions below to read it. */
	atomic_bool has_symbols;
	_Atomic enum hwt_image_state state;
	struct hwt_found_file found, debug;
	struct hwt_cursor code;
	struct hwt_memory memory; /* code by address: a kernel file's, or a guest's */
	struct hwt_symbols symbols;
	struct hwt_buffer embedded; /* the debug file, if it came from .gnu_debugdata */

	_Atomic(struct hwt_function_table *) functions; /* owned by the symbolizer */
	_Atomic(struct hwt_debug_info *) debug_info;	/* owned by symbols/debug_info.c */
};

/* An address in a process, and the code that was there. */
struct hwt_location {
	uint64_t address;	 /* 0 where only counts are reported */
	struct hwt_image *image; /* NULL if nothing is mapped there */
	uint64_t offset;
};

/* All the images of a recording. One thread adds them; after that, any thread may use them. */
struct hwt_images {
	struct hwt_search search;
	struct hwt_notes *notes; /* borrowed; written under the lock */
	struct hwt_kernel kernel, guest_kernel;
	struct hwt_image *vmlinux; /* NULL if the kernel is not mapped */
	struct hwt_buffer vdso;	   /* as saved in the recording, if it was */
	HWT_VEC(struct hwt_image *) all;
	struct hwt_string_map files; /* by build ID, fingerprint and path */
	struct hwt_map anonymous;    /* by process ID */
	struct hwt_arena arena;
	pthread_mutex_t lock;
};

void hwt_images_init(struct hwt_images *images, const struct hwt_search_options *options,
		     struct hwt_notes *notes);
void hwt_images_fini(struct hwt_images *images);

/* Finds or adds the image for one build of a file. These return NULL if memory ran out. */
struct hwt_image *hwt_images_add_build(struct hwt_images *images, const char *path,
				       const struct hwt_build_id *id,
				       struct hwt_fingerprint fingerprint);

static inline struct hwt_image *hwt_images_add_file(struct hwt_images *images, const char *path,
						    const struct hwt_build_id *id)
{
	return hwt_images_add_build(images, path, id, (struct hwt_fingerprint){ 0 });
}

/* The image for a process's anonymous code. Its path is that of the perf map, if there is one. */
struct hwt_image *hwt_images_add_anonymous(struct hwt_images *images, int pid);

/* An image of a virtual machine's code. It is missing until the caller gives it some. */
struct hwt_image *hwt_images_add_guest(struct hwt_images *images, enum hwt_image_kind kind,
				       const char *path);

/* `code` must outlive the store. */
struct hwt_image *hwt_images_add_piece(struct hwt_image *whole, uint64_t start,
				       struct hwt_cursor code);

/* A file that the user named, ELF or not. It is opened at once. */
enum hwt_status hwt_images_add_given(struct hwt_images *images, const char *path,
				     struct hwt_image **image, struct hwt_error *err);

/* The same for a file that the recording names, but that is not ELF. NULL if it is not found. */
enum hwt_status hwt_images_add_plain(struct hwt_images *images, const char *path,
				     struct hwt_image **image, struct hwt_error *err);

/* Looks for the file if that has not been done. */
enum hwt_image_state hwt_image_load(struct hwt_image *image);

/* Up to `size` bytes from `offset` on; none if the image could not be loaded. */
struct hwt_cursor hwt_image_code_range(struct hwt_image *image, uint64_t offset, uint64_t size);

/* Enough bytes for the longest basic block that a decoder makes. */
#define HWT_BLOCK_WINDOW HWT_KIB(16)

static inline struct hwt_cursor hwt_image_code(struct hwt_image *image, uint64_t offset)
{
	return hwt_image_code_range(image, offset, HWT_BLOCK_WINDOW);
}

/*
 * Fails if a file could not be read after it was opened, as when it is overwritten. Code and names
 * from it have then been missing, so ask before trusting any result.
 */
static inline enum hwt_status hwt_images_check(const struct hwt_images *images,
					       struct hwt_error *err)
{
	return hwt_read_failure_check(&images->search.read_failure, err);
}

const struct hwt_symbols *hwt_image_symbols(struct hwt_image *image);

/* The file with the image's debug information: a separate one, or else its own. May be closed. */
const struct hwt_elf *hwt_image_debug_file(struct hwt_image *image);

/* The kernel under which the image's code ran. */
static inline struct hwt_kernel *hwt_image_kernel(const struct hwt_image *image)
{
	return image->is_of_guest ? &image->store->guest_kernel : &image->store->kernel;
}

/* Whether it is the main part of the host's or the guests' kernel. */
static inline bool hwt_image_is_vmlinux(const struct hwt_image *image)
{
	return image->is_of_guest ? image->kind == HWT_IMAGE_KERNEL
				  : image == image->store->vmlinux;
}

static inline bool hwt_location_is_in_guest(const struct hwt_location *location)
{
	return location->image && location->image->is_of_guest;
}

/* `image` may be NULL. */
static inline struct hwt_image *hwt_whole_image(const struct hwt_image *image)
{
	return image ? image->whole : NULL;
}
