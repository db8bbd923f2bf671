/*
 * The table of export formats, whose rows are in format/exports.def. A row says what data the
 * format needs. The session gathers that, opens the output, and calls the row's writer. Help, man
 * pages, completions and messages take the list of formats from here.
 */
#pragma once

#include "analysis/call_tree.h"
#include "analysis/covered_files.h"

/* Which members of hwt_export_data a writer gets, and how often it is called. */
enum hwt_export_need {
	HWT_NEEDS_FLOW,	       /* `flow`, for the writer to decode itself */
	HWT_NEEDS_SOURCE_FLOW, /* the same, and its stacks always have inlined frames */
	HWT_NEEDS_CALL_TREE,   /* `tree` */
	HWT_NEEDS_CONTEXTS, /* `binary` and its `contexts`; one call and one output file for each */

	/* These also get `counts`, and can be made from counts files and from several inputs. */
	HWT_NEEDS_COUNTS,
	HWT_NEEDS_BINARY_COUNTS, /* `binary`; one call and one output file for each */
	HWT_NEEDS_BINARY_FILE,	 /* the same, with the binary's ELF file open */
	HWT_NEEDS_LAYOUT,	 /* the same, with its `layout` */
	HWT_NEEDS_COVERAGE,	 /* the `coverage` of all the binaries that are wanted */
};

/* Which members of hwt_export_options a format uses. The others are refused. */
enum hwt_export_option {
	HWT_TAKES_WEIGHT = 1 << 0,
	HWT_TAKES_MIN_DURATION = 1 << 1,
	HWT_TAKES_INLINE = 1 << 2,
	HWT_TAKES_NO_SIZE_LIMIT = 1 << 3,
	HWT_TAKES_SHARD = 1 << 4,
};

enum hwt_weight {
	HWT_WEIGHT_DEFAULT, /* which is instructions */
	HWT_WEIGHT_INSTRUCTIONS,
	HWT_WEIGHT_TIME,
};

struct hwt_export_options {
	enum hwt_weight weight;
	uint64_t min_duration;	/* of the calls to keep, in nanoseconds */
	bool has_no_size_limit; /* no line is left out to keep the file small */
};

/* All borrowed. */
struct hwt_export_data {
	struct hwt_export_options options;
	bool is_emulated;
	struct hwt_flow *flow;
	const struct hwt_call_tree *tree;
	const struct hwt_counts *counts;
	const struct hwt_binary *binary;
	const struct hwt_contexts *contexts;
	const struct hwt_layout *layout;
	const struct hwt_covered_files *coverage;
};

/* For the formats that have a place for a remark. */
#define HWT_EMULATED_REMARK "Trace: emulated, so its times are not those of hardware"

/* That of the costs of calls. A format must have a `flow` to ask. */
enum hwt_time_unit hwt_export_time_unit(const struct hwt_export_data *data);

typedef enum hwt_status hwt_export_writer(const struct hwt_export_data *data,
					  struct hwt_output *out, struct hwt_error *err);

struct hwt_export {
	const char *name, *help;
	enum hwt_export_need needs;
	unsigned options; /* a set of enum hwt_export_option */
	hwt_export_writer *write;
};

#define HWT_EXPORT(name, help, needs, options, writer) hwt_export_writer writer;
#include "format/exports.def"
#undef HWT_EXPORT

/* The table, and its names in the same order. The names end with NULL. */
extern const struct hwt_export hwt_exports[];
extern const char *const hwt_export_names[];

static inline bool hwt_export_is_from_counts(const struct hwt_export *format)
{
	return format->needs >= HWT_NEEDS_COUNTS;
}

/* Names for a message, such as "autofdo, llvm or bolt". */
struct hwt_export_list {
	char text[256];
};

struct hwt_export_list hwt_exports_all(void);
struct hwt_export_list hwt_exports_from_counts(const char *conjunction);
struct hwt_export_list hwt_exports_taking(enum hwt_export_option option);

/* Appends lines of help such as "lcov: coverage", with `separator` between them. */
void hwt_exports_describe(const char *separator, struct hwt_buffer *out);
