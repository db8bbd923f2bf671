/*
 * The code of the virtual machines that ran on a traced host. The host's side-band says nothing of
 * it, so all that can be known is a kernel that the user gives. That one kernel serves every guest.
 *
 * A machine that QEMU traced as a whole is another matter: see sideband/guest.h.
 */
#pragma once

#include "sideband/space.h"

/* Whether the user or an archive gives the guests' kernel. */
bool hwt_vm_has_kernel(const struct hwt_images *images);

/*
 * Fills an empty space with the guests' kernel, if there is one, over an image that stands for all
 * their other code. So every address in a guest has an image, and none has the host's.
 */
enum hwt_status hwt_vm_map_code(struct hwt_space *space, struct hwt_images *images,
				struct hwt_error *err);
