#include "decoders/capstone.h"

#include <dlfcn.h>
#include <pthread.h>

static struct hwt_capstone capstone;

static void load(void)
{
	void *library = dlopen(HWT_CAPSTONE_SONAME, RTLD_LAZY);

	if (library)
		capstone = (struct hwt_capstone){ dlsym(library, "cs_open"),
						  dlsym(library, "cs_disasm"),
						  dlsym(library, "cs_free"),
						  dlsym(library, "cs_close") };
}

const struct hwt_capstone *hwt_capstone(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load);
	return capstone.open ? &capstone : NULL;
}
