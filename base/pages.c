#include "base/pages.h"

#include <sys/mman.h>

#define HUGE_PAGE HWT_MIB(2)

bool hwt_pages_init(struct hwt_pages *pages, size_t size)
{
	size_t whole = (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
	char *room = mmap(NULL, whole + HUGE_PAGE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (room == MAP_FAILED)
		return false;

	size_t before = -(uintptr_t)room % HUGE_PAGE;
	if (before)
		munmap(room, before);
	munmap(room + before + whole, HUGE_PAGE - before);
	madvise(room + before, whole, MADV_HUGEPAGE);
	*pages = (struct hwt_pages){ room + before, whole };
	return true;
}

void hwt_pages_fini(struct hwt_pages *pages)
{
	if (pages->bytes)
		munmap(pages->bytes, pages->size);
	*pages = (struct hwt_pages){ 0 };
}
