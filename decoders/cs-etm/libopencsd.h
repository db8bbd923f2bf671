/* The functions of OpenCSD, which is loaded on first use. */
#pragma once

#include <opencsd/c_api/opencsd_c_api.h>

#include "base/lazy_library.h"

// clang-format off
#define HWT_LIBOPENCSD_FUNCTIONS(F) \
	F(ocsd_, create_dcd_tree) \
	F(ocsd_, destroy_dcd_tree) \
	F(ocsd_, dt_add_callback_mem_acc) \
	F(ocsd_, dt_attach_packet_callback) \
	F(ocsd_, dt_create_decoder) \
	F(ocsd_, dt_process_data) \
	F(ocsd_, dt_set_gen_elem_outfn) \
	F(ocsd_, err_str) \
	F(ocsd_, get_version_str) \
	F(ocsd_, pkt_str)
// clang-format on

/* Each is NULL until hwt_libopencsd_load() has succeeded. */
extern struct hwt_libopencsd {
	HWT_LIBOPENCSD_FUNCTIONS(HWT_FUNCTION_POINTER)
} hwt_libopencsd;

enum hwt_status hwt_libopencsd_load(struct hwt_error *err);
