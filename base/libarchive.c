#include "base/libarchive.h"

struct hwt_libarchive hwt_libarchive;

enum hwt_status hwt_libarchive_load(struct hwt_error *err)
{
	static const char *const names[] = { HWT_LIBARCHIVE_FUNCTIONS(HWT_FUNCTION_NAME) NULL };
	static struct hwt_lazy_library library = { HWT_ARCHIVE_SONAME, names, &hwt_libarchive,
						   false };

	return hwt_lazy_library_load(&library, err);
}
