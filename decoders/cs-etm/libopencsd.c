#include "decoders/cs-etm/libopencsd.h"

struct hwt_libopencsd hwt_libopencsd;

enum hwt_status hwt_libopencsd_load(struct hwt_error *err)
{
	static const char *const names[] = { HWT_LIBOPENCSD_FUNCTIONS(HWT_FUNCTION_NAME) NULL };
	static struct hwt_lazy_library library = { HWT_OPENCSD_SONAME, names, &hwt_libopencsd,
						   false };

	return hwt_lazy_library_load(&library, err);
}
