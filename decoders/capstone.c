#include "decoders/capstone.h"

struct hwt_capstone hwt_capstone;

enum hwt_status hwt_capstone_load(struct hwt_error *err)
{
	static const char *const names[] = { HWT_CAPSTONE_FUNCTIONS(HWT_FUNCTION_NAME) NULL };
	static struct hwt_lazy_library library = { HWT_CAPSTONE_SONAME, names, &hwt_capstone,
						   false };

	return hwt_lazy_library_load(&library, err);
}
