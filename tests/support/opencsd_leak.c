/*
 * OpenCSD 1.3 never frees the 32 bytes that wrap a tree's element callback. Builds with
 * AddressSanitizer link this in, so that LeakSanitizer ignores them. A suppression would do the
 * same, but to match it each process would first load its libraries' debug information.
 */
#include <opencsd/c_api/opencsd_c_api.h>
#include <sanitizer/lsan_interface.h>

__typeof__(ocsd_dt_set_gen_elem_outfn) __real_ocsd_dt_set_gen_elem_outfn,
	__wrap_ocsd_dt_set_gen_elem_outfn;

/*
 * The linker also redirects libhwtrace's use of the function, and refuses that if this is hidden.
 */
__attribute__((visibility("default"))) ocsd_err_t
__wrap_ocsd_dt_set_gen_elem_outfn(const dcd_tree_handle_t tree, FnTraceElemIn callback,
				  const void *context)
{
	__lsan_disable();
	ocsd_err_t status = __real_ocsd_dt_set_gen_elem_outfn(tree, callback, context);
	__lsan_enable();
	return status;
}
