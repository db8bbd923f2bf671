/*
 * The ELF files that a process had mapped, as GDB is told of them, and the memory that they give.
 *
 * GDB is told of all at once, so that a breakpoint can be set in a library at any point of the
 * trace. Only where one file took another's addresses does the list depend on the time.
 */
#pragma once

#include "sideband/history.h"

struct hwt_module {
	struct hwt_image *image;
	uint64_t bias;	      /* its addresses, less those that it was linked for */
	uint64_t start, end;  /* of its code */
	uint64_t stamp;	      /* when it was mapped */
	uint64_t from, until; /* the stamps for which it is listed; the second is the first after */
};

/* Stamps between which no file replaces another, with both ends. */
struct hwt_epoch {
	uint64_t first, last;
};

/* A zeroed one is empty. */
struct hwt_modules {
	const struct hwt_history *history;
	const struct hwt_space *space;	  /* may be NULL */
	HWT_VEC(struct hwt_module) list;  /* by address */
	const struct hwt_module *program; /* NULL if its file was not found */
	struct hwt_epoch epoch;		  /* the one whose modules are listed */
};

/* Only files for this machine, an EM_ value, become modules. */
enum hwt_status hwt_modules_init(struct hwt_modules *modules, const struct hwt_history *history,
				 const struct hwt_space *space, unsigned machine,
				 struct hwt_error *err);
void hwt_modules_fini(struct hwt_modules *modules);

/* Moves to the epoch that has the stamp. False if that is the current one. */
bool hwt_modules_move(struct hwt_modules *modules, uint64_t stamp);

static inline bool hwt_module_is_listed_at(const struct hwt_module *module, uint64_t stamp)
{
	return module->from <= stamp && stamp < module->until;
}

static inline bool hwt_module_is_listed(const struct hwt_modules *modules,
					const struct hwt_module *module)
{
	return hwt_module_is_listed_at(module, modules->epoch.first);
}

/* The listed module with code at the address, or NULL. */
const struct hwt_module *hwt_modules_find(const struct hwt_modules *modules, uint64_t address);

/*
 * Up to `size` bytes at an address, if they are code or constants; otherwise none, since the trace
 * does not show what was written to them. `near` is an instruction that ran with that memory map.
 */
struct hwt_cursor hwt_modules_read(const struct hwt_modules *modules, struct hwt_memory_map map,
				   const struct hwt_location *near, uint64_t address, size_t size);

/* Calls `visit` with each mapping that the process could ever run, in any layer of its memory. */
typedef enum hwt_status hwt_mapping_fn(void *context, const struct hwt_mapping *mapping,
				       uint64_t stamp, struct hwt_error *err);
enum hwt_status hwt_modules_each_mapping(const struct hwt_modules *modules, hwt_mapping_fn *visit,
					 void *context, struct hwt_error *err);
