/*
 * libdebuginfod brings in curl and a TLS library, which take longer to load than a small report
 * takes to make. So it is loaded only for the first fetch, and its few functions are declared here.
 */
#include "elf/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

#define LIBRARY "libdebuginfod.so.1"

typedef struct debuginfod_client *begin_fn(void);
typedef int find_fn(struct debuginfod_client *, const unsigned char *id, int id_size, char **path);
typedef void end_fn(struct debuginfod_client *);

static bool has_servers(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");

	return urls && urls[strspn(urls, " ")];
}

/* The library is never unloaded, because curl is not safe to. */
static void start(struct hwt_debuginfod *debuginfod, struct hwt_notes *notes)
{
	debuginfod->library = dlopen(LIBRARY, RTLD_LAZY);

	begin_fn *begin =
		debuginfod->library ? dlsym(debuginfod->library, "debuginfod_begin") : NULL;
	debuginfod->client = begin ? begin() : NULL;
	debuginfod->has_failed = !debuginfod->client;
	if (debuginfod->has_failed)
		hwt_note(notes, HWT_NOTE_NOTICE,
			 "DEBUGINFOD_URLS is set, but nothing is fetched without " LIBRARY
			 ", which Debian has in libdebuginfod1: %s",
			 begin ? "it did not start" : dlerror());
}

char *hwt_debuginfod_fetch(struct hwt_debuginfod *debuginfod, enum hwt_debuginfod_file kind,
			   const struct hwt_build_id *id, struct hwt_notes *notes)
{
	if (!id->size || !has_servers())
		return NULL;
	if (!debuginfod->client && !debuginfod->has_failed)
		start(debuginfod, notes);
	if (debuginfod->has_failed)
		return NULL;

	find_fn *find = dlsym(debuginfod->library, kind == HWT_DEBUGINFOD_CODE
							   ? "debuginfod_find_executable"
							   : "debuginfod_find_debuginfo");
	char *path = NULL;
	int fd = find ? find(debuginfod->client, id->bytes, id->size, &path) : -ENOSYS;
	if (fd >= 0) {
		close(fd);
		return path;
	}

	/* ENOENT is a server that lacks the file, and EFBIG a file over the user's limit. */
	debuginfod->has_failed = fd != -ENOENT && fd != -EFBIG;
	if (debuginfod->has_failed)
		hwt_note(notes, HWT_NOTE_NOTICE,
			 "no more files are fetched from the servers in DEBUGINFOD_URLS: %s",
			 strerror(-fd));
	return NULL;
}

void hwt_debuginfod_fini(struct hwt_debuginfod *debuginfod)
{
	end_fn *end = debuginfod->client ? dlsym(debuginfod->library, "debuginfod_end") : NULL;

	if (end)
		end(debuginfod->client);
	debuginfod->client = NULL;
}
