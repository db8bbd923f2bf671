/* The functions of libarchive, which is loaded on first use. */
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "base/lazy_library.h"

// clang-format off
#define HWT_LIBARCHIVE_FUNCTIONS(F) \
	F(archive_, entry_filetype) \
	F(archive_, entry_free) \
	F(archive_, entry_hardlink) \
	F(archive_, entry_new) \
	F(archive_, entry_pathname) \
	F(archive_, entry_set_filetype) \
	F(archive_, entry_set_pathname) \
	F(archive_, entry_set_perm) \
	F(archive_, entry_set_size) \
	F(archive_, entry_size) \
	F(archive_, entry_sparse_count) \
	F(archive_, error_string) \
	F(archive_, filter_bytes) \
	F(archive_, read_data_skip) \
	F(archive_, read_free) \
	F(archive_, read_new) \
	F(archive_, read_next_header) \
	F(archive_, read_open_fd) \
	F(archive_, read_support_format_tar) \
	F(archive_, write_add_filter_gzip) \
	F(archive_, write_close) \
	F(archive_, write_data) \
	F(archive_, write_free) \
	F(archive_, write_header) \
	F(archive_, write_new) \
	F(archive_, write_open) \
	F(archive_, write_set_bytes_per_block) \
	F(archive_, write_set_format_gnutar) \
	F(archive_, write_set_format_raw) \
	F(archive_, write_set_options)
// clang-format on

/* Each is NULL until hwt_libarchive_load() has succeeded. */
extern struct hwt_libarchive {
	HWT_LIBARCHIVE_FUNCTIONS(HWT_FUNCTION_POINTER)
} hwt_libarchive;

enum hwt_status hwt_libarchive_load(struct hwt_error *err);
