/*
 * OpenCSD 1.3 never frees the 32 bytes that wrap a tree's element callback. Builds with
 * AddressSanitizer link this in, so that LeakSanitizer ignores them. A suppression would do the
 * same, but to match it each process would first load its libraries' debug information.
 */
#include <pthread.h>
#include <sanitizer/lsan_interface.h>

#include "decoders/cs-etm/libopencsd.h"

__typeof__(hwt_libopencsd_load) __real_hwt_libopencsd_load, __wrap_hwt_libopencsd_load;

static __typeof__(ocsd_dt_set_gen_elem_outfn) *set_callback;

static ocsd_err_t set_callback_unwatched(const dcd_tree_handle_t tree, FnTraceElemIn callback,
					 const void *context)
{
	__lsan_disable();
	ocsd_err_t status = set_callback(tree, callback, context);
	__lsan_enable();
	return status;
}

static void interpose(void)
{
	set_callback = hwt_libopencsd.dt_set_gen_elem_outfn;
	hwt_libopencsd.dt_set_gen_elem_outfn = set_callback_unwatched;
}

enum hwt_status __wrap_hwt_libopencsd_load(struct hwt_error *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	HWT_TRY(__real_hwt_libopencsd_load(err));
	pthread_once(&once, interpose);
	return HWT_OK;
}
