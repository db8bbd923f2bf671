#include "base/lazy_library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

static bool find_functions(const struct hwt_lazy_library *library, void *handle)
{
	for (size_t i = 0; library->names[i]; i++) {
		void *function = dlsym(handle, library->names[i]);

		if (!function)
			return false;
		memcpy((void **)library->functions + i, &function, sizeof(function));
	}
	return true;
}

static enum hwt_status load(struct hwt_lazy_library *library, struct hwt_error *err)
{
	void *handle = dlopen(library->soname, RTLD_LAZY);

	if (!handle || !find_functions(library, handle))
		return hwt_fail(err, HWT_ERR_SYSTEM, "cannot load %s: %s", library->soname,
				dlerror());
	library->is_loaded = true;
	return HWT_OK;
}

enum hwt_status hwt_lazy_library_load(struct hwt_lazy_library *library, struct hwt_error *err)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	if (library->is_loaded)
		return HWT_OK;
	pthread_mutex_lock(&lock);
	enum hwt_status status = library->is_loaded ? HWT_OK : load(library, err);
	pthread_mutex_unlock(&lock);
	return status;
}
