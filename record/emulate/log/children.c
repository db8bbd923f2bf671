#include "record/emulate/log/children.h"

#include <stdio.h>

bool hwt_log_is_in_qemu(struct hwt_log_children *children, int pid)
{
	struct stat program;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	if (stat(path, &program) != 0)
		return false;
	if (!children->qemu.st_ino)
		children->qemu = program;
	return program.st_dev == children->qemu.st_dev && program.st_ino == children->qemu.st_ino;
}

static void forget(struct hwt_log_children *children, size_t index)
{
	children->known.items[index] = children->known.items[--children->known.count];
}

void hwt_log_note_child(struct hwt_log_children *children, int pid, bool exits)
{
	size_t index = 0;

	while (index < children->known.count && children->known.items[index].pid != pid)
		index++;
	if (index == children->known.count) {
		if (!hwt_vec_push(&children->known, (struct hwt_log_child){ .pid = pid }))
			return;
		children->unseen -= children->unseen > 0;
	}
	if (exits)
		forget(children, index);
}

void hwt_log_poll_children(struct hwt_log_children *children)
{
	for (size_t i = children->known.count; i--;) {
		struct hwt_log_child *child = &children->known.items[i];

		if (child->has_left)
			forget(children, i);
		else
			child->has_left = !hwt_log_is_in_qemu(children, child->pid);
	}
}
